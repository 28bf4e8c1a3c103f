package sparse

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// sortedPattern is fromColumns with each row sorted, and cleared of repeats and of columns out of range.
func sortedPattern[T num.Number](rows, cols int, columns func(i int) []int) *CSR[T] {
	return fromColumns[T](rows, cols, func(i int) []int {
		row := slices.DeleteFunc(columns(i), func(j int) bool { return j < 0 || j >= cols })
		slices.Sort(row)
		return slices.Compact(row)
	})
}

// gridColumns couples the dof unknowns of each node of a grid, n wide and deep, to those of the
// nodes at most reach steps away: 1 gives 7 points and 3 gives 27.
func gridColumns(n, dof, reach int) func(int) []int {
	return func(i int) (row []int) {
		node := i / dof
		for k := range 27 {
			dx, dy, dz := k%3-1, k/3%3-1, k/9-1
			if x, y := node%n+dx, node/n%n+dy; dx*dx+dy*dy+dz*dz <= reach && min(x, y) >= 0 && max(x, y) < n {
				for c := range dof {
					row = append(row, (node+dx+n*dy+n*n*dz)*dof+c)
				}
			}
		}
		return row
	}
}

// meshColumns gives runs of up to tallest rows the same 5 to 12 columns, within reach of the diagonal.
func meshColumns(tallest, reach int) func(int) []int {
	var (
		r    = rand.New(rand.NewPCG(4, 0))
		row  []int
		left int
	)
	return func(i int) []int {
		if left--; left < 0 {
			row, left = nil, r.IntN(tallest)
			for range 5 + r.IntN(8) {
				row = append(row, max(0, i-reach)+r.IntN(2*reach))
			}
		}
		return slices.Clone(row)
	}
}

// withOddRows empties some rows, adds a stray entry to others and makes a few long.
func withOddRows(columns func(int) []int) func(int) []int {
	return func(i int) []int {
		row := columns(i)
		switch {
		case i%97 == 5:
			return nil
		case i%89 == 3:
			return append(row, i/2)
		case i%1500 == 700:
			for j := range maxWidth + i/1500 {
				row = append(row[:min(j, len(row))], j)
			}
		}
		return row
	}
}

// symmetrize copies the upper triangle to the lower, up to maxSteps floats away.
func symmetrize[T num.Number](a *CSR[T], maxSteps int) {
	r := rand.New(rand.NewPCG(5, 0))
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1] && int(a.ColIndex[k]) < i; k++ {
			j := int(a.ColIndex[k])
			twin, _ := slices.BinarySearch(columnsOf(a, j), int32(i))
			a.Values[k] = a.Values[int(a.RowStart[j])+twin]
			words := num.Cast[int32](a.Values[k : k+1])
			for low := 0; low < len(words); low += len(words) / realParts[T]() {
				words[low] += int32(r.IntN(2*maxSteps+1) - maxSteps)
			}
		}
	}
}

func skipWithoutPacking(tb testing.TB) {
	if !simd.Accelerated() {
		tb.Skip("nothing is packed on this processor")
	}
}

// checkPacked compares the products of s with the plain one, whole and in pieces.
func checkPacked[T num.Number](t *testing.T, s *Sliced[T], a *CSR[T]) {
	t.Helper()
	x := amongNaNs[T](a.Cols, 6)
	whole := checkRows(t, s.MulRows, a, x, 0, a.Rows)
	for lo := 0; lo < a.Rows; lo += tileRows {
		if hi := min(a.Rows, lo+tileRows); !slices.Equal(checkRows(t, s.MulRows, a, x, lo, hi), whole[lo:hi]) {
			t.Fatalf("rows %d to %d have other bits than in the whole product", lo, hi)
		}
		if s.form.MulTile(make([]T, min(a.Rows-lo, tileRows)), a, x, lo/tileRows) {
			t.Fatalf("the tile at row %d read outside x", lo)
		}
	}
	checkRows(t, s.MulRows, a, x, 0, a.Rows-1)
	spoil(x)
	checkRows(t, s.MulRows, a, x, 0, a.Rows)
}

func TestPack(t *testing.T) {
	skipWithoutPacking(t)
	forEachKind(t, testPack[float32], testPack[float64], testPack[complex64], testPack[complex128])
}

