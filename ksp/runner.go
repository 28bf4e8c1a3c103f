package ksp

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/vec"
)

// A runner drives a method through one run at a time.
type runner[T vec.Number] struct {
	*Frame[T]
	method   Method
	period   int    // of a periodic method, or 0
	cyclic   Cyclic // the method, if it is one
	stepwise bool   // look at every iteration before giving the next
	watched  bool   // look at least whenever the steps have doubled

	alone           *crew[T]
	starts, forming *device.Program
	now             run
	norms           [historyLength]float64

	iterate, residual *vec.Vec[T] // see showTrueResidual
}

// An observer gets the norm of each step. If it returns a reason, the run ends with that: at once if the
// runner is stepwise, and otherwise after the steps that were already given.
type observer interface{ observe(norm float64) Reason }

// A run is the iterations from one true residual to the next.
type run struct {
	bounds
	observer
	ended Reason
	taken int
	norm  float64 // the latest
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

// A laggard is a method that leaves X a step behind. Catching up does not disturb the steps that follow.
type laggard interface{ catchUp() }

// A hurrier has a second, quicker form of its steps, which a run may take if the one before has shown it to be safe.
type hurrier interface {
	mayHurry() bool
	hurry(bool)
}

func newRunner[T vec.Number](f *Frame[T], method Method, stepwise bool) *runner[T] {
	r := &runner[T]{Frame: f, method: method, stepwise: stepwise || f.Config.Eager}
	if periodic, ok := method.(Periodic); ok {
		r.period = periodic.Period()
	}
	r.cyclic, _ = method.(Cyclic)
	r.alone = newCrew(r)
	return r
}

// begin starts a run on R, as prime left it. A crew then takes its steps.
func (r *runner[T]) begin(b bounds, o observer) error {
	r.now = run{bounds: b, observer: o, norm: b.first}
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
		return err
	}
	r.play(&r.starts, func() {
		if r.plan.plain() {
			r.R.Scale(r.scale.Inverse())
		}
		r.X.Zero()
		r.method.Start()
	})
	return nil
}

// look waits for the steps that have been given, and takes note of them.
func (r *runner[T]) look() error {
	now := &r.now
	done, unit := now.taken, now.first/now.start.norm
	err := r.state.Read(func(state []complex128) {
		for now.ended = Reason(real(state[slotReason])); done < int(real(state[slotIterations])); done++ {
			r.norms[done%historyLength] = unit * real(state[slotHistory+done%historyLength])
		}
	})
	open := now.ended == 0
	for ; now.taken < done; now.taken++ {
		now.norm = r.norms[now.taken%historyLength]
		if reason := now.observe(now.norm); reason != 0 && (now.ended == 0 || now.ended == restart || r.stepwise) {
			now.ended = reason
		}
	}
	if open && now.ended != 0 {
		r.rest()
	}
	return err
}

// rest closes the gate, so that the steps of the crew leave this system alone.
func (r *runner[T]) rest() {
	r.now.ended = cmp.Or(r.now.ended, reachedTarget)
	r.state.At(slotReason).Set(vec.Real[T](float64(r.now.ended)))
}

// finish leaves the correction of a run that has ended in X, divided by the scale.
func (r *runner[T]) finish() error {
	err := r.form(r.now.taken)
	if method, ok := r.method.(learner); ok && err == nil {
		method.learn()
	}
	return err
}

func (r *runner[T]) catchUp() {
	if method, ok := r.method.(laggard); ok {
		method.catchUp()
	}
}

// form makes X the correction after that many steps, which must be all that have run.
func (r *runner[T]) form(steps int) error {
	if r.catchUp(); r.cyclic == nil || steps == 0 {
		return nil
	}
	useful, err := r.cyclic.Finish(steps)
	if err == nil && useful == r.period {
		r.play(&r.forming, func() { r.cyclic.Form(useful) })
	} else if err == nil {
		r.cyclic.Form(useful)
	}
	return err
}

// hostBurst is the most steps that processes take on the host before they ask whether any has been cancelled.
const hostBurst = 16

// burst returns how many steps to give before looking at the gate again. On the GPU each look
// leaves it idle for as long as several steps that the gate skips, so this aims at the end of the
// run, as the rate so far predicts it, unless skipping is free.
func (r *runner[T]) burst(skipsFreely bool) int {
	b, steps, norm := r.now.bounds, r.now.taken, r.now.norm
	if r.X.Side() == device.CPU && !r.X.Layout().IsSpread() || r.Config.Monitor || r.stepwise || steps == 0 {
		return 1
	}
	left := float64(min(b.steps-steps, historyLength-stepsPerProgram))
	if r.cyclic != nil {
		left = min(left, float64(r.period-steps))
	} else if !skipsFreely {
		left = min(left, float64(3*steps))
	}
	if r.X.Side() == device.CPU {
		left = min(left, hostBurst)
	}
	if r.watched { // the watch may end the run long before the target
		left = min(left, float64(steps))
	}
	if norm < b.first && !skipsFreely {
		left = min(left, float64(steps)*math.Log(norm/b.target)/math.Log(b.first/norm))
	}
	return max(1, int(left))
}

// play gives the queue the work of a program, which it records the first time.
func (r *runner[T]) play(program **device.Program, work func()) {
	if r.Config.Eager {
		work()
		return
	}
	if *program == nil {
		*program = r.A.Queue().Record(work)
	}
	(*program).Run()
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
	dropIfStale(&r.starts)
	dropIfStale(&r.forming)
	r.alone.dropStalePrograms()
}

func dropIfStale(program **device.Program) {
	if *program != nil && (*program).Stale() {
		(*program).Close()
		*program = nil
	}
}

func (r *runner[T]) close() {
	r.starts.Close()
	r.forming.Close()
	r.alone.close()
	if r.left != nil {
		_ = r.A.Close()
	}
	_ = device.Close(r.arrays...) // only wrapped arrays can fail to close
}
