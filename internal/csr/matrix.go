// Package csr holds the algorithms on compressed sparse rows that run on either side.
package csr

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// What the log calls the two parts of a matrix.
const (
	WhatPattern = "matrix pattern"
	WhatValues  = "matrix values"
)

// A Pattern says that row i has the columns Index[Start[i]:Start[i+1]], which ascend strictly.
type Pattern struct {
	Rows, Cols   int
	Start, Index *device.Array[int32]
}

// A Matrix has one value for each index of its pattern. Work on it runs on Side.
type Matrix[T num.Number] struct {
	Pattern
	Values *device.Array[T]
	Side   device.Side

	inPieces bool // it is a product that timesInPieces made
}

// Adopt makes a's arrays the host copy of a matrix.
func Adopt[T num.Number](q *device.Queue, a sparse.CSR[T], side device.Side) *Matrix[T] {
	pattern := Pattern{a.Rows, a.Cols, device.Adopt(q, a.RowStart, WhatPattern), device.Adopt(q, a.ColIndex, WhatPattern)}
	return &Matrix[T]{Pattern: pattern, Values: device.Adopt(q, a.Values, WhatValues), Side: side}
}

// AdoptLarge is [Adopt] for a set-up's own copy, whose memory Close gives back at once.
func AdoptLarge[T num.Number](q *device.Queue, a sparse.CSR[T], side device.Side) *Matrix[T] {
	m := Adopt(q, a, side)
	m.Start.DiscardOnClose()
	m.Index.DiscardOnClose()
	m.Values.DiscardOnClose()
	return m
}

// Queue returns the queue that the arrays were made on.
func (p Pattern) Queue() *device.Queue { return p.Start.Queue() }

// Nonzeros returns the number of stored entries.
func (p Pattern) Nonzeros() int { return p.Index.Len() }

// Version returns a number that grows whenever the pattern may have changed.
func (p Pattern) Version() uint64 { return p.Start.Version() + p.Index.Version() }

// Close releases the arrays.
func (p Pattern) Close() error { return device.Close(p.Start, p.Index) }

// Close releases the arrays.
func (a *Matrix[T]) Close() error { return device.Close(a.Start, a.Index, a.Values) }

// Prefetch makes the arrays current on the matrix's side.
func (a *Matrix[T]) Prefetch() error {
	return cmp.Or(a.Start.Prefetch(a.Side), a.Index.Prefetch(a.Side), a.Values.Prefetch(a.Side))
}

// In declares that a task reads the matrix, beside its other operands.
func (a *Matrix[T]) In(others ...device.Operand) []device.Operand {
	return append([]device.Operand{a.Start.In(), a.Index.In(), a.Values.In()}, others...)
}

// On returns the arrays inside the host form of a task.
func (a *Matrix[T]) On(h device.Host) *sparse.CSR[T] {
	return &sparse.CSR[T]{Rows: a.Rows, Cols: a.Cols, RowStart: a.Start.On(h), ColIndex: a.Index.On(h), Values: a.Values.On(h)}
}

// Bytes returns the size of the arrays.
func (a *Matrix[T]) Bytes() int { return 4*a.Start.Len() + (4+num.KindOf[T]().Size())*a.Nonzeros() }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
