package csr_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// layout returns a block with no values yet, and the length of its array.
func layout[T num.Number](rows, cols int, rowMajor bool, padding int) (csr.Block[T], int) {
	if rowMajor {
		return csr.Block[T]{Rows: rows, Cols: cols, RowStride: cols + padding, ColStride: 1}, max(0, rows*(cols+padding)-padding)
	}
	return csr.Block[T]{Rows: rows, Cols: cols, RowStride: 1, ColStride: rows + padding}, max(0, cols*(rows+padding)-padding)
}

func TestTimesBlock(t *testing.T) {
	conform.EachType(t, testTimesBlock[float32], testTimesBlock[float64], testTimesBlock[complex64], testTimesBlock[complex128])
}

func testTimesBlock[T num.Number](t *testing.T, target conform.Target) {
	q, r, hub := target.Open(t), conform.Rand(11), bySpeed(target, 1700, 15_000)
	nan, trial := num.FromReal[T](math.NaN()), 0
	for _, a := range []sparse.CSR[T]{
		conform.Scattered[T](r, 0, 3, 2), conform.Scattered[T](r, 3, 0, 2),
		conform.Scattered[T](r, bySpeed(target, 70, 3000), 900, 9), conform.Scattered[T](r, 11, 300, 150),
		conform.Scattered[T](r, 40, bySpeed(target, 50, 70_000), 9), // the host first gathers x by rows
		withHubs[T](r, 8, 1100, 0, 512, 1024, 0, 511, 513, 1100),
		withHubs[T](r, 300, hub, 3, 2, 15, 16, 100, hub, 600, 511),
	} {
		a.Values = smallIntegers[T](r, len(a.Values))
		for i := range a.Rows {
			slices.Reverse(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]])
		}
		A := csr.Adopt(q, a.Clone(), target.Side())
		for _, cols := range []int{0, 1, 2, 3, 4, 7, 8, 13, 16, 20, 64, 67} {
			if a.Cols*cols > 1<<20 {
				continue
			}
			for _, rowMajor := range []bool{false, true} {
				if trial++; target == conform.Emulated && cols > 13 && a.Rows > 100 && !rowMajor {
					continue
				}
				X, xLength := layout[T](a.Cols, cols, rowMajor, []int{0, 1, 4}[r.IntN(3)])
				Y, yLength := layout[T](a.Rows, cols, r.IntN(2) == 0, r.IntN(3))
				x, y, scalars := smallIntegers[T](r, xLength), smallIntegers[T](r, yLength), smallIntegers[T](r, 2)
				alpha, beta := scalars[0]+4, scalars[1]+4
				if trial%3 == 0 {
					beta = 0
				}
				if trial%2 == 0 && r.IntN(2) == 0 {
					alpha, beta = 1, 0
				}
				if trial%11 == 0 {
					alpha, x = 0, slices.Repeat([]T{nan}, xLength)
				}
				want := slices.Clone(y)
				for i := range a.Rows {
					for c := range cols {
						var sum T
						for k := a.RowStart[i]; k < a.RowStart[i+1] && alpha != 0; k++ {
							sum += a.Values[k] * x[int(a.ColIndex[k])*X.RowStride+c*X.ColStride]
						}
						at := i*Y.RowStride + c*Y.ColStride
						if want[at] = alpha*sum + beta*y[at]; beta == 0 {
							y[at] = nan
						}
					}
				}
				X.Values, Y.Values = arrayOf(q, x), arrayOf(q, y)
				A.TimesBlock(Y, alpha, X, beta)
				sameElements(t, fmt.Sprintf("%d × %d: y %+v, α %v, x %+v, β %v", a.Rows, a.Cols, Y, alpha, X, beta), contents(t, Y.Values), want)
				conform.Must(t, device.Close(X.Values, Y.Values))
			}
		}
	}
}

func TestWrongShapesOfProductsPanic(t *testing.T) {
	q := conform.Host.Open(t)
	A := csr.Adopt(q, conform.Scattered[float64](conform.Rand(12), 3, 4, 2), device.CPU)
	conform.Panics(t, func() { _, _ = csr.Times(A, A) }, "csr.Times", "3 × 4")
	conform.Panics(t, func() { _ = csr.Retimes(A, A, A) }, "csr.Retimes", "3 × 4")
	short := csr.Block[float64]{Rows: 4, Cols: 2, RowStride: 2, ColStride: 1, Values: device.NewArray[float64](q, 7, "x")}
	y := csr.Block[float64]{Rows: 3, Cols: 2, RowStride: 2, ColStride: 1, Values: device.NewArray[float64](q, 6, "y")}
	conform.Panics(t, func() { A.TimesBlock(y, 1, short, 0) }, "csr.TimesBlock", "4 × 2 in 7")
}
