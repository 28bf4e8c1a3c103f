package mat

import (
	"cmp"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// ZeroRows imposes x[i] on each unknown i in rows: it clears those rows, puts diagonal on their
// diagonal, and sets b[i] = diagonal·x[i]. x and b may both be nil. The pattern keeps the zeros.
// The indices are global, and any process may list any row.
func (A *Mat[T]) ZeroRows(rows []int, diagonal T, x, b *vec.Vec[T]) error {
	return A.constrain("MatZeroRows", rows, diagonal, x, b, false)
}

// ZeroRowsColumns is [Mat.ZeroRows] that clears the same columns too, and moves what they
// contributed to b. A symmetric matrix stays so.
func (A *Mat[T]) ZeroRowsColumns(rows []int, diagonal T, x, b *vec.Vec[T]) error {
	return A.constrain("MatZeroRowsColumns", rows, diagonal, x, b, true)
}

func (A *Mat[T]) constrain(event string, rows []int, diagonal T, x, b *vec.Vec[T], columns bool) error {
	mustHave(event, x, A.cols)
	mustHave(event, b, A.rows)
	if (x == nil) != (b == nil) || x != nil && x.Array().Overlaps(b.Array()) {
		panic(event + ": x and b must both be nil, or be two separate vectors")
	}
	var kept Marks
	if columns {
		kept = marksOfSum(0, 0, diagonal, allMarks)
	}
	if s, ok := A.spread(); ok {
		defer A.keepMarks(kept)
		return A.spreadConstrain(s, event, rows, diagonal, x, b, columns)
	}
	o, err := A.storage("have rows cleared")
	if err != nil {
		return err
	}
	limit := o.Rows
	if columns || diagonal != 0 || x != nil {
		limit = min(o.Rows, o.Cols)
	}
	list, err := indexList(A.queue, "row", rows, limit, true)
	if err != nil {
		return err
	}
	marks, err := store.Marks(list, max(o.Rows, o.Cols), o.Side())
	defer device.Close(list, marks)
	if err != nil {
		return err
	}

	// b changes last, so that a refusal leaves it as it was.
	var moved *vec.Vec[T]
	if x != nil {
		if moved, err = A.imposed(o, marks, diagonal, x, columns); err != nil {
			return err
		}
		defer moved.Close()
	}
	if err := A.update(event, store.Update[T]{Scale: 1, Shift: diagonal, Marks: marks, ClearColumns: columns}, kept); err != nil || x == nil {
		return err
	}
	err = clearMarked(event, b, marks)
	b.AXPY(vec.Const[T](1), moved)
	return cmp.Or(err, A.queue.Err())
}

// imposed returns what b gains when the marked elements of x are imposed.
func (A *Mat[T]) imposed(o *stored[T], marks *device.Array[int32], diagonal T, x *vec.Vec[T], columns bool) (*vec.Vec[T], error) {
	n := min(o.Rows, o.Cols)
	known, moved := vec.NewOn[T](A.queue, A.cols, o.Side()), vec.NewOn[T](A.queue, A.rows, o.Side())
	defer known.Close()
	err := store.KeepMarked(known.Array(), x.Array(), marks, o.Side())
	if columns && err == nil {
		A.ApplyScaled(moved, vec.Const[T](-1), known, vec.Const[T](0))
		err = clearMarked("MatZeroRowsColumns", moved, marks)
	}
	moved.Slice(0, n).AXPY(vec.Const(diagonal), known.Slice(0, n))
	return moved, cmp.Or(err, A.queue.Err())
}

func clearMarked[T vec.Number](event string, v *vec.Vec[T], marks *device.Array[int32]) error {
	return store.FromFull(full.Column(v.Array(), v.Side())).Update(event, store.Update[T]{Scale: 1, Marks: marks})
}

// indexList checks indices against n, and returns them as an array.
func indexList(q *device.Queue, what string, indices []int, n int, mayRepeat bool) (*device.Array[int32], error) {
	const perTask = 1 << 14
	list := make([]int32, len(indices))
	var irregular atomic.Bool // unless it is set, the indices ascend within range
	q.Pool().Ranges(len(indices), perTask, func(lo, hi int) {
		regular := true
		for k := lo; k < hi; k++ {
			list[k] = int32(indices[k])
			regular = regular && uint(indices[k]) < uint(n) && (k == 0 || indices[k] > indices[k-1])
		}
		irregular.CompareAndSwap(false, !regular)
	})
	for k := 0; irregular.Load() && k < len(indices); k++ {
		if i := indices[k]; i < 0 || i >= n {
			return nil, fault.Errorf("%w: %s %d, at place %d of the list, is not below %d", ErrInvalid, what, i, k, n)
		}
	}
	if !mayRepeat && irregular.Load() {
		seen := make([]bool, n)
		for _, i := range list {
			if seen[i] {
				return nil, fault.Errorf("%w: a %s is listed twice", ErrInvalid, what)
			}
			seen[i] = true
		}
	}
	return device.Adopt(q, list, "index list"), nil
}
