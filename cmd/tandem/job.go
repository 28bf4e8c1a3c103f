package main

import (
	"cmp"
	"context"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A job is a system with the settings to solve it.
type job[T num.Number] struct {
	system[T]
	reading     time.Duration
	queue       *device.Queue
	storage     mat.Config
	method      ksp.Config
	repartition bool
	progress    *progress
}

// newJob checks the settings, and then loads the system.
func newJob[T num.Number](ctx context.Context, q *device.Queue, r request) (*job[T], error) {
	storage, storageErr := mat.Configure[T](q, r.db)
	method, methodErr := ksp.Configure[T](q, r.db)
	if err := cmp.Or(storageErr, methodErr); err != nil {
		return nil, err
	}
	method.Output = r.views()
	method.NonzeroGuess = method.NonzeroGuess || r.x0 != ""

	// An empty matrix of the same type shows a missing GPU now, and not after a long load.
	none := vec.EvenLayout(q.Comm(), 0, 1)
	empty, err := mat.FromRows(q, none, none, mat.CSR[T]{RowStart: []int32{0}}, 0, storage)
	if err == nil {
		err = empty.Close()
	}
	if err != nil {
		return nil, err
	}

	j, start := &job[T]{queue: q, storage: storage, method: method, repartition: r.repartition && none.IsSpread(), progress: r.progress}, time.Now()
	r.progress.begin("loading " + cmp.Or(r.file, r.problem))
	if none.IsSpread() {
		ctx = context.WithoutCancel(ctx) // the others would wait for this one
	}
	if j.system, err = unlessCancelled(ctx, func() (system[T], error) { return load[T](q.Comm(), r, max(storage.BlockSize, 1)) }); err != nil {
		return nil, err
	}
	// A batch takes its block size for something else.
	if j.reading = time.Since(start); storage.Type != mat.TypeBatchCSR && storage.Type != mat.TypeBatchCSRCUDA {
		j.storage.BlockSize = cmp.Or(storage.BlockSize, j.blockSize)
	}
	return j, nil
}

// unlessCancelled leaves slow work that changes nothing to itself, once ctx ends.
func unlessCancelled[V any](ctx context.Context, work func() (V, error)) (none V, _ error) {
	var value V
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, fault.Errorf("interrupted: %w", ctx.Err())
	}
}
