package ksp_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/vec"
)

func withRandomSolution[T vec.Number](a sparse.CSR[T]) (b []T) {
	for _, v := range conform.Multiply(a, conform.Random[T](conform.Rand(2), a.Cols)) {
		b = append(b, num.Narrow[T](v))
	}
	return b
}

func TestAutoSolvesThePublicMatrices(t *testing.T) {
	t.Parallel()
	paths := conform.Get(filepath.Glob(conform.Corpus(t, "matrices/*.mtx.gz")))(t)
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target != conform.Host && target != conform.GPU {
			t.Skip("too large")
		}
		for _, path := range paths {
			if info := conform.Get(matio.Stat(path))(t); info.Cols > 1 {
				t.Run(filepath.Base(path), func(t *testing.T) {
					if info.Complex {
						solvePublic[complex128](t, target, path)
					} else {
						solvePublic[float64](t, target, path)
					}
				})
			}
		}
	})
}

func solvePublic[T vec.Number](t *testing.T, target conform.Target, path string) {
	a := sparse.CSR[T](conform.Get(matio.ReadMatrix[T](path))(t))
	b, singular := withRandomSolution(a), strings.Contains(path, "coater2")
	if a.Rows > a.Cols {
		b = conform.Random[T](conform.Rand(1), a.Rows)
	}
	if !singular {
		s := newAutoSystem(t, target.Open(t), target, a, b, "")
		if a.Rows == a.Cols {
			s.mustSolve(1e-8)
		} else if conform.Get(s.solve())(t); !(length(adjointTimes(a, s.residual())) <= 1e-8*length(adjointTimes(a, conform.Widen(b)))) {
			t.Error("the normal equations do not hold")
		}
		return
	}
	// Its rank is unclear, so it may not be solved, but b is not to blame.
	result, _ := newAutoSystem(t, openLeniently(t, target), target, a, b, "-ksp_max_it 200").solve()
	if result.Reason == ksp.Inconsistent || result.RelativeResidual >= 1 {
		t.Error(result)
	}
}

func TestAutoChoosesByTheMatrix(t *testing.T) {
	t.Parallel()
	generated := func(spec string, shift float64) sparse.CSR[float64] {
		a := sparse.CSR[float64](conform.Get(gallery.Generate[float64](spec))(t).A)
		for i := range a.Rows {
			if k := slices.Index(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], int32(i)); k >= 0 {
				a.Values[int(a.RowStart[i])+k] *= 1 + shift
			}
		}
		return a
	}
	for _, c := range []struct {
		name, flags string
		a           sparse.CSR[float64]
		want        string
	}{
		{"tridiagonal", "", secondDifference(3000), "-ksp_type preonly -pc_type cholesky"},
		{"dominant", "", generated("diffusion7:24", 1), "-ksp_type cg -pc_type jacobi"},
		{"elliptic", "", generated("diffusion7:48", 0), "-ksp_type cg -pc_type gamg"},
		{"dominant and nonsymmetric", "", generated("convection7:24", 1), "-ksp_type bcgs -pc_type jacobi"},
		{"indefinite", "", generated("diffusion7:12", -0.5), "-ksp_type preonly -pc_type cholesky"},
		{"a given method", "-ksp_type bcgs", generated("diffusion7:12", 0), "-ksp_type bcgs -pc_type"},
		{"a given preconditioner", "-pc_type sor", generated("diffusion7:12", 0), "-ksp_type cg -pc_type sor"},
		{"given factors", "-pc_type lu", generated("diffusion7:6", 0), "-ksp_type preonly -pc_type lu"},
		{"no entries", "-mat_type shell", generated("convection7:8", 0), "-ksp_type gmres -pc_type"},
	} {
		t.Run(c.name, func(t *testing.T) {
			q, b := conform.Host.Open(t), withRandomSolution(c.a)
			s := newAutoSystem(t, q, conform.Host, c.a, b, c.flags)
			first := s.mustSolve(1e-8)
			if !strings.HasPrefix(first.Choice, c.want) || !strings.Contains(s.solver.String(), first.Choice) {
				t.Errorf("%q, and the view %v", first.Choice, s.solver)
			}
			if again := newAutoSystem(t, q, conform.Host, c.a, b, c.flags).mustSolve(1e-8); again != first {
				t.Errorf("%v, and another time %v", first, again)
			}
			// The second solve starts on the rung that worked, and so is the one that the options select.
			second, pasted := s.mustSolve(1e-8), newAutoSystem(t, q, conform.Host, c.a, b, c.flags+" "+first.Choice)
			if result := pasted.mustSolve(1e-8); result.Choice != "" || result.Iterations != second.Iterations || !slices.Equal(pasted.solution(), s.solution()) {
				t.Errorf("%v, but with the pasted options %v", second, result)
			}
		})
	}
}

func TestAutoNeverOverridesAChoice(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, skew := openLeniently(t, target), conform.FromDense(row{0, 2}, row{-2, 0})
		s := newAutoSystem(t, q, target, skew, row{1, 0}, "-ksp_type bcgs -pc_type none")
		if result, err := s.solve(); !errors.Is(err, ksp.ErrNotConverged) || result.Choice != "" {
			t.Errorf("%v: %v", result, err)
		}
		s = newAutoSystem(t, q, target, skew, row{1, 0}, "-ksp_type bcgs")
		if s.mustSolve(1e-8); s.solver.Type() != ksp.TypeBiCGStab {
			t.Errorf("%v", s.solver)
		}
	})
}

func TestAutoOnSingularMatrices(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, a := openLeniently(t, target), conform.FromDense(row{1, 3}, row{2, 6})
		newAutoSystem(t, q, target, a, row{1, 2}, "").mustSolve(1e-8)
		newAutoSystem(t, q, target, a, row{1, 1}, "").mustFail(ksp.Inconsistent)
	})
}

func TestAutoSolvesAdjoints(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		a, b := problem[complex128](t, "convection7:7")
		s := newAutoSystem(t, openLeniently(t, target), target, a, b, "")
		conform.Get(s.solver.SolveAdjoint(t.Context(), s.x, s.b))(t)
		image := adjointTimes(a, conform.Widen(s.solution()))
		for i := range image {
			image[i] -= b[i]
		}
		if residual := length(image) / length(b); !(residual <= 1.001e-8) {
			t.Errorf("the residual is %g", residual)
		}
	})
}
