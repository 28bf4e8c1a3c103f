package dense

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

const (
	qrLeaf  = 8  // reflectors that are made and applied one by one
	qrPanel = 96 // most reflectors that are applied together
)

// QR overwrites the m×n matrix A with the factors of A = Q·R. R is on and above the diagonal. Q is
// the product of the reflectors I − tau[j]·v·vᴴ, where v is 1 in row j and column j of A below that;
// tau has length min(m, n).
//
// The factorization always runs to its end. A PivotError then names the first column that is not
// finite (ErrNotFinite) or that lies, up to rounding, in the span of those before it
// (ErrRankDeficient). That test does not depend on how the columns are scaled.
func QR[T num.Number](pool *par.Pool, A Matrix[T], tau []T) error {
	A.check("QR")
	checkLength("QR", "tau", len(tau), min(A.Rows, A.Cols))
	e := acquire[T](pool)
	e.qr(A, tau)
	failure := e.checkRank(A)
	e.release()
	return failure.withStack()
}

// SolveQR solves op(A)·X = B, given what QR made of an m×n matrix A with m ≥ n. B has m rows.
//
// If op does not transpose, the first n rows of B become the least-squares solution, and the others
// a rotation of the residual. If it does, the right-hand sides are the first n rows, the others are
// not read, and B becomes the solution of least norm.
func SolveQR[T num.Number](pool *par.Pool, B, factors Matrix[T], tau []T, op Op) {
	checkSystem("SolveQR", &B, &factors)
	if factors.Rows < factors.Cols {
		panic(fmt.Sprintf("dense: SolveQR: a %d×%d matrix is wide; factor its transpose", factors.Rows, factors.Cols))
	}
	checkLength("SolveQR", "tau", len(tau), factors.Cols)
	e := acquire[T](pool)
	e.solveQR(B, factors, tau, op)
	e.release()
}

// ApplyQ overwrites C with op(Q)·C, given what QR made of a narrow matrix with as many rows as C.
func ApplyQ[T num.Number](pool *par.Pool, C, factors Matrix[T], tau []T, op Op) {
	checkSystem("ApplyQ", &C, &factors)
	checkLength("ApplyQ", "tau", len(tau), factors.Cols)
	e := acquire[T](pool)
	e.reflect(C, factors, tau, op)
	e.release()
}

func (e *engine[T]) solveQR(B, factors Matrix[T], tau []T, op Op) {
	if B.isEmpty() {
		return
	}
	m, n := factors.Rows, factors.Cols
	R, top := factors.block(0, 0, n, n), B.block(0, 0, n, B.Cols)
	if op.transposes() {
		e.solveLeft(top, R, Upper, op)
		B.block(n, 0, m-n, B.Cols).scale(0)
	}
	// Joining reflectors costs as much as applying them to a quarter as many columns.
	width := min(qrPanel, roundUp(B.Cols, qrLeaf))
	for k := range ceilDiv(n, width) {
		if op.transposes() {
			k = (n-1)/width - k
		}
		lo, hi := k*width, min(n, (k+1)*width)
		e.reflect(B.block(lo, 0, m-lo, B.Cols), factors.block(lo, lo, m-lo, hi-lo), tau[lo:hi], op^Adjoint)
	}
	if !op.transposes() {
		e.solveLeft(top, R, Upper, op)
	}
}

func (e *engine[T]) qr(A Matrix[T], tau []T) {
	m, n := A.Rows, A.Cols
	switch {
	case A.isEmpty():
	case n <= qrPanel && !A.isColMajor():
		mark := e.used
		panel := e.scratchCopy(A)
		e.qr(panel, tau)
		e.copyBlock(A, panel)
		e.freeFrom(mark)
	case n <= qrLeaf:
		qrColumns(&A, tau)
	default:
		width := min(qrPanel, roundUp(n/8+1, qrLeaf))
		if m > 4*n {
			width = min(qrPanel, halve(n))
		}
		for lo := 0; lo < len(tau); lo += width {
			hi := min(lo+width, len(tau))
			panel := A.block(lo, lo, m-lo, hi-lo)
			e.qr(panel, tau[lo:hi])
			e.reflect(A.block(lo, hi, m-lo, n-hi), panel, tau[lo:hi], Adjoint)
		}
	}
}

