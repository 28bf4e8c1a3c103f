package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
)

const tuneHelp = `usage: tandem tune [-f FILE | -problem KIND:N] [-rhs FILE] -o OPTIONS.toml [-budget SECONDS] [options]

Races solvers that suit the system, on the host and on the GPU, and writes the options of the one
whose set-up and solve are the fastest. The tolerances and -mat_type that you give hold for all.

examples:
  tandem tune -f A.mtx -o solver.toml
  tandem tune -problem elasticity:20 -o solver.toml -budget 10 -ksp_rtol 1e-6 -mat_type csr
  tandem solve -f A.mtx -options_file solver.toml

`

const (
	// A rival must beat the default by this part of its time, which noise seldom does.
	leastGain = 0.1
	// compiling is what a first run on the GPU is allowed for its kernels.
	compiling = 3 * time.Second
	rematches = 5
)

func tuneUsage() usage {
	return usage{tuneHelp, declareTune, checkTune, [...]work{tuneAs[float32], tuneAs[float64], tuneAs[complex64], tuneAs[complex128]}}
}

func declareTune(r *request) {
	r.output = r.db.String("o", "", "file for the winner's options: .toml")
	r.budget = r.db.FloatIn("budget", 30, 0, 1e6, "seconds for the race, after one solve by the default")
	for _, name := range []string{"ksp_type", "pc_type"} {
		if r.db.Has(name) {
			_ = r.db.Invalid(name, "tune chooses it") // CheckAll reports it
		}
	}
}

func checkTune(r request) error {
	if r.output == "" {
		return fault.Errorf("tune needs a file for the options, as in -o solver.toml")
	}
	return checkOutput(r.output, []string{".toml"}, r.file, r.rhs)
}

// An entrant is a configuration and its best time so far.
type entrant struct {
	options string
	seconds float64
	failure string // why it has no time
}

// A race times entrants on one system, until its deadline.
type race[T num.Number] struct {
	*job[T]
	deadline time.Time
}

func tuneAs[T num.Number](ctx context.Context, q *device.Queue, r request) (func() error, error) {
	if q.Comm().Size() > 1 {
		return nil, fault.Errorf("tune times one process: run it without a launcher")
	}
	j, err := newJob[T](ctx, q, r)
	if err != nil {
		return nil, err
	}
	r.progress.within("the default: ")
	standard, _, err := j.attempt(ctx, j.A.Clone())
	if !leavesIterate(err) {
		return nil, fault.Errorf("%s: %w", j.name, err)
	}
	// What auto has come to is never slower than auto, which may have tried others first.
	entrants := []*entrant{{options: standard.solver(), seconds: standard.seconds()}}
	if err != nil {
		entrants[0].seconds, entrants[0].failure = math.Inf(1), standard.Reason
	}
	race := race[T]{j, time.Now().Add(time.Duration(r.budget * float64(time.Second)))}
	rivals, err := race.rivals(standard, !r.db.Has("mat_type"))
	if err != nil {
		return nil, err
	}
	entrants = append(entrants, rivals...)
	winner := race.run(ctx, entrants)
	if err := cmp.Or(ctx.Err(), q.Err()); err != nil {
		return nil, fault.Errorf("%s was not written: %w", r.output, err)
	}
	if err = fault.Errorf("%w: no solver that was tried solves %s", ksp.ErrNotConverged, j.name); winner.failure == "" {
		err = writing(r.output, winner.save(r, j.name))
	}
	return func() error { return writeStandings(r, entrants, winner) }, err
}

// rivals lists the solvers that suit the matrix, the likeliest first, on each side that may be chosen.
func (r race[T]) rivals(standard report, anySide bool) (rivals []*entrant, err error) {
	var hermitian bool
	err = r.withMatrix(r.A.Clone(), func(A *mat.Mat[T]) (err error) {
		hermitian, err = A.IsHermitian(1e4 * num.KindOf[T]().Epsilon())
		return err
	})
	solvers := []string{"bcgs jacobi", "bcgs gamg", "bcgs ilu", "preonly lu", "gmres ilu", "gmres gamg", "bcgs ilu -pc_factor_levels 1", "idrs jacobi",
		"gmres ilu -pc_factor_mat_ordering_type rcm", "bcgs sor", "preonly lu -pc_factor_mat_ordering_type nd", "gmres jacobi"}
	if r.A.Rows != r.A.Cols {
		solvers = []string{"preonly qr", "lsmr jacobi", "lsmr none", "lsqr jacobi", "lsmr icc"}
	} else if hermitian {
		solvers = []string{"cg jacobi", "cg gamg", "preonly cholesky", "cg icc", "cg none", "cg fsai", "cg gamg -pc_gamg_type classical", "cg icc -pc_factor_levels 1",
			"cg sor", "preonly cholesky -pc_factor_mat_ordering_type nd", "minres jacobi -pc_jacobi_abs", "preonly lu"}
	}
	sides := []string{""}
	if anySide && r.queue.OpenGPU() == nil {
		sides = append(sides, " -mat_type "+map[bool]string{true: mat.TypeCSRCuSPARSE, false: mat.TypeCSR}[standard.MatType == mat.TypeCSR])
	}
	for _, solver := range solvers {
		method, preconditioner, _ := strings.Cut(solver, " ")
		for _, side := range sides {
			if options := fmt.Sprintf("-ksp_type %s -pc_type %s%s", method, preconditioner, side); options != standard.solver() {
				rivals = append(rivals, &entrant{options, math.Inf(1), "out of time"})
			}
		}
	}
	return rivals, err
}

