package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/matio"
)

// errWrite marks a failure to write a result, which is the environment's fault and not the input's.
var errWrite = errors.New("cannot write")

func writing(what string, err error) error {
	if err != nil {
		return fault.Errorf("%w %s: %w", errWrite, what, err)
	}
	return nil
}

func checkMatrixOutput(path string, inputs ...string) error {
	_, err := matio.FormatFor(path)
	return cmp.Or(err, checkOutput(path, nil, inputs...))
}

// checkOutput finds what is wrong with an output's name before the work, whose result would be
// lost. inputs are the files that it must not replace.
func checkOutput(path string, extensions []string, inputs ...string) error {
	if extensions != nil && !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		return fault.Errorf("%s: the name must end in %s", path, strings.Join(extensions, " or "))
	}
	folder := filepath.Dir(path)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return fault.Errorf("%s: there is no folder %s", path, folder)
	}
	old, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if old.IsDir() {
		return fault.Errorf("%s is a folder", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(old, info) {
			return fault.Errorf("%s is an input too, and would be lost", path)
		}
	}
	return nil
}

// scalarTypeOf returns the scalar type in which a file holds its values.
func scalarTypeOf(info matio.Info) num.Kind {
	switch {
	case info.Complex && info.Single:
		return num.Complex64
	case info.Complex:
		return num.Complex128
	case info.Single:
		return num.Float32
	}
	return num.Float64
}
