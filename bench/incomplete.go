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
	t.write(b.out, b.hardware)
	return err
}

func (b *bench) compareIncomplete(s system) (cells []string, err error) {
	config, factors := jacobiConfig(ksp.TypeCG), pc.TypeICC
	if !s.Symmetric {
		config.Type, factors = ksp.TypeGMRES, pc.TypeILU
		if b.side == device.GPU {
			config.Type = ksp.TypeBiCGStab
		}
	}
	measured := map[string]measurement{}
	for _, config.PC.Type = range []string{pc.TypeJacobi, pc.TypeSOR, pc.TypeFSAI, factors} {
		if measured[config.PC.Type], err = b.timeSolver(s, config); err != nil {
			return nil, err
		}
		b.say("%s %s: %s", s.Name, config.PC.Type, measured[config.PC.Type].phases())
	}
	m, jacobi := measured[factors], measured[pc.TypeJacobi]
	cells = []string{"system", s.Name, "method", config.Type + ", " + factors, "Tandem", m.phases(), "refresh", figure(1e3 * m.refresh)}
	peer := recordedIncomplete(s.Name) / 1e3
	if b.side == device.GPU {
		cells = append(cells, "PETSc†", figure(1e3*peer))
	} else {
		their, err := b.runRival(s, config, rival{options: "-pc_type bjacobi -sub_pc_type " + factors})
		if err != nil {
			return nil, err
		}
		peer, cells = their.total(), append(cells, "PETSc", their.phases())
	}
	return append(cells, "speed-up", figure(peer/m.total()), "over jacobi", figure(m.total()/jacobi.total()),
		pc.TypeJacobi, jacobi.phases(), pc.TypeSOR, measured[pc.TypeSOR].phases(), pc.TypeFSAI, measured[pc.TypeFSAI].phases()), nil
}

// recordedIncomplete returns PETSc's total in milliseconds, or 0.
func recordedIncomplete(system string) float64 {
	return map[string]float64{"diffusion7:100": 295, "diffusion7:200": 1902, "diffusion27:128": 1452, "triangles:1000": 14675, "convection7:160": 709}[system]
}
