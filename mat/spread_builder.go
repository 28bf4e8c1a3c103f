package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/vec"
)

// A stash holds the entries that do not lie in a process's own block, for the owners of their rows.
type stash[T vec.Number] struct {
	rows, cols vec.Layout
	post       spread.Post[T]
}

// NewBuilderOn is [NewBuilder] for a matrix whose rows and columns are spread as the layouts say. Any process
// may add to any entry, by its global indices. Assemble is collective, and sums in the order of the ranks,
// after what the owner has added to its own block.
func NewBuilderOn[T vec.Number](q *device.Queue, rows, cols vec.Layout) *Builder[T] {
	b := NewBuilder[T](q, rows.Local(), cols.Local())
	if rows.IsSpread() || cols.IsSpread() {
		b.firstRow, b.firstCol, b.stash = rows.Division().Lo, cols.Division().Lo, &stash[T]{rows, cols, spread.Post[T]{}}
	}
	return b
}

func (s *stash[T]) add(i, j int, v T) error {
	if uint(i) >= uint(s.rows.Global()) || uint(j) >= uint(s.cols.Global()) {
		return outside(i, j, s.rows.Global(), s.cols.Global())
	}
	s.post.Add(s.rows.Owner(i), i, j, v)
	return nil
}

func (b *Builder[T]) assembleSpread(config Config) (*Mat[T], error) {
	q, s := b.queue, b.stash
	return createTogether(q, s.rows, s.cols, func() (*Mat[T], error) {
		own, err := b.compress()
		if err != nil {
			return nil, err
		}
		got, err := s.post.Deliver(s.rows.Comm().Group())
		p, plusErr := spread.Plus(q.Pool(), spread.Part[T]{CSR: sparse.CSR[T](own), Division: s.cols.Division()}, own.Rows, got,
			func(i int) int { return i - b.firstRow }, nil)
		if err = cmp.Or(err, plusErr); err != nil {
			return nil, err
		}
		return constructSpread(q, s.rows, s.cols, p, config)
	})
}
