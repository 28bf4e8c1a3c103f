package ksp

import "github.com/tandem-linalg/tandem/vec"

// cg is the conjugate gradient method, for Hermitian definite A and M (Hestenes and Stiefel, 1952).
// Without the conjugation it is for complex symmetric ones (van der Vorst and Melissen, 1990).
// Storage: X, R and three vectors. An iteration is two passes: the matrix and 12 vectors.
//
// The matrix multiplies z, and Ap follows by p's own recurrence, so that no pass waits for p. X gets
// each step's αp in the next, which reads p anyway.
type cg[T vec.Number] struct {
	*Frame[T]
	lanczos[T]
	z, p, q             *vec.Vec[T]
	rho, old, pq, alpha *vec.Scalar[T]
}

func newCG[T vec.Number](f *Frame[T]) Method {
	m := &cg[T]{Frame: f, lanczos: newLanczos(f), z: f.Preconditioned(), p: f.NewVec(), q: f.NewVec()}
	f.newScalars(&m.rho, &m.old, &m.pq, &m.alpha)
	return m
}

func (m *cg[T]) Start() {
	zeroAll(m.p, m.q)
	setAll(0, m.alpha)
	setAll(1, m.rho)
}

func (m *cg[T]) Step() {
	m.Precondition() // z = M⁻¹r
	m.old.Set(m.rho)
	m.form(m.rho, m.R, m.z, IndefinitePreconditioner) // ρ = rᴴz
	beta := m.rho.Over(m.old)
	m.A.ApplyScaled(m.q, vec.Const[T](1), m.z, beta) // q = Az + βq = Ap
	m.catchUp()
	m.p.AYPX(beta, m.z) // p = z + βp
	m.form(m.pq, m.p, m.q, IndefiniteMatrix)
	m.record(m.iterations, m.rho, m.pq)
	m.alpha.Set(m.rho.Over(m.pq))
	m.R.AXPY(m.alpha.Neg(), m.q)
	m.Test(m.R)
}

func (m *cg[T]) catchUp() {
	m.X.AXPY(m.alpha, m.p)
	m.alpha.Set(vec.Const[T](0))
}

// form sets s to a quadratic form that can be divided by.
func (m *cg[T]) form(s *vec.Scalar[T], x, y *vec.Vec[T], indefinite Reason) {
	if m.Config.ComplexSymmetric {
		s.DotU(x, y)
		m.RequireNonzero(s)
	} else {
		s.Dot(x, y)
		m.RequireDefinite(s, indefinite)
	}
}
