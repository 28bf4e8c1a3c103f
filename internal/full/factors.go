package full

import (
	"cmp"
	"errors"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Factors is a factorization, and the memory that it keeps from one matrix to the next.
type Factors[T num.Number] struct {
	queue  *device.Queue
	asked  frontal.Method
	source string // of the kernels
	form[T]

	own        *device.Array[T] // for factors that are not in the matrix's storage
	scales     *device.Array[T] // τ of QR, or the diagonal that Cholesky in place may have to restore
	vector     *device.Array[T] // scratch for one right-hand side
	pivots     *device.Array[int32]
	widePivots *device.Array[int64]
	sums       *device.Array[float64] // rows of partial column sums of |A|
	findings   *device.Array[int32]
	found      bool // findings may not be all zeros
	// solveInfo is where solves leave cuSOLVER's outcome. Every solve names it, and so closing it
	// has recorded solves made again.
	solveInfo *device.Array[int32]
	work      *workspace
}

// A form is all that a recorded solve takes for granted.
type form[T num.Number] struct {
	method     frontal.Method
	symmetry   dense.Symmetry
	packed     Matrix[T]
	transposed bool // the factors are those of Aᵀ
}

// NewFactors returns a factorization that has no matrix yet.
func NewFactors[T num.Number](q *device.Queue, method frontal.Method) *Factors[T] {
	return &Factors[T]{queue: q, asked: method, source: tilesSource + findingsSource, work: newWorkspace(q)}
}

// Factor factors a, which must be square for the symmetric methods, on a's side. In place, it takes
// a's storage for the factors, whether it succeeds or not; only a rectangular matrix that the GPU
// would have to transpose is copied all the same.
//
// A fault of the matrix is a [dense.PivotError] or an [AsymmetryError], and does not stick to the
// queue. After an error, nothing but Factor and Close may be called.
func (f *Factors[T]) Factor(a Matrix[T], inPlace bool) error {
	if err := f.queue.Err(); err != nil {
		return err
	}
	before := f.form
	f.form = form[T]{method: f.asked, symmetry: dense.Hermitian, transposed: f.asked == frontal.QR && a.Rows < a.Cols}
	if f.transposed {
		a = a.T()
	}
	a.Side = a.Values.Place(a.Side)
	isSquare := a.Rows == a.Cols
	inPlace = inPlace && (a.ByColumns || isSquare || a.Side == device.CPU)
	if err := f.reserve(a, inPlace); err != nil {
		return err
	}
	switch {
	case !inPlace:
		f.packed = Matrix[T]{Rows: a.Rows, Cols: a.Cols, Stride: a.Rows, ByColumns: true, Values: f.own, Side: a.Side}
	case isSquare && !a.ByColumns:
		a = toColumns(a)
		fallthrough
	default:
		f.packed = a
	}
	if isSquare {
		f.load(a)
	} else {
		Copy(f.packed, a)
	}

	var err error
	if f.asked.IsSymmetric() {
		err = f.factorSymmetric(a, inPlace)
	} else {
		err = f.factorBy(f.asked)
	}
	if f.form != before {
		_ = f.solveInfo.Close()
		f.solveInfo = nil
	}
	return cmp.Or(err, fit(f, &f.solveInfo, 1, a.Side, "outcome of a solve"))
}

// reserve allocates all that factoring a and solving for one vector take, but cuSOLVER's workspace.
func (f *Factors[T]) reserve(a Matrix[T], inPlace bool) error {
	var entries, sums, pivots, widePivots, scales int
	if !inPlace {
		entries = a.Rows * a.Cols
	}
	if a.Rows == a.Cols {
		if sums = a.Cols; a.Side == device.GPU {
			sums *= tiles(a.Rows)
		}
	}
	switch f.asked {
	case frontal.LU:
		pivots = min(a.Rows, a.Cols)
	case frontal.QR:
		scales = a.Cols
	case frontal.LDL, frontal.CholeskyOrLDL:
		pivots, widePivots, scales = a.Cols, a.Cols, a.Cols
	}
	if err := cmp.Or(
		fit(f, &f.own, entries, a.Side, "factors"),
		fit(f, &f.sums, sums, a.Side, "column sums"),
		fit(f, &f.pivots, pivots, a.Side, "pivots"),
		fit(f, &f.widePivots, widePivots, a.Side, "pivots"),
		fit(f, &f.scales, scales, a.Side, "scales of the factors"),
		fit(f, &f.vector, a.Rows, a.Side, "vector"),
		fit(f, &f.findings, findingsLength, a.Side, "outcome of a factorization"),
	); err != nil {
		return err
	}
	return f.clearFindings()
}

// fit makes an array have n elements and memory on that side, and keeps it if it has that many.
func fit[T num.Number, E device.Element](f *Factors[T], array **device.Array[E], n int, side device.Side, what string) error {
	if *array == nil || (*array).Len() != n {
		_ = (*array).Close()
		*array = device.NewArray[E](f.queue, n, what)
	}
	return (*array).Reserve(side)
}

// clearFindings costs nothing after a factorization that found nothing.
func (f *Factors[T]) clearFindings() error {
	dirty := f.found
	if f.found = true; !dirty {
		return nil
	}
	return f.findings.Overwrite(func(values []int32) { clear(values) })
}

// readFindings waits for the work so far.
func (f *Factors[T]) readFindings() (found findings, err error) {
	err = f.findings.Read(func(values []int32) { found = *findingsIn(values) })
	return found, err
}

// factorSymmetric factors f.packed, which load has filled from a.
func (f *Factors[T]) factorSymmetric(a Matrix[T], inPlace bool) error {
	diagonal := Column(f.scales, a.Side).T()
	if f.asked == frontal.LDL {
		found, err := f.readFindings()
		if err != nil {
			return err
		}
		return f.factorIndefinite(found, nil)
	}
	if f.asked == frontal.CholeskyOrLDL && inPlace {
		Copy(diagonal, a.diagonal(0))
	}
	// Most matrices pass, so Cholesky starts without waiting to hear about the symmetry.
	found, err := f.run(frontal.Cholesky)
	if err != nil {
		return err
	}
	if f.asked == frontal.Cholesky {
		return cmp.Or(f.inputFault(found, found.notHermitian), f.pivotFault(found))
	}
	if found.notHermitian == 0 && f.pivotFault(found) == nil {
		return nil
	}
	return f.factorIndefinite(found, func() {
		if !inPlace {
			Copy(f.packed, a)
			return
		}
		reflect(a, f.symmetry == dense.Hermitian, false)
		Copy(a.diagonal(0), diagonal)
	})
}

// factorIndefinite factors with whichever symmetry was found. restore, unless nil, undoes Cholesky.
func (f *Factors[T]) factorIndefinite(found findings, restore func()) error {
	if err := f.inputFault(found, min(found.notHermitian, found.notSymmetric)); err != nil {
		return err
	}
	if found.notHermitian != 0 {
		f.symmetry = dense.Symmetric
	}
	if restore != nil {
		restore()
	}
	if err := f.clearFindings(); err != nil {
		return err
	}
	if f.packed.Side == device.GPU && num.KindOf[T]().IsComplex() && found.notHermitian == 0 && found.notSymmetric != 0 {
		return f.factorBy(frontal.LU) // cuSOLVER has no LDLᴴ
	}
	return f.factorBy(frontal.LDL)
}

func (f *Factors[T]) factorBy(method frontal.Method) error {
	found, err := f.run(method)
	if err != nil {
		return err
	}
	return f.pivotFault(found)
}

// inputFault returns what load has found wrong with a symmetric matrix.
func (f *Factors[T]) inputFault(found findings, asymmetry mark) error {
	switch n := f.packed.Rows; {
	case found.notFinite != 0:
		return fault.Trace(&dense.PivotError{Index: found.notFinite.place(), Fault: dense.ErrNotFinite})
	case asymmetry != 0:
		return fault.Trace(&AsymmetryError{asymmetry.place() % n, asymmetry.place() / n})
	}
	return nil
}

// pivotFault returns the first pivot that failed.
func (f *Factors[T]) pivotFault(found findings) error {
	if found.info > 0 {
		found.deficient = max(found.deficient, markAt(int(found.info)-1))
	}
	failure := dense.PivotError{Index: max(found.deficient, found.notFinite).place(), Fault: dense.ErrSingular}
	switch {
	case found.notFinite > found.deficient:
		failure.Fault = dense.ErrNotFinite
	case found.deficient == 0:
		return nil
	case f.method == frontal.Cholesky:
		failure.Fault = dense.ErrNotPositiveDefinite
	case f.method == frontal.QR:
		failure.Fault = dense.ErrRankDeficient
	}
	return fault.Trace(new(failure))
}

// run overwrites f.packed with its factors, and waits for the findings.
func (f *Factors[T]) run(method frontal.Method) (findings, error) {
	f.method = method
	a := f.packed
	if a.isEmpty() {
		return findings{}, f.queue.Err()
	}
	event, multiplyAdds := cost(method, a.Rows, a.Cols)
	operands := append(make([]device.Operand, 0, 3), a.Values.InOut(), f.findings.InOut())
	switch method {
	case frontal.LU, frontal.LDL:
		operands = append(operands, f.pivots.Out())
	case frontal.QR:
		operands = append(operands, f.scales.InOut()) // so it starts as zeros: initcheck sees geqrf read a τ that is not written
	}
	var (
		notStarted error // for want of memory or of the library, which does not stick
		byLibrary  bool
	)
	f.queue.Run(device.Task{
		Event: event, Side: a.Side, Operands: operands, Flops: flops[T](multiplyAdds), UsesLibrary: true,
		Host: func(h device.Host) error {
			f.factorOnHost(h)
			return nil
		},
		GPU: func(g *device.Launcher) error {
			var err error
			if method == frontal.LU {
				err = f.checkPivots(g, nil, nil) // getrf can turn a matrix with NaN into finite factors
			}
			if err == nil {
				err = f.factorOnGPU(g)
			}
			if byLibrary = err == nil; errors.Is(err, device.ErrOutOfMemory) || errors.Is(err, device.ErrNoGPU) {
				notStarted, err = err, nil
			}
			return err
		},
	})
	if notStarted != nil {
		f.found = true
		return findings{}, notStarted
	}
	if byLibrary {
		f.check()
	}
	found, err := f.readFindings()
	if err == nil && found.info < 0 {
		err = fault.Errorf("%w: %s: cuSOLVER refuses its argument %d", device.ErrDevice, event, -found.info)
	}
	f.found = err != nil || found != findings{}
	return found, err
}

// cost returns the method's event in the log, and its multiply-adds on an m×n matrix.
func cost(m frontal.Method, rows, cols int) (event string, multiplyAdds int) {
	long, short := max(rows, cols), min(rows, cols)
	elimination := short * short * (3*long - short) / 6
	switch m {
	case frontal.LU:
		return "MatLUFactor", elimination
	case frontal.QR:
		return "MatQRFactor", 2 * elimination
	case frontal.Cholesky:
		return "MatCholeskyFactor", elimination / 2
	}
	return "MatLDLFactor", elimination / 2
}

func (f *Factors[T]) factorOnHost(h device.Host) {
	var err error
	switch a := f.packed.on(h); f.method {
	case frontal.LU:
		err = dense.LU(h.Pool(), a, f.pivots.On(h))
	case frontal.Cholesky:
		err = dense.Cholesky(h.Pool(), a)
	case frontal.QR:
		err = dense.QR(h.Pool(), a, f.scales.On(h))
	default:
		err = dense.LDL(h.Pool(), a, f.pivots.On(h), f.symmetry)
	}
	failure, failed := errors.AsType[*dense.PivotError](err)
	switch found := findingsIn(f.findings.On(h)); {
	case !failed:
	case failure.Fault == dense.ErrNotFinite && f.method != frontal.Cholesky: // there it is an overflow, since load has checked
		found.notFinite = markAt(failure.Index)
	default:
		found.deficient = markAt(failure.Index)
	}
}

func (f *Factors[T]) factorOnGPU(g *device.Launcher) error {
	lapack, err := f.lapack(g, f.findings)
	if err != nil {
		return err
	}
	switch a := f.packed.at(g); f.method {
	case frontal.LU:
		return lapack.Getrf(a, f.pivots.At(g))
	case frontal.Cholesky:
		return lapack.Potrf(a)
	case frontal.QR:
		return lapack.Geqrf(a, f.scales.At(g))
	default:
		return lapack.Sytrf(a, f.pivots.At(g))
	}
}

func (f *Factors[T]) lapack(g *device.Launcher, info *device.Array[int32]) (cuda.LAPACK[T], error) {
	solver, err := openSolver(f.queue, g)
	return cuda.LAPACK[T]{Solver: solver, Work: &f.work.Workspace, Info: info.At(g)}, err
}

// Close releases the memory, but not that of a matrix that was factored in place. Factor may follow.
func (f *Factors[T]) Close() error {
	err := cmp.Or(device.Close(f.own, f.scales, f.vector, f.pivots, f.widePivots, f.sums, f.findings, f.solveInfo), f.work.close())
	*f = Factors[T]{queue: f.queue, asked: f.asked, source: f.source, work: f.work}
	return err
}
