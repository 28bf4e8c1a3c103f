package ksp

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/pc/amg"

	"github.com/tandem-linalg/tandem/pc"
)

// A rung is one solver that auto can try.
type rung struct {
	method, pc string
	// tuning is for the preconditioner. Its options say the same as its function.
	tuning tuning
	// restart, if not 0, takes the place of the default.
	restart int
	// patience ends a slow attempt. With nil it runs to the iteration limit.
	patience *patience
	// skip, which may be nil, is asked when the rung's turn has come.
	skip func() bool
}

type tuning struct {
	options string
	apply   func(*Config)
}

// longRestart is that of a GMRES that has no better preconditioner to turn to.
const longRestart = 200

// configure returns the settings with what they leave to auto filled in.
func (r rung) configure(c Config) Config {
	if c.Type = r.method; c.choosesPC() {
		if c.PC.Type, c.PC.Provisional = r.pc, true; r.tuning.apply != nil {
			r.tuning.apply(&c)
		}
	}
	if r.lengthens(c) {
		c.Restart = r.restart
	}
	return c
}

func (r rung) lengthens(asked Config) bool { return r.restart != 0 && asked.Restart == defaultRestart }

// options returns those that the rung sets beside its types.
func (r rung) options(asked Config) string {
	if r.lengthens(asked) {
		return r.tuning.options + " -ksp_gmres_restart " + strconv.Itoa(r.restart)
	}
	return r.tuning.options
}

func positiveJacobi() tuning {
	return tuning{"-pc_jacobi_abs", func(c *Config) { c.PC.Jacobi.Abs = true }}
}

func shiftedPivots() tuning {
	return tuning{"-pc_factor_shift_type nonzero", func(c *Config) { c.PC.Incomplete.Shift = pc.ShiftNonzero }}
}

// saddlePoint applies one multigrid cycle to the rows with a diagonal, and scales the constraints.
func saddlePoint() tuning {
	return tuning{"-pc_fieldsplit_detect_saddle_point -pc_fieldsplit_schur_fact_type upper -pc_fieldsplit_schur_precondition selfp " +
		"-fieldsplit_ksp_type preonly -fieldsplit_0_pc_type gamg -fieldsplit_1_pc_type jacobi", func(c *Config) {
		c.PC.FieldSplit = pc.FieldSplitConfig{DetectSaddlePoint: true, Schur: pc.SchurConfig{Factors: pc.FactorsUpper, From: pc.SchurSelfP}}
		c.Nested = map[string]Config{}
		for field, M := range [...]string{pc.TypeGAMG, pc.TypeJacobi} {
			inner := Defaults[float64]() // preonly has no tolerance
			inner.Type, inner.PC.Type = TypePreOnly, M
			c.Nested[fmt.Sprintf("%s%d_", pc.PrefixField, field)] = inner
		}
	}}
}

func anyRank() tuning {
	return tuning{"-pc_factor_qr_basic_solution", func(c *Config) { c.PC.Factor.BasicSolution = true }}
}

// ladder returns the solvers to try, in order. What the settings name, every rung has.
func (f *facts) ladder(asked Config) []rung {
	method, M := strings.ToLower(asked.Type), strings.ToLower(cmp.Or(asked.PC.Type, pc.TypeJacobi))
	if f.shell {
		M = pc.TypeShell
	}
	switch {
	case M != pc.TypeAuto && method != TypeAuto:
		return []rung{{method: method, pc: M}}
	case M != pc.TypeAuto:
		return f.methodsFor(M, asked)
	case method == TypeAuto:
		return f.solvers(asked)
	}
	return f.preconditionersFor(method, asked)
}

// solvers is the ladder when both the method and the preconditioner are free.
func (f *facts) solvers(asked Config) []rung {
	switch {
	case f.rows != f.cols:
		return f.leastSquares()
	case !f.stored:
		return f.methodsFor(f.plainPC(), asked)
	case f.small():
		return slices.Concat(f.direct(), f.lastResorts())
	}
	return slices.Concat(f.iterative(asked), f.direct(), f.lastResorts())
}

// iterative returns the rungs that may be cheaper than factoring.
func (f *facts) iterative(asked Config) (rungs []rung) {
	quick, sturdy := TypeBiCGStab, TypeBiCGStab
	if f.hermitian {
		quick, sturdy = TypeCG, TypeCG
	}
	factorsAreCheaper := func() bool { return !f.singular && f.costs.factorsWithin(cheapFactors*f.costs.multigrid) }
	if !f.oneSign() {
		if f.Zero && f.Positive != f.Negative {
			rungs = append(rungs, rung{method: TypeFGMRES, pc: pc.TypeFieldSplit, tuning: saddlePoint(), restart: longRestart / 2, patience: f.costs.forCycles(), skip: factorsAreCheaper})
		}
		return append(rungs, rung{method: TypeGMRES, pc: pc.TypeILU, tuning: shiftedPivots(), patience: f.costs.forCycles(), skip: factorsAreCheaper})
	}
	hopeless := f.elliptic() && f.isStiffMesh() && f.costs.spanTooLong(f)
	if p := f.costs.forJacobi(f); !hopeless && asked.Norm != NormNone && asked.MaxIterations >= 2*p.allowed() || f.Dominant == 1 {
		rungs = append(rungs, rung{method: quick, pc: pc.TypeJacobi, patience: p})
	}
	switch multigrid := (rung{method: sturdy, pc: pc.TypeGAMG, patience: f.costs.forCycles()}); {
	case f.elliptic():
		rungs = append(rungs, multigrid)
	case f.hermitian:
		multigrid.skip = factorsAreCheaper
		rungs = append(rungs, multigrid)
	}
	if !f.hermitian {
		rungs = append(rungs, rung{method: TypeGMRES, pc: pc.TypeILU, tuning: shiftedPivots(), patience: f.costs.forCycles(), skip: factorsAreCheaper})
	}
	return rungs
}

