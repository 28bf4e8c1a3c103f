package ksp_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// unevenlyScaled returns a definite system on which the norms differ widely, and its diagonal.
func unevenlyScaled(t testing.TB) (a sparse.CSR[float64], b, diagonal row) {
	a, b = problem[float64](t, "diffusion7:5")
	scale := func(i int) float64 { return math.Pow(4, float64(i%5)) }
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			if a.Values[k] *= scale(i) * scale(int(a.ColIndex[k])); int(a.ColIndex[k]) == i {
				diagonal = append(diagonal, a.Values[k])
			}
		}
	}
	return a, b, diagonal
}

func TestTheChosenNormDecides(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b, diagonal := unevenlyScaled(t)
		for _, c := range []struct {
			norm    ksp.Norm
			power   float64 // of the diagonal
			methods string
		}{
			{ksp.NormPreconditioned, -1, "cg fcg pipecg cr minres bicg chebyshev richardson gmres lgmres bcgs bcgsl cgs tfqmr idrs"},
			{ksp.NormNatural, -0.5, "cg fcg pipecg cr minres bicg chebyshev richardson"},
		} {
			measure := func(r []complex128) float64 {
				for i := range r {
					r[i] *= complex(math.Pow(diagonal[i], c.power), 0)
				}
				return length(r)
			}
			for method := range strings.FieldsSeq(c.methods) {
				s := t.make(a, b, nil, "-pc_type jacobi -ksp_rtol 1e-4 -ksp_type "+method+" -ksp_norm_type "+c.norm.String())
				result, history := conform.Get(s.solve())(t), s.solver.History()
				first := measure(conform.Widen(b))
				got := measure(s.residual()) / first
				if !result.Reason.Converged() || result.Norm != c.norm || got > 1e-4 || history[len(history)-2] <= 1e-4*first {
					t.Errorf("%v, where the norm is %g and ends with %v", result, got, history[len(history)-2:])
				}
				conform.Near(t, "norms", row{result.RelativeNorm / got, history[0] / first, history[len(history)-1] / first / got,
					result.RelativeResidual / conform.RelativeResidual(a, s.solution(), b)}, []complex128{1, 1, 1, 1}, 1e9)
			}
		}
	})
}

func TestLeftPreconditioningIsStillJudgedByTheTrueResidual(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b, _ := unevenlyScaled(t)
		for _, method := range []string{"gmres", "bcgs", "idrs"} {
			flags := "-pc_type jacobi -ksp_rtol 1e-6 -ksp_pc_side left -ksp_type " + method
			if loose := conform.Get(t.make(a, b, nil, flags+" -ksp_norm_type preconditioned").solve())(t); loose.RelativeResidual < 2e-6 {
				t.Errorf("the norms do not differ enough: %v", loose)
			}
			t.make(a, b, nil, flags).mustSolve(1e-6)
			t.make(a, b, nil, flags+" -ksp_rtol 1e-30").mustFail(ksp.Stalled)
		}
	})
}

func TestNoNormTakesAllIterations(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := problem[float64](t, "diffusion7:5")
		for _, m := range methods() {
			flags := "-pc_type jacobi -ksp_norm_type none -ksp_type " + m.name
			s := t.make(a, b, nil, flags+" -ksp_max_it 3")
			result := conform.Get(s.solve())(t)
			if want := conform.RelativeResidual(a, s.solution(), b); result.Reason != ksp.Iterated || result.Reason.Converged() ||
				result.Iterations != 3 || math.Abs(result.RelativeResidual-want) > 1e-12 {
				t.Errorf("%v, want a residual of %g after 3", result, want)
			}
			if result := t.make(a, b, nil, flags+" -ksp_rtol 0.9 -ksp_max_it 12").mustSolve(0.9); result.Iterations != 12 {
				t.Errorf("%v, want 12 iterations", result)
			}
		}
	})
}

