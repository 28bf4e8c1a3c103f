// Package simd holds the host's inner loops: assembly where the processor has the instructions,
// chosen at run time, over portable Go that is both the fallback and the oracle of the tests.
//
// The vector kernels take any length and alignment and allocate nothing. A destination may be
// exactly the same slice as an input, but may not overlap one in any other way. NaN and Inf
// propagate, even through a zero factor. Reductions accumulate in double precision, in an order
// that depends on the sizes alone.
package simd

//go:generate go run -C asm ./vector -out ../vector_amd64.s -stubs ../vector_amd64.go -pkg simd

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/tandem-linalg/tandem/internal/num"
)

const (
	vectorBytes = 32
	// sweepWidth is the most vectors that one call of a multi-vector kernel takes.
	sweepWidth = 4
)

// Accelerated reports whether the vector and sparse kernels run in assembly.
func Accelerated() bool { return cpu.X86.HasAVX2 && cpu.X86.HasFMA }

// widened returns the kernel for a kind, among those that have the real ones in AVX-512 too.
func widened(kind int) int {
	if kind < int(num.Complex64) && cpu.X86.HasAVX512DQ {
		return kind + 4
	}
	return kind
}

// Lanes returns the number of elements in a register of AVX2.
func Lanes[T num.Number]() int { return vectorBytes / sizeOf[T]() }

// Fill sets every element of dst to a.
func Fill[T num.Number](dst []T, a T) {
	n := head(len(dst), Lanes[T]())
	if n > 0 {
		fillAVX2(kindOf[T](), n*sizeOf[T](), base(dst), address(&a))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = a
	}
}

// Scale sets dst = a·x. A complex factor with no imaginary part acts as a real one.
func Scale[T num.Number](dst []T, a T, x []T) {
	checkLengths("Scale", len(dst), len(x), len(x))
	n := head(len(dst), 2*Lanes[T]())
	if n > 0 {
		scaleAVX(widened(kindFor(a, a)), n*sizeOf[T](), base(dst), address(&a), base(x))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = times(a, x[i])
	}
}

// Combine sets dst = a·x + b·y. A complex factor with no imaginary part acts as a real one.
func Combine[T num.Number](dst []T, a T, x []T, b T, y []T) {
	checkLengths("Combine", len(dst), len(x), len(y))
	n := head(len(dst), 2*Lanes[T]())
	if n > 0 {
		combineAVX(widened(kindFor(a, b)), n*sizeOf[T](), base(dst), address(&a), base(x), address(&b), base(y))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = times(a, x[i]) + times(b, y[i])
	}
}

// Mul sets dst[i] = x[i]·y[i].
func Mul[T num.Number](dst, x, y []T) {
	checkLengths("Mul", len(dst), len(x), len(y))
	n := head(len(dst), 2*Lanes[T]())
	if n > 0 {
		mulAVX(widened(kindOf[T]()), n*sizeOf[T](), base(dst), base(x), base(y))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = x[i] * y[i]
	}
}

// Div sets dst[i] = x[i]/y[i]. Complex quotients do not overflow on the way, and are Go's unless finite.
func Div[T num.Number](dst, x, y []T) {
	checkLengths("Div", len(dst), len(x), len(y))
	n := head(len(dst), Lanes[T]())
	if n > 0 && num.KindOf[T]().IsComplex() {
		n = quotientsAVX2(kindOf[T]()-int(num.Complex64), n*sizeOf[T](), base(dst), base(x), base(y)) / sizeOf[T]()
	} else if n > 0 {
		divAVX2(kindOf[T](), n*sizeOf[T](), base(dst), base(x), base(y))
	}
	for i := n; i < len(dst); i++ {
		dst[i] = x[i] / y[i]
	}
}

// MultiAXPY adds Σ a[j]·xs[j][lo:lo+len(dst)] to dst, which is none of those.
func MultiAXPY[T num.Number](dst []T, a []T, xs [][]T, lo int) {
	checkLengths("MultiAXPY", len(a), len(xs), len(xs))
	n := head(len(dst), 2*Lanes[T]())
	for j := 0; j < len(xs) && n > 0; j += sweepWidth {
		starts, count := windows(xs[j:], lo, n)
		multiAXPYAVX(widened(kindOf[T]()), n*sizeOf[T](), count, base(dst), base(a[j:]), &starts)
	}
	for j, x := range xs {
		for i := n; i < len(dst); i++ {
			dst[i] += times(a[j], x[lo+i])
		}
	}
}

// times returns a·x, with a real a never multiplying an infinite part of x by zero.
func times[T num.Number](a, x T) T {
	if sizeOf[T]() > 4 && num.KindOf[T]().IsComplex() {
		if z, w := num.Widen(a), num.Widen(x); imag(z) == 0 {
			return num.Narrow[T](complex(real(z)*real(w), real(z)*imag(w)))
		}
	}
	return a * x
}

// head returns how many of n elements are left to assembly that takes step at a time.
func head(n, step int) int {
	if !Accelerated() {
		return 0
	}
	return n &^ (step - 1)
}

// windows returns the address of x[lo:lo+n] for as many of xs as one sweep takes.
func windows[T num.Number](xs [][]T, lo, n int) (starts [sweepWidth]*byte, count int) {
	count = min(len(xs), sweepWidth)
	for j, x := range xs[:count] {
		starts[j] = base(x[lo : lo+n : len(x)])
	}
	return starts, count
}

// kindFor returns the cheapest kernel that multiplies by a and b: the real one if both are real.
func kindFor[T num.Number](a, b T) int {
	kind := num.KindOf[T]()
	if kind.IsComplex() && imag(num.Widen(a)) == 0 && imag(num.Widen(b)) == 0 {
		if kind.IsSingle() {
			return int(num.Float32)
		}
		return int(num.Float64)
	}
	return int(kind)
}

func kindOf[T num.Number]() int { return int(num.KindOf[T]()) }

func sizeOf[T num.Number]() int { return int(unsafe.Sizeof(T(0))) }

func address[E any](p *E) *byte { return (*byte)(unsafe.Pointer(p)) }

func base[E any](s []E) *byte { return address(unsafe.SliceData(s)) }

func checkLengths(op string, a, b, c int) {
	if a != b || b != c {
		panicLengths(op, min(a, b, c), max(a, b, c))
	}
}

//go:noinline
func panicLengths(op string, shortest, longest int) {
	panic(fmt.Sprintf("simd: %s on lengths %d and %d", op, shortest, longest))
}
