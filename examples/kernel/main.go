// Kernel follows a front of Fisher's equation, ∂u/∂t = ∂²u/∂x² + u(1 − u), and checks it against the
// exact travelling wave.
//
// Tandem takes the diffusion. The growth is a CUDA kernel of our own, which works on Tandem's vector where it is.
//
//	go run . -options_file kernel.toml
package main

import (
	"cmp"
	"context"
	_ "embed"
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

//go:embed grow.cu
var source string

// grow lets u grow for a time. The queue runs the form for u's side, in order with its own work.
func grow(u *vec.Vec[float64], time float64) {
	values, factor := u.Array(), math.Exp(time)
	u.Queue().Run(device.Task{
		Event: "Grow", Side: u.Side(), Operands: []device.Operand{values.InOut()},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[float64](source, "grow"), values.Len(), device.Int(values.Len()), device.Value(factor), values)
		},
		Host: func(h device.Host) error {
			u := values.On(h)
			for i := range u {
				u[i] *= factor / (1 + (factor-1)*u[i])
			}
			return nil
		},
	})
}

const width, duration = 100, 5

// wave is the solution of Ablowitz and Zeppetella at the centres of n cells.
func wave(n int, t float64) []float64 {
	u := make([]float64, n)
	for i := range u {
		x := width * ((float64(i)+0.5)/float64(n) - 0.5)
		u[i] = math.Pow(1+math.Exp(x/math.Sqrt(6)-5*t/6), -2)
	}
	return u
}

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	n := db.IntIn("cells", 1000, 2, 1e8, "cells")
	steps := db.IntIn("steps", 100, 1, math.MaxInt, "steps in time")
	dt, h := duration/float64(steps), width/float64(n)
	builder, w := mat.NewBuilder[float64](q, n, n), dt/2/(h*h)
	for i := range n - 1 {
		builder.AddBlock([]int{i, i + 1}, []int{i, i + 1}, []float64{w, -w, -w, w})
	}
	A, err := builder.Assemble(db)
	if err != nil {
		return err
	}
	u, middle := A.NewVecs()
	solver, err := ksp.New(A, db)
	if err := cmp.Or(err, db.CheckAll(), A.Shift(1), u.SetValues(wave(n, 0))); err != nil {
		return err
	}
	for range steps { // Strang's splitting
		grow(u, dt/2)
		if _, err := solver.Solve(ctx, middle, u); err != nil {
			return err
		}
		u.AXPBY(vec.Const(2.0), middle, vec.Const(-1.0))
		grow(u, dt/2)
	}

	front, err := u.Values()
	if err != nil {
		return err
	}
	worst := floats.Distance(front, wave(n, duration), math.Inf(1))
	if fmt.Printf("%d cells on %s, %d steps: the largest error is %.1e\n", n, A.Type(), steps, worst); !(worst < 1e-3) {
		return errors.New("the front is not where it should be")
	}
	return nil
}
