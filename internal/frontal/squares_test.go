package frontal

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// deficient returns a sparse matrix of rank n, with lines added that are zero or sums of others.
func deficient[T num.Number](r *rand.Rand, n, moreRows, moreCols int) dense.Matrix[T] {
	d := newMatrix[T](n+moreRows, n+moreCols)
	dense.Copy(nil, d.Block(0, 0, n, n), generate[T](r, family{method: LU}, n, 2), false)
	for _, m := range []dense.Matrix[T]{d, d.T()} {
		for j := n; j < m.Cols && n > 0; j++ {
			for range r.IntN(3) {
				other, weight := r.IntN(n), random[T](r)
				for i := range m.Rows {
					m.Set(i, j, m.At(i, j)+weight*m.At(i, other))
				}
			}
		}
	}
	return d
}

func TestBasicSolutions(t *testing.T) {
	t.Run("float32", testBasicSolutions[float32])
	t.Run("float64", testBasicSolutions[float64])
	t.Run("complex64", testBasicSolutions[complex64])
	t.Run("complex128", testBasicSolutions[complex128])
}

func testBasicSolutions[T num.Number](t *testing.T) {
	for seed, c := range [][3]int{{0, 2, 1}, {1, 1, 1}, {5, 3, 0}, {5, 0, 3}, {9, 4, 4}, {40, 9, 5}, {40, 5, 9}, {90, 50, 45}, {90, 20, 70}, {150, 1, 1}} {
		r := rand.New(rand.NewPCG(uint64(seed), 4))
		d := deficient[T](r, c[0], c[1], c[2])
		s := New[T](Config{Method: QR, BasicSolution: true, Ordering: ordering.Method(seed % len(ordering.Methods()))})
		for range 2 {
			must(t, s.Factor(nil, compress(d)))
		}
		if rank := s.Statistics().Rank; rank != c[0] {
			t.Fatalf("%v: the rank is %d", c, rank)
		}
		for op := range dense.Adjoint + 1 {
			rows, cols := d.Rows, d.Cols
			if op&dense.Transpose != 0 {
				rows, cols = cols, rows
			}
			B, X, normal := randomMatrix[T](r, rows, 2), newMatrix[T](cols, 2), newMatrix[T](cols, 2)
			must(t, s.Solve(nil, X, B, op))
			dense.Mul(nil, B, -1, d, op, X, dense.Plain, 1)
			dense.Mul(nil, normal, 1, d, op^dense.Adjoint, B, dense.Plain, 0)
			if _, size := largest(normal.Data); !(size <= 1e5*num.KindOf[T]().Epsilon()) || slices.ContainsFunc(X.Data, func(v T) bool { return !num.IsFinite(v) }) {
				t.Errorf("%v, op %d: the residual has %g left in the range", c, op, size)
			}
			if used := len(slices.DeleteFunc(column(&X, 0), func(v T) bool { return v == 0 })); rows > cols && used > c[0] {
				t.Errorf("%v, op %d: %d unknowns are not zero", c, op, used)
			}
		}
		if d.Rows != d.Cols {
			continue
		}
		if det, err := s.LogDet(nil); err != nil || !math.IsInf(det.LogAbs, -1) {
			t.Errorf("%v: determinant %v, %v", c, det, err)
		}
	}
}

// plate returns a matrix on a square grid, whose tree has many subtrees. Its diagonal is shifted by the
// given number, and its values are symmetric.
func plate(side int, shift float64) *sparse.CSR[float64] {
	a := &sparse.CSR[float64]{Rows: side * side, Cols: side * side, RowStart: []int32{0}}
	for v := range a.Rows {
		row, diagonal := len(a.Values), 0
		for _, u := range []int{v - side, v - 1, v, v + 1, v + side} {
			if u == v {
				diagonal = len(a.Values)
			}
			if u >= 0 && u < a.Rows && (u/side == v/side || u%side == v%side) {
				a.ColIndex, a.Values = append(a.ColIndex, int32(u)), append(a.Values, -1-float64((u+v)%7)/8)
			}
		}
		sum := -a.Values[diagonal]
		for _, value := range a.Values[row:] {
			sum += value
		}
		a.Values[diagonal], a.RowStart = shift-sum, append(a.RowStart, int32(len(a.Values)))
	}
	return a
}

func TestSubtreesChangeNoBits(t *testing.T) {
	for _, c := range []struct {
		Config
		shift float64
	}{{Config{Method: Cholesky}, 1}, {Config{Method: CholeskyOrLDL}, -2.7}, {Config{Method: LU}, -5.4}, {Config{Method: QR}, 1}, {Config{Method: QR, BasicSolution: true}, 0}} {
		a := plate(70, c.shift)
		wanted, b := randomMatrix[float64](rand.New(rand.NewPCG(5, 5)), a.Rows, 1), make([]float64, a.Rows)
		sparse.MulRows(b, a, wanted.Data, 0)
		c.Steps = -1
		var first []float64
		for _, workers := range []int{1, 2, 7} {
			pool, s, x := par.New(workers), New[float64](c.Config), newMatrix[float64](a.Rows, 4)
			must(t, s.Factor(pool, a))
			must(t, s.Solve(pool, x.Block(0, 0, a.Rows, 1), dense.Column(b), dense.Plain))
			must(t, s.Solve(pool, x.Block(0, 1, a.Rows, 3), dense.ColMajor(slices.Repeat(b, 3), a.Rows, 3), dense.Transpose))
			if pool.Close(); first == nil {
				first = x.Data
			}
			if !slices.Equal(x.Data, first) {
				t.Errorf("%+v: %d workers give other bits", c, workers)
			}
			if statistics := s.Statistics(); c.shift < 0 && statistics.Delays == 0 || c.BasicSolution && statistics.Rank != a.Rows-1 {
				t.Errorf("%+v: %+v", c, statistics)
			}
			for j := range x.Cols {
				if residual := relativeResidual(a, column(&x, j), b); !(residual < 1e-9) {
					t.Errorf("%+v: the residual of column %d is %g", c, j, residual)
				}
			}
		}
	}
}
