package csr_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

func TestStencils(t *testing.T) {
	conform.EachType(t, testStencils[float32], testStencils[float64], testStencils[complex64], testStencils[complex128])
}

// testStencils takes one pattern, with holes, through values that are Hermitian, nearly so, and not at all.
func testStencils[T num.Number](t *testing.T, target conform.Target) {
	const n = 4200
	q, random := target.Open(t), conform.Rand(1)
	a := conform.FromRows[T](random, n, n, func(i int) (columns []int) {
		for _, d := range []int{0, 1, 2, 3, 64, 65, 700} {
			columns = append(columns, i-d, i+d)
		}
		return slices.DeleteFunc(columns, func(j int) bool { return (i+j)%41 == 7 })
	})
	lower := func(change func(twin T, k int) T) {
		for i := range n {
			for k := a.RowStart[i]; k < a.RowStart[i+1] && int(a.ColIndex[k]) < i; k++ {
				j := a.ColIndex[k]
				a.Values[k] = change(num.Conj(a.Values[int(a.RowStart[j])+slices.Index(a.ColIndex[a.RowStart[j]:], int32(i))]), int(k))
			}
		}
	}
	lower(func(twin T, _ int) T { return twin })
	onSide := csr.Adopt(q, a.Clone(), target.Side())
	m := csr.NewMultiplier(onSide, false)
	multiply := func(x []T) (y []T) {
		product := device.NewArray[T](q, n, "vector")
		m.Multiply(csr.Product[T]{Event: "MatMult", Y: product, X: device.Adopt(q, slices.Clone(x), "vector")})
		conform.Must(t, product.Read(func(values []T) { y = slices.Clone(values) }))
		return y
	}
	epsilon := num.FromReal[T](num.KindOf[T]().Epsilon())
	for turn, change := range []func(twin T, k int) T{
		func(twin T, _ int) T { return twin },
		func(twin T, k int) T { return twin + num.FromReal[T](num.Real(twin)*float64(k%41-20))*epsilon },
		func(twin T, k int) T { return twin * num.FromReal[T](1+float64(k%5000/4999)) },
	} {
		lower(change)
		conform.Must(t, onSide.Values.Overwrite(func(values []T) { copy(values, a.Values) }))
		x := conform.Random[T](random, n)
		conform.Near(t, "product", multiply(x), conform.Multiply(a, x), 8)

		// A few columns, far apart, come out bit for bit.
		clear(x)
		x[5], x[1900], x[n-1] = 1, 1, 1
		conform.Near(t, "columns", multiply(x), conform.Multiply(a, x), 0)

		x[1028] = num.FromReal[T](math.Inf(1)) // beside a hole
		want := make([]T, n)
		sparse.MulRows(want, &a, x, 0)
		for i, v := range multiply(x) {
			if num.IsFinite(v) != num.IsFinite(want[i]) {
				t.Fatalf("turn %d: with an infinite element, row %d is %v", turn, i, v)
			}
		}
	}
	if runsKernels := target == conform.GPU || target == conform.Emulated; runsKernels && m.Bytes() > len(a.Values)*(num.KindOf[T]().Size()+3) {
		t.Errorf("the copy takes %d bytes, as if it had indices", m.Bytes())
	}
}
