package conform

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// FromRows returns the matrix whose row i has random values in the columns that columns(i) lists.
// Those that are out of range or repeated are dropped.
func FromRows[T num.Number](r *rand.Rand, rows, cols int, columns func(i int) []int) sparse.CSR[T] {
	a := sparse.CSR[T]{Rows: rows, Cols: cols, RowStart: make([]int32, 1, rows+1)}
	for i := range rows {
		for _, j := range slices.Compact(slices.Sorted(slices.Values(columns(i)))) {
			if 0 <= j && j < cols {
				a.ColIndex = append(a.ColIndex, int32(j))
			}
		}
		a.RowStart = append(a.RowStart, int32(len(a.ColIndex)))
	}
	a.Values = Random[T](r, len(a.ColIndex))
	return a
}

// Scattered returns a matrix with up to most entries in each row, anywhere.
func Scattered[T num.Number](r *rand.Rand, rows, cols, most int) sparse.CSR[T] {
	return FromRows[T](r, rows, cols, func(int) []int { return Picks(r, r.IntN(most+1), 0, cols) })
}

// Picks returns n random numbers from lo up to hi.
func Picks(r *rand.Rand, n, lo, hi int) (picks []int) {
	for ; n > 0 && hi > lo; n-- {
		picks = append(picks, lo+r.IntN(hi-lo))
	}
	return picks
}

// FromDense returns the nonzero entries of a matrix that is given row by row.
func FromDense[T num.Number](rows ...[]T) sparse.CSR[T] {
	a := sparse.CSR[T]{Rows: len(rows), RowStart: []int32{0}}
	for _, row := range rows {
		a.Cols = len(row)
		for j, v := range row {
			if v != 0 {
				a.ColIndex, a.Values = append(a.ColIndex, int32(j)), append(a.Values, v)
			}
		}
		a.RowStart = append(a.RowStart, int32(len(a.Values)))
	}
	return a
}

// Multiply returns ax, by the plain loop in double precision.
func Multiply[T num.Number](a sparse.CSR[T], x []T) []complex128 {
	y := make([]complex128, a.Rows)
	for i := range y {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			y[i] += num.Widen(a.Values[k]) * num.Widen(x[a.ColIndex[k]])
		}
	}
	return y
}

// RelativeResidual returns ‖b − ax‖/‖b‖, with no help from the code under test.
func RelativeResidual[T num.Number](a sparse.CSR[T], x, b []T) float64 {
	var residual, rhs float64
	for i, y := range Multiply(a, x) {
		residual = math.Hypot(residual, cmplx.Abs(num.Widen(b[i])-y))
		rhs = math.Hypot(rhs, num.Abs(b[i]))
	}
	return residual / rhs
}
