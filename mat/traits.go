package mat

import (
	"github.com/tandem-linalg/tandem/internal/traits"
)

// Traits returns what the choice of a solver for a square matrix rests on, for Tandem's own packages.
// Across processes the sample is from their own blocks.
func (A *Mat[T]) Traits() (traits.Traits, error) {
	own, err := A.OwnBlock()
	if err != nil {
		return traits.Traits{}, err
	}
	a, owned, err := own.Compressed()
	if err != nil {
		return traits.Traits{}, err
	}
	if owned {
		defer a.Close()
	}
	reach := 0
	if s, ok := A.spread(); ok && len(s.exchange.Ghosts) > 0 {
		e := s.exchange
		reach = max(e.Lo-e.Ghosts[0], e.Ghosts[len(e.Ghosts)-1]+1-e.Hi)
	}
	return traits.Across(A.rows.Comm(), a, reach)
}
