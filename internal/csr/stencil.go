package csr

import (
	_ "embed"
	"fmt"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed stencil.cuh
	stencilFormat string
	//go:embed stencil_head.cuh
	stencilHead string
	//go:embed stencil.cu
	stencilKernels string
)

const (
	stencilSlots, mostDiagonals = 256, 127 // SLOTS, and half as many
	// A smaller matrix gains too little to pay for compiling kernels of its own.
	leastStencilRows = 4096
	// The most values that a stencil may store for each entry, if it is mirrored and if not.
	mirroredFill, plainFill = 1.4, 1.1

	// Three distances share a word, so that a kernel's argument has room for eight right-hand sides.
	distanceBits = 21

	exactMirror, notMirrored = 0, 2 // of Mirroring
)

// A stencil is the copy that the GPU multiplies by, of a matrix with few diagonals; stencil.cuh describes it.
type stencil[T num.Number] struct {
	a      *Matrix[T]
	stride int

	distances, mirroring *device.Array[int32]
	diagonals            *device.Array[T]
	steps                *device.Array[uint8]

	product fuse.Product
}

// packStencil packs a's pattern and values, or returns nil if slices would be faster.
func packStencil[T num.Number](a *Matrix[T], byRows fuse.Product) (*stencil[T], error) {
	if a.Rows != a.Cols || a.Rows < leastStencilRows || a.Nonzeros()/a.Rows > mostDiagonals {
		return nil, nil
	}
	distances, err := findDistances(a.Pattern)
	q, side := a.Queue(), len(distances)
	// An odd number of warps spreads the diagonals over the memory's channels.
	stride := (ceilDiv(a.Rows, warp) | 1) * warp
	stored := (2*side + 1) * stride
	fill := float64(stored) / float64(a.Nonzeros())
	if side == 0 || fill > mirroredFill || stored > math.MaxInt32 || distances[side-1] >= 1<<distanceBits {
		return nil, err
	}
	s := &stencil[T]{
		a: a, stride: stride, product: byRows, distances: device.Adopt(q, distances, whatPacked), mirroring: device.NewArray[int32](q, 1, whatPacked),
		diagonals: device.NewArray[T](q, stored, whatPacked), steps: device.NewArray[uint8](q, side*stride, whatPacked),
	}
	var how int
	if err = device.Reserve(device.GPU, s.distances, s.mirroring, s.diagonals, s.steps); err == nil {
		_ = s.PackValues() // a failure sticks
		err = s.mirroring.Read(func(found []int32) { how = int(found[0]) })
	}
	if err != nil || how == notMirrored && fill > plainFill {
		s.Close()
		return nil, err
	}

	p := &s.product
	p.Arrays = append([]fuse.Span{s.diagonals.Span(), s.steps.Span(), s.mirroring.Span()}, byRows.Arrays...)
	p.Words, p.Shares = []uint64{uint64(a.Rows), uint64(stride)}, true
	for three := range slices.Chunk(distances, 3) {
		var word uint64
		for k, distance := range three {
			word |= uint64(distance) << (distanceBits * k)
		}
		p.Words = append(p.Words, word)
	}
	p.Head = fmt.Sprintf("%sconstexpr int SIDE = %d;\n%s", stencilFormat, side, stencilHead)
	size := num.KindOf[T]().Size()
	p.Bytes = a.Rows * ((side+1)*size + side*[...]int{exactMirror: 0, 1, notMirrored: size}[how])
	return s, nil
}

// findDistances returns those of the entries from the main diagonal, ascending, or none if they are many.
func findDistances(a Pattern) (distances []int32, err error) {
	table := device.NewArray[int32](a.Queue(), stencilSlots+1, "counts")
	defer table.Close()
	if err := table.Reserve(device.GPU); err != nil {
		return nil, err
	}
	a.Queue().Run(device.Task{Event: eventPack, Side: device.GPU, Operands: []device.Operand{a.Start.In(), a.Index.In(), table.InOut()}, GPU: func(g *device.Launcher) error {
		return g.Launch(indexKernel(stencilFormat+stencilKernels, "find_diagonals"), a.Rows, device.Int(a.Rows), device.Int(mostDiagonals), a.Start, a.Index, table)
	}})
	err = table.Read(func(keys []int32) {
		for _, key := range keys[:stencilSlots] {
			if offset := key - int32(a.Rows); key != 0 && offset != 0 && keys[stencilSlots] <= mostDiagonals {
				distances = append(distances, max(offset, -offset))
			}
		}
	})
	slices.Sort(distances)
	if distances = slices.Compact(distances); 2*len(distances) > mostDiagonals {
		return nil, err
	}
	return distances, err
}

func (s *stencil[T]) PackValues() error {
	a := s.a
	operands := a.In(s.distances.In(), s.diagonals.Out(), s.steps.Out(), s.mirroring.Out())
	a.Queue().Run(device.Task{Event: eventPack, Side: device.GPU, Operands: operands, GPU: func(g *device.Launcher) error {
		launch := func(kernel string, arrays ...device.Arg) error {
			shape := []device.Arg{device.Int(a.Rows), device.Int(s.stride), device.Int(s.distances.Len()), s.distances}
			return g.Launch(device.NewKernel[T](stencilFormat+stencilKernels, kernel), a.Rows, append(shape, arrays...)...)
		}
		if err := launch("fill_diagonals", a.Start, a.Index, a.Values, s.diagonals, s.mirroring); err != nil {
			return err
		}
		return launch("mirror_diagonals", s.diagonals, s.steps, s.mirroring)
	}})
	return a.Queue().Err()
}

func (s *stencil[T]) Multiply(request Product[T]) { request.Enqueue(device.GPU, &s.product) }

func (s *stencil[T]) Bytes() int { return num.KindOf[T]().Size()*s.diagonals.Len() + s.steps.Len() }

func (s *stencil[T]) Close() { _ = device.Close(s.distances, s.mirroring, s.diagonals, s.steps) }
