package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tandem-linalg/tandem/internal/simd/asm/lanes"
)

// accumulators is the number of independent sums that keeps the arithmetic units busy.
const accumulators = 8

// The values of the parameter op of reduceAVX2.
const (
	sum = iota
	sumSquares
	sumAbs
	maxAbs
	reductions
)

// widen reads a vector's worth of doubles.
func widen(k lanes.Kind, m operand.Mem) reg.VecVirtual {
	v := k.Vector()
	lanes.Pick(k, build.VCVTPS2PD, build.VMOVUPD)(m, v)
	return v
}

// storePair merges vs with op into one result for the even lanes and one for the odd lanes.
func storePair(m operand.Mem, vs []reg.VecVirtual, op func(...operand.Op)) {
	for n := len(vs) / 2; n > 0; n /= 2 {
		for i := range n {
			op(vs[n+i], vs[i], vs[i])
		}
	}
	build.VMOVUPD(lanes.Fold(vs[0], op), m)
}

func multiDot() {
	declare("multiDotAVX", "func(kind, bytes, count int, out *[4][4]float64, xs *[4]*byte, y *byte)",
		"sets out[j] to Σ re·re, Σ im·im, Σ re·im and Σ im·re over xs[j] and y, for each j < count.\n"+
			"// A real kind sets the first two, to the sums over the even and the odd elements.")
	lanes.ForKinds(lanes.AndWide(), func(prefix string, k lanes.Kind) {
		lanes.Switch(prefix, "count", 1, sweepWidth, func(prefix string, count int) { dots(prefix, k, count) })
	})
}

func dots(prefix string, k lanes.Kind, count int) {
	xs, y, double := pointers(count), lanes.Arg("y"), k.Double()
	parts, step := k.Size/k.Part().Size, double.Lanes()*k.Part().Size
	copies := accumulators / (count * parts)
	straight, crossed := make([][]reg.VecVirtual, count), make([][]reg.VecVirtual, count)
	for j := range xs {
		straight[j], crossed[j] = k.Zeros(copies), k.Zeros(copies*(parts-1))
	}
	sweep(prefix, step, max(copies, lanes.Line/step), func(at place, c int) {
		v := widen(k, at(y))
		var swapped reg.VecVirtual
		if k.Complex {
			swapped = double.Swap(v)
		}
		for j, x := range xs {
			if count > 1 {
				prefetch(at(x))
			}
			u := widen(k, at(x))
			double.MulAdd(straight[j][c%copies], u, v)
			if k.Complex {
				double.MulAdd(crossed[j][c%copies], u, swapped)
			}
		}
	})
	out := lanes.Arg("out")
	for j := range xs {
		storePair(lanes.At(out, 32*j), straight[j], build.VADDPD)
		if k.Complex {
			storePair(lanes.At(out, 32*j+16), crossed[j], build.VADDPD)
		}
	}
	lanes.Return()
}

func reduce() {
	magnitude := build.ConstData("magnitude", operand.U64(math.MaxInt64))
	declare("reduceAVX2", "func(kind, bytes, op int, out *[2]float64, x *byte)",
		"reduces the even and the odd reals of x apart.\n"+
			"// The moduli of a complex kind stand in both places, and are taken with no care for range. Their maximum is squared.")
	lanes.ForKinds(lanes.Kinds(), func(prefix string, k lanes.Kind) {
		lanes.Switch(prefix, "op", 0, reductions, func(prefix string, op int) { reduction(prefix, k, op, magnitude) })
	})
}

func reduction(prefix string, k lanes.Kind, op int, magnitude operand.Mem) {
	x, double := lanes.Arg("x"), k.Double()
	results, merge := k.Zeros(accumulators), build.VADDPD
	var unsigned, nan reg.VecVirtual
	absolute := op == sumAbs || op == maxAbs
	if absolute && !k.Complex {
		unsigned = double.Broadcast(magnitude)
	}
	if op == maxAbs {
		merge, nan = build.VMAXPD, k.Zero()
	}
	sweep(prefix, 4*k.Part().Size, accumulators, func(at place, c int) {
		v := widen(k, at(x))
		if unsigned != nil {
			build.VANDPD(unsigned, v, v)
		} else if absolute {
			build.VMULPD(v, v, v)
			build.VADDPD(double.Swap(v), v, v)
		}
		if k.Complex && op == sumAbs {
			build.VSQRTPD(v, v)
		}
		if nan != nil {
			double.NoteNaN(nan, v)
		}
		if op == sumSquares {
			double.MulAdd(results[c], v, v)
		} else {
			merge(v, results[c], results[c])
		}
	})
	out := lanes.At(lanes.Arg("out"), 0)
	storePair(out, results, merge)
	if nan != nil {
		build.Comment("A lane with every bit set is a NaN.")
		build.VORPD(lanes.Fold(nan, build.VORPD), results[0].AsX(), results[0].AsX())
		build.VMOVUPD(results[0].AsX(), out)
	}
	lanes.Return()
}
