package fuse

import "slices"

// sharing is what the blocks of a chain share: the scalars, of which each keeps a copy, and some of the vectors.
type sharing struct {
	buffers map[*Buffer]*usage
	ranges  []*usage // of scalars
}

// A usage is what the passes of a chain do with one buffer.
type usage struct {
	Span             // that covers all uses
	scalars, written bool
	crosses          bool // a thread may use an element that is another's
	place            int  // among the kept scalars
}

// survey reports whether the blocks can keep copies of the scalars.
func (s *sharing) survey(passes []*Pass) bool {
	s.buffers = map[*Buffer]*usage{}
	s.note(Use{passes[0].Gate.Flag, scalarOut}, false)
	var uses []Use
	for _, p := range passes {
		shifted := p.threads() != p.N // otherwise element i is the same thread's in every pass
		for i := range p.Ops {
			op := &p.Ops[i]
			uses = op.AppendUses(uses[:0])
			for _, u := range uses {
				if s.note(u, shifted || op.Code == Apply && u.role == gathered).scalars != (u.role >= coefficient) {
					return false
				}
			}
		}
	}
	kept := 0
	for _, r := range s.ranges {
		r.place, kept = kept, kept+r.Size/ScalarSize
	}
	return kept <= maxKept
}

func (s *sharing) note(u Use, crosses bool) *usage {
	b := s.buffers[u.Buffer]
	if b == nil {
		b = &usage{Span: u.Span, scalars: u.role >= coefficient}
		if s.buffers[u.Buffer] = b; b.scalars {
			s.ranges = append(s.ranges, b)
		}
	}
	b.written, b.crosses = b.written || u.Writes(), b.crosses || crosses || u.Span != b.Span
	end := max(b.Offset+b.Size, u.Offset+u.Size)
	b.Offset = min(b.Offset, u.Offset)
	b.Size = end - b.Offset
	return b
}

func (s *sharing) placeOf(scalars Span) uint64 {
	b := s.buffers[scalars.Buffer]
	return uint64(b.place + (scalars.Offset-b.Offset)/ScalarSize)
}

// publishes reports whether p writes an element that another thread may use. Only then does it need a fence.
func (s *sharing) publishes(p *Pass) bool {
	return slices.ContainsFunc(p.Accesses, func(a Access) bool {
		b := s.buffers[a.Buffer]
		return a.Writes && !b.scalars && b.crosses
	})
}
