package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// As returns a copy of A stored as config says. To copy into a matrix that exists, see [Mat.Copy].
//
// A batch takes the union of its blocks' patterns, and refuses a nonzero entry outside them.
func (A *Mat[T]) As(config Config) (B *Mat[T], err error) {
	config.BlockSize = cmp.Or(config.BlockSize, A.config.BlockSize)
	defer A.queue.Begin("MatConvertType").End()
	if A.IsSpread() {
		B, err = A.spreadAs(config)
	} else {
		B, err = A.localAs(config)
	}
	if err == nil {
		B.marks, B.spaces, B.fields = A.Marks(), A.spaces, A.fields
	}
	return B, err
}

func (A *Mat[T]) localAs(config Config) (B *Mat[T], err error) {
	c, err := choose[T](A.queue, config, repaysGPU(A.rows.Local(), A.Nonzeros(), nil))
	if err != nil {
		return nil, err
	}
	if c.construct == nil {
		err = A.read(func(m *store.Matrix[T]) (err error) {
			B, err = convertStore(m, c)
			return err
		})
		return B, err
	}
	a, err := A.ToCSR()
	if err != nil {
		return nil, err
	}
	return construct(A.queue, a, c.config)
}

func convertStore[T vec.Number](m *store.Matrix[T], c choice[T]) (*Mat[T], error) {
	converted, err := m.Convert(c.format, c.side)
	if err != nil {
		return nil, err
	}
	return fromStore(converted, c), nil
}

// Convert changes how A is stored. Solvers and the views from T and H go on working; other views and
// wrapped arrays are let go. If it fails, A is as it was.
func (A *Mat[T]) Convert(config Config) error {
	if A.parent != nil {
		return A.unsupported("be converted in place, since it is a view")
	}
	B, err := A.As(config)
	if err != nil {
		return err
	}
	return A.become(B)
}

// become gives A the storage of B, which has its size and is then forgotten.
func (A *Mat[T]) become(B *Mat[T]) error {
	A.eachTurned(func(view *Mat[T]) { view.changes = view.Version() + view.PatternVersion() + 1 })
	old, wasStored := A.ops.(*stored[T])
	if next, ok := B.ops.(*stored[T]); ok && wasStored {
		next.Fixed = old.Fixed
	}
	err := A.Close()
	A.ops, A.typeName, A.config, A.vecSide = B.ops, B.typeName, B.config, B.vecSide
	for _, view := range A.turned {
		if view != nil {
			view.follow()
		}
	}
	A.queue.Outdate()
	return err
}

// Duplicate returns a copy of A, of the same type.
func (A *Mat[T]) Duplicate() (*Mat[T], error) {
	return A.alike(A.As)
}

// Like returns a matrix of A's type and pattern whose entries are 0.
func (A *Mat[T]) Like() (*Mat[T], error) {
	B, err := A.Duplicate()
	if err != nil {
		return nil, err
	}
	B.marks, B.spaces = 0, [3]*NullSpace[T]{}
	if err := B.Zero(); err != nil {
		return nil, cmp.Or(err, B.Close())
	}
	return B, nil
}

// Transposed returns Aᵀ as a new matrix of A's type. For a view, see [Mat.T].
func (A *Mat[T]) Transposed() (*Mat[T], error) {
	return A.alike(A.T().As)
}

// Submatrix returns the entries in the given rows and columns, in that order, as a new matrix of A's
// type. No index may repeat. A bsr result whose size does not divide into blocks has blocks of one.
func (A *Mat[T]) Submatrix(rows, cols []int) (*Mat[T], error) {
	if A.IsSpread() {
		return nil, A.unsupported("give a submatrix by global indices; see Select")
	}
	rowList, rowErr := indexList(A.queue, "row", rows, A.rows.Local(), false)
	colList, colErr := indexList(A.queue, "column", cols, A.cols.Local(), false)
	defer device.Close(rowList, colList)
	if err := cmp.Or(rowErr, colErr); err != nil {
		return nil, err
	}
	return A.alike(func(config Config) (B *Mat[T], err error) {
		if size := A.BlockSize(); A.BatchLen() == 0 && (len(rows)%size != 0 || len(cols)%size != 0) {
			config.BlockSize = 0
		}
		c, err := choose[T](A.queue, config, false)
		if err != nil {
			return nil, err
		}
		if o, ok := A.ops.(*stored[T]); ok && o.Side() == o.Home && c.construct == nil && c.format == (store.Format{Kind: store.Compressed}) {
			return A.rowsOf(rowList, colList, c)
		}
		err = A.read(func(m *store.Matrix[T]) error {
			part, err := m.Submatrix(c.format, rowList, colList)
			if err != nil {
				return err
			}
			if B = fromStore(part, c); c.construct != nil {
				defer B.Close()
				B, err = B.As(config)
			}
			return err
		})
		return B, err
	})
}

// rowsOf is Submatrix for compressed rows, which it takes one by one and does not sort again.
func (A *Mat[T]) rowsOf(rows, cols *device.Array[int32], c choice[T]) (*Mat[T], error) {
	a, err := A.currentRows("give a submatrix")
	if err != nil {
		return nil, err
	}
	list := csr.OneList(cols, a.Cols, a.Side)
	defer list.Close()
	plan, part, err := selectRows(a, rows, csr.Window{Lists: list, Hi: cols.Len()})
	if err != nil {
		return nil, err
	}
	csr.Sum(plan, part.Values, a.Values, csr.SumSet, a.Side)
	return fromStore(part, c), plan.CloseSources()
}

// alike has create make a matrix with A's settings, and binds it if A is bound.
func (A *Mat[T]) alike(create func(Config) (*Mat[T], error)) (*Mat[T], error) {
	config := A.Config()
	if A.Side() == device.GPU && config.Type == TypeShell {
		config.VecType = vec.SeqCUDA
	}
	B, err := create(config)
	if o, ok := A.ops.(*stored[T]); ok && err == nil && o.Side() != o.Home {
		if err := B.BindToCPU(true); err != nil {
			return nil, cmp.Or(err, B.Close())
		}
	}
	return B, err
}
