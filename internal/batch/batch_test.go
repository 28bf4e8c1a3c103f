package batch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A sample is a batch on the host, with right-hand sides.
type sample[T num.Number] struct {
	sparse.CSR[T]
	count int
	b     []T
}

// newSample has up to that many random entries in each row, and shift added to its diagonal.
func newSample[T num.Number](r *rand.Rand, order, perRow, count int, shift float64) sample[T] {
	a := conform.FromRows[T](r, order, order, func(i int) []int { return append(conform.Picks(r, perRow, 0, order), i, (i+1)%order) })
	a.Values = conform.Random[T](r, count*len(a.ColIndex))
	s := sample[T]{a, count, conform.Random[T](r, count*order)}
	for k := range count {
		s.change(k, func(i, j int, v T) T { return v + num.FromReal[T](shift*float64(device.Bool(i == j))) })
	}
	return s
}

func (s sample[T]) change(k int, entry func(i, j int, v T) T) {
	a := block(&s.CSR, k)
	for i := range a.Rows {
		for at := a.RowStart[i]; at < a.RowStart[i+1]; at++ {
			a.Values[at] = entry(i, int(a.ColIndex[at]), a.Values[at])
		}
	}
}

func (s sample[T]) on(q *device.Queue, side device.Side) Matrix[T] {
	return Matrix[T]{csr.Adopt(q, s.Clone(), side), s.count}
}

func (s sample[T]) part(v []T, k int) []T { return v[k*s.Rows:][:s.Rows] }

// backwardError returns ‖b − op(A)·x‖∞/(max|A|·‖x‖₁) for block k, in units of ε.
func (s sample[T]) backwardError(k int, x []T, op dense.Op) float64 {
	r, x, largest := conform.Widen(s.part(s.b, k)), s.part(x, k), 0.0
	s.change(k, func(i, j int, v T) T {
		entry := v
		if op&dense.Conjugate != 0 {
			entry = num.Conj(v)
		}
		if op&dense.Transpose != 0 {
			i, j = j, i
		}
		r[i], largest = r[i]-num.Widen(entry)*num.Widen(x[j]), max(largest, num.Abs(v))
		return v
	})
	var worst, length float64
	for i := range r {
		worst, length = max(worst, num.Abs(r[i])), length+num.Abs(x[i])
	}
	return worst / (largest * length * num.KindOf[T]().Epsilon())
}

func read[E device.Element](t testing.TB, a *device.Array[E]) (values []E) {
	t.Helper()
	conform.Must(t, a.Read(func(v []E) { values = slices.Clone(v) }))
	return values
}

func factored[T num.Number](t testing.TB, a Matrix[T]) *LU[T] {
	t.Helper()
	return conform.Get(Refactor(nil, a, 0))(t)
}

func (s sample[T]) solved(t testing.TB, f *LU[T], op dense.Op) []T {
	x := device.Adopt(f.entries.Queue(), slices.Clone(s.b), "x")
	f.Solve(csr.OneVector(x), csr.OneVector(x), op)
	return read(t, x)
}

// orders lie on both sides of a team, a warp and what registers hold. Each is compiled anew.
func orders[T num.Number](target conform.Target) []int {
	switch {
	case target == conform.Host || target == conform.Shadow:
		return []int{1, 2, 3, 4, 5, 8, 9, 16, 22, 33, 54, 130}
	case target == conform.GPU && num.KindOf[T]() == num.Float64 && !testing.Short():
		return []int{1, 3, 16, 22, 32, 33, 54, 76, 77, 300}
	}
	return []int{5, 35, 110}
}

func TestLU(t *testing.T) {
	conform.EachType(t, testLU[float32], testLU[float64], testLU[complex64], testLU[complex128])
}

func testLU[T num.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	for _, n := range orders[T](target) {
		const zeroColumn, notFinite, count = 1, 3, 5
		s := newSample[T](conform.Rand(n), n, min(n, 20), count, 0)
		s.change(zeroColumn, func(_, j int, v T) T { return v * num.FromReal[T](float64(device.Bool(j != n/2))) })
		block(&s.CSR, notFinite).Values[0] = num.FromReal[T](math.NaN())
		f := factored(t, s.on(q, target.Side()))
		faults := conform.Get(f.Faults())(t)
		if len(faults) != 2 || faults[0] != (Fault{zeroColumn, n / 2, false}) || faults[1].Block != notFinite || !faults[1].NotFinite {
			t.Fatalf("order %d: the faults are %+v", n, faults)
		}
		for _, op := range [...]dense.Op{dense.Plain, dense.Transpose, dense.Adjoint} {
			x := s.solved(t, f, op)
			for k := range count {
				if k == zeroColumn || k == notFinite {
					if slices.ContainsFunc(s.part(x, k), num.IsFinite[T]) {
						t.Errorf("order %d: block %d has no factors, and the solution %v", n, k, s.part(x, k))
					}
				} else if e := s.backwardError(k, x, op); !(e < 8) {
					t.Errorf("order %d, op %v: block %d has a backward error of %.3gε", n, op, k, e)
				}
			}
		}
	}
}

