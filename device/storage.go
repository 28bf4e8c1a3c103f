package device

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/machine"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// storage is the memory behind an array and its views.
type storage struct {
	fuse.Buffer
	queue *Queue
	what  string
	size  int // bytes

	mask    Mask
	version uint64

	// callers is the side whose memory belongs to the caller. If volatile, it may be written at
	// any time outside a Hold; lastHold is the last one in which that was allowed for.
	callers  Mask
	volatile bool
	lastHold int

	readers, writers       int // open scopes
	bound, invalid, closed bool
	large                  bool // see DiscardOnClose
	recycled               bool // the host's memory did not start as zeros
}

func newStorage(q *Queue, what string, size int) *storage {
	s := &storage{queue: q, what: what, size: size}
	s.Owner = s
	return s
}

func storageOf(b *fuse.Buffer) *storage { return b.Owner.(*storage) }

// Shadow returns a shadow device's copy.
func (s *storage) Shadow() []byte { return s.queue.gpu.shadow.Memory(s.Address)[:s.size] }

// reserve allocates one side, if need be.
func (s *storage) reserve(side Side) error {
	q := s.queue
	switch {
	case s.closed || q.closed:
		return fault.Errorf("%w: %s", ErrClosed, s.what)
	case side == CPU:
		if s.Host == nil {
			return s.allocateOnHost()
		}
	case s.bound && s.callers != GPU:
		return fault.Errorf("%w: %s has no device copy", ErrBound, s.what)
	case s.Address == 0:
		if err := q.OpenGPU(); err != nil {
			return err
		}
		address, err := q.gpu.allocator.alloc(s)
		if err != nil {
			return fault.Errorf("allocating %d bytes for %s: %w", s.size, s.what, err)
		}
		s.Address = address
		s.poison(GPU)
	}
	return nil
}

func (s *storage) allocateOnHost() error {
	q := s.queue
	if !machine.CanHold(s.size) {
		return fault.Errorf("allocating %d bytes for %s on the host: %w", s.size, s.what, ErrOutOfMemory)
	}
	if s.large {
		s.Host = q.spares.take(s.size)
		q.largeBytes += s.size
	}
	if s.recycled = s.Host != nil; s.recycled {
		return nil
	}
	if s.size >= leastSpare && q.largeBytes > sparse.WorthDiscarding {
		q.spares.discardBeyond(q.spares.pagedBytes() - s.size) // so that they do not add to a large set-up's peak
	}
	s.Host = num.Cast[byte](sparse.MakeLarge[float64](ceilDiv(s.size, 8)))[:s.size]
	return nil
}

// defineOnGPU is for a write that a gate may skip. The work behind it can still load from s, and then
// finds zeros, and not memory that nothing has written. A shadow shows that it makes no use of them.
func (s *storage) defineOnGPU() error {
	if s.mask&GPU != 0 || s.size == 0 {
		return nil
	}
	if err := s.reserve(GPU); err != nil {
		return err
	}
	defer s.poison(GPU)
	return s.queue.gpu.Zero(s.Address, s.size)
}

// notice allows for what the caller may have written to wrapped memory.
func (s *storage) notice() {
	if q := s.queue; s.volatile && (q.holds == 0 || s.lastHold != q.hold) {
		s.lastHold = q.hold
		if s.mask&s.callers != 0 && !s.invalid {
			_ = s.transition(s.callers, write, "") // fails only after Close, which the access itself reports
		}
	}
}

// mustBeFree panics if an open scope stands in the way of an access by work on q.
func (s *storage) mustBeFree(q *Queue, m mode, event string) {
	if s.queue != q {
		panic(fmt.Sprintf("%s: %s belongs to another queue", event, s.what))
	}
	if s.writers > 0 || s.readers > 0 && m&write != 0 {
		panic(fmt.Sprintf("%s: %s is lent to a scope that is still open", event, s.what))
	}
}

func (s *storage) releaseDevice() {
	if s.Address != 0 && s.callers != GPU && !s.queue.closed {
		s.queue.gpu.allocator.release(s.Address)
		s.Address = 0
	}
}

// close brings the caller's memory up to date, even after a failure of the queue, and lets go of it.
func (s *storage) close() (err error) {
	if s.closed {
		return nil
	}
	if s.callers != Unallocated && !s.queue.closed {
		err = s.transition(s.callers, read, "Close")
	}
	s.releaseDevice()
	delete(s.queue.wrapped, s)
	if s.large {
		s.poison(CPU)
		s.queue.largeBytes -= len(s.Host)
		s.queue.spares.add(s.Host)
	}
	s.Host, s.closed = nil, true
	return err
}
