package pc

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// The forms of [TypeASM], which differ in where a block uses its overlap. Only [ASMBasic] and
// [ASMNone] give a symmetric preconditioner, as CG needs.
const (
	// ASMRestrict reads the residual in the overlap, and drops the result there.
	ASMRestrict = "restrict"
	// ASMInterpolate takes the residual there for zero, and adds the result.
	ASMInterpolate = "interpolate"
	// ASMBasic reads and adds.
	ASMBasic = "basic"
	// ASMNone does neither.
	ASMNone = "none"
)

// NoOverlap is the [BlocksConfig.Overlap] of blocks that do not grow.
const NoOverlap = -1

// BlocksConfig holds the settings of [TypeBJacobi] and [TypeASM].
type BlocksConfig struct {
	// Count is the number of blocks, which are equal runs of whole nodes. 0 means 1.
	Count int
	// PerProcess makes Count that on each process. Otherwise they share it out, and have at least one each.
	PerProcess bool
	// Subdomains, if given, lists each block's rows in place of that, by their local indices. Together they must hold every row.
	Subdomains [][]int
	// Overlap is the number of layers of neighbours that asm adds to each block. 0 means 1; see [NoOverlap].
	Overlap int
	// Form is that of asm; "" is [ASMRestrict].
	Form string

	partial bool // the last rows are only there for the overlap
}

func (c *Config) configureBlocks(db *options.DB, typeName string) {
	b := &c.Blocks
	for _, name := range [...]string{TypeBJacobi, TypeASM} {
		own := db.When(typeName == name, "-pc_type "+name)
		count := own.IntIn("pc_"+name+"_blocks", 1, 1, math.MaxInt32, "blocks, which are equal runs of rows; each has a solver with the prefix sub_")
		if count = own.IntIn("pc_"+name+"_local_blocks", count, 1, math.MaxInt32, "blocks on this process"); typeName == name {
			b.Count, b.PerProcess, c.Nested = count, own.Has("pc_"+name+"_local_blocks"), append(c.Nested, subSlot())
		}
	}
	asm := db.When(typeName == TypeASM, "-pc_type asm")
	b.Overlap = cmp.Or(asm.IntIn("pc_asm_overlap", 1, 0, math.MaxInt32, "layers of neighbours that each block gains"), NoOverlap)
	b.Form = asm.Choice("pc_asm_type", ASMRestrict, "whether a block reads its overlap (restrict), adds to it (interpolate), both or neither; cg needs basic or none",
		ASMRestrict, ASMInterpolate, ASMBasic, ASMNone)
	asm.Choice("pc_asm_local_type", Additive, "how the blocks combine", Additive)
	asm.Lacks("pc_asm_local_type", Multiplicative, "multiplicative Schwarz")
	db.Ignore("pc_asm_sub_mat_type", "blocks are csr, on the matrix's side")
	db.Ignore("pc_asm_dm_subdomains", "give subdomains in Go")
	db.Ignore("pc_asm_print_subdomains", "-ksp_view shows their sizes")
}

func subSlot() Slot { return Slot{Prefix: PrefixSub, Method: preOnly, Type: TypeILU} }

// schwarz is M⁻¹ = Σ RₖᵀAₖ⁻¹Rₖ, where Rₖ takes the rows of block k, with or without its overlap (Cai
// and Sarkis, 1999). With no overlap it is block Jacobi. Storage: a single block is A itself;
// otherwise the blocks and an index for each of their entries, and up to three vectors.
type schwarz[T vec.Number] struct {
	composed[T]
	config BlocksConfig

	blocks *vec.IndexSet // with their overlap; nil if there is one, which is A
	// own takes a vector to the blocks' own rows, all to those with the overlap, and inside from the
	// second to the first. One that would only copy is nil.
	own, all, inside *vec.Scatter[T]
	owned, in, out   *vec.Vec[T]
}

func newBJacobi[T vec.Number](config Config) Ops[T] {
	config.Blocks.Overlap = NoOverlap
	return newASM[T](config)
}

func newASM[T vec.Number](config Config) Ops[T] {
	c := config.Blocks
	c.Overlap, c.Form = max(0, cmp.Or(c.Overlap, 1)), cmp.Or(c.Form, ASMRestrict)
	return &schwarz[T]{config: c}
}

func (s *schwarz[T]) SetUp(A *mat.Mat[T]) error {
	return s.setUp(A, func() error {
		s.blocks, s.own, s.all, s.inside = nil, nil, nil, nil
		if err := oneOf("Form", s.config.Form, ASMRestrict, ASMInterpolate, ASMBasic, ASMNone); err != nil {
			return err
		}
		if s.config.Count <= 1 && s.config.Subdomains == nil {
			return s.addSolver("its block", subSlot(), A, A)
		}
		nodeSize, err := s.divide()
		if err != nil {
			return err
		}
		return s.addSolvers(nodeSize)
	})
}

