package simd

import (
	"math"
	"math/cmplx"

	"github.com/tandem-linalg/tandem/internal/num"
)

// Conj sets dst to the conjugates of x.
func Conj[T num.Number](dst, x []T) {
	checkLengths("Conj", len(dst), len(x), len(x))
	kind, n := num.KindOf[T](), head(len(dst), Lanes[T]())
	if !kind.IsComplex() {
		copy(dst, x)
		return
	}
	keep, flip := [2]uint64{math.MaxUint64, math.MaxUint64}, [2]uint64{0, 1 << 63}
	if kind.IsSingle() {
		flip[0] = flip[1]
	}
	if n > 0 {
		maskAVX2(n*sizeOf[T](), base(dst), base(x), &keep, &flip)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = num.Conj(x[i])
	}
}

// Abs sets dst to the moduli of x.
func Abs[T num.Number](dst, x []T) {
	checkLengths("Abs", len(dst), len(x), len(x))
	kind, n := num.KindOf[T](), head(len(dst), Lanes[T]())
	if keep := uint64(math.MaxInt64); n > 0 && kind.IsComplex() {
		moduliAVX2(int(kind-num.Complex64), n*sizeOf[T](), base(dst), base(x))
	} else if n > 0 {
		if kind.IsSingle() {
			keep &^= 1 << 31
		}
		maskAVX2(n*sizeOf[T](), base(dst), base(x), &[2]uint64{keep, keep}, new([2]uint64))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = num.FromReal[T](num.Abs(x[i]))
	}
}

// Sqrt sets dst to the principal square roots of x.
func Sqrt[T num.Number](dst, x []T) {
	checkLengths("Sqrt", len(dst), len(x), len(x))
	if num.KindOf[T]().IsComplex() {
		for i, z := range x {
			dst[i] = num.Narrow[T](cmplx.Sqrt(num.Widen(z)))
		}
		return
	}
	n := head(len(dst), Lanes[T]())
	if n > 0 {
		sqrtAVX2(kindOf[T](), n*sizeOf[T](), base(dst), base(x))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = num.FromReal[T](math.Sqrt(num.Real(x[i])))
	}
}
