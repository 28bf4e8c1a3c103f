package store

import (
	"cmp"
	_ "embed"
	"math"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/vec"
)

// Frobenius returns the square root of the sum of the entries' squared moduli.
func (m *Matrix[T]) Frobenius() (float64, error) {
	if err := m.Inspect(); err != nil {
		return 0, err
	}
	if m.contiguous() && m.facts.canonical {
		return m.vector().Norm(vec.Two)
	}
	compact, err := m.Convert(m.Format, m.Side())
	if err != nil {
		return 0, err
	}
	defer compact.Close()
	return compact.vector().Norm(vec.Two)
}

//go:embed norm.cu
var normSource string

const eventNorm = "MatNorm"

// LargestRowSum returns the largest sum of the moduli in a row.
func (m *Matrix[T]) LargestRowSum() (largest float64, err error) {
	if err := m.Inspect(); err != nil {
		return 0, err
	}
	side := m.Side()
	if m.Kind != Compressed || m.Part != Whole || !m.facts.canonical {
		return m.largestProductWithOnes()
	}
	// The GPU sums in units of a power of two near the largest entry.
	unit := 1.0
	if side == device.GPU {
		if unit, err = m.vector().Norm(vec.Infinity); err != nil || unit == 0 || !num.IsFinite(unit) {
			return unit, err
		}
		unit = math.Ldexp(1, math.Ilogb(unit))
	}
	sums, err := temporary[int64](m.Queue(), 2*m.Rows*int(device.Bool(side == device.GPU || m.ByColumns)), side, whatCounts)
	found, foundErr := temporary[float64](m.Queue(), 1, side, whatCounts)
	defer device.Close(sums, found)
	if err = cmp.Or(err, foundErr); err == nil && side == device.GPU {
		err = m.overEntries(job{event: eventNorm, side: side, operands: []device.Operand{m.Values.In(), sums.InOut()},
			source: normSource, kernel: "sum_moduli", args: []device.Arg{device.Value(unit), sums}, host: func(device.Host) {}})
	}
	if err == nil {
		err = run[T](m.Queue(), job{event: eventNorm, side: side, operands: m.in(m.Values.In(), sums.InOut(), found.InOut()),
			source: normSource, kernel: "largest_sum", items: m.Rows, args: []device.Arg{device.Int(m.Rows), sums, found},
			host: func(h device.Host) {
				found.On(h)[0] = m.on(h).largestCompressedSum(num.Cast[float64](sums.On(h))) / unit
			}})
	}
	if err == nil {
		err = found.Read(func(sum []float64) { largest = unit * sum[0] })
	}
	return largest, err
}

// largestProductWithOnes is LargestRowSum for any format, through a copy.
func (m *Matrix[T]) largestProductWithOnes() (float64, error) {
	q, side := m.Queue(), m.Side()
	moduli, err := m.Convert(m.simplest(), side)
	if err != nil {
		return 0, err
	}
	// One product does not repay the host's packing.
	product := NewMultiplier(moduli, side == device.CPU)
	ones, sums := vec.FromArray(device.NewArray[T](q, m.Cols, "vector"), side), vec.FromArray(device.NewArray[T](q, m.Rows, "vector"), side)
	defer func() {
		product.Close()
		_ = cmp.Or(moduli.Close(), ones.Close(), sums.Close())
	}()
	moduli.vector().Abs(moduli.vector())
	if err := cmp.Or(product.SetUp(), device.Reserve(side, ones.Array(), sums.Array())); err != nil {
		return 0, err
	}
	ones.Set(vec.Const[T](1))
	product.Multiply(csr.Product[T]{Event: eventNorm, Y: sums.Array(), X: ones.Array()})
	return sums.Norm(vec.Infinity)
}

// largestCompressedSum needs two zeros for each row of a matrix that is stored by columns.
func (l *layout[T]) largestCompressedSum(sums []float64) float64 {
	if num.KindOf[T]().IsSingle() {
		return largestSum[T, float32](l, sums)
	}
	return largestSum[T, float64](l, sums)
}

// largestSum takes the real type of T's parts.
func largestSum[T num.Number, R float32 | float64](l *layout[T], sums []float64) float64 {
	if l.ByColumns {
		const parts = 2 // a fixed number, so that the bits do not depend on the workers
		l.host.Ranges(parts, 1, func(part, _ int) {
			own := sums[part*l.Rows:][:l.Rows]
			eachModuli(l.values, len(l.values)*part/parts, len(l.values)*(part+1)/parts, func(first int, moduli []R) {
				for k, i := range l.index[first:][:len(moduli)] {
					own[i] += float64(moduli[k])
				}
			})
		})
		simd.Combine(sums[:l.Rows], 1, sums[:l.Rows], 1, sums[l.Rows:])
		return simd.MaxAbs(sums[:l.Rows])
	}
	var largest atomic.Uint64 // the bits of numbers with no sign are in their order, with NaN last
	l.eachRange(func(lo, hi int) {
		own, done := simd.LargestRowSum(l.start[lo:hi+1], l.values)
		ends, sum := l.start[lo+done+1:hi+1], 0.0
		eachModuli(l.values, int(l.start[lo+done]), int(l.start[hi]), func(first int, moduli []R) {
			ends, sum, own = sumLines(ends, first, moduli, sum, own)
		})
		raise(&largest, own)
	})
	return math.Float64frombits(largest.Load())
}

// sumLines goes on with a line's sum from position first, and returns the lines and the sum that are unfinished.
func sumLines[R float32 | float64](ends []int32, first int, terms []R, sum float64, largest uint64) ([]int32, float64, uint64) {
	for k := 0; len(ends) > 0; ends, sum = ends[1:], 0 {
		end := int(ends[0]) - first
		for part := terms[:min(end, len(terms))]; k < len(part); k++ {
			sum += float64(part[k])
		}
		if end > len(terms) {
			break
		}
		largest = max(largest, math.Float64bits(sum))
	}
	return ends, sum, largest
}

// eachModuli lends visit the moduli of the values from first to end, a tile at a time.
func eachModuli[T num.Number, R float32 | float64](values []T, first, end int, visit func(first int, moduli []R)) {
	tile := make([]T, min(end-first, 512))
	for ; first < end; first += len(tile) {
		n := min(len(tile), end-first)
		simd.Abs(tile[:n], values[first:][:n])
		moduli := num.Cast[R](tile[:n])
		for k := 1; len(moduli) > n && k < n; k++ {
			moduli[k] = moduli[2*k]
		}
		visit(first, moduli[:n])
	}
}
