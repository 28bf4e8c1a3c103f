// Poisson solves −∇²u = f in the unit cube, for an f whose solution is known. Under mpiexec each process
// assembles and holds its own rows.
//
//	go build && mpiexec -n 4 ./poisson -options_file poisson.toml
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func main() { tandem.Main(simulate) }

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	n := db.IntIn("points", 20, 1, 10_000, "unknowns along each edge")
	layout, h := vec.EvenLayout(q.Comm(), n*n*n, 1), 1/float64(n+1)
	builder := mat.NewBuilderOn[float64](q, layout, layout)
	var known, source []float64
	for row, end := layout.Range(); row < end; row++ {
		u, curvature := 1.0, 0.0
		for _, stride := range []int{1, n, n * n} {
			place := row / stride % n
			x := h * float64(place+1)
			u, curvature = u*x*(1-x), curvature+2/(x*(1-x))
			if builder.Add(row, row, 2); place > 0 {
				builder.Add(row, row-stride, -1)
				builder.Add(row-stride, row, -1) // that row may be another process's
			}
		}
		known, source = append(known, u), append(source, h*h*curvature*u)
	}
	A, err := builder.Assemble(db)
	if err != nil {
		return err
	}
	u, f := A.NewVecs()
	solver, err := ksp.New(A, db)
	if err := cmp.Or(err, db.CheckAll(), f.SetValues(source)); err != nil {
		return err
	}
	result, err := solver.Solve(ctx, u, f)
	if err := cmp.Or(err, f.SetValues(known)); err != nil {
		return err
	}

	u.AXPY(vec.Const(-1.0), f)
	worst, err := u.Norm(vec.Infinity) // over all processes
	if q.Comm().Rank() == 0 {
		fmt.Printf("%d unknowns in %d parts on %s: %v\nlargest error: %.1e\n", layout.Global(), q.Comm().Size(), A.Type(), result, worst)
	}
	if err == nil && !(worst < 1e-8) { // the differences are exact for this u
		return errors.New("that is more than the tolerance explains")
	}
	return err
}
