package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

type stopwatch struct {
	queue *device.Queue
	start time.Time
}

// lap returns the seconds since the last lap, once the device and the other processes have caught up.
func (w *stopwatch) lap() float64 {
	_ = w.queue.Wait() // a failure sticks to the queue, and the next call returns it
	seconds := []float64{time.Since(w.start).Seconds()}
	_ = w.queue.Comm().Max(seconds)
	w.start = time.Now()
	return seconds[0]
}

// withMatrix lends f the matrix that takes over the arrays a, with all that the system knows of it.
func (j *job[T]) withMatrix(a mat.CSR[T], f func(A *mat.Mat[T]) error) error {
	A, err := mat.FromRows(j.queue, j.Rows, j.Cols, a, j.first, j.storage)
	if err != nil {
		return err
	}
	defer A.Close()
	if j.coordinates != nil {
		modes, err := mat.RigidBodyModes(A, j.blockSize, j.coordinates)
		if err != nil {
			return err
		}
		defer modes.Close()
		A.SetNearNullSpace(modes)
	}
	release, err := gallery.SetFields(A, j.fields)
	if err != nil {
		return err
	}
	defer release()
	return f(A)
}

// attempt sets up and solves once, from nothing but the arrays a, and returns the last iterate.
func (j *job[T]) attempt(ctx context.Context, a mat.CSR[T]) (r report, iterate []T, err error) {
	watch := &stopwatch{j.queue, time.Now()}
	err = j.withMatrix(a, func(A *mat.Mat[T]) (err error) {
		r, iterate, err = j.attemptWith(ctx, watch, A)
		return err
	})
	return r, iterate, err
}

func (j *job[T]) attemptWith(ctx context.Context, watch *stopwatch, A *mat.Mat[T]) (r report, iterate []T, err error) {
	x, b := A.NewVecs()
	defer device.Close(x.Array(), b.Array())
	if j.manufactured {
		err = A.CheckFinite() // or the solver would blame b
	}
	if j.X0 != nil && j.method.NonzeroGuess {
		err = cmp.Or(err, x.SetValues(j.X0), x.Array().Prefetch(A.Side()))
	}
	if err := cmp.Or(err, b.SetValues(j.B), b.Array().Prefetch(A.Side())); err != nil {
		return r, nil, err
	}
	solve := j.solve
	if j.repartition {
		solve = j.solveRepartitioned
	}
	r, failure := solve(ctx, watch, A, x, b)
	if !leavesIterate(failure) {
		return r, nil, failure
	}
	iterate, err = x.Values()
	return r, iterate, cmp.Or(err, failure)
}

func (j *job[T]) solveRepartitioned(ctx context.Context, watch *stopwatch, A *mat.Mat[T], x, b *vec.Vec[T]) (report, error) {
	moved, err := A.Repartition()
	if err != nil {
		return report{}, err
	}
	defer moved.Close()
	y, c := moved.Mat.NewVecs()
	defer device.Close(y.Array(), c.Array())
	moved.Scatter.Forward(y, x)
	moved.Scatter.Forward(c, b)
	r, err := j.solve(ctx, watch, moved.Mat, y, c)
	moved.Scatter.Reverse(x, y)
	return r, err
}

func (j *job[T]) solve(ctx context.Context, watch *stopwatch, A *mat.Mat[T], x, b *vec.Vec[T]) (report, error) {
	method := j.method
	method.Observer = j.progress.observer(method.RTol)
	solver, err := ksp.NewWith(A, method)
	if err != nil {
		return report{}, err
	}
	defer solver.Close()
	r := describe(j.name, A, j.nonzeros)
	r.LoadSeconds = watch.lap()

	j.progress.begin("setting up")
	_ = solver.SetUp(ctx) // Solve meets the same error, and knows whether it is a result
	r.SetupSeconds = watch.lap()

	before := j.queue.Log().Totals()
	result, err := solver.Solve(ctx, x, b)
	r.SolveSeconds = watch.lap()
	if leavesIterate(err) {
		r.KSPType, r.PCType = solver.Type(), solver.PC().Type()
		r.history = slices.Clone(solver.History())
		r.record(result, j.queue.Log().Totals().Sub(before))
	}
	return r, err
}
