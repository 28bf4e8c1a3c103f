package ksp

import (
	"io"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/table"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// Config holds a solver's settings. Start from [Defaults].
type Config struct {
	// Type is the method.
	Type string
	PC   pc.Config
	// Nested holds the settings of the solvers inside the preconditioner, by prefix, such as
	// [pc.PrefixKSP]. One that is missing has its defaults.
	Nested map[string]Config

	// A solve converges when ‖b − Ax‖ ≤ max(RTol·‖b‖, ATol). It diverges when the residual passes
	// DivTol times its first value.
	RTol, ATol, DivTol float64
	MaxIterations      int
	// Norm replaces ‖·‖ in that test, for the residual and b alike.
	Norm Norm
	// Side is where a method for nonsymmetric matrices applies the preconditioner.
	Side Side
	// NonzeroGuess starts from x as it is. Otherwise what x holds is never read.
	NonzeroGuess bool
	Guess        GuessConfig
	// ReusePreconditioner is the first value of [pc.PC.SetReuse].
	ReusePreconditioner bool
	// ConstantNullSpace gives the matrix the constants as its null space, if it has none.
	ConstantNullSpace bool
	// Restart is the number of iterations in a cycle of gmres, fgmres, lgmres and gcr.
	Restart     int
	GramSchmidt GramSchmidtConfig
	// Augment is how many of lgmres's iterations in a cycle go to the corrections of earlier cycles.
	Augment int
	// Ell is the degree of bcgsl's minimizing polynomial, and Shadows the s of IDR(s).
	Ell, Shadows int
	// ComplexSymmetric makes cg the method for Aᵀ = A, not Aᴴ = A.
	ComplexSymmetric bool
	// RichardsonScale is the damping factor of richardson.
	RichardsonScale float64
	Chebyshev       ChebyshevConfig
	// Eager gives each step to the queue afresh and waits for it, where the default is to record
	// and replay. It is for finding faults in a new method.
	Eager bool

	// Monitor prints each iteration's residual, ShowReason the result, and View the settings.
	Monitor, ShowReason, View bool
	// MonitorTrueResidual forms x and its residual at each iteration, and prints both norms.
	MonitorTrueResidual bool
	Spectrum            SpectrumConfig
	// Observer, unless nil, gets each norm of [Solver.History] when the host learns it. Unlike a monitor it costs
	// no waiting, and must not use the queue.
	Observer func(iteration int, norm float64)
	// Output is where they print; nil is standard output.
	Output io.Writer
	// Prefix is that of the solver's options, which what it prints repeats.
	Prefix string
}

const defaultRestart = 30

// Defaults returns the settings that hold when no option is given.
func Defaults[T vec.Number]() Config {
	c := Config{Type: TypeAuto, PC: pc.Config{Type: pc.TypeAuto}, RTol: 1e-8, DivTol: 1e10, MaxIterations: 10_000, Restart: defaultRestart,
		Augment: 2, Ell: 2, Shadows: 4, RichardsonScale: 1,
		Chebyshev: ChebyshevConfig{Transform: [4]float64{0, 0.1, 0, 1.1}, Steps: 15}}
	if num.KindOf[T]().IsSingle() {
		c.RTol = 1e-5
	}
	return c
}

// Configure declares the options of a solver and its preconditioner, and returns the settings that
// they give. A name in the solver's space that is not declared by then is an error.
func Configure[T vec.Number](q *device.Queue, db *options.DB) (Config, error) {
	return configure[T](q, db, Defaults[T](), false)
}

func configure[T vec.Number](q *device.Queue, db *options.DB, c Config, nested bool) (Config, error) {
	outermost := db
	if nested {
		outermost = db.When(false, "the outermost solver")
	}
	c.Prefix = db.Prefix()
	methods := *types[T](q)
	if !nested {
		methods = append(table.Table[kind[T]]{{Name: TypeAuto}}, methods...)
	}
	c.Type = methods.Choose(db, "ksp_type", c.Type, "Krylov method", lacking()...)
	c.RTol = db.FloatIn("ksp_rtol", c.RTol, 0, 1, "converged when ‖b − Ax‖ ≤ rtol·‖b‖; the default is 1e-8 in double precision and 1e-5 in single")
	c.ATol = db.FloatIn("ksp_atol", c.ATol, 0, math.MaxFloat64, "converged when ‖b − Ax‖ ≤ atol")
	c.DivTol = db.FloatIn("ksp_divtol", c.DivTol, 1, math.Inf(1), "diverged when the residual grows by this factor")
	c.MaxIterations = db.IntIn("ksp_max_it", c.MaxIterations, 0, math.MaxInt, "most iterations")
	c.NonzeroGuess = outermost.Bool("ksp_initial_guess_nonzero", c.NonzeroGuess, "start from x as it is, not from zero")
	c.ConstantNullSpace = db.Bool("ksp_constant_null_space", c.ConstantNullSpace, "the matrix takes constant vectors to zero")
	c.Guess.fromOptions(outermost)
	c.ReusePreconditioner = db.Bool("ksp_reuse_preconditioner", c.ReusePreconditioner, "keep the preconditioner when only the matrix's values change")
	entry, _ := types[T](q).Find(c.Type)
	c.configureNorm(db, entry.Value.family)
	c.configureMethod(db)
	c.Eager = db.Bool("ksp_eager", c.Eager, "wait for each iteration, and replay nothing")
	c.configureOutput(db, outermost)
	ignoreTuning(db)
	configurePC[T](q, db, &c)
	// A matrix's names are in the solver's space too, and Check reports their errors.
	if c.Prefix == "" {
		_, _ = mat.Configure[T](q, db)
	} else {
		_, _ = mat.Configure[T](q, db.When(false, "a matrix that is made under this prefix"))
	}
	return c, db.Check("ksp_", "pc_", "mat_", "mg_", "sub_", "fieldsplit_")
}

// maxRestart bounds the Hessenberg matrix, which grows with its square. maxDegree bounds the small
// systems that bcgsl and idrs solve in scalar statements.
const maxRestart, maxDegree = 10_000, 16

func (c Config) check() error {
	for _, field := range [...]struct {
		rule  string
		holds bool
	}{
		{"0 ≤ RTol ≤ 1", 0 <= c.RTol && c.RTol <= 1},
		{"0 ≤ ATol < ∞", 0 <= c.ATol && c.ATol <= math.MaxFloat64},
		{"DivTol ≥ 1", c.DivTol >= 1},
		{"MaxIterations ≥ 0", c.MaxIterations >= 0},
		{"Chebyshev has an interval of one sign, and 1 to 200 steps", c.Chebyshev.valid()},
		{"1 ≤ Restart ≤ 10000", 1 <= c.Restart && c.Restart <= maxRestart},
		{"Augment ≥ 0", c.Augment >= 0},
		{"1 ≤ Ell ≤ 16", 1 <= c.Ell && c.Ell <= maxDegree},
		{"1 ≤ Shadows ≤ 16", 1 <= c.Shadows && c.Shadows <= maxDegree},
		{"Norm and Side are among the constants", c.Norm <= NormNormal && c.Side <= SideLeft},
		{"0 ≤ Guess.Solutions ≤ 10000", 0 <= c.Guess.Solutions && c.Guess.Solutions <= maxRestart},
	} {
		if !field.holds {
			return fault.Errorf("%w: %s does not hold; start from ksp.Defaults", ErrConfig, field.rule)
		}
	}
	return nil
}
