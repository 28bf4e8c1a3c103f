package ksp

import (
	"context"
	"slices"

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

// A crew is runners with one matrix and one configuration, which take their steps together.
type crew[T vec.Number] struct {
	runners  []*runner[T]
	lockstep *device.Lockstep
	group    int               // steps in a program, once known
	programs []*device.Program // as many as cover a periodic method's cycle, in each form of its steps
	form     int               // 1 while it hurries
}

func newCrew[T vec.Number](runners ...*runner[T]) *crew[T] {
	first := runners[0]
	return &crew[T]{runners: runners, lockstep: first.A.Queue().NewLockstep(), programs: make([]*device.Program, 2*max(1, first.period))}
}

// advance takes steps until the run of each runner has ended.
func (c *crew[T]) advance(ctx context.Context) error {
	c.chooseForm()
	for given := 0; ; {
		burst, cancelled := 0, c.runners[0].anywhere(ctx.Err() != nil)
		for _, r := range c.runners {
			if r.now.ended == 0 && cancelled {
				r.now.ended = Cancelled
			} else if r.now.ended == 0 {
				burst = max(burst, r.burst(r.period == 0 && c.programs[0].IsOneKernel()))
			}
		}
		if burst == 0 {
			return nil
		}
		for until := given + burst; given < until; {
			given += c.give(given, until-given)
		}
		for _, r := range c.runners {
			if r.now.ended != 0 {
				continue
			}
			if err := r.look(); err != nil {
				return err
			}
		}
	}
}

// chooseForm has all runners hurry, or none.
func (c *crew[T]) chooseForm() {
	hurried := !slices.ContainsFunc(c.runners, func(r *runner[T]) bool {
		method, ok := r.method.(hurrier)
		return r.now.ended == 0 && (!ok || r.now.runs == 0 || !method.mayHurry())
	})
	for _, r := range c.runners {
		if method, ok := r.method.(hurrier); ok {
			method.hurry(hurried)
		}
	}
	if c.form = 0; hurried {
		c.form = 1
	}
}

// give hands the queue steps from first on, towards the number wanted, and returns how many it gave.
func (c *crew[T]) give(first, wanted int) int {
	r := c.runners[0]
	if c.group == 0 {
		long := longStep
		if r.X.Layout().IsSpread() {
			long *= 3 // a pass comes with its messages, and steps that share a program share an all-reduce
		}
		if c.group = 1; !r.stepwise && !r.anywhere(r.A.Queue().Record(func() { r.steps(0, 1) }).Len() >= long) {
			c.group = stepsPerProgram
		}
	}
	count, index := c.group, 0
	if r.period > 0 {
		first %= r.period
		count, index = min(count, r.period-first), c.form*r.period+first/c.group
	}
	if r.Config.Eager {
		r.steps(first, count)
		return count
	}
	if c.programs[index] == nil {
		c.programs[index] = c.lockstep.Record(len(c.runners), func(k int) { c.runners[k].steps(first, count) })
	}
	times := 1
	if r.period == 0 {
		times = (wanted + count - 1) / count
	}
	c.programs[index].Repeat(times)
	return times * count
}

func (c *crew[T]) dropStalePrograms() {
	for k := range c.programs {
		dropIfStale(&c.programs[k])
	}
}

func (c *crew[T]) close() {
	for _, program := range c.programs {
		program.Close()
	}
	c.lockstep.Close()
}
