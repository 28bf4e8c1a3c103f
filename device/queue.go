package device

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"runtime"
	"slices"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/wire"
	"github.com/tandem-linalg/tandem/log"
	"github.com/tandem-linalg/tandem/options"
)

// A Queue orders work on the host and on one GPU, and owns what that work needs. One that is not
// closed releases that some time after it, and everything made on it, becomes garbage.
type Queue struct {
	largeBytes int // in arrays that are discarded on closing
	spares     spares

	config   Config
	db       *options.DB
	log      *log.Log
	host     *fuse.Host
	profiler *cuda.Profiler
	*resources
	cleanup runtime.Cleanup
	gpuErr  error

	pending     fuse.Pass
	onlyPending []*fuse.Pass // lists it, without allocating
	pendingSide Side
	gate        *fuse.Gate
	recording   *Program
	forecast    forecast
	uses        []fuse.Use
	operands    []Operand

	sums          sums
	parts         *Array[complex128] // of the sums
	trafficAtOpen wire.Traffic

	wrapped     map[*storage]bool // arrays whose host memory is the caller's
	behind      []*storage        // Direct arrays whose caller's memory is stale
	holds, hold int               // depth and serial number of Hold
	epoch       int               // of the programs; see Outdate
	locals      map[reflect.Type]any

	recoveries int
	err        error
	closed     bool
}

// Open returns a queue configured by db, which may be nil. Its Close prints what -help,
// -options_view, -options_left and -log_view ask for.
func Open(db *options.DB) (*Queue, error) { return OpenOn(comm.Self(), db) }

// OpenOn is [Open] for one of a group of processes, over which vectors and matrices can then be spread.
// Those on one machine share out its cores and its GPUs, and only the first prints.
func OpenOn(c comm.Comm, db *options.DB) (*Queue, error) {
	config := Defaults()
	if config.Comm = c; c.Rank() != 0 {
		db.SetLogger(slog.New(slog.DiscardHandler))
	}
	if err := config.FromOptions(db); err != nil {
		return nil, err
	}
	q := New(config)
	q.db = db
	return q, nil
}

// New returns a queue with the given settings.
func New(config Config) *Queue {
	if !config.Launch.valid() {
		panic(fmt.Sprintf("device.New: block size %d is not a multiple of 32 up to 1024", config.Launch.BlockSize))
	}
	if config.Comm.Rank() != 0 {
		config.Log.Silent = true
	}
	pool := par.New(config.threads())
	q := &Queue{
		config: config, log: log.New(config.Log), resources: &resources{pool: pool}, host: fuse.NewHost(pool),
		wrapped: map[*storage]bool{}, locals: map[reflect.Type]any{},
	}
	var err error
	if q.profiler, err = cuda.AttachedProfiler(); err != nil {
		slog.Warn("the profiler will show no ranges", "cause", err)
	}
	q.cleanup = runtime.AddCleanup(q, func(r *resources) { go func() { _ = r.release() }() }, q.resources)
	if q.onlyPending = []*fuse.Pass{&q.pending}; config.Comm.Size() > 1 {
		q.trafficAtOpen = config.Comm.Group().Traffic
	}
	return q
}

// NewOn is [New] with another device in the GPU's place. Tandem's tests use it.
func NewOn(config Config, device accel.Device) *Queue {
	q := New(config)
	q.gpu = newGPU(device)
	return q
}

// Log returns the queue's log, with all work so far in it.
func (q *Queue) Log() *log.Log {
	q.flush()
	return q.log
}

// A Span is an open event of the log, and a range in Nsight.
type Span struct {
	queue *Queue
	span  log.Span
	shown cuda.Range
}

// Begin opens an event that covers the work given until End, even what is still waiting then.
func (q *Queue) Begin(event string) Span {
	if !q.log.Enabled() && q.profiler == nil || q.recording != nil {
		return Span{}
	}
	return Span{q, q.Log().Begin(event), q.profiler.Begin(event)}
}

// End closes the event.
func (s Span) End() {
	if s.queue != nil {
		s.queue.flush()
		s.span.End()
		s.shown.End()
	}
}

