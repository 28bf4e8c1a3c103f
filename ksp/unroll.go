package ksp

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// maxUnrolled is the most steps of a nested solver that are all given to the queue, and so become part
// of the outer method's graph. Beyond it, launching the steps that a met tolerance skips can cost more
// than waiting to find out.
const maxUnrolled = 16

func (c Config) hasTolerance() bool { return c.Norm != NormNone && (c.RTol > 0 || c.ATol > 0) }

// stationary reports whether a nested solver only applies its preconditioner a few times, whatever the residual.
func (c Config) stationary() bool {
	short := c.MaxIterations <= 1 || c.MaxIterations <= maxUnrolled && !c.hasTolerance()
	return c.Type == TypePreOnly || c.Type == TypeRichardson && short && !c.Monitor
}

// relaxation returns a stationary solver's steps and their damping.
func (c Config) relaxation() (steps int, omega float64) {
	if c.Type == TypePreOnly {
		return 1, 1
	}
	return c.MaxIterations, c.RichardsonScale
}

// unrolls reports whether a nested solver that is set up has few steps, and none for the host.
func (s *Solver[T]) unrolls() bool {
	r := s.runner
	if r == nil || r.cyclic != nil || r.stepwise || s.config.Monitor || !s.plan.plain() {
		return false
	}
	return 0 < s.config.MaxIterations && s.config.MaxIterations <= maxUnrolled
}

// unroll is [Solver.iterate] with no waiting: it gives every step, and its own gate skips those that
// follow the end.
//
// That gate is opened by work behind the caller's. So if the caller's has closed, this one is still as
// the last use left it, and the steps are skipped too.
func (s *Solver[T]) unroll(x, b *vec.Vec[T], fromZero bool) {
	r, c := s.runner, s.config
	rtol, atol := num.KindOf[T]().Epsilon(), 0.0
	if c.hasTolerance() {
		rtol, atol = max(rtol, c.RTol), c.ATol
	}
	if fromZero {
		r.R.Copy(b)
	} else {
		s.matrix.Residual(r.R, x, b)
	}
	r.X.Zero()
	r.scale.Norm(r.R, vec.Two)
	first := [slotHistory]float64{slotNorm: 1, slotCeiling: min(c.DivTol, math.MaxFloat64), slotLimit: float64(c.MaxIterations)}
	for slot, value := range first {
		if slot != slotScale && slot != slotTarget && slot != slotLargest && slot != slotWhole {
			r.state.At(slot).Set(vec.Real[T](value))
		}
	}
	relative, absolute := vec.Real[T](rtol), vec.Real[T](atol).Over(r.scale)
	r.target.Set(relative.Plus(absolute).Plus(relative.Minus(absolute).Abs()).Over(vec.Const[T](2))) // the larger
	r.require(vec.Real[T](atol), r.scale, reachedTarget)
	_, lags := r.method.(laggard)
	if lags {
		r.method.Start() // it catches up whatever the gate, and must not do so with what an earlier solve left
	}
	r.gate.Do(func() {
		if r.R.Scale(r.scale.Inverse()); !lags {
			r.method.Start()
		}
	})
	for k := range c.MaxIterations {
		r.steps(k%max(1, r.period), 1)
	}
	if r.catchUp(); fromZero {
		x.SetScaled(r.scale, r.X)
	} else {
		x.AXPY(r.scale, r.X)
	}
}
