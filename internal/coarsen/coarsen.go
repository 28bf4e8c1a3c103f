// Package coarsen holds the steps of multigrid's set-up. Each takes matrices to matrices, has a form
// for the host and one for the GPU, and gives the same result however many threads run it.
package coarsen

import (
	_ "embed"
	"math"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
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

// Kernels returns one from each source that a set-up is likely to need, for [device.Queue.Expect].
func Kernels[T num.Number](classical, blocks bool) []device.Kernel {
	kernels := append(csr.ProductKernels[T](), kernel[T](surveyKernels, "survey"), kernel[T](strengthKernels, "weigh_edges"),
		graphKernel(rootsKernels, "spread"), kernel[T](matrixKernels, "keep_nonzeros"), kernel[T](invertKernels, "invert"))
	if classical {
		return append(kernels, kernel[T](classicalKernels, "truncate_rows"))
	}
	if blocks {
		kernels = append(kernels, kernel[T](productKernels, "block_product"))
	}
	return append(kernels, graphKernel(aggregateKernels, "join"), kernel[T](aggregateKernels, "relaxation"))
}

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
