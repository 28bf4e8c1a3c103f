package csr

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
)

//go:embed rows.cuh
var rowsHeader string

const (
	whatScratch = "scratch"
	whatCounts  = "counts"

	// residentBlocks about fills the largest GPU. It bounds launches that may find nothing to do.
	residentBlocks = 1024
)

// A workspace holds the temporary arrays of an operation's GPU form, and the first failure to
// allocate one. On the host it holds none.
type workspace struct {
	queue    *device.Queue
	side     device.Side
	arrays   []device.AnyArray
	operands []device.Operand
	err      error
}

// temporary returns n elements that hold anything, or nil on the host.
func temporary[E device.Element](w *workspace, n int) *device.Array[E] {
	if w.side != device.GPU {
		return nil
	}
	a := device.NewArray[E](w.queue, n, whatScratch)
	w.arrays, w.operands = append(w.arrays, a), append(w.operands, a.Out())
	w.reserve(a)
	return a
}

func (w *workspace) reserve(arrays ...device.AnyArray) {
	if w.err == nil {
		w.err = device.Reserve(w.side, arrays...)
	}
}

// run gives the queue a task that may use all the temporaries, unless an allocation has failed.
func (w *workspace) run(t device.Task) error {
	if w.err != nil {
		return w.err
	}
	t.Side, t.Operands = w.side, append(t.Operands, w.operands...)
	w.queue.Run(t)
	return w.queue.Err()
}

func (w *workspace) close() { _ = device.Close(w.arrays...) }

// result returns an array of n elements for the workspace's task to fill.
func result[E device.Element](w *workspace, n int, what string) *device.Array[E] {
	a := device.NewLargeArray[E](w.queue, n, what)
	w.reserve(a)
	return a
}

// zeros is [result] for counters: declared as InOut, they start at zero.
func zeros[E device.Element](w *workspace, n int) *device.Array[E] {
	a := result[E](w, n, whatCounts)
	w.arrays = append(w.arrays, a)
	return a
}

// place returns side, or CPU if one of the pattern's arrays is bound there.
func (p Pattern) place(side device.Side) device.Side { return p.Start.Place(p.Index.Place(side)) }

func (a *Matrix[T]) placeAll(side device.Side) device.Side { return a.place(a.Values.Place(side)) }

// A Launcher starts kernels one after another, until one fails.
type Launcher struct {
	*device.Launcher
	Err error
}

// Launches makes a task's GPU form.
func Launches(start func(l *Launcher)) func(*device.Launcher) error {
	return func(g *device.Launcher) error {
		l := Launcher{Launcher: g}
		start(&l)
		return l.Err
	}
}

// Threads is [device.Launcher.Launch].
func (l *Launcher) Threads(k device.Kernel, n int, args ...device.Arg) {
	if l.Err == nil {
		l.Err = l.Launch(k, n, args...)
	}
}

// Blocks is [device.Launcher.LaunchBlocks].
func (l *Launcher) Blocks(k device.Kernel, n int, args ...device.Arg) {
	if l.Err == nil {
		l.Err = l.LaunchBlocks(k, n, args...)
	}
}

// indexKernel returns a kernel that touches no values, and so is compiled once for all types.
func indexKernel(source, name string) device.Kernel { return device.NewKernel[float32](source, name) }

// lanesFor returns the least power of two that is at least n, or else a warp.
func lanesFor(n float64) int {
	lanes := 1
	for lanes < warp && float64(lanes) < n {
		lanes *= 2
	}
	return lanes
}

func (p Pattern) meanRow() float64 { return float64(p.Nonzeros()) / float64(max(p.Rows, 1)) }
