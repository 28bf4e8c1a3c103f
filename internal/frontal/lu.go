package frontal

import (
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

const (
	// threshold is the least share of its column's largest entry that a pivot may have.
	threshold = 0.01
	// diagonalThreshold is the share at which LU takes the diagonal without looking for a better pivot.
	diagonalThreshold = 0.1
)

// An elimination is the work on one assembled front. Its methods return the number of pivots.
type elimination[T num.Number] struct {
	*front[T]
	pool      *par.Pool
	zeroPivot float64
	scratch   *[]T

	fault  dense.Fault // if not 0, the column at position failed stopped the work
	failed int32
}

// isUsable reports whether a column whose largest entry has this size can ever give a pivot.
func (e *elimination[T]) isUsable(j int, size float64) bool {
	switch {
	case size*0 != 0:
		e.fault, e.failed = dense.ErrNotFinite, e.cols[j]
	case size <= e.zeroPivot:
		e.fault, e.failed = dense.ErrSingular, e.cols[j]
	}
	return e.fault == 0
}

// lu eliminates with threshold pivoting among the fully summed rows, until no column is left that has
// a pivot there.
func (e *elimination[T]) lu() (pivots int) {
	m, summed := e.panel.Rows, e.panel.Cols
	for before := -1; before < pivots && pivots < summed && e.fault == 0; {
		before, pivots = pivots, e.luColumns(pivots, summed)
	}
	border := m - summed
	if pivots == 0 || border == 0 || e.fault != 0 {
		return pivots
	}
	U := e.right.Block(0, 0, border, pivots)
	if pivots > 1 {
		dense.SolveRight(e.pool, U, e.panel.Block(0, 0, pivots, pivots), dense.UnitLower, dense.Transpose)
	}
	if delayed := summed - pivots; delayed > 0 {
		dense.Mul(e.pool, e.right.Block(0, pivots, border, delayed), -1, U, dense.Plain, e.panel.Block(pivots, 0, delayed, pivots), dense.Transpose, 1)
	}
	return pivots
}

// luColumns tries each of the columns [lo, hi) once, by recursion. Those that gave a pivot end up in
// [lo, end), and the others after them, up to date.
func (e *elimination[T]) luColumns(lo, hi int) (end int) {
	if hi-lo == 1 {
		return e.luColumn(lo)
	}
	middle := (lo + hi) / 2
	if hi-lo > 32 {
		middle -= (middle - lo) % 8
	}
	first := e.luColumns(lo, middle)
	if e.fault != 0 {
		return first
	}
	e.applyPivots(lo, first, middle, hi)
	failed := middle - first
	for k := range min(failed, hi-middle) {
		i, j := first+k, hi-1-k
		exchangeColumns(&e.panel, i, j)
		exchange(e.cols, i, j)
		e.exchangeSummedRows(i, j) // which keeps the matching on the diagonal
	}
	end = e.luColumns(first, hi-failed)
	e.applyPivots(first, end, hi-failed, hi)
	return end
}

func (e *elimination[T]) luColumn(j int) (end int) {
	c := column(&e.panel, j)
	size := simd.MaxAbs(c[j:])
	if !e.isUsable(j, size) {
		return j
	}
	if num.Abs(c[j]) < diagonalThreshold*size {
		i, best := largest(c[j:e.panel.Cols])
		if best < threshold*size {
			return j
		}
		e.exchangeSummedRows(j, j+i)
	}
	simd.Scale(c[j+1:], 1/c[j], c[j+1:])
	return j + 1
}

func (e *elimination[T]) exchangeSummedRows(i, j int) {
	exchangeRows(&e.panel, i, j, e.panel.Cols)
	exchangeColumns(&e.right, i, j)
	exchange(e.rows, i, j)
}

// applyPivots brings the columns [lo, hi) up to date with the pivots [first, end).
func (e *elimination[T]) applyPivots(first, end, lo, hi int) {
	a, pivots := &e.panel, end-first
	if pivots*(hi-lo) <= 9 {
		for j := lo; j < hi; j++ {
			c := column(a, j)
			for k := first; k < end; k++ {
				subtractMultiple(c[k+1:], c[k], column(a, k)[k+1:])
			}
		}
		return
	}
	U := a.Block(first, lo, pivots, hi-lo)
	dense.SolveLeft(e.pool, U, a.Block(first, first, pivots, pivots), dense.UnitLower, dense.Plain)
	dense.Mul(e.pool, a.Block(end, lo, a.Rows-end, hi-lo), -1, a.Block(end, first, a.Rows-end, pivots), dense.Plain, U, dense.Plain, 1)
}
