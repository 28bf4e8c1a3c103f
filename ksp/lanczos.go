package ksp

import (
	"math"

	lapack "gonum.org/v1/gonum/lapack/gonum"

	"github.com/tandem-linalg/tandem/vec"
)

// maxLanczosSteps is the most iterations of CG that go into an estimate of the spectrum.
const maxLanczosSteps = 4096

// lanczos keeps ρ and pᴴAp from each iteration of CG, which define the Lanczos matrix of M⁻¹A.
// Unless the spectrum is wanted it is empty, and costs nothing.
type lanczos[T vec.Number] struct{ forms *vec.Scalars[T] }

func newLanczos[T vec.Number](f *Frame[T]) lanczos[T] {
	if !f.Config.Spectrum.wanted() || f.Config.ComplexSymmetric {
		return lanczos[T]{}
	}
	return lanczos[T]{f.NewScalars(2 * (maxLanczosSteps + 1))} // later iterations share the last pair
}

func (l lanczos[T]) record(iteration, rho, pq *vec.Scalar[T]) {
	if l.forms != nil {
		place := larger(iteration.Neg(), vec.Real[T](-maxLanczosSteps)).Times(vec.Real[T](-2))
		l.forms.SetAt(place, rho)
		l.forms.SetAt(place.Plus(vec.Real[T](1)), pq)
	}
}

func (l lanczos[T]) spectrum(steps int) (s Spectrum, err error) {
	if l.forms == nil {
		return s, nil
	}
	n := min(steps, maxLanczosSteps)
	diagonal, beside := make([]float64, n), make([]float64, n)
	err = l.forms.Read(func(forms []complex128) {
		for k := range n {
			gain := real(forms[2*k+1] / forms[2*k]) // 1/α
			if diagonal[k] += gain; k+1 < n {
				beta := real(forms[2*k+2] / forms[2*k])
				diagonal[k+1], beside[k] = beta*gain, math.Sqrt(beta)*gain
			}
		}
	})
	if err != nil || !(lapack.Implementation{}).Dsterf(n, diagonal, beside) {
		return s, err
	}
	for _, value := range diagonal {
		s.Eigenvalues = append(s.Eigenvalues, complex(value, 0))
	}
	first, last := math.Abs(diagonal[0]), math.Abs(diagonal[n-1])
	s.Smallest, s.Largest = min(first, last), max(first, last)
	return s, nil
}
