package csr

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A Rounded multiplies vectors of T, in T's arithmetic, by a matrix whose values are kept in single precision.
type Rounded[T num.Number] struct {
	side device.Side
	rows *fuse.Product
}

// NewRounded returns a multiplier that reads p and values, as [NewUnpackedMultiplier]'s does. If T is complex,
// values holds the real and the imaginary part of each entry in turn.
func NewRounded[T num.Number](p Pattern, values *device.Array[float32], side device.Side) *Rounded[T] {
	var start, index []int32
	var stored []float32
	rows := &fuse.Product{
		Arrays: []fuse.Span{p.Start.Span(), p.Index.Span(), values.Span()},
		Flops:  2 * p.Nonzeros() * num.KindOf[T]().FlopScale(), Bytes: 4 * (p.Rows + p.Nonzeros() + values.Len()),
		Bind: func(onDevice bool) {
			start, index, stored = p.Start.Elements(onDevice), p.Index.Elements(onDevice), values.Elements(onDevice)
		},
		Rows: func(dst, x []byte, lo int) {
			sparse.MulRoundedRows(num.Cast[T](dst), start[lo:], index, stored, num.Cast[T](x))
		},
	}
	p.readUnpacked(rows, roundedEntries, p.LanesPerRow())
	return &Rounded[T]{side, rows}
}

// Multiply gives the queue a product.
func (m *Rounded[T]) Multiply(p Product[T]) { p.Enqueue(p.Side(m.side), m.rows) }
