package ksp

import (
	"fmt"

	"github.com/tandem-linalg/tandem/vec"
)

// gcr is the restarted generalized conjugate residual method, for any square A and a preconditioner
// that may vary (Eisenstat, Elman and Schultz, 1983). It has the iterates of fgmres, unless one of
// those fails to lower the residual. Storage: X, R and 2·restart vectors.
type gcr[T vec.Number] struct {
	*Frame[T]
	gramSchmidt[T]
	p, q                  []*vec.Vec[T] // q = Ap, and is orthonormal
	parts                 *vec.Scalars[T]
	before, length, alpha *vec.Scalar[T]
}

func newGCR[T vec.Number](f *Frame[T]) Method {
	n := f.cycleLength()
	return &gcr[T]{f, newGramSchmidt(f, n), f.newVecs(n), f.newVecs(n), f.NewScalars(n), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *gcr[T]) Period() int { return len(m.p) }

func (m *gcr[T]) String() string {
	return fmt.Sprintf("restart %d, %v", m.Period(), m.Config.GramSchmidt)
}

func (*gcr[T]) Start() {}

func (m *gcr[T]) Step() {
	k := m.Column
	p, q, parts := m.p[k], m.q[k], m.parts.Slice(0, k)
	m.M.Apply(p, m.R)
	m.A.Apply(q, p)
	m.before.Norm(q, vec.Two)
	m.orthogonalize(q, m.q[:k], parts)
	m.length.Norm(q, vec.Two)
	m.alpha.Dot(q, m.R)
	m.requireAboveRounding(m.length, m.before.Expr)
	p.MultiAXPY(vec.Const[T](-1), parts, m.p[:k])
	p.Scale(m.length.Inverse())
	q.Scale(m.length.Inverse())
	alpha := m.alpha.Over(m.length)
	m.X.AXPY(alpha, p)
	m.R.AXPY(alpha.Neg(), q)
	m.Test(m.R)
}

func (*gcr[T]) Finish(steps int) (int, error) { return steps, nil }

func (*gcr[T]) Form(int) {}
