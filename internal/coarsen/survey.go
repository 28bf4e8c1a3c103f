package coarsen

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed survey.cu
var surveyKernels string

// Findings are what [Survey] learns of a matrix.
type Findings struct {
	Longest int
	// ZeroDiagonal is the first row that has entries but none on the diagonal, or -1.
	ZeroDiagonal int
	// Negative is set if some diagonal entry has a negative real part.
	Negative bool
	// Cancellation is the largest ratio of a row's mass to its diagonal, and so a lower bound on the
	// condition number of the finest matrix. It is NaN or infinite if an entry is.
	Cancellation float64
}

// The places of the findings in an array of maxima.
const (
	foundLongest = iota
	foundZero
	foundNegative
	foundCancellation
	foundCount
)

// Noise returns the size, relative to its mass, below which a diagonal entry or a pivot is rounding error.
func Noise[T num.Number]() float64 {
	if kind := num.KindOf[T](); !kind.IsSingle() {
		return 1024 * kind.Epsilon()
	}
	return 4 * num.KindOf[T]().Epsilon()
}

// Survey sets inverse to the reciprocals of the rows' ℓ1 norms, each with the phase of its diagonal,
// so that no eigenvalue of inverse∘a is larger than 1. A row that is only rounding error gets 0.
// probe becomes a random vector from which to estimate the largest.
//
// A row's mass is what its diagonal would be if nothing had cancelled. On the finest level Survey
// sets it; on the others [RestrictMass] has.
func Survey[T num.Number](w *work.Work, a *Matrix[T], finest bool, mass *device.Array[float64], inverse, probe *device.Array[T]) Findings {
	found, noise, useOfMass := work.NewArray[int32](w, foundCount), Noise[T](), work.In(mass)
	if finest {
		useOfMass = work.Out(mass)
	}
	w.EachRow(a.Pattern, work.Step("AMGSurvey", kernel[T](surveyKernels, "survey"), func(h device.Host, lo, hi int) {
		m, mass, inverse, probe := a.On(h), mass.On(h), inverse.On(h), probe.On(h)
		var most [foundCount]int32
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			diagonal, norm := work.Entry(m, int32(i), int32(i)), sumOfModuli(values)
			if finest {
				mass[i] = norm
			}
			size := modulus(diagonal)
			if inverse[i], probe[i] = 0, 0; size > noise*mass[i] {
				inverse[i] = num.FromReal[T](size/norm) / diagonal
				probe[i] = num.FromReal[T](math.Sqrt(norm) * float64(int32(work.Hash(i))) * 0x1p-31)
				most[foundNegative] |= work.Count(num.Real(diagonal) < 0)
			}
			if most[foundLongest] = max(most[foundLongest], int32(len(columns))); mass[i] != 0 {
				most[foundZero] = max(most[foundZero], work.Count(size == 0)*int32(a.Rows-i))
				most[foundCancellation] = max(most[foundCancellation], work.Rank(max(norm, mass[i])/size))
			}
		}
		for k, value := range most {
			work.Raise(&found.On(h)[k], value)
		}
	}), work.In(a.Values), work.Flag(finest), work.Float(noise), useOfMass, work.Out(inverse), work.Out(probe), work.InOut(found))
	most := w.Read(found)
	f := Findings{int(most[foundLongest]), -1, most[foundNegative] != 0, work.Ranked(most[foundCancellation])}
	if most[foundZero] > 0 {
		f.ZeroDiagonal = a.Rows - int(most[foundZero])
	}
	return f
}

// RestrictMass sets coarse to the diagonal of r·diag(mass)·rᴴ.
func RestrictMass[T num.Number](w *work.Work, coarse *device.Array[float64], r *Matrix[T], mass *device.Array[float64]) {
	w.EachRow(r.Pattern, work.Step("AMGSurvey", kernel[T](surveyKernels, "restrict_mass"), func(h device.Host, lo, hi int) {
		m, mass, coarse := r.On(h), mass.On(h), coarse.On(h)
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			sum := 0.0
			for k, j := range columns {
				re, im := num.Parts(values[k])
				sum += (re*re + im*im) * mass[j]
			}
			coarse[i] = sum
		}
	}), work.In(r.Values), work.In(mass), work.Out(coarse))
}
