package ksp

import (
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// fgmres is flexible GMRES, for any square A and a preconditioner that may vary (Saad, 1993). It
// keeps each M⁻¹v, and forms X from those. Storage: X, R and 2·restart vectors.
type fgmres[T vec.Number] struct {
	*gmres[T]
	kept []*vec.Vec[T]
}

func newFGMRES[T vec.Number](f *Frame[T]) Method {
	m := newGMRES(f, 0)
	return &fgmres[T]{m, append(f.newVecs(m.Period()-1), m.z)}
}

// chooseGMRES is flexible for a preconditioner that says it is not linear. Otherwise X would miss
// the residual that the recurrence promised, and need a second cycle.
func chooseGMRES[T vec.Number](f *Frame[T]) Method {
	if M, ok := f.M.Ops().(pc.Varying); ok && M.Varies() {
		return newFGMRES(f)
	}
	return newGMRES(f, f.cycleLength())
}

func (m *fgmres[T]) String() string { return m.gmres.String() + ", flexible" }

func (m *fgmres[T]) Step() { m.column(m.direction(m.kept[m.Column])) }

func (m *fgmres[T]) Form(useful int) {
	m.X.Zero()
	m.X.MultiAXPY(vec.Const[T](1), m.y.Slice(0, useful), m.kept[:useful])
}
