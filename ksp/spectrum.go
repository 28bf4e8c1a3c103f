package ksp

import (
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/options"
)

// SpectrumConfig asks for estimates of the preconditioned operator's spectrum.
type SpectrumConfig struct {
	// FromSolve has cg and the forms of gmres keep the estimates that a solve yields; see [Solver.Spectrum].
	FromSolve bool
	// ShowEigenvalues and ShowSingularValues print them after each solve.
	ShowEigenvalues, ShowSingularValues bool
}

func (c *SpectrumConfig) fromOptions(db *options.DB) {
	c.ShowEigenvalues = db.Bool("ksp_view_eigenvalues", c.ShowEigenvalues, "print estimates of the eigenvalues of M⁻¹A after each solve")
	c.ShowSingularValues = db.Bool("ksp_view_singularvalues", c.ShowSingularValues, "print estimates of its extreme singular values and condition number")
	c.ShowEigenvalues = db.Bool("ksp_compute_eigenvalues", false, "the same as -ksp_view_eigenvalues") || c.ShowEigenvalues
	c.ShowSingularValues = db.Bool("ksp_compute_singularvalues", false, "the same as -ksp_view_singularvalues") || c.ShowSingularValues
	if db.Has("ksp_monitor_singular_value") {
		c.ShowSingularValues = true
		db.Warn("ksp_monitor_singular_value", "the estimates are printed once, after the solve")
	}
}

func (c SpectrumConfig) wanted() bool { return c != SpectrumConfig{} }

// A Spectrum is what a Krylov space shows of the preconditioned operator.
type Spectrum struct {
	// Eigenvalues are the Ritz values, by rising real part. The outermost are the most accurate.
	Eigenvalues []complex128
	// Smallest and Largest are singular values. The true extremes lie beyond them.
	Smallest, Largest float64
}

// Condition returns a lower bound on the condition number, which is +Inf if the operator is seen to be singular.
func (s Spectrum) Condition() float64 {
	if s.Smallest == 0 {
		return math.Inf(1)
	}
	return s.Largest / s.Smallest
}

// A spectral method can tell the spectrum from the steps of its last run.
type spectral interface {
	spectrum(steps int) (Spectrum, error)
}

// spectrumSteps is the length of an estimate that no solve has paid for.
const spectrumSteps = 50

// Spectrum estimates the spectrum of the preconditioned operator, which for least squares is M⁻¹AᴴA.
//
// With [SpectrumConfig.FromSolve] and a method that can, it comes from the longest run of the last
// solve. Otherwise it takes 50 steps of Arnoldi's process on M⁻¹A, and as many vectors for a while.
func (s *Solver[T]) Spectrum() (Spectrum, error) {
	if len(s.spectrum.Eigenvalues) > 0 {
		return s.spectrum, nil
	}
	if err := s.prepare(); err != nil {
		return Spectrum{}, err
	}
	h, err := arnoldi(s.pc.Operator(), s.pc, spectrumSteps)
	return h.spectrum(), err
}

// noteSpectrum keeps the estimate of a run, if it is the longest.
func (s *Solver[T]) noteSpectrum(steps int) (err error) {
	if method, ok := s.runner.method.(spectral); ok && s.config.Spectrum.wanted() && steps > len(s.spectrum.Eigenvalues) {
		s.spectrum, err = method.spectrum(steps)
	}
	return err
}

func (s *Solver[T]) showSpectrum() error {
	c := s.config.Spectrum
	if !c.ShowEigenvalues && !c.ShowSingularValues {
		return nil
	}
	spectrum, err := s.Spectrum()
	if err != nil {
		return err
	}
	if c.ShowEigenvalues {
		fmt.Fprintf(s.output(), "Iteratively computed %seigenvalues\n", s.label())
		for _, z := range spectrum.Eigenvalues {
			fmt.Fprintf(s.output(), "%.6g %+.6gi\n", real(z), imag(z))
		}
	}
	if c.ShowSingularValues {
		fmt.Fprintf(s.output(), "Iteratively computed %sextreme singular values: max %.6g min %.6g max/min %.6g\n",
			s.label(), spectrum.Largest, spectrum.Smallest, spectrum.Condition())
	}
	return nil
}
