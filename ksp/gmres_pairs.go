package ksp

import (
	"math"
	"math/cmplx"

	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// leastPairedRows is the length from which reading the basis costs more than recording a second form of the steps.
const leastPairedRows = 1 << 14

// pairing lets gmres read its basis once for each column, not twice. With B = AM⁻¹ it forms w = sBv and t = Bw, and
// takes the basis from both in the same two sweeps: the s-step method with s = 2 (Chronopoulos and Kim, 1990).
// The second column then holds the parts of Bw, from which the host finds those of B times the new basis vector.
//
// t loses more to cancellation than Bv would, so a cycle is paired only if the one before it had digits to spare.
type pairing[T vec.Number] struct {
	pairable int // how many of a cycle's columns
	shrink   *vec.Scalars[T]

	paired  bool    // in this cycle
	s       float64 // as in shrink: it keeps t as far from overflow as w
	tallest float64 // the largest entry of the last cycle
	safe    bool
}

func newPairing[T vec.Number](f *Frame[T], columns int) pairing[T] {
	layout := f.X.Layout()
	if f.Config.GramSchmidt != (GramSchmidtConfig{}) || f.Config.Spectrum.wanted() || layout.Global() < leastPairedRows*layout.Comm().Size() {
		return pairing[T]{}
	}
	return pairing[T]{pairable: columns &^ 1, shrink: f.NewScalars(1)}
}

func (p *pairing[T]) mayHurry() bool { return p.safe }

func (p *pairing[T]) hurry(paired bool) {
	if p.paired = paired; paired {
		p.s = 1 / powerOfTwoNear[T](p.tallest)
		_ = p.shrink.Overwrite(func(s []complex128) { s[0] = complex(p.s, 0) }) // a failure sticks
	}
}

// openPair is the step of an even column. It leaves t orthogonal to all but the new basis vector.
func (m *gmres[T]) openPair() {
	j, minus := m.Column, vec.Const[T](-1)
	w, t := m.v[j+1], m.v[j+2]
	m.A.ApplyScaled(w, m.shrink.At(0), m.direction(t), vec.Const[T](0))
	m.M.Apply(m.z, w)
	m.A.Apply(t, m.z)
	// Operations that follow each other with the same vectors share a sweep.
	inGroups := func(f func(target *vec.Vec[T], basis []*vec.Vec[T], parts *vec.Scalars[T])) {
		for lo := 0; lo <= j; lo += fuse.MaxList {
			hi := min(j+1, lo+fuse.MaxList)
			f(w, m.v[lo:hi], m.h.Slice(columnStart(j)+lo, columnStart(j)+hi))
			f(t, m.v[lo:hi], m.h.Slice(columnStart(j+1)+lo, columnStart(j+1)+hi))
		}
	}
	inGroups(func(target *vec.Vec[T], basis []*vec.Vec[T], parts *vec.Scalars[T]) { parts.MultiDot(basis, target) })
	inGroups(func(target *vec.Vec[T], basis []*vec.Vec[T], parts *vec.Scalars[T]) {
		target.MultiAXPY(minus, parts, basis)
	})
	m.h.At(columnStart(j+1)+j+1).Dot(w, t)
	m.endColumn()
}

// closePair is the step of an odd column, which needs neither the matrix nor the basis.
func (m *gmres[T]) closePair() {
	j := m.Column
	part := m.h.At(columnStart(j) + j)
	m.v[j].Scale(m.length.Inverse())
	m.v[j+1].AXPY(part.Over(m.length).Neg(), m.v[j])
	part.Set(part.Over(m.length))
	m.endColumn()
}

// unpair turns that many columns into those of Arnoldi's process.
func (m *gmres[T]) unpair(steps int) {
	for j := 0; m.paired && j < min(steps, m.pairable); j += 2 {
		first, s := m.hostColumn(j), complex(m.s, 0)
		for i := range first {
			first[i] /= s
		}
		if j+1 == steps {
			return
		}
		// Bw is s·Σ first[k]·Bvₖ, and each Bvₖ but the last is column k.
		second := m.hostColumn(j + 1)
		for k, part := range first[:j+1] {
			for i, entry := range m.hostColumn(k) {
				second[i] -= s * part * entry
			}
		}
		for i := range second {
			second[i] /= s * first[j+1]
		}
	}
}

// newShare returns the least length of a new basis vector in a whole cycle, over the largest entry, which it notes.
func (m *gmres[T]) newShare() float64 {
	least := math.Inf(1)
	m.tallest = 0
	for j := range m.pairable {
		for _, entry := range m.hostColumn(j) {
			m.tallest = max(m.tallest, cmplx.Abs(entry))
		}
		least = min(least, cmplx.Abs(m.hostColumn(j)[j+1]))
	}
	return least / m.tallest
}

// hasDigitsToSpare reports whether pairs would leave a basis orthogonal to half the precision. Classical Gram-Schmidt
// loses the square of what the residual keeps, and pairs the square of the new share too.
func hasDigitsToSpare[T vec.Number](newShare, kept float64) bool {
	return newShare*kept >= math.Pow(num.KindOf[T]().Epsilon(), 0.25)
}
