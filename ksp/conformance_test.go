package ksp_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// A need is what a method asks of the matrix and the preconditioner.
type need uint8

const (
	anySquare need = iota
	hermitian      // with a definite preconditioner
	definite
	anyShape // with a definite preconditioner for AᴴA
)

type method struct {
	name    string
	needs   need
	vectors int // that it stores
}

// methods lists the Krylov methods.
func methods() []method {
	return []method{
		{ksp.TypeCG, definite, 5},
		{ksp.TypeFCG, definite, 5},
		{ksp.TypePipeCG, definite, 10},
		{ksp.TypeCR, hermitian, 6},
		{ksp.TypeMINRES, hermitian, 8},
		{ksp.TypeGMRES, anySquare, 33},
		{ksp.TypeFGMRES, anySquare, 62},
		{ksp.TypeLGMRES, anySquare, 35},
		{ksp.TypeGCR, anySquare, 62},
		{ksp.TypeBiCG, anySquare, 7},
		{ksp.TypeBiCGStab, anySquare, 8},
		{ksp.TypeBiCGStabL, anySquare, 12},
		{ksp.TypeCGS, anySquare, 7},
		{ksp.TypeTFQMR, anySquare, 9},
		{ksp.TypeIDRS, anySquare, 16},
		{ksp.TypeLSQR, anyShape, 5},
		{ksp.TypeLSMR, anyShape, 7},
	}
}

// squareMethods are those whose test is on the residual itself.
func squareMethods() []method {
	return slices.DeleteFunc(methods(), func(m method) bool { return m.needs == anyShape })
}

// A system is a solver with its operands, and the plain arrays to check it against.
type system[T vec.Number] struct {
	t      testing.TB
	a      sparse.CSR[T]
	rhs    []T
	A      *mat.Mat[T]
	x, b   *vec.Vec[T]
	db     *options.DB
	solver *ksp.Solver[T]
}

// newSystem has gmres and jacobi, unless the flags name others.
func newSystem[T vec.Number](t testing.TB, q *device.Queue, target conform.Target, a sparse.CSR[T], rhs []T, flags string) *system[T] {
	t.Helper()
	return newAutoSystem(t, q, target, a, rhs, "-ksp_type gmres -pc_type jacobi "+flags)
}

func newAutoSystem[T vec.Number](t testing.TB, q *device.Queue, target conform.Target, a sparse.CSR[T], rhs []T, flags string) *system[T] {
	t.Helper()
	db := conform.Get(options.ParseString(flags))(t)
	db.SetLogger(slog.New(slog.DiscardHandler))
	db.SetDefault("mat_type", target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE))
	s := &system[T]{t: t, a: a, rhs: rhs, db: db, A: conform.Get(mat.FromCSR(q, mat.CSR[T](a.Clone()), db))(t)}
	s.x, s.b = s.A.NewVecs()
	conform.Must(t, s.b.SetValues(rhs))
	s.solver = conform.Get(ksp.New(s.A, db))(t)
	return s
}

func (s *system[T]) solve() (ksp.Result, error) {
	return s.solver.Solve(context.Background(), s.x, s.b)
}

// config returns the settings that the flags gave.
func (s *system[T]) config() ksp.Config { return conform.Get(ksp.Configure[T](s.A.Queue(), s.db))(s.t) }

func (s *system[T]) solution() []T { return conform.Whole(s.t, s.x) }

// mustSolve checks the solver's claim against a residual of the test's own.
func (s *system[T]) mustSolve(rtol float64) ksp.Result {
	s.t.Helper()
	result := conform.Get(s.solve())(s.t)
	residual, rounding := conform.RelativeResidual(s.a, s.solution(), s.rhs), 4*num.KindOf[T]().Epsilon()
	if ok := result.Reason.Converged() && residual <= 1.001*rtol+rounding; !ok {
		s.t.Fatalf("%v, but the residual is %g", result, residual)
	}
	if !slices.Equal(conform.Whole(s.t, s.b), s.rhs) {
		s.t.Fatal("b was changed")
	}
	return result
}

