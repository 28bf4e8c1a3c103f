package main

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A tridiagonal matrix is three vectors: element i of each is the entry of row i. It is written in vector
// operations, and so serves both sides.
type tridiagonal struct{ below, main, above, scratch *vec.Vec[float64] }

func newTridiagonal(side device.Side) mat.Constructor[float64] {
	return func(q *device.Queue, a mat.CSR[float64], _ mat.Config) (mat.Ops[float64], error) {
		bands := [3][]float64{make([]float64, a.Rows), make([]float64, a.Rows), make([]float64, a.Rows)}
		for i := range a.Rows {
			for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
				band := int(a.ColIndex[k]) - i + 1
				if band < 0 || band > 2 || a.Rows != a.Cols {
					return nil, fmt.Errorf("%w: entry (%d, %d) is not that of a square tridiagonal matrix", mat.ErrUnsupported, i, a.ColIndex[k])
				}
				bands[band][i] = a.Values[k]
			}
		}
		v := vec.NewOn[float64](q, vec.SelfLayout(a.Rows), side)
		t := &tridiagonal{v.Like(), v.Like(), v.Like(), v}
		return t, cmp.Or(t.below.SetValues(bands[0]), t.main.SetValues(bands[1]), t.above.SetValues(bands[2]))
	}
}

func (t *tridiagonal) Side() device.Side { return t.main.Side() }

func (t *tridiagonal) Apply(y, x *vec.Vec[float64]) error {
	n := x.Len()
	product := t.scratch.Slice(1, n)
	y.PointwiseMul(t.main, x)
	product.PointwiseMul(t.below.Slice(1, n), x.Slice(0, n-1))
	y.Slice(1, n).AXPY(vec.Const(1.0), product)
	product.PointwiseMul(t.above.Slice(0, n-1), x.Slice(1, n))
	y.Slice(0, n-1).AXPY(vec.Const(1.0), product)
	return nil
}

// Queued says that Apply never waits, so a solver may record it.
func (*tridiagonal) Queued() {}

var _ mat.Diagonaler[float64] = (*tridiagonal)(nil) // optional, and found by assertion

func (t *tridiagonal) Diagonal(d *vec.Vec[float64]) error {
	d.Copy(t.main)
	return nil
}