func testPack[T num.Number](t *testing.T) {
	pool := par.New(3)
	defer pool.Close()
	const asStencil, asSlices = "*sparse.stencil", "*sparse.rowSlices"
	band := func(i int) []int { return []int{i - 2, i, i + 1, i + 5} }
	type testCase struct {
		name, form string
		a          *CSR[T]
	}
	cases := []testCase{
		{"7 points", asStencil, sortedPattern[T](2197, 2197, gridColumns(13, 1, 1))},
		{"27 points", asStencil, sortedPattern[T](8000, 8000, gridColumns(20, 1, 3))},
		{"odd rows in a stencil", asStencil, sortedPattern[T](4096, 4096, withOddRows(gridColumns(16, 1, 1)))},
		{"tall band", asStencil, sortedPattern[T](1100, 1000, band)},
		{"flat band", asStencil, sortedPattern[T](1000, 1100, band)},
		{"blocks", asSlices, sortedPattern[T](1536, 1536, gridColumns(8, 3, 3))},
		{"mixed heights", asSlices, sortedPattern[T](3000, 2900, meshColumns(11, 200))},
		{"odd rows in a mesh", asSlices, sortedPattern[T](4000, 4100, withOddRows(meshColumns(1, 200)))},
		{"wide", asSlices, sortedPattern[T](3000, 200000, meshColumns(5, 100000))},
	}
	for _, n := range []int{479, 480, 481, 511, 512, 513, 515, 1023, 1025, 1057} {
		cases = append(cases,
			testCase{fmt.Sprint("band ", n), asStencil, sortedPattern[T](n, n, band)},
			testCase{fmt.Sprint("mesh ", n), asSlices, sortedPattern[T](n, n, meshColumns(2, 30))})
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := Pack(pool, c.a)
			if s == nil {
				t.Fatal("not packed")
			}
			if got := fmt.Sprintf("%T", s.form); got != fmt.Sprintf("%s[%v]", c.form, num.KindOf[T]()) {
				t.Errorf("packed as %s", got)
			}
			if s.Bytes() > csrBytes(c.a)*11/10 || s.Traffic() >= csrBytes(c.a) {
				t.Errorf("holds %d bytes and reads %d, against %d in CSR", s.Bytes(), s.Traffic(), csrBytes(c.a))
			}
			checkPacked(t, s, c.a)
			c.a.Values = amongNaNs[T](len(c.a.Values), 7)
			s.Refresh(pool, c.a)
			checkPacked(t, s, c.a)
		})
	}
}

// A tile's columns may span exactly what 16 bits hold, or one more.
func TestIndexWidthBoundary(t *testing.T) {
	skipWithoutPacking(t)
	for _, span := range []int{math.MaxUint16, math.MaxUint16 + 1} {
		a := sortedPattern[float64](96, span+8, func(i int) []int { return []int{7, 8 + i/3, 9 + 500*(i/3), 7 + span} })
		s := Pack(nil, a)
		if wide := s.form.(*rowSlices[float64]).tiles[0].wide; wide != (span > math.MaxUint16) {
			t.Errorf("span %d: wide = %v", span, wide)
		}
		checkPacked(t, s, a)
	}
}

func TestPackAnyPattern(t *testing.T) {
	skipWithoutPacking(t)
	forEachKind(t, testPackAnyPattern[float32], testPackAnyPattern[float64], testPackAnyPattern[complex64], testPackAnyPattern[complex128])
}

// Random diagonals, with holes and strays, cross the edges of matrices of random shapes.
func testPackAnyPattern[T num.Number](t *testing.T) {
	r, packed := rand.New(rand.NewPCG(8, 0)), 0
	const trials = 150
	for trial := range trials {
		rows := min(trial*trial, r.IntN(1500))
		cols, offsets, noise := 1+max(0, rows+r.IntN(200)-100), make([]int, r.IntN(14)), r.IntN(4)*r.IntN(10)
		for d := range offsets {
			offsets[d] = r.IntN(161) - 80
		}
		a := sortedPattern[T](rows, cols, func(i int) (row []int) {
			for _, offset := range offsets {
				if r.IntN(500) < noise {
					offset = r.IntN(4*cols) - 2*cols
				}
				row = append(row, i+offset)
			}
			return row
		})
		if s := Pack(nil, a); s != nil {
			packed++
			checkPacked(t, s, a)
		}
	}
	if packed < trials/2 {
		t.Errorf("only %d of %d were packed", packed, trials)
	}
}

func TestScatteredColumnsAreNotPacked(t *testing.T) {
	if Pack(nil, sortedPattern[float64](2000, 200000, meshColumns(1, 100000))) != nil {
		t.Error("packed with no saving")
	}
}

func TestMirror(t *testing.T) {
	skipWithoutPacking(t)
	forEachKind(t, testMirror[float32], testMirror[float64], testMirror[complex64], testMirror[complex128])
}

