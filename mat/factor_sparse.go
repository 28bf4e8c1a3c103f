package mat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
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
	// the machine's memory on Linux, and no limit elsewhere.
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

// sparseFactors is the ops table of the factors of a sparse matrix. They live on the host.
type sparseFactors[T vec.Number] struct {
	queue  *device.Queue
	config frontal.Config
	solver *frontal.Solver[T]
	side   device.Side // of the matrix
	last   frontal.Statistics
	ready  bool // a recorded solve does not pass the front's checks again
}

func newSparseFactors[T vec.Number](q *device.Queue, kind FactorKind, c FactorConfig) (*sparseFactors[T], error) {
	order := slices.Index(Orderings(), cmp.Or(c.Ordering, ordering.Auto.String()))
	if order < 0 {
		return nil, fault.Errorf("%w: the ordering %q is none of %v", ErrUnknownType, c.Ordering, Orderings())
	}
	config := frontal.Config{
		Method: frontal.Method(kind), Ordering: ordering.Method(order), ZeroPivot: c.ZeroPivot, MaxBytes: c.MaxBytes,
		Single: c.Single, Steps: c.RefineSteps, Tolerance: c.RefineTolerance, BasicSolution: c.BasicSolution,
	}
	return &sparseFactors[T]{queue: q, config: config, solver: frontal.New[T](config), last: frontal.Statistics{Method: config.Method}}, nil
}

func (o *sparseFactors[T]) Kind() FactorKind { return FactorKind(o.last.Method) }

func (o *sparseFactors[T]) Rank() int { return o.last.Rank }

func (o *sparseFactors[T]) String() string {
	s := o.solver.Statistics()
	text := fmt.Sprintf("sparse %v factors on the host, ordering %s, %d entries in %d fronts", FactorKind(s.Method), s.Ordering, s.Entries, s.Fronts)
	if s.Delays > 0 {
		text += fmt.Sprintf(", %d delays of pivots", s.Delays)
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
	return o.withRows("MatFactorSymbolic", A, o.solver.Analyse)
}

func (o *sparseFactors[T]) Refactor(A *Mat[T], _ bool) error {
	err := o.withRows("MatFactorNumeric", A, o.solver.Factor)
	if o.ready = err == nil; o.ready {
		o.last = o.solver.Statistics()
	}
	return err
}

// withRows runs a phase on A's rows.
func (o *sparseFactors[T]) withRows(event string, A *Mat[T], phase func(*par.Pool, *sparse.CSR[T]) error) (err error) {
	o.ready = false
	if rows, cols := A.Dims(); rows != cols && o.config.Method != frontal.QR {
		return fault.Errorf("%w: a sparse %d × %d matrix is not square, and has QR factors alone", ErrUnsupported, rows, cols)
	}
	a, owned, err := A.Compressed()
	if err != nil {
		return err
	}
	if owned {
		defer a.Close()
	}
	if A.Side() == device.GPU {
		if err := o.queue.Fallback(event, "sparse factors have no GPU form"); err != nil {
			return err
		}
	}
	if o.side != A.Side() {
		o.side = A.Side()
		o.queue.Outdate()
	}
	return o.onHost(event, a.In(), func(h device.Host) error { return phase(h.Pool(), a.On(h)) })
}

// onHost runs work whose error does not stick to the queue.
func (o *sparseFactors[T]) onHost(event string, operands []device.Operand, work func(device.Host) error) (err error) {
	o.queue.Run(device.Task{Event: event, Side: device.CPU, Operands: operands, Host: func(h device.Host) error {
		err = work(h)
		return nil
	}})
	return cmp.Or(o.queue.Err(), o.translate(err))
}

func (o *sparseFactors[T]) translate(err error) error {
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
		return asymmetryAt[T](at.Row, at.Col, FactorKind(o.config.Method))
	}
	if size, ok := errors.AsType[*frontal.SizeError](err); ok {
		return fault.Trace(&FactorSizeError{size.Needed, size.Limit})
	}
	return err
}

func (o *sparseFactors[T]) Solve(x, b full.Matrix[T], op dense.Op) error {
	if b.Conjugate { // solve the conjugate of the whole equation
		op ^= dense.Conjugate
	}
	operands := []device.Operand{x.Values.InOut(), b.Values.In()}
	if x.Values.Len() == x.Rows*x.Cols && !x.Values.Overlaps(b.Values) {
		operands[0] = x.Values.Out()
	}
	o.queue.Run(device.Task{
		Event: "MatSolve", Side: o.side, Operands: operands, Flops: o.solveFlops() * x.Cols,
		Host: func(h device.Host) error {
			if !o.ready {
				return fault.Errorf("MatSolve: %w", ErrNotFactored)
			}
			X := hostView(x, h)
			err := o.solver.Solve(h.Pool(), X, hostView(b, h), op)
			if x.Conjugate != b.Conjugate {
				dense.Copy(h.Pool(), X, X, true)
			}
			return o.translate(err)
		},
	})
	return o.queue.Err()
}

// solveFlops leaves out refinement and QR's reflectors.
func (o *sparseFactors[T]) solveFlops() int {
	flops := 2 * o.last.Entries * num.KindOf[T]().FlopScale()
	if o.Kind() == Cholesky || o.Kind() == LDL {
		return 2 * flops
	}
	return flops
}

func (o *sparseFactors[T]) Inverse(x full.Matrix[T]) error {
	err := o.onHost("MatSet", []device.Operand{x.Values.InOut()}, func(h device.Host) error {
		X := hostView(x, h)
		dense.Mul(h.Pool(), X, 0, X.Block(0, 0, X.Rows, 0), dense.Plain, X.Block(0, 0, 0, X.Cols), dense.Plain, 0) // an empty product clears it
		for i := range X.Rows {
			X.Set(i, i, 1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return o.Solve(x, x, dense.Plain)
}

// hostView returns what m stores, inside a task.
func hostView[T vec.Number](m full.Matrix[T], h device.Host) dense.Matrix[T] {
	if !m.ByColumns {
		return hostView(m.T(), h).T()
	}
	return dense.Matrix[T]{Data: m.Values.On(h), Rows: m.Rows, Cols: m.Cols, RowStride: 1, ColStride: max(m.Stride, m.Rows)}
}

func (o *sparseFactors[T]) LogDet() (dense.LogDet, error) {
	return ask(o, "MatLogDet", o.solver.LogDet)
}

func (o *sparseFactors[T]) Inertia() (dense.Inertia, error) {
	return ask(o, "MatGetInertia", o.solver.Inertia)
}

func (o *sparseFactors[T]) Condition() (float64, error) {
	return ask(o, "MatCondition", o.solver.Condition)
}

func ask[T vec.Number, V any](o *sparseFactors[T], event string, question func(*par.Pool) (V, error)) (answer V, err error) {
	err = o.onHost(event, nil, func(h device.Host) (err error) {
		answer, err = question(h.Pool())
		o.last = o.solver.Statistics() // single precision may have given way
		return err
	})
	return answer, err
}

func (o *sparseFactors[T]) Close() error {
	o.solver, o.ready = frontal.New[T](o.config), false
	return nil
}
