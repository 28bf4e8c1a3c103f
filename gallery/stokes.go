package gallery

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
)

func stokesEntries(n float64) float64 { return 33 * n * n * n }

// A staggered grid has n³ cells, a pressure in each and a normal velocity on each face. The walls hold
// the fluid still, but for the far one along axis 0, through which it leaves freely. A face has the
// coordinates of the cell before it. The unknowns come in four runs: one for each axis, then the pressure.
type staggered struct {
	n     int
	first [5]int
}

const pressure = 3

func newStaggered(n int) staggered {
	g := staggered{n: n}
	for run := range 4 {
		size := g.size(run)
		g.first[run+1] = g.first[run] + size[0]*size[1]*size[2]
	}
	return g
}

func (g staggered) size(run int) [3]int {
	size := [3]int{g.n, g.n, g.n}
	if run == 1 || run == 2 {
		size[run]--
	}
	return size
}

// row calls add for each entry of row i, in ascending order.
func (g staggered) row(i int, add func(j int, v float64)) {
	run := 0
	for i >= g.first[run+1] {
		run++
	}
	size, k := g.size(run), i-g.first[run]
	at := [3]int{k / (size[1] * size[2]), k / size[2] % size[1], k % size[2]}
	// couple adds the entry of the unknown that lies one step along an axis, or here, if there is one.
	couple := func(run, axis, step int, v float64) {
		size, to := g.size(run), at
		if to[axis] += step; 0 <= to[axis] && to[axis] < size[axis] {
			add(g.first[run]+(to[0]*size[1]+to[1])*size[2]+to[2], v)
		}
	}
	if run == pressure {
		for axis := range 3 {
			couple(axis, axis, -1, 1)
			couple(axis, axis, 0, -1)
		}
		return
	}
	weights, diagonal := g.viscous(run, at)
	for axis := range 3 {
		couple(run, axis, -1, -weights[axis])
	}
	add(i, diagonal)
	for axis := 2; axis >= 0; axis-- {
		couple(run, axis, 1, -weights[axis])
	}
	couple(pressure, run, 0, -1)
	couple(pressure, run, 1, 1)
}

// viscous returns a face's coupling to its neighbours along each axis, and its diagonal entry.
func (g staggered) viscous(run int, at [3]int) (weights [3]float64, diagonal float64) {
	weights = [3]float64{1, 1, 1}
	if run == 0 && at[0] == g.n-1 {
		weights = [3]float64{1, 0.5, 0.5} // half of its volume lies outside
	}
	for axis, weight := range weights {
		for side, isLast := range [2]bool{at[axis] == 0, at[axis] == g.n-1} {
			switch {
			case isLast && side == 1 && axis == 0: // no stress at the outlet
			case isLast && axis != run:
				diagonal += 2 * weight // the wall is half a cell away
			default:
				diagonal += weight
			}
		}
	}
	return weights, diagonal
}

// stokes discretizes −Δu + ∇p = f, −∇·u = g by the marker-and-cell scheme (Harlow and Welch, 1965), which
// is stable. The outlet fixes the pressure, so the matrix is not singular. Lengths are in cells, which
// makes the pressure's mass matrix the identity.
func stokes[T num.Number](s site, n int) Problem[T] {
	g := newStaggered(n)
	a := newSlab[T](s, g.first[4], 1, g.first[4], func(i int) (length int) {
		g.row(i, func(int, float64) { length++ })
		return length
	})
	a.eachNodes(s.pool, func(lo, hi int) {
		k := a.start(lo)
		for i := lo; i < hi; i++ {
			g.row(i, func(j int, v float64) {
				a.set(k, j, v)
				k++
			})
		}
	})
	field := func(name string, from, to int) Field[T] {
		local := func(run int) int { return min(max(g.first[run], a.lo), a.hi) - a.lo }
		return Field[T]{Name: name, First: local(from), End: local(to)}
	}
	u, p := field("u", 0, pressure), field("p", pressure, pressure+1)
	u.Fields = []Field[T]{field("x", 0, 1), field("y", 1, 2), field("z", 2, 3)}
	p.Schur = new(mat.Banded(p.End-p.First, p.End-p.First, map[int][]T{0: slices.Repeat([]T{-1}, p.End-p.First)}))
	problem := a.problem(true)
	problem.Fields = []Field[T]{u, p}
	return problem
}
