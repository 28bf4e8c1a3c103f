package amg

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/vec"
)

// The defaults.
const (
	aggregationThreshold = 0.06
	classicalThreshold   = 0.25
	maxWeights           = 4
	leastWeight          = 0.1
	// damping is above the usual 4/3 because the bound that it is relative to has a margin.
	damping = 1.6

	// A level that keeps more than this part of its rows is not worth having.
	stalled = 0.8
	// No product may have more than growth times the entries of the finest matrix, plus smallProduct.
	growth, smallProduct = 4, 1 << 16
)

func chooseMethod[T vec.Number](s *source[T]) string {
	if s.Hermitian || s.blockSize > 1 || len(s.modes) > 0 {
		return Aggregation
	}
	return Classical
}

// A coarsener takes each level to the next.
type coarsener[H vec.Number] struct {
	w         *work.Work
	config    Config
	method    string
	hermitian bool
	limit     int
	modes     coarsen.Modes[H] // of the level that is next to be coarsened
}

func newCoarsener[T, H vec.Number](h *hierarchy[T, H], s *source[T], a *coarsen.Matrix[H]) *coarsener[H] {
	w := h.work
	c := &coarsener[H]{w: w, config: h.config, method: h.method, hermitian: s.Hermitian, limit: min(growth*a.Values.Len()+smallProduct, math.MaxInt32)}
	if ranks := s.rows.Comm().Size(); ranks > 1 { // a process may come to hold more than its share
		c.limit = min(max(c.limit, growth*s.front.Nonzeros()/ranks)+16*smallProduct, math.MaxInt32)
	}
	if h.method != Aggregation || len(s.modes) == 0 {
		c.modes = coarsen.Translations[H](w, a.Rows, a.Height)
		return c
	}
	modes, converted := s.modes[:min(len(s.modes), coarsen.MaxBlock)], newVec[H](w, a.Rows)
	defer converted.Close()
	c.modes = coarsen.Modes[H]{Count: len(modes), Values: work.NewArray[H](w, a.Rows*len(modes))}
	for m, mode := range modes {
		if w.Err() == nil {
			vec.Convert(converted, vec.Const[H](1), mode.Local())
			coarsen.SetMode(w, c.modes, m, converted.Array())
		}
	}
	return c
}

// next gives l its transfers and returns the next level, or nil if l must be the last.
func (c *coarsener[H]) next(l *level[H], depth int) *level[H] {
	defer l.a.Queue().Begin("AMGCoarsen").End()
	if l.rows.IsSpread() {
		return c.coarsenAcross(l, depth)
	}
	if a := c.coarsen(l, depth); a != nil {
		return newLevel(c.w, a, vec.SelfLayout(a.Rows), nil, 0)
	}
	return nil
}

// coarsen falls back on plain aggregation where the products would grow out of proportion, since its cannot.
func (c *coarsener[H]) coarsen(l *level[H], depth int) *coarsen.Matrix[H] {
	if c.method == Classical {
		if coarse, fits := c.galerkin(l, c.classical(l, depth)); fits {
			return coarse
		}
	}
	g := c.strength(l, depth, Aggregation)
	defer g.Free()
	aggregates := coarsen.Aggregate(c.w, g, c.distance(depth, math.MaxInt))
	fine := c.modes
	defer fine.Values.Close()
	t, modes := coarsen.Tentative(c.w, aggregates, l.a.Height, fine)
	c.modes = modes
	if smooths := orDefault(c.config.Smooths, 1); smooths > 0 && c.method == Aggregation && c.worthwhile(l, t.Cols) {
		p := c.smoothed(l, g, t, smooths)
		g.Free()
		work.Free(t.Values) // the products are the peak of memory
		if coarse, fits := c.galerkin(l, p); fits {
			t.Free()
			return coarse
		}
		work.Free(modes.Values)
		t, c.modes = coarsen.Tentative(c.w, aggregates, l.a.Height, fine)
	}
	coarse, _ := c.galerkin(l, t)
	return coarse
}

