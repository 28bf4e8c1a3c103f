package sparse

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// MulRows sets dst[i] to the product of row lo+i of a with x, which dst does not overlap. Columns
// may be unsorted or repeated, but a must be valid: its indices are not checked.
func MulRows[T num.Number](dst []T, a *CSR[T], x []T, lo int) {
	checkProduct(dst, a, x, lo)
	rowStart, entries := a.RowStart[lo:lo+len(dst)+1], a.RowStart[a.Rows]
	done := simd.RowProducts(dst, rowStart, a.ColIndex[:entries], a.Values[:entries], x)
	mulRowsPlain(dst[done:], a, x, lo+done)
}

func mulRowsPlain[T num.Number](dst []T, a *CSR[T], x []T, lo int) {
	for i := range dst {
		first, end := a.RowStart[lo+i], a.RowStart[lo+i+1]
		values := a.Values[first:end]
		var sum T
		for k, j := range a.ColIndex[first:end] {
			sum += values[k] * x[j]
		}
		dst[i] = sum
	}
}

// MulRoundedRows is [MulRows] from row 0, for a double-precision T and values in single precision.
// A complex value is two of those.
func MulRoundedRows[T num.Number](dst []T, rowStart, colIndex []int32, values []float32, x []T) {
	if num.KindOf[T]().IsComplex() {
		mulRoundedComplex(num.Cast[complex128](dst), rowStart, colIndex, num.Cast[complex64](values), num.Cast[complex128](x))
	} else {
		mulRoundedReal(num.Cast[float64](dst), rowStart, colIndex, values, num.Cast[float64](x))
	}
}

// Go has no conversion that serves both real and complex type parameters, so there are two loops.

func mulRoundedReal(dst []float64, rowStart, colIndex []int32, values []float32, x []float64) {
	for i := range dst {
		columns, sum := colIndex[rowStart[i]:rowStart[i+1]], 0.0
		for k, v := range values[rowStart[i]:][:len(columns)] {
			sum += float64(v) * x[columns[k]]
		}
		dst[i] = sum
	}
}

func mulRoundedComplex(dst []complex128, rowStart, colIndex []int32, values []complex64, x []complex128) {
	for i := range dst {
		dst[i] = 0
		for k := rowStart[i]; k < rowStart[i+1]; k++ {
			dst[i] += complex128(values[k]) * x[colIndex[k]]
		}
	}
}

func checkProduct[T num.Number](dst []T, a *CSR[T], x []T, lo int) {
	if lo < 0 || lo+len(dst) > a.Rows || len(x) < a.Cols {
		panic(fmt.Sprintf("sparse: MulRows: rows %d to %d of a %d × %d matrix times %d elements", lo, lo+len(dst), a.Rows, a.Cols, len(x)))
	}
}

// AddRows adds to dst the products of compressed rows with x. It is for rows that are short or empty.
func AddRows[T num.Number](dst []T, rowStart, colIndex []int32, values, x []T) {
	k := rowStart[0]
	for i, end := range rowStart[1 : len(dst)+1] {
		sum := dst[i]
		for ; k < end; k++ {
			sum += values[k] * x[colIndex[k]]
		}
		dst[i] = sum
	}
}
