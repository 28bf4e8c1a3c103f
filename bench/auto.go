package main

import (
	"errors"

	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
)

func autoTable(b *bench) error {
	systems, err := b.load(b.names(hostSystems(), gpuSystems()))
	if err != nil {
		return err
	}
	t := table{title: "The default solver", method: "In float64, from zero, to a relative residual of 1e-8, which the benchmark recomputes. Set-up plus solve, " +
		"best of up to three runs, in milliseconds. The explicit choices are cg, or else gmres and bcgs, with jacobi, gamg, and icc or ilu."}
	for _, s := range systems {
		ours, failure := b.timeSolver(s, ksp.Defaults[float64]())
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name, failure))
			continue
		}
		name, best, failure := b.bestExplicit(s)
		err = errors.Join(err, failure)
		b.say("%s: %s by %s, and %s by %s", s.Name, ours.phases(), ours.solver, best.phases(), name)
		t.add("system", s.Name, "auto chooses", ours.solver, "its time", figure(1e3*ours.total()),
			"best explicit", name, "time", figure(1e3*best.total()), "ratio", figure(ours.total()/best.total()))
	}
	b.show(&t)
	return err
}

func (b *bench) bestExplicit(s system) (name string, best measurement, err error) {
	incomplete := pc.TypeILU
	if s.Symmetric {
		incomplete = pc.TypeICC
	}
	for _, M := range []string{pc.TypeGAMG, pc.TypeJacobi, incomplete} {
		for _, method := range s.methods() {
			config := jacobiConfig(method)
			config.PC.Type = M
			m, failure := b.timeSolverWithin(s, config, best.total())
			if failure != nil {
				err = errors.Join(err, b.failed(s.Name+" "+m.solver, failure))
			} else if name == "" || m.total() < best.total() {
				name, best = m.solver, m
			}
		}
	}
	return name, best, err
}
