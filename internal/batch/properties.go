package batch

import (
	"cmp"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// inspect calls look with the factors of every block, none of which has failed, on the host's workers.
func (f *LU[T]) inspect(event string, look func(w *luWorker[T], k int, f factors[T])) error {
	q := f.entries.Queue()
	q.Run(device.Task{Event: event, Side: device.CPU, Operands: f.in(), Host: func(h device.Host) error {
		of := f.onHost(h)
		eachBlock(h, f.Count, f.Order*f.Order, func(worker, k int) {
			w := f.workers[worker].makeRoom(f.Order)
			w.order(of(k))
			look(w, k, of(k))
		})
		return nil
	}})
	return q.Err()
}

// LogDet returns the determinant of the whole matrix. Every block must have factors.
func (f *LU[T]) LogDet() (dense.LogDet, error) {
	each, all := make([]dense.LogDet, f.Count), dense.LogDet{Phase: 1}
	err := f.inspect("MatLogDet", func(w *luWorker[T], k int, f factors[T]) {
		det := dense.LogDet{Phase: 1}
		for j, i := range w.rows {
			det.Multiply(1 / num.Widen(f.entries[j*len(w.rows)+int(i)]))
		}
		for j := range w.rows { // sorting the rows shows the sign of their order
			for i := w.rows[j]; int(i) != j; i = w.rows[j] {
				w.rows[j], w.rows[i], det.Phase = w.rows[i], i, -det.Phase
			}
		}
		each[k] = det
	})
	for _, det := range each {
		all.Multiply(det.Phase)
		all.LogAbs += det.LogAbs
	}
	return all, err
}

// Condition estimates ‖A‖₁·‖A⁻¹‖₁ for the whole matrix. Every block must have factors.
func (f *LU[T]) Condition() (float64, error) {
	norms, inverseNorms, errs := make([]float64, f.Count), make([]float64, f.Count), make([]error, f.Count)
	err := f.inspect("MatCondition", func(w *luWorker[T], k int, f factors[T]) {
		norms[k] = w.norm(f)
		inverseNorms[k], errs[k] = dense.EstimateInverseNorm(len(w.rows), func(x []T) error {
			w.solve(x, f, false)
			return nil
		}, func(x []T) error {
			conjugate(x)
			w.solve(x, f, true)
			conjugate(x)
			return nil
		})
	})
	return slices.Max(norms) * slices.Max(inverseNorms), cmp.Or(err, cmp.Or(errs...))
}

// norm multiplies the factors out, since the block itself may have changed.
func (w *luWorker[T]) norm(f factors[T]) (norm float64) {
	n, product := len(w.rows), w.vector
	for k := range n {
		clear(product)
		for j, i := range w.rows[:k+1] {
			u := f.entries[k*n+int(i)]
			if j == k {
				u = 1 / u
			}
			product[i] += u
			subtractAt(product, -u, f.entries[j*n:][:n], w.rows[j+1:])
		}
		norm = max(norm, simd.SumAbs(product))
	}
	return norm
}

func conjugate[T num.Number](x []T) {
	for i, v := range x {
		x[i] = num.Conj(v)
	}
}
