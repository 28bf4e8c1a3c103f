package mat

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/vec"
)

// blocks are one process's rows of a sparse matrix that is spread over several: the entries in its own
// columns, and those in the columns of its ghosts.
type blocks[T vec.Number] struct {
	own, off *Mat[T]
	exchange *halo.Exchange[T]

	// These change on every process or on none, since what depends on them is collective.
	nonzeros         int
	version, pattern uint64
	patterns         [2]uint64 // of own and off, when that was last agreed
}

// spreadOps is the ops table of such a matrix, or of a turned view of it.
type spreadOps[T vec.Number] struct {
	*blocks[T]
	turn turn
}

// IsSpread reports whether A's rows are spread over more than one process. Its operations are then collective.
func (A *Mat[T]) IsSpread() bool { return A.rows.IsSpread() }

func (A *Mat[T]) spread() (spreadOps[T], bool) {
	s, ok := A.ops.(spreadOps[T])
	return s, ok
}

// together is [device.Queue.Together] for A's processes.
func (A *Mat[T]) together(f func() error) error { return A.queue.Together(A.rows.Comm(), f) }

// OwnBlock returns the entries whose row and column are both this process's, as a matrix of this process alone.
// It is A's own storage, to read and not to change or close. Unless A is spread, it is A.
func (A *Mat[T]) OwnBlock() (*Mat[T], error) {
	if s, ok := A.spread(); ok {
		own := s.own.turnedBy(s.turn)
		if s.own.config.BlockSize = A.upright().config.BlockSize; A.rows == A.cols {
			own.Mark(A.Marks())
		}
		return own, nil
	}
	if A.IsSpread() {
		return nil, A.unsupported("give a process's own block")
	}
	return A, nil
}

func (s spreadOps[T]) Side() device.Side { return s.own.Side() }
func (s spreadOps[T]) Nonzeros() int     { return s.nonzeros }
func (s spreadOps[T]) Version() uint64   { return s.version }
func (spreadOps[T]) Queued()             {}

func (s spreadOps[T]) String() string {
	return fmt.Sprintf("%d nonzeros, on %d processes", s.nonzeros, s.exchange.Comm.Size())
}

// overlapsInPass reports whether the product is one pass, which waits for the ghosts when it needs them.
func (s spreadOps[T]) overlapsInPass() bool { return s.turn == 0 && s.Side() == device.CPU }

func (s spreadOps[T]) SetUp() error {
	if s.overlapsInPass() {
		return s.own.SetUp()
	}
	return cmp.Or(s.own.turnedBy(s.turn).SetUp(), s.off.turnedBy(s.turn).SetUp())
}

func (s spreadOps[T]) Diagonal(d *vec.Vec[T]) error {
	return s.own.turnedBy(s.turn).Diagonal(d.Local())
}

func (s spreadOps[T]) Apply(y, x *vec.Vec[T]) error {
	s.multiply(csr.Product[T]{Event: "MatMult", Y: y.Array(), X: x.Array()})
	return nil
}

// multiply has the messages under way while it multiplies by the own block.
func (s spreadOps[T]) multiply(p csr.Product[T]) {
	by := func(block *Mat[T], p csr.Product[T]) { block.turnedBy(s.turn).ops.(*stored[T]).product.Multiply(p) }
	e := s.exchange
	switch {
	case s.turn&transposed != 0:
		e.Values.Queue().Settle()
		by(s.off, csr.Product[T]{Event: p.Event + "Ghosts", Y: e.Values, X: p.X, Alpha: p.Alpha})
		e.BeginReturn()
		by(s.own, p)
		e.EndReturn(p.Y)
	case s.overlapsInPass():
		e.Begin(p.X)
		p.Border = s.border()
		by(s.own, p)
	default:
		e.Begin(p.X)
		by(s.own, p)
		if e.End(); s.off.Nonzeros() > 0 {
			by(s.off, csr.Product[T]{Event: p.Event + "Ghosts", Y: p.Y, X: e.Values, Z: p.Y, Alpha: p.Alpha})
		}
	}
}

func (s spreadOps[T]) border() *fuse.Border {
	off, ghosts := s.off.ops.(*stored[T]), s.exchange.Values
	start, index, values := off.Pattern.Start, off.Pattern.Index, off.Values
	touches := func(lo, hi int) bool { return start.Elements(false)[lo] < start.Elements(false)[hi] }
	return &fuse.Border{
		Arrays: []fuse.Span{start.Span(), index.Span(), values.Span(), ghosts.Span()}, Await: s.exchange.Await, Touches: touches,
		Add: func(dst []byte, lo int) {
			if rows := num.Cast[T](dst); touches(lo, lo+len(rows)) {
				sparse.AddRows(rows, start.Elements(false)[lo:], index.Elements(false), values.Elements(false), ghosts.Elements(false))
			}
		},
	}
}

// agree ends every change, so that all processes know of one that any has made to its pattern.
func (b *blocks[T]) agree() error {
	now, changed := [2]uint64{b.own.PatternVersion(), b.off.PatternVersion()}, 0
	if now != b.patterns {
		changed = 1
	}
	b.nonzeros, b.patterns = b.own.Nonzeros()+b.off.Nonzeros(), now
	err := b.exchange.Comm.Group().Sum(&b.nonzeros, &changed)
	if b.version++; changed > 0 || err != nil {
		b.pattern++
		b.own.queue.Outdate()
	}
	return err
}

// change calls f, which changes the blocks of a matrix that is not a view.
func (A *Mat[T]) change(s spreadOps[T], f func() error) error {
	if s.turn != 0 {
		return A.unsupported("be changed through a view")
	}
	err := A.together(func() error {
		if err := f(); err != nil {
			return err
		}
		return s.agree()
	})
	if err != nil { // some processes may have made the change
		s.version++
		s.pattern++
		A.queue.Outdate()
	}
	return err
}

// connect gives the blocks their ghosts.
func (b *blocks[T]) connect(cols halo.Division, ghosts []int) error {
	h, err := halo.New(cols, ghosts)
	if err != nil {
		return err
	}
	exchange, err := halo.NewExchange[T](b.own.queue, h, b.own.Side())
	if err == nil {
		err, b.exchange = b.exchange.Close(), exchange
	}
	return err
}

func (s spreadOps[T]) Close() (err error) {
	for _, block := range [...]*Mat[T]{s.own, s.off} {
		if block != nil && s.turn == 0 {
			err = cmp.Or(err, block.Close())
		}
	}
	if s.turn == 0 {
		err = cmp.Or(err, s.exchange.Close())
	}
	return err
}
