package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A Shell is a matrix known only by what it does. Its functions may use the queue freely, and an
// error from them sticks to it.
type Shell[T vec.Number] struct {
	// Apply sets y = Ax.
	Apply func(y, x *vec.Vec[T]) error
	// ApplyTranspose sets y = Aᵀx. It may be nil.
	ApplyTranspose func(y, x *vec.Vec[T]) error
	// Diagonal sets d to the diagonal. Jacobi's preconditioner needs it; it may be nil.
	Diagonal func(d *vec.Vec[T]) error
	// VecType is the type of vector that the functions work on; "" is [vec.Seq].
	VecType string
}

// NewShell returns a matrix of [TypeShell]. It can be scaled, shifted and scaled by diagonals. An
// operation that reads its entries, such as a norm or a conversion, takes one product for each column.
func NewShell[T vec.Number](q *device.Queue, rows, cols int, shell Shell[T]) (*Mat[T], error) {
	if err := store.CheckSize(rows, cols, 0); err != nil {
		return nil, err
	}
	return NewShellOn(q, vec.SelfLayout(rows), vec.SelfLayout(cols), shell)
}

// NewShellOn is [NewShell] for vectors with those layouts. Across processes its entries cannot be read.
func NewShellOn[T vec.Number](q *device.Queue, rows, cols vec.Layout, shell Shell[T]) (*Mat[T], error) {
	if shell.Apply == nil {
		panic("mat.NewShell: Apply is nil")
	}
	return createTogether(q, rows, cols, func() (*Mat[T], error) {
		side, err := vec.SideOf(q, cmp.Or(shell.VecType, vec.Seq))
		if err != nil {
			return nil, err
		}
		return FromOps[T](q, rows, cols, TypeShell, &shellOps[T]{shell: shell, side: side, scale: 1}), nil
	})
}

// shellOps is scale·diag(left)·S·diag(right) + diag(shift), where S is the caller's. A nil vector
// changes nothing.
type shellOps[T vec.Number] struct {
	shell  Shell[T]
	side   device.Side
	hidden *Mat[T] // what the functions stand on, if the matrix was assembled

	scale              T
	left, right, shift *vec.Vec[T]
}

// shellOverCSR hides assembled entries, which shows how a solver would do without them.
func shellOverCSR[T vec.Number](q *device.Queue, a CSR[T], config Config) (Ops[T], error) {
	return shellOver(q, config, func(hidden Config) (*Mat[T], error) { return construct(q, a, hidden) })
}

func shellOver[T vec.Number](q *device.Queue, config Config, create func(Config) (*Mat[T], error)) (Ops[T], error) {
	side, err := vec.SideOf(q, cmp.Or(config.VecType, vec.Seq))
	if err != nil {
		return nil, err
	}
	config.Type = CSRType(side)
	hidden, err := create(config)
	if err != nil {
		return nil, err
	}
	shell := Shell[T]{Apply: hidden.ops.Apply, ApplyTranspose: hidden.T().ops.Apply, Diagonal: hidden.Diagonal}
	return &shellOps[T]{shell: shell, side: side, hidden: hidden, scale: 1}, nil
}

func (o *shellOps[T]) Side() device.Side { return o.side }

func (o *shellOps[T]) Nonzeros() int {
	if o.hidden == nil {
		return 0
	}
	return o.hidden.Nonzeros()
}

func (o *shellOps[T]) Apply(y, x *vec.Vec[T]) error {
	return o.apply(o.shell.Apply, y, o.left, o.right, x)
}

func (o *shellOps[T]) ApplyTranspose(y, x *vec.Vec[T]) error {
	if o.shell.ApplyTranspose == nil {
		return fault.Errorf("%w: the shell matrix has no ApplyTranspose function", ErrUnsupported)
	}
	return o.apply(o.shell.ApplyTranspose, y, o.right, o.left, x)
}

func (o *shellOps[T]) apply(multiply func(y, x *vec.Vec[T]) error, y, after, before, x *vec.Vec[T]) error {
	in := x
	if before != nil {
		in = x.Like()
		defer in.Close()
		in.Local().PointwiseMul(before, x.Local())
	}
	if err := multiply(y, in); err != nil {
		return err
	}
	if after != nil {
		y.Local().PointwiseMul(after, y.Local())
	}
	if o.scale != 1 {
		y.Scale(vec.Const(o.scale))
	}
	if o.shift != nil {
		shifted := o.shift.Like()
		defer shifted.Close()
		shifted.PointwiseMul(o.shift, x.Slice(0, shifted.Len()))
		y.Slice(0, shifted.Len()).AXPY(vec.Const[T](1), shifted)
	}
	return nil
}

func (o *shellOps[T]) Diagonal(d *vec.Vec[T]) error {
	if o.shell.Diagonal == nil {
		return fault.Errorf("%w: the shell matrix has no Diagonal function", ErrUnsupported)
	}
	if err := o.shell.Diagonal(d); err != nil {
		return err
	}
	d = d.Local()
	scaleDiagonal(d, o.scale, o.left, o.right)
	if o.shift != nil {
		d.AXPY(vec.Const[T](1), o.shift)
	}
	return d.Queue().Err()
}

func scaleDiagonal[T vec.Number](d *vec.Vec[T], scale T, factors ...*vec.Vec[T]) {
	for _, factor := range factors {
		if factor != nil {
			d.PointwiseMul(d, factor.Slice(0, d.Len()))
		}
	}
	d.Scale(vec.Const(scale))
}

func (o *shellOps[T]) update(A *Mat[T], u store.Update[T]) error {
	if o.scale *= u.Scale; u.Scale == 0 {
		o.scale = 0 // even if it was NaN
	}
	left, right := o.compound(&o.left, u.Left), o.compound(&o.right, u.Right)
	if o.shift != nil {
		scaleDiagonal(o.shift, u.Scale, left, right)
	}
	if u.Shift != 0 {
		sigma := vec.FromArray(device.NewArray[T](A.queue, min(A.rows.Local(), A.cols.Local()), "vector"), o.side)
		sigma.Set(vec.Const(u.Shift))
		if o.shift != nil {
			sigma.AXPY(vec.Const[T](1), o.shift)
			_ = o.shift.Close()
		}
		o.shift = sigma
	}
	return A.queue.Err()
}

// compound multiplies a kept factor by another, which may be nil, and returns that one as a vector.
func (o *shellOps[T]) compound(kept **vec.Vec[T], by *device.Array[T]) *vec.Vec[T] {
	if by == nil {
		return nil
	}
	factor := vec.FromArray(by, o.side)
	if *kept == nil {
		*kept = factor.Clone()
	} else {
		(*kept).PointwiseMul(*kept, factor)
	}
	return factor
}

func (o *shellOps[T]) Close() (err error) {
	for _, v := range [...]*vec.Vec[T]{o.left, o.right, o.shift} {
		if v != nil {
			err = cmp.Or(err, v.Close())
		}
	}
	if o.hidden != nil {
		return cmp.Or(err, o.hidden.Close())
	}
	return err
}
