package mat

import (
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// Apply sets y = Ax. What y held is never read.
func (A *Mat[T]) Apply(y, x *vec.Vec[T]) { A.product("MatMult", y, nil, x, nil, nil) }

// ApplyAdd sets y = z + Ax. z may be y.
func (A *Mat[T]) ApplyAdd(y, x, z *vec.Vec[T]) { A.product("MatMultAdd", y, nil, x, nil, z) }

// ApplyScaled sets y = αAx + βy. If β is the constant 0, y is not read; if α is, nor are A and x.
func (A *Mat[T]) ApplyScaled(y *vec.Vec[T], alpha vec.Coefficient[T], x *vec.Vec[T], beta vec.Coefficient[T]) {
	A.product("MatMult", y, alpha, x, beta, y)
}

// Residual sets r = b − Ax. r may be b.
func (A *Mat[T]) Residual(r, x, b *vec.Vec[T]) {
	A.product("MatResidual", r, A.minusOne, x, nil, b)
}

// AccurateResidual is [Mat.Residual] in twice double precision, so that it is right even where the
// terms of Ax cancel. It takes as long as several products, and needs stored entries.
func (A *Mat[T]) AccurateResidual(r, x, b *vec.Vec[T]) error {
	A.mustFit("MatAccurateResidual", r, x, b)
	if _, ok := A.spread(); ok {
		return A.spreadAccurateResidual(r, x, b)
	}
	o, err := A.storage("give an accurate residual")
	if err != nil {
		return err
	}
	return o.product.AccurateResidual(r.Array(), x.Array(), b.Array())
}

// holds reports whether v is part of A's storage.
func (A *Mat[T]) holds(v *vec.Vec[T]) bool {
	o, ok := A.ops.(*stored[T])
	if !ok || !o.Values.Overlaps(v.Array()) {
		return false
	}
	dense, _ := o.Full()
	return o.Kind != store.Dense || dense.Overlaps(full.Column(v.Array(), v.Side()))
}

// product sets y = αAx + βz. A nil coefficient is 1, and a nil z is left out.
func (A *Mat[T]) product(event string, y *vec.Vec[T], alpha vec.Coefficient[T], x *vec.Vec[T], beta vec.Coefficient[T], z *vec.Vec[T]) {
	A.mustFit(event, y, x, z)
	p := csr.Product[T]{Event: event, Y: y.Array(), X: x.Array()}
	if alpha != nil {
		p.Alpha = alpha.Tree().OrNil()
	}
	if beta != nil {
		p.Beta = beta.Tree().OrNil()
	}
	if z != nil && !p.Beta.Is(0) {
		p.Z = z.Array()
	}
	if p.Alpha.Is(0) {
		y.SetScaled(beta, z)
	} else if builtIn, ok := A.ops.(*stored[T]); ok {
		builtIn.product.Multiply(p)
	} else if s, ok := A.spread(); ok {
		s.multiply(p)
	} else {
		p.Through(y.Side(), A.scratchArray, func(dst *device.Array[T]) {
			if dst == y.Array() {
				A.applyOps(event, y, x)
			} else {
				A.applyOps(event, A.scratch, x)
			}
		})
	}
}

func (A *Mat[T]) applyOps(event string, y, x *vec.Vec[T]) {
	if _, ok := A.ops.(Queued); ok {
		A.queue.Fail(A.ops.Apply(y, x))
	} else {
		A.queue.Call(event, func() error { return A.ops.Apply(y, x) }, y.Array().Out())
	}
}

func (A *Mat[T]) scratchArray() *device.Array[T] {
	if A.scratch == nil {
		A.scratch = vec.NewOn[T](A.queue, A.rows, A.Side())
	}
	return A.scratch.Array()
}

func (A *Mat[T]) mustFit(event string, y, x, z *vec.Vec[T]) {
	switch {
	case x.Layout() != A.cols || y.Layout() != A.rows:
		panic(fmt.Sprintf("%s: a %d × %d matrix cannot take length %d to length %d", event, A.rows.Local(), A.cols.Local(), x.Len(), y.Len()))
	case z != nil && z.Layout() != A.rows:
		panic(fmt.Sprintf("%s: a vector of length %d is added to a product of length %d", event, z.Len(), y.Len()))
	case y.Array().Overlaps(x.Array()):
		panic(event + ": the destination overlaps the vector that is multiplied")
	case A.holds(y):
		panic(event + ": the destination is part of the matrix")
	case z != nil && z.Array().Span() != y.Array().Span() && z.Array().Overlaps(y.Array()):
		panic(event + ": the vector that is added overlaps the destination in part")
	}
}
