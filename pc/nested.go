package pc

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// The prefixes of nested solvers, each of which has its own defaults.
const (
	// PrefixKSP is the solver of [TypeKSP]: gmres with jacobi, to a tolerance of 1e-5.
	PrefixKSP = "ksp_"
	// PrefixLevels is multigrid's smoother: two steps of chebyshev with jacobi.
	PrefixLevels = "mg_levels_"
	// PrefixCoarse is multigrid's coarsest solve: preonly with lu.
	PrefixCoarse = "mg_coarse_"
)

// An Inner is a solver inside a preconditioner. It stops on its own estimate or its iteration
// limit, recomputes no residual, and does not count a missed tolerance as an error.
type Inner[T vec.Number] interface {
	// SetUp does the work that is due since the matrix last changed.
	SetUp() error
	// Improve moves x towards A⁻¹b, from zero or from x. It can be recorded, though an iteration
	// then interrupts the graph to look at its residual.
	Improve(x, b *vec.Vec[T], fromZero bool)
	String() string
	Close() error
}

// A Nester makes the solver that a prefix configures, for the matrix A.
type Nester[T vec.Number] func(prefix string, A *mat.Mat[T]) (Inner[T], error)

// Nesting is for ops that hold solvers. They get their Nester before SetUp. The options under a
// prefix are read only if [Config.Nested] lists it.
type Nesting[T vec.Number] interface{ Nest(Nester[T]) }

// SetNester lets M hold solvers. Package ksp, which this one does not import, calls it.
func (M *PC[T]) SetNester(nester Nester[T]) {
	M.nester = nester
	if nesting, ok := M.ops.(Nesting[T]); ok {
		nesting.Nest(nester)
	}
}

// innerSolve is M⁻¹r = a solve with A. It differs from one application to the next, so the outer
// method must be flexible: fcg or fgmres.
type innerSolve[T vec.Number] struct {
	nester Nester[T]
	inner  Inner[T]
}

func newInnerSolve[T vec.Number](Config) Ops[T] { return new(innerSolve[T]) }

func (*innerSolve[T]) Queued() {}

func (s *innerSolve[T]) Nest(nester Nester[T]) { s.nester = nester }

func (s *innerSolve[T]) SetUp(A *mat.Mat[T]) (err error) {
	if s.nester == nil {
		return fault.Errorf("%w: it works only inside a solver", errors.ErrUnsupported)
	}
	if s.inner == nil {
		if s.inner, err = s.nester(PrefixKSP, A); err != nil {
			return err
		}
	}
	return s.inner.SetUp()
}

func (s *innerSolve[T]) Apply(z, r *vec.Vec[T]) error {
	s.inner.Improve(z, r, true)
	return nil
}

func (s *innerSolve[T]) String() string {
	if s.inner == nil {
		return "not set up"
	}
	return "by\n" + s.inner.String()
}

func (s *innerSolve[T]) Close() (err error) {
	if s.inner != nil {
		err, s.inner = s.inner.Close(), nil
	}
	return err
}
