package pc_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
)

// The counts are those of PETSc 3.26.0 on one process, with gmres preconditioned on the right.
func TestComposedIterateAsInPETSc(t *testing.T) {
	t.Parallel()
	q := conform.Host.Open(t)
	for _, c := range []struct {
		spec, flags string
		want        int
	}{
		{"convection7:12", "-pc_type bjacobi -pc_bjacobi_blocks 7", 27},
		{"convection7:12", "-pc_type asm -pc_asm_blocks 7 -pc_asm_type restrict", 19},
		{"convection7:12", "-pc_type asm -pc_asm_blocks 7 -pc_asm_type basic", 24},
		{"convection7:12", "-pc_type asm -pc_asm_blocks 7 -pc_asm_overlap 2 -sub_pc_type lu", 11},
		{"convection7:12", "-pc_type composite -pc_composite_pcs jacobi,ilu", 27},
		{"convection7:12", "-pc_type composite -pc_composite_pcs jacobi,ilu -pc_composite_type multiplicative", 15},
		{"elasticity:5", "-pc_type fieldsplit -pc_fieldsplit_type additive", 48},
		{"elasticity:5", "-pc_type fieldsplit -pc_fieldsplit_type multiplicative", 26},
		{"elasticity:5", "-pc_type fieldsplit -pc_fieldsplit_type symmetric_multiplicative", 22},
		{"elasticity:5", "-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_0_fields 0,1 -pc_fieldsplit_1_fields 2 -fieldsplit_ksp_type preonly -pc_fieldsplit_schur_fact_type lower", 23},
		{"elasticity:5", "-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_0_fields 0,1 -pc_fieldsplit_1_fields 2 -fieldsplit_ksp_type preonly -pc_fieldsplit_schur_precondition selfp", 21},
		{"elasticity:5", "-pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_0_fields 0,1 -pc_fieldsplit_1_fields 2 -fieldsplit_ksp_type preonly -pc_fieldsplit_schur_fact_type diag -pc_fieldsplit_schur_scale 1", 37},
	} {
		s := newSample[float64](t, q, conform.Host, c.spec)
		if got := s.iterations(t, s.solver(t, "-ksp_type gmres "+c.flags), 1e-8); 10*max(got-c.want, c.want-got) > c.want {
			t.Errorf("%s: %d iterations, where PETSc takes %d", c.flags, got, c.want)
		}
	}
}

// A carriedSolver is one prefix of an options file.
type carriedSolver struct {
	prefix string
	// inCode is what the application sets itself, beneath its options.
	inCode string
	spec   string
	// view is what the solver must show, in order; or lacks is the feature that it must be refused for.
	view  []string
	lacks string
}

func carriedFiles() map[string][]carriedSolver {
	const convection, diffusion, stokes = "convection7:8", "diffusion7:8", "stokes:6"
	network := []string{"gmres", "bjacobi, 1 block", "preonly", "lu"}
	boomer := []string{"fgmres", "gamg", "classical"}
	const multigrid, geometric = "-pc_type gamg", "-pc_type mg"
	return map[string][]carriedSolver{
		"fvens_defaults.solverc": {{spec: convection, view: []string{"fgmres", "0.1·", "after 30", "bjacobi", "KSP sub_", "ilu", "bsr"}}},
		"fvens_mgopts.solverc": {{spec: diffusion, view: []string{"fgmres", "after 10", "gamg", "KSP mg_levels_", "richardson, 2 steps", "bjacobi", "sor",
			"KSP mg_coarse_", "at most 6 steps", "bjacobi", "ilu"}}},
		"ibamr_cib_petsc_options.dat": {
			{prefix: "SP_", inCode: "-pc_type jacobi", spec: convection, view: []string{"gmres, restart 60", "right", "after 1000"}},
			{prefix: "LInv_", inCode: multigrid, spec: diffusion, view: []string{"richardson", "not tested", "after 1 "}},
		},
		"petibm_solversPetscOptions.info": {
			{prefix: "velocity_", spec: convection, view: []string{"bcgs", "jacobi"}},
			{prefix: "poisson_", spec: diffusion, view: []string{"cg", "after 20000", "gamg", "agg"}},
		},
		"petsc_ex42-fsschur.opts": {{prefix: "stokes_", spec: stokes, view: []string{"gcr", "1e-06", "fieldsplit, schur, upper",
			"KSP stokes_fieldsplit_u_", "gmres", "bjacobi", "ilu", "KSP stokes_fieldsplit_p_", "preonly"}}},
		"petsc_ex42-mgschur.opts": {{prefix: "stokes_", lacks: "geometric multigrid"}},
		"petsc_network_ex1options": {
			{prefix: "coupled_", spec: convection, view: network}, {prefix: "power_", spec: convection, view: network}, {prefix: "water_", spec: convection, view: network},
		},
		"proteus_asm.opts": {
			{prefix: "rans2p_", spec: convection, view: []string{"gmres", "after 2000", "asm", "basic", "ilu"}},
			{prefix: "rans3p_", spec: convection, view: []string{"fgmres, restart 300", "modified", "asm", "basic", "preonly", "preconditioner  lu"}},
			{prefix: "clsvof_", spec: convection, view: boomer}, {prefix: "phi_", spec: diffusion, view: boomer},
			{prefix: "pressure_", spec: diffusion, view: boomer}, {prefix: "pinit_", spec: diffusion, view: boomer},
		},
		"proteus_schur_gamg.opts": {{prefix: "rans2p_", inCode: "-pc_type fieldsplit -fieldsplit_velocity_pc_type fieldsplit", spec: stokes,
			view: []string{"fgmres, restart 500", "upper factors, preconditioned from selfp", "KSP rans2p_fieldsplit_velocity_ ", "gmres", "rtol 1e-08", "multiplicative",
				"velocity_fieldsplit_u_", "lu", "velocity_fieldsplit_v_", "lu", "velocity_fieldsplit_w_", "lu", "KSP rans2p_fieldsplit_pressure_", "richardson, 1 step", "gamg"}}},
		"tealeaf.petscrc": {
			{prefix: "Ainv_", inCode: geometric, lacks: "geometric multigrid"}, {prefix: "Einv_", inCode: geometric, lacks: "geometric multigrid"},
			{prefix: "Ainv_", inCode: multigrid + " -mg_coarse_ksp_max_it 4", spec: diffusion, view: []string{"cg", "smoother: jacobi", "KSP Ainv_mg_coarse_", "richardson", "jacobi"}},
			{prefix: "Einv_", inCode: multigrid, spec: diffusion, view: []string{"cg", "after 1 ", "smoother: jacobi", "KSP Einv_mg_coarse_"}},
			{prefix: "Ainv_dn_", spec: diffusion, view: []string{"richardson", "after 1 ", "jacobi"}},
			{prefix: "Ainv_up_", inCode: "-ksp_type richardson -pc_type jacobi", spec: diffusion, view: []string{"after 0 "}},
		},
	}
}

