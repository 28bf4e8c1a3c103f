package ordering

import (
	"math/bits"
	"slices"
)

// domainWeight is the weight up to which a nesting leaves a domain to minimum degree.
const domainWeight = 1000

// Places that only a nesting uses.
const (
	outside = separator + 1 + iota // in the separator of an enclosing domain
	undecided
)

// A nesting dissects a piece with one coarsening for all of its separators, in nearly linear time. Going
// from the coarsest graph to the piece, each level refines the separators that it inherits, from the top
// down, and cuts the domains that have gained enough vertices.
//
// Domains are numbered as in a heap: 1 is the piece, and d is cut into 2d and 2d+1.
type nesting struct {
	*weighted
	label   []uint32 // of each vertex, the domain in whose separator it is, or the uncut one that holds it
	place   []uint8  // of each vertex, in the cut of the domain that is being settled
	members []int32  // each domain has a range: its left side, its right side and its separator
}

type domain struct {
	number  uint32
	members []int32
}

// nest orders all of p.
func (d *dissection) nest(t team, p piece, seed uint64) {
	n, leaves := t.nested(&p.weighted, 0, seed)
	for k, v := range n.members {
		n.members[k] = p.names[v]
	}
	t.pool.For(len(leaves), func(worker, i int) {
		if d.pool.Cancelled() == nil {
			t.members[worker].leaf.arrange(&d.whole, leaves[i].members)
		}
	})
	copy(p.names, n.members)
}

// nested returns a nesting of g and its uncut domains.
func (t team) nested(g *weighted, depth int, seed uint64) (n nesting, leaves []domain) {
	n = nesting{g, make([]uint32, g.size()), make([]uint8, g.size()), identity(g.size())}
	fill(n.label, 1)
	if coarse := t.members[0].level(depth); g.size() > coarsest && t.coarsen(coarse, g, seed) {
		above, _ := t.nested(&coarse.weighted, depth+1, scramble(seed))
		for v, cluster := range coarse.cluster {
			n.label[v] = above.label[cluster]
		}
	}
	for domains := []domain{{1, n.members}}; len(domains) > 0; {
		halves := make([]domain, 2*len(domains))
		t.pool.For(len(domains), func(worker, i int) {
			halves[2*i], halves[2*i+1] = n.settle(&t.members[worker], domains[i], seed)
		})
		for i, d := range domains {
			if halves[2*i].number == 0 {
				leaves = append(leaves, d)
			}
		}
		domains = slices.DeleteFunc(halves, func(d domain) bool { return d.number == 0 })
	}
	return n, leaves
}

// settle finds the separator of d and returns its sides, or zeros if d stays uncut at this level.
func (n *nesting) settle(w *workspace, d domain, seed uint64) (l, r domain) {
	c, total := n.inherit(w, d)
	switch {
	case c.weight[left] > 0 && c.weight[right] > 0:
		w.refine(n.weighted, &c)
	case len(d.members) >= coarsest/2 && total > domainWeight && d.number < 1<<31:
		c = n.firstCut(w, d, total, seed+uint64(d.number))
	}
	if min(c.weight[left], c.weight[right]) <= c.weight[separator]/2 {
		for _, v := range d.members {
			n.label[v] = d.number
		}
		return l, r
	}

	w.queue = resized(w.queue, len(d.members)+1)
	var lefts, rights int32
	for _, v := range d.members {
		d.members[lefts], w.queue[rights] = v, v
		lefts, rights = lefts+oneIf(n.place[v] == left), rights+oneIf(n.place[v] == right)
	}
	copy(d.members[lefts:], w.queue[:rights])
	copy(d.members[lefts+rights:], c.separator)
	for _, v := range c.separator {
		n.place[v], n.label[v] = outside, d.number
	}
	w.separator = c.separator
	return domain{2 * d.number, d.members[:lefts]}, domain{2*d.number + 1, d.members[lefts:][:rights]}
}

// inherit returns the cut of d that the labels describe, and d's weight. A vertex that refinement has
// brought into d since it was labelled goes with its neighbours.
func (n *nesting) inherit(w *workspace, d domain) (c cut, total int32) {
	c = cut{place: n.place, separator: w.separator[:0]}
	strays, depth := w.queue[:0], bits.Len32(d.number)
	var weight [undecided + 1]int32
	for _, v := range d.members {
		label := n.label[v]
		side := label>>(max(bits.Len32(label)-depth-1, 0)&31) - 2*d.number
		switch {
		case side < 2:
		case label == d.number:
			side, c.separator = uint32(separator), append(c.separator, v)
		default:
			side, strays = uint32(undecided), append(strays, v)
		}
		n.place[v] = uint8(side)
		weight[side] += n.vertices[v].weight
	}
	total = weight[left] + weight[right] + weight[separator] + weight[undecided]
	w.queue, w.separator = strays, c.separator
	if weight[left] > 0 && weight[right] > 0 {
		c.weight = [3]int32(weight[:])
		n.placeStrays(w, &c, strays)
	}
	return c, total
}

// placeStrays works in rounds, so that neither side runs ahead along a strip of strays.
func (n *nesting) placeStrays(w *workspace, c *cut, strays []int32) {
	touches := func(v int32) (sides uint8) {
		for _, u := range n.neighbours(v) {
			sides |= 1 << (n.place[u] & 7)
		}
		return sides & (1<<left | 1<<right)
	}
	for len(strays) > 0 {
		ready, waiting := w.gain[:0], strays[:0]
		for _, v := range strays {
			if touches(v) != 0 {
				ready = append(ready, v)
			} else {
				waiting = append(waiting, v)
			}
		}
		if w.gain, strays = ready, waiting; len(ready) == 0 {
			ready, strays = waiting, nil
		}
		for _, v := range ready {
			place := [...]uint8{left, left, right, separator}[touches(v)]
			if n.place[v] = place; place == separator {
				c.separator = append(c.separator, v)
			}
			c.weight[place] += n.vertices[v].weight
		}
	}
}

// firstCut returns the best of several refined level sets of d.
func (n *nesting) firstCut(w *workspace, d domain, total int32, seed uint64) (best cut) {
	if len(w.met) < n.size() {
		w.met = slices.Repeat([]uint8{1}, n.size())
	}
	places, root := make([]uint8, len(d.members)), d.members[pick(seed, len(d.members))]
	for start := range starts {
		for _, v := range d.members {
			w.met[v] = 0
		}
		c := cut{place: n.place}
		before, level, reached := w.search(n.weighted, w.met, total, root, &c.weight)
		for _, v := range d.members {
			w.met[v], n.place[v] = 1, right
		}
		c.mark(before, level)
		root = reached[len(reached)-1]
		if w.refine(n.weighted, &c); start == 0 || c.cost() < best.cost() {
			best = c
			for k, v := range d.members {
				places[k] = n.place[v]
			}
		}
	}
	for k, v := range d.members {
		n.place[v] = places[k]
	}
	return best
}
