package dense

import (
	"math"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// conjugate conjugates x in place.
func conjugate[T num.Number](x []T) {
	switch num.KindOf[T]() {
	case num.Complex64:
		negateOdd(num.Cast[float32](x))
	case num.Complex128:
		negateOdd(num.Cast[float64](x))
	}
}

func negateOdd[R float32 | float64](parts []R) {
	for i := 1; i < len(parts); i += 2 {
		parts[i] = -parts[i]
	}
}

// divide sets dst = x/d, through the reciprocal unless that overflows.
func divide[T num.Number](dst, x []T, d T) {
	if r := 1 / d; num.IsFinite(r) {
		simd.Scale(dst, r, x)
		return
	}
	for i, v := range x {
		dst[i] = v / d
	}
}

// largest returns the first index of the largest entry of x, and its size. As in LAPACK, the size
// of a complex number is |Re| + |Im|. NaN counts as larger than any number.
func largest[T num.Number](x []T) (index int, size float64) {
	switch num.KindOf[T]() {
	case num.Float32:
		return largestReal(num.Cast[float32](x))
	case num.Float64:
		return largestReal(num.Cast[float64](x))
	case num.Complex64:
		return largestComplex(num.Cast[[2]float32](x))
	default:
		return largestComplex(num.Cast[[2]float64](x))
	}
}

// Without its sign, a float's bits order it by size and put NaN last.
func sizeBits(x float64) uint64 { return math.Float64bits(x) << 1 }

func largestReal[R float32 | float64](x []R) (index int, size float64) {
	var top uint64
	for i := range x {
		bits := uint64(*(*uint32)(unsafe.Pointer(&x[i]))) << 33
		if unsafe.Sizeof(x[i]) == 8 {
			bits = sizeBits(float64(x[i]))
		}
		if bits > top {
			index, top = i, bits
		}
	}
	if top == 0 {
		return 0, 0
	}
	return index, math.Abs(float64(x[index]))
}

func largestComplex[R float32 | float64](x [][2]R) (index int, size float64) {
	var top uint64
	for i, z := range x {
		if bits := sizeBits(math.Abs(float64(z[0])) + math.Abs(float64(z[1]))); bits > top {
			index, top = i, bits
		}
	}
	return index, math.Float64frombits(top >> 1)
}

// Norm returns ‖x‖₂, also where its square is out of range.
func Norm[T num.Number](x []T) float64 {
	if squares := simd.SumSquares(x); squares > 0x1p-900 && squares < 0x1p900 {
		return math.Sqrt(squares)
	}
	length := 0.0
	for _, v := range x {
		length = math.Hypot(length, num.Abs(v))
	}
	return length
}

func conjugated[T num.Number](v T, conj bool) T {
	if conj {
		return num.Conj(v)
	}
	return v
}
