package batch

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A system is the one that a worker is solving, with the worker's memory. krylov.cu is its twin.
type system[T num.Number] struct {
	Settings
	a          sparse.CSR[T]
	factors    factors[T]
	iterations int

	trial, r, d, z, diagonal    []T
	own                         [][]T
	cosines, sines, y, triangle []T
	lu                          luWorker[T]
}

func (s *system[T]) makeRoom(n int, settings Settings) {
	if s.trial != nil {
		return
	}
	vectors := slices.Collect(slices.Chunk(make([]T, n*(5+settings.ownVectors())), n))
	s.Settings, s.trial, s.r, s.d, s.z, s.diagonal, s.own = settings, vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], vectors[5:]
	if m := s.Restart; s.Method == GMRES {
		s.cosines, s.sines, s.y, s.triangle = make([]T, m), make([]T, m), make([]T, m), make([]T, m*(m+1)/2)
	}
	s.lu.makeRoom(n)
}

func (s *Solver[T]) solveOnHost(h device.Host, a *sparse.CSR[T], lu *LU[T], x, b []T) {
	n, statuses := s.order, num.Cast[Status](s.statuses.On(h))
	factorsOf := func(int) (none factors[T]) { return none }
	if lu != nil {
		factorsOf = lu.onHost(h)
	}
	eachBlock(h, s.count, 4*s.entries, func(worker, k int) {
		mine := &s.workers[worker]
		mine.makeRoom(n, s.Settings)
		mine.a, mine.factors, mine.iterations = block(a, k), factorsOf(k), 0
		statuses[k] = mine.solve(x[k*n:][:n], b[k*n:][:n])
	})
}

func (s *system[T]) solve(x, b []T) Status {
	rhs := dense.Norm(b)
	target, left := max(s.RTol*rhs, s.ATol), rhs
	if !s.Guess || rhs == 0 {
		clear(x)
	}
	if copy(s.r, b); s.Guess {
		left = s.residual(x, b)
	}
	end := func(outcome Outcome) Status { return Status{outcome, int32(s.iterations), left, rhs} }
	switch {
	case !num.IsFinite(left) || !num.IsFinite(rhs):
		return end(NotFinite)
	case left > target && (s.factors.fault != 0 || s.Preconditioner == Jacobi && !s.invertDiagonal()):
		return end(NoPreconditioner)
	}
	for left > target {
		if s.iterations >= s.MaxIterations {
			return end(Limit)
		}
		before := left
		outcome, next := s.run(x, b, left, min(max(target/left, num.KindOf[T]().Epsilon()), 0.5))
		if next < left {
			left = next
			copy(x, s.trial)
		}
		switch {
		case left <= target || left < leastGain*before:
		case outcome != Converged:
			return end(outcome)
		case !num.IsFinite(next):
			return end(NotFinite)
		case s.iterations >= s.MaxIterations:
			return end(Limit)
		default:
			return end(Stalled)
		}
	}
	return end(Converged)
}

// run puts x with a correction in s.trial. It returns the method's trouble, and the new residual's norm.
func (s *system[T]) run(x, b []T, left, aim float64) (outcome Outcome, next float64) {
	divide(s.r, left)
	clear(s.d)
	switch s.Method {
	case BiCGStab:
		outcome = s.bicgstab(aim)
	case GMRES:
		outcome = s.gmres(aim)
	default:
		s.iterations++
		s.precondition(s.d, s.r)
	}
	if simd.Combine(s.trial, 1, x, num.FromReal[T](left), s.d); !num.IsFinite(simd.MaxAbs(s.trial)) {
		return outcome, math.NaN()
	}
	return outcome, s.residual(s.trial, b)
}

// residual sets s.r = b − Ax and returns its norm. It takes the sums exactly if their rounding could put
// the norm on the wrong side of the tolerance.
func (s *system[T]) residual(x, b []T) float64 {
	sparse.MulRows(s.r, &s.a, x, 0)
	simd.Combine(s.r, 1, b, -1, s.r)
	left, doubt := dense.Norm(s.r), float64(len(x))*num.KindOf[T]().Epsilon()*dense.Norm(s.a.Values)*dense.Norm(x)
	if left+doubt <= max(s.RTol*dense.Norm(b), s.ATol) || left > 16*doubt+max(s.RTol*dense.Norm(b), s.ATol) {
		return left
	}
	for i := range s.r {
		remainder := csr.RemainderOf(b[i])
		for k := s.a.RowStart[i]; k < s.a.RowStart[i+1]; k++ {
			remainder.Subtract(s.a.Values[k], x[s.a.ColIndex[k]])
		}
		s.r[i] = remainder.Value()
	}
	return dense.Norm(s.r)
}

