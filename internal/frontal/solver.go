package frontal

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// Config holds the settings of a [Solver]. A zero selects the default.
type Config struct {
	Method   Method
	Ordering ordering.Method
	// ZeroPivot is the size up to which a pivot of the scaled matrix counts as zero. If it is
	// negative, only zero does.
	ZeroPivot float64
	// MaxBytes limits the factors and their workspace, as the analysis predicts them.
	MaxBytes int
	// Single factors a square matrix of double precision in single precision, for as long as
	// refinement makes up for it.
	Single bool
	// Refinement ends at a residual of Tolerance·‖b‖∞, at one that rounding explains, when it stalls, or
	// after Steps steps. If Steps is negative there are none.
	Steps     int
	Tolerance float64
	// BasicSolution makes QR set the unknowns of dependent columns to zero, and not fail. Solves are
	// then not refined.
	BasicSolution bool
}

// MostSteps returns the limit on the steps of refinement.
func (c Config) MostSteps() int { return max(0, cmp.Or(c.Steps, defaultSteps)) }

// Target returns the ‖b − Ax‖∞/‖b‖∞ at which refinement ends.
func (c Config) Target(kind num.Kind) float64 {
	return cmp.Or(c.Tolerance, defaultTolerance*kind.Epsilon())
}

// numeric is the numeric phase for a matrix of type T, in whatever precision.
type numeric[T num.Number] interface {
	Factor(pool *par.Pool, a *sparse.CSR[T]) error
	Solve(pool *par.Pool, X, B dense.Matrix[T], op dense.Op)
	LogDet() dense.LogDet
	Inertia() (dense.Inertia, error)
	Statistics() Statistics
}

// A Solver analyses, factors and solves with refinement. It keeps a copy of the matrix. A fault of
// the matrix is a [PivotError], an [AsymmetryError] or a [SizeError]; after one, there are no factors.
type Solver[T num.Number] struct {
	policy             Policy
	a                  sparse.CSR[T]
	factors            numeric[T]
	vectors, solutions []T // scratch for refinement
}

// New returns a solver that has no matrix yet.
func New[T num.Number](config Config) *Solver[T] { return &Solver[T]{policy: Policy{Config: config}} }

// onHost is a solver as the [Backend] of its policy.
type onHost[T num.Number] struct {
	s    *Solver[T]
	pool *par.Pool
}

func (h onHost[T]) Analyse() (*Analysis, error) {
	h.s.factors = nil
	return analyse(h.pool, &h.s.a, h.s.policy.Method, h.s.policy.Ordering, false)
}

func (h onHost[T]) MayRound() bool { return h.s.a.Rows == h.s.a.Cols && !num.KindOf[T]().IsSingle() }

func (h onHost[T]) Plan(a *Analysis, rounded bool) (err error) {
	switch s := h.s; {
	case !rounded:
		s.factors, err = newFactors[T](h.pool, a, s.policy.Config)
	case num.KindOf[T]().IsComplex():
		s.factors, err = newRounded[T, complex64](h.pool, a, s.policy.Config)
	default:
		s.factors, err = newRounded[T, float32](h.pool, a, s.policy.Config)
	}
	return err
}

func (h onHost[T]) Factor() error {
	if err := checkFinite(&h.s.a); err != nil {
		return err
	}
	return h.s.factors.Factor(h.pool, &h.s.a)
}

func (h onHost[T]) SolvesNoise() (bool, error) {
	n := h.s.a.Rows
	return h.s.refine(h.pool, newMatrix[T](n, 1), dense.Column(Noise[T](n)), dense.Plain), nil
}

// Noise returns a fixed right-hand side that no matrix is likely to suit.
func Noise[T num.Number](n int) []T {
	b, noise := make([]T, n), rand.New(rand.NewPCG(1, 1))
	for i := range b {
		b[i] = num.FromReal[T](noise.Float64() - 0.25)
	}
	return b
}

// Analyse orders a and plans its factors, without allocating them.
func (s *Solver[T]) Analyse(pool *par.Pool, a *sparse.CSR[T]) error {
	s.take(pool, a)
	return s.policy.Analyse(onHost[T]{s, pool})
}

// Factor factors a, after analysing it if need be.
func (s *Solver[T]) Factor(pool *par.Pool, a *sparse.CSR[T]) error {
	return s.policy.Factor(onHost[T]{s, pool}, s.take(pool, a))
}