// direct returns the factorizations. The last takes a singular matrix.
func (f *facts) direct() (rungs []rung) {
	method := TypePreOnly
	if !f.exact {
		method = TypeGMRES
	}
	if f.hermitian && !f.singular && !f.batch {
		rungs = append(rungs, rung{method: method, pc: pc.TypeCholesky})
	}
	if !f.singular {
		rungs = append(rungs, rung{method: method, pc: pc.TypeLU})
	}
	if !f.dense && !f.batch {
		rungs = append(rungs, rung{method: method, pc: pc.TypeQR, tuning: anyRank()})
	}
	return rungs
}

// lastResorts are for a matrix that cannot be factored. They hold little, and are not watched.
func (f *facts) lastResorts() []rung {
	general := rung{method: TypeGMRES, pc: pc.TypeJacobi, restart: longRestart}
	if f.hermitian {
		return []rung{{method: TypeMINRES, pc: pc.TypeJacobi, tuning: positiveJacobi()}, general}
	}
	return []rung{general}
}

func (f *facts) leastSquares() []rung {
	iterative := rung{method: TypeLSMR, pc: pc.TypeNone} // which gives the solution of least norm
	if !f.stored {
		return []rung{iterative}
	}
	if f.rows > f.cols {
		iterative.pc = pc.TypeJacobi
	}
	rungs := []rung{{method: TypePreOnly, pc: pc.TypeQR}, {method: TypePreOnly, pc: pc.TypeQR, tuning: anyRank(), skip: func() bool { return f.dense }}, iterative}
	if f.small() {
		return rungs
	}
	iterative.patience = &patience{earliest: 50, allowed: func() int { return 1000 }}
	return append([]rung{iterative}, rungs...)
}

// plainPC is the preconditioner for a matrix that stores no entries.
func (f *facts) plainPC() string {
	if f.hasDiagonal && f.rows == f.cols {
		return pc.TypeJacobi
	}
	return pc.TypeNone
}

// methodsFor is the ladder over a given preconditioner.
func (f *facts) methodsFor(M string, asked Config) (rungs []rung) {
	exact := slices.Contains([]string{pc.TypeLU, pc.TypeCholesky, pc.TypeQR}, M)
	if exact && f.exact && !asked.ReusePreconditioner && (f.rows == f.cols || M == pc.TypeQR) {
		rungs = append(rungs, rung{method: TypePreOnly, pc: M})
	}
	if f.rows != f.cols || asked.Norm == NormNormal {
		return append(rungs, rung{method: TypeLSMR, pc: M, skip: func() bool { return M == pc.TypeQR && f.rows != f.cols }})
	}
	if f.hermitian && keepsSymmetry(M, asked.PC) {
		if f.oneSign() {
			rungs = append(rungs, rung{method: TypeCG, pc: M})
		}
		if M == pc.TypeNone || M == pc.TypeJacobi && !f.Negative {
			rungs = append(rungs, rung{method: TypeMINRES, pc: M})
		}
	}
	general := rung{method: TypeGMRES, pc: M, patience: &patience{earliest: 2 * asked.Restart, allowed: func() int { return asked.MaxIterations / 4 }}}
	if M == pc.TypeShell && asked.Side != SideLeft && asked.Norm != NormPreconditioned {
		general.method = TypeFGMRES // the caller's function may not be linear
	}
	return append(rungs, general, rung{method: general.method, pc: M, restart: longRestart})
}

// keepsSymmetry reports whether a preconditioner of a Hermitian matrix is Hermitian.
func keepsSymmetry(M string, c pc.Config) bool {
	switch M {
	case pc.TypeGAMG:
		return len(c.Nested) == 0 && c.GAMG.Cycle != amg.CycleK
	case pc.TypeSOR:
		return c.SOR.Sweep == pc.Symmetric
	}
	return slices.Contains([]string{pc.TypeNone, pc.TypeJacobi, pc.TypePBJacobi, pc.TypeICC, pc.TypeFSAI}, M)
}

// preconditionersFor is the ladder under a given method.
func (f *facts) preconditionersFor(method string, asked Config) (rungs []rung) {
	plain := rung{pc: f.plainPC()}
	if method == TypeMINRES {
		plain.tuning = positiveJacobi()
	}
	switch {
	case method == TypeLSQR || method == TypeLSMR:
		all := f.leastSquares()
		rungs = all[len(all)-1:]
	case !f.stored:
		rungs = []rung{plain}
	case (method == TypePreOnly || method == "none") && f.rows != f.cols:
		rungs = slices.DeleteFunc(f.leastSquares(), func(r rung) bool { return r.method != TypePreOnly })
	case method == TypePreOnly || method == "none":
		rungs = f.direct()
	case method == TypeMINRES && !f.oneSign():
		rungs = []rung{plain}
	case f.dense || f.batch:
		watched := plain
		watched.patience = &patience{earliest: 20, allowed: func() int { return f.rows }}
		rungs = slices.Concat([]rung{watched}, f.direct(), []rung{plain})
	default:
		rungs = slices.Concat(f.iterative(asked), f.direct(), []rung{plain})
	}
	for k := range rungs {
		rungs[k].method, rungs[k].restart = method, 0
	}
	return rungs
}
