package ksp

import "github.com/tandem-linalg/tandem/vec"

// cgs is the conjugate gradient squared method, for any square A (Sonneveld, 1989). Its residual can
// swing widely. Storage: X, R and five vectors.
type cgs[T vec.Number] struct {
	*Frame[T]
	shadow, u, p, q, y *vec.Vec[T]
	rho, old, sigma    *vec.Scalar[T]
}

func newCGS[T vec.Number](f *Frame[T]) Method {
	return &cgs[T]{f, f.NewVec(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *cgs[T]) Start() {
	m.shadow.Copy(m.R)
	zeroAll(m.p, m.q)
	setAll(1, m.rho)
}

func (m *cgs[T]) Step() {
	m.old.Set(m.rho)
	m.rho.Dot(m.shadow, m.R)
	m.RequireNonzero(m.rho)
	beta := m.rho.Over(m.old)
	m.u.WAXPY(beta, m.q, m.R)
	m.p.AYPX(beta, m.q)
	m.p.AYPX(beta, m.u) // p = u + β(q + βp)
	m.M.Apply(m.y, m.p)
	m.A.Apply(m.q, m.y)
	m.sigma.Dot(m.shadow, m.q)
	m.RequireNonzero(m.sigma)
	alpha := m.rho.Over(m.sigma)
	m.q.AYPX(alpha.Neg(), m.u) // q = u − αAM⁻¹p
	m.u.AXPY(vec.Const[T](1), m.q)
	m.M.Apply(m.y, m.u)
	m.X.AXPY(alpha, m.y)
	m.A.ApplyScaled(m.R, alpha.Neg(), m.y, vec.Const[T](1))
	m.Test(m.R)
}
