package ksp

import "github.com/tandem-linalg/tandem/vec"

// tfqmr is the transpose-free quasi-minimal residual method, for any square A (Freund, 1993). It
// smooths the two half steps of CGS, whose residual is w, and smooths r likewise in place of
// bounding it. Storage: X, R and seven vectors.
type tfqmr[T vec.Number] struct {
	*Frame[T]
	shadow, w, u, v, y, t, d                          *vec.Vec[T] // y = M⁻¹u and t = Ay
	g                                                 givens[T]
	rho, old, alpha, sigma, length, first, tau, carry *vec.Scalar[T]
}

func newTFQMR[T vec.Number](f *Frame[T]) Method {
	m := &tfqmr[T]{Frame: f, g: newGivens(f),
		shadow: f.NewVec(), w: f.NewVec(), u: f.NewVec(), v: f.NewVec(), y: f.NewVec(), t: f.NewVec(), d: f.NewVec()}
	f.newScalars(&m.rho, &m.old, &m.alpha, &m.sigma, &m.length, &m.first, &m.tau, &m.carry)
	return m
}

func (m *tfqmr[T]) Start() {
	m.shadow.Copy(m.R)
	m.w.Copy(m.R)
	zeroAll(m.u, m.v, m.t, m.d)
	m.first.Set(m.Norm)
	m.tau.Set(m.Norm)
	setAll(1, m.rho)
	setAll(0, m.carry)
}

func (m *tfqmr[T]) Step() {
	m.old.Set(m.rho)
	m.rho.Dot(m.shadow, m.w)
	m.RequireNonzero(m.rho)
	beta := m.rho.Over(m.old)
	m.u.AYPX(beta, m.w)
	m.v.AYPX(beta, m.t)
	m.M.Apply(m.y, m.u)
	m.A.Apply(m.t, m.y)
	m.v.AYPX(beta, m.t) // v = t + β(t₋₁ + βv)
	m.sigma.Dot(m.shadow, m.v)
	m.RequireNonzero(m.sigma)
	m.alpha.Set(m.rho.Over(m.sigma))
	m.u.AXPY(m.alpha.Neg(), m.v)
	m.halfStep()
	m.M.Apply(m.y, m.u)
	m.A.Apply(m.t, m.y)
	m.halfStep()
	m.Test(m.R)
}

func (m *tfqmr[T]) halfStep() {
	m.w.AXPY(m.alpha.Neg(), m.t)
	m.d.AXPBY(m.alpha, m.y, m.carry)
	m.length.Norm(m.w, vec.Two)
	m.g.set(m.tau.Expr, m.length.Expr)
	m.RequireFinite(m.length)
	m.requireAboveRounding(m.first, m.length.Expr) // smoothing would hide a w so large that no digit is left
	m.tau.Set(m.tau.Times(m.g.s))
	m.carry.Set(m.g.s.Times(m.g.s))
	weight := m.g.c.Times(m.g.c)
	m.X.AXPY(weight, m.d)
	m.R.AXPBY(weight, m.w, m.carry)
}
