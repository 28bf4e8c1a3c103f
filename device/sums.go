package device

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/fuse"
)

// sums are reductions over all processes whose parts have been taken here, and not yet combined.
//
// While the queue records, they wait so as to share one all-reduce, and the statements that follow them wait
// too. That ends when other work needs a result. The rule looks at nothing that differs between processes,
// such as a length, and work that does differ begins with [Queue.Settle].
type sums struct {
	codes     []fuse.Code // of the parts
	isComplex bool
	waiting   []waitingOp
	gate      *fuse.Gate
	mayStop   bool
}

type waitingOp struct {
	side Side
	op   fuse.Op
}

// mostParts bounds the scalars of one all-reduce.
const mostParts = 2 * fuse.MaxList

// postpone takes an operation that must wait for the sums, or adds one to them. It reports whether it has.
func (q *Queue) postpone(side Side, op *fuse.Op) bool {
	s := &q.sums
	if len(s.codes) > 0 && (q.gate != s.gate || !op.Code.IsStatement() && s.holdUp(op)) {
		q.Settle()
	}
	switch {
	case op.Spread:
		q.takePart(side, *op)
	case len(s.codes) > 0 && op.Code.IsStatement():
		s.waiting, s.mayStop = append(s.waiting, waitingOp{side, *op}), s.mayStop || op.Code == fuse.Require
	default:
		return false
	}
	return true
}

// holdUp reports whether a vector operation cannot go before the work that is waiting.
func (s *sums) holdUp(op *fuse.Op) bool {
	switch {
	case op.Code.Reduces():
		return !op.Spread || len(s.codes)+op.Scalars.Size/fuse.ScalarSize > mostParts
	case s.mayStop && slices.ContainsFunc(s.gate.Kept, func(kept fuse.Span) bool { return kept.Buffer == op.Dst.Buffer }):
		return true
	}
	return slices.ContainsFunc(op.AppendUses(nil), func(u fuse.Use) bool {
		return slices.ContainsFunc(s.waiting, func(w waitingOp) bool { return w.op.Scalars.Overlaps(u.Span) })
	})
}

// takePart reduces this process's elements, and leaves the result to be stored.
func (q *Queue) takePart(side Side, op fuse.Op) {
	s, count := &q.sums, op.Scalars.Size/fuse.ScalarSize
	if q.parts == nil {
		q.parts = NewArray[complex128](q, mostParts, "scalars")
	}
	part := q.parts.Slice(len(s.codes), len(s.codes)+count).Span()
	store := fuse.Op{Code: fuse.Assign, Kind: op.Kind, Scalars: op.Scalars, A: &fuse.Expr{Operator: fuse.Load, U: part}}
	if op.Code == fuse.MultiDot {
		store.Code = fuse.AssignAll
	}
	s.codes, s.waiting = append(s.codes, slices.Repeat([]fuse.Code{op.Code}, count)...), append(s.waiting, waitingOp{side, store})
	s.gate, s.isComplex = q.gate, s.isComplex || op.Kind.IsComplex()
	op.Scalars = part
	if q.enqueue(side, &op); q.recording == nil {
		q.Settle()
	}
}

// Settle combines the sums that are waiting for more to join them. It is for Tandem's own packages.
func (q *Queue) Settle() {
	s := q.sums
	if len(s.codes) == 0 {
		return
	}
	q.sums = sums{}
	group, parts, combined := q.Comm().Group(), q.parts, new(fuse.Combination)
	q.Behind(s.gate, func() {
		q.Run(Task{Event: "AllReduce", Side: CPU, Collective: true, Operands: []Operand{parts.InOut()}, Bytes: fuse.ScalarSize * len(s.codes), Host: func(h Host) error {
			return combined.Combine(parts.On(h), s.codes, s.isComplex, group.Reduce)
		}})
		for k := range s.waiting {
			q.enqueue(s.waiting[k].side, &s.waiting[k].op)
		}
	})
}
