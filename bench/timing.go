package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

// The rules of timing, which the programs in peers follow too.
const (
	runs             = 3
	longRun          = 3.0 // seconds, beyond which a run is not repeated
	warmUpIterations = 40  // enough to meet every kernel of GMRES(30)
)

// slack allows for two sums in different orders, which agree only up to rounding.
const slack = 1.01

// A measurement is the fastest run of some work. Times are in seconds.
type measurement struct {
	Setup, Solve float64
	Iterations   int
	Residual     float64 // relative, and recomputed
	solver       string  // the method and the preconditioner that ran
	copied       int64   // bytes, both ways, during the solve

	// Multigrid's hierarchy and, for it and incomplete factors, the time of a set-up for new values.
	levels  amg.Summary
	refresh float64
}

func (m measurement) total() float64 { return m.Setup + m.Solve }

// timed returns the seconds that work takes, with the device idle at both ends.
func (b *bench) timed(work func() error) (float64, error) {
	_ = b.queue.Wait() // a failure sticks, and shows below
	start := time.Now()
	err := cmp.Or(work(), b.queue.Wait())
	return time.Since(start).Seconds(), err
}

// timeSolver warms the process up, and then returns the fastest set-up and solve of s from nothing.
func (b *bench) timeSolver(s system, config ksp.Config) (measurement, error) {
	return b.timeSolverWithin(s, config, 0)
}

// timeSolverWithin does not repeat a run that has taken twice as long as a rival, unless that is 0.
func (b *bench) timeSolverWithin(s system, config ksp.Config, rival float64) (best measurement, err error) {
	brief := config
	brief.MaxIterations = warmUpIterations
	if _, _, err := b.solveOnce(s, brief); err != nil && !errors.Is(err, ksp.ErrNotConverged) {
		return best, err
	}
	var x []float64
	for run := 0; run < runs && best.total() < longRun && (rival == 0 || best.total() < 2*rival); run++ {
		var m measurement
		if m, x, err = b.solveOnce(s, config); err != nil {
			return best, err
		}
		if run == 0 || m.total() < best.total() {
			best = m
		}
	}
	if best.Residual = s.misfit(s.B, x); !(best.Residual <= slack*config.RTol) {
		return best, fmt.Errorf("the solver claims convergence at a relative residual of %.3g", best.Residual)
	}
	return best, nil
}

func (b *bench) solveOnce(s system, config ksp.Config) (m measurement, solution []float64, err error) {
	A, release, err := s.described(b.queue, b.storage(), config)
	if err != nil {
		return m, nil, err
	}
	defer release()
	solver, err := ksp.NewWith(A, config)
	if err != nil {
		return m, nil, err
	}
	defer solver.Close()
	x, rhs := A.NewVecs()
	defer device.Close(x.Array(), rhs.Array())
	if err := cmp.Or(rhs.SetValues(s.B), rhs.Array().Prefetch(A.Side())); err != nil {
		return m, nil, err
	}
	runtime.GC() // the copies of earlier runs are not this one's cost

	if m.Setup, err = b.timeSetUp(solver); err != nil {
		return m, nil, err
	}
	before := b.copied()
	m.Solve, err = b.timed(func() error {
		result, err := solver.Solve(context.Background(), x, rhs)
		m.Iterations = result.Iterations
		return err
	})
	if m.copied = b.copied() - before; err != nil {
		return m, nil, err
	}
	m.solver = solver.Type() + ", " + solver.PC().Type()
	if m.levels = solver.PC().Multigrid(); len(m.levels.Levels) > 0 || config.PC.Type == pc.TypeILU || config.PC.Type == pc.TypeICC {
		if err = A.Scale(1.5); err == nil {
			m.refresh, err = b.timeSetUp(solver)
		}
		if err != nil {
			return m, nil, err
		}
	}
	solution, err = x.Values()
	return m, solution, err
}

// copied returns the bytes that have gone to and from the GPU so far.
func (b *bench) copied() int64 {
	totals := b.queue.Log().Totals()
	return totals.BytesToDevice + totals.BytesToHost
}

// timeEach returns the least seconds that work takes, waiting for it each time. The first run warms up.
func (b *bench) timeEach(work func() error) (best float64, err error) {
	const batchSeconds, slow = 3e-3, 0.25
	if best, err = b.timed(work); err == nil {
		best, err = b.timed(work)
	}
	batch := int(min(batchSeconds/best, 1000)) + 1
	for run := 1; run < runs && best < slow && err == nil; run++ {
		var seconds float64
		seconds, err = b.timed(func() (err error) {
			for k := 0; k < batch && err == nil; k++ {
				err = cmp.Or(work(), b.queue.Wait())
			}
			return err
		})
		best = min(best, seconds/float64(batch))
	}
	return best, err
}

// peakOf returns how many more bytes of the side's memory are in use at the peak of work than before it.
func (b *bench) peakOf(work func() error) (int, error) {
	if b.side == device.CPU {
		return peakResident(func() (*struct{}, error) { return nil, cmp.Or(work(), b.queue.Wait()) })
	}
	before, _ := b.queue.Memory()
	b.queue.PeakMemory()
	err := cmp.Or(work(), b.queue.Wait())
	return b.queue.PeakMemory() - before, err
}

// copyBandwidth returns the bytes that a copy of a vector far beyond the caches reads and writes in a second.
func (b *bench) copyBandwidth() (float64, error) {
	const n = 1 << 25
	x := vec.NewOn[float64](b.queue, vec.SelfLayout(n), b.side)
	y := x.Like()
	defer device.Close(x.Array(), y.Array())
	x.Set(vec.Const(1.0))
	seconds, err := b.timeEach(func() error { y.Copy(x); return nil })
	return 16 * n / seconds, err
}

func (b *bench) timeSetUp(solver interface{ SetUp(context.Context) error }) (float64, error) {
	return b.timed(func() error { return solver.SetUp(context.Background()) })
}
