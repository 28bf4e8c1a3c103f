package ksp_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func TestOnRanks(t *testing.T) {
	conform.OnRanks(t, func(t *testing.T, r conform.Rank) {
		t.Run("float64", func(t *testing.T) { testMethodsOnRanks[float64](t, r, 0) })
		if r.Target == conform.Host || r.Target == conform.Shadow {
			t.Run("float32", func(t *testing.T) { testMethodsOnRanks[float32](t, r, 1) })
			t.Run("complex64", func(t *testing.T) { testMethodsOnRanks[complex64](t, r, 2) })
			t.Run("complex128", func(t *testing.T) { testMethodsOnRanks[complex128](t, r, 3) })
		}
		t.Run("multigrid", func(t *testing.T) { testMultigridOnRanks(t, r) })
		t.Run("auto", func(t *testing.T) { testAutoOnRanks(t, r) })
		t.Run("other solves", func(t *testing.T) { testOtherSolvesOnRanks(t, r) })
		t.Run("reductions", func(t *testing.T) { testReductionsOnRanks(t, r) })
		t.Run("failures", func(t *testing.T) { testFailuresOnRanks(t, r) })
		t.Run("memory", func(t *testing.T) { testOutOfMemoryOnRanks(t, r) })
	})
}

func openRank(t *testing.T, r conform.Rank) *device.Queue {
	config := r.Config()
	config.Strict = false // as in openLeniently
	return r.OpenWith(t, config)
}

// newSpreadSystem is newAutoSystem with uneven shares of the rows.
func newSpreadSystem[T vec.Number](t testing.TB, q *device.Queue, r conform.Rank, a sparse.CSR[T], rhs []T, flags string) *system[T] {
	t.Helper()
	db := conform.Get(options.ParseString(flags))(t)
	db.SetDefault("mat_type", mat.CSRType(r.Side()))
	const nodeSize = 6
	rows, cols := r.Uneven(a.Rows, nodeSize), r.Uneven(a.Cols, nodeSize)
	A, err := mat.FromRows(q, rows, cols, mat.CSR[T](conform.OwnRows(rows, a)), 0, conform.Get(mat.Configure[T](q, db))(t))
	conform.Must(t, err)
	s := &system[T]{t: t, a: a, rhs: rhs, db: db, A: A}
	s.x, s.b = s.A.NewVecs()
	conform.Must(t, s.b.SetValues(conform.Own(rows, rhs)))
	s.solver = conform.Get(ksp.New(s.A, db))(t)
	return s
}

// testMethodsOnRanks takes each method with jacobi, and with a share of the other preconditioners that depends on turn.
func testMethodsOnRanks[T vec.Number](t *testing.T, r conform.Rank, turn int) {
	q, stride := openRank(t, r), 4
	if thinned(r.Target) {
		stride = 12
	}
	for i, m := range methods() {
		if r.Target == conform.Emulated && m.name != ksp.TypeCG && m.name != ksp.TypeGMRES {
			continue // each has kernels of its own to compile
		}
		for j, p := range preconditioners() {
			if !p.suits(m, r.Target) || j != 0 && (i+j+turn)%stride != 0 {
				continue
			}
			ways := []string{"", "-ksp_eager"}
			if j == 0 && !thinned(r.Target) && m.needs != anyShape {
				ways = append(ways, "-mat_type shell -vec_type "+r.Pick(vec.Seq, vec.SeqCUDA), "-mat_block_size 2 -mat_type "+r.Pick(mat.TypeBSR, mat.TypeBSRCuSPARSE))
			}
			t.Run(m.name+"/"+p.flags, func(t *testing.T) {
				a, b := problemForPair[T](t, m, p, meshSize(r.Target))
				eachWay(t, m, "-pc_type "+p.flags, ways, func(flags string) *system[T] { return newSpreadSystem(t, q, r, a, b, flags) })
			})
		}
	}
}

