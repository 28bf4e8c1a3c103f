package vec

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Zero sets v = 0.
func (v *Vec[T]) Zero() { v.Set(Const[T](0)) }

// Set sets every element to a.
func (v *Vec[T]) Set(a Coefficient[T]) {
	v.assign(fuse.Op{Code: fuse.Fill, Event: "VecSet", A: a.Tree()}, nil, nil)
}

// Copy sets v = x.
func (v *Vec[T]) Copy(x *Vec[T]) { v.combine("VecCopy", nil, x, nil, nil) }

// Scale sets v = a·v.
func (v *Vec[T]) Scale(a Coefficient[T]) { v.SetScaled(a, v) }

// SetScaled sets v = a·x.
func (v *Vec[T]) SetScaled(a Coefficient[T], x *Vec[T]) { v.combine("VecScale", a.Tree(), x, nil, nil) }

// AXPY sets v = a·x + v.
func (v *Vec[T]) AXPY(a Coefficient[T], x *Vec[T]) { v.combine("VecAXPY", a.Tree(), x, nil, v) }

// AYPX sets v = x + a·v.
func (v *Vec[T]) AYPX(a Coefficient[T], x *Vec[T]) { v.combine("VecAYPX", nil, x, a.Tree(), v) }

// AXPBY sets v = a·x + b·v.
func (v *Vec[T]) AXPBY(a Coefficient[T], x *Vec[T], b Coefficient[T]) {
	v.combine("VecAXPBY", a.Tree(), x, b.Tree(), v)
}

// WAXPY sets v = a·x + y.
func (v *Vec[T]) WAXPY(a Coefficient[T], x, y *Vec[T]) { v.combine("VecWAXPY", a.Tree(), x, nil, y) }

// Combine sets v = a·x + b·y.
func (v *Vec[T]) Combine(a Coefficient[T], x *Vec[T], b Coefficient[T], y *Vec[T]) {
	v.combine("VecAXPBY", a.Tree(), x, b.Tree(), y)
}

// combine leaves out a term whose coefficient is the constant 0, without reading its vector.
func (v *Vec[T]) combine(event string, a *fuse.Expr, x *Vec[T], b *fuse.Expr, y *Vec[T]) {
	v.mustFit(event, x)
	v.mustFit(event, y)
	if b.Is(0) {
		b, y = nil, nil
	}
	if a.Is(0) && y == nil {
		v.assign(fuse.Op{Code: fuse.Fill, Event: event, A: a}, nil, nil)
		return
	}
	if a.Is(0) {
		a, x, b, y = b, y, nil, nil
	}
	if a, b = a.OrNil(), b.OrNil(); a != nil || x != v || y != nil {
		v.assign(fuse.Op{Code: fuse.Combine, Event: event, A: a, B: b}, x, y)
	}
}

// MultiAXPY sets v = v + a·Σ factors[j]·xs[j], in one pass over v. No xs[j] may overlap v.
func (v *Vec[T]) MultiAXPY(a Coefficient[T], factors *Scalars[T], xs []*Vec[T]) {
	const event = "VecMAXPY"
	for _, x := range xs {
		if x.array.Overlaps(v.array) {
			panic(event + ": the destination is one of the vectors")
		}
	}
	v.eachList(event, factors, xs, func(factors fuse.Span, list []fuse.Span) {
		v.assign(fuse.Op{Code: fuse.MultiAXPY, Event: event, A: a.Tree().OrNil(), Scalars: factors, List: list}, nil, nil)
	})
}

// eachList hands f the vectors xs, which must fit v, and their scalars, in groups that one operation can take.
func (v *Vec[T]) eachList(event string, scalars *Scalars[T], xs []*Vec[T], f func(scalars fuse.Span, list []fuse.Span)) {
	if scalars.Len() != len(xs) {
		panic(fmt.Sprintf("%s: %d scalars for %d vectors", event, scalars.Len(), len(xs)))
	}
	spans := make([]fuse.Span, len(xs))
	for j, x := range xs {
		v.mustMatch(event, x)
		spans[j] = x.array.Span()
	}
	for lo := 0; lo < len(xs); lo += fuse.MaxList {
		hi := min(len(xs), lo+fuse.MaxList)
		f(scalars.array.Slice(lo, hi).Span(), spans[lo:hi])
	}
}

