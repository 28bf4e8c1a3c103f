package pc_test

import (
	"errors"
	"fmt"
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
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// stokesFlags are those of the manual.
const stokesFlags = `-ksp_type gmres -pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_fact_type upper
	-fieldsplit_ksp_type preonly -fieldsplit_u_pc_type gamg -fieldsplit_p_pc_type jacobi `

// A sample is a system with the plain arrays to check it against.
type sample[T vec.Number] struct {
	*mat.Mat[T]
	a   sparse.CSR[T]
	rhs []T
}

func newSample[T vec.Number](t testing.TB, q *device.Queue, target conform.Target, spec string) sample[T] {
	p := conform.Get(gallery.Generate[T](spec))(t)
	s := sample[T]{upload(t, q, target, sparse.CSR[T](p.A)), sparse.CSR[T](p.A), p.B}
	conform.Must(t, s.SetBlockSize(p.BlockSize))
	conform.Get(gallery.SetFields(s.Mat, p.Fields))(t)
	if p.Coordinates != nil {
		s.SetNearNullSpace(conform.Get(mat.RigidBodyModes(s.Mat, 3, p.Coordinates))(t))
	}
	return s
}

func (s sample[T]) solver(t testing.TB, flags string) *ksp.Solver[T] {
	t.Helper()
	return conform.Get(ksp.NewWith(s.Mat, settings[T](t, s.Queue(), flags)))(t)
}

// try returns the residual that the test finds for itself.
func (s sample[T]) try(t testing.TB, solver *ksp.Solver[T]) (result ksp.Result, residual float64, err error) {
	x, b := s.NewVecs()
	defer device.Close(x.Array(), b.Array())
	conform.Must(t, b.SetValues(s.rhs))
	if result, err = solver.Solve(t.Context(), x, b); err != nil {
		return result, 0, err
	}
	solution, err := x.Values()
	if err != nil {
		return result, 0, err
	}
	return result, conform.RelativeResidual(s.a, solution, s.rhs), nil
}

func (s sample[T]) iterations(t testing.TB, solver *ksp.Solver[T], rtol float64) int {
	t.Helper()
	result, residual, err := s.try(t, solver)
	if err != nil || !(residual <= 1.01*rtol) {
		t.Fatalf("%v, and a residual of %g: %v\n%v", result, residual, err, solver)
	}
	return result.Iterations
}

func mustShow(t testing.TB, solver fmt.Stringer, phrases ...string) {
	t.Helper()
	rest := solver.String()
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("the view lacks %q in its place:\n%v", phrase, solver)
		}
	}
}

// unlessEmulated runs a test that is too large for the emulator.
func unlessEmulated(t *testing.T, test func(t *testing.T, target conform.Target)) {
	t.Parallel()
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Emulated {
			t.Skip("too large")
		}
		test(t, target)
	})
}

func TestStokesIterationsHardlyGrow(t *testing.T) {
	unlessEmulated(t, func(t *testing.T, target conform.Target) {
		q, sizes := target.Open(t), []int{5, 10, 20, 40}
		if target == conform.Shadow || testing.Short() {
			sizes = sizes[:2]
		}
		var counts []int
		for _, n := range sizes {
			s := newSample[float64](t, q, target, fmt.Sprint("stokes:", n))
			solver := s.solver(t, stokesFlags+"-fieldsplit_u_ksp_type cg -fieldsplit_u_ksp_rtol 0.1")
			counts = append(counts, s.iterations(t, solver, 1e-8))
			conform.Must(t, solver.Close())
		}
		if t.Log(counts); 2*slices.Max(counts) > 3*counts[0] {
			t.Errorf("%v iterations at the sizes %v", counts, sizes)
		}
	})
}

func TestNestedSolversSolve(t *testing.T) {
	conform.EachTypeThinly(t, testNestedSolves[float32], testNestedSolves[float64], testNestedSolves[complex64], testNestedSolves[complex128])
}

