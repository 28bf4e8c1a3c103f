package mat

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A turn is a transposition, a conjugation or both.
type turn uint8

const (
	transposed turn = 1 << iota
	conjugated
)

// T returns a view of Aᵀ that shares A's arrays: that of a csr matrix has type csc, and the reverse.
// Every operation works on it, so A.T().Apply(y, x) is the transposed product.
func (A *Mat[T]) T() *Mat[T] { return A.turnedBy(transposed) }

// H returns a view of the conjugate transpose; see [Mat.T].
func (A *Mat[T]) H() *Mat[T] {
	if num.KindOf[T]().IsComplex() {
		return A.turnedBy(transposed | conjugated)
	}
	return A.T()
}

// upright returns the matrix that A is a turned view of, or A.
func (A *Mat[T]) upright() *Mat[T] {
	if A.turn != 0 {
		return A.parent
	}
	return A
}

func (A *Mat[T]) turnedBy(t turn) *Mat[T] {
	base := A.upright()
	if t ^= A.turn; t == 0 {
		return base
	}
	if base.turned[t] == nil {
		view := &Mat[T]{queue: A.queue, rows: base.rows, cols: base.cols, minusOne: A.minusOne, parent: base, turn: t}
		if t&transposed != 0 {
			view.rows, view.cols = base.cols, base.rows
		}
		view.follow()
		base.turned[t] = view
	}
	return base.turned[t]
}

// follow gives a turned view the ops that go with its parent's.
func (A *Mat[T]) follow() {
	base := A.parent
	A.config, A.vecSide = base.config, base.vecSide
	if s, ok := base.spread(); ok {
		A.typeName, A.ops = base.typeName, spreadOps[T]{s.blocks, A.turn}
		return
	}
	o, ok := base.ops.(*stored[T])
	if !ok {
		A.typeName, A.ops = base.typeName, &turnedOps[T]{base: base, turn: A.turn}
		return
	}
	m := o.Matrix
	if A.turn&transposed != 0 {
		m = m.T()
	}
	if A.turn&conjugated != 0 {
		m = m.Conj()
	}
	A.typeName, A.ops = typeOf(m), newStored(m, A.config, true)
}

// eachTurned calls f with the upright matrix and each of its turned views.
func (A *Mat[T]) eachTurned(f func(*Mat[T])) {
	f(A.upright())
	for _, view := range A.upright().turned {
		if view != nil {
			f(view)
		}
	}
}

// viewOf returns a matrix that borrows m, which is part of A's storage.
func (A *Mat[T]) viewOf(m *store.Matrix[T]) *Mat[T] {
	view := frontOf(m, A.config, true)
	view.config, view.vecSide, view.parent = A.config, A.vecSide, A
	return view
}

// Lower returns a view of the diagonal and what lies below it. Changes through it leave the other
// triangle alone, and cannot add to the pattern.
func (A *Mat[T]) Lower() (*Mat[T], error) { return A.triangle(store.Lower) }

// Upper returns a view of the diagonal and what lies above it; see [Mat.Lower].
func (A *Mat[T]) Upper() (*Mat[T], error) { return A.triangle(store.Upper) }

func (A *Mat[T]) triangle(part store.Part) (*Mat[T], error) {
	o, err := A.storage("show one triangle")
	if err != nil {
		return nil, err
	}
	return A.viewOf(o.Triangle(part)), nil
}

// BatchLen returns the number of blocks in a batch, or 0 for any other type.
func (A *Mat[T]) BatchLen() int {
	if o, ok := A.ops.(*stored[T]); ok && o.Kind == store.Batch {
		_, _, copies, _ := o.Dimensions(o.Rows, o.Cols)
		return copies
	}
	return 0
}

// BatchBlock returns a view of block k of a batch, as a csr matrix on the same side. It lasts until
// the batch's pattern grows.
func (A *Mat[T]) BatchBlock(k int) *Mat[T] {
	if k < 0 || k >= A.BatchLen() {
		panic(fmt.Sprintf("mat.BatchBlock: block %d of %d, in a matrix of type %s", k, A.BatchLen(), A.typeName))
	}
	view := A.viewOf(A.ops.(*stored[T]).Block(k))
	view.config.BlockSize = 0
	return view
}

// turnedOps is a turned view of a matrix that stores no entries.
type turnedOps[T vec.Number] struct {
	base      *Mat[T]
	turn      turn
	conjugate *vec.Vec[T]
}

func (o *turnedOps[T]) Side() device.Side { return o.base.Side() }

func (o *turnedOps[T]) Apply(y, x *vec.Vec[T]) error {
	apply := o.base.ops.Apply
	if o.turn&transposed != 0 {
		transposer, ok := o.base.ops.(Transposer[T])
		if !ok {
			return o.base.unsupported("multiply by its transpose")
		}
		apply = transposer.ApplyTranspose
	}
	if o.turn&conjugated == 0 {
		return apply(y, x)
	}
	if o.conjugate == nil {
		o.conjugate = vec.NewOn[T](x.Queue(), x.Layout(), o.Side())
	}
	o.conjugate.Conj(x)
	defer y.Conj(y)
	return apply(y, o.conjugate)
}

func (o *turnedOps[T]) Diagonal(d *vec.Vec[T]) error {
	err := o.base.Diagonal(d)
	if o.turn&conjugated != 0 && err == nil {
		d.Conj(d)
	}
	return cmp.Or(err, d.Queue().Err())
}
