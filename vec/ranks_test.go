package vec_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

func TestOnRanks(t *testing.T) {
	conform.OnRanks(t, func(t *testing.T, r conform.Rank) {
		t.Run("reductions float32", func(t *testing.T) { testSpreadReductions[float32](t, r) })
		t.Run("reductions float64", func(t *testing.T) { testSpreadReductions[float64](t, r) })
		t.Run("reductions complex64", func(t *testing.T) { testSpreadReductions[complex64](t, r) })
		t.Run("reductions complex128", func(t *testing.T) { testSpreadReductions[complex128](t, r) })
		t.Run("scatter", func(t *testing.T) { testSpreadScatter(t, r) })
		t.Run("ghosts", func(t *testing.T) { testGhosts(t, r) })
	})
}

func testSpreadReductions[T vec.Number](t *testing.T, r conform.Rank) {
	const n = 301
	q, layout, random := r.Open(t), r.Uneven(n, 1), conform.Rand(1)
	xs, ys := conform.Random[T](random, n), conform.Random[T](random, n)
	x, y := conform.Spread(t, q, layout, r.Side(), xs), conform.Spread(t, q, layout, r.Side(), ys)
	var dot, sum, one, squares, largest complex128
	for i, v := range conform.Widen(xs) {
		size := complex(cmplx.Abs(v), 0)
		dot, sum, one, squares = dot+cmplx.Conj(v)*num.Widen(ys[i]), sum+v, one+size, squares+size*size
		largest = complex(max(real(largest), real(size)), 0)
	}
	conform.Near(t, "dot and sum", []T{conform.Get(x.Dot(y))(t), conform.Get(x.Sum())(t)}, []complex128{dot, sum}, n)
	for norm, want := range [...]complex128{vec.One: one, vec.Two: cmplx.Sqrt(squares), vec.Infinity: largest} {
		conform.Near(t, "norm", []T{num.FromReal[T](conform.Get(x.Norm(vec.Norm(norm)))(t))}, []complex128{want}, n)
	}

	// A scalar feeds the next operation with its value over all ranks.
	s := x.NewScalar()
	s.Norm(x, vec.Two)
	y.SetScaled(vec.Real[T](1).Over(s), x)
	conform.Near(t, "unit vector", []T{conform.Get(y.Dot(y))(t)}, []complex128{1}, n)

	alone := vec.NewOn[T](q, vec.SelfLayout(n), r.Side())
	alone.SetNoise(3)
	if x.SetNoise(3); !slices.Equal(conform.Whole(t, x), conform.Get(alone.Values())(t)) {
		t.Error("noise depends on the layout")
	}

	xs[n-1] = num.FromReal[T](math.NaN())
	if got := conform.Get(conform.Spread(t, q, layout, r.Side(), xs).Norm(vec.Infinity))(t); !math.IsNaN(got) {
		t.Errorf("the largest of elements with a NaN is %v", got)
	}
}

func testSpreadScatter(t *testing.T, r conform.Rank) {
	const n = 50
	q, layout, values := r.Open(t), r.Uneven(n, 1), conform.Random[float64](conform.Rand(1), n)
	listOf := func(rank int) []int { return conform.Rand(rank).Perm(n)[:7*(rank+1)] }
	whole, list := conform.Spread(t, q, layout, r.Side(), values), listOf(r.Rank())
	scatter := conform.Get(vec.NewGlobalScatter[float64](q, layout, r.Side(), list))(t)
	part := vec.NewOn[float64](q, vec.SelfLayout(len(list)), r.Side())
	scatter.Forward(part, whole)
	for k, got := range conform.Get(part.Values())(t) {
		if got != values[list[k]] {
			t.Fatalf("element %d is %v, want %v", list[k], got, values[list[k]])
		}
	}
	sums := make([]complex128, n)
	for rank := range r.Size() {
		for _, i := range listOf(rank) {
			sums[i] += complex(values[i], 0)
		}
	}
	scatter.Reverse(whole, part)
	conform.Near(t, "reverse", conform.Whole(t, whole), sums, 4)

	if r.IsLast() {
		list[0] = n
	}
	_, err := vec.NewGlobalScatter[float64](q, layout, r.Side(), list)
	conform.Fails(t, err, vec.ErrIndex)
}

// testGhosts gives each rank the element after its own, on a ring.
func testGhosts(t *testing.T, r conform.Rank) {
	q, layout := r.Open(t), vec.EvenLayout(r.Comm, 4*r.Size(), 1)
	lo, hi := layout.Range()
	next := float64(hi % layout.Global())
	ghosts := []int{int(next)}[:min(r.Size()-1, 1)]
	g := conform.Get(vec.NewGhosted[float64](q, layout, r.Side(), ghosts))(t)
	want := []float64{float64(lo), 1, 2, 3, next}[:4+len(ghosts)]
	conform.Must(t, g.SetValues(want[:4]))
	g.UpdateGhosts()
	conform.Near(t, "with ghosts", conform.Get(g.WithGhosts().Values())(t), conform.Widen(want), 0)
	g.AddGhosts()
	want[0] *= 2
	conform.Near(t, "added", conform.Get(g.Values())(t), conform.Widen(want[:4]), 0)
}
