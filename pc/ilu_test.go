package pc_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// plainILU returns LU in the natural ordering, by the textbook's loops.
func plainILU(a grid, most int) grid {
	n := len(a)
	f, level := newGrid(n, func(i, j int) complex128 { return a[i][j] }), make([][]int, n)
	for i := range n {
		for j := range n {
			if level[i] = append(level[i], 0); a[i][j] == 0 && i != j {
				level[i][j] = math.MaxInt16
			}
		}
		for k := range i {
			for j := k + 1; j < n && level[i][k] <= most; j++ {
				level[i][j] = min(level[i][j], level[i][k]+level[k][j]+1)
			}
		}
		for k := range i {
			f[i][k] /= f[k][k]
			for j := k + 1; j < n; j++ {
				if level[i][j] <= most {
					f[i][j] -= f[i][k] * f[k][j]
				}
			}
		}
	}
	return newGrid(n, func(i, j int) (sum complex128) {
		for k := range min(i, j+1) {
			sum += f[i][k] * f[k][j]
		}
		if i <= j {
			sum += f[i][j]
		}
		return sum
	})
}

func TestIncompleteFactors(t *testing.T) {
	conform.EachType(t, testIncomplete[float32], testIncomplete[float64], testIncomplete[complex64], testIncomplete[complex128])
}

func testIncomplete[T vec.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	for _, typeName := range []string{pc.TypeILU, pc.TypeICC} {
		a, flags := dominantGrid[T](1, 37, typeName == pc.TypeICC), "-pc_type "+typeName
		for _, levels := range []int{0, 1, 3, 1000} {
			M := build[T](t, q, target, a, fmt.Sprint(flags, " -pc_factor_mat_ordering_type natural -pc_factor_levels ", levels))
			agree[T](t, M.String(), M.checked(t).inverse(), plainILU(a, levels), nil)
		}
		// In any ordering, M has the entries of A.
		for _, more := range []string{"", "-mat_type " + target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE), "-pc_factor_mat_ordering_type multicolor -pc_factor_colors 5",
			"-pc_factor_mat_ordering_type rcm", "-pc_factor_mat_ordering_type nd -pc_factor_levels 1"} {
			M := build[T](t, q, target, a, flags+" "+more)
			agree[T](t, M.String(), M.checked(t).inverse(), a, a)
		}
	}

	a := dominantGrid[T](2, 37, true)
	upper := newGrid(len(a), func(i, j int) complex128 { return a[i][j] * complex(float64(min(1, max(0, j-i+1))), 0) })
	agree[T](t, "icc of the upper triangle", build[T](t, q, target, upper, "-pc_type icc").explicit(t, false), build[T](t, q, target, a, "-pc_type icc").explicit(t, false), nil)
}

// A hub's row is far longer than the others, in either triangle.
func TestIncompleteFactorsOfHubs(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		const n = 150
		a := newGrid(n, func(i, j int) complex128 {
			switch hub := min(i, j) == 2 || max(i, j) == n-3; {
			case i == j:
				return 4
			case hub:
				return 0.01
			case max(i-j, j-i) == 1:
				return -1
			}
			return 0
		})
		for _, flags := range []string{"-pc_type ilu", "-pc_type icc"} {
			M := build[float64](t, target.Open(t), target, a, flags+" -pc_factor_mat_ordering_type natural")
			agree[float64](t, flags, M.explicit(t, false).inverse(), plainILU(a, 0), nil)
		}
	})
}