// problem returns a gallery matrix and b = Ax. A complex one is turned by a unitary diagonal
// similarity, which keeps a symmetric matrix Hermitian.
func problem[T vec.Number](t testing.TB, spec string) (sparse.CSR[T], []T) {
	a := sparse.CSR[T](conform.Get(gallery.Generate[T](spec))(t).A)
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1] && num.KindOf[T]().IsComplex(); k++ {
			a.Values[k] *= num.Narrow[T]([]complex128{1, 1i, -1, -1i}[(i-int(a.ColIndex[k]))&3])
		}
	}
	b := make([]T, a.Rows)
	for i, v := range conform.Multiply(a, conform.Random[T](conform.Rand(1), a.Cols)) {
		b[i] = num.Narrow[T](v)
	}
	return a, b
}

// A preconditioner is a line of the suite, with what is true of it on a definite matrix.
type preconditioner struct {
	flags  string
	traits trait
}

type trait uint8

const (
	lopsided      trait = 1 << iota // M is not Hermitian
	varying                         // M is not linear
	needsSymmetry                   // it is only for Hermitian matrices
	cubic                           // its set-up is for the host, and takes long on all but the least mesh
)

func preconditioners() []preconditioner {
	return []preconditioner{
		{"jacobi", 0},
		{"none", 0},
		{"sor", 0},
		{"sor -pc_sor_forward", lopsided},
		{"pbjacobi -mat_block_size 2", 0},
		{"ilu", 0},
		{"icc", needsSymmetry},
		{"fsai", needsSymmetry},
		{"gamg -pc_gamg_coarse_eq_limit 20", 0},
		{"lu", 0},
		{"cholesky", needsSymmetry},
		{"qr", 0},
		{"svd", cubic},
		{"bjacobi -pc_bjacobi_blocks 3", 0},
		{"asm -pc_asm_blocks 3", lopsided},
		{"asm -pc_asm_blocks 3 -pc_asm_type basic", 0},
		{"composite -pc_composite_pcs jacobi,sor", 0},
		{"fieldsplit -pc_fieldsplit_block_size 2", lopsided},
		{"fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type additive", 0},
		{"fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type schur", varying | lopsided},
		{"ksp -ksp_ksp_type gmres -ksp_pc_type jacobi -ksp_ksp_rtol 0.05", varying | lopsided},
	}
}

// suits reports whether the pair is mathematically valid.
func (p preconditioner) suits(m method, target conform.Target) bool {
	if p.traits&cubic != 0 && target != conform.Host {
		return false
	}
	flexible := m.name == ksp.TypeFCG || m.name == ksp.TypeFGMRES || m.name == ksp.TypeGCR
	if p.traits&varying != 0 {
		return flexible
	}
	return p.traits&lopsided == 0 || m.needs == anySquare
}

// problemForPair returns a system that suits both, on a mesh of at most that size.
func problemForPair[T vec.Number](t testing.TB, m method, p preconditioner, size int) (sparse.CSR[T], []T) {
	if p.traits&cubic != 0 {
		size = 2
	}
	return problemFor[T](t, m, size, p.traits&needsSymmetry != 0)
}

// openLeniently returns a queue on which sparse factors may fall back to the host: the shadow device
// has none of its own, and the GPU none for a matrix that lacks full rank.
func openLeniently(t *testing.T, target conform.Target) *device.Queue {
	config := conform.Config()
	config.Strict = false
	return target.OpenWith(t, config)
}

// meshSize returns the side of the suites' meshes.
func meshSize(target conform.Target) int {
	if testing.Short() || target == conform.Emulated {
		return 4
	}
	return 6
}

// thinned reports whether a suite takes only a sample of its cases.
func thinned(target conform.Target) bool { return testing.Short() || target == conform.Emulated }

// mustMeet solves, and checks the method's own kind of convergence against a residual of the test's.
func (s *system[T]) mustMeet(m method) ksp.Result {
	s.t.Helper()
	if m.needs == anyShape {
		return s.mustMinimize(ksp.Defaults[T]().RTol)
	}
	return s.mustSolve(ksp.Defaults[T]().RTol)
}

