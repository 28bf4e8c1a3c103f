package ordering

const (
	clusterSize    = 4    // vertices gathered at once: half the levels of a matching, for cuts as good
	fewestClusters = 10   // no cluster outweighs this share of the graph
	slabSize       = 8192 // fewest vertices in a slab, if there are several
	mostSlabs      = 32
)

// A level is a coarser image of a graph.
type level struct {
	weighted
	cluster []int32 // the coarse vertex of each fine one
	next    []int32 // of each fine vertex, the next of its cluster
	first   []int32 // of each coarse vertex, its first fine one
}

// A slab is a range of fine vertices that is clustered and contracted without regard to the others.
// Pieces are numbered breadth first, so few edges leave a slab.
type slab struct {
	lo, hi            int32
	clusters, entries int32 // first its own counts, then those of the slabs before it
}

// coarsen makes l an image of g in which each vertex is a cluster joined by heavy edges, unless that
// would hardly shrink it.
func (t team) coarsen(l *level, g *weighted, seed uint64) (shrunk bool) {
	n := g.size()
	l.cluster, l.next = resized(l.cluster, n), resized(l.next, n)
	l.first, l.vertices = resized(l.first, n), resized(l.vertices, n)
	slabs, clusters, entries := t.clusterSlabs(l, g, min(max(n/slabSize, 1), mostSlabs), seed)
	if len(slabs) > 2 && 2*int(clusters) > n {
		slabs, clusters, entries = t.clusterSlabs(l, g, 1, seed)
	}
	if 10*int(clusters) > 9*n {
		return false
	}
	l.vertices, l.total = l.vertices[:clusters], g.total
	l.adjacent, l.strength = resized(l.adjacent, int(entries)), resized(l.strength, int(entries))
	t.pool.For(len(slabs)-1, func(_, i int) {
		for v := slabs[i].lo; v < slabs[i].hi; v++ {
			l.cluster[v] += slabs[i].clusters - slabs[i].lo
		}
	})
	t.pool.For(len(slabs)-1, func(worker, i int) {
		t.members[worker].contract(l, g, slabs[i], slabs[i+1].clusters)
	})
	return true
}

// clusterSlabs returns the slabs, followed by an empty one, and their totals.
func (t team) clusterSlabs(l *level, g *weighted, count int, seed uint64) (slabs []slab, clusters, entries int32) {
	slabs = make([]slab, count+1)
	t.pool.For(count, func(worker, i int) {
		slabs[i] = slab{lo: int32(g.size() * i / count), hi: int32(g.size() * (i + 1) / count)}
		t.members[worker].gather(l, g, &slabs[i], seed)
	})
	for i, s := range slabs {
		slabs[i].clusters, slabs[i].entries = clusters, entries
		clusters, entries = clusters+s.clusters, entries+s.entries
	}
	return slabs, clusters, entries
}

// gather grows each cluster of a slab by the free vertex most strongly tied to it. Clusters are
// numbered from s.lo.
func (w *workspace) gather(l *level, g *weighted, s *slab, seed uint64) {
	lo, span := s.lo, uint32(s.hi-s.lo)
	cluster := l.cluster[lo:s.hi]
	fill(cluster, none)
	ties := w.zeros(int(span))
	w.queue = resized(w.queue, int(span)+1)
	candidates := w.queue
	heaviest := max(g.total/fewestClusters, 2)
	c, entries := lo, int32(0)
	for step, offset := uint32(0), uint32(pick(seed, int(span))); step < span; step++ {
		if offset++; offset == span {
			offset = 0
		}
		v := lo + int32(offset)
		entries += g.vertices[v].end - g.vertices[v].start
		if cluster[offset] != none {
			continue
		}
		cluster[offset], l.next[v] = c, none
		weight, count, size := g.vertices[v].weight, int32(0), 1
		for ; size < clusterSize; size++ {
			neighbours, strengths := g.edges(v)
			for k, u := range neighbours {
				if i := uint32(u - lo); i < span {
					free := oneIf(cluster[i] == none)
					candidates[count] = int32(i)
					count += free & oneIf(ties[i] == 0)
					ties[i] += strengths[k] & -free
				}
			}
			best := strongest(candidates[:count], ties)
			if best == none || weight+g.vertices[lo+best].weight > heaviest {
				break
			}
			cluster[best], ties[best], l.next[lo+best] = c, 0, v
			v = lo + best
			weight += g.vertices[v].weight
		}
		for _, i := range candidates[:count] {
			ties[i] = 0
		}
		if size == 1 && l.adopt(g, s, v, heaviest) {
			continue
		}
		l.first[c], l.vertices[c].weight = v, weight
		c++
	}
	s.clusters, s.entries = c-lo, entries
}

// strongest returns the lowest candidate with the largest tie, or none if all ties are zero.
func strongest(candidates, ties []int32) int32 {
	var key uint64 // the tie, then the complement of the candidate
	for _, i := range candidates {
		key = max(key, uint64(ties[i])<<32|uint64(^uint32(i)))
	}
	if key>>32 == 0 {
		return none
	}
	return int32(^key)
}

// adopt moves the lone vertex v to the neighbouring cluster it is most strongly tied to, if one has
// room.
func (l *level) adopt(g *weighted, s *slab, v, heaviest int32) bool {
	host, tie, weight := int32(none), int32(0), g.vertices[v].weight
	neighbours, strengths := g.edges(v)
	for k, u := range neighbours {
		if u < s.lo || u >= s.hi || strengths[k] <= tie {
			continue
		}
		if c := l.cluster[u]; c != none && l.vertices[c].weight+weight <= heaviest {
			host, tie = c, strengths[k]
		}
	}
	if host == none {
		return false
	}
	l.cluster[v], l.next[v], l.first[host] = host, l.first[host], v
	l.vertices[host].weight += weight
	return true
}

// contract writes the coarse vertices of a slab, which end before end.
func (w *workspace) contract(l *level, g *weighted, s slab, end int32) {
	ties, cluster := w.zeros(l.size()), l.cluster
	w.queue = resized(w.queue, l.size()+1)
	met, at := w.queue, s.entries
	for c := s.clusters; c < end; c++ {
		var count, weight int32
		ties[c] = 1
		for v := l.first[s.lo+c-s.clusters]; v != none; v = l.next[v] {
			weight += g.vertices[v].weight
			neighbours, strengths := g.edges(v)
			for k, u := range neighbours {
				d := cluster[u]
				met[count] = d
				count += oneIf(ties[d] == 0)
				ties[d] += strengths[k]
			}
		}
		ties[c] = 0
		l.vertices[c] = vertex{at, at + count, weight}
		neighbours, strengths := l.edges(c)
		for k, d := range met[:count] {
			neighbours[k], strengths[k], ties[d] = d, ties[d], 0
		}
		at += count
	}
}
