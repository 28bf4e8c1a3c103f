package fuse

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
)

// tile is the number of elements that go through all of a pass's operations together.
const tile = 512

// serialTraffic returns the size of pass, in bytes, below which that many workers cost more than they save.
func serialTraffic(workers int) int { return min(max(96, 20*workers), 320) << 10 }

// A Host runs passes on the CPU. Sums are split by the length of the vectors alone, so the bits
// do not depend on the number of workers.
type Host struct {
	pool     *par.Pool
	runChunk func(worker, chunk int)
	scratch  [][tile]complex128 // one for each worker

	// The passes in progress.
	open         []*Pass
	n, chunkSize int
	border       *Border
	chunks       []int // those of a sweep that does not take all
	kernels      []hostKernel
	spare        [4][]hostKernel // by kind
	width        int             // partial sums per chunk
	partials     []complex128
}

// NewHost returns an executor that uses the pool's workers.
func NewHost(pool *par.Pool) *Host {
	h := &Host{pool: pool, scratch: make([][tile]complex128, pool.Workers())}
	h.runChunk = h.chunk
	return h
}

// Closed reports whether the gate's flag is set, in the host's memory or a shadow device's.
func (g *Gate) Closed(onDevice bool) bool {
	return g != nil && view[complex128](g.Flag, onDevice)[0] != 0
}

// Run does passes that are [Pass.Like] each other, in the host's memory or a shadow device's. They take
// turns at each tile, so that what they share is read from memory once.
func (h *Host) Run(passes []*Pass, onDevice bool) error {
	defer h.unbind()
	traffic := 0
	h.n, h.width = passes[0].N, 0
	for _, p := range passes {
		if !p.Gate.Closed(onDevice) {
			h.open = append(h.open, p)
			traffic += h.bind(p, onDevice)
		}
	}
	if len(h.open) == 0 {
		return nil
	}
	h.chunkSize = tile * min(16, max(1, h.n/(64*tile)))
	chunks := (h.n + h.chunkSize - 1) / h.chunkSize
	h.partials = append(h.partials[:0], make([]complex128, chunks*h.width)...)
	if h.border == nil {
		h.sweep(chunks, traffic)
	} else if err := h.sweepAround(chunks, traffic); err != nil {
		return err
	}
	for k, p := range h.open {
		h.finish(p, k*h.width/len(h.open), onDevice)
	}
	return nil
}

func (h *Host) sweep(chunks, traffic int) {
	if traffic >= serialTraffic(h.pool.Workers()) {
		h.pool.For(chunks, h.runChunk)
		return
	}
	for chunk := range chunks {
		h.chunk(0, chunk)
	}
}

// sweepAround leaves the chunks on the border until its elements have come.
func (h *Host) sweepAround(chunks, traffic int) error {
	for _, onBorder := range [...]bool{false, true} {
		h.chunks = h.chunks[:0]
		for chunk := range chunks {
			if h.border.Touches(chunk*h.chunkSize, min(h.n, (chunk+1)*h.chunkSize)) == onBorder {
				h.chunks = append(h.chunks, chunk)
			}
		}
		if onBorder {
			if err := h.border.Await(); err != nil {
				return err
			}
		}
		h.sweep(len(h.chunks), traffic*len(h.chunks)/max(1, chunks))
	}
	return nil
}

func (h *Host) bind(p *Pass, onDevice bool) (traffic int) {
	for k := range p.Ops {
		op := &p.Ops[k]
		if op.Code.IsStatement() {
			continue
		}
		if op.Border != nil {
			h.border = op.Border
		}
		kernel := h.take(op.Kind)
		kernel.bind(op, h.width, onDevice)
		h.kernels = append(h.kernels, kernel)
		h.width += op.partialSums()
		traffic += p.Traffic[k]
	}
	return traffic
}

func (h *Host) take(kind num.Kind) hostKernel {
	if last := len(h.spare[kind]) - 1; last >= 0 {
		kernel := h.spare[kind][last]
		h.spare[kind] = h.spare[kind][:last]
		return kernel
	}
	return newHostKernel(kind)
}

func (h *Host) unbind() {
	for _, kernel := range h.kernels {
		kind := kernel.unbind()
		h.spare[kind] = append(h.spare[kind], kernel)
	}
	clear(h.open)
	h.kernels, h.open, h.border = h.kernels[:0], h.open[:0], nil
}

func (h *Host) chunk(worker, chunk int) {
	if h.border != nil {
		chunk = h.chunks[chunk]
	}
	sums := h.partials[chunk*h.width : (chunk+1)*h.width]
	end := min(h.n, (chunk+1)*h.chunkSize)
	for lo := chunk * h.chunkSize; lo < end; lo += tile {
		for _, kernel := range h.kernels {
			kernel.run(lo, min(end, lo+tile), sums, h.scratch[worker][:])
		}
	}
}

// finish stores the reductions, whose partial sums start at column, and runs the statements.
func (h *Host) finish(p *Pass, column int, onDevice bool) {
	for k := range p.Ops {
		op := &p.Ops[k]
		v := evaluator{onDevice, op.Kind.IsComplex()}
		out := view[complex128](op.Scalars, onDevice)
		switch op.Code {
		case Dot, DotU, Sum, Norm1, MultiDot:
			for j := range out {
				out[j] = h.total(column + j)
			}
		case Norm2:
			outer := h.total(column + 1)
			out[0] = complex(joinSquares(real(outer), real(h.total(column)), imag(outer)), 0)
		case NormInf:
			largest := 0.0
			for at := column; at < len(h.partials); at += h.width {
				largest = max(largest, real(h.partials[at]))
			}
			out[0] = complex(largest, 0)
		case Assign:
			out[0] = v.eval(op.A)
		case AssignAt:
			out[uint64(real(v.eval(op.B)))%uint64(len(out))] = v.eval(op.A)
		case AssignAll:
			copy(out, view[complex128](op.A.U, onDevice))
		case AddAll:
			for j, term := range view[complex128](op.A.U, onDevice) {
				out[j] += term
			}
		case Require:
			if holds := real(v.eval(op.A)) < real(v.eval(op.B)); !holds {
				view[complex128](p.Gate.Flag, onDevice)[0] = complex(float64(op.Reason), 0)
				return
			}
		}
		column += op.partialSums()
	}
}

func (h *Host) total(column int) (sum complex128) {
	for at := column; at < len(h.partials); at += h.width {
		sum += h.partials[at]
	}
	return sum
}

// partialSums returns how many complex numbers each chunk keeps for the operation.
func (op *Op) partialSums() int {
	switch {
	case op.Code == Norm2:
		return 2
	case op.Code.Reduces():
		return op.Scalars.Size / ScalarSize
	}
	return 0
}

// The 2-norm sums small, ordinary and large squares apart, each scaled so that it can neither
// overflow nor vanish (Blue, ACM TOMS 4, 1978). pass.cuh does the same.
const (
	smallBelow = 0x1p-400
	largeAbove = 0x1p+400
	rescale    = 0x1p+600
)

func joinSquares(small, ordinary, large float64) float64 {
	switch {
	case large != 0:
		return math.Sqrt(large+ordinary/rescale/rescale) * rescale
	case ordinary != 0:
		return math.Sqrt(ordinary + small/rescale/rescale)
	}
	return math.Sqrt(small) / rescale
}
