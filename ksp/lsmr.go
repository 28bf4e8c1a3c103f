package ksp

import "github.com/tandem-linalg/tandem/vec"

// lsmr is for the same problems as lsqr (Fong and Saunders, 2011). It has the iterates of MINRES on
// the normal equations, whose residual therefore falls steadily. Storage: X, R and five vectors.
type lsmr[T vec.Number] struct {
	bidiagonal[T]
	h, hBar, normal           *vec.Vec[T] // normal is Aᴴr
	first, second             givens[T]
	pivot, zeta, theta, carry *vec.Scalar[T] // the paper's ᾱ, ζ̄ and θ, and θ̄ρ/(ρ₋₁ρ̄₋₁)
}

func newLSMR[T vec.Number](f *Frame[T]) Method {
	return &lsmr[T]{newBidiagonal(f), f.NewVec(), f.NewVec(), f.NewVec(), newGivens(f), newGivens(f),
		f.NewScalar(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *lsmr[T]) Start() {
	m.begin()
	m.h.SetScaled(m.alpha.Inverse(), m.v)
	m.hBar.Zero()
	m.normal.SetScaled(m.beta.Over(m.factor), m.p)
	m.pivot.Set(m.alpha)
	m.zeta.Set(m.alpha.Times(m.beta))
	m.first.reset()
	m.second.reset()
}

func (m *lsmr[T]) Step() {
	g, bar := m.first, m.second
	m.advance()
	m.carry.Set(bar.s.Over(g.radius).Over(bar.radius))
	g.set(m.pivot.Expr, m.beta.Expr)
	m.RequireNonzero(g.radius)
	m.carry.Set(m.carry.Times(g.radius).Times(g.radius))
	m.theta.Set(g.s.Times(m.alpha))
	m.pivot.Set(g.c.Times(m.alpha))
	bar.set(bar.c.Times(g.radius), m.theta.Expr)
	m.RequireNonzero(bar.radius)

	step := bar.c.Times(m.zeta)
	m.hBar.AYPX(m.carry.Neg(), m.h)
	m.X.AXPY(step.Over(g.radius).Over(bar.radius).Times(m.factor), m.hBar)
	m.h.AXPBY(inverseOrZero(m.alpha), m.v, m.theta.Over(g.radius).Neg())
	m.normal.AXPBY(step.Times(g.s).Over(bar.radius).Over(m.factor).Neg(), m.p, bar.s.Times(bar.s))
	m.zeta.Set(bar.s.Times(m.zeta).Neg())
	m.Test(m.normal)
}
