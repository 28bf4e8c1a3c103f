package full

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Vectors returns the columns of m.
func (m Matrix[T]) Vectors() csr.Vectors[T] {
	down, across := m.strides()
	return csr.Vectors[T]{Values: m.Values, Len: m.Rows, Count: m.Cols, RowStride: down, ColStride: across, Conjugate: m.conjugated()}
}

// SolveTriangle sets x to the solution of A·X = B, where A is that part of a. x may be the very same
// view as b. With one column it allocates nothing, and can be recorded; spare then has room for it.
func SolveTriangle[T num.Number](x, b, a Matrix[T], part dense.Triangle, spare *device.Array[T]) (err error) {
	q := a.queue()
	if x.isEmpty() {
		return q.Err()
	}
	// cuBLAS takes right-hand sides by columns, and cannot conjugate a without transposing it.
	x.Side = a.Side
	work := x
	if !x.ByColumns || x.conjugated() != a.conjugated() {
		if work = Column(spare, a.Side); x.Cols > 1 {
			if work, err = newMatrix[T](q, x.Rows, x.Cols, a.Side, "right-hand sides"); err != nil {
				return err
			}
			defer work.release()
		}
		work.Conjugate = a.Conjugate
	}
	Copy(work, b)
	q.Run(device.Task{
		Event: "MatTriangleSolve", Side: a.Side, Operands: []device.Operand{work.Values.InOut(), a.Values.In()},
		Flops: flops[T](a.Rows * a.Rows / 2 * x.Cols), Bytes: a.bytes()/2 + 2*x.bytes(), UsesLibrary: true,
		Host: func(h device.Host) error {
			dense.SolveLeft(h.Pool(), work.on(h), a.on(h), part, dense.Plain)
			return nil
		},
		GPU: func(g *device.Launcher) error {
			blas, err := openBLAS(q, g)
			if err != nil {
				return err
			}
			op, stored := cuda.Plain, cuda.Triangle{Lower: part&dense.Lower != 0, Unit: part == dense.UnitLower || part == dense.UnitUpper}
			if !a.ByColumns {
				op, stored.Lower = cuda.Transpose, !stored.Lower
			}
			return cuda.SolveTriangle(blas, work.at(g), a.at(g), stored, op)
		},
	})
	Copy(x, work)
	return q.Err()
}