func TestOptionsFilesCarryOver(t *testing.T) {
	t.Parallel()
	folder, solverOption := conform.Corpus(t, "formats/options"), regexp.MustCompile(`^(.*?_)??(ksp|pc|mg|sub|fieldsplit)_`)
	for _, file := range conform.Get(os.ReadDir(folder))(t) {
		solvers := carriedFiles()[file.Name()]
		read := func() *options.DB {
			db := conform.Get(options.Parse([]string{"-options_file", filepath.Join(folder, file.Name())}))(t)
			db.SetLogger(slog.New(slog.DiscardHandler))
			return db
		}
		for _, name := range read().Names() {
			// BLASTed is another library, with a -blasted_pc_type of its own.
			if match := solverOption.FindStringSubmatch(name); match != nil && match[1] != "blasted_" &&
				!slices.ContainsFunc(solvers, func(s carriedSolver) bool { return strings.EqualFold(s.prefix, match[1]) }) {
				t.Errorf("%s: no solver is tried for -%s", file.Name(), name)
			}
		}
		for _, solver := range solvers {
			t.Run(file.Name()+"/"+solver.prefix, func(t *testing.T) { solver.check(t, read().Sub(solver.prefix)) })
		}
	}
}

func (c carriedSolver) check(t *testing.T, db *options.DB) {
	for pair := range slices.Chunk(strings.Fields(c.inCode), 2) {
		db.SetDefault(pair[0], pair[1])
	}
	q := conform.Host.Open(t)
	config, err := ksp.Configure[float64](q, db)
	if c.lacks != "" {
		if conform.Fails(t, err, options.ErrUnsupported, c.lacks); strings.Contains(err.Error(), "\n") {
			t.Errorf("more than one complaint: %v", err)
		}
		return
	}
	conform.Must(t, err)
	s := newSample[float64](t, q, conform.Host, c.spec)
	if c.prefix == "" {
		conform.Must(t, s.Convert(conform.Get(mat.Configure[float64](q, db))(t)))
	}
	if fields := s.Fields(); c.prefix == "rans2p_" && fields != nil {
		fields[0].Name, fields[1].Name = "velocity", "pressure"
		for k, name := range [...]string{"u", "v", "w"} {
			fields[0].Fields[k].Name = name
		}
	}
	config.Output = new(strings.Builder)
	solver := conform.Get(ksp.NewWith(s.Mat, config))(t)
	conform.Must(t, solver.SetUp(t.Context()))
	mustShow(t, solver, c.view...)
	if config.MaxIterations <= 1 {
		// This is a single step inside some other iteration, so let it go on.
		config.MaxIterations, config.Norm = 1000, ksp.NormUnpreconditioned
		solver = conform.Get(ksp.NewWith(s.Mat, config))(t)
	}
	s.iterations(t, solver, config.RTol)
}
