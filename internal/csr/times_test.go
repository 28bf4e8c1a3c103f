package csr_test

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// smallIntegers returns values whose sums of products are exact in any order.
func smallIntegers[T num.Number](r *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = num.Narrow[T](complex(float64(r.IntN(7)-3), float64(r.IntN(7)-3)))
	}
	return values
}

func plainProduct[T num.Number](a, b sparse.CSR[T]) sparse.CSR[T] {
	c := sparse.CSR[T]{Rows: a.Rows, Cols: b.Cols, RowStart: []int32{0}}
	for i := range a.Rows {
		row := map[int32]T{}
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			for l := b.RowStart[a.ColIndex[k]]; l < b.RowStart[a.ColIndex[k]+1]; l++ {
				row[b.ColIndex[l]] += a.Values[k] * b.Values[l]
			}
		}
		for _, j := range slices.Sorted(maps.Keys(row)) {
			c.ColIndex, c.Values = append(c.ColIndex, j), append(c.Values, row[j])
		}
		c.RowStart = append(c.RowStart, int32(len(c.Values)))
	}
	return c
}

// withLengths returns a matrix whose row i has length(i) entries, a fixed distance apart.
func withLengths[T num.Number](r *rand.Rand, rows, cols int, length func(i int) int) sparse.CSR[T] {
	return conform.FromRows[T](r, rows, cols, func(i int) (columns []int) {
		n := length(i)
		step := 1 + r.IntN(cols/max(n, 1))
		first := r.IntN(cols - max(n-1, 0)*step)
		for k := range n {
			columns = append(columns, first+k*step)
		}
		return columns
	})
}

// withHubs returns short rows, but for the first few.
func withHubs[T num.Number](r *rand.Rand, rows, cols, short int, hubs ...int) sparse.CSR[T] {
	return withLengths[T](r, rows, cols, func(i int) int {
		if i < len(hubs) {
			return hubs[i]
		}
		return r.IntN(short + 1)
	})
}

// factorPairs reach each shape of team, each way of summing a long row, and both ends of the stash.
func factorPairs[T num.Number](target conform.Target) map[string][2]sparse.CSR[T] {
	r, hub := conform.Rand(5), bySpeed(target, 2500, 50_000)
	random := func(rows, inner, cols, inA, inB int) [2]sparse.CSR[T] {
		return [2]sparse.CSR[T]{conform.Scattered[T](r, rows, inner, inA), conform.Scattered[T](r, inner, cols, inB)}
	}
	pairs := map[string][2]sparse.CSR[T]{
		"no rows": random(0, 5, 5, 2, 2), "no inner size": random(5, 0, 5, 2, 2), "no columns": random(5, 5, 0, 2, 2),
		"no entries in b": random(40, 40, 40, 3, 0),
		"1 lane":          random(300, 200, 100, 3, 2), "2 lanes": random(150, 200, 100, 5, 6),
		"4 lanes": random(70, 200, 40, 8, 11), "8 lanes": random(70, 200, 60, 9, 20),
		"16 lanes": random(40, 200, 90, 9, 50), "32 lanes": random(20, 200, 200, 10, 120),
		"a block for every row":   random(12, 600, 400, 700, 30),
		"few columns, many steps": random(12, 600, 5, 400, 2),
		"dense coarse level":      random(6, 100, 1800, 60, 400),
		"outgrows the stash":      random(700, 30, 5000, 6, 120),
		"very wide":               random(9, 300, math.MaxInt32-1, 9, 9),
		"hub in a":                {withHubs[T](r, 600, hub, 4, hub, 0, 700, 300), conform.Scattered[T](r, hub, 4*hub, 3)},
		"hub with few columns":    {withHubs[T](r, 600, hub, 4, hub), conform.Scattered[T](r, hub, 50, 1)},
		"hub joined in two steps": {withHubs[T](r, 300, 2100, 0, 0, 2100), withLengths[T](r, 2100, 140, func(int) int { return 130 })},
		"hubs in both":            {withHubs[T](r, 300, hub, 2, hub, hub/2), withHubs[T](r, hub, hub, 2, hub, hub/2, 600)},
		"hub with many terms":     {withHubs[T](r, 300, 2500, 2, slices.Repeat([]int{2500}, 6)...), withLengths[T](r, 2500, 100, func(int) int { return 30 })},
		"hub across windows":      {withHubs[T](r, 300, 500, 2, 500), withHubs[T](r, 500, 900_000, 3, 1000, 1000)},
	}
	identity := conform.FromRows[T](r, 300, 300, func(i int) []int { return []int{i} })
	pairs["every length"] = [2]sparse.CSR[T]{identity, withLengths[T](r, 300, 3000, func(i int) int {
		return [...]int{i % 20, i, 502 + i%20, 2038 + i%20}[max(0, i-220)/20]
	})}
	if target != conform.Emulated {
		pairs["many rows"] = random(17_000, 17_000, 5000, 14, 7)
	}
	return pairs
}

func TestTimes(t *testing.T) {
	conform.EachType(t, testTimes[float32], testTimes[float64], testTimes[complex64], testTimes[complex128])
}

