package simd

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
)

// wideLanes is the number of reals that a reduction takes at a time, each widened to a double.
const wideLanes = 8

// products holds Σ re·re, Σ im·im, Σ re·im and Σ im·re over two complex vectors. For real ones,
// the first two add up to the dot product.
type products = [4]float64

// Dot returns xᴴy.
func Dot[T num.Number](x, y []T) complex128 {
	checkLengths("Dot", len(x), len(y), len(y))
	var p [sweepWidth]products
	sweepProducts(&p, [][]T{x}, 0, y)
	return conjugated(&p[0])
}

// DotU returns xᵀy.
func DotU[T num.Number](x, y []T) complex128 {
	if !num.KindOf[T]().IsComplex() {
		return Dot(x, y)
	}
	checkLengths("DotU", len(x), len(y), len(y))
	var p [sweepWidth]products
	sweepProducts(&p, [][]T{x}, 0, y)
	return complex(p[0][0]-p[0][1], p[0][2]+p[0][3])
}

// MultiDot adds xs[j][lo:lo+len(y)]ᴴy to out[j].
func MultiDot[T num.Number](out []complex128, xs [][]T, lo int, y []T) {
	checkLengths("MultiDot", len(out), len(xs), len(xs))
	for j := 0; j < len(xs); j += sweepWidth {
		var p [sweepWidth]products
		for i := range sweepProducts(&p, xs[j:], lo, y) {
			out[j+i] += conjugated(&p[i])
		}
	}
}

func conjugated(p *products) complex128 { return complex(p[0]+p[1], p[2]-p[3]) }

// sweepProducts fills p, which is zero, for as many of xs as it holds, and returns their number.
func sweepProducts[T num.Number](p *[sweepWidth]products, xs [][]T, lo int, y []T) int {
	kind := num.KindOf[T]()
	starts, count := windows(xs, lo, len(y))
	n := wideHead(kind, len(y))
	if n > 0 {
		multiDotAVX(widened(int(kind)), n*sizeOf[T](), count, p, &starts, base(y))
	}
	for j := 0; j < count && n < len(y); j++ {
		x, y := xs[j][lo+n:lo+len(y)], y[n:]
		if kind.IsSingle() {
			addProducts(&p[j], num.Cast[float32](x), num.Cast[float32](y), kind.IsComplex())
		} else {
			addProducts(&p[j], num.Cast[float64](x), num.Cast[float64](y), kind.IsComplex())
		}
	}
	return count
}

func addProducts[R float32 | float64](p *products, x, y []R, paired bool) {
	rr, ii, ri, ir := p[0], p[1], p[2], p[3]
	for ; len(x) >= 2 && len(y) >= 2; x, y = x[2:], y[2:] {
		rr += float64(x[0]) * float64(y[0])
		ii += float64(x[1]) * float64(y[1])
		if paired {
			ri += float64(x[0]) * float64(y[1])
			ir += float64(x[1]) * float64(y[0])
		}
	}
	if len(x) > 0 {
		rr += float64(x[0]) * float64(y[0])
	}
	*p = products{rr, ii, ri, ir}
}

// wideHead returns how many of n elements are left to a reduction in assembly.
func wideHead(kind num.Kind, n int) int {
	if kind.IsComplex() {
		return head(n, wideLanes/2)
	}
	return head(n, wideLanes)
}

// Sum returns Σx[i].
func Sum[T num.Number](x []T) complex128 {
	even, odd := reduce(sumOp, x)
	if num.KindOf[T]().IsComplex() {
		return complex(even, odd)
	}
	return complex(even+odd, 0)
}

// SumSquares returns Σ|x[i]|².
func SumSquares[T num.Number](x []T) float64 {
	even, odd := reduce(sumSquaresOp, x)
	return even + odd
}

// SumAbs returns Σ|x[i]|.
func SumAbs[T num.Number](x []T) float64 {
	even, odd := reduce(sumAbsOp, x)
	return even + odd
}

// MaxAbs returns the largest |x[i]|, or NaN if any part of x is NaN.
func MaxAbs[T num.Number](x []T) float64 {
	even, odd := reduce(maxAbsOp, x)
	return max(even, odd)
}

// A reduction is numbered as in the generator.
type reduction int

const (
	sumOp reduction = iota
	sumSquaresOp
	sumAbsOp
	maxAbsOp
)

func (op reduction) add(result, v float64) float64 {
	switch op {
	case sumOp:
		return result + v
	case sumSquaresOp:
		return result + v*v
	case sumAbsOp:
		return result + math.Abs(v)
	default:
		return max(result, math.Abs(v))
	}
}

// reduce applies op to the even and the odd reals of x apart, or to the moduli of a complex x if
// op needs them.
func reduce[T num.Number](op reduction, x []T) (even, odd float64) {
	kind := num.KindOf[T]()
	moduli := kind.IsComplex() && (op == sumAbsOp || op == maxAbsOp)
	var results [2]float64
	if n := wideHead(kind, len(x)); n > 0 {
		reduceAVX2(int(kind), n*sizeOf[T](), int(op), &results, base(x))
		if moduli && op == maxAbsOp {
			results[0] = math.Sqrt(results[0])
		}
		if moduli && outOfRange(results[0]) {
			results[0], n = 0, 0
		}
		if moduli {
			results[1] = 0
		}
		x = x[n:]
	}
	if kind.IsSingle() {
		return reduceReals(op, results[0], results[1], num.Cast[float32](x), moduli)
	}
	return reduceReals(op, results[0], results[1], num.Cast[float64](x), moduli)
}

// outOfRange reports whether squares may have overflowed or underflowed on the way to a modulus or
// a sum of them. It is false of NaN, which Hypot would lose beside an infinity.
func outOfRange(modulus float64) bool { return modulus < 0x1p-450 || modulus > math.MaxFloat64 }

func reduceReals[R float32 | float64](op reduction, even, odd float64, x []R, moduli bool) (float64, float64) {
	for ; len(x) >= 2; x = x[2:] {
		re, im := float64(x[0]), float64(x[1])
		if !moduli {
			even, odd = op.add(even, re), op.add(odd, im)
			continue
		}
		modulus := math.Sqrt(re*re + im*im)
		if outOfRange(modulus) {
			modulus = math.Hypot(re, im)
		}
		even = op.add(even, modulus)
	}
	if len(x) > 0 {
		even = op.add(even, float64(x[0]))
	}
	return even, odd
}
