package ordering

import (
	"math"
	"math/bits"
)

// The places of a vertex in a cut.
const (
	left uint8 = iota
	right
	separator
)

const (
	heavierPercent = 68 // share of the heavier side beyond which a cut is penalized
	mostSweeps     = 6
	mostIdleMoves  = 1000 // a sweep ends after so many moves without a better cut,
	steepest       = 1.5  // or when the cost has risen by this factor
)

// A cut divides a graph into two sides with no edge between them, and a separator.
type cut struct {
	place     []uint8
	weight    [3]int32 // of each place
	separator []int32
}

func (c cut) cost() float64 { return cutCost(c.weight) }

// cutCost is the separator's weight over the product of the sides', which accepts an imbalance that
// buys a small enough separator. A cut with an empty side costs most.
func cutCost(weight [3]int32) float64 {
	l, r, s := int64(weight[left]), int64(weight[right]), int64(weight[separator])
	if l == 0 || r == 0 {
		return math.MaxFloat64
	}
	cost := float64(s) / float64(l*r) * float64(l+r)
	if excess := float64(max(l, r)*100) / float64((l+r)*heavierPercent); excess > 1 {
		cost *= excess * excess
	}
	return cost
}

// gainLevels is the number of gains that a gainQueue tells apart.
const gainLevels = 64

// A gainQueue yields the vertex of highest gain, the newest among equals. Gains only rise during a
// sweep, so a vertex is pushed anew and the caller skips its older entries.
type gainQueue struct {
	occupied uint64
	top      [gainLevels]int32
	entries  []gainEntry
	shift    int // gains are divided by 2^shift
}

type gainEntry struct{ vertex, below int32 }

func (q *gainQueue) reset(typicalWeight int32) {
	q.occupied, q.entries, q.shift = 0, q.entries[:0], max(bits.Len32(uint32(typicalWeight))-3, 0)
}

func (q *gainQueue) push(v, gain int32) {
	rank := uint(min(max(gain>>(q.shift&31)+gainLevels*3/4, 0), gainLevels-1)) % gainLevels
	below := q.top[rank] | (int32(q.occupied>>rank&1) - 1)
	q.top[rank] = int32(len(q.entries))
	q.entries = append(q.entries, gainEntry{v, below})
	q.occupied |= 1 << rank
}

func (q *gainQueue) pop() int32 {
	rank := uint(bits.Len64(q.occupied)-1) % gainLevels
	entry := q.entries[q.top[rank]]
	q.top[rank] = entry.below
	q.occupied &^= uint64(oneIf(entry.below == none)) << rank
	return entry.vertex
}

// refine improves c by sweeps towards each side in turn, until one gains nothing (Ashcraft and Liu, 1994;
// Hendrickson and Rothberg, SIAM J. Sci. Comput. 20, 1998).
func (w *workspace) refine(g *weighted, c *cut) {
	to := uint8(oneIf(c.weight[right] < c.weight[left]))
	for sweeps := range mostSweeps {
		if !w.sweep(g, c, to) && sweeps > 0 {
			return
		}
		to ^= 1
	}
}

// sweep moves vertices from the separator to one side, best first and uphill for a while. Each draws
// its neighbours on the other side into the separator. The best cut met on the way is kept.
func (w *workspace) sweep(g *weighted, c *cut, to uint8) (improved bool) {
	from := to ^ 1
	w.gain = resized(w.gain, g.size())
	place, vertices, gain, queue := c.place, g.vertices, w.gain, &w.gains
	queue.reset(g.total / int32(g.size()))
	for _, v := range c.separator {
		sum := vertices[v].weight
		for _, u := range g.neighbours(v) {
			sum -= vertices[u].weight & -oneIf(place[u] == from)
		}
		gain[v] = sum
		queue.push(v, sum)
	}

	moved, drawn, weight := w.queue[:0], c.separator, c.weight
	bestCost, bestMoved, bestDrawn := c.cost(), 0, len(drawn)
	patience := min(len(drawn)+8, mostIdleMoves)
	for queue.occupied != 0 && len(moved)-bestMoved < patience {
		v := queue.pop()
		if place[v] != separator {
			continue
		}
		place[v], moved = to, append(moved, v)
		weight[to] += vertices[v].weight
		weight[separator] -= vertices[v].weight
		for _, u := range g.neighbours(v) {
			if place[u] != from {
				continue
			}
			own := vertices[u].weight
			sum := own
			for _, x := range g.neighbours(u) {
				p := place[x]
				sum -= vertices[x].weight & -oneIf(p == from)
				if p == separator {
					gain[x] += own
					queue.push(x, gain[x])
				}
			}
			place[u], gain[u], drawn = separator, sum, append(drawn, u)
			queue.push(u, sum)
			weight[from] -= own
			weight[separator] += own
		}
		if cost := cutCost(weight); cost < bestCost {
			bestCost, bestMoved, bestDrawn, c.weight = cost, len(moved), len(drawn), weight
		} else if cost > steepest*bestCost {
			break
		}
	}

	for _, v := range moved[bestMoved:] {
		place[v] = separator
	}
	for _, v := range drawn[bestDrawn:] {
		place[v] = from
	}
	w.queue, c.separator = moved, drawn[:0]
	for _, v := range drawn[:bestDrawn] {
		if place[v] == separator {
			c.separator = append(c.separator, v)
		}
	}
	return bestMoved > 0
}