func testNestedSolves[T vec.Number](t *testing.T, target conform.Target) {
	if target == conform.Emulated {
		t.Skip("too large")
	}
	q := target.Open(t)
	const schur = "-ksp_type gmres -pc_type fieldsplit -pc_fieldsplit_type schur "
	for _, c := range []struct {
		spec, flags string
		most        int
		view        []string
	}{
		{"stokes:4", stokesFlags, 25, []string{"u (160 rows), p (64 rows)", "KSP fieldsplit_u_", "gamg", "KSP fieldsplit_p_", "schurcomplement"}},
		{"stokes:3", schur, 2, []string{"flexible", "full factors", "gmres", "ilu", "gmres"}},
		{"stokes:3", "-ksp_type gmres -pc_type fieldsplit -pc_fieldsplit_detect_saddle_point", 2, []string{"from self", "KSP fieldsplit_1_", "preconditioner  none"}},
		{"stokes:4", stokesFlags + "-pc_fieldsplit_schur_precondition selfp -fieldsplit_p_pc_type gamg", 40, []string{"from selfp"}},
		{"stokes:4", stokesFlags + "-ksp_type minres -pc_fieldsplit_schur_fact_type diag -fieldsplit_u_pc_gamg_precision full", 50, nil},
		{"stokes:4", stokesFlags + "-fieldsplit_u_pc_type fieldsplit -fieldsplit_u_fieldsplit_pc_type gamg", 25, []string{"x (64 rows), y (48 rows), z (48 rows)", "fieldsplit_u_fieldsplit_z_"}},
		{"convection7:6", "-ksp_type bicg -pc_type asm -pc_asm_blocks 4", 14, []string{"4 blocks", "together", "ilu"}},
		{"convection7:6", "-ksp_type gmres -pc_type bjacobi -pc_bjacobi_blocks 3 -sub_ksp_type bcgs", 14, []string{"flexible", "in turn"}},
		{"diffusion7:6", "-ksp_type cg -pc_type asm -pc_asm_type basic -pc_asm_blocks 500 -sub_pc_type icc", 30, []string{"216 blocks"}},
		{"elasticity:6", "-ksp_type cg -pc_type bjacobi -pc_bjacobi_blocks 2 -sub_pc_type gamg", 40, []string{"in turn", "gamg"}},
		{"elasticity:3", "-ksp_type cg -pc_type fieldsplit -pc_fieldsplit_type symmetric_multiplicative -fieldsplit_pc_type gamg", 25, []string{"2 (48 rows)"}},
		{"diffusion7:8", "-ksp_type gmres -pc_type gamg -mg_levels_ksp_type cg -mg_levels_pc_type asm -mg_levels_pc_asm_type basic -mg_levels_pc_asm_blocks 2 -mg_levels_sub_pc_type jacobi", 12, []string{"flexible", "asm"}},
	} {
		s := newSample[T](t, q, target, c.spec)
		for _, way := range []string{"", " -ksp_eager"} {
			solver := s.solver(t, c.flags+" -ksp_rtol 1e-4"+way)
			if count := s.iterations(t, solver, 1.5e-4); count > c.most {
				t.Errorf("%s%s: %d iterations, want at most %d", c.flags, way, count, c.most)
			}
			mustShow(t, solver, c.view...)
			conform.Must(t, solver.Close())
		}
	}
}

