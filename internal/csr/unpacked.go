package csr

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed unpacked_head.cuh
var unpackedHead string

// NewUnpackedMultiplier returns a multiplier that reads a's own arrays, and still joins passes on
// the GPU. It costs neither memory nor set-up, and suits rows of like length. a's row starts must not change.
func NewUnpackedMultiplier[T num.Number](a *Matrix[T]) *Multiplier[T] {
	m := NewMultiplier(a, false)
	m.direct, m.cusparse = true, nil
	a.readUnpacked(m.rows, exactEntries, a.LanesPerRow())
	return m
}

// How the head finds the type of the stored values from that of the vectors.
const (
	exactEntries   = "template <class T> struct Entry { typedef T type; };\n"
	roundedEntries = "template <class T> struct Entry { typedef float type; };\n" +
		"template <class R> struct Entry<Complex<R>> { typedef Complex<float> type; };\n"
)

// readUnpacked gives a product the head that reads CSR arrays with this pattern.
func (p Pattern) readUnpacked(rows *fuse.Product, entries string, lanes int) {
	rows.Head, rows.Lanes, rows.Shares = entries+unpackedHead, lanes, true
	rows.Words = []uint64{uint64(p.Rows), uint64(rows.Lanes)}
}

// LanesPerRow returns how many of a warp's lanes should share each row: few enough to have several
// entries each, unless the rows are too few to fill a GPU.
func (p Pattern) LanesPerRow() int {
	const entriesPerLane, fullGPU = 5, 1 << 16
	lanes := 1
	for lanes < warp && (entriesPerLane*lanes*p.Rows < p.Nonzeros() || lanes*p.Rows < min(fullGPU, p.Nonzeros())) {
		lanes *= 2
	}
	return lanes
}

// longRowPerLane is how many entries a lane takes in the time of a launch.
const longRowPerLane = 40

// LongestInOneLaunch is the longest row that need not cost a product a second kernel.
const LongestInOneLaunch = warp * longRowPerLane

func (p Pattern) lanesForLongRow(length int) int {
	return max(p.LanesPerRow(), lanesFor(float64(length)/longRowPerLane))
}

// isQuickerUnpacked is true of a small matrix with long rows. Packed, each would keep one lane busy
// long after the rest, or its chunks would take a launch of their own.
func (p Pattern) isQuickerUnpacked(longest int) bool {
	const entries, threads = 1 << 20, 1 << 19
	return warp < longest && longest <= LongestInOneLaunch && p.Nonzeros() <= entries && p.Rows*p.lanesForLongRow(longest) <= threads
}

// unpacked is the gpuForm that keeps no copy.
type unpacked[T num.Number] struct{ product fuse.Product }

func newUnpacked[T num.Number](p Pattern, byRows fuse.Product, longest int) *unpacked[T] {
	p.readUnpacked(&byRows, exactEntries, p.lanesForLongRow(longest))
	return &unpacked[T]{byRows}
}

func (u *unpacked[T]) Multiply(request Product[T]) { request.Enqueue(device.GPU, &u.product) }
func (*unpacked[T]) PackValues() error             { return nil }
func (*unpacked[T]) Bytes() int                    { return 0 }
func (*unpacked[T]) Close()                        {}
