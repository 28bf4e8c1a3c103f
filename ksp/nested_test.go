package ksp_test

import (
	"math"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func TestStationaryAndNestedMethods(t *testing.T) {
	conform.EachTypeThinly(t, testNested[float32], testNested[float64], testNested[complex64], testNested[complex128])
}

func testNested[T vec.Number](t *testing.T, target conform.Target) {
	q, rtol := target.Open(t), ksp.Defaults[T]().RTol
	a, b := problem[T](t, "diffusion7:4")
	for flags, most := range map[string]int{
		"-ksp_type richardson -ksp_richardson_scale 0.9":                           300,
		"-ksp_type chebyshev":                                                      70,
		"-ksp_type chebyshev -ksp_chebyshev_esteig 0.9,0,0,1.1":                    60,
		"-ksp_type fcg -pc_type ksp -ksp_ksp_type cg -ksp_ksp_rtol 1e-2":           6,
		"-ksp_type fgmres -pc_type ksp -ksp_ksp_gmres_restart 3 -ksp_ksp_max_it 7": 10,
		"-ksp_type fgmres -pc_type ksp -ksp_ksp_type fcg -ksp_ksp_rtol 0.1 -ksp_pc_type ksp -ksp_ksp_ksp_type chebyshev -ksp_ksp_ksp_max_it 3": 9,
	} {
		for _, way := range []string{"", " -ksp_eager"} {
			t.Log(flags + way)
			if result := newSystem(t, q, target, a, b, flags+way).mustSolve(rtol); result.Iterations > most {
				t.Errorf("%v, want at most %d iterations", result, most)
			}
		}
	}
}

// On the exact interval the residual falls as the Chebyshev polynomial says.
func TestChebyshevMeetsItsBound(t *testing.T) {
	onEachTarget(t, func(t bench) {
		for _, sign := range []float64{1, -1} {
			s := t.make(conform.FromDense(row{sign, 0}, row{0, 9 * sign}), row{1, 1}, nil, "-ksp_type chebyshev -ksp_max_it 5 -ksp_chebyshev_esteig 1,0,0,1")
			result := s.mustFail(ksp.IterationLimit)
			conform.Near(t, "residual", row{result.RelativeResidual}, []complex128{complex(1/math.Cosh(5*math.Acosh(1.25)), 0)}, 1000)
		}
		a, b := symmetric()
		t.make(a, b, nil, "-ksp_type chebyshev -ksp_chebyshev_eigenvalues 2.5,5.5").mustSolve(1e-10)
		t.make(a, b, nil, "-ksp_type richardson").mustFail(ksp.Diverged)
	})
}

func TestNestedOptionsAreChecked(t *testing.T) {
	q := conform.Host.Open(t)
	for flags, kind := range map[string]error{
		"-pc_type ksp -ksp_ksp_rtoll 1e-2":                     options.ErrUnknown,
		"-pc_type ksp -ksp_pc_type jacobbi":                    options.ErrValue,
		"-ksp_type chebyshev -ksp_chebyshev_eigenvalues 1":     options.ErrValue,
		"-ksp_type chebyshev -ksp_chebyshev_eigenvalues -1,20": options.ErrValue,
	} {
		_, err := ksp.Configure[float64](q, conform.Get(options.ParseString(flags))(t))
		conform.Fails(t, err, kind, strings.Fields(flags)[2])
	}
}

func TestSOR(t *testing.T) {
	q := conform.Host.Open(t)
	a, b := nonsymmetric()
	for flags, directions := range map[string]string{"": "fb", "-pc_sor_forward": "f", "-pc_sor_local_backward -pc_sor_its 2": "bb", "-pc_sor_its 2": "fbfb"} {
		want, dense := make([]complex128, 3), [3][3]complex128{{4, 1, 0}, {2, 5, 1}, {0, 3, 6}}
		for _, direction := range directions {
			for _, i := range map[rune][]int{'f': {0, 1, 2}, 'b': {2, 1, 0}}[direction] {
				want[i] += 1.25 * (complex(b[i], 0) - dense[i][0]*want[0] - dense[i][1]*want[1] - dense[i][2]*want[2]) / dense[i][i]
			}
		}
		s := newSystem(t, q, conform.Host, a, b, "-mat_type csc -ksp_type preonly -pc_type sor -pc_sor_omega 1.25 "+flags)
		conform.Get(s.solve())(t)
		conform.Near(t, flags, s.solution(), want, 8)
	}

	a, b = problem[float64](t, "diffusion7:8")
	jacobi := newSystem(t, q, conform.Host, a, b, "-ksp_type cg").mustSolve(1e-8)
	if sor := newSystem(t, q, conform.Host, a, b, "-ksp_type cg -pc_type sor").mustSolve(1e-8); 3*sor.Iterations > 2*jacobi.Iterations {
		t.Errorf("sor: %v; jacobi: %v", sor, jacobi)
	}
	_, err := newSystem(t, q, conform.Host, conform.FromDense(row{1, 1}, row{1, 0}), row{1, 1}, "-pc_type sor").solve()
	conform.Fails(t, err, pc.ErrZeroDiagonal, "(1, 1)")
}

func neumann() sparse.CSR[float64] {
	a := secondDifference(5)
	a.Values[0], a.Values[len(a.Values)-1] = 1, 1
	return a
}

func TestNullSpace(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		for _, guess := range []row{nil, {7, 0, 0, 3, 0}} {
			s := t.make(neumann(), row{1, 0, 0, 0, -1}, guess, method+" -pc_type jacobi")
			s.A.SetNullSpace(conform.Get(mat.ConstantNullSpace(s.A))(t))
			s.mustSolve(1e-10)
			conform.Near(t, "x", s.solution(), []complex128{2, 1, 0, -1, -2}, 1e6)

			s.rhs = row{1, 0, 0, 0, 0}
			conform.Must(t, s.b.SetValues(s.rhs))
			result := s.mustFail(ksp.Inconsistent)
			conform.Near(t, "least residual", row{result.Residual}, []complex128{complex(math.Sqrt(0.2), 0)}, 1e3)
		}
	})
}

