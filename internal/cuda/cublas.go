package cuda

import (
	"cmp"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/num"
)

// An Operation is a cublasOperation_t.
type Operation uintptr

// The operations. For real types Adjoint is Transpose.
const (
	Plain Operation = iota
	Transpose
	Adjoint
)

const (
	fillLower   = 0
	fillUpper   = 1
	sideLeft    = 0
	diagNonUnit = 0
	diagUnit    = 1

	// blasWorkspace is the size that NVIDIA recommends for Hopper, and more than older GPUs need.
	blasWorkspace = 32 << 20
)

// A Matrix is a column-major matrix on the device. It is not empty, its numbers fit 32 bits, and
// Stride ≥ Rows.
type Matrix[T num.Number] struct {
	At                 accel.Pointer
	Rows, Cols, Stride int
}

// A Vector is a run of elements on the device, Stride apart.
type Vector struct {
	At     accel.Pointer
	Stride int
}

// from returns the block of m from entry (i, j) on.
func (m Matrix[T]) from(i, j int) Matrix[T] {
	return Matrix[T]{m.At + accel.Pointer((i+j*m.Stride)*num.KindOf[T]().Size()), m.Rows - i, m.Cols - j, m.Stride}
}

// typed returns the name of a routine for T.
func typed[T num.Number](library, routine string) string {
	kind := num.KindOf[T]()
	return library + "SDCZ"[kind:kind+1] + routine
}

// adjoint returns the one name for Aᴴ that every routine accepts for T.
func adjoint[T num.Number]() Operation {
	if num.KindOf[T]().IsComplex() {
		return Adjoint
	}
	return Transpose
}

// BLAS is a cuBLAS handle. It keeps the defaults under which results have the same bits on every
// run: no atomics and no reduced precision. Its methods need the context current.
type BLAS struct {
	lib, driver    *Library
	handle, stream uintptr
	// With a workspace of its own, cuBLAS allocates nothing inside a graph.
	workspace uintptr
	// scalars is α and β. An allocation of this size has the alignment of cuDoubleComplex.
	scalars *[2]complex128
}

// NewBLAS makes a handle.
func NewBLAS(lib, driver *Library) (*BLAS, error) {
	b := &BLAS{lib: lib, driver: driver, scalars: new([2]complex128)}
	if err := lib.Do("cublasCreate_v2", uintptr(unsafe.Pointer(&b.handle))); err != nil {
		return nil, err
	}
	if err := driver.Do("cuMemAlloc_v2", uintptr(unsafe.Pointer(&b.workspace)), blasWorkspace); err != nil {
		_ = lib.destroyHandle("cublasDestroy_v2", b.handle)
		return nil, err
	}
	return b, nil
}

// Close releases the handle.
func (b *BLAS) Close() error {
	return cmp.Or(b.lib.destroyHandle("cublasDestroy_v2", b.handle), b.driver.Do("cuMemFree_v2", b.workspace))
}

// SetStream says where the next calls start their work.
func (b *BLAS) SetStream(stream uintptr) error {
	if stream == b.stream {
		return nil
	}
	// A new stream makes cuBLAS forget its workspace.
	err := cmp.Or(b.lib.Do("cublasSetStream_v2", b.handle, stream), b.lib.Do("cublasSetWorkspace_v2", b.handle, b.workspace, blasWorkspace))
	if err == nil {
		b.stream = stream
	}
	return err
}

// coefficients returns host addresses that hold α and β. cuBLAS has read them when a call returns.
func coefficients[T num.Number](b *BLAS, alpha, beta T) (alphaAt, betaAt uintptr) {
	if beta == 0 {
		beta = 0 // cuBLAS goes by the bits, and reads its output if a part is −0
	}
	first, second := unsafe.Pointer(&b.scalars[0]), unsafe.Pointer(&b.scalars[1])
	*(*T)(first), *(*T)(second) = alpha, beta
	return uintptr(first), uintptr(second)
}

// Gemm starts C = α·opA(A)·opB(B) + β·C. If β is zero C is not read.
func Gemm[T num.Number](b *BLAS, C Matrix[T], alpha T, A Matrix[T], opA Operation, B Matrix[T], opB Operation, beta T) error {
	inner := A.Cols
	if opA != Plain {
		inner = A.Rows
	}
	alphaAt, betaAt := coefficients(b, alpha, beta)
	return b.lib.Do(typed[T]("cublas", "gemm_v2"), b.handle, uintptr(opA), uintptr(opB), uintptr(C.Rows), uintptr(C.Cols), uintptr(inner),
		alphaAt, uintptr(A.At), uintptr(A.Stride), uintptr(B.At), uintptr(B.Stride), betaAt, uintptr(C.At), uintptr(C.Stride))
}

// Gemv starts y = α·op(A)·x + β·y. If β is zero y is not read.
func Gemv[T num.Number](b *BLAS, y Vector, alpha T, A Matrix[T], op Operation, x Vector, beta T) error {
	alphaAt, betaAt := coefficients(b, alpha, beta)
	return b.lib.Do(typed[T]("cublas", "gemv_v2"), b.handle, uintptr(op), uintptr(A.Rows), uintptr(A.Cols),
		alphaAt, uintptr(A.At), uintptr(A.Stride), uintptr(x.At), uintptr(x.Stride), betaAt, uintptr(y.At), uintptr(y.Stride))
}

// A Triangle is the part of a matrix that a solve uses. The zero value is the upper, with its diagonal.
type Triangle struct{ Lower, Unit bool }

// SolveTriangle starts to solve op(R)·X = B in the first rows of B, where R is a triangle of a matrix
// that is not wide.
func SolveTriangle[T num.Number](b *BLAS, B, R Matrix[T], part Triangle, op Operation) error {
	var fill, diag uintptr = fillUpper, diagNonUnit
	if part.Lower {
		fill = fillLower
	}
	if part.Unit {
		diag = diagUnit
	}
	if B.Cols == 1 {
		return b.lib.Do(typed[T]("cublas", "trsv_v2"), b.handle, fill, uintptr(op), diag, uintptr(R.Cols),
			uintptr(R.At), uintptr(R.Stride), uintptr(B.At), 1)
	}
	one, _ := coefficients[T](b, 1, 0)
	return b.lib.Do(typed[T]("cublas", "trsm_v2"), b.handle, sideLeft, fill, uintptr(op), diag, uintptr(R.Cols), uintptr(B.Cols),
		one, uintptr(R.At), uintptr(R.Stride), uintptr(B.At), uintptr(B.Stride))
}
