package ksp

import (
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/internal/table"
	"github.com/tandem-linalg/tandem/mat"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotConverged is in every [Error].
	ErrNotConverged = errors.New("not converged")
	// ErrNotFinite means that A, b or the initial guess holds NaN or an infinity.
	ErrNotFinite = mat.ErrNotFinite
	// ErrNullSpace means that the matrix does not take the null space that it was given to zero.
	ErrNullSpace = errors.New("the null space does not fit the matrix")
	// ErrNotSquare means that the method needs a square matrix.
	ErrNotSquare = errors.New("the matrix is not square")
	// ErrUnknownType means that a type string names no method.
	ErrUnknownType = table.ErrUnknown
	// ErrConfig means that a field of [Config] is out of range, or does not go with the method.
	ErrConfig = errors.New("bad solver setting")
)

// A Reason says why a solve ended.
type Reason int

// The reasons. The zero Reason is that of a solve that ended with some other error.
const (
	ConvergedRelative Reason = iota + 1
	ConvergedAbsolute
	// Applied means that preonly applied an inexact preconditioner, and the tolerance is not met.
	Applied
	// Iterated means that a solve with [NormNone] took its iterations, and the tolerance is not met.
	Iterated
	// Accepted means that the function given to [Solver.SetStoppingTest] ended the solve before the tolerance was met.
	Accepted
	IterationLimit
	Diverged
	NotFinite
	Breakdown
	IndefiniteMatrix
	IndefinitePreconditioner
	Stalled
	// Inconsistent means that b has a part outside the range of A. x is the least-squares solution.
	Inconsistent
	// PreconditionerFailed means that its set-up met a zero pivot. x is the initial guess.
	PreconditionerFailed
	Cancelled

	// These end a run, not a solve.
	reachedTarget
	restart
)

func (r Reason) describe() (name, advice string) {
	entry := [...][2]string{
		0:                        {"NONE", ""},
		ConvergedRelative:        {"CONVERGED_RTOL", ""},
		ConvergedAbsolute:        {"CONVERGED_ATOL", ""},
		Applied:                  {"APPLIED_ONCE", ""},
		Iterated:                 {"ITERATED", ""},
		Accepted:                 {"ACCEPTED", ""},
		IterationLimit:           {"DIVERGED_ITS", "the iteration limit was reached; try a stronger preconditioner or a higher -ksp_max_it"},
		Diverged:                 {"DIVERGED_DTOL", "the residual grew past -ksp_divtol; try -ksp_type gmres"},
		NotFinite:                {"DIVERGED_NANORINF", "the iteration met NaN or overflowed; check the preconditioner and the scaling of the matrix"},
		Breakdown:                {"DIVERGED_BREAKDOWN", "the method would divide by zero; try -ksp_type gmres or, if the matrix may be singular, lsqr"},
		IndefiniteMatrix:         {"DIVERGED_INDEFINITE_MAT", "the matrix is not definite; try -ksp_type minres if it is Hermitian, or else gmres"},
		IndefinitePreconditioner: {"DIVERGED_INDEFINITE_PC", "the preconditioner is not definite; try -pc_type jacobi -pc_jacobi_abs, or -ksp_type gmres"},
		Stalled:                  {"DIVERGED_STAGNATION", "the true residual has stopped falling; at the level of rounding, loosen -ksp_rtol, and otherwise try a stronger preconditioner"},
		Inconsistent:             {"DIVERGED_INCONSISTENT", "b is inconsistent: it has a part along the null space that no x can match, so x is the least-squares solution; remove that part from b"},
		PreconditionerFailed:     {"DIVERGED_PC_FAILED", "the matrix may be singular; otherwise try -pc_type lu, which pivots"},
		Cancelled:                {"CANCELLED", "the solve was cancelled"},
		reachedTarget:            {"REACHED_TARGET", ""},
		restart:                  {"RESTART", ""},
	}[r]
	return entry[0], entry[1]
}

// String returns the reason's name, which is PETSc's where that has one.
func (r Reason) String() string {
	name, _ := r.describe()
	return name
}

// Converged reports whether the recomputed residual met the tolerance.
func (r Reason) Converged() bool { return r == ConvergedRelative || r == ConvergedAbsolute }

// asAsked reports whether the solve ended in a way that its settings call for, which is no error.
func (r Reason) asAsked() bool {
	return r.Converged() || r == Applied || r == Iterated || r == Accepted
}

// A Result describes a solve.
type Result struct {
	Reason     Reason
	Iterations int
	// Residual is ‖b − Ax‖, recomputed from the x that was returned.
	Residual float64
	// RelativeResidual is Residual/‖b‖, or 0 if b = 0.
	RelativeResidual float64
	// Norm is that of the stopping test. If it is the preconditioned, natural or normal one,
	// RelativeNorm is that norm of the recomputed residual over that of b.
	Norm         Norm
	RelativeNorm float64
	// Choice is what [TypeAuto] or [pc.TypeAuto] came to, as options that select it. Otherwise it is "".
	Choice string
}

// String describes the result in one line.
func (r Result) String() string {
	return fmt.Sprintf("%v after %d iterations, relative residual %.3g%s", r.Reason, r.Iterations, r.RelativeResidual, r.otherNorm())
}

func (r Result) otherNorm() string {
	switch r.Norm {
	case NormUnpreconditioned, NormNone:
		return ""
	case NormNormal:
		return fmt.Sprintf(", and %.3g in the normal equations", r.RelativeNorm)
	}
	return fmt.Sprintf(", and %.3g in the %v norm", r.RelativeNorm, r.Norm)
}

// An Error is a solve that ran and did not converge. x holds its last finite iterate.
type Error struct {
	Result
	// Cause is the context's error, or the preconditioner's, or nil.
	Cause error
}

func (e *Error) Error() string {
	_, advice := e.Reason.describe()
	if e.Reason == PreconditionerFailed {
		advice = fmt.Sprintf("%v: %s", e.Cause, advice)
	}
	return fmt.Sprintf("%v: %v: %s", ErrNotConverged, e.Result, advice)
}

// Is reports whether target is [ErrNotConverged].
func (e *Error) Is(target error) bool { return target == ErrNotConverged }

func (e *Error) Unwrap() error { return e.Cause }
