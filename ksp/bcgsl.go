package ksp

import (
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// bcgsl is BiCGStab(ℓ), for any square A (Sleijpen and Fokkema, 1993). After ℓ steps of BiCG it
// minimizes the residual by a polynomial of degree ℓ, which copes with eigenvalues far from the real
// axis. Storage: X, R and 4ℓ + 2 vectors.
type bcgsl[T vec.Number] struct {
	*Frame[T]
	scaled[T]
	// r[0] is the residual and u[0] the direction. With y = M⁻¹r and z = M⁻¹u, r[i+1] = Ay[i] and u[i+1] = Az[i].
	r, u, y, z             []*vec.Vec[T]
	shadow                 *vec.Vec[T]
	rho, old, sigma, alpha *vec.Scalar[T]
	gram, gamma            *vec.Scalars[T]
}

func newBiCGStabL[T vec.Number](f *Frame[T]) Method {
	l := f.Config.Ell
	return &bcgsl[T]{f, newScaled(f), append([]*vec.Vec[T]{f.R}, f.newVecs(l)...), f.newVecs(l + 1), f.newVecs(l), f.newVecs(l), f.NewVec(),
		f.NewScalar(), f.NewScalar(), f.NewScalar(), f.NewScalar(), f.NewScalars(l * l), f.NewScalars(l)}
}

func (m *bcgsl[T]) Period() int { return len(m.y) }

func (m *bcgsl[T]) String() string { return fmt.Sprintf("ℓ = %d", m.Period()) }

func (m *bcgsl[T]) Start() {
	m.M.Apply(m.y[0], m.R)
	m.calibrate(m.Frame, m.r[1], m.y[0])
	m.shadow.Copy(m.R)
	m.u[0].Zero()
	setAll(1, m.rho, m.alpha)
}

func (m *bcgsl[T]) Step() {
	j := m.Column
	m.old.Set(m.rho)
	m.rho.Dot(m.shadow, m.r[j])
	m.RequireNonzero(m.rho)
	minusBeta := m.alpha.Times(m.rho.Over(m.old)).Neg()
	for i := range j {
		m.u[i].AYPX(minusBeta, m.r[i])
		m.z[i].AYPX(minusBeta, m.y[i])
	}
	m.u[j].AYPX(minusBeta, m.r[j])
	m.M.Apply(m.z[j], m.u[j])
	m.apply(m.u[j+1], m.z[j])
	m.sigma.Dot(m.shadow, m.u[j+1])
	m.RequireNonzero(m.sigma)
	m.alpha.Set(m.rho.Over(m.sigma))

	m.X.AXPY(m.alpha.Times(m.factor), m.z[0])
	for i := range j {
		m.r[i].AXPY(m.alpha.Neg(), m.u[i+1])
		m.y[i].AXPY(m.alpha.Neg(), m.z[i+1])
	}
	m.r[j].AXPY(m.alpha.Neg(), m.u[j+1])
	m.M.Apply(m.y[j], m.r[j])
	m.apply(m.r[j+1], m.y[j])
	if j+1 < m.Period() {
		m.Test(m.R)
		return
	}

	m.minimize()
	for i := range m.y {
		gamma := m.gamma.At(i)
		m.X.AXPY(gamma.Times(m.factor), m.y[i])
		m.R.AXPY(gamma.Neg(), m.r[i+1])
		m.u[0].AXPY(gamma.Neg(), m.u[i+1])
	}
	m.Test(m.R)
	m.rho.Set(m.rho.Times(m.gamma.At(j)).Neg())
	m.RequireNonzero(m.rho)
}

// minimize finds the γ that minimizes ‖r[0] − Σ γ[i]·r[i+1]‖, by elimination in the upper triangle
// of the normal equations. Their diagonal is raised by its rounding, since they may be singular.
func (m *bcgsl[T]) minimize() {
	l := m.Period()
	at := func(i, k int) *vec.Scalar[T] { return m.gram.At(i*l + k) }
	for i := range l {
		m.gamma.At(i).Dot(m.r[i+1], m.R)
		for k := i; k < l; k++ {
			at(i, k).Dot(m.r[i+1], m.r[k+1])
		}
		at(i, i).Set(at(i, i).Times(vec.Real[T](1 + 4*num.KindOf[T]().Epsilon())))
	}
	for p := range l {
		at(p, p).Set(inverseOrZero(at(p, p)))
		for i := p + 1; i < l; i++ {
			multiple := at(p, i).Conj().Times(at(p, p))
			m.gamma.At(i).Set(m.gamma.At(i).Minus(multiple.Times(m.gamma.At(p))))
			for k := i; k < l; k++ {
				at(i, k).Set(at(i, k).Minus(multiple.Times(at(p, k))))
			}
		}
	}
	for i := range slices.Backward(m.y) {
		gamma := m.gamma.At(i)
		gamma.Set(gamma.Minus(m.gram.Slice(i*l+i+1, i*l+l).Inner(m.gamma.Slice(i+1, l))).Times(at(i, i)))
	}
	m.RequireFinite(m.gamma.At(0))
}