// take copies a, and reports whether its pattern is the one that was analysed.
func (s *Solver[T]) take(pool *par.Pool, a *sparse.CSR[T]) (known bool) {
	known = s.policy.Analysed() && a.Cols == s.a.Cols && slices.Equal(a.RowStart, s.a.RowStart) && slices.Equal(a.ColIndex, s.a.ColIndex)
	if !known {
		s.a = sparse.CSR[T]{Rows: a.Rows, Cols: a.Cols, RowStart: slices.Clone(a.RowStart)}
		s.a.ColIndex, s.a.Values = sparse.MakeLarge[int32](len(a.ColIndex)), sparse.MakeLarge[T](len(a.Values))
	}
	pool.Ranges(len(a.Values), 1<<17, func(lo, hi int) {
		if copy(s.a.Values[lo:hi], a.Values[lo:]); !known {
			copy(s.a.ColIndex[lo:hi], a.ColIndex[lo:])
		}
	})
	return known
}

// Ready returns [ErrNotFactored] unless there are factors.
func (s *Solver[T]) Ready() error { return s.policy.Ready() }

// Statistics describes the factors.
func (s *Solver[T]) Statistics() Statistics { return s.policy.Complete(s.factors.Statistics()) }

// LogDet returns the determinant of a square matrix, from factors in its own precision.
func (s *Solver[T]) LogDet(pool *par.Pool) (dense.LogDet, error) {
	if err := s.policy.Exact(onHost[T]{s, pool}); err != nil {
		return dense.LogDet{}, err
	}
	return s.factors.LogDet(), nil
}

// Inertia counts the eigenvalues by their sign, from factors in the matrix's own precision. It is
// [errors.ErrUnsupported] unless they are symmetric factors of a Hermitian matrix.
func (s *Solver[T]) Inertia(pool *par.Pool) (dense.Inertia, error) {
	if err := s.policy.Exact(onHost[T]{s, pool}); err != nil {
		return dense.Inertia{}, err
	}
	return s.factors.Inertia()
}

// Condition estimates ‖A‖₁·‖A⁻¹‖₁ from below, for a square matrix.
func (s *Solver[T]) Condition(pool *par.Pool) (float64, error) {
	return Condition(&s.a, func(x []T, op dense.Op) error { return s.Solve(pool, dense.Column(x), dense.Column(x), op) })
}

// Condition is [Solver.Condition] for any function that overwrites x with op(A)⁻¹x.
func Condition[T num.Number](a *sparse.CSR[T], solve func(x []T, op dense.Op) error) (float64, error) {
	sums, norm := make([]float64, a.Cols), 0.0
	for k, j := range a.ColIndex {
		sums[j] += num.Abs(a.Values[k])
		norm = max(norm, sums[j])
	}
	inverseNorm, err := dense.EstimateInverseNorm(a.Cols,
		func(x []T) error { return solve(x, dense.Plain) }, func(x []T) error { return solve(x, dense.Adjoint) })
	return norm * inverseNorm, err
}

// Solve sets X to the solution of op(A)·X = B: with QR, that of least squares or of least norm. X may
// be the very same view as B. Given factors, it fails only if single precision proves too little, and
// the matrix has none in double.
func (s *Solver[T]) Solve(pool *par.Pool, X, B dense.Matrix[T], op dense.Op) error {
	if err := s.Ready(); err != nil {
		return err
	}
	if !s.policy.Refines(s.a.Rows == s.a.Cols) {
		s.factors.Solve(pool, X, B, op)
		return nil
	}
	n := B.Rows
	for first := 0; first < B.Cols && n > 0; first += solveWidth {
		width := min(solveWidth, B.Cols-first)
		x, b := X.Block(0, first, n, width), B.Block(0, first, n, width)
		best, aside := x, x.RowStride != 1 || &x.Data[0] == &b.Data[0]
		if aside {
			s.solutions = resize(s.solutions, n*width)
			best = dense.ColMajor(s.solutions, n, width)
		}
		if !s.refine(pool, best, b, op) && s.policy.Rounded() {
			if err := s.policy.Exact(onHost[T]{s, pool}); err != nil {
				return err
			}
			s.refine(pool, best, b, op)
		}
		if aside {
			dense.Copy(pool, x, best, false)
		}
	}
	return nil
}
