package ordering

import (
	"slices"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/internal/par"
)

const (
	// leafSize is the size up to which a piece is ordered by minimum degree.
	leafSize = 250
	// worthCare is the cube of a piece's width, for each of its vertices, from which its separator causes
	// work enough to repay a coarsening of its own.
	worthCare = 4000
)

// A dissection orders a graph by nested dissection. Each piece owns a range of the final order, and
// what happens to it depends on the piece alone, so pieces can be taken in any order by any worker.
type dissection struct {
	pool       *par.Pool
	workers    []workspace
	whole      weighted // the graph, compressed
	groups     Graph    // the original vertices behind each of whole
	dense      []int32  // the original vertices that whole leaves out
	order      []int32  // of whole
	components []piece
}

// A piece is a connected part of the whole graph, numbered breadth first.
type piece struct {
	weighted
	names  []int32 // of each vertex in the whole graph; the piece's range of the final order
	widest int32   // weight of the heaviest level of that numbering
	style  style
	spare  weighted // memory for the graphs of its parts, if an enclosing piece has left some
}

// A style is how a piece is cut. It is handed down once one way has proved better.
type style uint8

const (
	bothWays style = iota
	byLevels
	byCoarsening
)

// isCheap reports whether the separators of p cause little work, for its size.
func (p *piece) isCheap() bool {
	width := float64(p.widest)
	return width*width*width < worthCare*float64(p.size())
}

// isStaggered reports whether the vertices that p's search met halfway have no triangles, as on a stencil
// along the axes. Only then are level sets likely to beat every cut of a coarse graph.
func (p *piece) isStaggered() bool {
	const sample = 32
	for v := int32(p.size() / 2); v < int32(min(p.size(), p.size()/2+sample)); v++ {
		around := p.neighbours(v)[:min(sample, len(p.neighbours(v)))]
		for _, u := range around {
			if slices.ContainsFunc(p.neighbours(u), func(x int32) bool { return slices.Contains(around, x) }) {
				return false
			}
		}
	}
	return true
}

// newDissection compresses g and finds its components.
func newDissection(pool *par.Pool, g Graph) *dissection {
	d := &dissection{pool: pool, workers: make([]workspace, pool.Workers()), dense: denseVertices(g)}
	d.whole, d.groups = compress(pool, g)
	d.order = identity(d.whole.size())
	uncut := cut{place: make([]uint8, d.whole.size())}
	d.components = d.divide(team{members: d.workers}, piece{weighted: d.whole, names: d.order}, uncut)
	return d
}

// meshWidth returns the largest width of a component that is shaped like a mesh, with no level of more
// than about n^⅔ vertices. Trees and networks have wider ones, which say nothing about their separators.
func (d *dissection) meshWidth(widthOf func(p *piece) int32) (width float64) {
	for i := range d.components {
		p := &d.components[i]
		n, weight := float64(p.size()), float64(widthOf(p))
		if vertices := weight * n / float64(p.total) / 4; vertices*vertices*vertices < n*n {
			width = max(width, weight)
		}
	}
	return width
}

// narrowWidth is the weight of p's best level, as seen from its rim.
func (d *dissection) narrowWidth(p *piece) int32 {
	c, _ := d.workers[0].levelSet(&p.weighted, int32(p.size()-1))
	return c.weight[separator]
}

// finish returns the order of the original graph.
func (d *dissection) finish() []int32 {
	d.splitSingly(d.splitInTeams(d.components))
	perm := make([]int32, 0, len(d.groups.Adjacent)+len(d.dense))
	for _, v := range d.order {
		perm = append(perm, d.groups.neighbours(v)...)
	}
	return append(perm, d.dense...)
}

// splitInTeams splits pieces while there are workers enough to give each several, and returns what is
// left.
func (d *dissection) splitInTeams(pieces []piece) []piece {
	for len(pieces) > 0 && 2*len(pieces) <= len(d.workers) && d.whole.size() >= slabSize {
		parts := make([][]piece, len(pieces))
		d.pool.For(len(pieces), func(_, i int) {
			t := team{d.pool, d.workers[len(d.workers)*i/len(pieces) : len(d.workers)*(i+1)/len(pieces)]}
			if len(pieces) > 1 { // d.pool is busy with this loop
				t.pool = par.New(len(t.members))
				defer t.pool.Close()
			}
			parts[i] = d.split(t, pieces[i])
		})
		pieces = slices.Concat(parts...)
	}
	return pieces
}

// splitSingly finishes the pieces, each worker taking one at a time.
func (d *dissection) splitSingly(pieces []piece) {
	if len(pieces) == 0 {
		return
	}
	waiting := make(chan piece, d.whole.size()/leafSize)
	var unfinished atomic.Int64
	post := func(pieces []piece) {
		unfinished.Add(int64(len(pieces)))
		for _, p := range pieces {
			waiting <- p
		}
	}
	post(pieces)
	d.pool.For(len(d.workers), func(worker, _ int) {
		serve := func(p piece) {
			defer func() { // also after a panic, which would otherwise leave the others waiting
				if unfinished.Add(-1) == 0 {
					close(waiting)
				}
			}()
			d.descend(team{members: d.workers}.alone(worker), p, post)
		}
		for p := range waiting {
			serve(p)
		}
	})
}

