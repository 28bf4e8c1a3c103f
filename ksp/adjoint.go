package ksp

import (
	"cmp"
	"context"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// SolveAdjoint is [Solver.Solve] for Aᴴx = b. It shares the preconditioner, through
// [pc.PC.ApplyAdjoint], and keeps a second set of work vectors.
func (s *Solver[T]) SolveAdjoint(ctx context.Context, x, b *vec.Vec[T]) (Result, error) {
	defer func() { s.ctx = nil }()
	s.ctx = ctx // the solvers inside the preconditioner look for it here
	rows, cols := s.matrix.Layouts()
	mustFit(x, b, cols, rows)
	return s.conduct(x, func() (Result, error) {
		if err := s.setUpAdjoint(); err != nil {
			return Result{}, err
		}
		adjoint := s.adjoint
		adjoint.resumed, adjoint.history = s.resumed, s.history
		defer func() { s.history, s.spectrum = adjoint.history, adjoint.spectrum }()
		return adjoint.attempt(ctx, x, b)
	})
}

// SolveTranspose is [Solver.SolveAdjoint] for Aᵀx = b. For a complex matrix it solves with the
// conjugates of x and b, which is what a monitor then sees.
func (s *Solver[T]) SolveTranspose(ctx context.Context, x, b *vec.Vec[T]) (Result, error) {
	if !num.KindOf[T]().IsComplex() || x.Array().Overlaps(b.Array()) {
		return s.SolveAdjoint(ctx, x, b)
	}
	y, c := x.Like(), b.Like()
	defer device.Close(y.Array(), c.Array())
	if err := cmp.Or(y.Array().Reserve(y.Side()), c.Array().Reserve(c.Side())); err != nil {
		return Result{}, err
	}
	if c.Conj(b); s.config.NonzeroGuess {
		y.Conj(x)
	}
	result, err := s.SolveAdjoint(ctx, y, c)
	if result.Reason != 0 {
		x.Conj(y)
	}
	return result, cmp.Or(s.queue.Wait(), err)
}

// setUpAdjoint readies s.adjoint, which follows this solver in all but its work vectors.
func (s *Solver[T]) setUpAdjoint() error {
	if s.closed {
		return errClosed()
	}
	if s.adjoint == nil {
		adjoint := &Solver[T]{queue: s.queue, matrix: s.matrix.H(), forward: s}
		if err := adjoint.adopt(s.config); err != nil {
			return err
		}
		if s.normal == nil { // AAᴴ needs a preconditioner of its own
			adjoint.pc = s.pc.H()
		}
		s.adjoint = adjoint
	}
	s.adjoint.watch(s.watchers)
	return nil
}
