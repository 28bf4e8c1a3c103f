package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/pc"
)

// A rival is a multigrid in PETSc. One that needs more iterations than its limit has not converged.
type rival struct{ name, options string }

func hypre() rival {
	return rival{"hypre", "-pc_type hypre -ksp_max_it 2000 " + strings.ReplaceAll("@coarsen_type HMIS @interp_type ext+i @P_max 4 @agg_nl 1", "@", "-pc_hypre_boomeramg_")}
}

func multigridTable(b *bench) error {
	systems, err := b.load(b.names([]string{
		"diffusion7:50", "diffusion7:120", "diffusion27:40", "diffusion27:80", "elasticity:24", "elasticity:40",
		"triangles:400", "triangles:800", "convection7:50", "convection7:120",
	}, []string{
		"diffusion7:32", "diffusion7:64", "diffusion7:100", "diffusion7:200", "diffusion27:128", "elasticity:64", "triangles:1000", "convection7:160",
	}))
	if err != nil {
		return err
	}
	return b.compareMultigrid("Multigrid", systems, hypre(), rival{"GAMG", "-pc_type gamg -ksp_max_it 100"})
}

func untunedTable(b *bench) error {
	own := strings.Fields(`anisotropic7:64 anisotropic9:500 rotated9:500 jumps7:64 shuffled7:64 triangles:500 network:200
		bcspwr10_laplacian rail_79841 Dubcova1 ani4 1138_bus nos7 nos3 bcsstk14 bcsstk16 bcsstk18 nasa4704`)
	systems, err := b.load(b.names(own, own))
	if err != nil {
		return err
	}
	return b.compareMultigrid("Multigrid on other problems", systems, hypre())
}

// compareMultigrid reruns the rivals right after each of its own measurements, so that both meet the same load.
func (b *bench) compareMultigrid(title string, systems []system, rivals ...rival) (err error) {
	t := table{title: title, method: "In float64, from zero, to a relative residual of 1e-8, which the benchmark recomputes; cg, or gmres(30) if not symmetric. " +
		"Best of up to three runs, in milliseconds, as set-up + solve (iterations). Memory is that of the coarse operators and transfers, over the matrix's in CSR."}
	if b.side == device.GPU {
		t.method, rivals = t.method+" † Recorded on an H200 with CUDA 13.0 (hypre 3.1, AMGX 2.5.0) and not rerun: compare only on an H200.", nil
	}
	for _, s := range systems {
		config := ksp.Defaults[float64]()
		config.Type, config.PC.Type = s.methods()[0], pc.TypeGAMG
		m, failure := b.timeSolver(s, config)
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name, failure))
			continue
		}
		b.say("%s: %s", s.Name, m.phases())
		_, complexity := m.levels.Complexities()
		cells := []string{"system", s.Name, "rows", count(s.A.Rows), "levels", count(len(m.levels.Levels)), "complexity", figure(complexity),
			"memory", figure(float64(m.levels.Bytes) / float64(s.csrBytes())), "Tandem", m.phases(), "total", figure(1e3 * m.total()),
			"refresh", fmt.Sprintf("%.0f%%", 100*m.refresh/m.Setup)}
		best := 0.0
		for _, r := range rivals {
			their, peerErr := b.runRival(s, config, r)
			if err = errors.Join(err, peerErr); their.Residual > 10*config.RTol {
				cells = append(cells, r.name, fmt.Sprintf("at %s after %d", small(their.Residual), their.Iterations))
			} else if cells = append(cells, r.name, their.phases()); their.total() > 0 {
				best = min(cmp.Or(best, their.total()), their.total())
			}
		}
		if old := recordedMultigrid(s.Name); b.side == device.GPU {
			cells, best = append(cells, "hypre†", figure(old[0]), "AMGX†", figure(old[1])), min(old[0], old[1])/1e3
		}
		t.add(append(cells, "speed-up", figure(best/m.total()))...)
	}
	b.show(&t)
	return err
}

func (b *bench) runRival(s system, config ksp.Config, r rival) (measurement, error) {
	options := fmt.Sprintf("-mat_type aij -ksp_type %s %s", config.Type, r.options)
	if s.Coordinates != nil && b.peers {
		path := b.fileOf(s.Name + "_coordinates")
		if err := matio.WriteVector(path, s.Coordinates); err != nil {
			return measurement{}, err
		}
		options += " -coordinates " + path
	}
	_, results, err := b.runPeer([]peerJob{{s, options}})
	return results[0], err
}

func (m measurement) phases() string {
	if m.total() == 0 {
		return ""
	}
	return fmt.Sprintf("%s + %s (%d)", figure(1e3*m.Setup), figure(1e3*m.Solve), m.Iterations)
}

// recordedMultigrid returns the totals of hypre and AMGX in milliseconds, each at its best of several settings, or zeros.
func recordedMultigrid(system string) [2]float64 {
	return map[string][2]float64{
		"diffusion7:32": {23.8, 16.6}, "diffusion7:64": {48.0, 32.7}, "diffusion7:100": {56.6, 49.7}, "diffusion7:200": {210, 248},
		"diffusion27:128": {107, 135}, "elasticity:64": {178, 621}, "triangles:1000": {58.8, 105}, "convection7:160": {154, 206},
	}[system]
}