func TestDropTolerance(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		config := conform.Config()
		config.Strict = false
		q := target.OpenWith(t, config)
		for _, typeName := range []string{pc.TypeILU, pc.TypeICC} {
			a, flags := dominantGrid[complex128](3, 40, typeName == pc.TypeICC), "-pc_type "+typeName+" -pc_factor_drop_tolerance "
			for tolerance, levels := range map[string]int{"10": 0, "0": 1000, "1e-30 -pc_factor_levels 1": 1} {
				agree[float64](t, flags+tolerance, build[complex128](t, q, target, a, flags+tolerance).checked(t).inverse(), plainILU(a, levels), nil)
			}
			var sizes []int
			for _, tolerance := range []string{"10", "1e-4,0,1", "1e-4,0,4", "1e-4", "0"} {
				M, size := build[complex128](t, q, target, a, flags+tolerance), 0
				agree[float64](t, flags+tolerance, M.explicit(t, false).inverse(), a, a)
				conform.Get(fmt.Sscan(strings.SplitAfter(M.String(), "ordering, ")[1], &size))(t)
				sizes = append(sizes, size)
			}
			if !slices.IsSorted(sizes) || len(slices.Compact(sizes)) != 5 {
				t.Errorf("%s: the factors have %v entries", typeName, sizes)
			}
		}
	})
	err := declare(t, conform.Shadow.Open(t), conform.Shadow, conform.FromDense([]float64{1}), "-pc_type ilu -pc_factor_drop_tolerance 0.1").SetUp()
	conform.Fails(t, err, device.ErrFallback, "drop tolerance")
}

func TestBadPivots(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, natural := target.Open(t), " -pc_factor_mat_ordering_type natural"
		failsAt := func(row int, a grid, flags string) {
			t.Helper()
			err := declare(t, q, target, sparseOf[float64](a), flags).SetUp()
			if pivot, ok := errors.AsType[*mat.PivotError](err); !ok || pivot.Index != row {
				t.Errorf("%s: %v, and not a pivot of row %d", flags, err, row)
			}
			conform.Fails(t, err, mat.ErrSingular, "-pc_factor_shift_type")
		}
		cancels := grid{{1, 1, 0}, {1, 1, 1}, {0, 1, 1}}
		failsAt(1, cancels, "-pc_type ilu"+natural)
		failsAt(1, cancels, "-pc_type icc -pc_factor_shift_type none"+natural)
		failsAt(1, grid{{1, 0, 0}, {0, 0, 0}, {0, 0, 1}}, "-pc_type ilu")
		failsAt(1, grid{{1, 0, 0}, {0, 0, 0}, {0, 0, 1}}, "-pc_type ilu -pc_factor_mat_ordering_type multicolor")
		failsAt(1, grid{{1, 1}, {1, 1.001}}, "-pc_type ilu -pc_factor_zeropivot 0.01")
		conform.Fails(t, declare(t, q, target, conform.FromDense([]float64{1, math.NaN()}, []float64{1, 1}), "-pc_type icc").SetUp(), mat.ErrNotFinite)
		conform.Fails(t, declare(t, q, target, conform.FromDense([]float64{1, 1}), "-pc_type ilu").SetUp(), mat.ErrUnsupported, "1 × 2")

		for _, c := range []struct {
			flags   string
			a, want grid
		}{
			{"-pc_factor_shift_type inblocks -pc_factor_shift_amount 0.5" + natural, cancels, grid{{1, 1, 0}, {1, 1.5, 1}, {0, 1, 1}}},
			{"-pc_factor_shift_type nonzero -pc_factor_shift_amount 0.5" + natural, cancels, grid{{1.5, 1, 0}, {1, 1.5, 1}, {0, 1, 1.5}}},
			{"", grid{{2, 0, 1}, {0, 3, 1}, {1, 1, 0}}, grid{{2, 0, 1}, {0, 3, 1}, {1, 1, 0}}},
			{"-pc_factor_mat_ordering_type multicolor", grid{{0, 1, 1}, {1, 2, 0}, {1, 0, 3}}, grid{{0, 1, 1}, {1, 2, 0}, {1, 0, 3}}},
			{"", grid{{1e-40, 1e-20}, {1e-20, 2}}, nil}, // small is not zero
			// In red-black order the last pivot cancels, so the GPU goes back to the natural one.
			{"-pc_factor_colors 2", grid{{1, 1, 0, 1}, {1, 3, 1, 0}, {0, 1, 1, 1}, {1, 0, 1, 2}}, nil},
		} {
			if M := build[float64](t, q, target, c.a, "-pc_type ilu "+c.flags); c.want != nil {
				agree[float64](t, c.flags, M.explicit(t, false).times(c.want), identityGrid(len(c.a)), nil)
			}
		}
	})
}

