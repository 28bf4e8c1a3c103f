package frontal

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
)

// randomForest is in postorder: each front adopts some of the latest roots.
func randomForest(r *rand.Rand, fronts, mostChildren int) *Tree {
	t := &Tree{Parent: slices.Repeat([]int32{-1}, fronts)}
	var roots []int
	for f := range fronts {
		if r.IntN(mostChildren) == 0 {
			kept := max(0, len(roots)-r.IntN(2*mostChildren+1))
			for _, child := range roots[kept:] {
				t.Parent[child] = int32(f)
			}
			roots = roots[:kept]
		}
		roots = append(roots, f)
	}
	t.link()
	return t
}

func TestSchedulesKeepTheOrderOfTheTree(t *testing.T) {
	r, pool := rand.New(rand.NewPCG(8, 8)), par.New(4)
	defer pool.Close()
	for trial := range 60 {
		tree := randomForest(r, 1+r.IntN(3000), 1+trial%20)
		s := newSchedule(tree, pool.Workers(), 8, func(int) float64 { return frontCost })
		visits := make([]atomic.Int32, tree.Fronts())
		must(t, s.climb(pool, func(_ *par.Pool, _, f int) error {
			if slices.ContainsFunc(tree.children(f), func(c int32) bool { return visits[c].Load() != 1 }) || visits[f].Add(1) != 1 {
				t.Errorf("trial %d: front %d is climbed out of turn", trial, f)
			}
			return nil
		}))
		s.descend(pool, func(_ *par.Pool, _, f int) {
			if parent := tree.Parent[f]; parent >= 0 && visits[parent].Load() != 2 || visits[f].Add(1) != 2 {
				t.Errorf("trial %d: front %d is descended out of turn", trial, f)
			}
		})
		first := r.IntN(tree.Fronts())
		err := s.climb(pool, func(_ *par.Pool, _, f int) error {
			if f >= first && (f-first)%7 == 0 {
				return &PivotError{Index: f}
			}
			return nil
		})
		if err == nil || err.Error() != (&PivotError{Index: first}).Error() {
			t.Errorf("trial %d: %v, want the failure of front %d", trial, err, first)
		}
	}
}

func TestCompleteTreesDoNotDependOnThePool(t *testing.T) {
	a, pool := plate(150, 1), par.New(3)
	defer pool.Close()
	for _, method := range []Method{LU, Cholesky, QR} {
		want, err := Analyse(nil, a, method, ordering.Auto)
		must(t, err)
		got, err := Analyse(pool, a, method, ordering.Auto)
		must(t, err)
		if g, w := got.tree, want.tree; len(w.Entries) < len(a.Values)/2 || len(w.Place) != len(w.Border) ||
			!slices.Equal(g.Entries, w.Entries) || !slices.Equal(g.Border, w.Border) || !slices.Equal(g.Place, w.Place) {
			t.Errorf("method %d: a pool gives another tree", method)
		}
	}
}
