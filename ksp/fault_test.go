package ksp_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

var exhaust = flag.Bool("exhaust", false, "let a test take all of the GPU's memory, which others then lack")

func TestEveryFaultIsAnErrorThatLosesNothing(t *testing.T) {
	for _, flags := range []string{
		"-ksp_type cg", "-ksp_type cg -mat_type csccusparse -mat_cusparse_mult_storage_format csr", "-ksp_type fcg -pc_type ksp -ksp_ksp_type cg",
		"-ksp_type bicg", "-ksp_type idrs -ksp_pc_side left", "-ksp_type cg -ksp_guess_type fischer -ksp_knoll", "-ksp_type auto -pc_type auto",
		"-ksp_type cg -pc_type gamg -pc_gamg_coarse_eq_limit 4", "-pc_type ilu", "-ksp_type preonly -pc_type lu -mat_type seqdensecuda", "-ksp_type preonly -pc_type cholesky",
	} {
		t.Run(flags, func(t *testing.T) { testFaults(t, flags) })
	}
}

func testFaults(t *testing.T, flags string) {
	a, b := problem[float64](t, "diffusion7:3")
	for _, call := range []shadow.Call{shadow.Alloc, shadow.Upload, shadow.Download, shadow.Launch, shadow.GraphLaunch} {
		for n := 1; ; n++ {
			d := shadow.New()
			config := conform.Config()
			config.Strict = false // the shadow has no sparse factors of its own
			q := conform.OpenOn(t, config, d)
			first := vec.NewOn[float64](q, vec.SelfLayout(1), device.GPU)
			conform.Get(first.Norm(vec.Two))(t)
			conform.Must(t, first.Close())
			own, _ := q.Memory() // the queue keeps a place for norms
			s := newSystem(t, q, conform.Shadow, a, b, flags)
			d.FailAt[call] = d.Calls[call] + n
			_, err := s.solve()
			if d.Calls[call] < d.FailAt[call] {
				conform.Must(t, err)
				break
			}
			// An allocation is tried again after the cache is emptied, and a launch outside its capture.
			if retried := err == nil && (call == shadow.Alloc || call == shadow.Launch); retried {
				if residual := conform.RelativeResidual(a, s.solution(), b); residual > 1e-8 {
					t.Fatalf("call %d of kind %d: no error, and a residual of %g", n, call, residual)
				}
			} else if !errors.Is(err, device.ErrDevice) && !errors.Is(err, device.ErrOutOfMemory) {
				t.Fatalf("call %d of kind %d: got the error %v", n, call, err)
			}
			conform.Must(t, q.Recover())
			if values := conform.Get(s.A.ToCSR())(t).Values; !slices.Equal(values, a.Values) {
				t.Fatalf("call %d of kind %d: the matrix is %v", n, call, values)
			}
			s.mustSolve(1e-8)
			conform.Must(t, errors.Join(s.solver.Close(), s.A.Close(), s.x.Close(), s.b.Close()))
			if held, _ := q.Memory(); held > own {
				t.Fatalf("call %d of kind %d: %d bytes are still held", n, call, held)
			}
			conform.Must(t, q.Close())
		}
	}
}

func TestCancellation(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		a, b := problem[float64](t, "diffusion7:6")
		s := newSystem(t, target.Open(t), target, a, b, "-ksp_type cg -pc_type shell")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s.solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, r *vec.Vec[float64]) error {
			cancel()
			z.Copy(r)
			return nil
		}})
		result, err := s.solver.Solve(ctx, s.x, s.b)
		conform.Fails(t, err, context.Canceled)
		if result.Reason != ksp.Cancelled || result.Iterations > 4 || !(conform.RelativeResidual(a, s.solution(), b) < 1) {
			t.Errorf("%v", result)
		}
	})
}

// A countdown is cancelled once it has been asked that many times.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellingASetUp(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Emulated {
			t.Skip("it has no kernels of its own")
		}
		q := openLeniently(t, target)
		spec := "diffusion7:10"
		if testing.Short() {
			spec = "diffusion7:4"
		}
		a, b := problem[float64](t, spec)
		for _, name := range []string{"gamg", "icc", "bjacobi", "cholesky -pc_factor_mat_ordering_type nd", "lu", "qr"} {
			uncancelled := newSystem(t, q, target, a, b, "-pc_type "+name).mustSolve(1e-8)
			for looks := int64(0); ; looks += 1 + looks/2 {
				s, ctx := newSystem(t, q, target, a, b, "-pc_type "+name), &countdown{Context: t.Context()}
				ctx.left.Store(looks)
				err := s.solver.SetUp(ctx)
				if err == nil && looks > 0 {
					break
				}
				conform.Fails(t, err, context.Canceled)
				if result, err := s.solver.Solve(ctx, s.x, s.b); result.Reason != ksp.Cancelled || !errors.Is(err, context.Canceled) {
					t.Errorf("%s: %v, %v", name, result, err)
				}
				if result := s.mustSolve(1e-8); result != uncancelled {
					t.Errorf("%s, after a cancellation at look %d: %v, and otherwise %v", name, looks, result, uncancelled)
				}
			}
		}
	})
}

