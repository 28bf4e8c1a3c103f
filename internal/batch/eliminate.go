package batch

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// factor fills f, and returns its fault.
func (w *luWorker[T]) factor(f factors[T], a sparse.CSR[T], zeroPivot float64) int32 {
	n, pivots := a.Rows, w.rows
	clear(f.entries)
	for i := range n {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			f.entries[int(a.ColIndex[k])*n+i] = a.Values[k]
		}
		f.steps[i] = int32(i)
	}
	if at, ok := errors.AsType[*dense.PivotError](dense.LU(nil, dense.Matrix[T]{Data: f.entries, Rows: n, Cols: n, RowStride: 1, ColStride: n}, pivots)); ok {
		return faultCode(n, at.Index, at.Fault == dense.ErrNotFinite)
	}
	for k := range n {
		column := f.entries[k*n:][:n]
		column[k] = 1 / column[k]
		limit := zeroPivot * size(column[k])
		if !num.IsFinite(column[k]) {
			return faultCode(n, k, false)
		}
		if 4*limit*simd.MaxAbs(column) < 1 {
			continue
		}
		for j, above := range column[:k] {
			if limit*size(f.entries[j*n+k])*size(above) >= 1 {
				return faultCode(n, k, false)
			}
		}
	}
	for k := n - 1; k >= 0; k-- {
		if i := int(pivots[k]) - 1; i != k {
			f.steps[i], f.steps[k] = f.steps[k], f.steps[i]
			for at := 0; at < n*n; at += n {
				f.entries[at+i], f.entries[at+k] = f.entries[at+k], f.entries[at+i]
			}
		}
	}
	return 0
}
