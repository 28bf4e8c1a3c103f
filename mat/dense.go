package mat

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// An Order says which lines of a dense matrix are contiguous: its columns or its rows.
type Order uint8

// The orders. ColumnMajor is that of cuSOLVER and Fortran, and RowMajor that of gonum and C.
const (
	ColumnMajor Order = iota
	RowMajor
)

// Dense holds a matrix as a plain host array.
type Dense[T vec.Number] struct {
	Rows, Cols int
	// Stride is the leading dimension: the distance from the start of one line to the next. 0 stands
	// for the length of a line. The padding between lines keeps its values.
	Stride int
	Order  Order
	Values []T
}

// DeviceDense is [Dense] in the GPU's memory.
type DeviceDense struct {
	Rows, Cols, Stride int
	Order              Order
	Values             device.Pointer
}

// At returns entry (i, j).
func (a Dense[T]) At(i, j int) T { return a.Values[a.index(i, j)] }

// Set sets entry (i, j).
func (a Dense[T]) Set(i, j int, v T) { a.Values[a.index(i, j)] = v }

// T returns a view of the transpose.
func (a Dense[T]) T() Dense[T] {
	return Dense[T]{a.Cols, a.Rows, a.Stride, a.Order ^ RowMajor, a.Values}
}

func (a Dense[T]) index(i, j int) int {
	if uint(i) >= uint(a.Rows) || uint(j) >= uint(a.Cols) {
		panic(fmt.Sprintf("mat.Dense: entry (%d, %d) is outside a %d × %d matrix", i, j, a.Rows, a.Cols))
	}
	if a.Order == RowMajor {
		return i*cmp.Or(a.Stride, a.Cols) + j
	}
	return i + j*cmp.Or(a.Stride, a.Rows)
}

func (a Dense[T]) lines() (count, length, stride int) {
	if a.Order == RowMajor {
		return a.Rows, a.Cols, cmp.Or(a.Stride, a.Cols)
	}
	return a.Cols, a.Rows, cmp.Or(a.Stride, a.Rows)
}

// span returns the number of values from the first entry to the last.
func (a Dense[T]) span() (int, error) {
	switch count, length, stride := a.lines(); {
	case count < 0 || length < 0 || stride < length || a.Order > RowMajor:
		return 0, fault.Errorf("%w: a dense %d × %d matrix with stride %d and order %d", ErrInvalid, a.Rows, a.Cols, a.Stride, a.Order)
	case max(count, stride) > math.MaxInt32 || (count-1)*stride+length > math.MaxInt32:
		return 0, fault.Errorf("%w: a dense %d × %d matrix with stride %d spans more than %d values", ErrTooLarge, a.Rows, a.Cols, stride, math.MaxInt32)
	case count == 0 || length == 0:
		return 0, nil
	default:
		return (count-1)*stride + length, nil
	}
}

// spanned returns the values from the first entry to the last.
func (a Dense[T]) spanned() ([]T, error) {
	n, err := a.span()
	if err == nil && len(a.Values) < n {
		err = fault.Errorf("%w: a dense %d × %d matrix with stride %d takes %d values, not %d", ErrInvalid, a.Rows, a.Cols, a.Stride, n, len(a.Values))
	}
	if err != nil {
		return nil, err
	}
	return a.Values[:n], nil
}

func (a Dense[T]) host() dense.Matrix[T] {
	if a.Order == RowMajor {
		return a.T().host().T()
	}
	return dense.Matrix[T]{Data: a.Values, Rows: a.Rows, Cols: a.Cols, RowStride: 1, ColStride: cmp.Or(a.Stride, a.Rows)}
}

// over returns a's shape over an array.
func (a Dense[T]) over(values *device.Array[T]) full.Matrix[T] {
	_, _, stride := a.lines()
	return full.Matrix[T]{Rows: a.Rows, Cols: a.Cols, Stride: stride, ByColumns: a.Order == ColumnMajor, Values: values}
}

const denseValues = "dense matrix"

// NewDense returns a matrix of zeros, of the type and order that the options say; see [FromDense].
func NewDense[T vec.Number](q *device.Queue, rows, cols int, db *options.DB) (*Mat[T], error) {
	config, err := Configure[T](q, db)
	if err != nil {
		return nil, err
	}
	a := Dense[T]{Rows: rows, Cols: cols}
	if config.RowMajor {
		a.Order = RowMajor
	}
	return FromDenseWith(q, a, config)
}

