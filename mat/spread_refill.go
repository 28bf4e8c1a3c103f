package mat

import (
	"cmp"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/vec"
)

// spreadRefill treats the lists of all processes as one vector, whose ghosts are the values that others have for
// this one's rows.
type spreadRefill[T vec.Number] struct {
	rows, cols []int // of the values here and then of those; a row is local, or -1
	exchange   *halo.Exchange[T]
	values     *device.Array[T]

	own, off *Refill[T]
	blocks   [2]*Mat[T] // that they were made for
}

// route finds the values that other processes will have for this one.
func (r *spreadRefill[T]) route(A *Mat[T], rows, cols []int) error {
	lists, err := vec.NewLayout(A.rows.Comm(), len(rows))
	if err != nil {
		return err
	}
	d, post := A.rows.Division(), spread.Post[float64]{}
	r.rows, r.cols = slices.Repeat([]int{-1}, len(rows)), slices.Clone(cols)
	for k, i := range rows {
		switch j := cols[k]; {
		case i < 0 || j < 0:
		case i >= d.Global || j >= A.cols.Global():
			return outside(i, j, d.Global, A.cols.Global())
		case d.Owns(i):
			r.rows[k] = i - d.Lo
		default:
			post.Add(d.Owner(i), i, j, float64(lists.Division().Lo+k))
		}
	}
	got, err := post.Deliver(d.Comm.Group())
	if err != nil {
		return err
	}
	places := make([]int, len(got.Values))
	for k, place := range got.Values {
		r.rows, r.cols, places[k] = append(r.rows, got.Rows[k]-d.Lo), append(r.cols, got.Columns[k]), int(place)
	}
	h, err := halo.New(lists.Division(), places)
	if err == nil {
		r.exchange, err = halo.NewExchange[T](A.queue, h, A.Side())
	}
	r.values = device.NewArray[T](A.queue, len(r.rows), csr.WhatValues)
	return err
}

// plan makes the refills of the blocks, unless they are still those of A. It is collective.
func (r *spreadRefill[T]) plan(s spreadOps[T]) (err error) {
	if r.blocks == [2]*Mat[T]{s.own, s.off} {
		return nil
	}
	r.dropPlans()
	d := s.exchange.Division
	var ghosts []int
	for k, j := range r.cols {
		if r.rows[k] >= 0 && !d.Owns(j) {
			ghosts = append(ghosts, j)
		}
	}
	if err := s.admit(ghosts); err != nil {
		return err
	}
	names := spread.Part[T]{Division: d, Ghosts: s.exchange.Ghosts}
	own, off := make([]int, len(r.cols)), make([]int, len(r.cols))
	for k, j := range r.cols {
		own[k] = int(names.Column(j))
		if off[k] = own[k] - d.Local(); off[k] >= 0 {
			own[k] = -1
		}
	}
	if r.own, err = s.own.NewRefill(r.rows, own); err == nil {
		r.off, err = s.off.NewRefill(r.rows, off)
	}
	if err == nil {
		r.blocks = [2]*Mat[T]{s.own, s.off}
	}
	return err
}

// sum refills A, or with no values only plans for that.
func (r *spreadRefill[T]) sum(A *Mat[T], values *device.Array[T], add bool) error {
	s, ok := A.spread()
	if !ok {
		return A.unsupported("be refilled")
	}
	err := A.change(s, func() error {
		if err := cmp.Or(r.plan(s), r.values.Reserve(A.Side())); err != nil || values == nil {
			return err
		}
		mine := vec.FromArray(r.values.Slice(0, values.Len()), A.Side())
		mine.Copy(vec.FromArray(values, A.Side()))
		all := r.exchange.Fill(mine.Array())
		return cmp.Or(r.own.sum(all, add), r.off.sum(all, add))
	})
	if err != nil {
		r.dropPlans()
	}
	return err
}

func (r *spreadRefill[T]) dropPlans() {
	for _, block := range [...]*Refill[T]{r.own, r.off} {
		if block != nil {
			_ = block.Close() // it wraps no array
		}
	}
	r.own, r.off, r.blocks = nil, nil, [2]*Mat[T]{}
}

func (r *spreadRefill[T]) close() error {
	if r == nil {
		return nil
	}
	r.dropPlans()
	return cmp.Or(r.exchange.Close(), r.values.Close())
}
