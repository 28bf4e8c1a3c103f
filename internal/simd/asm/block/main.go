// Block generates the AVX2 kernel of the sparse product with a block. Its contract is in simd/block.go.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/tandem-linalg/tandem/internal/simd/asm/lanes"
)

const tileVectors = 4

func main() {
	build.TEXT("blockRowsAVX2", build.NOSPLIT,
		"func(kind, vectors, width, rows int, dst *byte, dstStride int, rowStart, colIndex *int32, values, x *byte, xStride int)")
	build.Pragma("noescape")
	build.Doc("blockRowsAVX2 is the kernel of BlockProducts. width, a multiple of that many vectors, and the strides are in bytes.")
	lanes.ForKinds(lanes.Kinds(), func(prefix string, k lanes.Kind) {
		lanes.Switch(prefix, "vectors", 1, tileVectors, func(prefix string, vectors int) { rows(prefix, k, vectors) })
	})
	build.Generate()
}

func rows(prefix string, k lanes.Kind, vectors int) {
	left, dst, rowStart := lanes.Arg("rows"), lanes.Arg("dst"), lanes.Arg("rowStart")
	colIndex, values, xStride, width := lanes.Arg("colIndex"), lanes.Arg("values"), lanes.Arg("xStride"), lanes.Arg("width")
	build.Label(prefix + "row")
	offset, x := build.GP64(), lanes.Arg("x")
	build.XORQ(offset, offset)
	lanes.While(prefix+"tile", offset, width, func() {
		for v, sum := range tile(prefix, k, vectors, rowStart, colIndex, values, x, xStride) {
			build.VMOVUPS(sum.Total(), lanes.At(dst, v*k.Bytes).Idx(offset, 1))
		}
		lanes.Advance(offset, vectors*k.Bytes)
		lanes.Advance(x, vectors*k.Bytes)
	})
	build.ADDQ(lanes.Arg("dstStride"), dst)
	lanes.Advance(rowStart, 4)
	build.DECQ(left)
	build.JNZ(operand.LabelRef(prefix + "row"))
	lanes.Return()
}

// tile sums one row's entries times some vectors of the rows of x that they name.
func tile(prefix string, k lanes.Kind, vectors int, rowStart, colIndex, values, x, xStride reg.Register) []lanes.Sum {
	entry, end, sums := build.GP64(), build.GP64(), k.Sums(vectors)
	build.MOVL(lanes.At(rowStart, 0), entry.As32())
	build.MOVL(lanes.At(rowStart, 4), end.As32())
	lanes.While(prefix+"entry", entry, end, func() {
		row, at := build.GP64(), entry
		if k.Size == 16 {
			at = build.GP64()
			build.LEAQ(lanes.At(entry, 0).Idx(entry, 1), at)
		}
		factor := k.Factor(k.Broadcast(lanes.At(values, 0).Idx(at, uint8(min(k.Size, 8)))))
		build.MOVL(lanes.At(colIndex, 0).Idx(entry, 4), row.As32())
		build.IMULQ(xStride, row)
		build.ADDQ(x, row)
		for v, sum := range sums {
			sum.Add(factor, lanes.At(row, v*k.Bytes))
		}
		build.INCQ(entry)
	})
	return sums
}
