package ordering

import "github.com/tandem-linalg/tandem/internal/par"

// A Structure is the shape of the Cholesky factor of a graph in some order. Columns are numbered by
// their place in that order.
type Structure struct {
	// Parent is that of each column in the elimination tree, or -1 for a root.
	Parent []int32
	// Postorder lists the columns so that each subtree is contiguous and ends with its root.
	Postorder []int32
	// Counts has the nonzeros of each column, the diagonal included.
	Counts []int32

	ordered Graph
	middle  []int32 // each list of ordered has the earlier neighbours before this, and then the later ones
}

// Later returns the neighbours of column j that come after it, unsorted.
func (s *Structure) Later(j int32) []int32 {
	return s.ordered.Adjacent[s.middle[j]:s.ordered.Start[j+1]]
}

// Eliminate returns the structure of g's factor in the order perm, in time nearly linear in the size of g.
func Eliminate(pool *par.Pool, g Graph, perm []int32) *Structure {
	n, position := len(perm), inverse(perm)
	s := &Structure{ordered: Graph{make([]int32, n+1), make([]int32, len(g.Adjacent))}, middle: make([]int32, n)}
	for k, v := range perm {
		s.ordered.Start[k+1] = s.ordered.Start[k] + g.degree(v)
	}
	pool.Ranges(n, grain, func(lo, hi int) {
		for k := int32(lo); k < int32(hi); k++ {
			lists, front, back := s.ordered.Adjacent, s.ordered.Start[k], s.ordered.Start[k+1]-1
			for _, u := range g.neighbours(perm[k]) {
				j := position[u]
				lists[front], lists[back] = j, j
				front, back = front+oneIf(j < k), back-oneIf(j > k)
			}
			s.middle[k] = front
		}
	})
	s.findParents(position)
	s.Postorder = postorder(s.Parent)
	s.countColumns()
	return s
}

// findParents is Liu's algorithm. It overwrites ancestor.
func (s *Structure) findParents(ancestor []int32) {
	parent := make([]int32, len(ancestor))
	for k := range int32(len(parent)) {
		parent[k], ancestor[k] = none, k
		for _, j := range s.ordered.Adjacent[s.ordered.Start[k]:s.middle[k]] {
			for ancestor[j] != k {
				above := ancestor[j]
				if ancestor[j] = k; above == j {
					parent[j] = k
				}
				j = above
			}
		}
	}
	s.Parent = parent
}

// postorder takes a forest whose parents come after their children. Siblings keep their order.
func postorder(parent []int32) []int32 {
	// end holds the size of each subtree, and then the end of the room that is left for its children.
	end, order := filled(len(parent), 1), make([]int32, len(parent))
	for v, p := range parent {
		if p != none {
			end[p] += end[v]
		}
	}
	rootsEnd := int32(len(parent))
	for v := len(parent) - 1; v >= 0; v-- {
		room := &rootsEnd
		if p := parent[v]; p != none {
			room = &end[p]
		}
		*room, end[v] = *room-end[v], *room-1
		order[end[v]] = int32(v)
	}
	return order
}

// countColumns follows Gilbert, Ng and Peyton (SIAM J. Matrix Anal. Appl. 15, 1994).
func (s *Structure) countColumns() {
	// Row i of the factor is a subtree. With +1 at each of its leaves and -1 where consecutive leaves
	// meet and above i, the sum over the descendants of j is 1 if it holds j, and 0 if not.
	n, parent := len(s.Parent), s.Parent
	counts := make([]int32, n)
	firstDescendant := filled(n, none)
	type row struct{ lastVisit, lastLeaf int32 }
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{none, none}
	}
	set := identity(n)
	for k, j := range s.Postorder {
		if firstDescendant[j] == none {
			firstDescendant[j] = int32(k)
			counts[j]++
		}
		for _, i := range s.Later(j) {
			r := &rows[i]
			if r.lastVisit < firstDescendant[j] {
				counts[j]++
				if r.lastLeaf != none {
					counts[representative(set, r.lastLeaf)]--
				}
				r.lastLeaf = j
			}
			r.lastVisit = int32(k)
		}
		if p := parent[j]; p != none {
			set[j] = p
			counts[p] += counts[j] - 1
			if firstDescendant[p] == none {
				firstDescendant[p] = firstDescendant[j]
			}
		}
	}
	s.Counts = counts
}

// representative returns the root of v in a forest of disjoint sets, and halves the path to it.
func representative(set []int32, v int32) int32 {
	for set[v] != v {
		set[v] = set[set[v]]
		v = set[v]
	}
	return v
}

// Predict returns the nonzeros of the Cholesky factor of g in the order perm, the diagonal included,
// and the operations that compute it: the sum of the squared column counts.
func Predict(pool *par.Pool, g Graph, perm []int32) (nonzeros, flops float64) {
	for _, count := range Eliminate(pool, g, perm).Counts {
		nonzeros += float64(count)
		flops += float64(int64(count) * int64(count))
	}
	return nonzeros, flops
}
