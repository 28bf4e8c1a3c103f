package mat

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// A Builder collects the entries of a matrix in any order. Entries at the same place are summed,
// in the order given. The first bad index is kept, and Assemble returns it.
type Builder[T vec.Number] struct {
	queue      *device.Queue
	rows, cols int
	row, col   []int32
	values     []T
	err        error

	// Across processes, the above is the own block, which begins here.
	firstRow, firstCol int
	stash              *stash[T]
}

// NewBuilder returns a builder for a matrix of that size.
func NewBuilder[T vec.Number](q *device.Queue, rows, cols int) *Builder[T] {
	return &Builder[T]{queue: q, rows: rows, cols: cols, err: store.CheckSize(rows, cols, 0)}
}

// Grow makes room for n more entries.
func (b *Builder[T]) Grow(n int) {
	b.row, b.col, b.values = grow(b.row, n), grow(b.col, n), grow(b.values, n)
}

func grow[E int32 | vec.Number](s []E, n int) []E {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(sparse.MakeLarge[E](len(s) + n)[:0], s...)
}

// Add adds v to entry (i, j), counted from 0.
func (b *Builder[T]) Add(i, j int, v T) {
	if i, j = i-b.firstRow, j-b.firstCol; uint(i) >= uint(b.rows) || uint(j) >= uint(b.cols) {
		b.addOutside(i+b.firstRow, j+b.firstCol, v)
		return
	}
	if len(b.values) == cap(b.values) {
		b.Grow(max(64, len(b.values))) // append would copy large arrays four times as often
	}
	b.row, b.col, b.values = append(b.row, int32(i)), append(b.col, int32(j)), append(b.values, v)
}

func (b *Builder[T]) addOutside(i, j int, v T) {
	if b.stash == nil {
		b.admits(i, j)
	} else if b.err == nil {
		b.err = b.stash.add(i, j, v)
	}
}

// admits reports whether an entry lies inside the matrix, and keeps the first that does not.
func (b *Builder[T]) admits(i, j int) bool {
	inside := uint(i) < uint(b.rows) && uint(j) < uint(b.cols)
	if !inside && b.err == nil {
		b.err = outside(i, j, b.rows, b.cols)
	}
	return inside
}

func outside(i, j, rows, cols int) error {
	return fault.Trace(&EntryError{Row: i, Col: j, Err: fmt.Errorf("%w: it lies outside %d × %d", ErrInvalid, rows, cols)})
}

// AddBlock adds an element's matrix, given row by row, at the crossings of rows and cols. A negative
// index leaves its row or column out, which is how constrained unknowns are dropped.
func (b *Builder[T]) AddBlock(rows, cols []int, values []T) {
	if len(values) != len(rows)*len(cols) {
		panic(fmt.Sprintf("mat.Builder.AddBlock: %d values for a block of %d × %d", len(values), len(rows), len(cols)))
	}
	for r, i := range rows {
		for c, j := range cols {
			if i >= 0 && j >= 0 {
				b.Add(i, j, values[r*len(cols)+c])
			}
		}
	}
}

// Assemble returns the matrix, stored as the options say. It empties the builder, unless it fails.
func (b *Builder[T]) Assemble(db *options.DB) (*Mat[T], error) {
	config, err := Configure[T](b.queue, db)
	if err != nil {
		return nil, err
	}
	return b.AssembleWith(config)
}

// AssembleWith is [Builder.Assemble] with settings in Go.
func (b *Builder[T]) AssembleWith(config Config) (A *Mat[T], err error) {
	if b.stash != nil {
		if A, err = b.assembleSpread(config); err == nil {
			clear(b.stash.post)
		}
	} else if a, failure := b.compress(); failure != nil {
		err = failure
	} else {
		A, err = construct(b.queue, a, config)
	}
	if err == nil {
		b.row, b.col, b.values = nil, nil, nil
	}
	return A, err
}

func (b *Builder[T]) compress() (CSR[T], error) {
	if err := cmp.Or(b.err, store.CheckSize(b.rows, b.cols, len(b.values))); err != nil {
		return CSR[T]{}, err
	}
	defer b.queue.Begin("MatAssemble").End()
	return CSR[T](sparse.Assemble(b.queue.Pool(), b.rows, b.cols, b.row, b.col, b.values)), nil
}
