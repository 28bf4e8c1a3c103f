package frontal

import (
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// solveWidth is how many right-hand sides pass through the tree together.
const solveWidth = 32

// Solve sets X to the solution of op(A)·X = B, unrefined. X may be the very same view as B.
func (f *Factors[T]) Solve(pool *par.Pool, X, B dense.Matrix[T], op dense.Op) {
	f.plan(pool)
	transposed, conjugate := op&dense.Transpose != 0, op&dense.Conjugate != 0
	for first := 0; first < B.Cols; first += solveWidth {
		width := min(solveWidth, B.Cols-first)
		x, b := X.Block(0, first, X.Rows, width), B.Block(0, first, B.Rows, width)
		switch f.method {
		case QR:
			f.solveQR(pool, x, b, transposed != f.stairs.transposed, conjugate)
		case LU:
			f.substitute(pool, x, b, transposed, conjugate)
		default: // the transpose is the matrix itself, or its conjugate
			f.substitute(pool, x, b, false, conjugate != (transposed && f.mirror == dense.Adjoint))
		}
	}
}

// A triangle is one triangular factor of a front, seen as a lower one: pivots over below.
type triangle[T num.Number] struct {
	positions     []int32
	pivots, below dense.Matrix[T]
	part          dense.Triangle
	taper         int // 1 if pivots is packed
}

// fewPivots is the number up to which, for one right-hand side, plain loops would be done before the dense
// solver had started.
const fewPivots = 24

func (s *triangle[T]) isSmall(width int) bool { return width == 1 && s.pivots.Cols <= fewPivots }

// triangle sets s to L or Uᵀ of a front, for so many right-hand sides. For the symmetric methods both are L.
func (f *Factors[T]) triangle(s *triangle[T], space *workspace[T], index, width int, upper bool) {
	n := &space.front
	f.view(n, index)
	k := n.panel.Cols
	if s.positions, s.below, s.part = n.rows, n.panel, dense.UnitLower; f.method == Cholesky {
		s.part = dense.Lower
	}
	if n.packed == nil {
		s.pivots = n.panel
		s.pivots.Rows, s.below.Rows, s.below.Data = k, n.panel.Rows-k, n.panel.Data[k:]
		if f.method == LU && upper {
			s.positions, s.pivots, s.below, s.part = n.cols, s.pivots.T(), n.right, dense.Lower
		}
		return
	}
	if s.pivots, s.taper = dense.ColMajor(n.packed, k, k), 1; !s.isSmall(width) {
		space.scratch = resize(space.scratch, k*k)
		s.pivots.Data, s.taper = space.scratch, 0
		for j := range k {
			copy(column(&s.pivots, j)[j:], n.packed[packedStart(k, j)+j:])
		}
	}
}

// column returns the data of the pivots from row 0 of column j on.
func (s *triangle[T]) column(j int) []T {
	return s.pivots.Data[j*s.pivots.ColStride-s.taper*(j*(j+1)>>1):]
}

// up solves for the first rows of w, and subtracts their part from the others.
func (s *triangle[T]) up(pool *par.Pool, w *dense.Matrix[T]) {
	k := s.pivots.Cols
	if !s.isSmall(w.Cols) {
		top := w.Block(0, 0, k, w.Cols)
		dense.SolveLeft(pool, top, s.pivots, s.part, dense.Plain)
		dense.Mul(pool, w.Block(k, 0, w.Rows-k, w.Cols), -1, s.below, dense.Plain, top, dense.Plain, 1)
		return
	}
	x, down := w.Data[:k], s.pivots.RowStride
	for j := range x {
		l := s.column(j)
		if s.part == dense.Lower {
			x[j] /= l[j*down]
		}
		for i, known := j+1, x[j]; i < len(x); i++ {
			x[i] -= l[i*down] * known
		}
	}
	dense.SubtractColumns(w.Data[k:w.Rows], &s.below, x)
}

// down is the step with the transpose or the adjoint, whose other rows of w are known.
func (s *triangle[T]) down(pool *par.Pool, w *dense.Matrix[T], mirror dense.Op) {
	k := s.pivots.Cols
	if !s.isSmall(w.Cols) {
		top := w.Block(0, 0, k, w.Cols)
		dense.Mul(pool, top, -1, s.below, mirror, w.Block(k, 0, w.Rows-k, w.Cols), dense.Plain, 1)
		dense.SolveLeft(pool, top, s.pivots, s.part, mirror)
		return
	}
	x, down := w.Data[:k], s.pivots.RowStride
	dense.SubtractDots(x, &s.below, mirror, w.Data[k:w.Rows])
	for j := k - 1; j >= 0; j-- {
		l, sum := s.column(j), x[j]
		for i := len(x) - 1; i > j; i-- { // the newest last, so that the rest need not wait for it
			sum -= conjugated(l[i*down], mirror == dense.Adjoint) * x[i]
		}
		if x[j] = sum; s.part == dense.Lower {
			x[j] /= conjugated(l[j*down], mirror == dense.Adjoint)
		}
	}
}

// reserve gives the workspace a local matrix that holds anything.
func (space *workspace[T]) reserve(rows, cols int) *dense.Matrix[T] {
	space.local = dense.ColMajor(resize(space.local.Data, rows*cols), rows, cols)
	return &space.local
}

// substitute solves with the scaled and permuted factors, up the tree and then down.
func (f *Factors[T]) substitute(pool *par.Pool, X, B dense.Matrix[T], transposed, conjugate bool) {
	t, size := f.tree, f.tree.Order()*B.Cols
	if f.vectors = resize(f.vectors, size); f.method == LU { // a pivot's row and column may differ in position
		f.vectors = resize(f.vectors, 2*size)
	}
	y, x := dense.ColMajor(f.vectors, t.Order(), B.Cols), dense.ColMajor(f.vectors[len(f.vectors)-size:], t.Order(), B.Cols)
	in, inScale, out, outScale := t.Row, f.rowScale, t.Col, f.colScale
	if transposed {
		in, inScale, out, outScale = out, outScale, in, inScale
	}
	load(pool, y, B, in, inScale, conjugate)
	f.sweepUp(pool, y, func(pool *par.Pool, space *workspace[T], index int) {
		var s triangle[T]
		n := &space.front
		f.triangle(&s, space, index, y.Cols, transposed)
		w := space.reserve(n.height(), y.Cols)
		clear(w.Data)
		gather(w, 0, &y, s.positions)
		if s.up(pool, w); f.method == LDL {
			n.divide(w, f.mirror)
		}
		scatter(&y, s.positions, w, 0)
	})
	f.sweeps.descend(pool, func(pool *par.Pool, worker, index int) {
		var s triangle[T]
		space := &f.spaces[worker]
		n := &space.front
		f.triangle(&s, space, index, y.Cols, !transposed)
		w, k, solved := space.reserve(n.height(), y.Cols), n.panel.Cols, n.rows
		if transposed {
			solved = n.cols
		}
		gather(w, 0, &y, solved[:k])
		gather(w, k, &x, s.positions[k:])
		gather(w, len(s.positions), &x, t.border(index))
		s.down(pool, w, f.mirror)
		scatter(&x, s.positions[:k], w, 0)
	})
	unload(pool, X, x, out, outScale, conjugate)
}

// rowGrain is how many rows of a vector or a sparse matrix a worker takes at a time.
const rowGrain = 1 << 13

// load copies the rows of B to dst in the given order, times the scales if there are any.
func load[T num.Number](pool *par.Pool, dst, B dense.Matrix[T], order []int32, scales []T, conjugate bool) {
	pool.Ranges(len(order), rowGrain, func(lo, hi int) {
		for j := range B.Cols {
			x := column(&dst, j)[lo:hi]
			for p, i := range order[lo:hi] {
				x[p] = conjugated(B.Data[int(i)*B.RowStride+j*B.ColStride], conjugate)
			}
			if scales != nil {
				simd.Mul(x, x, scales[lo:hi])
			}
		}
	})
}

// unload is load the other way. It overwrites src.
func unload[T num.Number](pool *par.Pool, X, src dense.Matrix[T], order []int32, scales []T, conjugate bool) {
	pool.Ranges(len(order), rowGrain, func(lo, hi int) {
		for j := range X.Cols {
			x := column(&src, j)[lo:hi]
			if scales != nil {
				simd.Mul(x, x, scales[lo:hi])
			}
			for p, i := range order[lo:hi] {
				X.Data[int(i)*X.RowStride+j*X.ColStride] = conjugated(x[p], conjugate)
			}
		}
	})
}

// divide multiplies the first rows of w by D⁻¹.
func (n *front[T]) divide(w *dense.Matrix[T], mirror dense.Op) {
	for c := range w.Cols {
		x := column(w, c)[:n.panel.Cols]
		for j := 0; j < len(x); j++ {
			if n.coupling[j] == 0 {
				x[j] /= column(&n.panel, j)[j]
				continue
			}
			d := n.block(j, mirror).inverse()
			x[j], x[j+1] = d.first*x[j]+d.above()*x[j+1], d.below*x[j]+d.last*x[j+1]
			j++
		}
	}
}

// gather copies some rows of src to the rows of w from first on.
func gather[T num.Number](w *dense.Matrix[T], first int, src *dense.Matrix[T], rows []int32) {
	for j := range w.Cols {
		from, to := column(src, j), column(w, j)[first:][:len(rows)]
		for i, row := range rows {
			to[i] = from[row]
		}
	}
}

// scatter is the reverse of gather.
func scatter[T num.Number](dst *dense.Matrix[T], rows []int32, w *dense.Matrix[T], first int) {
	for j := range w.Cols {
		to, from := column(dst, j), column(w, j)[first:][:len(rows)]
		for i, row := range rows {
			to[row] = from[i]
		}
	}
}

func conjugated[T num.Number](v T, conjugate bool) T {
	if conjugate {
		return num.Conj(v)
	}
	return v
}
