package pc

import (
	"cmp"
	"fmt"
	"io"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

// A PC is a preconditioner of any type, for one operator.
type PC[T vec.Number] struct {
	operator, matrix *mat.Mat[T]
	config           Config
	typeName         string
	ops              Ops[T]
	nester           Nester[T]
	reuse            bool

	ready              bool
	built              versions
	setUps, recoveries int

	adjoint adjoint[T]
	forward *PC[T] // set in the view that H returns
}

// versions are those of the matrices from which ops were set up.
type versions struct{ operator, matrix, pattern uint64 }

// Operating is for ops that use the operator as well as the matrix that they are built from.
type Operating[T vec.Number] interface {
	// SetOperator is called before each SetUp.
	SetOperator(A *mat.Mat[T])
}

// New returns a preconditioner for A. The work is left to [PC.SetUp].
func New[T vec.Number](A *mat.Mat[T], config Config) (*PC[T], error) {
	entry, err := types[T](A.Queue()).Find(cmp.Or(config.Type, TypeJacobi))
	if err != nil {
		return nil, err
	}
	M := &PC[T]{operator: A, matrix: A, config: config, typeName: entry.Name, ops: entry.Value(config)}
	if A.IsSpread() {
		if isAlias(config.Type) {
			config.GAMG.Method = cmp.Or(config.GAMG.Method, amg.Classical)
		}
		config.Type = entry.Name
		M.ops = acrossProcesses(M.ops, config, A)
	}
	return M, nil
}

// Type returns the type that runs.
func (M *PC[T]) Type() string { return M.typeName }

// Ops returns the ops table.
func (M *PC[T]) Ops() Ops[T] { return cmp.Or(M.forward, M).ops }

// Operator returns the matrix that M preconditions.
func (M *PC[T]) Operator() *mat.Mat[T] { return M.operator }

// Matrix returns the matrix that M is built from: the operator, unless [PC.SetMatrix] gave another.
func (M *PC[T]) Matrix() *mat.Mat[T] { return M.matrix }

// SetMatrix has M built from P, such as a sparser or an assembled form of the operator, whose shape
// it must have. M then follows the changes of P. With nil it is built from the operator again.
func (M *PC[T]) SetMatrix(P *mat.Mat[T]) {
	P = cmp.Or(P, M.operator)
	rows, cols := M.operator.Layouts()
	if r, c := P.Layouts(); r != rows || c != cols {
		panic(fmt.Sprintf("PCSetMatrix: a %d × %d matrix for a %d × %d operator", r.Global(), c.Global(), rows.Global(), cols.Global()))
	}
	if P != M.matrix {
		if M.matrix = P; M.setUps > 0 {
			P.Queue().Fail(M.Close())
		}
	}
}

// SetReuse keeps M as it was built while only the values of its matrix change, or lets it follow
// them again.
func (M *PC[T]) SetReuse(reuse bool) { M.reuse = reuse }

// Reuses returns what [PC.SetReuse] was given.
func (M *PC[T]) Reuses() bool { return M.reuse }

// IsExact reports whether M is meant to solve with the operator up to rounding.
func (M *PC[T]) IsExact() bool {
	M = cmp.Or(M.forward, M)
	_, exact := M.ops.(Exact)
	return exact && M.matrix == M.operator
}

// String describes M.
func (M *PC[T]) String() string {
	if M.forward != nil {
		return "the adjoint of " + M.forward.String()
	}
	if details, ok := M.ops.(fmt.Stringer); ok {
		return M.typeName + ", " + details.String()
	}
	return M.typeName
}

// SetUp builds M, unless the matrix is as it was the last time.
func (M *PC[T]) SetUp() error {
	if M.forward != nil {
		return M.forward.SetUpAdjoint()
	}
	q := M.matrix.Queue()
	if M.recoveries != q.Recoveries() {
		// What it holds may be among the outputs of the failed work.
		if M.recoveries = q.Recoveries(); M.setUps > 0 {
			_ = M.Close()
		}
	}
	now := versions{matrix: M.matrix.Version()}
	if M.matrix.StoresEntries() {
		now.pattern = M.matrix.PatternVersion() // ops may borrow its arrays, so even reuse must follow this
	}
	if operating, ok := M.ops.(Operating[T]); ok {
		now.operator = M.operator.Version()
		operating.SetOperator(M.operator)
	}
	if M.ready && (now == M.built || M.reuse && now.pattern == M.built.pattern) {
		return nil
	}
	M.setUps++
	defer q.Begin("PCSetUp").End()
	M.ready, M.adjoint.ready = false, false
	if err := M.together(func() error { return cmp.Or(M.ops.SetUp(M.matrix), q.Err()) }); err != nil {
		return fault.Errorf("preconditioner %s: %w", M.typeName, err)
	}
	M.ready, M.built = true, now
	return nil
}

// together does a step of the set-up. If it fails on one process, none keeps what it has built.
func (M *PC[T]) together(step func() error) error {
	rows, _ := M.matrix.Layouts()
	err := M.matrix.Queue().Together(rows.Comm(), step)
	if err != nil && rows.IsSpread() {
		_ = M.Close()
	}
	return err
}

// SetUps returns how often M has been built.
func (M *PC[T]) SetUps() int { return cmp.Or(M.forward, M).setUps }

// Apply sets z = M⁻¹r, less its part in the operator's null space, with M as of the last [PC.SetUp].
// Like a product, it waits in the queue.
func (M *PC[T]) Apply(z, r *vec.Vec[T]) {
	const event = "PCApply"
	if M.forward != nil {
		M.forward.ApplyAdjoint(z, r)
		return
	}
	rows, cols := M.matrix.Layouts()
	if mustFit(event, z, r, rows, cols); !M.ready {
		M.matrix.Queue().Prepare(M.setUpOnce)
	}
	M.give(event, M.ready, z, func() error { return M.ops.Apply(z, r) })
	if null := M.operator.NullSpace(); null != nil {
		null.Remove(z)
	}
}

// give hands the queue one of the ops' functions that sets z: as its work if possible, or else as a call.
func (M *PC[T]) give(event string, ready bool, z *vec.Vec[T], apply func() error) {
	if _, ok := M.ops.(mat.Queued); ok && ready {
		z.Queue().Fail(apply())
	} else {
		z.Queue().Call(event, apply, z.Array().Out())
	}
}

func mustFit[T vec.Number](event string, z, r *vec.Vec[T], rows, cols vec.Layout) {
	switch {
	case r.Layout() != rows || z.Layout() != cols:
		panic(fmt.Sprintf("%s: the inverse of a %d × %d matrix cannot take length %d to length %d", event, rows.Local(), cols.Local(), r.Len(), z.Len()))
	case z.Array().Overlaps(r.Array()):
		panic(event + ": the destination overlaps the source")
	}
}

func (M *PC[T]) setUpOnce() {
	if !M.ready {
		M.matrix.Queue().Fail(M.SetUp())
	}
}

// Close releases M's memory. A later SetUp builds it again.
func (M *PC[T]) Close() error {
	M.ready = false
	err := M.adjoint.close()
	if closer, ok := M.ops.(io.Closer); ok {
		return cmp.Or(closer.Close(), err)
	}
	return err
}
