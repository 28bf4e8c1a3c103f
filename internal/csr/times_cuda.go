package csr

import (
	_ "embed"
	"math"
	"math/bits"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed times.cuh
	timesHeader string
	//go:embed times_pattern.cu
	timesPatternKernels string
	//go:embed times_values.cu
	timesValuesKernels string

	timesPatternSource = rowsHeader + timesHeader + timesPatternKernels
	timesValuesSource  = rowsHeader + timesHeader + timesValuesKernels
)

// What the kernels and their launches agree on; times.cuh describes the method.
const (
	columnsPerLane = 8  // PER_LANE
	stashPools     = 64 // POOLS

	entriesInSummary, missedInSummary, hubInSummary = 0, 1, 2
	summaryLength                                   = 4 + 4*stashPools
)

// The shape of a launch follows from the mean lengths of rows, which the host knows without waiting.
// Any row that it does not suit goes to the kernels for long rows, so these affect only speed.
const (
	// A lane that is finding columns expects this many products, and this many from each row of b.
	productsPerFinder, bEntriesPerFinder = 6.5, 4
	// With more products than this in a row, a block finds its columns.
	productsForBlock = 4096
	// A lane that is summing expects this many entries of each row of b.
	bEntriesPerSummer = 2
	// Lanes have room for a row of c that is this many times the mean, and this many entries more.
	rowSlack, spareEntries = 1.5, 10
	// A launch of fewer threads than this is bound by latency, so a row with stepsForBlock steps gets a block.
	fewThreads, stepsForBlock = 1 << 16, 24
)

// longestShortRow returns the length above which a row of a is worth a block, whatever its product.
func longestShortRow(a Pattern) device.Int { return device.Int(min(256+4*a.meanRow(), math.MaxInt32)) }

// blocksForLongRows returns the size of a launch that has all rows, or looks for a few.
func blocksForLongRows(rows int, all bool) int {
	if all {
		return min(rows, 64*residentBlocks)
	}
	return min(rows, residentBlocks)
}

// A columnFinder finds the pattern of a·b inside the GPU forms of a workspace's tasks.
type columnFinder struct {
	a, b             Pattern
	poolSize, hub    int
	stashedAt, stash *device.Array[int32]
	summary          *device.Array[int64]
}

// newColumnFinder sizes the stash for the products of multigrid. One that grows more than they do
// has some of its rows found twice.
func newColumnFinder(w *workspace, a, b Pattern, hub int) *columnFinder {
	const spare = 1024
	expected := min(1.25*float64(a.Nonzeros())*b.meanRow(), float64(2*a.Nonzeros()+b.Nonzeros()/2))
	poolSize := min(int(expected)/stashPools+spare, math.MaxInt32/stashPools)
	return &columnFinder{a, b, poolSize, hub, temporary[int32](w, a.Rows), temporary[int32](w, stashPools*poolSize), zeros[int64](w, summaryLength)}
}

// start counts and stashes the rows or, given index, writes there those that the stash missed.
func (f *columnFinder) start(l *Launcher, start, index *device.Array[int32]) {
	a, b := f.a, f.b
	arrays := []device.Arg{device.Int(f.poolSize), a.Start, a.Index, b.Start, b.Index, start, index, f.stashedAt, f.stash, f.summary}
	products := a.meanRow() * b.meanRow()
	lanes := lanesFor(products / productsPerFinder)
	allLong := products > productsForBlock || a.Rows*lanes < fewThreads && products > stepsForBlock*warp
	if !allLong {
		across := min(lanes, lanesFor(b.meanRow()/bEntriesPerFinder))
		shape := []device.Arg{device.Int(a.Rows), device.Int(bits.TrailingZeros(uint(lanes))), device.Int(across), longestShortRow(a)}
		l.Blocks(indexKernel(timesPatternSource, "find_short_rows"), ceilDiv(a.Rows*lanes, accel.BlockSize), append(shape, arrays...)...)
	}
	shape := []device.Arg{device.Int(a.Rows), device.Bool(allLong), device.Int(f.hub)}
	l.Blocks(indexKernel(timesPatternSource, "find_long_rows"), blocksForLongRows(a.Rows, allLong), append(shape, arrays...)...)
}

// startProductValues sets the values of c = a·b, and the indices of the rows that are in the stash, if any.
func startProductValues[T num.Number](l *Launcher, c, a, b *Matrix[T], stashedAt, stash *device.Array[int32]) {
	arrays := []device.Arg{a.Start, a.Index, a.Values, b.Start, b.Index, b.Values, c.Start, c.Index, c.Values, stashedAt, stash}
	across := lanesFor(b.meanRow() / bEntriesPerSummer)
	lanes := max(2, across, lanesFor((rowSlack*c.meanRow()+spareEntries)/columnsPerLane))
	if c.meanRow() > warp*columnsPerLane || a.Rows*lanes < fewThreads && a.meanRow() > stepsForBlock {
		lanes = 0
	}
	shape := []device.Arg{device.Int(a.Rows), device.Int(lanes), longestShortRow(a.Pattern)}
	l.Blocks(device.NewKernel[T](timesValuesSource, "sum_short_rows"), ceilDiv(a.Rows*lanes, accel.BlockSize), append(shape, arrays...)...)
	shape = append(shape, device.Int(across))
	l.Blocks(device.NewKernel[T](timesValuesSource, "sum_long_rows"), blocksForLongRows(a.Rows, lanes == 0), append(shape, arrays...)...)
}

// ProductKernels returns one from each source that products and transposes need, for [device.Queue.Expect].
func ProductKernels[T num.Number]() []device.Kernel {
	return []device.Kernel{
		device.NewKernel[T](timesValuesSource, "sum_long_rows"), indexKernel(timesPatternSource, "find_long_rows"), indexKernel(scanSource, "scan_shares"),
		indexKernel(radixSource, "move_keys"), indexKernel(pairsSource, "list_rows"), device.NewKernel[T](planSource, "gather"),
	}
}
