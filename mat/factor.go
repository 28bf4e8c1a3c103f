package mat

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// A FactorKind is a way to factor a matrix.
type FactorKind uint8

// The kinds of factors. The symmetric ones check both triangles, and refuse a matrix that is not
// symmetric up to rounding.
const (
	// LU is A = P·L·U with partial pivoting, for a dense matrix of any shape. A sparse one must be
	// square; its columns are permuted too, and pivoting is by threshold.
	LU = FactorKind(frontal.LU)
	// Cholesky is A = L·Lᴴ, for a Hermitian positive definite matrix.
	Cholesky = FactorKind(frontal.Cholesky)
	// LDL is A = L·D·Lᴴ for a Hermitian matrix, or L·D·Lᵀ for a complex symmetric one, with pivots of
	// order 1 and 2. On the GPU a dense complex Hermitian matrix gets LU factors in its place.
	LDL = FactorKind(frontal.LDL)
	// CholeskyOrLDL is Cholesky if the matrix allows it, and otherwise LDL.
	CholeskyOrLDL = FactorKind(frontal.CholeskyOrLDL)
	// QR is A = Q·R for a matrix of full rank, or Aᵀ = Q·R if A is wide. Solves give the solution of
	// least squares, or that of least norm.
	QR = FactorKind(frontal.QR)
)

func (k FactorKind) String() string {
	return [...]string{LU: "LU", Cholesky: "Cholesky", LDL: "LDL", CholeskyOrLDL: "Cholesky or LDL", QR: "QR"}[k]
}

// Errors of factorizations, to test for with [errors.Is].
var (
	// ErrSingular is the cause of a [PivotError] at a zero pivot or, in QR, at a column that depends on
	// those before it.
	ErrSingular = errors.New("the matrix is singular")
	// ErrSingularPattern is the [ErrSingular] of a sparse matrix that would be singular with any values.
	ErrSingularPattern = fmt.Errorf("%w in its pattern, whatever its values", ErrSingular)
	// ErrNotPositiveDefinite is the cause of a [PivotError] at a pivot of [Cholesky] that is not positive.
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")
	// ErrNotSymmetric is the cause of an [EntryError] at an entry that the one across the diagonal
	// does not match.
	ErrNotSymmetric = errors.New("the matrix is not symmetric")
	// ErrNotFactored means that factors were used before the first [Factors.Refactor], after a failed
	// one, or after Close.
	ErrNotFactored = errors.New("there are no factors")
)

// An Axis is what the index of a [PivotError] counts.
type Axis uint8

// The axes.
const (
	// AtPivot counts the pivots of dense factors. For the QR of a wide matrix they are its rows.
	AtPivot Axis = iota
	// AtRow and AtColumn count the rows and columns of a sparse matrix, as it was given.
	AtRow
	AtColumn
)

func (a Axis) String() string { return [...]string{"pivot", "row", "column"}[a] }

// A PivotError says where a factorization failed.
type PivotError struct {
	// Index counts from 0 along Axis.
	Index int
	Axis  Axis
	// Err is, or wraps, [ErrSingular], [ErrNotPositiveDefinite] or [ErrNotFinite].
	Err error
}

func (e *PivotError) Error() string { return fmt.Sprintf("%v %d: %v", e.Axis, e.Index, e.Err) }

func (e *PivotError) Unwrap() error { return e.Err }

// Inertia counts the eigenvalues of a Hermitian matrix by their sign.
type Inertia struct{ Negative, Zero, Positive int }

// factorOps is what a type of matrix provides to be factored. The front has checked the shapes,
// and after a failure of Refactor it calls only Refactor, Kind and Close.
type factorOps[T vec.Number] interface {
	fmt.Stringer
	Analyse(A *Mat[T]) error
	// Refactor reuses what it can from the last time, if there was one.
	Refactor(A *Mat[T], inPlace bool) error
	Kind() FactorKind
	// Solve solves op(A)·x = b. For one column it only gives work to the queue.
	Solve(x, b full.Matrix[T], op dense.Op) error
	Inverse(x full.Matrix[T]) error
	LogDet() (dense.LogDet, error)
	Inertia() (dense.Inertia, error)
	Condition() (float64, error)
	Close() error
}

// Factors is the factorization of a matrix. Dense factors live on the matrix's side, and sparse ones on
// the host. They do not follow later changes to the matrix.
type Factors[T vec.Number] struct {
	ops        factorOps[T]
	asked      FactorKind
	config     FactorConfig
	inPlace    bool
	rows, cols vec.Layout
	ready      bool
}

// Factor returns the factors of A, which stays as it is. A fault of the matrix is a [PivotError] or
// an [EntryError]; neither it nor running out of memory sticks to the queue.
//
// The blocks of a batch have [LU] factors of their own. If some fail, the factors come together with a
// [BatchError], and solves give NaN in those blocks alone.
func (A *Mat[T]) Factor(kind FactorKind) (*Factors[T], error) {
	return A.FactorWith(kind, FactorConfig{})
}