func TestICCIsDefinite(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		kershaw := grid{{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}} // definite, but its last incomplete pivot is −5
		for _, c := range []struct {
			a    grid
			sign float64
		}{
			{kershaw, 1}, {newGrid(4, func(i, j int) complex128 { return -kershaw[i][j] }), -1},
			{grid{{2, 0, 1}, {0, -3, 1}, {1, 1, 0}}, 1}, {grid{{1, -1}, {-1, 1}}, 1},
		} {
			M := build[float64](t, q, target, c.a, "-pc_type icc -pc_factor_mat_ordering_type natural")
			_, pivots := M.checked(t).inverted()
			if slices.ContainsFunc(pivots, func(p complex128) bool { return !(real(p)*c.sign > 0) }) || !strings.Contains(M.String(), "shifted") {
				t.Errorf("%v: %v has the pivots %v", c.a, M, pivots)
			}
		}
	})
}

// solveProblem returns the solution, once it has recomputed its residual.
func solveProblem(t *testing.T, q *device.Queue, target conform.Target, spec, flags string) ([]float64, ksp.Result) {
	t.Helper()
	problem := conform.Get(gallery.Generate[float64](spec))(t)
	return solveSystem(t, q, target, sparse.CSR[float64](problem.A), problem.B, flags)
}

func solveSystem(t *testing.T, q *device.Queue, target conform.Target, a sparse.CSR[float64], rhs []float64, flags string) ([]float64, ksp.Result) {
	t.Helper()
	db := conform.Get(options.ParseString(flags))(t)
	db.SetDefault("mat_type", target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE))
	A := conform.Get(mat.FromCSR(q, mat.CSR[float64](a.Clone()), db))(t)
	x, b := A.NewVecs()
	conform.Must(t, b.SetValues(rhs))
	result := conform.Get(conform.Get(ksp.New(A, db))(t).Solve(context.Background(), x, b))(t)
	solution := conform.Get(x.Values())(t)
	if residual := conform.RelativeResidual(a, solution, rhs); !(residual <= 1e-8) {
		t.Errorf("%s: the residual is %g", flags, residual)
	}
	return solution, result
}

// The counts in the natural ordering are those of PETSc 3.26 on one rank, with the same stopping test.
func TestIncompleteIterations(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		for _, c := range []struct {
			spec, flags string
			petsc       int
		}{
			{"diffusion7:12", "-ksp_type cg -pc_type icc", 22},
			{"diffusion7:12", "-ksp_type cg -pc_type icc -pc_factor_levels 2", 11},
			{"diffusion7:12", "-ksp_type cg -pc_type sor", 24},
			{"elasticity:5", "-ksp_type cg -pc_type icc", 20},
			{"convection7:12", "-ksp_type gmres -pc_type ilu", 17},
			{"convection7:12", "-ksp_type gmres -pc_type ilu -pc_factor_levels 1", 11},
		} {
			// Each ordering may take this many tenths of PETSc's count.
			for order, most := range map[string]int{"natural": 11, "multicolor -pc_factor_colors 12": 16, "multicolor -pc_factor_colors 2": 25, "auto": 16} {
				flags := c.flags
				if !strings.HasSuffix(flags, pc.TypeSOR) {
					flags += " -pc_factor_mat_ordering_type " + order
				} else if order != "auto" {
					continue
				}
				_, result := solveProblem(t, q, target, c.spec, flags)
				if got := 10 * result.Iterations; got < 9*c.petsc || got > most*c.petsc {
					t.Errorf("%s, %s, %s: %d iterations, where PETSc takes %d", c.spec, c.flags, order, result.Iterations, c.petsc)
				}
			}
		}
	})
}

