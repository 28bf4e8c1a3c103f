package pc

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// The prefixes of nested solvers, each of which has its own defaults. An iteration stops at a tolerance of 1e-5.
const (
	// PrefixKSP is the solver of [TypeKSP]: gmres with jacobi.
	PrefixKSP = "ksp_"
	// PrefixRedundant is that of [TypeRedundant]: preonly with lu.
	PrefixRedundant = "redundant_"
	// PrefixSub is that of each block of [TypeBJacobi] and [TypeASM]: preonly with ilu. The parts of
	// [TypeComposite] add their number, as in sub_0_.
	PrefixSub = "sub_"
	// PrefixField is that of each field of [TypeFieldSplit] that has none of its own, such as fieldsplit_p_:
	// ilu under preonly or, with [Schur], under gmres.
	PrefixField = "fieldsplit_"
	// PrefixLevels is multigrid's smoother: two steps of chebyshev with jacobi.
	PrefixLevels = "mg_levels_"
	// PrefixCoarse is multigrid's coarsest solve: preonly with lu.
	PrefixCoarse = "mg_coarse_"
)

// The methods that slots name.
const preOnly, gmres, chebyshev = "preonly", "gmres", "chebyshev"

// A Slot is a place for a solver inside a preconditioner.
type Slot struct {
	// Prefix is that of the solver's settings. Those that it lacks come from Shared, unless that is "".
	Prefix, Shared string
	// Method and Type are the defaults of -ksp_type and -pc_type. Over a matrix that stores no entries,
	// [TypeILU] gives way to [TypeNone].
	Method, Type string
	// Steps, if not 0, is the default number of iterations, which no tolerance then cuts short.
	Steps int
	// Corrects says that the solver will also start from an x that is not zero.
	Corrects bool
}

// An Inner is a solver inside a preconditioner. It stops on its own estimate or its iteration
// limit, recomputes no residual, and does not count a missed tolerance as an error.
type Inner[T vec.Number] interface {
	// SetUp does the work that is due since the matrix last changed.
	SetUp() error
	// Improve moves x towards A⁻¹b, from zero or from x. It can be recorded, though a long iteration
	// then interrupts the graph to look at its residual.
	Improve(x, b *vec.Vec[T], fromZero bool)
	AdjointPreparer
	// ImproveAdjoint does the same towards A⁻ᴴb.
	ImproveAdjoint(x, b *vec.Vec[T], fromZero bool)
	Varying
	String() string
	Close() error
}

// improve calls one of an inner solver's two forms.
func improve[T vec.Number](solver Inner[T], x, b *vec.Vec[T], fromZero, adjoint bool) {
	if adjoint {
		solver.ImproveAdjoint(x, b, fromZero)
	} else {
		solver.Improve(x, b, fromZero)
	}
}

// A Nester makes the solvers inside one preconditioner.
type Nester[T vec.Number] interface {
	// Solver returns the solver of a slot for the matrix A, with a preconditioner that is built from P.
	Solver(slot Slot, A, P *mat.Mat[T]) (Inner[T], error)
	// Stationary returns the type of the slot's preconditioner, if its solver only applies that a fixed
	// number of times, and otherwise "".
	Stationary(slot Slot) string
	// Prefixes lists those that have been given settings, in order.
	Prefixes() []string
}

// Nesting is for ops that hold solvers. They get their Nester before SetUp. The options of a slot
// are read only if [Config.Nested] lists it.
type Nesting[T vec.Number] interface{ Nest(Nester[T]) }

// SetNester lets M hold solvers. Package ksp, which this one does not import, calls it.
func (M *PC[T]) SetNester(nester Nester[T]) {
	M.nester = nester
	if nesting, ok := M.ops.(Nesting[T]); ok {
		nesting.Nest(nester)
	}
}

// composed is what the preconditioners that are made of solvers have in common. Building one
// collects what it must close, and the steps that bring it up to date when only values change.
type composed[T vec.Number] struct {
	nester  Nester[T]
	matrix  *mat.Mat[T] // nil until built
	pattern uint64

	solvers []Inner[T]
	held    []io.Closer
	refresh []func() error
}

func (*composed[T]) Queued() {}

func (c *composed[T]) Nest(nester Nester[T]) { c.nester = nester }

func (c *composed[T]) Varies() bool { return slices.ContainsFunc(c.solvers, Inner[T].Varies) }

func (c *composed[T]) SetUpAdjoint() (err error) {
	for k := 0; k < len(c.solvers) && err == nil; k++ {
		err = c.solvers[k].SetUpAdjoint()
	}
	return err
}

// setUp calls build if the matrix or its pattern is new, and otherwise refreshes.
func (c *composed[T]) setUp(A *mat.Mat[T], build func() error) (err error) {
	if c.nester == nil {
		return fault.Errorf("%w: it works only inside a solver", errors.ErrUnsupported)
	}
	pattern := uint64(0)
	if A.StoresEntries() {
		pattern = A.PatternVersion()
	}
	if c.matrix == A && c.pattern == pattern {
		for k := 0; k < len(c.refresh) && err == nil; k++ {
			err = c.refresh[k]()
		}
	} else {
		if c.matrix != nil {
			A.Queue().Outdate()
		}
		_ = c.Close()
		c.matrix, c.pattern = A, pattern
		err = build()
	}
	if err != nil {
		_ = c.Close()
	}
	return err
}

