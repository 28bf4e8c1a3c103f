package amg_test

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/pc/amg"
)

// Multigrid is configured as a part of its solver.
func ExampleConfig() {
	err := tandem.Run(context.Background(), nil, func(ctx context.Context, q *device.Queue, db *options.DB) error {
		problem, err := gallery.Generate[float64]("poisson7:16")
		if err != nil {
			return err
		}
		A, err := mat.FromCSR(q, problem.A, db)
		if err != nil {
			return err
		}
		config := ksp.Defaults[float64]()
		config.Type, config.PC.Type, config.PC.GAMG = ksp.TypeCG, pc.TypeGAMG, amg.Config{Cycle: amg.CycleW}
		solver, err := ksp.NewWith(A, config)
		x, b := A.NewVecs()
		if err := cmp.Or(err, b.SetValues(problem.B)); err != nil {
			return err
		}
		result, err := solver.Solve(ctx, x, b)
		fmt.Println("under 20 iterations:", result.Iterations < 20)
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// under 20 iterations: true
}
