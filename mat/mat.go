package mat

import (
	"cmp"
	"fmt"
	"io"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A Mat is a matrix of any type.
type Mat[T vec.Number] struct {
	queue      *device.Queue
	rows, cols vec.Layout
	ops        Ops[T]
	typeName   string
	config     Config
	vecSide    device.Side // Unallocated to follow the matrix

	// changes counts what the ops table's own versions do not.
	changes uint64
	marks   Marks
	spaces  [3]*NullSpace[T]
	fields  []Field[T]

	// A view has a parent. Turned views are kept, so that what their products need is made once.
	parent *Mat[T]
	turn   turn
	turned [4]*Mat[T]

	minusOne vec.Expr[T]
	scratch  *vec.Vec[T]
}

// FromOps returns a matrix with the caller's own ops table. typeName is what views call it. For a matrix
// of this process alone, the layouts come from [vec.SelfLayout].
func FromOps[T vec.Number](q *device.Queue, rows, cols vec.Layout, typeName string, ops Ops[T]) *Mat[T] {
	return &Mat[T]{queue: q, rows: rows, cols: cols, ops: ops, typeName: typeName, minusOne: vec.Const[T](-1)}
}

// Queue returns the queue that A was made on.
func (A *Mat[T]) Queue() *device.Queue { return A.queue }

// Dims returns the numbers of rows and columns on all processes.
func (A *Mat[T]) Dims() (rows, cols int) { return A.rows.Global(), A.cols.Global() }

// Layouts returns how the rows and columns are spread over processes.
func (A *Mat[T]) Layouts() (rows, cols vec.Layout) { return A.rows, A.cols }

// Type returns the type that runs, never [TypeAuto] or an alias.
func (A *Mat[T]) Type() string { return A.typeName }

// Config returns the settings that would make another matrix like A.
func (A *Mat[T]) Config() Config {
	config := A.config
	config.Type = A.typeName
	if o, ok := A.ops.(*stored[T]); ok {
		config.RowMajor = o.Kind == store.Dense && !o.ByColumns
	}
	return config
}

// BlockSize returns the number of unknowns at a node, at least 1.
func (A *Mat[T]) BlockSize() int { return max(1, A.config.BlockSize) }

// Side returns where A's operations run.
func (A *Mat[T]) Side() device.Side { return A.ops.Side() }

// Ops returns the ops table.
func (A *Mat[T]) Ops() Ops[T] { return A.ops }

// StoresEntries reports whether A is of a built-in type other than shell.
func (A *Mat[T]) StoresEntries() bool {
	_, here := A.ops.(*stored[T])
	_, spread := A.spread()
	return here || spread
}

// Nonzeros returns the number of stored entries, or 0 if the type does not say.
func (A *Mat[T]) Nonzeros() int {
	if counter, ok := A.ops.(interface{ Nonzeros() int }); ok {
		return counter.Nonzeros()
	}
	return 0
}

// String describes A in one line.
func (A *Mat[T]) String() string {
	text := fmt.Sprintf("%s, %d × %d, %v", A.typeName, A.rows.Global(), A.cols.Global(), num.KindOf[T]())
	if details, ok := A.ops.(fmt.Stringer); ok {
		text += ", " + details.String()
	}
	if marks := A.Marks(); marks != 0 {
		text += ", " + marks.String()
	}
	return text
}

// NewVecs returns zero vectors that fit Ax = b.
func (A *Mat[T]) NewVecs() (x, b *vec.Vec[T]) {
	side := cmp.Or(A.vecSide, A.Side())
	return vec.NewOn[T](A.queue, A.cols, side), vec.NewOn[T](A.queue, A.rows, side)
}

// Version returns a number that grows whenever A's entries may have changed.
func (A *Mat[T]) Version() uint64 {
	if versioner, ok := A.ops.(Versioner); ok {
		return A.changes + versioner.Version()
	}
	A.changes++
	return A.changes
}

// PatternVersion returns a number that grows whenever A's pattern, type or side may have changed.
func (A *Mat[T]) PatternVersion() uint64 {
	if o, ok := A.ops.(*stored[T]); ok && o.Inspect() == nil {
		return A.changes + o.Serial()
	}
	if s, ok := A.spread(); ok {
		return A.changes + s.pattern
	}
	A.changes++
	return A.changes
}

// SetUp prepares the product now, which otherwise happens at the first one after each change.
// Running out of device memory here does not stick to the queue.
func (A *Mat[T]) SetUp() error {
	if preparer, ok := A.ops.(Preparer); ok {
		return preparer.SetUp()
	}
	return nil
}

// BindToCPU moves A's operations to the host and releases its device memory, or lets them go back.
// No entry is lost either way. It applies to A's views too.
func (A *Mat[T]) BindToCPU(bind bool) error {
	o, err := A.storage("be bound")
	if err != nil {
		return err
	}
	if err := o.BindToCPU(bind); err != nil {
		return err
	}
	A.eachTurned(func(view *Mat[T]) {
		view.ops.(*stored[T]).dropCopies()
		view.changes++
	})
	return nil
}

// Close releases A's memory now, and brings wrapped arrays up to date. Its views become unusable.
// Closing a view releases only what its products needed.
func (A *Mat[T]) Close() (err error) {
	for _, view := range A.turned {
		if view != nil {
			err = cmp.Or(err, view.Close())
		}
	}
	if A.scratch != nil {
		err, A.scratch = cmp.Or(err, A.scratch.Close()), nil
	}
	if closer, ok := A.ops.(io.Closer); ok {
		return cmp.Or(err, closer.Close())
	}
	return err
}

func (A *Mat[T]) unsupported(what string) error {
	where := ""
	if A.IsSpread() {
		where = " on several processes"
	}
	return fault.Errorf("%w: a matrix of type %s%s cannot %s", ErrUnsupported, A.typeName, where, what)
}

func (A *Mat[T]) mustMatch(event string, B *Mat[T]) {
	if A.rows != B.rows || A.cols != B.cols {
		panic(fmt.Sprintf("%s: matrices of %d × %d and %d × %d", event, A.rows.Global(), A.cols.Global(), B.rows.Global(), B.cols.Global()))
	}
}

// mustHave panics unless v is nil or has that layout.
func mustHave[T vec.Number](event string, v *vec.Vec[T], layout vec.Layout) {
	if v != nil && v.Layout() != layout {
		panic(fmt.Sprintf("%s: a vector of length %d where %d is needed", event, v.Len(), layout.Local()))
	}
}
