package frontal

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A Tree is an assembly tree with its index maps. It holds flat arrays and no values, so any numeric
// phase can use it. Fronts are in postorder. A position is an index in the order of elimination, and a
// place is an index in a front: its own pivots come first, and then its border.
type Tree struct {
	// Row and Col give the matrix's row and column at each position.
	Row, Col []int32
	// Front f eliminates the positions [First[f], First[f+1]).
	First []int32
	// Parent is −1 for a root, whose Depth is 0. Fronts of one depth do not depend on each other.
	Parent, Depth []int32
	// The children of f are Child[ChildStart[f]:ChildStart[f+1]], in the order in which they are added.
	ChildStart, Child []int32
	// The border of f has the ascending positions Border[BorderStart[f]:BorderStart[f+1]]. Place gives
	// the place of each in the parent.
	BorderStart   []int
	Border, Place []int32
	// Entries[EntryStart[p]:EntryStart[p+1]] are those of the matrix that enter with position p: its
	// column from the diagonal down and, for LU, its row. For QR they are the row Row[p].
	EntryStart []int32
	Entries    []Entry
}

// An Entry takes the matrix's value at index Source into a front. For an entry in a pivot's column,
// Place is that of its row. For one in a pivot's row, it is the complement of that of its column.
type Entry struct{ Source, Place int32 }

// Order returns the number of pivots.
func (t *Tree) Order() int { return len(t.Col) }

// Fronts returns the number of fronts.
func (t *Tree) Fronts() int { return len(t.Parent) }

func (t *Tree) pivots(f int) int       { return int(t.First[f+1] - t.First[f]) }
func (t *Tree) children(f int) []int32 { return t.Child[t.ChildStart[f]:t.ChildStart[f+1]] }
func (t *Tree) border(f int) []int32   { return t.Border[t.BorderStart[f]:t.BorderStart[f+1]] }
func (t *Tree) places(f int) []int32   { return t.Place[t.BorderStart[f]:t.BorderStart[f+1]] }

// position returns what lies at a place of front f.
func (t *Tree) position(f, place int) int32 {
	if p := t.First[f] + int32(place); p < t.First[f+1] {
		return p
	}
	return t.Border[t.BorderStart[f]+place-t.pivots(f)]
}

// work estimates the multiply-adds of a front.
func (t *Tree) work(f int) float64 {
	k, b := float64(t.pivots(f)), float64(len(t.border(f)))
	return k*k*k/6 + k*k*b/2 + (k+8)*b*b/2
}

// newTree returns the fronts of g's Cholesky factor, in an order that has the fill of perm. It leaves
// Row and the entries to the caller. A vertex with tied set shares a front with its parent.
func newTree(g ordering.Graph, perm []int32, tied []bool) *Tree {
	s := ordering.Eliminate(nil, g, perm)
	parent, counts, post := s.Parent, s.Counts, s.Postorder
	top := amalgamate(parent, counts, post, func(j int32) bool { return tied != nil && tied[perm[j]] })

	t := &Tree{BorderStart: []int{0}}
	frontOf := make([]int32, len(perm))
	for _, j := range post {
		if top[j] == j {
			frontOf[j], t.Parent = int32(len(t.Parent)), append(t.Parent, parent[j])
			t.BorderStart = append(t.BorderStart, t.BorderStart[len(t.BorderStart)-1]+int(counts[j])-1)
		}
	}
	for j := range frontOf {
		frontOf[j] = frontOf[top[j]]
	}
	t.First, t.Col = group(t.Fronts(), len(post), func(k int) int32 { return frontOf[post[k]] })
	for p, k := range t.Col {
		t.Col[p] = perm[post[k]]
	}
	t.Depth = make([]int32, t.Fronts())
	for f, j := range slices.Backward(t.Parent) {
		if j >= 0 {
			t.Parent[f] = frontOf[j]
			t.Depth[f] = t.Depth[frontOf[j]] + 1
		}
	}
	t.ChildStart, t.Child = group(t.Fronts(), t.Fronts(), func(f int) int32 { return t.Parent[f] })
	t.findBorders(g)
	return t
}

// amalgamate returns for each column the last column of its front. Chains of columns with one pattern
// merge first, and then a front joins its parent if the zeros that this stores repay themselves.
func amalgamate(parent, counts, post []int32, tied func(j int32) bool) (top []int32) {
	n := len(parent)
	top, pivots, zeros := make([]int32, n), slices.Repeat([]int32{1}, n), make([]int, n)
	for _, j := range post {
		top[j] = j
		if p := parent[j]; p >= 0 && pivots[p] == 1 && counts[j] == counts[p]+1 {
			top[j], pivots[p] = p, pivots[j]+1
		}
	}
	resolve := func() {
		for _, j := range slices.Backward(post) {
			top[j] = top[top[j]]
		}
	}
	resolve()
	for _, j := range post {
		if top[j] != j || parent[j] < 0 {
			continue
		}
		p := top[parent[j]]
		border, k := int(counts[j])-1, int(pivots[j]+pivots[p])
		added := int(pivots[j]) * (int(pivots[p]+counts[p]) - 1 - border)
		share := float64(zeros[j]+zeros[p]+added) / float64(k*(k+1)/2+k*int(counts[p]-1))
		if tied(j) || k <= 4 && share < 0.6 || k <= 16 && share < 0.3 || added <= border*border && (k <= 48 && share < 0.1 || share < 0.03) {
			top[j], pivots[p], zeros[p] = p, int32(k), zeros[j]+zeros[p]+added
		}
	}
	resolve()
	return top
}