// A short inner solve gives what the waiting one does, for any scale, and brings nothing to the host.
func TestShortInnerSolvesDoNotWait(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		s := newSample[float64](t, q, target, "diffusion7:4")
		z, r := s.NewVecs()
		for _, inner := range []string{"cg", "cg -ksp_ksp_rtol 0.2", "bcgs -ksp_ksp_atol 1", "bcgsl", "minres", "chebyshev", "richardson -ksp_ksp_rtol 0.9"} {
			flags := "-ksp_type fcg -pc_type ksp -ksp_ksp_max_it 6 -ksp_ksp_type " + inner
			short, waiting := s.solver(t, flags).PC(), s.solver(t, flags+" -ksp_ksp_eager").PC()
			conform.Must(t, short.SetUp())
			program := q.Record(func() { short.Apply(z, r) })
			for _, scale := range []float64{1, 0, 1e-200, 1e200} {
				conform.Must(t, r.SetValues(s.rhs))
				r.Scale(vec.Real[float64](scale))
				values := func() []float64 {
					if scale != 0 {
						z.Scale(vec.Real[float64](1 / scale))
					}
					return conform.Get(z.Values())(t)
				}
				before := q.Log().Totals()
				if program.Run(); q.Log().Totals().Sub(before).BytesToHost != 0 {
					t.Errorf("%s copies to the host", inner)
				}
				got := values()
				waiting.Apply(z, r)
				conform.Near(t, fmt.Sprint(inner, " at the scale ", scale), got, conform.Widen(values()), 1e4)
			}
			if !strings.Contains(inner, "atol") { // which ends by doing nothing
				s.iterations(t, s.solver(t, flags), 1e-8)
			}
		}
	})
}

func TestOnlyInnerIterationsVary(t *testing.T) {
	s := newSample[float64](t, conform.Host.Open(t), conform.Host, "diffusion7:6")
	for flags, want := range map[string]bool{
		"-pc_type asm -pc_asm_blocks 2":                                                    false,
		"-pc_type bjacobi" + twoSteps("sub_"):                                              false,
		"-pc_type ksp -ksp_ksp_type chebyshev -ksp_ksp_norm_type none -ksp_ksp_max_it 3":   false,
		"-pc_type gamg -mg_levels_pc_type bjacobi":                                         false,
		"-pc_type ksp -ksp_ksp_type richardson":                                            true,
		"-pc_type gamg -mg_coarse_ksp_type cg":                                             true,
		"-pc_type composite -pc_composite_pcs jacobi,asm -sub_1_sub_ksp_type cg":           true,
		"-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_1_ksp_type cg":        true,
		"-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_1_ksp_type preonly  ": false,
	} {
		M := s.solver(t, flags).PC()
		if conform.Must(t, M.SetUp()); M.Ops().(pc.Varying).Varies() != want {
			t.Errorf("%s: Varies is not %v", flags, want)
		}
	}
}

// A probe is a preconditioner that notes its matrices.
type probe struct{ seen *[]*mat.Mat[float64] }

func (p probe) SetUp(A *mat.Mat[float64]) error {
	*p.seen = append(*p.seen, A)
	return nil
}

func (probe) Apply(z, r *vec.Vec[float64]) error {
	z.Copy(r)
	return nil
}

func TestPartsInheritWhatMultigridNeeds(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		var seen []*mat.Mat[float64]
		pc.Register(q, "probe", func(pc.Config) pc.Ops[float64] { return probe{&seen} })
		s := newSample[float64](t, q, target, "elasticity:2")
		s.Mark(mat.PositiveDefinite)
		for flags, want := range map[string][][2]int{ // block size and modes
			"-pc_type fieldsplit -pc_fieldsplit_0_fields 0,1 -fieldsplit_pc_type probe": {{2, 5}, {1, 3}},
			"-pc_type asm -pc_asm_blocks 2 -sub_pc_type probe":                          {{3, 6}, {3, 6}},
		} {
			seen = nil
			conform.Must(t, s.solver(t, flags).SetUp(t.Context()))
			var got [][2]int
			for _, B := range seen {
				if got = append(got, [2]int{B.BlockSize(), len(B.NearNullSpace().Vectors())}); B.Marks() != s.Marks() || B.Side() != s.Side() {
					t.Errorf("%s: a part is %v", flags, B)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", flags, got, want)
			}
		}
	})
}

