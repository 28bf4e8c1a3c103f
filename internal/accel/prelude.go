package accel

import (
	_ "embed"
	"fmt"

	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed prelude.cuh
var prelude string

// Prelude returns the CUDA source that stands before every kernel, for blocks of that many threads.
func Prelude(threads int) string {
	return fmt.Sprintf("constexpr int BLOCK = %d;\n%s", threads, prelude)
}

// TypeName returns the name that the prelude gives to a scalar type.
func TypeName(kind num.Kind) string {
	return [...]string{"float", "double", "Complex<float>", "Complex<double>"}[kind]
}
