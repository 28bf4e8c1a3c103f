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

// The methods.
const (
	TypeCG         = "cg"
	TypeGMRES      = "gmres"
	TypeBiCGStab   = "bcgs"
	TypeFCG        = "fcg"
	TypeFGMRES     = "fgmres"
	TypeChebyshev  = "chebyshev"
	TypeRichardson = "richardson"
	TypePreOnly    = "preonly"
)

func builtIn[T vec.Number]() table.Table[Constructor[T]] {
	return table.Table[Constructor[T]]{
		{Name: TypeCG, Value: newCG[T]},
		{Name: TypeGMRES, Value: chooseGMRES[T]},
		{Name: TypeBiCGStab, Aliases: []string{"bicgstab"}, Value: newBiCGStab[T]},
		{Name: TypeFCG, Value: newFCG[T]},
		{Name: TypeFGMRES, Value: newFGMRES[T]},
		{Name: TypeChebyshev, Value: newChebyshev[T]},
		{Name: TypeRichardson, Value: newRichardson[T]},
		{Name: TypePreOnly, Aliases: []string{"none"}, Value: newPreOnly[T]},
	}
}

func types[T vec.Number](q *device.Queue) *table.Table[Constructor[T]] {
	t, _ := device.Local(q, func() (*table.Table[Constructor[T]], error) { return new(builtIn[T]()), nil })
	return t
}

// Register adds a method that -ksp_type can select on this queue. It panics if the name is taken.
func Register[T vec.Number](q *device.Queue, name string, construct Constructor[T]) {
	types[T](q).Add(name, construct)
}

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
	// NonzeroGuess starts from x as it is. Otherwise what x holds is never read.
	NonzeroGuess bool
	// ConstantNullSpace gives the matrix the constants as its null space, if it has none.
	ConstantNullSpace bool
	// Restart is the number of GMRES's iterations in a cycle.
	Restart int
	// RichardsonScale is the damping factor of richardson.
	RichardsonScale float64
	Chebyshev       ChebyshevConfig
	// Eager gives each step to the queue afresh and waits for it, where the default is to record
	// and replay. It is for finding faults in a new method.
	Eager bool

	// Monitor prints each iteration's residual, ShowReason the result, and View the settings.
	Monitor, ShowReason, View bool
	// Output is where they print; nil is standard output.
	Output io.Writer
	// Prefix is that of the solver's options, which what it prints repeats.
	Prefix string
}

// Defaults returns the settings that hold when no option is given.
func Defaults[T vec.Number]() Config {
	c := Config{Type: TypeGMRES, RTol: 1e-8, DivTol: 1e10, MaxIterations: 10_000, Restart: 30, RichardsonScale: 1,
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
	c.Type = types[T](q).Choose(db, "ksp_type", c.Type, "Krylov method")
	c.RTol = db.FloatIn("ksp_rtol", c.RTol, 0, 1, "converged when ‖b − Ax‖ ≤ rtol·‖b‖; the default is 1e-8 in double precision and 1e-5 in single")
	c.ATol = db.FloatIn("ksp_atol", c.ATol, 0, math.MaxFloat64, "converged when ‖b − Ax‖ ≤ atol")
	c.DivTol = db.FloatIn("ksp_divtol", c.DivTol, 1, math.Inf(1), "diverged when the residual grows by this factor")
	c.MaxIterations = db.IntIn("ksp_max_it", c.MaxIterations, 0, math.MaxInt, "most iterations")
	c.NonzeroGuess = outermost.Bool("ksp_initial_guess_nonzero", c.NonzeroGuess, "start from x as it is, not from zero")
	c.ConstantNullSpace = db.Bool("ksp_constant_null_space", c.ConstantNullSpace, "the matrix takes constant vectors to zero")
	c.Restart = db.When(c.Type == TypeGMRES || c.Type == TypeFGMRES, "-ksp_type gmres and fgmres").IntIn("ksp_gmres_restart", c.Restart, 1, maxRestart, "iterations in a cycle")
	c.RichardsonScale = db.When(c.Type == TypeRichardson, "-ksp_type richardson").Float("ksp_richardson_scale", c.RichardsonScale, "damping factor")
	c.Chebyshev.fromOptions(db.When(c.Type == TypeChebyshev, "-ksp_type chebyshev"))
	c.Eager = db.Bool("ksp_eager", c.Eager, "wait for each iteration, and replay nothing")
	c.Monitor = db.Bool("ksp_monitor", c.Monitor, "print the residual norm of each iteration")
	c.ShowReason = outermost.Bool("ksp_converged_reason", c.ShowReason, "print why each solve ended")
	c.View = outermost.Bool("ksp_view", c.View, "print the solver's settings after each solve")
	db.Choice("ksp_norm_type", "unpreconditioned", "norm of the stopping test", "unpreconditioned", "default")
	db.Choice("ksp_pc_side", "right", "side on which a nonsymmetric method is preconditioned", "right")
	c.Monitor = c.Monitor || db.Has("ksp_monitor_true_residual")
	for _, ignored := range [...][2]string{
		{"ksp_gmres_preallocate", "the basis is always allocated during set-up"},
		{"ksp_gmres_classicalgramschmidt", "that is what GMRES always uses"},
		{"ksp_gmres_modifiedgramschmidt", "GMRES uses classical Gram-Schmidt, and restarts from the true residual"},
		{"ksp_gmres_cgs_refinement_type", "GMRES orthogonalizes once, and restarts from the true residual"},
		{"ksp_monitor_true_residual", "it is taken as -ksp_monitor, which shows the method's estimate of the true residual"},
		{"ksp_reuse_preconditioner", "the preconditioner is set up again whenever the matrix has changed"},
		{"ksp_gmres_haptol", "the recomputed residual decides convergence"},
		{"ksp_gmres_breakdown_tolerance", "the recomputed residual decides convergence"},
		{"ksp_fcg_*", "fcg keeps one earlier direction"},
		{"ksp_cg_single_reduction", "dot products stay on the device"},
		{"ksp_check_norm_iteration", "the norm is fused with other work, and always taken"},
		{"ksp_lag_norm", "the norm is fused with other work, and always taken"},
		{"ksp_error_if_not_converged", "a solve that does not converge always returns an error"},
	} {
		db.Ignore(ignored[0], ignored[1])
	}
	configurePC[T](q, db, &c)
	// A matrix's names are in the solver's space too, and Check reports their errors.
	if c.Prefix == "" {
		_, _ = mat.Configure[T](q, db)
	} else {
		_, _ = mat.Configure[T](q, db.When(false, "a matrix that is made under this prefix"))
	}
	return c, db.Check("ksp_", "pc_", "mat_", "mg_", "sub_", "fieldsplit_")
}

// maxRestart bounds the Hessenberg matrix, which grows with its square.
const maxRestart = 10_000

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
	} {
		if !field.holds {
			return fault.Errorf("%w: %s does not hold; start from ksp.Defaults", ErrConfig, field.rule)
		}
	}
	return nil
}
