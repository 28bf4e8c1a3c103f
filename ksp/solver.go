package ksp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A Solver solves systems with one matrix, whose entries may change between solves. It keeps its
// work vectors, so a second solve allocates nothing that grows with the system.
type Solver[T vec.Number] struct {
	queue  *device.Queue
	matrix *mat.Mat[T]

	// These belong to one configuration; see adopt.
	config    Config
	plan      plan
	construct Constructor[T]
	pc        *pc.PC[T]
	normal    *normalMatrix[T] // what pc is for, in a least-squares method
	runner    *runner[T]       // nil until set up
	adjoint   *Solver[T]       // made by the first transposed solve
	helpers   helpers[T]       // made by the first solve with many right-hand sides

	// state is that of the matrix, the preconditioner and the queue, when last set up.
	state state
	// size is ‖A‖ by Frobenius, and null and unreachable the null spaces of A and Aᴴ, where they are known.
	size              float64
	null, unreachable *mat.NullSpace[T]

	auto    *auto[T] // nil if the settings leave nothing to choose
	resumed resumption

	watchers[T]
	earlier  fischer[T]
	spectrum Spectrum        // of the last solve, if its method gave one
	ctx      context.Context // of the solve in progress, which nested solvers share
	outer    *Solver[T]
	forward  *Solver[T] // whose adjoint this is
	helped   *Solver[T] // whose helper this is
	history  []float64
	closed   bool
}

type state struct {
	matrix         uint64
	pc, recoveries int
}

// New returns a solver for A configured by db, which may be nil.
func New[T vec.Number](A *mat.Mat[T], db *options.DB) (*Solver[T], error) {
	config, err := Configure[T](A.Queue(), db)
	if err != nil {
		return nil, err
	}
	return NewWith(A, config)
}

// NewWith is [New] with settings in Go.
func NewWith[T vec.Number](A *mat.Mat[T], config Config) (*Solver[T], error) {
	s := &Solver[T]{queue: A.Queue(), matrix: A}
	if config.choosesMethod() || config.choosesPC() {
		s.auto = &auto[T]{Solver: s, asked: config}
	}
	if err := s.adopt(config.standIn(A.Dims())); err != nil {
		return nil, err
	}
	if config.ConstantNullSpace && A.NullSpace() == nil {
		constants, err := mat.ConstantNullSpace(A)
		if err != nil {
			return nil, err
		}
		A.SetNullSpace(constants)
	}
	return s, nil
}

// adopt gives the solver a method and a preconditioner, and releases any that it had. What the
// caller told the old preconditioner carries over, if it is for the same operator. If config is
// refused, nothing changes.
func (s *Solver[T]) adopt(config Config) error {
	entry, err := types[T](s.queue).Find(config.Type)
	if err = cmp.Or(config.check(), err); err != nil {
		return err
	}
	config.Type = entry.Name
	rows, cols := s.matrix.Dims()
	plan, err := config.planFor(entry.Value.family, rows, cols)
	if err != nil {
		return err
	}
	operator, normal := s.matrix, (*normalMatrix[T])(nil)
	if entry.Value.family == leastSquares {
		normal = newNormalMatrix(s.matrix)
		operator = normal.implicit
	}
	M, err := pc.New(operator, config.PC)
	if err != nil {
		return err
	}
	M.SetReuse(config.ReusePreconditioner)
	M.SetNester(nester[T]{s})
	if old := s.pc; old != nil && old.Operator() == operator {
		M.SetReuse(old.Reuses())
		M.SetMatrix(old.Matrix())
		if functions, ok := old.Shell(); ok {
			M.SetShell(functions)
		}
	}
	if err = s.release(); s.pc != nil { // the caller may hold the pointer
		*s.pc, M = *M, s.pc
	}
	s.config, s.plan, s.construct, s.pc, s.normal = config, plan, entry.Value.construct, M, normal
	return err
}

// Type returns the method that runs. Under [TypeAuto] that is known after the set-up, and may change in a solve.
func (s *Solver[T]) Type() string { return s.config.Type }

// Choice returns the options that select what [TypeAuto] would try next, or "" if nothing is left to it.
// It looks at the matrix, but sets nothing up.
func (s *Solver[T]) Choice() (string, error) {
	if s.auto == nil {
		return "", nil
	}
	defer s.queue.Hold()()
	err := s.auto.ready()
	return s.auto.choice(), err
}

