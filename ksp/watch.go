package ksp

import (
	"fmt"

	"github.com/tandem-linalg/tandem/vec"
)

// Progress is a solve after one of its iterations. It is valid only during the call that gets it.
type Progress[T vec.Number] struct {
	// Iteration is 0 before the first.
	Iteration int
	// Norm is the method's estimate of the residual, as in [Solver.History].
	Norm float64

	driver *driver[T]
}

// Solution sets x, which must not be that of the solve, to the iterate.
func (p Progress[T]) Solution(x *vec.Vec[T]) {
	d := p.driver
	if x.Array().Overlaps(d.x.Array()) {
		panic("ksp.Progress.Solution: x overlaps that of the solve")
	}
	if x.Zero(); d.started {
		x.Copy(d.x)
	}
	if r := d.runner; d.running {
		d.queue.Fail(r.form(p.Iteration - d.result.Iterations))
		x.AXPY(r.scale, r.X)
	}
}

// watchers are the functions that follow a solve.
type watchers[T vec.Number] struct {
	monitor func(Progress[T])
	stop    func(Progress[T]) bool
	// giveUp sees the history as it grows, and can end the solve as [Stalled]. Unlike the others it
	// costs no waiting, so some more iterations may follow.
	giveUp func(history []float64) bool
}

// SetMonitor has monitor called before the first iteration and after each. It may use the queue.
// The host then waits for every iteration. Nil removes it.
func (s *Solver[T]) SetMonitor(monitor func(Progress[T])) {
	s.watch(watchers[T]{monitor, s.stop, s.giveUp})
}

// SetStoppingTest is [Solver.SetMonitor] for a function that ends the solve by returning true. That
// is no error: the reason is [Accepted], unless the tolerance is met too. The usual test still
// holds; to have this one alone, make the tolerances 0.
func (s *Solver[T]) SetStoppingTest(stop func(Progress[T]) bool) {
	s.watch(watchers[T]{s.monitor, stop, s.giveUp})
}

func (s *Solver[T]) watch(w watchers[T]) {
	was := s.stepwise()
	if s.watchers = w; s.stepwise() != was {
		s.dropRunner()
	}
}

// stepwise reports whether something must see each iterate.
func (s *Solver[T]) stepwise() bool {
	return s.monitor != nil || s.stop != nil || s.config.MonitorTrueResidual
}

// observe takes note of an iteration's estimate of the level, and returns why the solve is to end, or 0.
func (d *driver[T]) observe(estimate float64) Reason {
	d.estimate = estimate
	p := Progress[T]{len(d.history), estimate * d.unit, d}
	if d.Solver.observe(p.Norm); d.config.MonitorTrueResidual {
		d.showTrueResidual(p)
	}
	if d.monitor != nil {
		d.monitor(p)
	}
	switch {
	case d.stop != nil && d.runner.anywhere(d.stop(p)):
		return Accepted
	case d.giveUp != nil && d.giveUp(d.history):
		return Stalled
	}
	return 0
}

func (d *driver[T]) showTrueResidual(p Progress[T]) {
	r := d.runner
	if r.iterate == nil {
		r.iterate, r.residual = r.NewVec(), r.newVec(r.R.Layout())
	}
	p.Solution(r.iterate)
	d.matrix.Residual(r.residual, r.iterate, d.b)
	norm, _ := r.residual.Norm(vec.Two) // a failure sticks, and shows next
	relative := 0.0
	if d.rhs != 0 {
		relative = norm / d.rhs
	}
	fmt.Fprintf(d.output(), "%3d %sKSP resid norm %.12e true resid norm %.12e ||r(i)||/||b|| %.12e\n", p.Iteration, d.label(), p.Norm, norm, relative)
}