func (s *system[T]) invertDiagonal() bool {
	for i := range s.diagonal {
		first := s.a.RowStart[i]
		k, stored := slices.BinarySearch(s.a.ColIndex[first:s.a.RowStart[i+1]], int32(i))
		if !stored {
			return false
		}
		entry := s.a.Values[int(first)+k]
		if s.diagonal[i] = 1 / entry; num.IsFinite(entry) && !num.IsFinite(s.diagonal[i]) {
			return false
		}
	}
	return true
}

func (s *system[T]) precondition(z, r []T) {
	if s.Preconditioner == Jacobi {
		simd.Mul(z, s.diagonal, r)
	} else if copy(z, r); s.Preconditioner == Factors {
		s.lu.solve(z, s.factors, false)
	}
}

// apply sets s.z = M⁻¹x and y = A·s.z.
func (s *system[T]) apply(y, x []T) {
	s.precondition(s.z, x)
	sparse.MulRows(y, &s.a, s.z, 0)
}

func (s *system[T]) bicgstab(aim float64) Outcome {
	r, shadow, p, v, t := s.r, s.own[0], s.own[1], s.own[2], s.own[3]
	advance := func(step T, product []T) float64 {
		simd.Combine(s.d, 1, s.d, step, s.z)
		simd.Combine(r, 1, r, -step, product)
		return dense.Norm(r)
	}
	copy(shadow, r)
	copy(p, r)
	for rho := T(1); s.iterations < s.MaxIterations; {
		s.iterations++
		s.apply(v, p)
		sigma := dot(shadow, v)
		if sigma == 0 {
			return Breakdown
		}
		alpha := rho / sigma
		if advance(alpha, v) <= aim {
			break
		}
		s.apply(t, r)
		along := dot(t, r)
		if along == 0 {
			return Breakdown
		}
		omega := along / dot(t, t)
		left, next := advance(omega, t), dot(shadow, r)
		switch {
		case left <= aim:
			return Converged
		case !num.IsFinite(left):
			return NotFinite
		case left > s.DivTol:
			return Diverged
		case next == 0:
			return Breakdown
		}
		simd.Combine(p, 1, p, -omega, v)
		simd.Combine(p, 1, r, next/rho*(alpha/omega), p)
		rho = next
	}
	return Converged
}

// gmres does one cycle, by modified Gram-Schmidt and Givens rotations.
func (s *system[T]) gmres(aim float64) (outcome Outcome) {
	basis, columns := s.own, 0
	copy(basis[0], s.r)
	for left := 1.0; columns < s.Restart && s.iterations < s.MaxIterations && math.Abs(left) > aim; columns++ {
		s.iterations++
		w, column := basis[columns+1], s.triangle[columns*(columns+1)/2:]
		s.apply(w, basis[columns])
		for j, v := range basis[:columns+1] {
			column[j] = dot(v, w)
			if simd.Combine(w, 1, w, -column[j], v); j > 0 {
				cosine, sine := s.cosines[j-1], s.sines[j-1]
				column[j-1], column[j] = num.Conj(cosine)*column[j-1]+sine*column[j], cosine*column[j]-sine*column[j-1]
			}
		}
		below := dense.Norm(w)
		pivot := math.Hypot(num.Abs(column[columns]), below)
		if pivot == 0 || !num.IsFinite(pivot) {
			if outcome = NotFinite; pivot == 0 {
				outcome = Breakdown
			}
			break
		}
		cosine := column[columns] / num.FromReal[T](pivot)
		s.cosines[columns], s.sines[columns] = cosine, num.FromReal[T](below/pivot)
		column[columns], s.y[columns] = num.FromReal[T](pivot), num.Conj(cosine)*num.FromReal[T](left)
		if left *= -below / pivot; below > 0 {
			divide(w, below)
		}
	}
	clear(s.z)
	for k := columns - 1; k >= 0; k-- {
		column := s.triangle[k*(k+1)/2:]
		s.y[k] /= column[k]
		simd.Combine(s.y[:k], 1, s.y[:k], -s.y[k], column[:k])
		simd.Combine(s.z, 1, s.z, s.y[k], basis[k])
	}
	s.precondition(s.d, s.z)
	return outcome
}

func dot[T num.Number](x, y []T) T { return num.Narrow[T](simd.Dot(x, y)) }

// divide works also where the reciprocal overflows.
func divide[T num.Number](x []T, by float64) {
	for i, v := range x {
		re, im := num.Parts(v)
		x[i] = num.Narrow[T](complex(re/by, im/by))
	}
}
