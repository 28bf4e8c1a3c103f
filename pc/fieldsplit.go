package pc

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// FieldSplitConfig holds the settings of [TypeFieldSplit]. The fields are those of [mat.Mat.SetFields] or,
// if there are none, the components of a node. Rows that are left over form one more.
type FieldSplitConfig struct {
	// Combination is [Additive], [Multiplicative] (the default), [SymmetricMultiplicative] or [Schur].
	Combination string
	// BlockSize, if not 0, takes the fields from nodes of that size, whatever the matrix says.
	BlockSize int
	// Groups, if given, lists for each field the components, or the matrix's fields, that it joins.
	Groups [][]int
	// DetectSaddlePoint makes the rows with a zero on the diagonal field 1, and the others field 0. The
	// defaults are then [Schur] and [SchurSelf].
	DetectSaddlePoint bool
	Schur             SchurConfig
}

func (c FieldSplitConfig) withDefaults() FieldSplitConfig {
	combination, from := Multiplicative, SchurUser
	if c.DetectSaddlePoint {
		combination, from = Schur, SchurSelf
	}
	c.Combination = cmp.Or(c.Combination, combination)
	c.Schur = SchurConfig{cmp.Or(c.Schur.Factors, FactorsFull), cmp.Or(c.Schur.From, from), cmp.Or(c.Schur.Scale, -1)}
	return c
}

func (c FieldSplitConfig) slot(prefix string) Slot {
	slot := Slot{Prefix: prefix, Shared: PrefixField, Method: preOnly, Type: TypeILU, Corrects: c.Combination == SymmetricMultiplicative}
	if c.Combination == Schur {
		slot.Method = gmres
	}
	if prefix == PrefixField {
		slot.Shared = ""
	}
	return slot
}

// fieldOption takes from what follows fieldsplit_ the name of a field, which ends where a solver's names begin.
var fieldOption = regexp.MustCompile(`^(.*?_)??(ksp|pc|mat|mg|sub|redundant|fieldsplit)_`)

func (c *Config) configureFieldSplit(all *options.DB, chosen bool) {
	db, f := all.When(chosen, "-pc_type fieldsplit"), &c.FieldSplit
	f.DetectSaddlePoint = db.Bool("pc_fieldsplit_detect_saddle_point", false, "field 1 is the rows with a zero on the diagonal; the defaults become schur and self")
	*f = f.withDefaults()
	f.Combination = db.Choice("pc_fieldsplit_type", f.Combination, "how the fields combine; each has a solver with the prefix fieldsplit_NAME_",
		Additive, Multiplicative, SymmetricMultiplicative, Schur)
	db.Lacks("pc_fieldsplit_type", "gkb", "the Golub-Kahan bidiagonalization; schur solves such systems")
	f.BlockSize = db.IntIn("pc_fieldsplit_block_size", 0, 0, math.MaxInt32, "unknowns at a node, each of them a field; by default the matrix's fields or block size")
	for k, name := 0, "pc_fieldsplit_0_fields"; k < 2 || all.Has(name); k, name = k+1, fmt.Sprintf("pc_fieldsplit_%d_fields", k+1) {
		group := db.Ints(name, 0, math.MaxInt32, fmt.Sprintf("the unknowns of a node that field %d takes, as in 0,1; and so on for further fields", k))
		if group != nil && len(f.Groups) < k {
			_ = db.Invalid(name, "the fields before it must be given too") // db.Err reports it
		} else if group != nil {
			f.Groups = append(f.Groups, group)
		}
	}
	f.Schur.fromOptions(db.When(f.Combination == Schur, "-pc_fieldsplit_type schur"))
	for _, ignored := range [...][2]string{
		{"pc_fieldsplit_diag_use_amat", "blocks come from the matrix that the preconditioner is built from"},
		{"pc_fieldsplit_off_diag_use_amat", "blocks come from the matrix that the preconditioner is built from"},
		{"pc_fieldsplit_dm_splits", "the matrix's own fields are used unless options give others"},
		{"pc_fieldsplit_default", "the matrix's own fields are used unless options give others"},
		{"pc_fieldsplit_gkb_*", "it tunes a type that Tandem does not have"},
		{"mat_schur_complement_ainv_type", "selfp always inverts the diagonal"},
	} {
		all.Ignore(ignored[0], ignored[1])
	}
	if !chosen {
		return
	}
	// The fields are not known before the matrix is, so the options say which prefixes to read.
	c.Nested = append(c.Nested, f.slot(PrefixField))
	for _, name := range db.Sub(PrefixField).Names() {
		if match := fieldOption.FindStringSubmatch(name); match != nil && !slices.Contains(c.Nested, f.slot(PrefixField+match[1])) {
			c.Nested = append(c.Nested, f.slot(PrefixField+match[1]))
		}
	}
}