// generated returns a system from the gallery, with all that it knows of its matrix.
func generated(t *testing.T, q *device.Queue, c comm.Comm, side device.Side, spec, flags string) *system[float64] {
	p, whole := conform.Get(gallery.GenerateOn[float64](c, spec))(t), conform.Get(gallery.Generate[float64](spec))(t)
	A := conform.Get(mat.FromRows(q, p.Layout, p.Layout, p.A, p.First, mat.Config{Type: mat.CSRType(side), BlockSize: p.BlockSize}))(t)
	if p.Coordinates != nil {
		A.SetNearNullSpace(conform.Get(mat.RigidBodyModes(A, 3, p.Coordinates))(t))
	}
	t.Cleanup(conform.Get(gallery.SetFields(A, p.Fields))(t))
	s := &system[float64]{t: t, a: sparse.CSR[float64](whole.A), rhs: whole.B, A: A, db: conform.Get(options.ParseString(flags))(t)}
	s.x, s.b = A.NewVecs()
	conform.Must(t, s.b.SetValues(p.B))
	s.solver = conform.Get(ksp.New(A, s.db))(t)
	return s
}

func testMultigridOnRanks(t *testing.T, r conform.Rank) {
	q := openRank(t, r)
	const cg = "-ksp_type cg -pc_type gamg -pc_gamg_process_eq_limit 100 "
	cases := [][2]string{
		{"diffusion7:20", cg}, {"elasticity:10", cg}, {"convection7:20", cg + "-ksp_type gmres"}, {"diffusion27:16", cg + "-pc_gamg_type classical"},
		{"shuffled7:24", cg}, {"jumps7:20", cg}, {"network:8", cg}, {"rotated9:60", cg}, {"diffusion7:16", cg + "-pc_mg_cycle_type w -pc_gamg_coarse_eq_limit 20"},
		{"diffusion7:16", cg + "-mg_levels_ksp_type richardson -mg_levels_pc_type sor"},
		{"diffusion7:16", cg + "-mg_levels_ksp_type chebyshev -mg_levels_pc_type icc"},
		{"stokes:8", "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_type schur -fieldsplit_u_pc_type gamg -fieldsplit_u_ksp_type preonly " +
			"-fieldsplit_p_pc_type jacobi -fieldsplit_p_ksp_type preonly"},
	}
	if r.Target == conform.Emulated {
		cases = [][2]string{{"diffusion7:11", cg}}
	}
	for _, c := range cases {
		t.Run(c[0]+" "+strings.TrimPrefix(c[1], cg), func(t *testing.T) {
			s := generated(t, q, r.Comm, r.Side(), c[0], c[1])
			alone, first := generated(t, q, comm.Self(), r.Side(), c[0], c[1]).mustSolve(1e-8), s.mustSolve(1e-8)
			if first.Iterations > alone.Iterations+max(2, alone.Iterations/4) {
				t.Errorf("%d iterations, and %d on one rank", first.Iterations, alone.Iterations)
			}
			conform.Must(t, s.A.Scale(2))
			for k := range s.a.Values {
				s.a.Values[k] *= 2
			}
			if again := s.mustSolve(1e-8); again.Iterations > first.Iterations+2 && s.A.Fields() == nil {
				t.Errorf("%d iterations after a refresh, and %d before", again.Iterations, first.Iterations)
			}
		})
	}
}

func testAutoOnRanks(t *testing.T, r conform.Rank) {
	if r.Target == conform.Emulated {
		t.Skip("it has no kernels of its own")
	}
	q := openRank(t, r)
	for _, spec := range []string{"poisson7:1", "diffusion7:4", "diffusion7:24", "convection7:24", "elasticity:8", "stokes:6"} {
		t.Run(spec, func(t *testing.T) { generated(t, q, r.Comm, r.Side(), spec, "").mustSolve(1e-8) })
	}
	generated(t, q, r.Comm, r.Side(), "network:4", "-ksp_type cg -pc_type gamg -ksp_max_it 15").mustSolve(1e-8) // its rows have no locality
	a, b := overdetermined[float64](60)
	newSpreadSystem(t, q, r, a, b, "").mustMinimize(1e-8)

	var view strings.Builder
	s := generated(t, q, r.Comm, r.Side(), "diffusion7:4", "-ksp_type preonly -pc_type lu -ksp_view")
	config := s.config()
	config.Output = &view
	s.solver = conform.Get(ksp.NewWith(s.A, config))(t)
	if s.mustSolve(1e-13); r.Rank() == 0 && strings.Contains(view.String(), "gathered") != (r.Size() > 1) || r.Rank() > 0 && view.Len() > 0 {
		t.Errorf("the view is:\n%s", &view)
	}
}

