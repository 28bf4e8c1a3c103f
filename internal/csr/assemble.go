package csr

import (
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

const eventAssemble = "MatAssemblePattern"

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
	a := assembly{w: w, sort: newPairSort(w, pairs{rows: rows, cols: cols, row: row, col: col})}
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
	sort          *pairSort
	index, source *device.Array[int32] // of the sorted pairs
	onHost        sparse.Refill
	plan          *Plan
}

// numbers holds, for each sorted pair, how many stored entries begin before it.
func (a *assembly) numbers() *device.Array[int32] { return a.sort.spareIndex }

// count sorts the pairs, and returns how many are distinct and how many are not dropped.
func (a *assembly) count() (entries, kept int, err error) {
	const entriesAt, keptAt, outsideAt = 0, 1, 2
	s, start, summary := a.sort, a.plan.Start, zeros[int64](a.w, 3)
	n, outside := s.row.Len(), 0
	err = a.w.run(device.Task{
		Event: eventAssemble, Operands: []device.Operand{s.row.In(), s.col.In(), start.InOut(), summary.InOut()},
		Host: func(h device.Host) error {
			row, col, out := s.row.On(h), s.col.On(h), summary.On(h)
			if out[outsideAt] = int64(n - sparse.FirstOutside(s.rows, s.cols, row, col)); out[outsideAt] == 0 {
				a.onHost = sparse.Plan(h.Pool(), s.rows, s.cols, row, col)
				out[entriesAt], out[keptAt] = int64(len(a.onHost.ColIndex)), int64(len(a.onHost.Source))
				copy(start.On(h), a.onHost.RowStart)
			}
			return nil
		},
		GPU: Launches(func(l *Launcher) {
			s.start(l, start, a.index, a.source, summary.Slice(keptAt, keptAt+1), summary.Slice(outsideAt, outsideAt+1))
			l.Threads(indexKernel(sortSource, "mark_entries"), n, device.Int(n), device.Int(s.rows), start, a.index, a.numbers())
			s.scanner.start(l, a.numbers(), summary)
		}),
	})
	if err == nil {
		err = summary.Read(func(s []int64) { entries, kept, outside = int(s[entriesAt]), int(s[keptAt]), int(s[outsideAt]) })
	}
	if err == nil && outside > 0 {
		err = fault.Errorf("%w: pair %d of %d is not within %d × %d", ErrOutside, n-outside, n, s.rows, s.cols)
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
			l.Threads(indexKernel(sortSource, "write_plan"), max(kept, p.Rows+1),
				device.Int(kept), device.Int(p.Rows), a.numbers(), a.index, a.source, p.Start, p.Index, p.SourceStart, p.Source)
		}),
	})
}
