package halo

import (
	"sort"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/wire"
)

// A Halo is who needs which elements of a division.
type Halo struct {
	Division
	// Ghosts are the indices of other processes that this one needs, in ascending order.
	Ghosts []int
	// Lent are the local indices that others need, rank after rank.
	Lent []int32

	owners, borrowers []link
}

// A link is the places from lo to hi, in Ghosts or in Lent, that go with one other process.
type link struct{ rank, lo, hi int }

// New tells the owners of the ghosts. All processes call it.
func New(d Division, ghosts []int) (*Halo, error) {
	h, requests := &Halo{Division: d, Ghosts: ghosts}, map[int][]int{}
	for lo := 0; lo < len(ghosts); {
		rank := d.Owner(ghosts[lo])
		hi := sort.SearchInts(ghosts, d.Start(rank+1))
		h.owners, requests[rank], lo = append(h.owners, link{rank, lo, hi}), ghosts[lo:hi], hi
	}
	parcels, err := wire.Deliver(d.Comm.Group(), requests)
	for _, p := range parcels {
		h.borrowers = append(h.borrowers, link{p.Rank, len(h.Lent), len(h.Lent) + len(p.Elements)})
		for _, i := range p.Elements {
			h.Lent = append(h.Lent, int32(i-d.Lo))
		}
	}
	return h, err
}

// EachLent calls f with each process that needs elements, and their local indices.
func (h *Halo) EachLent(f func(rank int, lent []int32)) {
	for _, l := range h.borrowers {
		f(l.rank, h.Lent[l.lo:l.hi])
	}
}

// start sends the elements for Lent to be ghosts or, backwards, the ghosts to their owners.
func start[E any](h *Halo, lent, ghosts []E, backwards bool) {
	group, from, to, in, out := h.Comm.Group(), h.owners, h.borrowers, ghosts, lent
	if backwards {
		from, to, in, out = to, from, out, in
	}
	for _, l := range from {
		group.Receive(l.rank, num.Cast[byte](in[l.lo:l.hi]))
	}
	for _, l := range to {
		group.Send(l.rank, num.Cast[byte](out[l.lo:l.hi]))
	}
}

// Fetch returns the ghosts of a slice that has an element for each local index.
func Fetch[E any](h *Halo, own []E) ([]E, error) {
	lent, ghosts := make([]E, len(h.Lent)), make([]E, len(h.Ghosts))
	for k, i := range h.Lent {
		lent[k] = own[i]
	}
	start(h, lent, ghosts, false)
	return ghosts, h.Comm.Group().Finish()
}

// Redivide returns this process's part, under another division, of a slice with width elements for each index.
func Redivide[E any](own []E, width int, from, to Division) ([]E, error) {
	pieces := map[int][]E{}
	for lo := from.Lo; lo < from.Hi; {
		rank := to.Owner(lo)
		hi := min(from.Hi, to.Start(rank+1))
		pieces[rank], lo = own[(lo-from.Lo)*width:(hi-from.Lo)*width], hi
	}
	parcels, err := wire.Deliver(from.Comm.Group(), pieces)
	moved := make([]E, 0, to.Local()*width)
	for _, p := range parcels {
		moved = append(moved, p.Elements...)
	}
	return moved, err
}
