package dense

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

const (
	scatterGroup = 24  // columns of a product that wait in L1 to be scattered: whole tiles on every processor
	scatterCols  = 480 // columns of a product for which B is packed at a time
)

// A Scatter is the part of a column-major matrix that lies in some ascending rows and columns.
type Scatter[T num.Number] struct {
	Matrix     *Matrix[T]
	Rows, Cols []int32
	// Lower says that entries above the matrix's diagonal do not matter. They may or may not change.
	Lower bool
}

// SubtractScattered sets C −= A·op(B) on the calling thread, for column-major A and B, and an op that
// transposes. An entry's bits do not depend on which others C has, so callers may cut it up at will.
func SubtractScattered[T num.Number](C *Scatter[T], A, B *Matrix[T], op Op) {
	m, n, k := len(C.Rows), len(C.Cols), A.Cols
	if A.Rows != m || B.Rows != n || B.Cols != k {
		panic(fmt.Sprintf("dense: SubtractScattered: %d×%d times %d×%d into %d×%d", A.Rows, k, B.Cols, B.Rows, m, n))
	}
	if m == 0 || n == 0 || k == 0 {
		return
	}
	// The kernel checks nothing.
	_, _, _ = A.ref(m-1, k-1), B.ref(n-1, k-1), C.Matrix.ref(int(C.Rows[m-1]), int(C.Cols[n-1]))
	e := acquire[T](nil)
	s := scattering[T]{Scatter: C, e: e}
	if s.Alpha = -1; op.conjugates() {
		s.Conj = simd.GemmConjB
	}
	depth, width := evenStep(k, blockDepth, 4), evenStep(n, scatterCols, scatterGroup)
	for p := 0; p < k; p += depth {
		s.K = min(depth, k-p)
		for j := 0; j < n; j += width {
			s.slab(A, B, p, j, min(j+width, n))
		}
	}
	e.release()
}

// A scattering is a call of SubtractScattered.
type scattering[T num.Number] struct {
	*Scatter[T]
	simd.GemmBlock[T]
	e *engine[T]
}

// slab takes the columns [left, right) of the product of K columns of A and B, from p on.
func (s *scattering[T]) slab(A, B *Matrix[T], p, left, right int) {
	e, mark, m, size := s.e, s.e.used, A.Rows, sizeOf[T]()
	b, bStep, bCol := B.Data[left+p*B.ColStride:], B.ColStride, 1
	if m > 2*e.tileRows && s.K*(right-left)*size > l1Bytes {
		packed := e.scratchCopy(B.block(left, p, right-left, s.K).T())
		b, bStep, bCol = packed.Data, 1, packed.ColStride
	}
	height := evenStep(m, max(e.tileRows, min(blockBytes/s.K, l1Bytes/scatterGroup)/size), e.tileRows)
	sums := e.take(height * scatterGroup)
	var a []T
	s.AStep, s.APanel, s.BStep, s.BCol = A.ColStride, e.tileRows, bStep, bCol
	packA := right-left > 2*e.tileCols && m*s.K*size > l1Bytes
	if packA {
		a, s.AStep, s.APanel = e.take(roundUp(height, e.tileRows)*s.K), e.tileRows, e.tileRows*s.K
	}
	for top := 0; top < m; top += height {
		rows := s.Rows[top:min(top+height, m)]
		if s.Lower && rows[len(rows)-1] < s.Cols[left] {
			continue
		}
		if packA {
			e.pack(a, A.block(top, p, len(rows), s.K))
		} else {
			a = A.Data[top+p*A.ColStride:]
		}
		for j, at := left, 0; j < right; j += scatterGroup {
			for s.Lower && len(rows) > 0 && rows[min(e.tileRows, len(rows))-1] < s.Cols[j] {
				rows, at = rows[min(e.tileRows, len(rows)):], at+s.APanel
			}
			if len(rows) > 0 {
				s.A, s.B = &a[at], &b[(j-left)*bCol]
				s.group(rows, s.Cols[j:min(j+scatterGroup, right)], sums)
			}
		}
	}
	e.freeFrom(mark)
}

// group multiplies straight into the matrix if the rows and columns have no gaps, and else through sums.
func (s *scattering[T]) group(rows, cols []int32, sums []T) {
	c, m := s.Matrix, len(rows)
	s.M, s.N = m, len(cols)
	if int(rows[m-1]-rows[0]) == m-1 && int(cols[s.N-1]-cols[0]) == s.N-1 {
		s.C, s.CCol, s.Beta = c.ref(int(rows[0]), int(cols[0])), c.ColStride, 1
		simd.Gemm(s.e.set, &s.GemmBlock)
		return
	}
	s.C, s.CCol, s.Beta = &sums[0], m, 0
	simd.Gemm(s.e.set, &s.GemmBlock)
	for ; len(cols) >= 2; cols, sums = cols[2:], sums[2*m:] {
		addPair(c.column(int(cols[0])), c.column(int(cols[1])), rows, sums, sums[m:])
	}
	if len(cols) == 1 {
		y, x := c.column(int(cols[0])), sums[:m]
		for i, row := range rows {
			y[row] += x[i]
		}
	}
}

// addPair adds to two columns at once, which share the reading and checking of each row.
func addPair[T num.Number](y0, y1 []T, rows []int32, x0, x1 []T) {
	y1, x0, x1 = y1[:len(y0)], x0[:len(rows)], x1[:len(rows)]
	for i, row := range rows {
		y0[row] += x0[i]
		y1[row] += x1[i]
	}
}
