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
	warp       = 32
	block      = 256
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
	marks, turns := work.NewArray[int64](w, n), work.NewArray[int32](w, 1)
	colours := csr.Pattern{Rows: n, Cols: 2 * MaxColours, Start: work.NewArray[int32](w, n+1), Index: work.NewArray[int32](w, n)}
	defer work.Free(marks, turns, colours.Start, colours.Index)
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

	w.Each(n, work.Step(eventOrder, work.Kernel[T](orderSource, "list_colours"), func(h device.Host, lo, hi int) {
		m, marks, start, colour := a.On(h), marks.On(h), colours.Start.On(h), colours.Index.On(h)
		for i := int32(lo); i < int32(hi); i++ {
			start[i+1], colour[i] = i+1, int32(marks[i]%MaxColours)+MaxColours*work.Count(work.Entry(m, i, i) == 0)
		}
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.In(marks), work.InOut(colours.Start), work.Out(colours.Index))
	return byColumn(w, colours)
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

// byColumn orders the rows of a pattern that has one entry in each, stably, by its column.
func byColumn(w *work.Work, p csr.Pattern) permutation {
	by := permutation{place: work.NewArray[int32](w, p.Rows)}
	if w.Err() != nil {
		return by
	}
	t, err := csr.Transpose(p, w.Side())
	if w.Fail(err); err != nil {
		return by
	}
	work.Free(t.Start, t.Source)
	by.order = t.Index
	w.Own(by.order)
	w.Each(p.Rows, work.Step(eventOrder, work.GraphKernel(orderSource, "find_places"), func(h device.Host, lo, hi int) {
		order, place := by.order.On(h), by.place.On(h)
		for k := lo; k < hi; k++ {
			place[order[k]] = int32(k)
		}
	}), work.In(by.order), work.Out(by.place))
	return by
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
