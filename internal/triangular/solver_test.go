package triangular

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// dominant returns a matrix with those columns and a diagonal, both of whose triangles are well conditioned.
func dominant[T num.Number](r *rand.Rand, n int, columns func(i int) []int) sparse.CSR[T] {
	a := conform.FromRows[T](r, n, n, func(i int) []int { return append(columns(i), i) })
	for i := range n {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			if a.Values[k] /= num.FromReal[T](float64(2 * (a.RowStart[i+1] - a.RowStart[i]))); int(a.ColIndex[k]) == i {
				a.Values[k] += 2
			}
		}
	}
	return a
}

func grid(side int) func(i int) []int {
	return func(i int) (columns []int) {
		for _, stride := range [...]int{1, side, side * side} {
			if at := i / stride % side; at > 0 {
				columns = append(columns, i-stride)
			}
			if at := i / stride % side; at < side-1 {
				columns = append(columns, i+stride)
			}
		}
		return columns
	}
}

func shapes[T num.Number](r *rand.Rand, scale int) map[string]sparse.CSR[T] {
	n := 600 * scale
	return map[string]sparse.CSR[T]{
		"empty":     dominant[T](r, 0, nil),
		"diagonal":  dominant[T](r, 257, func(int) []int { return nil }),
		"chain":     dominant[T](r, n, func(i int) []int { return []int{i - 1, i + 1} }),
		"grid":      dominant[T](r, 729*scale, grid(9)),
		"scattered": dominant[T](r, n, func(int) []int { return conform.Picks(r, r.IntN(12), 0, n) }),
		"uneven":    dominant[T](r, n, func(int) []int { return conform.Picks(r, 1<<r.IntN(11)*(r.IntN(8)/7)+r.IntN(3), 0, n) }),
		"dense":     dominant[T](r, 300, func(int) []int { return conform.Picks(r, 2000, 0, 300) }),
	}
}

// reference substitutes in double precision, and returns the levels too.
func reference[T num.Number](a sparse.CSR[T], form Form, b []T) (x []complex128, level []int32) {
	x, level = conform.Widen(b), make([]int32, a.Rows)
	for i := range a.Rows {
		if form.Upper {
			i = a.Rows - 1 - i
		}
		diagonal := complex128(1)
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			if j := int(a.ColIndex[k]); j != i && j > i == form.Upper {
				x[i], level[i] = x[i]-num.Widen(a.Values[k])*x[j], max(level[i], level[j])
			} else if j == i && !form.Unit {
				diagonal = num.Widen(a.Values[k])
			}
		}
		x[i], level[i] = x[i]/diagonal, level[i]+1
	}
	return x, level
}

func read[E device.Element](t testing.TB, a *device.Array[E]) (values []E) {
	t.Helper()
	conform.Must(t, a.Read(func(v []E) { values = slices.Clone(v) }))
	return values
}

func refreshed[T num.Number](t testing.TB, a *csr.Matrix[T], form Form) *Solver[T] {
	t.Helper()
	s := conform.Get(New(a, form))(t)
	conform.Must(t, s.Refresh())
	return s
}

func TestSolve(t *testing.T) {
	conform.EachType(t, testSolve[float32], testSolve[float64], testSolve[complex64], testSolve[complex128])
}

func testSolve[T num.Number](t *testing.T, target conform.Target) {
	q, r, scale := target.Open(t), conform.Rand(1), 3
	if target == conform.Emulated {
		scale = 1
	}
	for name, a := range shapes[T](r, scale) {
		onSide, b := csr.Adopt(q, a.Clone(), target.Side()), conform.Random[T](conform.Rand(2), a.Rows)
		for _, form := range [...]Form{{Upper: len(name)%2 == 0}, {Upper: len(name)%2 == 1, Unit: true}} {
			want, wantLevel := reference(a, form, b)
			level, depth, err := Levels(onSide.Pattern, form.Upper, target.Side())
			conform.Must(t, err)
			if !slices.Equal(read(t, level), wantLevel) || depth != int(slices.Max(append(wantLevel, 0))) {
				t.Errorf("%s, %+v: wrong levels, or a wrong depth of %d", name, form, depth)
			}

			s, x, rhs := refreshed(t, onSide, form), device.NewArray[T](q, a.Rows, "x"), device.Adopt(q, slices.Clone(b), "b")
			s.Solve(x, rhs)
			s.Solve(x, x)
			s.Solve(x, rhs)
			conform.Near(t, name, read(t, x), want, 16)
			s.Solve(rhs, rhs)
			if !slices.Equal(read(t, rhs), read(t, x)) {
				t.Errorf("%s, %+v: a second solve, in place, gave other bits", name, form)
			}
			if s.tiles != nil { // as if every level were wide
				conform.Must(t, s.tiles.close())
				s.tiles = conform.Get(newTiles(onSide, s.triangle, 0))(t)
				conform.Must(t, errors.Join(s.Refresh(), rhs.Overwrite(func(v []T) { copy(v, b) })))
				s.Solve(rhs, rhs)
				conform.Near(t, name+", by levels", read(t, rhs), want, 16)
			}
			conform.Must(t, s.Close())
		}
	}
}