func TestSingularPreconditionerHidesNoResidual(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := symmetric()
		for _, flags := range []string{"-ksp_type cg -ksp_norm_type natural", "-ksp_type gmres -ksp_norm_type preconditioned", "-ksp_type gmres -ksp_pc_side left"} {
			s := t.make(a, b, nil, "-pc_type shell "+flags)
			s.solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, _ *vec.Vec[float64]) error { z.Zero(); return nil }})
			s.mustFail(ksp.Breakdown)
		}
	})
}

func TestImpossibleSidesAndNormsAreRefused(t *testing.T) {
	q := conform.Host.Open(t)
	for _, flags := range []string{
		"-ksp_pc_side left -ksp_type fgmres", "-ksp_norm_type preconditioned -ksp_type gcr", "-ksp_norm_type natural -ksp_type bcgs",
		"-ksp_norm_type preconditioned -ksp_type gmres -ksp_pc_side right", "-ksp_norm_type natural -ksp_type lsqr", "-ksp_pc_side symmetric",
		"-ksp_guess_fischer_model 4,10 -ksp_guess_type fischer", "-ksp_guess_type pod", "-ksp_bcgsl_ell 0 -ksp_type bcgsl",
	} {
		_, err := ksp.Configure[float64](q, conform.Get(options.ParseString(flags))(t))
		conform.Fails(t, err, options.ErrValue, strings.Fields(flags)[0])
	}
	a, b := symmetric()
	config := ksp.Defaults[float64]()
	config.Type, config.Side = ksp.TypeFGMRES, ksp.SideLeft
	_, err := ksp.NewWith(newSystem(t, q, conform.Host, a, b, "").A, config)
	conform.Fails(t, err, ksp.ErrConfig, "right")
}

// The estimate that ends a run must be the residual of its iterate, or the solve would go on or stop late.
func TestEstimatesAreTheResiduals(t *testing.T) {
	forEachShape(t, func(t bench, m method, a sparse.CSR[float64], b row) {
		s := t.make(a, b, nil, "-pc_type jacobi -ksp_rtol 1e-5 -ksp_type "+m.name+restartEvery(m, 6))
		unwatched, x := conform.Get(s.solve())(t), s.solution()
		iterate, seen := s.x.Like(), 0
		s.solver.SetMonitor(func(p ksp.Progress[float64]) {
			p.Solution(iterate)
			r := minus(conform.Widen(b), conform.Multiply(a, conform.Get(iterate.Values())(t)))
			if m.needs == anyShape {
				r = adjointTimes(a, r)
			}
			if p.Iteration != seen || math.Abs(p.Norm/length(r)-1) > 1e-6 {
				t.Errorf("%s, call %d: iteration %d has the estimate %g and the norm %g", m.name, seen, p.Iteration, p.Norm, length(r))
			}
			seen++
		})
		if watched := conform.Get(s.solve())(t); watched.Iterations != unwatched.Iterations || seen != watched.Iterations+1 {
			t.Errorf("%s: %v with %d calls, and unwatched %v", m.name, watched, seen, unwatched)
		}
		conform.Near(t, "x", s.solution(), conform.Widen(x), 1e7)
	})
}

func forEachShape(t *testing.T, test func(t bench, m method, a sparse.CSR[float64], b row)) {
	onEachTarget(t, func(t bench) {
		for _, m := range methods() {
			a, b := problemFor[float64](t, m, 4, false)
			test(t, m, a, b)
		}
	})
}

// restartEvery returns the flag that shortens a method's cycle, if it has one.
func restartEvery(m method, steps int) string {
	switch {
	case m.name == ksp.TypeGCR:
		return fmt.Sprint(" -ksp_gcr_restart ", steps)
	case slices.Contains([]string{ksp.TypeGMRES, ksp.TypeFGMRES, ksp.TypeLGMRES}, m.name):
		return fmt.Sprint(" -ksp_gmres_restart ", steps)
	}
	return ""
}
