// Package shadow is a device for tests. It stands beneath the real mask and queue, with memory of
// its own, and makes every misuse of that memory show.
package shadow

import (
	"bytes"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
)

const (
	poison    = 0xff // NaN in every scalar type, and -1 as an index
	guardByte = 0xa5
	guardSize = 256

	sharedMemory = 64 << 10 // the least that a GPU has
)

// A Call is a kind of request that the device counts, and can be told to fail.
type Call int

// The calls.
const (
	Alloc Call = iota
	Upload
	Download
	Launch
	GraphLaunch
	callKinds
)

// A Device implements [accel.Shadow].
type Device struct {
	// Calls counts the calls of each kind.
	Calls [callKinds]int
	// FailAt makes the call of each kind with that number, from 1, fail.
	FailAt [callKinds]int
	// Capacity is the size of the memory, if not 0.
	Capacity int
	// Emulator, if set, runs the real kernels.
	Emulator *Emulator
	// Processors is their number, if not 0. Crowded refuses every launch that needs several at once.
	Processors int
	Crowded    bool

	blocks    map[accel.Pointer][]byte // with their guards
	used      int
	graphs    int
	capturing *graph
	misuse    error
}

// New returns a device with nothing allocated.
func New() *Device { return &Device{blocks: map[accel.Pointer][]byte{}} }

// Properties describe a GPU so small that every kernel's loops go round several times.
func (d *Device) Properties() accel.Properties {
	return accel.Properties{Name: "shadow", Capability: 90, Processors: max(1, d.Processors), Memory: d.Capacity}
}

// ChainMemory is 0 without an emulator.
func (d *Device) ChainMemory() int {
	if !d.RunsKernels() {
		return 0
	}
	return sharedMemory
}

func (d *Device) count(call Call, kind error) error {
	if d.Calls[call]++; d.Calls[call] == d.FailAt[call] {
		return fault.Errorf("%w: the shadow device was told to fail", kind)
	}
	return nil
}

// Bound calls f.
func (d *Device) Bound(f func() error) error { return f() }

// Stream returns 0.
func (d *Device) Stream() uintptr { return 0 }

// Alloc returns poisoned memory between two guards.
func (d *Device) Alloc(size int) (accel.Pointer, error) {
	if err := d.count(Alloc, accel.ErrOutOfMemory); err != nil {
		return 0, err
	}
	if d.Capacity > 0 && d.used+size > d.Capacity {
		return 0, fault.Errorf("%w: the shadow device is full", accel.ErrOutOfMemory)
	}
	block := num.Cast[byte](make([]complex128, (size+2*guardSize+15)/16))[:size+2*guardSize]
	fill(block, guardByte)
	d.Poison(block[guardSize : guardSize+size])
	p := accel.Pointer(unsafe.Pointer(&block[guardSize]))
	d.blocks[p], d.used = block, d.used+size
	return p, nil
}

// Free checks the guards.
func (d *Device) Free(p accel.Pointer) {
	block, ok := d.blocks[p]
	guard := bytes.Repeat([]byte{guardByte}, guardSize)
	if !ok || !bytes.HasPrefix(block, guard) || !bytes.HasSuffix(block, guard) {
		d.misuse = errors.Join(d.misuse, fmt.Errorf("the block at %#x was freed twice, or written past its ends", p))
		return
	}
	d.used -= len(block) - 2*guardSize
	delete(d.blocks, p)
}

// Memory returns the allocation from p to its end.
func (d *Device) Memory(p accel.Pointer) []byte {
	if block, ok := d.blocks[p]; ok {
		return block[guardSize : len(block)-guardSize]
	}
	for start, block := range d.blocks {
		if inside := block[guardSize : len(block)-guardSize]; start < p && int(p-start) < len(inside) {
			return inside[p-start:]
		}
	}
	panic(fmt.Sprintf("shadow: %#x is not allocated", p))
}

// Poison fills stale with NaN.
func (d *Device) Poison(stale []byte) { fill(stale, poison) }

func fill(memory []byte, value byte) {
	for n := copy(memory, []byte{value}); n > 0 && n < len(memory); n *= 2 {
		copy(memory[n:], memory[:n])
	}
}

// Zero clears memory.
func (d *Device) Zero(p accel.Pointer, size int) error {
	return d.inOrder(func() error {
		clear(d.Memory(p)[:size])
		return nil
	})
}

// Upload copies to the device.
func (d *Device) Upload(dst accel.Pointer, src []byte) error {
	return d.transfer(Upload, d.Memory(dst)[:len(src)], src)
}

// Download copies from the device.
func (d *Device) Download(dst []byte, src accel.Pointer) error {
	return d.transfer(Download, dst, d.Memory(src)[:len(dst)])
}

func (d *Device) transfer(call Call, dst, src []byte) error {
	if err := errors.Join(d.Wait(), d.count(call, accel.ErrDevice)); err != nil {
		return err
	}
	copy(dst, src)
	return nil
}

// RunsKernels reports whether there is an emulator.
func (d *Device) RunsKernels() bool { return d.Emulator != nil }

// Load compiles a kernel for the emulator.
func (d *Device) Load(source, name string, soon func() []string) (accel.Function, error) {
	handle, err := d.Emulator.load(source, name, soon)
	return accel.Function{Handle: handle, Resident: 3}, err
}

// Launch runs a kernel in the emulator.
func (d *Device) Launch(l *accel.Launch) error {
	if l.Together && (d.Crowded || l.Blocks > d.Processors) {
		return accel.ErrCrowded
	}
	return d.Run(d.Emulator.prepare(l))
}

// Run counts as a launch.
func (d *Device) Run(work func() error) error {
	if err := d.count(Launch, accel.ErrDevice); err != nil {
		return err
	}
	return d.inOrder(work)
}

func (d *Device) inOrder(work func() error) error {
	if d.capturing == nil {
		return work()
	}
	d.capturing.work = append(d.capturing.work, work)
	return nil
}

// Capture collects what work launches.
func (d *Device) Capture(work func() error) (accel.Graph, error) {
	g := &graph{device: d}
	d.capturing = g
	defer func() { d.capturing = nil }()
	if err := work(); err != nil {
		return nil, err
	}
	d.graphs++
	return g, nil
}

// Time times work.
func (d *Device) Time(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}

// Wait fails during a capture, as CUDA's does.
func (d *Device) Wait() error {
	if d.capturing != nil {
		return fault.Errorf("%w: a wait or a copy during a capture", accel.ErrDevice)
	}
	return nil
}

// Close reports leaks and misuse.
func (d *Device) Close() error {
	if len(d.blocks) > 0 || d.graphs > 0 {
		return errors.Join(d.misuse, fmt.Errorf("%d blocks and %d graphs leaked", len(d.blocks), d.graphs))
	}
	return d.misuse
}

type graph struct {
	device *Device
	work   []func() error
}

func (g *graph) Launch() error {
	err := g.device.count(GraphLaunch, accel.ErrDevice)
	for k := 0; k < len(g.work) && err == nil; k++ {
		err = g.work[k]()
	}
	return err
}

func (g *graph) Close() { g.device.graphs-- }
