package frontal

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// A front is a dense matrix whose leading rows and columns are fully summed: first those that its
// children could not eliminate, then its own. The others are its border.
//
//	┌ panel  rightᵀ ┐
//	└ panel         ┘
//
// The symmetric methods have no right, and use lower triangles alone.
type front[T num.Number] struct {
	rows, cols []int32 // positions of the fully summed rows and columns, in the order of the pivots
	// After elimination, panel has a column for each pivot, and right has U beside the pivots, transposed.
	panel, right dense.Matrix[T]
	coupling     []T // of LDL: the entry of D below each pivot, which is not zero in a block of order 2

	// A packed front has the triangle of its pivots here, column after column, and only the border in panel.
	packed []T

	// What the parent has yet to absorb.
	delayedPanel, delayedRight dense.Matrix[T]

	// In QR, rows has all rows and lead the first column of each, and right the columns that were dropped.
	lead []int32
}

// view sets n to a front of the factors. Most lie where the analysis has planned, and need no record.
func (f *Factors[T]) view(n *front[T], index int) {
	if altered := f.altered[index]; altered != nil {
		*n = *altered
		return
	}
	t := f.tree
	first, end, storage := t.First[index], t.First[index+1], f.storage[f.storageStart[index]:f.storageStart[index+1]]
	n.rows, n.cols = f.rows[first:end], f.cols[first:end]
	switch f.method {
	case Cholesky:
		k, border := len(n.cols), len(t.border(index))
		if n.packed = nil; isPacked(k, border) {
			n.packed, n.panel = storage[:k*(k+1)/2], dense.ColMajor(storage[k*(k+1)/2:], border, k)
			return
		}
	case QR:
		lo, hi := f.stairs.start[index], f.stairs.start[index+1]
		n.rows, n.lead = f.stairs.row[lo:hi], f.stairs.lead[lo:hi]
		n.layOutQR(storage, t.pivots(index)+len(t.border(index)))
		return
	case LDL:
		n.coupling = f.coupling[first:end]
	}
	n.layOut(storage, len(t.border(index)), f.method == LU)
}

// fronts yields each front in turn, in the same variable.
func (f *Factors[T]) fronts(yield func(*front[T]) bool) {
	var n front[T]
	for index := range f.altered {
		if f.view(&n, index); !yield(&n) {
			return
		}
	}
}

func (n *front[T]) layOut(storage []T, border int, hasRight bool) {
	summed := len(n.cols)
	if n.panel = dense.ColMajor(storage, summed+border, summed); hasRight {
		n.right = dense.ColMajor(storage[(summed+border)*summed:], border, summed)
	}
}

// isPacked reports whether a Cholesky front is small enough to be factored in a workspace, in cache, and
// then stored without the unused triangle above its diagonal.
func isPacked(pivots, border int) bool { return pivots*(pivots+border) <= 1<<16 }

// pack stores the factors of from in n.
func (n *front[T]) pack(from *dense.Matrix[T]) {
	k, packed := from.Cols, n.packed
	for j := range k {
		x := column(from, j)
		packed = packed[copy(packed, x[j:k]):]
		copy(column(&n.panel, j), x[k:])
	}
}

// packedStart returns where column j of a packed triangle would have its row 0.
func packedStart(order, j int) int { return j*order - j*(j+1)/2 }

// height returns the rows of a front.
func (n *front[T]) height() int {
	if n.packed != nil {
		return n.panel.Cols + n.panel.Rows
	}
	return n.panel.Rows
}

func (n *front[T]) diagonal(j int) T {
	if n.packed != nil {
		return n.packed[packedStart(n.panel.Cols, j)+j]
	}
	return n.panel.At(j, j)
}

// frontSize returns the entries that the factors of a front take, by any method but QR.
func frontSize(method Method, summed, border int) int {
	switch {
	case method == LU:
		return summed * (summed + 2*border)
	case method == Cholesky && isPacked(summed, border):
		return summed*(summed+1)/2 + summed*border
	}
	return summed * (summed + border)
}

