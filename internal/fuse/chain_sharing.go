package fuse

import "slices"

// sharing is what the blocks of a chain do with each buffer: they share it, or each keeps a copy or a part in its own memory.
type sharing struct {
	buffers map[*Buffer]*usage
	inOrder []*usage
}

// A usage is what the passes of a chain do with one buffer.
type usage struct {
	Span                 // that covers all uses
	n, sweeps        int // a vector's length, and how often it is read or written whole
	scalars, written bool
	crosses          bool // a thread may use an element that is another's
	listed           bool
	// If kept, it is at place in a block's memory. The block's share of a vector, and the place, are in bytes.
	kept         bool
	place, share int
}

// survey reports whether each buffer holds only scalars, or none.
func (s *sharing) survey(passes []*Pass) bool {
	s.buffers = map[*Buffer]*usage{}
	s.note(Use{passes[0].Gate.Flag, scalarOut}, 0)
	var uses []Use
	for _, p := range passes {
		shifted := p.threads() != p.N // otherwise element i is the same thread's in every pass
		for i := range p.Ops {
			op := &p.Ops[i]
			uses = op.AppendUses(uses[:0])
			for _, u := range uses {
				b := s.note(u, op.N)
				if b.scalars != (u.role >= coefficient) {
					return false
				}
				b.crosses = b.crosses || shifted || u.role == gathered && op.Code == Apply
				b.listed = b.listed || u.role == gathered
			}
		}
		for _, a := range p.Accesses {
			s.buffers[a.Buffer].sweeps += int(bit(a.Reads) + bit(a.Writes))
		}
	}
	return true
}

func (s *sharing) note(u Use, n int) *usage {
	b := s.buffers[u.Buffer]
	if b == nil {
		b = &usage{Span: u.Span, n: n, scalars: u.role >= coefficient}
		s.buffers[u.Buffer], s.inOrder = b, append(s.inOrder, b)
	}
	b.written, b.crosses = b.written || u.Writes(), b.crosses || u.Span != b.Span || n != b.n
	end := max(b.Offset+b.Size, u.Offset+u.Size)
	b.Offset = min(b.Offset, u.Offset)
	b.Size = end - b.Offset
	return b
}

// keep puts all scalars in a block's memory, and then the busiest vectors that fit. It returns the bytes that they take.
// rows gives a block's part of a length.
func (s *sharing) keep(memory int, rows func(n int) int) (taken int) {
	var vectors []*usage
	for _, b := range s.inOrder {
		if b.scalars {
			b.kept, b.place, taken = true, taken, taken+b.Size
		} else if !b.crosses && !b.listed && b.sweeps > 2 && b.n > 0 { // copying in and out is two sweeps
			vectors = append(vectors, b)
		}
	}
	slices.SortStableFunc(vectors, func(a, b *usage) int { return b.sweeps - a.sweeps })
	for _, b := range vectors {
		if share := rows(b.n) * (b.Size / b.n); taken+share <= memory {
			b.kept, b.place, b.share, taken = true, taken, share, taken+share
		}
	}
	return taken
}

// appendRanges writes a Range of chain.cuh for each buffer that is kept.
func (s *sharing) appendRanges(words []uint64) (_ []uint64, count uint64) {
	for _, b := range s.inOrder {
		if b.kept {
			words, count = append(words, b.address(), uint64(b.place/4), uint64(b.Size/4), uint64(b.share/4), bit(b.written)), count+1
		}
	}
	return words, count
}

func (s *sharing) holds(vector Span) bool { return s.buffers[vector.Buffer].kept }

// placeOf returns the word from which chain.cuh finds what is kept.
func (s *sharing) placeOf(kept Span) uint64 {
	b := s.buffers[kept.Buffer]
	if b.scalars {
		return uint64(b.place+kept.Offset-b.Offset) / ScalarSize
	}
	return uint64(b.share)<<32 | uint64(b.place)
}

// publishes reports whether p writes an element that another thread may use. Only then does it need a fence.
func (s *sharing) publishes(p *Pass) bool {
	return slices.ContainsFunc(p.Accesses, func(a Access) bool {
		b := s.buffers[a.Buffer]
		return a.Writes && !b.scalars && b.crosses
	})
}
