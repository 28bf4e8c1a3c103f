// Package tandem is the root of a linear-solver library on PETSc's model, for the CPU and NVIDIA GPUs.
//
// A program reads its settings with package options, opens a queue with package device, assembles a
// matrix with package mat, and solves with package ksp. [Main] takes the first two steps.
package tandem

import (
	// With these, `go get` of the module alone records the checksums of all that the library imports.
	_ "github.com/tandem-linalg/tandem/ksp"
	_ "github.com/tandem-linalg/tandem/matio"
)
