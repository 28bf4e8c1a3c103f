package matio

import (
	"encoding/binary"
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

func petscMatrix[T num.Number](a sparse.CSR[T]) []section {
	return []section{
		petscIndices([]int32{matrixClass, int32(a.Rows), int32(a.Cols), int32(len(a.Values))}),
		{a.Rows, func(dst []byte, lo, hi int) []byte {
			for i := lo; i < hi; i++ {
				dst = binary.BigEndian.AppendUint32(dst, uint32(a.RowStart[i+1]-a.RowStart[i]))
			}
			return dst
		}},
		petscIndices(a.ColIndex),
		petscValues(a.Values),
	}
}

func petscVector[T num.Number](n int, v []T) []section {
	return []section{petscIndices([]int32{vectorClass, int32(n)}), petscValues(v)}
}

func petscIndices(indices []int32) section {
	return section{len(indices), func(dst []byte, lo, hi int) []byte {
		for _, index := range indices[lo:hi] {
			dst = binary.BigEndian.AppendUint32(dst, uint32(index))
		}
		return dst
	}}
}

// petscValues widens single precision: that is exact, it is what the usual builds of PETSc read,
// and a file of complex64 could not be told from one of float64.
func petscValues[T num.Number](values []T) section {
	return section{len(values), func(dst []byte, lo, hi int) []byte {
		if num.KindOf[T]().IsSingle() {
			return appendDoubles(dst, num.Cast[float32](values[lo:hi]))
		}
		return appendDoubles(dst, num.Cast[float64](values[lo:hi]))
	}}
}

func appendDoubles[R float32 | float64](dst []byte, parts []R) []byte {
	for _, x := range parts {
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(float64(x)))
	}
	return dst
}
