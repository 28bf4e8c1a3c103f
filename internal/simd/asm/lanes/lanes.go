// Package lanes lets a generator write a kernel once for all four scalar types in AVX2, and for the real ones in AVX-512.
package lanes

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Line is the size of a cache line.
const Line = 64

// A Kind is a scalar type of that Size, in vector registers of that many Bytes.
type Kind struct {
	Name            string
	Size, Bytes     int
	Single, Complex bool
}

// Kinds returns the scalar types in the order of num.Kind, the real ones first.
func Kinds() []Kind {
	return []Kind{{"float32", 4, 32, true, false}, {"float64", 8, 32, false, false}, {"complex64", 8, 32, true, true}, {"complex128", 16, 32, false, true}}
}

// AndWide returns [Kinds], and then the real ones in AVX-512.
func AndWide() []Kind {
	return append(Kinds(), Kind{"wide float32", 4, 64, true, false}, Kind{"wide float64", 8, 64, false, false})
}

// Vector returns a new register.
func (k Kind) Vector() reg.VecVirtual {
	if k.Bytes == 64 {
		return build.ZMM()
	}
	return build.YMM()
}

// Switch emits a body for each of n values of an integer parameter, counting from first. A body
// ends the function; it gets a prefix for its labels.
func Switch(prefix, param string, first, n int, body func(prefix string, value int)) {
	label := func(value int) string { return fmt.Sprintf("%s%s%d_", prefix, param, value) }
	selector := Arg(param)
	for value := first + 1; value < first+n; value++ {
		build.CMPQ(selector, operand.Imm(uint64(value)))
		build.JEQ(operand.LabelRef(label(value)))
	}
	for value := first; value < first+n; value++ {
		build.Label(label(value))
		body(label(value), value)
	}
}

// ForKinds emits a body for each of kinds, chosen by the parameter named kind.
func ForKinds(kinds []Kind, body func(prefix string, k Kind)) {
	Switch("", "kind", 0, len(kinds), func(prefix string, i int) {
		build.Comment(kinds[i].Name)
		body(prefix, kinds[i])
	})
}

// While emits a loop that runs body as long as a < b.
func While(label string, a, b operand.Op, body func()) {
	build.CMPQ(a, b)
	build.JGE(operand.LabelRef(label + "_end"))
	build.Label(label)
	body()
	build.CMPQ(a, b)
	build.JLT(operand.LabelRef(label))
	build.Label(label + "_end")
}

// Return ends a function that has used the upper halves of the vector registers.
func Return() {
	build.VZEROUPPER()
	build.RET()
}

// Arg loads a parameter of pointer size.
func Arg(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name), r)
	return r
}

// At addresses the byte at an offset from a pointer.
func At(pointer reg.Register, offset int) operand.Mem {
	return operand.Mem{Base: pointer, Disp: offset}
}

// Advance adds a constant to a register.
func Advance(r reg.Register, by int) { build.ADDQ(operand.I32(by), r) }

// Zero returns a cleared vector.
func (k Kind) Zero() reg.VecVirtual {
	v := k.Vector()
	build.VXORPS(v, v, v)
	return v
}

// Zeros returns n cleared vectors.
func (k Kind) Zeros(n int) []reg.VecVirtual {
	vs := make([]reg.VecVirtual, n)
	for i := range vs {
		vs[i] = k.Zero()
	}
	return vs
}

// Load reads a vector.
func (k Kind) Load(m operand.Mem) reg.VecVirtual {
	v := k.Vector()
	build.VMOVUPS(m, v)
	return v
}

// Pick returns the instruction for the precision of k.
func Pick[F any](k Kind, single, double F) F {
	if k.Single {
		return single
	}
	return double
}

// Part returns the real type of the same precision.
func (k Kind) Part() Kind { return Kind{k.Name, Pick(k, 4, 8), k.Bytes, k.Single, false} }

// Double returns float64 in the same registers.
func (k Kind) Double() Kind { return Kind{k.Name, 8, k.Bytes, false, false} }