// always does a step now, and at every refresh.
func (c *composed[T]) always(step func() error) error {
	c.refresh = append(c.refresh, step)
	return step()
}

// addSolver appends to c.solvers. Its errors say what it is for.
func (c *composed[T]) addSolver(what string, slot Slot, A, P *mat.Mat[T]) error {
	name := func(err error) error {
		if err != nil {
			return fault.Errorf("%s (-%s): %w", what, slot.Prefix, err)
		}
		return nil
	}
	solver, err := c.nester.Solver(slot, A, P)
	if err != nil {
		return name(err)
	}
	c.solvers, c.held = append(c.solvers, solver), append(c.held, solver)
	return c.always(func() error { return name(solver.SetUp()) })
}

// newVecs makes work vectors.
func (c *composed[T]) newVecs(layout vec.Layout, vectors ...**vec.Vec[T]) error {
	for _, v := range vectors {
		*v = vec.NewOn[T](c.matrix.Queue(), layout, c.matrix.Side())
		if c.held = append(c.held, *v); layout.Local() > 0 {
			if err := (*v).Array().Reserve(c.matrix.Side()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *composed[T]) newIndexSet(parts [][]int) (*vec.IndexSet, error) {
	rows, _ := c.matrix.Layouts()
	set, err := vec.NewIndexSet(c.matrix.Queue(), rows.Local(), c.matrix.Side(), parts...)
	c.held = append(c.held, set)
	return set, err
}

// keep takes over a new selection, and returns its matrix.
func (c *composed[T]) keep(selection *mat.Selection[T], err error) (*mat.Mat[T], error) {
	if err != nil {
		return nil, err
	}
	c.held, c.refresh = append(c.held, selection), append(c.refresh, selection.Refresh)
	return selection.Mat(), nil
}

// principal returns the submatrix with the rows and columns of each part of set, as a block-diagonal
// matrix. It inherits the matrix's marks.
func (c *composed[T]) principal(set *vec.IndexSet, nodeSize int) (B *mat.Mat[T], err error) {
	A := c.matrix
	if set.Parts() == 1 {
		B, err = c.keep(A.Select(set, set))
	} else {
		B, err = c.keep(A.SelectBlocks(set))
	}
	if err != nil {
		return nil, err
	}
	return B, cmp.Or(B.SetBlockSize(nodeSize), c.always(func() error {
		B.Mark(A.Marks())
		return nil
	}))
}

// restrict returns the span of what a space has in the rows of set, which are B's, or nil if that is nothing.
func (c *composed[T]) restrict(space *mat.NullSpace[T], set *vec.IndexSet, B *mat.Mat[T]) (*mat.NullSpace[T], error) {
	if space == nil {
		return nil, nil
	}
	scatter, err := vec.NewScatter[T](set)
	if err != nil {
		return nil, err
	}
	var parts []*vec.Vec[T]
	for _, v := range space.Vectors() {
		part, _ := B.NewVecs()
		defer part.Close()
		scatter.Forward(part, v)
		// The basis is orthonormal, so a shorter part is only rounding.
		if norm, err := part.Norm(vec.Two); err != nil {
			return nil, err
		} else if norm > 16*num.KindOf[T]().Epsilon() {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return nil, nil
	}
	restricted, err := mat.NewNullSpace(parts...)
	if err == nil {
		c.held = append(c.held, restricted)
	}
	return restricted, err
}

// passSpaces gives B, which is for the rows of set, its part of the matrix's near-null space, and of
// the null space too if B takes that to zero.
func (c *composed[T]) passSpaces(B *mat.Mat[T], set *vec.IndexSet) error {
	near, err := c.restrict(c.matrix.NearNullSpace(), set, B)
	if near != nil {
		B.SetNearNullSpace(near)
	}
	null, nullErr := c.restrict(c.matrix.NullSpace(), set, B)
	if err = cmp.Or(err, nullErr); err != nil || null == nil {
		return err
	}
	size, err := B.Norm(mat.Frobenius)
	image := null.Vectors()[0].Like()
	defer image.Close()
	for _, v := range null.Vectors() {
		B.Apply(image, v)
		if norm, normErr := image.Norm(vec.Two); normErr != nil || norm > 64*num.KindOf[T]().Epsilon()*size/math.Sqrt(float64(v.Layout().Global())) {
			return cmp.Or(err, normErr)
		}
	}
	B.SetNullSpace(null)
	return err
}

// describe puts solvers on the lines below a summary.
func describe[T vec.Number](summary string, solvers []Inner[T]) string {
	if len(solvers) == 0 {
		return "not set up"
	}
	lines := []string{summary}
	for _, solver := range solvers {
		lines = append(lines, solver.String())
	}
	return strings.Join(lines, "\n")
}

func (c *composed[T]) Close() (err error) {
	for _, closer := range slices.Backward(c.held) {
		err = cmp.Or(err, closer.Close())
	}
	*c = composed[T]{nester: c.nester}
	return err
}
