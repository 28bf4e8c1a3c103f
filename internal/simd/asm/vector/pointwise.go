package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tandem-linalg/tandem/internal/simd/asm/lanes"
)

// assign ends a function with a sweep that stores value in dst.
func assign(prefix string, k lanes.Kind, value func(at place) reg.VecVirtual) {
	dst := lanes.Arg("dst")
	sweep(prefix, k.Bytes, 4, func(at place, _ int) { build.VMOVUPS(value(at), at(dst)) })
	lanes.Return()
}

// A coefficient multiplies vectors by one scalar.
type coefficient struct {
	kind lanes.Kind
	re   reg.VecVirtual
	im   reg.VecVirtual // negated in the real lanes
	keep reg.VecVirtual // clear if im is zero, so that it never meets an infinity
}

func loadCoefficient(k lanes.Kind, m operand.Mem) coefficient {
	c := coefficient{kind: k, re: k.Part().Broadcast(m)}
	if k.Complex {
		const notEqual = 4
		im := k.Part().Broadcast(m.Offset(k.Part().Size))
		c.im, c.keep = k.Zero(), build.YMM()
		lanes.Pick(k, build.VCMPPS, build.VCMPPD)(operand.U8(notEqual), im, c.im, c.keep)
		lanes.Pick(k, build.VADDSUBPS, build.VADDSUBPD)(im, c.im, c.im)
	}
	return c
}

func (c coefficient) times(x operand.Mem) reg.VecVirtual {
	product := c.kind.Vector()
	lanes.Pick(c.kind, build.VMULPS, build.VMULPD)(x, c.re, product)
	c.addImaginary(product, x)
	return product
}

func (c coefficient) addTimes(sum reg.VecVirtual, x operand.Mem) {
	c.kind.MulAdd(sum, x, c.re)
	c.addImaginary(sum, x)
}

func (c coefficient) addImaginary(sum reg.VecVirtual, x operand.Mem) {
	if c.kind.Complex {
		swapped := c.kind.Swap(x)
		build.VANDPS(c.keep, swapped, swapped)
		c.kind.MulAdd(sum, swapped, c.im)
	}
}

func fill() {
	declare("fillAVX2", "func(kind, bytes int, dst, a *byte)", "sets dst to the scalar a.")
	lanes.ForKinds(lanes.Kinds(), func(prefix string, k lanes.Kind) {
		a := k.Broadcast(lanes.At(lanes.Arg("a"), 0))
		assign(prefix, k, func(place) reg.VecVirtual { return a })
	})
}

func scale() {
	declare("scaleAVX", "func(kind, bytes int, dst, a, x *byte)", "sets dst = a·x.")
	lanes.ForKinds(lanes.AndWide(), func(prefix string, k lanes.Kind) {
		a, x := loadCoefficient(k, lanes.At(lanes.Arg("a"), 0)), lanes.Arg("x")
		assign(prefix, k, func(at place) reg.VecVirtual { return a.times(at(x)) })
	})
}

func combine() {
	declare("combineAVX", "func(kind, bytes int, dst, a, x, b, y *byte)", "sets dst = a·x + b·y.")
	lanes.ForKinds(lanes.AndWide(), func(prefix string, k lanes.Kind) {
		a, x := loadCoefficient(k, lanes.At(lanes.Arg("a"), 0)), lanes.Arg("x")
		b, y := loadCoefficient(k, lanes.At(lanes.Arg("b"), 0)), lanes.Arg("y")
		assign(prefix, k, func(at place) reg.VecVirtual {
			sum := b.times(at(y))
			a.addTimes(sum, at(x))
			return sum
		})
	})
}

func multiply() {
	declare("mulAVX", "func(kind, bytes int, dst, x, y *byte)", "multiplies x by y, element by element.")
	lanes.ForKinds(lanes.AndWide(), func(prefix string, k lanes.Kind) {
		x, y, mul := lanes.Arg("x"), lanes.Arg("y"), lanes.Pick(k, build.VMULPS, build.VMULPD)
		assign(prefix, k, func(at place) reg.VecVirtual {
			v := k.Load(at(x))
			if !k.Complex {
				mul(at(y), v, v)
				return v
			}
			re, im := k.Split(k.Load(at(y)))
			mul(k.Swap(v), im, im)
			lanes.Pick(k, build.VFMADDSUB231PS, build.VFMADDSUB231PD)(v, re, im)
			return im
		})
	})
}

func divide() {
	declare("divAVX2", "func(kind, bytes int, dst, x, y *byte)", "divides x by y, element by element, for a real kind.")
	lanes.ForKinds(lanes.Kinds()[:2], func(prefix string, k lanes.Kind) {
		x, y := lanes.Arg("x"), lanes.Arg("y")
		assign(prefix, k, func(at place) reg.VecVirtual {
			v := k.Load(at(x))
			lanes.Pick(k, build.VDIVPS, build.VDIVPD)(at(y), v, v)
			return v
		})
	})
}

func maskBits() {
	declare("maskAVX2", "func(bytes int, dst, x *byte, keep, flip *[2]uint64)", "sets each 16 bytes of dst to x & keep ^ flip.")
	k, x := lanes.Kinds()[3], lanes.Arg("x")
	keep, flip := k.Broadcast(lanes.At(lanes.Arg("keep"), 0)), k.Broadcast(lanes.At(lanes.Arg("flip"), 0))
	assign("", k, func(at place) reg.VecVirtual {
		v := build.YMM()
		build.VANDPS(at(x), keep, v)
		build.VXORPS(flip, v, v)
		return v
	})
}

func squareRoot() {
	declare("sqrtAVX2", "func(kind, bytes int, dst, x *byte)", "takes square roots, for a real kind.")
	lanes.ForKinds(lanes.Kinds()[:2], func(prefix string, k lanes.Kind) {
		x := lanes.Arg("x")
		assign(prefix, k, func(at place) reg.VecVirtual {
			v := build.YMM()
			lanes.Pick(k, build.VSQRTPS, build.VSQRTPD)(at(x), v)
			return v
		})
	})
}

func multiAXPY() {
	declare("multiAXPYAVX", "func(kind, bytes, count int, dst, a *byte, xs *[4]*byte)", "adds a[j]·xs[j] to dst for each j < count.")
	lanes.ForKinds(lanes.AndWide(), func(prefix string, k lanes.Kind) {
		lanes.Switch(prefix, "count", 1, sweepWidth, func(prefix string, count int) {
			dst, scalars, xs := lanes.Arg("dst"), lanes.Arg("a"), pointers(count)
			a := make([]coefficient, count)
			for j := range a {
				a[j] = loadCoefficient(k, lanes.At(scalars, j*k.Size))
			}
			assign(prefix, k, func(at place) reg.VecVirtual {
				sum := k.Load(at(dst))
				for j, x := range xs {
					prefetch(at(x))
					a[j].addTimes(sum, at(x))
				}
				return sum
			})
		})
	})
}
