package fuse

import "testing"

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
