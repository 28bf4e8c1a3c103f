package ordering

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/par"
)

func TestResultsDoNotDependOnThePool(t *testing.T) {
	shapes := append(chordalShapes(20_000),
		shape{"cube", grid(27, 27, 27, 1)}, shape{"blocks", grid(70, 60, 1, 3)}, shape{"network", network(17_000)}, shape{"plane", triangulated(150)})
	for _, s := range shapes {
		want, _ := Order(nil, s.Graph, NestedDissection)
		requirePermutation(t, want, s.size())
		for _, workers := range []int{2, 9} {
			pool := par.New(workers)
			g := SymmetricGraph(pool, s.size(), s.Start, s.Adjacent)
			if got, _ := Order(pool, g, NestedDissection); !slices.Equal(got, want) {
				t.Errorf("%s: %d workers give another order", s.name, workers)
			}
			pool.Close()
		}
	}
}

func TestColumnOrdersDoNotDependOnThePool(t *testing.T) {
	a := grid(100, 90, 1, 1)
	pool := par.New(3)
	defer pool.Close()
	for m := range Methods() {
		want, _ := OrderColumns(nil, a.size(), a.size(), a.Start, a.Adjacent, Method(m))
		if got, _ := OrderColumns(pool, a.size(), a.size(), a.Start, a.Adjacent, Method(m)); !slices.Equal(got, want) {
			t.Errorf("%v: a pool gives another order", Method(m))
		}
	}
}

func TestChordalGraphsHardlyFill(t *testing.T) {
	for _, s := range chordalShapes(20_000) {
		least := float64(s.size() + len(s.Adjacent)/2)
		for m, slack := range map[Method]float64{Auto: 1, AMD: 1, NestedDissection: 1.5} {
			perm, _ := Order(nil, s.Graph, m)
			requirePermutation(t, perm, s.size())
			if nonzeros, _ := Predict(nil, s.Graph, perm); nonzeros > slack*least {
				t.Errorf("%s, %v: %g nonzeros, and %g suffice", s.name, m, nonzeros, least)
			}
		}
	}
}

func TestFillOnACube(t *testing.T) {
	g := grid(32, 32, 32, 1)
	// METIS 5 gives 5.3 million nonzeros, and SuiteSparse's AMD 7.7.
	for m, most := range map[Method]float64{NestedDissection: 4.5e6, AMD: 7.7e6} {
		perm, _ := Order(nil, g, m)
		if nonzeros, _ := Predict(nil, g, perm); nonzeros > most {
			t.Errorf("%v: %g nonzeros, want at most %g", m, nonzeros, most)
		}
	}
}

// Level sets serve the first of these, and one coarsening the second.
func TestDissectionBeatsMinimumDegreeOnPlanes(t *testing.T) {
	for _, g := range []Graph{grid(250, 250, 1, 1), triangulated(250)} {
		perm, _ := Order(nil, g, NestedDissection)
		_, flops := Predict(nil, g, perm)
		if _, local := minimumDegree(g, math.Inf(1)); flops > 0.95*local {
			t.Errorf("%g operations, and minimum degree takes %g", flops, local)
		}
	}
}

func TestAutoDissectsOnlyCostlyFactors(t *testing.T) {
	for _, c := range []struct {
		Graph
		rows, columns Method
	}{
		{grid(3000, 3, 1, 1), AMD, ColumnAMD},
		{grid(30, 30, 1, 1), AMD, ColumnAMD},
		{grid(18, 18, 18, 1), NestedDissection, NestedDissection},
		{grid(22, 22, 22, 2), NestedDissection, NestedDissection},
	} {
		_, rows := Order(nil, c.Graph, Auto)
		_, columns := OrderColumns(nil, c.size(), c.size(), c.Start, c.Adjacent, Auto)
		if rows != c.rows || columns != c.columns {
			t.Errorf("%d vertices: used %v and %v, want %v and %v", c.size(), rows, columns, c.rows, c.columns)
		}
	}
}

