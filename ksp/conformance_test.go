package ksp_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// A need is what a method asks of the matrix and the preconditioner.
type need uint8

const (
	anySquare need = iota
	hermitian      // with a definite preconditioner
	definite
	anyShape // with a definite preconditioner for AᴴA
)

type method struct {
	name    string
	needs   need
	vectors int // that it stores
}

// methods lists the Krylov methods.
func methods() []method {
	return []method{
		{ksp.TypeCG, definite, 5},
		{ksp.TypeFCG, definite, 5},
		{ksp.TypePipeCG, definite, 10},
		{ksp.TypeCR, hermitian, 6},
		{ksp.TypeMINRES, hermitian, 8},
		{ksp.TypeGMRES, anySquare, 33},
		{ksp.TypeFGMRES, anySquare, 62},
		{ksp.TypeLGMRES, anySquare, 35},
		{ksp.TypeGCR, anySquare, 62},
		{ksp.TypeBiCG, anySquare, 7},
		{ksp.TypeBiCGStab, anySquare, 8},
		{ksp.TypeBiCGStabL, anySquare, 12},
		{ksp.TypeCGS, anySquare, 7},
		{ksp.TypeTFQMR, anySquare, 9},
		{ksp.TypeIDRS, anySquare, 16},
		{ksp.TypeLSQR, anyShape, 5},
		{ksp.TypeLSMR, anyShape, 7},
	}
}

// squareMethods are those whose test is on the residual itself.
func squareMethods() []method {
	return slices.DeleteFunc(methods(), func(m method) bool { return m.needs == anyShape })
}

// A system is a solver with its operands, and the plain arrays to check it against.
type system[T vec.Number] struct {
	t      testing.TB
	a      sparse.CSR[T]
	rhs    []T
	A      *mat.Mat[T]
	x, b   *vec.Vec[T]
	solver *ksp.Solver[T]
}

func newSystem[T vec.Number](t testing.TB, q *device.Queue, target conform.Target, a sparse.CSR[T], rhs []T, flags string) *system[T] {
	t.Helper()
	db := conform.Get(options.ParseString(flags))(t)
	db.SetDefault("mat_type", target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE))
	s := &system[T]{t: t, a: a, rhs: rhs, A: conform.Get(mat.FromCSR(q, mat.CSR[T](conform.Clone(a)), db))(t)}
	s.x, s.b = s.A.NewVecs()
	conform.Must(t, s.b.SetValues(rhs))
	s.solver = conform.Get(ksp.New(s.A, db))(t)
	return s
}

func (s *system[T]) solve() (ksp.Result, error) {
	return s.solver.Solve(context.Background(), s.x, s.b)
}

func (s *system[T]) solution() []T { return conform.Get(s.x.Values())(s.t) }

// mustSolve checks the solver's claim against a residual of the test's own.
func (s *system[T]) mustSolve(rtol float64) ksp.Result {
	s.t.Helper()
	result := conform.Get(s.solve())(s.t)
	residual, rounding := conform.RelativeResidual(s.a, s.solution(), s.rhs), 4*num.KindOf[T]().Epsilon()
	if ok := result.Reason.Converged() && residual <= 1.001*rtol+rounding; !ok {
		s.t.Fatalf("%v, but the residual is %g", result, residual)
	}
	if !slices.Equal(conform.Get(s.b.Values())(s.t), s.rhs) {
		s.t.Fatal("b was changed")
	}
	return result
}

// problem returns a gallery matrix and b = Ax. A complex one is turned by a unitary diagonal
// similarity, which keeps a symmetric matrix Hermitian.
func problem[T vec.Number](t testing.TB, spec string) (sparse.CSR[T], []T) {
	a := sparse.CSR[T](conform.Get(gallery.Generate[T](spec))(t).A)
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1] && num.KindOf[T]().IsComplex(); k++ {
			a.Values[k] *= num.Narrow[T]([]complex128{1, 1i, -1, -1i}[(i-int(a.ColIndex[k]))&3])
		}
	}
	b := make([]T, a.Rows)
	for i, v := range conform.Multiply(a, conform.Random[T](conform.Rand(1), a.Cols)) {
		b[i] = num.Narrow[T](v)
	}
	return a, b
}

func TestMethods(t *testing.T) {
	conform.EachType(t, testMethods[float32], testMethods[float64], testMethods[complex64], testMethods[complex128])
}

func testMethods[T vec.Number](t *testing.T, target conform.Target) {
	q, rtol := target.Open(t), ksp.Defaults[T]().RTol
	size, storages := 11, []string{"", "-mat_type shell -vec_type " + target.Pick(vec.Seq, vec.SeqCUDA)}
	if testing.Short() {
		size = 4
	}
	if target == conform.Emulated {
		size, storages = min(size, 7), storages[:1]
	} else if target != conform.Host {
		storages = append(storages, "-mat_cusparse_mult_storage_format csr")
	}
	for _, method := range squareMethods() {
		kind := "convection7"
		if method.needs != anySquare {
			kind = "diffusion7"
		}
		a, b := problem[T](t, fmt.Sprint(kind, ":", size))
		for _, pcType := range []string{"none", "jacobi"} {
			var iterations []int
			for _, way := range append(storages, "-ksp_eager") {
				flags := fmt.Sprintf("-ksp_type %s -pc_type %s %s", method.name, pcType, way)
				t.Log(flags)
				s := newSystem(t, q, target, a, b, flags)
				first, x := s.mustSolve(rtol), s.solution()
				if second := s.mustSolve(rtol); second != first || !slices.Equal(x, s.solution()) {
					t.Errorf("a second solve differs: %v, then %v", first, second)
				}
				if got := len(s.solver.History()); got != first.Iterations+1 {
					t.Errorf("%d norms for %d iterations", got, first.Iterations)
				}
				iterations = append(iterations, first.Iterations)
				conform.Must(t, s.solver.Close())
			}
			if lo, hi := slices.Min(iterations), slices.Max(iterations); hi > lo+2+lo/5 {
				t.Errorf("%s with %s takes %v iterations in its different ways", method.name, pcType, iterations)
			}
		}
	}
}
