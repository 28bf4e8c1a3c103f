package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// Arrays are the storage of a sparse matrix. Their scopes reach the pattern and the values on either
// side, and Prefetch copies one of them alone. The matrix notices every change.
//
// Line n has the indices Index[Start[n]:Start[n+1]], in any order. Duplicates count as their sum.
//
//   - csr: a line is a row, and each index has one value.
//   - csc: a line is a column.
//   - bsr: a line is a row of blocks, and each index has a block of values, row by row.
//   - batchcsr: the pattern is that of one block, and the values go block after block.
type Arrays[T vec.Number] struct {
	Start, Index *device.Array[int32]
	Values       *device.Array[T]
}

// Arrays returns the storage of a sparse matrix, which stays the same until its pattern grows. A
// view shows the arrays of the matrix that it is a view of.
func (A *Mat[T]) Arrays() (Arrays[T], error) {
	o, ok := A.ops.(*stored[T])
	if !ok || o.Kind == store.Dense {
		return Arrays[T]{}, A.unsupported("show sparse arrays")
	}
	return Arrays[T]{o.Pattern.Start, o.Pattern.Index, o.Values}, nil
}

// FromArrays returns the sparse matrix that is stored in a, which it closes when it is closed.
// Nothing is copied. [TypeAuto] is csr on the side where the values are.
//
// The arrays may wrap the caller's memory: see [device.Wrap] and [device.WrapDevice]. The pattern is
// then fixed. With [device.Direct] access each product reads the arrays as they are at that time;
// [device.Scoped] access allows the faster packed product.
//
// Arrays that describe no matrix are refused, with the place of the fault, and are left open.
func FromArrays[T vec.Number](rows, cols int, a Arrays[T], config Config) (*Mat[T], error) {
	if cmp.Or(config.Type, TypeAuto) == TypeAuto {
		if config.Type = TypeCSR; a.Values.Mask() == device.GPU {
			config.Type = TypeCSRCuSPARSE
		}
	}
	c, lines, values, err := chooseSparse[T](a.Values.Queue(), rows, cols, a.Index.Len(), config)
	if err != nil {
		return nil, err
	}
	if a.Start.Len() != lines+1 || a.Values.Len() != values {
		return nil, fault.Errorf("%w: Start has length %d and Values %d, where %d and %d are needed", ErrInvalid, a.Start.Len(), a.Values.Len(), lines+1, values)
	}
	m := sparseStore(rows, cols, a, c)
	if err := m.Inspect(); err != nil {
		return nil, err
	}
	return fromStore(m, c), nil
}

// WrapCSR is [FromArrays] for compressed rows in the caller's host memory.
func WrapCSR[T vec.Number](q *device.Queue, a CSR[T], access device.Access, config Config) (*Mat[T], error) {
	arrays := Arrays[T]{
		device.Wrap(q, a.RowStart, access, csr.WhatPattern), device.Wrap(q, a.ColIndex, access, csr.WhatPattern),
		device.Wrap(q, a.Values, access, csr.WhatValues),
	}
	c, err := choose[T](q, config, repaysGPU(a.Rows, len(a.Values), a.RowStart))
	if err == nil && c.format != (store.Format{Kind: store.Compressed}) {
		err = fault.Errorf("%w: a matrix of type %s cannot be stored in CSR arrays", ErrUnsupported, c.config.Type)
	}
	var A *Mat[T]
	if err == nil {
		A, err = FromArrays(a.Rows, a.Cols, arrays, c.config)
	}
	if err != nil {
		return nil, cmp.Or(err, device.Close(arrays.Start, arrays.Index, arrays.Values))
	}
	return A, nil
}

// NewSparse returns a sparse matrix whose pattern has that many indices, with zero values. Write the
// pattern through [Mat.Arrays] before any other use.
func NewSparse[T vec.Number](q *device.Queue, rows, cols, indices int, config Config) (*Mat[T], error) {
	c, lines, values, err := chooseSparse[T](q, rows, cols, indices, config)
	if err != nil {
		return nil, err
	}
	a := Arrays[T]{
		device.NewArray[int32](q, lines+1, csr.WhatPattern), device.NewArray[int32](q, indices, csr.WhatPattern),
		device.NewArray[T](q, values, csr.WhatValues),
	}
	if err := device.Reserve(c.side, a.Start, a.Index, a.Values); err != nil {
		return nil, cmp.Or(err, device.Close(a.Start, a.Index, a.Values))
	}
	return fromStore(sparseStore(rows, cols, a, c), c), nil
}

// chooseSparse also returns the lines and the values that such a matrix has.
func chooseSparse[T vec.Number](q *device.Queue, rows, cols, indices int, config Config) (c choice[T], lines, values int, err error) {
	if c, err = choose[T](q, config, repaysGPU(rows, indices, nil)); err != nil {
		return c, 0, 0, err
	}
	if c.construct != nil || c.format.Kind == store.Dense {
		return c, 0, 0, fault.Errorf("%w: a matrix of type %s has no sparse arrays", ErrUnsupported, c.config.Type)
	}
	lines, _, _, _ = c.format.Dimensions(rows, cols)
	values, err = c.format.ValueCount(rows, cols, indices)
	return c, lines, values, err
}

func sparseStore[T vec.Number](rows, cols int, a Arrays[T], c choice[T]) *store.Matrix[T] {
	lines, places, _, _ := c.format.Dimensions(rows, cols)
	return &store.Matrix[T]{Format: c.format, Rows: rows, Cols: cols, Arrays: &store.Arrays[T]{
		Pattern: csr.Pattern{Rows: lines, Cols: places, Start: a.Start, Index: a.Index}, Values: a.Values, Home: c.side,
	}}
}

// FixPattern makes an operation that needs a new entry fail with [ErrNewEntry], or allows it again.
// The pattern of wrapped arrays is always fixed. No operation removes an entry from a pattern.
func (A *Mat[T]) FixPattern(fixed bool) error {
	if s, ok := A.spread(); ok {
		return cmp.Or(s.own.FixPattern(fixed), s.off.FixPattern(fixed))
	}
	o, err := A.storage("fix a pattern")
	if err == nil {
		o.Fixed = fixed
	}
	return err
}
