package ksp

import (
	"context"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/vec"
)

// stepsPerProgram is how many short steps are recorded together. The end of one then fuses with the
// start of the next, and they share a graph's launch. A step of longStep launches goes alone, since
// capturing many would take longer than a solve of few iterations.
const (
	stepsPerProgram = 4
	longStep        = 12
)

// A runner's programs.
const (
	programStart = iota
	programForm  // after a whole cycle
	programSteps // and, for a periodic method, as many more as cover its cycle
)

// A runner drives a method through one run at a time.
type runner[T vec.Number] struct {
	*Frame[T]
	method   Method
	period   int    // of a periodic method, or 0
	cyclic   Cyclic // the method, if it is one
	stepwise bool   // look at every iteration before giving the next
	watched  bool   // look at least whenever the steps have doubled
	group    int    // steps in a program, once known
	programs []*device.Program
	norms    [historyLength]float64

	iterate, residual *vec.Vec[T] // see showTrueResidual
}

// bounds are where a run starts and what ends it.
type bounds struct {
	start
	// first is start.norm in the caller's units, which are those of target, ceiling and the notes.
	first, target, ceiling float64
	// steps is the most that the run may take, and runs how many came before it in the solve.
	steps, runs int
}

// A learner is a method that keeps something of each run for the later ones of the same solve.
type learner interface{ learn() }

func newRunner[T vec.Number](f *Frame[T], method Method, stepwise bool) *runner[T] {
	r := &runner[T]{Frame: f, method: method, stepwise: stepwise || f.Config.Eager}
	if periodic, ok := method.(Periodic); ok {
		r.period = periodic.Period()
	}
	r.cyclic, _ = method.(Cyclic)
	r.programs = make([]*device.Program, programSteps+max(1, r.period))
	return r
}

// run iterates on R, as prime left it, until the gate closes, and leaves the correction in X, divided
// by the scale. It hands note the norm of each step. If that returns a reason, the run ends with it:
// at once if the runner is stepwise, and otherwise after the steps that were already given.
func (r *runner[T]) run(ctx context.Context, b bounds, note func(norm float64) Reason) (ended Reason, steps int, err error) {
	unit := b.first / b.norm
	if err := r.state.Overwrite(func(state []complex128) {
		clear(state)
		for slot, value := range [...]float64{
			slotNorm: b.norm, slotTarget: b.target / unit, slotCeiling: b.ceiling / unit,
			slotLimit: float64(b.steps), slotScale: b.scale, slotRuns: float64(b.runs),
		} {
			state[slot] = complex(value, 0)
		}
	}); err != nil {
		return 0, 0, err
	}
	r.play(programStart, func() {
		if r.plan.plain() {
			r.R.Scale(r.scale.Inverse())
		}
		r.X.Zero()
		r.method.Start()
	})

	norm := b.first
	for given := 0; ended == 0 && err == nil; {
		if ctx.Err() != nil {
			ended = Cancelled
			break
		}
		for until := given + r.burst(b, steps, norm); given < until; {
			given += r.give(given)
		}
		done := steps
		err = r.state.Read(func(state []complex128) {
			for ended = Reason(real(state[slotReason])); done < int(real(state[slotIterations])); done++ {
				r.norms[done%historyLength] = unit * real(state[slotHistory+done%historyLength])
			}
		})
		for ; steps < done; steps++ {
			norm = r.norms[steps%historyLength]
			if reason := note(norm); reason != 0 && (ended == 0 || ended == restart || r.stepwise) {
				ended = reason
			}
		}
	}
	if err == nil {
		err = r.form(steps)
	}
	if method, ok := r.method.(learner); ok && err == nil {
		method.learn()
	}
	return ended, steps, err
}

// form makes X the correction after that many steps, which must be all that have run.
func (r *runner[T]) form(steps int) error {
	if r.cyclic == nil || steps == 0 {
		return nil
	}
	useful, err := r.cyclic.Finish(steps)
	if err == nil && useful == r.period {
		r.play(programForm, func() { r.cyclic.Form(useful) })
	} else if err == nil {
		r.cyclic.Form(useful)
	}
	return err
}

// burst returns how many steps to give before looking at the gate again. On the GPU each look
// leaves it idle for as long as several steps that the gate skips, so this aims at the end of the
// run, as the rate so far predicts it.
func (r *runner[T]) burst(b bounds, steps int, norm float64) int {
	if r.X.Side() == device.CPU || r.Config.Monitor || r.stepwise || steps == 0 {
		return 1
	}
	left := float64(min(b.steps-steps, 3*steps, historyLength-stepsPerProgram))
	if r.cyclic != nil {
		left = float64(min(b.steps-steps, r.period-steps, historyLength-stepsPerProgram))
	}
	if r.watched { // the watch may end the run long before the target
		left = min(left, float64(steps))
	}
	if norm < b.first {
		left = min(left, float64(steps)*math.Log(norm/b.target)/math.Log(b.first/norm))
	}
	return max(1, int(left))
}

// give hands the queue the steps from first on, and returns how many it gave.
func (r *runner[T]) give(first int) int {
	if r.group == 0 {
		if r.group = 1; !r.stepwise && r.A.Queue().Record(func() { r.steps(0, 1) }).Len() < longStep {
			r.group = stepsPerProgram
		}
	}
	count, index := r.group, programSteps
	if r.period > 0 {
		first %= r.period
		count, index = min(count, r.period-first), programSteps+first/r.group
	}
	r.play(index, func() { r.steps(first, count) })
	return count
}

// play gives the queue the work of one program, which it records the first time.
func (r *runner[T]) play(index int, work func()) {
	if r.Config.Eager {
		work()
		return
	}
	if r.programs[index] == nil {
		r.programs[index] = r.A.Queue().Record(work)
	}
	r.programs[index].Run()
}

func (r *runner[T]) steps(first, count int) {
	r.gate.Do(func() {
		for k := first; k < first+count; k++ {
			if r.period > 0 {
				r.Column = k
			}
			if r.method.Step(); k+1 == r.period && r.cyclic != nil {
				r.stop(restart)
			}
		}
	})
}

func (r *runner[T]) dropStalePrograms() {
	for k, program := range r.programs {
		if program != nil && program.Stale() {
			program.Close()
			r.programs[k] = nil
		}
	}
}

func (r *runner[T]) close() {
	for _, program := range r.programs {
		program.Close()
	}
	if r.left != nil {
		_ = r.A.Close()
	}
	_ = device.Close(r.arrays...) // only wrapped arrays can fail to close
}
