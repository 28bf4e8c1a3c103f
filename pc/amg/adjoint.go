package amg

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/vec"
)

// SetUpAdjoint readies [Multigrid.ApplyAdjoint] after a SetUp. Unless the matrix is Hermitian, that
// keeps the adjoint of each level's operator.
func (m *Multigrid[T]) SetUpAdjoint() error {
	m.dropAdjoint()
	if m.levels == nil {
		return errNotSetUp()
	}
	if !m.config.NestedSmoother && !m.config.NestedCoarse && m.matrix.StoresEntries() {
		if hermitian, err := m.matrix.IsHermitian(0); hermitian || err != nil {
			return err
		}
	}
	adjoint, err := m.levels.Adjoint()
	if m.adjoint = adjoint; err != nil {
		m.dropAdjoint()
	}
	m.matrix.Queue().Outdate() // programs may have recorded the cycle itself in its place
	return err
}

// ApplyAdjoint applies the adjoint of the cycle.
func (m *Multigrid[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	if m.adjoint == nil {
		return m.Apply(z, r)
	}
	m.adjoint.Apply(z, r)
	return nil
}

func (m *Multigrid[T]) dropAdjoint() {
	if m.adjoint != nil {
		m.adjoint.CloseOperators()
		m.adjoint = nil
	}
}

// Adjoint returns the hierarchy whose cycle is the adjoint of h's. It borrows the transfers and the vectors.
func (h *hierarchy[T, H]) Adjoint() (cycler[T], error) {
	if h.config.Smoother == GaussSeidel && h.levels[0].rows.IsSpread() {
		return nil, fault.Errorf("%w: across processes, the adjoint of multigrid with Gauss-Seidel", errors.ErrUnsupported)
	}
	mirror := *h
	w := coarsen.NewWork(h.work.Queue(), h.side)
	mirror.work, mirror.levels = w, nil
	for _, l := range h.levels {
		turned := *l
		turned.a, turned.direct = l.a.adjoint(w), l.direct.adjoint(w)
		if turned.inverse = l.newVec(w); w.Err() == nil {
			turned.inverse.Conj(l.inverse)
		}
		if l.nested != nil {
			turned.nested = &nested[H]{Solver: l.nested.Solver, adjoint: true}
			w.Fail(l.nested.SetUpAdjoint())
		}
		mirror.levels = append(mirror.levels, &turned)
	}
	return &mirror, w.Err()
}

func (o *operator[H]) adjoint(w *work.Work) (turned operator[H]) {
	if o.Matrix != nil {
		turned.Matrix, turned.scatters = coarsen.Adjoint(w, o.Matrix), o.gathers
		turned.ready(w, o.packed)
	}
	return turned
}
