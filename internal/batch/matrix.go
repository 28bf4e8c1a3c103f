// Package batch solves many small systems that share one pattern, each on its own: by dense LU, or by
// a Krylov method. On the host a system belongs to one worker, and on the GPU to one block of threads
// or part of one. Nothing that happens to one system touches another.
//
// Kernels are compiled for the order of the blocks, so that a thread can keep a row in registers.
package batch

import (
	_ "embed"
	"fmt"
	"math/bits"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

//go:embed matrix.cuh
var matrixHeader string

const (
	what = "batch solver"
	warp = 32
	// registerBytes is the longest row that a thread holds, and sharedBytes what a block of threads
	// may take for values and vectors.
	registerBytes, sharedBytes = 640, 46 << 10
	// entriesPerTask is the grain of the host's loops.
	entriesPerTask = 1 << 15
)

// A Matrix is Count square blocks with one canonical pattern. Their values go block after block.
type Matrix[T num.Number] struct {
	*csr.Matrix[T]
	Count int
}

// block returns block k inside the host form of a task, given the pattern with all the values.
func block[T num.Number](all *sparse.CSR[T], k int) sparse.CSR[T] {
	a, entries := *all, len(all.ColIndex)
	a.Values = a.Values[k*entries : (k+1)*entries]
	return a
}

// eachBlock calls body for every block, on all workers. work is about the entries that one call touches.
func eachBlock(h device.Host, count, work int, body func(worker, k int)) {
	grain := max(1, entriesPerTask/max(1, work))
	h.Pool().For(ceilDiv(count, grain), func(worker, task int) {
		for k := task * grain; k < min(count, (task+1)*grain); k++ {
			body(worker, k)
		}
	})
}

// fitsRegisters reports whether a thread can hold a dense row, and shared memory a dense block.
func fitsRegisters[T num.Number](order int) bool {
	size := num.KindOf[T]().Size()
	return order*size <= registerBytes && order*order*size <= sharedBytes
}

// lanesFor returns LANES in matrix.cuh.
func lanesFor(order int) int { return min(warp, 1<<bits.Len(uint(order-1))) }

func sourceFor(order int) string {
	return fmt.Sprintf("constexpr int N = %d, LANES = %d;\n%s%s", order, lanesFor(order), csr.KernelHeader(), matrixHeader)
}

// arg returns a kernel's Blocks. positions may be nil if no row goes into registers.
func (a Matrix[T]) arg(positions *device.Array[int32]) device.Arg {
	return device.Struct{a.Start, a.Index, positions, a.Values, device.Int(a.Nonzeros()), device.Int(a.Count)}
}

// prepare starts the kernel that fills positions and clears a counter. Either may be nil.
func (a Matrix[T]) prepare(g *device.Launcher, source string, positions, counter *device.Array[int32]) error {
	threads := 1
	if positions != nil {
		threads = positions.Len()
	}
	return g.Launch(device.NewKernel[T](source, "prepare"), threads, a.arg(positions), counter)
}

// outOrNone is Out for an array that may be nil.
func outOrNone[E device.Element](a *device.Array[E]) device.Operand {
	if a == nil {
		return device.Operand{}
	}
	return a.Out()
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
