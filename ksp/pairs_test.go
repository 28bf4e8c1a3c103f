package ksp_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/vec"
)

// Cycles that orthogonalize twice are never paired, and sweep the basis twice as often as unpaired ones.
const twice = " -ksp_gmres_cgs_refinement_type refine_always"

func TestPairedColumnsChangeNoIterate(t *testing.T) {
	conform.EachTypeThinly(t, testPairs[float32], testPairs[float64], testPairs[complex64], testPairs[complex128])
}

func testPairs[T vec.Number](t *testing.T, target conform.Target) {
	extreme := math.Pow(num.KindOf[T]().Epsilon(), -4) // whose square overflows in single precision
	if !num.KindOf[T]().IsSingle() {
		extreme = 1e200
	}
	const watched = 6 // the restart at which a monitor forms each iterate
	cases := []struct {
		restart int
		flags   string
		scale   float64
	}{
		{7, "", 1}, {2, "", 1}, {35, "", 1}, {8, "-ksp_pc_side left", 1}, {8, "-ksp_eager", 1}, {9, "-ksp_type lgmres", 1},
		{watched, "", 1}, {8, "-pc_type none", extreme}, {8, "-pc_type none", 1 / extreme},
	}
	if target == conform.Emulated {
		cases = cases[:1]
	}
	q, host := target.Open(t), conform.Host.Open(t)
	for _, c := range cases {
		a, b := problem[T](t, "rotated9:130")
		for k := range a.Values {
			a.Values[k] *= num.FromReal[T](c.scale * (1 + 0.001*float64(k%9))) // and no longer Hermitian
		}
		// The last run ends between the two columns of a pair.
		flags := fmt.Sprintf("-ksp_gmres_restart %d -ksp_max_it %d %s", c.restart, 3*c.restart+1, c.flags)
		s, plain := newSystem(t, q, target, a, b, flags), newSystem(t, host, conform.Host, a, b, flags+twice)
		if iterate := s.x.Like(); c.restart == watched {
			s.solver.SetMonitor(func(p ksp.Progress[T]) { p.Solution(iterate) })
		}
		got, want := s.mustFail(ksp.IterationLimit), plain.mustFail(ksp.IterationLimit)
		tolerance := math.Sqrt(num.KindOf[T]().Epsilon())
		for k, norm := range append(plain.solver.History(), want.Residual) {
			if mine := append(s.solver.History(), got.Residual)[k]; !(math.Abs(mine/norm-1) < tolerance) {
				t.Fatalf("%s, scale %g: norm %d is %v, want %v", flags, c.scale, k, mine, norm)
			}
		}
	}
}

func TestColumnsArePairedOnlyWithDigitsToSpare(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Emulated {
			t.Skip("it has no kernel of its own")
		}
		sweeps := func(outlier float64, sides int, flags string) float64 {
			a, b := problem[float64](t, "rotated9:130")
			for k := a.RowStart[500]; k < a.RowStart[501]; k++ {
				a.Values[k] *= outlier
			}
			q := target.Open(t)
			q.Log().Enable()
			s := newSystem(t, q, target, a, b, "-pc_type none -ksp_gmres_restart 20 -ksp_max_it 80"+flags)
			xs, bs := s.rightHandSides(sides)
			if _, err := s.solver.SolveMany(context.Background(), xs, bs); !errors.Is(err, ksp.ErrNotConverged) {
				t.Fatalf("the solves should reach their limit, and gave %v", err)
			}
			return float64(q.Log().Report().Event("VecMAXPY").Bytes)
		}
		for _, c := range []struct {
			outlier     float64
			sides       int
			least, most float64
		}{{1, 1, 0.3, 0.42}, {1, 3, 0.3, 0.42}, {1e9, 1, 0.49, 0.55}} {
			if share := sweeps(c.outlier, c.sides, "") / sweeps(c.outlier, c.sides, twice); share < c.least || share > c.most {
				t.Errorf("%+v: the basis is swept %.2f times as much as when orthogonalizing twice", c, share)
			}
		}
	})
}
