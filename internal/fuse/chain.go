package fuse

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/accel"
)

//go:embed chain.cuh
var chainSource string

// ChainName is the name of every chain's kernel.
const ChainName = "chain"

// The first words of a chain's argument, of which the launcher fills in two. A link for each pass follows, then
// the ranges that the blocks keep, and then the passes' own.
const (
	WordTimes = iota
	WordExchange
	wordLinks
	wordRanges
	chainHeader
)

// A pass in a chain has no workspace of its own.
const wordRounds = WordWorkspace

const (
	// These keep a chain within a long argument, and quick to compile.
	maxChainWords, maxShapes = 2048, 10
	// That many sums, with the coefficients, take less than that of a block's shared memory.
	maxChainSums, fixedMemory = 160, 34 << 10
	// With more than this for each processor, kernels of their own are faster: they have more loads in flight.
	maxRounds, maxMatrixBytes = 20, 1500 << 10
)

// A Chain is passes behind one gate, written as a single kernel that repeats them until the gate closes.
// That saves much of the time between passes, which is most of a small system's.
type Chain struct {
	// Head and Body tell kernels apart.
	Head string
	Body []byte
	// Words is the kernel's one argument.
	Words []uint64
	// Shared is the bytes that each block keeps.
	Blocks, Threads, Shared int
	// ExchangeSize is how much of the passes' workspace it leaves in need of zeroing.
	ExchangeSize int
}

// Source returns the complete text to compile.
func (c *Chain) Source() string {
	return accel.Prelude(c.Threads) + passSource + chainSource + c.Head + string(c.Body)
}

// A chaining is a chain in the making.
type chaining struct {
	Chain
	sharing
	heads, shapes []string
	starts        []int // of the passes' words
	onlyStart     []int // of each shape's words, or 0 if there are several
	sums          int   // of all shapes
}

// SuitChain reports whether passes behind one gate are small enough to gain as a chain, on that many processors.
func SuitChain(passes []*Pass, processors int) bool {
	return !slices.ContainsFunc(passes, func(p *Pass) bool {
		rounds, m := ceilDiv(p.threads(), processors*2*accel.BlockSize), p.product
		return rounds > maxRounds ||
			m != nil && (m.Bytes > processors*maxMatrixBytes || m.Uneven && rounds > 1 || strings.Contains(m.Head, "__shared__"))
	})
}

// WriteChain returns nil if the passes are too many or too varied. Their operands must have their device addresses.
// memory is the shared memory that a block can have.
func (k *Kernel) WriteChain(passes []*Pass, processors, memory int) *Chain {
	c := &chaining{}
	if !c.survey(passes) {
		return nil
	}
	// There is a block for each processor at most, since each reads from all the others.
	threads, columns := 1, 1
	for _, p := range passes {
		threads, columns = max(threads, p.threads()), max(columns, p.columns)
	}
	if c.Threads = accel.BlockSize; threads > processors*c.Threads {
		c.Threads *= 2
	}
	tiles := ceilDiv(threads, c.Threads)
	if c.Blocks = ceilDiv(tiles, ceilDiv(tiles, processors)); c.Blocks > 1 {
		c.ExchangeSize = 4 * 8 * columns * c.Blocks
	}

	memory -= fixedMemory
	if c.Shared = c.keep(memory, func(n int) int { return c.rounds(n) * c.Threads }); c.Shared > memory {
		return nil
	}
	words, ranges := c.appendRanges(make([]uint64, chainHeader+len(passes), maxWords))
	c.Words, words[wordLinks], words[wordRanges] = words, uint64(len(passes)), ranges
	k.chain = c
	defer k.letGo()
	for i, p := range passes {
		k.translate(p)
		k.words[wordRounds] = uint64(c.rounds(p.threads()))
		start := c.addWords(k.words)
		link := uint64(start)<<8 | uint64(c.addShape(k, start))<<1 | bit(c.publishes(p))
		if len(c.shapes) > maxShapes || c.sums > maxChainSums || len(c.Words) > maxChainWords {
			return nil
		}
		c.Words[chainHeader+i] = link
	}
	return c.assemble()
}

// rounds returns how many tiles each block has, in a pass with work for that many threads.
func (c *chaining) rounds(threads int) int { return ceilDiv(threads, c.Threads*c.Blocks) }

// addWords returns where a pass's words start. Passes that are the same share them, and so find them in the cache.
func (c *chaining) addWords(words []uint64) int {
	for _, start := range c.starts {
		if slices.Equal(c.Words[start:min(len(c.Words), start+len(words))], words) {
			return start
		}
	}
	start := len(c.Words)
	c.starts, c.Words = append(c.starts, start), append(c.Words, words...)
	return start
}

// addShape returns the number of the System for the pass that k has translated.
func (c *chaining) addShape(k *Kernel, start int) int {
	t := text(k.Body[:0])
	if k.Head != "" {
		if !slices.Contains(c.heads, k.Head) {
			c.heads = append(c.heads, k.Head)
		}
		t.line("using head#::Head;", slices.Index(c.heads, k.Head))
	}
	k.Body = k.appendSystem(t)
	if shape := slices.IndexFunc(c.shapes, func(known string) bool { return known == string(k.Body) }); shape >= 0 {
		if c.onlyStart[shape] != start {
			c.onlyStart[shape] = 0
		}
		return shape
	}
	c.onlyStart = append(c.onlyStart, start)
	c.shapes, c.sums = append(c.shapes, string(k.Body)), c.sums+max(1, k.pass.columns)
	return len(c.shapes) - 1
}

func (c *chaining) assemble() *Chain {
	inNamespaces := func(name string, sources []string) (t text) {
		for number, source := range sources {
			t.line("namespace "+name+"# {", number)
			t = append(append(t, source...), "}\n"...)
		}
		return t
	}
	chain := c.Chain // without the rest, which refers to arrays
	chain.Words = append(chain.Words, make([]uint64, -len(chain.Words)&(maxWords-1))...)
	t := inNamespaces("shape", c.shapes)
	t.line("static_assert(BLOCK == #);", c.Threads) // which makes the body differ with it
	t.put("RESIDENT_KERNEL(1) chain(const __grid_constant__ Arguments<#> arguments) {\n  run_chain<shape0::System", len(chain.Words))
	for shape := 1; shape < len(c.shapes); shape++ {
		t.put(", shape#::System", shape)
	}
	t.put(">(arguments.words, Numbers<#", c.onlyStart[0])
	for _, start := range c.onlyStart[1:] {
		t.put(", #", start)
	}
	t.line(">{});\n}")
	chain.Head, chain.Body = string(inNamespaces("head", c.heads)), t
	return &chain
}

// threads returns how many threads the pass has work for, if each takes one element.
func (p *Pass) threads() int {
	if p.product != nil {
		return p.N * max(1, p.product.Lanes)
	}
	return p.N
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
