package incomplete

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/work"
)

// fillByLevel returns p, which has its diagonal, with the fill up to that level. Entries of p have
// level 0, and a pivot makes one of level a + b + 1 from two of levels a and b.
func fillByLevel(w *work.Work, p csr.Pattern, levels int) csr.Pattern {
	if w.Side() == device.GPU {
		return fillByProducts(w, p, levels)
	}
	return fillOnHost(w, p, func(h device.Host) ([]int32, []int32, error) {
		return fillRowByRow(p.Start.On(h), p.Index.On(h), int32(min(levels, p.Rows)))
	})
}

// fillOnHost returns the pattern that find works out from the arrays of p and the further operands.
func fillOnHost(w *work.Work, p csr.Pattern, find func(h device.Host) (start, index []int32, err error), operands ...device.Operand) csr.Pattern {
	if w.Err() != nil {
		return p
	}
	var start, index []int32
	q := w.Queue()
	q.Run(device.Task{Event: eventPattern, Side: device.CPU, Operands: append(operands, p.Start.In(), p.Index.In()), Host: func(h device.Host) error {
		var err error
		start, index, err = find(h)
		w.Fail(err)
		return nil
	}})
	if w.Err() != nil {
		return p
	}
	filled := csr.Pattern{Rows: p.Rows, Cols: p.Cols, Start: device.Adopt(q, start, what), Index: device.Adopt(q, index, what)}
	w.Own(filled.Start, filled.Index)
	return filled
}

func fillRowByRow(givenStart, givenIndex []int32, most int32) (start, index []int32, err error) {
	n := int32(len(givenStart) - 1)
	start, index = make([]int32, n+1), make([]int32, 0, 2*len(givenIndex))
	// levels runs beside index. The row in hand is a list that ascends through next, and ends in n.
	levels, upper, next, level := make([]int32, 0, cap(index)), make([]int32, n), make([]int32, n), make([]int32, n)
	for i := range n {
		first := n
		for _, j := range slices.Backward(givenIndex[givenStart[i]:givenStart[i+1]]) {
			next[j], level[j], first = first, 0, j
		}
		for pivot := first; pivot < i; pivot = next[pivot] {
			if level[pivot] >= most {
				continue
			}
			before := pivot
			for k := upper[pivot]; k < start[pivot+1]; k++ {
				j, made := index[k], level[pivot]+levels[k]+1
				if made > most {
					continue
				}
				for next[before] < j {
					before = next[before]
				}
				if next[before] != j {
					next[before], next[j], level[j] = j, next[before], made
				}
				level[j], before = min(level[j], made), j
			}
		}
		for j := first; j < n; j = next[j] {
			if index, levels = append(index, j), append(levels, level[j]); j == i {
				upper[i] = int32(len(index))
			}
		}
		if len(index) >= math.MaxInt32 {
			return nil, nil, tooLarge(len(index))
		}
		start[i+1] = int32(len(index))
	}
	return start, index, nil
}

// fillByProducts has no order among the rows. With Lₐ and Uₐ the triangles of the pattern of level
// a, that of level l is the union of the Lₐ·Uᵦ with a + b + 1 = l.
func fillByProducts(w *work.Work, p csr.Pattern, levels int) csr.Pattern {
	var lower, upper []*csr.Matrix[float32]
	// Past twice the last level that brought any fill, no two entries have levels that add up to it.
	for level, grown := 1, 0; level <= min(levels, 2*grown+1) && w.Err() == nil; level++ {
		lower, upper = append(lower, triangle(w, p, true)), append(upper, triangle(w, p, false))
		before := p.Nonzeros()
		for a := range level {
			if w.Err() != nil {
				return p
			}
			product, err := csr.Times(lower[a], upper[level-1-a])
			if w.Fail(err); err != nil {
				return p
			}
			w.Own(product.Start, product.Index)
			if work.Free(product.Values); a == 0 {
				p = product.Pattern
				continue
			}
			earlier := p
			p = unite(w, nil, false, earlier, product.Pattern)
			work.Free(earlier.Start, earlier.Index, product.Start, product.Index)
		}
		if p.Nonzeros() > before {
			grown = level
		}
	}
	return p
}

// triangle returns a matrix of zeros on one triangle of p, the diagonal included.
func triangle(w *work.Work, p csr.Pattern, lower bool) *csr.Matrix[float32] {
	half := func(start, index []int32, i int) []int32 {
		columns := index[start[i]:start[i+1]]
		diagonal := work.Position(columns, int32(i))
		if lower {
			return columns[:diagonal+1]
		}
		return columns[diagonal:]
	}
	lengths := work.NewArray[int32](w, p.Rows+1)
	w.Each(p.Rows, work.Step(eventPattern, work.GraphKernel(patternKernels, "count_triangle"), func(h device.Host, lo, hi int) {
		start, index, lengths := p.Start.On(h), p.Index.On(h), lengths.On(h)
		for i := lo; i < hi; i++ {
			lengths[i] = int32(len(half(start, index, i)))
		}
	}), work.In(p.Start), work.In(p.Index), work.Flag(lower), work.Out(lengths))
	kept := w.NewPattern(p.Cols, lengths)
	w.EachRow(p, work.Step(eventPattern, work.GraphKernel(patternKernels, "copy_triangle"), func(h device.Host, lo, hi int) {
		start, index, keptStart, keptIndex := p.Start.On(h), p.Index.On(h), kept.Start.On(h), kept.Index.On(h)
		for i := lo; i < hi; i++ {
			copy(keptIndex[keptStart[i]:], half(start, index, i))
		}
	}), work.Flag(lower), work.In(kept.Start), work.Out(kept.Index))
	return &csr.Matrix[float32]{Pattern: kept, Values: work.NewArray[float32](w, kept.Nonzeros()), Side: w.Side()}
}
