package full

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Method returns the method that ran, which is never CholeskyOrLDL.
func (f *Factors[T]) Method() frontal.Method { return f.method }

// IsHermitian reports whether the matrix was found to be Hermitian, or real and symmetric.
func (f *Factors[T]) IsHermitian() bool {
	return f.asked.IsSymmetric() && f.symmetry == dense.Hermitian
}

// Packed returns a view of the factors as LAPACK stores them. For the QR of a wide matrix, they
// are those of its transpose.
func (f *Factors[T]) Packed() Matrix[T] { return f.packed }

// Pivots returns a copy of LAPACK's pivots, which count from 1, or nil if the method has none.
func (f *Factors[T]) Pivots() ([]int32, error) {
	if f.method != frontal.LU && f.method != frontal.LDL {
		return nil, nil
	}
	return download(f.pivots)
}

// Scales returns a copy of the τ of QR's reflectors, or nil for another method.
func (f *Factors[T]) Scales() ([]T, error) {
	if f.method != frontal.QR {
		return nil, nil
	}
	tau := Column(f.scales, f.packed.Side).T()
	tau.Conjugate = f.packed.Conjugate
	return f.entries(tau)
}

func download[E device.Element](array *device.Array[E]) (copied []E, err error) {
	err = array.Read(func(values []E) { copied = slices.Clone(values) })
	return copied, err
}

// entries brings a matrix of one row, no longer than a column of the factors, to the host.
func (f *Factors[T]) entries(row Matrix[T]) ([]T, error) {
	vector := f.vector.Slice(0, row.Cols)
	if vector.Len() < f.vector.Len() {
		fill(Column(f.vector, row.Side), 0) // failed work may have left the rest invalid
	}
	Copy(Column(vector, row.Side).T(), row)
	return download(vector)
}

// LogDet returns the determinant of a square A.
func (f *Factors[T]) LogDet() (dense.LogDet, error) {
	diagonal, err := f.entries(f.packed.diagonal(0))
	if err != nil {
		return dense.LogDet{}, err
	}
	pivots, err := f.Pivots()
	if err != nil {
		return dense.LogDet{}, err
	}
	var (
		det  dense.LogDet
		more []T
	)
	switch f.method {
	case frontal.LU:
		det = dense.LogDetLU(diagonal, pivots)
	case frontal.Cholesky:
		det = dense.LogDetCholesky(diagonal)
	case frontal.QR:
		if more, err = f.Scales(); err == nil {
			det = dense.LogDetQR(diagonal, more)
		}
	default:
		if more, err = f.entries(f.packed.diagonal(1)); err == nil {
			det = dense.LogDetLDL(diagonal, more, pivots, f.symmetry)
		}
	}
	if f.IsHermitian() && err == nil {
		det.Phase = complex(math.Copysign(1, real(det.Phase)), 0)
	}
	return det, err
}

// Inertia counts the eigenvalues of a Hermitian A by their sign. It needs Cholesky or LDL factors.
func (f *Factors[T]) Inertia() (dense.Inertia, error) {
	switch {
	case !f.IsHermitian():
		return dense.Inertia{}, fault.Errorf("%w: inertia needs the Cholesky or LDL factors of a Hermitian matrix", errors.ErrUnsupported)
	case f.method == frontal.LU:
		return dense.Inertia{}, fault.Errorf("%w: on the GPU a complex Hermitian matrix that is indefinite gets LU factors, "+
			"which do not show its inertia; factor it on the host", errors.ErrUnsupported)
	case f.method == frontal.Cholesky:
		return dense.Inertia{Positive: f.packed.Rows}, nil
	}
	diagonal, err := f.entries(f.packed.diagonal(0))
	pivots, pivotsErr := f.Pivots()
	if err = cmp.Or(err, pivotsErr); err != nil {
		return dense.Inertia{}, err
	}
	return dense.InertiaLDL(diagonal, pivots), nil
}

// Condition returns an estimate of ‖A‖₁·‖A⁻¹‖₁ for a square A, which is never much too large and
// nearly always within a factor of 3. It is 1 for an empty matrix, and +Inf if a solve overflows.
func (f *Factors[T]) Condition() (float64, error) {
	n := f.packed.Rows
	if n == 0 {
		return 1, f.queue.Err()
	}
	sums := make([]float64, n)
	if err := f.sums.Read(func(partial []float64) {
		for row := range slices.Chunk(partial, n) {
			for j, sum := range row {
				sums[j] += sum
			}
		}
	}); err != nil {
		return 0, err
	}
	x, err := newMatrix[T](f.queue, n, 1, f.packed.Side, "vector")
	if err != nil {
		return 0, err
	}
	defer x.release()
	solve := func(op dense.Op) func([]T) error {
		return func(v []T) error {
			return cmp.Or(x.Values.Overwrite(func(values []T) { copy(values, v) }), f.Solve(x, x, op), x.Values.Read(func(values []T) { copy(v, values) }))
		}
	}
	inverse, err := dense.EstimateInverseNorm(n, solve(dense.Plain), solve(dense.Adjoint))
	if !num.IsFinite(inverse) {
		inverse = math.Inf(1)
	}
	return slices.Max(sums) * inverse, err
}
