package ksp

import (
	"fmt"

	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// ChebyshevConfig says where the eigenvalues of M⁻¹A lie.
type ChebyshevConfig struct {
	// Interval holds them. If it is zero they are estimated, as λ₋ nearest zero and λ₊ farthest.
	Interval [2]float64
	// Transform then gives the interval from aλ₋ + bλ₊ to cλ₋ + dλ₊.
	Transform [4]float64
	// Steps is the number of Arnoldi steps in the estimate.
	Steps int
}

func (c *ChebyshevConfig) fromOptions(db *options.DB) {
	const interval = "ksp_chebyshev_eigenvalues"
	db.Floats(interval, c.Interval[:], "least and greatest eigenvalue of M⁻¹A; by default they are estimated")
	if !c.valid() {
		_ = db.Invalid(interval, "the two must have the same sign") // the database keeps the error
	}
	db.Floats("ksp_chebyshev_esteig", c.Transform[:], "a,b,c,d: use the interval from aλ₋ + bλ₊ to cλ₋ + dλ₊ of the estimates")
	c.Steps = db.IntIn("ksp_chebyshev_esteig_steps", c.Steps, 1, maxEstimateSteps, "steps in the estimate of the eigenvalues")
	db.Ignore("ksp_chebyshev_esteig_noisy", "the estimate always starts from noise")
}

func (c ChebyshevConfig) valid() bool {
	return c.Interval[0]*c.Interval[1] >= 0 && 1 <= c.Steps && c.Steps <= maxEstimateSteps
}

// chebyshev is the Chebyshev iteration, for M⁻¹A with real eigenvalues of one sign (Golub and Varga,
// 1961). It needs no dot product but the stopping test. Storage: X, R and two vectors.
type chebyshev[T vec.Number] struct {
	*Frame[T]
	z, d             *vec.Vec[T]
	interval         [2]float64
	ellipse          *vec.Scalars[T] // the interval's centre θ and half-width δ
	alpha, beta, rho *vec.Scalar[T]
}

func newChebyshev[T vec.Number](f *Frame[T]) Method {
	return &chebyshev[T]{Frame: f, z: f.Preconditioned(), d: f.NewVec(), ellipse: f.NewScalars(2), alpha: f.NewScalar(), beta: f.NewScalar(), rho: f.NewScalar()}
}

func (m *chebyshev[T]) String() string {
	return fmt.Sprintf("on the interval from %.4g to %.4g", m.interval[0], m.interval[1])
}

func (m *chebyshev[T]) Prepare() error {
	c := m.Config.Chebyshev
	if m.interval = c.Interval; c.Interval == [2]float64{} {
		h, err := arnoldi(m.A, m.M, c.Steps)
		if err != nil {
			return err
		}
		near, far := h.realRange()
		m.interval = [2]float64{c.Transform[0]*near + c.Transform[1]*far, c.Transform[2]*near + c.Transform[3]*far}
	}
	return m.ellipse.Overwrite(func(v []complex128) {
		v[0], v[1] = complex((m.interval[1]+m.interval[0])/2, 0), complex((m.interval[1]-m.interval[0])/2, 0)
	})
}

func (m *chebyshev[T]) Start() {
	theta, delta := m.ellipse.At(0), m.ellipse.At(1)
	m.d.Zero()
	m.beta.Set(vec.Const[T](0))
	m.alpha.Set(theta.Inverse())
	m.rho.Set(delta.Over(theta))
}

func (m *chebyshev[T]) Step() {
	theta, delta, two := m.ellipse.At(0), m.ellipse.At(1), vec.Const[T](2)
	m.Precondition()
	m.d.AXPBY(m.alpha, m.z, m.beta)
	m.X.AXPY(vec.Const[T](1), m.d)
	m.A.Residual(m.R, m.d, m.R)
	m.Test(m.R)
	m.alpha.Set(two.Over(two.Times(theta).Minus(delta.Times(m.rho))))
	next := m.alpha.Times(delta).Over(two) // ρ₊₁ = δ/(2θ − δρ)
	m.beta.Set(next.Times(m.rho))
	m.rho.Set(next)
}