// eachWay solves with each of the ways, which must take about as many iterations, and repeat exactly.
func eachWay[T vec.Number](t *testing.T, m method, flags string, ways []string, create func(flags string) *system[T]) {
	var iterations []int
	for _, way := range ways {
		s := create(fmt.Sprintf("-ksp_type %s %s %s", m.name, flags, way))
		first, x := s.mustMeet(m), s.solution()
		if second := s.mustMeet(m); second != first || !slices.Equal(x, s.solution()) {
			t.Errorf("%s: a second solve differs: %v, then %v", way, first, second)
		}
		if got := len(s.solver.History()); got != first.Iterations+1 {
			t.Errorf("%s: %d norms for %d iterations", way, got, first.Iterations)
		}
		iterations = append(iterations, first.Iterations)
		conform.Must(t, errors.Join(s.solver.Close(), s.A.Close()))
	}
	if lo, hi := slices.Min(iterations), slices.Max(iterations); hi > lo+2+lo/4 {
		t.Errorf("%v iterations in the ways %q", iterations, ways)
	}
}

// problemFor returns a system of the method's class.
func problemFor[T vec.Number](t testing.TB, m method, size int, mustBeHermitian bool) (sparse.CSR[T], []T) {
	switch {
	case m.needs == anyShape:
		return overdetermined[T](size * size * size)
	case m.needs == anySquare && !mustBeHermitian:
		return problem[T](t, fmt.Sprint("convection7:", size))
	}
	return problem[T](t, fmt.Sprint("diffusion7:", size))
}

func TestMethods(t *testing.T) {
	conform.EachTypeThinly(t, testMethods[float32], testMethods[float64], testMethods[complex64], testMethods[complex128])
}

// testMethods takes every valid method and preconditioner, replayed and eagerly. Thinned, each method
// has the first preconditioner and one other.
func testMethods[T vec.Number](t *testing.T, target conform.Target) {
	q, all := openLeniently(t, target), preconditioners()
	for i, m := range methods() {
		for j, p := range all {
			if !p.suits(m, target) || thinned(target) && j != 0 && j != 1+i%(len(all)-1) {
				continue
			}
			ways := []string{"", "-ksp_eager"}
			if j == 0 && !thinned(target) && m.needs != anyShape {
				ways = append(ways, "-mat_type shell -vec_type "+target.Pick(vec.Seq, vec.SeqCUDA))
			}
			if j == 0 && target != conform.Host && target != conform.Emulated {
				ways = append(ways, "-mat_cusparse_mult_storage_format csr")
			}
			t.Run(m.name+"/"+p.flags, func(t *testing.T) {
				a, b := problemForPair[T](t, m, p, meshSize(target))
				eachWay(t, m, "-pc_type "+p.flags, ways, func(flags string) *system[T] { return newSystem(t, q, target, a, b, flags) })
			})
		}
	}
}

func TestVariants(t *testing.T) {
	conform.EachTypeThinly(t, testVariants[float32], testVariants[float64], testVariants[complex64], testVariants[complex128])
}

// testVariants takes the options that change a method's arithmetic.
func testVariants[T vec.Number](t *testing.T, target conform.Target) {
	q := target.Open(t)
	variants := map[string][]string{
		ksp.TypeGMRES:     {"-ksp_orthogonalization_cgs_refinement_type refine_always", "-ksp_orthogonalization mgs -ksp_gmres_restart 7", "-ksp_pc_side left"},
		ksp.TypeLGMRES:    {"-ksp_gmres_restart 5", "-ksp_gmres_restart 3 -ksp_lgmres_augment 7", "-ksp_gmres_restart 5 -ksp_lgmres_augment 0", "-ksp_pc_side left"},
		ksp.TypeGCR:       {"-ksp_gcr_restart 5 -ksp_gmres_modifiedgramschmidt -ksp_gmres_cgs_refinement_type refine_ifneeded"},
		ksp.TypeBiCGStab:  {"-ksp_pc_side left"},
		ksp.TypeBiCGStabL: {"-ksp_bcgsl_ell 4", "-ksp_bcgsl_ell 1", "-ksp_pc_side left"},
		ksp.TypeCGS:       {"-ksp_pc_side left"},
		ksp.TypeTFQMR:     {"-ksp_pc_side left"},
		ksp.TypeIDRS:      {"-ksp_idr_s 1", "-ksp_idr_s 7", "-ksp_pc_side left"},
	}
	for _, m := range methods() {
		for k, flags := range variants[m.name] {
			if k == 0 || !thinned(target) {
				t.Run(m.name+"/"+flags, func(t *testing.T) {
					a, b := problemFor[T](t, m, meshSize(target), false)
					eachWay(t, m, "-pc_type jacobi "+flags, []string{"", "-ksp_eager"}, func(flags string) *system[T] { return newSystem(t, q, target, a, b, flags) })
				})
			}
		}
	}
}

