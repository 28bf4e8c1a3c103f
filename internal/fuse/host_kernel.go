package fuse

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// A hostKernel is one vector operation, bound to its memory and coefficients.
type hostKernel interface {
	// bind prepares op, whose partial sums start at column.
	bind(op *Op, column int, onDevice bool)
	// run does elements lo to hi, adding to sums. Workers call it side by side.
	run(lo, hi int, sums, scratch []complex128)
	// unbind lets go of the memory, and returns the kernel's kind.
	unbind() num.Kind
}

func newHostKernel(kind num.Kind) hostKernel {
	switch kind {
	case num.Float32:
		return new(typedKernel[float32])
	case num.Float64:
		return new(typedKernel[float64])
	case num.Complex64:
		return new(typedKernel[complex64])
	default:
		return new(typedKernel[complex128])
	}
}

type typedKernel[T num.Number] struct {
	op        *Op
	column    int
	dst, x, y []T
	a, b      T
	list      [][]T
	factors   []T

	// A conversion's operands.
	scale  float64
	source []byte
}

func (k *typedKernel[T]) bind(op *Op, column int, onDevice bool) {
	v := evaluator{onDevice, op.Kind.IsComplex()}
	a := v.eval(op.A)
	k.op, k.column, k.scale = op, column, real(a)
	k.dst, k.x, k.y = view[T](op.Dst, onDevice), view[T](op.X, onDevice), view[T](op.Y, onDevice)
	k.a, k.b = num.Narrow[T](a), num.Narrow[T](v.eval(op.B))
	for _, s := range op.List {
		k.list = append(k.list, view[T](s, onDevice))
	}
	if op.Code == Convert {
		k.source = op.X.bytes(onDevice)
	}
	if op.Product != nil {
		op.Product.Bind(onDevice)
	}
	if op.Code == MultiAXPY {
		for _, factor := range view[complex128](op.Scalars, onDevice) {
			k.factors = append(k.factors, num.Narrow[T](v.apply(Mul, a, factor)))
		}
	}
}

func (k *typedKernel[T]) unbind() num.Kind {
	clear(k.list)
	*k = typedKernel[T]{list: k.list[:0], factors: k.factors[:0]}
	return num.KindOf[T]()
}

func (k *typedKernel[T]) run(lo, hi int, sums, scratch []complex128) {
	if k.op.Code.Reduces() {
		k.reduce(lo, hi, sums[k.column:])
		return
	}
	dst := k.dst[lo:hi]
	switch k.op.Code {
	case Fill:
		simd.Fill(dst, k.a)
	case Combine:
		k.combine(dst, k.x[lo:hi], lo)
	case Multiply:
		simd.Mul(dst, k.x[lo:hi], k.y[lo:hi])
	case Divide:
		simd.Div(dst, k.x[lo:hi], k.y[lo:hi])
	case Reciprocal:
		k.reciprocal(dst, k.x[lo:hi], num.Cast[T](scratch)[:len(dst)])
	case Conjugate:
		simd.Conj(dst, k.x[lo:hi])
	case Modulus:
		simd.Abs(dst, k.x[lo:hi])
	case SquareRoot:
		simd.Sqrt(dst, k.x[lo:hi])
	case Maximum:
		choose(1, dst, k.x[lo:hi], k.y[lo:hi])
	case Minimum:
		choose(-1, dst, k.x[lo:hi], k.y[lo:hi])
	case Convert:
		k.convert(dst, lo)
	case MultiAXPY:
		simd.MultiAXPY(dst, k.factors, k.list, lo)
	case Apply:
		k.apply(dst, lo, scratch)
	}
}

func (k *typedKernel[T]) combine(dst, x []T, lo int) {
	switch {
	case k.op.Y.Buffer != nil:
		simd.Combine(dst, k.a, x, k.b, k.y[lo:lo+len(dst)])
	case k.op.A != nil:
		simd.Scale(dst, k.a, x)
	default:
		copy(dst, x)
	}
}

func (k *typedKernel[T]) apply(dst []T, lo int, scratch []complex128) {
	rows, plain := dst, k.op.A == nil && k.op.Y.Buffer == nil
	if !plain {
		rows = num.Cast[T](scratch)[:len(dst)]
	}
	if k.op.Product.Rows(num.Cast[byte](rows), num.Cast[byte](k.x), lo); k.op.Border != nil {
		k.op.Border.Add(num.Cast[byte](rows), lo)
	}
	if !plain {
		k.combine(dst, rows, lo)
	}
}

func (k *typedKernel[T]) convert(dst []T, lo int) {
	if parts := lo * k.op.Kind.Parts(); k.op.Kind.IsSingle() {
		convertParts(num.Cast[float32](dst), k.scale, num.Cast[float64](k.source)[parts:])
	} else {
		convertParts(num.Cast[float64](dst), k.scale, num.Cast[float32](k.source)[parts:])
	}
}

func convertParts[To, From float32 | float64](dst []To, scale float64, x []From) {
	for i, part := range x[:len(dst)] {
		dst[i] = To(scale * float64(part))
	}
}

func (k *typedKernel[T]) reciprocal(dst, x, quotients []T) {
	simd.Fill(quotients, 1)
	if simd.Div(quotients, quotients, x); k.op.A != nil && !num.IsFinite(simd.Sum(quotients)) {
		for i, value := range x {
			if !num.IsFinite(quotients[i]) && num.IsFinite(value) {
				quotients[i] = k.a
			}
		}
	}
	copy(dst, quotients)
}

// choose takes the operand whose real part, times sign, is larger or NaN.
func choose[T num.Number](sign float64, dst, x, y []T) {
	for i := range dst {
		if left := num.Real(x[i]); sign*left >= sign*num.Real(y[i]) || math.IsNaN(left) {
			dst[i] = x[i]
		} else {
			dst[i] = y[i]
		}
	}
}

func (k *typedKernel[T]) reduce(lo, hi int, sums []complex128) {
	switch k.op.Code {
	case Dot:
		sums[0] += simd.Dot(k.x[lo:hi], k.y[lo:hi])
	case DotU:
		sums[0] += simd.DotU(k.x[lo:hi], k.y[lo:hi])
	case Sum:
		sums[0] += simd.Sum(k.x[lo:hi])
	case Norm1:
		sums[0] += complex(simd.SumAbs(k.x[lo:hi]), 0)
	case NormInf:
		sums[0] = complex(max(real(sums[0]), simd.MaxAbs(k.x[lo:hi])), 0)
	case Norm2:
		addSquares(sums, k.x[lo:hi])
	case MultiDot:
		simd.MultiDot(sums[:len(k.list)], k.list, lo, k.y[lo:hi])
	}
}

// addSquares adds the ordinary squares to sums[0], and the small and large ones to the two parts
// of sums[1]. It sorts whole tiles, since beside a tile's largest square the lost ones do not count.
func addSquares[T num.Number](sums []complex128, x []T) {
	squares := simd.SumSquares(x)
	switch {
	case squares > largeAbove*largeAbove:
		sums[1] += complex(0, scaledSquares(x, 1/rescale))
	case squares < smallBelow*smallBelow && simd.MaxAbs(x) != 0:
		sums[1] += complex(scaledSquares(x, rescale), 0)
	default:
		sums[0] += complex(squares, 0)
	}
}

func scaledSquares[T num.Number](x []T, scale float64) (sum float64) {
	for _, value := range x {
		z := num.Widen(value)
		re, im := real(z)*scale, imag(z)*scale
		sum += re*re + im*im
	}
	return sum
}
