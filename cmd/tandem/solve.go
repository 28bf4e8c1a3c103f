package main

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/matio"
)

const solveHelp = `usage: tandem solve [-f FILE | -problem KIND:N] [-rhs FILE] [-x0 FILE] [-o FILE] [-scalar_type T]
                    [-plot FILE] [-repartition] [-repeat N] [-json] [options]

Solves Ax = b until the recomputed residual meets the tolerance. Every option can also come from
TANDEM_OPTIONS, or from -options_file FILE in TOML or in PETSc's form.

examples:
  tandem solve                                              # a built-in problem, on the GPU if there is one
  tandem solve -problem elasticity:20 -ksp_type cg -ksp_view -plot convergence.png
  tandem solve -f A.mtx -rhs b.mtx -o x.mtx -ksp_rtol 1e-10
  tandem solve -f A.petsc -mat_type csrcusparse -device_strict -log_view
  tandem solve -options_file solver.toml -repeat 3 -json
  mpiexec -n 4 tandem solve -problem diffusion7:200 -log_view

exit status: 0 solved, 1 not solved, 2 bad input or options, 3 the environment (no GPU, no MPI, no memory)

`

func solveUsage() usage {
	return usage{solveHelp, declareSolve, checkSolve, [...]work{solveAs[float32], solveAs[float64], solveAs[complex64], solveAs[complex128]}}
}

func declareSolve(r *request) {
	r.x0 = r.db.String("x0", "", "file with the initial guess; implies -ksp_initial_guess_nonzero")
	r.output = r.db.String("o", "", "file for the solution: .mtx, .mtx.gz or .petsc")
	r.plot = r.db.String("plot", "", "file for a picture of the convergence: .png or .svg")
	r.repeat = r.db.IntIn("repeat", 1, 1, math.MaxInt, "set up and solve this many times from nothing, and report the fastest")
	r.json = r.db.Bool("json", false, "print the result as one JSON object, and all else on standard error")
	r.repartition = r.db.Bool("repartition", false, "under MPI, renumber the unknowns so that the processes share few entries")
}

func checkSolve(r request) (err error) {
	if r.output != "" {
		err = checkMatrixOutput(r.output, r.file, r.rhs)
	}
	if r.plot != "" {
		err = cmp.Or(err, checkOutput(r.plot, []string{".png", ".svg"}, r.file, r.rhs, r.x0))
	}
	return err
}

// leavesIterate reports whether a solve that ended with err has a result and an x.
func leavesIterate(err error) bool { return err == nil || errors.Is(err, ksp.ErrNotConverged) }

func solveAs[T num.Number](ctx context.Context, q *device.Queue, r request) (func() error, error) {
	j, err := newJob[T](ctx, q, r)
	if err != nil {
		return nil, err
	}
	var best report
	var x []T
	for turn := 1; turn <= r.repeat && err == nil; turn++ {
		a := j.A
		if turn < r.repeat { // a matrix takes its arrays over
			a = a.Clone()
		}
		var result report
		if result, x, err = j.attempt(ctx, a); turn == 1 || err != nil || result.seconds() < best.seconds() {
			best = result
		}
	}
	if !leavesIterate(err) {
		return nil, fault.Errorf("%s: %w", j.name, err)
	}

	best.LoadSeconds += j.reading.Seconds()
	if j.manufactured {
		distance, failure := j.relativeError(x)
		best.RelativeError, err = new(number(distance)), cmp.Or(failure, err)
	}
	if r.output != "" && len(best.history) > 0 { // or there is no iterate, and an older file is worth more
		r.progress.begin("writing " + r.output)
		err = cmp.Or(writing(r.output, matio.WriteVectorOn(q.Comm(), r.output, x)), err)
	}
	if r.plot != "" && q.Comm().Rank() == 0 {
		err = cmp.Or(writing(r.plot, best.plot(r.plot)), err)
	}
	return func() error { return best.write(r.stdout, r.json) }, err
}
