package ksp_test

import (
	"bytes"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/options"
)

func TestStoppingTestEndsOnTheExactIteration(t *testing.T) {
	forEachShape(t, func(t bench, m method, a sparse.CSR[float64], b row) {
		for _, last := range []int{0, 3} {
			limited := t.make(a, b, nil, fmt.Sprintf("-ksp_type %s -ksp_max_it %d", m.name, last))
			limited.mustFail(ksp.IterationLimit)
			s := t.make(a, b, nil, "-ksp_type "+m.name)
			s.solver.SetStoppingTest(func(p ksp.Progress[float64]) bool { return p.Iteration == last })
			if result := conform.Get(s.solve())(t); result.Reason != ksp.Accepted || result.Reason.Converged() || result.Iterations != last {
				t.Errorf("%v, want %d iterations", result, last)
			}
			conform.Near(t, "x", s.solution(), conform.Widen(limited.solution()), 1e4)
			s.solver.SetStoppingTest(nil)
			s.mustMeet(m)
		}
	})
}

// printed returns the lines that a solve prints.
func printed(t *testing.T, a sparse.CSR[float64], b row, flags string) []string {
	q, output := conform.Host.Open(t), new(bytes.Buffer)
	s := newSystem(t, q, conform.Host, a, b, "")
	config := conform.Get(ksp.Configure[float64](q, conform.Get(options.ParseString(flags))(t)))(t)
	config.Output = output
	s.solver = conform.Get(ksp.NewWith(s.A, config))(t)
	conform.Get(s.solve())(t)
	return strings.Split(strings.TrimSpace(output.String()), "\n")
}

func TestTrueResidualMonitor(t *testing.T) {
	a, b := symmetric()
	lines := printed(t, a, b, "-ksp_type gmres -pc_type jacobi -ksp_pc_side left -ksp_monitor_true_residual")
	for k, line := range lines[:3] {
		var iteration int
		var own, whole, relative float64
		conform.Get(fmt.Sscanf(line, "%d KSP resid norm %g true resid norm %g ||r(i)||/||b|| %g", &iteration, &own, &whole, &relative))(t)
		conform.Near(t, line, row{float64(iteration), whole / own, whole / relative}, []complex128{complex(float64(k), 0), 4, complex(math.Sqrt(120), 0)}, 1e5)
	}
}

func TestSpectrumOfTheSecondDifference(t *testing.T) {
	onEachTarget(t, func(t bench) {
		const n = 12
		var want []complex128
		for k := range n {
			want = append(want, complex(1-math.Cos(float64(k+1)*math.Pi/(n+1)), 0))
		}
		for _, flags := range []string{"cg", "gmres", "fgmres", "lgmres", "gmres -ksp_pc_side left", "bcgs", "minres"} {
			s := t.make(secondDifference(n), append(row{1}, make(row, n-1)...), nil, "-pc_type jacobi -ksp_type "+flags)
			config := s.config()
			config.Spectrum.FromSolve = true
			s.solver = conform.Get(ksp.NewWith(s.A, config))(t)
			s.mustSolve(1e-10)
			spectrum := conform.Get(s.solver.Spectrum())(t)
			conform.Near(t, "eigenvalues", spectrum.Eigenvalues, want, 1e6)
			conform.Near(t, "extremes", row{spectrum.Smallest, spectrum.Largest, spectrum.Condition()}, []complex128{want[0], want[n-1], want[n-1] / want[0]}, 1e6)
		}
	})
}

func TestSpectrumOfAComplexMatrix(t *testing.T) {
	want := []complex128{-2 + 1i, 0.5 - 3i, 1, 2 + 2i, 4 - 1i}
	rows := make([][]complex128, len(want))
	for i := range rows {
		rows[i] = append(append(make([]complex128, i), want[i]), slices.Repeat([]complex128{1i}, len(want)-i-1)...)
	}
	s := newSystem(t, conform.Host.Open(t), conform.Host, conform.FromDense(rows...), want, "-ksp_type gmres -pc_type none")
	spectrum := conform.Get(s.solver.Spectrum())(t)
	conform.Near(t, "eigenvalues", spectrum.Eigenvalues, want, 1e4)
	if !(spectrum.Smallest < 1 && spectrum.Largest > cmplx.Abs(want[4])) {
		t.Errorf("the singular values of %+v do not enclose the eigenvalues", spectrum)
	}
}

func TestSpectrumIsPrinted(t *testing.T) {
	got := printed(t, conform.FromDense(row{2, 1}, row{1, 2}), row{1, 0}, "-ksp_type cg -pc_type none -ksp_view_eigenvalues -ksp_view_singularvalues")
	if want := []string{"Iteratively computed eigenvalues", "1 +0i", "3 +0i", "Iteratively computed extreme singular values: max 3 min 1 max/min 3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
