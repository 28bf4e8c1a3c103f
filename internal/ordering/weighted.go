package ordering

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
)

// A weighted graph is one whose vertices and edges each stand for several. Its lists may have gaps
// between them, so that workers can write them without knowing each other's lengths.
type weighted struct {
	vertices []vertex
	adjacent []int32
	strength []int32 // of each entry of adjacent
	total    int32   // weight of all vertices
}

type vertex struct{ start, end, weight int32 }

func (g *weighted) size() int { return len(g.vertices) }

func (g *weighted) neighbours(v int32) []int32 {
	x := &g.vertices[v]
	return g.adjacent[x.start:x.end]
}

func (g *weighted) edges(v int32) (neighbours, strengths []int32) {
	x := &g.vertices[v]
	return g.adjacent[x.start:x.end], g.strength[x.start:x.end]
}

// compress merges the vertices of g that have the same closed neighbourhood, such as the unknowns of
// one mesh node, and leaves out the dense ones. groups lists the vertices of g behind each new one.
func compress(pool *par.Pool, g Graph) (small weighted, groups Graph) {
	n, dense := g.size(), denseDegree(g.size())
	// A collision of hashes could only cost fill, so equal hashes are trusted.
	hashes := make([]uint64, n)
	pool.Ranges(n, grain, func(lo, hi int) {
		for v := int32(lo); v < int32(hi); v++ {
			hash := scramble(uint64(v))
			for _, u := range g.neighbours(v) {
				hash += scramble(uint64(u))
			}
			hashes[v] = hash
		}
	})
	leader := identity(n)
	pool.Ranges(n, grain, func(lo, hi int) {
		for v := int32(lo); v < int32(hi); v++ {
			for _, u := range g.neighbours(v) {
				if hashes[u] == hashes[v] && u < leader[v] && g.degree(u) <= dense {
					leader[v] = u
				}
			}
		}
	})

	if alone := identity(n + 1); slices.Equal(leader, alone[:n]) && len(denseVertices(g)) == 0 {
		return unweighted(g), Graph{alone, leader}
	}
	membership := Graph{Start: make([]int32, n+1), Adjacent: make([]int32, 0, n)}
	number, leaders := filled(n, none), make([]int32, 0, n)
	for v := range int32(n) {
		if g.degree(v) <= dense {
			if leader[v] = leader[leader[v]]; leader[v] == v {
				number[v] = int32(len(leaders))
				leaders = append(leaders, v)
			}
			membership.Adjacent = append(membership.Adjacent, number[leader[v]])
		}
		membership.Start[v+1] = int32(len(membership.Adjacent))
	}
	groups = transpose(membership, len(leaders))

	small = unweighted(collect(pool, len(leaders), func(_ int, v int32, list []int32) []int32 {
		for _, u := range g.neighbours(leaders[v]) {
			if number[u] != none {
				list = append(list, number[u])
			}
		}
		return list
	}))
	small.total = int32(len(groups.Adjacent))
	for v := range small.vertices {
		small.vertices[v].weight = groups.degree(int32(v))
	}
	return small, groups
}

// scramble is one step of SplitMix64.
func scramble(x uint64) uint64 { return num.Mix(x + 0x9e3779b97f4a7c15) }

// pick returns a number in [0, n) that depends on seed as if at random.
func pick(seed uint64, n int) int32 { return int32(scramble(seed) >> 32 * uint64(n) >> 32) }

// oneIf lets a loop count without a branch that the processor could not predict.
func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

// unweighted returns g with weights and strengths of 1.
func unweighted(g Graph) weighted {
	w := weighted{make([]vertex, g.size()), g.Adjacent, filled(len(g.Adjacent), 1), int32(g.size())}
	for v := range w.vertices {
		w.vertices[v] = vertex{g.Start[v], g.Start[v+1], 1}
	}
	return w
}