func TestPanicInACallbackLeavesTheQueueUsable(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		a, b := problem[float64](t, "diffusion7:4")
		var calls int
		trip := func() {
			if calls--; calls == 0 {
				panic("the caller's")
			}
		}
		for name, install := range map[string]func(*system[float64]){
			"monitor": func(s *system[float64]) { s.solver.SetMonitor(func(ksp.Progress[float64]) { trip() }) },
			"stopping test": func(s *system[float64]) {
				s.solver.SetStoppingTest(func(ksp.Progress[float64]) bool { trip(); return false })
			},
			"scope in a preconditioner": func(s *system[float64]) {
				s.solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, r *vec.Vec[float64]) error {
					z.Copy(r)
					return z.Update(func([]float64) { trip() })
				}})
			},
			"matrix": func(s *system[float64]) {
				shell := mat.Shell[float64]{VecType: target.Pick(vec.Seq, vec.SeqCUDA), Apply: func(y, x *vec.Vec[float64]) error { s.A.Apply(y, x); trip(); return nil }}
				s.solver = conform.Get(ksp.New(conform.Get(mat.NewShell(q, a.Rows, a.Cols, shell))(t), s.db))(t)
			},
		} {
			for _, at := range []int{1, 2, 7} {
				t.Log(name, at)
				s := newAutoSystem(t, q, target, a, b, "-ksp_type cg")
				install(s)
				calls = at
				conform.Panics(t, func() { _, _ = s.solve() }, "the caller's")
				s.mustSolve(1e-8)
			}
		}
	})
}

func TestUseAfterClose(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		a, b := problem[float64](t, "diffusion7:4")
		for name, closer := range map[string]func(*system[float64]) io.Closer{
			"solver": func(s *system[float64]) io.Closer { return s.solver }, "matrix": func(s *system[float64]) io.Closer { return s.A },
			"x": func(s *system[float64]) io.Closer { return s.x }, "b": func(s *system[float64]) io.Closer { return s.b },
			"queue": func(s *system[float64]) io.Closer { return s.A.Queue() },
		} {
			for k, flags := range []string{"", "-pc_type jacobi", "-pc_type gamg", "-pc_type lu", "-pc_type ilu", "-pc_type jacobi -mat_type " + target.Pick(mat.TypeDense, mat.TypeDenseCUDA)} {
				for _, used := range []bool{false, true} {
					if target == conform.Emulated && k != 1 {
						continue
					}
					t.Log(name, flags, used)
					q := openLeniently(t, target)
					s := newAutoSystem(t, q, target, a, b, flags)
					if used {
						s.mustSolve(1e-8)
					}
					conform.Must(t, errors.Join(closer(s).Close(), closer(s).Close()))
					_, err := s.solve()
					conform.Fails(t, err, device.ErrClosed)
					_ = q.Close() // it may repeat that failure
				}
			}
		}
	})
}

func TestSmallerSystemAfterMemoryRanOut(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		d, spec, room := shadow.New(), "diffusion7:40", 6<<20
		var q *device.Queue
		switch {
		case target == conform.Shadow:
			d.Capacity = room
			q = conform.OpenOn(t, conform.Config(), d)
		case target == conform.GPU && *exhaust:
			q, spec, room = target.Open(t), "diffusion7:160", 400<<20
			spare := device.NewArray[uint8](q, room, "room")
			conform.Must(t, spare.Reserve(device.GPU))
			for size := 1 << 36; size >= 1<<20; {
				ballast := device.NewArray[uint8](q, size, "ballast")
				defer ballast.Close()
				if ballast.Reserve(device.GPU) != nil {
					size /= 2
				}
			}
			conform.Must(t, spare.Close())
		default:
			t.Skip("it needs the shadow device, or a GPU and -exhaust")
		}
		a, b := problem[float64](t, spec)
		s := newSystem(t, q, target, a, b, "-ksp_type cg -pc_type gamg")
		_, err := s.solve()
		conform.Fails(t, err, device.ErrOutOfMemory)
		conform.Must(t, errors.Join(q.Recover(), s.solver.Close(), s.A.Close(), s.x.Close(), s.b.Close()))
		a, b = problem[float64](t, "diffusion7:12")
		newSystem(t, q, target, a, b, "-ksp_type cg -pc_type gamg").mustSolve(1e-8)
	})
}
