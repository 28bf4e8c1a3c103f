package vec

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/halo"
)

// A Ghosted is a spread vector whose local elements are followed by copies of some that other processes hold.
type Ghosted[T Number] struct {
	*Vec[T]
	exchange *halo.Exchange[T]
}

// NewGhosted returns zeros, with room for the elements at the global indices ghosts. Those ascend, and none is
// this process's own. It is collective.
func NewGhosted[T Number](q *device.Queue, layout Layout, side device.Side, ghosts []int) (g *Ghosted[T], err error) {
	g = new(Ghosted[T])
	err = q.Together(layout.Comm(), func() error {
		for k, i := range ghosts {
			if i < 0 || i >= layout.Global() || layout.division.Owns(i) || k > 0 && i <= ghosts[k-1] || k+layout.Local() >= MaxLocal {
				return fault.Errorf("%w: ghost %d is %d; they must ascend, and be other processes' indices below %d", ErrIndex, k, i, layout.Global())
			}
		}
		h, err := halo.New(layout.division, append([]int(nil), ghosts...))
		if err != nil {
			return err
		}
		if g.exchange, err = halo.NewExchange[T](q, h, side); err != nil {
			return err
		}
		g.Vec = FromArrayOn(device.NewArray[T](q, layout.Local()+len(ghosts), "vector").Slice(0, layout.Local()), layout, side)
		return g.array.Reserve(side)
	})
	if err != nil {
		return nil, cmp.Or(err, g.Close())
	}
	return g, nil
}

// WithGhosts returns a view of the local elements and then the ghosts, as a vector of this process alone.
func (g *Ghosted[T]) WithGhosts() *Vec[T] {
	return FromArray(g.array.Longer(len(g.exchange.Ghosts)), g.side)
}

// UpdateGhosts copies the owners' elements to the ghosts. Like vector operations, it waits in the queue.
func (g *Ghosted[T]) UpdateGhosts() { g.exchange.Fill(g.array) }

// AddGhosts adds each ghost to its owner's element, in the order of the ranks, and leaves the ghosts as they are.
func (g *Ghosted[T]) AddGhosts() { g.exchange.Fold(g.array) }

// Close releases the memory.
func (g *Ghosted[T]) Close() error {
	if g.Vec == nil {
		return g.exchange.Close()
	}
	return cmp.Or(g.exchange.Close(), g.Vec.Close())
}
