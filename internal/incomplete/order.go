package incomplete

import (
	_ "embed"
	"math/bits"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/work"
)

var (
	//go:embed turn.cuh
	turnHeader string
	//go:embed order.cu
	orderKernels string
	orderSource  = turnHeader + orderKernels
)

const (
	eventOrder = "PCFactorOrder"

	// MaxColours is the most colours that an ordering has, apart from as many again for zeros on the diagonal.
	MaxColours = 64
	// sortTile is how many rows one warp counts, when they are sorted by colour.
	sortTile = 512
	warp     = 32
	block    = 256
)

// A permutation has row order[p] of the matrix as row p of the factors, and row i as row place[i].
// Both are nil in the natural ordering.
type permutation struct{ order, place *device.Array[int32] }

func newPermutation(w *work.Work, n int) permutation {
	return permutation{work.NewArray[int32](w, n), work.NewArray[int32](w, n)}
}

func orderOnHost(w *work.Work, p csr.Pattern, method ordering.Method) permutation {
	by := newPermutation(w, p.Rows)
	if w.Err() != nil {
		return by
	}
	w.Queue().Run(device.Task{
		Event: eventOrder, Side: device.CPU, Operands: []device.Operand{p.Start.In(), p.Index.In(), by.order.Out(), by.place.Out()},
		Host: func(h device.Host) error {
			found, _ := ordering.Order(h.Pool(), ordering.SymmetricGraph(h.Pool(), p.Rows, p.Start.On(h), p.Index.On(h)), method)
			order, place := by.order.On(h), by.place.On(h)
			for k, i := range found {
				order[k], place[i] = i, int32(k)
			}
			return nil
		},
	})
	return by
}

// cycleFor returns as many colours as have work enough to hide the wait between them. A very large matrix with
// short rows gains more from a few, each of which fills the GPU and needs no waiting within it.
func cycleFor(p csr.Pattern) int {
	const entriesPerColour, least, veryLarge, shortRow, few = 400_000, 16, 24 << 20, 32, 10
	if entries := p.Nonzeros(); entries >= veryLarge && entries <= shortRow*p.Rows {
		return few
	}
	return max(least, min(MaxColours, p.Nonzeros()/entriesPerColour))
}

// multicolour orders the rows of a by the colours of its symmetric graph.
//
// The rows of the natural ordering can be solved in waves, and the colours are those waves modulo a
// cycle (Iwashita and Shimasaki, 2002). Only couplings that pass the end of a cycle change direction,
// so a longer cycle is nearer to the natural ordering, and a cycle of 2 is red-black where that exists.
// A row whose colour is taken by a neighbour waits for a later wave, or else takes a colour beyond the
// cycle. Neighbours that share the very last colour only make the solves deeper.
//
// Rows with a zero on the diagonal follow all others, whose elimination gives them a pivot.
func multicolour[T num.Number](w *work.Work, graph csr.Pattern, a *csr.Matrix[T], cycle int) permutation {
	n := graph.Rows
	// A mark is the first wave after the row's, times MaxColours, plus its colour.
	marks, turns, keys := work.NewArray[int64](w, n), work.NewArray[int32](w, 1), work.NewArray[int32](w, n)
	defer work.Free(marks, turns, keys)
	w.Run(n, max(n, 1), work.Step(eventOrder, work.GraphKernel(orderSource, "colour_waves"), func(h device.Host, _, _ int) {
		start, index, marks := graph.Start.On(h), graph.Index.On(h), marks.On(h)
		for i := range marks {
			wave, taken := int64(0), uint64(0)
			for k := start[i]; k < start[i+1] && int(index[k]) < i; k++ {
				mark := marks[index[k]]
				wave, taken = max(wave, mark/MaxColours), taken|1<<(mark%MaxColours)
			}
			marks[i] = firstFree(wave, taken, int64(cycle))
		}
	}), work.OnBlocks(ceilDiv(n, block)), []work.Param{work.Int(n), work.In(graph.Start), work.In(graph.Index), work.Int(cycle), work.InOut(turns), work.InOut(marks)})

	w.Each(n, work.Step(eventOrder, work.Kernel[T](orderSource, "sort_keys"), func(h device.Host, lo, hi int) {
		m, marks, keys := a.On(h), marks.On(h), keys.On(h)
		for i := int32(lo); i < int32(hi); i++ {
			keys[i] = int32(marks[i]%MaxColours) + MaxColours*work.Count(work.Entry(m, i, i) == 0)
		}
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.In(marks), work.Out(keys))
	return sortByKey(w, keys)
}

// firstFree returns the mark of a row that can be in that wave at the earliest, and in none of the taken colours.
func firstFree(wave int64, taken uint64, cycle int64) int64 {
	for later := wave; later < wave+cycle; later++ {
		if taken>>(later%cycle)&1 == 0 {
			return (later+1)*MaxColours + later%cycle
		}
	}
	return (wave+1)*MaxColours + int64(min(bits.TrailingZeros64(^taken), MaxColours-1))
}

// sortByKey is a stable counting sort.
func sortByKey(w *work.Work, keys *device.Array[int32]) permutation {
	n := keys.Len()
	tiles, by := ceilDiv(n, sortTile), newPermutation(w, n)
	counts := work.NewArray[int32](w, 2*MaxColours*tiles+1)
	defer work.Free(counts)
	w.Run(n, sortTile, work.Step(eventOrder, work.GraphKernel(orderSource, "count_keys"), func(h device.Host, lo, hi int) {
		keys, counts, place := keys.On(h), counts.On(h), by.place.On(h)
		for i := lo; i < hi; i++ {
			count := &counts[int(keys[i])*tiles+i/sortTile]
			place[i], *count = *count, *count+1
		}
	}), work.OnThreads(warp*tiles), []work.Param{work.Int(n), work.Int(tiles), work.In(keys), work.InOut(counts), work.Out(by.place)})
	if w.Err() == nil {
		w.Fail(csr.StartScan(counts, w.Side()))
	}
	w.Each(n, work.Step(eventOrder, work.GraphKernel(orderSource, "place_keys"), func(h device.Host, lo, hi int) {
		keys, counts, order, place := keys.On(h), counts.On(h), by.order.On(h), by.place.On(h)
		for i := lo; i < hi; i++ {
			place[i] += counts[int(keys[i])*tiles+i/sortTile]
			order[place[i]] = int32(i)
		}
	}), work.Int(tiles), work.In(keys), work.In(counts), work.InOut(by.place), work.Out(by.order))
	return by
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
