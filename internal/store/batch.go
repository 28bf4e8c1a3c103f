package store

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

//go:embed batch_head.cuh
var batchHead string

// A batchProduct reads a batch as it is stored, since its values change at every step of an integrator.
type batchProduct[T num.Number] struct {
	m       *Matrix[T]
	product fuse.Product
	// While a pass runs on the host: one block's pattern, with the values of all.
	bound sparse.CSR[T]
}

func newBatchProduct[T num.Number](m *Matrix[T]) *batchProduct[T] {
	b, p, kind := &batchProduct[T]{m: m}, m.Pattern, num.KindOf[T]()
	b.product = fuse.Product{
		Arrays: []fuse.Span{p.Start.Span(), p.Index.Span(), m.Values.Span()},
		Flops:  2 * m.Entries() * kind.FlopScale(), Bytes: m.Entries()*kind.Size() + 4*(p.Rows+p.Nonzeros()),
		Head: batchHead, Words: []uint64{uint64(m.Rows), uint64(p.Rows), uint64(p.Nonzeros())},
		Rows: b.rows,
		Bind: func(onDevice bool) {
			b.bound = sparse.CSR[T]{Rows: p.Rows, Cols: p.Cols,
				RowStart: p.Start.Elements(onDevice), ColIndex: p.Index.Elements(onDevice), Values: m.Values.Elements(onDevice)}
		},
	}
	return b
}

func (b *batchProduct[T]) rows(dst, x []byte, lo int) {
	sparse.MulBatchRows(num.Cast[T](dst), &b.bound, num.Cast[T](x), lo)
}

func (b *batchProduct[T]) Multiply(p csr.Product[T]) { p.Enqueue(p.Side(b.m.Side()), &b.product) }

func (*batchProduct[T]) Close() {}

// Block returns a view of block k of a batch, in plain rows or columns. Its pattern cannot grow.
func (m *Matrix[T]) Block(k int) *Matrix[T] {
	view, n := *m, m.Pattern.Nonzeros()
	view.Format = Format{Kind: Compressed, ByColumns: m.ByColumns}
	view.Rows, view.Cols = m.orient(m.Pattern.Rows, m.Pattern.Cols)
	view.Arrays = &Arrays[T]{Pattern: m.Pattern, Values: m.Values.Slice(k*n, (k+1)*n), Home: m.Home, Lent: true}
	return &view
}

// PlainBatch returns a batch whose blocks are canonical rows as they stand: m, or else a copy that
// release closes.
func (m *Matrix[T]) PlainBatch() (plain *Matrix[T], release func(), err error) {
	if err := m.Inspect(); err != nil || m.facts.canonical && !m.ByColumns && !m.Conjugate && m.Part == Whole {
		return m, func() {}, err
	}
	plain, err = m.Convert(Format{Kind: Batch, Size: m.Size}, m.Side())
	return plain, func() { _ = plain.Close() }, err
}
