package coarsen

import (
	_ "embed"
	"math"
	"sync"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed strength.cu
var strengthKernels string

const (
	// dominance is the size of the rest of a row, relative to its diagonal, below which the smoother needs no help.
	dominance = 0.2
	// A coupling up to this part of the largest is weak if the row has one as large of the wrong sign.
	// Stretched bilinear elements have such pairs, at a quarter, across their weak direction.
	cancelled = 0.3
)

// A Measure says when row i depends strongly on column j. The coupling is −Re a(i, j), with the
// sign that makes the diagonal positive.
type Measure struct {
	// Threshold is the least strong coupling, relative to the largest of the row.
	Threshold float64
	// Absolute makes it relative to √(a(i, i)·a(j, j)) instead.
	Absolute bool
	// Hermitian saves looking up a(j, i).
	Hermitian bool
	// Mutual selects the edges of aggregation, those that are strong both ways, for [Roots].
	Mutual bool
	// Border, unless nil, lets edges lead to its ghosts, and so aggregates cross from one process to another.
	Border *halo.Halo
}

// A Graph is the strong couplings of a matrix.
type Graph struct {
	csr.Pattern
	// links describes each entry. It is 0 for the diagonal.
	links *device.Array[uint8]
	// keys says how much each vertex deserves to be a root.
	keys *device.Array[int32]
	// border, unless nil, has the last vertices as its ghosts. They keep up with their owners.
	border *halo.Halo
}

// The bits of a link from i to j.
const (
	linkStrong = 1 << iota // i depends strongly on j
	linkEdge               // and [Roots] follows that
	linkBack               // it follows an edge from j to i
	linkFlags  = iota      // the bits above these rank the coupling, in quarter octaves up to 1
)

// sizeOfLink returns the upper bits of the link for a relative coupling.
func sizeOfLink(coupling float64) int32 {
	return max(0, min(31, work.Rank(coupling)>>21-(127<<2-31))) << linkFlags
}

// Free releases all but the pattern, which is borrowed.
func (g *Graph) Free() { work.Free(g.links, g.keys) }

// HubLength returns the length above which a row of p is a hub. A hub depends on nothing and is
// always a root, so that no step squares its neighbourhood.
func HubLength(p csr.Pattern) int { return 32 + 8*p.Nonzeros()/max(1, p.Rows) }

// Strength returns the graph of a matrix of 1 × 1 blocks.
func Strength[T num.Number](w *work.Work, a *Matrix[T], measure Measure) *Graph {
	const event = "AMGStrength"
	hub, scales := HubLength(a.Pattern), work.NewArray[float64](w, a.Rows)
	defer work.Free(scales)
	stretch := 0.0
	if measure.Threshold > 0 {
		stretch = 1 / measure.Threshold
	}
	// An entry times its row's scale is its relative coupling.
	w.EachRow(a.Pattern, work.Step(event, kernel[T](strengthKernels, "scale_rows"), func(h device.Host, lo, hi int) {
		m, scales := a.On(h), scales.On(h)
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			diagonal, at := T(0), work.Position(columns, int32(i))
			if at >= 0 {
				diagonal = values[at]
			}
			var positive, negative uint64
			for k, v := range values {
				bits := math.Float64bits(num.Real(v)) & -uint64(work.Count(k != at))
				isNegative := uint64(int64(bits) >> 63)
				positive, negative = max(positive, bits&^isNegative), max(negative, bits&isNegative&math.MaxInt64)
			}
			sign, largest, contrary := -1.0, math.Float64frombits(negative), math.Float64frombits(positive)
			if num.Real(diagonal) < 0 {
				sign, largest, contrary = 1, contrary, largest
			}
			switch size := modulus(diagonal); {
			case len(columns) > hub || largest == 0 || size == 0 || sumOfModuli(values) <= (1+dominance)*size:
				scales[i] = 0
			case measure.Absolute:
				scales[i] = sign / math.Sqrt(size)
			default:
				scales[i] = sign / max(largest, min(contrary, cancelled*largest)*stretch)
			}
		}
	}), work.In(a.Values), work.Int(hub), work.Flag(measure.Absolute), work.Float(dominance), work.Float(cancelled), work.Float(stretch), work.Out(scales))
	share(w, measure.Border, scales)

	spareHints := sync.Pool{New: func() any { return new([1 << 16]int32) }}
	g := &Graph{a.Pattern, work.NewArray[uint8](w, a.Nonzeros()), work.NewArray[int32](w, a.Rows), measure.Border}
	w.EachRow(a.Pattern, work.Step(event, kernel[T](strengthKernels, "weigh_edges"), func(h device.Host, lo, hi int) {
		m, scales, allLinks, keys := a.On(h), scales.On(h), g.links.On(h), g.keys.On(h)
		hints := spareHints.Get().(*[1 << 16]int32)
		defer spareHints.Put(hints)
		directed, threshold, hermitian, absolute := work.Count(!measure.Mutual), measure.Threshold, measure.Hermitian, measure.Absolute
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			links, scale := allLinks[m.RowStart[i]:][:len(columns)], scales[i]
			var edges, dependents int32
			for k, j := range columns {
				back := values[k]
				if !hermitian && len(columns) <= hub {
					hint := &hints[uint16(j)]
					if at := *hint; m.RowStart[j] > at || at >= m.RowStart[j+1] || m.ColIndex[at] != int32(i) {
						*hint = m.RowStart[j] + int32(work.Position(m.ColIndex[m.RowStart[j]:m.RowStart[j+1]], int32(i)))
					}
					if back = 0; *hint >= m.RowStart[j] {
						back, *hint = m.Values[*hint], *hint+1
					}
				}
				mine, theirs := num.Real(values[k])*scale, num.Real(back)*scales[j]
				if absolute {
					mine, theirs = mine*math.Abs(scales[j]), theirs*math.Abs(scale)
				}

				strong, depended := work.Count(mine > threshold), work.Count(theirs > threshold)
				edge, backEdge := strong&(depended|directed), depended&(strong|directed)
				links[k] = uint8((sizeOfLink(mine)|linkStrong)&-strong | edge*linkEdge | backEdge*linkBack)
				edges, dependents = edges+edge, dependents+depended
			}
			switch {
			case len(columns) > hub:
				keys[i] = keyRoot
			case edges == 0:
				keys[i] = keyOut
			default:
				keys[i] = key(dependents, i)
			}
		}
	}), work.In(a.Values), work.In(scales), work.Int(hub), work.Float(measure.Threshold), work.Flag(measure.Absolute), work.Flag(measure.Hermitian), work.Flag(measure.Mutual),
		work.Out(g.links), work.Out(g.keys))
	return g
}

