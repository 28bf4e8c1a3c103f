package ksp

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// discernible is the part of a tested norm that rounding may reach before the norm is taken in extended precision.
const discernible = 0.001

// measures are the norms of a residual and of its reducible part, and the largest element of its x.
type measures struct{ whole, reducible, largest float64 }

// measure sets R to the reducible part of b − Ax.
//
// When x is huge, as on a singular matrix, rounding can hide the whole residual. If it may matter,
// the residual is taken again in extended precision.
func (d *driver[T]) measure(x *vec.Vec[T]) (measures, error) {
	r := d.runner
	r.largest.Norm(x, vec.Infinity)
	d.matrix.Residual(r.R, x, d.b)
	m, err := d.norms()
	if err == nil && isFinite(m.whole) && d.mayHide(num.KindOf[T]().Epsilon()*d.size*m.largest, m.whole) {
		if err := d.matrix.AccurateResidual(r.R, x, d.b); err != nil {
			return m, err
		}
		return d.norms()
	}
	return m, err
}

// mayHide reports whether that much rounding matters in a residual of norm whole. The plain test needs less
// of a margin than the others, since it can tell when the verdict itself is in doubt.
func (d *driver[T]) mayHide(rounding, whole float64) bool {
	if d.plan.ownTest() {
		return rounding > discernible*d.judged(whole)
	}
	return rounding > 10*discernible*d.judged(whole) || whole <= d.tolerance && whole+rounding > d.tolerance
}

// judged returns the size of the residual that the stopping test can tell from one of norm whole.
func (d *driver[T]) judged(whole float64) float64 {
	switch {
	case d.plan.norm == NormNormal && d.size > 0:
		return d.tolerance / d.size * d.unit
	case d.plan.ownTest():
		return d.tolerance / d.reference * d.rhs
	}
	return max(whole, d.tolerance)
}

func (d *driver[T]) norms() (m measures, err error) {
	r := d.runner
	r.whole.Norm(r.R, vec.Two)
	if d.unreachable == nil {
		r.Norm.Set(r.whole)
	} else {
		d.unreachable.Remove(r.R)
		r.Norm.Norm(r.R, vec.Two)
	}
	err = r.state.Read(func(state []complex128) {
		m = measures{real(state[slotWhole]), real(state[slotNorm]), real(state[slotLargest])}
	})
	if d.underflow() > d.rhs*num.KindOf[T]().Epsilon()/16 { // beside a larger b it does not matter
		m.whole += d.underflow()
	}
	return m, err
}

// underflow returns the norm of a residual that underflow may hide.
func (d *driver[T]) underflow() float64 {
	return num.KindOf[T]().Least() * float64(d.b.Layout().Global())
}

// normalLevel returns ‖Aᴴ(b − Ax)‖ over the unit, in extended precision. Near a least-squares solution the
// terms of Aᴴr cancel, so even the rounding of r may be larger than their sum.
func (d *driver[T]) normalLevel() (float64, error) {
	R, X, minus := d.runner.R, d.runner.X, vec.Const[T](-1)
	high, low, sum, part, image := R.Like(), R.Like(), R.Like(), R.Like(), X.Like()
	defer device.Close(high.Array(), low.Array(), sum.Array(), part.Array(), image.Array())
	if X.Zero(); d.started {
		X.Copy(d.x)
	}
	err := d.matrix.AccurateResidual(high, X, d.b)
	sum.WAXPY(minus, high, d.b) // b − high = sum + low exactly (Knuth's two-sum)
	part.WAXPY(minus, d.b, sum)
	low.WAXPY(minus, part, sum)
	low.AYPX(minus, d.b)
	part.AXPY(vec.Const[T](1), high)
	low.AXPY(minus, part)
	err = cmp.Or(err, d.matrix.AccurateResidual(part, X, sum))
	low.AXPY(vec.Const[T](1), part) // r = high + low

	high.Scale(vec.Real[T](-1 / d.next.scale))
	low.Scale(vec.Real[T](1 / d.next.scale))
	d.matrix.H().Apply(X, low)
	err = cmp.Or(err, d.matrix.H().AccurateResidual(image, high, X))
	norm, normErr := image.Norm(vec.Two)
	return norm * (d.next.scale / d.unit), cmp.Or(err, normErr)
}

// certify is for a matrix that stores no entries, and so has no accurate residual. It estimates the
// rounding in Ax by one product with x under random signs, and withdraws a convergence below that.
// For least squares it does the same with the rounding in Aᴴr.
func (d *driver[T]) certify() error {
	r := d.runner
	A, v, signed, image, tested := d.matrix, d.x, r.X, r.R, &d.result.Residual
	if d.plan.norm == NormNormal {
		A, v, signed, image, tested = A.H(), r.R.Like(), r.R, r.X, &d.level
		defer v.Close()
		d.matrix.Residual(v, d.x, d.b)
		v.Scale(vec.Real[T](1 / d.unit))
	}
	signed.SetNoise(0)
	signed.PointwiseMul(signed, v)
	A.Apply(image, signed)
	norm, err := image.Norm(vec.Two)
	if rounding := norm * num.KindOf[T]().Epsilon() / 2; rounding > d.tolerance {
		d.result.Reason, *tested = Stalled, math.Hypot(*tested, rounding)
	}
	return err
}

// survey finds what the driver needs to know of a matrix that has changed.
func (s *Solver[T]) survey() (err error) {
	A := s.matrix
	if s.size = 0; A.StoresEntries() {
		if s.size, err = A.Norm(mat.Frobenius); err != nil {
			return err
		}
	}
	if s.null, s.unreachable, err = nullSpaces(cmp.Or(s.forward, s).matrix); s.forward != nil {
		s.null, s.unreachable = s.unreachable, s.null
	}
	if s.plan.normal {
		s.unreachable = nil // the test does not see that part of b
	}
	if err != nil || s.null == nil {
		return err
	}
	return s.checkNullSpace()
}

// nullSpaces returns those of A and Aᴴ, where they are known.
func nullSpaces[T vec.Number](A *mat.Mat[T]) (right, left *mat.NullSpace[T], err error) {
	if right, left = A.NullSpace(), A.LeftNullSpace(); right == nil || left != nil {
		return right, left, nil
	}
	hermitian := A.Marks()&mat.Hermitian != 0
	if A.StoresEntries() {
		hermitian, err = A.IsHermitian(1000 * num.KindOf[T]().Epsilon())
	}
	if hermitian {
		left = right
	}
	return right, left, err
}

// checkNullSpace refuses a null space that the matrix does not have, for which b would get the blame.
func (s *Solver[T]) checkNullSpace() error {
	typical := s.size / math.Sqrt(float64(s.runner.R.Layout().Global()))
	for k, v := range s.null.Vectors() {
		s.matrix.Apply(s.runner.R, v)
		if norm, err := s.runner.R.Norm(vec.Two); err != nil || s.size > 0 && norm > math.Sqrt(num.KindOf[T]().Epsilon())*typical {
			return cmp.Or(err, fault.Errorf("%w: A takes its vector %d to length %.3g, and a row has about %.3g", ErrNullSpace, k, norm, typical))
		}
	}
	return nil
}
