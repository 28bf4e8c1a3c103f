package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

const solveHelp = `usage: tandem solve [-f FILE | -problem KIND:N] [-rhs FILE] [-x0 FILE] [-o FILE] [-scalar_type T]
                    [-repartition] [-repeat N] [-json] [options]

Solves Ax = b until the recomputed residual meets the tolerance. Every option can also come from
TANDEM_OPTIONS, or from -options_file FILE in TOML or in PETSc's form.

examples:
  tandem solve                                              # a built-in problem, on the GPU if there is one
  tandem solve -problem elasticity:20 -ksp_type cg -ksp_view
  tandem solve -f A.mtx -rhs b.mtx -o x.mtx -ksp_rtol 1e-10
  tandem solve -f A.petsc -mat_type csrcusparse -device_strict -log_view
  tandem solve -options_file solver.toml -repeat 3 -json
  mpiexec -n 4 tandem solve -problem diffusion7:200 -log_view

exit status: 0 solved, 1 not solved, 2 bad input or options, 3 the environment (no GPU, no MPI, no memory)

`

func solve(ctx context.Context, world comm.Comm, args []string, stdout, stderr io.Writer) error {
	var r request
	var kind num.Kind
	if err := world.Group().Scope(func() error { // a file may be missing on one machine alone
		db, err := options.Parse(args)
		if err != nil {
			return err
		}
		db.SetLogger(slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{ReplaceAttr: dropTime})))
		if r, err = declare(db); db.HelpWanted() {
			fmt.Fprint(stdout, solveHelp)
			return db.WriteHelp(stdout)
		}
		if err := cmp.Or(err, r.checkFiles(world)); err != nil {
			return err
		}
		kind, err = r.kind()
		return err
	}); err != nil || r.db.HelpWanted() {
		return err
	}

	views := r.views(stdout, stderr)
	r.device.Log.Output, r.device.Comm = views, world
	q := device.New(r.device)
	result, err := instance(kind, solveAs[float32], solveAs[float64], solveAs[complex64], solveAs[complex128])(ctx, q, r, views)
	if !leavesIterate(err) {
		_ = q.Close() // it can only repeat the failure
		return err
	}
	return cmp.Or(writing("the result", result.write(stdout, r.json)), writing("the log", q.Close()), writing("the options", r.db.Report(views)), err)
}

func dropTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

// leavesIterate reports whether a solve that ended with err has a result and an x.
func leavesIterate(err error) bool { return err == nil || errors.Is(err, ksp.ErrNotConverged) }

// A job is a system with the settings to solve it.
type job[T num.Number] struct {
	system[T]
	queue       *device.Queue
	storage     mat.Config
	method      ksp.Config
	repartition bool
}

// solveAs carries out a request in one scalar type.
func solveAs[T num.Number](ctx context.Context, q *device.Queue, r request, views io.Writer) (report, error) {
	j, err := newJob[T](q, r, views)
	if err != nil {
		return report{}, err
	}
	start := time.Now()
	if j.system, err = load[T](q.Comm(), r, max(j.storage.BlockSize, 1)); err != nil {
		return report{}, err
	}
	reading := time.Since(start)
	// A batch takes its block size for something else.
	if j.storage.Type != mat.TypeBatchCSR && j.storage.Type != mat.TypeBatchCSRCUDA {
		j.storage.BlockSize = cmp.Or(j.storage.BlockSize, j.blockSize)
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
		return best, fault.Errorf("%s: %w", j.name, err)
	}

	best.LoadSeconds += reading.Seconds()
	if j.manufactured {
		distance, failure := j.relativeError(x)
		best.RelativeError, err = new(number(distance)), cmp.Or(failure, err)
	}
	if r.output != "" && best.Reason != ksp.PreconditionerFailed.String() {
		err = cmp.Or(writing(r.output, matio.WriteVectorOn(q.Comm(), r.output, x)), err)
	}
	return best, err
}

// newJob returns a job that still lacks its system.
func newJob[T num.Number](q *device.Queue, r request, views io.Writer) (*job[T], error) {
	storage, storageErr := mat.Configure[T](q, r.db)
	method, methodErr := ksp.Configure[T](q, r.db)
	if err := cmp.Or(storageErr, methodErr); err != nil {
		return nil, err
	}
	method.Output = views
	method.NonzeroGuess = method.NonzeroGuess || r.x0 != ""

	// An empty matrix of the same type shows a missing GPU now, and not after a long load.
	none := vec.EvenLayout(q.Comm(), 0, 1)
	empty, err := mat.FromRows(q, none, none, mat.CSR[T]{RowStart: []int32{0}}, 0, storage)
	if err == nil {
		err = empty.Close()
	}
	return &job[T]{queue: q, storage: storage, method: method, repartition: r.repartition && none.IsSpread()}, err
}
