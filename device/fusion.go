package device

import (
	"cmp"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fuse"
)

// Enqueue adds a vector or scalar operation, which waits to share a pass with its neighbours.
// Packages vec and mat are built on it.
func (q *Queue) Enqueue(side Side, op *fuse.Op) {
	if (!op.Spread && len(q.sums.codes) == 0) || !q.postpone(side, op) {
		q.enqueue(side, op)
	}
}

func (q *Queue) enqueue(side Side, op *fuse.Op) {
	urgent := false
	q.uses = op.AppendUses(q.uses[:0])
	for _, u := range q.uses {
		s, m := storageOf(u.Buffer), read
		if u.Writes() {
			m = write
		}
		s.mustBeFree(q, m, op.Event)
		if s.bound {
			side = CPU
		}
		// The caller may look at its own memory, or change it, as soon as this returns.
		urgent = urgent || s.volatile && q.holds == 0 || s.callers != Unallocated && m == write
	}
	if side != q.pendingSide || !q.pending.Admits(op, q.uses, q.gate) {
		q.flush()
	}
	q.pendingSide = side
	q.pending.Add(op, q.uses, q.gate)
	clear(q.uses)
	if urgent && q.recording == nil {
		q.flush()
	}
}

// flush submits the pass that is waiting.
func (q *Queue) flush() {
	if len(q.pending.Ops) == 0 {
		return
	}
	s := step{side: q.pendingSide, gate: q.pending.Gate, passes: q.onlyPending, operands: q.operands[:0]}
	for k := range q.pending.Ops {
		s.event = cmp.Or(s.event, q.pending.Ops[k].Event)
	}
	s.event = cmp.Or(s.event, "Scalar")
	for _, access := range q.pending.Accesses {
		var m mode
		// What a gate keeps must be current on this side even if the pass is skipped.
		if access.Reads || s.gate != nil && slices.Contains(s.gate.Kept, access.Span) {
			m |= read
		}
		if access.Writes {
			m |= write
		}
		s.operands = append(s.operands, newOperand(access.Span, m))
	}
	q.operands = s.operands
	defer clear(q.operands)
	defer q.pending.Reset()
	q.submit(s)
}

// Behind puts the work that f gives behind a gate, so that it is skipped once the gate has closed.
func (q *Queue) Behind(gate *fuse.Gate, f func()) {
	outer := q.gate
	defer func() { q.gate = outer }()
	q.gate = gate
	f()
}

// Call calls f when its turn comes: now, or at each run of the program that is being recorded.
// f may use the queue freely. It is not called behind a closed gate or after a failure, and its
// error sticks to the queue. outputs are invalid if it fails or is dropped.
func (q *Queue) Call(event string, f func() error, outputs ...Operand) {
	q.Settle()
	q.flush()
	q.submit(step{event: event, side: CPU, gate: q.gate, call: f, operands: outputs})
}

// callOut calls the user's code, outside any gate and any hold.
func (q *Queue) callOut(f func() error) (err error) {
	holds := q.holds
	defer func() {
		q.holds = holds
		q.hold++
	}()
	q.holds = 0
	q.writeBack()
	q.Behind(nil, func() {
		defer q.flush()
		err = f()
	})
	return err
}
