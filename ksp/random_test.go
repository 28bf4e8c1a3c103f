package ksp_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

var (
	randomSolves = flag.Int("solves", 250, "how many systems TestRandomSolves takes in each scalar type, on each target")
	firstSeed    = flag.Int("seed", 0, "the seed of the first of those")
)

func oneOf[V any](r *rand.Rand, choices ...V) V { return choices[r.IntN(len(choices))] }

// randomSystem returns a matrix that may be definite, indefinite, singular or far from normal, at any scale.
func randomSystem[T vec.Number](r *rand.Rand) (a sparse.CSR[T], b []T) {
	n, integers, density := oneOf(r, 0, 1, 2, 2, 3, 4, 6, 8, 12, 30), r.IntN(3) == 0, oneOf(r, 0.15, 0.4, 1)
	draw := func() T {
		if integers {
			return num.Narrow[T](complex(float64(r.IntN(5)-2), float64(r.IntN(3)-1)))
		}
		return num.Narrow[T](complex(r.NormFloat64(), r.NormFloat64()))
	}
	shape, diagonal := oneOf(r, "general", "hermitian", "hermitian", "skew", "triangular"), oneOf(r, 0, 0, 1, 1, 1, -1, 1e-9)
	rows := make([][]T, n)
	for i := range rows {
		rows[i], b = make([]T, n), append(b, draw())
		for j := range n {
			switch {
			case j < i && shape == "hermitian":
				rows[i][j] = num.Conj(rows[j][i])
			case j < i && shape == "skew":
				rows[i][j] = -rows[j][i]
			case j == i:
				rows[i][j] = num.FromReal[T](num.Real(draw()) + diagonal*float64(2+n))
			case r.Float64() < density && (j > i || shape != "triangular"):
				rows[i][j] = draw()
			}
		}
	}
	if n > 1 && r.IntN(5) == 0 { // the last row and column repeat the first
		copy(rows[n-1], rows[0])
		for _, row := range rows {
			row[n-1] = row[0]
		}
		b[n-1] = oneOf(r, b[0], b[n-1])
	}
	reach := 900
	if num.KindOf[T]().IsSingle() {
		reach = 90
	}
	power := func(most int) T { return num.FromReal[T](math.Ldexp(1, r.IntN(2*most+1)-most)) }
	whole, rhs, grading := power(oneOf(r, 0, 0, 10, reach)), oneOf(r, 0, 1, 1, 1, 1, 1, power(reach), power(reach), num.FromReal[T](num.KindOf[T]().Least()*math.Ldexp(1, r.IntN(40)))), oneOf(r, 0, 0, 3, 12)
	for i, row := range rows {
		scale := power(grading)
		for j := range row {
			row[j] *= scale
			rows[j][i] *= scale
		}
		b[i] *= rhs
	}
	a = conform.FromDense(rows...)
	for k := range a.Values {
		a.Values[k] *= whole
	}
	return a, b
}

// randomFlags returns options that are valid, whether or not they suit a matrix of that order.
func randomFlags(r *rand.Rand, target conform.Target, n int) string {
	method, preconditioner := oneOf(r, methods()...).name, oneOf(r, preconditioners()...).flags
	if n%2 != 0 && strings.Contains(preconditioner, "block_size") || n < 3 && strings.Contains(preconditioner, "blocks") {
		preconditioner = "auto"
	}
	sided := slices.Contains([]string{ksp.TypeGMRES, ksp.TypeBiCGStab, ksp.TypeCGS, ksp.TypeIDRS}, method) && r.IntN(3) == 0
	if !sided {
		method = oneOf(r, method, method, method, method, method, "auto", "auto", "richardson", "chebyshev")
	}
	flags := []string{"-ksp_type", method, "-pc_type", oneOf(r, preconditioner, preconditioner, preconditioner, "auto"), "-ksp_max_it", oneOf(r, "0", "3", "80", "80", "80"),
		"-mat_type", oneOf(r, target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE), target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE), target.Pick(mat.TypeDense, mat.TypeDenseCUDA))}
	if sided {
		flags = append(flags, "-ksp_pc_side left")
	}
	if strings.HasPrefix(preconditioner, pc.TypeKSP) || strings.HasSuffix(preconditioner, pc.Schur) {
		flags = append(flags, "-ksp_ksp_max_it 20 -fieldsplit_ksp_max_it 20") // or each application may take 10,000
	}
	for _, option := range []string{"-ksp_eager", "-ksp_initial_guess_nonzero", "-ksp_gmres_restart 2", "-ksp_orthogonalization mgs", "-ksp_guess_type fischer",
		"-ksp_rtol 1e-2", "-ksp_rtol 1e-15", "-pc_factor_levels 1", "-pc_factor_shift_type nonzero", "-pc_gamg_coarse_eq_limit 2"} {
		if r.IntN(6) == 0 {
			flags = append(flags, option)
		}
	}
	return strings.Join(flags, " ")
}

