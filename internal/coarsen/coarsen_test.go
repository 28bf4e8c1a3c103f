package coarsen

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

func newWork(t *testing.T, target conform.Target) *work.Work {
	w := NewWork(target.Open(t), target.Side())
	t.Cleanup(func() { conform.Must(t, w.Err()) })
	return w
}

func contents[E device.Element](t *testing.T, a *device.Array[E]) (values []E) {
	t.Helper()
	conform.Must(t, a.Read(func(from []E) { values = slices.Clone(from) }))
	return values
}

// blocked returns a in blocks of that size, padded with zeros.
func blocked[T num.Number](w *work.Work, a sparse.CSR[T], size int) *Matrix[T] {
	given := csr.Adopt(w.Queue(), a.Clone(), w.Side())
	m := Blocked[T](w, given.Pattern, size)
	Pad(w, m, given.Pattern, given.Values)
	return m
}

func problem[T num.Number](t *testing.T, w *work.Work, spec string) *Matrix[T] {
	p := conform.Get(gallery.Generate[T](spec))(t)
	return blocked(w, sparse.CSR[T](p.A), p.BlockSize)
}

type dense [][]complex128

func newDense(rows, cols int) (d dense) {
	for range rows {
		d = append(d, make([]complex128, cols))
	}
	return d
}

func denseOf[T num.Number](t *testing.T, w *work.Work, a *Matrix[T]) dense {
	t.Helper()
	Expand(w, a)
	conform.Must(t, w.Err())
	m := sparse.CSR[T]{Rows: a.Rows, Cols: a.Cols, RowStart: contents(t, a.Start), ColIndex: contents(t, a.Index), Values: contents(t, a.Values)}
	if canonical, err := sparse.Validate(nil, m); !canonical {
		t.Fatalf("the rows are not canonical: %v", err)
	}
	d := newDense(a.Rows, a.Cols)
	for i := range d {
		columns, values := work.Row(&m, i)
		for k, j := range columns {
			d[i][j] = num.Widen(values[k])
		}
	}
	return d
}

func (a dense) times(b dense) dense {
	c := newDense(len(a), len(b[0]))
	for i := range a {
		for k, factor := range a[i] {
			for j := 0; j < len(b[k]) && factor != 0; j++ {
				c[i][j] += factor * b[k][j]
			}
		}
	}
	return c
}

func (a dense) adjoint() dense {
	b := newDense(len(a[0]), len(a))
	for i := range a {
		for j, v := range a[i] {
			b[j][i] = cmplx.Conj(v)
		}
	}
	return b
}

func near[T num.Number](t *testing.T, what string, got, want dense, ulps float64) {
	t.Helper()
	conform.Near(t, what, slices.Concat(got...), slices.Concat(want...), ulps*num.KindOf[T]().Epsilon()/0x1p-52)
}

func randomModes[T num.Number](w *work.Work, r *rand.Rand, rows, count int) (Modes[T], dense) {
	values := conform.Random[T](r, rows*count)
	return Modes[T]{count, device.Adopt(w.Queue(), values, "modes")}, slices.Collect(slices.Chunk(conform.Widen(values), count))
}

func TestGalerkinProduct(t *testing.T) {
	conform.EachType(t, testGalerkin[float32], testGalerkin[float64], testGalerkin[complex64], testGalerkin[complex128])
}