// run gives each entrant a turn, and then has the best meet the first again and again.
func (r race[T]) run(ctx context.Context, entrants []*entrant) *entrant {
	standard, best := entrants[0], entrants[0]
	for k, e := range entrants {
		r.progress.within(fmt.Sprintf("%d of %d: ", k+1, len(entrants)))
		limit := 2*best.seconds + 0.01
		if r.queue.OpenGPU() == nil {
			r.time(ctx, e, limit+compiling.Seconds())
		}
		if r.time(ctx, e, limit); e.seconds < limit {
			r.time(ctx, e, limit)
		}
		if e.seconds < best.seconds {
			best = e
		}
	}
	r.progress.within("the final: ")
	for k := 0; k < rematches && best != standard; k++ {
		r.time(ctx, standard, math.Inf(1))
		r.time(ctx, best, math.Inf(1))
	}
	if best.seconds > (1-leastGain)*standard.seconds {
		return standard
	}
	return best
}

// time runs e once, for at most that many seconds.
func (r race[T]) time(ctx context.Context, e *entrant, limit float64) {
	if limit = min(limit, time.Until(r.deadline).Seconds()); limit <= 0 {
		return
	}
	j, err := r.configured(e.options)
	var result report
	if err == nil {
		a := j.A.Clone()
		ctx, cancel := context.WithTimeout(ctx, time.Duration(limit*float64(time.Second)))
		defer cancel()
		result, _, err = j.attempt(ctx, a)
	}
	switch {
	case err == nil && result.Converged:
		e.seconds, e.failure = min(e.seconds, result.seconds()), ""
	case e.failure == "": // it has a time
	case result.Reason == ksp.Cancelled.String():
		e.failure = "too slow"
	default:
		e.failure = cmp.Or(result.Reason, "refused")
	}
	_ = r.queue.Recover() // a device that has failed shows after the race
}

// configured returns the job with another solver, and the same stopping test.
func (r race[T]) configured(text string) (*job[T], error) {
	j := *r.job
	db, err := options.ParseString(text)
	storage, storageErr := mat.Configure[T](j.queue, db)
	if err = cmp.Or(err, storageErr); db.Has("mat_type") {
		j.storage.Type = storage.Type
	}
	method, methodErr := ksp.Configure[T](j.queue, db)
	j.method.Type, j.method.PC, j.method.Nested = method.Type, method.PC, method.Nested
	if db.Has("ksp_gmres_restart") {
		j.method.Restart = method.Restart
	}
	return &j, cmp.Or(err, methodErr)
}

// save writes the options, with the type of matrix that the race was held to.
func (e *entrant) save(r request, system string) error {
	settings := map[string]string{}
	for _, option := range strings.Split(" "+e.options, " -")[1:] {
		name, value, _ := strings.Cut(option, " ")
		settings[name] = cmp.Or(value, "true")
	}
	if r.db.Has("mat_type") {
		settings["mat_type"] = r.db.String("mat_type", "", "")
	}
	text := bytes.NewBufferString(fmt.Sprintf("# By tandem tune, for %q: %.3g ms.\n", system, 1e3*e.seconds))
	return cmp.Or(toml.NewEncoder(text).Encode(settings), os.WriteFile(r.output, text.Bytes(), 0o666))
}

func writeStandings(r request, entrants []*entrant, winner *entrant) error {
	table, standard := tabwriter.NewWriter(r.stdout, 0, 0, 2, ' ', 0), entrants[0]
	slices.SortStableFunc(entrants, func(a, b *entrant) int { return cmp.Compare(a.seconds, b.seconds) })
	for _, e := range entrants {
		var notes []string
		if e == standard {
			notes = append(notes, "the default")
		}
		if e == winner && e.failure == "" {
			notes = append(notes, "written to "+r.output)
		}
		line := cmp.Or(e.failure, fmt.Sprintf("%.2f ms", 1e3*e.seconds)) + "\t" + e.options
		if notes != nil {
			line += "  ← " + strings.Join(notes, ", ")
		}
		fmt.Fprintln(table, line)
	}
	return table.Flush()
}
