package device

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Number is the set of scalar types: float32, float64, complex64 and complex128.
type Number = num.Number

// Element is the set of types that an array can hold.
type Element interface {
	Number | uint8 | int32 | int64
}

// A Pointer is an address in device memory.
type Pointer = accel.Pointer

// An Array is a run of elements with a copy on the host and one on the GPU. One that is not closed
// gives its device memory back some time after it becomes garbage.
type Array[T Element] struct {
	storage   *storage
	offset, n int // in elements
}

func sizeOf[T Element]() int { return int(unsafe.Sizeof(*new(T))) }

// NewArray returns n zeros, with no memory behind them yet. what names the data in errors and in
// the log.
func NewArray[T Element](q *Queue, n int, what string) *Array[T] {
	if n < 0 {
		panic(fmt.Sprintf("device.NewArray: %s has length %d", what, n))
	}
	return &Array[T]{storage: newStorage(q, what, n*sizeOf[T]()), n: n}
}

// Adopt returns an array whose host copy is values, which the caller gives up.
func Adopt[T Element](q *Queue, values []T, what string) *Array[T] {
	a := NewArray[T](q, len(values), what)
	a.storage.Host = num.Cast[byte](values)
	_ = a.storage.transition(CPU, write, "") // fails only on a closed queue, which any use reports
	return a
}

// NewLargeArray is [NewArray] for what is about to be filled. Close gives the host's memory to the next
// such array, or its pages back to the system, so nothing may hold that memory afterwards.
func NewLargeArray[T Element](q *Queue, n int, what string) *Array[T] {
	a := NewArray[T](q, n, what)
	a.DiscardOnClose()
	return a
}

// DiscardOnClose has Close treat the array as one from [NewLargeArray].
func (a *Array[T]) DiscardOnClose() {
	if s := a.storage; !s.large {
		s.large = true
		s.queue.largeBytes += len(s.Host)
	}
}

// Take closes the array, and returns the host's copy of its elements for the caller to keep.
func (a *Array[T]) Take() (values []T, err error) {
	err = a.Read(func(current []T) { values = current })
	if s := a.storage; s.large {
		s.large = false
		s.queue.largeBytes -= len(s.Host)
	}
	return values, cmp.Or(err, a.Close())
}

// Access says how the owner of wrapped memory writes to it.
type Access uint8

const (
	// Direct memory may be read and written whenever the caller's code runs. Work that uses it starts
	// at once, what is written on the other side is copied back at once, and nothing that is derived
	// from it is kept from one call to the next.
	Direct Access = iota
	// Scoped memory is written only inside the array's scopes.
	Scoped
)

// Wrap returns an array whose host copy is values, which stay the caller's. They are up to date
// inside a host scope, after work on the host, and after Close.
func Wrap[T Element](q *Queue, values []T, access Access, what string) *Array[T] {
	a := Adopt(q, values, what)
	a.storage.callers, a.storage.volatile = CPU, access == Direct
	q.wrapped[a.storage] = true
	return a
}

// WrapDevice returns an array whose device copy is the n elements at p, which stay the caller's.
// The caller's kernels must run on the queue's stream, or be ordered with it.
func WrapDevice[T Element](q *Queue, p Pointer, n int, access Access, what string) (*Array[T], error) {
	if err := q.OpenGPU(); err != nil {
		return nil, err
	}
	if p == 0 && n > 0 || int(p)%sizeOf[T]() != 0 {
		panic(fmt.Sprintf("device.WrapDevice: %s at %#x is not an address aligned to %d bytes", what, p, sizeOf[T]()))
	}
	a := NewArray[T](q, n, what)
	if n == 0 {
		return a, nil
	}
	s := a.storage
	s.Address, s.callers, s.volatile = p, GPU, access == Direct
	q.wrapped[s] = true
	return a, s.transition(GPU, write, "")
}

// Len returns the number of elements.
func (a *Array[T]) Len() int { return a.n }

// Queue returns the queue that the array was made on.
func (a *Array[T]) Queue() *Queue { return a.storage.queue }

// Slice returns a view of elements lo to hi. It shares the array's memory and mask.
func (a *Array[T]) Slice(lo, hi int) *Array[T] {
	if lo < 0 || hi < lo || hi > a.n {
		panic(fmt.Sprintf("device.Array.Slice: [%d:%d] of %d elements", lo, hi, a.n))
	}
	return &Array[T]{a.storage, a.offset + lo, hi - lo}
}