// open sets space.front to a front that is yet to be assembled, and returns how many rows and columns its children
// have delayed. Those hold zeros.
func (f *Factors[T]) open(space *workspace[T], index int) (delayed int) {
	t, n := f.tree, &space.front
	if f.view(n, index); n.packed != nil {
		n.panel = *space.reserve(n.height(), n.panel.Cols)
		clear(n.panel.Data)
	}
	clear(n.coupling)
	for i := range n.rows {
		n.rows[i], n.cols[i] = t.First[index]+int32(i), t.First[index]+int32(i)
	}
	var rows, cols []int32
	for _, c := range t.children(index) {
		if child := f.altered[c]; child != nil {
			rows, cols = append(rows, child.rows[child.panel.Cols:]...), append(cols, child.cols[child.panel.Cols:]...)
		}
	}
	if len(rows) == 0 {
		return 0
	}
	if n.rows, n.cols = append(rows, n.rows...), append(cols, n.cols...); f.method == LDL {
		n.cols, n.coupling = n.rows, make([]T, len(n.rows))
	}
	border := len(t.border(index))
	n.layOut(make([]T, frontSize(f.method, len(n.cols), border)), border, f.method == LU)
	return len(rows)
}

// keep sets aside the rows and columns after the first pivots, for the parent.
func (n *front[T]) keep(pivots int, hasRight bool) {
	panel, right := n.panel, n.right
	m, delayed := panel.Rows, panel.Cols-pivots
	if delayed == 0 {
		return
	}
	n.delayedPanel = panel.Block(pivots, pivots, m-pivots, delayed)
	if n.panel.Cols = pivots; delayed > pivots/4 { // let go of the rest
		n.panel = clone(n.panel)
	}
	if hasRight {
		n.delayedRight = right.Block(0, pivots, right.Rows, delayed)
		n.right = newMatrix[T](m-pivots, pivots)
		dense.Copy(nil, n.right.Block(0, 0, delayed, pivots), panel.Block(0, pivots, pivots, delayed).T(), false)
		dense.Copy(nil, n.right.Block(delayed, 0, right.Rows, pivots), right.Block(0, 0, right.Rows, pivots), false)
	}
}

func newMatrix[T num.Number](rows, cols int) dense.Matrix[T] {
	return dense.ColMajor(make([]T, rows*cols), rows, cols)
}

func clone[T num.Number](a dense.Matrix[T]) dense.Matrix[T] {
	c := newMatrix[T](a.Rows, a.Cols)
	dense.Copy(nil, c, a, false)
	return c
}

func column[T num.Number](a *dense.Matrix[T], j int) []T {
	if a.Rows == 0 {
		return nil
	}
	return a.Data[j*a.ColStride:][:a.Rows]
}

// resize returns a slice of length n that holds anything, in the memory of s if it fits.
func resize[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }

func exchange[E any](s []E, i, j int) { s[i], s[j] = s[j], s[i] }

func exchangeColumns[T num.Number](a *dense.Matrix[T], i, j int) {
	x, y := column(a, i), column(a, j)
	for k := range x {
		x[k], y[k] = y[k], x[k]
	}
}

// exchangeRows exchanges two rows in the first columns of a.
func exchangeRows[T num.Number](a *dense.Matrix[T], i, j, columns int) {
	for k := range columns {
		exchange(a.Data, i+k*a.ColStride, j+k*a.ColStride)
	}
}

// largest returns the first index of the largest entry of x and its modulus, or −1 if all are zero.
func largest[T num.Number](x []T) (index int, size float64) {
	index = -1
	for i, v := range x {
		if s := num.Abs(v); s > size {
			index, size = i, s
		}
	}
	return index, size
}

// subtractMultiple sets y −= a·x.
func subtractMultiple[T num.Number](y []T, a T, x []T) {
	if len(x) >= 24 {
		simd.Combine(y, 1, y, -a, x)
		return
	}
	y = y[:len(x)]
	for i, v := range x {
		y[i] -= a * v
	}
}
