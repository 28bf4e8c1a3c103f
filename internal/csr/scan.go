package csr

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

var (
	//go:embed scan.cu
	scanKernels string
	scanSource  = rowsHeader + scanKernels
)

const (
	scanTile       = 8 * accel.BlockSize // PER_THREAD in scan.cu
	scanInOneBlock = 3 * scanTile        // up to here, a second launch costs more than it saves
)

// Scan replaces each count, none of them negative, by the sum of those before it. What the last
// element held is ignored: it receives the total, which is also returned.
func Scan(counts *device.Array[int32], side device.Side) (total int, err error) {
	if counts.Len() == 0 {
		panic("csr.Scan: an array of length 0 has no room for the total")
	}
	w := &workspace{queue: counts.Queue(), side: counts.Place(side)}
	defer w.close()
	sum, s := zeros[int64](w, 1), newScanner(w)
	if err := w.run(device.Task{
		Event: "Scan", Operands: []device.Operand{counts.InOut(), sum.Out()}, Flops: counts.Len() - 1,
		Host: func(h device.Host) error {
			sum.On(h)[0] = int64(sparse.Scan(counts.On(h)))
			return nil
		},
		GPU: Launches(func(l *Launcher) { s.start(l, counts, sum) }),
	}); err != nil {
		return 0, err
	}
	if err := sum.Read(func(s []int64) { total = int(s[0]) }); err != nil {
		return 0, err
	}
	if total < 0 {
		return 0, tooMany("a sum of counts")
	}
	return total, nil
}

// A scanner does prefix sums inside the GPU form of a workspace's task.
type scanner struct{ sums *device.Array[int64] }

func newScanner(w *workspace) scanner { return scanner{temporary[int64](w, residentBlocks)} }

// start also copies the total to the first element of total, unless that is nil.
func (s scanner) start(l *Launcher, counts *device.Array[int32], total *device.Array[int64]) {
	n := counts.Len() - 1
	share, blocks := scanInOneBlock, 1
	if n > share {
		share = ceilDiv(n, residentBlocks*scanTile) * scanTile
		blocks = ceilDiv(n, share)
		l.Blocks(indexKernel(scanSource, "add_shares"), blocks-1, device.Int(n), device.Int(share), counts, s.sums)
	}
	l.Blocks(indexKernel(scanSource, "scan_shares"), blocks, device.Int(n), device.Int(share), counts, s.sums, total)
}

func tooMany(what string) error {
	return fault.Errorf("%w: %s passes %d", ErrTooLarge, what, math.MaxInt32)
}
