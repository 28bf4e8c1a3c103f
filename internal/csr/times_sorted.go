package csr

import (
	"cmp"
	_ "embed"
	"errors"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed times_sorted.cu
var timesSortedKernels string

// termsPerEntry bounds the terms that are listed, for each entry of the factors.
const termsPerEntry = 4

// hubLength returns the length above which a row of a would keep one block of threads busy long after the rest had ended.
func hubLength(a Pattern) int { return int(max(2048, 32*a.meanRow())) }

// timesBySorting is the GPU's product for an a with hubs: it lists all the terms and assembles them, which
// shares out the work evenly. It returns nil if they are too many.
func timesBySorting[T num.Number](a, b *Matrix[T], limit int) (*Matrix[T], error) {
	const event = "MatMatMultTerms"
	w, source := &workspace{queue: a.Queue(), side: device.GPU}, rowsHeader+timesSortedKernels
	defer w.close()
	entries := a.Nonzeros()
	first := temporary[int32](w, entries+1)
	if err := w.run(device.Task{Event: event, Operands: a.In(b.In()...), GPU: Launches(func(l *Launcher) {
		l.Threads(device.NewKernel[T](source, "count_terms"), entries, device.Int(entries), a.Index, b.Start, first)
	})}); err != nil {
		return nil, err
	}
	terms, err := Scan(first, device.GPU)
	if errors.Is(err, ErrTooLarge) || err == nil && terms > min(limit, termsPerEntry*(entries+b.Nonzeros())) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	row, column, value := temporary[int32](w, terms), temporary[int32](w, terms), temporary[T](w, terms)
	if err := w.run(device.Task{Event: event, Operands: a.In(b.In(first.In())...), GPU: Launches(func(l *Launcher) {
		l.Threads(device.NewKernel[T](source, "list_terms"), terms, device.Int(terms), device.Int(a.Rows), device.Int(entries), first,
			a.Start, a.Index, a.Values, b.Start, b.Index, b.Values, row, column, value)
	})}); err != nil {
		return nil, err
	}
	plan, err := Assemble(a.Rows, b.Cols, row, column, device.GPU)
	if err != nil {
		return nil, err
	}
	c := &Matrix[T]{plan.Pattern, result[T](w, plan.Nonzeros(), WhatValues), a.Side}
	if w.err == nil {
		Sum(plan, c.Values, value, SumSet, device.GPU)
	}
	if err := cmp.Or(w.err, plan.CloseSources(), w.queue.Err()); err != nil {
		return nil, cmp.Or(err, c.Close())
	}
	return c, nil
}
