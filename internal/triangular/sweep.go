package triangular

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A sweep is the host's copy of a triangle, with the rows in the order in which they are solved. In
// each the entry nearest the diagonal comes last, since its unknown is likely to be found last. No
// order of the rows changes a bit of the result.
type sweep[T num.Number] struct {
	schedule
	start, index        []int32
	values, reciprocals []T
	current             bool
	columns             [][]T // a vector for each worker
}

// update analyses the pattern the first time, and copies the values unless they are current.
func (s *sweep[T]) update(pool *par.Pool, t *rows, values, reciprocals []T) {
	if s.start == nil {
		s.schedule = newSchedule(t, pool.Workers())
		s.untangle(pool, t)
		s.start = sparse.MakeLarge[int32](len(s.order) + 1)
		for r, i := range s.order {
			s.start[r+1] = s.start[r] + int32(len(t.needs(i)))
		}
		entries := int(s.start[len(s.order)]) + simd.Lanes[T]()
		s.index, s.values = sparse.MakeLarge[int32](entries), sparse.MakeLarge[T](entries)
		s.columns = make([][]T, pool.Workers())
		pool.Ranges(len(s.order), rowsPerTask, func(lo, hi int) { pack(s.index[s.start[lo]:], t, t.index, s.order[lo:hi]) })
	}
	if s.current {
		return
	}
	if reciprocals == nil {
		s.reciprocals = nil
	} else if s.reciprocals == nil {
		s.reciprocals = sparse.MakeLarge[T](len(s.order))
	}
	pool.Ranges(len(s.order), rowsPerTask, func(lo, hi int) {
		pack(s.values[s.start[lo]:], t, values, s.order[lo:hi])
		for r := lo; r < hi && reciprocals != nil; r++ {
			s.reciprocals[r] = reciprocals[s.order[r]]
		}
	})
	s.current = true
}

// pack copies what src holds for the entries of some rows.
func pack[E any](dst []E, t *rows, src []E, order []int32) {
	at := 0
	for _, i := range order {
		lo, hi := t.span(i)
		k, step := lo, int32(1)
		if t.upper {
			k, step = hi-1, -1
		}
		for range hi - lo {
			dst[at] = src[k]
			at, k = at+1, k+step
		}
	}
}

// substitute solves the rows order[lo:hi].
func (s *sweep[T]) substitute(x, b []T, lo, hi int) {
	order, k := s.order[lo:hi], int(s.start[lo])
	ends, reciprocals := s.start[lo+1:][:len(order)], s.reciprocals[min(lo, len(s.reciprocals)):]
	index, values, b := s.index, s.values[:len(s.index)], b[:len(x)]
	if simd.Substitute(x, b, order, s.start[lo:], index, values, reciprocals) {
		return
	}
	for r, i := range order {
		sum := b[i]
		for end := int(ends[r]); k < end; k++ {
			sum -= values[k] * x[index[k]]
		}
		if r < len(reciprocals) {
			sum *= reciprocals[r]
		}
		x[i] = sum
	}
}

func (s *sweep[T]) solveMany(h device.Host, x, b csr.Vectors[T]) {
	n, xs, bs := len(s.order), x.Values.On(h), b.Values.On(h)
	if n == 0 {
		return
	}
	// Vectors are shared out if there are enough of them, and otherwise the chunks of each.
	across, within := h.Pool(), (*par.Pool)(nil)
	if x.Count < across.Workers() && s.chunks != nil {
		across, within = within, across
	}
	across.For(x.Count, func(worker, c int) {
		if x.RowStride == 1 && b.RowStride == 1 && !x.Conjugate && !b.Conjugate {
			s.run(within, func(lo, hi int) { s.substitute(xs[c*x.ColStride:][:n], bs[c*b.ColStride:], lo, hi) })
			return
		}
		if s.columns[worker] == nil {
			s.columns[worker] = make([]T, n)
		}
		column := s.columns[worker]
		b.Get(column, bs, 0, c)
		s.run(within, func(lo, hi int) { s.substitute(column, column, lo, hi) })
		x.Set(xs, column, 0, c)
	})
}
