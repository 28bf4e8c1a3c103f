package ksp_test

import (
	"errors"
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

type row = []float64

func symmetric() (sparse.CSR[float64], row) {
	return conform.FromDense(row{4, -1, 0}, row{-1, 4, -1}, row{0, -1, 4}), row{2, 4, 10}
}

func nonsymmetric() (sparse.CSR[float64], row) {
	return conform.FromDense(row{4, 1, 0}, row{2, 5, 1}, row{0, 3, 6}), row{6, 15, 24}
}

func secondDifference(n int) sparse.CSR[float64] {
	rows := make([]row, n)
	for i := range rows {
		padded := make(row, n+2)
		copy(padded[i:], row{-1, 2, -1})
		rows[i] = padded[1 : n+1]
	}
	return conform.FromDense(rows...)
}

// A bench makes small systems with no preconditioner, on one target.
type bench struct {
	*testing.T
	make func(a sparse.CSR[float64], b, guess row, flags string) *system[float64]
}

func onEachTarget(t *testing.T, test func(t bench)) {
	t.Parallel()
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := openLeniently(t, target)
		test(bench{t, func(a sparse.CSR[float64], b, guess row, flags string) *system[float64] {
			t.Log(flags)
			if guess != nil {
				flags += " -ksp_initial_guess_nonzero"
			}
			s := newSystem(t, q, target, a, b, "-pc_type none -ksp_rtol 1e-10 "+flags)
			if guess != nil {
				conform.Must(t, s.x.SetValues(guess))
			}
			return s
		}})
	})
}

func forEachMethod(t *testing.T, test func(t bench, method string)) {
	onEachTarget(t, func(t bench) {
		for _, method := range squareMethods() {
			test(t, "-ksp_type "+method.name)
		}
	})
}

// mustFail checks the reason, that x is finite, and that the result tells the truth about it.
func (s *system[T]) mustFail(reasons ...ksp.Reason) ksp.Result {
	s.t.Helper()
	result, err := s.solve()
	conform.Fails(s.t, err, ksp.ErrNotConverged, result.Reason.String())
	if typed, ok := errors.AsType[*ksp.Error](err); !ok || typed.Result != result || !slices.Contains(reasons, result.Reason) {
		s.t.Fatalf("got %v (%v), want one of %v", result, err, reasons)
	}
	x := s.solution()
	if slices.ContainsFunc(x, func(v T) bool { return !num.IsFinite(v) }) {
		s.t.Fatalf("x is %v", x)
	}
	if residual := conform.RelativeResidual(s.a, x, s.rhs); math.Abs(residual-result.RelativeResidual) > 1e-3*residual+max(1e-12, 8*num.KindOf[T]().Epsilon()) {
		s.t.Fatalf("%v, but the residual is %g", result, residual)
	}
	return result
}

func TestOrdersZeroAndOne(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		conform.Get(t.make(conform.FromDense[float64](), nil, nil, method).solve())(t)
		t.make(conform.FromDense(row{-4}), row{3}, nil, method).mustSolve(1e-10)
	})
}

func TestIterationLimitIsExact(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		for limit, flag := range map[int]string{0: "0", 9: "9"} {
			if result := t.make(secondDifference(20), append(row{1}, make(row, 19)...), nil, method+" -ksp_max_it "+flag).mustFail(ksp.IterationLimit); result.Iterations != limit {
				t.Errorf("%v, want %d iterations", result, limit)
			}
		}
	})
}

func TestSingularMatrixNeverConverges(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		for _, a := range []sparse.CSR[float64]{conform.FromDense(row{1, 0}, row{0, 0}), conform.FromDense(row{0, 0}, row{0, 0})} {
			if result := t.make(a, row{1, 1}, nil, method).mustFail(ksp.Breakdown, ksp.Stalled, ksp.IndefiniteMatrix, ksp.Diverged); result.Iterations > 20 {
				t.Errorf("%v", result)
			}
		}
	})
}

