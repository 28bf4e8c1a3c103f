package direct

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// Statistics describes the factors.
func (s *Solver[T]) Statistics() frontal.Statistics {
	f := s.factors
	return s.policy.Complete(frontal.Statistics{
		Method: f.method, Hermitian: f.hermitian, Ordering: f.analysis.Ordering().String(),
		Fronts: len(f.fronts), Rank: f.tree.Order(), Entries: f.entries, Delays: f.delays,
	})
}

// pivots is the host's view of D, from factors in the matrix's own precision.
type pivots[T num.Number] struct {
	*factors
	rows  [][3]T // of D, each around its diagonal entry
	taken []progress
}

func (s *Solver[T]) readPivots() (p pivots[T], err error) {
	if err := s.policy.Exact(backend[T]{s: s}); err != nil {
		return p, err
	}
	p.factors = s.factors
	if p.rows, err = read[[3]T](s.factors.pivots); err == nil {
		p.taken, err = read[progress](s.factors.states)
	}
	return p, err
}

func (p pivots[T]) eachSlot(visit func(slot int)) {
	for i, n := range p.fronts {
		for k := range p.taken[i].end {
			visit(int(n.slot + k))
		}
	}
}

func (p pivots[T]) each(visit frontal.PivotVisitor) {
	p.eachSlot(func(k int) {
		switch left, middle, right := p.rows[k][0], p.rows[k][1], p.rows[k][2]; {
		case right != 0:
			det := num.Widen(middle)*num.Widen(p.rows[k+1][1]) - num.Widen(right)*num.Widen(p.rows[k+1][0])
			if p.hermitian {
				det = complex(real(det), 0)
			}
			visit(det, num.Real(middle), 2)
		case left == 0:
			visit(num.Widen(middle), num.Real(middle), 1)
		}
	})
}

// Inertia is [frontal.Solver.Inertia].
func (s *Solver[T]) Inertia() (dense.Inertia, error) {
	p, err := s.readPivots()
	if err != nil {
		return dense.Inertia{}, err
	}
	return frontal.CountSigns(p.hermitian, p.each)
}

// LogDet is [frontal.Solver.LogDet].
func (s *Solver[T]) LogDet() (det dense.LogDet, err error) {
	p, err := s.readPivots()
	if err != nil {
		return det, err
	}
	var tau []T
	if p.stairs != nil {
		if tau, err = reflectorScales[T](p.factors); err != nil {
			return det, err
		}
	}
	det = dense.LogDetQR(slices.Repeat([]T{1}, len(tau)), tau)
	p.each(func(d complex128, _ float64, _ int) { det.Multiply(d) })

	rows, columns := p.scales(p.method)
	for _, b := range slices.DeleteFunc([]buffer{rows, columns}, func(b buffer) bool { return b == nil }) {
		scales, err := read[float64](b)
		if err != nil {
			return det, err
		}
		for _, scale := range scales {
			det.LogAbs -= math.Log(scale)
		}
	}
	labels, err := read[int32](p.labels)
	if err != nil {
		return det, err
	}
	colOf := make([]int32, p.tree.Order())
	p.eachSlot(func(k int) { colOf[p.tree.Row[labels[k]]] = p.tree.Col[labels[k+p.labelSide()]] })
	if frontal.IsOdd(colOf) {
		det.Phase = -det.Phase
	}
	return det, nil
}

// Condition is [frontal.Solver.Condition]. The solves run on the GPU, and the host steers them.
func (s *Solver[T]) Condition() (float64, error) {
	if err := s.Ready(); err != nil {
		return 0, err
	}
	index, indexErr := view(s.matrix.Index)
	values, err := read[T](s.matrix.values)
	if err := cmp.Or(indexErr, err); err != nil {
		return 0, err
	}
	at, err := newStation[T](s.queue, s.matrix.Rows)
	defer at.close()
	if err != nil {
		return 0, err
	}
	return frontal.Condition(&sparse.CSR[T]{Cols: s.matrix.Cols, ColIndex: index, Values: values}, func(x []T, op dense.Op) error {
		return cmp.Or(
			at.b.Overwrite(func(b []T) { copy(b, x) }),
			s.Solve(full.Column(at.x, device.GPU), full.Column(at.b, device.GPU), op),
			at.x.Read(func(solution []T) { copy(x, solution) }),
		)
	})
}
