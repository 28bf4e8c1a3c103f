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
	switch keep := uint64(math.MaxInt64); {
	case kind == num.Complex64:
		moduli(num.Cast[[2]float32](dst), num.Cast[[2]float32](x))
		return
	case kind == num.Complex128:
		moduli(num.Cast[[2]float64](dst), num.Cast[[2]float64](x))
		return
	case n > 0:
		if kind.IsSingle() {
			keep &^= 1 << 31
		}
		maskAVX2(n*sizeOf[T](), base(dst), base(x), &[2]uint64{keep, keep}, new([2]uint64))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = num.FromReal[T](math.Abs(num.Real(x[i])))
	}
}

func moduli[R float32 | float64](dst, x [][2]R) {
	for i, z := range x {
		re, im := float64(z[0]), float64(z[1])
		modulus := math.Sqrt(re*re + im*im)
		if outOfRange(modulus) || math.IsNaN(modulus) {
			modulus = math.Hypot(re, im)
		}
		dst[i] = [2]R{R(modulus)}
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
