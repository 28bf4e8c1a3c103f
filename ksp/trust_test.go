package ksp_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// exactResidual returns ‖b − ax‖/‖b‖ in rational arithmetic.
func exactResidual(a sparse.CSR[float64], x, b row) (residual float64) {
	exact, rhs := func(v float64) *big.Rat { return new(big.Rat).SetFloat64(v) }, 0.0
	for i := range b {
		sum := exact(b[i])
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			sum.Sub(sum, new(big.Rat).Mul(exact(a.Values[k]), exact(x[a.ColIndex[k]])))
		}
		r, _ := sum.Float64()
		residual, rhs = math.Hypot(residual, r), math.Hypot(rhs, b[i])
	}
	return residual / rhs
}

// On these x grows until b − Ax can round to zero.
func TestRoundingNeverHidesTheResidual(t *testing.T) {
	t.Parallel()
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, r, trials := openLeniently(t, target), conform.Rand(1), 150
		if target != conform.Host {
			trials = 6
		}
		systems := []sparse.CSR[float64]{conform.FromDense(row{25, 2, -6}, row{2, 5, 7}, row{-6, 7, 13}), conform.FromDense(row{0.9, 1.2}, row{1.2, 1.6})}
		for range trials {
			u, v := float64(1+r.IntN(9)), float64(1+r.IntN(9))
			systems = append(systems, conform.FromDense(row{u * u / 10, u * v / 10}, row{u * v / 10, v * v / 10}))
		}
		for _, a := range systems {
			b := row{3, 1, 1}[3-a.Rows:]
			for _, flags := range []string{
				"", "-ksp_type cg -pc_type jacobi", "-ksp_type gmres -pc_type jacobi", "-ksp_type bcgs -pc_type jacobi", "-mat_type shell", "-mat_type shell -ksp_type cg",
				"-ksp_type preonly -pc_type lu -mat_type " + target.Pick(mat.TypeDense, mat.TypeDenseCUDA),
			} {
				s := newAutoSystem(t, q, target, a, b, "-ksp_max_it 60 "+flags)
				result, err := s.solve()
				if residual := exactResidual(a, s.solution(), b); err == nil && residual > 1.01e-8 || err != nil && !errors.Is(err, ksp.ErrNotConverged) {
					t.Errorf("%s on %v: %v (%v), but the residual is %g", flags, a.Values, result, err, residual)
				}
			}
		}
	})
}

func TestDirectMemoryIsAlwaysTheTruth(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		a, b := symmetric()
		mine, rhs, solution := a.Clone(), make(row, 3), make(row, 3)
		A := conform.Get(mat.WrapCSR(q, mat.CSR[float64](mine), device.Direct, mat.Config{Type: target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE)}))(t)
		wrap := func(values row) *vec.Vec[float64] {
			return vec.FromArray(device.Wrap(q, values, device.Direct, "vector"), target.Side())
		}
		x, y := wrap(solution), wrap(rhs)
		conform.Must(t, A.Shift(1))
		y.Set(vec.Const(9.0))
		if mine.Values[0] != 5 || rhs[0] != 9 {
			t.Errorf("the caller has %v and %v", mine.Values, rhs)
		}
		copy(mine.Values, a.Values)
		copy(rhs, b)

		// The preconditioner adds two halves of r through one buffer of its own.
		solver, buffer := conform.Get(ksp.New(A, nil))(t), make(row, 3)
		half := wrap(buffer)
		solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, r *vec.Vec[float64]) error {
			values, err := r.Values()
			copy(buffer, row{values[0], 0, 0})
			z.Copy(half)
			copy(buffer, row{0, values[1], values[2]})
			z.AXPY(vec.Const(1.0), half)
			return err
		}})
		conform.Get(solver.Solve(t.Context(), x, y))(t)
		conform.Near(t, "x", solution, []complex128{1, 2, 3}, 1e8)
	})
}

func TestWrongNullSpaceIsRefused(t *testing.T) {
	onEachTarget(t, func(t bench) {
		s := t.make(neumann(), row{1, 0, 0, 0, -1}, row{12, 11, 10, 9, 8}, "-ksp_constant_null_space")
		s.mustSolve(1e-10)
		conform.Near(t, "x", s.solution(), []complex128{2, 1, 0, -1, -2}, 100)
		conform.Must(t, s.A.Shift(1))
		_, err := s.solve()
		conform.Fails(t, err, ksp.ErrNullSpace)
		s.A.SetNullSpace(nil)
		s.a = sparse.CSR[float64](conform.Get(s.A.ToCSR())(t))
		s.mustSolve(1e-10)
	})
}

func TestNewPreconditionerGivesANewInterval(t *testing.T) {
	q := conform.Host.Open(t)
	a, b := symmetric()
	s := newAutoSystem(t, q, conform.Host, a, b, "-ksp_type chebyshev")
	s.mustSolve(1e-8)
	s.solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, r *vec.Vec[float64]) error { z.Copy(r); return nil }})
	s.mustSolve(1e-8)
}

// cancelling is a monitor's output that cancels at the fifth line.
type cancelling struct {
	lines  int
	cancel func()
}

func (c *cancelling) Write(line []byte) (int, error) {
	if c.lines++; c.lines == 5 {
		c.cancel()
	}
	return len(line), nil
}

func TestInnerSolveSharesContextAndOutput(t *testing.T) {
	q := conform.Host.Open(t)
	s := newSystem(t, q, conform.Host, secondDifference(300), slices.Repeat(row{1}, 300), "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config, inner, output := ksp.Defaults[float64](), ksp.Defaults[float64](), &cancelling{cancel: cancel}
	inner.Monitor = true
	config.Type, config.PC.Type, config.Nested, config.Output = ksp.TypeFGMRES, pc.TypeKSP, map[string]ksp.Config{pc.PrefixKSP: inner}, output
	_, err := conform.Get(ksp.NewWith(s.A, config))(t).Solve(ctx, s.x, s.b)
	if conform.Fails(t, err, context.Canceled); output.lines > 15 {
		t.Errorf("%d lines after a cancellation at the fifth", output.lines)
	}
}

// The guess lies in the null space, and is so large that b is lost even in twice double precision.
func TestExtendedPrecisionHidesNoResidual(t *testing.T) {
	forEachMethod(t, func(t bench, method string) {
		a := conform.FromDense(row{0.1, 0.1}, row{0.1, 0.1})
		if result, err := t.make(a, row{1e-40, 1e-40}, row{0.7, -0.7}, method).solve(); err == nil {
			t.Errorf("%v", result)
		}
	})
}

// With b far outside the range, the terms of Aᴴr are far larger than their sum.
func TestCancellationNeverHidesTheNormalResidual(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, r, converged := openLeniently(t, target), conform.Rand(1), 0
		a := conform.FromDense(row{1}, row{1}, row{3})
		for k := range 90 {
			outside := math.Ldexp(1+r.Float64(), k/3+15)
			b := row{outside, -outside, r.Float64()}
			s := newAutoSystem(t, q, target, a, b, []string{"-ksp_type lsqr", "-ksp_type lsmr", "-pc_type qr"}[k%3])
			if result, err := s.solve(); err != nil {
				conform.Fails(t, err, ksp.ErrNotConverged)
			} else if converged++; exactMisfit(a, s.solution(), b, true) > 1.001e-8 {
				t.Errorf("b = %v: %v, but x = %v", b, result, s.solution())
			}
		}
		if converged < 30 {
			t.Errorf("only %d converged", converged)
		}
	})
}
