// Package accel states what a queue needs from a device. CUDA provides it, and so does the shadow
// device of the tests.
package accel

import (
	"errors"
	"time"
	"unsafe"
)

// The ways in which a device fails.
var (
	ErrNoGPU       = errors.New("no usable GPU")
	ErrOutOfMemory = errors.New("out of memory")
	ErrDevice      = errors.New("device failure")
)

// ErrCrowded is the refusal of a launch whose blocks cannot all run at once. It does the device no harm.
var ErrCrowded = errors.New("the blocks do not fit together")

// A Pointer is an address in device memory.
type Pointer uintptr

// Properties describe a device.
type Properties struct {
	Name       string
	Capability int // 90 for compute capability 9.0
	Processors int
	Memory     int // bytes
}

// A Function is a loaded kernel.
type Function struct {
	Handle uintptr
	// Resident is the number of blocks of BlockSize threads that the device runs at once.
	Resident int
}

// BlockSize is the number of threads in a block, unless a launch says otherwise.
const BlockSize = 256

// A Launch is one call of a kernel.
type Launch struct {
	Function        Function
	Blocks, Threads int
	// Shared is the bytes of extern shared memory.
	Shared int
	Params []unsafe.Pointer
	// Early lets the kernel start before its predecessor ends. It must call await_predecessor().
	Early bool
	// Together has all blocks run at once, so that they may wait for each other.
	Together bool
}

// A Graph is captured work that can run many times.
type Graph interface {
	Launch() error
	Close()
}

// A Device runs work in the order given. Only Download, Time and Wait wait for it.
type Device interface {
	Properties() Properties
	// ChainMemory returns the most shared memory that a block can have. It is 0 unless a launch can be
	// Together, and have an argument of 16 KiB.
	ChainMemory() int
	// Bound calls f on a thread that has the device's context.
	Bound(f func() error) error
	// Stream returns the CUDA stream that work is going to.
	Stream() uintptr

	Alloc(bytes int) (Pointer, error)
	Free(p Pointer)
	Zero(p Pointer, bytes int) error
	Upload(dst Pointer, src []byte) error
	Download(dst []byte, src Pointer) error

	// Load may ask soon for other sources, to compile beside this one.
	Load(source, name string, soon func() []string) (Function, error)
	Launch(l *Launch) error
	Capture(work func() error) (Graph, error)
	Time(work func() error) (time.Duration, error)
	Wait() error
	Close() error
}

// A Shadow is a Device for tests, whose memory the host can see.
type Shadow interface {
	Device
	// Memory returns the allocation that starts at p.
	Memory(p Pointer) []byte
	// Poison overwrites a stale copy, so that reading it shows.
	Poison(stale []byte)
	// RunsKernels reports whether Load and Launch work. If not, the queue hands the host's form of
	// each operation to Run.
	RunsKernels() bool
	// Run stands in for one launch.
	Run(work func() error) error
}
