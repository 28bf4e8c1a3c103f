package ksp_test

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// overdetermined returns a 2n × n matrix of full rank with unevenly long columns, and a b outside its range.
func overdetermined[T vec.Number](n int) (sparse.CSR[T], []T) {
	r := conform.Rand(2)
	a := conform.FromRows[T](r, 2*n, n, func(i int) []int {
		if i < n {
			return []int{i}
		}
		return []int{i - n, (i + 1) % n}
	})
	for k, j := range a.ColIndex {
		if k < n {
			a.Values[k] += 2
		}
		a.Values[k] *= num.FromReal[T](float64(1 + j%5))
	}
	return a, conform.Random[T](r, 2*n)
}

// adjointTimes returns aᴴy.
func adjointTimes[T vec.Number](a sparse.CSR[T], y []complex128) []complex128 {
	product := make([]complex128, a.Cols)
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			product[a.ColIndex[k]] += cmplx.Conj(num.Widen(a.Values[k])) * y[i]
		}
	}
	return product
}

func minus(x, y []complex128) []complex128 {
	for i := range x {
		x[i] -= y[i]
	}
	return x
}

func length(x []complex128) (norm float64) {
	for _, v := range x {
		norm = math.Hypot(norm, cmplx.Abs(v))
	}
	return norm
}

func (s *system[T]) residual() []complex128 {
	return minus(conform.Widen(s.rhs), conform.Multiply(s.a, s.solution()))
}

// mustMinimize is mustSolve for the normal equations.
func (s *system[T]) mustMinimize(rtol float64) ksp.Result {
	s.t.Helper()
	result, b, rounding := conform.Get(s.solve())(s.t), conform.Widen(s.rhs), 8*num.KindOf[T]().Epsilon()
	normal := length(adjointTimes(s.a, s.residual())) / length(adjointTimes(s.a, b))
	if ok := result.Reason.Converged() && result.Norm == ksp.NormNormal && normal <= rtol+rounding && math.Abs(result.RelativeNorm-normal) <= rounding; !ok {
		s.t.Fatalf("%v, but the normal equations have the residual %g", result, normal)
	}
	if want := length(s.residual()) / length(b); math.Abs(result.RelativeResidual-want) > 10*rounding {
		s.t.Fatalf("%v, but the residual is %g", result, want)
	}
	return result
}

func leastSquaresMethods() []string { return []string{"-ksp_type lsqr", "-ksp_type lsmr"} }

func TestLeastSquaresOfEveryShapeAndRank(t *testing.T) {
	onEachTarget(t, func(t bench) {
		for _, c := range []struct {
			a        sparse.CSR[float64]
			b        row
			x        []complex128
			fullRank bool
		}{
			{conform.FromDense(row{1, 0}, row{1, 1}, row{1, 2}), row{6, 0, 0}, []complex128{5, -3}, true},
			{conform.FromDense(row{1, 0}, row{1, 1}, row{1, 2}), row{1, 2, 3}, []complex128{1, 1}, true},
			{conform.FromDense(row{2}, row{0}), row{4, 1}, []complex128{2}, true},
			{conform.FromDense(row{1, 1, 0}, row{0, 1, 1}), row{3, 3}, []complex128{1, 2, 1}, true},
			{conform.FromDense(row{1, 1}, row{1, 1}, row{0, 0}), row{1, 3, 7}, []complex128{1, 1}, false},
			{conform.FromDense(row{1, 0}, row{0, 0}), row{1, 1}, []complex128{1, 0}, false},
		} {
			ways := append(leastSquaresMethods(), "-ksp_type lsqr -mat_type shell")
			if c.fullRank {
				ways = append(ways, "-ksp_type preonly -pc_type qr")
			}
			for _, flags := range ways {
				s := t.make(c.a, c.b, nil, flags)
				s.mustMinimize(1e-10)
				conform.Near(t, "the shortest solution", s.solution(), c.x, 1e4)
			}
		}
	})
}

