package ksp

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// gmres is restarted GMRES, for any square A (Saad and Schultz, 1986). Storage: X, R and restart + 1
// vectors. With classical Gram-Schmidt, column j is three passes: the matrix and 2j + 11 vectors; see also [pairing].
//
// The residual's norm is β/‖u‖, where uᵀH = 0 and u₀ = 1. That takes one short sum for each column,
// so the Hessenberg matrix H need be factored only once in a cycle, on the host.
type gmres[T vec.Number] struct {
	*Frame[T]
	gramSchmidt[T]
	pairing[T]
	v                            []*vec.Vec[T]
	z                            *vec.Vec[T]
	h, u, y                      *vec.Scalars[T] // h is β and then H, column by column
	length, gamma, pivot, square *vec.Scalar[T]

	triangle  []complex128
	rotations []rotation
}

// newGMRES may pair that many of the first columns.
func newGMRES[T vec.Number](f *Frame[T], pairable int) *gmres[T] {
	period := f.cycleLength()
	return &gmres[T]{
		Frame: f, gramSchmidt: newGramSchmidt(f, period), pairing: newPairing(f, pairable),
		v: append([]*vec.Vec[T]{f.R}, f.newVecs(period)...), z: f.NewVec(),
		h: f.NewScalars(columnStart(period)), u: f.NewScalars(period + 1), y: f.NewScalars(period),
		length: f.NewScalar(), gamma: f.NewScalar(), pivot: f.NewScalar(), square: f.NewScalar(),
		triangle: make([]complex128, columnStart(period)), rotations: make([]rotation, period),
	}
}

// cycleLength returns the restart length, or fewer iterations if no solve can use that many.
func (f *Frame[T]) cycleLength() int {
	return max(1, min(f.Config.Restart, f.Config.MaxIterations, f.R.Layout().Global()))
}

// columnStart returns where column j, which has j + 2 entries, starts in h.
func columnStart(j int) int { return 1 + j*(j+3)/2 }

func (m *gmres[T]) Period() int { return len(m.v) - 1 }

func (m *gmres[T]) String() string {
	return fmt.Sprintf("restart %d, %v", m.Period(), m.Config.GramSchmidt)
}

func (m *gmres[T]) Start() {
	m.h.At(0).Set(m.Norm)
	m.length.Set(m.Norm)
	m.u.At(0).Set(vec.Const[T](1))
	m.square.Set(vec.Const[T](1))
}

func (m *gmres[T]) Step() {
	switch {
	case !m.paired || m.Column >= m.pairable:
		m.column(m.direction(m.z))
	case m.Column%2 == 0:
		m.openPair()
	default:
		m.closePair()
	}
}

// direction normalizes the newest basis vector v, and returns z = M⁻¹v.
func (m *gmres[T]) direction(z *vec.Vec[T]) *vec.Vec[T] {
	m.v[m.Column].Scale(m.length.Inverse())
	m.M.Apply(z, m.v[m.Column])
	return z
}

// column adds Az to the basis, and tests the residual.
func (m *gmres[T]) column(z *vec.Vec[T]) {
	j := m.Column
	m.A.Apply(m.v[j+1], z)
	m.orthogonalize(m.v[j+1], m.v[:j+1], m.parts())
	m.endColumn()
}

// parts returns the column of this step, without its last entry.
func (m *gmres[T]) parts() *vec.Scalars[T] {
	return m.h.Slice(columnStart(m.Column), columnStart(m.Column+1)-1)
}

// endColumn follows once w, the next basis vector, is orthogonal to the others.
func (m *gmres[T]) endColumn() {
	j := m.Column
	m.length.Norm(m.v[j+1], vec.Two)
	m.h.At(columnStart(j) + j + 1).Set(m.length)

	// If w vanishes, u becomes huge but finite and the run ends. If γ does too, H is singular.
	m.gamma.Set(m.u.Slice(0, j+1).Inner(m.parts()))
	m.pivot.Set(m.length.Plus(m.gamma.Abs().Times(vec.Real[T](1e-100))))
	m.RequireNonzero(m.pivot)
	u := m.u.At(j + 1)
	u.Set(m.gamma.Over(m.pivot).Neg())
	m.square.Set(m.square.Plus(u.Times(u.Conj())))
	m.TestNorm(m.h.At(0).Over(m.square.Sqrt()))
}

// Finish finds the y that minimizes ‖βe₁ − Hy‖.
func (m *gmres[T]) Finish(steps int) (useful int, err error) {
	if err := m.h.Read(func(h []complex128) { copy(m.triangle, h) }); err != nil {
		return 0, err
	}
	m.unpair(steps)
	share, kept := m.newShare(), 0.0
	err = m.y.Overwrite(func(y []complex128) { useful, kept = m.leastSquares(y[:steps]) })
	m.safe = m.pairable > 0 && useful >= m.pairable && hasDigitsToSpare[T](share, kept)
	return useful, err
}

// Form sets X = M⁻¹Vy.
func (m *gmres[T]) Form(useful int) {
	m.z.Zero()
	m.z.MultiAXPY(vec.Const[T](1), m.y.Slice(0, useful), m.v[:useful])
	m.M.Apply(m.X, m.z)
}

func (m *gmres[T]) spectrum(steps int) (Spectrum, error) {
	h, err := readHessenberg(m.h, steps)
	return h.spectrum(), err
}

// leastSquares makes H triangular by plane rotations and solves for y. It stops before a column
// that rounding cannot tell from the earlier ones, and returns how many it used and what part of the residual they leave.
func (m *gmres[T]) leastSquares(y []complex128) (columns int, kept float64) {
	rest := m.triangle[0]
	for ; columns < len(y); columns++ {
		j, h, largest := columns, m.hostColumn(columns), 0.0
		for i, g := range m.rotations[:j] {
			h[i], h[i+1] = g.apply(h[i], h[i+1])
			largest = max(largest, cmplx.Abs(h[i]))
		}
		radius := complex(math.Hypot(cmplx.Abs(h[j]), cmplx.Abs(h[j+1])), 0)
		if real(radius) <= largest*num.KindOf[T]().Epsilon() {
			break
		}
		m.rotations[j], h[j] = rotation{h[j] / radius, h[j+1] / radius}, radius
		y[j], rest = m.rotations[j].apply(rest, 0)
	}
	for j := columns - 1; j >= 0; j-- {
		h := m.hostColumn(j)
		y[j] /= h[j]
		for i := range j {
			y[i] -= y[j] * h[i]
		}
	}
	return columns, cmplx.Abs(rest / m.triangle[0])
}

func (m *gmres[T]) hostColumn(j int) []complex128 { return m.triangle[columnStart(j):columnStart(j+1)] }

// A rotation takes the unit vector (c, s) to (1, 0).
type rotation struct{ c, s complex128 }

func (g rotation) apply(a, b complex128) (complex128, complex128) {
	return cmplx.Conj(g.c)*a + cmplx.Conj(g.s)*b, g.c*b - g.s*a
}
