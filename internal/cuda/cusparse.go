package cuda

import (
	"cmp"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/num"
)

const (
	sparseIndex32  = 2
	sparseBaseZero = 0
	sparseRowMajor = 2
	sparseAsItIs   = 0
	// CUSPARSE_SPMV_CSR_ALG2 is the algorithm that gives the same bits on every run.
	sparseRepeatable = 3
)

const real32, real64, pair32, pair64 = 0, 1, 4, 5

// DataType returns the cudaDataType of a scalar type.
func DataType(kind num.Kind) uintptr { return [...]uintptr{real32, real64, pair32, pair64}[kind] }

// Sparse is a cuSPARSE handle. Its methods need the context current.
type Sparse struct {
	*Library
	Handle uintptr
}

// NewSparse makes a handle.
func NewSparse(lib *Library) (*Sparse, error) {
	s := &Sparse{Library: lib}
	return s, lib.Do("cusparseCreate", uintptr(unsafe.Pointer(&s.Handle)))
}

// Close releases the handle.
func (s *Sparse) Close() error { return s.destroyHandle("cusparseDestroy", s.Handle) }

// SparseArrays are a matrix on the device, in compressed rows, columns or rows of blocks.
type SparseArrays struct {
	Kind num.Kind
	// Lines and Places count blocks, if Block is not 0.
	Lines, Places, Indices, Block int
	ByColumns                     bool
	Start, Index, Values          accel.Pointer
}

func (s *Sparse) describe(a SparseArrays) (descriptor uintptr, err error) {
	lines, places, indices := uintptr(a.Lines), uintptr(a.Places), uintptr(a.Indices)
	start, index, values := uintptr(a.Start), uintptr(a.Index), uintptr(a.Values)
	function := "cusparseCreateCsr"
	if a.ByColumns {
		function, lines, places = "cusparseCreateCsc", places, lines
	}
	if a.Block > 0 {
		err = s.Do("cusparseCreateBsr", uintptr(unsafe.Pointer(&descriptor)), lines, places, indices, uintptr(a.Block), uintptr(a.Block),
			start, index, values, sparseIndex32, sparseIndex32, sparseBaseZero, DataType(a.Kind), sparseRowMajor)
	} else {
		err = s.Do(function, uintptr(unsafe.Pointer(&descriptor)), lines, places, indices,
			start, index, values, sparseIndex32, sparseIndex32, sparseBaseZero, DataType(a.Kind))
	}
	return descriptor, err
}

// Lend calls f with the handle, set to stream, and a descriptor of a.
func (s *Sparse) Lend(stream uintptr, a SparseArrays, f func(handle, descriptor uintptr) error) error {
	descriptor, err := s.describe(a)
	if err != nil {
		return err
	}
	defer func() { _ = s.Do("cusparseDestroySpMat", descriptor) }()
	if err := s.Do("cusparseSetStream", s.Handle, stream); err != nil {
		return err
	}
	return f(s.Handle, descriptor)
}

// A SparseMatrix describes CSR arrays on the device to cuSPARSE, and the vectors of a product.
type SparseMatrix[T num.Number] struct {
	*Sparse
	descriptor, x, y uintptr
	// cuSPARSE gets the addresses of these.
	one, zero T
	bytes     int
}

// NewSparseMatrix describes compressed rows that hold at least one entry.
func NewSparseMatrix[T num.Number](s *Sparse, a SparseArrays) (m *SparseMatrix[T], err error) {
	m = &SparseMatrix[T]{Sparse: s, one: 1}
	m.descriptor, err = s.describe(a)
	// The vectors get their addresses at each product; until then any will do.
	if err := cmp.Or(err,
		s.Do("cusparseCreateDnVec", uintptr(unsafe.Pointer(&m.x)), uintptr(a.Places), uintptr(a.Values), DataType(a.Kind)),
		s.Do("cusparseCreateDnVec", uintptr(unsafe.Pointer(&m.y)), uintptr(a.Lines), uintptr(a.Values), DataType(a.Kind)),
	); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// WorkspaceSize returns the bytes that a product needs.
func (m *SparseMatrix[T]) WorkspaceSize() (bytes int, err error) {
	err = m.spmv("cusparseSpMV_bufferSize", uintptr(unsafe.Pointer(&m.bytes)))
	return m.bytes, err
}

// Analyse prepares the workspace for products with the present pattern, where cuSPARSE can.
func (m *SparseMatrix[T]) Analyse(stream uintptr, workspace accel.Pointer) error {
	const function = "cusparseSpMV_preprocess"
	if m.Symbol(function) == 0 {
		return nil
	}
	return cmp.Or(m.Do("cusparseSetStream", m.Handle, stream), m.spmv(function, uintptr(workspace)))
}

// Multiply starts y = Ax.
func (m *SparseMatrix[T]) Multiply(stream uintptr, y, x, workspace accel.Pointer) error {
	if err := cmp.Or(
		m.Do("cusparseSetStream", m.Handle, stream),
		m.Do("cusparseDnVecSetValues", m.x, uintptr(x)),
		m.Do("cusparseDnVecSetValues", m.y, uintptr(y)),
	); err != nil {
		return err
	}
	return m.spmv("cusparseSpMV", uintptr(workspace))
}

func (m *SparseMatrix[T]) spmv(function string, last uintptr) error {
	return m.Do(function, m.Handle, sparseAsItIs, uintptr(unsafe.Pointer(&m.one)), m.descriptor, m.x,
		uintptr(unsafe.Pointer(&m.zero)), m.y, DataType(num.KindOf[T]()), sparseRepeatable, last)
}

// Close releases the descriptors, which are host memory.
func (m *SparseMatrix[T]) Close() {
	for _, vector := range [...]uintptr{m.x, m.y} {
		if vector != 0 {
			_ = m.Do("cusparseDestroyDnVec", vector)
		}
	}
	if m.descriptor != 0 {
		_ = m.Do("cusparseDestroySpMat", m.descriptor)
	}
	m.x, m.y, m.descriptor = 0, 0, 0
}
