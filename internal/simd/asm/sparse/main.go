// Sparse generates the kernels of the sparse product. Their contracts are in simd/sparse.go.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tandem-linalg/tandem/internal/simd/asm/lanes"
)

const (
	maxHeight    = 4 // rows that share one index
	stripVectors = 4 // vectors in a strip of a stencil

	// How many bytes ahead the values are prefetched when they are one stream, and when they are
	// one for each diagonal.
	streamAhead   = 2048
	diagonalAhead = 512
)

func main() {
	masks := build.GLOBL("leadingLanes", build.RODATA|build.NOPTR)
	for i := range 8 {
		build.DATA(8*i, operand.I64(i/4-1))
	}
	rows(masks)
	largestRowSum(masks)
	substitution(masks)
	slices()
	diagonals()
	build.Generate()
}

func declare(name, signature, wrapper string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(name + " is the kernel of " + wrapper + ".")
}

// loadIndex reads an unsigned index of 2, 4 or 8 bytes.
func loadIndex(m operand.Mem, size int) reg.GPVirtual {
	i := build.GP64()
	switch size {
	case 2:
		build.MOVWLZX(m, i.As32())
	case 4:
		build.MOVL(m, i.As32())
	default:
		build.MOVQ(m, i)
	}
	return i
}

// element addresses array[i]. It spends i.
func element(k lanes.Kind, array, i reg.Register) operand.Mem {
	if k.Size == 16 {
		build.ADDQ(i, i)
	}
	return lanes.At(array, 0).Idx(i, uint8(min(k.Size, 8)))
}

// forIndices calls use with each of a vector's worth of consecutive indices. Loads are what limits
// the kernels, so it reads several indices at once and shifts them apart.
func forIndices(k lanes.Kind, indices operand.Mem, size int, use func(lane int, i reg.Register)) {
	perLoad := min(k.Lanes(), 8/size)
	for first := 0; first < k.Lanes(); first += perLoad {
		packed := loadIndex(indices.Offset(first*size), perLoad*size)
		for lane := first; lane < first+perLoad-1; lane++ {
			i := build.GP64()
			if size == 2 {
				build.MOVWLZX(packed.As16(), i.As32())
			} else {
				build.MOVL(packed.As32(), i.As32())
			}
			build.SHRQ(operand.U8(8*size), packed)
			use(lane, i)
		}
		use(first+perLoad-1, packed)
	}
}

// gather reads a vector of x with broadcasts and blends, since the gather instruction is microcoded
// on many processors.
func gather(k lanes.Kind, x reg.Register, indices operand.Mem, indexSize int) (v reg.VecVirtual) {
	forIndices(k, indices, indexSize, func(lane int, i reg.Register) {
		next := k.Broadcast(element(k, x, i))
		if words := k.Size / 4; lane == 0 {
			v = next
		} else {
			build.VBLENDPS(operand.U8((1<<words-1)<<(lane*words)), next, v, v)
		}
	})
	return v
}

// storeLane writes one element of a half vector.
func storeLane(k lanes.Kind, half reg.Register, lane int, m operand.Mem) {
	switch {
	case k.Size == 16:
		build.VMOVUPS(half, m)
	case k.Size == 8 && lane == 0:
		build.VMOVSD(half, m)
	case k.Size == 8:
		build.VMOVHPD(half, m)
	case lane == 0:
		build.VMOVSS(half, m)
	default:
		build.VEXTRACTPS(operand.U8(lane), half, m)
	}
}

// returnAny ends a function whose result says whether any lane of flags is set.
func returnAny(flags reg.VecVirtual) {
	set := build.GP8()
	folded := lanes.Fold(flags, build.VORPS)
	build.VPTEST(folded, folded)
	build.SETNE(set)
	build.Store(set, build.ReturnIndex(0))
	lanes.Return()
}