// Lanes returns the number of elements in a vector.
func (k Kind) Lanes() int { return k.Bytes / k.Size }

// Broadcast reads one element into every lane.
func (k Kind) Broadcast(m operand.Mem) reg.VecVirtual {
	v := k.Vector()
	switch k.Size {
	case 4:
		build.VBROADCASTSS(m, v)
	case 8:
		build.VBROADCASTSD(m, v)
	default:
		build.VBROADCASTF128(m, v)
	}
	return v
}

// MulAdd adds a·b to sum, part by part.
func (k Kind) MulAdd(sum reg.VecVirtual, a operand.Op, b reg.VecVirtual) {
	Pick(k, build.VFMADD231PS, build.VFMADD231PD)(a, b, sum)
}

// Swap exchanges real and imaginary parts.
func (k Kind) Swap(v operand.Op) reg.VecVirtual { return k.permute(v, 0b10_11_00_01, 0b0101) }

// Split returns the real parts of v and its imaginary parts, each twice in a row.
func (k Kind) Split(v operand.Op) (re, im reg.VecVirtual) {
	return k.permute(v, 0b10_10_00_00, 0b0000), k.permute(v, 0b11_11_01_01, 0b1111)
}

func (k Kind) permute(v operand.Op, single, double uint8) reg.VecVirtual {
	out := build.YMM()
	Pick(k, build.VPERMILPS, build.VPERMILPD)(operand.U8(Pick(k, single, double)), v, out)
	return out
}

// A Factor is one side of a product: a real vector, or the Split of a complex one.
type Factor []reg.VecVirtual

// Factor prepares v for use in products.
func (k Kind) Factor(v reg.VecVirtual) Factor {
	if !k.Complex {
		return Factor{v}
	}
	re, im := k.Split(v)
	return Factor{re, im}
}

// A Sum accumulates products lane by lane. A complex one keeps the products with the real and the
// imaginary parts of the factors apart until Total.
type Sum struct {
	kind  Kind
	parts []reg.VecVirtual
}

// Sums returns n cleared sums.
func (k Kind) Sums(n int) []Sum {
	sums := make([]Sum, n)
	for i := range sums {
		sums[i] = Sum{k, k.Zeros(k.Size / k.Part().Size)}
	}
	return sums
}

// Add adds f·v to s.
func (s Sum) Add(f Factor, v operand.Op) {
	if m, inMemory := v.(operand.Mem); inMemory && s.kind.Complex {
		v = s.kind.Load(m)
	}
	for i, part := range s.parts {
		s.kind.MulAdd(part, v, f[i])
	}
}

// Total returns the value of s, which is then spent.
func (s Sum) Total() reg.VecVirtual {
	if s.kind.Complex {
		Pick(s.kind, build.VADDSUBPS, build.VADDSUBPD)(s.kind.Swap(s.parts[1]), s.parts[0], s.parts[0])
	}
	return s.parts[0]
}

// Fold merges all of v into its first 16 bytes with op, and returns those.
func Fold(v reg.VecVirtual, op func(...operand.Op)) reg.Register {
	if v.Size() == 64 {
		half := build.YMM()
		build.VEXTRACTF64X4(operand.U8(1), v, half)
		op(half, v.AsY(), v.AsY())
	}
	upper := build.XMM()
	build.VEXTRACTF128(operand.U8(1), v.AsY(), upper)
	op(upper, v.AsX(), v.AsX())
	return v.AsX()
}

// NoteNaN sets the lanes of seen in which v is NaN.
func (k Kind) NoteNaN(seen, v reg.VecVirtual) {
	const unordered = 3
	found := k.Vector()
	if k.Bytes == 64 {
		mask := build.K()
		Pick(k, build.VCMPPS, build.VCMPPD)(operand.U8(unordered), v, v, mask)
		Pick(k, build.VPMOVM2D, build.VPMOVM2Q)(mask, found)
	} else {
		Pick(k, build.VCMPPS, build.VCMPPD)(operand.U8(unordered), v, v, found)
	}
	build.VORPS(found, seen, seen)
}