// PC returns the preconditioner. Its [pc.PC.SetMatrix] has it built from another matrix than the
// operator. That of lsqr and lsmr is for AᴴA.
func (s *Solver[T]) PC() *pc.PC[T] { return s.pc }

// History returns the residual norms of the last solve: the initial one, and then the method's
// estimate after each iteration. The next solve overwrites it.
func (s *Solver[T]) History() []float64 { return s.history }

// SetUp does the work that comes before the first iteration, which Solve otherwise does when it is
// due. Neither a cancellation nor running out of memory here sticks to the queue.
func (s *Solver[T]) SetUp(ctx context.Context) error {
	defer func() { s.ctx = nil }()
	s.ctx = ctx
	return s.prepare()
}

func (s *Solver[T]) prepare() error {
	if s.auto != nil {
		return s.auto.SetUp()
	}
	return s.setUp()
}

func (s *Solver[T]) setUp() error {
	if s.closed {
		return errClosed()
	}
	defer s.queue.Hold()()
	defer s.queue.Begin("KSPSetUp").End()
	if s.ctx != nil {
		defer s.queue.Pool().Watch(s.ctx)()
	}
	err := s.together(s.setUpParts)
	if err != nil && s.matrix.IsSpread() {
		s.dropRunner() // on every process, so that all start again from the same point
	}
	return err
}

// together returns the error that f meets on any of the matrix's processes.
func (s *Solver[T]) together(f func() error) error { return s.queue.Together(s.comm(), f) }

func (s *Solver[T]) comm() comm.Comm {
	rows, _ := s.matrix.Layouts()
	return rows.Comm()
}

func (s *Solver[T]) setUpParts() error {
	if err := cmp.Or(s.queue.Err(), s.matrix.SetUp()); err != nil {
		return err
	}
	if s.normal != nil {
		if err := s.normal.serve(s.pc); err != nil {
			return err
		}
	}
	if err := s.pc.SetUp(); err != nil {
		return err
	}
	if s.runner != nil && (s.runner.X.Side() != s.matrix.Side() || s.state.recoveries != s.queue.Recoveries()) {
		s.dropRunner()
	}
	err := s.setUpRunner()
	if err != nil {
		s.dropRunner()
	}
	return err
}

func (s *Solver[T]) setUpRunner() error {
	now := state{cmp.Or(s.forward, s).matrix.Version(), s.pc.SetUps(), s.queue.Recoveries()}
	if s.runner == nil {
		frame, err := newFrame(s.matrix, s.pc, s.config, s.plan)
		if err != nil {
			return err
		}
		s.runner = newRunner(frame, s.construct(frame), s.stepwise())
		if err := device.Reserve(s.matrix.Side(), frame.arrays...); err != nil {
			return err
		}
	} else if s.runner.dropStalePrograms(); now == s.state {
		return nil
	}
	defer s.runner.dropStalePrograms() // what follows may rebuild the adjoints
	if s.state = now; s.helped != nil {
		s.size, s.null, s.unreachable = s.helped.size, s.helped.null, s.helped.unreachable
	} else if s.outer == nil {
		if err := cmp.Or(s.survey(), s.earlier.reset(s.runner.Frame, s.matrix)); err != nil {
			return err
		}
	}
	if s.plan.normal {
		if err := s.matrix.H().SetUp(); err != nil {
			return err
		}
	}
	if method, ok := s.runner.method.(Preparer); ok {
		return method.Prepare()
	}
	return nil
}

// Solve sets x to the solution of Ax = b or, in a least-squares solve, to one that minimizes ‖b − Ax‖.
//
// A solve that does not converge returns its Result together with an [*Error], and leaves the last
// finite iterate in x. Bad input leaves x as it was.
func (s *Solver[T]) Solve(ctx context.Context, x, b *vec.Vec[T]) (Result, error) {
	rows, cols := s.matrix.Layouts()
	mustFit(x, b, rows, cols)
	return s.conduct(x, func() (Result, error) { return s.attempt(ctx, x, b) })
}