// eachRow emits a loop that hands store the product of each row with x. It takes a row a vector at a
// time. Its last vector runs on into the next row and is masked, so that rows of similar lengths take
// the same branches.
func eachRow(prefix string, k lanes.Kind, masks operand.Mem, x reg.GPVirtual, store func(product reg.Register)) {
	left, rowStart := lanes.Arg("rows"), lanes.Arg("rowStart")
	colIndex, values, mask := lanes.Arg("colIndex"), lanes.Arg("values"), build.GP64()
	build.LEAQ(masks, mask)

	build.Label(prefix + "row")
	at, last := loadIndex(lanes.At(rowStart, 0), 4), loadIndex(lanes.At(rowStart, 4), 4)
	lanes.Advance(last, -k.Lanes())
	sum, indices := k.Sums(1)[0], lanes.At(colIndex, 0).Idx(at, 4)
	entries := func() operand.Mem {
		m := lanes.At(values, 0).Idx(at, uint8(min(k.Size, 8)))
		if k.Size == 16 {
			m.Base = build.GP64()
			build.LEAQ(lanes.At(values, 0).Idx(at, 8), m.Base)
		}
		build.PREFETCHT0(m.Offset(streamAhead))
		return m
	}
	lanes.While(prefix+"whole", at, last, func() {
		sum.Add(k.Factor(gather(k, x, indices, 4)), entries())
		lanes.Advance(at, k.Lanes())
	})
	build.PREFETCHT0(indices.Offset(streamAhead / 2))
	xs, vs := gather(k, x, indices, 4), k.Load(entries())
	build.SUBQ(last, at)
	inRow := k.Load(element(k, mask, at))
	build.VANDPS(inRow, xs, xs)
	build.VANDPS(inRow, vs, vs)
	sum.Add(k.Factor(xs), vs)

	store(addLanes(k, sum.Total()))
	lanes.Advance(rowStart, 4)
	build.DECQ(left)
	build.JNE(operand.LabelRef(prefix + "row"))
	lanes.Return()
}

// eachShortRow is eachRow for a real kind, an entry at a time.
func eachShortRow(prefix string, k lanes.Kind, _ operand.Mem, x reg.GPVirtual, store func(product reg.Register)) {
	left, rowStart, colIndex, values := lanes.Arg("rows"), lanes.Arg("rowStart"), lanes.Arg("colIndex"), lanes.Arg("values")
	at := loadIndex(lanes.At(rowStart, 0), 4)

	build.Label(prefix + "row")
	end, sum := loadIndex(lanes.At(rowStart, 4), 4), k.Zero().AsX()
	entry, index := lanes.At(values, 0).Idx(at, uint8(k.Size)), lanes.At(colIndex, 0).Idx(at, 4)
	build.PREFETCHT0(entry.Offset(streamAhead))
	build.PREFETCHT0(index.Offset(streamAhead / 2))
	lanes.While(prefix+"entry", at, end, func() {
		v := build.XMM()
		lanes.Pick(k, build.VMOVSS, build.VMOVSD)(entry, v)
		lanes.Pick(k, build.VFMADD231SS, build.VFMADD231SD)(element(k, x, loadIndex(index, 4)), v, sum)
		lanes.Advance(at, 1)
	})
	store(sum)
	lanes.Advance(rowStart, 4)
	build.DECQ(left)
	build.JNE(operand.LabelRef(prefix + "row"))
	lanes.Return()
}

func rows(masks operand.Mem) {
	declare("rowsAVX2", "func(kind, rows int, dst *byte, rowStart, colIndex *int32, values, x *byte)", "RowProducts")
	lanes.ForKinds(lanes.Kinds(), func(prefix string, k lanes.Kind) {
		dst := lanes.Arg("dst")
		eachRow(prefix, k, masks, lanes.Arg("x"), func(product reg.Register) {
			storeLane(k, product, 0, lanes.At(dst, 0))
			lanes.Advance(dst, k.Size)
		})
	})
}

// largestRowSum masks a row's last vector as eachRow does. Sums have no sign, so their bits are in their order, with NaN last.
func largestRowSum(masks operand.Mem) {
	declare("largestRowSumAVX2", "func(rows int, rowStart *int32, values *float64) (bits uint64)", "LargestRowSum")
	k, left, rowStart, values := lanes.Kinds()[1], lanes.Arg("rows"), lanes.Arg("rowStart"), lanes.Arg("values")
	mask, largest, unsigned := build.GP64(), build.GP64(), k.Zero()
	build.LEAQ(masks, mask)
	build.XORQ(largest, largest)
	build.VPCMPEQD(unsigned, unsigned, unsigned)
	build.VPSRLQ(operand.U8(1), unsigned, unsigned)

	build.Label("row")
	at, last, sum, bits := loadIndex(lanes.At(rowStart, 0), 4), loadIndex(lanes.At(rowStart, 4), 4), k.Zero(), build.GP64()
	lanes.Advance(last, -k.Lanes())
	moduli := func() reg.VecVirtual {
		v := k.Vector()
		build.PREFETCHT0(element(k, values, at).Offset(streamAhead))
		build.VANDPS(element(k, values, at), unsigned, v)
		return v
	}
	lanes.While("whole", at, last, func() {
		build.VADDPD(moduli(), sum, sum)
		lanes.Advance(at, k.Lanes())
	})
	rest := moduli()
	build.SUBQ(last, at)
	build.VANDPS(element(k, mask, at), rest, rest)
	build.VADDPD(rest, sum, sum)
	build.VMOVQ(addLanes(k, sum), bits)
	build.CMPQ(bits, largest)
	build.CMOVQHI(bits, largest)
	lanes.Advance(rowStart, 4)
	build.DECQ(left)
	build.JNE(operand.LabelRef("row"))
	build.Store(largest, build.ReturnIndex(0))
	lanes.Return()
}