func TestOtherClassesOfMatrix(t *testing.T) {
	conform.EachTypeThinly(t, testOtherClasses[float32], testOtherClasses[float64], testOtherClasses[complex64], testOtherClasses[complex128])
}

func testOtherClasses[T vec.Number](t *testing.T, target conform.Target) {
	q, ways := target.Open(t), []string{"", "-ksp_eager"}
	shifted := func(a sparse.CSR[T], relative complex128) sparse.CSR[T] {
		a = a.Clone()
		for i := range a.Rows {
			k := int(a.RowStart[i]) + slices.Index(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], int32(i))
			a.Values[k] *= num.Narrow[T](1 + relative)
		}
		return a
	}

	// An indefinite matrix, preconditioned by way of a definite one.
	a, b := problem[T](t, "diffusion7:4")
	P := newSystem(t, q, target, a, b, "").A
	indefinite := func(flags string) *system[T] {
		s := newSystem(t, q, target, shifted(a, -0.3), b, flags)
		s.solver.PC().SetMatrix(P)
		return s
	}
	eachWay(t, method{name: ksp.TypeMINRES}, "-pc_type jacobi", ways, indefinite)
	eachWay(t, method{name: ksp.TypeCR}, "-pc_type jacobi", ways, indefinite)
	for _, name := range []string{ksp.TypeCG, ksp.TypeFCG, ksp.TypePipeCG} {
		_, err := indefinite("-pc_type jacobi -ksp_type " + name).solve()
		conform.Fails(t, err, ksp.ErrNotConverged, "INDEFINITE_MAT", "minres")
	}

	// A complex symmetric one.
	a = shifted(sparse.CSR[T](conform.Get(gallery.Generate[T]("diffusion7:4"))(t).A), 0.5i)
	eachWay(t, method{name: ksp.TypeCG}, "-pc_type jacobi -ksp_cg_type symmetric", ways, func(flags string) *system[T] { return newSystem(t, q, target, a, b, flags) })
}

// Methods that are the same in exact arithmetic must have the same residuals.
func TestEquivalentMethodsAgree(t *testing.T) {
	q := conform.Host.Open(t)
	history := func(a sparse.CSR[complex128], b []complex128, method string) []float64 {
		s := newSystem(t, q, conform.Host, a, b, "-pc_type jacobi -ksp_max_it 8 -ksp_type "+method)
		s.mustFail(ksp.IterationLimit)
		return s.solver.History()
	}
	agree := func(what string, got, want []float64) {
		for k := range want {
			got[k] /= want[k]
		}
		conform.Near(t, what, got, slices.Repeat([]complex128{1}, 9), 1e6)
	}
	for spec, groups := range map[string][][]string{
		"diffusion7:5":  {{"cg", "fcg", "pipecg", "bicg"}, {"minres", "cr"}},
		"convection7:5": {{"gmres", "fgmres", "lgmres", "gcr", "gmres -ksp_gmres_modifiedgramschmidt"}, {"bcgs", "bcgsl -ksp_bcgsl_ell 1"}},
	} {
		a, b := problem[complex128](t, spec)
		for _, group := range groups {
			for _, method := range group[1:] {
				agree(method, history(a, b, method), history(a, b, group[0]))
			}
		}
	}

	a, b := overdetermined[complex128](100)
	A := newSystem(t, q, conform.Host, a, b, "-ksp_type lsqr").A
	normal := sparse.CSR[complex128](conform.Get(conform.Get(mat.NewProduct(A.H(), A))(t).Mat().ToCSR())(t))
	agree("lsqr", history(a, b, "lsqr"), history(normal, adjointTimes(a, b), "cg"))
	agree("lsmr", history(a, b, "lsmr"), history(normal, adjointTimes(a, b), "minres"))
}
