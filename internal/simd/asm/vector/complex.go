package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tandem-linalg/tandem/internal/simd/asm/lanes"
)

// A scaling finds the powers of two that keep the squares of complex numbers in range.
type scaling struct {
	kind                  lanes.Kind
	exponent, least, most reg.VecVirtual
}

// exponents returns a function that loads the constants of a scaling.
func exponents() func(lanes.Kind) scaling {
	table := build.GLOBL("exponents", build.RODATA|build.NOPTR)
	for i, bits := range []uint64{0x7f800000, 0x00800000, 0x7e800000, 0x7ff << 52, 1 << 52, 0x7fd << 52} {
		build.DATA(8*i, operand.U64(bits))
	}
	return func(k lanes.Kind) scaling {
		constant := func(i int) reg.VecVirtual { return k.Part().Broadcast(table.Offset(8 * (i + lanes.Pick(k, 0, 3)))) }
		return scaling{k, constant(0), constant(1), constant(2)}
	}
}

// of returns the power of two below each number's larger part, and its reciprocal. Both are normal.
func (s scaling) of(z reg.VecVirtual) (power, reciprocal reg.VecVirtual) {
	k := s.kind
	power, reciprocal = k.Vector(), k.Vector()
	larger, subtract := lanes.Pick(k, build.VMAXPS, build.VMAXPD), lanes.Pick(k, build.VPSUBD, build.VPSUBQ)
	build.VANDPS(s.exponent, z, power)
	larger(k.Swap(power), power, power)
	larger(s.least, power, power)
	lanes.Pick(k, build.VMINPS, build.VMINPD)(s.most, power, power)
	subtract(power, s.exponent, reciprocal)
	subtract(s.least, reciprocal, reciprocal)
	return power, reciprocal
}

// squares returns |z|² in both parts.
func squares(k lanes.Kind, z reg.VecVirtual) reg.VecVirtual {
	v := k.Vector()
	lanes.Pick(k, build.VMULPS, build.VMULPD)(z, z, v)
	lanes.Pick(k, build.VADDPS, build.VADDPD)(k.Swap(v), v, v)
	return v
}

func divideComplex(load func(lanes.Kind) scaling) {
	declare("quotientsAVX2", "func(kind, bytes int, dst, x, y *byte) (done int)",
		"divides x by y, for the complex kinds from 0. It stops before a vector with a quotient that is not finite.")
	lanes.ForKinds(lanes.Kinds()[2:], func(prefix string, k lanes.Kind) {
		dst, x, y, s, mul := lanes.Arg("dst"), lanes.Arg("x"), lanes.Arg("y"), load(k), lanes.Pick(k, build.VMULPS, build.VMULPD)
		done := sweep(prefix, k.Bytes, 1, func(at place, _ int) {
			v, divisor := k.Load(at(x)), k.Load(at(y))
			_, reciprocal := s.of(divisor)
			mul(reciprocal, divisor, divisor)
			re, im := k.Split(divisor)
			mul(k.Swap(v), im, im)
			mul(v, re, re)
			lanes.Pick(k, build.VSUBPS, build.VSUBPD)(im, k.Zero(), im)
			lanes.Pick(k, build.VADDSUBPS, build.VADDSUBPD)(im, re, v)
			lanes.Pick(k, build.VDIVPS, build.VDIVPD)(squares(k, divisor), v, v)
			mul(reciprocal, v, v)
			build.VANDPS(s.exponent, v, re)
			lanes.Pick(k, build.VPCMPEQD, build.VPCMPEQQ)(s.exponent, re, re)
			build.VPTEST(re, re)
			build.JNE(operand.LabelRef(prefix + "stop"))
			build.VMOVUPS(v, at(dst))
		})
		build.Label(prefix + "stop")
		build.Store(done, build.ReturnIndex(0))
		lanes.Return()
	})
}

func moduli(load func(lanes.Kind) scaling) {
	declare("moduliAVX2", "func(kind, bytes int, dst, x *byte)", "sets dst to the moduli of x, for the complex kinds from 0.")
	lanes.ForKinds(lanes.Kinds()[2:], func(prefix string, k lanes.Kind) {
		x, s, zero, mul := lanes.Arg("x"), load(k), k.Zero(), lanes.Pick(k, build.VMULPS, build.VMULPD)
		assign(prefix, k, func(at place) reg.VecVirtual {
			v := k.Load(at(x))
			power, reciprocal := s.of(v)
			mul(reciprocal, v, v)
			lanes.Pick(k, build.VSQRTPS, build.VSQRTPD)(squares(k, v), v)
			mul(power, v, v)
			build.VBLENDPS(operand.U8(lanes.Pick(k, 0b10101010, 0b11001100)), zero, v, v)
			return v
		})
	})
}
