package direct

import (
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

// These mirror reflect.cu.
const groupWidth = 16

type stair struct {
	storage            int64
	rowStart, height   int32
	firstRow, ownRows  int32
	passed, at         int32
	firstGroup, groups int32
}

// stairs is what QR keeps beside its triangular factor.
type stairs struct {
	fronts            []stair
	entries           int
	storage, products buffer
	arg               device.Struct
}

// planReflection lists the launches of QR, and adds its buffers to f's.
func (f *factors) planReflection(rows frontal.Stairs) *stairs {
	l, s := f.layout, &stairs{fronts: make([]stair, len(f.fronts))}
	var heights []int32
	all := make([]int32, len(l.fronts))
	for i, n := range l.fronts {
		lead := rows.Lead[rows.Start[i]:rows.Start[i+1]]
		reflectors := min(len(lead), n.order())
		s.fronts[i], all[i] = stair{
			storage: int64(s.entries), rowStart: int32(rows.Start[i]), height: int32(len(lead)),
			firstRow: rows.FirstRow[i], ownRows: rows.FirstRow[i+1] - rows.FirstRow[i], passed: max(0, int32(reflectors)-n.own),
			firstGroup: int32(len(heights)), groups: int32(ceilDiv(reflectors, groupWidth)),
		}, int32(i)
		s.entries += len(lead) * n.order()
		for top := 0; top < reflectors; top += groupWidth {
			right := min(top+groupWidth, reflectors)
			bottom, _ := slices.BinarySearch(lead, int32(right))
			heights = append(heights, int32(max(bottom, right)-top))
		}
		at := s.fronts[i].rowStart + s.fronts[i].ownRows
		for _, c := range l.tree.Child[n.childStart:][:n.children] {
			s.fronts[c].at, at = at, at+s.fronts[c].passed
		}
	}

	byWarps := func(name string, step int) launch {
		return launch{source: reflectSource, name: name, perBlock: block / warp, step: step}
	}
	l.add(byWarps("place_rows", 0), all, func(i int32, _ *front) int { return int(s.fronts[i].ownRows) })
	for _, level := range l.levels {
		l.add(byWarps("stack_children", 0), level, func(_ int32, n *front) int { return min(1, int(n.children)) * n.order() })
		eachStep(level, func(i int32) int { return int(s.fronts[i].groups) }, func(step int, busy []int32) {
			l.add(launch{source: reflectSource, name: "make_reflectors", perBlock: 1, step: step}, busy, one)
			l.add(byWarps("apply_reflectors", step), busy, func(i int32, n *front) int {
				return ceilDiv(n.order()-min((step+1)*groupWidth, int(s.fronts[i].height), n.order()), 2)
			})
		})
	}
	l.add(byWarps("copy_triangle", 0), all, func(_ int32, n *front) int { return int(n.own) })

	s.storage, s.products = f.results.add(s.entries*f.kind.Size()), f.results.add(len(heights)*groupWidth*groupWidth*f.kind.Size())
	// The columns have lengths near 1. Products of entries far below this could underflow.
	negligible := f.kind.Epsilon() * f.kind.Epsilon()
	s.arg = device.Struct{
		adopt(&f.constants, s.fronts), adopt(&f.constants, rows.Row), adopt(&f.constants, rows.Target), adopt(&f.constants, heights),
		s.storage, s.products, device.Value(negligible * negligible),
	}
	return s
}

// reflectorScales returns the τ of all reflectors.
func reflectorScales[T num.Number](f *factors) (tau []T, err error) {
	products, err := read[T](f.stairs.products)
	if err != nil {
		return nil, err
	}
	for i, s := range f.stairs.fronts {
		for k := range min(int(s.height), f.fronts[i].order()) {
			tau = append(tau, products[(int(s.firstGroup)*groupWidth+k)*groupWidth+k%groupWidth])
		}
	}
	return tau, nil
}
