package ksp

import "github.com/tandem-linalg/tandem/vec"

// bidiagonal is the process of Golub and Kahan (1965) on factor·A, from R, with its right-hand vectors
// orthonormal in M. They are v/α, with v = M⁻¹p, and the left-hand ones are R/β. Storage: two vectors.
type bidiagonal[T vec.Number] struct {
	*Frame[T]
	p, v                *vec.Vec[T]
	alpha, beta, factor *vec.Scalar[T]
}

func newBidiagonal[T vec.Number](f *Frame[T]) bidiagonal[T] {
	return bidiagonal[T]{f, f.NewVec(), f.NewVec(), f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

func (m bidiagonal[T]) begin() {
	m.factor.Set(m.Norm.Inverse()) // keeps the squares in range; the driver starts no run if ‖AᴴR‖ is 0
	m.beta.Norm(m.R, vec.Two)
	m.right(vec.Const[T](0))
	m.require(vec.Const[T](0), m.alpha, IndefinitePreconditioner)
}

// advance takes the next pair of vectors. Once α or β is 0, all that follow are.
func (m bidiagonal[T]) advance() {
	m.A.ApplyScaled(m.R, m.factor.Times(inverseOrZero(m.alpha)), m.v, m.alpha.Times(inverseOrZero(m.beta)).Neg())
	m.beta.Norm(m.R, vec.Two)
	m.right(m.beta.Times(inverseOrZero(m.alpha)).Neg())
}

func (m bidiagonal[T]) right(kept vec.Expr[T]) {
	m.A.H().ApplyScaled(m.p, m.factor.Times(inverseOrZero(m.beta)), m.R, kept)
	m.M.Apply(m.v, m.p)
	m.alpha.Dot(m.p, m.v)
	m.takeRoot(m.alpha)
}