func substitution(masks operand.Mem) {
	declare("substituteAVX2", "func(kind, variant, rows int, order, rowStart, colIndex *int32, values, reciprocals, x, b *byte)", "Substitute")
	lanes.ForKinds(lanes.Kinds()[:2], func(prefix string, k lanes.Kind) {
		lanes.Switch(prefix, "variant", 0, 4, func(prefix string, variant int) {
			order, reciprocals, x, b := lanes.Arg("order"), lanes.Arg("reciprocals"), lanes.Arg("x"), lanes.Arg("b")
			scaled, loop := variant&1, eachRow
			if variant&2 != 0 {
				loop = eachShortRow
			}
			loop(prefix, k, masks, x, func(product reg.Register) {
				i, result := loadIndex(lanes.At(order, 0), 4), build.XMM()
				build.PREFETCHT0(lanes.At(order, streamAhead/4))
				lanes.Pick(k, build.VMOVSS, build.VMOVSD)(element(k, b, i), result)
				lanes.Pick(k, build.VSUBSS, build.VSUBSD)(product, result, result)
				if scaled == 1 {
					lanes.Pick(k, build.VMULSS, build.VMULSD)(lanes.At(reciprocals, 0), result, result)
					lanes.Advance(reciprocals, k.Size)
				}
				storeLane(k, result, 0, element(k, x, i))
				lanes.Advance(order, 4)
			})
		})
	})
}

// addLanes leaves the sum of the elements of v in the first one.
func addLanes(k lanes.Kind, v reg.VecVirtual) reg.Register {
	add := lanes.Pick(k, build.VADDPS, build.VADDPD)
	sum, other := lanes.Fold(v, add), build.XMM()
	if k.Size <= 8 {
		build.VUNPCKHPD(sum, sum, other)
		add(other, sum, sum)
	}
	if k.Size == 4 {
		build.VMOVSHDUP(sum, other)
		add(other, sum, sum)
	}
	return sum
}

func slices() {
	declare("slicesAVX2", "func(kind, height, wide, count int, dst *byte, stream *uint16, values, x *byte) (nan bool)", "SliceProducts")
	lanes.ForKinds(lanes.Kinds(), func(prefix string, k lanes.Kind) {
		lanes.Switch(prefix, "height", 1, maxHeight, func(prefix string, height int) {
			lanes.Switch(prefix, "wide", 0, 2, func(prefix string, wide int) { sliceRun(prefix, k, height, 2<<wide) })
		})
	})
}

func sliceRun(prefix string, k lanes.Kind, height, indexSize int) {
	left, dst, stream := lanes.Arg("count"), lanes.Arg("dst"), lanes.Arg("stream")
	values, x, nan := lanes.Arg("values"), lanes.Arg("x"), k.Zero()

	build.Label(prefix + "slice")
	header, last := build.GP64(), loadIndex(lanes.At(stream, 0), 2)
	build.MOVQ(stream, header)
	lanes.Advance(stream, 2*(1+k.Lanes()))
	columnBytes := indexSize * k.Lanes()
	build.IMUL3Q(operand.U8(columnBytes), last, last)
	build.LEAQ(lanes.At(stream, -columnBytes).Idx(last, 1), last)
	sums := k.Sums(height)
	columns := func(n int) {
		build.PREFETCHT0(lanes.At(stream, streamAhead/2))
		for line := 0; line < n*height*k.Bytes; line += lanes.Line {
			build.PREFETCHT0(lanes.At(values, streamAhead+line))
		}
		for c := range n {
			xs := k.Factor(gather(k, x, lanes.At(stream, c*columnBytes), indexSize))
			for r, sum := range sums {
				sum.Add(xs, lanes.At(values, (c*height+r)*k.Bytes))
			}
		}
		lanes.Advance(values, n*height*k.Bytes)
		lanes.Advance(stream, n*columnBytes)
	}
	lanes.While(prefix+"pair", stream, last, func() { columns(2) })
	build.JNE(operand.LabelRef(prefix + "store")) // the loop's last comparison: is one column left?
	columns(1)

	build.Label(prefix + "store")
	halves := make([][2]reg.Register, height)
	for r, sum := range sums {
		total, upper := sum.Total(), build.XMM()
		k.NoteNaN(nan, total)
		build.VEXTRACTF128(operand.U8(1), total, upper)
		halves[r] = [2]reg.Register{total.AsX(), upper}
	}
	forIndices(k, lanes.At(header, 2), 2, func(lane int, row reg.Register) {
		first, perHalf := element(k, dst, row), k.Lanes()/2
		for r, half := range halves {
			storeLane(k, half[lane/perHalf], lane%perHalf, first.Offset(r*k.Size))
		}
	})
	build.DECQ(left)
	build.JNE(operand.LabelRef(prefix + "slice"))
	returnAny(nan)
}

