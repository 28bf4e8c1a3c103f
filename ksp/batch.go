package ksp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/batch"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A Batch solves each block of a batchcsr matrix as a system of its own, with its own tolerance,
// iterations and result. The entries may change between solves.
//
// It takes the methods gmres, bcgs and preonly, and the preconditioners none, jacobi and lu. preonly
// goes with lu, and refines. Left to itself it takes those two for small blocks, and otherwise gmres
// and jacobi.
type Batch[T vec.Number] struct {
	matrix   *mat.Mat[T]
	config   Config
	settings batch.Settings

	solver  *batch.Solver[T]
	lu      *batch.LU[T]
	results []Result
	// The version of the matrix that lu was made from, counted from 1, and the queue's recoveries then.
	version    uint64
	recoveries int
	closed     bool
}

// A BatchError is a solve in which some blocks did not converge. The solutions of the others are good.
type BatchError struct {
	// Failed is the number of those blocks. Block is the first, and First its failure.
	Failed, Block int
	First         Error
}

func (e *BatchError) Error() string {
	return fmt.Sprintf("%d of the blocks failed; the first is block %d: %v", e.Failed, e.Block, &e.First)
}

func (e *BatchError) Unwrap() error { return &e.First }

// NewBatch returns a solver for the blocks of A configured by db, which may be nil.
func NewBatch[T vec.Number](A *mat.Mat[T], db *options.DB) (*Batch[T], error) {
	config, err := Configure[T](A.Queue(), db)
	if err != nil {
		return nil, err
	}
	if !db.Has("ksp_type") {
		config.Type = ""
	}
	return NewBatchWith(A, config)
}

// NewBatchWith is [NewBatch] with settings in Go. An empty Type, of the method or the preconditioner,
// leaves the choice to the solver.
func NewBatchWith[T vec.Number](A *mat.Mat[T], config Config) (*Batch[T], error) {
	order := 0
	err := cmp.Or(config.check(), A.WithBlocks(func(a batch.Matrix[T]) error {
		order = a.Rows
		return nil
	}))
	if err != nil {
		return nil, err
	}
	s := &Batch[T]{matrix: A, config: config, settings: batch.Settings{
		RTol: config.RTol, ATol: config.ATol, DivTol: config.DivTol,
		MaxIterations: config.MaxIterations, Restart: config.Restart, Guess: config.NonzeroGuess,
	}}
	if err := s.choose(order); err != nil {
		return nil, err
	}
	return s, nil
}

// directOrder is the largest order of blocks that are factored unless the options say otherwise.
const directOrder = 128

func (s *Batch[T]) choose(order int) error {
	c := &s.config
	open := func(name string) bool { return name == "" || name == pc.TypeAuto }
	if open(c.PC.Type) {
		if c.PC.Type = pc.TypeJacobi; c.Type == TypePreOnly || open(c.Type) && order <= directOrder {
			c.PC.Type = pc.TypeLU
		}
	}
	if open(c.Type) {
		if c.Type = TypeGMRES; c.PC.Type == pc.TypeLU {
			c.Type = TypePreOnly
		}
	}
	method := slices.Index([]string{batch.Refine: TypePreOnly, batch.BiCGStab: TypeBiCGStab, batch.GMRES: TypeGMRES}, c.Type)
	preconditioner := slices.Index([]string{batch.None: pc.TypeNone, batch.Jacobi: pc.TypeJacobi, batch.Factors: pc.TypeLU}, c.PC.Type)
	switch {
	case method < 0 || preconditioner < 0 || c.Type == TypePreOnly && c.PC.Type != pc.TypeLU:
		return fault.Errorf("%w: a batch has no %s with %s; it takes gmres or bcgs with none, jacobi or lu, and preonly with lu", errors.ErrUnsupported, c.Type, c.PC.Type)
	case c.PC.Type == pc.TypeLU && order > batch.MaxOrder:
		return fault.Errorf("%w: a batch factors blocks up to order %d, and these have order %d; try -pc_type jacobi", errors.ErrUnsupported, batch.MaxOrder, order)
	}
	s.settings.Method, s.settings.Preconditioner = batch.Method(method), batch.Preconditioner(preconditioner)
	return nil
}

// String names the method and the preconditioner that run.
func (s *Batch[T]) String() string {
	return fmt.Sprintf("%s with %s on each of %d blocks", s.config.Type, s.config.PC.Type, s.matrix.BatchLen())
}