// FromDense returns the matrix that a describes, of the type that the options say, which by default
// is a dense one. A dense type keeps a's order and stride and takes the values over without a copy,
// so the caller must not use them again. With nil values the matrix is zero.
func FromDense[T vec.Number](q *device.Queue, a Dense[T], db *options.DB) (*Mat[T], error) {
	config, err := Configure[T](q, db)
	if err != nil {
		return nil, err
	}
	return FromDenseWith(q, a, config)
}

// FromDenseWith is [FromDense] with settings in Go.
func FromDenseWith[T vec.Number](q *device.Queue, a Dense[T], config Config) (*Mat[T], error) {
	n, err := a.span()
	if err != nil {
		return nil, err
	}
	values := device.NewArray[T](q, n, denseValues)
	if a.Values != nil {
		spanned, err := a.spanned()
		if err != nil {
			return nil, err
		}
		values = device.Adopt(q, spanned, denseValues)
	}
	return constructDense(a.over(values), config)
}

// WrapDense returns a dense matrix on a's values, which stay the caller's; see [device.Wrap]. On the
// GPU the padding travels with the entries, so it too is Tandem's until the matrix is closed: to
// work on several blocks of one array, wrap it whole and take [Mat.Block].
func WrapDense[T vec.Number](q *device.Queue, a Dense[T], access device.Access, config Config) (*Mat[T], error) {
	spanned, err := a.spanned()
	if err = cmp.Or(err, mustStayDense[T](q, config)); err != nil {
		return nil, err
	}
	return constructDense(a.over(device.Wrap(q, spanned, access, denseValues)), config)
}

// WrapDenseDevice is [WrapDense] for device memory; see [device.WrapDevice]. The default type is
// [TypeDenseCUDA].
func WrapDenseDevice[T vec.Number](q *device.Queue, a DeviceDense, access device.Access, config Config) (*Mat[T], error) {
	shape := Dense[T]{Rows: a.Rows, Cols: a.Cols, Stride: a.Stride, Order: a.Order}
	n, err := shape.span()
	if err = cmp.Or(err, mustStayDense[T](q, config)); err != nil {
		return nil, err
	}
	values, err := device.WrapDevice[T](q, a.Values, n, access, denseValues)
	if err != nil {
		return nil, err
	}
	if cmp.Or(config.Type, TypeAuto) == TypeAuto {
		config.Type = TypeDenseCUDA
	}
	return constructDense(shape.over(values), config)
}

// mustStayDense refuses a type that could not work on the caller's memory.
func mustStayDense[T vec.Number](q *device.Queue, config Config) error {
	entry, err := types[T](q).Find(cmp.Or(config.Type, TypeAuto))
	if err == nil && entry.Name != TypeAuto && entry.Value.format.Kind != store.Dense {
		return fault.Errorf("%w: a matrix of type %s cannot be stored in a dense array", ErrUnsupported, entry.Name)
	}
	return err
}

// constructDense returns a matrix with a's entries, and closes a's array unless that holds them.
func constructDense[T vec.Number](a full.Matrix[T], config Config) (*Mat[T], error) {
	q := a.Values.Queue()
	if cmp.Or(config.Type, TypeAuto) == TypeAuto {
		if config.Type = TypeDense; autoType(q, a.Rows*a.Cols >= manyEntries) != TypeCSR {
			config.Type = TypeDenseCUDA
		}
	}
	c, err := choose[T](q, config, false)
	if a.Side = cmp.Or(c.side, device.CPU); err == nil {
		err = a.Values.Reserve(a.Side)
	}
	if err != nil {
		return nil, cmp.Or(err, a.Values.Close())
	}
	A := fromStore(store.FromFull(a), c)
	if c.format.Kind == store.Dense {
		return A, nil
	}
	defer A.Close()
	return A.As(c.config)
}

// asDense returns A's storage, or an error that says what only a dense type can do.
func (A *Mat[T]) asDense(what string) (full.Matrix[T], error) {
	a, ok := A.asFull()
	if !ok {
		return a, fault.Errorf("%w: a matrix of type %s cannot %s: that takes a dense type, -mat_type %s or %s, and no view of a triangle",
			ErrUnsupported, A.typeName, what, TypeDense, TypeDenseCUDA)
	}
	return a, nil
}
