package amg

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A Solver takes the place of a level's smoother, or of the solve on the last level.
type Solver[T vec.Number] interface {
	// SetUp does the work that is due since the level's matrix last changed.
	SetUp() error
	// Improve moves x towards A⁻¹b, from zero or from x. It must be fit to record.
	Improve(x, b *vec.Vec[T], fromZero bool)
	// SetUpAdjoint and ImproveAdjoint do the same for Aᴴ.
	SetUpAdjoint() error
	ImproveAdjoint(x, b *vec.Vec[T], fromZero bool)
	String() string
	Close() error
}

// Solvers makes the solver for a level whose matrix is A. coarse is set if it is to solve, and not to smooth.
type Solvers[T vec.Number] func(A *mat.Mat[T], coarse bool) (Solver[T], error)

// SetSolvers provides what [Config.NestedSmoother] and [Config.NestedCoarse] ask for.
func (m *Multigrid[T]) SetSolvers(solvers Solvers[T]) { m.solvers = solvers }

// nested is a level's solver, and the front that shows it the level's arrays unless it has the caller's matrix.
type nested[H vec.Number] struct {
	Solver[H]
	front   *mat.Mat[H]
	adjoint bool
}

// nest makes the solvers that are missing, and sets all of them up.
func (h *hierarchy[T, H]) nest(s *source[T]) (err error) {
	for k, l := range h.levels {
		coarse := h.config.NestedCoarse && k+1 == len(h.levels)
		if !coarse && (!h.config.NestedSmoother || l.direct.Matrix != nil) {
			continue
		}
		if l.nested == nil {
			l.nested = new(nested[H])
			err = l.nested.create(any(s).(*source[H]), l, k == 0, coarse) // with nesting, H is T
		}
		if err == nil {
			err = l.nested.SetUp()
		}
		if err != nil {
			return fault.Errorf("the solver on level %d: %w", k, err)
		}
	}
	return nil
}

func (n *nested[H]) create(s *source[H], l *level[H], finest, coarse bool) (err error) {
	if s.solvers == nil {
		return fault.Errorf("%w: nested solvers work only inside a solver", errors.ErrUnsupported)
	}
	A := s.front
	if !finest {
		if A, err = l.newFront(); err != nil {
			return err
		}
		if n.front = A; s.Hermitian {
			A.Mark(mat.Hermitian)
		}
	}
	n.Solver, err = s.solvers(A, coarse)
	return err
}

// newFront shows the level's arrays as a matrix or, across processes, copies them.
func (l *level[H]) newFront() (*mat.Mat[H], error) {
	config := mat.Config{Type: mat.CSRType(l.a.Side)}
	if !l.rows.IsSpread() {
		return mat.FromArrays(l.a.Rows, l.a.Rows, mat.Arrays[H]{Start: l.a.Start, Index: l.a.Index, Values: l.a.Values}, config)
	}
	rows, err := spread.Read(&l.a.Matrix.Matrix)
	if err != nil {
		return nil, err
	}
	return mat.FromPart(l.a.Queue(), l.rows, l.rows, mat.Part[H]{CSR: mat.CSR[H](rows.Clone()), Ghosts: l.a.gathers.Ghosts}, config)
}

func (n *nested[H]) improve(l *level[H], x *vec.Vec[H]) *vec.Vec[H] {
	if n.adjoint {
		n.ImproveAdjoint(l.x, l.b, x == nil)
	} else {
		n.Improve(l.x, l.b, x == nil) // x is no other vector, since nothing has been swapped
	}
	return l.x
}

func (n *nested[H]) close() {
	if n != nil && n.Solver != nil {
		_ = n.Close()
	}
	if n != nil && n.front != nil {
		_ = n.front.Close()
	}
}
