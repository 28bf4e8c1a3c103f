package csr

import (
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// Times returns a·b, on a's side. An entry that cancels to zero is kept. It waits for the GPU once.
func Times[T num.Number](a, b *Matrix[T]) (*Matrix[T], error) { return TimesWithin(a, b, math.MaxInt) }

// TimesWithin is [Times], but for a product of more than limit entries it returns nil, and has
// used memory in proportion to limit.
func TimesWithin[T num.Number](a, b *Matrix[T], limit int) (*Matrix[T], error) {
	if a.Cols != b.Rows {
		panic(fmt.Sprintf("csr.Times: %d × %d times %d × %d", a.Rows, a.Cols, b.Rows, b.Cols))
	}
	defer a.Queue().Begin("MatMatMult").End()
	c, err := timesByRows(a, b, limit, hubLength(a.Pattern))
	if !errors.Is(err, errHub) {
		return c, err
	}
	if c, err = timesInPieces(a, b, limit, hubLength(a.Pattern)/2); c != nil {
		c.inPieces = true
	} else if err == nil {
		return timesByRows(a, b, limit, math.MaxInt32)
	}
	return c, err
}

// timesByRows gives up with errHub if the GPU meets a row of a that is longer than hub.
func timesByRows[T num.Number](a, b *Matrix[T], limit, hub int) (*Matrix[T], error) {
	w := &workspace{queue: a.Queue(), side: a.placeAll(b.placeAll(a.Side))}
	defer w.close()
	c := &Matrix[T]{Pattern: Pattern{Rows: a.Rows, Cols: b.Cols, Start: result[int32](w, a.Rows+1, WhatPattern)}, Side: a.Side}
	if err := multiplyInto(w, c, a, b, limit, hub); err != nil || c.Values == nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func multiplyInto[T num.Number](w *workspace, c, a, b *Matrix[T], limit, hub int) error {
	var (
		formed         sparse.Entries[T] // by the host, which finds the values with the pattern
		entries        int
		missed, hasHub bool
	)
	finder, scanner := newColumnFinder(w, a.Pattern, b.Pattern, hub), newScanner(w)
	err := w.run(device.Task{
		Event: "MatMatMultPattern", Operands: a.In(b.In(c.Start.Out(), finder.summary.InOut())...),
		Host: func(h device.Host) error {
			formed, entries = accumulators[T](w.queue).Times(h.Pool(), c.Start.On(h), a.On(h), b.On(h), limit)
			finder.summary.On(h)[entriesInSummary] = int64(entries)
			return nil
		},
		GPU: Launches(func(l *Launcher) {
			finder.start(l, c.Start, nil)
			scanner.start(l, c.Start, finder.summary)
		}),
	})
	if err != nil {
		return err
	}
	if err := finder.summary.Read(func(s []int64) {
		entries, missed, hasHub = int(s[entriesInSummary]), s[missedInSummary] != 0, s[hubInSummary] != 0
	}); err != nil {
		return err
	} else if hasHub {
		return errHub
	}
	if entries > limit || entries < 0 && limit <= math.MaxInt32 {
		return nil
	}
	if entries < 0 {
		return tooMany(fmt.Sprintf("the number of entries in a product of %d × %d", c.Rows, c.Cols))
	}
	// The host's columns move before the values have their array, which lowers the peak.
	c.Index = result[int32](w, entries, WhatPattern)
	index := c.Index.Out()
	if formed != nil { // on the host or its shadow
		err := w.run(device.Task{Event: "MatMatMultPattern", Operands: []device.Operand{index}, Host: func(h device.Host) error {
			formed.JoinColumns(h.Pool(), c.Index.On(h))
			return nil
		}, GPU: Launches(func(*Launcher) {})})
		if index = c.Index.In(); err != nil {
			return err
		}
	}
	c.Values = result[T](w, entries, WhatValues)
	task := valuesTask(c, a, b, index)
	task.Host = func(h device.Host) error {
		formed.JoinValues(h.Pool(), c.Values.On(h))
		return nil
	}
	task.GPU = Launches(func(l *Launcher) {
		if missed {
			finder.start(l, c.Start, c.Index)
		}
		startProductValues(l, c, a, b, finder.stashedAt, finder.stash)
	})
	return w.run(task)
}

// Retimes sets the values of c, which [Times] made from matrices with the patterns of a and b, to
// what Times would give now. Unless a has hubs, it neither waits for the GPU nor allocates there.
func Retimes[T num.Number](c, a, b *Matrix[T]) error {
	if a.Cols != b.Rows || c.Rows != a.Rows || c.Cols != b.Cols || c.Values.Overlaps(a.Values) || c.Values.Overlaps(b.Values) {
		panic(fmt.Sprintf("csr.Retimes: %d × %d from %d × %d times %d × %d, which it must not overlap", c.Rows, c.Cols, a.Rows, a.Cols, b.Rows, b.Cols))
	}
	if c.inPieces {
		return retimesInPieces(c, a, b)
	}
	q, task := a.Queue(), valuesTask(c, a, b, c.Index.In())
	task.Side, task.Capturable = a.Side, true
	task.Host = func(h device.Host) error {
		accumulators[T](q).Retimes(h.Pool(), c.On(h), a.On(h), b.On(h))
		return nil
	}
	task.GPU = Launches(func(l *Launcher) { startProductValues(l, c, a, b, nil, nil) })
	q.Run(task)
	return q.Err()
}

// valuesTask describes the work on c's values. Its flops take each row of b to be of the mean length.
func valuesTask[T num.Number](c, a, b *Matrix[T], index device.Operand) device.Task {
	return device.Task{
		Event: "MatMatMultValues", Operands: a.In(b.In(c.Start.In(), index, c.Values.Out())...),
		Flops: 2 * int(float64(a.Nonzeros())*b.meanRow()) * num.KindOf[T]().FlopScale(),
	}
}

func accumulators[T num.Number](q *device.Queue) *sparse.Accumulators[T] {
	s, _ := device.Local(q, func() (*sparse.Accumulators[T], error) { return new(sparse.Accumulators[T]), nil })
	return s
}
