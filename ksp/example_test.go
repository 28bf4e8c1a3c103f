package ksp_test

import (
	"cmp"
	"context"
	"errors"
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

func Example() {
	err := tandem.Run(context.Background(), strings.Fields("-heat_ksp_type cg -heat_pc_type jacobi"), func(ctx context.Context, q *device.Queue, db *options.DB) error {
		A, err := mat.FromCSR(q, mat.Tridiagonal([]float64{-1, -1}, []float64{2, 2, 2}, []float64{-1, -1}), db)
		if err != nil {
			return err
		}
		solver, err := ksp.New(A, db.Sub("heat_"))
		if err != nil {
			return err
		}
		x, b := A.NewVecs()
		b.Set(vec.Const(1.0))
		result, err := solver.Solve(ctx, x, b)
		fmt.Println(result.Iterations, "iterations")
		return cmp.Or(err, x.Read(func(x []float64) { fmt.Printf("%.2f\n", x) }))
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 2 iterations
	// [1.50 2.00 1.50]
}

// A solve that misses its tolerance is an error with a reason.
func ExampleNewWith() {
	err := tandem.Run(context.Background(), nil, func(ctx context.Context, q *device.Queue, db *options.DB) error {
		A, err := mat.FromCSR(q, mat.Tridiagonal([]float64{-1, -1}, []float64{2, 2, 2}, []float64{-1, -1}), db)
		if err != nil {
			return err
		}
		config := ksp.Defaults[float64]()
		config.Type, config.PC.Type, config.MaxIterations = ksp.TypeCG, pc.TypeNone, 1
		solver, err := ksp.NewWith(A, config)
		if err != nil {
			return err
		}
		x, b := A.NewVecs()
		b.Set(vec.Const(1.0))
		result, err := solver.Solve(ctx, x, b)
		fmt.Println(result.Reason, errors.Is(err, ksp.ErrNotConverged))
		return nil
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// DIVERGED_ITS true
}