func qrColumns[T num.Number](A *Matrix[T], tau []T) {
	for j := range tau {
		v := A.column(j)[j:]
		tau[j] = makeReflector(v)
		diagonal, factor := v[0], -cmplx.Conj(num.Widen(tau[j]))
		v[0] = 1
		for k := j + 1; k < A.Cols; k++ {
			x := A.column(k)[j:]
			simd.Combine(x, num.Narrow[T](factor*simd.Dot(v, x)), v, 1, x)
		}
		v[0] = diagonal
	}
}

// makeReflector finds the H = I − τ·v·vᴴ for which Hᴴx = β·e₁ with a real β. It stores β in x[0],
// and below it the rest of v, whose first entry is 1.
func makeReflector[T num.Number](x []T) (tau T) {
	alpha, rest := num.Widen(x[0]), Norm(x[1:])
	if rest == 0 && imag(alpha) == 0 {
		return 0
	}
	beta := -math.Copysign(math.Hypot(cmplx.Abs(alpha), rest), real(alpha))
	x[0] = num.FromReal[T](beta)
	tau = num.Narrow[T](complex(1-real(alpha)/beta, -imag(alpha)/beta))
	divisor := -tau * x[0] // α − β
	if !num.IsFinite(divisor) {
		divide(x[1:], x[1:], x[0])
		divisor = -tau
	}
	divide(x[1:], x[1:], divisor)
	return tau
}

// reflect overwrites C with op(Q)·C, where Q is the product of the reflectors in a panel. That
// product is I − V·S⁻¹·Vᴴ, where S is the strict upper triangle of VᴴV with 1/τ on the diagonal
// (Puglisi's form).
func (e *engine[T]) reflect(C, panel Matrix[T], tau []T, op Op) {
	if C.isEmpty() {
		return
	}
	defer e.freeFrom(e.used)
	k := len(tau)
	V, S, W := e.scratch(panel.Rows, k), e.scratch(k, k), e.scratch(k, C.Cols)
	e.copy(V, panel, false)
	for j, t := range tau {
		v := V.column(j)
		clear(v[:j])
		if v[j] = 1; t == 0 {
			clear(v)
		}
	}
	e.mul(S, Upper, 1, V, Adjoint, V, Plain, 0)
	for j, t := range tau {
		if *S.ref(j, j) = 1; t != 0 {
			*S.ref(j, j) = 1 / t
		}
	}
	e.mul(W, whole, 1, V, op.ofHermitian()^Adjoint, C, Plain, 0)
	e.solveLeft(W, S, Upper, op)
	e.subtract(C, V, op.ofHermitian(), W, Plain)
}

// checkRank compares each diagonal entry of R with the rounding errors in its column, which has the
// norm that it had in A.
func (e *engine[T]) checkRank(R Matrix[T]) *PivotError {
	if R.isEmpty() {
		return nil
	}
	defer e.freeFrom(e.used)
	tolerance := 4 * math.Sqrt(float64(R.Rows)) * e.kind.Epsilon()
	buffer := e.take(min(R.Rows, R.Cols))
	for j := range R.Cols {
		column := buffer[:min(j+1, R.Rows)]
		copyStrided(column, 1, R.from(0, j), R.RowStride, len(column))
		switch length := Norm(column); {
		case !num.IsFinite(length):
			return &PivotError{j, ErrNotFinite}
		case j < R.Rows && num.Abs(column[j]) <= tolerance*length:
			return &PivotError{j, ErrRankDeficient}
		}
	}
	return nil
}
