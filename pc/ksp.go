package pc

import (
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func kspSlot() Slot { return Slot{Prefix: PrefixKSP, Method: gmres, Type: TypeJacobi} }

func redundantSlot() Slot { return Slot{Prefix: PrefixRedundant, Method: preOnly, Type: TypeLU} }

func (c *Config) configureInnerSolve(db *options.DB, typeName string) {
	switch typeName {
	case TypeKSP:
		c.Nested = append(c.Nested, kspSlot())
	case TypeRedundant:
		c.Nested = append(c.Nested, redundantSlot())
	}
	db.Ignore("pc_redundant_number", "the first process solves the whole system")
	db.Ignore("pc_use_amat", "nested solvers work with the matrix that the preconditioner is built from")
}

// innerSolve is M⁻¹r = a solve with A.
type innerSolve[T vec.Number] struct {
	composed[T]
	slot Slot
}

func solveBy[T vec.Number](slot Slot) Constructor[T] {
	return func(Config) Ops[T] { return &innerSolve[T]{slot: slot} }
}

func (*innerSolve[T]) Spreads() {}

func (s *innerSolve[T]) SetUp(A *mat.Mat[T]) error {
	return s.setUp(A, func() error { return s.addSolver("its solver", s.slot, A, A) })
}

func (s *innerSolve[T]) Apply(z, r *vec.Vec[T]) error {
	s.solvers[0].Improve(z, r, true)
	return nil
}

func (s *innerSolve[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	s.solvers[0].ImproveAdjoint(z, r, true)
	return nil
}

func (s *innerSolve[T]) String() string { return describe("by", s.solvers) }
