package csr

import (
	"cmp"
	_ "embed"
	"slices"

	"github.com/tandem-linalg/tandem/device"
)

var (
	//go:embed lists.cu
	listKernels string
	listSource  = rowsHeader + listKernels
)

const (
	// WhatList is what the log calls a list of indices.
	WhatList      = "index list"
	listedPerTask = 4096
)

// Lists are lists of indices below Cols, one after another, as the rows of a pattern. An index may
// be in several lists but not twice in one, and they need not ascend. Its place is its position in Index.
type Lists struct {
	Pattern
	Side device.Side
	// Bounds is a copy of Start.
	Bounds []int32

	copies *Plan // for each index, its places in ascending order; made on first need
}

// NewLists takes over the arrays.
func NewLists(q *device.Queue, n int, bounds, indices []int32, side device.Side) (*Lists, error) {
	l := &Lists{Side: side, Bounds: bounds,
		Pattern: Pattern{len(bounds) - 1, n, device.Adopt(q, slices.Clone(bounds), WhatList), device.Adopt(q, indices, WhatList)}}
	if err := cmp.Or(l.Start.Prefetch(side), l.Index.Prefetch(side)); err != nil {
		return nil, cmp.Or(err, l.Close())
	}
	return l, nil
}

// OneList takes over indices below n.
func OneList(indices *device.Array[int32], n int, side device.Side) *Lists {
	bounds := []int32{0, int32(indices.Len())}
	return &Lists{Side: side, Bounds: bounds, Pattern: Pattern{1, n, device.Adopt(indices.Queue(), slices.Clone(bounds), WhatList), indices}}
}

// Invert finds the places of each index, unless they are known.
func (l *Lists) Invert() (err error) {
	if l.copies == nil {
		l.copies, err = Transpose(l.Pattern, l.Side)
	}
	return err
}

// Close releases the arrays.
func (l *Lists) Close() (err error) {
	if l.copies != nil {
		err, l.copies = l.copies.Close(), nil
	}
	return cmp.Or(err, l.Pattern.Close())
}

// A Window is the places from Lo up to Hi in some lists. If Own is set they are all the places, and
// row k of a selection sees only those of the list in which place k lies.
type Window struct {
	*Lists
	Lo, Hi int
	Own    bool
}

func (w Window) in(others ...device.Operand) []device.Operand {
	return append(others, w.Start.In(), w.copies.Start.In(), w.copies.Source.In())
}

func (w Window) arg() device.Struct {
	return device.Struct{w.copies.Start, w.copies.Source, w.Start, device.Int(w.Rows) * device.Bool(w.Own), device.Int(w.Lo), device.Int(w.Hi)}
}

// A hostWindow is a Window inside the host form of a task.
type hostWindow struct {
	copyStart, copies, bounds []int32
	part                      int
	lo, hi                    int32
	own, whole                bool
}

func (w Window) on(h device.Host) hostWindow {
	window := hostWindow{w.copies.Start.On(h), w.copies.Source.On(h), w.Bounds, -1, int32(w.Lo), int32(w.Hi), w.Own, w.Hi-w.Lo == w.Nonzeros() && (!w.Own || w.Rows == 1)}
	if w.Own {
		window.hi = 0
	}
	return window
}

// moveTo follows rows in ascending order.
func (w *hostWindow) moveTo(k int) {
	if w.own && k >= int(w.hi) {
		after, _ := slices.BinarySearch(w.bounds, int32(k+1))
		w.enter(after - 1)
	}
}

func (w *hostWindow) enter(part int) { w.part, w.lo, w.hi = part, w.bounds[part], w.bounds[part+1] }

// places returns those of index j in the window.
func (w *hostWindow) places(j int32) []int32 {
	all := w.copies[w.copyStart[j]:w.copyStart[j+1]]
	if w.whole || len(all) == 1 && w.lo <= all[0] && all[0] < w.hi {
		return all
	}
	first, _ := slices.BinarySearch(all, w.lo)
	end, _ := slices.BinarySearch(all, w.hi)
	return all[first:end]
}

