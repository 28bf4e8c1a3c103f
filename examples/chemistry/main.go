// Chemistry integrates the stiff reactions 2A → B → C in many cells, each at its own temperature, and
// checks them against their closed form.
//
// The cells' Jacobians are the blocks of one batch, and a Rosenbrock method solves with I − γhJ.
//
//	go run . -options_file chemistry.toml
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

const (
	species  = 3
	fastRate = 1e7 // of B → C
	duration = 1
	gamma    = 1 + 1/math.Sqrt2
)

// slowRate is that of 2A → B in a cell.
func slowRate(cell, cells int) float64 { return math.Exp(2 * float64(cell) / float64(cells)) }

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	cells := db.IntIn("cells", 100, 1, 1e8, "cells")
	steps := db.IntIn("steps", 100, 1, math.MaxInt, "steps in time")
	db.SetDefault("mat_type", mat.TypeBatchCSR)
	db.SetDefault("mat_block_size", fmt.Sprint(species))
	config, err := mat.Configure[float64](q, db)
	if err != nil {
		return err
	}
	var rows, cols []int
	state := make([]float64, species*cells)
	for a := 0; a < len(state); a += species {
		rows, cols, state[a] = append(rows, a, a+1, a+1, a+2), append(cols, a, a, a+1, a+1), 1
	}
	J, refill, err := mat.FromCoordinates[float64](q, len(state), len(state), rows, cols, config)
	if err != nil {
		return err
	}
	solver, err := ksp.NewBatch(J, db)
	if err := cmp.Or(err, db.CheckAll()); err != nil {
		return err
	}

	y, rate := J.NewVecs()
	trial, first, second := y.Like(), y.Like(), y.Like()
	// stage solves (I − γhJ)·slope = rate(at) − 2·earlier.
	stage := func(slope, at, earlier *vec.Vec[float64]) error {
		values, err := at.Values()
		if err := cmp.Or(err, rate.Overwrite(func(r []float64) { react(r, values) })); err != nil {
			return err
		}
		if earlier != nil {
			rate.AXPY(vec.Const(-2.0), earlier)
		}
		_, err = solver.Solve(ctx, slope, rate)
		return err
	}
	h := duration / float64(steps)
	err = y.SetValues(state)
	for step := 0; step < steps && err == nil; step++ { // ROS2 (Verwer, Spee, Blom and Hundsdorfer, 1999)
		if err = cmp.Or(refill.SetValues(jacobian(state)), J.ScaleShift(-gamma*h, 1), stage(first, y, nil)); err != nil {
			break
		}
		trial.WAXPY(vec.Const(h), first, y)
		if err = stage(second, trial, first); err != nil {
			break
		}
		y.AXPY(vec.Const(1.5*h), first)
		y.AXPY(vec.Const(0.5*h), second)
		state, err = y.Values()
	}
	if err != nil {
		return err
	}

	var worst float64
	for cell := range cells {
		k := slowRate(cell, cells)
		a := 1 / (1 + 2*k*duration)
		b := k * a * a / fastRate // B goes as fast as it comes
		for s, exact := range []float64{a, b, (1-a)/2 - b} {
			worst = max(worst, math.Abs(state[species*cell+s]/exact-1))
		}
	}
	if fmt.Printf("%d cells on %s, %d steps\nlargest relative error: %.1e\n", cells, J.Type(), steps, worst); !(worst < 0.02) {
		return errors.New("that is more than 2%")
	}
	return nil
}

func react(rate, y []float64) {
	for a := 0; a < len(y); a += species {
		slow, fast := slowRate(a/species, len(y)/species)*y[a]*y[a], fastRate*y[a+1]
		rate[a], rate[a+1], rate[a+2] = -2*slow, slow-fast, fast
	}
}

// jacobian returns the entries in the order of the coordinates.
func jacobian(y []float64) (entries []float64) {
	for a := 0; a < len(y); a += species {
		slow := 2 * slowRate(a/species, len(y)/species) * y[a]
		entries = append(entries, -2*slow, slow, -fastRate, fastRate)
	}
	return entries
}
