package amg

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/vec"
)

// Across processes, a level's matrices are each process's rows, with columns for its ghosts. Each coarse unknown
// belongs to its root's process, and neighbours interpolate from it too. The usual steps do the work, on the matrix's
// side, and between them the host fetches the ghosts' rows and returns what belongs to others.

// defaultProcessRows is the least that a process holds of a coarse level, unless it has none.
const defaultProcessRows = 500

// A transfer is interpolation from a coarse level with that layout.
type transfer[H vec.Number] struct {
	spread.Part[H]
	coarse vec.Layout
	width  int
}

// coarsenAcross is coarsen for a level that is spread.
func (c *coarsener[H]) coarsenAcross(l *level[H], depth int) *level[H] {
	if c.method == Classical {
		if next, fits := c.galerkinAcross(l, c.classicalAcross(l, depth)); fits {
			return next
		}
	}
	t, g := c.tentativeAcross(l, depth)
	defer g.Free()
	if smooths := orDefault(c.config.Smooths, 1); smooths > 0 && c.method == Aggregation && c.w.Err() == nil {
		p := t
		for step := 0; step < smooths && p != nil; step++ {
			p = c.smoothAcross(l, g, p)
		}
		if next, fits := c.galerkinAcross(l, p); fits {
			return next
		}
	}
	next, _ := c.galerkinAcross(l, t)
	return next
}

// layouts returns that in which the processes have made that many coarse unknowns, and that in which
// fewer of them will hold those, if they are few.
func (c *coarsener[H]) layouts(l *level[H], count int) (made, held vec.Layout) {
	if c.w.Err() != nil {
		return l.rows, l.rows
	}
	made, err := vec.NewLayout(l.rows.Comm(), count)
	if c.w.Fail(err); err != nil {
		return l.rows, l.rows
	}
	counts, wanted := made.Counts(), max(1, made.Global()/cmp.Or(c.config.ProcessRows, defaultProcessRows))
	if made.Global() <= coarsen.MaxDense {
		wanted = 1
	}
	if wanted >= holders(made) {
		return made, made
	}
	stride := (len(counts) + wanted - 1) / wanted
	for rank, count := range counts {
		if rank%stride != 0 {
			counts[rank-rank%stride], counts[rank] = counts[rank-rank%stride]+count, 0
		}
	}
	return made, vec.LayoutOf(made.Comm(), counts...)
}

// holders returns the number of processes that have some of the indices.
func holders(layout vec.Layout) int {
	return len(slices.DeleteFunc(layout.Counts(), func(count int) bool { return count == 0 }))
}

// named releases p, and returns its first rows with column j as the coarse unknown name(j). That is nil if p is on any process.
func (c *coarsener[H]) named(p *coarsen.Matrix[H], rows int, name func(j int32) int, coarse vec.Layout) *transfer[H] {
	defer p.Free()
	if !everywhere(c.w, coarse, p != nil) {
		return nil
	}
	own := read(c.w, p)
	if c.w.Err() != nil {
		return nil
	}
	return &transfer[H]{spread.Localize(c.w.Queue().Pool(), spread.Top(own, rows).Clone(), name, coarse.Division()), coarse, p.Width}
}

// everywhere reports whether something holds on all the layout's processes, and nothing has failed.
func everywhere(w *work.Work, layout vec.Layout, holds bool) bool {
	if w.Err() != nil {
		return false
	}
	fails, err := layout.Comm().Group().Any(!holds)
	w.Fail(err)
	return !fails && err == nil
}

func read[H vec.Number](w *work.Work, a *coarsen.Matrix[H]) (rows sparse.CSR[H]) {
	if coarsen.Expand(w, a); w.Err() == nil {
		var err error
		rows, err = spread.Read(&a.Matrix)
		w.Fail(err)
	}
	return rows
}

func (c *coarsener[H]) tentativeAcross(l *level[H], depth int) (*transfer[H], *coarsen.Graph) {
	g := c.strength(l, depth, Aggregation)
	aggregates := coarsen.Aggregate(c.w, g, c.distance(depth, math.MaxInt))
	fine := c.modes
	var made, held vec.Layout
	names := coarsen.NameAggregates(c.w, g, aggregates, func(count int) int {
		made, held = c.layouts(l, count*fine.Count)
		return made.Division().Lo / fine.Count
	})
	if c.w.Err() != nil {
		return nil, g
	}
	aggregates.Rows = l.a.Nodes.Rows
	aggregates.Start = aggregates.Start.Slice(0, aggregates.Rows+1)
	defer fine.Values.Close()
	t, modes := coarsen.Tentative(c.w, aggregates, l.a.Height, fine)
	if c.modes = modes; modes.Values != nil && made != held && c.w.Err() == nil {
		var given []H
		c.w.Fail(modes.Values.Read(func(values []H) { given = slices.Clone(values) }))
		if c.w.Err() == nil {
			moved, err := halo.Redivide(given, modes.Count, made.Division(), held.Division())
			c.modes.Values = device.Adopt(c.w.Queue(), moved, "multigrid")
			c.w.Fail(cmp.Or(err, modes.Values.Close()))
			c.w.Own(c.modes.Values)
		}
	}
	width := int32(fine.Count)
	return c.named(t, l.a.Rows, func(j int32) int { return names[j/width]*fine.Count + int(j%width) }, held), g
}

// withGhostRows returns the matrix that l's can be multiplied by, or nil after a failure, and the names of its columns.
func withGhostRows[H vec.Number](w *work.Work, l *level[H], p *transfer[H]) (*coarsen.Matrix[H], *spread.Part[H]) {
	long, err := spread.WithRows(w.Queue().Pool(), p.Part, l.a.gathers.Halo, nil)
	if w.Fail(err); w.Err() != nil {
		return nil, nil
	}
	return coarsen.Adopt(w, long.CSR, l.a.Height, p.width), &spread.Part[H]{Division: long.Division, Ghosts: long.Ghosts}
}