// descend dissects p depth first, while it is in cache, but posts the parts of a large piece.
func (d *dissection) descend(t team, p piece, post func([]piece)) {
	parts := d.split(t, p)
	if len(parts) > 1 && 16*len(d.workers)*p.size() > d.whole.size() {
		post(parts[1:])
		parts = parts[:1]
	}
	for _, part := range parts {
		d.descend(t, part, post)
	}
}

// split takes a separator out of p and returns the parts that need splitting in turn.
func (d *dissection) split(t team, p piece) []piece {
	if d.pool.Cancelled() != nil {
		return nil // p keeps the order that it has
	}
	seed := scramble(uint64(p.names[0])<<32 | uint64(p.size()))
	if p.isCheap() && p.style == bothWays && p.isStaggered() {
		if t.levelCut(&p.weighted, 1, seed).cost() < t.multilevel(&p.weighted, 0, 0, seed).cost() {
			p.style = byLevels
		}
	}
	if p.isCheap() && p.style != byLevels {
		d.nest(t, p, seed)
		return nil
	}
	c := d.separate(t, &p, seed)
	if lighter := min(c.weight[left], c.weight[right]); lighter < c.weight[separator]/2 || lighter <= p.total/64 {
		t.members[0].leaf.arrange(&d.whole, p.names) // p has no separator worth the name
		return nil
	}
	return d.divide(t, p, c)
}

// separate returns a cut of p, and settles p's style if it can.
func (d *dissection) separate(t team, p *piece, seed uint64) cut {
	if p.style == byLevels {
		return t.levelCut(&p.weighted, 2-int(oneIf(p.isCheap())), seed)
	}
	trialSize := 0
	if p.size() >= 4*leafSize && p.size() >= d.whole.size()/20 { // these separators cause most of the work
		trialSize = max(p.size()/20, leafSize)
	}
	c := t.multilevel(&p.weighted, 0, trialSize, seed)
	if p.style == byCoarsening {
		return c
	}
	level := t.levelCut(&p.weighted, 2, seed)
	if level.cost() < c.cost() {
		p.style = byLevels
		return level
	}
	if level.cost() > frontSlack*c.cost() && trialSize == 0 {
		p.style = byCoarsening
	}
	return c
}

// divide rearranges p.names into the left side, the right side and the separator. It orders the small
// components of the sides and returns the others.
func (d *dissection) divide(t team, p piece, c cut) []piece {
	var count, entries [3]int
	for v, place := range c.place {
		count[place]++
		entries[place] += int(p.vertices[v].end - p.vertices[v].start)
	}
	w := &t.members[0]
	w.names, w.number = append(w.names[:0], p.names...), resized(w.number, p.size())
	names, number, room := w.names, w.number, p.spare
	clear(number)
	if room.vertices == nil {
		room = weighted{vertices: make([]vertex, p.size()), adjacent: make([]int32, len(p.adjacent))}
	}
	for k, v := range c.separator {
		p.names[count[left]+count[right]+k], number[v] = names[v], none
	}
	var parts [2][]piece
	t.pool.For(2, func(worker, side int) {
		first, at := side*count[left], side*entries[left]
		rest := piece{
			weighted: weighted{vertices: room.vertices[first:], adjacent: room.adjacent[at:], strength: p.strength},
			names:    p.names[first:], style: p.style,
		}
		for v, place := range c.place {
			if int(place) != side || number[v] != 0 {
				continue
			}
			part := rest.takeComponent(&p.weighted, int32(v), number)
			if len(c.separator) > 0 { // else p may be the whole graph, which is not to be overwritten
				part.spare = weighted{vertices: p.vertices[first:], adjacent: p.adjacent[at:]}
			}
			first, at = first+part.size(), at+len(part.adjacent)
			for k, u := range part.names {
				part.names[k] = names[u]
			}
			if part.size() > leafSize {
				parts[side] = append(parts[side], part)
			} else {
				t.members[worker].leaf.arrange(&d.whole, part.names)
			}
		}
	})
	return append(parts[left], parts[right]...)
}

// takeComponent copies the component of root in g to the front of the memory in p, and cuts that
// off. The names of the copy are vertices of g. number holds none for a vertex to leave out, 0 for
// one not yet met, and else its new number plus one.
func (p *piece) takeComponent(g *weighted, root int32, number []int32) piece {
	queue, adjacent := p.names, p.adjacent
	queue[0], number[root] = root, 1
	var size, at, total int32 = 1, 0, 0
	var levelEnd, before, widest int32
	for k := int32(0); k < size; k++ {
		if k == levelEnd {
			levelEnd, before, widest = size, total, max(widest, total-before)
		}
		v, start := queue[k], at
		for _, u := range g.neighbours(v) {
			if number[u] == 0 {
				queue[size] = u
				size++
				number[u] = size
			}
			adjacent[at] = number[u] - 1
			at += oneIf(number[u] != none)
		}
		p.vertices[k] = vertex{start, at, g.vertices[v].weight}
		total += g.vertices[v].weight
	}
	part := piece{
		weighted: weighted{p.vertices[:size], adjacent[:at], p.strength, total},
		names:    queue[:size], widest: max(widest, total-before), style: p.style,
	}
	p.vertices, p.adjacent, p.names = p.vertices[size:], adjacent[at:], queue[size:]
	return part
}
