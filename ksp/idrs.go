package ksp

import (
	"fmt"

	"github.com/tandem-linalg/tandem/vec"
)

// idrs is IDR(s) with biorthogonal directions, for any square A (van Gijzen and Sonneveld, 2011).
// An iteration is one product, and s + 1 of them move the residual into a space of s fewer
// dimensions. Storage: X, R and 3s + 2 vectors.
type idrs[T vec.Number] struct {
	*Frame[T]
	p, g, u        []*vec.Vec[T] // the shadows, and g = Au
	v, z           *vec.Vec[T]
	lower, f, c, d *vec.Scalars[T] // PᴴG by rows, and f = Pᴴr
	omega, length  *vec.Scalar[T]
}

// leastCosine bounds the angle by which ω is chosen, which keeps the shadows' sums accurate (Sleijpen and van der Vorst, 1995).
const leastCosine = 0.7

func newIDRS[T vec.Number](f *Frame[T]) Method {
	s := max(1, min(f.Config.Shadows, f.R.Layout().Global()))
	return &idrs[T]{f, f.newVecs(s), f.newVecs(s), f.newVecs(s), f.NewVec(), f.NewVec(),
		f.NewScalars(s * s), f.NewScalars(s), f.NewScalars(s), f.NewScalars(s), f.NewScalar(), f.NewScalar()}
}

func (m *idrs[T]) Period() int { return len(m.p) + 1 }

func (m *idrs[T]) String() string { return fmt.Sprintf("s = %d", len(m.p)) }

func (m *idrs[T]) Prepare() error {
	for seed, p := range m.p {
		p.SetNoise(seed)
	}
	return nil
}

func (m *idrs[T]) at(i, j int) *vec.Scalar[T] { return m.lower.At(i*len(m.p) + j) }

// less returns y[i] less columns lo to hi of row i times c.
func (m *idrs[T]) less(y *vec.Scalars[T], i, lo, hi int) vec.Expr[T] {
	row := i * len(m.p)
	return y.At(i).Minus(m.lower.Slice(row+lo, row+hi).Inner(m.c.Slice(lo, hi)))
}

func (m *idrs[T]) Start() {
	zeroAll(m.g...)
	zeroAll(m.u...)
	for i := range m.p {
		for j := range i {
			setAll(0, m.at(i, j))
		}
		setAll(1, m.at(i, i))
	}
	setAll(1, m.omega)
}

func (m *idrs[T]) Step() {
	k, s, one, minus := m.Column, len(m.p), vec.Const[T](1), vec.Const[T](-1)
	if k == s {
		m.reduceDimension()
		return
	}
	if k == 0 {
		m.f.MultiDot(m.p, m.R)
	}
	for i := k; i < s; i++ {
		m.c.At(i).Set(m.less(m.f, i, k, i).Over(m.at(i, i)))
	}
	g, u := m.g[k], m.u[k]
	m.v.Copy(m.R)
	m.v.MultiAXPY(minus, m.c.Slice(k, s), m.g[k:]) // v ⊥ P
	m.M.Apply(m.z, m.v)
	u.AXPBY(m.omega, m.z, m.c.At(k))
	u.MultiAXPY(one, m.c.Slice(k+1, s), m.u[k+1:])
	m.A.Apply(g, u)

	// The earlier directions make g orthogonal to the earlier shadows.
	m.d.MultiDot(m.p, g)
	for i := range s {
		if i < k {
			m.c.At(i).Set(m.less(m.d, i, 0, i).Over(m.at(i, i)))
		} else {
			m.at(i, k).Set(m.less(m.d, i, 0, k))
		}
	}
	m.RequireNonzero(m.at(k, k))
	beta := m.f.At(k).Over(m.at(k, k))
	for i := k + 1; i < s; i++ {
		m.f.At(i).Set(m.f.At(i).Minus(beta.Times(m.at(i, k))))
	}
	u.MultiAXPY(minus, m.c.Slice(0, k), m.u[:k])
	m.X.AXPY(beta, u)
	g.MultiAXPY(minus, m.c.Slice(0, k), m.g[:k])
	m.R.AXPY(beta.Neg(), g)
	m.Test(m.R)
}

func (m *idrs[T]) reduceDimension() {
	m.M.Apply(m.z, m.R)
	m.A.Apply(m.v, m.z)
	m.omega.Dot(m.v, m.R)
	m.length.Norm(m.v, vec.Two)
	m.RequireNonzero(m.length)
	m.omega.Set(m.omega.Over(m.length).Over(m.Norm).Plus(vec.Real[T](1e-100))) // the cosine, with a sign even if it is 0
	size := m.omega.Abs()
	m.omega.Set(m.omega.Over(size).Times(larger(size, vec.Real[T](leastCosine))).Times(m.Norm).Over(m.length))
	m.RequireFinite(m.omega)
	m.X.AXPY(m.omega, m.z)
	m.R.AXPY(m.omega.Neg(), m.v)
	m.Test(m.R)
}
