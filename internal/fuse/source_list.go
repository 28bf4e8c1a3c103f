package fuse

import "bytes"

// listed writes a MultiAXPY or a MultiDot. Neighbours that have the same list share one loop over it.
func (k *Kernel) listed(op *Op, index int) {
	const loopEnd = "    });\n"
	padded := paddedLength(op.List)
	if index > 0 && op.sharesList(&k.pass.Ops[index-1]) {
		k.loop = bytes.TrimSuffix(k.loop, []byte(loopEnd))
	} else {
		k.list = k.word(uint64(len(op.List)))
		for _, s := range op.List {
			k.word(s.address())
		}
		k.words = append(k.words, make([]uint64, padded-len(op.List))...)
		k.loop.typed(op.Kind, "    each_listed<$T, #>(w + #, i, [&](int j, $T x) {\n", padded, k.list)
	}

	if op.Code == MultiAXPY {
		k.before.typed(op.Kind, "  const $T* factors# = stage_factors<$T, #, #>(w + #, scalars(w[#]), ", index, padded, index, k.list, k.scalarWord(op.Scalars))
		k.expression(&k.before, op.A, op.Kind)
		k.before.line(");")
		k.loop.line("      e.v#[u] += factors#[j] * x;", k.vector(op.Dst, op.Kind), index)
	} else {
		k.loop.line("      accumulate(sums + # + # * j, conj(widen(x)) * widen(e.v#[u]));", k.nextSum, op.Kind.Parts(), k.vector(op.Y, op.Kind))
		k.after.typed(op.Kind, "  store_listed<$S>(scalars(w[#]), w + #, totals + #);\n", k.scalarWord(op.Scalars), k.list, k.nextSum)
		k.nextSum += op.columns()
	}
	k.loop.put(loopEnd)
}
