package ordering

import (
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/internal/par"
)

const (
	bisectionSlack  = 100 // a side may miss its weight by one part in so many
	bisectionStarts = 8   // halves grown on a coarsest graph
)

// Partition divides g into parts of nearly equal size with few edges between them, by recursive
// multilevel bisection, and returns the part of each vertex. Each bisection is within 1% of its aim,
// and no part is empty unless there are more parts than vertices.
func Partition(pool *par.Pool, g Graph, parts int) (partOf []int32) {
	if parts < 1 {
		panic(fmt.Sprintf("ordering: Partition: %d vertices into %d parts", g.size(), parts))
	}
	partOf, workers := make([]int32, g.size()), make([]workspace, pool.Workers())
	regions := []region{{piece{weighted: unweighted(g), names: identity(g.size())}, 0, min(parts, g.size())}}
	for {
		if regions = slices.DeleteFunc(regions, func(r region) bool { return r.parts < 2 }); len(regions) == 0 {
			return partOf
		}
		halves := make([]region, 2*len(regions))
		pool.For(len(regions), func(worker, i int) {
			t := team{pool, workers}
			if len(regions) > 1 {
				t = t.alone(worker)
			}
			for side, half := range t.halve(regions[i]) {
				halves[2*i+side] = half
				for _, v := range half.names {
					partOf[v] = int32(half.first)
				}
			}
		})
		regions = halves
	}
}

// A region is to become the parts [first, first+parts). It need not be connected.
type region struct {
	piece
	first, parts int
}

// halve bisects r in proportion to the parts that each half is to become.
func (t team) halve(r region) [2]region {
	halves := [2]region{{first: r.first, parts: r.parts / 2}, {first: r.first + r.parts/2, parts: r.parts - r.parts/2}}
	aim := r.size() * halves[left].parts / r.parts
	slack := min(aim/bisectionSlack, aim-halves[left].parts, r.size()-aim-halves[right].parts)
	b := t.bisect(&r.weighted, 0, int32(aim), int32(slack), scramble(uint64(r.first)<<32|uint64(r.parts)))

	number := make([]int32, r.size())
	for v, side := range b.side {
		half := &halves[side]
		number[v], half.names = half.total, append(half.names, r.names[v])
		half.total++
	}
	for v, side := range b.side {
		half := &halves[side]
		if half.parts < 2 {
			continue
		}
		start := len(half.adjacent)
		for _, u := range r.neighbours(int32(v)) {
			if b.side[u] == side {
				half.adjacent = append(half.adjacent, number[u])
			}
		}
		half.vertices, half.strength = append(half.vertices, vertex{int32(start), int32(len(half.adjacent)), 1}), r.strength
	}
	return halves
}

// A bisection puts each vertex on the left or the right.
type bisection struct {
	side          []uint8
	excess, slack int32 // the left's weight beyond its aim, and how much of that is free
	crossing      int   // strength of the edges between the sides
}

func (b *bisection) imbalance() int32 { return max(b.excess, -b.excess, b.slack) - b.slack }

func (b *bisection) beats(other *bisection) bool {
	if b.imbalance() != other.imbalance() {
		return b.imbalance() < other.imbalance()
	}
	return b.crossing < other.crossing
}

// bisect cuts a coarser image of g and refines the result. The left side is to weigh aim.
func (t team) bisect(g *weighted, depth int, aim, slack int32, seed uint64) (best bisection) {
	w, coarse := &t.members[0], t.members[0].level(depth)
	if depth > 0 { // heavy vertices cannot hit a narrow target
		slack = max(slack, 2*(g.total/int32(g.size())))
	}
	if g.size() > coarsest && t.coarsen(coarse, g, seed) {
		best = t.bisect(&coarse.weighted, depth+1, aim, slack, scramble(seed))
		side := make([]uint8, g.size())
		for v, cluster := range coarse.cluster {
			side[v] = best.side[cluster]
		}
		best.side, best.slack = side, slack
		w.refineBisection(g, &best)
		return best
	}
	for i := range bisectionStarts {
		// All starts on the right but one vertex, from which refinement grows the left.
		root := pick(seed+uint64(i), g.size())
		b := bisection{slices.Repeat([]uint8{right}, g.size()), g.vertices[root].weight - aim, slack, 0}
		b.side[root] = left
		b.crossing = -int(pull(g, b.side, root, left))
		if w.refineBisection(g, &b); i == 0 || b.beats(&best) {
			best = b
		}
	}
	return best
}

// pull returns what moving v to a side would take off the crossing edges, if it were on the other.
func pull(g *weighted, side []uint8, v int32, to uint8) (gain int32) {
	neighbours, strengths := g.edges(v)
	for k, u := range neighbours {
		gain += strengths[k] * (2*oneIf(side[u] == to) - 1)
	}
	return gain
}

// refineBisection sweeps towards each side in turn, the lighter first, until one gains nothing.
func (w *workspace) refineBisection(g *weighted, b *bisection) {
	var boundary []int32
	for v, side := range b.side {
		if slices.ContainsFunc(g.neighbours(int32(v)), func(u int32) bool { return b.side[u] != side }) {
			boundary = append(boundary, int32(v))
		}
	}
	to := uint8(oneIf(b.excess > 0))
	for sweeps := range mostSweeps {
		moved := w.shift(g, b, to, boundary)
		if len(moved) == 0 && sweeps > 0 {
			return
		}
		for _, v := range moved {
			boundary = append(append(boundary, v), g.neighbours(v)...)
		}
		slices.Sort(boundary)
		boundary, to = slices.Compact(boundary), to^1
	}
}

// shift moves vertices to one side, best first and uphill for a while, starting from a list that holds
// the boundary. It keeps the best bisection met, and returns the moves that led there.
func (w *workspace) shift(g *weighted, b *bisection, to uint8, boundary []int32) (moved []int32) {
	queue, now, kept, unseen := &w.gains, *b, 0, int32(0)
	_, strengths := g.edges(int32(g.size() / 2))
	queue.reset(slices.Max(append([]int32{1}, strengths...)))
	offer := func(vertices []int32) {
		for _, v := range vertices {
			if b.side[v] != to {
				queue.push(v, pull(g, b.side, v, to))
			}
		}
	}
	offer(boundary)
	direction := 1 - 2*int32(to)
	for patience := min(len(boundary)+2, mostIdleMoves); len(moved)-kept < patience && direction*now.excess < b.slack; {
		v := unseen
		if queue.occupied != 0 {
			v = queue.pop()
		} else if unseen++; now.imbalance() == 0 || int(v) == g.size() { // only balance is worth another component
			break
		}
		if b.side[v] == to {
			continue
		}
		now.crossing -= int(pull(g, b.side, v, to))
		now.excess += direction * g.vertices[v].weight
		b.side[v], moved = to, append(moved, v)
		if offer(g.neighbours(v)); now.beats(b) {
			*b, kept = now, len(moved)
		}
	}
	for _, v := range moved[kept:] {
		b.side[v] = to ^ 1
	}
	return moved[:kept]
}
