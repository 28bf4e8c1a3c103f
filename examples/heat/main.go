// Heat follows the temperature of a square plate whose edges are held at 0, while its conductivity rises.
//
// The matrix is refilled at every step, the preconditioner is kept, and on a GPU no vector or matrix crosses the bus.
//
//	go run . -options_file heat.toml
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func main() { tandem.Main(simulate) }

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	p := plate{n: db.IntIn("points", 50, 1, 10_000, "unknown temperatures along each edge")}
	steps := db.IntIn("steps", 20, 1, math.MaxInt, "steps in time")
	picture := db.String("picture", "", "PNG file for the last temperature")
	config, err := mat.Configure[float64](q, db)
	if err != nil {
		return err
	}
	rows, cols, conduction := p.stencil()
	A, refill, err := mat.FromCoordinates[float64](q, p.n*p.n, p.n*p.n, rows, cols, config)
	if err != nil {
		return err
	}
	solver, err := ksp.New(A, db)
	if err := cmp.Or(err, db.CheckAll()); err != nil {
		return err
	}
	temperature, middle := A.NewVecs()
	unit := vec.NewOn[float64](q, vec.SelfLayout(len(rows)), A.Side()) // the entries for a conductivity of 1
	entries := unit.Like()
	if err := cmp.Or(unit.SetValues(conduction), temperature.SetValues(p.exact(0))); err != nil {
		return err
	}

	copied := func() int64 {
		vectors, values := q.Log().Copied("vector"), q.Log().Copied("matrix values")
		return vectors.BytesToDevice + vectors.BytesToHost + values.BytesToDevice + values.BytesToHost
	}
	dt, iterations, afterFirst := duration/float64(steps), 0, int64(0)
	for step := range steps {
		// The implicit midpoint rule: (I + dt/2·K)·middle = temperature.
		entries.SetScaled(vec.Const(dt/2*conductivity((float64(step)+0.5)*dt)), unit)
		if err := cmp.Or(refill.Set(entries), A.Shift(1)); err != nil {
			return err
		}
		result, err := solver.Solve(ctx, middle, temperature)
		if err != nil {
			return err
		}
		temperature.AXPBY(vec.Const(2.0), middle, vec.Const(-1.0))
		if iterations += result.Iterations; step == 0 {
			afterFirst = copied()
		}
	}
	moved := copied() - afterFirst

	field, err := temperature.Values()
	if err != nil {
		return err
	}
	worst := floats.Distance(field, p.exact(duration), math.Inf(1))
	fmt.Printf("%d steps on %s: %d iterations, %d set-up of %s, %d bytes copied after the first step\nlargest error in the temperature: %.1e\n",
		steps, A.Type(), iterations, solver.PC().SetUps(), solver.PC().Type(), moved, worst)
	if !(worst < 2e-3) || moved > 0 {
		return errors.New("the check has failed")
	}
	if picture == "" {
		return nil
	}
	return p.draw(picture, field)
}
