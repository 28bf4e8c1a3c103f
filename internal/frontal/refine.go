package frontal

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

const (
	defaultSteps     = 10
	defaultTolerance = 64 // in ε
)

// A residual's share of ‖|A||x|‖∞, in ε, at which no step of refinement can help, and at which one that
// did not help has failed through rounding alone.
const (
	RoundingLevel = 2
	StalledLevel  = 16
)

// refine sets X, whose columns are contiguous and apart from B's, to the best solutions that it finds. It
// reports whether all of them meet the tolerance or are as good as rounding allows.
func (s *Solver[T]) refine(pool *par.Pool, X, B dense.Matrix[T], op dense.Op) (solved bool) {
	n, width, epsilon := B.Rows, B.Cols, num.KindOf[T]().Epsilon()
	s.vectors = resize(s.vectors, 2*n*width)
	R, trial := dense.ColMajor(s.vectors[:n*width], n, width), dense.ColMajor(s.vectors[n*width:], n, width)
	var states [solveWidth]struct {
		target, residual float64
		done, solved     bool
	}
	s.factors.Solve(pool, trial, B, op)
	for step := 0; ; step++ {
		dense.Copy(pool, R, B, false)
		done := true
		solved = true
		for j := range width {
			c, x, y, r := &states[j], column(&X, j), column(&trial, j), column(&R, j)
			if step == 0 {
				c.target, c.residual = s.policy.Target(num.KindOf[T]())*simd.MaxAbs(r), math.Inf(1)
			}
			if !c.done {
				if step > 0 {
					simd.Combine(y, 1, y, 1, x)
				}
				rounding := epsilon * subtractProduct(pool, r, &s.a, y, op)
				residual, before := simd.MaxAbs(r), c.residual
				if step == 0 || residual < before {
					copy(x, y)
					c.residual, c.solved = residual, residual <= max(c.target, StalledLevel*rounding) && residual*0 == 0
				}
				c.done = residual <= max(c.target, RoundingLevel*rounding) || !(residual < before/2)
			}
			done, solved = done && c.done, solved && c.solved
		}
		if done || step >= s.policy.MostSteps() {
			return solved
		}
		s.factors.Solve(pool, trial, R, op)
	}
}

// subtractProduct sets r −= op(A)·x, and returns ‖|op(A)||x|‖∞.
func subtractProduct[T num.Number](pool *par.Pool, r []T, a *sparse.CSR[T], x []T, op dense.Op) float64 {
	conjugate := op&dense.Conjugate != 0
	if op&dense.Transpose == 0 {
		largest := make([]float64, len(r)/rowGrain+1)
		pool.Ranges(len(r), rowGrain, func(lo, hi int) {
			size := 0.0
			for i := lo; i < hi; i++ {
				values, sum, sizes := a.Values[a.RowStart[i]:a.RowStart[i+1]], T(0), 0.0
				for k, j := range a.ColIndex[a.RowStart[i]:a.RowStart[i+1]] {
					term := conjugated(values[k], conjugate) * x[j]
					re, im := num.Parts(term)
					if sum += term; im == 0 {
						sizes += math.Abs(re)
					} else {
						sizes += math.Hypot(re, im)
					}
				}
				r[i], size = r[i]-sum, max(size, sizes)
			}
			largest[lo/rowGrain] = size
		})
		return slices.Max(largest)
	}
	sizes := make([]float64, len(r))
	for i, v := range x {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			j, term := a.ColIndex[k], conjugated(a.Values[k], conjugate)*v
			r[j], sizes[j] = r[j]-term, sizes[j]+num.Abs(term)
		}
	}
	return simd.MaxAbs(sizes)
}

// rounded is factors of type S for a matrix of the wider type T. The matrix and each right-hand side
// are scaled before they are rounded, so that their units cannot take them out of S's range.
type rounded[T, S num.Number] struct {
	*Factors[S]
	scale float64
	block []S
}

func newRounded[T, S num.Number](pool *par.Pool, s *analysis, config Config) (*rounded[T, S], error) {
	f, err := newFactors[S](pool, s, config)
	return &rounded[T, S]{Factors: f}, err
}

func (r *rounded[T, S]) Factor(pool *par.Pool, a *sparse.CSR[T]) error {
	if method := r.asked; method != LU && method != QR { // rounding would hide a small asymmetry
		if _, err := isHermitian(pool, a, method != Cholesky); err != nil {
			return err
		}
	}
	r.scale = reciprocalPower[T](simd.MaxAbs(a.Values))
	values := make([]S, len(a.Values))
	convert(values, a.Values, r.scale)
	return r.Factors.Factor(pool, &sparse.CSR[S]{Rows: a.Rows, Cols: a.Cols, RowStart: a.RowStart, ColIndex: a.ColIndex, Values: values})
}

// Solve takes a column-major X, and at most solveWidth columns.
func (r *rounded[T, S]) Solve(pool *par.Pool, X, B dense.Matrix[T], op dense.Op) {
	var scales [solveWidth]float64
	r.block = resize(r.block, B.Rows*B.Cols)
	block := dense.ColMajor(r.block, B.Rows, B.Cols)
	dense.Copy(pool, X, B, false)
	for j := range X.Cols {
		scales[j] = reciprocalPower[T](simd.MaxAbs(column(&X, j)))
		convert(column(&block, j), column(&X, j), scales[j])
	}
	r.Factors.Solve(pool, block, block, op)
	for j := range X.Cols {
		convert(column(&X, j), column(&block, j), r.scale/scales[j])
	}
}

func convert[To, From num.Number](dst []To, src []From, scale float64) {
	for i, v := range src {
		re, im := num.Parts(v)
		dst[i] = num.Narrow[To](complex(re*scale, im*scale))
	}
}
