package csr

import (
	_ "embed"
	"math/bits"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
)

var (
	//go:embed radix.cu
	radixKernels string
	radixSource  = rowsHeader + radixKernels
)

const (
	radixTile    = 16 * accel.BlockSize // TILE in radix.cu
	maxDigitBits = 8                    // a thread for each value
)

// SortKeys sorts keys stably, on the GPU alone. It sets source to the positions that the sorted keys came
// from, and start[k] to the first place of a key that is at least k. No key may pass the last index of start.
func SortKeys(sorted, source, start, keys *device.Array[int32]) error {
	w := &workspace{queue: keys.Queue(), side: device.GPU}
	defer w.close()
	s := newKeySorter(w, keys.Len())
	return w.run(device.Task{
		Event: "Sort", Operands: []device.Operand{keys.In(), sorted.Out(), source.Out(), start.Out()},
		GPU: Launches(func(l *Launcher) {
			s.sort(l, keyed{keys: keys}, keyed{sorted, source}, s.spare, start.Len()-1)
			s.findStarts(l, sorted, start, nil)
		}),
	})
}

// keyed is keys with the positions that they came from. A nil source stands for their own.
type keyed struct{ keys, source *device.Array[int32] }

// A keySorter sorts n keys inside the GPU form of a workspace's task; radix.cu says how.
type keySorter struct {
	n       int
	scanner scanner
	counts  *device.Array[int32]
	spare   keyed
}

func newKeySorter(w *workspace, n int) keySorter {
	counts := temporary[int32](w, ceilDiv(n, radixTile)<<maxDigitBits+1)
	return keySorter{n, newScanner(w), counts, keyed{temporary[int32](w, n), temporary[int32](w, n)}}
}

// digits returns the number of passes that keys up to largest take, and the bits of each.
func digits(largest int) (passes, width int) {
	length := max(1, bits.Len(uint(max(0, largest))))
	passes = ceilDiv(length, maxDigitBits)
	return passes, ceilDiv(length, passes)
}

// sort leaves its result in to. The passes write to spare and to by turns, so from may be the one that the first does not.
func (s keySorter) sort(l *Launcher, from, to, spare keyed, largest int) {
	tiles := ceilDiv(s.n, radixTile)
	passes, width := digits(largest)
	counts := s.counts.Slice(0, tiles<<width+1)
	for pass := range passes {
		next, digit := [...]keyed{spare, to}[(passes-pass)%2], device.Struct{device.Int(pass * width), device.Int(width)}
		l.Blocks(indexKernel(radixSource, "count_digits"), tiles, device.Int(s.n), digit, from.keys, counts)
		s.scanner.start(l, counts, nil)
		l.Blocks(indexKernel(radixSource, "move_keys"), tiles, device.Int(s.n), digit, from.keys, from.source, counts, next.keys, next.source)
		from = next
	}
}

// findStarts also copies the last start to the first element of total, unless that is nil.
func (s keySorter) findStarts(l *Launcher, sorted, start *device.Array[int32], total *device.Array[int64]) {
	l.Threads(indexKernel(radixSource, "find_starts"), start.Len(), device.Int(s.n), device.Int(start.Len()-1), sorted, start, total)
}
