package pc_test

import (
	"fmt"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// A formula is a dense matrix, in which each preconditioner is written out as a textbook has it.
type formula [][]complex128

func tabulated(rows, cols int, entry func(i, j int) complex128) formula {
	f := make(formula, rows)
	for i := range f {
		for j := range cols {
			f[i] = append(f[i], entry(i, j))
		}
	}
	return f
}

// picking returns the matrix that takes the listed elements of n.
func picking(rows []int, n int) formula {
	return tabulated(len(rows), n, func(i, j int) complex128 { return map[bool]complex128{true: 1}[rows[i] == j] })
}

func upTo(lo, hi, step int) (list []int) {
	for i := lo; i < hi; i += step {
		list = append(list, i)
	}
	return list
}

func (f formula) identity() formula { return picking(upTo(0, len(f), 1), len(f)) }

func (f formula) h() formula {
	return tabulated(len(f[0]), len(f), func(i, j int) complex128 { return cmplx.Conj(f[j][i]) })
}

func (f formula) plus(c complex128, g formula) formula {
	return tabulated(len(f), len(f[0]), func(i, j int) complex128 { return f[i][j] + c*g[i][j] })
}

func (f formula) times(others ...formula) formula {
	for _, g := range others {
		f = tabulated(len(f), len(g[0]), func(i, j int) (sum complex128) {
			for k := range g {
				sum += f[i][k] * g[k][j]
			}
			return sum
		})
	}
	return f
}

func (f formula) block(rows, cols []int) formula {
	return tabulated(len(rows), len(cols), func(i, j int) complex128 { return f[rows[i]][cols[j]] })
}

func (f formula) jacobi() formula {
	return tabulated(len(f), len(f), func(i, j int) complex128 { return map[bool]complex128{true: 1 / f[i][i]}[i == j] })
}

// inTurn returns the preconditioner that applies each part to the residual that those before it leave.
func (f formula) inTurn(parts ...formula) formula {
	m := parts[0]
	for _, part := range parts[1:] {
		m = m.plus(1, part.times(f.identity().plus(-1, f.times(m))))
	}
	return m
}

// twoSteps is what the options of that name do under a prefix.
func (f formula) twoSteps() formula { return f.inTurn(f.jacobi(), f.jacobi()) }

func twoSteps(prefix string) string {
	return fmt.Sprintf(" -%[1]sksp_type richardson -%[1]sksp_max_it 2 -%[1]sksp_norm_type none -%[1]spc_type jacobi", prefix)
}

// on returns two steps on some rows, as a matrix of f's size.
func (f formula) on(rows []int) formula {
	return picking(rows, len(f)).h().times(f.block(rows, rows).twoSteps(), picking(rows, len(f)))
}

func sumOf(parts ...formula) formula {
	sum := parts[0]
	for _, part := range parts[1:] {
		sum = sum.plus(1, part)
	}
	return sum
}

func (f formula) schwarz(blocks [][]int, layers int, reads, adds bool) formula {
	var terms []formula
	for _, own := range blocks {
		rows := own
		for range layers {
			inner := rows
			rows = slices.DeleteFunc(upTo(0, len(f), 1), func(j int) bool { return !slices.ContainsFunc(inner, func(i int) bool { return f[i][j] != 0 }) })
		}
		term, mask := f.on(rows), picking(own, len(f)).h().times(picking(own, len(f)))
		if !reads {
			term = term.times(mask)
		}
		if !adds {
			term = mask.times(term)
		}
		terms = append(terms, term)
	}
	return sumOf(terms...)
}

// schur has inverse make the second field's solver from the complement.
func (f formula) schur(first, second []int, factors string, inverse func(S formula) formula) formula {
	k, a01, a10 := f.block(first, first).twoSteps(), f.block(first, second), f.block(second, first)
	r0, r1 := picking(first, len(f)), picking(second, len(f))
	in, out, sign := r1, r1.h(), complex128(1)
	if factors == "lower" || factors == "full" {
		in = in.plus(-1, a10.times(k, r0))
	}
	if factors == "upper" || factors == "full" {
		out = out.plus(-1, r0.h().times(k, a01))
	}
	if factors == "diag" {
		sign = -1
	}
	return f.on(first).plus(sign, out.times(inverse(f.block(second, second).plus(-1, a10.times(k, a01))), in))
}

type composedCase struct {
	flags      string
	subdomains [][]int
	want       func(a formula) formula
}

const composedOrder = 24

func composedCases() (cases []composedCase) {
	const n = composedOrder
	add := func(flags string, want func(a formula) formula) {
		cases = append(cases, composedCase{flags, nil, want})
	}
	runs := [][]int{upTo(0, 5, 1), upTo(5, 10, 1), upTo(10, 15, 1), upTo(15, 20, 1), upTo(20, n, 1)}
	scattered := [][]int{append(upTo(1, n, 2), 0), upTo(0, n, 2)}
	add("-pc_type bjacobi"+twoSteps("sub_"), formula.twoSteps)
	add("-pc_type bjacobi -pc_bjacobi_blocks 5"+twoSteps("sub_"), func(a formula) formula { return a.schwarz(runs, 0, true, true) })
	add("-pc_type asm -pc_asm_blocks 5 -pc_asm_overlap 2 -sub_pc_type ksp"+twoSteps("sub_ksp_"), func(a formula) formula { return a.schwarz(runs, 2, true, false) })
	cases = append(cases, composedCase{"-pc_type bjacobi" + twoSteps("sub_"), scattered, func(a formula) formula { return a.schwarz(scattered, 0, true, true) }})
	for k, form := range []string{"none", "restrict", "interpolate", "BASIC"} {
		flags := "-pc_type asm -pc_asm_blocks 5 -pc_asm_type " + form + twoSteps("sub_")
		add(flags, func(a formula) formula { return a.schwarz(runs, 1, k&1 != 0, k&2 != 0) })
		cases = append(cases, composedCase{flags, scattered, func(a formula) formula { return a.schwarz(scattered, 1, k&1 != 0, k&2 != 0) }})
	}

	const composite = "-pc_type composite -pc_composite_pcs jacobi,none,ksp -sub_1_ksp_type richardson -sub_1_ksp_max_it 1 -sub_1_ksp_richardson_scale 0.125 "
	const split = "-pc_type fieldsplit -pc_fieldsplit_block_size 4 -pc_fieldsplit_0_fields 3,0 -pc_fieldsplit_1_fields 0,2 "
	var first, second []int
	for _, node := range upTo(0, n, 4) {
		first, second = append(first, node+3, node), append(second, node, node+2)
	}
	for flags, parts := range map[string]func(a formula) []formula{
		composite + twoSteps("sub_2_ksp_") + " -pc_composite_type ": func(a formula) []formula {
			return []formula{a.jacobi(), a.identity().plus(-0.875, a.identity()), a.twoSteps()}
		},
		split + twoSteps("fieldsplit_") + " -pc_fieldsplit_type ": func(a formula) []formula { return []formula{a.on(first), a.on(second), a.on(upTo(1, n, 4))} },
	} {
		add(flags+"additive", func(a formula) formula { return sumOf(parts(a)...) })
		add(flags+"multiplicative", func(a formula) formula { return a.inTurn(parts(a)...) })
		add(flags+"symmetric_multiplicative", func(a formula) formula { p := parts(a); return a.inTurn(p[0], p[1], p[2], p[1], p[0]) })
	}

	// The matrix's own fields are u, the even rows, and p.
	u, p := upTo(0, n, 2), upTo(1, n, 2)
	schur := "-pc_type fieldsplit -pc_fieldsplit_type SCHUR" + twoSteps("fieldsplit_u_") + " -fieldsplit_p_ksp_type preonly -fieldsplit_p_pc_type jacobi "
	for _, factors := range []string{"diag", "lower", "upper", "full"} {
		add(schur+"-pc_fieldsplit_schur_precondition a11 -pc_fieldsplit_schur_fact_type "+factors, func(a formula) formula {
			return a.schur(u, p, factors, func(formula) formula { return a.block(p, p).jacobi() })
		})
	}
	add(schur, func(a formula) formula {
		return a.schur(u, p, "full", func(S formula) formula { return S.identity().plus(-0.75, S.identity()) })
	})
	add(schur+"-pc_fieldsplit_schur_precondition full", func(a formula) formula { return a.schur(u, p, "full", formula.jacobi) })
	add(schur+"-pc_fieldsplit_schur_precondition selfp"+twoSteps("fieldsplit_p_"), func(a formula) formula {
		m := a.block(p, p).plus(-1, a.block(p, u).times(a.block(u, u).jacobi(), a.block(u, p))).jacobi()
		return a.schur(u, p, "full", func(S formula) formula { return S.inTurn(m, m) })
	})
	add("-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition self"+twoSteps("fieldsplit_0_")+
		" -fieldsplit_1_ksp_type richardson -fieldsplit_1_ksp_max_it 2 -fieldsplit_1_ksp_rtol 0 -fieldsplit_1_inner_ksp_type preonly -fieldsplit_1_inner_pc_type jacobi", func(a formula) formula {
		S := a.block(p, p).plus(-1, a.block(p, u).times(a.block(u, u).jacobi(), a.block(u, p)))
		return a.schur(u, p, "full", func(formula) formula { return S.inTurn(S.identity(), S.identity()) })
	})
	add("-pc_type fieldsplit -pc_fieldsplit_type additive"+twoSteps("fieldsplit_p_")+" -fieldsplit_u_pc_type fieldsplit -fieldsplit_u_fieldsplit_Head_pc_type bjacobi"+
		twoSteps("fieldsplit_u_fieldsplit_head_sub_")+twoSteps("fieldsplit_u_fieldsplit_1_"), func(a formula) formula {
		return a.on(p).plus(1, a.inTurn(a.on(u[:3]), a.on(u[3:])))
	})
	return cases
}

// dominant returns a nonsymmetric matrix that Jacobi's iteration solves.
func dominant[T vec.Number](n int) sparse.CSR[T] {
	a := conform.FromRows[T](conform.Rand(7), n, n, func(i int) []int { return []int{i - 1, i, i + 1, (5*i + 2) % n} })
	for i := range n {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			if int(a.ColIndex[k]) == i {
				a.Values[k] += 5
			}
		}
	}
	return a
}

