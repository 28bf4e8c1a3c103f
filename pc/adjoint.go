package pc

import (
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/vec"
)

// An AdjointPreparer is an [Adjoint] with work to do first, which other solves need not pay for.
type AdjointPreparer interface {
	// SetUpAdjoint is called between a SetUp and the next ApplyAdjoint.
	SetUpAdjoint() error
}

// adjoint is what a PC keeps in order to apply M⁻ᴴ.
type adjoint[T vec.Number] struct {
	ready bool
	// twin stands in for ops that are not an [Adjoint], unless the matrix is Hermitian.
	twin *PC[T]
}

func (a *adjoint[T]) close() (err error) {
	if a.twin != nil {
		err = a.twin.Close()
		a.twin.matrix.Queue().Outdate()
	}
	*a = adjoint[T]{}
	return err
}

// H returns a view of M that preconditions the operator's adjoint, through [PC.ApplyAdjoint].
func (M *PC[T]) H() *PC[T] {
	if M.forward != nil {
		return M.forward
	}
	return &PC[T]{operator: M.operator.H(), matrix: M.matrix.H(), typeName: M.typeName, forward: M}
}

// SetUpAdjoint is [PC.SetUp] for [PC.ApplyAdjoint].
//
// A type that is not an [Adjoint] is built a second time, from the adjoint of the matrix. That is
// as good a preconditioner for Aᴴ as M is for A, though it need not be Mᴴ exactly.
func (M *PC[T]) SetUpAdjoint() (err error) {
	if M.forward != nil {
		return M.forward.SetUp()
	}
	if err := M.SetUp(); err != nil || M.adjoint.ready {
		return err
	}
	if _, ok := M.ops.(Adjoint[T]); !ok {
		err = M.setUpTwin()
	} else if preparer, ok := M.ops.(AdjointPreparer); ok {
		if err = M.together(preparer.SetUpAdjoint); err != nil {
			err = fault.Errorf("preconditioner %s: %w", M.typeName, err)
		}
	}
	M.adjoint.ready = err == nil
	return err
}

func (M *PC[T]) setUpTwin() error {
	if M.adjoint.twin == nil {
		if _, operating := M.ops.(Operating[T]); M.matrix.StoresEntries() && (!operating || M.matrix == M.operator) {
			if hermitian, err := M.matrix.IsHermitian(0); hermitian || err != nil {
				return err
			}
		}
		twin, err := New(M.operator.H(), M.config)
		if err != nil {
			return err
		}
		twin.SetMatrix(M.matrix.H())
		twin.SetNester(M.nester)
		M.adjoint.twin = twin
		M.matrix.Queue().Outdate() // programs may have recorded M in its place
	}
	return M.adjoint.twin.SetUp()
}

// ApplyAdjoint sets z = M⁻ᴴr, in the manner of [PC.Apply], but removes no null space.
func (M *PC[T]) ApplyAdjoint(z, r *vec.Vec[T]) {
	const event = "PCApplyAdjoint"
	if M.forward != nil {
		M.forward.Apply(z, r)
		return
	}
	q := M.matrix.Queue()
	rows, cols := M.matrix.Layouts()
	if mustFit(event, z, r, cols, rows); !M.adjoint.ready {
		q.Prepare(func() {
			if !M.adjoint.ready {
				q.Fail(M.SetUpAdjoint())
			}
		})
	}
	M.give(event, M.adjoint.ready, z, func() error {
		if ops, ok := M.ops.(Adjoint[T]); ok {
			return ops.ApplyAdjoint(z, r)
		}
		if twin := M.adjoint.twin; twin != nil {
			return twin.ops.Apply(z, r)
		}
		return M.ops.Apply(z, r)
	})
}