func mustFit[T vec.Number](x, b *vec.Vec[T], rows, cols vec.Layout) {
	switch {
	case x.Layout() != cols || b.Layout() != rows:
		panic(fmt.Sprintf("KSPSolve: x has length %d and b length %d, for a %d × %d matrix", x.Len(), b.Len(), rows.Local(), cols.Local()))
	case x.Array().Overlaps(b.Array()):
		panic("KSPSolve: x overlaps b")
	}
}

// conduct makes one attempt at a solve, or as many as auto needs, and reports the end.
func (s *Solver[T]) conduct(x *vec.Vec[T], attempt func() (Result, error)) (result Result, err error) {
	if s.auto != nil {
		result, err = s.auto.solve(x, attempt)
	} else {
		result, err = attempt()
	}
	if result.Reason != 0 {
		err = cmp.Or(s.report(result), err)
	}
	return result, err
}

// attempt solves with the present configuration.
func (s *Solver[T]) attempt(ctx context.Context, x, b *vec.Vec[T]) (Result, error) {
	defer s.queue.Hold()()
	defer func() { s.ctx = nil }()
	s.ctx, s.history, s.spectrum = ctx, s.history[:min(len(s.history), s.resumed.iterations)], Spectrum{}
	if err := s.setUp(); isZeroPivot(err) || errors.Is(err, ErrNotFinite) || isCancellation(err) {
		return s.withoutPreconditioner(x, b, err)
	} else if err != nil {
		return Result{}, err
	}
	defer s.queue.Begin("KSPSolve").End()
	drivers := []driver[T]{{Solver: s, x: x, b: b, result: Result{Iterations: s.resumed.iterations}}}
	if err := s.together(func() error { return drive(ctx, s.runner.alone, drivers) }); err != nil {
		return Result{Iterations: drivers[0].result.Iterations}, err
	}
	return drivers[0].result, failureOf(ctx, drivers[0].result)
}

// failureOf returns the error of a solve that has run, or nil.
func failureOf(ctx context.Context, result Result) error {
	switch {
	case result.Reason.asAsked():
		return nil
	case result.Reason == Cancelled:
		return fault.Trace(&Error{result, errors.Join(cmp.Or(ctx.Err(), context.Canceled), context.Cause(ctx))})
	}
	return fault.Trace(&Error{Result: result})
}

func errClosed() error { return fault.Errorf("%w: the solver is closed", device.ErrClosed) }

func isZeroPivot(err error) bool {
	return errors.Is(err, mat.ErrSingular) || errors.Is(err, mat.ErrNotPositiveDefinite) || errors.Is(err, pc.ErrZeroDiagonal)
}

func isCancellation(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// withoutPreconditioner ends a solve whose set-up has been cancelled, or has failed for a cause that lies in the matrix.
func (s *Solver[T]) withoutPreconditioner(x, b *vec.Vec[T], cause error) (Result, error) {
	if err := s.matrix.CheckFinite(); err != nil {
		return Result{}, err
	}
	r := b.Clone()
	defer r.Close()
	if s.startsFromX() {
		s.matrix.Residual(r, x, b)
	} else {
		x.Zero()
	}
	residual, _ := r.Norm(vec.Two) // a failure sticks, and shows next
	rhs, err := b.Norm(vec.Two)
	if err != nil {
		return Result{}, err
	}
	result := Result{Reason: PreconditionerFailed, Iterations: s.resumed.iterations, Residual: residual, RelativeResidual: residual / cmp.Or(rhs, math.Inf(1))}
	if isCancellation(cause) {
		result.Reason = Cancelled
	}
	return result, fault.Trace(&Error{result, cause})
}

func (s *Solver[T]) startsFromX() bool {
	return s.resumed.fromX || s.config.NonzeroGuess && !s.resumed.active
}

func (s *Solver[T]) dropRunner() {
	s.helpers.close()
	if s.runner != nil {
		s.runner.close()
		s.runner, s.earlier = nil, fischer[T]{}
	}
}

// release frees all that belongs to the configuration.
func (s *Solver[T]) release() (err error) {
	s.dropRunner()
	if s.adjoint != nil {
		err, s.adjoint = s.adjoint.Close(), nil
	}
	if s.pc != nil {
		err = cmp.Or(s.pc.Close(), err)
	}
	if s.normal != nil {
		err = cmp.Or(err, s.normal.Close())
	}
	return err
}

// Close releases the solver's memory now, but not the matrix.
func (s *Solver[T]) Close() error {
	s.closed = true
	return s.release()
}
