package csr

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

const listedPerWarp = 16 * warp // STRETCH in pairs.cu

// Transpose returns the plan that turns the values of a matrix with pattern p into those of its
// transpose. It does not wait for the GPU.
func Transpose(p Pattern, side device.Side) (*Plan, error) {
	w := &workspace{queue: p.Queue(), side: p.place(side)}
	defer w.close()
	t := &Plan{
		Pattern: Pattern{p.Cols, p.Rows, result[int32](w, p.Cols+1, WhatPattern), result[int32](w, p.Nonzeros(), WhatPattern)},
		Source:  result[int32](w, p.Nonzeros(), whatPlan),
	}
	n := p.Nonzeros()
	s := newKeySorter(w, n)
	err := w.run(device.Task{
		Event: "MatTranspose", Operands: []device.Operand{p.Start.In(), p.Index.In(), t.Start.Out(), t.Index.Out(), t.Source.Out()},
		Host: func(h device.Host) error {
			sparse.Transpose(h.Pool(), sparse.Refill{RowStart: t.Start.On(h), ColIndex: t.Index.On(h), Source: t.Source.On(h)}, p.Start.On(h), p.Index.On(h))
			return nil
		},
		GPU: Launches(func(l *Launcher) {
			s.sort(l, keyed{keys: p.Index}, keyed{t.Index, t.Source}, s.spare, p.Cols-1)
			s.findStarts(l, t.Index, t.Start, nil)
			rows := s.spare.keys
			l.Threads(indexKernel(pairsSource, "list_rows"), ceilDiv(n, listedPerWarp)*warp, device.Int(n), device.Int(p.Rows), p.Start, rows)
			l.Threads(indexKernel(pairsSource, "pick_indices"), n, device.Int(n), t.Source, rows, t.Index)
		}),
	})
	if err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

// Transposed returns aᵀ, or aᴴ, as a new matrix.
func (a *Matrix[T]) Transposed(conjugate bool) (*Matrix[T], error) {
	w := &workspace{queue: a.Queue(), side: a.placeAll(a.Side)}
	plan, err := Transpose(a.Pattern, w.side)
	if err != nil {
		return nil, err
	}
	defer device.Close(plan.Source)
	t, how := &Matrix[T]{Pattern: plan.Pattern, Values: result[T](w, a.Nonzeros(), WhatValues), Side: a.Side}, SumSet
	if conjugate {
		how = SumConjugate
	}
	if w.err == nil {
		Sum(plan, t.Values, a.Values, how, w.side)
	}
	if err := cmp.Or(w.err, w.queue.Err()); err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}