// A lister gives each of the listed rows of a pattern some pairs of numbers. Both forms count them
// in start if the two outputs are nil, and otherwise write them from there on.
type lister struct {
	event  string
	p      Pattern
	rows   *device.Array[int32]
	window Window
	host   func(w *hostWindow, row int32, columns []int32, firstEntry int32, a, b []int32) (count int)
	kernel string
	args   []device.Arg
}

// run returns where each row's pairs start, and their two halves.
func (l lister) run() (start, a, b *device.Array[int32], err error) {
	if err := l.window.Invert(); err != nil {
		return nil, nil, nil, err
	}
	w, total := &workspace{queue: l.p.Queue(), side: l.p.place(l.window.Side)}, 0
	start = result[int32](w, l.rows.Len()+1, WhatPattern)
	if err = w.run(l.task(start, nil, nil, start.Out())); err == nil {
		total, err = Scan(start, w.side)
	}
	if err == nil {
		a, b = result[int32](w, total, WhatPattern), result[int32](w, total, whatPlan)
		err = w.run(l.task(start, a, b, start.In(), a.Out(), b.Out()))
	}
	if err != nil {
		return nil, nil, nil, cmp.Or(err, device.Close(start, a, b))
	}
	return start, a, b, nil
}

func (l lister) task(start, a, b *device.Array[int32], outputs ...device.Operand) device.Task {
	p, n := l.p, l.rows.Len()
	return device.Task{
		Event: l.event, Operands: l.window.in(append(outputs, p.Start.In(), p.Index.In(), l.rows.In())...),
		Host: func(h device.Host) error {
			rowStart, index, rows, start, first, second := p.Start.On(h), p.Index.On(h), l.rows.On(h), start.On(h), a.On(h), b.On(h)
			h.Ranges(n, listedPerTask, func(lo, hi int) {
				window := l.window.on(h)
				for k := lo; k < hi; k++ {
					window.moveTo(k)
					i := rows[k]
					if columns := index[rowStart[i]:rowStart[i+1]]; a == nil {
						start[k] = int32(l.host(&window, i, columns, rowStart[i], nil, nil))
					} else if start[k] < start[k+1] {
						l.host(&window, i, columns, rowStart[i], first[start[k]:start[k+1]], second[start[k]:start[k+1]])
					}
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			args := []device.Arg{device.Struct{p.Start, p.Index, l.rows, device.Int(n)}, l.window.arg()}
			return g.Launch(indexKernel(listSource, l.kernel), n, append(append(args, l.args...), start, a, b)...)
		},
	}
}

// Select returns the plan that takes from a matrix with pattern p the entries in the listed rows, and
// in the columns that the window lists. It waits for the GPU once.
func Select(p Pattern, rows *device.Array[int32], cols Window) (*Plan, error) {
	start, index, source, err := lister{event: "MatSelectPattern", p: p, rows: rows, window: cols, kernel: "select_entries",
		host: func(w *hostWindow, _ int32, columns []int32, firstEntry int32, index, source []int32) int {
			return w.selectEntries(columns, firstEntry, int32(cols.Lo), index, source)
		}}.run()
	if err != nil {
		return nil, err
	}
	return &Plan{Pattern: Pattern{rows.Len(), cols.Hi - cols.Lo, start, index}, Source: source}, nil
}

// selectEntries is the lister of [Select], whose columns count from origin.
func (w *hostWindow) selectEntries(columns []int32, firstEntry, origin int32, index, source []int32) (count int) {
	copyStart, copies := w.copyStart, w.copies
	switch {
	case !w.whole:
		for k, j := range columns {
			for _, place := range w.places(j) {
				if index != nil {
					index[count], source[count] = place-origin, firstEntry+int32(k)
				}
				count++
			}
		}
	case index == nil:
		for _, j := range columns {
			count += int(copyStart[j+1] - copyStart[j])
		}
	default: // with no call in the loop, all stays in registers
		source = source[:len(index)]
		for k, j := range columns {
			for at := copyStart[j]; at < copyStart[j+1]; at++ {
				index[count], source[count] = copies[at], firstEntry+int32(k)
				count++
			}
		}
	}
	if !slices.IsSorted(index) {
		sortEntries(index, source)
	}
	return count
}

// sortEntries sorts both by index.
func sortEntries(index, source []int32) {
	keys := make([]int64, 0, 128)
	for k := range index {
		keys = append(keys, int64(index[k])<<32|int64(source[k]))
	}
	slices.Sort(keys)
	for k, key := range keys {
		index[k], source[k] = int32(key>>32), int32(key)
	}
}

// Own returns the window in which each row sees its own list.
func (l *Lists) Own() Window { return Window{l, 0, l.Nonzeros(), true} }

// Grow returns new lists, in ascending order, that also hold the columns of their rows in the square
// pattern p. It adds whole nodes of nodeSize indices.
func (l *Lists) Grow(p Pattern, nodeSize int) (*Lists, error) {
	start, parts, indices, err := lister{event: "MatIncreaseOverlap", p: p, rows: l.Index, window: l.Own(),
		kernel: "list_neighbours", args: []device.Arg{device.Int(nodeSize)},
		host: func(w *hostWindow, row int32, columns []int32, _ int32, parts, indices []int32) (count int) {
			add := func(first int32, n int) {
				for k := 0; k < n && parts != nil; k++ {
					parts[count+k], indices[count+k] = int32(w.part), first+int32(k)
				}
				count += n
			}
			add(row, 1)
			for _, j := range columns {
				if len(w.places(j)) == 0 {
					add(j-j%int32(nodeSize), nodeSize)
				}
			}
			return count
		}}.run()
	if err != nil {
		return nil, err
	}
	defer device.Close(start, parts, indices)
	plan, err := Assemble(l.Rows, l.Cols, parts, indices, l.Side)
	if err != nil {
		return nil, err
	}
	grown := &Lists{Pattern: plan.Pattern, Side: l.Side}
	if err := cmp.Or(plan.CloseSources(), plan.Start.Read(func(bounds []int32) { grown.Bounds = slices.Clone(bounds) })); err != nil {
		return nil, cmp.Or(err, grown.Close())
	}
	return grown, nil
}

// Within returns the places of l's indices in outer, each of whose lists holds the same list of l.
func (l *Lists) Within(outer *Lists) (*Lists, error) {
	if err := outer.Invert(); err != nil {
		return nil, err
	}
	w, n, window := &workspace{queue: l.Queue(), side: l.Side}, l.Nonzeros(), outer.Own()
	places := result[int32](w, n, WhatList)
	within := &Lists{Side: l.Side, Bounds: l.Bounds,
		Pattern: Pattern{l.Rows, outer.Nonzeros(), device.Adopt(w.queue, slices.Clone(l.Bounds), WhatList), places}}
	err := w.run(device.Task{
		Event: "ISLocate", Operands: window.in(l.Start.In(), l.Index.In(), places.Out()),
		Host: func(h device.Host) error {
			listed, places := l.Index.On(h), places.On(h)
			h.Ranges(l.Rows, 1, func(lo, hi int) {
				for part, window := lo, window.on(h); part < hi; part++ {
					window.enter(part)
					for k := l.Bounds[part]; k < l.Bounds[part+1]; k++ {
						places[k] = window.places(listed[k])[0]
					}
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(indexKernel(listSource, "locate"), n, device.Int(n), l.Index, l.Start, window.arg(), places)
		},
	})
	if err != nil {
		return nil, cmp.Or(err, within.Close())
	}
	return within, nil
}
