package csr_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// contents returns a copy of an array's elements, or nil for a nil array.
func contents[E device.Element](t *testing.T, a *device.Array[E]) (values []E) {
	t.Helper()
	if a != nil {
		conform.Must(t, a.Read(func(v []E) { values = slices.Clone(v) }))
	}
	return values
}

func arrayOf[E device.Element](q *device.Queue, values []E) *device.Array[E] {
	return device.Adopt(q, slices.Clone(values), "test data")
}

func sameElements[E comparable](t *testing.T, what string, got, want []E) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
		}
	}
}

func sameMatrix[T num.Number](t *testing.T, what string, got *csr.Matrix[T], want sparse.CSR[T]) {
	t.Helper()
	sameElements(t, what+": shape", []int{got.Rows, got.Cols}, []int{want.Rows, want.Cols})
	sameElements(t, what+": row starts", contents(t, got.Start), want.RowStart)
	sameElements(t, what+": columns", contents(t, got.Index), want.ColIndex)
	sameElements(t, what+": values", contents(t, got.Values), want.Values)
}

// bySpeed picks a size: the emulator is slow.
func bySpeed(target conform.Target, emulated, other int) int {
	if target == conform.Emulated {
		return emulated
	}
	return other
}

func TestScan(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, r := target.Open(t), conform.Rand(1)
		for _, n := range []int{0, 1, 31, 32, 33, 2047, 2048, 2049, 6144, 6145, 20_000, 2048*1024 + 5} {
			counts, want := make([]int32, n+1), make([]int32, n+1)
			for i := range n {
				counts[i] = r.Int32N(9)
				want[i+1] = want[i] + counts[i]
			}
			counts[n] = -77
			array := arrayOf(q, counts)
			if total := conform.Get(csr.Scan(array, target.Side()))(t); total != int(want[n]) {
				t.Fatalf("the total of %d counts is %d, want %d", n, total, want[n])
			}
			sameElements(t, "Scan", contents(t, array), want)
		}
		for _, n := range []int{4, 10_000} {
			counts := make([]int32, n)
			counts[0], counts[n-2] = math.MaxInt32-5, 5
			array := arrayOf(q, counts)
			conform.Get(csr.Scan(array, target.Side()))(t)
			sameElements(t, "the greatest total", contents(t, array)[n-1:], []int32{math.MaxInt32})

			counts[1] = math.MaxInt32
			counts[n-2] = math.MaxInt32 // the sum wraps round to a positive number
			_, err := csr.Scan(arrayOf(q, counts), target.Side())
			conform.Fails(t, err, csr.ErrTooLarge)
		}
	})
}

type coordinates struct {
	name       string
	rows, cols int
	row, col   []int32
}

func randomPairs(r *rand.Rand, name string, rows, cols, n, least int) coordinates {
	c := coordinates{name: name, rows: rows, cols: cols}
	for range n {
		c.row, c.col = append(c.row, int32(least+r.IntN(rows-least))), append(c.col, int32(least+r.IntN(cols-least)))
	}
	return c
}

// plainPlan sorts the positions by their coordinates.
func plainPlan(c coordinates) (p sparse.Refill) {
	for k := range c.row {
		if c.row[k] >= 0 && c.col[k] >= 0 {
			p.Source = append(p.Source, int32(k))
		}
	}
	order := func(k, l int32) int { return cmp.Or(cmp.Compare(c.row[k], c.row[l]), cmp.Compare(c.col[k], c.col[l])) }
	slices.SortFunc(p.Source, func(k, l int32) int { return cmp.Or(order(k, l), cmp.Compare(k, l)) })
	p.RowStart = make([]int32, c.rows+1)
	for at, k := range p.Source {
		if at == 0 || order(p.Source[at-1], k) != 0 {
			p.ColIndex, p.SourceStart = append(p.ColIndex, c.col[k]), append(p.SourceStart, int32(at))
			p.RowStart[c.row[k]+1]++
		}
	}
	for i := range c.rows {
		p.RowStart[i+1] += p.RowStart[i]
	}
	p.SourceStart = append(p.SourceStart, int32(len(p.Source)))
	return p
}

func (c coordinates) assemble(t *testing.T, q *device.Queue, side device.Side) *csr.Plan {
	return conform.Get(csr.Assemble(c.rows, c.cols, arrayOf(q, c.row), arrayOf(q, c.col), side))(t)
}

