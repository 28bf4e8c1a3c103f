// Package sparse holds the host algorithms on sparse matrices: slices in, slices out.
package sparse

import (
	"slices"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/num"
)

// CSR is a matrix in compressed sparse rows, indexed from 0. Row i holds Values[k] in column
// ColIndex[k] for RowStart[i] ≤ k < RowStart[i+1].
type CSR[T num.Number] struct {
	Rows, Cols int
	RowStart   []int32
	ColIndex   []int32
	Values     []T
}

// WorthDiscarding is the memory in use above which a set-up calls [Discard]. Faulting pages in again
// adds a fifth to the time of a smaller one.
const WorthDiscarding = 40 << 20

// MakeLarge is make([]E, n) for an array that is about to be filled. It asks for huge pages, without
// which page faults take as long as assembling or parsing. E must hold no pointers.
func MakeLarge[E any](n int) []E {
	var element E
	return num.Cast[E](makeStream[float64]((n*int(unsafe.Sizeof(element)) + 7) / 8))[:n:n]
}

// Clone returns a copy of the arrays.
func (a CSR[T]) Clone() CSR[T] {
	a.RowStart, a.ColIndex, a.Values = slices.Clone(a.RowStart), slices.Clone(a.ColIndex), slices.Clone(a.Values)
	return a
}

// Between returns a copy of the rows from lo up to hi.
func (a CSR[T]) Between(lo, hi int) CSR[T] {
	first, end := a.RowStart[lo], a.RowStart[hi]
	a = CSR[T]{hi - lo, a.Cols, a.RowStart[lo : hi+1], a.ColIndex[first:end], a.Values[first:end]}.Clone()
	for i := range a.RowStart {
		a.RowStart[i] -= first
	}
	return a
}
