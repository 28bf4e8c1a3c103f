// Package work runs the steps of a set-up: loops with a form for the host and a kernel for the GPU,
// on arrays that are released together.
package work

import (
	"cmp"
	"io"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
)

// A Work runs steps on one side, and owns every array that they make. After a failure the steps do
// nothing, and return arrays of the right shape or none at all.
type Work struct {
	queue *device.Queue
	side  device.Side
	what  string
	owned []io.Closer
	err   error
}

// New returns a Work that owns nothing yet. what is the log's name for its arrays.
func New(q *device.Queue, side device.Side, what string) *Work {
	return &Work{queue: q, side: side, what: what}
}

// Err returns the first failure. Running out of device memory does not stick to the queue.
func (w *Work) Err() error { return cmp.Or(w.err, w.queue.Err()) }

// Fail notes err, unless it is nil or there has been a failure already.
func (w *Work) Fail(err error) { w.err = cmp.Or(w.err, err) }

// Close releases all the arrays.
func (w *Work) Close() {
	for _, closer := range w.owned {
		_ = closer.Close() // only wrapped arrays can fail to close
	}
	w.owned = nil
}

// Hold closes something with the arrays.
func (w *Work) Hold(closer io.Closer) { w.owned = append(w.owned, closer) }

// Queue returns the queue that the steps are given to.
func (w *Work) Queue() *device.Queue { return w.queue }

// Side returns where the steps run.
func (w *Work) Side() device.Side { return w.side }

// Own makes arrays w's, and allocates them if need be.
func (w *Work) Own(arrays ...device.AnyArray) {
	for _, a := range arrays {
		w.Hold(a)
	}
	if w.err == nil {
		w.err = device.Reserve(w.side, arrays...)
	}
}

// Free releases arrays early. Only wrapped ones can fail to close.
func Free(arrays ...device.AnyArray) { _ = device.Close(arrays...) }

// NewArray returns n elements that w owns. They read as zeros until they are written.
func NewArray[E device.Element](w *Work, n int) *device.Array[E] {
	a := device.NewLargeArray[E](w.queue, n, w.what)
	w.Own(a)
	return a
}

// Scan turns counts into starts, and returns their total.
func (w *Work) Scan(counts *device.Array[int32]) (total int) {
	if w.err == nil {
		total, w.err = csr.Scan(counts, w.side)
	}
	return total
}

// NewPattern finishes a pattern from the lengths of its rows, and leaves the indices to be set.
func (w *Work) NewPattern(cols int, lengths *device.Array[int32]) csr.Pattern {
	return csr.Pattern{Rows: lengths.Len() - 1, Cols: cols, Start: lengths, Index: NewArray[int32](w, w.Scan(lengths))}
}

// Read waits for a few integers, and releases them. After a failure they are zeros.
func (w *Work) Read(a *device.Array[int32]) []int32 {
	defer Free(a)
	values := make([]int32, a.Len())
	if w.err == nil {
		w.err = a.Read(func(from []int32) { copy(values, from) })
	}
	return values
}

// FirstFailure reads a word that each failing row of n has raised to n less its index. It returns the first, or -1.
func (w *Work) FirstFailure(failure *device.Array[int32], n int) int {
	if fromEnd := int(w.Read(failure)[0]); fromEnd > 0 {
		return n - fromEnd
	}
	return -1
}
