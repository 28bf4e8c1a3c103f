package main

import (
	"errors"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
)

// incompleteTable reruns PETSc right after each of its own measurements, so that both meet the same load.
func incompleteTable(b *bench) error {
	systems, err := b.load(b.names(hostSystems(), []string{"diffusion7:100", "diffusion7:200", "diffusion27:128", "triangles:1000", "convection7:160"}))
	if err != nil {
		return err
	}
	t := table{title: "Incomplete factorizations", method: "In float64, from zero, to a relative residual of 1e-8, which the benchmark recomputes. " +
		"Best of up to three runs, in milliseconds, as set-up + solve (iterations). Refresh is the set-up for new values."}
	if b.side == device.GPU {
		t.method += " † Recorded on an H200 with CUDA 13.0 (PETSc 3.25 over cuSPARSE) and not rerun: compare only on an H200."
	}
	for _, s := range systems {
		cells, failure := b.compareIncomplete(s)
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name, failure))
			continue
		}
		t.add(cells...)
	}
	b.show(&t)
	return err
}

// compareIncomplete sets the factors beside PETSc's on the host, where each rank factors its own block,
// and on the GPU beside the other preconditioners of one level.
func (b *bench) compareIncomplete(s system) (cells []string, err error) {
	config := jacobiConfig(ksp.TypeCG)
	if config.PC.Type = pc.TypeICC; !s.Symmetric {
		if config.Type, config.PC.Type = ksp.TypeGMRES, pc.TypeILU; b.side == device.GPU {
			config.Type = ksp.TypeBiCGStab
		}
	}
	m, err := b.timeSolver(s, config)
	if err != nil {
		return nil, err
	}
	b.say("%s: %s", s.Name, m.phases())
	cells = []string{"system", s.Name, "method", config.Type + ", " + config.PC.Type, "Tandem", m.phases(), "total", figure(1e3 * m.total()), "refresh", figure(1e3 * m.refresh)}
	if b.side != device.GPU {
		their, err := b.runRival(s, config, rival{options: "-pc_type bjacobi -sub_pc_type " + config.PC.Type})
		return append(cells, "PETSc", their.phases(), "speed-up", figure(their.total()/m.total())), err
	}
	petsc := recordedIncomplete(s.Name)
	cells = append(cells, "PETSc†", figure(petsc), "speed-up", figure(petsc/1e3/m.total()))
	for _, config.PC.Type = range []string{pc.TypeJacobi, pc.TypeSOR, pc.TypeFSAI} {
		other, err := b.timeSolver(s, config)
		if err != nil {
			return nil, err
		}
		cells = append(cells, config.PC.Type, other.phases())
	}
	return cells, nil
}

// recordedIncomplete returns PETSc's total in milliseconds, or 0.
func recordedIncomplete(system string) float64 {
	return map[string]float64{"diffusion7:100": 295, "diffusion7:200": 1902, "diffusion27:128": 1452, "triangles:1000": 14675, "convection7:160": 709}[system]
}
