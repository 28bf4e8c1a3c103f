package pc_test

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func TestExplicitInverses(t *testing.T) {
	for name, suites := range map[string][4]conform.Suite{
		"jacobi":   {testJacobi[float32], testJacobi[float64], testJacobi[complex64], testJacobi[complex128]},
		"pbjacobi": {testPBJacobi[float32], testPBJacobi[float64], testPBJacobi[complex64], testPBJacobi[complex128]},
		"fsai":     {testFSAI[float32], testFSAI[float64], testFSAI[complex64], testFSAI[complex128]},
	} {
		t.Run(name, func(t *testing.T) { conform.EachType(t, suites[0], suites[1], suites[2], suites[3]) })
	}
}

func testJacobi[T vec.Number](t *testing.T, target conform.Target) {
	q, a := target.Open(t), dominantGrid[T](5, 35, false)
	a[3][3] = -a[3][3]
	for flags, measure := range map[string]func(diagonal, sum complex128, others float64) complex128{
		"diagonal":              func(d, _ complex128, _ float64) complex128 { return d },
		"rowmax":                func(d, _ complex128, _ float64) complex128 { return complex(cmplx.Abs(d), 0) },
		"rowsum":                func(_, sum complex128, _ float64) complex128 { return sum },
		"rowsum -pc_jacobi_abs": func(_, sum complex128, _ float64) complex128 { return complex(cmplx.Abs(sum), 0) },
		"rowsumabs":             func(d, _ complex128, others float64) complex128 { return complex(cmplx.Abs(d)+others, 0) },
		"rowl1 -pc_jacobi_rowl1_scale 0.5": func(d, _ complex128, others float64) complex128 {
			return complex(math.Copysign(cmplx.Abs(d)+others/2, real(d)), 0)
		},
	} {
		want := identityGrid(len(a))
		for i, row := range a {
			sum, others := 0i, -cmplx.Abs(row[i])
			for _, v := range row {
				sum, others = sum+v, others+cmplx.Abs(v)
			}
			want[i][i] = 1 / measure(row[i], sum, others)
		}
		agree[T](t, flags, build[T](t, q, target, a, "-pc_type jacobi -pc_jacobi_type "+flags).checked(t), want, nil)
	}
	agree[T](t, "rowmax off the diagonal", build[T](t, q, target, grid{{1, -4}, {0, 0}}, "-pc_type jacobi -pc_jacobi_type rowmax").explicit(t, false), grid{{0.25, 0}, {0, 1}}, nil)
}

func testPBJacobi[T vec.Number](t *testing.T, target conform.Target) {
	q, a := target.Open(t), dominantGrid[T](6, 36, false)
	for _, size := range []int{1, 3, 12} {
		swapped := newGrid(len(a), func(i, j int) complex128 { return a[i-i%size+(i+1)%size][j] }) // needs pivoting
		blocks := newGrid(len(a), func(i, j int) complex128 { return swapped[i][j] * identityGrid(len(a) / size)[i/size][j/size] })
		for _, matType := range []string{target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE), target.Pick(mat.TypeBSR, mat.TypeBSRCuSPARSE)} {
			M := build[T](t, q, target, swapped, fmt.Sprint("-pc_type pbjacobi -mat_type ", matType, " -mat_block_size ", size))
			agree[T](t, M.String(), M.checked(t).times(blocks), identityGrid(len(a)), nil)
		}
	}
	singular := grid{{1, 0, 0, 0}, {0, 1e-30, 1, 0}, {0, 1, 0.1, 0.3}, {0, 0, 0.3, 0.9}}
	conform.Fails(t, declare(t, q, target, sparseOf[T](singular), "-pc_type pbjacobi -mat_block_size 2").SetUp(), mat.ErrSingular, "row 2")
}

