package amg

import (
	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/vec"
)

// tiny keeps a quotient of zeros from being NaN, and changes no other.
const tiny = 1e-290

func (h *hierarchy[T, H]) Apply(z, r *vec.Vec[T]) {
	if !h.mixed() {
		vec.Convert(h.levels[0].b, vec.Const[H](1), r)
		vec.Convert(z, h.scale, h.cycle(0, nil))
		return
	}
	// With r brought to size 1, no value in the cycle leaves the range of single precision.
	h.size.Norm(r, vec.Infinity)
	size := h.size.Plus(vec.Real[T](tiny))
	vec.Convert(h.levels[0].b, vec.Retype[H](size.Inverse()), r)
	vec.Convert(z, size.Times(h.scale), h.cycle(0, nil))
}

// cycle improves x, or zero if that is nil, as a solution of level k's a·x = b. Both x and the result
// are one of the level's own two vectors.
func (h *hierarchy[T, H]) cycle(k int, x *vec.Vec[H]) *vec.Vec[H] {
	l := h.levels[k]
	if l.direct.Matrix != nil {
		l.direct.multiply("MGCoarseSolve", l.x, l.b, nil)
		return l.x
	}
	if h.config.NestedCoarse && k+1 == len(h.levels) {
		return l.nested.improve(l, nil)
	}
	if x = h.smooth(l, x, forward); k+1 < len(h.levels) {
		r := l.other(x)
		l.a.residual("MGResidual", r, x, l.b)
		l.r.multiply("MGRestrict", h.levels[k+1].b, r, nil)
		l.p.multiply("MGInterpolate", x, h.correction(k+1), x)
	}
	return h.smooth(l, x, backward)
}

func (l *level[H]) other(x *vec.Vec[H]) *vec.Vec[H] {
	if x == l.x {
		return l.spare
	}
	return l.x
}

// correction returns an approximate solution on a coarse level.
func (h *hierarchy[T, H]) correction(k int) *vec.Vec[H] {
	x := h.cycle(k, nil)
	switch l := h.levels[k]; {
	case l.krylov != nil:
		return l.accelerate(x, func() *vec.Vec[H] { return h.cycle(k, nil) }, h.hermitian)
	case h.config.Cycle == CycleW && k+1 < len(h.levels):
		return h.cycle(k, x)
	}
	return x
}

// krylov is what a level needs for the K cycle (Notay and Vassilevski, 2008).
type krylov[H vec.Number] struct {
	first, image       *vec.Vec[H]
	rho, alpha, across *vec.Scalar[H]
	rho2, alpha2       *vec.Scalar[H]
}

func newKrylov[H vec.Number](w *work.Work, l *level[H]) *krylov[H] {
	s := newScalars(w, l.b, 5)
	return &krylov[H]{l.newVec(w), l.newVec(w), s.At(0), s.At(1), s.At(2), s.At(3), s.At(4)}
}

// accelerate returns the best combination of x and a second cycle: in the energy norm if a is
// Hermitian, and otherwise in that of the residual. It changes b.
func (l *level[H]) accelerate(x *vec.Vec[H], cycle func() *vec.Vec[H], hermitian bool) *vec.Vec[H] {
	const event = "MGKrylov"
	k := l.krylov
	test := func(direction, image *vec.Vec[H]) *vec.Vec[H] {
		if hermitian {
			return direction
		}
		return image
	}
	over := func(a, b *vec.Scalar[H]) vec.Expr[H] { return a.Over(b.Plus(vec.Real[H](tiny))) }

	k.first.Copy(x)
	l.a.multiply(event, k.image, x, nil)
	k.rho.Dot(test(k.first, k.image), k.image)
	k.alpha.Dot(test(k.first, k.image), l.b)
	l.b.AXPY(over(k.alpha, k.rho).Neg(), k.image)

	x = cycle()
	image := l.other(x)
	l.a.multiply(event, image, x, nil)
	k.across.Dot(test(k.first, k.image), image)
	x.AXPY(over(k.across, k.rho).Neg(), k.first)
	image.AXPY(over(k.across, k.rho).Neg(), k.image)
	k.rho2.Dot(test(x, image), image)
	k.alpha2.Dot(test(x, image), l.b)
	x.AXPBY(over(k.alpha, k.rho), k.first, over(k.alpha2, k.rho2))
	return x
}