// FactorWith is [Mat.Factor] with settings.
func (A *Mat[T]) FactorWith(kind FactorKind, config FactorConfig) (*Factors[T], error) {
	return (&Factors[T]{asked: kind, config: config}).begin(A, (*Factors[T]).Refactor)
}

// FactorInPlace is [Mat.Factor] with a dense A's storage taken for the factors, even if it fails. While
// they are in use, A must not be changed or closed, and only [Factors.Packed] says what it holds.
func (A *Mat[T]) FactorInPlace(kind FactorKind) (*Factors[T], error) {
	return (&Factors[T]{asked: kind, inPlace: true}).begin(A, (*Factors[T]).Refactor)
}

// Analyse is the first phase of [Mat.FactorWith] alone: it orders a sparse A and plans its factors, or
// refuses them with a [FactorSizeError]. [Factors.Refactor] then computes them. A's values guide the
// order, but any others in the same pattern may follow.
func (A *Mat[T]) Analyse(kind FactorKind, config FactorConfig) (*Factors[T], error) {
	return (&Factors[T]{asked: kind, config: config}).begin(A, func(F *Factors[T], A *Mat[T]) error { return F.ops.Analyse(A) })
}

func (F *Factors[T]) begin(A *Mat[T], phase func(*Factors[T], *Mat[T]) error) (*Factors[T], error) {
	if F.asked > QR {
		panic(fmt.Sprintf("MatFactor: %d is no kind of factors", F.asked))
	}
	if A.IsSpread() {
		return nil, A.unsupported("be factored; a solver with -pc_type lu gathers it")
	}
	if err := F.suit(A); err != nil {
		return nil, err
	}
	err := phase(F, A)
	if err != nil && !F.ready {
		_ = F.Close()
		return nil, err
	}
	return F, err
}

// suit gives F the ops for A's type, unless it has them.
func (F *Factors[T]) suit(A *Mat[T]) (err error) {
	_, isDense := A.asFull()
	isDense = isDense || F.inPlace
	isBatch := !isDense && F.asked == LU && A.hasSmallBlocks()
	_, wasDense := F.ops.(denseFactors[T])
	_, wasBatch := F.ops.(*batchFactors[T])
	var ops factorOps[T]
	switch {
	case F.ops != nil && wasDense == isDense && wasBatch == isBatch:
		return nil
	case isDense:
		ops = newDenseFactors[T](A.queue, F.asked)
	case isBatch:
		ops = &batchFactors[T]{config: F.config}
	default:
		if ops, err = newSparseFactors[T](A.queue, F.asked, F.config); err != nil {
			return err
		}
	}
	if F.ops != nil {
		A.queue.Outdate()
		err = F.ops.Close()
	}
	F.ops = ops
	return err
}

// Refactor replaces F with the factors of A, of the kind first asked for and in place if they were.
// For a dense matrix or a batch of the same size it allocates nothing. For a sparse one with the same pattern it
// keeps the analysis and the factors' memory.
func (F *Factors[T]) Refactor(A *Mat[T]) error {
	F.rows, F.cols, F.ready = A.rows, A.cols, false
	if err := F.suit(A); err != nil {
		return err
	}
	err := F.ops.Refactor(A, F.inPlace)
	if F.inPlace && !errors.Is(err, ErrUnsupported) {
		A.keepMarks(0)
	}
	_, inPart := errors.AsType[*BatchError](err)
	F.ready = err == nil || inPart
	return err
}

// Kind returns the kind of factors that F holds, which is never [CholeskyOrLDL].
func (F *Factors[T]) Kind() FactorKind { return F.ops.Kind() }

// Rank returns the number of independent columns that the factors found. It is below the full rank only
// for a basic solution by [QR].
func (F *Factors[T]) Rank() int {
	if ranker, ok := F.ops.(interface{ Rank() int }); ok {
		return ranker.Rank()
	}
	return min(F.rows.Global(), F.cols.Global())
}

// String describes F in one line.
func (F *Factors[T]) String() string {
	if !F.ready {
		return "no factors"
	}
	return F.ops.String()
}

// Solve sets x to the solution of Ax = b. x may be b. Like a product, it does not wait for the GPU,
// and can be recorded. Unless the factors are [QR], A must be square.
func (F *Factors[T]) Solve(x, b *vec.Vec[T]) error { return F.solveVector(x, b, dense.Plain) }

// SolveTranspose is [Factors.Solve] for Aᵀx = b.
func (F *Factors[T]) SolveTranspose(x, b *vec.Vec[T]) error {
	return F.solveVector(x, b, dense.Transpose)
}

// SolveAdjoint is [Factors.Solve] for Aᴴx = b.
func (F *Factors[T]) SolveAdjoint(x, b *vec.Vec[T]) error { return F.solveVector(x, b, dense.Adjoint) }

