package coarsen

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed invert.cu
var invertKernels string

// MaxDense is the most rows that [Invert] takes.
const MaxDense = 1024

// diagonalBias favours pivots on the diagonal, which keep a Hermitian matrix so.
const diagonalBias = 8

// NewDense returns a matrix that has all n × n entries, for [Invert] to set.
func NewDense[T num.Number](w *work.Work, n int) *Matrix[T] {
	return inBlocks[T](w, csr.Pattern{Rows: n, Cols: n, Start: work.NewArray[int32](w, n+1), Index: work.NewArray[int32](w, n*n)}, 1, 1)
}

// Invert sets g to the inverse of a or, if a is singular, to a matrix with aga = a. It is Gauss-Jordan
// elimination with partial pivoting, on rows and columns scaled by their mass, which skips a column
// that holds only noise. It returns the ∞-norm of the scaled inverse, and how many columns with mass it skipped.
func Invert[T num.Number](w *work.Work, g, a *Matrix[T], mass *device.Array[float64]) (norm float64, nullity int) {
	n, noise := a.Rows, Noise[T]()
	tableau, found := work.NewArray[T](w, n*n), work.NewArray[int32](w, 2)
	defer work.Free(tableau)
	w.Run(1, 1, work.Step("AMGInvert", kernel[T](invertKernels, "invert"), func(h device.Host, _, _ int) {
		m, inverse, t, found := a.On(h), g.On(h), tableau.On(h), found.On(h)
		scales := make([]T, n)
		for i, mass := range mass.On(h) {
			if mass != 0 {
				scales[i] = num.FromReal[T](1 / math.Sqrt(mass))
			}
		}
		clear(t)
		for i := range n {
			columns, values := work.Row(m, i)
			for k, j := range columns {
				t[i*n+int(j)] = scales[i] * values[k] * scales[j]
			}
		}
		rowOf, columnOf := eliminate(t, n, noise)
		clear(found)
		inverse.RowStart[0] = 0
		for i := range n {
			sum := 0.0
			for j := range n {
				var v T
				if rowOf[i] >= 0 && columnOf[j] >= 0 {
					v = t[rowOf[i]*n+columnOf[j]]
				}
				inverse.ColIndex[i*n+j], inverse.Values[i*n+j], sum = int32(j), scales[i]*v*scales[j], sum+modulus(v)
			}
			inverse.RowStart[i+1] = int32((i + 1) * n)
			found[0], found[1] = max(found[0], work.Rank(sum)), found[1]+work.Count(rowOf[i] < 0 && scales[i] != 0)
		}
	}), work.OnBlocks(1), []work.Param{work.Int(n), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.In(mass), work.Float(noise), work.Float(diagonalBias),
		work.Out(tableau), work.Out(g.Start), work.Out(g.Index), work.Out(g.Values), work.InOut(found)})
	results := w.Read(found)
	return work.Ranked(results[0]), int(results[1])
}

// eliminate exchanges each unknown of y = t·x for one of y's elements. It returns the row of each
// column's pivot and the column of each row's, or -1.
func eliminate[T num.Number](t []T, n int, noise float64) (rowOf, columnOf []int) {
	rowOf, columnOf = make([]int, n), make([]int, n)
	for i := range n {
		rowOf[i], columnOf[i] = -1, -1
	}
	for c := range n {
		p, best := -1, 0.0
		for i := range n {
			size := modulus(t[i*n+c])
			if merit := size * float64(1+(diagonalBias-1)*work.Count(i == c)); columnOf[i] < 0 && size > noise && merit > best {
				p, best = i, merit
			}
		}
		if p < 0 {
			continue
		}
		rowOf[c], columnOf[p] = p, c
		pivotRow, reciprocal := t[p*n:][:n], 1/t[p*n+c]
		simd.Scale(pivotRow, -reciprocal, pivotRow)
		pivotRow[c] = reciprocal
		for i := range n {
			if other, factor := t[i*n:][:n], t[i*n+c]; i != p && factor != 0 {
				other[c] = 0
				simd.Combine(other, factor, pivotRow, 1, other)
			}
		}
	}
	return rowOf, columnOf
}
