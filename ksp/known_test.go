package ksp_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A trial is one matrix type in one scalar type, for small inputs of kinds that have broken other solvers.
type trial[T vec.Number] struct {
	*testing.T
	queue   *device.Queue
	target  conform.Target
	storage string
}

func narrow[T vec.Number](values row) (narrowed []T) {
	for _, v := range values {
		narrowed = append(narrowed, num.FromReal[T](v))
	}
	return narrowed
}

// rtol is the tolerance of the trials.
func (trial[T]) rtol() (float64, string) {
	if num.KindOf[T]().IsSingle() {
		return 1e-5, "1e-5"
	}
	return 1e-10, "1e-10"
}

func (t trial[T]) make(a sparse.CSR[float64], b, guess row, flags string) *system[T] {
	_, rtol := t.rtol()
	if flags = "-pc_type none -ksp_rtol " + rtol + " " + t.storage + " " + flags; guess != nil {
		flags += " -ksp_initial_guess_nonzero"
	}
	t.Log(flags)
	s := newSystem(t, t.queue, t.target, sparse.CSR[T]{Rows: a.Rows, Cols: a.Cols, RowStart: a.RowStart, ColIndex: a.ColIndex, Values: narrow[T](a.Values)}, narrow[T](b), flags)
	if guess != nil {
		conform.Must(t, s.x.SetValues(narrow[T](guess)))
	}
	return s
}

func (t trial[T]) mustGive(s *system[T], x ...complex128) {
	t.Helper()
	rtol, _ := t.rtol()
	conform.Get(s.solve())(t)
	conform.Near(t, "x", s.solution(), x, 100*rtol/num.KindOf[T]().Epsilon())
}

func TestKnownHardCases(t *testing.T) {
	conform.EachTypeThinly(t, testKnown[float32], testKnown[float64], testKnown[complex64], testKnown[complex128])
}

func testKnown[T vec.Number](t *testing.T, target conform.Target) {
	q := openLeniently(t, target)
	for k, storage := range []string{
		target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE), target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE), target.Pick(mat.TypeBSR, mat.TypeBSRCuSPARSE),
		target.Pick(mat.TypeDense, mat.TypeDenseCUDA), "shell -vec_type " + target.Pick(vec.Seq, vec.SeqCUDA),
	} {
		if target == conform.Emulated && (k > 0 || num.KindOf[T]().IsComplex()) {
			break
		}
		t.Run(storage, func(t *testing.T) {
			trial := trial[T]{t, q, target, "-mat_type " + storage}
			for _, m := range methods() {
				if target != conform.Emulated || m.name == ksp.TypeCG {
					trial.starts(m)
				}
			}
			if trial.endings(); k < 4 {
				trial.factors()
			}
		})
	}
}

func (t trial[T]) starts(m method) {
	method := "-ksp_type " + m.name
	a, b := symmetric()
	if m.needs == anySquare {
		a, b = nonsymmetric()
	}
	s := t.make(a, b, row{1, 2, 3}, method)
	if result := conform.Get(s.solve())(t); result.Iterations != 0 || !slices.Equal(s.solution(), []T{1, 2, 3}) {
		t.Errorf("from the solution: %v, x = %v", result, s.solution())
	}
	for _, guess := range []row{nil, {5, 5, 5}} {
		s := t.make(a, row{0, 0, 0}, guess, method)
		if result := conform.Get(s.solve())(t); result != (ksp.Result{Reason: ksp.ConvergedRelative, Norm: result.Norm}) || !slices.Equal(s.solution(), []T{0, 0, 0}) {
			t.Errorf("b = 0: %+v, x = %v", result, s.solution())
		}
	}
	a, b = symmetric()
	s = t.make(a, b, row{1, 2, 4}, method)
	if t.mustGive(s, 1, 2, 3); m.needs != anyShape && math.Abs(s.solver.History()[0]-math.Sqrt(17)) > 1e-12 {
		t.Errorf("the first residual is %v", s.solver.History()[0])
	}
	t.mustGive(t.make(a, b, row{1e12 / 3, -1e12 / 7, 1e12 / 9}, method), 1, 2, 3) // the recurrence drifts

	if m.needs != anyShape {
		const singular = " -ksp_constant_null_space"
		t.mustGive(t.make(neumann(), row{1, 0, 0, 0, -1}, nil, method+singular), 2, 1, 0, -1, -2)
		if s := t.make(neumann(), row{1, 0, 0, 0, 0}, nil, method+singular); s.A.StoresEntries() {
			s.mustFail(ksp.Inconsistent)
		}
	}
}

