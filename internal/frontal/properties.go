package frontal

import (
	"errors"
	"math"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
)

// eachPivot visits the pivots of the scaled matrix.
func (f *Factors[T]) eachPivot(visit PivotVisitor) {
	for n := range f.fronts {
		for j := 0; j < n.panel.Cols; j++ {
			switch d := n.diagonal(j); {
			case f.method == Cholesky:
				visit(num.Widen(d)*num.Widen(d), num.Real(d), 1)
			case f.method == LDL && n.coupling[j] != 0:
				visit(n.block(j, f.mirror).det(), num.Real(d), 2)
				j++
			default:
				visit(num.Widen(d), num.Real(d), 1)
			}
		}
	}
}

// LogDet returns the determinant.
func (f *Factors[T]) LogDet() dense.LogDet {
	if f.rank() < f.tree.Order() {
		return dense.LogDet{LogAbs: math.Inf(-1)}
	}
	det := dense.LogDet{Phase: 1}
	colOf := make([]int32, f.tree.Order())
	if f.method == QR {
		f.determinantQR(&det, colOf)
	} else {
		f.eachPivot(func(d complex128, _ float64, _ int) { det.Multiply(d) })
		for n := range f.fronts {
			for j := range n.panel.Cols {
				colOf[f.tree.Row[n.rows[j]]] = f.tree.Col[n.cols[j]]
			}
		}
	}
	for _, scales := range [...][]T{f.rowScale, f.colScale} {
		for _, scale := range scales {
			det.LogAbs -= math.Log(num.Real(scale))
		}
	}
	if IsOdd(colOf) {
		det.Phase = -det.Phase
	}
	return det
}

// IsOdd returns the parity of a permutation, which it sorts.
func IsOdd(permutation []int32) (odd bool) {
	for i := range permutation {
		for int(permutation[i]) != i {
			exchange(permutation, i, int(permutation[i]))
			odd = !odd
		}
	}
	return odd
}

// Inertia counts the eigenvalues by their sign, if the factors are those of a Hermitian matrix.
func (f *Factors[T]) Inertia() (inertia dense.Inertia, err error) {
	return CountSigns(f.hermitian, f.eachPivot)
}

// A PivotVisitor is given the determinant of a pivot, the real part of its first entry, and its order.
type PivotVisitor func(det complex128, first float64, order int)

// CountSigns returns the inertia of a Hermitian matrix from its pivots.
func CountSigns(hermitian bool, eachPivot func(PivotVisitor)) (inertia dense.Inertia, err error) {
	if !hermitian {
		return inertia, fault.Errorf("%w: the inertia takes Cholesky or LDL factors of a Hermitian matrix", errors.ErrUnsupported)
	}
	eachPivot(func(det complex128, first float64, order int) {
		switch {
		case order == 2 && real(det) < 0:
			inertia.Negative++
			inertia.Positive++
		case first < 0:
			inertia.Negative += order
		default:
			inertia.Positive += order
		}
	})
	return inertia, nil
}

// Statistics describe the last factorization.
type Statistics struct {
	Method    Method // never CholeskyOrLDL
	Hermitian bool
	Ordering  string
	Fronts    int
	Rank      int
	Entries   int  // of the triangular factors, with the zeros inside fronts
	Indices   int  // that say where the entries are, on the host
	Delays    int  // times that a front passed a pivot to its parent
	Analyses  int  // since New
	Single    bool // the factors have single precision, and the matrix double
}

// Statistics describes f.
func (f *Factors[T]) Statistics() Statistics {
	s := Statistics{Method: f.method, Hermitian: f.hermitian, Ordering: f.ordering.String(), Fronts: len(f.altered), Rank: f.rank()}
	s.Indices = len(f.tree.Border) + 2*f.tree.Order()
	for n := range f.fronts {
		k := n.panel.Cols
		if f.method == QR {
			own := len(n.live())
			s.Entries += own*k - own*(own-1)/2
			continue
		}
		s.Entries += k*n.height() + k*n.right.Rows
		if s.Delays += len(n.rows) - k; f.method != LU {
			s.Entries -= k * (k - 1) / 2
		}
	}
	return s
}
