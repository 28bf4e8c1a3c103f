package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// stepFlags lists each method with Jacobi, and each preconditioner under one method. PETSc takes the same words.
func stepFlags() (flags []string) {
	for _, method := range []string{"cg", "fcg", "pipecg", "gmres", "fgmres", "lgmres", "gcr", "bicg", "bcgs", "bcgsl", "cgs", "tfqmr", "idr", "lsqr", "richardson",
		"cr -ksp_norm_type preconditioned", "minres -ksp_norm_type preconditioned", "chebyshev -ksp_chebyshev_eigenvalues 0.005,2"} {
		flags = append(flags, "-pc_type jacobi -ksp_type "+method)
	}
	for _, M := range []string{"none", "pbjacobi", "sor", "bjacobi", "asm", "bjacobi -sub_pc_type icc", "composite -pc_composite_pcs jacobi,sor",
		"fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_0_pc_type jacobi -fieldsplit_1_pc_type jacobi"} {
		flags = append(flags, "-ksp_type bcgs -pc_type "+M)
	}
	return flags
}

// stepsTable takes every solver in float64, and cg and gmres in the other types too.
func stepsTable(b *bench) error {
	const iterations = 30
	systems, err := b.load(b.names([]string{"diffusion7:6", "diffusion7:58"}, []string{"diffusion7:6", "diffusion7:112"}))
	bandwidth, bandwidthErr := b.copyBandwidth()
	if err = cmp.Or(err, bandwidthErr); err != nil {
		return err
	}
	t := table{title: "Steps", method: fmt.Sprintf("Set-up and %d iterations from nothing, best of three, in microseconds. The speed-up is of their sum. "+
		"The floor is the time of a copy, at %s GB/s, of the bytes that the log counts for an iteration; data in cache can beat it. "+
		"The peak is of new memory, the matrix's included, in MB.", iterations, figure(bandwidth/1e9))}
	for _, s := range systems {
		var jobs []peerJob
		for _, flags := range stepFlags() {
			jobs = append(jobs, peerJob{s, fmt.Sprintf("%s -ksp_rtol 1e-30 -ksp_max_it %d", flags, iterations)})
		}
		theirs, peerErr := make([]measurement, len(jobs)), error(nil)
		if b.side == device.CPU {
			_, theirs, peerErr = b.runPeer(jobs)
		}
		err = errors.Join(err, peerErr)
		for i, flags := range stepFlags() {
			for kind, time := range [...]func(*bench, peerJob) (timedSteps, error){
				num.Float32: timeSteps[float32], num.Float64: timeSteps[float64], num.Complex64: timeSteps[complex64], num.Complex128: timeSteps[complex128],
			} {
				var their measurement
				if num.Kind(kind) == num.Float64 {
					their = theirs[i]
				} else if flags != "-pc_type jacobi -ksp_type cg" && flags != "-pc_type jacobi -ksp_type gmres" {
					continue
				}
				m, failure := time(b, jobs[i])
				if failure != nil {
					err = errors.Join(err, b.failed(flags, failure))
					continue
				}
				each, theirEach := m.Solve/float64(m.Iterations), their.Solve/float64(their.Iterations)
				floor := float64(m.bytes) / float64(m.Iterations) / bandwidth
				t.add("solver", flags, "system", s.Name, "type", num.Kind(kind).String(), "set-up", figure(1e6*m.Setup), "an iteration", figure(1e6*each),
					"PETSc's set-up", figure(1e6*their.Setup), "its iteration", figure(1e6*theirEach),
					"speed-up", figure((their.Setup+iterations*theirEach)/(m.Setup+iterations*each)),
					"floor", figure(1e6*floor), "% of floor", figure(100*floor/each), "peak", count(max(0, m.peak)/1e6))
			}
		}
	}
	b.show(&t)
	return err
}

type timedSteps struct {
	measurement
	bytes int64 // that the solve reads and writes
	peak  int
}

func timeSteps[T vec.Number](b *bench, job peerJob) (best timedSteps, err error) {
	db, err := options.ParseString(job.options)
	if err != nil {
		return best, err
	}
	for run := 0; run <= runs && err == nil; run++ {
		var m measurement
		if m, err = stepOnce[T](b, job.system, db); run <= 1 || m.total() < best.total() {
			best.measurement = m
		}
	}
	if err != nil {
		return best, err
	}
	// Logging slows a queue, and memory kept from the runs above would hide the peak.
	logged := *b
	logged.queue = device.New(b.config)
	logged.queue.Log().Enable()
	best.peak, err = logged.peakOf(func() error { return errorOf(stepOnce[T](&logged, job.system, db)) })
	best.bytes = logged.queue.Log().Report().Event("KSPSolve").Bytes
	return best, cmp.Or(err, logged.queue.Close())
}

func stepOnce[T vec.Number](b *bench, s system, db *options.DB) (m measurement, err error) {
	A, err := matrixAs[T](b, s)
	if err != nil {
		return m, err
	}
	defer A.Close()
	solver, err := ksp.New(A, db)
	if err != nil {
		return m, err
	}
	defer solver.Close()
	x, rhs := A.NewVecs()
	defer device.Close(x.Array(), rhs.Array())
	rhs.SetNoise(1)
	var solveErr error
	m.Setup, err = b.timeSetUp(solver)
	m.Solve, solveErr = b.timed(func() error {
		result, err := solver.Solve(context.Background(), x, rhs)
		if m.Iterations = result.Iterations; errors.Is(err, ksp.ErrNotConverged) {
			return nil
		}
		return err
	})
	return m, cmp.Or(err, solveErr)
}
