package ksp

import (
	"cmp"

	"github.com/tandem-linalg/tandem/vec"
)

// bicg is the biconjugate gradient method, for any square A (Fletcher, 1976). It runs CG's
// recurrences beside their shadows in Aᴴ and M⁻ᴴ. Storage: X, R and five vectors, and what Aᴴ and M⁻ᴴ need.
type bicg[T vec.Number] struct {
	*Frame[T]
	z, p, q, shadowR, shadowP *vec.Vec[T]
	rho, old, sigma           *vec.Scalar[T]
}

func newBiCG[T vec.Number](f *Frame[T]) Method {
	return &bicg[T]{f, f.Preconditioned(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *bicg[T]) Prepare() error { return cmp.Or(m.A.H().SetUp(), m.M.SetUpAdjoint()) }

func (m *bicg[T]) Start() {
	m.shadowR.Copy(m.R)
	if null := m.A.NullSpace(); null != nil {
		null.Remove(m.shadowR) // M⁻¹ ends with this, so its adjoint must begin with it
	}
	zeroAll(m.p, m.shadowP)
	setAll(1, m.rho)
}

func (m *bicg[T]) Step() {
	m.Precondition()
	m.M.ApplyAdjoint(m.q, m.shadowR)
	m.old.Set(m.rho)
	m.rho.Dot(m.shadowR, m.z)
	m.RequireNonzero(m.rho)
	beta := m.rho.Over(m.old)
	m.p.AYPX(beta, m.z)
	m.shadowP.AYPX(beta.Conj(), m.q)
	m.A.Apply(m.q, m.p)
	m.sigma.Dot(m.shadowP, m.q)
	m.RequireNonzero(m.sigma)
	alpha := m.rho.Over(m.sigma)
	m.X.AXPY(alpha, m.p)
	m.R.AXPY(alpha.Neg(), m.q)
	m.Test(m.R)
	m.A.H().ApplyScaled(m.shadowR, alpha.Conj().Neg(), m.shadowP, vec.Const[T](1))
}
