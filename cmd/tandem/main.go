// Tandem solves sparse linear systems from files or from the gallery, describes them, tunes their solver,
// converts between file formats, and describes the machine's GPUs. docs/command.md is its manual.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/ksp"
)

//go:generate go test -run TestOptionsReference -update

// The exit statuses.
const (
	statusOK = iota
	statusNotSolved
	statusBadInput
	statusEnvironment
)

// A command is one of the words that may follow "tandem".
type command struct {
	name, summary string
	run           action
}

type action func(ctx context.Context, world comm.Comm, args []string, stdout, stderr io.Writer) error

func commands() []command {
	return []command{
		{"solve", "solve Ax = b from a file or a built-in problem", solveUsage().carryOut},
		{"info", "describe a matrix, and draw its pattern", infoUsage().carryOut},
		{"tune", "find the fastest solver for a system, and write its options", tuneUsage().carryOut},
		{"convert", "rewrite a matrix or a vector in another format", alone(convert)},
		{"devices", "list the GPUs and NVIDIA's libraries", alone(devices)},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run is the whole program, and returns its exit status. args exclude the program's name.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	world, err := comm.World()
	if err != nil {
		return fail(stderr, err)
	}
	defer world.Close() // every failure has been shared and reported by then
	return runOn(ctx, world, args, stdout, stderr)
}

// runOn is the program on one of a group of processes, of which only the first prints.
func runOn(ctx context.Context, world comm.Comm, args []string, stdout, stderr io.Writer) int {
	if world.Rank() != 0 {
		stdout, stderr = io.Discard, io.Discard
	}
	switch {
	case len(args) == 0:
		writeUsage(stderr)
		return statusBadInput
	case args[0] == "-version" || args[0] == "--version" || args[0] == "version":
		fmt.Fprintln(stdout, version())
		return statusOK
	case args[0] == "help" && len(args) > 1:
		args = []string{args[1], "-help"}
	case args[0] == "help" || isHelpFlag(args[0]):
		writeUsage(stdout)
		return statusOK
	}
	err := fault.Errorf("unknown command %q; `tandem help` lists the commands", args[0])
	for _, c := range commands() {
		if c.name == args[0] {
			err = c.run(ctx, world, args[1:], stdout, stderr)
		}
	}
	return fail(stderr, err)
}

// alone returns a command that only the first process carries out.
func alone(run func(ctx context.Context, args []string, stdout, stderr io.Writer) error) action {
	return func(ctx context.Context, world comm.Comm, args []string, stdout, stderr io.Writer) error {
		if world.Rank() != 0 {
			return nil
		}
		return run(ctx, args, stdout, stderr)
	}
}

// fail reports err, if there is one, and returns the exit status.
func fail(stderr io.Writer, err error) int {
	if err != nil {
		fmt.Fprintln(stderr, "tandem:", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	isAny := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case err == nil:
		return statusOK
	case isAny(device.ErrNoGPU, device.ErrOutOfMemory, device.ErrDevice, comm.ErrNoMPI, errWrite):
		return statusEnvironment
	case isAny(ksp.ErrNotConverged, context.Canceled):
		return statusNotSolved
	}
	return statusBadInput
}

func writeUsage(w io.Writer) {
	fmt.Fprint(w, "Tandem solves sparse linear systems, on the host or on a GPU.\n\nusage: tandem COMMAND [arguments]\n\n")
	for _, c := range commands() {
		fmt.Fprintf(w, "  %-9s%s\n", c.name, c.summary)
	}
	fmt.Fprint(w, "\n`tandem help COMMAND` says more, with examples, and `tandem -version` names the build.\nTo see it work, run `tandem solve`.\n")
}

func version() string {
	module := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(build.Main.Version, module)
	}
	return fmt.Sprintf("tandem %s, %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func isHelpFlag(arg string) bool { return arg == "-h" || arg == "-help" || arg == "--help" }