// A pair is a complex number with range and precision to spare.
type pair [2]*big.Float

func newPair(z complex128) pair {
	const bits = 4400 // more than the range of a product of two doubles
	return pair{big.NewFloat(real(z)).SetPrec(bits), big.NewFloat(imag(z)).SetPrec(bits)}
}

func (p pair) addProduct(a complex128, x pair) {
	times := func(a float64, x *big.Float) *big.Float { return new(big.Float).Mul(big.NewFloat(a), x) }
	p[0].Add(p[0], times(real(a), x[0])).Sub(p[0], times(imag(a), x[1]))
	p[1].Add(p[1], times(real(a), x[1])).Add(p[1], times(imag(a), x[0]))
}

// exactMisfit returns ‖b − ax‖/‖b‖, or that of the normal equations.
func exactMisfit[T vec.Number](a sparse.CSR[T], x, b []T, normal bool) float64 {
	squares := func(x []T) *big.Float {
		r, image := make([]pair, a.Rows), make([]pair, a.Cols)
		for j := range image {
			image[j] = newPair(0)
		}
		for i := range r {
			r[i] = newPair(num.Widen(b[i]))
			for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
				r[i].addProduct(-num.Widen(a.Values[k]), newPair(num.Widen(x[a.ColIndex[k]])))
			}
			for k := a.RowStart[i]; k < a.RowStart[i+1] && normal; k++ {
				image[a.ColIndex[k]].addProduct(num.Widen(num.Conj(a.Values[k])), r[i])
			}
		}
		if normal {
			r = image
		}
		sum := big.NewFloat(0)
		for _, p := range r {
			for _, part := range p {
				sum.Add(sum, new(big.Float).Mul(part, part))
			}
		}
		return sum
	}
	left, rhs := squares(x), squares(make([]T, len(x)))
	if left.Sign() == 0 {
		return 0
	}
	ratio, _ := left.Quo(left, rhs).Float64()
	return math.Sqrt(ratio)
}

func TestRandomSolves(t *testing.T) {
	conform.EachType(t, testRandomSolves[float32], testRandomSolves[float64], testRandomSolves[complex64], testRandomSolves[complex128])
}

func testRandomSolves[T vec.Number](t *testing.T, target conform.Target) {
	if target == conform.Emulated {
		t.Skip("it would compile every kernel")
	}
	q, count, converged := openLeniently(t, target), *randomSolves, 0
	if testing.Short() {
		count /= 10
	}
	seeds := []int{3026, 5009, 8215, 11534, 14033, 14992, 16284} // in these, b is so small that underflow could hide a residual
	for k := range count {
		seeds = append(seeds, *firstSeed+k)
	}
	for _, seed := range seeds {
		r := conform.Rand(seed)
		a, b := randomSystem[T](r)
		flags := randomFlags(r, target, a.Rows)
		s := newAutoSystem(t, q, target, a, b, flags)
		conform.Must(t, s.x.SetValues(conform.Random[T](r, a.Cols)))
		before := conform.Get(s.A.ToCSR())(t)
		result, err := s.solve()
		if fault := s.judge(result, err, before); fault != "" {
			t.Errorf("seed %d, %s: %v (%v): %s", seed, flags, result, err, fault)
		}
		if err == nil {
			converged++
		}
		conform.Must(t, errors.Join(q.Recover(), s.solver.Close(), s.A.Close()))
	}
	if t.Logf("%d of %d converged", converged, len(seeds)); count >= 100 && converged < count/3 {
		t.Error("that is too few to show much")
	}
}

// judge says what is wrong with the outcome of a solve, if anything.
func (s *system[T]) judge(result ksp.Result, err error, before mat.CSR[T]) string {
	if failure := s.A.Queue().Err(); failure != nil {
		return fmt.Sprint("the queue has failed: ", failure)
	}
	x := s.solution()
	// A preconditioner may refuse a matrix that is not of its class.
	refused := errors.Is(err, mat.ErrNotSymmetric) || errors.Is(err, pc.ErrConfig) || errors.Is(err, mat.ErrUnsupported)
	switch {
	case slices.ContainsFunc(x, func(v T) bool { return !num.IsFinite(v) }):
		return fmt.Sprint("x is ", x)
	case !slices.Equal(conform.Whole(s.t, s.b), s.rhs) || !slices.Equal(conform.Get(s.A.ToCSR())(s.t).Values, before.Values):
		return "an input has changed"
	case err != nil && !refused && (!errors.Is(err, ksp.ErrNotConverged) || result.Reason == 0 || result.Reason.Converged()):
		return "there is no reason"
	case err != nil:
		return ""
	}
	if misfit := exactMisfit(s.a, x, s.rhs, result.Norm == ksp.NormNormal); !result.Reason.Converged() || !(misfit <= 1.001*s.config().RTol) {
		return fmt.Sprintf("the residual is %g", misfit)
	}
	return ""
}