// findBorders makes each border the union of the children's and of the pivots' later neighbours.
func (t *Tree) findBorders(g ordering.Graph) {
	total, position := t.BorderStart[t.Fronts()], inverse(t.Col)
	t.Border, t.Place = make([]int32, total), make([]int32, total)
	seenIn, place := slices.Repeat([]int32{-1}, t.Order()), make([]int32, t.Order())
	for f := range t.Fronts() {
		border, end := t.border(f)[:0], t.First[f+1]
		add := func(p int32) {
			if p >= end && seenIn[p] != int32(f) {
				seenIn[p], border = int32(f), append(border, p)
			}
		}
		for _, child := range slices.Backward(t.children(f)) {
			for _, p := range t.border(int(child)) {
				add(p)
			}
		}
		for _, v := range t.Col[t.First[f]:end] {
			for _, neighbour := range g.Adjacent[g.Start[v]:g.Start[v+1]] {
				add(position[neighbour])
			}
		}
		slices.Sort(border)
		t.notePlaces(f, place)
		for _, child := range t.children(f) {
			places := t.places(int(child))
			for i, p := range t.border(int(child)) {
				places[i] = place[p]
			}
		}
	}
}

// notePlaces sets place[p] for each position p of a front.
func (t *Tree) notePlaces(f int, place []int32) {
	own := int32(t.pivots(f))
	for i := range own {
		place[t.First[f]+i] = i
	}
	for i, p := range t.border(f) {
		place[p] = own + int32(i)
	}
}

// mapEntries gives each entry of a square matrix to the earlier of its row and its column. With lower
// set, it leaves out those that lie above the diagonal in the order of elimination.
func (t *Tree) mapEntries(start, index []int32, lower bool) {
	n, rowPosition, colPosition := t.Order(), inverse(t.Row), inverse(t.Col)
	t.EntryStart = make([]int32, n+2)
	for i, r := range rowPosition {
		for _, j := range index[start[i]:start[i+1]] {
			if c := colPosition[j]; r >= c || !lower {
				t.EntryStart[min(r, c)+1]++
			}
		}
	}
	t.Entries = sparse.MakeLarge[Entry](accumulate(t.EntryStart[1:]))
	next := t.EntryStart[1:]
	for i, r := range rowPosition {
		for k := start[i]; k < start[i+1]; k++ {
			if c := colPosition[index[k]]; r >= c {
				t.Entries[next[c]] = Entry{k, r}
				next[c]++
			} else if !lower {
				t.Entries[next[r]] = Entry{k, ^c}
				next[r]++
			}
		}
	}
	t.EntryStart = t.EntryStart[:n+1]
	t.placeEntries(t.First)
}

// placeEntries turns the positions in Entries into places. Front f has the groups [first[f], first[f+1]).
func (t *Tree) placeEntries(first []int32) {
	place := make([]int32, t.Order())
	for f := range t.Fronts() {
		t.notePlaces(f, place)
		entries := t.Entries[t.EntryStart[first[f]]:t.EntryStart[first[f+1]]]
		for i, entry := range entries {
			flip := entry.Place >> 31
			entries[i].Place = place[entry.Place^flip] ^ flip
		}
	}
}

// accumulate replaces each count by the sum of those before it, and returns the sum of all.
func accumulate(counts []int32) (total int) {
	for i, count := range counts {
		counts[i], total = int32(total), total+int(count)
	}
	return total
}

// group sorts the items [0, n) stably by a key below keys, and drops those whose key is negative.
func group(keys, n int, key func(item int) int32) (start, items []int32) {
	start = make([]int32, keys+1)
	next := start[1:]
	for i := range n {
		if k := key(i); k >= 0 {
			next[k]++
		}
	}
	items = make([]int32, accumulate(next))
	for i := range n {
		if k := key(i); k >= 0 {
			items[next[k]] = int32(i)
			next[k]++
		}
	}
	return start, items
}

func inverse(perm []int32) []int32 {
	position := make([]int32, len(perm))
	for p, i := range perm {
		position[i] = int32(p)
	}
	return position
}

// transposed returns the pattern of the transpose, and where each of its entries comes from.
func transposed(pool *par.Pool, cols int, start, index []int32) sparse.Refill {
	t := sparse.Refill{RowStart: make([]int32, cols+1), ColIndex: make([]int32, len(index)), Source: make([]int32, len(index))}
	sparse.Transpose(pool, t, start, index)
	return t
}
