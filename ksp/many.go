package ksp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// crewSize is how many right-hand sides are solved together. More would gain little, since their
// vectors then outweigh the matrix.
const crewSize = 8

// helpers are solvers that have work vectors of their own, and all else from the one that they help.
type helpers[T vec.Number] struct {
	solvers []*Solver[T]
	crew    *crew[T] // with that one's runner first
}

func (h *helpers[T]) close() {
	if h.crew != nil {
		h.crew.close()
	}
	for _, helper := range h.solvers {
		helper.dropRunner()
	}
	*h = helpers[T]{}
}

// SolveMany is [Solver.Solve] for each xs[k] and bs[k]. Up to eight at a time share each pass over the
// matrix and the preconditioner, with a set of work vectors each. Each has its own iterations and
// result, and one that fails spoils no other: the error joins those of the failures.
//
// With a monitor, a stopping test, -ksp_eager, earlier solutions as the guess or several processes, they are solved in turn.
func (s *Solver[T]) SolveMany(ctx context.Context, xs, bs []*vec.Vec[T]) ([]Result, error) {
	s.mustAllFit(xs, bs)
	defer s.queue.Hold()()
	results, failures := make([]Result, len(xs)), make([]error, len(xs))
	for first := 0; first < len(xs); {
		// Even groups, so that the last is not left with little to share.
		groups := (len(xs) - first + crewSize - 1) / crewSize
		end := first + (len(xs)-first+groups-1)/groups
		if err := s.solveGroup(ctx, xs[first:end], bs[first:end], results[first:end], failures[first:end]); err != nil {
			return results, err
		}
		first = end
	}
	for k, failure := range failures {
		if failure != nil {
			failures[k] = fault.Errorf("right-hand side %d: %w", k, failure)
		}
	}
	return results, errors.Join(failures...)
}

func (s *Solver[T]) mustAllFit(xs, bs []*vec.Vec[T]) {
	if len(xs) != len(bs) {
		panic(fmt.Sprintf("KSPSolveMany: %d solutions for %d right-hand sides", len(xs), len(bs)))
	}
	rows, cols := s.matrix.Layouts()
	for k, x := range xs {
		mustFit(x, bs[k], rows, cols)
		overlaps := func(v *vec.Vec[T]) bool { return v.Array().Overlaps(x.Array()) }
		if slices.ContainsFunc(xs[:k], overlaps) || slices.ContainsFunc(bs, overlaps) {
			panic(fmt.Sprintf("KSPSolveMany: solution %d overlaps another vector", k))
		}
	}
}

// solveGroup solves the systems together, and then in turn those that are left. Its error is not about convergence.
func (s *Solver[T]) solveGroup(ctx context.Context, xs, bs []*vec.Vec[T], results []Result, failures []error) error {
	for k := range xs {
		if choice := s.auto.choice(); k == 0 || results[k].Reason == 0 && choice != results[k].Choice {
			if err := s.solveTogether(ctx, xs[k:], bs[k:], results[k:], failures[k:]); err != nil {
				return err
			}
		}
		if results[k].Reason != 0 {
			continue
		}
		if results[k], failures[k] = s.Solve(ctx, xs[k], bs[k]); failures[k] != nil && !errors.Is(failures[k], ErrNotConverged) {
			return failures[k]
		}
	}
	return nil
}

// solveTogether takes the systems whose result has no reason yet. It leaves them so if they must be
// solved in turn, and likewise one that auto may solve in another way.
func (s *Solver[T]) solveTogether(ctx context.Context, xs, bs []*vec.Vec[T], results []Result, failures []error) error {
	var open []int
	for k := range results {
		if results[k].Reason == 0 {
			open = append(open, k)
		}
	}
	if len(open) < 2 || s.stepwise() || s.config.Monitor || s.config.Eager || s.config.Guess.Solutions > 0 || s.matrix.IsSpread() || s.fitsInCacheAlone() {
		return nil
	}
	defer func() { s.ctx = nil }()
	s.ctx = ctx
	err := s.prepare()
	if err == nil {
		err = s.hire(len(open) - 1)
	}
	if isZeroPivot(err) || isCancellation(err) || errors.Is(err, device.ErrOutOfMemory) && s.queue.Err() == nil {
		s.helpers.close()
		return nil
	} else if err != nil {
		return err
	}

	defer s.queue.Begin("KSPSolve").End()
	drivers := make([]driver[T], len(open))
	for j, solver := range append([]*Solver[T]{s}, s.helpers.solvers[:len(open)-1]...) {
		solver.ctx, solver.watchers, solver.history = ctx, s.watchers, solver.history[:0]
		drivers[j] = driver[T]{Solver: solver, x: xs[open[j]], b: bs[open[j]]}
	}
	if err := drive(ctx, s.helpers.crew, drivers); err != nil {
		return err
	}
	for j, k := range open {
		result := drivers[j].result
		if result.Choice = s.auto.choice(); s.auto.mayMoveOn(result) {
			results[k] = Result{Choice: result.Choice}
			continue
		}
		results[k], failures[k] = result, failureOf(ctx, result)
		err = cmp.Or(err, drivers[j].report(result))
	}
	return err
}

// fitsInCacheAlone reports whether a solve on the host would stay in the cache, while a crew's vectors would
// not and would cost more than sharing the matrix saves.
func (s *Solver[T]) fitsInCacheAlone() bool {
	const cache, vectors, longRow = 32 << 20, 6, 40
	rows, _ := s.matrix.Dims()
	if s.matrix.Side() != device.CPU || !s.matrix.StoresEntries() || s.matrix.Nonzeros() > longRow*rows {
		return false
	}
	size := num.KindOf[T]().Size()
	return crewSize*vectors*rows*size > cache && (s.matrix.Nonzeros()/2+vectors*rows)*size < 3*cache
}

// hire readies a crew with that many helpers.
func (s *Solver[T]) hire(count int) error {
	h := &s.helpers
	for len(h.solvers) < count {
		h.solvers = append(h.solvers, &Solver[T]{queue: s.queue, matrix: s.matrix, config: s.config, plan: s.plan,
			construct: s.construct, pc: s.pc, normal: s.normal, helped: s})
	}
	runners := []*runner[T]{s.runner}
	for _, helper := range h.solvers[:count] {
		if err := helper.setUpRunner(); err != nil {
			return err
		}
		runners = append(runners, helper.runner)
	}
	if h.crew != nil && !slices.Equal(h.crew.runners, runners) {
		h.crew.close()
		h.crew = nil
	}
	if h.crew == nil {
		h.crew = newCrew(runners...)
	}
	h.crew.dropStalePrograms()
	return nil
}
