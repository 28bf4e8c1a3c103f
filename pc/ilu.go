package pc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/incomplete"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// OrderingMulticolor is the ordering of incomplete factors that lets a GPU solve many rows at once.
const OrderingMulticolor = "multicolor"

// The remedies for a bad pivot of an incomplete factorization.
const (
	// ShiftNone makes a zero pivot an error.
	ShiftNone = "none"
	// ShiftNonzero adds an amount to the whole diagonal, doubled until no pivot is zero.
	ShiftNonzero = "nonzero"
	// ShiftPositiveDefinite adds a multiple of the diagonal, doubled until M is definite.
	ShiftPositiveDefinite = "positive_definite"
	// ShiftInBlocks adds an amount to each pivot that is zero.
	ShiftInBlocks = "inblocks"
)

// shiftNames is indexed by [incomplete.Shift].
func shiftNames() []string {
	return []string{ShiftNone, ShiftNonzero, ShiftPositiveDefinite, ShiftInBlocks}
}

// IncompleteConfig holds the settings of [TypeILU] and [TypeICC]. The zero value gives factors with no fill.
type IncompleteConfig struct {
	// Levels bounds the level of fill. With DropTolerance, 0 is no bound.
	Levels int
	// DropTolerance, unless 0, keeps only fill of at least that size, in the matrix scaled so that the
	// largest entry of each row and column is 1. MostFill, unless 0, then bounds the fill in a row of each factor.
	DropTolerance float64
	MostFill      int
	// Ordering is [OrderingMulticolor] or one of [mat.Orderings]. With "" or "auto" it is the first for
	// factors with no fill on the GPU, except the LU of a small matrix that is not diagonally dominant,
	// and otherwise the natural one.
	Ordering string
	// Colors is the length of the multicolour ordering's cycle, up to 64. With 0 it grows with the matrix.
	Colors int
	// Shift is one of the Shift constants. With "" it is [ShiftNone] for ilu and [ShiftPositiveDefinite] for icc.
	Shift string
	// ShiftAmount is what [ShiftNonzero] and [ShiftInBlocks] add. 0 means 100ε.
	ShiftAmount float64
	// ZeroPivot is the ratio to its diagonal entry up to which a pivot is zero. 0 means 100ε, and a negative value 0.
	ZeroPivot float64
}

func (c *Config) configureIncomplete(all *options.DB, typeName string) {
	chosen := typeName == TypeILU || typeName == TypeICC
	db, f := all.When(chosen, "-pc_type ilu or icc"), &c.Incomplete
	f.Levels = db.IntIn("pc_factor_levels", 0, 0, math.MaxInt32, "levels of fill")
	f.readDropTolerance(db)
	f.Colors = db.IntIn("pc_factor_colors", 0, 0, incomplete.MaxColours, "cycle of -pc_factor_mat_ordering_type multicolor, the GPU's default: a longer one takes fewer iterations and more steps in each; 0 chooses by size")
	f.Shift = db.Choice("pc_factor_shift_type", "", "remedy for a bad pivot; by default none for ilu and positive_definite for icc", shiftNames()...)
	f.ShiftAmount = db.FloatIn("pc_factor_shift_amount", 0, 0, math.MaxFloat64, "what the shifts nonzero and inblocks add; 0 means 100ε")
	if !chosen {
		return
	}

	// The complete factorizations declare the rest for every other type.
	const order = "pc_factor_mat_ordering_type"
	f.Ordering = db.Choice(order, ordering.Auto.String(), "ordering; auto is multicolor for factors with no fill on the GPU, and otherwise natural",
		append(mat.Orderings(), OrderingMulticolor, "qmd", "metisnd")...)
	if method, ok := map[string]ordering.Method{"qmd": ordering.AMD, "metisnd": ordering.NestedDissection}[f.Ordering]; ok {
		f.Ordering = method.String()
		db.Warn(order, "the ordering "+f.Ordering+" runs in its place")
	}
	f.ZeroPivot = db.FloatIn("pc_factor_zeropivot", 0, 0, 1, "ratio to its diagonal entry up to which a pivot is zero; unset, 100ε")
	if f.ZeroPivot == 0 && db.Has("pc_factor_zeropivot") {
		f.ZeroPivot = -1
	}
	for _, ignored := range [...][2]string{
		{"mat_solver_*", "Tandem's own incomplete factorization runs"},
		{"in_place", "the matrix is kept, to recompute the residual"},
		{"fill", "the analysis finds the fill"},
		{"reuse_*", "the ordering and the fill are always kept while the pattern stays"},
		{"diagonal_fill", "the factors always have a whole diagonal"},
		{"nonzeros_along_diagonal", "incomplete factors do not pivot; see -pc_factor_shift_type"},
		{"column_pivot", "incomplete factors do not pivot; see -pc_factor_shift_type"},
		{"pivot_in_blocks", "incomplete factors do not pivot; see -pc_factor_shift_type"},
		{"precision", "it applies to complete factors"},
		{"refine_*", "it applies to complete factors"},
		{"max_megabytes", "it applies to complete factors"},
	} {
		db.Ignore("pc_factor_"+ignored[0], ignored[1])
	}
}

