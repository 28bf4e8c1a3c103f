package ksp_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/vec"
)

// rightHandSides returns some that take different numbers of iterations, and none for the second.
func (s *system[T]) rightHandSides(count int) (xs, bs []*vec.Vec[T]) {
	for k := range count {
		x, b := s.A.NewVecs()
		if values := conform.Random[T](conform.Rand(k), b.Len()); k != 1 {
			clear(values[:k*len(values)/count])
			conform.Must(s.t, b.SetValues(values))
			b.Scale(vec.Real[T](float64(1 + 1000*k)))
		}
		xs, bs = append(xs, x), append(bs, b)
	}
	return xs, bs
}

func TestSolveMany(t *testing.T) {
	conform.EachTypeThinly(t, testSolveMany[float32], testSolveMany[float64], testSolveMany[complex64], testSolveMany[complex128])
}

// On the host and the shadow device, sharing the passes changes no bit.
func testSolveMany[T vec.Number](t *testing.T, target conform.Target) {
	q, all := openLeniently(t, target), preconditioners()
	for i, m := range methods() {
		for j, p := range all {
			if !p.suits(m, target) || i > 0 && j != i%len(all) || thinned(target) && (i > 0 && m.name != ksp.TypeGMRES || j%4 != i%4) {
				continue
			}
			t.Run(m.name+"/"+p.flags, func(t *testing.T) {
				a, b := problemForPair[T](t, m, p, meshSize(target)+2)
				s := newSystem(t, q, target, a, b, "-ksp_rtol 1e-3 -ksp_type "+m.name+" -pc_type "+p.flags)
				xs, bs := s.rightHandSides(3 + 8*(j%2))
				results := conform.Get(s.solver.SolveMany(t.Context(), xs, bs))(t)
				for k, result := range results {
					s.rhs = conform.Get(bs[k].Values())(t)
					s.b.Copy(bs[k])
					alone, x := conform.Get(s.solve())(t), conform.Get(xs[k].Values())(t)
					if exact := target == conform.Host || target == conform.Shadow; exact && (result != alone || !slices.Equal(x, s.solution())) {
						t.Errorf("right-hand side %d: %v, but alone %v", k, result, alone)
					}
					residual := conform.RelativeResidual(a, x, s.rhs)
					if k != 1 && m.needs != anyShape && !(residual <= 1.001e-3+4*num.KindOf[T]().Epsilon()) || result.Iterations > 2+alone.Iterations*5/4 {
						t.Errorf("right-hand side %d: %v with a residual of %g, and alone %v", k, result, residual, alone)
					}
				}
				conform.Must(t, errors.Join(s.solver.Close(), s.A.Close()))
			})
		}
	}
}

func TestOneFailureAmongManySpoilsNoOther(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		s := newSystem(t, target.Open(t), target, conform.FromDense(row{2, 0, 0}, row{0, -2, 0}, row{0, 0, 4}), row{0, 0, 0}, "-ksp_type cg -pc_type none")
		xs, bs := s.rightHandSides(3)
		conform.Must(t, errors.Join(bs[0].SetValues(row{2, 0, 4}), bs[1].SetValues(row{1, 1, 0}), bs[2].SetValues(row{4, 0, 0})))
		results, err := s.solver.SolveMany(t.Context(), xs, bs)
		if !errors.Is(err, ksp.ErrNotConverged) || !strings.HasPrefix(err.Error(), "right-hand side 1:") || results[1].Reason != ksp.IndefiniteMatrix {
			t.Errorf("%v: %v", results, err)
		}
		conform.Near(t, "the first", conform.Get(xs[0].Values())(t), []complex128{1, 0, 1}, 10)
		conform.Near(t, "the last", conform.Get(xs[2].Values())(t), []complex128{2, 0, 0}, 10)
		conform.Panics(t, func() { _, _ = s.solver.SolveMany(t.Context(), []*vec.Vec[float64]{xs[0], xs[0]}, bs[:2]) }, "overlaps")
	})
}

func TestManyFollowAutoAndNewValues(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Emulated {
			t.Skip("too large")
		}
		a, b := problem[float64](t, "diffusion7:16")
		s := newAutoSystem(t, openLeniently(t, target), target, a, b, "")
		xs, bs := s.rightHandSides(5)
		for _, shift := range []float64{0, 3, -3.5} { // the last makes it indefinite
			conform.Must(t, s.A.Shift(shift))
			results := conform.Get(s.solver.SolveMany(t.Context(), xs, bs))(t)
			for k, result := range results {
				s.A.Residual(s.b, xs[k], bs[k])
				if residual := conform.Get(s.b.Norm(vec.Two))(t); !(residual <= 1.001e-8*conform.Get(bs[k].Norm(vec.Two))(t)) || result.Choice == "" {
					t.Errorf("shift %g, right-hand side %d: %v by %q, with a residual of %g", shift, k, result, result.Choice, residual)
				}
			}
		}
	})
}
