package mat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/direct"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/vec"
)

// FactorConfig holds the settings of sparse factors. A zero selects the default. Dense factors use none of them.
type FactorConfig struct {
	// Ordering is one of [Orderings]. The default picks by the predicted work.
	Ordering string
	// ZeroPivot is the size up to which a pivot counts as zero, once the matrix is scaled to entries
	// near 1. The default is 32ε or, in double precision, 8ε√n if that is more. If it is negative, only
	// zero does.
	ZeroPivot float64
	// MaxBytes limits the factors and their workspace, as the analysis predicts them. The default is
	// the GPU's memory for a GPU type, and otherwise the machine's on Linux, and no limit elsewhere.
	MaxBytes int
	// Single factors a square matrix of double precision in single precision. If refinement cannot make
	// up for that, the matrix is factored again in double.
	Single bool
	// RefineSteps limits the iterative refinement of a solve with a square matrix. The default is 10, and
	// a negative number means none.
	RefineSteps int
	// RefineTolerance is the ‖b − Ax‖∞/‖b‖∞ at which refinement ends. The default is 64ε.
	RefineTolerance float64
	// BasicSolution makes QR set the unknowns of dependent columns to zero, and not fail.
	BasicSolution bool
	// CuSOLVER hands a square matrix of any sparse type to cuSOLVER's sparse QR, whatever kind is asked
	// for. It takes Ordering, ZeroPivot and MaxBytes, and gives plain solves alone.
	CuSOLVER bool
}

// Orderings returns the names that [FactorConfig] takes. The first is the default.
func Orderings() []string { return ordering.Methods() }

// A FactorSizeError refuses sparse factors that would not fit in memory. It wraps [ErrTooLarge].
type FactorSizeError struct {
	// Needed and Limit are in bytes.
	Needed, Limit int
}

func (e *FactorSizeError) Error() string {
	return fmt.Sprintf("the factors and their workspace need %.4g MB, and the limit is %.4g MB", float64(e.Needed)/1e6, float64(e.Limit)/1e6)
}

func (e *FactorSizeError) Unwrap() error { return ErrTooLarge }

// A sparseSolver is one implementation of sparse factors. Its faults are those of package frontal, and
// do not stick to the queue.
type sparseSolver[T vec.Number] interface {
	Analyse(a *csr.Matrix[T]) error
	Factor(a *csr.Matrix[T]) error
	Ready() error
	// Waits reports whether Solve does more than give work to the queue.
	Waits() bool
	Solve(x, b full.Matrix[T], op dense.Op) error
	LogDet() (dense.LogDet, error)
	Inertia() (dense.Inertia, error)
	Condition() (float64, error)
	Statistics() frontal.Statistics
	Close() error
}

// A sparseHome is where factors are, in the words of their description.
type sparseHome string

const (
	onHost      sparseHome = "on the host"
	onGPU       sparseHome = "on the GPU"
	fallenBack  sparseHome = "on the host, as a fallback"
	withLibrary sparseHome = "by cuSOLVER"
)

// sparseFactors is the ops table of the factors of a sparse matrix.
type sparseFactors[T vec.Number] struct {
	queue    *device.Queue
	config   frontal.Config
	cusolver bool
	home     sparseHome
	solver   sparseSolver[T]
	last     frontal.Statistics
}

func newSparseFactors[T vec.Number](q *device.Queue, kind FactorKind, c FactorConfig) (*sparseFactors[T], error) {
	order := slices.Index(Orderings(), cmp.Or(c.Ordering, ordering.Auto.String()))
	if order < 0 {
		return nil, fault.Errorf("%w: the ordering %q is none of %v", ErrUnknownType, c.Ordering, Orderings())
	}
	config := frontal.Config{
		Method: frontal.Method(kind), Ordering: ordering.Method(order), ZeroPivot: c.ZeroPivot, MaxBytes: c.MaxBytes,
		Single: c.Single, Steps: c.RefineSteps, Tolerance: c.RefineTolerance, BasicSolution: c.BasicSolution && kind == QR,
	}
	return &sparseFactors[T]{queue: q, config: config, cusolver: c.CuSOLVER, last: frontal.Statistics{Method: config.Method}}, nil
}

// moveTo gives o the solver for a home, unless it has it.
func (o *sparseFactors[T]) moveTo(home sparseHome) (err error) {
	if home == o.home {
		return nil
	}
	if o.solver != nil {
		o.queue.Outdate()
		err = o.solver.Close()
	}
	switch o.home = home; home {
	case onHost:
		o.solver = newHostSolver[T](o.queue, o.config, device.CPU)
	case fallenBack:
		o.solver = newHostSolver[T](o.queue, o.config, device.GPU)
	case onGPU:
		o.solver = direct.New[T](o.queue, o.config)
	case withLibrary:
		o.solver = direct.NewCuSOLVER[T](o.queue, o.config)
	}
	return err
}

func (o *sparseFactors[T]) homeOf(A *Mat[T]) sparseHome {
	switch {
	case o.cusolver:
		return withLibrary
	case A.Side() == device.GPU && o.queue.RunsKernels():
		return onGPU
	}
	return onHost
}

func (o *sparseFactors[T]) Kind() FactorKind { return FactorKind(o.last.Method) }

