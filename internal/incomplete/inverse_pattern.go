package incomplete

import (
	_ "embed"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed inverse_pattern.cu
var inversePatternKernels string

const eventInversePattern = "PCFSAIPattern"

// InverseRow is the most entries in a row of an approximate inverse's factor: one for each lane of a warp.
const InverseRow = warp

// weights is a pattern with the strength of each coupling.
type weights = csr.Matrix[float32]

// inversePattern returns the lower triangle of a power of a's strong couplings, and the length of its
// longest row. Each factor of the power is cut to the strongest entries that a row may hold, so hubs make
// nothing dense.
func inversePattern[T num.Number](w *work.Work, a *csr.Matrix[T], power int, filter float64) (p csr.Pattern, longest int) {
	graph := a.Pattern
	if flaws := survey(w, graph, true); flaws.unsymmetric || flaws.lacksDiagonal {
		graph = unite(w, nil, flaws.unsymmetric, graph)
	}
	all := weigh(w, graph, a)
	lower, longest := strongest(w, all, true, filter)
	if power == 1 {
		return lower.Pattern, longest
	}
	step, _ := strongest(w, all, false, filter)
	for k := 1; k < power && w.Err() == nil; k++ {
		reach, err := csr.Times(lower, step)
		if w.Fail(err); err != nil {
			break
		}
		w.Own(reach.Start, reach.Index, reach.Values)
		before := lower
		lower, longest = strongest(w, reach, true, 0)
		work.Free(reach.Start, reach.Index, reach.Values, before.Start, before.Index, before.Values)
	}
	return lower.Pattern, longest
}

// weigh gives each entry of p the weight max(|aᵢⱼ|, |aⱼᵢ|)/√|aᵢᵢaⱼⱼ|, or 1 if that is more or is no number.
func weigh[T num.Number](w *work.Work, p csr.Pattern, a *csr.Matrix[T]) *weights {
	roots, result := work.NewArray[float64](w, p.Rows), &weights{Pattern: p, Values: work.NewArray[float32](w, p.Nonzeros()), Side: w.Side()}
	defer work.Free(roots)
	w.Each(p.Rows, work.Step(eventInversePattern, work.Kernel[T](inversePatternKernels, "diagonal_roots"), func(h device.Host, lo, hi int) {
		m, roots := a.On(h), roots.On(h)
		for i := int32(lo); i < int32(hi); i++ {
			roots[i] = math.Sqrt(num.Abs(work.Entry(m, i, i)))
		}
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.Out(roots))
	w.EachRow(p, work.Step(eventInversePattern, work.Kernel[T](inversePatternKernels, "weigh"), func(h device.Host, lo, hi int) {
		m, to, roots := a.On(h), result.On(h), roots.On(h)
		for i := int32(lo); i < int32(hi); i++ {
			columns, values := work.Row(to, int(i))
			for k, j := range columns {
				values[k] = 1
				if weight := max(num.Abs(work.Entry(m, i, j)), num.Abs(work.Entry(m, j, i))) / roots[i] / roots[j]; weight < 1 && j != i {
					values[k] = float32(weight)
				}
			}
		}
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.In(roots), work.Out(result.Values))
	return result
}

// strongest keeps each row's diagonal, and the heaviest of its other entries that weigh at least floor.
// If lower is set, those come before the diagonal.
func strongest(w *work.Work, from *weights, lower bool, floor float64) (kept *weights, longest int) {
	// key orders the entries of row i, all differently. It is negative for one that does not compete.
	key := func(i int, j int32, weight float32) int64 {
		switch {
		case int(j) == i:
			return math.MaxInt64
		case lower && int(j) > i || float64(weight) < floor:
			return -1
		}
		return int64(work.Rank(float64(weight)))<<32 | int64(j)
	}
	n := from.Rows
	lengths, least, most := work.NewArray[int32](w, n+1), work.NewArray[int64](w, n), work.NewArray[int32](w, 1)
	defer work.Free(least)
	w.Each(n, work.Step(eventInversePattern, work.GraphKernel(inversePatternKernels, "find_least_keys"), func(h device.Host, lo, hi int) {
		m, lengths, least := from.On(h), lengths.On(h), least.On(h)
		var keys []int64
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			keys = keys[:0]
			for k, j := range columns {
				if key := key(i, j, values[k]); key >= 0 {
					keys = append(keys, key)
				}
			}
			if lengths[i], least[i] = int32(min(len(keys), InverseRow)), 0; len(keys) > InverseRow {
				slices.Sort(keys)
				least[i] = keys[len(keys)-InverseRow]
			}
		}
		work.Raise(&most.On(h)[0], slices.Max(lengths[lo:hi]))
	}), work.In(from.Start), work.In(from.Index), work.In(from.Values), work.Flag(lower), work.Float(floor), work.Out(lengths), work.Out(least), work.InOut(most))

	kept = &weights{Pattern: w.NewPattern(n, lengths), Side: w.Side()}
	kept.Values = work.NewArray[float32](w, kept.Nonzeros())
	w.Each(n, work.Step(eventInversePattern, work.GraphKernel(inversePatternKernels, "keep_strongest"), func(h device.Host, lo, hi int) {
		m, to, least := from.On(h), kept.On(h), least.On(h)
		for i, at := lo, to.RowStart[lo]; i < hi; i++ {
			columns, values := work.Row(m, i)
			for k, j := range columns {
				if key(i, j, values[k]) >= least[i] {
					to.ColIndex[at], to.Values[at], at = j, values[k], at+1
				}
			}
		}
	}), work.In(from.Start), work.In(from.Index), work.In(from.Values), work.Flag(lower), work.Float(floor), work.In(least),
		work.In(kept.Start), work.Out(kept.Index), work.Out(kept.Values))
	return kept, int(w.Read(most)[0])
}
