package frontal

import (
	"errors"
	"math/cmplx"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// cholesky eliminates every fully summed column. A pivot that is zero up to rounding is not positive.
func (e *elimination[T]) cholesky() (pivots int) {
	pivots, border := e.panel.Cols, e.panel.Rows-e.panel.Cols
	L11 := e.panel.Block(0, 0, pivots, pivots)
	if err := dense.Cholesky(e.pool, L11); err != nil {
		failure, _ := errors.AsType[*dense.PivotError](err)
		e.fault, e.failed = dense.ErrNotPositiveDefinite, e.cols[failure.Index]
		return 0
	}
	for j := range pivots {
		if root := num.Real(column(&e.panel, j)[j]); root*root <= e.zeroPivot {
			e.fault, e.failed = dense.ErrNotPositiveDefinite, e.cols[j]
			return 0
		}
	}
	if border > 0 {
		dense.SolveRight(e.pool, e.panel.Block(pivots, 0, border, pivots), L11, dense.Lower, dense.Adjoint)
	}
	return pivots
}

// ldlBlock is how many pivots LDL takes before it updates the other fully summed columns.
const ldlBlock = 48

// An indefinite is the elimination L·D·Lᵀ or L·D·Lᴴ, with Duff and Reid's threshold pivots of order
// 1 and 2. A column is brought up to date only when it is tried, so a failed try changes nothing.
type indefinite[T num.Number] struct {
	*elimination[T]
	mirror      dense.Op        // takes the lower triangle to the upper
	first, next int             // the pivots [first, next) are not yet applied to the columns after them
	w           dense.Matrix[T] // L·D for those pivots, and then the columns on trial
}

func (e *elimination[T]) ldl(mirror dense.Op) (pivots int) {
	m, summed := e.panel.Rows, e.panel.Cols
	width := min(summed, ldlBlock) + 1
	*e.scratch = resize(*e.scratch, m*width)
	d := indefinite[T]{elimination: e, mirror: mirror, w: dense.ColMajor(*e.scratch, m, width)}
	for c, failures := 0, 0; failures < summed-d.next; c++ {
		if c < d.next || c >= summed {
			c = d.next
		}
		if failures++; d.try(c) {
			failures = 0
		}
		if e.fault != 0 {
			return 0
		}
		if d.next-d.first >= ldlBlock {
			d.flush()
		}
	}
	d.flush()
	return d.next
}

// timesD returns L·D for some rows L of the panel, in scratch. Unlike the vector kernels, plain loops give
// a row the same bits wherever it lies in L.
func (n *front[T]) timesD(scratch *[]T, L dense.Matrix[T], mirror dense.Op) dense.Matrix[T] {
	*scratch = resize(*scratch, L.Rows*L.Cols)
	W := dense.ColMajor(*scratch, L.Rows, L.Cols)
	for j := 0; j < L.Cols; j++ {
		l, w := column(&L, j), column(&W, j)
		if n.coupling[j] == 0 {
			pivot := n.panel.At(j, j)
			for i, v := range l {
				w[i] = pivot * v
			}
			continue
		}
		d, above := n.block(j, mirror), mirrored(n.coupling[j], mirror)
		j++
		nextL, nextW := column(&L, j), column(&W, j)
		for i, v := range l {
			w[i], nextW[i] = d.first*v+d.below*nextL[i], above*v+d.last*nextL[i]
		}
	}
	return W
}

func mirrored[T num.Number](v T, mirror dense.Op) T { return conjugated(v, mirror == dense.Adjoint) }

func (d *indefinite[T]) flush() {
	a, j, k := &d.panel, d.next, d.next-d.first
	if rest := a.Cols - j; k > 0 && rest > 0 {
		W, border := d.w.Block(j, 0, rest, k), a.Rows-a.Cols
		dense.MulTriangle(d.pool, a.Block(j, j, rest, rest), dense.Lower, -1, a.Block(j, d.first, rest, k), dense.Plain, W, d.mirror, 1)
		dense.Mul(d.pool, a.Block(a.Cols, j, border, rest), -1, a.Block(a.Cols, d.first, border, k), dense.Plain, W, d.mirror, 1)
	}
	d.first = j
}

// current puts column c of what is left of the front into a trial column, with zero in place of the
// diagonal entry, which it returns.
func (d *indefinite[T]) current(c, trial int) (w []T, diagonal T) {
	a, j, k := &d.panel, d.next, d.next-d.first
	w = column(&d.w, k+trial)
	for i := j; i < c; i++ {
		w[i] = mirrored(a.Data[c+i*a.ColStride], d.mirror)
	}
	copy(w[c:], column(a, c)[c:])
	if k > 3 {
		dense.Mul(d.pool, dense.Column(w[j:]), -1, a.Block(j, d.first, a.Rows-j, k), dense.Plain, d.w.Block(c, 0, 1, k), d.mirror, 1)
	} else {
		for i := range k {
			subtractMultiple(w[j:], mirrored(column(&d.w, i)[c], d.mirror), column(a, d.first+i)[j:])
		}
	}
	if diagonal, w[c] = w[c], 0; d.mirror == dense.Adjoint {
		diagonal = num.FromReal[T](num.Real(diagonal))
	}
	return w, diagonal
}

// try takes a pivot at column c, at the column of its largest fully summed entry, or at both.
func (d *indefinite[T]) try(c int) bool {
	j := d.next
	x, a := d.current(c, 0)
	beside := simd.MaxAbs(x[j:])
	if !d.isUsable(c, max(beside, num.Abs(a))) {
		return false
	}
	if num.Abs(a) >= threshold*beside {
		d.takeOne(c, a, 0)
		return true
	}
	r, size := largest(x[j:d.panel.Cols])
	if r += j; size <= d.zeroPivot*threshold {
		return false
	}
	y, b := d.current(r, 1)
	if !d.isUsable(r, max(simd.MaxAbs(y[j:]), num.Abs(b))) {
		return false
	}
	off := x[r]
	x[r], y[c] = 0, 0
	restX, restY, sizeA, sizeB := simd.MaxAbs(x[j:]), simd.MaxAbs(y[j:]), num.Abs(a), num.Abs(b)
	det := cmplx.Abs(block[T]{a, off, b, d.mirror}.det())
	switch {
	case 2*det >= max(sizeA*sizeB, size*size) && threshold*max(sizeB*restX+size*restY, size*restX+sizeA*restY) <= det:
		d.takeTwo(c, r, block[T]{a, off, b, d.mirror})
	case sizeB >= threshold*max(restY, size):
		y[c] = mirrored(off, d.mirror)
		d.takeOne(r, b, 1)
	default:
		return false
	}
	return true
}

func (d *indefinite[T]) takeOne(c int, pivot T, trial int) {
	j, k := d.next, d.next-d.first
	w, l := column(&d.w, k), column(&d.panel, j)
	if trial > 0 {
		copy(w[j:], column(&d.w, k+trial)[j:])
	}
	d.exchangeSymmetric(j, c, k+1)
	l[j] = pivot
	simd.Scale(l[j+1:], 1/pivot, w[j+1:])
	d.next++
}

func (d *indefinite[T]) takeTwo(c, r int, pivot block[T]) {
	j, k := d.next, d.next-d.first
	if d.exchangeSymmetric(j, c, k+2); r == j {
		r = c
	}
	d.exchangeSymmetric(j+1, r, k+2)
	x, y, inverse := column(&d.w, k)[j+2:], column(&d.w, k+1)[j+2:], pivot.inverse()
	l0, l1 := column(&d.panel, j), column(&d.panel, j+1)
	l0[j], l0[j+1], l1[j+1], d.coupling[j] = pivot.first, 0, pivot.last, pivot.below
	simd.Combine(l0[j+2:], inverse.first, x, inverse.below, y)
	simd.Combine(l1[j+2:], inverse.above(), x, inverse.last, y)
	d.next += 2
}

// exchangeSymmetric exchanges rows and columns i ≤ j of the front, and those rows in some columns of w.
func (d *indefinite[T]) exchangeSymmetric(i, j, columnsOfW int) {
	if i == j {
		return
	}
	a := &d.panel
	exchange(d.rows, i, j)
	exchangeRows(&d.w, i, j, columnsOfW)
	exchangeRows(a, i, j, i)
	x, y := column(a, i), column(a, j)
	x[i], y[j], x[j] = y[j], x[i], mirrored(x[j], d.mirror)
	for k := i + 1; k < j; k++ {
		across := &a.Data[j+k*a.ColStride]
		x[k], *across = mirrored(*across, d.mirror), mirrored(x[k], d.mirror)
	}
	for k := j + 1; k < len(x); k++ {
		x[k], y[k] = y[k], x[k]
	}
}

// A block is a pivot of order 2.
type block[T num.Number] struct {
	first, below, last T
	mirror             dense.Op
}

func (n *front[T]) block(j int, mirror dense.Op) block[T] {
	return block[T]{column(&n.panel, j)[j], n.coupling[j], column(&n.panel, j+1)[j+1], mirror}
}

func (b block[T]) above() T { return mirrored(b.below, b.mirror) }

func (b block[T]) det() complex128 {
	det := num.Widen(b.first)*num.Widen(b.last) - num.Widen(b.below)*num.Widen(b.above())
	if b.mirror == dense.Adjoint {
		return complex(real(det), 0)
	}
	return det
}

func (b block[T]) inverse() block[T] {
	r := num.Narrow[T](1 / b.det())
	return block[T]{b.last * r, -b.below * r, b.first * r, b.mirror}
}