func upload[T vec.Number](t testing.TB, q *device.Queue, target conform.Target, a sparse.CSR[T]) *mat.Mat[T] {
	return conform.Get(mat.FromCSRWith(q, mat.CSR[T](a.Clone()), mat.Config{Type: mat.CSRType(target.Side())}))(t)
}

func settings[T vec.Number](t testing.TB, q *device.Queue, flags string) ksp.Config {
	t.Helper()
	return conform.Get(ksp.Configure[T](q, conform.Get(options.ParseString(flags))(t)))(t)
}

func formulaOf[T vec.Number](t testing.TB, A *mat.Mat[T]) formula {
	a := conform.Get(A.ToCSR())(t)
	return tabulated(a.Rows, a.Cols, func(i, j int) complex128 {
		if k := slices.Index(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], int32(j)); k >= 0 {
			return num.Widen(a.Values[int(a.RowStart[i])+k])
		}
		return 0
	})
}

func (f formula) of(x []complex128) []complex128 {
	return slices.Concat(f.times(tabulated(len(x), 1, func(i, _ int) complex128 { return x[i] }))...)
}

func TestComposedAreTheirFormulas(t *testing.T) {
	conform.EachType(t, testFormulas[float32], testFormulas[float64], testFormulas[complex64], testFormulas[complex128])
}

