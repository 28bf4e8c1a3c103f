package incomplete

import (
	_ "embed"
	"math"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed pattern.cu
var patternKernels string

const eventPattern = "PCFactorPattern"

// flaws are what a pattern lacks to be that of the factors.
type flaws struct{ lacksDiagonal, unsymmetric bool }

// survey looks for p's flaws, and for the second only if symmetry is set.
func survey(w *work.Work, p csr.Pattern, symmetry bool) flaws {
	found := work.NewArray[int32](w, 2)
	var imbalance atomic.Uint64 // on the host, where a search for each mirror image would take ten times as long
	w.EachRow(p, work.Step(eventPattern, work.GraphKernel(patternKernels, "survey"), func(h device.Host, lo, hi int) {
		start, index, found := p.Start.On(h), p.Index.On(h), found.On(h)
		var lacksDiagonal int32
		var sum uint64
		for i := int32(lo); i < int32(hi); i++ {
			columns := index[start[i]:start[i+1]]
			lacksDiagonal |= work.Count(work.Position(columns, i) < 0)
			for k := 0; k < len(columns) && symmetry; k++ {
				sum += fingerprint(i, columns[k]) - fingerprint(columns[k], i)
			}
		}
		work.Raise(&found[0], lacksDiagonal)
		imbalance.Add(sum)
	}), work.Flag(symmetry), work.InOut(found))
	results := w.Read(found)
	return flaws{results[0] != 0, results[1] != 0 || imbalance.Load() != 0}
}

func fingerprint(i, j int32) uint64 { return num.Mix(uint64(i)<<32 | uint64(j)) }

// unite returns the union of the diagonal, some square patterns and, if mirror is set, their
// transposes. Row and column i become place[i], unless place is nil.
func unite(w *work.Work, place *device.Array[int32], mirror bool, patterns ...csr.Pattern) csr.Pattern {
	n, copies, total := patterns[0].Rows, 1+int(work.Count(mirror)), 0
	for _, p := range patterns {
		total += copies*p.Nonzeros() + n
	}
	if total >= math.MaxInt32 {
		w.Fail(tooLarge(total))
	}
	if w.Err() != nil {
		return patterns[0]
	}
	rows, cols, at := work.NewArray[int32](w, total), work.NewArray[int32](w, total), 0
	defer work.Free(rows, cols)
	for _, p := range patterns {
		size := copies*p.Nonzeros() + n
		listEntries(w, rows.Slice(at, at+size), cols.Slice(at, at+size), p, place, copies)
		at += size
	}
	if w.Err() != nil {
		return patterns[0]
	}
	plan, err := csr.Assemble(n, n, rows, cols, w.Side())
	if w.Fail(err); err != nil {
		return patterns[0]
	}
	w.Own(plan.Start, plan.Index)
	w.Fail(plan.CloseSources())
	return plan.Pattern
}

// listEntries writes the coordinates for [unite]. Each row has one more pair than its entries need,
// which is the diagonal or, if that is there already, a pair that assembly drops.
func listEntries(w *work.Work, rows, cols *device.Array[int32], p csr.Pattern, place *device.Array[int32], copies int) {
	w.EachRow(p, work.Step(eventPattern, work.GraphKernel(patternKernels, "list_entries"), func(h device.Host, lo, hi int) {
		start, index, place, rows, cols := p.Start.On(h), p.Index.On(h), place.On(h), rows.On(h), cols.On(h)
		for i := int32(lo); i < int32(hi); i++ {
			at, row, spare := int32(copies)*start[i]+i, mapped(place, i), mapped(place, i)
			for _, j := range index[start[i]:start[i+1]] {
				if rows[at], cols[at] = row, mapped(place, j); copies == 2 {
					rows[at+1], cols[at+1] = cols[at], row
				}
				if at += int32(copies); j == i {
					spare = -1
				}
			}
			rows[at], cols[at] = spare, spare
		}
	}), work.In(place), work.Int(copies), work.Out(rows), work.Out(cols))
}

// mapped returns to[i], or i if there is no such map.
func mapped(to []int32, i int32) int32 {
	if to == nil {
		return i
	}
	return to[i]
}

// keepPattern replaces *p by a copy that w owns, and returns the positions of its diagonal.
func keepPattern(w *work.Work, p *csr.Pattern) *device.Array[int32] {
	from := *p
	p.Start, p.Index = work.NewArray[int32](w, p.Rows+1), work.NewArray[int32](w, from.Nonzeros())
	diagonal := work.NewArray[int32](w, p.Rows)
	w.EachRow(from, work.Step(eventPattern, work.GraphKernel(patternKernels, "keep_pattern"), func(h device.Host, lo, hi int) {
		start, index, diagonal, keptStart := from.Start.On(h), from.Index.On(h), diagonal.On(h), p.Start.On(h)
		copy(p.Index.On(h)[start[lo]:], index[start[lo]:start[hi]])
		for i := lo; i < hi; i++ {
			keptStart[i+1], diagonal[i] = start[i+1], start[i]+int32(work.Position(index[start[i]:start[i+1]], int32(i)))
		}
	}), work.InOut(p.Start), work.Out(p.Index), work.Out(diagonal))
	return diagonal
}

func tooLarge(entries int) error {
	return fault.Errorf("%w: incomplete factors of %d entries or more", csr.ErrTooLarge, entries)
}