// testOtherSolvesOnRanks takes a transposed solve, a sequence, several right-hand sides and a null space.
func testOtherSolvesOnRanks(t *testing.T, r conform.Rank) {
	if r.Target == conform.Emulated {
		t.Skip("it has no kernels of its own")
	}
	q := openRank(t, r)
	a, b := problem[float64](t, "convection7:12")
	for _, name := range []string{"gamg -pc_gamg_process_eq_limit 50", "asm", "lu"} {
		s := newSpreadSystem(t, q, r, a, b, "-ksp_type gmres -ksp_guess_type fischer -pc_type "+name)
		if s.mustSolve(1e-8); s.mustSolve(1e-8).Iterations > 1 {
			t.Errorf("%s: the first solution is not the guess for the second", name)
		}
		conform.Get(s.solver.SolveTranspose(t.Context(), s.x, s.b))(t)
		product, x := make([]float64, a.Cols), s.solution()
		for i := range a.Rows {
			for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
				product[a.ColIndex[k]] += a.Values[k] * x[i]
			}
		}
		conform.Near(t, "Aᵀx", product, conform.Widen(b), 1e11)
		xs := []*vec.Vec[float64]{s.x, s.x.Like()}
		conform.Get(s.solver.SolveMany(t.Context(), xs, []*vec.Vec[float64]{s.b, s.b}))(t)
		if residual := conform.RelativeResidual(a, conform.Whole(t, xs[1]), b); !(residual <= 1.001e-8) {
			t.Errorf("%s: the second of two right-hand sides is left at %g", name, residual)
		}
	}

	a, _ = problem[float64](t, "diffusion7:12")
	for i, sum := range conform.Multiply(a, slices.Repeat([]float64{1}, a.Rows)) { // insulate the walls
		a.Values[int(a.RowStart[i])+slices.Index(a.ColIndex[a.RowStart[i]:], int32(i))] -= real(sum)
	}
	for i, v := range conform.Multiply(a, b) {
		b[i] = real(v)
	}
	const flags = "-ksp_type cg -pc_type gamg -pc_gamg_process_eq_limit 50 -ksp_constant_null_space -ksp_max_it 40"
	newSpreadSystem(t, q, r, a, b, flags).mustSolve(1e-8)
	b[a.Rows-1]++
	if result, _ := newSpreadSystem(t, q, r, a, b, flags).solve(); result.Reason != ksp.Inconsistent {
		t.Errorf("with b outside the range: %v", result)
	}
}

// testReductionsOnRanks counts the all-reduces that twenty more iterations take.
func testReductionsOnRanks(t *testing.T, r conform.Rank) {
	if r.Size() == 1 {
		t.Skip("nothing is sent")
	}
	q := r.Open(t)
	a, b := problem[float64](t, "diffusion7:12")
	count := func(method string, iterations int) int64 {
		s := newSpreadSystem(t, q, r, a, b, fmt.Sprintf("-pc_type jacobi -ksp_type %s -ksp_max_it %d -ksp_rtol 1e-14", method, iterations))
		before := r.Group().Traffic.Reductions
		if result, _ := s.solve(); result.Iterations != iterations {
			t.Fatalf("%s: %v", method, result)
		}
		return r.Group().Traffic.Reductions - before
	}
	// A program of four steps ends with a norm that has none to share with, and a burst with a question about cancelling.
	for k, method := range []string{ksp.TypePipeCG, ksp.TypeCG, ksp.TypeBiCGStab} {
		if more, want := count(method, 36)-count(method, 16), int64(20*(k+1)); more < want || more > want+5+3 {
			t.Errorf("%s takes %d reductions for 20 iterations, want %d", method, more, want)
		}
	}
}

