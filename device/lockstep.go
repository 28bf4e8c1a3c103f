package device

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/fuse"
)

// A Lockstep records the same work for several independent systems, so that they take each pass
// together and read its matrix once.
//
// An array that several systems write, such as a preconditioner's work vector, must be scratch: each
// sets it before reading it. The Lockstep gives each system a copy of its own, unless a task uses
// it; then the systems take turns for as long as it is in use.
type Lockstep struct {
	queue  *Queue
	copies map[scratchCopy]*storage
}

type scratchCopy struct {
	of     *storage
	system int
}

// NewLockstep returns one that holds no memory yet.
func (q *Queue) NewLockstep() *Lockstep { return &Lockstep{q, map[scratchCopy]*storage{}} }

// Record is [Queue.Record] for the work that f gives for each system.
func (l *Lockstep) Record(systems int, f func(system int)) *Program {
	whole, steps := &Program{queue: l.queue}, make([][]step, systems)
	for system := range steps {
		p := l.queue.Record(func() { f(system) })
		if system == 0 {
			whole.prepare, whole.epoch = p.prepare, p.epoch
		}
		for _, stretch := range p.stretches {
			steps[system] = append(steps[system], stretch.steps...)
		}
	}
	if systems == 1 || !canInterleave(steps) {
		whole.takeTurns(steps, 0, len(slices.MaxFunc(steps, func(a, b []step) int { return len(a) - len(b) })))
		return whole
	}
	shared := l.unshare(steps)
	for from, to := 0, 0; from < len(steps[0]); from = to {
		if to = from + turnLength(steps[0][from:], shared); to > from {
			whole.takeTurns(steps, from, to)
			continue
		}
		together := step{event: steps[0][from].event, side: steps[0][from].side}
		for _, own := range steps {
			together.passes, together.operands = append(together.passes, own[from].passes...), append(together.operands, own[from].operands...)
		}
		whole.append(together)
		to++
	}
	return whole
}

// canInterleave reports whether the systems' steps match, and declare all that they use. A call does not.
func canInterleave(steps [][]step) bool {
	return !slices.ContainsFunc(steps, func(own []step) bool {
		return !slices.EqualFunc(own, steps[0], func(a, b step) bool {
			return a.side == b.side && (a.task != nil && b.task != nil || a.passes != nil && b.passes != nil && a.passes[0].Like(b.passes[0]))
		})
	})
}

func (p *Program) takeTurns(steps [][]step, from, to int) {
	for _, own := range steps {
		for _, s := range own[from:min(to, len(own))] {
			p.append(s)
		}
	}
}

// unshare moves the systems' passes to their own copies of the scratch, and returns what remains shared.
func (l *Lockstep) unshare(steps [][]step) (shared map[*storage]bool) {
	written, scratch, shared := map[*storage]bool{}, map[*storage]bool{}, map[*storage]bool{}
	eachOperand(steps[0], func(_ *step, o *Operand) { written[o.storage] = written[o.storage] || o.mode&write != 0 })
	eachOperand(steps[1], func(s *step, o *Operand) {
		if scratch[o.storage] = written[o.storage]; written[o.storage] && s.task != nil {
			shared[o.storage] = true
		}
	})
	for s := range scratch {
		shared[s] = shared[s] || scratch[s] && !isMovable(steps[0], s)
	}
	// Without memory for its copies, an array stays shared.
	eachOperand(steps[0], func(s *step, o *Operand) {
		for system := 1; system < len(steps) && scratch[o.storage] && !shared[o.storage]; system++ {
			shared[o.storage] = l.copyOf(o.storage, system).reserve(s.side) != nil
		}
	})
	for system, own := range steps[1:] {
		moved := func(s *storage) *storage {
			if scratch[s] && !shared[s] {
				return l.copyOf(s, system+1)
			}
			return s
		}
		eachOperand(own, func(_ *step, o *Operand) { o.storage = moved(o.storage) })
		for _, s := range own {
			if s.passes != nil {
				s.passes[0].Move(func(b *fuse.Buffer) *fuse.Buffer { return &moved(storageOf(b)).Buffer })
			}
		}
	}
	return shared
}

// isMovable reports whether passes read only the parts of s that they have set, and no gate lies in it.
func isMovable(steps []step, s *storage) bool {
	var set []fuse.Span
	for _, step := range steps {
		if step.gate != nil && step.gate.Flag.Buffer == &s.Buffer {
			return false
		}
		for _, pass := range step.passes {
			for _, access := range pass.Accesses {
				if access.Buffer != &s.Buffer {
					continue
				}
				if access.Reads && !slices.ContainsFunc(set, access.Within) {
					return false
				}
				set = append(set, access.Span)
			}
		}
	}
	return true
}

func eachOperand(steps []step, f func(*step, *Operand)) {
	for k := range steps {
		for j := range steps[k].operands {
			f(&steps[k], &steps[k].operands[j])
		}
	}
}

func (l *Lockstep) copyOf(s *storage, system int) *storage {
	key := scratchCopy{s, system}
	if l.copies[key] == nil {
		l.copies[key] = newStorage(l.queue, s.what, s.size)
		l.copies[key].bound = s.bound
	}
	return l.copies[key]
}

// turnLength returns how many of the steps a system must take before the next has its turn, which is
// until no shared array holds anything that it will read. It is 0 if all can take the first together.
func turnLength(steps []step, shared map[*storage]bool) (length int) {
	if steps[0].task != nil {
		length = 1
	}
	for k := 0; k < max(1, length); k++ {
		for _, o := range steps[k].operands {
			if shared[o.storage] {
				length = max(length, k+1+lastRead(steps[k+1:], o.storage))
			}
		}
	}
	return length
}

// lastRead returns the number of steps up to the last that reads s before it is set anew.
func lastRead(steps []step, s *storage) (last int) {
	for k := range steps {
		uses := func(m mode) bool {
			return slices.ContainsFunc(steps[k].operands, func(o Operand) bool { return o.storage == s && o.mode&m != 0 })
		}
		if uses(read) {
			last = k + 1
		} else if uses(write) {
			break
		}
	}
	return last
}

// Close releases the copies, which makes the programs that use them stale.
func (l *Lockstep) Close() {
	for _, s := range l.copies {
		_ = s.close() // only wrapped arrays can fail to close
	}
	clear(l.copies)
}