// A pivot is zero when cancellation has left only rounding, and not because it is small.
func TestSingularUpToRounding(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		s := sample[float64]{CSR: conform.FromDense([]float64{1, 1}, []float64{1, 1}), count: 4}
		s.Values = []float64{3, 7, 0.3, 0.7, 1, 1e-30, 1e-30, 2e-60, 49, 1, 49, 1, 1e-30, 1, 1, 1}
		faults := conform.Get(factored(t, s.on(target.Open(t), target.Side())).Faults())(t)
		if want := []Fault{{0, 1, false}, {2, 1, false}}; !slices.Equal(faults, want) {
			t.Errorf("the faults are %+v, want %+v", faults, want)
		}
	})
}

func (s sample[T]) iterate(t testing.TB, q *device.Queue, side device.Side, settings Settings, guess []T) (x []T, statuses []Status) {
	t.Helper()
	a, onSide := s.on(q, side), device.Adopt(q, slices.Clone(guess), "x")
	var lu *LU[T]
	if settings.Preconditioner == Factors {
		lu = factored(t, a)
	}
	solver := conform.Get(NewSolver(a, settings))(t)
	conform.Must(t, solver.Solve(a, lu, onSide, device.Adopt(q, slices.Clone(s.b), "b"), func(all []Status) { statuses = slices.Clone(all) }))
	return read(t, onSide), statuses
}

func settingsFor[T num.Number](method Method, preconditioner Preconditioner) Settings {
	return Settings{Method: method, Preconditioner: preconditioner, RTol: 1000 * num.KindOf[T]().Epsilon(), DivTol: 1e10, MaxIterations: 200, Restart: 6}
}

func TestKrylov(t *testing.T) {
	conform.EachType(t, testKrylov[float32], testKrylov[float64], testKrylov[complex64], testKrylov[complex128])
}

func testKrylov[T num.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	// The kernel keeps the values in registers, in shared memory, or where they are.
	for _, c := range []struct {
		order, perRow  int
		method         Method
		preconditioner Preconditioner
	}{{7, 7, GMRES, None}, {35, 30, BiCGStab, Jacobi}, {35, 30, Refine, Factors}, {70, 3, GMRES, Jacobi}, {70, 3, BiCGStab, Factors}, {1300, 9, BiCGStab, None}} {
		const singular, notFinite, zero, tiny, count = 1, 2, 3, 4, 6
		name, settings := fmt.Sprintf("%+v", c), settingsFor[T](c.method, c.preconditioner)
		s := newSample[T](conform.Rand(c.order), c.order, c.perRow, count, 3*math.Sqrt(float64(c.perRow)))
		s.change(singular, func(i, _ int, v T) T { return v * num.FromReal[T](float64(min(i, 1))) })
		block(&s.CSR, notFinite).Values[1] = num.FromReal[T](math.Inf(1))
		clear(s.part(s.b, zero))
		for i := range c.order {
			s.part(s.b, tiny)[i] *= num.FromReal[T](math.Pow(num.KindOf[T]().Epsilon(), float64(4+9*device.Bool(!num.KindOf[T]().IsSingle()))))
		}
		if target == conform.Emulated && c.order > 1000 {
			settings.MaxIterations = 20
		}
		x, statuses := s.iterate(t, q, target.Side(), settings, slices.Repeat([]T{num.FromReal[T](math.NaN())}, len(s.b)))
		for k, status := range statuses {
			if slices.ContainsFunc(s.part(x, k), func(v T) bool { return !num.IsFinite(v) }) || status.Outcome == Converged == (k == singular || k == notFinite) {
				t.Fatalf("%s: block %d ends with %+v, or is not finite", name, k, status)
			}
			if k == notFinite || k == zero {
				continue
			}
			residual := conform.RelativeResidual(block(&s.CSR, k), s.part(x, k), s.part(s.b, k))
			if k != singular && (residual > 1.01*settings.RTol || math.Abs(residual-status.Residual/status.RHS) > settings.RTol/100) {
				t.Errorf("%s: block %d ends with %+v, at a relative residual of %.3g", name, k, status, residual)
			}
		}
		if again, _ := s.iterate(t, q, target.Side(), settings, x); !slices.Equal(again, x) {
			t.Errorf("%s: a second solve gave other bits", name)
		}
		settings.Guess = true
		if again, statuses := s.iterate(t, q, target.Side(), settings, x); statuses[0].Iterations != 0 || !slices.Equal(s.part(again, 0), s.part(x, 0)) {
			t.Errorf("%s: a solve from the solution ends with %+v", name, statuses[0])
		}
	}
}

