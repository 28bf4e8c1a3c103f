package csr

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
)

var (
	//go:embed sort.cu
	sortKernels string
	sortSource  = rowsHeader + sortKernels
)

const (
	sortedRun = 256 // RUN in sort.cu
	// mergedInTwoPasses is the longest row for which two passes, of 128 runs at a time, beat four.
	mergedInTwoPasses = sortedRun * 128 * 128
)

// pairs are coordinates. Their columns are in col or, if that is nil, compressed in colStart.
type pairs struct {
	rows, cols         int
	row, col, colStart *device.Array[int32]
}

// A pairSort sorts pairs inside the GPU form of a workspace's task; sort.cu says how.
type pairSort struct {
	pairs
	scanner                          scanner
	spareIndex, spareSource, hasLong *device.Array[int32]
}

func newPairSort(w *workspace, p pairs) *pairSort {
	n := p.row.Len()
	return &pairSort{p, newScanner(w), temporary[int32](w, n+1), temporary[int32](w, n), temporary[int32](w, 1)}
}

// start sorts by row, column and position. It sets rowStart, which must hold zeros, and each sorted
// pair's column and position in index and source. It sets kept to the number of pairs, and outside,
// which must hold 0, to the distance of the first bad one from the end; both are nil for a transpose.
func (s *pairSort) start(l *Launcher, rowStart, index, source *device.Array[int32], kept, outside *device.Array[int64]) {
	n, rows, cols := s.row.Len(), device.Int(s.rows), device.Int(s.cols)
	slots := source // not needed for anything else yet
	l.Threads(indexKernel(sortSource, "count_pairs"), n, device.Int(n), rows, cols, s.row, s.col, rowStart, slots, s.hasLong, outside)
	s.scanner.start(l, rowStart, kept)
	l.Threads(indexKernel(sortSource, "place_pairs"), n, device.Int(n), cols, s.row, s.col, s.colStart, rowStart, slots, s.spareIndex, s.spareSource, s.hasLong)
	l.Threads(indexKernel(sortSource, "sort_runs"), n, rows, device.Bool(s.col == nil), rowStart, s.spareIndex, s.spareSource, index, source)

	longest, passes := n, 0
	if s.col == nil {
		longest = min(n, s.cols)
	}
	if longest > mergedInTwoPasses {
		passes = 4
	} else if longest > sortedRun {
		passes = 2
	}
	arrays := [...][2]*device.Array[int32]{{index, source}, {s.spareIndex, s.spareSource}}
	for pass := range passes {
		from, to := arrays[pass%2], arrays[1-pass%2]
		l.Threads(indexKernel(sortSource, "merge_runs"), min(n, residentBlocks*accel.BlockSize),
			rows, device.Int(pass), device.Int(passes), s.hasLong, rowStart, from[0], from[1], to[0], to[1])
	}
}
