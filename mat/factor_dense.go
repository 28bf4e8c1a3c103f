package mat

import (
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// denseFactors is the ops table of the factors of a dense matrix, on either side.
type denseFactors[T vec.Number] struct {
	*full.Factors[T]
	asked FactorKind
}

func newDenseFactors[T vec.Number](q *device.Queue, kind FactorKind) factorOps[T] {
	return denseFactors[T]{full.NewFactors[T](q, frontal.Method(kind)), kind}
}

func (o denseFactors[T]) Kind() FactorKind { return FactorKind(o.Method()) }

func (o denseFactors[T]) String() string {
	switch kind := o.Kind(); {
	case kind == LU && o.asked != LU:
		return "dense LU factors, since cuSOLVER has no LDLᴴ for a complex Hermitian matrix"
	case kind == LDL && !o.IsHermitian():
		return "dense LDLᵀ factors of a complex symmetric matrix"
	case kind == LDL && o.asked != LDL:
		return "dense LDL factors, since the matrix is not positive definite"
	default:
		return fmt.Sprintf("dense %v factors", kind)
	}
}

func (o denseFactors[T]) Refactor(A *Mat[T], inPlace bool) error {
	a, err := A.asDense("be factored in place")
	if err != nil {
		return err
	}
	if a.Rows != a.Cols && o.asked != LU && o.asked != QR {
		panic(fmt.Sprintf("MatFactor: a %d × %d matrix is not square, and has no %v factors", a.Rows, a.Cols, o.asked))
	}
	err = o.Factor(a, inPlace)
	if pivot, ok := errors.AsType[*dense.PivotError](err); ok {
		return fault.Trace(&PivotError{Index: pivot.Index, Err: pivotCause(pivot.Fault)})
	}
	if at, ok := errors.AsType[*full.AsymmetryError](err); ok {
		return asymmetryAt[T](at.Row, at.Col, o.asked)
	}
	return err
}

// Analyse has nothing to do, since dense factors have no pattern.
func (denseFactors[T]) Analyse(*Mat[T]) error { return nil }

func asymmetryAt[T vec.Number](row, col int, kind FactorKind) error {
	cause := fmt.Errorf("it does not match entry (%d, %d): %w", col, row, ErrNotSymmetric)
	if num.KindOf[T]().IsComplex() {
		cause = fmt.Errorf("%w in the sense of %v, which takes A = Aᴴ or, for LDL, A = Aᵀ", cause, kind)
	}
	return fault.Trace(&EntryError{Row: row, Col: col, Err: cause})
}

func pivotCause(cause dense.Fault) error {
	switch cause {
	case dense.ErrSingular:
		return ErrSingular
	case dense.ErrRankDeficient:
		return fmt.Errorf("%w: its rank is not full, up to rounding", ErrSingular)
	case dense.ErrNotPositiveDefinite:
		return ErrNotPositiveDefinite
	default:
		return fmt.Errorf("the matrix or its factor is %w", ErrNotFinite)
	}
}

// Packed holds dense factors as LAPACK's getrf, potrf, sytrf and geqrf leave them, on both sides.
type Packed[T vec.Number] struct {
	// Matrix is a view that must not be changed. It has U or R on and above the diagonal, and L or the
	// reflectors below. The symmetric kinds use the lower triangle alone, diagonal included.
	Matrix *Mat[T]
	// Pivots are those of [LU] or [LDL]. They count from 1, and are negative at a block of order 2.
	Pivots []int32
	// Tau scales the reflectors of [QR]: Q is the product of the I − Tau[j]·v·vᴴ.
	Tau []T
}

// Packed returns the factors themselves, which hold until the next Refactor or Close.
func (F *Factors[T]) Packed() (Packed[T], error) {
	if err := F.check("MatGetFactors", false); err != nil {
		return Packed[T]{}, err
	}
	o, ok := F.ops.(denseFactors[T])
	if !ok {
		return Packed[T]{}, fault.Errorf("%w: %v are not dense", ErrUnsupported, F)
	}
	pivots, err := o.Pivots()
	if err != nil {
		return Packed[T]{}, err
	}
	tau, err := o.Scales()
	m := store.FromFull(o.Packed())
	return Packed[T]{frontOf(m, Config{}, true), pivots, tau}, err
}