// With walls all round, a constant pressure is the null space.
func TestEnclosedFlow(t *testing.T) {
	unlessEmulated(t, func(t *testing.T, target conform.Target) {
		const n = 6
		q := target.Open(t)
		open := newSample[float64](t, q, target, fmt.Sprint("stokes:", n))
		kept := slices.Concat(upTo(0, n*n*(n-1), 1), upTo(n*n*n, open.a.Rows, 1))
		A := conform.Get(open.Submatrix(kept, kept))(t)
		s := sample[float64]{A, sparse.CSR[float64](conform.Get(A.ToCSR())(t)), slices.Clone(open.rhs[:len(kept)])}
		clear(s.rhs[len(kept)-n*n*n:])
		constant, _ := A.NewVecs()
		constant.Slice(len(kept)-n*n*n, len(kept)).Set(vec.Const(1.0))
		A.SetNullSpace(conform.Get(mat.NewNullSpace(constant))(t))
		for flags, most := range map[string]int{"": 3, "-fieldsplit_ksp_type cg -fieldsplit_pc_type gamg -pc_fieldsplit_schur_precondition selfp": 3} {
			if count := s.iterations(t, s.solver(t, "-ksp_type gmres -pc_type fieldsplit -pc_fieldsplit_detect_saddle_point "+flags), 1e-8); count > most {
				t.Errorf("%s: %d iterations", flags, count)
			}
		}
	})
}

func TestNestingInGo(t *testing.T) {
	s := newSample[float64](t, conform.Host.Open(t), conform.Host, "stokes:5")
	config, velocity, others := ksp.Defaults[float64](), ksp.NestedDefaults[float64](), ksp.NestedDefaults[float64]()
	config.Type, config.PC.Type = ksp.TypeGMRES, pc.TypeFieldSplit
	config.PC.FieldSplit = pc.FieldSplitConfig{Combination: pc.Schur, Schur: pc.SchurConfig{Factors: pc.FactorsUpper}}
	velocity.Type, velocity.PC.Type, others.Type, others.PC.Type = ksp.TypePreOnly, pc.TypeGAMG, ksp.TypePreOnly, pc.TypeJacobi
	config.Nested = map[string]ksp.Config{"fieldsplit_u_": velocity, pc.PrefixField: others}
	typed, parsed := conform.Get(ksp.NewWith(s.Mat, config))(t), s.solver(t, stokesFlags)
	if s.iterations(t, typed, 1e-8) != s.iterations(t, parsed, 1e-8) || typed.String() != parsed.String() {
		t.Errorf("in Go:\n%v\nfrom options:\n%v", typed, parsed)
	}
	config.PC.FieldSplit.Schur.Factors = "half"
	conform.Fails(t, conform.Get(ksp.NewWith(s.Mat, config))(t).SetUp(t.Context()), pc.ErrConfig, "half")
	config.PC = pc.Config{Type: pc.TypeASM, Blocks: pc.BlocksConfig{Subdomains: [][]int{upTo(1, s.a.Rows, 1)}}}
	conform.Fails(t, conform.Get(ksp.NewWith(s.Mat, config))(t).SetUp(t.Context()), pc.ErrConfig, "row 0")
}