func TestAdjoint(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		a := csr.Adopt(q, conform.FromDense([]complex128{1i, 7}, []complex128{2i, 2}), target.Side())
		x := device.Adopt(q, []complex128{-5i, 4}, "x")
		refreshed(t, a, Form{Adjoint: true}).Solve(x, x)
		conform.Near(t, "x", read(t, x), []complex128{1, 2}, 0)
	})
}

func TestOtherDiagonalAndBoundVector(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		s := conform.Get(New(csr.Adopt(q, conform.FromDense([]float64{0, 7}, []float64{3, 0}), target.Side()), Form{}))(t)
		conform.Must(t, s.RefreshWith(device.Adopt(q, []float64{0.5, 0.25}, "reciprocals")))
		for _, bound := range [...]bool{false, true, false} {
			x := device.Adopt(q, []float64{2, 11}, "x")
			conform.Must(t, x.BindToCPU(bound))
			s.Solve(x, x)
			conform.Near(t, "x", read(t, x), []complex128{1, 2}, 0)
		}
	})
}

// A NaN with all its bits set is what marks an unknown on the GPU.
func TestNaNSpreadsAndEnds(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, b := target.Open(t), make([]float64, 600)
		b[1] = math.Float64frombits(math.MaxUint64)
		a := dominant[float64](conform.Rand(3), len(b), func(i int) []int { return []int{i - 1} })
		x := device.Adopt(q, b, "x")
		refreshed(t, csr.Adopt(q, a, target.Side()), Form{Unit: true}).Solve(x, x)
		if got := read(t, x); got[0] != 0 || !math.IsNaN(got[len(got)-1]) {
			t.Errorf("the solution runs from %v to %v, want 0 to NaN", got[0], got[len(got)-1])
		}
	})
}

func TestDiagonalError(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		for entry, want := range map[float64]DiagonalError{0: {1, true, false}, 1e-320: {1, false, false}, math.Inf(1): {1, false, true}} {
			for _, upper := range [...]bool{false, true} {
				a := csr.Adopt(q, conform.FromDense([]float64{1, 1, 1}, []float64{1, entry, 1}, []float64{1, 1, 0}), target.Side())
				var got *DiagonalError
				if err := conform.Get(New(a, Form{Upper: upper}))(t).Refresh(); !errors.As(err, &got) || *got != want {
					t.Errorf("a diagonal of %v gave %+v, want %+v", entry, got, want)
				}
			}
		}
	})
}

func TestThreadsChangeNoBit(t *testing.T) {
	const side, n = 48, 48 * 48 * 48
	r := conform.Rand(4)
	b := conform.Random[float64](r, n)
	for name, a := range map[string]sparse.CSR[float64]{
		"grid":      dominant[float64](r, n, grid(side)),
		"scattered": dominant[float64](r, n, func(int) []int { return conform.Picks(r, 6, 0, n) }),
	} {
		for _, form := range [...]Form{{}, {Upper: true}} {
			var first []float64
			for _, threads := range [...]int{1, 4, 7} {
				config := conform.Config()
				config.Threads = threads
				q := conform.Host.OpenWith(t, config)
				s, x := refreshed(t, csr.Adopt(q, a.Clone(), device.CPU), form), device.Adopt(q, slices.Clone(b), "x")
				if s.Solve(x, x); threads == 1 {
					first = read(t, x)
					want, _ := reference(a, form, b)
					conform.Near(t, name, first, want, 16)
				} else if same := slices.Equal(read(t, x), first); !same || len(s.host.chunks) == 0 {
					t.Errorf("%s, %+v, %d threads: %d chunks; the same bits: %t", name, form, threads, len(s.host.chunks), same)
				}
			}
		}
	}
}
