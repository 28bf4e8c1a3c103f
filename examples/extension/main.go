// Extension finds the temperature along a cooling fin, u″ = m²u, with a type of matrix and a
// preconditioner of its own. It is a module of its own, and the options choose them like built-in ones.
//
//	go run . -options_file extension.toml
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
)

func main() { tandem.Main(simulate) }

const m = 20

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	mat.Register(q, "tridiag", newTridiagonal(device.CPU))
	mat.Register(q, "tridiagcuda", newTridiagonal(device.GPU))
	terms := db.IntIn("pc_neumann_terms", 4, 1, 100, "terms of the series")
	pc.Register(q, "neumann", func(pc.Config) pc.Ops[float64] { return &neumann{terms: terms} })

	n := db.IntIn("points", 100, 2, 1e7, "unknown temperatures")
	h := 1 / float64(n+1)
	beside := slices.Repeat([]float64{-1}, n-1)
	A, err := mat.FromCSR(q, mat.Tridiagonal(beside, slices.Repeat([]float64{2 + m*m*h*h}, n), beside), db)
	if err != nil {
		return err
	}
	u, b := A.NewVecs()
	solver, err := ksp.New(A, db)
	if err := cmp.Or(err, db.CheckAll(), b.Update(func(b []float64) { b[0] = 1 })); err != nil { // the root is at 1, the tip at 0
		return err
	}
	result, err := solver.Solve(ctx, u, b)
	var worst float64
	if err := cmp.Or(err, u.Read(func(u []float64) {
		for i := range u {
			worst = max(worst, math.Abs(u[i]-math.Sinh(m*(1-h*float64(i+1)))/math.Sinh(m)))
		}
	})); err != nil {
		return err
	}
	if fmt.Printf("%s on %s: %v\nlargest error: %.1e\n", solver.PC().Type(), A.Type(), result, worst); !(worst < m*m*h*h/20) {
		return errors.New("that is more than the differences explain")
	}
	return nil
}
