package pc_test

import (
	"math/cmplx"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A grid is a small matrix in full, for plain references.
type grid [][]complex128

func newGrid(n int, at func(i, j int) complex128) grid {
	g := make(grid, n)
	for i := range g {
		for j := range n {
			g[i] = append(g[i], at(i, j))
		}
	}
	return g
}

func gridOf[T vec.Number](a sparse.CSR[T]) grid {
	g := newGrid(a.Rows, func(int, int) complex128 { return 0 })
	for i := range g {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			g[i][a.ColIndex[k]] = num.Widen(a.Values[k])
		}
	}
	return g
}

func sparseOf[T vec.Number](g grid) sparse.CSR[T] {
	rows := make([][]T, len(g))
	for i, row := range g {
		for _, v := range row {
			rows[i] = append(rows[i], num.Narrow[T](v))
		}
	}
	return conform.FromDense(rows...)
}

func (g grid) adjoint() grid {
	return newGrid(len(g), func(i, j int) complex128 { return cmplx.Conj(g[j][i]) })
}

func (g grid) times(h grid) grid {
	return newGrid(len(g), func(i, j int) (sum complex128) {
		for k, v := range g[i] {
			sum += v * h[k][j]
		}
		return sum
	})
}

// inverted also returns the pivots, which it takes from the diagonal.
func (g grid) inverted() (inverse grid, pivots []complex128) {
	h := newGrid(len(g), func(i, j int) complex128 { return g[i][j] })
	for p, row := range h {
		pivot := row[p]
		row[p], pivots = 1, append(pivots, pivot)
		for j := range row {
			row[j] /= pivot
		}
		for i, other := range h {
			if factor := other[p]; i != p {
				other[p] = 0
				for j, v := range row {
					other[j] -= factor * v
				}
			}
		}
	}
	return h, pivots
}

func (g grid) inverse() grid {
	inverse, _ := g.inverted()
	return inverse
}

// agree compares the entries where mask has one, or all of them without a mask.
func agree[T vec.Number](t *testing.T, what string, got, want, mask grid) {
	t.Helper()
	for i := range want {
		for j, v := range want[i] {
			if (mask == nil || mask[i][j] != 0) && !(cmplx.Abs(got[i][j]-v) <= 300*num.KindOf[T]().Epsilon()*max(1, cmplx.Abs(v))) {
				t.Fatalf("%s: entry (%d, %d) is %v, not %v", what, i, j, got[i][j], v)
			}
		}
	}
}

// dominantGrid returns a matrix with scattered entries and a diagonal that outweighs them. Unless it is
// Hermitian, its pattern is not symmetric either.
func dominantGrid[T vec.Number](seed, n int, hermitian bool) grid {
	g := gridOf(conform.Scattered[T](conform.Rand(seed), n, n, 6))
	if h := g.adjoint(); hermitian {
		g = newGrid(n, func(i, j int) complex128 { return g[i][j] + h[i][j] })
	}
	for i, row := range g {
		sum := 0.5
		for _, v := range row {
			sum += cmplx.Abs(v)
		}
		row[i] = complex(sum, imag(row[i]))
	}
	return gridOf(sparseOf[T](g))
}

// A built is a preconditioner with its matrix.
type built[T vec.Number] struct {
	*pc.PC[T]
	A *mat.Mat[T]
}

func declare[T vec.Number](t *testing.T, q *device.Queue, target conform.Target, a sparse.CSR[T], flags string) built[T] {
	t.Helper()
	db := conform.Get(options.ParseString(flags))(t)
	db.SetDefault("mat_type", target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE))
	A := conform.Get(mat.FromCSR(q, mat.CSR[T](a.Clone()), db))(t)
	M := conform.Get(pc.New(A, conform.Get(pc.Configure[T](q, db, ""))(t)))(t)
	conform.Must(t, db.CheckAll())
	return built[T]{M, A}
}

func build[T vec.Number](t *testing.T, q *device.Queue, target conform.Target, a grid, flags string) built[T] {
	t.Helper()
	b := declare(t, q, target, sparseOf[T](a), flags)
	conform.Must(t, b.SetUp())
	return b
}

// explicit returns M⁻¹ or M⁻ᴴ, from one recording that is replayed for each column.
func (b built[T]) explicit(t *testing.T, adjoint bool) grid {
	t.Helper()
	z, r := b.A.NewVecs()
	defer device.Close(z.Array(), r.Array())
	program := b.A.Queue().Record(func() {
		if adjoint {
			conform.Must(t, b.Ops().(pc.Adjoint[T]).ApplyAdjoint(z, r))
		} else {
			b.Apply(z, r)
		}
	})
	defer program.Close()
	columns := make(grid, r.Len())
	for j := range columns {
		conform.Must(t, r.Overwrite(func(values []T) { clear(values); values[j] = 1 }))
		program.Run()
		columns[j] = conform.Widen(conform.Get(z.Values())(t))
	}
	return newGrid(len(columns), func(i, j int) complex128 { return columns[j][i] })
}

// checked returns M⁻¹, once it has seen that the adjoint is right and that both follow new values.
func (b built[T]) checked(t *testing.T) grid {
	t.Helper()
	inverse := b.explicit(t, false)
	agree[T](t, "adjoint", b.explicit(t, true), inverse.adjoint(), nil)
	conform.Must(t, b.A.Scale(0.25))
	conform.Must(t, b.SetUp())
	larger := newGrid(len(inverse), func(i, j int) complex128 { return 4 * inverse[i][j] })
	agree[T](t, "after new values", b.explicit(t, false), larger, nil)
	agree[T](t, "adjoint after new values", b.explicit(t, true), larger.adjoint(), nil)
	return inverse
}

func identityGrid(n int) grid {
	g := newGrid(n, func(int, int) complex128 { return 0 })
	for i := range g {
		g[i][i] = 1
	}
	return g
}
