package ksp_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

func (s *system[T]) setRHS(rhs []T) {
	s.rhs = rhs
	conform.Must(s.t, s.b.SetValues(rhs))
}

// follow takes note of a change to the matrix.
func (s *system[T]) follow(err error) {
	conform.Must(s.t, err)
	s.a = sparse.CSR[T](conform.Get(s.A.ToCSR())(s.t))
}

func TestFischerGuess(t *testing.T) {
	conform.EachTypeThinly(t, testFischer[float32], testFischer[float64], testFischer[complex64], testFischer[complex128])
}

// The right-hand sides lie in a plane, so from the third on the earlier solutions all but solve them.
func testFischer[T vec.Number](t *testing.T, target conform.Target) {
	q, rtol := target.Open(t), ksp.Defaults[T]().RTol
	a, first := problem[T](t, "diffusion7:4")
	second := conform.Random[T](conform.Rand(5), a.Rows)
	for _, flags := range []string{"1,10", "2,10", "1,10 -ksp_initial_guess_nonzero", "1,2", "1,10 -mat_type shell -vec_type " + target.Pick(vec.Seq, vec.SeqCUDA)} {
		s := newSystem(t, q, target, a, first, "-ksp_type cg -pc_type jacobi -ksp_guess_type fischer -ksp_guess_fischer_model "+flags)
		var iterations []int
		for step := range 6 {
			rhs, angle := make([]T, a.Rows), 1.3*float64(step)
			for i := range rhs {
				rhs[i] = num.FromReal[T](math.Cos(angle))*first[i] + num.FromReal[T](math.Sin(angle))*second[i]
			}
			s.setRHS(rhs)
			iterations = append(iterations, s.mustSolve(rtol).Iterations)
		}
		if later := slices.Max(iterations[2:]); 3*iterations[2] > iterations[0] || flags != "1,2" && 3*later > iterations[0] {
			t.Errorf("%s: %v iterations", flags, iterations)
		}
		s.follow(s.A.Scale(3))
		if result := s.mustSolve(rtol); 3*result.Iterations > iterations[0] {
			t.Errorf("%s: after a change, %v", flags, result)
		}
		s.follow(s.A.Shift(1))
		s.mustSolve(rtol)
	}
}

func TestKnollGuess(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := symmetric()
		s := t.make(a, b, nil, "-ksp_type gmres -pc_type jacobi -ksp_knoll -ksp_max_it 0")
		s.mustFail(ksp.IterationLimit)
		conform.Near(t, "M⁻¹b", s.solution(), []complex128{0.5, 1, 2.5}, 0)
		if result := t.make(a, b, nil, "-ksp_type gmres -pc_type lu -ksp_knoll").mustSolve(1e-10); result.Iterations != 0 {
			t.Errorf("%v", result)
		}
	})
}

func TestPreconditionerIsReused(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := problem[float64](t, "diffusion7:4")
		for _, flags := range []string{"cg -pc_type jacobi", "gmres -pc_type sor", "gmres -pc_type ilu", "fgmres -pc_type gamg -pc_gamg_coarse_eq_limit 10", "preonly -pc_type lu"} {
			s := t.make(a, b, nil, "-ksp_reuse_preconditioner -ksp_type "+flags)
			M := s.solver.PC()
			for _, step := range []struct {
				change func() error
				setUps int
			}{
				{func() error { return nil }, 1},
				{func() error { return s.A.Scale(1.05) }, 1},
				{func() error { return s.A.Shift(0.01) }, 1},
				{func() error { M.SetReuse(false); return nil }, 2},
				{func() error { M.SetReuse(true); return s.A.Convert(s.A.Config()) }, 3},
			} {
				s.follow(step.change())
				if s.mustSolve(1e-10); M.SetUps() != step.setUps {
					t.Errorf("%s: %d set-ups, want %d", flags, M.SetUps(), step.setUps)
				}
			}
		}
	})
}

func TestPreconditionerFromAnotherMatrix(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := problem[float64](t, "diffusion7:4")
		P := t.make(a, b, nil, "").A
		s := t.make(a, b, nil, "-mat_type shell -vec_type "+map[bool]string{true: vec.Seq, false: vec.SeqCUDA}[P.Type() == mat.TypeCSR]+" -ksp_type cg -pc_type cholesky")
		s.solver.PC().SetMatrix(P)
		for range 2 {
			if result := s.mustSolve(1e-10); result.Iterations != 1 || s.solver.PC().SetUps() != 1 {
				t.Errorf("%v, with %d set-ups", result, s.solver.PC().SetUps())
			}
		}
		conform.Must(t, P.Shift(1))
		if result := s.mustSolve(1e-10); result.Iterations == 1 {
			t.Errorf("the change was not followed: %v", result)
		}

		s = t.make(a, b, nil, "-ksp_type preonly -pc_type lu")
		s.solver.PC().SetMatrix(P)
		if result := conform.Get(s.solve())(t); result.Reason != ksp.Applied {
			t.Errorf("the factors of another matrix give %v", result)
		}
		s.solver.PC().SetMatrix(nil)
		s.mustSolve(1e-10)
		small, _ := symmetric()
		conform.Panics(t, func() { s.solver.PC().SetMatrix(t.make(small, row{1, 1, 1}, nil, "").A) }, "3 × 3", fmt.Sprint(a.Rows))
	})
}
