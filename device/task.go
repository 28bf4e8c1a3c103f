package device

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
)

// A Task is work on arrays that does not fuse, with a form for the host and perhaps one for the GPU.
type Task struct {
	// Event names the task in the log.
	Event string
	// Side is where the task should run. Without a GPU form it falls back to the host.
	Side Side
	// Operands lists every array that either form touches.
	Operands []Operand
	// Flops is the task's arithmetic. Bytes is its traffic, if that is not the size of its operands.
	Flops, Bytes int

	// Host does the work, on slices from [Array.On].
	Host func(h Host) error
	// GPU starts the work, and need not wait for it.
	GPU func(g *Launcher) error
	// Capturable says that GPU does nothing but start work that is the same each time, so that it
	// can become part of a CUDA graph.
	Capturable bool
	// UsesLibrary says that GPU calls more than [Launcher], and so needs real hardware.
	UsesLibrary bool
	// Collective says that the other processes of the queue wait for the task.
	Collective bool
}

// Run gives the queue a task. An error from either form sticks to the queue.
func (q *Queue) Run(t Task) {
	if slices.Contains(t.Operands, Operand{}) {
		t.Operands = slices.DeleteFunc(slices.Clone(t.Operands), func(o Operand) bool { return o == Operand{} })
	}
	q.Settle()
	s := step{event: t.Event, side: t.Side, gate: q.gate, operands: t.Operands, task: &t}
	for _, o := range t.Operands {
		o.storage.mustBeFree(q, o.mode, t.Event)
		if o.storage.bound {
			s.side = CPU
		}
	}
	q.flush()
	switch {
	case s.side == GPU && t.GPU == nil:
		s.side = CPU
		q.Fail(q.Fallback(t.Event, "it has no GPU form"))
	case s.side == CPU && t.Host == nil:
		q.Fail(fault.Errorf("%w: an operand of %s, which has no host form", ErrBound, t.Event))
	case s.side == GPU && s.gate != nil:
		s.operands = append(slices.Clip(s.operands), newOperand(s.gate.Flag, read))
	}
	q.submit(s)
}

// Fallback notes that an operation on a GPU type is about to run on the host. Under
// -device_strict it returns an error instead.
func (q *Queue) Fallback(event, why string) error {
	if q.config.Strict {
		return fault.Errorf("%w: %s: %s", ErrFallback, event, why)
	}
	q.log.Fallback(event, why)
	return nil
}

func (t *Task) traffic() int {
	bytes := 0
	for _, o := range t.Operands {
		bytes += o.bytes * bits.OnesCount8(uint8(o.mode))
	}
	return cmp.Or(t.Bytes, bytes)
}

// Host is what the host form of a task works with.
type Host struct {
	queue    *Queue
	onDevice bool
}

// On returns the elements of an operand of the running task. A nil array has none.
func (a *Array[T]) On(h Host) []T {
	if a == nil {
		return nil
	}
	return a.Elements(h.onDevice)
}

// Elements is [Array.On] for the rows of a fused product.
func (a *Array[T]) Elements(onDevice bool) []T {
	return num.Cast[T](a.storage.Memory(onDevice))[a.offset : a.offset+a.n : a.offset+a.n]
}

// Ranges covers [0, n) with calls of body on ranges of grain indices, on all workers.
func (h Host) Ranges(n, grain int, body func(lo, hi int)) { h.queue.pool.Ranges(n, grain, body) }

// Pool returns the workers, for Tandem's own packages.
func (h Host) Pool() *par.Pool { return h.queue.pool }
