package fuse

import (
	"bytes"
	_ "embed"
	"slices"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed pass.cuh
	passSource string
	//go:embed single.cuh
	singleSource string
)

// KernelName is the name of every generated kernel.
const KernelName = "pass"

// The first words of a kernel's argument. The launcher fills in the last two.
const (
	wordLength = iota
	wordGate
	wordTile
	WordBackwards
	WordWorkspace
	fixedWords
)

// maxWords is the most that a kernel's argument can hold, and maxSystems the most passes that it runs.
const maxWords, maxSystems = 4096 / 8, 8

// WorkspaceSize returns the bytes that passes of at most that many blocks need. They start as zeros.
func WorkspaceSize(blocks int) int { return 8 * maxColumns * blocks }

// A Kernel is a pass written as CUDA. Writing another pass reuses its memory.
//
// The text holds the structure of the pass alone. Addresses, vector lengths and constants go in Words,
// so that passes of the same shape share one compiled kernel.
type Kernel struct {
	// Body and Head tell kernels apart.
	Body []byte
	Head string
	// Words is the kernel's one argument.
	Words []uint64
	// The grid has a multiple of Groups blocks, and each group can keep at most Tiles of its blocks busy.
	Groups, Tiles int
	// Waves, if not 0, asks for a block for each tile, so that the GPU balances them. The workspace has room for
	// that many times the usual blocks.
	Waves int

	chain *chaining // that the pass is in, if any
	pass  *Pass
	words []uint64 // of that pass
	// The body is put together from these parts.
	head, fields, evaluation, before, arrays, loads, loop, stores, cached, after text
	vectors, scalars                                                             []Span
	maxima, nextMaximum, nextSum, list                                           int
}

// Source returns the complete text to compile.
func (k *Kernel) Source() string {
	return accel.Prelude(accel.BlockSize) + passSource + singleSource + k.Head + string(k.Body)
}

// Write turns as many of the passes into CUDA as one kernel can run, and returns how many. They must be
// [Pass.Like] each other, and their operands must have their device addresses.
func (k *Kernel) Write(passes []*Pass) (systems int) {
	k.Words = k.Words[:0]
	for ; systems < min(len(passes), maxSystems) && (systems == 0 || len(k.Words)+len(k.words) <= maxWords); systems++ {
		k.translate(passes[systems])
		k.Words = append(k.Words, k.words...)
	}
	k.assemble(systems)
	k.letGo()
	return systems
}

// letGo leaves nothing that would keep an array from the garbage collector.
func (k *Kernel) letGo() {
	clear(k.vectors[:cap(k.vectors)])
	clear(k.scalars[:cap(k.scalars)])
	k.pass, k.chain = nil, nil
}

func (k *Kernel) translate(p *Pass) {
	k.reset(p)
	for i := range p.Ops {
		switch op := &p.Ops[i]; {
		case op.List != nil:
			k.listed(op, i)
		case op.Code.writesVector():
			k.elementwise(op, i)
		case op.Code.Reduces():
			k.reduction(op)
		default:
			k.statement(op)
		}
	}
	for v, s := range k.vectors {
		if k.access(s).Writes {
			k.stores.line("    p#[i] = e.v#[u];", v, v)
		}
	}
	k.words[wordTile] = uint64(k.tile())
	k.words = append(k.words, make([]uint64, -len(k.words)&7)...)
}

func (k *Kernel) reset(p *Pass) {
	for _, part := range [...]*text{&k.head, &k.fields, &k.evaluation, &k.before, &k.arrays, &k.loads, &k.loop, &k.stores, &k.cached, &k.after} {
		*part = (*part)[:0]
	}
	k.pass, k.Head, k.vectors, k.scalars = p, "", k.vectors[:0], k.scalars[:0]
	k.words = append(k.words[:0], make([]uint64, fixedWords)...)
	k.words[wordLength] = uint64(p.N)
	if p.Gate != nil {
		k.words[wordGate] = k.placeOf(p.Gate.Flag)
	}
	k.maxima = 0
	for i := range p.Ops {
		if p.Ops[i].Code == NormInf {
			k.maxima++
		}
	}
	k.nextMaximum, k.nextSum = 0, k.maxima
}

// unroll returns the elements that a thread takes at once, to have enough loads in flight.
func (k *Kernel) unroll() int {
	p := k.pass
	if p.product != nil || p.hasList || len(k.vectors) == 0 || k.chain != nil {
		return 1
	}
	read := 0
	for _, s := range k.vectors {
		if k.access(s).Reads {
			read += s.Size / max(1, p.N)
		}
	}
	if read > 24 {
		return 2
	}
	return 4
}

