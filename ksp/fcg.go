package ksp

import "github.com/tandem-linalg/tandem/vec"

// fcg is flexible CG with one earlier direction, for Hermitian definite A and a preconditioner that
// may vary (Notay, 2000). Storage: X, R and three vectors.
type fcg[T vec.Number] struct {
	*Frame[T]
	z, p, q    *vec.Vec[T]
	qz, pr, pq *vec.Scalar[T]
}

func newFCG[T vec.Number](f *Frame[T]) Method {
	return &fcg[T]{f, f.Preconditioned(), f.NewVec(), f.NewVec(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *fcg[T]) Start() {
	m.p.Zero()
	m.q.Zero()
	m.pq.Set(vec.Const[T](1))
}

func (m *fcg[T]) Step() {
	m.Precondition()
	m.qz.Dot(m.q, m.z)
	m.p.AYPX(m.qz.Over(m.pq).Neg(), m.z) // p = z, made A-orthogonal to the last p
	m.pr.Dot(m.p, m.R)
	m.A.Apply(m.q, m.p)
	m.pq.Dot(m.p, m.q)
	m.RequireDefinite(m.pq, IndefiniteMatrix)
	alpha := m.pr.Over(m.pq)
	m.X.AXPY(alpha, m.p)
	m.R.AXPY(alpha.Neg(), m.q)
	m.Test(m.R)
}
