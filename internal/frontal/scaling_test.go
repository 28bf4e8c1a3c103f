package frontal

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/par"
)

// A tiny entry with none across is allowed, and must not hide a later fault.
func TestEveryAsymmetryIsFound(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	for trial := range 300 {
		d := generate[float64](r, family{method: Cholesky, mirror: dense.Adjoint}, 8, 2)
		if i, j := r.IntN(8), r.IntN(8); d.At(i, j) == 0 {
			d.Set(i, j, 1e-30)
		}
		must(t, checkMirror(nil, compress(d), dense.Transpose))
		i := r.IntN(8)
		j := (i + 1 + r.IntN(7)) % 8
		d.Set(i, j, d.At(i, j)+1)
		if got, ok := errors.AsType[*AsymmetryError](checkMirror(nil, compress(d), dense.Transpose)); !ok || *got != (AsymmetryError{max(i, j), min(i, j)}) {
			t.Fatalf("trial %d: %v, want (%d, %d)", trial, got, i, j)
		}
	}
}

func TestAsymmetryIsFoundBetweenWorkers(t *testing.T) {
	const side = 100
	a, pool := plate(side, 1), par.New(2)
	defer pool.Close()
	must(t, checkMirror(pool, a, dense.Transpose))
	for _, entry := range [][2]int{{rowGrain, rowGrain - 1}, {rowGrain - 1, rowGrain}, {rowGrain + 5, rowGrain + 5 - side}, {rowGrain + 2, rowGrain + 1}} {
		i, j := entry[0], entry[1]
		k := int(a.RowStart[i]) + slices.Index(a.ColIndex[a.RowStart[i]:], int32(j))
		a.Values[k] *= 2
		if got, ok := errors.AsType[*AsymmetryError](checkMirror(pool, a, dense.Transpose)); !ok || *got != (AsymmetryError{max(i, j), min(i, j)}) {
			t.Errorf("%v, want %v", got, entry)
		}
		a.Values[k] /= 2
	}
}