// plainFSAI sums, over the rows, the last column of each submatrix's inverse times its last row, over the corner.
func plainFSAI(a grid, has func(i, j int) bool) grid {
	sum := newGrid(len(a), func(int, int) complex128 { return 0 })
	for i := range a {
		var on []int
		for j := range i + 1 {
			if j == i || has(i, j) {
				on = append(on, j)
			}
		}
		inverse, last := newGrid(len(on), func(r, c int) complex128 { return a[on[r]][on[c]] }).inverse(), len(on)-1
		for r, p := range on {
			for c, q := range on {
				sum[p][q] += inverse[r][last] * inverse[last][c] / inverse[last][last]
			}
		}
	}
	return sum
}

func testFSAI[T vec.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	for _, hermitian := range []bool{true, false} {
		a := dominantGrid[T](7, 30, hermitian)
		strong := func(filter float64) func(i, j int) bool {
			return func(i, j int) bool {
				return max(cmplx.Abs(a[i][j]), cmplx.Abs(a[j][i])) > filter*math.Sqrt(cmplx.Abs(a[i][i]*a[j][j]))
			}
		}
		for flags, has := range map[string]func(i, j int) bool{
			"": strong(0), "-pc_fsai_filter 0.15": strong(0.15),
			"-pc_fsai_power 2 -pc_fsai_filter 0.05": func(i, j int) (reaches bool) {
				for k := range i + 1 {
					reaches = reaches || strong(0.05)(i, k) && strong(0.05)(k, j)
				}
				return reaches
			},
		} {
			agree[T](t, flags, build[T](t, q, target, a, "-pc_type fsai "+flags).checked(t), plainFSAI(a, has), nil)
		}
	}

	// A row keeps its 31 strongest couplings, which here are its first.
	full := newGrid(45, func(i, j int) complex128 { return identityGrid(45)[i][j] + complex(0.5/float64(2+i+j), 0) })
	agree[T](t, "long rows", build[T](t, q, target, full, "-pc_type fsai").explicit(t, false), plainFSAI(full, func(_, j int) bool { return j < 31 }), nil)

	saddle := grid{{2, 0, 1}, {0, 3, 1}, {1, 1, 0}}
	agree[T](t, "saddle", build[T](t, q, target, saddle, "-pc_type fsai").explicit(t, false), saddle.inverse(), nil)
	agree[T](t, "singular", build[T](t, q, target, grid{{1, -1}, {-1, 1}}, "-pc_type fsai").explicit(t, false), grid{{2, 1}, {1, 1}}, nil)
	conform.Fails(t, declare(t, q, target, sparseOf[T](grid{{0, 1}, {1, 1}}), "-pc_type fsai").SetUp(), pc.ErrZeroDiagonal, "(0, 0)")
}

// Each type must follow a new pattern, take an empty matrix, and give back all its memory.
func TestSparseTypesFollowTheMatrix(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		for flags := range strings.SplitSeq("ilu,icc,icc -pc_factor_levels 2,sor -pc_sor_its 2,fsai -pc_fsai_power 2,pbjacobi,jacobi -pc_jacobi_type rowl1", ",") {
			held, _ := q.Memory()
			a, b := dominantGrid[float64](8, 20, true), dominantGrid[float64](9, 20, true)
			sum := newGrid(20, func(i, j int) complex128 { return a[i][j] + b[i][j] })
			M, other, fresh := build[float64](t, q, target, a, "-pc_type "+flags), build[float64](t, q, target, b, "-pc_type none"), build[float64](t, q, target, sum, "-pc_type "+flags)
			M.explicit(t, true)
			conform.Must(t, M.A.AXPY(1, other.A))
			conform.Must(t, M.SetUp())
			agree[float64](t, flags, M.explicit(t, true), fresh.explicit(t, true), nil)

			empty := build[float64](t, q, target, grid{}, "-pc_type "+flags)
			z, r := empty.A.NewVecs()
			empty.Apply(z, r)
			conform.Must(t, cmp.Or(z.Close(), r.Close()))
			for _, done := range []built[float64]{M, other, fresh, empty} {
				conform.Must(t, done.Close())
				conform.Must(t, done.A.Close())
			}
			if after, _ := q.Memory(); after != held {
				t.Errorf("%s: %d bytes of the device are still held", flags, after-held)
			}
		}
	})
}
