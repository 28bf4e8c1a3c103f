package frontal

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// solveQR finds the solution of least squares for the tall matrix, or that of least norm for its
// transpose, which it takes as the conjugate of the adjoint.
func (f *Factors[T]) solveQR(pool *par.Pool, X, B dense.Matrix[T], transposed, conjugate bool) {
	t, width := f.tree, B.Cols
	f.vectors = resize(f.vectors, (len(t.Row)+len(t.Col))*width)
	y, x := dense.ColMajor(f.vectors[:len(t.Row)*width], len(t.Row), width), dense.ColMajor(f.vectors[len(t.Row)*width:], len(t.Col), width)
	if !transposed {
		load(pool, y, B, t.Row, nil, conjugate)
		clear(x.Data)
		_ = f.sweeps.climb(pool, func(pool *par.Pool, worker, index int) error {
			f.rotate(pool, &f.spaces[worker], index, &y, &x, dense.Adjoint)
			return nil
		})
		f.solveR(pool, x)
		unload(pool, X, x, t.Col, f.colScale, conjugate)
		return
	}
	load(pool, x, B, t.Col, nil, !conjugate)
	for j := range width {
		f.project(pool, column(&x, j))
		simd.Mul(column(&x, j), column(&x, j), f.colScale)
	}
	f.solveAdjointR(pool, x)
	clear(y.Data)
	f.sweeps.descend(pool, func(pool *par.Pool, worker, index int) { f.rotate(pool, &f.spaces[worker], index, &y, &x, dense.Plain) })
	unload(pool, X, y, t.Row, nil, !conjugate)
}

// rotate applies a front's reflectors to y. With Adjoint, the rows that belong to R then go to x; with
// Plain, they come from there first.
func (f *Factors[T]) rotate(pool *par.Pool, space *workspace[T], index int, y, x *dense.Matrix[T], op dense.Op) {
	n := &space.front
	f.view(n, index)
	w, blocks := space.reserve(len(n.rows), y.Cols), (len(n.coupling)+qrBlock-1)/qrBlock
	if gather(w, 0, y, n.rows); op == dense.Plain {
		gather(w, 0, x, n.live())
	}
	for b := range blocks {
		if op == dense.Plain {
			b = blocks - 1 - b
		}
		block, tau := n.reflectors(b * qrBlock)
		dense.ApplyQ(pool, w.Block(b*qrBlock, 0, block.Rows, w.Cols), block, tau, op)
	}
	if scatter(y, n.rows, w, 0); op == dense.Adjoint {
		scatter(x, n.live(), w, 0)
	}
}

// An upper is a front's rows of R, and the rows of a right-hand side that meet each block of their columns.
type upper[T num.Number] struct {
	dropped, pivots, border dense.Matrix[T]
	idle, top, rest         dense.Matrix[T]
}

// upper gathers the front's own rows of x into space.local, and leaves zeros for its border.
func (f *Factors[T]) upper(space *workspace[T], index int, x *dense.Matrix[T]) upper[T] {
	n := &space.front
	f.view(n, index)
	d, k, b := n.right.Cols, len(n.live()), len(f.tree.border(index))
	w := space.reserve(d+k+b, x.Cols)
	clear(w.Data)
	gather(w, 0, x, n.cols)
	u := upper[T]{
		dense.Matrix[T]{Rows: k}, n.panel.Block(0, 0, k, k), n.panel.Block(0, k, k, b),
		w.Block(0, 0, d, w.Cols), w.Block(d, 0, k, w.Cols), w.Block(d+k, 0, b, w.Cols),
	}
	if d > 0 {
		u.dropped = n.right.Block(0, 0, k, d)
	}
	return u
}

// solveR overwrites x with R⁻¹x, where a dropped column has a row of the identity.
func (f *Factors[T]) solveR(pool *par.Pool, x dense.Matrix[T]) {
	f.sweeps.descend(pool, func(pool *par.Pool, worker, index int) {
		space := &f.spaces[worker]
		u := f.upper(space, index, &x)
		gather(&u.rest, 0, &x, f.tree.border(index))
		dense.Mul(pool, u.top, -1, u.border, dense.Plain, u.rest, dense.Plain, 1)
		if u.idle.Rows > 0 {
			dense.Mul(pool, u.top, -1, u.dropped, dense.Plain, u.idle, dense.Plain, 1)
		}
		dense.SolveLeft(pool, u.top, u.pivots, dense.Upper, dense.Plain)
		scatter(&x, space.front.cols, &space.local, 0)
	})
}

// solveAdjointR is solveR for the adjoint.
func (f *Factors[T]) solveAdjointR(pool *par.Pool, x dense.Matrix[T]) {
	f.sweepUp(pool, x, func(pool *par.Pool, space *workspace[T], index int) {
		u := f.upper(space, index, &x)
		dense.SolveLeft(pool, u.top, u.pivots, dense.Upper, dense.Adjoint)
		dense.Mul(pool, u.rest, -1, u.border, dense.Adjoint, u.top, dense.Plain, 1)
		if u.idle.Rows > 0 {
			dense.Mul(pool, u.idle, -1, u.dropped, dense.Adjoint, u.top, dense.Plain, 1)
		}
		scatter(&x, space.front.cols, &space.local, 0)
	})
}

// project takes out of b its part in the tall matrix's null space, which no solution for the adjoint can
// match. Each dropped column gives that space a vector of W = S·R⁻¹·S⁻¹, for the scales S, and CGLS fits
// them to b in about as many steps as there are, or far fewer.
func (f *Factors[T]) project(pool *par.Pool, b []T) {
	size := simd.MaxAbs(b)
	if f.rank() == len(b) || size == 0 {
		return
	}
	var dead []int32
	for _, n := range f.altered {
		if n != nil {
			dead = append(dead, n.cols[:n.right.Cols]...)
		}
	}
	unit := reciprocalPower[T](size)
	simd.Scale(b, num.FromReal[T](unit), b)
	squared := func(x []T) float64 { return real(simd.Dot(x, x)) }
	q, gradient, p := make([]T, len(b)), make([]T, len(dead)), make([]T, len(dead))
	negligible, before := math.Pow(8*num.KindOf[T]().Epsilon(), 2)*squared(b), math.Inf(1)
	for range 2*len(dead) + 20 {
		simd.Mul(q, b, f.colScale)
		f.solveAdjointR(pool, dense.Column(q))
		for i, position := range dead {
			gradient[i] = q[position] / f.colScale[position]
		}
		now := squared(gradient)
		simd.Combine(p, 1, gradient, num.FromReal[T](now/before), p)
		clear(q)
		for i, position := range dead {
			q[position] = p[i] / f.colScale[position]
		}
		f.solveR(pool, dense.Column(q))
		simd.Mul(q, q, f.colScale)
		// The step comes from b itself, so that rounding in the gradient cannot make it a wrong one.
		length, along := squared(q), simd.Dot(q, b)
		if !(real(along)*real(along) > negligible*length) {
			break
		}
		simd.Combine(b, 1, b, num.Narrow[T](-along/complex(length, 0)), q)
		before = now
	}
	simd.Scale(b, num.FromReal[T](1/unit), b)
}
