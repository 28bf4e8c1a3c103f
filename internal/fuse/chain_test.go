package fuse

import (
	"slices"
	"testing"
)

// A missing fence shows only on hardware, and seldom there.
func TestAChainFencesWhatOtherThreadsUse(t *testing.T) {
	const n = 100
	vector := func() Span { return Span{Buffer: &Buffer{}, Size: 8 * n} }
	x, y, z, gate := vector(), vector(), vector(), &Gate{Flag: Span{Buffer: &Buffer{}, Size: ScalarSize}}
	copyOp := func(dst, x Span) Op { return Op{Code: Combine, N: n, Dst: dst, X: x} }
	apply := func(dst, x Span, lanes int) Op {
		return Op{Code: Apply, N: n, Dst: dst, X: x, Product: &Product{Lanes: lanes}}
	}
	for name, c := range map[string]struct {
		first, second Op
		want          [2]bool
	}{
		"the same elements":          {copyOp(x, y), copyOp(y, x), [2]bool{false, false}},
		"gathered":                   {copyOp(x, y), apply(y, x, 0), [2]bool{true, false}},
		"gathered at the next turn":  {apply(y, x, 1), copyOp(x, z), [2]bool{false, true}},
		"rows shared among lanes":    {copyOp(y, z), apply(z, x, 4), [2]bool{false, true}},
		"two views of the same data": {copyOp(x, y), copyOp(z, Span{x.Buffer, 8, 8 * n}), [2]bool{true, false}},
	} {
		passes := []*Pass{{}, {}}
		for k, op := range []*Op{&c.first, &c.second} {
			passes[k].Add(op, op.AppendUses(nil), gate)
		}
		var s sharing
		if !s.survey(passes) || [2]bool{s.publishes(passes[0]), s.publishes(passes[1])} != c.want {
			t.Errorf("%s: the fences are not %v", name, c.want)
		}
	}
}

func TestAChainHoldsTheBusiestVectorsThatAreABlocksOwn(t *testing.T) {
	const n = 100
	vector := func() Span { return Span{Buffer: &Buffer{}, Size: 8 * n} }
	gate := &Gate{Flag: Span{Buffer: &Buffer{}, Size: ScalarSize}}
	often, always, once, gathered, listed := vector(), vector(), vector(), vector(), vector()
	var passes []*Pass
	for _, op := range slices.Repeat([]Op{
		{Code: Combine, Dst: gathered, X: often}, {Code: Combine, Dst: listed, X: always}, {Code: Apply, Dst: always, X: gathered, Product: &Product{}},
		{Code: MultiAXPY, Dst: gathered, List: []Span{listed}},
	}, 3) {
		if op.N = n; len(passes) == 0 {
			op.Y = once
		}
		passes = append(passes, &Pass{})
		passes[len(passes)-1].Add(&op, op.AppendUses(nil), gate)
	}
	for room, want := range [][]Span{0: nil, 1: {always}, 2: {often, always}, 3: {often, always}} {
		var s sharing
		s.survey(passes)
		taken := s.keep(ScalarSize+8*n*room, func(n int) int { return n })
		held := slices.DeleteFunc([]Span{often, always, once, gathered, listed}, func(v Span) bool { return !s.holds(v) })
		if !slices.Equal(held, want) || taken != ScalarSize+8*n*len(want) {
			t.Errorf("with room for %d, %d vectors take %d bytes", room, len(held), taken)
		}
	}
}
