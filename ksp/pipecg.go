package ksp

import "github.com/tandem-linalg/tandem/vec"

// pipeCG is CG arranged so that its sums are taken together, and are not needed until after the
// product (Ghysels and Vanroose, 2014). Its recurrences drift sooner. Storage: X, R and eight vectors.
type pipeCG[T vec.Number] struct {
	*Frame[T]
	scaled[T]
	u, w, m, n, p, s, q, z          *vec.Vec[T]
	gamma, delta, inverse, beta, pq *vec.Scalar[T]
}

func newPipeCG[T vec.Number](f *Frame[T]) Method {
	m := &pipeCG[T]{Frame: f, scaled: newScaled(f), u: f.Preconditioned(),
		w: f.NewVec(), m: f.NewVec(), n: f.NewVec(), p: f.NewVec(), s: f.NewVec(), q: f.NewVec(), z: f.NewVec()}
	f.newScalars(&m.gamma, &m.delta, &m.inverse, &m.beta, &m.pq)
	return m
}

func (*pipeCG[T]) drifts() {}

func (m *pipeCG[T]) Start() {
	m.Precondition()
	m.calibrate(m.Frame, m.w, m.u)
	zeroAll(m.p, m.s, m.q, m.z)
	setAll(0, m.inverse, m.pq)
}

func (m *pipeCG[T]) Step() {
	m.gamma.Dot(m.R, m.u)
	m.delta.Dot(m.u, m.w)
	m.M.Apply(m.m, m.w)
	m.apply(m.n, m.m)
	m.RequireDefinite(m.gamma, IndefinitePreconditioner)
	m.beta.Set(m.gamma.Times(m.inverse)) // β = γ/γ₋₁
	m.inverse.Set(m.gamma.Inverse())
	m.pq.Set(m.delta.Minus(m.beta.Times(m.beta).Times(m.pq)))
	m.RequireDefinite(m.pq, IndefiniteMatrix)

	m.p.AYPX(m.beta, m.u)
	m.s.AYPX(m.beta, m.w) // s = Ap
	m.q.AYPX(m.beta, m.m) // q = M⁻¹s
	m.z.AYPX(m.beta, m.n) // z = Aq
	alpha := m.gamma.Over(m.pq)
	m.X.AXPY(alpha.Times(m.factor), m.p)
	m.R.AXPY(alpha.Neg(), m.s)
	m.u.AXPY(alpha.Neg(), m.q) // u = M⁻¹r
	m.w.AXPY(alpha.Neg(), m.z) // w = Au
	m.TestPair(m.R, m.u)
}
