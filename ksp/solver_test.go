package ksp_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func TestSolveCopiesOnlyScalars(t *testing.T) {
	for _, target := range []conform.Target{conform.Shadow, conform.GPU} {
		t.Run(string(target), func(t *testing.T) {
			q := target.Open(t)
			a, b := problem[float64](t, "diffusion7:12")
			for _, method := range methods() {
				s := newSystem(t, q, target, a, b, "-ksp_type "+method.name)
				conform.Must(t, errors.Join(s.solver.SetUp(t.Context()), s.b.Array().Prefetch(device.GPU)))
				all, scalars := q.Log().Totals(), q.Log().Copied("scalars")
				result := conform.Get(s.solve())(t)
				all, scalars = q.Log().Totals().Sub(all), q.Log().Copied("scalars").Sub(scalars)
				if all != scalars || all.CopiesToHost > int64(result.Iterations/2) {
					t.Errorf("%s: %d iterations copied %+v, of which scalars were %+v", method.name, result.Iterations, all, scalars)
				}
			}
		})
	}
}

func TestStorageIsAsStated(t *testing.T) {
	const n = 1 << 15
	a, b := problem[float64](t, "diffusion7:32")
	for _, method := range methods() {
		q := conform.Shadow.Open(t)
		s := newSystem(t, q, conform.Shadow, a, b, "-pc_type none -ksp_type "+method.name)
		conform.Must(t, errors.Join(s.A.SetUp(), s.A.H().SetUp()))
		before, _ := q.Memory()
		conform.Must(t, s.solver.SetUp(t.Context()))
		if after, _ := q.Memory(); (after-before)/(8*n) != method.vectors {
			t.Errorf("%s holds %d bytes, want %d vectors", method.name, after-before, method.vectors)
		}
	}
}

func TestSecondSolveAllocatesAConstant(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector turns off optimizations that save allocations")
	}
	for _, target := range []conform.Target{conform.Host, conform.GPU} {
		t.Run(string(target), func(t *testing.T) {
			q := target.Open(t)
			allocated := func(spec, flags string) (bytes uint64) {
				a, b := problem[float64](t, spec)
				s := newSystem(t, q, target, a, b, flags)
				bytes = math.MaxUint64
				for range 4 { // the least, since the runtime and other tests allocate too
					var before, after runtime.MemStats
					runtime.ReadMemStats(&before)
					conform.Get(s.solve())(t)
					runtime.ReadMemStats(&after)
					bytes = min(bytes, after.TotalAlloc-before.TotalAlloc)
				}
				return bytes
			}
			for _, method := range methods() {
				flags := "-ksp_type " + method.name
				if strings.HasSuffix(method.name, ksp.TypeGMRES) {
					flags += " -ksp_gmres_restart 5"
				}
				small, large := allocated("diffusion7:4", flags+" -ksp_rtol 1e-3"), allocated("diffusion7:12", flags+" -ksp_rtol 1e-11")
				if large > small+256 {
					t.Errorf("%s allocates %d bytes for a small and short solve, and %d for a large and long one", method.name, small, large)
				}
			}
		})
	}
}

func TestShellPreconditioner(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		a, b := problem[float64](t, "diffusion7:5")
		s := newSystem(t, q, target, a, b, "-ksp_type cg -pc_type shell")
		_, err := s.solve()
		conform.Fails(t, err, pc.ErrNoShell)

		calls, refusal := 0, error(nil)
		s.solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, r *vec.Vec[float64]) error {
			calls++
			values, err := r.Values()
			return errors.Join(refusal, err, z.SetValues(values))
		}})
		if result := s.mustSolve(1e-8); calls != result.Iterations {
			t.Errorf("%d calls in %d iterations", calls, result.Iterations)
		}
		refusal = errors.New("refused")
		if _, err := s.solve(); !errors.Is(err, refusal) {
			t.Errorf("got %v, want the function's error", err)
		}
		refusal = nil
		conform.Must(t, q.Recover())
		s.mustSolve(1e-8)
	})
}

// steepestDescent is a method from outside the package.
type steepestDescent struct {
	*ksp.Frame[float64]
	q      *vec.Vec[float64]
	rr, rq *vec.Scalar[float64]
}

func (steepestDescent) Start() {}

func (m steepestDescent) Step() {
	m.A.Apply(m.q, m.R)
	m.rr.Dot(m.R, m.R)
	m.rq.Dot(m.R, m.q)
	m.X.AXPY(m.rr.Over(m.rq), m.R)
	m.R.AXPY(m.rr.Over(m.rq).Neg(), m.q)
	m.Test(m.R)
}