// fieldSplit is block Jacobi or block Gauss-Seidel over fields, or a block factorization of two.
// Storage: the blocks that it uses, an index for each of their entries, and two vectors.
type fieldSplit[T vec.Number] struct {
	composed[T]
	config FieldSplitConfig

	set     *vec.IndexSet // has a part for each field
	scatter *vec.Scatter[T]
	x, b    *vec.Vec[T] // hold the fields in turn
	fields  []field[T]
	// A sweep goes down the fields, or up them, or down and then up.
	down, up bool
}

// A field's rows have entries in the columns of the fields before it, in its own, and in those after it.
type field[T vec.Number] struct {
	mat.Field[T]
	slot               Slot
	counts             []int       // of its rows on each process
	before, own, after *mat.Mat[T] // the first and last are nil if not needed
	solver             Inner[T]
}

func newFieldSplit[T vec.Number](config Config) Ops[T] {
	s := &fieldSplit[T]{config: config.FieldSplit.withDefaults()}
	switch c := s.config; c.Combination {
	case Multiplicative:
		s.down = true
	case SymmetricMultiplicative:
		s.down, s.up = true, true
	case Schur:
		s.down, s.up = c.Schur.Factors == FactorsLower || c.Schur.Factors == FactorsFull, c.Schur.Factors == FactorsUpper || c.Schur.Factors == FactorsFull
	}
	return s
}

func (*fieldSplit[T]) Spreads() {}

func (s *fieldSplit[T]) SetUp(A *mat.Mat[T]) error {
	return s.setUp(A, func() error {
		if err := cmp.Or(oneOf("Combination", s.config.Combination, Additive, Multiplicative, SymmetricMultiplicative, Schur), s.config.Schur.check()); err != nil {
			return err
		}
		innerSlot, err := s.divide()
		for k := 0; err == nil && k < len(s.fields); k++ {
			f := &s.fields[k]
			if err = s.selectBlocks(k); err != nil {
				return fault.Errorf("field %s: %w", f.Name, err)
			}
			if k == 1 && s.config.Combination == Schur {
				err = s.addSchur(innerSlot)
			} else {
				err = s.addSolver("field "+f.Name, f.slot, f.own, f.own)
			}
			if err == nil {
				f.solver = s.solvers[len(s.solvers)-1]
			}
		}
		return err
	})
}

// divide finds the fields and their slots. It returns that of the solver inside the Schur complement, if it has one.
func (s *fieldSplit[T]) divide() (innerSlot *Slot, err error) {
	found, err := findFields(s.matrix, s.config)
	if err != nil {
		return nil, err
	}
	var names []string
	rows, _ := s.matrix.Layouts()
	prefixes := fieldPrefixes{s.nester.Prefixes()}
	s.fields = nil
	for k, f := range found {
		prefix, _ := prefixes.claim(f.Name, strconv.Itoa(k))
		counts, err := rows.Comm().Group().Gather(len(f.Rows))
		if err != nil {
			return nil, err
		}
		s.fields, names = append(s.fields, field[T]{Field: f, counts: counts, slot: s.config.slot(prefix)}), append(names, f.Name)
	}
	if s.config.Combination == Schur {
		if prefix, given := prefixes.claim(names[1]+"_inner", "1_inner"); given {
			innerSlot = new(s.config.slot(prefix))
		}
	}
	if err := prefixes.check(names); err != nil {
		return nil, err
	}
	if s.set, err = s.newIndexSet(rowsOf(found)); err != nil {
		return nil, fault.Errorf("%w: %w", ErrFields, err)
	}
	if s.scatter, err = vec.NewScatter[T](s.set); err != nil {
		return nil, err
	}
	return innerSlot, s.newVecs(s.layout(0, len(s.fields)), &s.x, &s.b)
}

