package csr

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed vectors.cuh
var vectorsHeader string

// KernelHeader returns rows.cuh and vectors.cuh, for the kernels of other packages.
func KernelHeader() string { return rowsHeader + vectorsHeader }

// Vectors are the columns of a dense matrix: element i of vector c is Values[i·RowStride + c·ColStride],
// or its conjugate. vectors.cuh has the twin.
type Vectors[T num.Number] struct {
	Values               *device.Array[T]
	Len, Count           int
	RowStride, ColStride int
	Conjugate            bool
}

// OneVector views an array as one vector.
func OneVector[T num.Number](a *device.Array[T]) Vectors[T] {
	return Vectors[T]{Values: a, Len: a.Len(), Count: 1, RowStride: 1}
}

// Out declares that a task sets every element. What lies between the vectors survives.
func (v Vectors[T]) Out() device.Operand {
	if v.Values.Len() > v.Len*v.Count {
		return v.Values.InOut()
	}
	return v.Values.Out()
}

// Arg returns the vectors as an argument of a kernel.
func (v Vectors[T]) Arg() device.Arg {
	return device.Struct{v.Values, device.Int(v.RowStride), device.Int(v.ColStride), device.Bool(v.Conjugate)}
}

// Get copies vector c, from element first on, into dst. values are those of v inside a task.
func (v Vectors[T]) Get(dst, values []T, first, c int) {
	move(dst, 1, values[first*v.RowStride+c*v.ColStride:], v.RowStride, len(dst), v.Conjugate)
}

// Set is the reverse of [Vectors.Get].
func (v Vectors[T]) Set(values, src []T, first, c int) {
	move(values[first*v.RowStride+c*v.ColStride:], v.RowStride, src, 1, len(src), v.Conjugate)
}

func move[T num.Number](dst []T, dstStride int, src []T, srcStride, n int, conjugate bool) {
	for i := range n {
		v := src[i*srcStride]
		if conjugate {
			v = num.Conj(v)
		}
		dst[i*dstStride] = v
	}
}
