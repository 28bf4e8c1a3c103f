package wire

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Threads returns the transports of that many goroutines, which stand in for processes in tests.
// device says whether they take a shadow device's memory.
func Threads(size int, device bool) []Transport {
	all, transports := make([]*thread, size), make([]Transport, size)
	for rank := range all {
		all[rank] = &thread{rank: rank, all: all, device: device}
		transports[rank] = all[rank]
	}
	return transports
}

type thread struct {
	rank   int
	all    []*thread
	device bool

	lock    sync.Mutex
	letters []letter // that no receive has matched
	posted  []letter // receives that no letter has matched
}

// A letter's request ends only when it has been matched, as a large message's does under MPI.
type letter struct {
	Envelope
	request *Request
}

const matched = 1

func (t *thread) Rank() int               { return t.rank }
func (t *thread) Size() int               { return len(t.all) }
func (t *thread) Yield()                  { runtime.Gosched() }
func (t *thread) TakesDeviceMemory() bool { return t.device }
func (t *thread) Close() error            { return nil }

func (t *thread) Send(r *Request, to, tag int) {
	other := t.all[to]
	other.meet(letter{Envelope{t.rank, tag, len(r.Data)}, r}, &other.letters, &other.posted)
}

func (t *thread) Receive(r *Request, from, tag int) {
	t.meet(letter{Envelope{from, tag, len(r.Data)}, r}, &t.posted, &t.letters)
}

// meet matches l with the first of its counterparts, or leaves it among the waiting.
func (t *thread) meet(l letter, waiting, counterparts *[]letter) {
	t.lock.Lock()
	defer t.lock.Unlock()
	k := slices.IndexFunc(*counterparts, func(other letter) bool { return other.From == l.From && other.Tag == l.Tag })
	if k < 0 {
		*waiting = append(*waiting, l)
		return
	}
	sent, wanted := l.request, (*counterparts)[k].request
	if *counterparts = slices.Delete(*counterparts, k, k+1); waiting == &t.posted {
		sent, wanted = wanted, sent
	}
	if len(sent.Data) != len(wanted.Data) {
		panic("wire: the processes are not in the same operation")
	}
	copy(wanted.Data, sent.Data)
	atomic.StoreUint64(&sent.Handle, matched)
	atomic.StoreUint64(&wanted.Handle, matched)
}

func (*thread) Done(r *Request) bool { return atomic.LoadUint64(&r.Handle) == matched }

func (t *thread) Cancel(r *Request) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.posted = slices.DeleteFunc(t.posted, func(l letter) bool { return l.request == r })
	atomic.StoreUint64(&r.Handle, matched)
}

func (t *thread) Probe(from, tag int) (Envelope, bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	for _, l := range t.letters {
		if (from == Anyone || l.From == from) && (tag == AnyTag || l.Tag == tag) {
			return l.Envelope, true
		}
	}
	return Envelope{}, false
}
