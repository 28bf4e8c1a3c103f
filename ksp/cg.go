package ksp

import "github.com/tandem-linalg/tandem/vec"

// cg is the conjugate gradient method, for Hermitian definite A and M (Hestenes and Stiefel, 1952).
// Without the conjugation it is for complex symmetric ones (van der Vorst and Melissen, 1990).
// Storage: X, R and three vectors. An iteration is three passes: the matrix and 13 vectors.
type cg[T vec.Number] struct {
	*Frame[T]
	lanczos[T]
	z, p, q      *vec.Vec[T]
	rho, old, pq *vec.Scalar[T]
}

func newCG[T vec.Number](f *Frame[T]) Method {
	return &cg[T]{f, newLanczos(f), f.Preconditioned(), f.NewVec(), f.NewVec(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *cg[T]) Start() {
	m.p.Zero()
	m.rho.Set(vec.Const[T](1))
}

func (m *cg[T]) Step() {
	m.Precondition() // z = M⁻¹r
	m.old.Set(m.rho)
	m.form(m.rho, m.R, m.z, IndefinitePreconditioner) // ρ = rᴴz
	m.p.AYPX(m.rho.Over(m.old), m.z)                  // p = z + (ρ/ρ₋₁)p
	m.A.Apply(m.q, m.p)
	m.form(m.pq, m.p, m.q, IndefiniteMatrix)
	m.record(m.iterations, m.rho, m.pq)
	alpha := m.rho.Over(m.pq)
	m.X.AXPY(alpha, m.p)
	m.R.AXPY(alpha.Neg(), m.q)
	m.Test(m.R)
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
