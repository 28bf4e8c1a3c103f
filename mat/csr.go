package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// CSR holds a matrix as plain host arrays in compressed sparse rows, indexed from 0. Row i holds
// Values[k] in column ColIndex[k] for RowStart[i] ≤ k < RowStart[i+1].
type CSR[T vec.Number] struct {
	Rows, Cols int
	RowStart   []int32
	ColIndex   []int32
	Values     []T
}

// FromCSR returns the matrix that a describes, stored as the options say. It takes the arrays
// over without a copy, so the caller must not use them again unless they are refused. Columns may
// be in any order, and duplicates are summed.
func FromCSR[T vec.Number](q *device.Queue, a CSR[T], db *options.DB) (*Mat[T], error) {
	config, err := Configure[T](q, db)
	if err != nil {
		return nil, err
	}
	return FromCSRWith(q, a, config)
}

// FromCSRWith is [FromCSR] with settings in Go.
func FromCSRWith[T vec.Number](q *device.Queue, a CSR[T], config Config) (*Mat[T], error) {
	a, err := canonical(q, a)
	if err != nil {
		return nil, err
	}
	return construct(q, a, config)
}

// canonical checks a, and returns it with sorted rows and no duplicates.
func canonical[T vec.Number](q *device.Queue, a CSR[T]) (CSR[T], error) {
	sorted, err := sparse.Validate(q.Pool(), sparse.CSR[T](a))
	if err != nil {
		return a, fault.Errorf("%w: %w", ErrInvalid, err)
	}
	if sorted {
		return a, nil
	}
	// Summing duplicates shortens the arrays, which must stay whole if the matrix is refused.
	a = a.Clone()
	return CSR[T](sparse.Canonicalize(q.Pool(), sparse.CSR[T](a))), nil
}

// construct makes a matrix of canonical arrays.
func construct[T vec.Number](q *device.Queue, a CSR[T], config Config) (*Mat[T], error) {
	c, err := choose[T](q, config, repaysGPU(a.Rows, len(a.Values), a.RowStart))
	if err != nil {
		return nil, err
	}
	if c.construct != nil {
		ops, err := c.construct(q, a, c.config)
		if err != nil {
			return nil, err
		}
		A := FromOps(q, vec.SelfLayout(a.Rows), vec.SelfLayout(a.Cols), c.config.Type, ops)
		A.config, A.vecSide = c.config, c.vecSide
		return A, nil
	}
	if _, err := c.format.ValueCount(a.Rows, a.Cols, 0); err != nil {
		return nil, err
	}
	rows := store.FromCSR(csr.Adopt(q, sparse.CSR[T](a), c.side))
	if err = rows.Prefetch(); err == nil && c.format == rows.Format {
		return fromStore(rows, c), nil
	}
	defer rows.Close()
	if err != nil {
		return nil, err
	}
	return convertStore(rows, c)
}

// ToCSR returns a copy of A's entries on the host, with sorted rows. A dense matrix leaves out its zeros.
func (A *Mat[T]) ToCSR() (a CSR[T], err error) {
	o, ok := A.ops.(*stored[T])
	if !ok {
		return A.export()
	}
	rows, err := o.Convert(store.Format{Kind: store.Compressed}, o.Side())
	if err != nil {
		return a, err
	}
	defer rows.Close()
	start, startErr := rows.Pattern.Start.Take()
	index, indexErr := rows.Pattern.Index.Take()
	values, err := rows.Values.Take()
	return CSR[T]{Rows: rows.Rows, Cols: rows.Cols, RowStart: start, ColIndex: index, Values: values}, cmp.Or(startErr, indexErr, err)
}

// export lists the entries of a type that is not stored here.
func (A *Mat[T]) export() (CSR[T], error) {
	q := A.queue
	if A.IsSpread() {
		return CSR[T]{}, A.unsupported("list all its entries on one; see ToPart")
	}
	if exporter, ok := A.ops.(Exporter[T]); ok {
		a, err := exporter.ToCSR()
		if err != nil {
			return a, err
		}
		return canonical(q, a)
	}
	unit, column := vec.NewOn[T](q, A.cols, A.Side()), vec.NewOn[T](q, A.rows, A.Side())
	defer device.Close(unit.Array(), column.Array())
	b := NewBuilder[T](q, A.rows.Local(), A.cols.Local())
	for j := range unit.Len() {
		unit.Zero()
		unit.Slice(j, j+1).Set(vec.Const[T](1))
		A.Apply(column, unit)
		if err := column.Read(func(values []T) {
			for i, v := range values {
				if v != 0 {
					b.Add(i, j, v)
				}
			}
		}); err != nil {
			return CSR[T]{}, err
		}
	}
	return b.compress()
}

// Clone returns a copy of the arrays, for a function that takes them over.
func (a CSR[T]) Clone() CSR[T] { return CSR[T](sparse.CSR[T](a).Clone()) }
