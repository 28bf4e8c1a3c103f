package coarsen

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed matrix.cu
var matrixKernels string

// A Matrix is made of dense blocks of Height × Width, one for each entry of Nodes. Its values are
// in the order of compressed rows, so that products with vectors need know nothing of the blocks.
type Matrix[T num.Number] struct {
	// Matrix has the same pattern as Nodes if the blocks are 1 × 1. Otherwise its pattern is absent until [Expand].
	csr.Matrix[T]
	Nodes         csr.Pattern
	Height, Width int
}

// Scalar returns a as a matrix of 1 × 1 blocks.
func Scalar[T num.Number](a csr.Matrix[T]) *Matrix[T] { return &Matrix[T]{a, a.Pattern, 1, 1} }

// IsScalar reports whether the blocks are 1 × 1.
func (a *Matrix[T]) IsScalar() bool { return a.Height*a.Width == 1 }

// Free releases the arrays, none of which may be borrowed. A nil matrix has none.
func (a *Matrix[T]) Free() {
	if a != nil {
		work.Free(a.Start, a.Index, a.Values, a.Nodes.Start, a.Nodes.Index)
	}
}

// withValues returns a matrix that borrows a's pattern.
func (a *Matrix[T]) withValues(values *device.Array[T]) *Matrix[T] {
	b := *a
	b.Values = values
	return &b
}

// inBlocks returns a matrix with new values on a pattern of nodes.
func inBlocks[T num.Number](w *work.Work, nodes csr.Pattern, height, width int) *Matrix[T] {
	entries := nodes.Nonzeros() * height * width
	if entries > math.MaxInt32 {
		w.Fail(tooLarge(entries))
		entries = 0
	}
	a := &Matrix[T]{csr.Matrix[T]{Pattern: nodes, Values: work.NewArray[T](w, entries), Side: w.Side()}, nodes, height, width}
	if !a.IsScalar() {
		a.Pattern = csr.Pattern{Rows: nodes.Rows * height, Cols: nodes.Cols * width}
	}
	return a
}

// Expand gives a the pattern of its entries, if it has none.
func Expand[T num.Number](w *work.Work, a *Matrix[T]) {
	if a.Start != nil {
		return
	}
	a.Start, a.Index = work.NewArray[int32](w, a.Rows+1), work.NewArray[int32](w, a.Values.Len())
	height, width := int32(a.Height), int32(a.Width)
	w.EachRowIn(warp, a.Nodes, work.Step("AMGExpandBlocks", graphKernel(matrixKernels, "expand"), func(h device.Host, lo, hi int) {
		nodeStart, nodeIndex, start, index := a.Nodes.Start.On(h), a.Nodes.Index.On(h), a.Start.On(h), a.Index.On(h)
		for node := lo; node < hi; node++ {
			at, columns := nodeStart[node]*height*width, nodeIndex[nodeStart[node]:nodeStart[node+1]]
			length := int32(len(columns)) * width
			for k, j := range columns {
				block := index[int(at)+k*a.Width:][:width]
				for c := range block {
					block[c] = j*width + int32(c)
				}
			}
			for r := range height {
				copy(index[at+r*length:], index[at:at+length])
				start[int32(node)*height+r+1] = at + (r+1)*length
			}
		}
		if lo == 0 {
			start[0] = 0
		}
	}), work.Int(a.Height), work.Int(a.Width), work.Out(a.Start), work.Out(a.Index))
}

const warp = 32

