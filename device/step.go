package device

import (
	"slices"
	"time"

	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/log"
)

// An Operand is an array together with the way in which work uses it.
type Operand struct {
	storage *storage
	mode    mode
	bytes   int
}

func newOperand(span fuse.Span, m mode) Operand {
	s := storageOf(span.Buffer)
	if span.Size < s.size {
		m |= read // the rest must survive
	}
	return Operand{s, m, span.Size}
}

// In declares that work reads the array. A task ignores the operand of a nil array.
func (a *Array[T]) In() Operand {
	if a == nil {
		return Operand{}
	}
	return newOperand(a.Span(), read)
}

// Out declares that work sets every element, and reads none.
func (a *Array[T]) Out() Operand { return newOperand(a.Span(), write) }

// InOut declares that work reads and changes the array.
func (a *Array[T]) InOut() Operand { return newOperand(a.Span(), read|write) }

// A step is a unit of work: passes, a task or a call.
type step struct {
	event    string
	side     Side
	gate     *fuse.Gate
	operands []Operand

	passes    []*fuse.Pass // several, if it stands for a step of each system of a [Lockstep]
	backwards bool
	task      *Task
	call      func() error
}

// submit runs s, or adds it to the program that is being recorded.
func (q *Queue) submit(s step) {
	if q.recording != nil {
		q.recording.add(s)
	} else {
		q.execute(&s)
		q.writeBack()
	}
}

func (q *Queue) execute(s *step) {
	if q.err == nil {
		if err := q.attempt(s); q.err == nil {
			q.err = err
		}
	}
	if q.err == nil {
		return
	}
	if s.invalidate(); s.task != nil && s.task.Collective {
		q.Comm().Group().Fail(q.err, true) // or the others would wait for it
	}
}

func (q *Queue) attempt(s *step) error {
	if skip, err := q.skips(s); skip || err != nil {
		return err
	}
	if s.call != nil {
		defer q.Begin(s.event).End()
		return q.callOut(s.call)
	}
	defer q.profiler.Begin(s.event).End()
	if err := s.acquire(); err != nil {
		return err
	}
	if q.log.Enabled() {
		return q.performTimed(s)
	}
	return q.perform(s)
}

// acquire readies the operands on the step's side. All that can fail comes before the first write.
func (s *step) acquire() error {
	for _, o := range s.operands {
		o.storage.notice()
		if o.mode == write && s.side == GPU && s.isGated() {
			if err := o.storage.defineOnGPU(); err != nil {
				return err
			}
		}
	}
	for _, phase := range [...]mode{read, write} {
		for _, o := range s.operands {
			if err := o.storage.transition(s.side, o.mode&phase, s.event); err != nil {
				return err
			}
		}
	}
	return nil
}

// isGated also holds for a step of several systems, whose gates are in its passes alone.
func (s *step) isGated() bool { return s.gate != nil || s.passes != nil && s.passes[0].Gate != nil }

func (s *step) invalidate() {
	for _, o := range s.operands {
		if o.mode&write != 0 {
			o.storage.invalid = true
			o.storage.version++
		}
	}
}

// gatesItself reports whether the host can start s without looking at its gate.
func (s *step) gatesItself() bool {
	switch {
	case s.gate == nil:
		return true
	case s.side == CPU, s.task != nil && s.task.Collective:
		return false
	case s.passes != nil:
		return true
	}
	// A task may ignore the gate, which does no harm unless it writes what the gate keeps.
	return !slices.ContainsFunc(s.operands, func(o Operand) bool {
		return o.mode&write != 0 && slices.ContainsFunc(s.gate.Kept, func(kept fuse.Span) bool { return kept.Buffer == &o.storage.Buffer })
	})
}

// skips reports whether s is behind a gate that the host finds closed.
func (q *Queue) skips(s *step) (bool, error) {
	if s.gate == nil {
		return false, nil
	}
	flag := storageOf(s.gate.Flag.Buffer)
	switch {
	case !s.gatesItself() || q.log.Enabled() && flag.mask != GPU:
		err := flag.transition(CPU, read, s.event)
		return err == nil && s.gate.Closed(false), err
	case q.log.Enabled():
		// The log counts only work that is done. Looking on its behalf is not a copy of the user's.
		value := q.gpu.peeked[:]
		err := q.gpu.Download(num.Cast[byte](value), flag.Address+Pointer(s.gate.Flag.Offset))
		return value[0] != 0, err
	}
	return false, nil
}

func (q *Queue) perform(s *step) error {
	switch {
	case s.side == CPU:
		return q.performHostForm(s, false)
	case q.gpu.hostForms() || q.gpu.shadow != nil && s.task != nil && s.task.UsesLibrary:
		return q.performOnShadow(*s)
	case s.passes != nil:
		return q.gpu.launchPasses(s.passes, s.backwards, &q.forecast)
	}
	return q.launchTask(s.task, s.gate)
}

func (q *Queue) performOnShadow(s step) error {
	return q.gpu.shadow.Run(func() error {
		if s.task != nil && s.task.Host == nil {
			return nil // only other GPU forms need what it makes
		}
		return q.performHostForm(&s, true)
	})
}

func (q *Queue) performHostForm(s *step, onDevice bool) error {
	if s.passes == nil {
		return s.task.Host(Host{q, onDevice})
	}
	return q.host.Run(s.passes, onDevice)
}

func (q *Queue) performTimed(s *step) (err error) {
	var elapsed time.Duration
	if s.side == GPU {
		elapsed, err = q.timeOnGPU(*s)
	} else {
		start := time.Now()
		err = q.perform(s)
		elapsed = time.Since(start)
	}
	if s.passes == nil {
		q.log.Record(s.event, log.Work{Device: s.side == GPU, Time: elapsed, Flops: int64(s.task.Flops), Bytes: int64(s.task.traffic())})
		return err
	}
	// The operations of a pass share its time in proportion to the bytes that each adds.
	total, pass := 0, s.passes[0]
	for k, bytes := range pass.Traffic {
		if pass.Ops[k].Event != "" {
			total += bytes * len(s.passes)
		}
	}
	left := elapsed
	for k, bytes := range pass.Traffic {
		for op, system := &pass.Ops[k], 0; op.Event != "" && system < len(s.passes); system++ {
			share := time.Duration(float64(elapsed) * float64(bytes) / float64(max(1, total)))
			left -= share
			q.log.Record(op.Event, log.Work{Device: s.side == GPU, Time: share, Ago: left, Flops: int64(op.Flops()), Bytes: int64(bytes)})
		}
	}
	return err
}

func (q *Queue) timeOnGPU(s step) (time.Duration, error) {
	return q.gpu.Time(func() error { return q.perform(&s) })
}
