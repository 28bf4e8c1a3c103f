package device

import (
	"errors"
	"math/bits"
	"runtime"
	"weak"

	"github.com/tandem-linalg/tandem/internal/accel"
)

// An allocator keeps freed device memory for reuse, since the driver's calls are slow and wait for
// the GPU. A queue has one stream, so a block can be reused while earlier work on it is still running.
//
// It finds the blocks of arrays that were never closed through weak pointers, so nothing is ever
// freed from the garbage collector's thread.
type allocator struct {
	device accel.Device
	held   map[Pointer]block
	cached map[int][]Pointer // by size

	heldBytes, cachedBytes, peakBytes int
	recentPeak                        int
	patience                          int // the bytes held at which the garbage collector is next asked
}

type block struct {
	size  int
	owner weak.Pointer[storage]
}

func newAllocator(device accel.Device) allocator {
	return allocator{device: device, held: map[Pointer]block{}, cached: map[int][]Pointer{}, patience: 1 << 30}
}

// sizeClass rounds up by at most a sixteenth, so that similar requests share blocks.
func sizeClass(bytes int) int {
	step := max(256, 1<<max(0, bits.Len(uint(bytes))-5))
	return max(1, ceilDiv(bytes, step)) * step
}

func (a *allocator) alloc(owner *storage) (p Pointer, err error) {
	size := sizeClass(owner.size)
	if len(a.cached[size]) == 0 && a.heldBytes > a.patience {
		runtime.GC() // which does not feel the weight of device memory
		a.collect()
		a.patience = max(a.patience, 2*a.heldBytes)
	} else if len(a.cached[size]) == 0 {
		a.collect()
	}
	if free := a.cached[size]; len(free) > 0 {
		p, a.cached[size] = free[len(free)-1], free[:len(free)-1]
		a.cachedBytes -= size
	} else if p, err = a.fromDevice(size); err != nil {
		return 0, err
	}
	a.held[p] = block{size, weak.Make(owner)}
	a.heldBytes += size
	a.peakBytes, a.recentPeak = max(a.peakBytes, a.heldBytes), max(a.recentPeak, a.heldBytes)
	return p, nil
}

func (a *allocator) fromDevice(size int) (Pointer, error) {
	if a.cachedBytes > 2*a.peakBytes {
		a.trim()
	}
	p, err := a.device.Alloc(size)
	if errors.Is(err, ErrOutOfMemory) {
		runtime.GC()
		a.collect()
		if a.cachedBytes > 0 {
			a.trim()
			return a.device.Alloc(size)
		}
	}
	return p, err
}

func (a *allocator) release(p Pointer) {
	size := a.held[p].size
	delete(a.held, p)
	a.cached[size] = append(a.cached[size], p)
	a.heldBytes -= size
	a.cachedBytes += size
}

// collect takes back the blocks whose arrays are gone.
func (a *allocator) collect() {
	for p, b := range a.held {
		if b.owner.Value() == nil {
			a.release(p)
		}
	}
}

// trim returns the cached blocks to the driver.
func (a *allocator) trim() {
	for _, free := range a.cached {
		for _, p := range free {
			a.device.Free(p)
		}
	}
	clear(a.cached)
	a.cachedBytes = 0
}

func (a *allocator) freeAll() {
	for p := range a.held {
		a.release(p)
	}
	a.trim()
}
