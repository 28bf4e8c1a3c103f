package ksp

import (
	"math"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/options"
)

// only returns the view of db for the options of some methods.
func (c *Config) only(db *options.DB, methods ...string) *options.DB {
	mayRun := c.Type == TypeAuto && methods[0] == TypeGMRES
	return db.When(mayRun || slices.Contains(methods, c.Type), "-ksp_type "+strings.Join(methods, ", "))
}

// configureMethod reads the options that belong to one method or a few.
func (c *Config) configureMethod(db *options.DB) {
	gmres := c.only(db, TypeGMRES, TypeFGMRES, TypeLGMRES)
	c.Restart = gmres.IntIn("ksp_gmres_restart", c.Restart, 1, maxRestart, "iterations in a cycle")
	c.GramSchmidt.fromOptions(c.only(db, TypeGMRES, TypeFGMRES, TypeLGMRES, TypeGCR))
	c.Augment = c.only(db, TypeLGMRES).IntIn("ksp_lgmres_augment", c.Augment, 0, math.MaxInt, "iterations of a cycle that go to the corrections of earlier cycles")
	c.Restart = c.only(db, TypeGCR).IntIn("ksp_gcr_restart", c.Restart, 1, maxRestart, "iterations in a cycle")
	c.Ell = c.only(db, TypeBiCGStabL).IntIn("ksp_bcgsl_ell", c.Ell, 1, maxDegree, "degree of the minimizing polynomial")
	c.Shadows = c.only(db, TypeIDRS).IntIn("ksp_idr_s", c.Shadows, 1, maxDegree, "number of shadow vectors")
	if cg := c.only(db, TypeCG).Choice("ksp_cg_type", "hermitian", "which of Aᴴ and Aᵀ equals a complex A", "hermitian", "symmetric"); cg == "symmetric" {
		c.ComplexSymmetric = true
	}
	c.RichardsonScale = c.only(db, TypeRichardson).Float("ksp_richardson_scale", c.RichardsonScale, "damping factor")
	c.Chebyshev.fromOptions(c.only(db, TypeChebyshev))
}

// configureOutput reads the options that print. Some are for the outermost solver alone.
func (c *Config) configureOutput(db, outermost *options.DB) {
	c.Monitor = db.Bool("ksp_monitor", c.Monitor, "print the residual norm of each iteration")
	c.Monitor = db.Has("ksp_monitor_short") || c.Monitor
	c.MonitorTrueResidual = db.Bool("ksp_monitor_true_residual", c.MonitorTrueResidual, "form x at each iteration, and print ‖b − Ax‖ too; in a nested solver it is -ksp_monitor")
	if db != outermost && c.MonitorTrueResidual {
		c.Monitor, c.MonitorTrueResidual = true, false
	}
	c.ShowReason = outermost.Bool("ksp_converged_reason", c.ShowReason, "print why each solve ended")
	c.View = outermost.Bool("ksp_view", c.View, "print the solver's settings after each solve")
	c.Spectrum.fromOptions(outermost)
}

// ignoreTuning declares PETSc's names that only tune something that is done differently here.
func ignoreTuning(db *options.DB) {
	for _, ignored := range [...][2]string{
		{"ksp_gmres_preallocate", "the basis is always allocated during set-up"},
		{"ksp_gmres_haptol", "the recomputed residual decides convergence"},
		{"ksp_gmres_breakdown_tolerance", "the recomputed residual decides convergence"},
		{"ksp_lgmres_constant", "the first cycles of lgmres are always shorter"},
		{"ksp_fcg_*", "fcg keeps one earlier direction"},
		{"ksp_cg_single_reduction", "dot products stay on the device"},
		{"ksp_bcgsl_cxpoly", "bcgsl always takes the minimal-residual polynomial"},
		{"ksp_bcgsl_mrpoly", "bcgsl always takes the minimal-residual polynomial"},
		{"ksp_bcgsl_pinv", "bcgsl always guards against a singular polynomial system"},
		{"ksp_bcgsl_xres", "a solve whose recurrence has drifted goes on from the true residual"},
		{"ksp_idr_cosine", "idrs always keeps the cosine above 0.7"},
		{"ksp_minres_*", "minres is always the form of Paige and Saunders"},
		{"ksp_chebyshev_kind", "the polynomials are always of the first kind"},
		{"ksp_use_explicittranspose", "a transposed product always keeps a packed copy"},
		{"ksp_test_null_space", "the null space is always tested"},
		{"ksp_view_final_residual", "-ksp_converged_reason prints the recomputed residual"},
		{"ksp_final_residual", "-ksp_converged_reason prints the recomputed residual"},
		{"ksp_lsqr_exact_mat_norm", "the stopping test is relative to ‖Aᴴb‖"},
		{"ksp_check_norm_iteration", "the norm is fused with other work, and always taken"},
		{"ksp_lag_norm", "the norm is fused with other work, and always taken"},
		{"ksp_error_if_not_converged", "a solve that does not converge always returns an error"},
		{"ksp_monitor_blocks", "the monitors print one norm for the whole residual"},
	} {
		db.Ignore(ignored[0], ignored[1])
	}
}
