package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func manyTable(b *bench) error {
	systems, err := b.load(b.names([]string{"diffusion27:64", "elasticity:32"}, []string{"diffusion27:128", "elasticity:64"}))
	if err != nil {
		return err
	}
	t := table{title: "Eight right-hand sides", method: "In float64, from zero, to a relative residual of 1e-8, which the benchmark recomputes. Each b is Ax for a random x. " +
		"The solver is set up beforehand. Best of two runs, in milliseconds."}
	for _, s := range systems {
		for _, M := range []string{pc.TypeJacobi, pc.TypeGAMG} {
			config := jacobiConfig(s.methods()[0])
			config.PC.Type = M
			inTurn, together, failure := b.timeMany(s, config)
			if failure != nil {
				err = errors.Join(err, b.failed(s.Name, failure))
				continue
			}
			b.say("%s, %s: %s of the time", s.Name, M, figure(together/inTurn))
			t.add("system", s.Name, "method", config.Type+", "+M, "eight solves", figure(1e3*inTurn), "together", figure(1e3*together), "ratio", figure(together/inTurn))
		}
	}
	b.show(&t)
	return err
}

func (b *bench) timeMany(s system, config ksp.Config) (inTurn, together float64, err error) {
	A, release, err := s.described(b.queue, b.storage(), config)
	if err != nil {
		return 0, 0, err
	}
	defer release()
	solver, err := ksp.NewWith(A, config)
	if err != nil {
		return 0, 0, err
	}
	defer solver.Close()
	xs, bs := make([]*vec.Vec[float64], 8), make([]*vec.Vec[float64], 8)
	for k := range xs {
		xs[k], bs[k] = A.NewVecs()
		defer xs[k].Close()
		defer bs[k].Close()
		xs[k].SetNoise(k)
		A.Apply(bs[k], xs[k])
	}
	inTurn, together, err = math.Inf(1), math.Inf(1), solver.SetUp(context.Background())
	for run := 0; run < 2 && err == nil; run++ {
		apart, apartErr := b.timed(func() (err error) {
			for k := 0; k < len(xs) && err == nil; k++ {
				_, err = solver.Solve(context.Background(), xs[k], bs[k])
			}
			return err
		})
		shared, sharedErr := b.timed(func() error {
			_, err := solver.SolveMany(context.Background(), xs, bs)
			return err
		})
		inTurn, together, err = min(inTurn, apart), min(together, shared), cmp.Or(apartErr, sharedErr)
	}
	for k := 0; k < len(xs) && err == nil; k++ {
		x, xErr := xs[k].Values()
		rhs, rhsErr := bs[k].Values()
		if err = cmp.Or(xErr, rhsErr); err == nil && !(s.misfit(rhs, x) <= slack*config.RTol) {
			err = fmt.Errorf("right-hand side %d is left with a relative residual of %.3g", k, s.misfit(rhs, x))
		}
	}
	return inTurn, together, err
}
