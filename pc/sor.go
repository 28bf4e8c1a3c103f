package pc

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/incomplete"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// A Sweep is the order in which relaxation takes the rows.
type Sweep uint8

// The sweeps. Only the first gives a symmetric preconditioner, as CG needs.
const (
	Symmetric Sweep = iota
	Forward
	Backward
)

func (s Sweep) String() string { return [...]string{"symmetric", "forward", "backward"}[s] }

// SORConfig holds the settings of [TypeSOR]. The zero value is one symmetric Gauss-Seidel sweep.
type SORConfig struct {
	Sweep Sweep
	// Omega is the relaxation factor, and Sweeps how many are done. 0 means 1.
	Omega  float64
	Sweeps int
}

func (c *SORConfig) fromOptions(db *options.DB) {
	c.Omega = db.FloatIn("pc_sor_omega", 1, math.SmallestNonzeroFloat64, 2, "relaxation factor")
	c.Sweeps = db.IntIn("pc_sor_its", 1, 1, 1<<15, "sweeps") * db.IntIn("pc_sor_lits", 1, 1, 1<<15, "multiplies -pc_sor_its")
	for _, sweep := range [...]Sweep{Symmetric, Forward, Backward} {
		global := db.Bool(fmt.Sprint("pc_sor_", sweep), sweep == Symmetric, fmt.Sprintf("%v sweeps", sweep))
		if db.Bool(fmt.Sprint("pc_sor_local_", sweep), false, fmt.Sprint("the same as -pc_sor_", sweep)) || global {
			c.Sweep = sweep
		}
	}
}

// sor is successive over-relaxation from zero: in the order of the rows on the host, and by colours
// on the GPU. A sweep is a solve with a triangle of the matrix, and later sweeps correct the first.
// Storage: the matrix twice, once packed for solving, and a few vectors.
type sor[T vec.Number] struct {
	triangles[T]
	config               SORConfig
	residual, correction *vec.Vec[T]
}

func newSOR[T vec.Number](config Config) Ops[T] {
	c := config.SOR
	c.Omega, c.Sweeps = cmp.Or(c.Omega, 1), max(1, c.Sweeps)
	return &sor[T]{config: c}
}

func (s *sor[T]) String() string {
	text := fmt.Sprintf("%d %v sweeps, ω = %g", s.config.Sweeps, s.config.Sweep, s.config.Omega)
	if s.factors == nil {
		return text
	}
	return text + ", " + s.factors.String()
}

func (s *sor[T]) SetUp(A *mat.Mat[T]) error {
	c := s.config
	kind := [...]incomplete.Kind{Symmetric: incomplete.SymmetricSweep, Forward: incomplete.ForwardSweep, Backward: incomplete.BackwardSweep}[c.Sweep]
	if kind == incomplete.SymmetricSweep && c.Omega == 2 {
		return fault.Errorf("%w: symmetric sweeps with ω = 2 undo each other", options.ErrValue)
	}
	before := s.factors
	zeroRow, err := s.factor(A, incomplete.Config{Kind: kind, Omega: c.Omega, Ordering: ordering.Natural, Multicolour: A.Side() == device.GPU})
	switch {
	case err != nil:
		return err
	case zeroRow >= 0:
		_ = s.Close()
		return cmp.Or(A.CheckFinite(), fault.Trace(&mat.EntryError{Row: zeroRow, Col: zeroRow, Err: ErrZeroDiagonal}))
	case c.Sweeps == 1:
		return nil
	case s.factors != before:
		rows, _ := A.Layouts()
		s.closeVectors()
		s.residual, s.correction = vec.NewOn[T](A.Queue(), rows, A.Side()), vec.NewOn[T](A.Queue(), rows, A.Side())
	}
	return cmp.Or(device.Reserve(A.Side(), s.residual.Array(), s.correction.Array()), A.SetUp())
}

func (s *sor[T]) Apply(z, r *vec.Vec[T]) error { return s.sweep(z, r, false) }

func (s *sor[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return s.sweep(z, r, true) }

func (s *sor[T]) sweep(z, r *vec.Vec[T], adjoint bool) error {
	s.factors.Solve(z.Array(), r.Array(), adjoint)
	for range s.config.Sweeps - 1 {
		A := s.pattern.matrix
		if adjoint {
			A = A.H()
		}
		A.Residual(s.residual, z, r)
		s.factors.Solve(s.correction.Array(), s.residual.Array(), adjoint)
		z.AXPY(vec.Const[T](1), s.correction)
	}
	return nil
}

func (s *sor[T]) closeVectors() {
	if s.residual != nil {
		_ = device.Close(s.residual.Array(), s.correction.Array()) // neither is wrapped
		s.residual, s.correction = nil, nil
	}
}

func (s *sor[T]) Close() error {
	s.closeVectors()
	return s.triangles.Close()
}
