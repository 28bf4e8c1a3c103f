package ksp

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// iterate is the solve of a nested solver: it moves x towards A⁻¹b, from zero or from x, until the
// method's own estimate has fallen by the tolerance, or restarts gain nothing. A miss is no error.
func (s *Solver[T]) iterate(x, b *vec.Vec[T], fromZero bool) error {
	defer s.queue.Hold()()
	if s.runner == nil {
		if err := s.prepare(); err != nil {
			return err
		}
	}
	s.runner.dropStalePrograms()
	r, left, first := s.runner, s.config.MaxIterations, 0.0
	s.history = s.history[:0]
	headway := headway{best: math.Inf(1)}
	for runs, ended := 0, restart; ended == restart; runs++ {
		if fromZero && runs == 0 {
			x.Zero()
			r.R.Copy(b)
		} else {
			s.matrix.Residual(r.R, x, b)
		}
		length, err := r.R.Norm(vec.Two)
		next, primeErr := r.prime(length)
		norm := next.norm * next.scale
		if first = cmp.Or(first, norm); runs == 0 {
			s.observe(norm)
		}
		target := num.KindOf[T]().Epsilon() * first
		if s.plan.norm != NormNone {
			target = max(target, s.config.RTol*first, s.config.ATol)
		}
		if err = cmp.Or(err, primeErr); err != nil || norm <= target || left == 0 || !headway.lasts(norm, anyGain) {
			return err
		}
		if err = r.begin(bounds{next, norm, target, s.config.DivTol * first, left, runs}, s); err == nil {
			err = r.alone.advance(s.context())
		}
		if err = cmp.Or(err, r.finish()); err != nil {
			return err
		}
		ended, left = r.now.ended, left-r.now.taken
		x.AXPY(r.scale, r.X)
	}
	return nil
}
