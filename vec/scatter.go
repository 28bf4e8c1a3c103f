package vec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
)

// A Scatter moves elements between a whole vector and one that has an element for each index of a
// list. Like vector operations, its work waits in the queue and can be recorded.
type Scatter[T Number] struct {
	window csr.Window
	copies bool // the set lists every element, in order

	// Across processes, the set is of the whole's local elements and ghosts.
	ghosted *Ghosted[T]
	set     *IndexSet
}

// NewScatter returns the scatter of a set of local indices, which must stay open.
func NewScatter[T Number](set *IndexSet) (*Scatter[T], error) {
	s := &Scatter[T]{window: set.Window(), copies: set.natural && set.Len() == set.Domain()}
	if s.copies {
		return s, nil
	}
	if err := s.window.Invert(); err != nil {
		return nil, err
	}
	return s, nil
}

// NewGlobalScatter returns the scatter of a whole vector with that layout, in which each process lists the
// global indices that it wants, in any order and each once. It is collective, and so is the scatter's work.
func NewGlobalScatter[T Number](q *device.Queue, whole Layout, side device.Side, indices []int) (*Scatter[T], error) {
	s, d := new(Scatter[T]), whole.division
	err := q.Together(whole.Comm(), func() (err error) {
		ghosts := slices.DeleteFunc(slices.Sorted(slices.Values(indices)), d.Owns)
		if n := len(ghosts); n > 0 && (ghosts[0] < 0 || ghosts[n-1] >= d.Global) {
			return fault.Errorf("%w: the list goes from %d to %d, and there are %d elements", ErrIndex, ghosts[0], ghosts[n-1], d.Global)
		}
		ghosts = slices.Compact(ghosts)
		if s.ghosted, err = NewGhosted[T](q, whole, side, ghosts); err != nil {
			return err
		}
		places := make([]int, len(indices))
		for k, i := range indices {
			if places[k] = i - d.Lo; !d.Owns(i) {
				places[k], _ = slices.BinarySearch(ghosts, i)
				places[k] += d.Local()
			}
		}
		if s.set, err = NewIndexSet(q, d.Local()+len(ghosts), side, places); err != nil {
			return err
		}
		local, err := NewScatter[T](s.set)
		if err == nil {
			s.window, s.copies = local.window, local.copies
		}
		return err
	})
	if err != nil {
		return nil, cmp.Or(err, s.Close())
	}
	return s, nil
}

// Forward sets part[k] = whole[i], where i is the k-th index of the list.
func (s *Scatter[T]) Forward(part, whole *Vec[T]) {
	if s.mustFit(part, whole); s.ghosted != nil {
		s.ghosted.Copy(whole)
		s.ghosted.UpdateGhosts()
		whole = s.ghosted.WithGhosts()
	}
	if s.copies {
		part.Local().Copy(whole.Local())
	} else {
		csr.Pick(s.window, part.array, whole.array)
	}
}

// Reverse is the transpose of Forward. It sets whole[i] to the sum, in order, of the elements of part
// that stand for i, or to 0 if none does.
func (s *Scatter[T]) Reverse(whole, part *Vec[T]) {
	sums := whole
	if s.mustFit(part, whole); s.ghosted != nil {
		sums = s.ghosted.WithGhosts()
	}
	if s.copies {
		sums.Local().Copy(part.Local())
	} else {
		csr.SumCopies(s.window, sums.array, part.array)
	}
	if s.ghosted != nil {
		s.ghosted.AddGhosts()
		whole.Copy(s.ghosted.Vec)
	}
}

func (s *Scatter[T]) mustFit(part, whole *Vec[T]) {
	domain := s.window.Cols
	if s.ghosted != nil {
		domain = s.ghosted.Len()
	}
	switch w := s.window; {
	case part.Len() != w.Hi-w.Lo || whole.Len() != domain:
		panic(fmt.Sprintf("VecScatter: vectors of length %d and %d, for %d indices out of %d", part.Len(), whole.Len(), w.Hi-w.Lo, domain))
	case part.array.Overlaps(whole.array):
		panic("VecScatter: the vectors overlap")
	}
	whole.Queue().Settle() // the work differs between processes
}

// Close releases what a scatter across processes holds.
func (s *Scatter[T]) Close() error {
	if s.ghosted == nil {
		return nil
	}
	return cmp.Or(s.ghosted.Close(), s.set.Close())
}
