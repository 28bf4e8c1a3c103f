package frontal

import (
	"math/bits"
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

// newTree returns the fronts of g's Cholesky factor, in an order that has the fill of perm. It leaves
// Row and the entries to the caller. A vertex with tied set shares a front with its parent.
func newTree(pool *par.Pool, g ordering.Graph, perm []int32, tied []bool) *Tree {
	s := ordering.Eliminate(pool, g, perm)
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
		t.Col[p] = post[k]
	}
	for f, j := range t.Parent {
		if j >= 0 {
			t.Parent[f] = frontOf[j]
		}
	}
	t.link()
	t.findBorders(pool, s)
	for p, j := range t.Col {
		t.Col[p] = perm[j]
	}
	return t
}

// link sets the depths and the children from the parents.
func (t *Tree) link() {
	t.Depth = make([]int32, t.Fronts())
	for f, parent := range slices.Backward(t.Parent) {
		if parent >= 0 {
			t.Depth[f] = t.Depth[parent] + 1
		}
	}
	t.ChildStart, t.Child = group(t.Fronts(), t.Fronts(), func(f int) int32 { return t.Parent[f] })
}

// widestFront limits the pivots of a narrowed tree's fronts. It is as deep as the dense product goes at a time.
const widestFront = 256

// narrowed returns a tree without places or entries in which each wide front has become a chain. A
// symmetric front is stored as a rectangle, so that saves most of the triangle above its diagonal.
func (t *Tree) narrowed() *Tree {
	links := func(f int) int { return (t.pivots(f) + widestFront - 1) / widestFront }
	renamed, fronts, size := make([]int32, t.Fronts()), 0, 0
	for f := range renamed {
		renamed[f], fronts, size = int32(fronts), fronts+links(f), size+links(f)*len(t.border(f))+(links(f)-1)*t.pivots(f)
	}
	if fronts == t.Fronts() {
		return t
	}
	n := &Tree{
		Row: t.Row, Col: t.Col, First: make([]int32, 1, fronts+1), Parent: make([]int32, 0, fronts),
		BorderStart: make([]int, 1, fronts+1), Border: make([]int32, 0, size),
	}
	for f, parent := range t.Parent {
		for link := 1; link <= links(f); link++ {
			end := t.First[f] + int32(t.pivots(f)*link/links(f))
			for p := end; p < t.First[f+1]; p++ {
				n.Border = append(n.Border, p)
			}
			n.Border = append(n.Border, t.border(f)...)
			n.First, n.BorderStart, n.Parent = append(n.First, end), append(n.BorderStart, len(n.Border)), append(n.Parent, int32(len(n.First)))
		}
		if n.Parent[n.Fronts()-1] = parent; parent >= 0 {
			n.Parent[n.Fronts()-1] = renamed[parent]
		}
	}
	n.link()
	return n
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
		if tied(j) || k <= 8 && share < 0.6 || k <= 16 && share < 0.35 || added <= border*border && (k <= 48 && share < 0.1 || share < 0.03) {
			top[j], pivots[p], zeros[p] = p, int32(k), zeros[j]+zeros[p]+added
		}
	}
	resolve()
	return top
}

// findBorders makes each border the union of the children's and of the pivots' later neighbours. Col
// holds columns of s.
func (t *Tree) findBorders(pool *par.Pool, s *ordering.Structure) {
	t.Border = make([]int32, t.BorderStart[t.Fronts()])
	position, sets := inverse(t.Col), make([]*positionSet, pool.Workers())
	order := newSchedule(t, pool.Workers(), 4, func(f int) float64 { return float64(entryCost * (8*t.pivots(f) + len(t.border(f)))) })
	_ = order.climb(pool, func(_ *par.Pool, worker, f int) error {
		if sets[worker] == nil {
			sets[worker] = &positionSet{bits: make([]uint64, t.Order()/64+1), used: make([]int32, t.Order()/64+2)}
		}
		set := sets[worker]
		for _, child := range t.children(f) {
			for _, p := range t.border(int(child)) {
				set.add(p)
			}
		}
		for _, j := range t.Col[t.First[f]:t.First[f+1]] {
			for _, i := range s.Later(j) {
				set.add(position[i])
			}
		}
		set.drain(t.border(f))
		return nil
	})
}

// A positionSet sorts what it is given at the cost of sorting the words that it touches.
type positionSet struct {
	bits  []uint64
	used  []int32 // the first count are the words that are not zero
	count int
}

func (s *positionSet) add(p int32) {
	word := s.bits[p>>6]
	s.used[s.count], s.bits[p>>6] = p>>6, word|1<<(p&63)
	s.count += int((word|-word)>>63 ^ 1)
}

// drain fills dst with the largest members, ascending, and empties the set.
func (s *positionSet) drain(dst []int32) {
	slices.Sort(s.used[:s.count])
	at := len(dst)
	for _, i := range slices.Backward(s.used[:s.count]) {
		for word := bits.Reverse64(s.bits[i]); word != 0 && at > 0; word &= word - 1 {
			at--
			dst[at] = i<<6 + 63 - int32(bits.TrailingZeros64(word))
		}
		s.bits[i] = 0
	}
	s.count = 0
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