// selectBlocks takes field k's part of the matrix, and passes down what is known about it.
func (s *fieldSplit[T]) selectBlocks(k int) (err error) {
	f, rows, count, schur := &s.fields[k], s.set.Slice(k, k+1), len(s.fields), s.config.Combination == Schur
	if f.own, err = s.principal(rows, f.BlockSize); err != nil {
		return err
	}
	if err := s.passSpaces(f.own, rows); err != nil {
		return err
	}
	if f.own.SetFields(f.Fields...); f.NearNullSpace != nil {
		f.own.SetNearNullSpace(f.NearNullSpace)
	}
	if k > 0 && (s.down || schur) {
		f.before, err = s.coupling(rows, s.set.Slice(0, k))
	}
	if k+1 < count && (s.up || schur) && err == nil {
		f.after, err = s.coupling(rows, s.set.Slice(k+1, count))
	}
	return err
}

func (s *fieldSplit[T]) coupling(rows, cols *vec.IndexSet) (*mat.Mat[T], error) {
	B, err := s.keep(s.matrix.Select(rows, cols))
	if err != nil {
		return nil, err
	}
	return B, s.always(B.SetUp)
}

func (s *fieldSplit[T]) Apply(z, r *vec.Vec[T]) error { return s.apply(z, r, false) }

func (s *fieldSplit[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return s.apply(z, r, true) }

func (s *fieldSplit[T]) apply(z, r *vec.Vec[T], adjoint bool) error {
	down, up, last := s.down, s.up, len(s.fields)-1
	if adjoint {
		down, up = up, down
	}
	s.scatter.Forward(s.b, r)
	for k := 0; k <= last && (down || !up); k++ {
		s.relax(k, down, false, true, adjoint)
	}
	for k := last; k >= 0 && up; k-- {
		// Gauss-Seidel corrects what it found on the way down, and a factorization solves afresh.
		s.relax(k, false, true, !down || s.config.Combination == Schur, adjoint)
	}
	if s.config.Combination == Schur && !down && !up {
		s.part(s.x, 1, 2).Scale(vec.Real[T](s.config.Schur.Scale))
	}
	s.scatter.Reverse(z, s.x)
	return nil
}

// part returns the elements of v for fields lo to hi.
func (s *fieldSplit[T]) part(v *vec.Vec[T], lo, hi int) *vec.Vec[T] {
	return vec.FromArrayOn(v.Array().Slice(s.set.Offset(lo), s.set.Offset(hi)), s.layout(lo, hi), s.matrix.Side())
}

// layout returns that of fields lo to hi, which follow each other on each process.
func (s *fieldSplit[T]) layout(lo, hi int) vec.Layout {
	rows, _ := s.matrix.Layouts()
	counts := make([]int, rows.Comm().Size())
	for _, f := range s.fields[lo:hi] {
		for rank, count := range f.counts {
			counts[rank] += count
		}
	}
	return vec.LayoutOf(rows.Comm(), counts...)
}

func (f field[T]) String() string {
	rows := 0
	for _, count := range f.counts {
		rows += count
	}
	return fmt.Sprintf("%s (%d rows)", f.Name, rows)
}

// relax solves for field k, in a sweep down or up or neither. It first takes from the field's b the effect
// of the fields that the sweep has passed. The adjoint, whose blocks are columns, instead takes the
// field's effect from those that are to come.
func (s *fieldSplit[T]) relax(k int, down, up, fromZero, adjoint bool) {
	f, count := s.fields[k], len(s.fields)
	x, b := s.part(s.x, k, k+1), s.part(s.b, k, k+1)
	var coupling *mat.Mat[T]
	var lo, hi int
	switch {
	case !down && !up:
	case down != adjoint:
		coupling, lo, hi = f.before, 0, k
	default:
		coupling, lo, hi = f.after, k+1, count
	}
	if coupling != nil && !adjoint {
		coupling.Residual(b, s.part(s.x, lo, hi), b)
	}
	if turning := up && s.down && s.up && k+1 == count; !turning {
		improve(f.solver, x, b, fromZero, adjoint)
	}
	if coupling != nil && adjoint {
		others := s.part(s.b, lo, hi)
		coupling.H().Residual(others, x, others)
	}
}

func (s *fieldSplit[T]) String() string {
	summary := s.config.Combination
	if summary == Schur {
		summary += ", " + s.config.Schur.String()
	}
	var labels []string
	for _, f := range s.fields {
		labels = append(labels, f.String())
	}
	return describe(summary+", of the fields "+strings.Join(labels, ", "), s.solvers)
}