func TestLeastSquaresEdges(t *testing.T) {
	onEachTarget(t, func(t bench) {
		for _, method := range leastSquaresMethods() {
			a, b := conform.FromDense(row{1, 0}, row{1, 1}, row{1, 2}), row{6, 0, 0}
			if result := t.make(a, b, row{5, -3}, method).mustMinimize(0); result.Iterations != 0 {
				t.Errorf("from the solution: %v", result)
			}
			t.make(a, b, row{1e12 / 3, -1e12 / 7}, method).mustMinimize(1e-10)
			t.make(a, b, nil, method+" -ksp_max_it 1").mustFail(ksp.IterationLimit)

			for _, beyond := range []row{{0, 0, 0}, {1, -2, 1}} {
				s := t.make(a, beyond, row{5, 5}, method)
				if result := conform.Get(s.solve())(t); !result.Reason.Converged() || !slices.Equal(s.solution(), row{0, 0}) {
					t.Errorf("b = %v: %v, x = %v", beyond, result, s.solution())
				}
			}
			for _, scales := range [][2]float64{{1, 1e-300}, {1, 1e300}, {1e200, 1}, {1e-200, 1e-200}} {
				scaled := a.Clone()
				for k := range scaled.Values {
					scaled.Values[k] *= scales[0]
				}
				s := t.make(scaled, row{6 * scales[1], 0, 0}, nil, method)
				conform.Get(s.solve())(t)
				conform.Near(t, "x₀", row{s.solution()[0] * scales[0] / scales[1]}, []complex128{5}, 1e4)
			}

			tall, rhs := overdetermined[float64](60)
			if result := t.make(tall, rhs, nil, method+" -ksp_rtol 1e-30").mustFail(ksp.Stalled); result.Iterations > 400 {
				t.Errorf("%v", result)
			}
			a.Values[1] = math.NaN()
			_, err := t.make(a, b, nil, method+" -pc_type jacobi").solve()
			conform.Fails(t, err, ksp.ErrNotFinite, "(1, 0)")
		}
	})
}

func TestLeastSquaresPreconditionersAreForTheNormalMatrix(t *testing.T) {
	onEachTarget(t, func(t bench) {
		a, b := overdetermined[float64](60)
		plain := t.make(a, b, nil, "-ksp_type lsqr").mustMinimize(1e-10)
		for _, flags := range []string{"", " -mat_type shell"} {
			if scaled := t.make(a, b, nil, "-ksp_type lsqr -pc_type jacobi"+flags).mustMinimize(1e-10); 2*scaled.Iterations > plain.Iterations {
				t.Errorf("jacobi%s: %v; none: %v", flags, scaled, plain)
			}
		}

		s := t.make(a, b, nil, "-ksp_type lsmr -pc_type cholesky")
		for range 2 {
			if result := s.mustMinimize(1e-10); result.Iterations != 1 {
				t.Errorf("the factors of AᴴA give %v", result)
			}
			_, weights := s.A.NewVecs()
			weights.SetNoise(1)
			conform.Must(t, s.A.DiagonalScale(weights, nil))
			s.a = sparse.CSR[float64](conform.Get(s.A.ToCSR())(t))
		}

		s = t.make(a, b, nil, "-ksp_type lsqr -pc_type jacobi")
		negative := conform.Get(mat.NewProduct(s.A.H(), s.A))(t).Mat()
		conform.Must(t, negative.Scale(-1))
		s.solver.PC().SetMatrix(negative)
		s.mustFail(ksp.IndefinitePreconditioner)
	})
}

func TestRectangularMatrixNeedsLeastSquares(t *testing.T) {
	a, b := overdetermined[float64](3)
	A := newSystem(t, conform.Host.Open(t), conform.Host, a, b, "-ksp_type lsqr").A
	for _, method := range []string{ksp.TypeGMRES, ksp.TypePreOnly} {
		config := ksp.Defaults[float64]()
		config.Type, config.PC.Type = method, "lu"
		if _, err := ksp.NewWith(A, config); !errors.Is(err, ksp.ErrNotSquare) {
			t.Errorf("%s: %v", method, err)
		}
	}
}
