// Package coarsen holds the steps of multigrid's set-up. Each takes matrices to matrices, has a form
// for the host and one for the GPU, and gives the same result however many threads run it.
package coarsen

import (
	_ "embed"
	"math"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed coarsen.cuh
var header string

// NewWork returns a Work for a hierarchy's arrays.
func NewWork(q *device.Queue, side device.Side) *work.Work { return work.New(q, side, "multigrid") }

func kernel[T num.Number](source, name string) device.Kernel {
	return work.Kernel[T](header+source, name)
}

func graphKernel(source, name string) device.Kernel { return work.GraphKernel(header+source, name) }

// sumOfModuli is for rows, which are mostly too short to gain from vector instructions.
func sumOfModuli[T num.Number](values []T) (sum float64) {
	if unsafe.Sizeof(values[0]) == 4 {
		for _, v := range num.Cast[float32](values) {
			sum += math.Abs(float64(v))
		}
		return sum
	}
	for _, v := range values {
		sum += modulus(v)
	}
	return sum
}

// modulus is num.Abs for inner loops, and for values that are scaled so that their squares are finite.
func modulus[T num.Number](v T) float64 {
	re, im := num.Parts(v)
	if im == 0 {
		return math.Abs(re)
	}
	return math.Sqrt(re*re + im*im)
}
