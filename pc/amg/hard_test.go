package amg_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

func scaled(a sparse.CSR[float64], factor float64) sparse.CSR[float64] {
	return changed(a, func(_, _ int, v float64) float64 { return factor * v })
}

func TestDegradesGracefully(t *testing.T) {
	const n = 3000
	r, diffusion := conform.Rand(1), arrays[float64](t, "diffusion7:14")
	cases := map[string]struct {
		a    sparse.CSR[float64]
		most int
	}{
		"one row":           {conform.FromDense([]float64{-3}), 1},
		"tiny":              {conform.FromDense([]float64{4, -1, 0}, []float64{-1, 4, -1}, []float64{0, -1, 4}), 1},
		"diagonal":          {laplacian(n, 2, func(func(i, j int)) {}), 2},
		"dominant":          {laplacian(2500, 100, square(0, 50)), 6},
		"positive entries":  {changed(laplacian(2500, 1, square(0, 50)), func(_, _ int, v float64) float64 { return math.Abs(v) }), 12},
		"negated":           {scaled(diffusion, -1), 14},
		"huge":              {scaled(diffusion, 1e140), 14},
		"minute":            {scaled(diffusion, 1e-140), 14},
		"empty rows":        {laplacian(n, 0, square(100, 50)), 16},
		"isolated rows":     {laplacian(n, 1e-3, square(100, 50)), 16},
		"star":              {laplacian(n, 0.01, func(add func(i, j int)) { each(1, n, func(i int) { add(0, i) }) }), 5},
		"grid with a hub":   {laplacian(2501, 0.01, func(add func(i, j int)) { square(1, 50)(add); each(1, 2501, func(i int) { add(0, i) }) }), 12},
		"singular pairs":    {laplacian(n, 0, func(add func(i, j int)) { each(0, n/2, func(i int) { add(2*i, 2*i+1) }) }), 3},
		"singular squares":  {laplacian(n, 0, func(add func(i, j int)) { each(0, 30, func(i int) { square(100*i, 10)(add) }) }), 16},
		"chain":             {laplacian(10*n, 1e-12, func(add func(i, j int)) { each(1, 10*n, func(i int) { add(i-1, i) }) }), 25},
		"expander":          {laplacian(10*n, 1e-3, func(add func(i, j int)) { each(0, 30*n, func(i int) { add(i/3, r.IntN(10*n)) }) }), 20},
		"penalized corners": {changed(diffusion, func(i, j int, v float64) float64 { return v + pick(i == j && i%100 == 0, 1e30, 0) }), 14},
	}
	quick(t, func(t *testing.T, target conform.Target) {
		for name, c := range cases {
			for _, method := range []string{amg.Aggregation, amg.Classical} {
				t.Run(name+"/"+method, func(t *testing.T) {
					s := newSystem(t, target.Open(t), target, c.a, 1)
					solver := s.solver(t, "-pc_gamg_type "+method)
					s.solve(t, solver, c.most*pick(method == amg.Classical, 2, 1))
					const denseInverse = 12 * 129 * 128
					if summary := solver.PC().Multigrid(); summary.Bytes > 5*s.csrBytes()+denseInverse {
						t.Errorf("%d bytes for a matrix of %d:\n%v", summary.Bytes, s.csrBytes(), summary)
					}
				})
			}
		}
	})
}

func each(lo, hi int, f func(i int)) {
	for i := lo; i < hi; i++ {
		f(i)
	}
}

func pick[V int | float64](first bool, a, b V) V {
	if first {
		return a
	}
	return b
}

func TestNoRows(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		s := newSystem(t, target.Open(t), target, sparse.CSR[float64]{RowStart: []int32{0}}, 1)
		if z := conform.Get(apply(t, s.multigrid(t, amg.Config{}), s.random(t, 1)).Values())(t); len(z) != 0 {
			t.Errorf("got %v", z)
		}
	})
}

func TestNeumannProblem(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		chain := newSystem(t, q, target, laplacian(5, 0, func(add func(i, j int)) { each(1, 5, func(i int) { add(i-1, i) }) }), 1)
		grid := newSystem(t, q, target, laplacian(400, 0, square(0, 20)), 1)
		for _, s := range []system[float64]{chain, grid} {
			s.SetNullSpace(conform.Get(mat.ConstantNullSpace(s.Mat))(t))
		}
		grid.solve(t, grid.solver(t, ""), 14)
		solver := chain.solver(t, "")
		x, _ := chain.solveFor(t, solver, []float64{1, 0, 0, 0, -1}, 1)
		conform.Near(t, "x", x, []complex128{2, 1, 0, -1, -2}, 100)

		solution, b := chain.NewVecs()
		conform.Must(t, b.SetValues([]float64{1, 0, 0, 0, 0}))
		if result, _ := solver.Solve(context.Background(), solution, b); result.Reason != ksp.Inconsistent {
			t.Errorf("with b = e₁ the reason is %v", result.Reason)
		}
	})
}

