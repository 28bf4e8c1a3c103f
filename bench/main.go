// Bench prints Tandem's benchmarks as Markdown tables, with its peers rerun beside it.
//
// A table is one file, and one line in [tables].
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
)

const usage = `usage: bench [table...] [-side host|gpu] [-systems a,b] [-data DIR] [-peers] [options]

The peers are CuPy on the GPU and PETSc on the host. TANDEM_PETSC_PREFIX names a conda environment
with PETSc and Open MPI. TANDEM_PYTHON names a Python with SciPy, and CuPy for the GPU; by default it
is that environment's, or else python3. The tables of the command and of MPI need tandem on the
PATH, and the latter the launcher in TANDEM_MPIEXEC. A name in -systems that has no size is a matrix of TANDEM_CORPUS.

tables (all by default):
`

// A benchmark prints one table.
type benchmark struct {
	name, summary string
	run           func(*bench) error
}

func tables() []benchmark {
	return []benchmark{
		{"jacobi", "Krylov methods with Jacobi's preconditioner", jacobiTable},
		{"multigrid", "multigrid against hypre, AMGX and PETSc's GAMG", multigridTable},
		{"untuned", "multigrid on anisotropy, jumps, graphs and the matrices of TANDEM_CORPUS", untunedTable},
		{"direct", "sparse Cholesky and LU against CHOLMOD, MUMPS and UMFPACK", directTable},
		{"triangular", "triangular solves against cuSPARSE, or a plain loop", triangularTable},
		{"batch", "many small systems against cuBLAS's batched LU, or LAPACK", batchTable},
		{"incomplete", "ilu, icc, sor and fsai against Jacobi and PETSc", incompleteTable},
		{"auto", "the default solver against explicit choices", autoTable},
		{"methods", "iterations of each method beside PETSc's", methodsTable},
		{"many", "eight right-hand sides against eight solves", manyTable},
		{"ranks", "a rank for each thread, against PETSc and hypre", ranksTable},
		{"scaling", "strong and weak scaling, up to a rank for each thread", scalingTable},
		{"operations", "vector and matrix operations in four types and three sizes", operationsTable},
		{"steps", "an iteration of each method, and each preconditioner's set-up and use", stepsTable},
		{"files", "reading and writing each format, against SciPy", filesTable},
		{"command", "the command from start to exit", commandTable},
		{"sides", "the size from which the GPU is faster than the host", sidesTable},
		{"product", "the sparse product alone", productTable},
		{"formats", "transposed, CSC and BSR products", formatsTable},
		{"update", "refills and cA + I against a copy", updateTable},
		{"assembly", "matrices from triplets, and refills", assemblyTable},
		{"algebra", "transposes and products of sparse matrices, as in multigrid", algebraTable},
		{"block", "the sparse product with a block of vectors", blockTable},
		{"dense", "dense products and factorizations", denseTable},
		{"memory", "what a CG solve holds on the host", memoryTable},
	}
}

// A bench is what the tables of one run share.
type bench struct {
	queue  *device.Queue
	config device.Config // of the queue, less its log
	side   device.Side
	only   []string // the systems that replace each table's own
	data   string   // the folder for files
	peers  bool

	hardware      string
	gaps          []gap
	exported      map[string]bool // the systems that this run has written to data
	out, progress io.Writer
}

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, stdout, stderr io.Writer) (err error) {
	db, err := options.Parse(args)
	if err != nil {
		return err
	}
	b := &bench{out: stdout, progress: stderr, exported: map[string]bool{}}
	side := db.Choice("side", "", "where to run; by default the GPU if there is one", "host", "gpu")
	systems := db.String("systems", "", "systems to take in place of each table's own, as in diffusion7:50,triangles:300")
	b.only = strings.FieldsFunc(systems, func(r rune) bool { return r == ',' })
	b.data = db.String("data", "", "folder that keeps the systems' files and the peers' programs; by default a temporary one")
	profile := db.String("profile", "", "file for a CPU profile, which `go tool pprof` reads")
	b.peers = db.Bool("peers", false, "rerun the peers that are installed")
	if b.queue, err = device.Open(db); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, b.queue.Close()) }()
	b.config = device.Defaults()
	if err := b.config.FromOptions(db); err != nil {
		return err
	}
	b.config.Log = device.Defaults().Log
	if db.HelpWanted() { // closing the queue lists the options
		fmt.Fprint(stdout, usage)
		for _, table := range tables() {
			fmt.Fprintf(stdout, "  %-12s%s\n", table.name, table.summary)
		}
		fmt.Fprintln(stdout)
		return nil
	}
	chosen, err := choose(db.Args())
	if err := cmp.Or(db.CheckAll(), err); err != nil {
		return err
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err = cmp.Or(err, pprof.StartCPUProfile(file)); err != nil {
			return err
		}
		defer file.Close()
		defer pprof.StopCPUProfile()
	}
	if err := b.takeSide(side, max(0, db.Int("device_select", 0, ""))); err != nil {
		return err
	}
	if b.data == "" {
		b.data, err = os.MkdirTemp("", "tandem-bench-")
		defer os.RemoveAll(b.data)
	}
	if err := cmp.Or(err, b.installPeers()); err != nil {
		return err
	}
	for _, table := range chosen {
		err = errors.Join(err, table.run(b))
	}
	b.showGaps()
	return err
}

func choose(names []string) (chosen []benchmark, err error) {
	all := tables()
	if len(names) == 0 {
		return all, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(table benchmark) bool { return table.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no table %q; -help lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// takeSide settles where the tables run, and on what hardware.
func (b *bench) takeSide(side string, gpu int) error {
	b.side, b.hardware = device.CPU, describeHost(b.queue.Threads())
	if side == "host" {
		return nil
	}
	err := b.queue.OpenGPU()
	if err == nil {
		b.side, b.hardware = device.GPU, describeGPU(gpu)
	} else if side == "gpu" {
		return err
	}
	return nil
}

// storage returns the settings of a sparse matrix on the side that is measured.
func (b *bench) storage() mat.Config {
	if b.side == device.GPU {
		return mat.Config{Type: mat.TypeCSRCuSPARSE}
	}
	return mat.Config{Type: mat.TypeCSR}
}

// say tells of progress, or of something left out, apart from the tables.
func (b *bench) say(format string, args ...any) { fmt.Fprintf(b.progress, format+"\n", args...) }

// failed reports a measurement that failed and clears the queue, so that the others can go on.
func (b *bench) failed(what string, err error) error {
	b.say("%s: %+v", what, err)
	return errors.Join(fmt.Errorf("%s: %w", what, err), b.queue.Recover())
}
