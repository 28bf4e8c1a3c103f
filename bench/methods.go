package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/options"
)

// sharedSolvers lists options that select the same algorithm and stopping test here and in PETSc,
// where the benchmarks default to the unpreconditioned norm too.
func sharedSolvers(symmetric bool) []string {
	if symmetric {
		return []string{
			"cg", "cg -ksp_norm_type preconditioned", "cg -ksp_norm_type natural", "fcg", "pipecg", "cr -ksp_norm_type preconditioned",
			"minres -ksp_norm_type preconditioned", "cg -pc_type none", "cg -pc_type sor", "cg -pc_type icc",
			"chebyshev -ksp_chebyshev_eigenvalues 0.005,2",
		}
	}
	return []string{
		"gmres", "gmres -ksp_norm_type preconditioned", "gmres -ksp_orthogonalization mgs",
		"gmres -ksp_orthogonalization_cgs_refinement_type refine_always", "fgmres", "lgmres", "gcr", "bicg",
		"bcgs", "bcgs -ksp_norm_type preconditioned", "bcgsl", "bcgsl -ksp_bcgsl_ell 4", "cgs", "tfqmr", "idr",
		"gmres -pc_type sor", "gmres -pc_type ilu", "bcgs -pc_type ilu", "bicg -pc_type ilu", "richardson -pc_type ilu",
	}
}

func methodsTable(b *bench) error {
	names := []string{"diffusion7:24", "diffusion27:16", "convection7:24", "convection7:40"}
	systems, err := b.load(b.names(names, names))
	if err != nil {
		return err
	}
	var jobs []peerJob
	var ours []measurement
	for _, s := range systems {
		for _, solver := range sharedSolvers(s.Symmetric) {
			flags := "-ksp_divtol 1e10 -pc_type jacobi -ksp_type " + solver
			m, failure := b.countIterations(s, flags)
			if failure != nil {
				err = errors.Join(err, b.failed(s.Name+" "+solver, failure))
				continue
			}
			jobs, ours = append(jobs, peerJob{s, flags}), append(ours, m)
		}
	}
	peer, theirs, peerErr := b.runPeer(jobs)

	t := table{title: "Iterations of each method", method: "In float64, from zero, to 1e-8 in the same norm, with Jacobi unless another preconditioner is named. " +
		"Residuals are ‖b − Ax‖/‖b‖, recomputed. PETSc's sor, ilu and icc need one rank: run with -device_threads 1."}
	for i, job := range jobs {
		m, their, difference := ours[i], theirs[i], ""
		if their.Iterations > 0 {
			difference = fmt.Sprintf("%+.0f%%", 100*float64(m.Iterations-their.Iterations)/float64(their.Iterations))
		}
		_, solver, _ := strings.Cut(job.options, "-ksp_type ")
		t.add("system", job.Name, "-ksp_type", solver, "iterations", count(m.Iterations), peer, count(their.Iterations),
			"difference", difference, "residual", small(m.Residual), "its residual", small(their.Residual))
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

func (b *bench) countIterations(s system, flags string) (measurement, error) {
	db, err := options.ParseString(flags)
	if err != nil {
		return measurement{}, err
	}
	config, err := ksp.Configure[float64](b.queue, db)
	if err != nil {
		return measurement{}, err
	}
	m, x, err := b.solveOnce(s, config)
	if err == nil {
		m.Residual = s.misfit(s.B, x)
	}
	return m, err
}
