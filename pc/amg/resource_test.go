package amg_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc/amg"
)

// calls returns how often the log has seen an event.
func calls(q *device.Queue, event string) (n int) {
	for _, stage := range q.Log().Report().Stages {
		for _, e := range stage.Events {
			if e.Name == event {
				n += int(e.Calls)
			}
		}
	}
	return n
}

func TestRefresh(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		for _, c := range []struct{ spec, flags, storage string }{
			{"diffusion7:16", "", ""},
			{"diffusion7:16", "", target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE)},
			{"diffusion7:16", "-mg_levels_ksp_type cg -ksp_type fcg", ""},
			{"convection7:16", "-ksp_type gmres", ""},
			{"elasticity:8", "", ""},
		} {
			q := target.Open(t)
			s := generate[float64](t, q, target, c.spec)
			if c.storage != "" {
				conform.Must(t, s.Convert(mat.Config{Type: c.storage}))
			}
			solver := s.solver(t, c.flags)
			_, iterations := s.solve(t, solver, 25)
			conform.Must(t, s.ScaleShift(1e3, 2))
			s.host = changed(s.host, func(i, j int, v float64) float64 { return 1e3*v + pick(i == j, 2.0, 0) })
			s.solve(t, solver, iterations+1) // replays what the first solve recorded

			q.Log().Enable()
			conform.Must(t, s.Scale(-1))
			s.host = scaled(s.host, -1)
			conform.Must(t, solver.SetUp(t.Context()))
			if calls(q, "AMGSurvey") == 0 || calls(q, "AMGRoots")+calls(q, "MatMatMultPattern") > 0 {
				t.Errorf("%v: the refresh did not keep the structure", c)
			}
			if c.flags == "" {
				s.solve(t, solver, iterations+1)
			}
		}
	})
}

func TestRefreshOfTheSameValuesChangesNothing(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		s := generate[float64](t, target.Open(t), target, "diffusion27:12")
		m, r := s.multigrid(t, amg.Config{}), s.random(t, 1)
		want := conform.Get(apply(t, m, r).Values())(t)
		conform.Must(t, m.SetUp(s.Mat))
		conform.Near(t, "z", conform.Get(apply(t, m, r).Values())(t), conform.Widen(want), 0x1p29*100)
	})
}

func TestRebuilds(t *testing.T) {
	quick(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		s := generate[float64](t, q, target, "poisson7:12")
		keeps, rebuilds := s.solver(t, ""), s.solver(t, "-pc_gamg_reuse_interpolation false")
		s.solve(t, keeps, 12)
		s.solve(t, rebuilds, 12)
		refill := func(a sparse.CSR[float64]) {
			s.host = a
			conform.Must(t, conform.Get(s.Arrays())(t).Values.Overwrite(func(values []float64) { copy(values, a.Values) }))
		}

		// New values that single precision cannot hold.
		refill(arrays[float64](t, "jumps7:12"))
		if s.solve(t, keeps, 16); keeps.PC().Multigrid().Precision != "float64" {
			t.Errorf("the hierarchy is %v", keeps.PC().Multigrid())
		}

		// And some that need no second level.
		refill(changed(arrays[float64](t, "poisson7:12"), func(i, j int, v float64) float64 { return v + pick(i == j, 200.0, 0) }))
		s.solve(t, keeps, 8)
		s.solve(t, rebuilds, 8)
		if kept, rebuilt := len(keeps.PC().Multigrid().Levels), len(rebuilds.PC().Multigrid().Levels); kept < 2 || rebuilt != 1 {
			t.Errorf("%d levels were kept, and %d rebuilt", kept, rebuilt)
		}
	})
}

// Beside the matrix, the device has room for four times as much.
func TestMemory(t *testing.T) {
	for _, spec := range []string{"diffusion7:40", "diffusion27:28", "elasticity:16", "convection7:40", "rotated9:250",
		"jumps7:40", "diffusion7:40 singular", "convection7:40 singular", "elasticity:16 singular"} {
		d := shadow.New()
		q := conform.OpenOn(t, conform.Config(), d)
		problem, double := strings.CutSuffix(spec, " singular")
		s := generate[float64](t, q, conform.Shadow, problem)
		if double { // a null space keeps the levels in double precision
			s.SetNullSpace(conform.Get(mat.ConstantNullSpace(s.Mat))(t))
		}
		conform.Must(t, s.SetUp())
		before, _ := q.Memory()
		d.Capacity = before + 4*s.csrBytes()
		traffic := q.Log().Totals()
		m := s.multigrid(t, amg.Config{})
		if summary := m.Summary(); 2*summary.Bytes > 3*s.csrBytes() {
			t.Errorf("%s: %d bytes of operators, for a matrix of %d", spec, summary.Bytes, s.csrBytes())
		}
		conform.Must(t, m.SetUp(s.Mat))
		if now := q.Log().Totals(); now.BytesToHost-traffic.BytesToHost > 1<<16 || now.BytesToDevice-traffic.BytesToDevice > 1<<10 {
			t.Errorf("%s: the copies went from %+v to %+v", spec, traffic, now)
		}
		conform.Must(t, m.Close())
		if after, _ := q.Memory(); after > before {
			t.Errorf("%s: %d bytes are held, after %d", spec, after, before)
		}
	}
}

func TestSurvivesRunningOutOfMemory(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"diffusion7:7", "convection7:7", "elasticity:4"} {
		var want []float64
		for room, failures := 2<<20, 0; room > 0 || failures == 0; room = room*7/8 - 256 {
			d := shadow.New()
			q := conform.OpenOn(t, conform.Config(), d)
			s := generate[float64](t, q, conform.Shadow, spec)
			conform.Must(t, s.SetUp())
			before, _ := q.Memory()
			d.Capacity = before + room
			m := amg.New[float64](amg.Config{CoarseRows: 20, Cycle: amg.CycleK})
			if err := m.SetUp(s.Mat); err != nil {
				failures++
				if after, _ := q.Memory(); !errors.Is(err, device.ErrOutOfMemory) || q.Err() != nil || after > before {
					t.Fatalf("%s in %d bytes: %+v; the queue has %v, and holds %d more", spec, room, err, q.Err(), after-before)
				}
			}
			d.Capacity = 0
			conform.Must(t, m.SetUp(s.Mat))
			if got := conform.Get(apply(t, m, s.random(t, 1)).Values())(t); want == nil {
				want = got
			} else if !slices.Equal(got, want) {
				t.Fatalf("%s: the result differs after a set-up in %d bytes", spec, room)
			}
		}
	}
}
