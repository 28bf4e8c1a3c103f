package ordering

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/par"
)

const (
	coarsest   = 80   // vertices at which coarsening stops
	starts     = 2    // cuts tried on a coarsest graph
	trials     = 3    // coarsenings tried for a piece near the root
	frontSlack = 1.05 // level sets are given up once they cost this times the multilevel cut
)

// A workspace is the memory that one worker reuses from piece to piece.
type workspace struct {
	levels []*level
	queue  []int32
	ties   []int32
	gain   []int32
	gains  gainQueue
	leaf   leafOrderer

	names, number []int32 // for dividing a piece
	separator     []int32
	met           []uint8 // all 1 between searches
}

// zeros returns n zeros, which the caller restores.
func (w *workspace) zeros(n int) []int32 {
	w.ties = resized(w.ties, n)
	return w.ties
}

func (w *workspace) level(depth int) *level {
	for len(w.levels) <= depth {
		w.levels = append(w.levels, new(level))
	}
	return w.levels[depth]
}

// A team is the workers that share one piece, with a workspace for each.
type team struct {
	pool    *par.Pool
	members []workspace
}

func (t team) alone(worker int) team { return team{members: t.members[worker : worker+1]} }

func cheapest(cuts []cut) cut {
	return slices.MinFunc(cuts, func(a, b cut) int { return cmp.Compare(a.cost(), b.cost()) })
}

// levelCut returns the best of some level sets of g, which is numbered breadth first, refined. On stencils
// they are the diagonal planes, which are smaller than anything that a coarse graph shows.
func (t team) levelCut(g *weighted, fronts int, seed uint64) cut {
	cuts := make([]cut, fronts)
	t.pool.For(fronts, func(worker, i int) {
		w, root := &t.members[worker], int32(g.size()-1)
		if i > 0 {
			_, root = w.levelSet(g, int32(g.size()/4)+pick(seed+uint64(i), g.size()/2))
		}
		cuts[i], _ = w.levelSet(g, root)
	})
	c := cheapest(cuts)
	t.members[0].refine(g, &c)
	return c
}

// multilevel cuts a coarser image of g and refines the result. The first graph of at most trialSize
// vertices is cut several times, each with a coarsening of its own.
func (t team) multilevel(g *weighted, depth, trialSize int, seed uint64) cut {
	w := &t.members[0]
	if g.size() <= coarsest {
		return w.initialCut(g, seed)
	}
	if g.size() <= trialSize {
		cuts := make([]cut, trials)
		t.pool.For(trials, func(worker, i int) {
			cuts[i] = t.alone(worker).multilevel(g, depth, 0, scramble(seed+uint64(i)))
		})
		return cheapest(cuts)
	}
	coarse := w.level(depth)
	if !t.coarsen(coarse, g, seed) {
		return w.initialCut(g, seed)
	}
	c := t.multilevel(&coarse.weighted, depth+1, trialSize, scramble(seed))
	c = coarse.project(c)
	w.refine(g, &c)
	return c
}

// project returns the cut of the finer graph that c stands for.
func (l *level) project(c cut) cut {
	fine := cut{make([]uint8, len(l.cluster)), c.weight, make([]int32, 0, 8*len(c.separator))}
	for v, cluster := range l.cluster {
		if fine.place[v] = c.place[cluster]; fine.place[v] == separator {
			fine.separator = append(fine.separator, int32(v))
		}
	}
	return fine
}

// initialCut returns the best of several refined level sets.
func (w *workspace) initialCut(g *weighted, seed uint64) cut {
	cuts := make([]cut, starts)
	for i := range cuts {
		cuts[i], _ = w.levelSet(g, pick(seed+uint64(i), g.size()))
		w.refine(g, &cuts[i])
	}
	return cheapest(cuts)
}

// levelSet returns the cheapest cut of the connected graph g whose separator is one level of a search
// from root, and the vertex that the search met last.
func (w *workspace) levelSet(g *weighted, root int32) (c cut, farthest int32) {
	c.place = make([]uint8, g.size()) // the search leaves 1, which is right
	before, level, reached := w.search(g, c.place, g.total, root, &c.weight)
	c.mark(before, level)
	return c, reached[len(reached)-1]
}

// mark moves some vertices from the right to the left, and some to the separator.
func (c *cut) mark(before, level []int32) {
	for _, v := range before {
		c.place[v] = left
	}
	for _, v := range level {
		c.place[v] = separator
	}
	c.separator = append(make([]int32, 0, 4*len(level)), level...)
}

// search goes breadth first through the vertices whose met is 0, which weigh total, and sets it to 1. It
// returns the level that makes the cheapest cut, with that cut's weights, the vertices before it, and
// all that it reached. The level is empty if some are out of reach.
func (w *workspace) search(g *weighted, met []uint8, total, root int32, best *[3]int32) (before, level, reached []int32) {
	w.queue = resized(w.queue, g.size()+1)
	queue, vertices, adjacent := w.queue, g.vertices, g.adjacent
	queue[0], met[root] = root, 1
	bestCost, weight := math.Inf(1), [3]int32{right: total}
	for head, tail := 0, 1; ; {
		current, front := queue[head:tail], int32(0)
		for _, v := range current {
			x := vertices[v]
			front += x.weight
			for _, u := range adjacent[x.start:x.end] {
				queue[tail] = u
				tail += int(met[u] ^ 1)
				met[u] = 1
			}
		}
		weight = [3]int32{weight[left] + weight[separator], weight[right] - front, front}
		if cost := cutCost(weight); cost < bestCost {
			bestCost, before, level, *best = cost, queue[:head], current, weight
		}
		if head += len(current); len(current) == 0 {
			return before, level, queue[:tail]
		}
	}
}