// Condense returns a matrix on a's nodes, whose pattern it borrows. Its couplings are the Frobenius
// norms of a's blocks, with rows and columns scaled by the square root of inverse.
func Condense[T num.Number](w *work.Work, a *Matrix[T], inverse *device.Array[T]) *Matrix[T] {
	nodes, size := inBlocks[T](w, a.Nodes, 1, 1), a.Height
	w.EachRow(a.Nodes, work.Step("AMGStrength", kernel[T](strengthKernels, "condense"), func(h device.Host, lo, hi int) {
		m, values, inverse, squares := nodes.On(h), a.Values.On(h), inverse.On(h), make([]T, size*size)
		for i := lo; i < hi; i++ {
			columns, norms := work.Row(m, i)
			rows := strip[T]{values[int(m.RowStart[i])*size*size:], len(columns) * size}
			for k, j := range columns {
				right := inverse[int(j)*size:][:size]
				for r, left := range inverse[i*size:][:size] {
					for c, v := range rows.values[r*rows.stride+k*size:][:len(right)] {
						squares[r*size+c] = left * v * (right[c] * v)
					}
				}
				if norms[k] = num.FromReal[T](math.Sqrt(sumOfModuli(squares))); int(j) != i {
					norms[k] = -norms[k]
				}
			}
		}
	}), work.Int(size), work.In(a.Values), work.In(inverse), work.Out(nodes.Values))
	return nodes
}