func testGalerkin[T num.Number](t *testing.T, target conform.Target) {
	w, r := newWork(t, target), conform.Rand(1)
	for _, shape := range [][2]int{{1, 1}, {1, 2}, {3, 6}, {2, 7}} {
		const nodes = 40
		size, count, rows := shape[0], shape[1], nodes*shape[0]
		given := conform.FromRows[T](r, rows, rows, func(i int) []int { return append(conform.Picks(r, r.IntN(4), 0, rows), i) })
		a := blocked(w, given, size)
		wantA := denseOf(t, w, blocked(w, given, 1))
		near[T](t, "padded", denseOf(t, w, a), wantA, 0)

		// The last node is in no aggregate, and the first aggregate has too few rows for all the modes.
		aggregates := csr.Adopt(w.Queue(), conform.FromRows[T](r, nodes, 5, func(i int) []int { return []int{min(i, 1+i%4)}[:oneIf(i < nodes-1)] }), w.Side())
		modes, wantModes := randomModes[T](w, r, rows, count)
		tentative, coarseModes := Tentative(w, aggregates.Pattern, size, modes)
		q, factors := denseOf(t, w, tentative), slices.Collect(slices.Chunk(conform.Widen(contents(t, coarseModes.Values)), count))
		near[T](t, "modes", q.times(factors)[:rows-size], wantModes[:rows-size], 100)
		identity := newDense(5*count, 5*count)
		for j := range identity {
			identity[j][j] = complex(float64(oneIf(j < size || j >= count)), 0)
		}
		near[T](t, "orthonormal", q.adjoint().times(q), identity, 100)

		inverse := conform.Random[T](r, rows)
		p := Smooth(w, a, nil, 0.5, device.Adopt(w.Queue(), inverse, "inverse"), tentative, math.MaxInt32)
		wantP := wantA.times(q)
		for i := range wantP {
			for j := range wantP[i] {
				wantP[i][j] = q[i][j] - 0.5*num.Widen(inverse[i])*wantP[i][j]
			}
		}
		near[T](t, "smoothed", denseOf(t, w, p), wantP, 100)

		ap, adjoint := Times(w, a, p, math.MaxInt32), Adjoint(w, p)
		coarse, want := Times(w, adjoint, ap, math.MaxInt32), wantP.adjoint().times(wantA.times(wantP))
		near[T](t, "Galerkin product", denseOf(t, w, coarse), want, 100)
		coarse.Values = work.NewArray[T](w, coarse.Values.Len())
		Retimes(w, coarse, adjoint, ap)
		near[T](t, "refreshed product", denseOf(t, w, coarse), want, 100)
		if Times(w, a, p, ap.Values.Len()-1) != nil {
			t.Error("a product passed its limit")
		}
	}
}

func oneIf(set bool) int { return int(work.Count(set)) }

// reach returns the vertices within that many edges of each, itself included.
func reach(t *testing.T, g *Graph, distance int) (within [][]int32) {
	start, index, links := contents(t, g.Start), contents(t, g.Index), contents(t, g.links)
	for i := range g.Rows {
		found := []int32{int32(i)}
		for range distance {
			for _, v := range found {
				for k := start[v]; k < start[v+1]; k++ {
					if links[k]&linkEdge != 0 && !slices.Contains(found, index[k]) {
						found = append(found, index[k])
					}
				}
			}
		}
		within = append(within, found)
	}
	return within
}

func TestRootsAreIndependentAndMaximal(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		w, host := newWork(t, target), newWork(t, conform.Host)
		for _, spec := range []string{"diffusion7:7", "rotated9:15", "convection7:6"} {
			for distance := 1; distance <= 2; distance++ {
				measure := Measure{Threshold: 0.25, Hermitian: spec != "convection7:6", Mutual: true}
				g := Strength(w, problem[float64](t, w, spec), measure)
				labels := contents(t, Roots(w, g, distance))
				for i, within := range reach(t, g, distance) {
					roots := len(slices.DeleteFunc(slices.Clone(within), func(j int32) bool { return labels[j] < 0 }))
					if labels[i] >= 0 && roots != 1 || len(within) > 1 && roots == 0 {
						t.Fatalf("%s: vertex %d, labelled %d, has %d roots within %d", spec, i, labels[i], roots, distance)
					}
				}
				if !slices.Equal(labels, contents(t, Roots(host, Strength(host, problem[float64](t, host, spec), measure), distance))) {
					t.Errorf("%s: the roots differ from the host's", spec)
				}
			}
		}
	})
}

func TestAggregatesFollowTheStrongDirection(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		const n = 14
		w := newWork(t, target)
		p := Aggregate(w, Strength(w, problem[float64](t, w, "anisotropic9:14"), Measure{Threshold: 0.06, Hermitian: true, Mutual: true}), 2)
		aggregates, lineOf := contents(t, p.Index), map[int32]int{}
		if len(aggregates) != n*n || p.Cols < n*n/5 || p.Cols > n*n/2 {
			t.Fatalf("%d of %d vertices are in %d aggregates", len(aggregates), n*n, p.Cols)
		}
		for i, aggregate := range aggregates {
			if line, seen := lineOf[aggregate]; seen && line != i%n {
				t.Fatalf("aggregate %d lies on lines %d and %d", aggregate, line, i%n)
			}
			lineOf[aggregate] = i % n
		}
	})
}

