package mat_test

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

func TestOnRanks(t *testing.T) {
	conform.OnRanks(t, func(t *testing.T, r conform.Rank) {
		for _, config := range []mat.Config{
			{Type: r.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE)}, {Type: r.Pick(mat.TypeBSR, mat.TypeBSRCuSPARSE), BlockSize: 2},
		} {
			t.Run(config.Type+" float64", func(t *testing.T) { testSpread[float64](t, r, config) })
			if r.Target == conform.Host || r.Target == conform.Shadow {
				t.Run(config.Type+" float32", func(t *testing.T) { testSpread[float32](t, r, config) })
				t.Run(config.Type+" complex64", func(t *testing.T) { testSpread[complex64](t, r, config) })
				t.Run(config.Type+" complex128", func(t *testing.T) { testSpread[complex128](t, r, config) })
			}
		}
		t.Run("bad entries", func(t *testing.T) { testSpreadBadEntries(t, r) })
		t.Run("wide indices", func(t *testing.T) { testWideIndices(t, r) })
		t.Run("repartition", func(t *testing.T) { testRepartition(t, r) })
	})
}

// A crowd compares spread matrices with whole tables, which every rank has.
type crowd[T vec.Number] struct {
	*testing.T
	r      conform.Rank
	q      *device.Queue
	config mat.Config
}

func (c crowd[T]) random(seed, m, n int) (*mat.Mat[T], table) {
	a, rows := conform.Scattered[T](conform.Rand(seed), m, n, 6), c.r.Uneven(m, 2)
	return conform.Get(mat.FromRows(c.q, rows, c.r.Uneven(n, 2), mat.CSR[T](conform.OwnRows(rows, a)), 0, c.config))(c), tableOf(a)
}

func (c crowd[T]) holds(what string, v *vec.Vec[T], want func(i int) complex128) {
	c.Helper()
	wants := make([]complex128, v.Layout().Global())
	for i := range wants {
		wants[i] = want(i)
	}
	conform.Near(c, what, conform.Whole(c, v), wants, 200)
}

// equals checks the product with a vector, and the entries.
func (c crowd[T]) equals(what string, A *mat.Mat[T], want table) {
	c.Helper()
	rows, cols := A.Layouts()
	xs := conform.Random[T](conform.Rand(9), want.cols)
	x, y := conform.Spread(c, c.q, cols, c.r.Side(), xs), vec.NewOn[T](c.q, rows, c.r.Side())
	product := want.times(column(xs))
	A.Apply(y, x)
	c.holds("product with "+what, y, func(i int) complex128 { return product.get(i, 0) })
	A.ApplyAdd(y, x, y)
	c.holds("sum with "+what, y, func(i int) complex128 { return 2 * product.get(i, 0) })
	if !A.StoresEntries() {
		return
	}
	p, firstRow, firstCol := conform.Get(A.ToPart())(c), rows.Division().Lo, cols.Division().Lo
	for i := range p.Rows {
		got, row := make([]T, want.cols), make([]complex128, want.cols)
		for k := p.RowStart[i]; k < p.RowStart[i+1]; k++ {
			if j := int(p.ColIndex[k]); j < cols.Local() {
				got[firstCol+j] = p.Values[k]
			} else {
				got[p.Ghosts[j-cols.Local()]] = p.Values[k]
			}
		}
		for j := range row {
			row[j] = want.get(firstRow+i, j)
		}
		conform.Near(c, "a row of "+what, got, row, 200)
	}
}