func TestRCMFindsTheBandOfAShuffledStrip(t *testing.T) {
	const width = 5
	strip := grid(width, 200, 1, 1)
	name := rand.New(rand.NewPCG(4, 4)).Perm(strip.size())
	var edges [][2]int
	for v := range name {
		for _, u := range strip.neighbours(int32(v)) {
			edges = append(edges, [2]int{name[v], name[u]})
		}
	}
	perm, _ := Order(nil, graphOf(len(name), edges), RCM)
	position := inverse(perm)
	for _, e := range edges {
		if distance := position[e[0]] - position[e[1]]; distance > width+1 {
			t.Fatalf("an entry lies %d from the diagonal", distance)
		}
	}
}

func TestCutsSeparate(t *testing.T) {
	for seed, g := range []Graph{grid(30, 20, 10, 2), grid(150, 150, 1, 1), network(3000)} {
		d := newDissection(nil, g)
		p, crew := d.components[0], team{members: d.workers}
		c := d.separate(crew, &p, uint64(seed))
		var weight [3]int32
		var members []int32
		for v, place := range c.place {
			weight[place] += p.vertices[v].weight
			if place == separator {
				members = append(members, int32(v))
			} else if slices.ContainsFunc(p.neighbours(int32(v)), func(u int32) bool { return c.place[u] == place^1 }) {
				t.Fatalf("graph %d: vertex %d touches the other side", seed, v)
			}
		}
		if weight != c.weight || !slices.Equal(members, slices.Sorted(slices.Values(c.separator))) {
			t.Errorf("graph %d: the cut's record disagrees with its places", seed)
		}
	}
}

func TestStarsPredictTheFactorOfTheProduct(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for trial := range 100 {
		rows, cols := r.IntN(100), r.IntN(100)
		a := sparseRows(nil, rows, cols, pattern(rows, randomEntries(r, rows, cols)))
		perm := columnMinimumDegree(a, cols)
		if _, want := Predict(nil, columnGraph(nil, a, cols), perm); columnFlops(nil, a, perm) != want {
			t.Fatalf("trial %d: %g operations, want %g", trial, columnFlops(nil, a, perm), want)
		}
	}
}

func TestDenseRowsDoNotChangeTheColumnOrder(t *testing.T) {
	a := grid(40, 40, 1, 1)
	n := a.size()
	start, index := append(slices.Clone(a.Start), a.Start[n]+int32(n)), slices.Concat(a.Adjacent, identity(n))
	for m := range Methods() {
		want, _ := OrderColumns(nil, n, n, a.Start, a.Adjacent, Method(m))
		if got, _ := OrderColumns(nil, n+1, n, start, index, Method(m)); !slices.Equal(got, want) {
			t.Errorf("%v: a full row changes the order", Method(m))
		}
	}
}

func TestMinimumDegreeOutlivesItsClock(t *testing.T) {
	g := grid(12, 12, 12, 1)
	var q quotient
	q.reset(g.size(), g.size(), 0, len(g.Adjacent))
	for v := range int32(g.size()) {
		q.lists = append(q.lists, g.neighbours(v)...)
		q.define(v, int(g.Start[v]), 1)
	}
	q.clock = math.MaxInt32 - 5000
	if want, _ := minimumDegree(g, math.Inf(1)); !slices.Equal(q.eliminate(nil), want) {
		t.Error("the order changes when the clock starts over")
	}
}

func TestForecastKeepsToItsLimit(t *testing.T) {
	for _, g := range []Graph{{}, grid(100, 100, 1, 1), grid(22, 22, 22, 1), network(9000), grid(9000, 1, 1, 1)} {
		perm, _ := Order(nil, g, Auto)
		wantNonzeros, wantFlops := Predict(nil, g, perm)
		if nonzeros, flops, within := Forecast(nil, g, 2*wantFlops); !within || nonzeros != wantNonzeros || flops != wantFlops {
			t.Errorf("%d vertices: %g nonzeros and %g operations, want %g and %g", g.size(), nonzeros, flops, wantNonzeros, wantFlops)
		}
		for _, limit := range []float64{0.9 * wantFlops, wantFlops / 100} {
			if _, _, within := Forecast(nil, g, limit); within && wantFlops > 0 {
				t.Errorf("%d vertices: %g operations pass for %g", g.size(), wantFlops, limit)
			}
		}
	}
}
