package vec

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/csr"
)

// A Scatter moves elements between a whole vector and one that has an element for each index of a
// set. Like vector operations, its work waits in the queue and can be recorded.
type Scatter[T Number] struct {
	window csr.Window
	copies bool // the set lists every element, in order
}

// NewScatter returns the scatter of a set, which must stay open.
func NewScatter[T Number](set *IndexSet) (*Scatter[T], error) {
	s := &Scatter[T]{set.Window(), set.natural && set.Len() == set.Domain()}
	if s.copies {
		return s, nil
	}
	if err := s.window.Invert(); err != nil {
		return nil, err
	}
	return s, nil
}

// Forward sets part[k] = whole[i], where i is the set's k-th index.
func (s *Scatter[T]) Forward(part, whole *Vec[T]) {
	if s.mustFit(part, whole); s.copies {
		part.Copy(whole)
	} else {
		csr.Pick(s.window, part.array, whole.array)
	}
}

// Reverse is the transpose of Forward. It sets whole[i] to the sum, in order, of the elements of part
// that stand for i, or to 0 if none does.
func (s *Scatter[T]) Reverse(whole, part *Vec[T]) {
	if s.mustFit(part, whole); s.copies {
		whole.Copy(part)
	} else {
		csr.SumCopies(s.window, whole.array, part.array)
	}
}

func (s *Scatter[T]) mustFit(part, whole *Vec[T]) {
	switch w := s.window; {
	case part.Len() != w.Hi-w.Lo || whole.Len() != w.Cols:
		panic(fmt.Sprintf("VecScatter: vectors of length %d and %d, for %d indices out of %d", part.Len(), whole.Len(), w.Hi-w.Lo, w.Cols))
	case part.array.Overlaps(whole.array):
		panic("VecScatter: the vectors overlap")
	}
}