func testSpread[T vec.Number](t *testing.T, r conform.Rank, config mat.Config) {
	const m, n = 40, 26
	c := crowd[T]{t, r, r.Open(t), config}
	P, p := c.random(1, m, n)
	c.equals("P", P, p)
	c.equals("Pᴴ", P.H(), p.adjoint())
	c.equals("Pᵀ", conform.Get(P.Transposed())(t), p.transpose())
	c.equals("a shell", conform.Get(P.As(mat.Config{Type: mat.TypeShell, VecType: r.Pick(vec.Seq, vec.SeqCUDA)}))(t), p)

	A, a := c.random(2, m, m)
	x, d := A.NewVecs()
	conform.Must(t, A.Diagonal(d))
	c.holds("diagonal", d, func(i int) complex128 { return a.get(i, i) })
	var byColumns, byRows [m]float64
	var frobenius float64
	for i := range m * m {
		size := cmplx.Abs(a.get(i/m, i%m))
		byRows[i/m], byColumns[i%m], frobenius = byRows[i/m]+size, byColumns[i%m]+size, math.Hypot(frobenius, size)
	}
	for norm, want := range [...]float64{mat.One: slices.Max(byColumns[:]), mat.Frobenius: frobenius, mat.Infinity: slices.Max(byRows[:])} {
		conform.Near(t, "norm", []T{num.FromReal[T](conform.Get(A.Norm(mat.Norm(norm)))(t))}, []complex128{complex(want, 0)}, 100)
	}

	galerkin := conform.Get(mat.NewProduct(P.H(), A, P))(t)
	c.equals("PᴴAP", galerkin.Mat(), p.adjoint().times(a).times(p))
	conform.Must(t, A.ScaleShift(2, 3))
	a = tabulate(m, m, func(i, j int) complex128 { return 2*a.get(i, j) + when(i == j, 3) })
	conform.Must(t, galerkin.Refresh())
	c.equals("PᴴAP again", galerkin.Mat(), p.adjoint().times(a).times(p))

	if conform.Get(A.IsHermitian(0))(t) {
		t.Error("a random matrix is called Hermitian")
	}
	conform.Must(t, A.AXPY(1, conform.Get(A.H().Duplicate())(t)))
	a = a.combined(1, 1, a.adjoint())
	if c.equals("A + Aᴴ", A, a); !conform.Get(A.IsHermitian(0))(t) {
		t.Error("A + Aᴴ is not called Hermitian")
	}

	x.SetNoise(1)
	xs := conform.Widen(conform.Whole(t, x))
	conform.Must(t, A.DiagonalScale(x, x))
	a = tabulate(m, m, func(i, j int) complex128 { return xs[i] * a.get(i, j) * xs[j] })
	c.equals("DAD", A, a)

	// Each rank lists a row near the end.
	isFixed := func(i int) bool { return i >= m-r.Size() }
	d.Zero()
	conform.Must(t, A.ZeroRowsColumns([]int{m - 1 - r.Rank()}, 5, x, d))
	c.holds("b", d, func(i int) (sum complex128) {
		for j := m - r.Size(); j < m; j++ {
			sum -= a.get(i, j) * xs[j]
		}
		return when(isFixed(i), 5*xs[i]) + when(!isFixed(i), sum)
	})
	c.equals("constrained", A, tabulate(m, m, func(i, j int) complex128 {
		return when(isFixed(i) && i == j, 5) + when(!isFixed(i) && !isFixed(j), a.get(i, j))
	}))
	c.assembly(m, n)
}

// assembly has every rank add to entries anywhere, and then refill others.
func (c crowd[T]) assembly(m, n int) {
	const entries = 60
	listOf := func(seed, rank int) (rows, cols []int, values []T) {
		random := conform.Rand(10*seed + rank)
		return conform.Picks(random, entries, 0, m), conform.Picks(random, entries, 0, n), conform.Random[T](random, entries)
	}
	sumOf := func(seed int, factor complex128) table {
		sums := map[[2]int]complex128{}
		for rank := range c.r.Size() {
			rows, cols, values := listOf(seed, rank)
			for k, v := range values {
				sums[[2]int{rows[k], cols[k]}] += factor * num.Widen(v)
			}
		}
		return tabulate(m, n, func(i, j int) complex128 { return sums[[2]int{i, j}] })
	}
	b := mat.NewBuilderOn[T](c.q, c.r.Uneven(m, 2), vec.EvenLayout(c.r.Comm, n, 2))
	rows, cols, values := listOf(1, c.r.Rank())
	for k, v := range values {
		b.Add(rows[k], cols[k], v)
	}
	A := conform.Get(b.AssembleWith(c.config))(c)
	c.equals("assembled", A, sumOf(1, 1))

	rows, cols, values = listOf(2, c.r.Rank())
	refill, v := conform.Get(A.NewRefill(rows, cols))(c), conform.Spread(c, c.q, vec.SelfLayout(entries), c.r.Side(), values)
	conform.Must(c, refill.Set(v))
	c.equals("refilled", A, sumOf(2, 1))
	conform.Must(c, refill.Add(v))
	c.equals("refilled twice", A, sumOf(2, 2))
}

