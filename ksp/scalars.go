package ksp

import (
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// tiny is the smallest normal float64.
const tiny = 0x1p-1022

// newScalars points each of its arguments at a work scalar.
func (f *Frame[T]) newScalars(scalars ...**vec.Scalar[T]) {
	for _, s := range scalars {
		*s = f.NewScalar()
	}
}

// setAll sets each of the scalars to value.
func setAll[T vec.Number](value T, scalars ...*vec.Scalar[T]) {
	for _, s := range scalars {
		s.Set(vec.Const(value))
	}
}

func zeroAll[T vec.Number](vectors ...*vec.Vec[T]) {
	for _, v := range vectors {
		v.Zero()
	}
}

// inverseOrZero returns 1/s, or 0 if s is.
func inverseOrZero[T vec.Number](s *vec.Scalar[T]) vec.Expr[T] {
	size := s.Abs().Plus(vec.Real[T](tiny))
	return s.Conj().Over(size).Over(size)
}

// larger returns the larger of two real numbers.
func larger[T vec.Number](a, b vec.Expr[T]) vec.Expr[T] {
	return a.Plus(b).Plus(a.Minus(b).Abs()).Times(vec.Real[T](0.5))
}

// requireAboveRounding ends the run with a [Breakdown] if s is no more than the rounding in terms of that size.
func (f *Frame[T]) requireAboveRounding(s *vec.Scalar[T], size vec.Expr[T]) {
	f.RequireFinite(s)
	f.require(size.Times(vec.Real[T](4*num.KindOf[T]().Epsilon())), s.Abs(), Breakdown)
}

// takeRoot replaces s, which is vᴴM⁻¹v, by its root, and ends the run if it is negative.
func (f *Frame[T]) takeRoot(s *vec.Scalar[T]) {
	f.RequireFinite(s)
	f.require(vec.Real[T](-tiny), s, IndefinitePreconditioner)
	s.Set(s.Abs().Sqrt())
}

// A givens is a real plane rotation, kept beside the vectors.
type givens[T vec.Number] struct{ c, s, radius *vec.Scalar[T] }

func newGivens[T vec.Number](f *Frame[T]) givens[T] {
	return givens[T]{f.NewScalar(), f.NewScalar(), f.NewScalar()}
}

// reset makes g the identity.
func (g givens[T]) reset() {
	setAll(1, g.c, g.radius)
	setAll(0, g.s)
}

// set makes g take (a, b) to (radius, 0), or be all zeros if they are. Of g, a may use c alone, and b nothing.
func (g givens[T]) set(a, b vec.Expr[T]) {
	g.radius.Set(a.Times(a.Conj()).Plus(b.Times(b.Conj())).Abs().Sqrt())
	divisor := g.radius.Plus(vec.Real[T](tiny))
	g.c.Set(a.Over(divisor))
	g.s.Set(b.Over(divisor))
}

// scaled is the operator factor·A. A method that takes powers of A or squares of its products
// solves with that, so that they stay in range whatever the scale of A.
type scaled[T vec.Number] struct {
	whole  *mat.Mat[T]
	factor *vec.Scalar[T]
}

func newScaled[T vec.Number](f *Frame[T]) scaled[T] { return scaled[T]{f.A, f.NewScalar()} }

// calibrate is apply with a new factor, which gives y length 1.
func (o scaled[T]) calibrate(f *Frame[T], y, x *vec.Vec[T]) {
	o.whole.Apply(y, x)
	o.factor.Norm(y, vec.Two)
	f.RequireNonzero(o.factor)
	o.factor.Set(o.factor.Inverse())
	y.Scale(o.factor)
}

func (o scaled[T]) apply(y, x *vec.Vec[T]) { o.whole.ApplyScaled(y, o.factor, x, vec.Const[T](0)) }
