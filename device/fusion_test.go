package device_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// randomWork returns the operations that seed selects, and a function that gives all vectors and scalars.
// The operands are few and overlap, so that most neighbours depend on each other.
func randomWork(t *testing.T, q *device.Queue, target conform.Target, seed, n, count int) (work []func(), result func() []complex128) {
	r := conform.Rand(seed)
	A := conform.Get(mat.FromCSRWith(q, mat.CSR[float64](conform.Scattered[float64](r, n, n, 3)),
		mat.Config{Type: target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE)}))(t)
	all := vec.FromArray(device.Adopt(q, conform.Random[float64](r, 4*n), "vector"), target.Side())
	scalars, apart := all.NewScalars(3), all.Slice(0, n).Like() // which shares its memory with no other
	for range count {
		shift, order := r.IntN(8)/7*5, r.Perm(3)
		part := func(k int) *vec.Vec[float64] { return all.Slice(shift+order[k]*n, shift+(order[k]+1)*n) }
		w, x, y, s, u := part(0), part(1), part(2), scalars.At(order[0]), scalars.At(r.IntN(3))
		bounded := u.Over(u.Abs().Plus(vec.Const(1.0)))
		work = append(work, []func(){
			func() { w.AXPY(bounded, x) },
			func() { w.Combine(vec.Const(0.5), x, vec.Const(0.25), y) },
			func() { w.PointwiseMin(w, y) },
			func() { A.Apply(w, x) },
			func() { A.Residual(w, x, y) },
			func() { s.Dot(w, x) },
			func() { s.Norm(w, vec.Infinity) },
			func() { s.Set(bounded.Plus(s)) },
			func() { scalars.Slice(0, 2).MultiDot([]*vec.Vec[float64]{x, y}, w) },
			func() { w.MultiAXPY(vec.Const(1e-3), scalars.Slice(1, 3), []*vec.Vec[float64]{x, y}) },
			func() { scalars.SetAt(vec.Const(4.0), bounded) },
			func() {
				w.MultiAXPY(vec.Const(1e-3), scalars.Slice(1, 3), []*vec.Vec[float64]{x, y})
				apart.MultiAXPY(vec.Const(1e-4), scalars.Slice(0, 2), []*vec.Vec[float64]{x, y})
			},
			func() {
				s.Dot(w, x)
				scalars.Slice(0, 1).MultiDot([]*vec.Vec[float64]{y}, w)
				scalars.Slice(1, 2).MultiDot([]*vec.Vec[float64]{y}, x)
			},
			func() { apart.AXPY(bounded, x); w.AXPY(vec.Const(0.5), apart) },
		}[min(r.IntN(16), 13)])
	}
	return work, func() []complex128 {
		found := conform.Widen(slices.Concat(conform.Get(all.Values())(t), conform.Get(apart.Values())(t)))
		conform.Must(t, scalars.Read(func(values []complex128) { found = append(found, values...) }))
		return found
	}
}

// unfused returns the result of doing the random work that many times on the host, one operation at a time.
func unfused(t *testing.T, host *device.Queue, seed, n, count, times int) []complex128 {
	work, result := randomWork(t, host, conform.Host, seed, n, count)
	for _, operation := range slices.Repeat(work, times) {
		operation()
		conform.Must(t, host.Wait())
	}
	return result()
}

func TestFusionChangesNoResult(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, reference, seeds := target.Open(t), conform.Host.Open(t), 300
		if target == conform.Emulated || target == conform.GPU {
			seeds = 15 // each is several new kernels
		}
		for seed := range seeds {
			const n, count = 700, 16
			work, result := randomWork(t, q, target, seed, n, count)
			for _, operation := range work {
				operation()
			}
			conform.Near(t, fmt.Sprint("seed ", seed), result(), unfused(t, reference, seed, n, count, 1), 1e5)
		}
	})
}

func TestNeighboursShareALaunch(t *testing.T) {
	d := shadow.New()
	q := conform.OpenOn(t, conform.Config(), d)
	x := conform.Get(vec.New[float64](q, 100, vec.SeqCUDA))(t)
	y, norm := x.Like(), x.NewScalar()
	x.Set(vec.Const(3.0))
	y.SetScaled(vec.Const(2.0), x)
	norm.Norm(y, vec.Two)
	x.SetScaled(norm.Inverse(), y) // needs the sum, so starts a second pass
	if got := conform.Get(x.Sum())(t); d.Calls[shadow.Launch] != 2 || got < 9.999 || got > 10.001 {
		t.Errorf("the sum is %v after %d launches, want 10 after 2", got, d.Calls[shadow.Launch])
	}
}

func TestSameBitsOnAnyNumberOfThreads(t *testing.T) {
	values := conform.Random[float64](conform.Rand(1), 300_001)
	var sums []float64
	for _, threads := range []int{1, 2, 7} {
		config := conform.Config()
		config.Threads = threads
		x := vec.FromArray(device.Adopt(conform.Host.OpenWith(t, config), slices.Clone(values), "vector"), device.CPU)
		sums = append(sums, conform.Get(x.Sum())(t))
	}
	if len(slices.Compact(slices.Clone(sums))) != 1 {
		t.Errorf("the sums differ: %v", sums)
	}
}