func TestExtendedInterpolation(t *testing.T) {
	conform.EachType(t, testExtended[float32], testExtended[float64], testExtended[complex64], testExtended[complex128])
}

// Where a row sums to zero, its weights sum to one.
func testExtended[T num.Number](t *testing.T, target conform.Target) {
	w := newWork(t, target)
	for _, spec := range []string{"diffusion7:6", "convection7:6"} {
		for distance := 1; distance <= 2; distance++ {
			a, hermitian := problem[T](t, w, spec), spec == "diffusion7:6"
			g := Strength(w, a, Measure{Threshold: 0.25, Hermitian: hermitian})
			roots := Roots(w, g, distance)
			p := denseOf(t, w, Truncate(w, Extended(w, a, g, roots, hermitian, math.MaxInt32), 3, 0.1))
			labels, coarse := contents(t, roots), 0
			for i, entries := range denseOf(t, w, a) {
				weights := slices.DeleteFunc(slices.Clone(p[i]), func(v complex128) bool { return v == 0 })
				if labels[i] >= 0 && (len(weights) != 1 || p[i][coarse] != 1) || len(weights) > 3 {
					t.Fatalf("%s: row %d, labelled %d, has the weights %v", spec, i, labels[i], weights)
				}
				if coarse += oneIf(labels[i] >= 0); cmplx.Abs(total(entries)) < 1e-4 && cmplx.Abs(total(weights)-1) > 1e-4 {
					t.Fatalf("%s: the weights of row %d are %v", spec, i, weights)
				}
			}
		}
	}
}

func total(values []complex128) (sum complex128) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func TestInvert(t *testing.T) {
	conform.EachType(t, testInvert[float32], testInvert[float64], testInvert[complex64], testInvert[complex128])
}

func testInvert[T num.Number](t *testing.T, target conform.Target) {
	w, r := newWork(t, target), conform.Rand(3)
	const n = 37
	shifted := conform.FromRows[T](r, n, n, func(i int) []int { return append(conform.Picks(r, 3, 0, n), (i+1)%n) })
	for i := range n {
		columns, values := work.Row(&shifted, i)
		values[slices.Index(columns, int32((i+1)%n))] += 6
	}
	for name, c := range map[string]struct {
		a       sparse.CSR[T]
		nullity int
	}{
		"needs pivoting": {shifted, 0},
		"two null modes": {conform.FromDense([]T{1, -1, 0, 0, 0}, []T{-1, 3, -2, 0, 0}, []T{0, -2, 2, 0, 0}, []T{0, 0, 0, 7, -7}, []T{0, 0, 0, -7, 7}), 2},
		"empty row":      {conform.FromDense([]T{2, 0}, []T{0, 0}), 0},
	} {
		a, rows := blocked(w, c.a, 1), c.a.Rows
		mass, g := work.NewArray[float64](w, rows), NewDense[T](w, rows)
		Survey(w, a, true, mass, work.NewArray[T](w, rows), work.NewArray[T](w, rows))
		if norm, nullity := Invert(w, g, a, mass); nullity != c.nullity || !(norm >= 1 && norm < 20) {
			t.Errorf("%s: norm %v and nullity %d", name, norm, nullity)
		}
		want := denseOf(t, w, a)
		near[T](t, name, want.times(denseOf(t, w, g)).times(want), want, 200)
	}
}

func TestTranslationsAndRounding(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		w := newWork(t, target)
		if got := contents(t, Translations[float64](w, 4, 2).Values); !slices.Equal(got, []float64{1, 0, 0, 1, 1, 0, 0, 1}) {
			t.Errorf("the translations are %v", got)
		}
		values := device.Adopt(w.Queue(), []complex128{0.1 + 2i, -3}, "values")
		if got := contents(t, Widen[complex128](w, Round(w, values))); !slices.Equal(got, []complex128{complex(float64(float32(0.1)), 2), -3}) {
			t.Errorf("rounded and widened, the values are %v", got)
		}
	})
}