func testFormulas[T vec.Number](t *testing.T, target conform.Target) {
	const n = composedOrder
	q, values := target.Open(t), conform.Random[T](conform.Rand(2), n)
	fours := conform.FromRows[T](conform.Rand(1), n/2, n/2, func(i int) []int { return []int{i} })
	fours.Values = slices.Repeat([]T{4}, n/2)
	corner := conform.FromRows[T](conform.Rand(1), n, n, func(i int) []int { return map[int][]int{0: {n - 1, 8}}[i] })
	for _, c := range composedCases() {
		t.Log(c.flags)
		A, config := upload(t, q, target, dominant[T](n)), settings[T](t, q, c.flags)
		A.SetFields(
			mat.Field[T]{Name: "u", Rows: upTo(0, n, 2), Fields: []mat.Field[T]{{Name: "head", Rows: upTo(0, 3, 1)}}},
			mat.Field[T]{Name: "p", Rows: upTo(1, n, 2), Schur: upload(t, q, target, fours)})
		config.PC.Blocks.Subdomains = c.subdomains
		solver := conform.Get(ksp.NewWith(A, config))(t)
		M := solver.PC()
		z, r := A.NewVecs()
		conform.Must(t, r.SetValues(values))
		var program *device.Program
		for turn, change := range []func() error{q.Err, func() error { return A.ScaleShift(0.5, 1) }, func() error { return A.AXPY(1, upload(t, q, target, corner)) }} {
			conform.Must(t, change())
			conform.Must(t, M.SetUpAdjoint())
			if turn == 0 || program.Stale() {
				if program = q.Record(func() { M.Apply(z, r) }); turn == 1 {
					t.Error("new values made the recording stale")
				}
			}
			want := c.want(formulaOf(t, A))
			for range 2 {
				z.Zero()
				program.Run()
				conform.Near(t, fmt.Sprint("M⁻¹r in turn ", turn), conform.Get(z.Values())(t), want.of(conform.Widen(values)), 200)
			}
			M.ApplyAdjoint(z, r)
			conform.Near(t, fmt.Sprint("M⁻ᴴr in turn ", turn), conform.Get(z.Values())(t), want.h().of(conform.Widen(values)), 200)
		}
		conform.Must(t, solver.Close())
	}
}

