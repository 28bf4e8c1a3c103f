package amg

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// An operator is a matrix that the cycle multiplies by, in one of three ways.
type operator[H vec.Number] struct {
	*coarsen.Matrix[H]
	multiplier *csr.Multiplier[H]
	packed     bool

	// front is the caller's matrix, if Matrix has only borrowed its arrays.
	front *mat.Mat[H]

	// Across processes, the last columns or the last rows are ghosts, for which the vectors have room.
	gathers, scatters *halo.Exchange[H]

	// single takes the place of Values after round.
	single  *device.Array[float32]
	rounded *csr.Rounded[H]
}

// ready prepares products with the values that o has now. A packed copy takes as much memory again.
func (o *operator[H]) ready(w *work.Work, packed bool) {
	if w.Err() != nil {
		return
	}
	if o.front != nil {
		w.Fail(o.front.SetUp())
		return
	}
	if o.multiplier == nil || packed != o.packed {
		o.close()
		if o.packed = packed; packed {
			o.multiplier = csr.NewMultiplier(&o.Matrix.Matrix, false)
		} else {
			o.multiplier = csr.NewUnpackedMultiplier(&o.Matrix.Matrix)
		}
	}
	w.Fail(o.multiplier.SetUp())
}

// round releases a transfer's double-precision values, and keeps them in single. That moves the energy of
// a smooth vector by the square of the rounding error, which is no more than double precision does.
func (o *operator[H]) round(w *work.Work) {
	if o.packed {
		return
	}
	if o.single == nil {
		o.single = coarsen.Round(w, o.Values)
		o.rounded = csr.NewRounded[H](o.Pattern, o.single, o.Side)
	}
	w.Fail(o.Values.Close())
}

// widen gives a rounded transfer its Values again, until the next round.
func (o *operator[H]) widen(w *work.Work) {
	if o.single != nil {
		o.Values = coarsen.Widen[H](w, o.single)
	}
}

func (o *operator[H]) close() {
	if o.multiplier != nil {
		o.multiplier.Close()
	}
}

// withGhosts returns x's elements for all of o's columns.
func (o *operator[H]) withGhosts(x *vec.Vec[H]) *device.Array[H] {
	if o.gathers != nil {
		return o.gathers.Fill(x.Array())
	}
	return x.Array()
}

// multiply sets y = o·x + z, or without z if that is nil.
func (o *operator[H]) multiply(event string, y, x, z *vec.Vec[H]) {
	if o.front != nil {
		o.front.ApplyAdd(y, x, z)
	} else {
		o.product(event, y, nil, x, z)
	}
}

// residual sets r = b − o·x.
func (o *operator[H]) residual(event string, r, x, b *vec.Vec[H]) {
	if o.front != nil {
		o.front.Residual(r, x, b)
	} else {
		o.product(event, r, vec.Const[H](-1).Tree(), x, b)
	}
}

func (o *operator[H]) product(event string, y *vec.Vec[H], alpha *fuse.Expr, x, z *vec.Vec[H]) {
	p := csr.Product[H]{Event: event, Y: y.Array(), X: o.withGhosts(x), Alpha: alpha}
	switch {
	case o.scatters != nil:
		y.Queue().Settle()
		p.Y = p.Y.Longer(len(o.scatters.Ghosts))
		o.multiplier.Multiply(p)
		if o.scatters.Fold(y.Array()); z != nil {
			y.AXPY(vec.Const[H](1), z)
		}
		return
	case z != nil:
		p.Z = z.Array()
	}
	if o.rounded != nil {
		o.rounded.Multiply(p)
	} else {
		o.multiplier.Multiply(p)
	}
}
