package simd

//go:generate go run -C asm ./sparse -out ../sparse_amd64.s -stubs ../sparse_amd64.go -pkg simd

import (
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/num"
)

// The kernels in this file trust every index that they are given.

// MaxHeight is the most rows that share an index in SliceProducts.
const MaxHeight = 4

// RowProducts sets the first elements of dst to the products of compressed rows with x, and returns
// how many. It stops at rows that end within a vector of the end of colIndex, all of whose entries
// must lie in x, and does nothing unless Accelerated.
func RowProducts[T num.Number](dst []T, rowStart, colIndex []int32, values, x []T) int {
	n := rowsForVectors(rowStart[:len(dst)+1], values[:len(colIndex)])
	if n > 0 {
		rowsAVX2(kindOf[T](), n, base(dst), &rowStart[0], &colIndex[0], base(values), base(x))
	}
	return n
}

// rowsForVectors returns how many of the first rows a kernel may read past by a vector.
func rowsForVectors[T num.Number](rowStart []int32, values []T) int {
	if !Accelerated() {
		return 0
	}
	n := len(rowStart) - 1
	for n > 0 && int(rowStart[n]) > len(values)-Lanes[T]() {
		n--
	}
	return n
}

// LargestRowSum returns the bits of the largest sum of moduli in the first n compressed rows. It stops
// as [RowProducts] does, and takes no row unless T is float64.
func LargestRowSum[T num.Number](rowStart []int32, values []T) (bits uint64, n int) {
	if n = rowsForVectors(rowStart, values); n == 0 || num.KindOf[T]() != num.Float64 {
		return 0, 0
	}
	return largestRowSumAVX2(n, &rowStart[0], &num.Cast[float64](values)[0]), n
}

// shortRow is the mean length up to which substitution is faster an entry at a time.
const shortRow = 5

// Substitute sets x[order[r]] = (b[order[r]] − row r times x)·reciprocals[r] for each r in turn, with
// no scaling if reciprocals is nil, and reports whether it has. It needs Accelerated and a real T.
// colIndex and values go on for Lanes entries past the last row.
func Substitute[T num.Number](x, b []T, order, rowStart, colIndex []int32, values, reciprocals []T) bool {
	if !Accelerated() || num.KindOf[T]().IsComplex() || len(order) == 0 {
		return false
	}
	variant := min(1, len(reciprocals))
	if len(colIndex) <= shortRow*len(x) {
		variant += 2
	}
	substituteAVX2(kindOf[T](), variant, len(order), &order[0], &rowStart[0], &colIndex[0], base(values), base(reciprocals), base(x), base(b))
	return true
}

// SliceProducts multiplies count > 0 slices by x and reports whether any result is NaN. It needs
// Accelerated.
//
// A slice has Lanes lanes, each of height consecutive rows with the same columns. In stream it is
// its width, then each lane's first row in dst, then width × Lanes indices into x, each of one word
// or, if wide, of two with the low one first. In values it is width × height × Lanes elements.
func SliceProducts[T num.Number](dst []T, count, height int, wide bool, stream []uint16, values, x []T) (nan bool) {
	variant := 0
	if wide {
		variant = 1
	}
	return slicesAVX2(kindOf[T](), height, variant, count, base(dst), &stream[0], base(values), base(x))
}

// A Diagonal says where a stencil's row i finds one entry.
type Diagonal struct {
	Column int // it multiplies x[Column+i]
	Values int // it is values[Values+i]
	Steps  int // if mirrored and there are steps, steps[Steps+i·parts+p] is added to the bits of its p-th real part
}

// Strip returns the number of rows that StencilProducts takes at a time.
func Strip[T num.Number]() int { return 4 * Lanes[T]() << (widened(kindOf[T]()) / 4) }

// StencilProducts multiplies rows lo onward of some diagonals by x. It stores the results in dst, a
// positive number of whole strips, or adds them to it, and reports whether dst then holds a NaN. It
// needs Accelerated.
func StencilProducts[T num.Number](dst []T, add bool, lo int, mirrored, stored []Diagonal, values []T, steps []int8, x []T) (nan bool) {
	return diagonalsAVX(widened(kindOf[T]()), len(dst)/Strip[T](), lo, add, len(steps) > 0, num.Cast[byte](mirrored), num.Cast[byte](stored),
		base(dst), base(values), base(x), unsafe.SliceData(steps))
}