// tile returns the elements that a block takes at once.
func (k *Kernel) tile() int {
	if p := k.pass.product; p != nil && p.Lanes > 0 {
		return accel.BlockSize / p.Lanes
	}
	return k.unroll() * accel.BlockSize
}

// resident returns the blocks that must fit on one processor. A product needs that many to keep
// the memory busy, and left alone the compiler takes a few registers too many.
func (k *Kernel) resident(sharing int) int {
	switch {
	case k.pass.product == nil || k.pass.columns > maxProductColumns:
		return 0
	case sharing > 2:
		return 2
	}
	return 4
}

// assemble writes the kernel that runs the pass for that many systems.
func (k *Kernel) assemble(systems int) {
	sharing := 1
	if p := k.pass.product; p != nil && p.Shares && !k.pass.hasList {
		if sharing = systems; systems > 4 && systems%2 == 0 {
			sharing /= 2 // more leave too few registers for loads
		}
	}
	k.Groups, k.Tiles = systems/sharing, max(1, ceilDiv(k.pass.N, k.tile()))
	if k.Waves = 0; k.pass.product != nil && k.pass.product.Uneven {
		k.Waves = maxColumns / (sharing * max(1, k.pass.columns))
	}
	t := k.appendSystem(k.Body[:0])
	t.line("RESIDENT_KERNEL(#) pass(const __grid_constant__ Arguments<#> arguments) {", k.resident(sharing), len(k.Words))
	t.put("  run_pass<System, #>(arguments.words, Numbers<0", k.Groups)
	for system := 1; system < sharing; system++ {
		t.put(", #", system)
	}
	t.line(">{});\n}")
	k.Body = t
}

// appendSystem writes the System that pass.cuh asks for.
func (k *Kernel) appendSystem(t text) text {
	if len(k.head) == 0 {
		k.head.line("  typedef double T;\n  static constexpr int X = 0;\n  template <class Source> using Matrix = NoMatrix;")
	}
	t.line("struct System {")
	t.line("  static constexpr int U = #, COLUMNS = #, MAXIMA = #, WORDS = #, FINISHES = #, LOADS = #;",
		k.unroll(), max(1, k.pass.columns), k.maxima, len(k.words), min(1, len(k.after)), bytes.Count(k.loads, []byte("\n")))
	t = append(t, k.head...)
	t.line("  struct Coefficients {")
	t = append(t, k.fields...)
	t.line("  void evaluate(const u64* w) {")
	t = append(t, k.evaluation...)
	t.line("  }\n  };\n  const u64* w;\n  const Coefficients& c;")
	t = append(t, k.before...)
	t.line("  struct Elements {")
	t = append(t, k.arrays...)
	t.line("  };\n  void load(Elements& e, int u, u32 i) const {")
	t = append(t, k.loads...)
	t.line("  }\n  void apply(Elements& e, int u, u32 i, T product, double* sums) const {")
	t = append(append(t, k.loop...), k.stores...)
	t.line("  }\n  template <class Gather> static void finish(const u64* w, Gather gather) {")
	t = append(t, k.cached...)
	t.line("  const double* totals = gather();\n  if (!totals) return;")
	t = append(t, k.after...)
	t.line("  }\n};")
	return t
}

// word adds an argument and returns its index.
func (k *Kernel) word(value uint64) int {
	k.words = append(k.words, value)
	return len(k.words) - 1
}

func (k *Kernel) access(s Span) Access {
	return k.pass.Accesses[slices.IndexFunc(k.pass.Accesses, func(a Access) bool { return a.Span == s })]
}

// vector returns the number of the registers that hold elements of s.
func (k *Kernel) vector(s Span, kind num.Kind) int {
	v := slices.Index(k.vectors, s)
	if v < 0 {
		v, k.vectors = len(k.vectors), append(k.vectors, s)
		if k.chain != nil && k.chain.holds(s) {
			k.before.typed(kind, "  $T* const p# = held<$T>(w[#]);\n", v, k.word(k.chain.placeOf(s)))
		} else {
			k.before.typed(kind, "  $T* const p# = at<$T>(w[#]);\n", v, k.word(s.address()))
		}
		k.arrays.typed(kind, "    $T v#[U];\n", v)
		if k.access(s).Reads {
			k.loads.line("    e.v#[u] = p#[i];", v, v)
		}
	}
	return v
}

