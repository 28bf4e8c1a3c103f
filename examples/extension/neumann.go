package main

import (
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// neumann is the start of the series A⁻¹ = Σ (I − D⁻¹A)ᵏD⁻¹, where D is the diagonal.
type neumann struct {
	terms              int
	A                  *mat.Mat[float64]
	diagonal, residual *vec.Vec[float64]
}

func (p *neumann) SetUp(A *mat.Mat[float64]) error {
	if A != p.A {
		p.A = A
		p.diagonal, p.residual = A.NewVecs()
	}
	return A.Diagonal(p.diagonal)
}

func (p *neumann) Apply(z, r *vec.Vec[float64]) error {
	z.PointwiseDiv(r, p.diagonal)
	for range p.terms - 1 {
		p.A.Residual(p.residual, z, r)
		p.residual.PointwiseDiv(p.residual, p.diagonal)
		z.AXPY(vec.Const(1.0), p.residual)
	}
	return nil
}

// Queued says that Apply never waits, so a solver may record it.
func (*neumann) Queued() {}