func TestBadCompositions(t *testing.T) {
	q := conform.Host.Open(t)
	for _, c := range []struct {
		spec, flags string
		kind        error
		phrase      string
	}{
		{"stokes:2", "-pc_type fieldsplit -fieldsplit_u_pc_typ gamg", options.ErrUnknown, "-fieldsplit_u_pc_type?"},
		{"stokes:2", "-pc_type fieldsplit -fieldsplit_u_kps_type cg", options.ErrUnknown, "fieldsplit_u_kps_type"},
		{"stokes:2", "-pc_type fieldsplit -fieldsplit_pc_type asm -fieldsplit_sub_pc_type ilo", options.ErrValue, "ilu?"},
		{"stokes:2", "-pc_type fieldsplit -fieldsplit_q_pc_type gamg", pc.ErrFields, "-fieldsplit_q_ belong to none of the fields u, p"},
		{"stokes:2", "-pc_type fieldsplit -pc_fieldsplit_0_fields 2", pc.ErrFields, "2 fields in the matrix"},
		{"stokes:2", "-pc_type fieldsplit -pc_fieldsplit_1_fields 0", options.ErrValue, "before it"},
		{"stokes:2", "-pc_type fieldsplit -pc_fieldsplit_type gkb", options.ErrUnsupported, "Golub-Kahan"},
		{"stokes:2", "-pc_type fieldsplit -pc_fieldsplit_block_size 5", pc.ErrFields, "nodes of 5"},
		{"stokes:2", "-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition a11 -fieldsplit_p_pc_type lu", mat.ErrSingular, "block that is empty"},
		{"poisson7:2", "-pc_type fieldsplit", pc.ErrFields, "-pc_fieldsplit_block_size"},
		{"poisson7:2", "-pc_type fieldsplit -pc_fieldsplit_detect_saddle_point", pc.ErrFields, "0 of 8"},
		{"elasticity:1", "-pc_type fieldsplit -pc_fieldsplit_type schur", pc.ErrFields, "not 3"},
		{"elasticity:1", "-pc_type fieldsplit -pc_fieldsplit_0_fields 1,1", vec.ErrIndex, "twice"},
		{"poisson7:2", "-pc_type composite", pc.ErrConfig, "-pc_composite_pcs"},
		{"poisson7:2", "-pc_type composite -pc_composite_pcs jacobi,ilo", options.ErrValue, "ilo"},
		{"poisson7:2", "-pc_type composite -pc_composite_pcs jacobi,bddc", options.ErrUnsupported, "balancing"},
		{"poisson7:2", "-pc_type asm -sub_pc_type MG", options.ErrUnsupported, "geometric multigrid"},
		{"poisson7:2", "-pc_type asm -sub_pc_type auto", options.ErrValue, "auto"},
	} {
		solver, err := ksp.New(newSample[float64](t, q, conform.Host, c.spec).Mat, conform.Get(options.ParseString("-ksp_type gmres "+c.flags))(t))
		if err == nil {
			err = solver.SetUp(t.Context())
		}
		t.Log(c.flags)
		conform.Fails(t, err, c.kind, c.phrase)
	}
}

func TestCompositionSurvivesFaults(t *testing.T) {
	t.Parallel()
	const flags = `-ksp_type gmres -ksp_rtol 0.1 -pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp -fieldsplit_ksp_type preonly
		-fieldsplit_p_pc_type jacobi -fieldsplit_u_pc_type asm -fieldsplit_u_pc_asm_blocks 2 -fieldsplit_u_sub_pc_type jacobi -fieldsplit_u_sub_ksp_type cg -fieldsplit_u_sub_ksp_max_it 2`
	for _, call := range []shadow.Call{shadow.Alloc, shadow.Upload, shadow.Download, shadow.Launch} {
		for n := 1; ; n += 1 + n/40 {
			d := shadow.New()
			q := conform.OpenOn(t, conform.Config(), d)
			s := newSample[float64](t, q, conform.Shadow, "stokes:2")
			solver := s.solver(t, flags)
			d.FailAt[call] = d.Calls[call] + n
			_, residual, err := s.try(t, solver)
			if err == nil && residual > 0.1 || err != nil && !errors.Is(err, device.ErrDevice) && !errors.Is(err, device.ErrOutOfMemory) {
				t.Fatalf("call %d of kind %d: a residual of %g, and the error %v", n, call, residual, err)
			}
			if d.Calls[call] < d.FailAt[call] {
				d.FailAt[call] = 0
				break
			}
			conform.Must(t, q.Recover())
			s.iterations(t, solver, 0.1)
			conform.Must(t, q.Close())
		}
	}
}
