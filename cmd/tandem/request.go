package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/options"
)

// defaultProblem is large enough for auto to take a GPU, and quick on the host.
const defaultProblem = "diffusion7:40"

// A request is what the options of a command that takes a system ask for.
type request struct {
	file, problem, rhs, x0, output, plot string
	scalarType                           string // "" follows the files
	repeat                               int
	budget                               float64
	json, repartition                    bool
	device                               device.Config
	db                                   *options.DB

	stdout, stderr io.Writer
	progress       *progress
}

// A usage is how such a command is called.
type usage struct {
	help string
	// declare declares its own options, and check finds what is wrong with its outputs before the work.
	declare func(r *request)
	check   func(r request) error
	// run is in the order of [num.Kind].
	run [4]work
}

// work is a command in one scalar type. last, unless nil, prints the result, which even a failure may have.
type work func(ctx context.Context, q *device.Queue, r request) (last func() error, err error)

func scalarTypes() []string {
	return []string{num.Float32.String(), num.Float64.String(), num.Complex64.String(), num.Complex128.String()}
}

// request declares every option of the command, and returns the faults among them. It reads no
// file and does not open the GPU.
func (u usage) request(db *options.DB) (request, error) {
	r := request{
		file:       db.String("f", "", "file with the matrix: Matrix Market, Harwell-Boeing or PETSc binary"),
		problem:    db.String("problem", defaultProblem, "built-in problem KIND:N, if there is no -f; the kinds are "+strings.Join(gallery.Kinds(), ", ")),
		rhs:        db.String("rhs", "", "file with b; by default the one in the file or problem, or else Ax for a known x"),
		scalarType: db.Choice("scalar_type", "", "type of the values; by default that of the files", scalarTypes()...),
		device:     device.Defaults(),
		db:         db,
	}
	u.declare(&r)
	// An empty name is most often a shell's unset variable, and must not select the default.
	for _, file := range [...][2]string{{"f", r.file}, {"rhs", r.rhs}, {"x0", r.x0}, {"o", r.output}, {"plot", r.plot}} {
		if db.Has(file[0]) && file[1] == "" {
			_ = db.Invalid(file[0], "needs the name of a file") // CheckAll reports it
		}
	}
	if db.Has("f") && db.Has("problem") {
		_ = db.Invalid("problem", "give either -f or -problem, not both")
	}
	deviceErr := r.device.FromOptions(db)

	// The names are the same for every queue and scalar type.
	q := device.New(device.Defaults())
	_, solverErr := ksp.Configure[float64](q, db)
	return r, cmp.Or(db.CheckAll(), deviceErr, solverErr, q.Close())
}

// carryOut is the command, as an [action].
func (u usage) carryOut(ctx context.Context, world comm.Comm, args []string, stdout, stderr io.Writer) error {
	var r request
	var kind num.Kind
	if err := world.Group().Scope(func() error { // a file may be missing on one machine alone
		db, err := options.Parse(args)
		if err != nil {
			return err
		}
		db.SetLogger(newLogger(stderr))
		switch r, err = u.request(db); {
		case db.HelpWanted():
			fmt.Fprint(stdout, u.help)
			return db.WriteHelp(stdout)
		case err == nil && len(db.Args()) > 0:
			err = fault.Errorf("%q belongs to no option; a matrix's file follows -f", db.Args()[0])
		case err == nil && world.Rank() == 0 && u.check != nil:
			err = u.check(r)
		}
		if err == nil {
			kind, err = r.kind()
		}
		return err
	}); err != nil || r.db.HelpWanted() {
		return err
	}

	r.progress = startProgress(stderr)
	r.stdout, r.stderr = r.progress.beside(stdout), r.progress.beside(stderr)
	r.device.Log.Output, r.device.Comm = r.views(), world
	q := device.New(r.device)
	last, err := u.run[kind](ctx, q, r)
	if r.progress.stop(); last == nil {
		_ = q.Close() // it can only repeat the failure
		return err
	}
	return cmp.Or(writing("the result", last()), writing("the log", q.Close()), writing("the options", r.db.Report(r.views())), err)
}

func newLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))
}

// kind returns the scalar type to solve in. Unless one was asked for, it has the precision of the
// matrix's file, and is complex if any file is.
func (r request) kind() (num.Kind, error) {
	if r.scalarType != "" {
		return num.Kind(slices.Index(scalarTypes(), r.scalarType)), nil
	}
	var all matio.Info
	for _, path := range [...]string{r.file, r.rhs, r.x0} {
		if path == "" {
			continue
		}
		info, err := matio.Stat(path)
		if err != nil {
			return 0, err
		}
		all.Complex = all.Complex || info.Complex
		all.Single = all.Single || info.Single && path == r.file
	}
	return scalarTypeOf(all), nil
}

// views returns where monitors, views and logs go.
func (r request) views() io.Writer {
	if r.json {
		return r.stderr
	}
	return r.stdout
}
