package pc

import (
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A Shell is a preconditioner made of the caller's functions. They may use the queue freely.
type Shell[T vec.Number] struct {
	// SetUp, which may be nil, is called before the first Apply and whenever A has changed.
	SetUp func(A *mat.Mat[T]) error
	// Apply sets z = M⁻¹r. Its error sticks to the queue.
	Apply func(z, r *vec.Vec[T]) error
	// ApplyAdjoint, which may be nil, sets z = M⁻ᴴr for bicg and transposed solves.
	ApplyAdjoint func(z, r *vec.Vec[T]) error
}

// SetShell gives the functions of [TypeShell], and selects that type unless another was chosen.
func (M *PC[T]) SetShell(functions Shell[T]) {
	if M.config.Type == "" || M.config.Provisional || M.typeName == TypeShell {
		M.matrix.Queue().Fail(M.Close())
		M.typeName, M.ops = TypeShell, shell[T]{functions}
	}
}

// Shell returns the functions that [PC.SetShell] gave, if they are in use.
func (M *PC[T]) Shell() (functions Shell[T], ok bool) {
	s, ok := M.ops.(shell[T])
	return s.functions, ok && s.functions.Apply != nil
}

type shell[T vec.Number] struct{ functions Shell[T] }

func newShell[T vec.Number](Config) Ops[T] { return shell[T]{} }

func (shell[T]) Spreads() {}

func (s shell[T]) SetUp(A *mat.Mat[T]) error {
	switch {
	case s.functions.Apply == nil:
		return fault.Errorf("%w: give it one with SetShell", ErrNoShell)
	case s.functions.SetUp == nil:
		return nil
	}
	return s.functions.SetUp(A)
}

func (s shell[T]) Apply(z, r *vec.Vec[T]) error { return s.functions.Apply(z, r) }

func (s shell[T]) SetUpAdjoint() error {
	if s.functions.ApplyAdjoint == nil {
		return fault.Errorf("%w for its adjoint: set ApplyAdjoint", ErrNoShell)
	}
	return nil
}

func (s shell[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return s.functions.ApplyAdjoint(z, r) }
