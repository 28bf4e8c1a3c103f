package simd

import (
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/num"
)

func TestUnaryKernels(t *testing.T) {
	testUnary[float32](t)
	testUnary[float64](t)
	testUnary[complex64](t)
	testUnary[complex128](t)
}

func testUnary[T num.Number](t *testing.T) {
	random, kind := rand.New(rand.NewPCG(1, 2)), num.KindOf[T]()
	for n := range 70 {
		x, got := make([]T, n), make([]T, n)
		for i := range x {
			scale := [...]float64{1, 1e-30, 1e30, 1e-200, 1e200}[i%(3+2*(kind.Size()/kind.Parts()/8))]
			x[i] = num.Narrow[T](complex(scale*random.NormFloat64(), scale*random.NormFloat64()))
		}
		check := func(name string, want func(complex128) complex128) {
			for i, v := range x {
				if w := want(num.Widen(v)); !(cmplx.Abs(num.Widen(got[i])-w) <= 3*kind.Epsilon()*cmplx.Abs(w)) {
					t.Fatalf("%s of the %v %v is %v, want %v", name, kind, v, got[i], w)
				}
			}
		}
		divisors := slices.Clone(x)
		for i := range divisors {
			divisors[i] *= num.Narrow[T](complex(1, 3))
		}
		Div(got, x, divisors)
		check("Div", func(complex128) complex128 { return 1 / num.Widen(num.Narrow[T](complex(1, 3))) })
		Conj(got, x)
		check("Conj", cmplx.Conj)
		Abs(got, x)
		check("Abs", func(z complex128) complex128 { return complex(cmplx.Abs(z), 0) })
		Sqrt(got, got)
		check("Sqrt", func(z complex128) complex128 { return cmplx.Sqrt(complex(cmplx.Abs(z), 0)) })
	}
}
