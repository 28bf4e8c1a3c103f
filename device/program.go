package device

import (
	"slices"
	"weak"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fuse"
)

// A Program is recorded work that can run many times. Stretches of it that stay on the GPU run as
// CUDA graphs. If it is all operations on short vectors behind one gate, it runs as one kernel.
//
// Recording freezes Go's control flow and the identity of every operand: only values may differ
// from one run to the next.
type Program struct {
	queue     *Queue
	stretches []*stretch
	prepare   []func()
	sweeps    int
	epoch     int
	chain     *chain
	unchained bool // it has been found not to be one
}

// A stretch is a run of steps that either all can be captured or all cannot.
type stretch struct {
	steps      []step
	capturable bool
	warm       bool // it has run, so its kernels are loaded
	graph      accel.Graph
}

// Record returns the work that f gives, and runs none of it. f must not open a scope or wait.
func (q *Queue) Record(f func()) *Program {
	q.mustNotRecord("Record")
	q.flush()
	p := &Program{queue: q, epoch: q.epoch}
	q.recording = p
	defer func() {
		q.Settle()
		q.flush()
		q.recording = nil
	}()
	f()
	return p
}

// Prepare calls f now, outside any recording or gate. If a program is being recorded, f is also
// called before each of its runs. It is for keeping derived data, such as a packed matrix, up to date.
func (q *Queue) Prepare(f func()) {
	p := q.recording
	if p == nil {
		q.Behind(nil, f)
		return
	}
	p.prepare = append(p.prepare, f)
	pending, side, waiting := q.pending, q.pendingSide, q.sums
	defer func() {
		q.flush()
		q.recording, q.pending, q.pendingSide, q.sums = p, pending, side, waiting
	}()
	q.recording, q.pending, q.sums = nil, fuse.Pass{}, sums{}
	q.Behind(nil, f)
}

func (q *Queue) mustNotRecord(event string) {
	if q.recording != nil {
		panic(event + ": not allowed while the queue is recording; use Queue.Call")
	}
}

// add appends a copy of a step whose memory the queue will use again.
func (p *Program) add(s step) {
	if s.operands = slices.Clone(s.operands); s.passes != nil {
		s.passes = []*fuse.Pass{s.passes[0].Clone()}
	}
	p.append(s)
}

func (p *Program) append(s step) {
	if s.passes != nil && s.passes[0].N > 0 {
		s.backwards = p.sweeps%2 == 1
		p.sweeps++
	}
	capturable := s.side == GPU && s.gatesItself() && (s.passes != nil || s.task.Capturable)
	if n := len(p.stretches); n == 0 || p.stretches[n-1].capturable != capturable {
		p.stretches = append(p.stretches, &stretch{capturable: capturable})
	}
	last := p.stretches[len(p.stretches)-1]
	last.steps = append(last.steps, s)
}

// Len returns the number of passes, tasks and calls in the program.
func (p *Program) Len() (steps int) {
	for _, stretch := range p.stretches {
		steps += len(stretch.steps)
	}
	return steps
}

// Outdate makes every program that has been recorded stale. It is for changes, such as binding an
// array, after which the same calls would give other work.
func (q *Queue) Outdate() { q.epoch++ }

// Stale reports whether the program has been outdated, or an array that it uses has been closed.
// It should then be recorded again.
func (p *Program) Stale() bool {
	for _, stretch := range p.stretches {
		for k := range stretch.steps {
			if slices.ContainsFunc(stretch.steps[k].operands, func(o Operand) bool { return o.storage.closed }) {
				return true
			}
		}
	}
	return p.epoch != p.queue.epoch
}

// Run gives the recorded work to the queue.
func (p *Program) Run() { p.Repeat(1) }

// Repeat is Run that many times, with what [Queue.Prepare] keeps up to date looked at only before the first.
func (p *Program) Repeat(times int) {
	q := p.queue
	q.mustNotRecord("Program.Run")
	defer q.Hold()()
	for _, prepare := range p.prepare {
		q.Behind(nil, prepare)
	}
	q.flush()
	if p.epoch != q.epoch {
		p.Close() // the graphs may hold addresses that are gone
	}
	if times < 1 || p.runAsChain(times) {
		return
	}
	defer func(outer *Program) { q.forecast.program = outer }(q.forecast.program)
	q.forecast.program = p
	for range times {
		p.runStretches()
	}
}

func (p *Program) runStretches() {
	q := p.queue
	for _, s := range p.stretches {
		// The first run goes step by step, so that the GPU is busy while the second is captured.
		if !s.capturable || !s.warm || q.err != nil || q.log.Enabled() {
			for k := range s.steps {
				q.execute(&s.steps[k])
			}
			s.warm = q.err == nil
		} else {
			q.failStretch(s, q.replay(s))
		}
	}
}

// failStretch takes the outcome of steps that were given all at once.
func (q *Queue) failStretch(s *stretch, err error) {
	for k := 0; err != nil && k < len(s.steps); k++ {
		s.steps[k].invalidate()
	}
	q.err = err
}

func (s *stretch) acquire() error {
	for k := range s.steps {
		if err := s.steps[k].acquire(); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) replay(s *stretch) error {
	if err := s.acquire(); err != nil {
		return err
	}
	if s.graph == nil {
		q.capture(s)
	}
	if s.graph == nil {
		return q.performAll(s)
	}
	return s.graph.Launch()
}

// capture makes the graph if it can. Any thread of the process that waits for the whole device spoils
// a capture, so a failure only leaves the steps to be launched one by one, where a real fault shows.
func (q *Queue) capture(s *stretch) {
	q.gpu.graphs.closeOrphans()
	graph, err := q.gpu.Capture(func() error { return q.performAll(s) })
	if err != nil {
		q.log.Infof("a graph was not captured: %v", err)
		return
	}
	s.graph, q.gpu.graphs[graph] = graph, weak.Make(s)
}

func (q *Queue) performAll(s *stretch) error {
	for k := range s.steps {
		if err := q.perform(&s.steps[k]); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the program's graphs. A nil program has none.
func (p *Program) Close() {
	if p == nil {
		return
	}
	for _, s := range p.stretches {
		if s.graph != nil && !p.queue.closed {
			p.queue.gpu.graphs.close(s.graph)
		}
		s.graph = nil
	}
	p.chain = nil
}

// A graphSet is the graphs that exist, with the stretch that each belongs to.
type graphSet map[accel.Graph]weak.Pointer[stretch]

func (set graphSet) close(graph accel.Graph) {
	graph.Close()
	delete(set, graph)
}

func (set graphSet) closeOrphans() {
	for graph, owner := range set {
		if owner.Value() == nil {
			set.close(graph)
		}
	}
}

func (set graphSet) closeAll() {
	for graph := range set {
		set.close(graph)
	}
}
