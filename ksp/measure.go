package ksp

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// measures are the norms of a residual and of its reducible part, and the largest element of its x.
type measures struct{ whole, reducible, largest float64 }

// measure sets R to the reducible part of b − Ax.
//
// When x is huge, as on a singular matrix, rounding can hide the whole residual. If it may reach a
// hundredth of what is being judged, the residual is taken again in extended precision.
func (d *driver[T]) measure(x *vec.Vec[T]) (measures, error) {
	r := d.runner
	r.largest.Norm(x, vec.Infinity)
	d.matrix.Residual(r.R, x, d.b)
	m, err := d.norms()
	if rounding := num.KindOf[T]().Epsilon() * d.size * m.largest; err == nil && isFinite(m.whole) && rounding > 0.01*d.judged(m.whole) {
		if err := d.matrix.AccurateResidual(r.R, x, d.b); err != nil {
			return m, err
		}
		return d.norms()
	}
	return m, err
}

// judged returns the size of the residual that the stopping test can tell from one of norm whole.
func (d *driver[T]) judged(whole float64) float64 {
	switch {
	case d.plan.norm == NormNormal:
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
	// Below this, underflow may have hidden a residual. That matters only beside a b that is nearly as small.
	kind := num.KindOf[T]()
	if floor := kind.Least() * float64(r.R.Layout().Global()); floor > d.rhs*kind.Epsilon()/16 {
		m.whole = max(m.whole, floor)
	}
	return m, err
}

// certify is for a matrix that stores no entries, and so has no accurate residual. It estimates the
// rounding in Ax by one product with x under random signs, and withdraws a convergence below that.
func (d *driver[T]) certify() error {
	r := d.runner
	r.X.SetNoise(0)
	r.X.PointwiseMul(r.X, d.x)
	d.matrix.Apply(r.R, r.X)
	norm, err := r.R.Norm(vec.Two)
	if rounding := norm * num.KindOf[T]().Epsilon() / 2; rounding > d.tolerance {
		d.result.Reason, d.result.Residual = Stalled, math.Hypot(d.result.Residual, rounding)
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