func TestZeroDiagonal(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		s := newSystem(t, q, target, changed(arrays[float64](t, "poisson7:8"), func(i, j int, v float64) float64 { return pick(i == j && i >= 77, 0, v) }), 1)
		err := s.solver(t, "").SetUp(t.Context())
		conform.Fails(t, err, pc.ErrZeroDiagonal, "gamg")
		if at := new(mat.EntryError); !errors.As(err, &at) || at.Row != 77 {
			t.Errorf("the error is %v", err)
		}
		saddle := newSystem(t, q, target, conform.FromDense([]float64{2, 0, 1}, []float64{0, 3, 1}, []float64{1, 1, 0}), 1)
		saddle.solve(t, saddle.solver(t, "-ksp_type gmres"), 1)
	})
}

func TestEntriesThatAreNotFinite(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			for _, method := range []string{amg.Aggregation, amg.Classical} {
				for _, column := range []int{200, 201} {
					a := changed(arrays[float64](t, "poisson7:8"), func(i, j int, v float64) float64 { return pick(i == 200 && j == column, bad, v) })
					s := newSystem(t, target.Open(t), target, a, 1)
					_, err := s.solver(t, "-pc_gamg_type "+method).Solve(context.Background(), s.random(t, 1), s.random(t, 2))
					conform.Fails(t, err, mat.ErrNotFinite, "200")
				}
			}
		}
	})
}

func TestPrecisionFollowsTheMatrix(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		for name, c := range map[string]struct {
			a    sparse.CSR[float64]
			want string
		}{
			"diffusion":       {arrays[float64](t, "diffusion7:12"), "float32"},
			"huge":            {scaled(arrays[float64](t, "diffusion7:12"), 1e250), "float32"},
			"jumps":           {arrays[float64](t, "jumps7:12"), "float64"},
			"nearly singular": {laplacian(900, 1e-9, square(0, 30)), "float64"},
		} {
			s := newSystem(t, q, target, c.a, 1)
			m, r := s.multigrid(t, amg.Config{}), s.random(t, 1)
			if got := m.Summary().Precision; got != c.want {
				t.Errorf("%s has levels in %s", name, got)
			}
			// A power of two far outside single precision passes through exactly.
			want := apply(t, m, r)
			r.Scale(vec.Real[float64](0x1p400))
			got := apply(t, m, r)
			got.Scale(vec.Real[float64](0x1p-400))
			if size := conform.Get(want.Norm(vec.Two))(t); !(size > 0) || !slices.Equal(conform.Get(got.Values())(t), conform.Get(want.Values())(t)) {
				t.Errorf("%s: scaling r changes the result, whose norm is %v", name, size)
			}
			if r.Zero(); conform.Get(apply(t, m, r).Norm(vec.Two))(t) != 0 {
				t.Errorf("%s: zero does not give zero", name)
			}
		}
	})
}

func TestBlocksWithGapsAndWithoutModes(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		gaps := newSystem(t, q, target, arrays[float64](t, "diffusion7:12"), 2)
		gaps.solve(t, gaps.solver(t, ""), 30)
		bare := newSystem(t, q, target, arrays[float64](t, "elasticity:8"), 3)
		_, iterations := bare.solve(t, bare.solver(t, ""), 50)
		full := generate[float64](t, q, target, "elasticity:8")
		full.solve(t, full.solver(t, ""), iterations*3/4)
	})
}

// Scaling the unknowns at random leaves the constant of no use, and its image the near-null vector.
func TestNearNullVector(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		scales := conform.Random[float64](conform.Rand(4), 3600)
		scale := func(i int) float64 { return 1.5 + scales[i] }
		s := newSystem(t, target.Open(t), target, changed(laplacian(3600, 1e-4, square(0, 60)), func(i, j int, v float64) float64 { return scale(i) * scale(j) * v }), 1)
		_, without := s.solve(t, s.solver(t, ""), 300)
		mode, _ := s.NewVecs()
		conform.Must(t, mode.Overwrite(func(values []float64) { each(0, len(values), func(i int) { values[i] = 1 / scale(i) }) }))
		s.SetNearNullSpace(conform.Get(mat.NewNullSpace(mode))(t))
		s.solve(t, s.solver(t, ""), min(20, without/2))
	})
}

func TestWrappedMatrix(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		a := arrays[float64](t, "diffusion7:12")
		A := conform.Get(mat.WrapCSR(target.Open(t), mat.CSR[float64](a), device.Direct, mat.Config{Type: target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE)}))(t)
		s := system[float64]{A, a}
		solver := s.solver(t, "")
		s.solve(t, solver, 12)
		copy(a.Values, arrays[float64](t, "poisson7:12").Values)
		s.solve(t, solver, 16)
	})
}

func TestBadConfig(t *testing.T) {
	s := generate[float64](t, conform.Host.Open(t), conform.Host, "poisson7:8")
	for field, config := range map[string]amg.Config{"Cycle": {Cycle: "f"}, "Sweeps": {Sweeps: -1}, "Method": {Method: "geo"}} {
		conform.Fails(t, amg.New[float64](config).SetUp(s.Mat), amg.ErrConfig, field)
	}
	conform.Fails(t, amg.New[float64](amg.Config{NestedCoarse: true}).SetUp(s.Mat), errors.ErrUnsupported, "nested")
}