// SolveBlock solves AX = B for dense X and B, which are the same matrix or share no entry. It cannot
// be recorded.
func (F *Factors[T]) SolveBlock(X, B *Mat[T]) error { return F.solveBlock(X, B, dense.Plain) }

// SolveBlockTranspose is [Factors.SolveBlock] for AᵀX = B.
func (F *Factors[T]) SolveBlockTranspose(X, B *Mat[T]) error {
	return F.solveBlock(X, B, dense.Transpose)
}

// SolveBlockAdjoint is [Factors.SolveBlock] for AᴴX = B.
func (F *Factors[T]) SolveBlockAdjoint(X, B *Mat[T]) error { return F.solveBlock(X, B, dense.Adjoint) }

func (F *Factors[T]) solveVector(x, b *vec.Vec[T], op dense.Op) error {
	return F.solve(full.Column(x.Array(), x.Side()), full.Column(b.Array(), b.Side()), op)
}

func (F *Factors[T]) solveBlock(X, B *Mat[T], op dense.Op) error {
	x, b, err := denseSystems(X, B)
	if err != nil {
		return err
	}
	return F.solve(x, b, op)
}

// denseSystems returns a block of solutions that is about to be written, and its right-hand sides.
func denseSystems[T vec.Number](X, B *Mat[T]) (x, b full.Matrix[T], err error) {
	if x, err = X.asDense("hold a block of solutions"); err != nil {
		return x, b, err
	}
	if b, err = B.asDense("be a block of right-hand sides"); err == nil {
		X.keepMarks(0)
	}
	return x, b, err
}

func (F *Factors[T]) solve(x, b full.Matrix[T], op dense.Op) error {
	const event = "MatSolve"
	if err := F.check(event, F.Kind() != QR); err != nil {
		return err
	}
	rows, cols := F.rows.Local(), F.cols.Local()
	if op != dense.Plain {
		rows, cols = cols, rows
	}
	mustSuit(event, rows, cols, x, b)
	return F.ops.Solve(x, b, op)
}

// mustSuit panics unless x and b can be the solutions and right-hand sides of a system of that size.
func mustSuit[T vec.Number](event string, rows, cols int, x, b full.Matrix[T]) {
	switch {
	case b.Rows != rows || x.Rows != cols || x.Cols != b.Cols:
		panic(fmt.Sprintf("%s: a %d × %d system cannot take %d × %d right-hand sides to %d × %d solutions", event, rows, cols, b.Rows, b.Cols, x.Rows, x.Cols))
	case !x.Same(b) && x.Overlaps(b):
		panic(event + ": the destination overlaps the right-hand side in part")
	}
}

// check returns an error if there are no factors, and panics if they must be square and are not.
func (F *Factors[T]) check(event string, square bool) error {
	if !F.ready {
		return fault.Errorf("%s: %w", event, ErrNotFactored)
	}
	if square && F.rows != F.cols {
		panic(fmt.Sprintf("%s: the %v factors are those of a %d × %d matrix, which is not square", event, F.Kind(), F.rows.Local(), F.cols.Local()))
	}
	return nil
}

// Inverse sets the dense matrix X to A⁻¹.
func (F *Factors[T]) Inverse(X *Mat[T]) error {
	const event = "MatInverse"
	x, err := X.asDense("hold an inverse")
	if err = cmp.Or(F.check(event, true), err); err != nil {
		return err
	}
	if n := F.rows.Local(); x.Rows != n || x.Cols != n {
		panic(fmt.Sprintf("%s: a %d × %d matrix cannot hold an inverse of order %d", event, x.Rows, x.Cols, n))
	}
	X.keepMarks(0)
	return F.ops.Inverse(x)
}

// LogDet returns the determinant as sign·exp(logAbs), which cannot overflow. sign has modulus 1.
func (F *Factors[T]) LogDet() (logAbs float64, sign T, err error) {
	if err := F.check("MatLogDet", true); err != nil {
		return 0, 0, err
	}
	det, err := F.ops.LogDet()
	return det.LogAbs, num.Narrow[T](det.Phase), err
}

// Inertia counts the eigenvalues of a Hermitian or real symmetric A by their sign. It is
// [ErrUnsupported] unless [Factors.Kind] is [Cholesky] or [LDL].
func (F *Factors[T]) Inertia() (Inertia, error) {
	if err := F.check("MatGetInertia", true); err != nil {
		return Inertia{}, err
	}
	inertia, err := F.ops.Inertia()
	return Inertia(inertia), err
}

// Condition estimates the condition number ‖A‖₁·‖A⁻¹‖₁ from at most ten solves. The estimate is
// from below, and nearly always within a factor of 3.
func (F *Factors[T]) Condition() (float64, error) {
	if err := F.check("MatCondition", true); err != nil {
		return 0, err
	}
	return F.ops.Condition()
}

// Close releases F's memory now. A later Refactor takes it again.
func (F *Factors[T]) Close() error {
	F.ready = false
	return F.ops.Close()
}
