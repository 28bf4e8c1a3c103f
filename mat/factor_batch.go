package mat

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/batch"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A BatchError lists the blocks of a batch that have no [LU] factors. Those of the others can be used.
type BatchError struct {
	// Blocks ascend. Causes has the failure of each, at a column of the whole matrix.
	Blocks []int
	Causes []PivotError
}

func (e *BatchError) Error() string {
	return fmt.Sprintf("%d of the blocks cannot be factored; the first is block %d, at %v", len(e.Blocks), e.Blocks[0], &e.Causes[0])
}

// Unwrap returns the first cause.
func (e *BatchError) Unwrap() error { return &e.Causes[0] }

// WithBlocks lends f a batch of square blocks in canonical rows, for Tandem's own packages.
func (A *Mat[T]) WithBlocks(f func(batch.Matrix[T]) error) error {
	o, ok := A.ops.(*stored[T])
	if !ok || o.Kind != store.Batch || o.Rows != o.Cols {
		return A.unsupported(fmt.Sprintf("be solved block by block: that takes square blocks and -mat_type %s or %s", TypeBatchCSR, TypeBatchCSRCUDA))
	}
	m, release, err := o.PlainBatch()
	if err != nil {
		return err
	}
	defer release()
	return f(batch.Matrix[T]{Matrix: &csr.Matrix[T]{Pattern: m.Pattern, Values: m.Values, Side: m.Side()}, Count: A.BatchLen()})
}

// loneOrder is the largest order at which a batch of one block is still factored as a dense one.
const loneOrder = 128

// hasSmallBlocks reports whether A is a batch whose blocks are best factored as dense ones.
func (A *Mat[T]) hasSmallBlocks() bool {
	rows, cols := A.Dims()
	count := A.BatchLen()
	return rows == cols && rows > 0 && (count == 1 && rows <= loneOrder || count > 1 && rows/count <= batch.MaxOrder)
}

// batchFactors is the ops table of the LU factors of a batch, on either side.
type batchFactors[T vec.Number] struct {
	config FactorConfig
	lu     *batch.LU[T]
	failed error // a BatchError
}

func (*batchFactors[T]) Kind() FactorKind { return LU }

func (o *batchFactors[T]) String() string {
	return fmt.Sprintf("dense LU factors of %d blocks of order %d", o.lu.Count, o.lu.Order)
}

func (o *batchFactors[T]) Analyse(A *Mat[T]) error {
	rows, _ := A.Dims()
	if needed := rows * (rows/A.BatchLen()*num.KindOf[T]().Size() + 4); o.config.MaxBytes > 0 && needed > o.config.MaxBytes {
		return fault.Trace(&FactorSizeError{needed, o.config.MaxBytes})
	}
	return nil
}

func (o *batchFactors[T]) Refactor(A *Mat[T], _ bool) error {
	if err := o.Analyse(A); err != nil {
		return err
	}
	return A.WithBlocks(func(a batch.Matrix[T]) (err error) {
		if o.lu, err = batch.Refactor(o.lu, a, o.config.ZeroPivot); err != nil {
			return err
		}
		faults, err := o.lu.Faults()
		if o.failed = nil; len(faults) > 0 {
			o.failed = fault.Trace(batchError(faults, a.Rows))
		}
		return cmp.Or(err, o.failed)
	})
}

func batchError(faults []batch.Fault, order int) *BatchError {
	e, notFinite := &BatchError{}, pivotCause(dense.ErrNotFinite)
	for _, f := range faults {
		cause := PivotError{Index: f.Block*order + f.Column, Axis: AtColumn, Err: ErrSingular}
		if f.NotFinite {
			cause.Err = notFinite
		}
		e.Blocks, e.Causes = append(e.Blocks, f.Block), append(e.Causes, cause)
	}
	return e
}

func (o *batchFactors[T]) Solve(x, b full.Matrix[T], op dense.Op) error {
	o.lu.Solve(x.Vectors(), b.Vectors(), op)
	return x.Values.Queue().Err()
}

func (o *batchFactors[T]) Inverse(x full.Matrix[T]) error {
	if err := cmp.Or(o.failed, device.Reserve(x.Side, x.Values)); err != nil {
		return err
	}
	full.SetIdentity(x)
	return o.Solve(x, x, dense.Plain)
}

func (o *batchFactors[T]) LogDet() (dense.LogDet, error) {
	if o.failed != nil {
		return dense.LogDet{}, o.failed
	}
	return o.lu.LogDet()
}

func (*batchFactors[T]) Inertia() (dense.Inertia, error) {
	return dense.Inertia{}, fault.Errorf("%w: LU factors do not show the inertia", ErrUnsupported)
}

func (o *batchFactors[T]) Condition() (float64, error) {
	if o.failed != nil {
		return 0, o.failed
	}
	return o.lu.Condition()
}

func (o *batchFactors[T]) Close() error {
	err := o.lu.Close()
	o.lu = nil
	return err
}
