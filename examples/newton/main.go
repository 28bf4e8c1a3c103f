// Newton solves −∇²u + u³ = f on the unit square, for an f whose solution is known.
//
// The Jacobian is never assembled: it is a shell, and the preconditioner is built from the Laplacian.
//
//	go run . -options_file newton.toml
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
	n := db.IntIn("points", 50, 2, 10_000, "unknowns along each edge")
	h, known, source := 1/float64(n+1), make([]float64, n*n), make([]float64, n*n)
	builder := mat.NewBuilder[float64](q, n*n, n*n)
	for k := range known {
		known[k] = 10 * math.Sin(math.Pi*h*float64(k%n+1)) * math.Sin(math.Pi*h*float64(k/n+1))
		source[k] = 2*math.Pi*math.Pi*known[k] + known[k]*known[k]*known[k]
		builder.Add(k, k, 4/(h*h))
		for _, other := range []int{k - n, k - 1} {
			if other >= 0 && (other == k-n || k%n > 0) {
				builder.Add(k, other, -1/(h*h))
				builder.Add(other, k, -1/(h*h))
			}
		}
	}
	laplacian, err := builder.Assemble(db)
	if err != nil {
		return err
	}
	u, f := laplacian.NewVecs()
	square, residual, update := u.Like(), u.Like(), u.Like()
	jacobian, err := mat.NewShell(q, n*n, n*n, mat.Shell[float64]{VecType: u.Type(), Apply: func(y, x *vec.Vec[float64]) error {
		y.PointwiseMul(square, x)
		laplacian.ApplyScaled(y, vec.Const(1.0), x, vec.Const(3.0)) // y = −∇²x + 3u²x
		return nil
	}})
	if err != nil {
		return err
	}
	solver, err := ksp.New(jacobian, db)
	if err := cmp.Or(err, db.CheckAll(), f.SetValues(source)); err != nil {
		return err
	}
	solver.PC().SetMatrix(laplacian)

	for step, first := 0, 0.0; ; step++ {
		square.PointwiseMul(u, u)
		update.PointwiseMul(square, u)
		laplacian.Residual(residual, u, f)
		residual.AXPY(vec.Const(-1.0), update)
		norm, err := residual.Norm(vec.Two)
		if first = cmp.Or(first, norm); err != nil || step == 30 {
			return cmp.Or(err, errors.New("no convergence in 30 steps"))
		}
		if norm < 1e-10*first {
			break
		}
		result, err := solver.Solve(ctx, update, residual)
		if err != nil {
			return err
		}
		fmt.Printf("step %d: relative residual %.1e, %d iterations\n", step, norm/first, result.Iterations)
		u.AXPY(vec.Const(1.0), update)
	}

	solution, err := u.Values()
	if err != nil {
		return err
	}
	worst := floats.Distance(solution, known, math.Inf(1))
	if fmt.Printf("%d unknowns on %s: the largest error is %.1e\n", n*n, laplacian.Type(), worst); !(worst < 0.005) {
		return errors.New("that is too far from the known solution")
	}
	return nil
}