func TestDefaultOrdering(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, dominant, other := target.Open(t), grid{{2, -2}, {-1, 2}}, grid{{2, -3}, {-1, 5}}
		for _, c := range []struct {
			a             grid
			flags, onAGPU string
		}{{dominant, "ilu", "multicolor"}, {other, "ilu", "natural"}, {other, "icc", "multicolor"}, {dominant, "ilu -pc_factor_levels 1", "natural"}} {
			if M := build[float64](t, q, target, c.a, "-pc_type "+c.flags); !strings.Contains(M.String(), target.Pick("natural", c.onAGPU)) {
				t.Errorf("%v: %v", c.a, M)
			}
		}
	})
}

// The counts are those of PETSc 3.26 for b = Ax, or 0 where its icc has not converged after 1,500 iterations.
func TestIncompleteOnPublicMatrices(t *testing.T) {
	for flags, counts := range map[string]map[string]int{
		"-ksp_type gmres -pc_type ilu": {"add32": 39, "cage9": 6, "orsirr_1": 36, "sherman4": 33, "sherman5": 30, "watt_2": 43, "epb3": 161},
		"-ksp_type cg -pc_type icc":    {"1138_bus": 127, "Dubcova1": 69, "nos3": 47, "nos7": 25, "bcsstk16": 38, "bcsstk14": 0, "nasa4704": 0},
	} {
		for name, petsc := range counts {
			t.Run(name, func(t *testing.T) {
				a := sparse.CSR[float64](conform.Get(matio.ReadMatrix[float64](conform.Corpus(t, "matrices/"+name+".mtx.gz")))(t))
				var b []float64
				for _, v := range conform.Multiply(a, gallery.Noise(a.Rows, 3)) {
					b = append(b, real(v))
				}
				conform.Each(t, func(t *testing.T, target conform.Target) {
					if target == conform.Emulated {
						t.Skip("too large")
					}
					_, result := solveSystem(t, target.Open(t), target, a, b, flags+" -ksp_max_it 1500")
					if target == conform.Host && petsc > 0 && 10*max(result.Iterations-petsc, petsc-result.Iterations) > petsc {
						t.Errorf("%d iterations, where PETSc takes %d", result.Iterations, petsc)
					}
				})
			})
		}
	}
}

// Running out of device memory at any point of a set-up is an error from which the next set-up recovers.
func TestSetUpOutOfMemory(t *testing.T) {
	t.Parallel()
	problem := conform.Get(gallery.Generate[float64]("diffusion7:4"))(t)
	for _, flags := range []string{"ilu", "icc -pc_factor_levels 1", "sor", "fsai", "pbjacobi -mat_block_size 2"} {
		failures := 0
		for capacity := 1; ; capacity += 512 {
			d := shadow.New()
			q := conform.OpenOn(t, conform.Config(), d)
			M := declare(t, q, conform.Shadow, sparse.CSR[float64](problem.A), "-pc_type "+flags)
			conform.Must(t, M.A.SetUp())
			d.Capacity = capacity
			err := M.SetUp()
			if d.Capacity = 0; err == nil {
				break
			}
			conform.Fails(t, err, device.ErrOutOfMemory)
			conform.Must(t, errors.Join(q.Recover(), M.SetUp()))
			if failures++; !reflect.DeepEqual(M.explicit(t, false), build[float64](t, q, conform.Shadow, gridOf(sparse.CSR[float64](problem.A)), "-pc_type "+flags).explicit(t, false)) {
				t.Fatalf("%s differs after a failure at %d bytes", flags, capacity)
			}
			conform.Must(t, q.Close())
		}
		if failures == 0 {
			t.Errorf("%s never ran out of memory", flags)
		}
	}
}

func TestIncompleteIgnoresThreads(t *testing.T) {
	for _, flags := range []string{"-pc_type icc", "-pc_type ilu -pc_factor_mat_ordering_type multicolor"} {
		var solutions [][]float64
		for _, threads := range []int{1, 3} {
			config := conform.Config()
			config.Threads = threads
			x, _ := solveProblem(t, conform.Host.OpenWith(t, config), conform.Host, "diffusion7:32", "-ksp_type cg "+flags)
			solutions = append(solutions, x)
		}
		if !slices.Equal(solutions[0], solutions[1]) {
			t.Errorf("%s: the solution depends on the number of threads", flags)
		}
	}
}
