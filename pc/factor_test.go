package pc_test

import (
	"context"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// direct is a solver for a dense matrix, unless its flags name another type.
type direct[T vec.Number] struct {
	*ksp.Solver[T]
	A *mat.Mat[T]
}

func newDirect[T vec.Number](t *testing.T, q *device.Queue, target conform.Target, a sparse.CSR[T], flags string) direct[T] {
	t.Helper()
	db := conform.Get(options.ParseString(flags))(t)
	db.SetDefault("mat_type", target.Pick(mat.TypeDense, mat.TypeDenseCUDA))
	A := conform.Get(mat.FromCSR(q, mat.CSR[T](a.Clone()), db))(t)
	return direct[T]{conform.Get(ksp.New(A, db))(t), A}
}

func (d direct[T]) solve(t *testing.T, rhs ...T) ([]T, ksp.Result, error) {
	t.Helper()
	x, b := d.A.NewVecs()
	conform.Must(t, b.SetValues(rhs))
	result, err := d.Solve(context.Background(), x, b)
	return conform.Get(x.Values())(t), result, err
}

func TestFactorsSolveElasticity(t *testing.T) {
	conform.EachType(t, testElasticity[float32], testElasticity[float64], testElasticity[complex64], testElasticity[complex128])
}

func testElasticity[T vec.Number](t *testing.T, target conform.Target) {
	q, problem := target.Open(t), conform.Get(gallery.Generate[T]("elasticity:4"))(t)
	a, rtol, want := sparse.CSR[T](problem.A), "1e-11", 1e-11
	if num.KindOf[T]().IsSingle() {
		rtol, want = "1e-4", 1e-4
	}
	for _, typeName := range []string{pc.TypeLU, pc.TypeCholesky, pc.TypeQR} {
		for _, method := range []string{ksp.TypePreOnly, ksp.TypeGMRES, ksp.TypeCG} {
			t.Run(typeName+"/"+method, func(t *testing.T) {
				d := newDirect(t, q, target, a, "-ksp_rtol "+rtol+" -pc_type "+typeName+" -ksp_type "+method)
				for range 3 { // later solves replay what the first has recorded
					x, result, err := d.solve(t, problem.B...)
					if residual := conform.RelativeResidual(a, x, problem.B); err != nil || result.Iterations > 2 || !(residual <= want) {
						t.Errorf("%v, %+v; the residual is %g", result, err, residual)
					}
				}
			})
		}
	}
}

func TestCholeskyFollowsTheMatrix(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		d := newDirect(t, target.Open(t), target, conform.FromDense([]float64{4, 2}, []float64{2, 2}), "-ksp_type preonly -pc_type cholesky")
		for _, c := range []struct {
			last float64
			view string
		}{{2, "Cholesky"}, {-3, "LDL"}, {5, "Cholesky"}} {
			conform.Must(t, d.A.UpdateDense(func(a mat.Dense[float64]) { a.Set(1, 1, c.last) }))
			x, result, err := d.solve(t, 8, 2+2*c.last)
			if view := d.PC().String(); err != nil || result.Iterations != 1 || !strings.Contains(view, c.view) {
				t.Errorf("%s: %v, %+v; want %s", view, result, err, c.view)
			}
			conform.Near(t, "x", x, []complex128{1, 2}, 20)
		}
	})
}

func TestFactorsRefuse(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, singular := target.Open(t), conform.FromDense([]float64{1, 3}, []float64{2, 6})
		for flags, want := range map[string]error{
			"-pc_type lu": mat.ErrSingular, "-pc_type qr": mat.ErrSingular, "-pc_type cholesky": mat.ErrNotSymmetric,
			"-pc_type lu -mat_type csr": mat.ErrSingular, "-pc_type qr -mat_type csc": mat.ErrSingular,
			"-pc_type cholesky -mat_type csr": mat.ErrNotSymmetric, "-pc_type lu -mat_type shell": mat.ErrSingular,
		} {
			t.Run(flags, func(t *testing.T) {
				_, _, err := newDirect(t, q, target, singular, "-ksp_type preonly "+flags).solve(t, 1, 1)
				conform.Fails(t, err, want)
			})
		}
	})
}
