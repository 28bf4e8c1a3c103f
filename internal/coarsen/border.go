package coarsen

import (
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

// The steps of this file let the others work on one process's rows, whose last columns are ghosts. They run on the host.

// Adopt takes over rows that are made of whole blocks of height × width.
func Adopt[T num.Number](w *work.Work, rows sparse.CSR[T], height, width int) *Matrix[T] {
	a := Scalar(*csr.Adopt(w.Queue(), rows, w.Side()))
	if a.Height, a.Width = height, width; !a.IsScalar() {
		start, index := make([]int32, 1, rows.Rows/height+1), make([]int32, 0, len(rows.Values)/height/width)
		for i := 0; i < rows.Rows; i += height {
			for k := rows.RowStart[i]; k < rows.RowStart[i+1]; k += int32(width) {
				index = append(index, rows.ColIndex[k]/int32(width))
			}
			start = append(start, int32(len(index)))
		}
		a.Nodes = csr.Pattern{Rows: rows.Rows / height, Cols: rows.Cols / width,
			Start: device.Adopt(w.Queue(), start, csr.WhatPattern), Index: device.Adopt(w.Queue(), index, csr.WhatPattern)}
	}
	w.Own(a.Start, a.Index, a.Values, a.Nodes.Start, a.Nodes.Index)
	return a
}

// Squared returns a matrix of 1 × 1 blocks with an empty row for each ghost, which then depends on nothing and
// joins no aggregate. It borrows a's entries.
func Squared[T num.Number](w *work.Work, a *Matrix[T]) *Matrix[T] {
	if a.Rows == a.Cols || w.Err() != nil {
		return a
	}
	square := a.Matrix
	w.Fail(a.Start.Read(func(start []int32) {
		square.Rows, square.Start = a.Cols, device.Adopt(w.Queue(), slices.Concat(start, slices.Repeat(start[a.Rows:], a.Cols-a.Rows)), csr.WhatPattern)
	}))
	if w.Err() == nil {
		w.Own(square.Start)
	}
	return Scalar(square)
}

// LeaveOut keeps the vertices from first on from becoming roots.
func (g *Graph) LeaveOut(w *work.Work, first int) {
	if w.Err() == nil {
		w.Fail(g.keys.Update(func(keys []int32) { clear(keys[first:]) }))
	}
}
