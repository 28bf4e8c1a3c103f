package csr

import (
	_ "embed"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

const eventAssemble = "MatAssemblePattern"

var (
	//go:embed pairs.cu
	pairsKernels string
	pairsSource  = rowsHeader + pairsKernels
)

// Assemble returns the plan for values at the coordinates (row[k], col[k]), which may come in any
// order and repeat. A pair with a negative index is dropped; one that lies beyond the last row or
// column is an [ErrOutside]. It waits for the GPU once.
func Assemble(rows, cols int, row, col *device.Array[int32], side device.Side) (*Plan, error) {
	if row.Len() != col.Len() || min(rows, cols) < 0 {
		panic(fmt.Sprintf("csr.Assemble: %d × %d from %d rows and %d columns", rows, cols, row.Len(), col.Len()))
	}
	if max(rows, cols, row.Len()) >= math.MaxInt32 {
		return nil, tooMany("the number of rows, columns or coordinates")
	}
	w := &workspace{queue: row.Queue(), side: row.Place(col.Place(side))}
	defer w.close()
	a := assembly{w: w, row: row, col: col, sorter: newKeySorter(w, row.Len()), numbers: temporary[int32](w, row.Len()+1)}
	a.index, a.source = temporary[int32](w, row.Len()), temporary[int32](w, row.Len())
	a.plan = &Plan{Pattern: Pattern{Rows: rows, Cols: cols, Start: result[int32](w, rows+1, WhatPattern)}}
	entries, kept, err := a.count()
	if err == nil {
		err = a.write(entries, kept)
	}
	if err != nil {
		_ = a.plan.Close()
		return nil, err
	}
	return a.plan, nil
}

// An assembly is what passes between the two steps of [Assemble].
type assembly struct {
	w             *workspace
	row, col      *device.Array[int32]
	sorter        keySorter
	index, source *device.Array[int32] // of the sorted pairs
	numbers       *device.Array[int32] // for each of them, how many stored entries begin before it
	onHost        sparse.Refill
	plan          *Plan
}

// sort orders the pairs by row, column and position, with the dropped ones last, and sets the rows' starts.
// It sets kept to their number, and outside, which must hold 0, to the distance of the first bad one from the end.
func (a *assembly) sort(l *Launcher, kept, outside *device.Array[int64]) {
	s, rows, cols := a.sorter, a.plan.Rows, a.plan.Cols
	sorted := keyed{a.index, a.source}
	byColumn, other := sorted, s.spare
	if passes, _ := digits(rows); passes%2 == 1 {
		byColumn, other = other, byColumn
	}
	s.sort(l, keyed{keys: a.col}, byColumn, other, cols-1)
	l.Threads(indexKernel(pairsSource, "key_by_row"), s.n, device.Int(s.n), device.Int(rows), device.Int(cols), byColumn.source, a.row, a.col, byColumn.keys, outside)
	s.sort(l, byColumn, sorted, s.spare, rows)
	s.findStarts(l, a.index, a.plan.Start, kept)
	l.Threads(indexKernel(pairsSource, "pick_indices"), s.n, device.Int(s.n), a.source, a.col, a.index)
}

// count sorts the pairs, and returns how many are distinct and how many are not dropped.
func (a *assembly) count() (entries, kept int, err error) {
	const entriesAt, keptAt, outsideAt = 0, 1, 2
	rows, cols, start, summary := a.plan.Rows, a.plan.Cols, a.plan.Start, zeros[int64](a.w, 3)
	n, outside := a.row.Len(), 0
	err = a.w.run(device.Task{
		Event: eventAssemble, Operands: []device.Operand{a.row.In(), a.col.In(), start.InOut(), summary.InOut()},
		Host: func(h device.Host) error {
			row, col, out := a.row.On(h), a.col.On(h), summary.On(h)
			if out[outsideAt] = int64(n - sparse.FirstOutside(rows, cols, row, col)); out[outsideAt] == 0 {
				a.onHost = sparse.Plan(h.Pool(), rows, cols, row, col)
				out[entriesAt], out[keptAt] = int64(len(a.onHost.ColIndex)), int64(len(a.onHost.Source))
				copy(start.On(h), a.onHost.RowStart)
			}
			return nil
		},
		GPU: Launches(func(l *Launcher) {
			a.sort(l, summary.Slice(keptAt, keptAt+1), summary.Slice(outsideAt, outsideAt+1))
			l.Threads(indexKernel(pairsSource, "mark_entries"), n, device.Int(n), device.Int(rows), start, a.index, a.numbers)
			a.sorter.scanner.start(l, a.numbers, summary)
		}),
	})
	if err == nil {
		err = summary.Read(func(s []int64) { entries, kept, outside = int(s[entriesAt]), int(s[keptAt]), int(s[outsideAt]) })
	}
	if err == nil && outside > 0 {
		err = fault.Errorf("%w: pair %d of %d is not within %d × %d", ErrOutside, n-outside, n, rows, cols)
	}
	return entries, kept, err
}

func (a *assembly) write(entries, kept int) error {
	w, p, made := a.w, a.plan, a.onHost
	operands := []device.Operand{p.Start.InOut()}
	output := func(n int, onHost []int32, what string) *device.Array[int32] {
		if w.side == device.CPU {
			return device.Adopt(w.queue, onHost, what)
		}
		array := result[int32](w, n, what)
		operands = append(operands, array.Out())
		return array
	}
	p.Index, p.Source = output(entries, made.ColIndex, WhatPattern), output(kept, made.Source, whatPlan)
	if entries < kept {
		p.SourceStart = output(entries+1, made.SourceStart, whatPlan)
	}
	if w.side == device.CPU {
		return nil
	}
	return w.run(device.Task{
		Event: eventAssemble, Operands: operands,
		Host: func(h device.Host) error {
			copy(p.Index.On(h), made.ColIndex)
			copy(p.Source.On(h), made.Source)
			if p.SourceStart != nil {
				copy(p.SourceStart.On(h), made.SourceStart)
			}
			return nil
		},
		GPU: Launches(func(l *Launcher) {
			l.Threads(indexKernel(pairsSource, "write_plan"), max(kept, p.Rows+1),
				device.Int(kept), device.Int(p.Rows), a.numbers, a.index, a.source, p.Start, p.Index, p.SourceStart, p.Source)
		}),
	})
}