// Blocked returns a matrix of size × size blocks that has room for every entry of p, with its values
// yet to be set. If that adds no entries it borrows p.
func Blocked[T num.Number](w *work.Work, p csr.Pattern, size int) *Matrix[T] {
	if size == 1 {
		return inBlocks[T](w, p, 1, 1)
	}
	n := p.Rows / size
	lengths := work.NewArray[int32](w, n+1)
	list := func(index *device.Array[int32], starts work.Param) {
		w.Run(n, 256, work.Step("AMGFindBlocks", graphKernel(matrixKernels, "list_nodes"), func(h device.Host, lo, hi int) {
			start, columns, nodeStart, heads := p.Start.On(h), p.Index.On(h), lengths.On(h), make([]int32, size)
			var found []int32
			for node := lo; node < hi; node++ {
				if found = mergeRows(found[:0], heads, start[node*size:], columns); index == nil {
					nodeStart[node] = int32(len(found))
				} else {
					copy(index.On(h)[nodeStart[node]:], found)
				}
			}
		}), work.OnThreads(n), []work.Param{work.Int(n), work.Int(size), work.In(p.Start), work.In(p.Index), starts, work.Out(index)})
	}
	list(nil, work.Out(lengths))
	nodes := w.NewPattern(p.Cols/size, lengths)
	list(nodes.Index, work.In(lengths))
	a := inBlocks[T](w, nodes, size, size)
	if a.Values.Len() == p.Nonzeros() {
		a.Pattern = p
	}
	Expand(w, a)
	return a
}

// MaxBlock is the most rows or columns of a block.
const MaxBlock = 32

// mergeRows appends the nodes that the first len(heads) rows have a column in, in order.
func mergeRows(nodes, heads, start, columns []int32) []int32 {
	size := int32(len(heads))
	copy(heads, start)
	for past := int32(0); ; {
		least := int32(math.MaxInt32)
		for r, k := range heads {
			end := start[r+1]
			for k < end && columns[k] < past {
				k++
			}
			if heads[r] = k; k < end {
				least = min(least, columns[k])
			}
		}
		if least == math.MaxInt32 {
			return nodes
		}
		nodes, past = append(nodes, least/size), (least/size+1)*size
	}
}

// Pad sets a's values to those of a matrix with some of its entries, and to zero elsewhere.
func Pad[T num.Number](w *work.Work, a *Matrix[T], p csr.Pattern, values *device.Array[T]) {
	w.EachRow(a.Pattern, work.Step("AMGPadBlocks", kernel[T](matrixKernels, "pad"), func(h device.Host, lo, hi int) {
		to, from := a.On(h), (&csr.Matrix[T]{Pattern: p, Values: values}).On(h)
		for i := lo; i < hi; i++ {
			for k := to.RowStart[i]; k < to.RowStart[i+1]; k++ {
				to.Values[k] = work.Entry(from, int32(i), to.ColIndex[k])
			}
		}
	}), work.In(p.Start), work.In(p.Index), work.In(values), work.Out(a.Values))
}

// compress returns the entries of a that are not zero, with column j renamed to names[j] unless names is nil.
func compress[T num.Number](w *work.Work, a *Matrix[T], cols int, names *device.Array[int32]) *Matrix[T] {
	const event = "AMGCompress"
	lengths := work.NewArray[int32](w, a.Rows+1)
	w.EachRow(a.Pattern, work.Step(event, kernel[T](matrixKernels, "count_nonzeros"), func(h device.Host, lo, hi int) {
		start, values, lengths := a.Start.On(h), a.Values.On(h), lengths.On(h)
		for i := lo; i < hi; i++ {
			n := int32(0)
			for _, v := range values[start[i]:start[i+1]] {
				n += work.Count(v != 0)
			}
			lengths[i] = n
		}
	}), work.In(a.Values), work.Out(lengths))
	b := inBlocks[T](w, w.NewPattern(cols, lengths), 1, 1)
	w.EachRow(a.Pattern, work.Step(event, kernel[T](matrixKernels, "keep_nonzeros"), func(h device.Host, lo, hi int) {
		from, to := a.On(h), b.On(h)
		index, values := to.ColIndex[to.RowStart[lo]:to.RowStart[hi]], to.Values[to.RowStart[lo]:to.RowStart[hi]]
		columns, given := from.ColIndex[from.RowStart[lo]:], from.Values[from.RowStart[lo]:]
		for k, n := 0, 0; n < len(index); k++ {
			v := given[k]
			index[n], values[n] = columns[k], v
			n += int(work.Count(v != 0))
		}
		if names != nil {
			names := names.On(h)
			for k, j := range index {
				index[k] = names[j]
			}
		}
	}), work.In(a.Values), work.In(names), work.In(b.Start), work.Out(b.Index), work.Out(b.Values))
	return b
}
