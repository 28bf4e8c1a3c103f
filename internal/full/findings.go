package full

import (
	_ "embed"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

//go:embed findings.cu
var findingsSource string

// A mark is the first place at which something was found: the larger the earlier, so that a
// maximum over threads keeps it, and 0 for nothing.
type mark int32

func markAt(place int) mark { return mark(math.MaxInt32 - place) }

func (m mark) place() int { return math.MaxInt32 - int(m) }

// findings is what the tasks of a factorization report. It is read from the device in one copy.
type findings struct {
	info                       int32 // cuSOLVER's
	notFinite, deficient       mark  // at a pivot
	notHermitian, notSymmetric mark  // at col·n + row
}

const findingsLength = 5

func findingsIn(values []int32) *findings { return &num.Cast[findings](values)[0] }

// An AsymmetryError names an entry that the one across the diagonal does not match.
type AsymmetryError struct{ Row, Col int }

func (e *AsymmetryError) Error() string {
	return fmt.Sprintf("entry (%d, %d) does not match entry (%d, %d)", e.Row, e.Col, e.Col, e.Row)
}

// asymmetryTolerance is how far two entries across the diagonal may differ, relative to the larger
// of them or else to the smaller of their two diagonal entries. It lets rounding in assembly pass.
func asymmetryTolerance[T num.Number]() float64 { return math.Pow(num.KindOf[T]().Epsilon(), 2.0/3) }

func (f *Factors[T]) kernel(name string) device.Kernel {
	return device.NewKernel[T](f.source, name)
}

// load brings a square matrix into f.packed, which it may be already, and keeps its column sums for
// the condition number. If it is to be symmetric, load also looks for entries that are not, or are
// not finite. On the GPU all this is one pass.
func (f *Factors[T]) load(a Matrix[T]) {
	dst, n, tolerance := f.packed, a.Rows, 0.0
	if f.asked.IsSymmetric() {
		tolerance = asymmetryTolerance[T]()
	}
	operands := append(make([]device.Operand, 0, 4), a.Values.In(), f.sums.Out(), f.findings.InOut())
	var copied *device.Array[T]
	if !dst.Same(a) {
		copied, operands = dst.Values, append(operands, dst.out())
	}
	f.queue.Run(device.Task{
		Event: "MatFactorLoad", Side: dst.Side, Operands: operands,
		Host: func(h device.Host) error {
			if copied != nil {
				dense.Copy(h.Pool(), dst.on(h), a.on(h), a.conjugated())
			}
			survey(h, dst.on(h), f.sums.On(h), tolerance, findingsIn(f.findings.On(h)))
			return nil
		},
		GPU: func(g *device.Launcher) error {
			down, across := a.strides()
			return g.LaunchBlocks(f.kernel("load"), tiles(n)*tiles(n), copied, a.Values, device.Int(down), device.Int(across),
				device.Int(n), device.Bool(a.conjugated()), f.sums, device.Value(tolerance), f.findings)
		},
	})
}

// survey is the host's form of all that load finds, in a column-major matrix.
func survey[T num.Number](h device.Host, a dense.Matrix[T], sums []float64, tolerance float64, found *findings) {
	n := a.Rows
	clear(sums[n:])
	var lock sync.Mutex
	h.Ranges(n, 2*tile, func(lo, hi int) {
		var mine findings
		for j := lo; j < hi; j++ {
			column := a.Data[j*a.ColStride:][:n]
			if sums[j] = simd.SumAbs(column); tolerance == 0 || num.IsFinite(sums[j]) {
				continue
			}
			if i := slices.IndexFunc(column, func(v T) bool { return !num.IsFinite(v) }); i >= 0 {
				mine.notFinite = max(mine.notFinite, markAt(max(i, j)))
			}
		}
		if tolerance > 0 {
			eachPair(n, lo, hi, func(j, first, end int) { compare(&a, j, first, end, tolerance, &mine) })
		}
		lock.Lock()
		defer lock.Unlock()
		found.notFinite = max(found.notFinite, mine.notFinite)
		found.notHermitian = max(found.notHermitian, mine.notHermitian)
		found.notSymmetric = max(found.notSymmetric, mine.notSymmetric)
	})
}

// compare holds rows [first, end) of column j against the entries across the diagonal.
func compare[T num.Number](a *dense.Matrix[T], j, first, end int, tolerance float64, found *findings) {
	isReal, stride := !num.KindOf[T]().IsComplex(), a.ColStride
	row := a.Data[j+first*stride:]
	for k, x := range a.Data[j*stride+first : j*stride+end] {
		y := row[k*stride]
		if isReal && x == y {
			continue
		}
		i := first + k
		here := markAt(j*a.Rows + i)
		differs := func(y T) bool {
			return x != y && size(x-y) > tolerance*max(size(x), size(y), min(size(a.At(i, i)), size(a.At(j, j))))
		}
		if here > found.notHermitian && differs(num.Conj(y)) {
			found.notHermitian = here
		}
		if here > found.notSymmetric && differs(y) {
			found.notSymmetric = here
		}
	}
}

// size is the larger of the two parts of v.
func size[T num.Number](v T) float64 {
	z := num.Widen(v)
	return max(math.Abs(real(z)), math.Abs(imag(z)))
}

const warp = 32

// check finds on the GPU the faults that the host's factorizations report and cuSOLVER does not.
func (f *Factors[T]) check() {
	a, method := f.packed, f.method
	operands := append(make([]device.Operand, 0, 4), a.Values.In(), f.findings.InOut())
	var wide *device.Array[int64]
	if method == frontal.LU || method == frontal.LDL {
		operands = append(operands, f.pivots.In())
	}
	if method == frontal.LDL {
		wide, operands = f.widePivots, append(operands, f.widePivots.Out())
	}
	f.queue.Run(device.Task{Event: "MatFactorCheck", Side: device.GPU, Operands: operands, GPU: func(g *device.Launcher) error {
		stride, cols := device.Int(a.leading()), device.Int(a.Cols)
		switch method {
		case frontal.Cholesky:
			return g.Launch(f.kernel("check_roots"), a.Cols, a.Values, stride, cols, f.findings)
		case frontal.QR:
			tolerance := 4 * math.Sqrt(float64(a.Rows)) * num.KindOf[T]().Epsilon() // as in dense.QR
			return g.Launch(f.kernel("check_rank"), warp*a.Cols, a.Values, stride, cols, device.Value(tolerance), f.findings)
		}
		return f.checkPivots(g, f.pivots, wide)
	}})
}

func (f *Factors[T]) checkPivots(g *device.Launcher, pivots *device.Array[int32], wide *device.Array[int64]) error {
	a := f.packed
	return g.Launch(f.kernel("check_pivots"), warp*a.Cols, a.Values, device.Int(a.leading()), device.Int(a.Rows), device.Int(a.Cols), pivots, wide, f.findings)
}
