package ksp

import "github.com/tandem-linalg/tandem/vec"

// richardson is the stationary iteration x ← x + ωM⁻¹r, which converges if the eigenvalues of
// ωM⁻¹A lie within 1 of 1. Storage: X, R and one vector.
type richardson[T vec.Number] struct {
	*Frame[T]
	z *vec.Vec[T]
}

func newRichardson[T vec.Number](f *Frame[T]) Method { return &richardson[T]{f, f.Preconditioned()} }

func (m *richardson[T]) Start() {}

func (m *richardson[T]) Step() {
	omega := vec.Real[T](m.Config.RichardsonScale)
	m.Precondition()
	m.X.AXPY(omega, m.z)
	m.A.ApplyScaled(m.R, omega.Neg(), m.z, vec.Const[T](1))
	m.Test(m.R)
}
