package dense

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/num"
)

func TestSubtractScattered(t *testing.T) {
	t.Run("float32", testSubtractScattered[float32])
	t.Run("float64", testSubtractScattered[float64])
	t.Run("complex64", testSubtractScattered[complex64])
	t.Run("complex128", testSubtractScattered[complex128])
}

// Small whole numbers make every sum exact. The sizes lie on both sides of packing, and of a second slab.
func testSubtractScattered[T num.Number](t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	whole := func(rows, cols int) Matrix[T] {
		m := ColMajor(make([]T, rows*cols), rows, cols)
		for i := range m.Data {
			m.Data[i] = num.Narrow[T](complex(float64(r.IntN(9)-4), float64(r.IntN(9)-4)))
		}
		return m
	}
	ascending := func(count, gaps int) (indices []int32, end int) {
		for range count {
			if r.IntN(count) < gaps {
				end++
			}
			indices, end = append(indices, int32(end)), end+1
		}
		return indices, end
	}
	for trial, c := range [][3]int{{1, 1, 1}, {7, 3, 2}, {33, 25, 9}, {400, 50, 40}, {130, 70, 300}, {520, 500, 20}, {9, 0, 3}, {9, 3, 0}} {
		for _, gaps := range []int{0, 2, 1000} {
			rows, m := ascending(c[0], gaps)
			cols, n := ascending(c[1], gaps)
			A, B, C := whole(c[0], c[2]), whole(c[1], c[2]), whole(m, n)
			op, lower := []Op{Transpose, Adjoint}[r.IntN(2)], (trial+gaps/2)%2 == 1
			want, product := ColMajor(slices.Clone(C.Data), m, n), whole(c[0], c[1])
			Mul(nil, product, 1, A, Plain, B, op, 0)
			SubtractScattered(&Scatter[T]{&C, rows, cols, lower}, &A, &B, op)
			for j, col := range cols {
				for i, row := range rows {
					if *want.ref(int(row), int(col)) -= product.At(i, j); lower && row < col {
						want.Set(int(row), int(col), C.At(int(row), int(col)))
					}
				}
			}
			if !slices.Equal(C.Data, want.Data) {
				t.Errorf("%v with %d gaps, op %d, lower %t: a wrong product", c, gaps, op, lower)
			}
		}
	}
}
