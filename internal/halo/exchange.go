package halo

import (
	"cmp"
	_ "embed"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dylib"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed exchange.cu
var kernels string

const (
	eventBegin, eventEnd = "VecScatterBegin", "VecScatterEnd"
	what                 = "halo"
)

// An Exchange moves a halo's elements between arrays on one side. Its work waits in the queue and can be recorded.
type Exchange[T num.Number] struct {
	*Halo
	// Values has an element for each ghost.
	Values *device.Array[T]

	side device.Side
	via  device.Side // whose memory the messages take
	lent *device.Array[T]
	list *csr.Lists
	// The distinct indices of Lent, and the places of each.
	targets, start, places *device.Array[int32]
}

// NewExchange allocates the buffers. It sends nothing.
func NewExchange[T num.Number](q *device.Queue, h *Halo, side device.Side) (*Exchange[T], error) {
	e := &Exchange[T]{Halo: h, side: side, via: device.CPU,
		Values: device.NewArray[T](q, len(h.Ghosts), what), lent: device.NewArray[T](q, len(h.Lent), what)}
	if q.SendsFromGPU() {
		e.via = side
	}
	places := make([]int32, len(h.Lent))
	for k := range places {
		places[k] = int32(k)
	}
	slices.SortStableFunc(places, func(a, b int32) int { return cmp.Compare(h.Lent[a], h.Lent[b]) })
	var targets, start []int32
	for k, place := range places {
		if k == 0 || h.Lent[place] != targets[len(targets)-1] {
			targets, start = append(targets, h.Lent[place]), append(start, int32(k))
		}
	}
	e.targets, e.start, e.places = device.Adopt(q, targets, what), device.Adopt(q, append(start, int32(len(places))), what), device.Adopt(q, places, what)
	list, err := csr.NewLists(q, h.Local(), []int32{0, int32(len(h.Lent))}, slices.Clone(h.Lent), side)
	if e.list = list; err == nil {
		err = cmp.Or(device.Reserve(side, e.Values, e.lent), e.targets.Prefetch(side), e.start.Prefetch(side), e.places.Prefetch(side))
	}
	if err != nil {
		return nil, cmp.Or(err, e.Close())
	}
	return e, nil
}

// Begin starts to bring the ghosts of x into Values. [Exchange.End] or [Exchange.Await] must come before other messages.
func (e *Exchange[T]) Begin(x *device.Array[T]) {
	if x.Queue().Settle(); len(e.Lent) > 0 {
		csr.Pick(csr.Window{Lists: e.list, Hi: len(e.Lent)}, e.lent, x)
	}
	e.begin(e.lent.In(), e.Values.Out(), false)
}

func (e *Exchange[T]) begin(out, in device.Operand, backwards bool) {
	e.lent.Queue().Run(device.Task{Event: eventBegin, Side: e.via, Operands: []device.Operand{out, in}, Collective: true, UsesLibrary: true,
		Host: func(h device.Host) error {
			start(e.Halo, e.lent.On(h), e.Values.On(h), backwards)
			return nil
		},
		GPU: func(g *device.Launcher) error {
			err := g.Wait() // MPI knows nothing of the stream
			if err == nil {
				start(e.Halo, onDevice(g, e.lent), onDevice(g, e.Values), backwards)
			}
			return err
		},
	})
}

// onDevice returns a slice that only MPI may follow.
func onDevice[T num.Number](g *device.Launcher, a *device.Array[T]) []T {
	if a.Len() == 0 {
		return nil
	}
	return num.Cast[T](dylib.Bytes(uintptr(a.At(g)), a.Len()*num.KindOf[T]().Size()))
}

// End waits for Values.
func (e *Exchange[T]) End() { e.end(e.Values) }

func (e *Exchange[T]) end(in *device.Array[T]) {
	in.Queue().Run(device.Task{Event: eventEnd, Side: e.via, Operands: []device.Operand{in.InOut()}, Collective: true, UsesLibrary: true,
		Host: func(device.Host) error { return e.Await() },
		GPU:  func(*device.Launcher) error { return e.Await() },
	})
}

// Await is End for work on the host that is running.
func (e *Exchange[T]) Await() error { return e.Comm.Group().Finish() }

// BeginReturn starts to send Values to the owners of the ghosts.
func (e *Exchange[T]) BeginReturn() {
	e.Values.Queue().Settle()
	e.begin(e.Values.In(), e.lent.Out(), true)
}

// EndReturn adds to y what the other processes have returned for its elements, in the order of their ranks.
func (e *Exchange[T]) EndReturn(y *device.Array[T]) {
	if e.end(e.lent); len(e.Lent) == 0 {
		return
	}
	y.Queue().Run(device.Task{Event: eventEnd, Side: e.side, Capturable: true, Bytes: 3 * len(e.Lent) * num.KindOf[T]().Size(),
		Operands: []device.Operand{e.targets.In(), e.start.In(), e.places.In(), e.lent.In(), y.InOut()},
		Host: func(h device.Host) error {
			to, from := y.On(h), e.lent.On(h)
			for k, i := range e.Lent {
				to[i] += from[k]
			}
			return nil
		},
		GPU: func(g *device.Launcher) error {
			n := e.targets.Len()
			return g.Launch(device.NewKernel[T](kernels, "add_lent"), n, device.Int(n), e.targets, e.start, e.places, e.lent, y, g.Gate())
		},
	})
}

// Fill sets the ghosts that follow x in its array, and returns x with them.
func (e *Exchange[T]) Fill(x *device.Array[T]) *device.Array[T] {
	long := x.Longer(e.Values.Len())
	e.Begin(x)
	e.End()
	e.copy(long.Slice(x.Len(), long.Len()), e.Values)
	return long
}

// Fold adds the ghosts that follow y in its array to their owners' elements.
func (e *Exchange[T]) Fold(y *device.Array[T]) {
	long := y.Longer(e.Values.Len())
	e.copy(e.Values, long.Slice(y.Len(), long.Len()))
	e.BeginReturn()
	e.EndReturn(y)
}

func (e *Exchange[T]) copy(dst, src *device.Array[T]) {
	if dst.Len() > 0 {
		dst.Queue().Enqueue(e.side, &fuse.Op{Code: fuse.Combine, Kind: num.KindOf[T](), Event: "VecCopy", N: dst.Len(), Dst: dst.Span(), X: src.Span()})
	}
}

// Close releases the buffers. A nil exchange has none.
func (e *Exchange[T]) Close() (err error) {
	if e == nil {
		return nil
	}
	if e.list != nil {
		err = e.list.Close()
	}
	return cmp.Or(err, device.Close(e.Values, e.lent, e.targets, e.start, e.places))
}