func (c *coarsener[H]) smoothAcross(l *level[H], g *coarsen.Graph, t *transfer[H]) *transfer[H] {
	long, columns := withGhostRows(c.w, l, t)
	if long == nil {
		return nil
	}
	defer long.Free()
	return c.named(c.smoothed(l, g, long, 1), l.a.Rows, columns.Name, t.coarse)
}

// classicalAcross interpolates from the roots among the process's own rows and its ghosts.
func (c *coarsener[H]) classicalAcross(l *level[H], depth int) *transfer[H] {
	w, n, ghosts := c.w, l.a.Rows, l.a.gathers.Halo
	own := read(w, l.a.Matrix)
	if w.Err() != nil {
		return nil
	}
	square, err := spread.Square(w.Queue().Pool(), spread.Part[H]{CSR: own, Division: ghosts.Division, Ghosts: ghosts.Ghosts}, ghosts)
	if w.Fail(err); err != nil {
		return nil
	}
	a := coarsen.Adopt(w, square.CSR, 1, 1)
	defer a.Free()
	g := coarsen.Strength(w, a, c.measure(depth, Classical))
	defer g.Free()
	g.LeaveOut(w, n)
	roots := coarsen.Roots(w, g, c.distance(depth, 1))
	defer roots.Close()

	names, count := slices.Repeat([]int{-1}, n), 0
	if w.Err() == nil {
		w.Fail(roots.Read(func(labels []int32) {
			for i, label := range labels[:n] {
				if label >= 0 {
					names[i], count = count, count+1
				}
			}
		}))
	}
	made, held := c.layouts(l, count)
	if w.Err() != nil {
		return nil
	}
	for i := range names {
		if names[i] >= 0 {
			names[i] += made.Division().Lo
		}
	}
	theirs, err := halo.Fetch(ghosts, names)
	w.Fail(cmp.Or(err, roots.Update(func(labels []int32) {
		for k, name := range theirs {
			if name >= 0 {
				labels[n+k] = int32(n + k)
			}
		}
	})))
	names = slices.DeleteFunc(append(names, theirs...), func(name int) bool { return name < 0 })
	return c.named(c.extended(a, g, roots), n, func(j int32) int { return names[j] }, held)
}

// galerkinAcross is galerkin for a level that is spread.
func (c *coarsener[H]) galerkinAcross(l *level[H], p *transfer[H]) (next *level[H], fits bool) {
	w := c.w
	if p == nil || !c.worthwhile(l, p.coarse.Global()) {
		return nil, p != nil
	}
	l.p.Matrix = coarsen.Adopt(w, p.CSR, l.a.Height, p.width)
	l.r.Matrix = coarsen.Adjoint(w, l.p.Matrix)
	coarse, fits := productAcross(w, l, p, c.limit)
	if !fits {
		l.p.Free()
		l.r.Free()
		l.p.Matrix, l.r.Matrix = nil, nil
		return nil, false
	}
	l.p.gathers = newExchange[H](w, p.coarse, p.Ghosts)
	l.r.scatters = l.p.gathers
	l.p.ready(w, l.skewed)
	l.r.ready(w, l.skewed)
	return newLevel(w, coarsen.Adopt(w, coarse.CSR, p.width, p.width), p.coarse, coarse.Ghosts, len(p.Ghosts)), true
}

// productAcross returns this process's rows of pᴴ·a·p.
func productAcross[H vec.Number](w *work.Work, l *level[H], p *transfer[H], limit int) (coarse spread.Part[H], fits bool) {
	long, columns := withGhostRows(w, l, p)
	ap := coarsen.Times(w, l.a.Matrix, long, limit)
	long.Free()
	var product *coarsen.Matrix[H]
	if ap != nil {
		product = coarsen.Times(w, l.r.Matrix, ap, limit/2)
		ap.Free()
	}
	defer func() { product.Free() }()
	if !everywhere(w, l.rows, product != nil) {
		return coarse, false
	}
	if columns.CSR = read(w, product); w.Err() != nil {
		return coarse, false
	}
	coarse, err := spread.Fold(w.Queue().Pool(), *columns, p.Division, p.Ghosts)
	w.Fail(err)
	return coarse, err == nil
}

// refreshAcross sets the values of the level after l, with the interpolation as it is.
func refreshAcross[H vec.Number](w *work.Work, l, next *level[H]) {
	p := &transfer[H]{spread.Part[H]{CSR: read(w, l.p.Matrix), Division: next.rows.Division(), Ghosts: l.p.gathers.Ghosts}, next.rows, l.p.Width}
	if w.Err() != nil {
		return
	}
	if coarse, fits := productAcross(w, l, p, math.MaxInt32); fits {
		w.Fail(next.a.Values.Overwrite(func(values []H) { copy(values, coarse.Values) }))
	}
}

// newExchange returns one that w owns, or nil after a failure.
func newExchange[H vec.Number](w *work.Work, layout vec.Layout, ghosts []int) *halo.Exchange[H] {
	if w.Err() != nil {
		return nil
	}
	h, err := halo.New(layout.Division(), ghosts)
	if w.Fail(err); err != nil {
		return nil
	}
	return exchangeOn[H](w, h)
}

func exchangeOn[E vec.Number](w *work.Work, h *halo.Halo) *halo.Exchange[E] {
	exchange, err := halo.NewExchange[E](w.Queue(), h, w.Side())
	if w.Fail(err); err == nil {
		w.Hold(exchange)
	}
	return exchange
}
