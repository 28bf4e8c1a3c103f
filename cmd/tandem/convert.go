package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/matio"
)

const convertHelp = `usage: tandem convert IN OUT

Rewrites a matrix or a vector, keeping every bit of every number. IN is Matrix Market, Harwell-Boeing or
PETSc binary: plain, gzip or bzip2. OUT's extension gives its format: .mtx, .mtx.gz or .petsc.

examples:
  tandem convert A.mtx.gz A.petsc    # PETSc binary is the quickest to load
  tandem convert x.petsc x.mtx
`

func convert(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if slices.ContainsFunc(args, isHelpFlag) {
		fmt.Fprint(stdout, convertHelp)
		return nil
	}
	if len(args) != 2 {
		return fault.Errorf("convert takes two files, as in `tandem convert A.mtx A.petsc`")
	}
	in, out := args[0], args[1]
	if err := checkMatrixOutput(out, in); err != nil {
		return err
	}
	info, err := matio.Stat(in)
	if err != nil {
		return err
	}
	warnings := newLogger(stderr)
	if info.HasMore {
		warnings.Warn(in + " holds further objects, which are left out")
	}
	if format, _ := matio.FormatFor(out); info.HasB && format != matio.PETSc {
		warnings.Warn(fmt.Sprintf("%s gets the matrix alone: its format cannot hold the vectors in %s", out, in))
	}
	progress := startProgress(stderr)
	defer progress.stop()
	progress.begin("reading " + in)
	write, err := unlessCancelled(ctx, func() (writer, error) {
		return [...]func(string, matio.Info) (writer, error){readObject[float32], readObject[float64], readObject[complex64], readObject[complex128]}[scalarTypeOf(info)](in, info)
	})
	if err != nil {
		return err
	}
	progress.begin("writing " + out)
	return writing(out, write(out))
}

type writer func(out string) error

// readObject reads what a file holds, and returns the function that writes it.
func readObject[T num.Number](in string, info matio.Info) (writer, error) {
	if info.Vector {
		v, err := matio.ReadVector[T](in)
		return func(out string) error { return matio.WriteVector(out, v) }, err
	}
	system, err := matio.ReadSystem[T](in)
	return func(out string) error {
		if err := matio.WriteSystem(out, system); !errors.Is(err, matio.ErrLossy) {
			return err
		}
		return matio.WriteMatrix(out, system.A)
	}, err
}