// Solve sets x to the solution of Ax = b, and returns a result for each block, which the next solve
// overwrites. If any block has not converged the error is a [*BatchError]; x then holds that block's
// best iterate. A solve that has started cannot be cancelled.
func (s *Batch[T]) Solve(ctx context.Context, x, b *vec.Vec[T]) ([]Result, error) {
	switch rows, cols := s.matrix.Layouts(); {
	case x.Layout() != cols || b.Layout() != rows || x.Array().Overlaps(b.Array()):
		panic(fmt.Sprintf("KSPBatchSolve: x has length %d and b length %d, for order %d, and they must not overlap", x.Len(), b.Len(), rows.Local()))
	case s.closed:
		return nil, fault.Errorf("%w: the solver is closed", device.ErrClosed)
	case ctx.Err() != nil:
		return nil, fault.Trace(&Error{Result{Reason: Cancelled}, context.Cause(ctx)})
	case x.Len() == 0:
		return nil, nil
	}
	defer s.matrix.Queue().Hold()()
	err := s.matrix.WithBlocks(func(a batch.Matrix[T]) error {
		if err := s.setUp(a); err != nil {
			return err
		}
		return s.solver.Solve(a, s.lu, x.Array(), b.Array(), s.takeResults)
	})
	if err != nil {
		return nil, err
	}
	return s.results, s.verdict()
}

func (s *Batch[T]) setUp(a batch.Matrix[T]) (err error) {
	if !s.solver.Suits(a) {
		s.release()
		if s.solver, err = batch.NewSolver(a, s.settings); err != nil {
			return err
		}
	}
	version, recoveries := s.matrix.Version()+1, a.Queue().Recoveries()
	if s.settings.Preconditioner != batch.Factors || s.lu != nil && s.version == version && s.recoveries == recoveries {
		return nil
	}
	s.version, s.recoveries = version, recoveries
	s.lu, err = batch.Refactor(s.lu, a, s.config.PC.Factor.ZeroPivot)
	return err
}

func (s *Batch[T]) takeResults(statuses []batch.Status) {
	reasons := [...]Reason{
		batch.Converged: ConvergedRelative, batch.Limit: IterationLimit, batch.Diverged: Diverged, batch.NotFinite: NotFinite,
		batch.Breakdown: Breakdown, batch.Stalled: Stalled, batch.NoPreconditioner: PreconditionerFailed,
	}
	s.results = slices.Grow(s.results[:0], len(statuses))[:len(statuses)]
	for k, status := range statuses {
		reason := reasons[status.Outcome]
		if reason == ConvergedRelative && status.Residual > s.config.RTol*status.RHS {
			reason = ConvergedAbsolute
		}
		s.results[k] = Result{Reason: reason, Iterations: int(status.Iterations), Residual: status.Residual,
			RelativeResidual: status.Residual / cmp.Or(status.RHS, math.Inf(1))}
	}
}

// verdict sums the results up, and prints what the options ask for.
func (s *Batch[T]) verdict() error {
	var failure BatchError
	iterations, residual := 0, 0.0
	for k := range s.results {
		if r := &s.results[k]; r.Reason.Converged() {
			iterations, residual = max(iterations, r.Iterations), max(residual, r.RelativeResidual)
		} else if failure.Failed++; failure.Failed == 1 {
			failure.Block, failure.First.Result = k, *r
		}
	}
	if c := &s.config; c.ShowReason || c.View {
		fmt.Fprintf(cmp.Or[io.Writer](c.Output, os.Stdout), "%s%v: %d converged, in at most %d iterations to a relative residual of at most %.3g\n",
			c.Prefix, s, len(s.results)-failure.Failed, iterations, residual)
	}
	if failure.Failed == 0 {
		return nil
	}
	if failure.First.Reason == PreconditionerFailed {
		if failure.First.Cause = pc.ErrZeroDiagonal; s.lu != nil {
			failure.First.Cause = mat.ErrSingular
		}
	}
	return fault.Trace(new(failure))
}

func (s *Batch[T]) release() {
	_, _ = s.solver.Close(), s.lu.Close()
	s.solver, s.lu = nil, nil
}

// Close releases the solver's memory now, but not the matrix.
func (s *Batch[T]) Close() error {
	s.release()
	s.closed = true
	return nil
}
