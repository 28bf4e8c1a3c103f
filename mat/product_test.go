package mat_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// patterns reach every kind of slice in the packed forms, alone and mixed.
func patterns[T vec.Number]() map[string]sparse.CSR[T] {
	r := conform.Rand(1)
	band := func(i, width int) (columns []int) {
		for j := range width {
			columns = append(columns, i+3*j-width)
		}
		return columns
	}
	return map[string]sparse.CSR[T]{
		"0 × 0":      conform.Scattered[T](r, 0, 0, 0),
		"0 × 5":      conform.Scattered[T](r, 0, 5, 0),
		"5 × 0":      conform.Scattered[T](r, 5, 0, 0),
		"no entries": conform.Scattered[T](r, 40, 40, 0),
		"1 × 1":      conform.FromDense([]T{3}),
		"stencil":    conform.FromRows[T](r, 2049, 2049, func(i int) []int { return []int{i - 45, i - 1, i, i + i%45/44*9999 + 1, i + 45} }),
		"wide band":  conform.FromRows[T](r, 1100, 4000, func(i int) []int { return band(i+i/1099*300, 70+i/1099*1230) }), // the long row has it packed
		"narrow":     conform.Scattered[T](r, 1023, 1500, 19),
		"wide":       conform.Scattered[T](r, 513, 200_000, 11),
		"mixed": conform.FromRows[T](r, 3000, 70_000, func(i int) []int {
			switch {
			case i < 1000:
				return band(i, 9)
			case i%301 == 0 || i/4 == 550:
				return conform.Picks(r, 40+r.IntN(3000), 0, 70_000)
			case i < 2000:
				return conform.Picks(r, r.IntN(12), i, i+900)
			}
			return conform.Picks(r, r.IntN(12), 0, 70_000)
		}),
		"uneven":              uneven[T](),
		"all long":            conform.FromRows[T](r, 35, 6200, func(i int) []int { return band(2048+i, 2030+i) }),
		"long, in one launch": conform.FromRows[T](r, 300, 3000, func(i int) []int { return band(1024+i, 1+i%50/49*2*i) }),
	}
}

// uneven has hubs on both sides of the length at which a whole warp joins the chunks, then heavy rows, then light ones.
func uneven[T vec.Number]() sparse.CSR[T] {
	const n = 10_000
	r, hubs := conform.Rand(4), []int{3: 8192, 4: 8193, 31: n, 40: 257}
	return conform.FromRows[T](r, n, n, func(i int) (columns []int) {
		if i < len(hubs) {
			return r.Perm(n)[:hubs[i]]
		}
		return conform.Picks(r, 2+n/(i+n/30), 0, n)
	})
}

func productConfigs(target conform.Target) map[string]mat.Config {
	configs := map[string]mat.Config{
		"csr":   {Type: target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE)},
		"csc":   {Type: target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE)},
		"shell": {Type: mat.TypeShell, VecType: target.Pick(vec.Seq, vec.SeqCUDA)},
	}
	if target != conform.Host {
		configs["vendor"] = mat.Config{Type: mat.TypeCSRCuSPARSE, VendorProduct: true}
	}
	return configs
}

func newMat[T vec.Number](t testing.TB, q *device.Queue, a sparse.CSR[T], config mat.Config) *mat.Mat[T] {
	t.Helper()
	return conform.Get(mat.FromCSRWith(q, mat.CSR[T](a.Clone()), config))(t)
}

func TestPackedProducts(t *testing.T) {
	conform.EachType(t, testPacked[float32], testPacked[float64], testPacked[complex64], testPacked[complex128])
}

func testPacked[T vec.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	for pattern, a := range patterns[T]() {
		// NaN stands wherever a product must not look.
		xs, used := conform.Random[T](conform.Rand(2), a.Cols), make([]bool, a.Cols)
		for _, j := range a.ColIndex {
			used[j] = true
		}
		for j := range xs {
			if !used[j] {
				xs[j] = num.FromReal[T](math.NaN())
			}
		}
		want, ulps := conform.Multiply(a, xs), 300.0
		for i := range a.Rows { // a sum's rounding grows with its terms
			ulps = max(ulps, float64(a.RowStart[i+1]-a.RowStart[i])/4)
		}
		for name, config := range productConfigs(target) {
			A := newMat(t, q, a, config)
			x, y := A.NewVecs()
			conform.Must(t, x.SetValues(xs))
			program := q.Record(func() { A.Apply(y, x) })
			for _, run := range []func(){func() { A.Apply(y, x) }, program.Run, program.Run} {
				conform.Must(t, y.SetValues(slices.Repeat([]T{num.FromReal[T](math.NaN())}, a.Rows)))
				run()
				conform.Near(t, name+", "+pattern, conform.Get(y.Values())(t), want, ulps)
			}
			conform.Must(t, A.Close())
		}
	}
}

func TestSumsBesideAnUnevenProduct(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		a := uneven[float64]()
		A, xs := newMat(t, target.Open(t), a, productConfigs(target)["csr"]), conform.Random[float64](conform.Rand(5), a.Cols)
		x, y := A.NewVecs()
		conform.Must(t, x.SetValues(xs))
		var want complex128
		for _, value := range conform.Multiply(a, xs) {
			want += value * value
		}
		for range 2 {
			A.Apply(y, x)
			conform.Near(t, "the square", []float64{conform.Get(y.Dot(y))(t)}, []complex128{want}, 300)
		}
	})
}

func TestLargeBatches(t *testing.T) {
	conform.EachType(t, testBatches[float32], testBatches[float64], testBatches[complex64], testBatches[complex128])
}

func testBatches[T vec.Number](t *testing.T, target conform.Target) {
	q, r := target.Open(t), conform.Rand(3)
	for _, size := range [][2]int{{1, 700}, {22, 47}, {54, 10}, {600, 2}} {
		order, n := size[0], size[0]*size[1]
		a := conform.FromRows[T](r, n, n, func(i int) []int { return conform.Picks(r, r.IntN(min(order, 40)+1), i-i%order, i-i%order+order) })
		A := newMat(t, q, a, mat.Config{Type: target.Pick(mat.TypeBatchCSR, mat.TypeBatchCSRCUDA), BlockSize: order})
		arrays := conform.Get(A.Arrays())(t)
		if A.BatchLen() != size[1] || arrays.Start.Len() != order+1 || arrays.Values.Len() != size[1]*arrays.Index.Len() {
			t.Fatalf("%v does not store its pattern once", A)
		}
		// The last block is doubled through its view.
		conform.Must(t, A.ScaleShift(-0.5, 1))
		conform.Must(t, A.BatchBlock(size[1]-1).Scale(2))
		xs := conform.Random[T](r, n)
		want := conform.Multiply(a, xs)
		for i := range want {
			if want[i] = num.Widen(xs[i]) - 0.5*want[i]; i >= n-order {
				want[i] *= 2
			}
		}
		x, y := A.NewVecs()
		conform.Must(t, x.SetValues(xs))
		A.Apply(y, x)
		conform.Near(t, A.String(), conform.Get(y.Values())(t), want, 100)
	}
}