func TestHardCases(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		skew := sample[float64]{conform.FromDense([]float64{0, 2}, []float64{-2, 0}), 1, []float64{1, 0}}
		for settings, want := range map[Settings]Outcome{
			settingsFor[float64](BiCGStab, None): Breakdown, settingsFor[float64](GMRES, None): Converged, settingsFor[float64](GMRES, Jacobi): NoPreconditioner,
		} {
			x, statuses := skew.iterate(t, q, target.Side(), settings, make([]float64, 2))
			if statuses[0].Outcome != want || x[0] != 0 || x[1] != 0.5*float64(device.Bool(want == Converged)) {
				t.Errorf("%+v ends at %v with %+v", settings, x, statuses[0])
			}
		}

		// No x in double precision meets the tolerance, though a residual that is rounded may be zero.
		delicate := sample[float64]{conform.FromDense([]float64{1.1, 1.3}, []float64{1.1, 1.3 + 1e-12}), 1, []float64{0.25, 1}}
		if _, statuses := delicate.iterate(t, q, target.Side(), settingsFor[float64](Refine, Factors), make([]float64, 2)); statuses[0].Outcome != Stalled {
			t.Errorf("an ill-conditioned block ends with %+v", statuses[0])
		}

		line := sample[float64]{conform.FromRows[float64](conform.Rand(0), 20, 20, func(i int) []int { return []int{i - 1, i, i + 1} }), 1, make([]float64, 20)}
		line.change(0, func(i, j int, _ float64) float64 { return 3*float64(device.Bool(i == j)) - 1 })
		line.b[0] = 1
		settings := Settings{Method: GMRES, RTol: 1e-10, MaxIterations: 7, Restart: 4}
		if _, statuses := line.iterate(t, q, target.Side(), settings, line.b); statuses[0].Outcome != Limit || statuses[0].Iterations != 7 || math.Abs(statuses[0].Residual-0.0762369) > 1e-7 {
			t.Errorf("GMRES(4) ends with %+v", statuses[0])
		}
	})
}

func TestThreadsChangeNoBit(t *testing.T) {
	s := newSample[float64](conform.Rand(1), 22, 22, 500, 2)
	var first []float64
	for _, threads := range [...]int{1, 5} {
		config := conform.Config()
		config.Threads = threads
		q := conform.Host.OpenWith(t, config)
		x, _ := s.iterate(t, q, device.CPU, settingsFor[float64](GMRES, Jacobi), s.b)
		if x = append(x, s.solved(t, factored(t, s.on(q, device.CPU)), dense.Plain)...); first != nil && !slices.Equal(x, first) {
			t.Errorf("%d threads gave other bits", threads)
		}
		first = x
	}
}

func BenchmarkLU(b *testing.B) {
	for _, n := range [...]int{10, 22, 54} {
		config := conform.Config()
		config.Threads = 1
		s, q := newSample[float64](conform.Rand(1), n, 3*n, 1000, 3), conform.Host.OpenWith(b, config)
		a, x, rhs := s.on(q, device.CPU), csr.OneVector(device.NewArray[float64](q, len(s.b), "x")), csr.OneVector(device.Adopt(q, s.b, "b"))
		f := factored(b, a)
		b.Run(fmt.Sprint("factor/", n), func(b *testing.B) {
			for b.Loop() {
				f.factor(a, 1e-14)
			}
		})
		b.Run(fmt.Sprint("solve/", n), func(b *testing.B) {
			for b.Loop() {
				f.Solve(x, rhs, dense.Plain)
			}
		})
	}
}
