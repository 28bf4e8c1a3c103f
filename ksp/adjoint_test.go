package ksp_test

import (
	"errors"
	"math/cmplx"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func conjugate(x []complex128) []complex128 {
	for i := range x {
		x[i] = cmplx.Conj(x[i])
	}
	return x
}

func TestTransposedSolves(t *testing.T) {
	conform.EachTypeThinly(t, testTransposed[float32], testTransposed[float64], testTransposed[complex64], testTransposed[complex128])
}

func testTransposed[T vec.Number](t *testing.T, target conform.Target) {
	q, allowed := openLeniently(t, target), ksp.Defaults[T]().RTol+8*num.KindOf[T]().Epsilon()
	a, b := problem[T](t, "convection7:4")
	solvers := []string{"-ksp_type bicg -pc_type jacobi", "-ksp_type preonly -pc_type lu", "-ksp_type gmres -pc_type jacobi -ksp_pc_side left -ksp_initial_guess_nonzero"}
	for _, p := range preconditioners() {
		if p.traits&needsSymmetry == 0 && !thinned(target) {
			solvers = append(solvers, "-ksp_type fgmres -pc_type "+p.flags)
		}
	}
	for _, flags := range solvers {
		t.Run(flags, func(t *testing.T) {
			s := newSystem(t, q, target, a, b, flags)
			for range 2 {
				adjoint := conform.Get(s.solver.SolveAdjoint(t.Context(), s.x, s.b))(t)
				if residual := length(minus(adjointTimes(s.a, conform.Widen(s.solution())), conform.Widen(b))); residual > allowed*length(conform.Widen(b)) {
					t.Errorf("Aᴴ: %v, but the residual is %g", adjoint, residual)
				}
				if plain := s.mustSolve(allowed); adjoint.Iterations > 2*plain.Iterations+2 {
					t.Errorf("Aᴴ: %v; A: %v", adjoint, plain)
				}
				transposed := conform.Get(s.solver.SolveTranspose(t.Context(), s.x, s.b))(t)
				if residual := length(minus(conjugate(adjointTimes(s.a, conjugate(conform.Widen(s.solution())))), conform.Widen(b))); residual > allowed*length(conform.Widen(b)) {
					t.Errorf("Aᵀ: %v, but the residual is %g", transposed, residual)
				}
				s.follow(s.A.ScaleShift(num.Narrow[T](2+1i), 1))
			}
			if setUps := s.solver.PC().SetUps(); setUps != 2 {
				t.Errorf("%d set-ups for 2 matrices", setUps)
			}
		})
	}
}

func TestAdjointOfOtherKindsOfSystem(t *testing.T) {
	onEachTarget(t, func(t bench) {
		for _, flags := range []string{"-ksp_type lsqr -pc_type jacobi", "-ksp_type preonly -pc_type qr"} {
			s := t.make(conform.FromDense(row{1, 1, 1}, row{0, 1, 2}), row{0, 0}, nil, flags)
			conform.Must(t, s.x.SetValues(row{6, 0, 0}))
			conform.Get(s.solver.SolveAdjoint(t.Context(), s.b, s.x))(t)
			conform.Near(t, "x", conform.Get(s.b.Values())(t), []complex128{5, -3}, 1e4)
		}

		s := t.make(neumann(), row{1, 0, 0, 0, -1}, nil, "-ksp_type cg -pc_type jacobi -ksp_constant_null_space")
		conform.Get(s.solver.SolveAdjoint(t.Context(), s.x, s.b))(t)
		conform.Near(t, "x", s.solution(), []complex128{2, 1, 0, -1, -2}, 1e6)
		s.setRHS(row{1, 0, 0, 0, 0})
		_, err := s.solver.SolveAdjoint(t.Context(), s.x, s.b)
		conform.Fails(t, err, ksp.ErrNotConverged, "INCONSISTENT")
	})
}

// lowerTriangle is a preconditioner from outside the library, which has no adjoint of its own.
type lowerTriangle struct{ rows [3][3]float64 }

func (l *lowerTriangle) SetUp(A *mat.Mat[float64]) error {
	a, err := A.ToCSR()
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			l.rows[i][a.ColIndex[k]] = a.Values[k]
		}
	}
	return err
}

func (l *lowerTriangle) Apply(z, r *vec.Vec[float64]) error {
	values, err := r.Values()
	for i := range values {
		for j := range i {
			values[i] -= l.rows[i][j] * values[j]
		}
		values[i] /= l.rows[i][i]
	}
	return errors.Join(err, z.SetValues(values))
}

func TestPreconditionersWithNoAdjoint(t *testing.T) {
	q := conform.Host.Open(t)
	pc.Register(q, "lower", func(pc.Config) pc.Ops[float64] { return new(lowerTriangle) })
	upper := conform.FromDense(row{4, 1, 2}, row{0, 5, 1}, row{0, 0, 6})
	s := newSystem(t, q, conform.Host, upper, row{4, 11, 22}, "-ksp_type preonly -pc_type lower")
	conform.Get(s.solver.SolveAdjoint(t.Context(), s.x, s.b))(t)
	conform.Near(t, "x", s.solution(), []complex128{1, 2, 3}, 4)

	s = newSystem(t, q, conform.Host, upper, row{4, 11, 22}, "-ksp_type bicg -pc_type shell")
	identity := func(z, r *vec.Vec[float64]) error { z.Copy(r); return nil }
	s.solver.PC().SetShell(pc.Shell[float64]{Apply: identity})
	_, err := s.solve()
	conform.Fails(t, err, pc.ErrNoShell, "ApplyAdjoint")
	s.solver.PC().SetShell(pc.Shell[float64]{Apply: identity, ApplyAdjoint: identity})
	s.mustSolve(1e-8)
}

func TestAdjointsFollowTheMatrix(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := problem[float64](t, "diffusion7:4")
		corner := conform.FromRows[float64](conform.Rand(1), 64, 64, func(i int) []int { return map[int][]int{0: {63}}[i] })
		for _, flags := range []string{"bicg -pc_type ilu", "bicg -pc_type gamg -pc_gamg_coarse_eq_limit 10", "lsqr -pc_type jacobi", "lsmr -pc_type icc"} {
			s, extra := t.make(a, b, nil, "-ksp_type "+flags), t.make(corner, b, nil, "").A
			for _, change := range []func() error{
				func() error { return nil },
				func() error { return s.A.AXPY(0.01, extra) },
				func() error { return s.A.Shift(2) },
				func() error { return s.A.AXPY(0.02, extra.T()) },
				func() error { return s.A.BindToCPU(true) },
			} {
				if s.follow(change()); flags[0] == 'b' {
					s.mustSolve(1e-10)
				} else {
					s.mustMinimize(1e-10)
				}
			}
		}
	})
}