// Longer returns a view that goes on for more elements, which the array that a is a view of must have.
func (a *Array[T]) Longer(more int) *Array[T] {
	whole := Array[T]{storage: a.storage, n: a.storage.size / sizeOf[T]()}
	return whole.Slice(a.offset, a.offset+a.n+more)
}

// Overlaps reports whether two arrays share an element.
func (a *Array[T]) Overlaps(b *Array[T]) bool {
	return a.storage == b.storage && a.offset < b.offset+b.n && b.offset < a.offset+a.n
}

// Span returns the array as an operand of [Queue.Enqueue].
func (a *Array[T]) Span() fuse.Span {
	return fuse.Span{Buffer: &a.storage.Buffer, Offset: a.offset * sizeOf[T](), Size: a.n * sizeOf[T]()}
}

// Mask returns which copies are current, once the work so far is done.
func (a *Array[T]) Mask() Mask {
	a.settle()
	return a.storage.mask
}

// Version returns a number that grows whenever the elements may have changed.
func (a *Array[T]) Version() uint64 {
	a.settle()
	a.storage.notice()
	return a.storage.version
}

// settle starts the waiting work if it uses the array.
func (a *Array[T]) settle() {
	q := a.Queue()
	for _, access := range q.pending.Accesses {
		if access.Buffer == &a.storage.Buffer && q.recording == nil {
			q.flush()
			return
		}
	}
}

// IsDirect reports whether the array wraps memory that its owner may write at any time.
func (a *Array[T]) IsDirect() bool { return a.storage.volatile }

// IsWrapped reports whether one copy of the array is the caller's memory.
func (a *Array[T]) IsWrapped() bool { return a.storage.callers != Unallocated }

// Reserve allocates one side now. The error does not stick to the queue.
func (a *Array[T]) Reserve(side Side) error { return a.storage.reserve(a.Place(side)) }

// Prefetch makes one side current now. The error does not stick to the queue.
func (a *Array[T]) Prefetch(side Side) error {
	q, s := a.Queue(), a.storage
	q.mustNotRecord("Prefetch")
	s.mustBeFree(q, read, "Prefetch")
	if err := q.Err(); err != nil {
		return err
	}
	s.notice()
	return s.transition(a.Place(side), read, "Prefetch")
}

// Place returns side, or CPU if the array is bound there.
func (a *Array[T]) Place(side Side) Side {
	if a.storage.bound {
		return CPU
	}
	return side
}

// BindToCPU pins the array to the host, or lets it go again. While it is bound it holds no device
// memory, and all work that uses it runs on the host.
func (a *Array[T]) BindToCPU(bind bool) error {
	q, s := a.Queue(), a.storage
	s.mustBeFree(q, write, "BindToCPU")
	if err := q.Err(); err != nil || bind == s.bound {
		return err
	}
	if bind && s.mask&GPU != 0 {
		s.notice()
		if err := s.transition(CPU, read|write, "BindToCPU"); err != nil {
			return err
		}
	}
	if bind {
		s.releaseDevice()
	}
	s.bound = bind
	q.writeBack()
	q.Outdate()
	return nil
}

// Close releases the memory of the array and all its views. Wrapped memory is brought up to date
// and is the caller's alone again. A nil array has nothing to release.
func (a *Array[T]) Close() error {
	if a == nil {
		return nil
	}
	a.storage.mustBeFree(a.Queue(), write, "Close")
	a.settle()
	return a.storage.close()
}

// AnyArray is an *[Array] of any element type.
type AnyArray interface {
	Arg
	Reserve(side Side) error
	Prefetch(side Side) error
	BindToCPU(bind bool) error
	Close() error
}

// Reserve allocates one side of each array, and stops at the first error.
func Reserve(side Side, arrays ...AnyArray) error {
	for _, a := range arrays {
		if err := a.Reserve(side); err != nil {
			return err
		}
	}
	return nil
}

// Close closes every array, and returns the first error.
func Close(arrays ...AnyArray) (err error) {
	for _, a := range arrays {
		err = cmp.Or(err, a.Close())
	}
	return err
}
