package csr

import (
	_ "embed"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed times_hubs.cu
var timesHubsKernels string

// fanIn is how many pieces of a row are added up at a time.
const fanIn = 16

// hubLength returns the length above which a row of a would keep one block of threads busy long after the rest had ended.
func hubLength(a Pattern) int { return int(max(2048, 32*a.meanRow())) }

// A hubError holds the length of the longest row, which is too much for one block of threads.
type hubError int

func (e hubError) Error() string { return fmt.Sprintf("a row of %d entries", int(e)) }

// timesInPieces is the GPU's product for an a with hubs. It cuts the rows of a into pieces of that length,
// multiplies those, and joins the results by a second product. It returns nil if they pass limit.
func timesInPieces[T num.Number](a, b *Matrix[T], limit, longest, length int) (*Matrix[T], error) {
	const event = "MatMatMultCut"
	w, source := &workspace{queue: a.Queue(), side: device.GPU}, rowsHeader+timesHubsKernels
	defer w.close()
	first := temporary[int32](w, a.Rows+1)
	if err := w.run(device.Task{Event: event, Operands: a.In(), GPU: Launches(func(l *Launcher) {
		l.Threads(device.NewKernel[T](source, "count_pieces"), a.Rows, device.Int(a.Rows), device.Int(length), a.Start, first)
	})}); err != nil {
		return nil, err
	}
	pieces, err := Scan(first, device.GPU)
	if err != nil {
		return nil, err
	}
	cut := &Matrix[T]{Pattern: Pattern{pieces, a.Cols, temporary[int32](w, pieces+1), a.Index}, Values: a.Values, Side: a.Side}
	join := &Matrix[T]{Pattern: Pattern{a.Rows, pieces, first, temporary[int32](w, pieces)}, Values: temporary[T](w, pieces), Side: a.Side}
	if err := w.run(device.Task{Event: event, Operands: a.In(first.In()), GPU: Launches(func(l *Launcher) {
		l.Threads(device.NewKernel[T](source, "list_pieces"), pieces, device.Int(pieces), device.Int(a.Rows), device.Int(length),
			a.Start, first, cut.Start, join.Index, join.Values)
	})}); err != nil {
		return nil, err
	}
	parts, err := timesByRows(cut, b, min(limit, math.MaxInt32), math.MaxInt32)
	if parts == nil {
		return nil, err
	}
	defer parts.Close()
	if longest = ceilDiv(longest, length); longest > 2*fanIn {
		return timesInPieces(join, parts, limit, longest, fanIn)
	}
	return timesByRows(join, parts, limit, math.MaxInt32)
}

// retimesInPieces forms the whole product again, which is far quicker than a block of threads for each hub.
func retimesInPieces[T num.Number](c, a, b *Matrix[T]) error {
	fresh, err := Times(a, b)
	if err != nil {
		return err
	}
	defer fresh.Close()
	a.Queue().Enqueue(a.Side, &fuse.Op{Code: fuse.Combine, Kind: num.KindOf[T](), Event: "MatCopy", N: c.Nonzeros(), Dst: c.Values.Span(), X: fresh.Values.Span()})
	return a.Queue().Err()
}
