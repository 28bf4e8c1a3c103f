package mat

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A Refill gives a matrix new values again and again, from one list of coordinates. Values at the
// same place are summed on the matrix's side, in the order of the list, and no index is copied.
type Refill[T vec.Number] struct {
	matrix   *Mat[T]
	row, col []int32
	plan     *store.Refill[T]
	staged   *device.Array[T]
	spread   *spreadRefill[T] // in place of the plan
}

// NewRefill prepares for values at (rows[k], cols[k]), and adds those entries to A's pattern. A
// negative index drops its value. The indices are global, and any process may list any entry.
func (A *Mat[T]) NewRefill(rows, cols []int) (*Refill[T], error) {
	if len(rows) != len(cols) {
		panic(fmt.Sprintf("mat.NewRefill: %d rows and %d columns", len(rows), len(cols)))
	}
	if A.IsSpread() {
		r := &Refill[T]{matrix: A, staged: device.NewArray[T](A.queue, len(rows), csr.WhatValues), spread: new(spreadRefill[T])}
		err := A.together(func() error { return r.spread.route(A, rows, cols) })
		if err == nil {
			err = r.spread.sum(A, nil, false)
		}
		if err != nil {
			return nil, cmp.Or(err, r.Close())
		}
		return r, nil
	}
	row, col, err := coordinates(rows, cols, A.rows.Local(), A.cols.Local())
	if err != nil {
		return nil, err
	}
	r := &Refill[T]{matrix: A, row: row, col: col, staged: device.NewArray[T](A.queue, len(rows), csr.WhatValues)}
	if err := r.setUp(); err != nil {
		return nil, err
	}
	return r, nil
}

// FromCoordinates returns an m × n matrix of zeros whose pattern is the coordinates, and its Refill.
func FromCoordinates[T vec.Number](q *device.Queue, m, n int, rows, cols []int, config Config) (*Mat[T], *Refill[T], error) {
	row, col, err := coordinates(rows, cols, m, n)
	if err != nil {
		return nil, nil, err
	}
	b := NewBuilder[T](q, m, n)
	b.Grow(len(row))
	for k, i := range row {
		if i >= 0 {
			b.Add(int(i), int(col[k]), 0)
		}
	}
	A, err := b.AssembleWith(config)
	if err != nil {
		return nil, nil, err
	}
	r, err := A.NewRefill(rows, cols)
	if err != nil {
		return nil, nil, cmp.Or(err, A.Close())
	}
	return A, r, nil
}

// coordinates checks pairs of indices against m × n, and marks a dropped pair by -1 in both.
func coordinates(rows, cols []int, m, n int) (row, col []int32, err error) {
	if len(rows) != len(cols) {
		panic(fmt.Sprintf("mat.NewRefill: %d rows and %d columns", len(rows), len(cols)))
	}
	if err := store.CheckSize(m, n, len(rows)); err != nil {
		return nil, nil, err
	}
	row, col = make([]int32, len(rows)), make([]int32, len(rows))
	for k, i := range rows {
		switch j := cols[k]; {
		case i < 0 || j < 0:
			row[k], col[k] = -1, -1
		case i >= m || j >= n:
			return nil, nil, outside(i, j, m, n)
		default:
			row[k], col[k] = int32(i), int32(j)
		}
	}
	return row, col, nil
}

// setUp plans again if the matrix has a new pattern, type or side.
func (r *Refill[T]) setUp() error {
	o, err := r.matrix.storage("be refilled")
	if err != nil || r.plan.Fits(o.Matrix) {
		return err
	}
	r.plan.Close()
	r.plan, err = store.NewRefill(o.Matrix, r.row, r.col)
	return err
}

// Set replaces the matrix's entries by the sums of values, which has one for each coordinate and
// may be on either side. Entries that the list does not name become 0.
func (r *Refill[T]) Set(values *vec.Vec[T]) error { return r.sum(values.Array(), false) }

// Add adds the sums of values to the matrix.
func (r *Refill[T]) Add(values *vec.Vec[T]) error { return r.sum(values.Array(), true) }

// SetValues is [Refill.Set] from a slice.
func (r *Refill[T]) SetValues(values []T) error {
	r.mustFit(len(values))
	if err := r.staged.Overwrite(func(staged []T) { copy(staged, values) }); err != nil {
		return r.matrix.together(func() error { return err })
	}
	return r.sum(r.staged, false)
}

func (r *Refill[T]) sum(values *device.Array[T], add bool) error {
	if r.mustFit(values.Len()); r.spread != nil {
		return r.spread.sum(r.matrix, values, add)
	}
	if err := cmp.Or(r.setUp(), values.Reserve(r.matrix.Side())); err != nil {
		return err
	}
	return r.plan.Sum(values, add)
}

func (r *Refill[T]) mustFit(values int) {
	if values != r.staged.Len() {
		panic(fmt.Sprintf("MatRefill: %d values for %d coordinates", values, r.staged.Len()))
	}
}

// Close releases the plan, but not the matrix.
func (r *Refill[T]) Close() error {
	r.plan.Close()
	r.plan = nil
	return cmp.Or(r.spread.close(), r.staged.Close())
}