// PointwiseMul sets v[i] = x[i]·y[i].
func (v *Vec[T]) PointwiseMul(x, y *Vec[T]) {
	v.assign(fuse.Op{Code: fuse.Multiply, Event: "VecPointwiseMult"}, x, y)
}

// PointwiseDiv sets v[i] = x[i]/y[i].
func (v *Vec[T]) PointwiseDiv(x, y *Vec[T]) {
	v.assign(fuse.Op{Code: fuse.Divide, Event: "VecPointwiseDivide"}, x, y)
}

// PointwiseMax sets v[i] to whichever of x[i] and y[i] has the larger real part, or is NaN.
func (v *Vec[T]) PointwiseMax(x, y *Vec[T]) {
	v.assign(fuse.Op{Code: fuse.Maximum, Event: "VecPointwiseMax"}, x, y)
}

// PointwiseMin sets v[i] to whichever of x[i] and y[i] has the smaller real part, or is NaN.
func (v *Vec[T]) PointwiseMin(x, y *Vec[T]) {
	v.assign(fuse.Op{Code: fuse.Minimum, Event: "VecPointwiseMin"}, x, y)
}

// Reciprocal sets v[i] = 1/x[i].
func (v *Vec[T]) Reciprocal(x *Vec[T]) {
	v.assign(fuse.Op{Code: fuse.Reciprocal, Event: "VecReciprocal"}, x, nil)
}

// ReciprocalOr sets v[i] = 1/x[i], or atZero where x[i] is too small to have a finite reciprocal.
func (v *Vec[T]) ReciprocalOr(x *Vec[T], atZero Coefficient[T]) {
	v.assign(fuse.Op{Code: fuse.Reciprocal, Event: "VecReciprocal", A: atZero.Tree()}, x, nil)
}

// Conj sets v[i] to the complex conjugate of x[i].
func (v *Vec[T]) Conj(x *Vec[T]) {
	v.assign(fuse.Op{Code: fuse.Conjugate, Event: "VecConjugate"}, x, nil)
}

// Abs sets v[i] = |x[i]|.
func (v *Vec[T]) Abs(x *Vec[T]) { v.assign(fuse.Op{Code: fuse.Modulus, Event: "VecAbs"}, x, nil) }

// Sqrt sets v[i] = √x[i].
func (v *Vec[T]) Sqrt(x *Vec[T]) { v.assign(fuse.Op{Code: fuse.SquareRoot, Event: "VecSqrt"}, x, nil) }

// assign completes op with v as its destination, and gives it to the queue.
func (v *Vec[T]) assign(op fuse.Op, x, y *Vec[T]) {
	v.mustFit(op.Event, x)
	v.mustFit(op.Event, y)
	op.Kind, op.N, op.Dst, op.X, op.Y = num.KindOf[T](), v.Len(), v.span(), x.span(), y.span()
	v.Queue().Enqueue(v.side, &op)
}

func (v *Vec[T]) span() fuse.Span {
	if v == nil {
		return fuse.Span{}
	}
	return v.array.Span()
}

// mustMatch panics unless x is nil or has v's layout.
func (v *Vec[T]) mustMatch(event string, x *Vec[T]) {
	if x != nil && x.layout != v.layout {
		panic(fmt.Sprintf("%s: vectors of lengths %d and %d%s", event, v.Len(), x.Len(), v.layout.difference(x.layout)))
	}
}

// mustFit panics unless x can be an operand of an operation that writes v.
func (v *Vec[T]) mustFit(event string, x *Vec[T]) {
	v.mustMatch(event, x)
	if x != nil && x.span() != v.span() && x.array.Overlaps(v.array) {
		panic(event + ": an operand overlaps the destination in part")
	}
}
