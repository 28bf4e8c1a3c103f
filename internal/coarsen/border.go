package coarsen

import (
	"cmp"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

// The steps of this file let the others work on one process's rows, whose last columns are ghosts. They run on the host.

// Adopt takes over rows that are made of whole blocks of height × width.
func Adopt[T num.Number](w *work.Work, rows sparse.CSR[T], height, width int) *Matrix[T] {
	a := Scalar(*csr.AdoptLarge(w.Queue(), rows, w.Side()))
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

// share gives the last elements of a, which are the ghosts, their owners' values. A nil border has none.
func share[E device.Element](w *work.Work, border *halo.Halo, a *device.Array[E]) {
	if border != nil && w.Err() == nil {
		w.Fail(a.Update(func(values []E) {
			ghosts, err := halo.Fetch(border, values)
			copy(values[border.Local():], ghosts)
			w.Fail(err)
		}))
	}
}

// own returns the rows whose fate this process decides.
func (g *Graph) own() csr.Pattern {
	p := g.Pattern
	if g.border != nil {
		p.Rows = g.border.Local()
	}
	return p
}

func (g *Graph) anywhere(w *work.Work, holds bool) bool {
	if g.border == nil || w.Err() != nil {
		return holds
	}
	holds, err := g.border.Comm.Group().Any(holds)
	w.Fail(err)
	return holds && err == nil
}

// lookAcross gives each ghost its key and, in near, the largest key that its edges lead to.
func (g *Graph) lookAcross(w *work.Work, near *device.Array[int32], distance int) {
	if share(w, g.border, g.keys); g.border == nil || distance == 1 || w.Err() != nil {
		return
	}
	operands := []device.Operand{g.Start.In(), g.Index.In(), g.links.In(), g.keys.In(), near.InOut()}
	w.Queue().Run(device.Task{Event: eventRoots, Side: device.CPU, Operands: operands, Host: func(h device.Host) error {
		a, keys, near := g.on(h), g.keys.On(h), near.On(h)
		for _, i := range g.border.Lent {
			near[i] = max(keys[i], a.largestNear(i, keys))
		}
		return nil
	}})
	share(w, g.border, near)
}

// shareLabels makes each ghost that is in an aggregate a root here.
func (g *Graph) shareLabels(w *work.Work, labels *device.Array[int32]) {
	if share(w, g.border, labels); g.border != nil && w.Err() == nil {
		w.Fail(labels.Update(func(labels []int32) {
			for i := g.border.Local(); i < len(labels); i++ {
				labels[i] = int32(i) | labels[i]>>31
			}
		}))
	}
}

// NameAggregates returns the global index of each column of g's aggregates. first is told how many are the
// process's own, and returns the index of the first.
func NameAggregates(w *work.Work, g *Graph, aggregates csr.Pattern, first func(count int) int) []int {
	var start, index []int32
	if w.Err() == nil {
		w.Fail(cmp.Or(aggregates.Start.Read(func(s []int32) { start = s }), aggregates.Index.Read(func(i []int32) { index = i })))
	}
	if w.Err() != nil {
		return nil
	}
	rows, names := g.own().Rows, make([]int, aggregates.Cols)
	count := aggregates.Cols - len(index) + int(start[rows])
	for j, lo := 0, first(count); j < count; j++ {
		names[j] = lo + j
	}
	// A name passes to a ghost's column as the label did, one process further in each round.
	own := make([]int, rows)
	for round := 0; round < joins && g.border != nil && w.Err() == nil; round++ {
		for _, i := range g.border.Lent {
			if start[i] < start[i+1] {
				own[i] = names[index[start[i]]]
			}
		}
		theirs, err := halo.Fetch(g.border, own)
		w.Fail(err)
		for k, name := range theirs {
			if i := rows + k; start[i] < start[i+1] {
				names[index[start[i]]] = name
			}
		}
	}
	return names
}