func TestAssemble(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, r := target.Open(t), conform.Rand(2)
		cases := []coordinates{
			{name: "no rows"}, {name: "no pairs", rows: 3, cols: 2},
			{"all dropped", 2, 2, []int32{-1, 9}, []int32{9, -1}},
			{"rows that end and begin in one column", 4, 3, []int32{3, 0, 1, 1}, []int32{2, 2, 2, 2}},
			randomPairs(r, "no duplicates", 700, math.MaxInt32-1, 300, 0),
			randomPairs(r, "short rows with drops", 900, 11, 7000, -2),
			randomPairs(r, "one tile", 1, 256, 4096, 0), randomPairs(r, "two tiles", 255, 257, 4097, 0),
			randomPairs(r, "rows of two digits", 256, 3, 900, -1), randomPairs(r, "rows of three digits", 1<<16, 1<<16, 900, -1),
			randomPairs(r, "long rows", 3, 5000, bySpeed(target, 14_000, 100_000), -1),
			randomPairs(r, "one row of duplicates", 1, 2, bySpeed(target, 3000, 200_000), 0),
		}
		if target == conform.GPU {
			cases = append(cases, randomPairs(r, "many tiles", 70_000, 1000, 2_000_000, -1))
		}
		for _, c := range cases {
			plan, want := c.assemble(t, q, target.Side()), plainPlan(c)
			if len(want.Source) == len(want.ColIndex) {
				want.SourceStart = nil
			}
			sameElements(t, c.name+": row starts", contents(t, plan.Start), want.RowStart)
			sameElements(t, c.name+": columns", contents(t, plan.Index), want.ColIndex)
			sameElements(t, c.name+": source starts", contents(t, plan.SourceStart), want.SourceStart)
			sameElements(t, c.name+": sources", contents(t, plan.Source), want.Source)
			conform.Must(t, plan.Close())
		}

		_, err := csr.Assemble(2, 3, arrayOf(q, []int32{1, -1, 1, 2}), arrayOf(q, []int32{2, 7, 3, 0}), target.Side())
		conform.Fails(t, err, csr.ErrOutside, "pair 2 of 4", "2 × 3")
		_, err = csr.Assemble(math.MaxInt32, 1, arrayOf(q, []int32{0}), arrayOf(q, []int32{0}), target.Side())
		conform.Fails(t, err, csr.ErrTooLarge)
	})
}

func TestSum(t *testing.T) {
	conform.EachType(t, testSum[float32], testSum[float64], testSum[complex64], testSum[complex128])
}

func testSum[T num.Number](t *testing.T, target conform.Target) {
	q, r := target.Open(t), conform.Rand(3)
	for _, c := range []coordinates{
		{name: "empty", rows: 1},
		randomPairs(r, "one source", 50, 1<<30, 1025, -1),
		randomPairs(r, "a few sources", 30, 20, 2000, -1),
		randomPairs(r, "sources across tiles", 2, 2, 1000, 0),
	} {
		plan, want := c.assemble(t, q, target.Side()), plainPlan(c)
		src, dst := device.NewArray[T](q, len(c.row), "inputs"), device.NewArray[T](q, plan.Nonzeros(), "sums")
		for _, how := range []csr.SumMode{csr.SumSet, csr.SumAdd, csr.SumConjugate, csr.SumAdd | csr.SumConjugate} {
			program := q.Record(func() { csr.Sum(plan, dst, src, how, target.Side()) })
			for range 2 { // the second run is a graph
				inputs, sums := conform.Random[T](r, src.Len()), contents(t, dst)
				conform.Must(t, src.Overwrite(func(v []T) { copy(v, inputs) }))
				program.Run()
				for k := range sums {
					var sum T
					for _, s := range want.Source[want.SourceStart[k]:want.SourceStart[k+1]] {
						sum += inputs[s]
					}
					if how&csr.SumConjugate != 0 {
						sum = num.Conj(sum)
					}
					if how&csr.SumAdd != 0 {
						sum += sums[k]
					}
					sums[k] = sum
				}
				sameElements(t, c.name, contents(t, dst), sums)
			}
			program.Close()
		}
	}
}

func TestTransposed(t *testing.T) {
	conform.EachType(t, testTransposed[float32], testTransposed[float64], testTransposed[complex64], testTransposed[complex128])
}

func testTransposed[T num.Number](t *testing.T, target conform.Target) {
	q, r, tall := target.Open(t), conform.Rand(4), bySpeed(target, 1500, 150_000)
	for name, a := range map[string]sparse.CSR[T]{
		"no rows": conform.Scattered[T](r, 0, 4, 2), "no columns": conform.Scattered[T](r, 4, 0, 2),
		"wide": conform.Scattered[T](r, 40, 7000, 9), "tall": conform.Scattered[T](r, 300, 9, 4),
		"runs of empty rows": conform.FromRows[T](r, 3000, 70_000, func(i int) []int {
			if i%700 > 300 {
				return nil
			}
			return []int{i, 69_999 - 7*i}
		}),
		"hubs": conform.FromRows[T](r, tall, 500, func(i int) []int { return []int{3, 7 + i%3, i % 499} }),
	} {
		var c coordinates
		c.rows, c.row = a.Cols, a.ColIndex
		for i := range a.Rows {
			c.col = append(c.col, slices.Repeat([]int32{int32(i)}, int(a.RowStart[i+1]-a.RowStart[i]))...)
		}
		plan := plainPlan(c)
		for _, conjugate := range []bool{false, true} {
			want := sparse.CSR[T]{Rows: a.Cols, Cols: a.Rows, RowStart: plan.RowStart, ColIndex: plan.ColIndex}
			for _, k := range plan.Source {
				v := a.Values[k]
				if conjugate {
					v = num.Conj(v)
				}
				want.Values = append(want.Values, v)
			}
			sameMatrix(t, name, conform.Get(csr.Adopt(q, a.Clone(), target.Side()).Transposed(conjugate))(t), want)
		}
	}
}
