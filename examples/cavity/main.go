// Cavity finds the steady flow in a box under a moving lid, at a Reynolds number of 100, and checks it
// against the centre-line velocities of Ghia, Ghia and Shin (J. Comput. Phys. 48, 1982).
//
// Each step solves for the velocity and then for the pressure, with solvers under two prefixes.
//
//	go run . -options_file cavity.toml
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func main() { tandem.Main(simulate) }

const viscosity, dt, duration = 0.01, 0.02, 16

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	g := newGrid(2 * (db.IntIn("cells", 32, 4, 1000, "cells along each side") / 2))
	momentum, momentumErr := g.momentum(q).Assemble(db)
	divergence, divergenceErr := g.divergence(q).Assemble(db)
	if err := cmp.Or(momentumErr, divergenceErr); err != nil {
		return err
	}
	product, err := mat.NewProduct(divergence, divergence.T())
	if err != nil {
		return err
	}
	laplacian := product.Mat()
	constants, err := mat.ConstantNullSpace(laplacian) // the walls leave the level of the pressure free
	if err != nil {
		return err
	}
	laplacian.SetNullSpace(constants)
	velocitySolver, velocityErr := ksp.New(momentum, db.Sub("velocity_"))
	pressureSolver, pressureErr := ksp.New(laplacian, db.Sub("pressure_"))
	if err := cmp.Or(velocityErr, pressureErr, db.CheckAll()); err != nil {
		return err
	}

	velocity, force := momentum.NewVecs()
	pressure, source := laplacian.NewVecs()
	change := pressure.Like()
	var iterations [2]int
	for range int(duration / dt) {
		now, err := velocity.Values()
		if err := cmp.Or(err, force.Overwrite(func(f []float64) { g.explicitTerms(f, now) })); err != nil {
			return err
		}
		divergence.T().ApplyAdd(force, pressure, force) // the gradient is minus the transposed divergence
		predicted, err := velocitySolver.Solve(ctx, velocity, force)
		if err != nil {
			return err
		}
		divergence.ApplyScaled(source, vec.Const(-1/dt), velocity, vec.Const(0.0))
		constants.Remove(source) // it is rounding alone
		projected, err := pressureSolver.Solve(ctx, change, source)
		if err != nil {
			return err
		}
		divergence.T().ApplyScaled(velocity, vec.Const(dt), change, vec.Const(1.0))
		pressure.AXPY(vec.Const(1.0), change)
		iterations = [2]int{iterations[0] + predicted.Iterations, iterations[1] + projected.Iterations}
	}

	final, err := velocity.Values()
	if err != nil {
		return err
	}
	fmt.Printf("%d × %d cells on %s: %d iterations for the velocity, %d for the pressure\n     y        u  published\n", g.n, g.n, momentum.Type(), iterations[0], iterations[1])
	for _, published := range [][2]float64{{0.1016, -0.06434}, {0.2813, -0.15662}, {0.4531, -0.21090}, {0.6172, -0.13641}, {0.8516, 0.23151}, {0.9531, 0.68717}} {
		u := g.onCentreLine(final, published[0])
		if fmt.Printf("%.4f %8.4f %10.4f\n", published[0], u, published[1]); !(math.Abs(u-published[1]) < 0.01) {
			err = errors.New("the velocity is off by more than 1% of the lid's")
		}
	}
	return err
}
