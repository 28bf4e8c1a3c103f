package gallery

import (
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/vec"
)

const (
	verticesPerSize = 1000
	edgesPerVertex  = 8
	networkShift    = 0.01
)

func networkEntries(n float64) float64 { return verticesPerSize * n * (2*edgesPerVertex + 1) }

// edge returns the ends of edge e. The fourth power crowds the hubs toward vertex 0.
func edge(e, vertices int) (hub, spoke int) {
	u := NoiseAt(e, hubSeed)
	u *= u
	return int(float64(vertices) * (u * u)), int(float64(vertices) * NoiseAt(e, spokeSeed))
}

// An arc is edge e seen from one of its ends.
type arc struct{ from, to, e int32 }

// forEachArc lends visit the arcs from the process's vertices, but for loops, in batches. Edges are cheap to compute, so
// none is stored: each worker runs through all of them and keeps the arcs from its own vertices.
// Those from one vertex therefore come in order, on one goroutine.
func forEachArc(pool *par.Pool, layout vec.Layout, visit func([]arc)) {
	const edgesPerBatch = verticesPerSize // divides the number of edges
	vertices := layout.Global()
	own, _ := layout.Range()
	pool.Ranges(layout.Local(), layout.Local()/pool.Workers()+1, func(lo, hi int) {
		lo, hi = own+lo, own+hi
		batch := make([]arc, 2*edgesPerBatch)
		for first := 0; first < edgesPerVertex*vertices; first += edgesPerBatch {
			kept := 0
			for e := first; e < first+edgesPerBatch; e++ {
				if hub, spoke := edge(e, vertices); hub != spoke {
					batch[kept] = arc{int32(hub), int32(spoke), int32(e)}
					kept += countWithin(hub, lo, hi)
					batch[kept] = arc{int32(spoke), int32(hub), int32(e)}
					kept += countWithin(spoke, lo, hi)
				}
			}
			visit(batch[:kept])
		}
	})
}

// countWithin is 1 if lo ≤ i < hi, and otherwise 0. It compiles to no branch.
func countWithin(i, lo, hi int) int {
	if uint(i-lo) < uint(hi-lo) {
		return 1
	}
	return 0
}

// network returns D − W + 0.01·I, where W holds the weights of the edges and D its row sums. Loops
// cancel.
func network[T num.Number](s site, n int) Problem[T] {
	layout := vec.EvenLayout(s.comm, verticesPerSize*n, 1)
	lo, _ := layout.Range()
	next, degree := sparse.MakeLarge[int32](layout.Local()), sparse.MakeLarge[float64](layout.Local())
	forEachArc(s.pool, layout, func(arcs []arc) {
		for _, c := range arcs {
			next[int(c.from)-lo]++
		}
	})
	a := newSlab[T](s, layout.Global(), 1, layout.Global(), func(i int) int { return int(next[i-lo]) + 1 })
	copy(next, a.RowStart)
	forEachArc(s.pool, layout, func(arcs []arc) {
		for _, c := range arcs {
			i, weight := int(c.from)-lo, 0.5+NoiseAt(int(c.e), weightSeed)
			a.set(next[i], int(c.to), -weight)
			next[i]++
			degree[i] += weight
		}
	})
	for i, k := range next {
		a.set(k, lo+i, degree[i]+networkShift)
	}
	a.sort(s.pool)
	return a.problem(true)
}