func TestRegisteredMethod(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		ksp.Register(q, "descent", func(f *ksp.Frame[float64]) ksp.Method {
			return steepestDescent{f, f.NewVec(), f.NewScalar(), f.NewScalar()}
		})
		a, b := symmetric()
		newSystem(t, q, target, a, b, "-ksp_type descent").mustSolve(1e-8)
	})
}

func TestOperandsOnTheOtherSide(t *testing.T) {
	q := conform.Shadow.Open(t)
	a, b := problem[float64](t, "diffusion7:4")
	newSystem(t, q, conform.Shadow, a, b, "-vec_type seq").mustSolve(1e-8)
	newSystem(t, q, conform.Host, a, b, "-vec_type cuda").mustSolve(1e-8)
	s := newSystem(t, q, conform.Shadow, a, b, "")
	conform.Must(t, errors.Join(s.x.BindToCPU(true), s.b.BindToCPU(true)))
	s.mustSolve(1e-8)
	if got := q.Log().Copied(csr.WhatValues).CopiesToHost; got != 0 {
		t.Errorf("a matrix was downloaded %d times", got)
	}
}

func TestOptionsAreChecked(t *testing.T) {
	q := conform.Host.Open(t)
	configure := func(flags, prefix string) (ksp.Config, error) {
		return ksp.Configure[float32](q, conform.Get(options.ParseString(flags))(t).Sub(prefix))
	}
	_, err := configure("-ksp_type cg -ksp_rtoll 1e-12", "")
	conform.Fails(t, err, options.ErrUnknown, "-ksp_rtoll", "-ksp_rtol?")
	for _, flags := range []string{"-ksp_rtol -1", "-ksp_rtol nan", "-ksp_type gmers", "-pc_type jacobbi", "-mat_type crs", "-ksp_gmres_restart 0"} {
		_, err = configure(flags, "")
		conform.Fails(t, err, options.ErrValue, strings.Fields(flags)[0])
	}
	c := conform.Get(configure("-p_ksp_type BCGS -ksp_typo 1 -my_own 2", "p_"))(t)
	if c.Type != ksp.TypeBiCGStab || c.RTol != 1e-5 {
		t.Errorf("%+v", c)
	}

	A := conform.Get(mat.NewBuilder[float64](q, 2, 3).Assemble(nil))(t)
	_, err = ksp.New(A, conform.Get(options.ParseString("-ksp_type gmres"))(t))
	conform.Fails(t, err, ksp.ErrNotSquare, "2 × 3")
	_, err = ksp.NewWith(A, ksp.Config{Type: ksp.TypeCG})
	conform.Fails(t, err, ksp.ErrConfig, "Defaults")
}

func TestMonitorReasonAndView(t *testing.T) {
	q, output := conform.Host.Open(t), new(bytes.Buffer)
	a, b := symmetric()
	s := newSystem(t, q, conform.Host, a, b, "")
	config := conform.Get(ksp.Configure[float64](q, conform.Get(options.ParseString("-ksp_type gmres -pc_type jacobi -ksp_monitor -ksp_converged_reason -ksp_view"))(t)))(t)
	config.Output = output
	s.solver = conform.Get(ksp.NewWith(s.A, config))(t)
	s.mustSolve(1e-8)
	lines := strings.Split(output.String(), "\n")
	for k, want := range []string{fmt.Sprintf("  0 KSP Residual norm %.12e", math.Sqrt(120)), "  1 KSP", "  2 KSP", "  3 KSP",
		"Linear solve converged due to CONVERGED_RTOL iterations 3", "KSP Object", "  method          gmres"} {
		if !strings.HasPrefix(lines[k], want) {
			t.Errorf("line %d is %q, want %q", k, lines[k], want)
		}
	}
	if !slices.Contains(lines, "  preconditioner  jacobi") {
		t.Errorf("the view lacks the preconditioner:\n%s", output)
	}
}

func TestLogCountsOnlyTheWorkThatIsDone(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		q.Log().Enable()
		a, b := problem[float64](t, "diffusion7:5")
		result := newSystem(t, q, target, a, b, "-ksp_type cg").mustSolve(1e-8)
		product := q.Log().Report().Event("MatMult")
		flops := [2]int64{product.HostFlops, product.DeviceFlops}
		if target != conform.Host {
			slices.Reverse(flops[:])
		}
		if int(product.Calls) != result.Iterations || flops != [2]int64{int64(2 * (len(a.Values) + a.Rows) * result.Iterations), 0} { // q = Az + βq
			t.Errorf("%d iterations logged %+v", result.Iterations, product)
		}
	})
}