func (t trial[T]) endings() {
	result := t.make(secondDifference(20), append(row{1}, make(row, 19)...), nil, "-ksp_type gmres -ksp_gmres_restart 4 -ksp_max_it 7").mustFail(ksp.IterationLimit)
	if result.Iterations != 7 || math.Abs(result.RelativeResidual-0.0762369) > 1e-6 {
		t.Errorf("%v (%.7f), want 0.0762369 after 7", result, result.RelativeResidual)
	}
	skew, b := conform.FromDense(row{0, 2}, row{-2, 0}), row{1, 0}
	t.make(skew, b, nil, "-ksp_type bcgs").mustFail(ksp.Breakdown)
	t.make(skew, b, nil, "-ksp_type cg").mustFail(ksp.IndefiniteMatrix)
	t.mustGive(t.make(skew, b, nil, "-ksp_type gmres"), 0, 0.5)

	a, b := symmetric()
	s := t.make(a, b, row{1, 2, 3}, "")
	s.b.Set(vec.Real[T](math.NaN()))
	s.A.Apply(s.b, s.x)
	conform.Near(t, "a product over NaN", conform.Whole(t, s.b), []complex128{2, 4, 10}, 0)
}

func (t trial[T]) factors() {
	t.mustGive(t.make(conform.FromDense(row{2, 0, 1}, row{0, 3, 1}, row{1, 1, 0}), row{5, 9, 3}, nil, "-pc_type ilu"), 1, 2, 3)
	unsorted := sparse.CSR[float64]{Rows: 3, Cols: 3, RowStart: []int32{0, 2, 5, 7}, ColIndex: []int32{1, 0, 2, 0, 1, 2, 1}, Values: row{1, 4, 1, 2, 5, 6, 3}}
	for _, name := range []string{"jacobi", "ilu"} {
		t.mustGive(t.make(unsorted, row{6, 15, 24}, nil, "-pc_type "+name), 1, 2, 3)
	}
	const multigrid = "-ksp_type cg -pc_type gamg -ksp_constant_null_space"
	t.mustGive(t.make(neumann(), row{1, 0, 0, 0, -1}, nil, multigrid), 2, 1, 0, -1, -2)
	t.make(neumann(), row{1, 0, 0, 0, 0}, nil, multigrid).mustFail(ksp.Inconsistent)
	if _, err := t.make(conform.FromDense(row{1, 3}, row{2, 6}), row{1, 1}, nil, "-ksp_type preonly -pc_type lu").solve(); !errors.Is(err, mat.ErrSingular) {
		t.Errorf("a singular matrix gives %v", err)
	}
}

func TestMultigridWhereOthersFail(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target != conform.GPU && (target != conform.Host || testing.Short()) {
			t.Skip("too large")
		}
		for spec, method := range map[string]string{"network:200": "cg", "convection7:100": "gmres"} {
			a, b := problem[float64](t, spec)
			s := newSystem(t, target.Open(t), target, a, b, "-pc_type gamg -ksp_max_it 40 -ksp_type "+method)
			s.mustSolve(1e-8)
			if _, entries := s.solver.PC().Multigrid().Complexities(); entries > 2 {
				t.Errorf("%s: the levels have %.2f times the matrix's entries", spec, entries)
			}
		}
	})
}
