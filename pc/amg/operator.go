package amg

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/coarsen"
	"github.com/tandem-linalg/tandem/internal/csr"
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

// multiply sets y = o·x + z, or without z if that is nil.
func (o *operator[H]) multiply(event string, y, x, z *vec.Vec[H]) {
	p := csr.Product[H]{Event: event, Y: y.Array(), X: x.Array()}
	if z != nil {
		p.Z = z.Array()
	}
	switch {
	case o.front != nil:
		o.front.ApplyAdd(y, x, z)
	case o.rounded != nil:
		o.rounded.Multiply(p)
	default:
		o.multiplier.Multiply(p)
	}
}

// residual sets r = b − o·x.
func (o *operator[H]) residual(event string, r, x, b *vec.Vec[H]) {
	if o.front != nil {
		o.front.Residual(r, x, b)
		return
	}
	o.multiplier.Multiply(csr.Product[H]{Event: event, Y: r.Array(), X: x.Array(), Z: b.Array(), Alpha: vec.Const[H](-1).Tree()})
}
