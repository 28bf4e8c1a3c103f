package ksp

import (
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/vec"
)

// lgmres is GMRES whose cycles end with the corrections of the last few cycles, which keeps
// restarts from going back and forth (Baker, Jessup and Manteuffel, 2005). Storage: X, R and
// restart + augment + 1 vectors.
type lgmres[T vec.Number] struct {
	*gmres[T]
	krylov      int           // the steps that come before them
	corrections []*vec.Vec[T] // the latest first
}

func newLGMRES[T vec.Number](f *Frame[T]) Method {
	krylov := min(f.cycleLength(), max(1, f.Config.Restart-f.Config.Augment))
	m := &lgmres[T]{gmres: newGMRES(f, krylov), krylov: krylov}
	m.corrections = f.newVecs(m.Period() - m.krylov)
	return m
}

func (m *lgmres[T]) String() string {
	return fmt.Sprintf("%v, %d earlier corrections", m.gmres, len(m.corrections))
}

func (m *lgmres[T]) Step() {
	k := m.Column - m.krylov
	if k < 0 {
		m.gmres.Step()
		return
	}
	m.require(vec.Real[T](float64(k)), m.runs, restart) // the first cycles have fewer
	m.v[m.Column].Scale(m.length.Inverse())
	m.column(m.corrections[k])
}

func (m *lgmres[T]) Form(useful int) {
	krylov := min(useful, m.krylov)
	m.gmres.Form(krylov)
	m.X.MultiAXPY(vec.Const[T](1), m.y.Slice(krylov, useful), m.corrections[:useful-krylov])
}

func (m *lgmres[T]) learn() {
	for k, correction := range slices.Backward(m.corrections) {
		if k == 0 {
			correction.Copy(m.X)
		} else {
			correction.Copy(m.corrections[k-1])
		}
	}
}

func (m *lgmres[T]) spectrum(steps int) (Spectrum, error) {
	return m.gmres.spectrum(min(steps, m.krylov))
}
