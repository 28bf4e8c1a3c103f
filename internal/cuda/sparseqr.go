package cuda

import (
	"cmp"
	"math"
	"runtime"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fault"
)

// SparseSolver is a handle of sparse cuSOLVER, which is deprecated and may be absent. Its methods need
// the context current.
type SparseSolver struct {
	lib, sparse        *Library
	handle, descriptor uintptr
	infos              map[uintptr]bool
}

// NewSparseSolver makes a handle. cuSPARSE describes its matrices.
func NewSparseSolver(cusolver, cusparse *Library) (*SparseSolver, error) {
	if cusolver.Symbol("cusolverSpXcsrqrAnalysis") == 0 {
		return nil, fault.Errorf("%w: %s no longer has the sparse QR", accel.ErrNoGPU, cusolver.Path)
	}
	s := &SparseSolver{lib: cusolver, sparse: cusparse, infos: map[uintptr]bool{}}
	if err := cusolver.Do("cusolverSpCreate", uintptr(unsafe.Pointer(&s.handle))); err != nil {
		return nil, err
	}
	return s, cusparse.Do("cusparseCreateMatDescr", uintptr(unsafe.Pointer(&s.descriptor)))
}

// Close releases the handle, and all factors that were made with it.
func (s *SparseSolver) Close() (err error) {
	for info := range s.infos {
		err = cmp.Or(err, s.destroy(info))
	}
	return cmp.Or(err, s.sparse.Do("cusparseDestroyMatDescr", s.descriptor), s.lib.destroyHandle("cusolverSpDestroy", s.handle))
}

func (s *SparseSolver) destroy(info uintptr) error {
	if !s.infos[info] {
		return nil
	}
	delete(s.infos, info)
	return s.lib.destroyHandle("cusolverSpDestroyCsrqrInfo", info)
}

// A Reordering is one of cuSOLVER's symmetric orderings.
type Reordering string

// The reorderings.
const (
	SymRCM  Reordering = "symrcm"
	SymAMD  Reordering = "symamd"
	MetisND Reordering = "metisnd"
)

// Reorder returns the row and column that comes k-th, for a square pattern on the host that has entries.
func (s *SparseSolver) Reorder(how Reordering, start, index []int32) ([]int32, error) {
	order, function := make([]int32, len(start)-1), "cusolverSpXcsr"+string(how)+"Host"
	n, entries := uintptr(len(order)), uintptr(len(index))
	if how == MetisND { // which also takes options
		return order, s.lib.Do(function, s.handle, n, entries, s.descriptor,
			uintptr(unsafe.Pointer(&start[0])), uintptr(unsafe.Pointer(&index[0])), 0, uintptr(unsafe.Pointer(&order[0])))
	}
	return order, s.lib.Do(function, s.handle, n, entries, s.descriptor,
		uintptr(unsafe.Pointer(&start[0])), uintptr(unsafe.Pointer(&index[0])), uintptr(unsafe.Pointer(&order[0])))
}

// SparseQR is cuSOLVER's QR factors of a square matrix in compressed rows.
type SparseQR struct {
	*SparseSolver
	a    SparseArrays
	info uintptr
	// Bytes is what the factors will take inside the library, and Workspace what the caller must provide.
	Bytes, Workspace int
	deficient        int32
}

// AnalyseQR plans the factors of arrays that stay where they are.
func (s *SparseSolver) AnalyseQR(stream uintptr, a SparseArrays) (*SparseQR, error) {
	f := &SparseQR{SparseSolver: s, a: a}
	if err := cmp.Or(f.setStream(stream), s.lib.Do("cusolverSpCreateCsrqrInfo", uintptr(unsafe.Pointer(&f.info)))); err != nil {
		return nil, err
	}
	s.infos[f.info] = true
	n, entries := uintptr(a.Lines), uintptr(a.Indices)
	err := s.lib.Do("cusolverSpXcsrqrAnalysis", s.handle, n, n, entries, s.descriptor, uintptr(a.Start), uintptr(a.Index), f.info)
	if err == nil {
		err = s.lib.Do(f.typed("BufferInfo"), s.handle, n, n, entries, s.descriptor, uintptr(a.Values), uintptr(a.Start), uintptr(a.Index), f.info,
			uintptr(unsafe.Pointer(&f.Bytes)), uintptr(unsafe.Pointer(&f.Workspace)))
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (f *SparseQR) typed(routine string) string {
	return "cusolverSp" + "SDCZ"[f.a.Kind:f.a.Kind+1] + "csrqr" + routine
}

func (f *SparseQR) setStream(stream uintptr) error {
	return f.lib.Do("cusolverSpSetStream", f.handle, stream)
}

// withReal calls a routine that takes one scalar by value, beside its integers and pointers.
func (f *SparseQR) withReal(routine string, x float64, args [9]uintptr) error {
	if f.a.Kind.IsSingle() { // in the low half of its register
		x = math.Float64frombits(uint64(math.Float32bits(float32(x))))
	}
	result, err := f.lib.InvokeWithReal(f.typed(routine), x, args)
	return f.lib.check(f.typed(routine), result, err)
}

// Factor factors the present values. It returns the first column whose pivot is no larger than
// tolerance, or −1.
func (f *SparseQR) Factor(stream uintptr, workspace accel.Pointer, tolerance float64) (deficient int, err error) {
	a, n := f.a, uintptr(f.a.Lines)
	if err := cmp.Or(
		f.setStream(stream),
		f.withReal("Setup", 0, [...]uintptr{f.handle, n, n, uintptr(a.Indices), f.descriptor, uintptr(a.Values), uintptr(a.Start), uintptr(a.Index), f.info}),
	); err != nil {
		return 0, err
	}
	if err := f.lib.Do(f.typed("Factor"), f.handle, n, n, uintptr(a.Indices), 0, 0, f.info, uintptr(workspace)); err != nil {
		return 0, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(f)
	err = f.withReal("ZeroPivot", tolerance, [9]uintptr{f.handle, f.info, uintptr(unsafe.Pointer(&f.deficient))})
	return int(f.deficient), err
}

// Solve starts to set x to the solution for b, which it overwrites.
func (f *SparseQR) Solve(stream uintptr, x, b, workspace accel.Pointer) error {
	n := uintptr(f.a.Lines)
	return cmp.Or(f.setStream(stream), f.lib.Do(f.typed("Solve"), f.handle, n, n, uintptr(b), uintptr(x), f.info, uintptr(workspace)))
}

// Close releases the factors.
func (f *SparseQR) Close() error { return f.destroy(f.info) }
