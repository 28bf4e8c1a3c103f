package batch

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// factors are those of one block, on the host.
type factors[T num.Number] struct {
	entries []T
	steps   []int32
	fault   int32
}

// onHost returns the factors of each block inside the host form of a task.
func (f *LU[T]) onHost(h device.Host) func(k int) factors[T] {
	n, entries, steps, faults := f.Order, f.entries.On(h), f.steps.On(h), f.faults.On(h)
	return func(k int) factors[T] { return factors[T]{entries[k*n*n:][:n*n], steps[k*n:][:n], faults[k]} }
}

// An luWorker is the scratch memory of one thread.
type luWorker[T num.Number] struct {
	// rows[k] is the row that is the pivot of column k.
	rows          []int32
	vector, spare []T
}

func (w *luWorker[T]) makeRoom(n int) *luWorker[T] {
	if w.rows == nil {
		w.rows, w.vector, w.spare = make([]int32, n), make([]T, n), make([]T, n)
	}
	return w
}

func size[T num.Number](v T) float64 {
	re, im := num.Parts(v)
	return max(math.Abs(re), math.Abs(im))
}

func (f *LU[T]) factorOnHost(h device.Host, a *sparse.CSR[T], zeroPivot float64) {
	n, of, faults := f.Order, f.onHost(h), f.faults.On(h)
	eachBlock(h, f.Count, n*n, func(worker, k int) {
		faults[k] = f.workers[worker].makeRoom(n).factor(of(k), block(a, k), zeroPivot)
	})
	f.failures.On(h)[0] = slices.Max(faults)
}

func (f *LU[T]) solveOnHost(h device.Host, x, b csr.Vectors[T], transposed bool) {
	n, of, xs, bs := f.Order, f.onHost(h), x.Values.On(h), b.Values.On(h)
	eachBlock(h, f.Count, n*n*x.Count, func(worker, k int) {
		w := f.workers[worker].makeRoom(n)
		for c := range x.Count {
			b.Get(w.vector, bs, k*n, c)
			w.solve(w.vector, of(k), transposed)
			x.Set(xs, w.vector, k*n, c)
		}
	})
}

// order sets w.rows.
func (w *luWorker[T]) order(f factors[T]) {
	for i, k := range f.steps {
		w.rows[k] = int32(i)
	}
}

// solve overwrites x with the solution for the block or its transpose.
func (w *luWorker[T]) solve(x []T, f factors[T], transposed bool) {
	if f.fault != 0 {
		simd.Fill(x, num.FromReal[T](math.NaN()))
		return
	}
	w.order(f)
	n, rows, y := len(x), w.rows, w.spare
	if transposed {
		for k, i := range rows {
			column := f.entries[k*n:][:n]
			y[i] = (x[k] - dotAt(column, y, rows[:k])) * column[i]
		}
		for k, i := range slices.Backward(rows) {
			y[i] -= dotAt(f.entries[k*n:][:n], y, rows[k+1:])
		}
		copy(x, y)
		return
	}
	copy(y, x)
	for k, i := range rows {
		subtractAt(y, y[i], f.entries[k*n:][:n], rows[k+1:])
	}
	for k, i := range slices.Backward(rows) {
		column := f.entries[k*n:][:n]
		x[k] = y[i] * column[i]
		subtractAt(y, x[k], column, rows[:k])
	}
}

func dotAt[T num.Number](x, y []T, at []int32) (sum T) {
	y = y[:len(x)]
	for _, i := range at {
		sum += x[i] * y[i]
	}
	return sum
}

func subtractAt[T num.Number](y []T, a T, x []T, at []int32) {
	y = y[:len(x)]
	for _, i := range at {
		y[i] -= a * x[i]
	}
}
