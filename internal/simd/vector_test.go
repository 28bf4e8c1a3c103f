package simd

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/tandem-linalg/tandem/internal/num"
)

// onEachPath runs the four instances of a test with AVX-512, with AVX2 and with neither, as far as the processor can.
func onEachPath(t *testing.T, tests ...func(*testing.T)) {
	had := [2]bool{cpu.X86.HasAVX2, cpu.X86.HasAVX512DQ}
	defer func() { cpu.X86.HasAVX2, cpu.X86.HasAVX512DQ = had[0], had[1] }()
	for _, has := range slices.Compact([][2]bool{had, {had[0], false}, {}}) {
		cpu.X86.HasAVX2, cpu.X86.HasAVX512DQ = has[0], has[1]
		for kind, test := range tests {
			t.Run(fmt.Sprintf("%v/avx2=%v/avx512=%v", num.Kind(kind), has[0], has[1]), test)
		}
	}
}

// vectorLengths lie on both sides of every multiple of a vector and of an unrolled loop.
func vectorLengths() []int {
	lengths := []int{511, 512, 513}
	for n := range 75 {
		lengths = append(lengths, n)
	}
	return lengths
}

func randomScalar[T num.Number](r *rand.Rand) T {
	return num.Narrow[T](complex(r.NormFloat64(), r.NormFloat64()))
}

// fenced returns n random values at a random alignment, and a check that the NaNs round them are
// intact. A kernel that reads one of those spoils its result.
func fenced[T num.Number](t *testing.T, r *rand.Rand, n int) (x []T, check func()) {
	lo := 8 + r.IntN(8)
	all := slices.Repeat([]T{num.Narrow[T](cmplx.NaN())}, lo+n+40)
	for i := range n {
		all[lo+i] = randomScalar[T](r)
	}
	// A payload tells these NaNs from computed ones.
	bytes := num.Cast[byte](all)
	before, after := bytes[:lo*sizeOf[T]()], bytes[(lo+n)*sizeOf[T]():]
	for _, fence := range [][]byte{before, after} {
		for i := 0; i < len(fence); i += sizeOf[T]() {
			fence[i] = 0x5a
		}
	}
	want := slices.Concat(before, after)
	return all[lo : lo+n], func() {
		t.Helper()
		if !slices.Equal(slices.Concat(before, after), want) {
			t.Fatalf("length %d: wrote outside the slice", n)
		}
	}
}

