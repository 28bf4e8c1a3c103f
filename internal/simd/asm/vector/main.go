// Vector generates the kernels on dense vectors.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tandem-linalg/tandem/internal/simd/asm/lanes"
)

const (
	// sweepWidth is the most vectors that one call of a multi-vector kernel takes.
	sweepWidth = 4
	// lookAhead is how many bytes ahead those kernels prefetch: a Krylov basis is seldom in cache.
	lookAhead = 512
)

func main() {
	fill()
	scale()
	combine()
	multiply()
	divide()
	scaled := exponents()
	divideComplex(scaled)
	moduli(scaled)
	maskBits()
	squareRoot()
	multiAXPY()
	multiDot()
	reduce()
	build.Generate()
}

func declare(name, signature, doc string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(name + " " + doc)
}

// A place addresses the current step of a sweep in any of its vectors.
type place func(vector reg.Register) operand.Mem

// sweep covers the number of bytes in the parameter of that name, a multiple of step. It emits
// copies c < unroll of body in the main loop, and one more for the remainder. It returns the offset.
func sweep(prefix string, step, unroll int, body func(at place, c int)) reg.Register {
	bytes, limit, i := lanes.Arg("bytes"), build.GP64(), build.GP64()
	build.XORQ(i, i)
	loop := func(label string, end reg.Register, copies int) {
		lanes.While(prefix+label, i, end, func() {
			for c := range copies {
				body(func(vector reg.Register) operand.Mem { return lanes.At(vector, c*step).Idx(i, 1) }, c)
			}
			lanes.Advance(i, copies*step)
		})
	}
	if unroll > 1 {
		build.LEAQ(lanes.At(bytes, step-unroll*step), limit)
		loop("unrolled", limit, unroll)
	}
	loop("rest", bytes, 1)
	return i
}

// pointers loads the first n entries of the array xs.
func pointers(n int) []reg.GPVirtual {
	array, xs := lanes.Arg("xs"), make([]reg.GPVirtual, n)
	for j := range xs {
		xs[j] = build.GP64()
		build.MOVQ(lanes.At(array, 8*j), xs[j])
	}
	return xs
}

// prefetch asks for the line that lies lookAhead past m, once for each line of a sweep.
func prefetch(m operand.Mem) {
	if m.Disp%lanes.Line == 0 {
		build.PREFETCHT0(m.Offset(lookAhead))
	}
}
