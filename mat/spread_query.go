package mat

import (
	"cmp"
	"errors"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// withJoined lends f this process's rows on A's side, and the halo of their columns.
func (A *Mat[T]) withJoined(square bool, f func(m *store.Matrix[T], h *halo.Halo) error) error {
	return A.together(func() error {
		p, err := A.Rows(1)
		if err != nil {
			return err
		}
		h, err := halo.New(p.Division, p.Ghosts)
		if err == nil && square {
			p, err = spread.Square(A.queue.Pool(), p, h)
		}
		if err != nil {
			return err
		}
		m := store.FromCSR(csr.Adopt(A.queue, p.CSR, A.Side()))
		defer m.Close()
		return f(m, h)
	})
}

func (A *Mat[T]) spreadNorm(s spreadOps[T], norm Norm) (value float64, err error) {
	switch norm {
	case One:
		return A.T().Norm(Infinity)
	case Infinity:
		err = A.withJoined(false, func(m *store.Matrix[T], h *halo.Halo) (err error) {
			largest := []float64{0}
			if largest[0], err = m.LargestRowSum(); err == nil {
				err = h.Comm.Max(largest)
			}
			value = largest[0]
			return err
		})
		return value, err
	}
	err = A.together(func() error {
		own, ownErr := s.own.Norm(Frobenius)
		off, offErr := s.off.Norm(Frobenius)
		c := A.rows.Comm()
		both := vec.FromArrayOn(device.Adopt(A.queue, []float64{own, off}, "norms"), vec.EvenLayout(c, 2*c.Size(), 2), device.CPU)
		if err = cmp.Or(ownErr, offErr); err == nil {
			value, err = both.Norm(vec.Two)
		}
		return err
	})
	return value, err
}

func (A *Mat[T]) spreadMirrors(flaw store.Flaw, tolerance float64) (ok bool, err error) {
	err = A.withJoined(true, func(m *store.Matrix[T], h *halo.Halo) error {
		entry, err := m.First("MatIsSymmetric", flaw, tolerance)
		if err != nil {
			return err
		}
		flawed, err := h.Comm.Group().Any(entry != nil)
		ok = !flawed
		return err
	})
	return ok && err == nil, err
}

func (A *Mat[T]) spreadCheckFinite(s spreadOps[T]) error {
	return A.together(func() error {
		for k, block := range [...]*Mat[T]{s.own, s.off} {
			err := block.CheckFinite()
			if entry, ok := errors.AsType[*EntryError](err); ok {
				A.entryAt(s, entry, k == 1)
				return fault.Trace(entry)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func (A *Mat[T]) spreadAccurateResidual(r, x, b *vec.Vec[T]) error {
	return A.withJoined(false, func(m *store.Matrix[T], h *halo.Halo) error {
		exchange, err := halo.NewExchange[T](A.queue, h, A.Side())
		if err != nil {
			return err
		}
		long, rows := device.NewArray[T](A.queue, m.Cols, "vector"), store.NewRows(m)
		defer func() {
			rows.Close()
			_ = cmp.Or(long.Close(), exchange.Close())
		}()
		own := vec.FromArray(long.Slice(0, x.Len()), A.Side())
		own.Copy(x.Local())
		return rows.AccurateResidual(r.Array(), exchange.Fill(own.Array()), b.Array())
	})
}