func requireClose(t *testing.T, what string, got, want complex128, tolerance float64) {
	t.Helper()
	if !(cmplx.Abs(got-want) <= tolerance*(1+cmplx.Abs(want))) {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func TestPointwise(t *testing.T) {
	onEachPath(t, testPointwise[float32], testPointwise[float64], testPointwise[complex64], testPointwise[complex128])
}

func testPointwise[T num.Number](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	a, b := randomScalar[T](r), randomScalar[T](r)
	ops := []struct {
		name  string
		run   func(dst, x, y []T)
		plain func(x, y T) T
	}{
		{"Fill", func(dst, _, _ []T) { Fill(dst, a) }, func(_, _ T) T { return a }},
		{"Scale", func(dst, x, _ []T) { Scale(dst, a, x) }, func(x, _ T) T { return a * x }},
		{"real Scale", func(dst, x, _ []T) { Scale(dst, 3, x) }, func(x, _ T) T { return 3 * x }},
		{"Combine", func(dst, x, y []T) { Combine(dst, a, x, b, y) }, func(x, y T) T { return a*x + b*y }},
		{"real Combine", func(dst, x, y []T) { Combine(dst, 2, x, -3, y) }, func(x, y T) T { return 2*x - 3*y }},
		{"mixed Combine", func(dst, x, y []T) { Combine(dst, 2, x, b, y) }, func(x, y T) T { return 2*x + b*y }},
		{"Mul", Mul[T], func(x, y T) T { return x * y }},
		{"Div", Div[T], func(x, y T) T { return x / y }},
	}
	for _, op := range ops {
		for _, n := range vectorLengths() {
			for alias := range 3 {
				x, _ := fenced[T](t, r, n)
				y, _ := fenced[T](t, r, n)
				dst, check := fenced[T](t, r, n)
				in := [][]T{x, y, nil}
				copy(dst, in[alias])
				in[alias] = dst
				op.run(dst, in[0], in[1])
				check()
				for i := range dst {
					requireClose(t, fmt.Sprint(op.name, n, i), num.Widen(dst[i]), num.Widen(op.plain(x[i], y[i])), 16*num.KindOf[T]().Epsilon())
				}
			}
		}
	}
}

func TestReductions(t *testing.T) {
	onEachPath(t, testReductions[float32], testReductions[float64], testReductions[complex64], testReductions[complex128])
}

// The tolerance holds single precision to sums in double.
func testReductions[T num.Number](t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, n := range vectorLengths() {
		x, _ := fenced[T](t, r, n)
		y, _ := fenced[T](t, r, n)
		var dot, dotU, sum, squares complex128
		var moduli, largest float64
		for i := range x {
			u, v := num.Widen(x[i]), num.Widen(y[i])
			dot, dotU, sum, squares = dot+cmplx.Conj(u)*v, dotU+u*v, sum+u, squares+cmplx.Conj(u)*u
			moduli, largest = moduli+cmplx.Abs(u), max(largest, cmplx.Abs(u))
		}
		for name, pair := range map[string][2]complex128{
			"Dot": {Dot(x, y), dot}, "DotU": {DotU(x, y), dotU}, "Sum": {Sum(x), sum},
			"SumSquares": {complex(SumSquares(x), 0), squares},
			"SumAbs":     {complex(SumAbs(x), 0), complex(moduli, 0)},
			"MaxAbs":     {complex(MaxAbs(x), 0), complex(largest, 0)},
		} {
			requireClose(t, fmt.Sprint(name, n), pair[0], pair[1], 1e-12)
		}
	}
}

func TestMultiVector(t *testing.T) {
	onEachPath(t, testMultiVector[float32], testMultiVector[float64], testMultiVector[complex64], testMultiVector[complex128])
}

func testMultiVector[T num.Number](t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, n := range vectorLengths() {
		for count := range 2*sweepWidth + 2 {
			lo := r.IntN(9)
			a, _ := fenced[T](t, r, count)
			y, check := fenced[T](t, r, n)
			xs, dots, want := make([][]T, count), slices.Repeat([]complex128{1i}, count), slices.Clone(y)
			for j := range xs {
				xs[j], _ = fenced[T](t, r, lo+n)
			}
			MultiDot(dots, xs, lo, y)
			for j, x := range xs {
				requireClose(t, fmt.Sprint("MultiDot", n, count, j), dots[j], 1i+Dot(x[lo:], y), 1e-12)
				for i := range want {
					want[i] += a[j] * x[lo+i]
				}
			}
			MultiAXPY(y, a, xs, lo)
			check()
			for i := range y {
				requireClose(t, fmt.Sprint("MultiAXPY", n, count, i), num.Widen(y[i]), num.Widen(want[i]), 64*num.KindOf[T]().Epsilon())
			}
		}
	}
}

func TestNonFinite(t *testing.T) {
	onEachPath(t, testNonFinite[float32], testNonFinite[float64], testNonFinite[complex64], testNonFinite[complex128])
}

func testNonFinite[T num.Number](t *testing.T) {
	const n = 75
	r, inf := rand.New(rand.NewPCG(7, 8)), num.FromReal[T](math.Inf(1))
	for i := range n {
		x, _ := fenced[T](t, r, n)
		dst, zeros := make([]T, n), make([]T, n)
		x[i] = inf
		if MaxAbs(x) != math.Inf(1) || SumAbs(x) != math.Inf(1) || real(Dot(x, x)) != math.Inf(1) {
			t.Fatalf("a reduction lost Inf at %d", i)
		}
		if Scale(dst, 2, x); dst[i] != inf {
			t.Fatalf("2·Inf = %v at %d", dst[i], i)
		}
		if Combine(dst, 2, x, randomScalar[T](r), zeros); dst[i] != inf {
			t.Fatalf("2·Inf + b·0 = %v at %d", dst[i], i)
		}
		if Scale(dst, 0, x); !math.IsNaN(num.Real(dst[i])) {
			t.Fatalf("0·Inf = %v at %d", dst[i], i)
		}
		x[(i+5)%n] = num.Narrow[T](complex(math.NaN(), math.Inf(1)))
		if !math.IsNaN(MaxAbs(x)) || !math.IsNaN(SumAbs(x)) || !math.IsNaN(SumSquares(x)) || !math.IsNaN(real(Sum(x))) {
			t.Fatalf("a reduction lost NaN at %d", (i+5)%n)
		}
	}
}

func TestModuliNeitherOverflowNorUnderflow(t *testing.T) {
	for _, scale := range []float64{0x1p-600, 0x1p600} {
		x := slices.Repeat([]complex128{complex(3*scale, 4*scale)}, 9)
		if largest, sum := MaxAbs(x), SumAbs(x); largest != 5*scale || sum != 45*scale {
			t.Errorf("nine of (3+4i)·%g: MaxAbs %g, SumAbs %g", scale, largest, sum)
		}
	}
}

func TestUnequalLengthsPanic(t *testing.T) {
	defer func() {
		if got, want := recover(), "simd: Mul on lengths 8 and 16"; got != want {
			t.Errorf("panic %v, want %q", got, want)
		}
	}()
	Mul(make([]float64, 16), make([]float64, 16), make([]float64, 8))
}

type namedKernel struct {
	name    string
	vectors int // read or written
	run     func()
}

func vectorKernels[T num.Number](n int) []namedKernel {
	const basis = 14
	xs, out := make([][]T, basis), make([]complex128, basis)
	for j := range xs {
		xs[j] = slices.Repeat([]T{num.Narrow[T](1 + 1i)}, n)
	}
	dst, x, y, a := make([]T, n), xs[0], xs[1], make([]T, basis)
	return []namedKernel{
		{"Fill", 1, func() { Fill(dst, 1) }},
		{"Scale", 2, func() { Scale(dst, x[0], x) }},
		{"Combine", 3, func() { Combine(dst, 2, x, x[0], y) }},
		{"Mul", 3, func() { Mul(dst, x, y) }},
		{"Div", 3, func() { Div(dst, x, y) }},
		{"Dot", 2, func() { Dot(x, y) }},
		{"Sum", 1, func() { Sum(x) }},
		{"SumSquares", 1, func() { SumSquares(x) }},
		{"SumAbs", 1, func() { SumAbs(x) }},
		{"MaxAbs", 1, func() { MaxAbs(x) }},
		{"MultiAXPY", basis + 2, func() { MultiAXPY(dst, a, xs, 0) }},
		{"MultiDot", basis + 1, func() { MultiDot(out, xs, 0, dst) }},
	}
}

func TestVectorKernelsDoNotAllocate(t *testing.T) {
	for _, k := range slices.Concat(vectorKernels[float32](99), vectorKernels[float64](99), vectorKernels[complex64](99), vectorKernels[complex128](99)) {
		if testing.AllocsPerRun(3, k.run) != 0 {
			t.Errorf("%s allocates", k.name)
		}
	}
}

func BenchmarkVector(b *testing.B) {
	const tile = 1024
	for kind, kernels := range [][]namedKernel{vectorKernels[float32](tile), vectorKernels[float64](tile), vectorKernels[complex64](tile), vectorKernels[complex128](tile)} {
		for _, k := range kernels {
			b.Run(fmt.Sprintf("%s/%v", k.name, num.Kind(kind)), func(b *testing.B) {
				b.SetBytes(int64(k.vectors * tile * num.Kind(kind).Size()))
				for b.Loop() {
					k.run()
				}
			})
		}
	}
}