// readDropTolerance takes PETSc's list, whose second number is a tolerance for pivoting.
func (f *IncompleteConfig) readDropTolerance(db *options.DB) {
	const name = "pc_factor_drop_tolerance"
	text := db.String(name, "", "dt, or dt,dtcol,count: keep the fill that is at least dt in the equilibrated matrix, and at most count in a row of each factor")
	if text == "" {
		return
	}
	var list [3]float64
	for k, field := range strings.Split(text, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil || k >= len(list) || !(0 <= value && value <= math.MaxInt32) {
			_ = db.Invalid(name, "needs one to three numbers that are not negative, with commas between them") // db.Err reports it
			return
		}
		list[k] = value
	}
	if f.DropTolerance, f.MostFill = max(list[0], math.SmallestNonzeroFloat32), int(list[2]); list[1] != 0 {
		db.Warn(name, "the second number has no effect, since incomplete factors do not pivot")
	}
}

// resolve returns the settings for a matrix on that side, and whether it was free to choose the ordering.
func (f IncompleteConfig) resolve(kind incomplete.Kind, side device.Side, epsilon float64) (c incomplete.Config, free bool, err error) {
	c = incomplete.Config{
		Kind: kind, Ordering: ordering.Natural, Colours: f.Colors, Levels: f.Levels, DropTolerance: f.DropTolerance, MostFill: f.MostFill,
		ShiftAmount: cmp.Or(f.ShiftAmount, 100*epsilon), ZeroPivot: max(0, cmp.Or(f.ZeroPivot, 100*epsilon)),
	}
	if kind == incomplete.Cholesky {
		f.Shift = cmp.Or(f.Shift, ShiftPositiveDefinite)
	}
	shift, method := slices.Index(shiftNames(), cmp.Or(f.Shift, ShiftNone)), slices.Index(ordering.Methods(), f.Ordering)
	c.Shift, free = incomplete.Shift(shift), f.Ordering == "" || f.Ordering == ordering.Auto.String()
	switch {
	case shift < 0:
		err = fault.Errorf("%w of shift %q; the types are %s", ErrUnknownType, f.Shift, strings.Join(shiftNames(), ", "))
	case min(f.Levels, f.MostFill, f.Colors) < 0 || f.Colors > incomplete.MaxColours || !(min(f.DropTolerance, f.ShiftAmount) >= 0):
		err = fault.Errorf("%w: %+v has a number out of its range", options.ErrValue, f)
	case free:
		c.Multicolour = side == device.GPU && f.Levels == 0 && f.DropTolerance == 0
		c.Wary = kind == incomplete.LU && f.Colors == 0
	case f.Ordering == OrderingMulticolor:
		c.Multicolour = true
	case method < 0:
		err = fault.Errorf("%w of ordering %q; the types are %s, %s", ErrUnknownType, f.Ordering, strings.Join(ordering.Methods(), ", "), OrderingMulticolor)
	default:
		c.Ordering = ordering.Method(method)
	}
	return c, free, err
}

var errIncompletePivot = fmt.Errorf("zero pivot: %w, or needs -pc_factor_shift_type or -pc_type lu", mat.ErrSingular)

// ilu is M = LU or, as icc, M = LDLᴴ, where the factors have only some of the entries of complete ones.
// Storage: the factors twice, once packed for solving, and a few vectors.
type ilu[T vec.Number] struct {
	triangles[T]
	kind   incomplete.Kind
	config IncompleteConfig
}

func newILU[T vec.Number](c Config) Ops[T] { return &ilu[T]{kind: incomplete.LU, config: c.Incomplete} }

func newICC[T vec.Number](c Config) Ops[T] {
	return &ilu[T]{kind: incomplete.Cholesky, config: c.Incomplete}
}

func (m *ilu[T]) SetUp(A *mat.Mat[T]) error {
	config, free, err := m.config.resolve(m.kind, A.Side(), num.KindOf[T]().Epsilon())
	if err != nil {
		return err
	}
	zeroRow, err := m.factor(A, config)
	if err == nil && zeroRow >= 0 && free && m.factors.IsMulticolour() {
		// The natural ordering may be what gives the pivots, and then no GPU should fail where the host does not.
		config.Multicolour = false
		_ = m.Close()
		zeroRow, err = m.factor(A, config)
	}
	if err != nil || zeroRow < 0 {
		return err
	}
	_ = m.Close() // other values may need another ordering or other fill
	return cmp.Or(A.CheckFinite(), fault.Trace(&mat.PivotError{Index: zeroRow, Axis: mat.AtRow, Err: errIncompletePivot}))
}

func (m *ilu[T]) Apply(z, r *vec.Vec[T]) error {
	m.factors.Solve(z.Array(), r.Array(), false)
	return nil
}

func (m *ilu[T]) ApplyAdjoint(z, r *vec.Vec[T]) error {
	m.factors.Solve(z.Array(), r.Array(), true)
	return nil
}

func (m *ilu[T]) String() string {
	text := fmt.Sprintf("%d levels of fill", m.config.Levels)
	if m.config.DropTolerance > 0 {
		text = fmt.Sprintf("drop tolerance %g", m.config.DropTolerance)
	}
	if m.factors == nil {
		return text
	}
	return text + ", " + m.factors.String()
}
