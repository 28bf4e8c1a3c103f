package csr

import (
	"cmp"
	_ "embed"
	"errors"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed times_hubs.cu
var timesHubsKernels string

// mostJoined is how many pieces of a row one block of threads adds up.
const mostJoined = 32

// hubLength returns the length above which a row of a would keep one block of threads busy long after the rest had ended.
func hubLength(a Pattern) int { return int(max(2048, 32*a.meanRow())) }

var errHub = errors.New("a row is too long for one block of threads")

// timesInPieces is the GPU's product for an a with hubs. It cuts the rows that are longer than longestWhole,
// multiplies the pieces, and joins the results by a second product. It returns nil if they pass limit.
func timesInPieces[T num.Number](a, b *Matrix[T], limit, longestWhole int) (*Matrix[T], error) {
	w := &workspace{queue: a.Queue(), side: device.GPU}
	defer w.close()
	cut, join, most, err := cutRows(w, a, b.Pattern, longestWhole)
	if errors.Is(err, ErrTooLarge) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	parts, err := timesByRows(cut, b, min(limit, math.MaxInt32), math.MaxInt32)
	if parts == nil {
		return nil, err
	}
	defer parts.Close()
	if most > mostJoined {
		return timesInPieces(join, parts, limit, mostJoined)
	}
	return timesByRows(join, parts, limit, math.MaxInt32)
}

// cutRows returns the factors of a = join·cut, which last as long as w, and the most pieces of any row.
func cutRows[T num.Number](w *workspace, a *Matrix[T], b Pattern, longestWhole int) (cut, join *Matrix[T], most int, err error) {
	entries, rows := a.Nonzeros(), device.Int(a.Rows)
	before, first, largest := temporary[int32](w, entries+1), temporary[int32](w, a.Rows+1), zeros[int32](w, 1)
	launch := func(kernel string, threads int, args ...device.Arg) error {
		return w.run(device.Task{Event: "MatMatMultCut", Operands: a.In(b.Start.In(), largest.InOut()), GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](rowsHeader+timesHubsKernels, kernel), threads, args...)
		}})
	}
	if err = launch("weigh_entries", entries, device.Int(entries), a.Index, b.Start, before); err == nil {
		_, err = Scan(before, device.GPU)
	}
	if err == nil {
		err = launch("count_pieces", a.Rows, rows, device.Int(longestWhole), a.Start, before, first, largest)
	}
	if err != nil {
		return nil, nil, 0, err
	}
	pieces, err := Scan(first, device.GPU)
	if err = cmp.Or(err, largest.Read(func(found []int32) { most = int(found[0]) })); err != nil {
		return nil, nil, 0, err
	}
	cut = &Matrix[T]{Pattern: Pattern{pieces, a.Cols, temporary[int32](w, pieces+1), a.Index}, Values: a.Values, Side: a.Side}
	join = &Matrix[T]{Pattern: Pattern{a.Rows, pieces, first, temporary[int32](w, pieces)}, Values: temporary[T](w, pieces), Side: a.Side}
	return cut, join, most, launch("list_pieces", pieces, device.Int(pieces), rows, a.Start, before, first, cut.Start, join.Index, join.Values)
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
