// Package wire is how a group of processes talks: operations that all of them call in the same order,
// built on messages between two, so that a failure on one can end the waiting on every other.
//
// A nil Group is this process alone.
package wire

import (
	"cmp"
	"slices"
	"time"
)

// Anyone and AnyTag match every message in a probe.
const (
	Anyone = -1
	AnyTag = -1
)

// A Transport carries messages, which arrive in the order sent between any two processes.
type Transport interface {
	Rank() int
	Size() int
	Send(r *Request, to, tag int)
	Receive(r *Request, from, tag int)
	// Done reports whether a request has ended, after which it is not asked about again.
	Done(r *Request) bool
	// Cancel makes a receive end soon, whether or not its message has come.
	Cancel(r *Request)
	// Probe looks for a message that no receive has matched.
	Probe(from, tag int) (Envelope, bool)
	// Yield lets another process run.
	Yield()
	// TakesDeviceMemory reports whether a request's data may lie on the GPU.
	TakesDeviceMemory() bool
	Close() error
}

// A Request is a message on its way.
type Request struct {
	Data   []byte
	Handle uint64 // the transport's

	receives bool
}

// An Envelope describes a message.
type Envelope struct{ From, Tag, Size int }

const (
	tagData = iota
	tagParcel
	tagAlarm
	tagNotice
)

// largestMessage keeps a count within MPI's 32 bits.
const largestMessage = 1 << 30

// Traffic counts what one process has sent, and how long it has waited for others.
type Traffic struct {
	Messages, Bytes, Reductions int64
	Waited                      time.Duration
}

// A Group serves one goroutine at a time.
type Group struct {
	transport Transport
	Traffic   Traffic
	Node      Node

	open, spare []*Request
	incoming    []float64
	failure
}

// NewGroup returns the group of a transport's processes, all of which call it.
func NewGroup(t Transport) (*Group, error) {
	g := &Group{transport: t}
	return g, g.findNode()
}

// Rank returns this process's number, from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.transport.Rank()
}

// Size returns the number of processes.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return g.transport.Size()
}

// TakesDeviceMemory reports whether [Group.Send] and [Group.Receive] can be given memory on the GPU.
func (g *Group) TakesDeviceMemory() bool { return g != nil && g.transport.TakesDeviceMemory() }

// Send starts a message of the operation in hand. data must stay as it is until [Group.Finish].
func (g *Group) Send(to int, data []byte) {
	for piece := range slices.Chunk(data, largestMessage) {
		if g.err == nil {
			g.send(to, tagData, piece)
		}
	}
}

// Receive is the other end of Send. data is filled when Finish returns.
func (g *Group) Receive(from int, data []byte) {
	for piece := range slices.Chunk(data, largestMessage) {
		if g.err == nil {
			g.transport.Receive(g.request(piece, true), from, tagData)
		}
	}
}

func (g *Group) send(to, tag int, data []byte) {
	g.Traffic.Messages++
	g.Traffic.Bytes += int64(len(data))
	g.transport.Send(g.request(data, false), to, tag)
}

func (g *Group) request(data []byte, receives bool) (r *Request) {
	if last := len(g.spare) - 1; last >= 0 {
		r, g.spare = g.spare[last], g.spare[:last]
	} else {
		r = new(Request)
	}
	*r = Request{Data: data, receives: receives}
	g.open = append(g.open, r)
	return r
}

// Finish waits for the messages, and ends an operation. Every process calls it, even one that had none.
func (g *Group) Finish() error {
	if g == nil {
		return nil
	}
	if g.await(g.allDone) == nil {
		g.operations++
	}
	return g.err
}

func (g *Group) allDone() bool {
	g.open = slices.DeleteFunc(g.open, func(r *Request) bool {
		done := g.transport.Done(r)
		if done {
			r.Data, g.spare = nil, append(g.spare, r)
		}
		return done
	})
	return len(g.open) == 0
}

// await polls until ready, or until a failure has ended the operation in hand.
func (g *Group) await(ready func() bool) error {
	g.poll(func(idle bool) bool { return g.err != nil || ready() || idle && g.isAlarmed() })
	return g.err
}

// poll spins for a message that is about to come, and then lets others have the core.
func (g *Group) poll(done func(idle bool) bool) {
	const spins, patience, nap = 32, 100 * time.Millisecond, 200 * time.Microsecond
	if done(false) {
		return
	}
	start := time.Now()
	for polls := 1; !done(polls%spins == 0); polls++ {
		if polls < spins {
			continue
		}
		if g.transport.Yield(); time.Since(start) > patience {
			time.Sleep(nap)
		}
	}
	g.Traffic.Waited += time.Since(start)
}

// take receives a message that a probe has found, into memory that is aligned for any element.
func (g *Group) take(e Envelope) []byte {
	r := &Request{Data: newBytes(e.Size)}
	g.transport.Receive(r, e.From, e.Tag)
	g.poll(func(bool) bool { return g.transport.Done(r) })
	return r.Data
}

// Close ends the group. A process that is still waiting for this one gets an error.
func (g *Group) Close() error {
	if g == nil || g.closed {
		return nil
	}
	_, err := g.Meet(ErrLeft, nil)
	g.err, g.resolved, g.closed = ErrClosed, true, true
	return cmp.Or(g.transport.Close(), err)
}
