package main

import (
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
)

func hostSystems() []string {
	return []string{"diffusion7:32", "diffusion7:100", "diffusion27:64", "elasticity:32", "triangles:500", "network:200", "convection7:100"}
}

func gpuSystems() []string {
	return []string{"diffusion7:32", "diffusion7:64", "diffusion7:100", "diffusion7:200", "diffusion27:128", "elasticity:64",
		"triangles:1000", "network:2000", "convection7:160"}
}

// methods returns the Krylov methods that suit a system.
func (s system) methods() []string {
	if s.Symmetric {
		return []string{ksp.TypeCG}
	}
	return []string{ksp.TypeGMRES, ksp.TypeBiCGStab}
}

func jacobiConfig(method string) ksp.Config {
	config := ksp.Defaults[float64]()
	config.Type, config.PC.Type = method, pc.TypeJacobi
	return config
}

func jacobiTable(b *bench) error {
	smaller := []string{"diffusion27:24", "elasticity:14", "triangles:150", "convection7:40"}
	systems, err := b.load(b.names(append(hostSystems(), smaller...), gpuSystems()))
	if err != nil {
		return err
	}

	var jobs []peerJob
	var methods []string
	var ours []measurement
	for _, s := range systems {
		for _, method := range s.methods() {
			m, failure := b.timeSolver(s, jacobiConfig(method))
			if failure != nil {
				err = errors.Join(err, b.failed(s.Name+" "+method, failure))
				continue
			}
			b.say("%s %s: %s + %s ms, %d iterations", s.Name, method, figure(1e3*m.Setup), figure(1e3*m.Solve), m.Iterations)
			jobs = append(jobs, peerJob{s, "-pc_type jacobi -ksp_type " + method})
			methods, ours = append(methods, method), append(ours, m)
		}
	}
	peer, theirs, peerErr := b.runPeer(jobs)

	t := table{title: "Krylov methods with Jacobi", method: "In float64, from zero, to a relative residual of 1e-8, which the benchmark recomputes. " +
		"Warm process, matrix and b already on their side, best of up to three runs, in milliseconds. Set-up includes packing."}
	if b.side == device.GPU {
		t.method += " " + recordedNote
	}
	for i, job := range jobs {
		m, their, old := ours[i], theirs[i], b.recorded(job.Name, methods[i])
		t.add("system", job.Name, "rows", count(job.A.Rows), "method", methods[i], "iterations", count(m.Iterations),
			"set-up", figure(1e3*m.Setup), "solve", figure(1e3*m.Solve), "total", figure(1e3*m.total()),
			"residual", small(m.Residual), "bytes copied", fmt.Sprint(m.copied),
			peer, figure(1e3*their.total()), "its iterations", count(their.Iterations), "its residual", small(their.Residual),
			"speed-up", figure(their.total()/m.total()),
			"PETSc†", figure(old.petsc), "AMGX†", figure(old.amgx), "first step†", figure(old.firstStep), "target†", figure(old.target))
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}
