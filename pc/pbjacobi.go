package pc

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/diagonal"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

var errSingularBlock = fmt.Errorf("the diagonal block that starts there has no inverse: %w, or needs another -pc_type", mat.ErrSingular)

// pbjacobi is M = the diagonal blocks of A, of the size that -mat_block_size gives. Storage: their
// inverses as a sparse matrix, and its packed copy.
type pbjacobi[T vec.Number] struct {
	size    int
	inverse *mat.Mat[T]
	values  *device.Array[T]
}

func newPBJacobi[T vec.Number](Config) Ops[T] { return &pbjacobi[T]{} }

func (*pbjacobi[T]) Queued() {}

func (p *pbjacobi[T]) String() string {
	if p.inverse == nil {
		return "not set up"
	}
	return fmt.Sprintf("blocks of %d", p.size)
}

func (p *pbjacobi[T]) SetUp(A *mat.Mat[T]) error {
	return withRows(A, func(a *csr.Matrix[T]) error {
		if size := max(1, A.BlockSize()); p.inverse == nil || p.size != size || p.inverse.Side() != a.Side {
			_ = p.Close()
			blocks, err := diagonal.NewBlocks[T](a.Queue(), a.Side, a.Rows, size)
			if err != nil {
				return err
			}
			if p.inverse, err = matrixOf(blocks); err != nil {
				return cmp.Or(err, blocks.Close())
			}
			p.size, p.values = size, blocks.Values
		}
		switch row, err := diagonal.InvertBlocks(p.values, a, p.size); {
		case err != nil:
			return err
		case row >= 0:
			return cmp.Or(A.CheckFinite(), fault.Trace(&mat.PivotError{Index: row, Axis: mat.AtRow, Err: errSingularBlock}))
		}
		return p.inverse.SetUp()
	})
}

func (p *pbjacobi[T]) Apply(z, r *vec.Vec[T]) error {
	p.inverse.Apply(z, r)
	return nil
}

func (p *pbjacobi[T]) SetUpAdjoint() error { return p.inverse.H().SetUp() }

func (p *pbjacobi[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	p.inverse.H().Apply(z, r)
	return nil
}

func (p *pbjacobi[T]) Close() (err error) {
	if p.inverse != nil {
		err, p.inverse = p.inverse.Close(), nil
	}
	return err
}