// term writes x[u] times a coefficient. A negative x stands for the matrix's product.
func (k *Kernel) term(e *Expr, id, x int, kind num.Kind) {
	if e != nil {
		k.coefficient(e, id, kind)
		k.loop.put("c.c# * ", id)
	}
	if x < 0 {
		k.loop.put("product")
	} else {
		k.loop.put("e.v#[u]", x)
	}
}

func (k *Kernel) coefficient(e *Expr, id int, kind num.Kind) {
	k.fields.typed(kind, "    $T c#;\n", id)
	k.evaluation.typed(kind, "    c# = $T(", id)
	k.expression(&k.evaluation, e, kind)
	k.evaluation.line(");")
}

func (k *Kernel) elementwise(op *Op, index int) {
	x, y := -1, -1
	if op.Code == Convert {
		x = k.vector(op.X, op.Kind.OtherPrecision())
	} else if op.X.Buffer != nil && op.Code != Apply {
		x = k.vector(op.X, op.Kind)
	}
	if op.Y.Buffer != nil {
		y = k.vector(op.Y, op.Kind)
	}
	dst := k.vector(op.Dst, op.Kind)
	k.loop.put("    e.v#[u] = ", dst)
	switch op.Code {
	case Fill:
		k.coefficient(op.A, 2*index, op.Kind)
		k.loop.put("c.c#", 2*index)
	case Combine, Apply:
		if op.Code == Apply {
			k.declareHead(op)
		}
		k.term(op.A, 2*index, x, op.Kind)
		if y >= 0 {
			k.loop.put(" + ")
			k.term(op.B, 2*index+1, y, op.Kind)
		}
	case Convert:
		k.fields.line("    double c#;", 2*index)
		k.evaluation.typed(op.Kind, "    c# = real($S(", 2*index)
		k.expression(&k.evaluation, op.A, op.Kind)
		k.evaluation.line("));")
		k.loop.typed(op.Kind, "$T(times_real(widen(e.v#[u]), c.c#))", x, 2*index)
	case Reciprocal:
		k.loop.typed(op.Kind, "reciprocal(e.v#[u]", x)
		if op.A != nil {
			k.coefficient(op.A, 2*index, op.Kind)
			k.loop.put(", c.c#", 2*index)
		}
		k.loop.put(")")
	default:
		k.loop.typed(op.Kind, pointwiseForm(op.Code), x, y)
	}
	k.loop.line(";")
}

func pointwiseForm(code Code) string {
	return [...]string{
		Multiply:   "e.v#[u] * e.v#[u]",
		Divide:     "e.v#[u] / e.v#[u]",
		Conjugate:  "conj(e.v#[u])",
		Modulus:    "$T(modulus(e.v#[u]))",
		SquareRoot: "root(e.v#[u])",
		Maximum:    "larger(e.v#[u], e.v#[u])",
		Minimum:    "smaller(e.v#[u], e.v#[u])",
	}[code]
}

func (k *Kernel) declareHead(op *Op) {
	k.Head = op.Product.Head
	x := k.word(op.X.address())
	for _, s := range op.Product.Arrays {
		k.word(s.address())
	}
	k.words = append(k.words, op.Product.Words...)
	k.head.typed(op.Kind, "  typedef $T T;\n  static constexpr int X = #;\n  template <class Source> using Matrix = Head<T, Source>;\n", x)
}

func (k *Kernel) reduction(op *Op) {
	column := &k.nextSum
	if op.Code == NormInf {
		column = &k.nextMaximum
	}
	c := *column
	*column += op.columns()

	x := k.vector(op.X, op.Kind)
	total := "total<$S>(totals + #)"
	switch op.Code {
	case Dot:
		k.loop.line("    accumulate(sums + #, conj(widen(e.v#[u])) * widen(e.v#[u]));", c, x, k.vector(op.Y, op.Kind))
	case DotU:
		k.loop.line("    accumulate(sums + #, widen(e.v#[u]) * widen(e.v#[u]));", c, x, k.vector(op.Y, op.Kind))
	case Sum:
		k.loop.line("    accumulate(sums + #, widen(e.v#[u]));", c, x)
	case Norm1:
		k.loop.line("    sums[#] += modulus(e.v#[u]);", c, x)
		total = "totals[#]"
	case NormInf:
		k.loop.line("    sums[#] = larger(sums[#], modulus(e.v#[u]));", c, c, x)
		total = "totals[#]"
	case Norm2:
		k.loop.line("    add_square(sums + #, e.v#[u]);", c, x)
		total = "join_squares(totals + #)"
	}
	k.assignTo(op.Scalars)
	k.after.typed(op.Kind, total, c)
	k.after.line(";")
}
