package ksp

import "github.com/tandem-linalg/tandem/vec"

// bcgs is BiCGStab, for any square A (van der Vorst, 1992).
// Storage: X, R and six vectors. An iteration is five passes: the matrix twice and 25 vectors.
type bcgs[T vec.Number] struct {
	*Frame[T]
	shadow, p, v, y, z, t               *vec.Vec[T]
	rho, old, sigma, alpha, omega, norm *vec.Scalar[T]
}

func newBiCGStab[T vec.Number](f *Frame[T]) Method {
	return &bcgs[T]{f,
		f.NewVec(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewVec(), f.NewVec(),
		f.NewScalar(), f.NewScalar(), f.NewScalar(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *bcgs[T]) Start() {
	m.shadow.Copy(m.R)
	m.p.Zero()
	m.v.Zero()
	for _, s := range [...]*vec.Scalar[T]{m.rho, m.alpha, m.omega} {
		s.Set(vec.Const[T](1))
	}
}

func (m *bcgs[T]) Step() {
	m.old.Set(m.rho)
	m.rho.Dot(m.shadow, m.R) // ρ = r̂ᴴr
	m.RequireNonzero(m.rho)
	m.p.AXPY(m.omega.Neg(), m.v)
	m.p.AYPX(m.rho.Over(m.old).Times(m.alpha.Over(m.omega)), m.R) // p = r + β(p − ωv)
	m.M.Apply(m.y, m.p)
	m.A.Apply(m.v, m.y)
	m.sigma.Dot(m.shadow, m.v)
	m.RequireNonzero(m.sigma)
	m.alpha.Set(m.rho.Over(m.sigma))
	m.R.AXPY(m.alpha.Neg(), m.v) // s = r − αv

	m.M.Apply(m.z, m.R)
	m.A.Apply(m.t, m.z)
	m.omega.Dot(m.t, m.R)
	m.norm.Norm(m.t, vec.Two)
	length := m.norm.Plus(vec.Real[T](tiny))       // if the half step was exact, t = 0 and ω = 0
	m.omega.Set(m.omega.Over(length).Over(length)) // ω = tᴴs/tᴴt
	m.RequireFinite(m.omega)
	m.X.AXPY(m.alpha, m.y)
	m.X.AXPY(m.omega, m.z)
	m.R.AXPY(m.omega.Neg(), m.t)
	m.Test(m.R)
	m.RequireNonzero(m.omega)
}
