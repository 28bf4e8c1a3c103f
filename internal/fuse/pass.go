package fuse

import "slices"

// Limits on a pass, which keep its kernel within the registers of one thread.
const (
	maxVectorOps = 12
	maxOps       = 48
	maxColumns   = 2*MaxList + 8
	// Beside a product, more sums than this cost more in occupancy than a second pass does.
	maxProductColumns = 6
)

// An Access sums up what a pass does to one span.
type Access struct {
	Span
	// Reads is set if the pass needs the values that the span held before it.
	Reads, Writes bool
}

// A Pass is a run of operations that one sweep over the elements can do. The zero Pass is empty.
type Pass struct {
	Ops  []Op
	Gate *Gate
	// N is the length of the vectors.
	N int
	// Accesses has an entry for each span, in the order of first use.
	Accesses []Access
	// Traffic gives the bytes that each operation adds to what the pass moves.
	Traffic []int

	reads, writes []Use
	vectorOps     int
	columns       int
	product       *Product
	hasList       bool
	mayStop       bool
}

// Admits reports whether op, behind gate, can join the pass and still give the result that it
// would give on its own. uses are those of op.
func (p *Pass) Admits(op *Op, uses []Use, gate *Gate) bool {
	if len(p.Ops) == 0 {
		return true
	}
	if gate != p.Gate || len(p.Ops) == maxOps || p.columns+op.columns() > maxColumns {
		return false
	}
	if !op.Code.IsStatement() && p.vectorOps > 0 {
		if op.N != p.N || p.vectorOps == maxVectorOps || op.Product != nil && p.product != nil || op.List != nil && p.hasList && !op.sharesList(&p.Ops[len(p.Ops)-1]) {
			return false
		}
	}
	if (p.product != nil || op.Product != nil) && p.columns+op.columns() > maxProductColumns {
		return false
	}
	if p.mayStop && slices.ContainsFunc(gate.Kept, op.Dst.Overlaps) {
		return false
	}
	for _, later := range uses {
		// What happens after the loop follows everything else.
		if later.role < scalarIn && (clashes(p.writes, later) || later.Writes() && clashes(p.reads, later)) {
			return false
		}
	}
	return true
}

// sharesList reports whether op can use each element of its list as the previous operation loads it.
func (op *Op) sharesList(previous *Op) bool {
	return op.Code == previous.Code && op.Kind == previous.Kind && slices.Equal(op.List, previous.List)
}

// clashes reports whether a use could overtake an earlier one of the same memory. Only uses of the
// same elements, each for itself, keep their order within a pass.
func clashes(earlier []Use, later Use) bool {
	for _, u := range earlier {
		if u.Overlaps(later.Span) && (max(u.role, later.role) > elementOut || u.Span != later.Span) {
			return true
		}
	}
	return false
}

// Add appends an operation that the pass admits.
func (p *Pass) Add(op *Op, uses []Use, gate *Gate) {
	if len(p.Ops) == 0 && gate != nil {
		p.note(Use{gate.Flag, coefficient})
	}
	p.Gate = gate
	p.Ops = append(p.Ops, *op)
	p.columns += op.columns()
	if !op.Code.IsStatement() {
		p.N = op.N
		p.vectorOps++
		p.hasList = p.hasList || op.List != nil
	}
	traffic := 0
	for _, u := range uses {
		if moved := p.note(u); u.role < coefficient && (op.Product == nil || !slices.Contains(op.Product.Arrays, u.Span)) {
			traffic += moved
		}
	}
	if op.Product != nil {
		p.product = op.Product
		traffic += op.Product.Bytes
	}
	if op.Code == Require {
		p.mayStop = true
		p.note(Use{gate.Flag, scalarOut})
	}
	p.Traffic = append(p.Traffic, traffic)
}

// note records a use, and returns the bytes that it adds to the traffic.
func (p *Pass) note(u Use) (moved int) {
	if u.Writes() {
		p.writes = append(p.writes, u)
	} else {
		p.reads = append(p.reads, u)
	}
	k := len(p.Accesses) - 1
	for k >= 0 && p.Accesses[k].Span != u.Span {
		k--
	}
	switch {
	case k < 0:
		p.Accesses = append(p.Accesses, Access{u.Span, !u.Writes(), u.Writes()})
	case u.Writes() && !p.Accesses[k].Writes:
		p.Accesses[k].Writes = true
	default:
		return 0
	}
	return u.Size
}

// Reset empties the pass and keeps its memory.
func (p *Pass) Reset() {
	clear(p.Ops)
	clear(p.Accesses)
	clear(p.reads)
	clear(p.writes)
	*p = Pass{Ops: p.Ops[:0], Accesses: p.Accesses[:0], Traffic: p.Traffic[:0], reads: p.reads[:0], writes: p.writes[:0]}
}

// columns returns how many real sums the operation accumulates.
func (op *Op) columns() int {
	parts := 1
	if op.Kind.IsComplex() {
		parts = 2
	}
	switch op.Code {
	case Dot, DotU, Sum:
		return parts
	case Norm1, NormInf:
		return 1
	case Norm2:
		return 3
	case MultiDot:
		return parts * paddedLength(op.List)
	}
	return 0
}

// paddedLength rounds the length of a list up, so that a few kernels serve every length.
func paddedLength(list []Span) int {
	if len(list) <= 4 {
		return 4
	}
	return (len(list) + 7) &^ 7
}

// Clone returns a copy that can be run but not added to.
func (p *Pass) Clone() *Pass {
	clone := *p
	clone.Ops, clone.Accesses, clone.Traffic = slices.Clone(p.Ops), slices.Clone(p.Accesses), slices.Clone(p.Traffic)
	clone.reads, clone.writes = nil, nil
	return &clone
}

// Like reports whether two passes do the same with the same matrix, to other vectors and scalars.
func (p *Pass) Like(other *Pass) bool {
	return p.N == other.N && slices.Equal(p.Traffic, other.Traffic) && len(p.Accesses) == len(other.Accesses) &&
		slices.EqualFunc(p.Ops, other.Ops, func(a, b Op) bool {
			return a.Code == b.Code && a.Kind == b.Kind && a.Product == b.Product && a.Border == nil
		})
}

// Move makes a clone use the buffers that to gives for its own.
func (p *Pass) Move(to func(*Buffer) *Buffer) {
	move := func(s *Span) {
		if s.Buffer != nil {
			s.Buffer = to(s.Buffer)
		}
	}
	for k := range p.Ops {
		op := &p.Ops[k]
		op.A, op.B, op.List = op.A.moved(move), op.B.moved(move), slices.Clone(op.List)
		for _, s := range [...]*Span{&op.Dst, &op.X, &op.Y, &op.Scalars} {
			move(s)
		}
		for j := range op.List {
			move(&op.List[j])
		}
	}
	for k := range p.Accesses {
		move(&p.Accesses[k].Span)
	}
}
