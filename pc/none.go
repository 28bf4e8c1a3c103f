package pc

import (
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// none is M = I.
type none[T vec.Number] struct{}

func newNone[T vec.Number](Config) Ops[T] { return none[T]{} }

func (none[T]) Queued()  {}
func (none[T]) Spreads() {}

func (none[T]) SetUp(*mat.Mat[T]) error { return nil }

func (none[T]) Apply(z, r *vec.Vec[T]) error {
	z.Copy(r)
	return nil
}

func (n none[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return n.Apply(z, r) }