// testFailuresOnRanks has the last rank alone meet each fault. The queue must go on to solve.
func testFailuresOnRanks(t *testing.T, r conform.Rank) {
	q := openRank(t, r)
	a, b := problem[float64](t, "diffusion7:6")
	withLast := func(entries int, value float64) sparse.CSR[float64] {
		changed := a.Clone()
		copy(changed.Values[len(a.Values)-entries:], slices.Repeat([]float64{value}, entries))
		return changed
	}
	for _, c := range []struct {
		name  string
		zeros int
		cause error
	}{{"ilu -pc_factor_shift_type none", 4, mat.ErrSingular}, {"lu", 4, mat.ErrSingular}, {"gamg -pc_gamg_coarse_eq_limit 20", 1, pc.ErrZeroDiagonal}, {"sor", 1, pc.ErrZeroDiagonal}} {
		result, err := newSpreadSystem(t, q, r, withLast(c.zeros, 0), b, "-ksp_type gmres -pc_type "+c.name).solve()
		if result.Reason != ksp.PreconditionerFailed || !errors.Is(err, c.cause) {
			t.Errorf("%s with a zero pivot: %v, %v", c.name, result, err)
		}
	}
	_, err := newSpreadSystem(t, q, r, withLast(1, math.NaN()), b, "-ksp_type cg -pc_type jacobi").solve()
	conform.Fails(t, err, ksp.ErrNotFinite, "(215, 215)")
	_, err = newSpreadSystem(t, q, r, a, append(slices.Clone(b[1:]), math.Inf(1)), "-ksp_type cg -pc_type jacobi").solve()
	conform.Fails(t, err, ksp.ErrNotFinite, "215")

	s := newSpreadSystem(t, q, r, a, b, "-ksp_type cg -pc_type jacobi")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.solver.SetMonitor(func(p ksp.Progress[float64]) {
		if r.IsLast() && p.Iteration == 3 {
			cancel()
		}
	})
	result, err := s.solver.Solve(ctx, s.x, s.b)
	if conform.Fails(t, err, context.Canceled); result.Reason != ksp.Cancelled {
		t.Errorf("cancelled on one rank: %v", result)
	}
	s.mustSolve(1e-8)
}

// testOutOfMemoryOnRanks gives the last rank's device more and more memory, until it is enough.
func testOutOfMemoryOnRanks(t *testing.T, r conform.Rank) {
	if r.Target != conform.Shadow {
		t.Skip("it sets the size of the shadow device")
	}
	p := conform.Get(gallery.GenerateOn[float64](r.Comm, "diffusion7:12"))(t)
	solve := func(q *device.Queue) error {
		A, err := mat.FromRows(q, p.Layout, p.Layout, p.A.Clone(), p.First, mat.Config{Type: mat.TypeCSRCuSPARSE})
		if err != nil {
			return err
		}
		solver, err := ksp.New(A, conform.Get(options.ParseString("-ksp_type cg -pc_type gamg -pc_gamg_process_eq_limit 50"))(t))
		if err != nil {
			return err
		}
		x, b := A.NewVecs()
		b.SetNoise(1)
		_, err = solver.Solve(t.Context(), x, b)
		return err
	}
	for capacity := 1 << 12; ; capacity += capacity / 3 {
		d := shadow.New()
		if r.IsLast() {
			d.Capacity = capacity
		}
		q := device.NewOn(r.Config(), d)
		err := solve(q)
		_ = q.Close() // it may repeat the failure
		if err == nil && capacity > 1<<12 {
			return
		} else if !errors.Is(err, device.ErrOutOfMemory) {
			t.Fatalf("with %d bytes: %v", capacity, err)
		}
	}
}