func testTimes[T num.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	for name, pair := range factorPairs[T](target) {
		a, b, r := pair[0], pair[1], conform.Rand(6) // seeded here, since a map has no order
		A, B := csr.Adopt(q, a.Clone(), target.Side()), csr.Adopt(q, b.Clone(), target.Side())
		C := conform.Get(csr.Times(A, B))(t)
		rounded := contents(t, C.Values)
		conform.Must(t, csr.Retimes(C, A, B))
		sameElements(t, name+": the bits of a second product", contents(t, C.Values), rounded)

		a.Values, b.Values = smallIntegers[T](r, len(a.Values)), smallIntegers[T](r, len(b.Values))
		conform.Must(t, A.Values.Overwrite(func(v []T) { copy(v, a.Values) }))
		conform.Must(t, B.Values.Overwrite(func(v []T) { copy(v, b.Values) }))
		conform.Must(t, csr.Retimes(C, A, B))
		sameMatrix(t, name, C, plainProduct(a, b))
		conform.Must(t, errors.Join(A.Close(), B.Close(), C.Close()))
	}
}

func TestProductsIgnoreTheNumberOfThreads(t *testing.T) {
	r := conform.Rand(7)
	a, x := conform.Scattered[float64](r, 5000, 5000, 20), conform.Random[float64](r, 5000*11)
	var first []float64
	for _, threads := range []int{1, 2, 7} {
		config := conform.Config()
		config.Threads = threads
		q := conform.Host.OpenWith(t, config)
		A := csr.Adopt(q, a.Clone(), device.CPU)
		C := conform.Get(csr.Times(conform.Get(A.Transposed(false))(t), A))(t)
		X := csr.Block[float64]{Rows: 5000, Cols: 11, RowStride: 1, ColStride: 5000, Values: arrayOf(q, x)}
		Y := X
		Y.Values = arrayOf(q, x)
		C.TimesBlock(Y, 0.3, X, 0.7)
		values := append(contents(t, C.Values), contents(t, Y.Values)...)
		if first == nil {
			first = values
		}
		sameElements(t, "AᵀA and its product with a block", values, first)
	}
}

func TestProductTooLarge(t *testing.T) {
	for _, target := range []conform.Target{conform.Host, conform.GPU} {
		t.Run(string(target), func(t *testing.T) {
			q := target.Open(t)
			if testing.Short() {
				t.Skip("two billion terms")
			}
			column := csr.Adopt(q, conform.FromRows[float32](conform.Rand(8), 46_341, 1, func(int) []int { return []int{0} }), target.Side())
			_, err := csr.Times(column, conform.Get(column.Transposed(false))(t))
			conform.Fails(t, err, csr.ErrTooLarge, "46341 × 46341")
		})
	}
}

// galerkin returns PᵀAP.
func galerkin(A, P *csr.Matrix[float64]) (*csr.Matrix[float64], error) {
	R, err := P.Transposed(false)
	if err != nil {
		return nil, err
	}
	defer R.Close()
	AP, err := csr.Times(A, P)
	if err != nil {
		return nil, err
	}
	defer AP.Close()
	return csr.Times(R, AP)
}

func TestNoMatrixCrossesTheBus(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, r := target.Open(t), conform.Rand(9)
		A, P := csr.Adopt(q, conform.Scattered[float64](r, 200, 200, 7), target.Side()), csr.Adopt(q, conform.Scattered[float64](r, 200, 30, 3), target.Side())
		conform.Must(t, errors.Join(A.Prefetch(), P.Prefetch()))
		q.Log().Enable()
		pattern, values := q.Log().Copied(csr.WhatPattern), q.Log().Copied(csr.WhatValues)
		conform.Get(galerkin(A, P))(t)
		if q.Log().Copied(csr.WhatPattern) != pattern || q.Log().Copied(csr.WhatValues) != values {
			t.Errorf("copies of patterns went from %+v to %+v, or values were copied", pattern, q.Log().Copied(csr.WhatPattern))
		}
		if event := q.Log().Report().Event("MatMatMultValues"); event.HostFlops+event.DeviceFlops == 0 {
			t.Errorf("the products are logged as %+v", event)
		}
	})
}

func TestProductsSurviveRunningOutOfMemory(t *testing.T) {
	r := conform.Rand(10)
	a, p := conform.Scattered[float64](r, 200, 200, 7), conform.Scattered[float64](r, 200, 30, 3)
	failures := 0
	for nth := 1; nth < 30; nth++ {
		d := shadow.New()
		q := conform.OpenOn(t, conform.Config(), d)
		A, P := csr.Adopt(q, a.Clone(), device.GPU), csr.Adopt(q, p.Clone(), device.GPU)
		conform.Must(t, errors.Join(A.Prefetch(), P.Prefetch()))
		d.FailAt[shadow.Alloc] = d.Calls[shadow.Alloc] + nth
		if _, err := galerkin(A, P); err != nil {
			failures++
			conform.Fails(t, err, device.ErrOutOfMemory)
			conform.Get(galerkin(A, P))(t) // the failure has not stuck
		}
	}
	if failures == 0 {
		t.Fatal("no allocation failed")
	}
}
