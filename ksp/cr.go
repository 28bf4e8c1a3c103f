package ksp

import "github.com/tandem-linalg/tandem/vec"

// cr is the conjugate residual method, for Hermitian A and Hermitian definite M (Stiefel, 1955). It
// minimizes rᴴM⁻¹r, and can break down if A is indefinite. Storage: X, R and four vectors.
type cr[T vec.Number] struct {
	*Frame[T]
	scaled[T]
	z, w, p, q   *vec.Vec[T]
	rho, old, qw *vec.Scalar[T]
}

func newCR[T vec.Number](f *Frame[T]) Method {
	return &cr[T]{f, newScaled(f), f.Preconditioned(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *cr[T]) Start() {
	m.Precondition()
	m.calibrate(m.Frame, m.w, m.z)
	m.rho.Dot(m.z, m.w)
	m.old.Set(m.rho)
	m.RequireNonzero(m.rho)
	zeroAll(m.p, m.q)
}

func (m *cr[T]) Step() {
	beta := m.rho.Over(m.old)
	m.p.AYPX(beta, m.z)
	m.q.AYPX(beta, m.w) // q = Ap
	m.M.Apply(m.w, m.q)
	m.qw.Dot(m.q, m.w)
	m.RequireDefinite(m.qw, IndefinitePreconditioner)
	alpha := m.rho.Over(m.qw)
	m.X.AXPY(alpha.Times(m.factor), m.p)
	m.R.AXPY(alpha.Neg(), m.q)
	m.z.AXPY(alpha.Neg(), m.w) // z = M⁻¹r
	m.TestPair(m.R, m.z)

	m.old.Set(m.rho)
	m.apply(m.w, m.z)
	m.rho.Dot(m.z, m.w) // ρ = zᴴAz
	m.RequireNonzero(m.rho)
}