func TestDefiniteness(t *testing.T) {
	onEachTarget(t, func(t bench) {
		negated, indefinite := conform.FromDense(row{-4, 1}, row{1, -3}), conform.FromDense(row{2, 1, 0}, row{1, -3, 1}, row{0, 1, 1})
		for _, pcType := range []string{"none", "jacobi"} {
			t.make(negated, row{1, 2}, nil, "-ksp_type cg -pc_type "+pcType).mustSolve(1e-10)
		}
		t.make(indefinite, row{1, 1, 2}, nil, "-ksp_type cg").mustFail(ksp.IndefiniteMatrix)
		t.make(indefinite, row{1, 1, 2}, nil, "-ksp_type cg -pc_type jacobi").mustFail(ksp.IndefinitePreconditioner, ksp.IndefiniteMatrix)
	})
}

func TestAnyScale(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		for _, scales := range [][2]float64{{1, 1e-300}, {1, 1e300}, {1e200, 1}, {1e-200, 1e-200}} {
			a, b := symmetric()
			for k := range a.Values {
				a.Values[k] *= scales[0]
			}
			for i := range b {
				b[i] *= scales[1]
			}
			t.make(a, b, nil, method).mustSolve(1e-10)
			t.make(a, b, nil, method+" -pc_type jacobi").mustSolve(1e-10)
		}
	})
}

func TestRoundingFloorIsFoundQuickly(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		a, b := problem[float64](t, "diffusion7:5")
		enough := t.make(a, b, nil, method+" -pc_type jacobi -ksp_rtol 1e-14").mustSolve(1e-14)
		result := t.make(a, b, nil, method+" -pc_type jacobi -ksp_rtol 1e-30").mustFail(ksp.Stalled)
		if result.Iterations > 4*enough.Iterations || result.RelativeResidual > 1e-15 {
			t.Errorf("%v, where 1e-14 takes %d", result, enough.Iterations)
		}
	})
}

func TestNaNInTheInputIsNamed(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		refused := func(s *system[float64], words ...string) error {
			before := s.solution()
			_, err := s.solve()
			conform.Fails(t, err, ksp.ErrNotFinite, words...)
			if !slices.Equal(num.Cast[uint64](s.solution()), num.Cast[uint64](before)) {
				t.Errorf("x was changed to %v", s.solution())
			}
			return err
		}
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			a, b := symmetric()
			_ = refused(t.make(a, row{2, bad, 10}, row{7, 7, 7}, method), "b ", "element 1")
			_ = refused(t.make(a, b, row{0, 0, bad}, method), "initial guess", "element 2")
			a.Values[3] = bad
			for _, rhs := range []row{b, {0, 0, 0}} {
				for _, guess := range []row{nil, {7, 7, 7}} {
					err := refused(t.make(a, rhs, guess, method+" -pc_type jacobi"), "(1, 1)")
					if entry, ok := errors.AsType[*mat.EntryError](err); !ok || entry.Row != 1 || entry.Col != 1 {
						t.Errorf("%v does not hold the entry", err)
					}
				}
			}
		}
	})
}

func TestWhatXHeldIsNeverRead(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		a, b := symmetric()
		s := t.make(a, b, nil, method)
		s.x.Set(vec.Const(math.NaN()))
		s.mustSolve(1e-10)
	})
}

func TestPreOnlyTellsTheTruth(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := symmetric()
		s := t.make(a, b, nil, "-ksp_type preonly -pc_type jacobi")
		result := conform.Get(s.solve())(t)
		conform.Near(t, "x", s.solution(), []complex128{0.5, 1, 2.5}, 0)
		if want := conform.RelativeResidual(a, s.solution(), b); result.Reason != ksp.Applied || result.Iterations != 1 || math.Abs(result.RelativeResidual-want) > 1e-15 {
			t.Errorf("%v, want a residual of %g", result, want)
		}
		t.make(conform.FromDense(row{2, 0}, row{0, 4}), row{1, 1}, nil, "-ksp_type preonly -pc_type jacobi").mustSolve(0)
	})
}
