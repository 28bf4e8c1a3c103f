package mat

import (
	"cmp"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// ghostsOf returns the elements of a vector for the ghosts, until the next exchange.
func (b *blocks[T]) ghostsOf(x *device.Array[T]) *vec.Vec[T] {
	b.exchange.Begin(x)
	b.exchange.End()
	return vec.FromArray(b.exchange.Values, b.own.Side())
}

func (A *Mat[T]) spreadUpdate(s spreadOps[T], event string, u store.Update[T]) error {
	if u.Shift != 0 {
		A.mustBeSquareLayout(event)
	}
	return A.change(s, func() error {
		if err := s.own.update(event, u, 0); err != nil {
			return err
		}
		if u.Shift = 0; u.Right != nil {
			u.Right = s.ghostsOf(u.Right).Array()
		}
		return s.off.update(event, u, 0)
	})
}

// offWith returns a copy of the off block with columns for more ghosts.
func (b *blocks[T]) offWith(ghosts []int) (*Mat[T], error) {
	a, err := b.off.ToCSR()
	if err != nil {
		return nil, err
	}
	places := spread.Renumbering(b.exchange.Ghosts, ghosts)
	for k, j := range a.ColIndex {
		a.ColIndex[k] = places[j]
	}
	a.Cols = len(ghosts)
	return construct(b.off.queue, a, b.off.Config())
}

// admit adds ghosts. It is collective.
func (b *blocks[T]) admit(ghosts []int) error {
	ghosts = spread.Union(b.exchange.Ghosts, ghosts)
	if grows, err := b.exchange.Comm.Group().Any(len(ghosts) > len(b.exchange.Ghosts)); !grows || err != nil {
		return err
	}
	off, err := b.offWith(ghosts)
	if err != nil {
		return err
	}
	if err := cmp.Or(off.FixPattern(b.off.ops.(*stored[T]).Fixed), b.connect(b.exchange.Division, ghosts)); err != nil {
		return cmp.Or(err, off.Close())
	}
	err, b.off, b.patterns[1] = b.off.Close(), off, ^uint64(0)
	return err
}

func (A *Mat[T]) spreadCombine(s spreadOps[T], event string, c, alpha T, B *Mat[T]) error {
	other, ok := B.spread()
	switch {
	case !ok:
		return B.unsupported("give its entries")
	case other.turn != 0:
		upright, err := B.As(A.Config())
		if err != nil {
			return err
		}
		return cmp.Or(A.spreadCombine(s, event, c, alpha, upright), upright.Close())
	}
	return A.change(s, func() (err error) {
		if err := s.admit(other.exchange.Ghosts); err != nil {
			return err
		}
		off := other.off
		if !slices.Equal(s.exchange.Ghosts, other.exchange.Ghosts) {
			if off, err = other.offWith(s.exchange.Ghosts); err != nil {
				return err
			}
			defer off.Close()
		}
		return cmp.Or(s.own.combine(event, c, alpha, other.own), s.off.combine(event, c, alpha, off))
	})
}

func (A *Mat[T]) spreadConstrain(s spreadOps[T], event string, rows []int, diagonal T, x, b *vec.Vec[T], columns bool) error {
	A.mustBeSquareLayout(event)
	return A.change(s, func() error {
		mine, err := A.ownRows(rows)
		if err != nil {
			return err
		}
		if x != nil {
			x, b = x.Local(), b.Local()
		}
		if columns {
			err = s.clearGhosts(mine, x, b)
		}
		if err == nil {
			err = s.off.ZeroRows(mine, 0, nil, nil)
		}
		return cmp.Or(err, s.own.constrain(event, mine, diagonal, x, b, columns))
	})
}

// ownRows returns, as local indices, those of this process's rows that any process lists.
func (A *Mat[T]) ownRows(rows []int) (mine []int, err error) {
	d, byOwner := A.rows.Division(), map[int][]int{}
	for k, i := range rows {
		if i < 0 || i >= d.Global {
			return nil, fault.Errorf("%w: row %d, at place %d of the list, is not below %d", ErrInvalid, i, k, d.Global)
		}
		rank := d.Owner(i)
		byOwner[rank] = append(byOwner[rank], i-d.Start(rank))
	}
	return deliverAll(A.rows, byOwner)
}

// clearGhosts clears the ghosts' columns that their owners have listed, and moves what they contributed to b.
func (b *blocks[T]) clearGhosts(mine []int, x, rhs *vec.Vec[T]) error {
	v := vec.NewOn[T](b.own.queue, b.own.cols, b.own.Side())
	defer v.Close()
	if x != nil {
		given, err := x.Values()
		if err = cmp.Or(err, v.Update(func(known []T) {
			for k := 0; k < len(mine) && given != nil; k++ {
				known[mine[k]] = given[mine[k]]
			}
		})); err != nil {
			return err
		}
		b.off.Residual(rhs, b.ghostsOf(v.Array()), rhs)
	}
	v.Set(vec.Const[T](1))
	if err := v.Update(func(kept []T) {
		for _, i := range mine {
			kept[i] = 0
		}
	}); err != nil {
		return err
	}
	return b.off.DiagonalScale(nil, b.ghostsOf(v.Array()))
}