func testMirror[T num.Number](t *testing.T) {
	const n = 20 * 20 * 20
	a := sortedPattern[T](n, n, gridColumns(20, 1, 3))
	s := Pack(nil, a)
	s.form.(*stencil[T]).allowSteps()
	full := s.Traffic()
	for _, maxSteps := range []int{0, 129, 127, 0} {
		symmetrize(a, maxSteps)
		s.Refresh(nil, a)
		if halved := s.Traffic() < full*2/3; halved != (maxSteps <= math.MaxInt8) {
			t.Errorf("%d steps from symmetry: traffic %d of %d", maxSteps, s.Traffic(), full)
		}
		checkPacked(t, s, a)

		// A product with a unit vector shows every bit of a column.
		x, got, want := make([]T, n), make([]T, n), make([]T, n)
		x[n/2+210] = 1
		s.MulRows(got, a, x, 0)
		mulRowsPlain(want, a, x, 0)
		if !slices.Equal(got, want) {
			t.Errorf("%d steps from symmetry: values changed", maxSteps)
		}
	}
}

func TestWhichStencilsAreMirrored(t *testing.T) {
	skipWithoutPacking(t)
	for _, c := range []struct {
		name                 string
		n, dof, reach, steps int
		rowBytes             int
	}{
		{"small and exact", 13, 1, 1, 0, 4 * 8},
		{"small, up to rounding", 13, 1, 1, 2, 7 * 8},
		{"large, up to rounding", 56, 1, 1, 2, 4*8 + 3},
		{"large blocks", 29, 3, 3, 0, 50 * 8},
	} {
		rows := c.n * c.n * c.n * c.dof
		a := sortedPattern[float64](rows, rows, gridColumns(c.n, c.dof, c.reach))
		symmetrize(a, c.steps)
		s := Pack(nil, a)
		if got := s.Traffic(); got != rows*c.rowBytes {
			t.Errorf("%s: a product reads %d bytes, want %d", c.name, got, rows*c.rowBytes)
		}
		checkPacked(t, s, a)
	}
}

func TestPackedAllocations(t *testing.T) {
	skipWithoutPacking(t)
	const n = 40 * tileRows
	for _, columns := range []func(int) []int{gridColumns(32, 1, 1), meshColumns(3, 200)} {
		a := sortedPattern[float64](n, n, columns)
		s, x, dst := Pack(nil, a), make([]float64, n), make([]float64, n)
		if got := testing.AllocsPerRun(2, func() { s.MulRows(dst, a, x, 0) }); got != 0 {
			t.Errorf("a product makes %v allocations", got)
		}
		if got := testing.AllocsPerRun(2, func() { s.Refresh(nil, a) }); got > 8 {
			t.Errorf("a refresh makes %v allocations", got)
		}
	}
}

func BenchmarkProduct(b *testing.B) {
	skipWithoutPacking(b)
	b.Run("float32", benchmarkProduct[float32])
	b.Run("float64", benchmarkProduct[float64])
	b.Run("complex64", benchmarkProduct[complex64])
	b.Run("complex128", benchmarkProduct[complex128])
}

func benchmarkProduct[T num.Number](b *testing.B) {
	for _, n := range []int{24, 72} {
		rows := n * n * n
		for _, c := range []struct {
			name      string
			columns   func(int) []int
			symmetric bool
		}{
			{"7-point", gridColumns(n, 1, 1), false},
			{"27-point-symmetric", gridColumns(n, 1, 3), true},
			{"blocks", gridColumns(n*2/3, 3, 3), false},
			{"mesh", meshColumns(1, 500), false},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, rows), func(b *testing.B) {
				a := sortedPattern[T](rows, rows, c.columns)
				if c.symmetric {
					symmetrize(a, 2)
				}
				benchmarkMatrix(b, a)
			})
		}
	}
}

func benchmarkMatrix[T num.Number](b *testing.B, a *CSR[T]) {
	s, x, dst := Pack(nil, a), amongNaNs[T](a.Cols, 9), make([]T, a.Rows)
	run := func(name string, op func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				op()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(a.Values)), "ns/entry")
		})
	}
	run("plain", func() { mulRowsPlain(dst, a, x, 0) })
	run("csr", func() { MulRows(dst, a, x, 0) })
	run("packed", func() { s.MulRows(dst, a, x, 0) })
	run("pack", func() { Pack(nil, a) })
	run("refresh", func() { s.Refresh(nil, a) })
}
