package amg

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// seidelRows is the size of the blocks that are swept side by side. It is fixed, so that the result
// does not depend on the number of threads.
const seidelRows = 1 << 14

// gaussSeidel sets next to x, or zero if that is nil, after one sweep. Between blocks it is Jacobi,
// and converges because half of what a row has outside its block is added to its diagonal.
func (l *level[H]) gaussSeidel(next, x *vec.Vec[H], way direction) {
	if x == nil {
		x = l.other(next)
		x.Zero()
	}
	a, long := &l.a.Matrix.Matrix, l.a.withGhosts(x)
	a.Queue().Run(device.Task{
		Event: "MGSmoothSOR", Side: a.Side, Flops: 2 * a.Nonzeros() * num.KindOf[H]().FlopScale(),
		Operands: a.In(l.b.Array().In(), l.inverse.Array().In(), long.In(), next.Array().Out()),
		Host: func(h device.Host) error {
			m, b, inverse, old, fresh := a.On(h), l.b.Array().On(h), l.inverse.Array().On(h), long.On(h), next.Array().On(h)
			h.Ranges(a.Rows, seidelRows, func(lo, hi int) {
				copy(fresh[lo:hi], old[lo:hi])
				for i := lo; i < hi; i++ {
					row := i
					if way == backward {
						row = lo + hi - 1 - i
					}
					if inverse[row] == 0 {
						continue
					}
					var diagonal H
					residual, outside := b[row], 0.0
					for k := m.RowStart[row]; k < m.RowStart[row+1]; k++ {
						j, v := int(m.ColIndex[k]), m.Values[k]
						if j < lo || j >= hi {
							residual, outside = residual-v*old[j], outside+num.Abs(v)
						} else if residual -= v * fresh[j]; j == row {
							diagonal = v
						}
					}
					if outside > 0 {
						diagonal *= num.FromReal[H](1 + outside/2/num.Abs(diagonal))
					}
					fresh[row] += residual / diagonal
				}
			})
			return nil
		},
	})
}
