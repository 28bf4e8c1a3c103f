// Package ordering finds elimination orders that keep sparse factors small, and predicts the size of
// those factors. In a permutation, perm[k] is the vertex eliminated k-th. No result depends on the
// pool.
package ordering

import (
	"math"
	"slices"
	"sync"

	"github.com/tandem-linalg/tandem/internal/par"
)

// A Method is a way to order.
type Method uint8

// The methods. Auto picks by the predicted work of the factorization.
const (
	Auto Method = iota
	Natural
	RCM
	AMD
	ColumnAMD
	NestedDissection
)

// Methods returns the names of the methods, indexed by Method.
func Methods() []string { return []string{"auto", "natural", "rcm", "amd", "colamd", "nd"} }

// String returns the method's name in the options database.
func (m Method) String() string { return Methods()[m] }

// Order returns an elimination order for g and the method that made it, which is never Auto. A graph
// has no columns, so ColumnAMD means AMD.
func Order(pool *par.Pool, g Graph, m Method) (perm []int32, used Method) {
	switch m {
	case Natural:
		return identity(g.size()), m
	case RCM:
		return reverseCuthillMcKee(g), m
	case AMD, ColumnAMD:
		perm, _ = minimumDegree(g, math.Inf(1))
		return perm, AMD
	case NestedDissection:
		return newDissection(pool, g).finish(), m
	default:
		return cheapestOrder(pool, g, math.Inf(1))
	}
}

const (
	// worthDissecting is the number of operations in a factorization, for each vertex and list entry of
	// its graph, from which nested dissection is tried. Trying costs more than that, but a smaller factor
	// also speeds every solve and refactorization.
	worthDissecting = 1000
	// From this width and this size on, dissection is the better order even for a plane mesh.
	wideMesh, largeMesh = 300, 80_000
)

// cheapestOrder tries minimum degree, then dissection if the factor is costly. A wide mesh goes straight
// to dissection, which wins there and, unlike minimum degree, runs on all cores. It returns nil once the
// work is seen to be well beyond mostFlops.
func cheapestOrder(pool *par.Pool, g Graph, mostFlops float64) ([]int32, Method) {
	d := sync.OnceValue(func() *dissection { return newDissection(pool, g) })
	if g.size() >= slabSize {
		// The width that is known for free is too large if the numbering starts inside the mesh.
		rough, narrow := d().meshWidth(func(p *piece) int32 { return p.widest }), sync.OnceValue(func() float64 { return d().meshWidth(d().narrowWidth) })
		wider := func(bound float64) bool { return rough > bound && narrow() > bound }
		switch {
		case wider(math.Cbrt(mostFlops)):
			return nil, NestedDissection
		case rough > wideMesh && g.size() >= largeMesh, wider(math.Cbrt(worthCare * float64(g.size()))):
			return d().finish(), NestedDissection
		}
	}
	perm, flops := minimumDegree(g, 2*math.Cbrt(mostFlops))
	if perm != nil && flops > worthDissecting*float64(g.size()+len(g.Adjacent)) {
		dissected := d().finish()
		if _, fewer := Predict(pool, g, dissected); fewer < flops {
			return dissected, NestedDissection
		}
	}
	return perm, AMD
}

// minimumDegree also returns the work of the factorization. It gives up, and returns nil, at a pivot with
// more than mostDegree neighbours.
func minimumDegree(g Graph, mostDegree float64) (perm []int32, flops float64) {
	n := g.size()
	dense := denseDegree(n)
	var q quotient
	q.reset(n, n, 0, len(g.Adjacent))
	for v := range int32(n) {
		if g.degree(v) > dense {
			continue
		}
		first := len(q.lists)
		for _, u := range g.neighbours(v) {
			if g.degree(u) <= dense {
				q.lists = append(q.lists, u)
			}
		}
		q.define(v, first, 1)
	}
	q.mostDegree = int32(min(mostDegree, math.MaxInt32))
	perm = append(q.eliminate(make([]int32, 0, n)), denseVertices(g)...)
	if len(perm) < n {
		return nil, q.flops
	}
	return perm, q.flops
}

// denseVertices returns the vertices that are set aside and eliminated last, by rising degree.
func denseVertices(g Graph) (vertices []int32) {
	dense := denseDegree(g.size())
	for v := range int32(g.size()) {
		if g.degree(v) > dense {
			vertices = append(vertices, v)
		}
	}
	slices.SortStableFunc(vertices, func(u, v int32) int { return int(g.degree(u) - g.degree(v)) })
	return vertices
}
