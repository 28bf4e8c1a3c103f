package main

import (
	"cmp"
	"io"
	"math"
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

// A request is what the options of `tandem solve` ask for.
type request struct {
	file, problem, rhs, x0, output string
	scalarType                     string // "" follows the files
	repeat                         int
	json, repartition              bool
	device                         device.Config
	db                             *options.DB
}

func scalarTypes() []string {
	return []string{num.Float32.String(), num.Float64.String(), num.Complex64.String(), num.Complex128.String()}
}

// declare declares every option of `tandem solve`, and returns the faults among them. It reads no
// file and does not open the GPU.
func declare(db *options.DB) (request, error) {
	r := request{
		file:        db.String("f", "", "file with the matrix: Matrix Market or PETSc binary"),
		problem:     db.String("problem", defaultProblem, "built-in problem KIND:N, if there is no -f; the kinds are "+strings.Join(gallery.Kinds(), ", ")),
		rhs:         db.String("rhs", "", "file with b; by default the one in the file or problem, or else Ax for a known x"),
		x0:          db.String("x0", "", "file with the initial guess; implies -ksp_initial_guess_nonzero"),
		output:      db.String("o", "", "file for the solution: .mtx, .mtx.gz or .petsc"),
		scalarType:  db.Choice("scalar_type", "", "type of the values; by default that of the files", scalarTypes()...),
		repeat:      db.IntIn("repeat", 1, 1, math.MaxInt, "set up and solve this many times from nothing, and report the fastest"),
		json:        db.Bool("json", false, "print the result as one JSON object, and all else on standard error"),
		repartition: db.Bool("repartition", false, "under MPI, renumber the unknowns so that the processes share few entries"),
		device:      device.Defaults(),
		db:          db,
	}
	// An empty name is most often a shell's unset variable, and must not select the default.
	for _, file := range [...][2]string{{"f", r.file}, {"rhs", r.rhs}, {"x0", r.x0}, {"o", r.output}} {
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

// checkFiles finds what can be known to be wrong with the files before any is opened.
func (r request) checkFiles(world comm.Comm) error {
	if args := r.db.Args(); len(args) > 0 {
		return fault.Errorf("%q belongs to no option; a matrix's file follows -f", args[0])
	}
	if r.output == "" || world.Rank() != 0 {
		return nil
	}
	return checkOutput(r.output, r.file, r.rhs)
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
func (r request) views(stdout, stderr io.Writer) io.Writer {
	if r.json {
		return stderr
	}
	return stdout
}