func (o *sparseFactors[T]) Rank() int { return o.last.Rank }

func (o *sparseFactors[T]) String() string {
	if o.solver.Ready() != nil {
		return "no factors"
	}
	s := o.solver.Statistics()
	text := fmt.Sprintf("sparse %v factors %s, ordering %s", FactorKind(s.Method), o.home, s.Ordering)
	if o.cusolver {
		return text
	}
	if text += fmt.Sprintf(", %d entries in %d fronts", s.Entries, s.Fronts); s.Delays > 0 {
		text += fmt.Sprintf(", %d delays of pivots", s.Delays)
	}
	if o.config.BasicSolution {
		text += fmt.Sprintf(", rank %d", s.Rank)
	}
	switch {
	case s.Single:
		text += ", in single precision"
	case o.config.Single && !num.KindOf[T]().IsSingle():
		text += ", in double precision, since single would not do"
	}
	return text
}

func (o *sparseFactors[T]) Analyse(A *Mat[T]) error {
	return o.withRows(A, func(a *csr.Matrix[T]) error { return o.solver.Analyse(a) })
}

func (o *sparseFactors[T]) Refactor(A *Mat[T], _ bool) error {
	return o.withRows(A, func(a *csr.Matrix[T]) error {
		err := o.solver.Factor(a)
		if o.home == onGPU && o.config.BasicSolution && (errors.Is(err, dense.ErrRankDeficient) || errors.Is(err, dense.ErrSingular)) {
			if err = o.queue.Fallback("MatFactorNumeric", "the basic solution of a matrix that lacks full rank has no GPU form"); err == nil {
				err = cmp.Or(o.moveTo(fallenBack), o.solver.Factor(a))
			}
		}
		if err == nil {
			o.last = o.solver.Statistics()
		}
		return err
	})
}

// withRows runs a phase on A's rows.
func (o *sparseFactors[T]) withRows(A *Mat[T], phase func(*csr.Matrix[T]) error) error {
	if err := o.moveTo(o.homeOf(A)); err != nil {
		return err
	}
	if rows, cols := A.Dims(); rows != cols && o.config.Method != frontal.QR {
		_ = o.solver.Close()
		return fault.Errorf("%w: a sparse %d × %d matrix is not square, and has QR factors alone", ErrUnsupported, rows, cols)
	}
	a, owned, err := A.Compressed()
	if err != nil {
		_ = o.solver.Close()
		return err
	}
	if owned {
		defer a.Close()
	}
	return o.translate(phase(a))
}

func (o *sparseFactors[T]) translate(err error) error { return translateFault[T](err, o.config.Method) }

func translateFault[T vec.Number](err error, method frontal.Method) error {
	if at, ok := errors.AsType[*frontal.PivotError](err); ok {
		failure := &PivotError{Index: at.Index, Axis: AtColumn, Err: pivotCause(at.Fault)}
		if at.IsRow {
			failure.Axis = AtRow
		}
		if at.Pattern {
			failure.Err = ErrSingularPattern
		} else if errors.Is(failure.Err, ErrSingular) {
			failure.Err = fmt.Errorf("%w; its values cause that, not its pattern", failure.Err)
		}
		return fault.Trace(failure)
	}
	if at, ok := errors.AsType[*frontal.AsymmetryError](err); ok {
		return asymmetryAt[T](at.Row, at.Col, FactorKind(method))
	}
	if size, ok := errors.AsType[*frontal.SizeError](err); ok {
		return fault.Trace(&FactorSizeError{size.Needed, size.Limit})
	}
	if errors.Is(err, frontal.ErrNotFactored) {
		return fault.Errorf("MatSolve: %w", ErrNotFactored)
	}
	return err
}

func (o *sparseFactors[T]) Solve(x, b full.Matrix[T], op dense.Op) error {
	// A recorded solve does not pass the front's checks again.
	o.queue.Prepare(func() { o.queue.Fail(o.translate(o.solver.Ready())) })
	solve := func() error { return o.translate(o.solver.Solve(x, b, op)) }
	if !o.solver.Waits() {
		return solve()
	}
	o.queue.Call("MatSolve", solve, x.Values.InOut())
	return o.queue.Err()
}

func (o *sparseFactors[T]) Inverse(x full.Matrix[T]) error {
	full.SetIdentity(x)
	return o.Solve(x, x, dense.Plain)
}

func (o *sparseFactors[T]) LogDet() (dense.LogDet, error) {
	det, err := o.solver.LogDet()
	return det, o.noteAnswer(err)
}

func (o *sparseFactors[T]) Inertia() (dense.Inertia, error) {
	inertia, err := o.solver.Inertia()
	return inertia, o.noteAnswer(err)
}

func (o *sparseFactors[T]) Condition() (float64, error) {
	condition, err := o.solver.Condition()
	return condition, o.noteAnswer(err)
}

// noteAnswer allows for single precision having given way.
func (o *sparseFactors[T]) noteAnswer(err error) error {
	if o.solver.Ready() == nil {
		o.last = o.solver.Statistics()
	}
	return o.translate(err)
}

func (o *sparseFactors[T]) Close() error {
	if o.solver == nil {
		return nil
	}
	return o.solver.Close()
}
