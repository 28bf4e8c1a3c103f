package mat_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

func TestSelectionsAndScatters(t *testing.T) {
	conform.EachType(t, testSelections[float32], testSelections[float64], testSelections[complex64], testSelections[complex128])
}

// mustSelect checks that B has, in ascending rows, just the entries (k, l) of a[rows, cols] that are kept.
func mustSelect[T vec.Number](t *testing.T, B *mat.Mat[T], a mat.CSR[T], rows, cols []int, kept func(k, l int) bool) {
	t.Helper()
	b, next := conform.Get(B.ToCSR())(t), int32(0)
	for k, i := range rows {
		for l, j := range cols {
			if at, ok := slices.BinarySearch(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], int32(j)); ok && kept(k, l) {
				if next == b.RowStart[k+1] || b.ColIndex[next] != int32(l) || b.Values[next] != a.Values[int(a.RowStart[i])+at] {
					t.Fatalf("entry (%d, %d) of the selection is wrong or missing", k, l)
				}
				next++
			}
		}
		if next != b.RowStart[k+1] {
			t.Fatalf("row %d has too many entries", k)
		}
	}
	if b.Rows != len(rows) || b.Cols != len(cols) {
		t.Fatalf("%d × %d", b.Rows, b.Cols)
	}
}

func testSelections[T vec.Number](t *testing.T, target conform.Target) {
	const n = 90
	q, r := target.Open(t), conform.Rand(3)
	parts := [][]int{r.Perm(n)[:40], {}, {5, 6, 7, 80}, r.Perm(n)[:70]}
	all, set := slices.Concat(parts...), conform.Get(vec.NewIndexSet(q, n, target.Side(), parts...))(t)
	partOf := func(k int) int {
		return slices.IndexFunc([]int{1, 2, 3, 4}, func(end int) bool { return k < set.Offset(end) })
	}
	for _, storage := range []string{target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE), target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE)} {
		random := func() *mat.Mat[T] {
			return conform.Get(mat.FromCSRWith(q, mat.CSR[T](conform.Scattered[T](r, n, n, 40)), mat.Config{Type: storage}))(t)
		}
		A := random()
		window, blocks := conform.Get(A.Select(set.Slice(2, 4), set.Slice(0, 3)))(t), conform.Get(A.SelectBlocks(set))(t)
		empty := conform.Get(A.Select(set.Slice(0, 1), set.Slice(1, 2)))(t)
		for _, change := range []func() error{q.Err, func() error { return A.Scale(2) }, func() error { return A.AXPY(1, random()) }} {
			conform.Must(t, change())
			for _, s := range []*mat.Selection[T]{window, blocks, empty} {
				conform.Must(t, s.Refresh())
			}
			a := conform.Get(A.ToCSR())(t)
			mustSelect(t, window.Mat(), a, all[40:], all[:44], func(int, int) bool { return true })
			mustSelect(t, blocks.Mat(), a, all, all, func(k, l int) bool { return partOf(k) == partOf(l) })
			mustSelect(t, empty.Mat(), a, all[:40], nil, nil)
		}
	}

	values, view := conform.Random[T](r, n), set.Slice(1, 4)
	typeName := target.Pick(vec.Seq, vec.SeqCUDA)
	whole, part := conform.Get(vec.New[T](q, n, typeName))(t), conform.Get(vec.New[T](q, view.Len(), typeName))(t)
	conform.Must(t, whole.SetValues(values))
	scatter := conform.Get(vec.NewScatter[T](view))(t)
	scatter.Forward(part, whole)
	scatter.Reverse(whole, part)
	picked, summed := make([]complex128, view.Len()), make([]complex128, n)
	for k, i := range all[40:] {
		picked[k] = conform.Widen(values)[i]
		summed[i] += picked[k]
	}
	conform.Near(t, "forward", conform.Get(part.Values())(t), picked, 0)
	conform.Near(t, "reverse", conform.Get(whole.Values())(t), summed, 0)
	conform.Panics(t, func() { scatter.Forward(whole, part) }, "VecScatter", "74")
}

func TestOverlap(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		const n = 120
		q, r := target.Open(t), conform.Rand(4)
		a, parts := conform.Scattered[float64](r, n, n, 3), [][]int{{9, 8, 100, 101}, {}, {0, 1, 8, 9}}
		set := conform.Get(vec.NewIndexSet(q, n, target.Side(), parts...))(t)
		for _, node := range []int{1, 2} {
			A := conform.Get(mat.FromCSRWith(q, mat.CSR[float64](a.Clone()), mat.Config{Type: mat.CSRType(target.Side()), BlockSize: node}))(t)
			for _, layers := range []int{1, 2, 1000} {
				grown, places, err := A.Overlap(set, layers)
				conform.Must(t, err)
				for k, part := range parts {
					if got, want := conform.Get(grown.Slice(k, k+1).Indices())(t), reach(a, part, min(layers, n), node); !slices.Equal(got, want) {
						t.Fatalf("%d layers of nodes of %d: got %v, want %v", layers, node, got, want)
					}
					inGrown := conform.Get(grown.Indices())(t)
					for l, place := range conform.Get(places.Slice(k, k+1).Indices())(t) {
						if inGrown[place] != part[l] || place < grown.Offset(k) || place >= grown.Offset(k+1) {
							t.Fatalf("index %d of part %d is not at %d", l, k, place)
						}
					}
				}
			}
		}
		_, err := vec.NewIndexSet(q, n, target.Side(), []int{1}, []int{1, 2, 1})
		conform.Fails(t, err, vec.ErrIndex, "part 1", "twice")
		_, err = vec.NewIndexSet(q, n, target.Side(), []int{n})
		conform.Fails(t, err, vec.ErrIndex, "120")
	})
}

func reach(a sparse.CSR[float64], rows []int, layers, node int) []int {
	for range layers {
		next := map[int]bool{}
		for _, i := range rows {
			next[i] = true
			for _, j := range a.ColIndex[a.RowStart[i]:a.RowStart[i+1]] {
				for member := range node {
					next[int(j)/node*node+member] = true
				}
			}
		}
		rows = slices.Sorted(maps.Keys(next))
	}
	return rows
}
