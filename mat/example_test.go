package mat_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// Element matrices that overlap are summed.
func ExampleBuilder() {
	err := tandem.Run(context.Background(), strings.Fields("-mat_type csr"), func(_ context.Context, q *device.Queue, db *options.DB) error {
		builder := mat.NewBuilder[float64](q, 3, 3)
		for _, nodes := range [][]int{{0, 1}, {1, 2}} {
			builder.AddBlock(nodes, nodes, []float64{1, -1, -1, 1})
		}
		A, err := builder.Assemble(db)
		if err != nil {
			return err
		}
		a, err := A.ToCSR()
		fmt.Println(A.Type(), a.Values)
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// csr [1 -1 -1 2 -1 -1 1]
}

func ExampleMat_Factor() {
	err := tandem.Run(context.Background(), strings.Fields("-mat_type seqdense"), func(_ context.Context, q *device.Queue, db *options.DB) error {
		A, err := mat.FromCSR(q, mat.Tridiagonal([]float64{-1, -1}, []float64{2, 2, 2}, []float64{-1, -1}), db)
		if err != nil {
			return err
		}
		F, err := A.Factor(mat.Cholesky)
		if err != nil {
			return err
		}
		x, b := A.NewVecs()
		b.Set(vec.Const(1.0))
		return cmp.Or(F.Solve(x, b), x.Read(func(x []float64) { fmt.Printf("%.2f\n", x) }))
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// [1.50 2.00 1.50]
}