func TestPseudoInverse(t *testing.T) {
	conform.EachType(t, testSVD[float32], testSVD[float64], testSVD[complex64], testSVD[complex128])
}

// The pseudo-inverse of uvᴴ is vuᴴ/(‖u‖‖v‖)².
func testSVD[T vec.Number](t *testing.T, target conform.Target) {
	config := conform.Config()
	config.Strict = false // the host decomposes
	q, u, v := target.OpenWith(t, config), conform.Random[T](conform.Rand(1), 3), conform.Random[T](conform.Rand(2), 3)
	rows, size := make([][]T, 3), 0.0
	for i := range rows {
		for j := range v {
			rows[i], size = append(rows[i], u[i]*num.Conj(v[j])), size+num.Abs(u[i]*u[i]*v[j]*v[j])
		}
	}
	A := upload(t, q, target, conform.FromDense(rows...))
	M, want := conform.Get(ksp.NewWith(A, settings[T](t, q, "-pc_type svd")))(t).PC(), formulaOf(t, A)
	want = want.plus(complex(1/size-1, 0), want)
	z, r := A.NewVecs()
	conform.Must(t, r.SetValues([]T{1, 2, 3}))
	M.Apply(z, r)
	conform.Near(t, M.String(), conform.Get(z.Values())(t), want.h().of([]complex128{1, 2, 3}), 50)
	M.ApplyAdjoint(z, r)
	conform.Near(t, M.String(), conform.Get(z.Values())(t), want.of([]complex128{1, 2, 3}), 50)
}
