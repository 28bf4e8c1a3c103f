package amg

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/tandem-linalg/tandem/internal/work"
	"github.com/tandem-linalg/tandem/vec"
)

const (
	defaultSweeps = 2
	// A level with at most this part of the finest one's entries gets twice the steps, which keeps
	// the V cycle's iterations from growing with its depth.
	cheapLevel = 16
	// Chebyshev's polynomial of degree n is least from reach/n^1.5 to 1.
	reach = 0.42
	// From here instead it is also below 1 on the disc that holds an M-matrix's complex eigenvalues.
	complexReach = 0.3
	jacobiWeight = 1.5

	// Lanczos's method takes a few steps, and then more if they leave anything to gain.
	fewSteps, moreSteps = 4, 10
	// margin allows for what it has not found yet.
	margin = 1.1
)

type direction bool

const forward, backward direction = false, true

// smootherWeights returns the ω of each step x += ω·inverse∘(b − a·x). Chebyshev's are the reciprocals of the
// polynomial's roots, with large and small ones in turn so that rounding errors do not grow.
func smootherWeights[H vec.Number](config Config, hermitian, cheap bool) []vec.Expr[H] {
	n, polynomial := cmp.Or(config.Sweeps, defaultSweeps), cmp.Or(config.Smoother, Chebyshev) == Chebyshev
	if hermitian && cheap && polynomial && config.Sweeps == 0 {
		n *= 2
	}
	weights, lowest := make([]vec.Expr[H], n), reach/math.Pow(float64(n), 1.5)
	if !hermitian {
		lowest = complexReach
	}
	for k := range weights {
		root := k / 2
		if k%2 == 1 {
			root = n - 1 - k/2
		}
		if weights[k] = vec.Real[H](jacobiWeight); polynomial {
			weights[k] = vec.Real[H](2 / (1 + lowest + (1-lowest)*math.Cos(math.Pi*(float64(root)+0.5)/float64(n))))
		}
	}
	return weights
}

// smooth improves x, or zero if that is nil. Each step is one pass over the matrix.
func (h *hierarchy[T, H]) smooth(l *level[H], x *vec.Vec[H], way direction) *vec.Vec[H] {
	if h.config.NestedSmoother {
		return l.nested.improve(l, x)
	}
	for _, weight := range l.weights {
		next := l.other(x)
		switch {
		case h.config.Smoother == GaussSeidel:
			l.gaussSeidel(next, x, way)
		case x == nil:
			next.PointwiseMul(l.inverse, l.b)
			next.Scale(weight)
		default:
			l.a.residual("MGSmooth", next, x, l.b)
			next.PointwiseMul(l.inverse, next)
			next.WAXPY(weight, next, x)
		}
		x = next
	}
	return x
}

// tighten divides inverse by a bound on the eigenvalues of inverse∘a, from Lanczos's method on the
// random vector in b. They are at most 1, and well below it unless a is close to a bipartite M-matrix.
// A refresh only checks whether the bound must rise.
func (l *level[H]) tighten(w *work.Work) {
	products, first := newScalars(w, l.b, 2*moreSteps), l.bound == 0
	defer products.Close()
	if w.Err() != nil {
		return
	}
	r, previous, z := l.b, l.spare, l.x
	previous.Zero()
	for k := 0; k < fewSteps || k < moreSteps && first && l.bound < 1; k++ {
		square, energy := products.At(2*k), products.At(2*k+1)
		z.PointwiseMul(l.inverse, r)
		if square.Dot(r, z); k > 0 {
			previous.Scale(square.Over(products.At(2*k - 2)).Neg())
		}
		l.a.multiply("AMGEigenvalue", previous, z, previous)
		energy.Dot(z, previous)
		previous.AXPY(energy.Over(square).Neg(), r)
		if r, previous = previous, r; k+1 == fewSteps || k+1 == moreSteps {
			w.Fail(products.Slice(0, 2*k+2).Read(func(products []complex128) {
				l.bound = max(l.bound, min(1, margin*largestRitzValue(products)))
			}))
		}
	}
	l.inverse.Scale(vec.Real[H](1 / l.bound))
}

// largestRitzValue takes the squared norm and the energy of each Lanczos vector. It stops where they
// are only rounding error, and returns 1 if it has nothing to go on.
func largestRitzValue(products []complex128) float64 {
	const exhausted = 1e-8
	var diagonal, beside []float64
	for k := 0; k < len(products); k += 2 {
		square := real(products[k])
		quotient := real(products[k+1]) / square
		if !(math.Abs(quotient) < 2) || k > 0 && !(square/real(products[k-2]) > exhausted) {
			break
		}
		if diagonal = append(diagonal, quotient); k > 0 {
			beside = append(beside, math.Sqrt(square/real(products[k-2])))
		}
	}
	if n := len(diagonal); n > 0 && (gonum.Implementation{}).Dsterf(n, diagonal, beside) && diagonal[n-1] > 0 {
		return diagonal[n-1]
	}
	return 1
}