// The layout of simd.Diagonal.
const (
	diagonalColumn = 8 * iota
	diagonalValues
	diagonalSteps
	diagonalSize
)

// unless jumps to a label if a parameter is false.
func unless(param, label string) {
	build.CMPB(build.Load(build.Param(param), build.GP8()), operand.U8(0))
	build.JEQ(operand.LabelRef(label))
}

func diagonals() {
	declare("diagonalsAVX", "func(kind, strips, lo int, add, stepped bool, mirrored, stored []byte, dst, values, x *byte, steps *int8) (nan bool)", "StencilProducts")
	lanes.ForKinds(lanes.AndWide(), func(prefix string, k lanes.Kind) {
		left, dst, values, x := lanes.Arg("strips"), lanes.Arg("dst"), lanes.Arg("values"), lanes.Arg("x")
		steps, nan, stepsPerVector := lanes.Arg("steps"), k.Zero(), k.Part().Lanes()
		for _, pointer := range []reg.GPVirtual{values, x} {
			build.LEAQ(element(k, pointer, lanes.Arg("lo")), pointer)
		}
		build.LEAQ(lanes.At(steps, 0).Idx(lanes.Arg("lo"), uint8(k.Size/k.Part().Size)), steps)

		build.Label(prefix + "strip")
		diagonal, sums := build.GP64(), k.Sums(stripVectors)
		forDiagonals := func(label, list string, body func()) {
			build.Load(build.Param(list).Base(), diagonal)
			end := build.Load(build.Param(list).Len(), build.GP64())
			build.ADDQ(diagonal, end)
			lanes.While(prefix+label, diagonal, end, func() {
				body()
				lanes.Advance(diagonal, diagonalSize)
			})
		}
		follow := func(field int, k lanes.Kind, array reg.Register) operand.Mem {
			i := build.GP64()
			build.MOVQ(lanes.At(diagonal, field), i)
			build.LEAQ(element(k, array, i), i)
			return lanes.At(i, 0)
		}
		stepped := func() {
			xs, vs, ss := follow(diagonalColumn, k, x), follow(diagonalValues, k, values), follow(diagonalSteps, lanes.Kind{Size: 1}, steps)
			build.PREFETCHT0(ss.Offset(diagonalAhead / 2))
			for i, sum := range sums {
				v := k.Vector()
				lanes.Pick(k, build.VPMOVSXBD, build.VPMOVSXBQ)(ss.Offset(i*stepsPerVector), v)
				lanes.Pick(k, build.VPADDD, build.VPADDQ)(vs.Offset(i*k.Bytes), v, v)
				sum.Add(k.Factor(v), xs.Offset(i*k.Bytes))
			}
		}
		plain := func() {
			xs, vs := follow(diagonalColumn, k, x), follow(diagonalValues, k, values)
			for i, sum := range sums {
				if i*k.Bytes%lanes.Line == 0 {
					build.PREFETCHT0(vs.Offset(diagonalAhead + i*k.Bytes))
				}
				sum.Add(k.Factor(k.Load(vs.Offset(i*k.Bytes))), xs.Offset(i*k.Bytes))
			}
		}
		unless("stepped", prefix+"exact")
		forDiagonals("stepped", "mirrored", stepped)
		build.JMP(operand.LabelRef(prefix + "rest"))
		build.Label(prefix + "exact")
		forDiagonals("twins", "mirrored", plain)
		build.Label(prefix + "rest")
		forDiagonals("stored", "stored", plain)
		totals := make([]reg.VecVirtual, len(sums))
		for i, sum := range sums {
			totals[i] = sum.Total()
		}
		unless("add", prefix+"store")
		for i, total := range totals {
			lanes.Pick(k, build.VADDPS, build.VADDPD)(lanes.At(dst, i*k.Bytes), total, total)
		}
		build.Label(prefix + "store")
		for i, total := range totals {
			k.NoteNaN(nan, total)
			build.VMOVUPS(total, lanes.At(dst, i*k.Bytes))
		}
		for _, pointer := range []reg.GPVirtual{dst, values, x} {
			lanes.Advance(pointer, stripVectors*k.Bytes)
		}
		lanes.Advance(steps, stripVectors*stepsPerVector)
		build.DECQ(left)
		build.JNE(operand.LabelRef(prefix + "strip"))
		returnAny(nan)
	})
}