func (c *coarsener[H]) measure(depth int, method string) coarsen.Measure {
	measure := coarsen.Measure{Threshold: classicalThreshold, Hermitian: c.hermitian, Mutual: method == Aggregation}
	if method == Aggregation {
		measure.Threshold = aggregationThreshold
	}
	if given := c.config.Thresholds; len(given) > 0 && method == c.method {
		measure.Threshold, measure.Absolute = max(0, given[min(depth, len(given)-1)]), method == Aggregation
	}
	return measure
}

func (c *coarsener[H]) strength(l *level[H], depth int, method string) *coarsen.Graph {
	a := l.a.Matrix
	if !a.IsScalar() && c.w.Err() == nil {
		a = coarsen.Condense(c.w, a, l.a.withGhosts(l.inverse))
		defer a.Values.Close()
	}
	measure := c.measure(depth, method)
	// Modes are made orthonormal on each aggregate, which must then lie on one process.
	if l.a.gathers != nil && c.modes.Values == nil {
		measure.Border = l.a.gathers.Halo
	}
	return coarsen.Strength(c.w, coarsen.Squared(c.w, a), measure)
}

// distance returns how far apart roots are kept. By default that many levels are aggressive.
func (c *coarsener[H]) distance(depth, aggressive int) int {
	if depth < orDefault(c.config.Aggressive, aggressive) {
		return 2
	}
	return 1
}

func (c *coarsener[H]) classical(l *level[H], depth int) *coarsen.Matrix[H] {
	g := c.strength(l, depth, Classical)
	defer g.Free()
	roots := coarsen.Roots(c.w, g, c.distance(depth, 1))
	defer roots.Close()
	return c.extended(l.a.Matrix, g, roots)
}

func (c *coarsener[H]) extended(a *coarsen.Matrix[H], g *coarsen.Graph, roots *device.Array[int32]) *coarsen.Matrix[H] {
	p := coarsen.Extended(c.w, a, g, roots, c.hermitian, c.limit)
	if p == nil {
		return nil
	}
	return coarsen.Truncate(c.w, p, cmp.Or(c.config.MaxWeights, maxWeights), leastWeight)
}

// smoothed returns t after some steps of Jacobi, or nil if that is too large.
func (c *coarsener[H]) smoothed(l *level[H], g *coarsen.Graph, t *coarsen.Matrix[H], steps int) *coarsen.Matrix[H] {
	if c.modes.Values != nil {
		g = nil // moving weak couplings to the diagonal preserves only the constant
	}
	p := t
	for step := 0; step < steps && p != nil; step++ {
		previous := p
		if p = coarsen.Smooth(c.w, l.a.Matrix, g, damping, l.inverse.Array(), p, c.limit); previous != t {
			previous.Free()
		}
	}
	return p
}

func (c *coarsener[H]) worthwhile(l *level[H], coarseRows int) bool {
	return c.w.Err() == nil && coarseRows > 0 && float64(coarseRows) <= stalled*float64(l.rows.Global())
}

// galerkin returns pᴴ·a·p and gives p to l. It returns nil if that level is not worth having, or
// if it does not fit, and then releases p. A nil p does not fit.
func (c *coarsener[H]) galerkin(l *level[H], p *coarsen.Matrix[H]) (coarse *coarsen.Matrix[H], fits bool) {
	if p == nil {
		return nil, false
	}
	if !c.worthwhile(l, p.Cols) {
		p.Free()
		return nil, true
	}
	var r *coarsen.Matrix[H]
	ap := coarsen.Times(c.w, l.a.Matrix, p, c.limit)
	if ap != nil {
		r = coarsen.Adjoint(c.w, p)
		coarse = coarsen.Times(c.w, r, ap, c.limit/2)
	}
	if coarse == nil {
		p.Free()
		ap.Free()
		r.Free()
		return nil, false
	}
	c.w.Fail(ap.Values.Close())
	coarsen.Expand(c.w, p)
	coarsen.Expand(c.w, coarse)
	l.p.Matrix, l.r.Matrix, l.ap = p, r, ap
	l.p.ready(c.w, l.skewed)
	l.r.ready(c.w, l.skewed)
	return coarse, true
}
