package ksp

import "github.com/tandem-linalg/tandem/vec"

// minres minimizes rᴴM⁻¹r, for Hermitian A, definite or not, and Hermitian definite M (Paige and
// Saunders, 1975). One more recurrence gives r itself. Storage: X, R and six vectors.
type minres[T vec.Number] struct {
	*Frame[T]
	scaled[T]
	// The Lanczos vectors v, with z = M⁻¹v, and the directions w. Each pair takes turns.
	v, z, w                                []*vec.Vec[T]
	g                                      givens[T]
	sign, alpha, beta, next                *vec.Scalar[T] // sign is M's
	far, epsilon, near, delta, pivot, rest *vec.Scalar[T]
}

func newMINRES[T vec.Number](f *Frame[T]) Method {
	m := &minres[T]{Frame: f, scaled: newScaled(f), v: f.newVecs(2), z: f.newVecs(2), w: f.newVecs(2), g: newGivens(f)}
	f.newScalars(&m.sign, &m.alpha, &m.beta, &m.next, &m.far, &m.epsilon, &m.near, &m.delta, &m.pivot, &m.rest)
	return m
}

func (*minres[T]) Period() int { return stepsPerProgram }

func (m *minres[T]) Start() {
	m.M.Apply(m.z[0], m.R)
	m.rest.Dot(m.R, m.z[0])
	m.RequireDefinite(m.rest, IndefinitePreconditioner)
	m.sign.Set(m.rest.Over(m.rest.Abs()))
	m.rest.Set(m.rest.Abs().Sqrt())
	m.calibrate(m.Frame, m.z[1], m.z[0])
	m.v[0].SetScaled(m.rest.Inverse(), m.R)
	m.z[0].Scale(m.sign.Over(m.rest))
	zeroAll(m.v[1], m.w[0], m.w[1])
	setAll(0, m.beta, m.far, m.near)
	m.g.reset()
}

func (m *minres[T]) Step() {
	now, other := m.Column%2, 1-m.Column%2
	v, z, w, g := m.v[other], m.z[other], m.w[other], m.g
	m.apply(z, m.z[now])
	m.alpha.Dot(m.z[now], z)
	v.AYPX(m.beta.Neg(), z)
	v.AXPY(m.alpha.Neg(), m.v[now]) // v₊₁ = Az − αv − βv₋₁
	m.M.Apply(z, v)
	m.next.Dot(v, z)
	m.next.Set(m.next.Times(m.sign))
	m.takeRoot(m.next)

	// The last rotation but one has made (far, near) of this column's β. Two more leave (ε, δ, radius).
	m.epsilon.Set(m.far)
	m.delta.Set(g.c.Times(m.near).Plus(g.s.Times(m.alpha)))
	m.pivot.Set(g.c.Times(m.alpha).Minus(g.s.Times(m.near)))
	m.far.Set(g.s.Times(m.next))
	m.near.Set(g.c.Times(m.next))
	g.set(m.pivot.Expr, m.next.Expr)
	m.requireAboveRounding(g.radius, m.alpha.Abs().Plus(m.beta))

	w.AXPBY(g.radius.Inverse(), m.z[now], m.epsilon.Over(g.radius).Neg())
	w.AXPY(m.delta.Over(g.radius).Neg(), m.w[now])
	step := g.c.Times(m.rest)
	m.X.AXPY(step.Times(m.factor), w)
	m.R.AXPBY(step.Over(g.radius).Neg(), v, g.s.Times(g.s))
	v.Scale(inverseOrZero(m.next))
	z.Scale(inverseOrZero(m.next).Times(m.sign))
	m.rest.Set(g.s.Times(m.rest).Neg())
	m.beta.Set(m.next)
	m.Test(m.R)
}
