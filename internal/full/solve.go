package full

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Solve sets x to the solution of op(A)·X = B: with QR, that of least squares or of least norm.
// Otherwise A must be square. x may be the very same view as b.
//
// With one column it allocates nothing, and can be recorded.
func (f *Factors[T]) Solve(x, b Matrix[T], op dense.Op) error {
	if x.isEmpty() {
		return f.queue.Err()
	}
	f.mustBeApart("MatSolve", x)
	op, conjugate := f.reduce(op)
	side, rows := f.packed.Side, f.packed.Rows
	x.Side = side
	work := x
	if !x.ByColumns || x.Rows != rows || x.conjugated() != conjugate {
		if work = Column(f.vector, side); x.Cols > 1 {
			var err error
			if work, err = newMatrix[T](f.queue, rows, x.Cols, side, "right-hand sides"); err != nil {
				return err
			}
			defer work.release()
		}
		work.Conjugate = conjugate
	}
	if b.Rows < rows {
		fill(work, 0)
		Copy(work.Block(0, 0, b.Rows, b.Cols), b)
	} else {
		Copy(work, b)
	}
	f.substitute(work, op)
	if x.Rows < rows {
		work = work.Block(0, 0, x.Rows, x.Cols)
	}
	Copy(x, work)
	return f.queue.Err()
}

func (f *Factors[T]) mustBeApart(event string, x Matrix[T]) {
	if x.Overlaps(f.packed) {
		panic(event + ": the destination overlaps the factors")
	}
}

// reduce turns op on A into one that cuSOLVER has for the stored factors, perhaps by taking the
// conjugate of the whole equation.
func (f *Factors[T]) reduce(op dense.Op) (_ dense.Op, conjugate bool) {
	if op ^= f.packed.op(); f.transposed {
		op ^= dense.Transpose
	}
	transposes := op&dense.Transpose != 0
	switch {
	case !num.KindOf[T]().IsComplex():
		return op & dense.Transpose, false
	case transposes && f.method == frontal.LU:
		return op, false
	case transposes && f.method == frontal.QR:
		return dense.Adjoint, op != dense.Adjoint
	case transposes && f.symmetry == dense.Hermitian:
		op ^= dense.Adjoint
	}
	return dense.Plain, op&dense.Conjugate != 0
}

// substitute overwrites what the column-major b stores with the solution for the stored factors.
func (f *Factors[T]) substitute(b Matrix[T], op dense.Op) {
	form, a := f.form, f.packed
	if a.isEmpty() {
		return
	}
	pivots, widePivots, scales, info := f.pivots, f.widePivots, f.scales, f.solveInfo
	operands := append(make([]device.Operand, 0, 5), b.Values.InOut(), a.Values.In(), info.Out())
	multiplyAdds := a.Rows * a.Cols
	switch form.method {
	case frontal.LU:
		operands = append(operands, pivots.In())
	case frontal.LDL:
		operands = append(operands, pivots.In(), widePivots.In())
	case frontal.QR:
		operands, multiplyAdds = append(operands, scales.In()), 2*multiplyAdds-a.Cols*a.Cols/2
	}
	f.queue.Run(device.Task{
		Event: "MatSolve", Side: a.Side, Operands: operands, Flops: flops[T](multiplyAdds * b.Cols), UsesLibrary: true,
		Host: func(h device.Host) error {
			switch form.method {
			case frontal.LU:
				dense.SolveLU(h.Pool(), b.on(h), a.on(h), pivots.On(h), op)
			case frontal.Cholesky:
				dense.SolveCholesky(h.Pool(), b.on(h), a.on(h), op)
			case frontal.QR:
				dense.SolveQR(h.Pool(), b.on(h), a.on(h), scales.On(h), op)
			default:
				dense.SolveLDL(h.Pool(), b.on(h), a.on(h), pivots.On(h), form.symmetry, op)
			}
			return nil
		},
		GPU: func(g *device.Launcher) error {
			lapack, err := f.lapack(g, info)
			switch {
			case err != nil:
				return err
			case form.method == frontal.LU:
				return lapack.Getrs(b.at(g), a.at(g), pivots.At(g), operation(op))
			case form.method == frontal.Cholesky:
				return lapack.Potrs(b.at(g), a.at(g))
			case form.method == frontal.LDL:
				return lapack.Sytrs(b.at(g), a.at(g), widePivots.At(g))
			}
			blas, err := openBLAS(f.queue, g)
			if err != nil {
				return err
			}
			return solveQR(lapack, blas, b.at(g), a.at(g), scales.At(g), operation(op))
		},
	})
}

// solveQR starts B = R⁻¹·Qᴴ·B or, for the adjoint, B = Q·R⁻ᴴ·B with zeros in the rows that R lacks.
func solveQR[T num.Number](lapack cuda.LAPACK[T], blas *cuda.BLAS, B, factors cuda.Matrix[T], tau device.Pointer, op cuda.Operation) error {
	if op == cuda.Plain {
		return cmp.Or(lapack.Ormqr(B, factors, tau, cuda.Adjoint), cuda.SolveTriangle(blas, B, factors, cuda.Triangle{}, op))
	}
	return cmp.Or(cuda.SolveTriangle(blas, B, factors, cuda.Triangle{}, op), lapack.Ormqr(B, factors, tau, cuda.Plain))
}

// Inverse sets x to the inverse of a square A.
func (f *Factors[T]) Inverse(x Matrix[T]) error {
	f.mustBeApart("MatInverse", x)
	op := dense.Plain
	if !x.ByColumns {
		x, op = x.T(), dense.Transpose
	}
	x.Side = f.packed.Side
	if err := x.Values.Reserve(x.Side); err != nil {
		return err
	}
	SetIdentity(x)
	return f.Solve(x, x, op)
}

// SetIdentity sets a square matrix to the identity.
func SetIdentity[T num.Number](x Matrix[T]) {
	fill(x, 0)
	fill(x.diagonal(0), 1)
}
