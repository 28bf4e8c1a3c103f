package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

const eventConvert = "MatConvert"

// CheckSize returns an error unless 32-bit indices can count a matrix of that size.
func CheckSize(rows, cols, entries int) error {
	switch {
	case min(rows, cols, entries) < 0:
		return fault.Errorf("%w: %d × %d with %d entries", ErrInvalid, rows, cols, entries)
	case max(rows, cols, entries) >= math.MaxInt32:
		return fault.Errorf("%w: %d × %d with %d entries; each must be below %d", csr.ErrTooLarge, rows, cols, entries, math.MaxInt32)
	}
	return nil
}

// ValueCount returns the number of values of a matrix whose pattern has that many indices.
func (f Format) ValueCount(rows, cols, indices int) (int, error) {
	_, _, copies, err := f.Dimensions(rows, cols)
	if err = cmp.Or(CheckSize(rows, cols, indices), err); err != nil {
		return 0, err
	}
	count := float64(indices) * float64(copies) * float64(f.block()) * float64(f.block())
	if f.Kind == Dense {
		count = float64(rows) * float64(cols)
	}
	values := int(min(count, 1<<62))
	return values, CheckSize(rows, cols, values)
}

// zeros returns a matrix that takes over a canonical pattern, which is the zero Pattern for Dense.
func zeros[T num.Number](q *device.Queue, f Format, rows, cols int, pattern csr.Pattern, side device.Side) (*Matrix[T], error) {
	m, indices := &Matrix[T]{Format: f, Rows: rows, Cols: cols, Arrays: &Arrays[T]{Pattern: pattern, Home: side}}, 0
	if _, places := m.lines(); f.Kind == Dense {
		m.Stride = max(1, places)
	} else {
		indices = pattern.Nonzeros()
	}
	count, err := f.ValueCount(rows, cols, indices)
	if err == nil {
		m.Values, err = temporary[T](q, count, side, csr.WhatValues)
	}
	if err != nil {
		return nil, cmp.Or(err, pattern.Close())
	}
	m.trust()
	return m, nil
}

// build returns zeros with room for the selections.
func build[T num.Number](f Format, rows, cols int, side device.Side, selections ...selection[T]) (*Matrix[T], error) {
	var pattern csr.Pattern
	if f.Kind != Dense {
		plan, err := assemble(f, rows, cols, side, selections...)
		if err != nil {
			return nil, err
		}
		pattern, _ = plan.Pattern, plan.CloseSources()
	}
	return zeros[T](selections[0].Queue(), f, rows, cols, pattern, side)
}

// orClose returns m, or closes it if there is an error.
func (m *Matrix[T]) orClose(err error) (*Matrix[T], error) {
	if err != nil {
		return nil, cmp.Or(err, m.Close())
	}
	return m, nil
}

// Convert returns a canonical copy in another format, made on side. The zeros of a dense matrix are
// left out of a sparse one.
func (m *Matrix[T]) Convert(f Format, side device.Side) (*Matrix[T], error) {
	if err := m.Inspect(); err != nil {
		return nil, err
	}
	switch {
	case f == m.Format && m.contiguous() && m.facts.canonical && !m.Conjugate:
		return m.clone(side)
	case f.Kind == Compressed:
		byLines := m
		if f.ByColumns {
			byLines = m.T()
		}
		g, err := byLines.gatherWith(side, m.Kind == Dense)
		if err != nil {
			return nil, err
		}
		result := FromCSR(g.rows)
		if _ = g.plan.CloseSources(); f.ByColumns {
			result = result.T()
		}
		return result, nil
	}
	source, release, err := m.canonical(false)
	if err != nil {
		return nil, err
	}
	defer release()
	result, err := build(f, m.Rows, m.Cols, side, selection[T]{Matrix: source, dropZeros: m.Kind == Dense})
	if err != nil {
		return nil, err
	}
	if err := result.mustHold(source); err != nil {
		return result.orClose(err)
	}
	return result.orClose(result.add(eventConvert, 0, 1, source, nil, nil))
}

// mustHold returns an error if m is a batch, and x has a nonzero entry outside its blocks.
func (m *Matrix[T]) mustHold(x *Matrix[T]) error {
	if m.Kind != Batch {
		return nil
	}
	entry, err := x.first(eventPattern, missing, m, 0, m.Side())
	if entry != nil {
		entry.Err = fmt.Errorf("%w: it lies outside the batch's blocks of order %d", errors.ErrUnsupported, m.Size)
		return fault.Trace(entry)
	}
	return err
}

func (m *Matrix[T]) clone(side device.Side) (*Matrix[T], error) {
	q, pattern := m.Queue(), m.Pattern
	if m.Kind != Dense {
		pattern.Start = device.NewLargeArray[int32](q, pattern.Start.Len(), csr.WhatPattern)
		pattern.Index = device.NewLargeArray[int32](q, pattern.Index.Len(), csr.WhatPattern)
		if err := device.Reserve(side, pattern.Start, pattern.Index); err != nil {
			return nil, cmp.Or(err, pattern.Close())
		}
		copyIndices(pattern.Start, m.Pattern.Start, side)
		copyIndices(pattern.Index, m.Pattern.Index, side)
	}
	result, err := zeros[T](q, m.Format, m.Rows, m.Cols, pattern, side)
	if err != nil {
		return nil, err
	}
	return result.orClose(result.combineValues(eventConvert, 0, 1, m.Values))
}

// copyIndices uses a pass, which moves the bits of a float32 unchanged.
func copyIndices(dst, src *device.Array[int32], side device.Side) {
	dst.Queue().Enqueue(side, &fuse.Op{Code: fuse.Combine, Kind: num.Float32, Event: eventConvert, N: dst.Len(), Dst: dst.Span(), X: src.Span()})
}

// canonical returns m, or a copy if its lines are out of order or one is asked for. release closes the copy.
func (m *Matrix[T]) canonical(mustCopy bool) (source *Matrix[T], release func(), err error) {
	if err := m.Inspect(); err != nil || m.facts.canonical && !mustCopy {
		return m, func() {}, err
	}
	source, err = m.Convert(m.simplest(), m.Side())
	return source, func() { _ = source.Close() }, err
}

// simplest returns the format for a passing copy.
func (m *Matrix[T]) simplest() Format {
	if m.Kind == Dense {
		return m.Format
	}
	return Format{Kind: Compressed}
}

// Submatrix returns the entries in the given rows and columns, in that order and format. No index
// may repeat.
func (m *Matrix[T]) Submatrix(f Format, rows, cols *device.Array[int32]) (*Matrix[T], error) {
	const event = "MatCreateSubMatrix"
	source, release, err := m.canonical(false)
	if err != nil {
		return nil, err
	}
	defer release()
	if f.Kind == Batch {
		// Going by way of plain rows shows an entry that leaves the blocks.
		plain, err := source.Submatrix(Format{Kind: Compressed}, rows, cols)
		if err != nil {
			return nil, err
		}
		defer plain.Close()
		return plain.Convert(f, m.Side())
	}
	rowMarks, rowErr := Marks(rows, m.Rows, m.Side())
	colMarks, colErr := Marks(cols, m.Cols, m.Side())
	defer device.Close(rowMarks, colMarks)
	if err := cmp.Or(rowErr, colErr); err != nil {
		return nil, err
	}
	result, err := build(f, rows.Len(), cols.Len(), m.Side(), selection[T]{Matrix: source, rowMarks: rowMarks, colMarks: colMarks})
	if err != nil {
		return nil, err
	}
	return result.orClose(result.add(event, 0, 1, source, rows, cols))
}
