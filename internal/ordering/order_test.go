package ordering

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// pattern returns the rows of a matrix that has the given entries, in their order.
func pattern(rows int, entries [][2]int) Graph {
	lists := make([][]int32, rows)
	for _, e := range entries {
		lists[e[0]] = append(lists[e[0]], int32(e[1]))
	}
	return collect(nil, rows, func(_ int, i int32, list []int32) []int32 { return append(list, lists[i]...) })
}

func graphOf(n int, edges [][2]int) Graph {
	a := pattern(n, edges)
	return SymmetricGraph(nil, n, a.Start, a.Adjacent)
}

// randomEntries repeats some entries and makes the low indices hubs.
func randomEntries(r *rand.Rand, rows, cols int) (entries [][2]int) {
	for range r.IntN(1 + 5*min(rows, cols)) {
		entries = append(entries, [2]int{r.IntN(1 + r.IntN(rows)), r.IntN(cols)})
	}
	return entries
}

func requirePermutation(t *testing.T, perm []int32, n int) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(perm)), identity(n)) {
		t.Fatalf("%d entries are no permutation of %d", len(perm), n)
	}
}

// eliminatePlainly returns the tree and the counts from an elimination on a dense pattern.
func eliminatePlainly(g Graph, perm []int32) (parent, counts []int32) {
	n, position := len(perm), inverse(perm)
	factor := make([]bool, n*n)
	parent, counts = filled(n, none), filled(n, 1)
	for j, v := range perm {
		for _, u := range g.neighbours(v) {
			factor[j*n+int(position[u])] = true
		}
		for i := j + 1; i < n; i++ {
			if factor[j*n+i] {
				if parent[j] == none {
					parent[j] = int32(i)
				}
				counts[j]++
				factor[int(parent[j])*n+i] = true
			}
		}
	}
	return parent, counts
}

func TestCountsMatchPlainElimination(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		n := r.IntN(1 + 3*trial)
		g := graphOf(n, randomEntries(r, n, n))
		for m := range Methods() {
			perm, _ := Order(nil, g, Method(m))
			requirePermutation(t, perm, n)
			wantParent, wantCounts := eliminatePlainly(g, perm)
			s := Eliminate(nil, g, perm)
			if !slices.Equal(s.Parent, wantParent) || !slices.Equal(s.Counts, wantCounts) {
				t.Fatalf("trial %d, %v: wrong tree or counts", trial, Method(m))
			}
			requirePermutation(t, s.Postorder, n)
		}
	}
}

func TestColumnOrdersArePermutations(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for trial := range 200 {
		rows, cols := r.IntN(1+3*trial), r.IntN(1+3*trial)
		a := pattern(rows, randomEntries(r, rows, cols))
		for m := range Methods() {
			perm, _ := OrderColumns(nil, rows, cols, a.Start, a.Adjacent, Method(m))
			requirePermutation(t, perm, cols)
		}
	}
}

func TestSymmetricGraphIsTheSameByEitherWay(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for trial := range 300 {
		n := 1 + r.IntN(12)
		var entries [][2]int
		for _, e := range randomEntries(r, n, n) {
			if entries = append(entries, e); r.IntN(20) > 0 {
				entries = append(entries, [2]int{e[1], e[0]})
			}
		}
		want := graphOf(n, slices.Concat(entries, entries))
		slices.SortFunc(entries, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
		if got := graphOf(n, slices.Compact(entries)); !slices.Equal(got.Start, want.Start) || !slices.Equal(got.Adjacent, want.Adjacent) {
			t.Fatalf("trial %d: %v, want %v", trial, got, want)
		}
	}
}

func TestMinimumDegreeCountsItsWork(t *testing.T) {
	for _, g := range []Graph{grid(40, 40, 1, 1), grid(9, 9, 9, 2)} {
		perm, flops := minimumDegree(g, math.Inf(1))
		if _, want := Predict(nil, g, perm); math.Abs(flops-want) > 0.01*want {
			t.Errorf("%g operations, want %g", flops, want)
		}
	}
}
