package tandem

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/options"
)

// A Program is a simulation. Ctrl-C cancels its context.
type Program func(ctx context.Context, q *device.Queue, db *options.DB) error

// Main is [Run] for a main function: it takes the process's arguments, and after an error prints that and exits with status 1.
func Main(program Program) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	if err := Run(ctx, os.Args[1:], program); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		os.Exit(1)
	}
}

// Run reads the options, joins MPI under a launcher, opens a queue, calls the program and closes all again.
// It returns the first error of any process.
func Run(ctx context.Context, args []string, program Program) (err error) {
	world, err := comm.World()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, world.Close()) }()
	var db *options.DB
	var q *device.Queue
	if err := world.Group().Scope(func() (err error) { // a file may be missing on one machine alone
		if db, err = options.Parse(args); err == nil {
			q, err = device.OpenOn(world, db)
		}
		return err
	}); err != nil {
		return err
	}
	return cmp.Or(q.Together(world, func() error { return program(ctx, q, db) }), q.Close())
}
