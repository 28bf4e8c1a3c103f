// Package par runs loops on a pool of workers that stay awake between short passes.
package par

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tandem-linalg/tandem/internal/fault"
)

// patience is how long an idle worker polls before it sleeps. Waking a thread takes longer than a
// whole pass over a small system.
const patience = 200 * time.Microsecond

// A Pool serves one goroutine at a time, which works as worker 0. A nil Pool runs every loop on
// the caller.
type Pool struct {
	shares  []share
	body    func(worker, i int)
	started bool
	exited  sync.WaitGroup
	watched context.Context
	failure atomic.Pointer[func()] // repeats the first panic of the loop

	_       [64]byte
	loops   atomic.Uint64
	closed  atomic.Bool
	_       [64]byte
	pending atomic.Int64
}

// A share is the part of a loop that one worker takes first, so that it meets the same data in
// every pass.
type share struct {
	bounds atomic.Uint64 // next<<32 | end
	asleep atomic.Bool
	wake   chan struct{}
	_      [104]byte
}

// New returns a pool of the given size, or of one worker for each usable core if workers < 1.
// Goroutines start with the first loop that needs them.
func New(workers int) *Pool {
	if workers < 1 {
		workers = runtime.GOMAXPROCS(0)
	}
	return &Pool{shares: make([]share, workers)}
}

// Workers returns the size of the pool.
func (p *Pool) Workers() int {
	if p == nil {
		return 1
	}
	return len(p.shares)
}

// Watch has [Pool.Cancelled] follow ctx, until stop is called.
func (p *Pool) Watch(ctx context.Context) (stop func()) {
	outer := p.watched
	p.watched = ctx
	return func() { p.watched = outer }
}

// Cancelled returns the error of the context that is watched. Long work asks, on any worker, where it can give up.
func (p *Pool) Cancelled() error {
	if p == nil || p.watched == nil {
		return nil
	}
	return fault.Trace(p.watched.Err())
}

// For calls body for each i in [0, n) and waits. Calls with the same worker never overlap. A panic
// in body is repeated on the caller. body must not use the pool.
func (p *Pool) For(n int, body func(worker, i int)) {
	if n < 2 || p.Workers() == 1 || p.closed.Load() {
		for i := range n {
			body(0, i)
		}
		return
	}
	if p.pending.Swap(int64(n)) != 0 {
		panic("par: a loop was started inside another")
	}
	p.body = body
	for w := range p.shares {
		first, end := (n*w+len(p.shares)-1)/len(p.shares), (n*(w+1)+len(p.shares)-1)/len(p.shares)
		p.shares[w].bounds.Store(uint64(first)<<32 | uint64(end))
	}
	p.loops.Add(1)
	p.rouse()
	p.drain(0)
	for polls := 1; p.pending.Load() != 0; polls++ {
		if polls%(1<<14) == 0 {
			runtime.Gosched()
		}
	}
	p.body = nil
	if repeat := p.failure.Swap(nil); repeat != nil {
		(*repeat)()
	}
}

// Ranges covers [0, n) with calls of body on ranges of grain indices. The ranges do not depend on
// the number of workers.
func (p *Pool) Ranges(n, grain int, body func(lo, hi int)) {
	p.For((n+grain-1)/grain, func(_, i int) { body(i*grain, min(n, (i+1)*grain)) })
}

// Close ends the workers. Later loops run on the caller.
func (p *Pool) Close() {
	if p == nil || p.closed.Swap(true) || !p.started {
		return
	}
	p.loops.Add(1)
	p.rouse()
	p.exited.Wait()
}

func (p *Pool) rouse() {
	for w := 1; w < len(p.shares); w++ {
		s := &p.shares[w]
		if !p.started {
			s.wake = make(chan struct{}, 1)
			p.exited.Go(func() { p.serve(w) })
		} else if s.asleep.Load() && s.asleep.Swap(false) {
			s.wake <- struct{}{}
		}
	}
	p.started = true
}

func (p *Pool) serve(worker int) {
	for {
		seen := p.loops.Load()
		if p.closed.Load() {
			return
		}
		p.drain(worker)
		p.await(&p.shares[worker], seen)
	}
}

// await returns once a loop later than seen may have started.
func (p *Pool) await(s *share, seen uint64) {
	for start := time.Now(); time.Since(start) < patience; {
		for range 1 << 10 {
			if p.loops.Load() != seen {
				return
			}
		}
	}
	s.asleep.Store(true)
	if p.loops.Load() == seen || !s.asleep.Swap(false) {
		<-s.wake
	}
}

// drain runs the worker's own share from the front, then what is left of the others from the back.
func (p *Pool) drain(worker int) {
	var done int64
	for k := range p.shares {
		s := &p.shares[(worker+k)%len(p.shares)]
		for i, ok := s.claim(k == 0); ok; i, ok = s.claim(k == 0) {
			p.call(worker, i)
			done++
		}
	}
	if done > 0 {
		p.pending.Add(-done)
	}
}

func (p *Pool) call(worker, i int) {
	defer func() {
		if cause := recover(); cause != nil {
			repeat := func() { panic(cause) }
			p.failure.CompareAndSwap(nil, &repeat)
		}
	}()
	p.body(worker, i)
}

func (s *share) claim(front bool) (i int, ok bool) {
	for {
		bounds := s.bounds.Load()
		next, end := int(bounds>>32), int(uint32(bounds))
		switch {
		case next >= end:
			return 0, false
		case front && s.bounds.CompareAndSwap(bounds, bounds+1<<32):
			return next, true
		case !front && s.bounds.CompareAndSwap(bounds, bounds-1):
			return end - 1, true
		}
	}
}