func testSpreadBadEntries(t *testing.T, r conform.Rank) {
	q, layout, config := r.Open(t), r.Uneven(20, 1), mat.Config{Type: mat.CSRType(r.Side())}
	assemble := func(i, j int, v float64) (*mat.Mat[float64], error) {
		b := mat.NewBuilderOn[float64](q, layout, layout)
		if r.IsLast() {
			b.Add(i, j, v)
		}
		return b.AssembleWith(config)
	}
	_, err := assemble(3, 20, 1)
	conform.Fails(t, err, mat.ErrInvalid, "(3, 20)")

	err = conform.Get(assemble(19, 0, math.NaN()))(t).CheckFinite()
	if entry, ok := errors.AsType[*mat.EntryError](err); !ok || entry.Row != 19 || entry.Col != 0 || !errors.Is(err, mat.ErrNotFinite) {
		t.Errorf("got %v", err)
	}
}

// testWideIndices has more columns than 32 bits count. No vector of that length is made.
func testWideIndices(t *testing.T, r conform.Rank) {
	if r.Size() == 1 || r.Target != conform.Host {
		t.Skip("it needs several ranks, and is the same on any side")
	}
	q, rows := r.Open(t), vec.EvenLayout(r.Comm, r.Size(), 1)
	cols := vec.LayoutOf(r.Comm, slices.Repeat([]int{3 << 29}, r.Size())...)
	b := mat.NewBuilderOn[float64](q, rows, cols)
	last := cols.Global() - 1
	b.Add(0, last-r.Rank(), float64(r.Rank()+1))
	p := conform.Get(conform.Get(b.AssembleWith(mat.Config{Type: mat.TypeCSR}))(t).ToPart())(t)
	if n := r.Size(); r.Rank() == 0 && (len(p.Ghosts) != n || p.Ghosts[n-1] != last || p.Values[0] != float64(n) || p.Values[n-1] != 1) {
		t.Errorf("row 0 has %v in the columns %v", p.Values, p.Ghosts)
	}
}

// testRepartition takes a path whose vertices are numbered at random.
func testRepartition(t *testing.T, r conform.Rank) {
	const n = 600
	q, layout, order := r.Open(t), r.Uneven(n, 1), conform.Rand(1).Perm(n)
	b := mat.NewBuilderOn[float64](q, layout, layout)
	for k := 1 + r.Rank(); k < n; k += r.Size() {
		b.AddBlock(order[k-1:k+1], order[k-1:k+1], []float64{1, -2, -3, float64(k)})
	}
	A := conform.Get(b.AssembleWith(mat.Config{Type: mat.CSRType(r.Side())}))(t)
	moved := conform.Get(A.Repartition())(t)
	rows, _ := moved.Mat.Layouts()
	if p := conform.Get(moved.Mat.ToPart())(t); len(p.Ghosts) > 8 || rows.Local() > 5*n/(4*r.Size()) {
		t.Errorf("%d rows with %d ghosts", p.Rows, len(p.Ghosts))
	}
	x, want := A.NewVecs()
	u, v := moved.Mat.NewVecs()
	x.SetNoise(1)
	A.Apply(want, x)
	moved.Scatter.Forward(u, x)
	moved.Mat.Apply(v, u)
	moved.Scatter.Reverse(x, v)
	conform.Near(t, "product", conform.Whole(t, x), conform.Widen(conform.Whole(t, want)), n)
}
