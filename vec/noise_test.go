package vec_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

func TestNoise(t *testing.T) {
	conform.EachType(t, testNoise[float32], testNoise[float64], testNoise[complex64], testNoise[complex128])
}

func testNoise[T vec.Number](t *testing.T, target conform.Target) {
	const n = 20_000
	q := target.Open(t)
	v, other := conform.Get(vec.New[T](q, n, target.Pick(vec.Seq, vec.SeqCUDA)))(t), conform.Get(vec.New[T](q, n, target.Pick(vec.Seq, vec.SeqCUDA)))(t)
	v.SetNoise(3)
	other.SetNoise(4)

	reference := conform.Get(vec.New[complex128](q, n/2, vec.Seq))(t)
	reference.SetNoise(3)
	want, parts := conform.Get(reference.Values())(t), 2.0
	for i := range want {
		if !num.KindOf[T]().IsComplex() {
			want[i], parts = complex(real(want[i]), 0), 1
		}
	}
	conform.Near(t, "the same indices of a shorter vector", conform.Get(v.Values())(t)[:n/2], want, 0)

	variance := real(num.Widen(conform.Get(v.Dot(v))(t))) / (n * parts)
	mean, correlation := num.Widen(conform.Get(v.Sum())(t))/n, num.Widen(conform.Get(v.Dot(other))(t))/n
	if math.Abs(12*variance-1) > 0.03 || cmplx.Abs(mean) > 0.01 || cmplx.Abs(correlation) > 0.005 {
		t.Errorf("mean %v, variance %v, and correlation with the next seed %v", mean, variance, correlation)
	}
}

func TestScalarsAdd(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		v := conform.Get(vec.New[complex64](target.Open(t), 1, target.Pick(vec.Seq, vec.SeqCUDA)))(t)
		s := v.NewScalars(5)
		for k, value := range []complex64{1, 2i, 10, 20} {
			s.At(k).Set(vec.Const(value))
		}
		s.Slice(0, 2).Add(s.Slice(2, 4))
		s.At(4).Set(s.At(1).Plus(s.Slice(0, 0).Inner(s.Slice(0, 0))))
		conform.Must(t, s.Read(func(got []complex128) { conform.Near(t, "sums", got, []complex128{11, 20 + 2i, 10, 20, 20 + 2i}, 0) }))
		conform.Panics(t, func() { s.Slice(0, 2).Add(s.Slice(1, 3)) }, "overlap")
	})
}
