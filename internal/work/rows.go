package work

import (
	"math"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// Raise sets *at to value if that is larger. A maximum does not depend on the order of its terms.
func Raise(at *int32, value int32) {
	for old := atomic.LoadInt32(at); old < value && !atomic.CompareAndSwapInt32(at, old, value); {
		old = atomic.LoadInt32(at)
	}
}

// Rank returns an integer that is ordered as |x| is, to single precision, with NaN the largest.
func Rank(x float64) int32 { return int32(math.Float32bits(float32(x)) & math.MaxInt32) }

// Ranked returns the number that has that [Rank].
func Ranked(r int32) float64 { return float64(math.Float32frombits(uint32(r))) }

// Count is 1 if set, and otherwise 0. It compiles to no branch.
func Count(set bool) int32 {
	if set {
		return 1
	}
	return 0
}

// Hash scatters indices over 32 bits (Wellons's lowbias32).
func Hash(i int) uint32 {
	x := uint32(i) + 1
	x = (x ^ x>>16) * 0x7feb352d
	x = (x ^ x>>15) * 0x846ca68b
	return x ^ x>>16
}

// Position returns where j is among some ascending columns, or -1. It does not branch on them.
func Position(columns []int32, j int32) int {
	k := 0
	for n := len(columns); n > 1; n -= n / 2 {
		k += n / 2 & -int(Count(columns[k+n/2] <= j))
	}
	if k < len(columns) && columns[k] == j {
		return k
	}
	return -1
}

// Entry returns a(i, j).
func Entry[T num.Number](a *sparse.CSR[T], i, j int32) T {
	if k := Position(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], j); k >= 0 {
		return a.Values[int(a.RowStart[i])+k]
	}
	return 0
}

// Row returns the columns and values of row i.
func Row[T num.Number](a *sparse.CSR[T], i int) ([]int32, []T) {
	columns := a.ColIndex[a.RowStart[i]:a.RowStart[i+1]]
	return columns, a.Values[a.RowStart[i]:][:len(columns)]
}