// divide makes the blocks and the scatters, and returns the size of the blocks' nodes.
func (s *schwarz[T]) divide() (nodeSize int, err error) {
	A, parts := s.matrix, s.config.Subdomains
	rows, _ := A.Layouts()
	n, nodeSize := rows.Local(), A.NodeSize()
	if parts == nil {
		parts = equalRuns(n, nodeSize, s.config.Count)
	} else if slices.ContainsFunc(parts, func(part []int) bool { return perNode(part, nodeSize) != nodeSize }) {
		nodeSize = 1
	}
	if s.blocks, err = s.newIndexSet(parts); err != nil {
		return 0, err
	}
	if s.config.Subdomains != nil {
		if left := uncovered(n, parts); left != nil && !s.config.partial {
			return 0, fault.Errorf("%w: row %d is in no subdomain", ErrConfig, left[0])
		}
		if s.own, err = vec.NewScatter[T](s.blocks); err == nil {
			err = s.newVecs(vec.SelfLayout(s.blocks.Len()), &s.owned)
		}
	}
	if s.all = s.own; err == nil && s.config.Overlap > 0 {
		err = s.overlap()
	}
	if err == nil && s.all != nil {
		err = s.newVecs(vec.SelfLayout(s.blocks.Len()), &s.in, &s.out)
	}
	return nodeSize, err
}

func (s *schwarz[T]) overlap() error {
	grown, places, err := s.matrix.Overlap(s.blocks, s.config.Overlap)
	if err != nil {
		return err
	}
	s.blocks, s.held = grown, append(s.held, grown, places)
	if s.all, err = vec.NewScatter[T](grown); err == nil && s.config.Form != ASMBasic {
		s.inside, err = vec.NewScatter[T](places)
	}
	return err
}

// equalRuns divides n rows into at most count runs of whole nodes, of which the first may be longer by one.
func equalRuns(n, nodeSize, count int) (parts [][]int) {
	rows, nodes := make([]int, n), n/nodeSize
	for i := range rows {
		rows[i] = i
	}
	count = max(1, min(count, nodes))
	start := func(k int) int { return nodeSize * (k*(nodes/count) + min(k, nodes%count)) }
	for k := range count {
		parts = append(parts, rows[start(k):start(k+1)])
	}
	return parts
}

// addSolvers makes one solver for the block-diagonal matrix if that does to each block what a solver of
// its own would. The blocks then share each launch and all the workers.
func (s *schwarz[T]) addSolvers(nodeSize int) error {
	if slices.Contains([]string{TypeNone, TypeJacobi, TypePBJacobi, TypeSOR, TypeILU, TypeICC, TypeFSAI, TypeLU, TypeCholesky, TypeQR}, s.nester.Stationary(subSlot())) {
		B, err := s.principal(s.blocks, nodeSize)
		if err != nil {
			return err
		}
		return s.addSolver("its blocks, with their rows numbered in turn", subSlot(), B, B)
	}
	for k := range s.blocks.Parts() {
		rows := s.blocks.Slice(k, k+1)
		B, err := s.principal(rows, nodeSize)
		if err == nil {
			err = s.passSpaces(B, rows)
		}
		if err == nil {
			err = s.addSolver(fmt.Sprint("block ", k), subSlot(), B, B)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *schwarz[T]) Apply(z, r *vec.Vec[T]) error { return s.apply(z, r, false) }

func (s *schwarz[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return s.apply(z, r, true) }

func (s *schwarz[T]) apply(z, r *vec.Vec[T], adjoint bool) error {
	if s.all == nil {
		s.solve(z, r, adjoint)
		return nil
	}
	reads, adds := s.config.Form == ASMRestrict, s.config.Form == ASMInterpolate
	if adjoint {
		reads, adds = adds, reads
	}
	switch {
	case reads || s.inside == nil:
		s.all.Forward(s.in, r)
	case s.own == nil:
		s.inside.Reverse(s.in, r)
	default:
		s.own.Forward(s.owned, r)
		s.inside.Reverse(s.in, s.owned)
	}
	s.solve(s.out, s.in, adjoint)
	switch {
	case adds || s.inside == nil:
		s.all.Reverse(z, s.out)
	case s.own == nil:
		s.inside.Forward(z, s.out)
	default:
		s.inside.Forward(s.owned, s.out)
		s.own.Reverse(z, s.owned)
	}
	return nil
}

func (s *schwarz[T]) solve(x, b *vec.Vec[T], adjoint bool) {
	if len(s.solvers) == 1 {
		improve(s.solvers[0], x, b, true, adjoint)
		return
	}
	for k, solver := range s.solvers {
		lo, hi := s.blocks.Offset(k), s.blocks.Offset(k+1)
		improve(solver, x.Slice(lo, hi), b.Slice(lo, hi), true, adjoint)
	}
}

func (s *schwarz[T]) String() string {
	summary := "1 block"
	if s.blocks != nil && len(s.solvers) > 0 {
		least, most := math.MaxInt, 0
		for k := range s.blocks.Parts() {
			rows := s.blocks.Offset(k+1) - s.blocks.Offset(k)
			least, most = min(least, rows), max(most, rows)
		}
		summary = fmt.Sprintf("%d blocks of %d to %d rows", s.blocks.Parts(), least, most)
	}
	if s.config.Overlap > 0 {
		summary += fmt.Sprintf(", overlap %d, %s", s.config.Overlap, s.config.Form)
	}
	switch {
	case len(s.solvers) > 1:
		return describe(summary+", in turn, the first by", s.solvers[:1])
	case s.blocks != nil:
		summary += ", together"
	}
	return describe(summary+", by", s.solvers)
}
