package matio

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

func marketMatrix[T num.Number](a sparse.CSR[T]) []section {
	entries := section{len(a.Values), func(dst []byte, lo, hi int) []byte {
		row, _ := slices.BinarySearch(a.RowStart, int32(lo)) // counted from 1
		for k := lo; k < hi; k++ {
			for int(a.RowStart[row]) <= k {
				row++
			}
			dst = append(strconv.AppendInt(dst, int64(row), 10), ' ')
			dst = append(strconv.AppendInt(dst, int64(a.ColIndex[k])+1, 10), ' ')
			dst = appendValue(dst, a.Values[k])
		}
		return dst
	}}
	return []section{marketHeading[T](coordinate, fmt.Sprintln(a.Rows, a.Cols, len(a.Values))), entries}
}

// marketVector writes a matrix of one column, since few readers know the object "vector".
// marketVector returns the heading of a vector of n elements, and some of them.
func marketVector[T num.Number](n int, v []T) []section {
	entries := section{len(v), func(dst []byte, lo, hi int) []byte {
		for _, value := range v[lo:hi] {
			dst = appendValue(dst, value)
		}
		return dst
	}}
	return []section{marketHeading[T](array, fmt.Sprintln(n, 1)), entries}
}

func marketHeading[T num.Number](s storage, sizeLine string) section {
	h := marketHeader{storage: s, field: realField}
	if num.KindOf[T]().IsComplex() {
		h.field = complexField
	}
	return section{1, func(dst []byte, _, _ int) []byte { return append(dst, h.banner(general)+"\n"+sizeLine...) }}
}

// appendValue ends a line with the fewest digits that give v exactly when read in double precision.
func appendValue[T num.Number](dst []byte, v T) []byte {
	z := num.Widen(v)
	dst = appendNumber(dst, real(z))
	if num.KindOf[T]().IsComplex() {
		dst = appendNumber(append(dst, ' '), imag(z))
	}
	return append(dst, '\n')
}

// appendNumber spells infinity and NaN as C does.
func appendNumber(dst []byte, x float64) []byte {
	if num.IsFinite(x) {
		return strconv.AppendFloat(dst, x, 'g', -1, 64)
	}
	if math.Signbit(x) {
		dst = append(dst, '-')
	}
	if math.IsNaN(x) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}