// Nested solves multiply their limits, so one that cannot gain must not run to its own.
func TestStalledInnerSolveGivesUp(t *testing.T) {
	onEachTarget(t, func(t bench) {
		rotation := conform.FromDense(row{0, 2}, row{-2, 0})
		s := t.make(rotation, row{1, 0}, nil, "-ksp_type fgmres -pc_type ksp -ksp_ksp_type gmres -ksp_ksp_gmres_restart 1 -ksp_pc_type none")
		log := s.A.Queue().Log()
		log.Enable()
		s.mustFail(ksp.Breakdown, ksp.Stalled)
		if products := log.Report().Event("MatMult").Calls; products > 100 {
			t.Errorf("it took %d products", products)
		}
	})
}

func TestLeftNullSpace(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a := conform.FromDense(row{1, -1}, row{-2, 2}) // Aᵀ takes (2, 1) to zero
		s := t.make(a, row{1, -2}, nil, "-ksp_type gmres")
		left := s.b.Like()
		conform.Must(t, left.SetValues(row{2, 1}))
		s.A.SetNullSpace(conform.Get(mat.ConstantNullSpace(s.A))(t))
		s.A.SetLeftNullSpace(conform.Get(mat.NewNullSpace(left))(t))
		s.mustSolve(1e-10)
		conform.Near(t, "x", s.solution(), []complex128{0.5, -0.5}, 1e3)

		s.rhs = row{3, -1}
		conform.Must(t, s.b.SetValues(s.rhs))
		conform.Near(t, "least residual", row{s.mustFail(ksp.Inconsistent).Residual}, []complex128{complex(math.Sqrt(5), 0)}, 1e3)
	})
}

func TestSolverFollowsItsMatrix(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		a, b := problem[float64](t, "diffusion7:4")
		s := newSystem(t, target.Open(t), target, a, b, "-ksp_type cg")
		corner := conform.FromRows[float64](conform.Rand(1), 64, 64, func(i int) []int { return map[int][]int{0: {63}, 63: {0}}[i] })
		corner.Values = row{0.5, 0.5}
		for _, change := range []func() error{
			func() error { return nil },
			func() error { return s.A.ScaleShift(3, 50) },
			func() error {
				return s.A.AXPY(1, conform.Get(mat.FromCSR(s.A.Queue(), mat.CSR[float64](corner), nil))(t))
			},
			func() error { return s.A.BindToCPU(true) },
			func() error { return s.A.BindToCPU(false) },
			func() error {
				return s.A.Convert(mat.Config{Type: target.Pick(mat.TypeBSR, mat.TypeBSRCuSPARSE), BlockSize: 2})
			},
			func() error { return s.A.Scale(0.25) },
			func() error { return s.A.Convert(mat.Config{Type: mat.TypeDense}) },
		} {
			conform.Must(t, change())
			s.a = sparse.CSR[float64](conform.Get(s.A.ToCSR())(t))
			fresh := newSystem(t, s.A.Queue(), target, s.a, b, "-ksp_type cg").mustSolve(1e-8)
			if result := s.mustSolve(1e-8); math.Abs(float64(result.Iterations-fresh.Iterations)) > 1 {
				t.Errorf("%v: %v, where a new solver gives %v", s.A, result, fresh)
			}
		}
	})
}
