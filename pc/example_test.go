package pc_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func ExampleShell() {
	err := tandem.Run(context.Background(), strings.Fields("-ksp_type cg -pc_type shell"), func(ctx context.Context, q *device.Queue, db *options.DB) error {
		A, err := mat.FromCSR(q, mat.Tridiagonal([]float64{-1, -1}, []float64{2, 2, 2}, []float64{-1, -1}), db)
		if err != nil {
			return err
		}
		solver, err := ksp.New(A, db)
		if err != nil {
			return err
		}
		solver.PC().SetShell(pc.Shell[float64]{Apply: func(z, r *vec.Vec[float64]) error {
			z.SetScaled(vec.Const(0.5), r) // the inverse of the diagonal
			return nil
		}})
		x, b := A.NewVecs()
		b.Set(vec.Const(1.0))
		result, err := solver.Solve(ctx, x, b)
		fmt.Println(result.Reason.Converged())
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// true
}
