package ksp

import "github.com/tandem-linalg/tandem/vec"

// lsqr minimizes ‖b − Ax‖, for A of any shape and rank, and positive definite M near AᴴA (Paige and
// Saunders, 1982). It has the iterates of CG on the normal equations. Storage: X, R and three vectors.
type lsqr[T vec.Number] struct {
	bidiagonal[T]
	w                   *vec.Vec[T]
	g                   givens[T]
	pivot, rest, length *vec.Scalar[T] // the paper's ρ̄ and φ̄, and ‖p‖
}

func newLSQR[T vec.Number](f *Frame[T]) Method {
	return &lsqr[T]{newBidiagonal(f), f.NewVec(), newGivens(f), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m *lsqr[T]) Start() {
	m.begin()
	m.w.SetScaled(m.alpha.Inverse(), m.v)
	m.pivot.Set(m.alpha)
	m.rest.Set(m.beta)
}

func (m *lsqr[T]) Step() {
	g := m.g
	m.advance()
	m.length.Norm(m.p, vec.Two)
	g.set(m.pivot.Expr, m.beta.Expr)
	m.RequireNonzero(g.radius)
	m.X.AXPY(g.c.Times(m.rest).Over(g.radius).Times(m.factor), m.w)
	m.w.AXPBY(inverseOrZero(m.alpha), m.v, g.s.Times(m.alpha).Over(g.radius).Neg())
	m.pivot.Set(g.c.Times(m.alpha).Neg())
	m.rest.Set(g.s.Times(m.rest))
	m.TestNorm(m.rest.Times(g.c).Abs().Times(m.length).Over(m.factor)) // ‖Aᴴr‖
}
