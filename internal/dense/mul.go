package dense

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// Mul sets C = α·opA(A)·opB(B) + β·C. If β is zero C is not read, and if α is zero A and B are not.
func Mul[T num.Number](pool *par.Pool, C Matrix[T], alpha T, A Matrix[T], opA Op, B Matrix[T], opB Op, beta T) {
	checkProduct("Mul", &C, &A, opA, &B, opB)
	e := acquire[T](pool)
	e.mul(C, whole, alpha, A, opA, B, opB, beta)
	e.release()
}

// MulTriangle is Mul on the Lower or Upper triangle of a square C, at half the cost. The rest of C
// is neither read nor written. With B = A and opB = Transpose or Adjoint it is a rank-k update.
func MulTriangle[T num.Number](pool *par.Pool, C Matrix[T], part Triangle, alpha T, A Matrix[T], opA Op, B Matrix[T], opB Op, beta T) {
	checkProduct("MulTriangle", &C, &A, opA, &B, opB)
	C.checkSquare("MulTriangle")
	if part != Lower && part != Upper {
		panic("dense: MulTriangle: the part must be Lower or Upper")
	}
	e := acquire[T](pool)
	e.mul(C, part, alpha, A, opA, B, opB, beta)
	e.release()
}

// MulRows sets dst to rows [lo, lo+len(dst)) of A·x, or of conj(A)·x, on the calling thread. A
// row's bits do not depend on the range that it is part of.
func MulRows[T num.Number](dst []T, A Matrix[T], conj bool, x []T, lo int) {
	Mul(nil, Column(dst), 1, A.Block(lo, 0, len(dst), A.Cols), conjugateIf(conj), Column(x), Plain, 0)
}

func checkProduct[T num.Number](operation string, C, A *Matrix[T], opA Op, B *Matrix[T], opB Op) {
	C.check(operation)
	A.check(operation)
	B.check(operation)
	m, k, l, n := A.Rows, A.Cols, B.Rows, B.Cols
	if opA.transposes() {
		m, k = k, m
	}
	if opB.transposes() {
		l, n = n, l
	}
	if m != C.Rows || k != l || n != C.Cols {
		panic(fmt.Sprintf("dense: %s: %d×%d times %d×%d into %d×%d", operation, m, k, l, n, C.Rows, C.Cols))
	}
	C.checkApart(operation, A)
	C.checkApart(operation, B)
}

// mul brings a product into the form that the kernels take: a column-major C, a real β, and no
// transposes.
func (e *engine[T]) mul(C Matrix[T], part Triangle, alpha T, A Matrix[T], opA Op, B Matrix[T], opB Op, beta T) {
	if C.isEmpty() {
		return
	}
	if C.Cols > 1 && (C.Rows == 1 || C.RowStride != 1) {
		C, part, A, opA, B, opB = C.T(), part.transposed(), B, opB^Transpose, A, opA^Transpose
	}
	if opA.transposes() {
		A = A.T()
	}
	if opB.transposes() {
		B = B.T()
	}
	if alpha == 0 || A.Cols == 0 {
		scalePart(C, part, beta)
		return
	}
	if e.kind.IsComplex() && num.Conj(beta) != beta {
		scalePart(C, part, beta)
		beta = 1
	}

	mark := e.used
	p := &e.product
	p.c, p.a, p.b, p.part, p.alpha, p.beta, p.conj = C, A, B, part, alpha, beta, 0
	if opA.conjugates() {
		p.conj |= simd.GemmConjA
	}
	if opB.conjugates() {
		p.conj |= simd.GemmConjB
	}
	strided := !C.isColMajor() // a single column, by now
	if strided {
		p.c = e.scratch(C.Rows, 1)
		if beta != 0 {
			e.copyBlock(p.c, C)
		}
	}
	e.run(p, p.plan(e))
	if strided {
		e.copyBlock(C, p.c)
	}
	p.c.Data, p.a.Data, p.b.Data = nil, nil, nil
	e.freeFrom(mark)
}

// subtract sets C −= opA(A)·opB(B).
func (e *engine[T]) subtract(C, A Matrix[T], opA Op, B Matrix[T], opB Op) {
	e.mul(C, whole, -1, A, opA, B, opB, 1)
}

// subtractColumn sets y −= A·x, for the steps of a panel factorization. A is column-major and starts
// at a, and the k entries of x start at x, a stride apart. It skips the planning that subtract does.
func (e *engine[T]) subtractColumn(y []T, a *T, aStride int, x *T, xStride, k int, conj simd.GemmConj) {
	if k == 0 {
		return
	}
	simd.Gemm(e.set, &simd.GemmBlock[T]{
		M: len(y), N: 1, K: k, C: &y[0], A: a, AStep: aStride, APanel: e.tileRows, B: x, BStep: xStride,
		Conj: conj, Alpha: -1, Beta: 1,
	})
}

func scalePart[T num.Number](C Matrix[T], part Triangle, beta T) {
	if part == whole {
		C.scale(beta)
		return
	}
	for j := range C.Cols {
		lo, hi := part.rowsOf(j, C.Rows)
		C.block(lo, j, hi-lo, 1).scale(beta)
	}
}

// rowsOf returns the rows that column j has in the Lower or Upper triangle of order n.
func (t Triangle) rowsOf(j, n int) (lo, hi int) {
	if t == Lower {
		return j, n
	}
	return 0, j + 1
}

// SubtractColumns sets y −= A·x for a column-major A. It skips Mul's planning, so it suits a few columns.
func SubtractColumns[T num.Number](y []T, A *Matrix[T], x []T) {
	if A.isEmpty() {
		return
	}
	_, _, _ = A.ref(A.Rows-1, A.Cols-1), y[A.Rows-1], x[A.Cols-1]
	set := simd.BestGemmSet()
	tileRows, _ := simd.GemmTile[T](set)
	simd.Gemm(set, &simd.GemmBlock[T]{
		M: A.Rows, N: 1, K: A.Cols, C: &y[0], A: &A.Data[0], AStep: A.ColStride, APanel: tileRows, B: &x[0], BStep: 1, Alpha: -1, Beta: 1,
	})
}

// SubtractDots is SubtractColumns for y −= op(A)·x, with an op that transposes.
func SubtractDots[T num.Number](y []T, A *Matrix[T], op Op, x []T) {
	var buffer [8]T
	var conj simd.GemmConj
	if op.conjugates() {
		conj = simd.GemmConjA
	}
	for j := 0; j < A.Cols && A.Rows > 0; j += len(buffer) {
		sums := buffer[:min(len(buffer), A.Cols-j)]
		simd.GemmDots(simd.BestGemmSet(), sums, A.Data[j*A.ColStride:], A.ColStride, x[:A.Rows], conj)
		for i, sum := range sums {
			y[j+i] -= sum
		}
	}
}
