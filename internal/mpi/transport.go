package mpi

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/wire"
)

// MPI belongs to the process. It is called by one thread at a time, and ended when the last user that
// needed it started has gone.
var process struct {
	sync.Mutex
	started, ended bool
	users          int
}

const threadSerialized = 2

// A transport has a communicator of its own, so that its messages never meet the application's. MPI's
// default handler ends the job on an error, so only those that it returns all the same cause a panic.
type transport struct {
	*library
	comm       uint64
	rank, size int
	device     bool

	// Arguments and results live here, so that a call allocates nothing.
	args    [8]uintptr
	integer int32
	status  [8]int32
}

// World starts MPI unless the application has, and returns a transport between all the launcher's processes.
func World(launcher *Launcher) (wire.Transport, error) {
	finalized := fault.Errorf("%w: it has been finalized, and cannot start again", ErrUnusable)
	if process.ended {
		return nil, finalized
	}
	l, err := open(launcher.libraries, func(*library) bool { return true })
	if err != nil {
		return nil, err
	}
	t := &transport{library: l}
	if t.ask("MPI_Finalized") != 0 {
		return nil, finalized
	}
	if t.ask("MPI_Initialized") == 0 {
		t.ask("MPI_Init_thread", 0, 0, threadSerialized)
		process.started = true
	}
	if t.join(l.world); launcher.Size != 0 && t.size != launcher.Size {
		_ = t.Close()
		return nil, fault.Errorf("%w: the launcher has started %d processes, but %s sees %d; set %s to the library that goes with it",
			ErrUnusable, launcher.Size, l.Path, t.size, LibraryVariable)
	}
	return t, nil
}

// Adopt returns a transport between the processes of the application's communicator.
func Adopt(comm uintptr) (wire.Transport, error) {
	l, err := open(append(openMPINames(), mpichNames()...), func(l *library) bool { return (&transport{library: l}).ask("MPI_Initialized") != 0 })
	if err != nil {
		return nil, err
	}
	t := &transport{library: l}
	t.join(comm)
	return t, nil
}

func (t *transport) join(comm uintptr) {
	t.call("MPI_Comm_dup", comm, uintptr(unsafe.Pointer(&t.comm)))
	t.rank, t.size = t.ask("MPI_Comm_rank", uintptr(t.comm)), t.ask("MPI_Comm_size", uintptr(t.comm))
	if answer, err := t.Invoke("MPIX_Query_cuda_support", nil); err == nil {
		t.device = int32(answer) == 1
	}
	process.Lock()
	defer process.Unlock()
	process.users++
}

// call takes pointers only into t, a request or its data, which are on the heap and held by the caller.
func (t *transport) call(function string, args ...uintptr) {
	process.Lock()
	code, err := t.Invoke(function, t.args[:copy(t.args[:], args)])
	if process.Unlock(); err != nil || int32(code) != 0 {
		panic(fmt.Sprintf("%s returned %d (%v)", function, int32(code), err))
	}
}

// ask calls a function whose last argument is an integer for the answer.
func (t *transport) ask(function string, args ...uintptr) int {
	t.call(function, append(append(t.args[:0], args...), uintptr(unsafe.Pointer(&t.integer)))...)
	return int(t.integer)
}

func (t *transport) Rank() int               { return t.rank }
func (t *transport) Size() int               { return t.size }
func (t *transport) TakesDeviceMemory() bool { return t.device }

func (t *transport) Send(r *wire.Request, to, tag int)      { t.start("MPI_Isend", r, to, tag) }
func (t *transport) Receive(r *wire.Request, from, tag int) { t.start("MPI_Irecv", r, from, tag) }

func (t *transport) start(function string, r *wire.Request, peer, tag int) {
	t.call(function, uintptr(unsafe.Pointer(unsafe.SliceData(r.Data))), uintptr(len(r.Data)), t.bytes,
		uintptr(peer), uintptr(tag), uintptr(t.comm), uintptr(unsafe.Pointer(&r.Handle)))
}

func (t *transport) Done(r *wire.Request) bool {
	t.call("MPI_Test", uintptr(unsafe.Pointer(&r.Handle)), uintptr(unsafe.Pointer(&t.integer)), uintptr(unsafe.Pointer(&t.status)))
	return t.integer != 0
}

func (t *transport) Cancel(r *wire.Request) { t.call("MPI_Cancel", uintptr(unsafe.Pointer(&r.Handle))) }

func (t *transport) Probe(from, tag int) (wire.Envelope, bool) {
	if from == wire.Anyone {
		from = t.anySource
	}
	status := uintptr(unsafe.Pointer(&t.status))
	if t.call("MPI_Iprobe", uintptr(from), uintptr(tag), uintptr(t.comm), uintptr(unsafe.Pointer(&t.integer)), status); t.integer == 0 {
		return wire.Envelope{}, false
	}
	return wire.Envelope{From: int(t.status[t.sourceField]), Tag: int(t.status[t.sourceField+1]), Size: t.ask("MPI_Get_count", status, t.bytes)}, true
}

func (t *transport) Yield() { _, _ = t.Invoke("sched_yield", nil) } // from the C library, which MPI needs

func (t *transport) Close() error {
	t.call("MPI_Comm_free", uintptr(unsafe.Pointer(&t.comm)))
	process.Lock()
	process.users--
	last := process.users == 0 && process.started
	if process.Unlock(); last {
		t.call("MPI_Finalize")
		process.ended = true
	}
	// MPICH takes leave of its launcher in an exit handler, which Go does not run, but unloading does.
	// Without it the launcher takes the first process that ends for a failure, and kills the rest.
	if t.world == mpichWorld {
		t.Library.Close()
	}
	return nil
}