// Stage opens a stage of the log that covers the work given until end is called.
func (q *Queue) Stage(name string) (end func()) {
	leave, shown := q.Log().Stage(name), q.profiler.Begin(name)
	return func() {
		q.flush()
		leave()
		shown.End()
	}
}

// Pool returns the workers, for Tandem's own packages.
func (q *Queue) Pool() *par.Pool { return q.pool }

// Threads returns the number of workers on the host.
func (q *Queue) Threads() int { return q.pool.Workers() }

// Err starts the work that is waiting, and returns the failure that has stuck to the queue, if any.
// It does not wait for the GPU.
func (q *Queue) Err() error {
	if q.recording == nil {
		q.flush()
	}
	return q.err
}

// Wait returns when all work so far is done, with the first failure.
func (q *Queue) Wait() error {
	q.mustNotRecord("Wait")
	if q.flush(); q.gpu != nil {
		q.Fail(q.gpu.Wait())
	}
	return q.err
}

// Fail makes err stick to the queue, unless it is nil or there has been a failure already.
func (q *Queue) Fail(err error) {
	if err != nil && q.err == nil {
		if q.flush(); q.err == nil {
			q.err = err
		}
	}
}

// Recover clears the failure, if the device still works. The inputs of the failed work keep their
// values. Its outputs give [ErrInvalid] until they are overwritten. All the queue's processes call it.
func (q *Queue) Recover() error {
	if q.flush(); q.closed {
		return q.err
	}
	if _, _ = q.meet("recovering", nil); q.gpu != nil {
		if err := q.gpu.Wait(); err != nil {
			return err
		}
	}
	if q.err != nil || q.Comm().Size() > 1 {
		q.recoveries++
	}
	q.err = nil
	return nil
}

// Recoveries returns how many failures have been cleared. An object with work arrays of its own
// makes them again when this has grown.
func (q *Queue) Recoveries() int { return q.recoveries }

// Close finishes the work, brings wrapped host arrays up to date, releases everything made on the
// queue and prints the reports that the options ask for. It returns the first failure.
func (q *Queue) Close() error {
	if q.closed {
		return nil
	}
	q.recording, q.sums = nil, sums{}
	err := cmp.Or(q.Wait(), q.leave())
	for s := range q.wrapped {
		err = cmp.Or(err, s.close())
	}
	q.cleanup.Stop()
	err = cmp.Or(err, q.release())
	q.locals, q.closed = map[reflect.Type]any{}, true
	q.err = fault.Errorf("%w: the queue is closed", ErrClosed)
	q.gpuErr = q.err
	if q.config.Log.Silent {
		return err
	}
	return cmp.Or(err, q.log.Close(), q.db.Report(cmp.Or[io.Writer](q.config.Log.Output, os.Stdout)))
}

// Hold promises that, until release is called, nothing outside Tandem writes to wrapped arrays.
// A solve holds its queue, so that it copies a wrapped matrix once.
func (q *Queue) Hold() (release func()) {
	if q.holds++; q.holds == 1 {
		q.hold++
	}
	return func() {
		if q.holds == 1 && q.recording == nil {
			q.flush()
		}
		q.holds--
		q.writeBack()
	}
}

// writeBack brings Direct memory up to date before its owner runs again, and may write to it.
func (q *Queue) writeBack() {
	if q.holds > 0 || len(q.behind) == 0 {
		return
	}
	q.behind = slices.DeleteFunc(q.behind, func(s *storage) bool {
		if s.writers == 0 && !s.closed && !s.invalid {
			if err := s.transition(s.callers, read, "WriteBack"); q.err == nil {
				q.err = err
			}
		}
		return s.writers == 0
	})
}

// Local returns the queue's one value of type V, made by create on first use. If it is an
// [io.Closer], it is closed with the queue, under the CUDA context if there is one.
// This is where packages keep what would otherwise be
// global, such as tables of types and handles of libraries.
func Local[V any](q *Queue, create func() (V, error)) (V, error) {
	if value, ok := q.locals[reflect.TypeFor[V]()]; ok {
		return value.(V), nil
	}
	value, err := create()
	if err == nil {
		q.locals[reflect.TypeFor[V]()] = value
		if closer, ok := any(value).(io.Closer); ok {
			q.closers = append(q.closers, closer)
		}
	}
	return value, err
}
