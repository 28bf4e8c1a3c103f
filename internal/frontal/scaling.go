package frontal

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// reciprocalPower returns a power of two that T can hold, near 1/size. Scaling by it rounds nothing.
func reciprocalPower[T num.Number](size float64) float64 {
	most := 1020
	if num.KindOf[T]().IsSingle() {
		most = 125
	}
	if size == 0 {
		return 1
	}
	exponent := int(math.Float64bits(size*math.Sqrt2)>>52) - 1023
	return math.Float64frombits(uint64(1023-min(max(exponent, -most), most)) << 52)
}

// byPosition sets dst to the scales in the order of elimination.
func byPosition[T num.Number](dst []T, scales []float64, order []int32) []T {
	dst = resize(dst, len(order))
	for p, i := range order {
		dst[p] = num.FromReal[T](scales[i])
	}
	return dst
}

// scaleLU brings the largest entry of each row and then of each column near 1, starting from the
// matching's scales.
func (f *Factors[T]) scaleLU(a *sparse.CSR[T]) {
	rows, cols, start := make([]float64, a.Rows), make([]float64, a.Cols), f.analysis.colScale
	for i := range rows {
		index, values := a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], a.Values[a.RowStart[i]:a.RowStart[i+1]]
		size := 0.0
		for k, j := range index {
			size = max(size, num.Abs(values[k])*start[j])
		}
		rows[i] = reciprocalPower[T](size)
		for k, j := range index {
			cols[j] = max(cols[j], num.Abs(values[k])*rows[i])
		}
	}
	for j, size := range cols {
		cols[j] = reciprocalPower[T](size)
	}
	f.rowScale, f.colScale = byPosition(f.rowScale, rows, f.tree.Row), byPosition(f.colScale, cols, f.tree.Col)
}

// scaleDefinite brings the diagonal near 1, or fails where it is not positive.
func (f *Factors[T]) scaleDefinite(pool *par.Pool, a *sparse.CSR[T]) error {
	f.colScale = resize(f.colScale, a.Rows)
	f.rowScale = f.colScale
	return firstFailure(pool, a.Rows, rowGrain, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			d := num.Real(diagonalOf(a, i))
			if d <= 0 {
				return failedAt(int32(i), dense.ErrNotPositiveDefinite)
			}
			f.colScale[f.position[i]] = num.FromReal[T](reciprocalPower[T](math.Sqrt(d)))
		}
		return nil
	})
}

// firstFailure covers [0, n) with ranges, and returns the error of the first that has one.
func firstFailure(pool *par.Pool, n, grain int, check func(lo, hi int) error) error {
	failures := make([]error, (n+grain-1)/grain)
	pool.Ranges(n, grain, func(lo, hi int) { failures[lo/grain] = check(lo, hi) })
	return cmp.Or(failures...)
}

// scaleIndefinite brings the largest entry of each row near 1, by Ruiz's symmetric iteration.
func (f *Factors[T]) scaleIndefinite(a *sparse.CSR[T]) {
	scales, next := slices.Repeat([]float64{1}, a.Rows), make([]float64, a.Rows)
	for range 12 {
		for i, scale := range scales {
			size := 0.0
			for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
				size = max(size, num.Abs(a.Values[k])*scales[a.ColIndex[k]])
			}
			next[i] = reciprocalPower[T](math.Sqrt(size*scale) / scale)
		}
		if scales, next = next, scales; slices.Equal(scales, next) {
			break
		}
	}
	f.colScale = byPosition(f.colScale, scales, f.tree.Col)
	f.rowScale = f.colScale
}

// checkFinite fails at the first column that the rows show to hold NaN or Inf.
func checkFinite[T num.Number](a *sparse.CSR[T]) error {
	if size := simd.MaxAbs(a.Values); size*0 == 0 {
		return nil
	}
	if k := slices.IndexFunc(a.Values, func(v T) bool { return !num.IsFinite(v) }); k >= 0 {
		return failedAt(a.ColIndex[k], dense.ErrNotFinite)
	}
	return nil
}

// adjoint is Transpose for real numbers, which spares inner loops their conjugation.
func adjoint[T num.Number]() dense.Op {
	if num.KindOf[T]().IsComplex() {
		return dense.Adjoint
	}
	return dense.Transpose
}

// isHermitian fails unless a is its own adjoint or, if that is allowed, its own transpose. Two entries
// match as they do in a dense matrix.
func isHermitian[T num.Number](pool *par.Pool, a *sparse.CSR[T], orSymmetric bool) (bool, error) {
	err := checkMirror(pool, a, adjoint[T]())
	if err != nil && orSymmetric && num.KindOf[T]().IsComplex() && checkMirror(pool, a, dense.Transpose) == nil {
		return false, nil
	}
	return true, err
}

func checkMirror[T num.Number](pool *par.Pool, a *sparse.CSR[T], mirror dense.Op) error {
	tolerance := math.Pow(num.KindOf[T]().Epsilon(), 2.0/3)
	next := slices.Clone(a.RowStart) // a worker visits its rows in order, and so its own rows' parts in each column
	return firstFailure(pool, a.Rows, max(rowGrain, a.Rows/pool.Workers()+1), func(lo, hi int) error {
		index, values := a.ColIndex, a.Values
		gaps := false // until one is seen, what lies before next has been compared, from column lo on
		for i := int32(lo); i < int32(hi); i++ {
			for k, compared := a.RowStart[i], next[i]; k < a.RowStart[i+1]; k++ {
				j, v := index[k], values[k]
				if k < compared && int(j) >= lo && !gaps {
					k = compared - 1
					continue
				}
				at, end := a.RowStart[j], a.RowStart[j+1]
				if uint(int(j)-lo) < uint(hi-lo) {
					for at = next[j]; at < end && index[at] < i; at++ {
						gaps = gaps || int(index[at]) >= lo
					}
					if next[j] = at; at < end && index[at] == i {
						next[j]++
					}
				} else {
					skipped, _ := slices.BinarySearch(index[at:end], i)
					at += int32(skipped)
				}
				var across T
				if at < end && index[at] == i {
					across = conjugated(values[at], mirror == dense.Adjoint)
				}
				if re, im := num.Parts(v - across); math.Abs(re)+math.Abs(im) > tolerance*math.Abs(num.Real(v)) &&
					num.Abs(v-across) > tolerance*max(num.Abs(v), num.Abs(across), min(num.Abs(diagonalOf(a, int(i))), num.Abs(diagonalOf(a, int(j))))) {
					return fault.Trace(&AsymmetryError{int(max(i, j)), int(min(i, j))})
				}
			}
		}
		return nil
	})
}
