package mat

import (
	"fmt"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// Diagonal sets d to the diagonal of A. Entries that are not stored are 0.
func (A *Mat[T]) Diagonal(d *vec.Vec[T]) error {
	A.mustBeSquareLayout("MatGetDiagonal")
	if want := min(A.rows.Local(), A.cols.Local()); d.Len() != want {
		panic(fmt.Sprintf("MatGetDiagonal: a vector of length %d for a diagonal of %d", d.Len(), want))
	}
	switch o := A.ops.(type) {
	case Diagonaler[T]:
		return o.Diagonal(d)
	case Exporter[T]:
		return A.read(func(m *store.Matrix[T]) error { return m.Diagonal(d.Array()) })
	}
	return A.unsupported("give its diagonal")
}

// HasDiagonal reports whether [Mat.Diagonal] can work.
func (A *Mat[T]) HasDiagonal() bool {
	switch o := A.ops.(type) {
	case *shellOps[T]:
		return o.shell.Diagonal != nil
	case Diagonaler[T], Exporter[T]:
		return true
	}
	return false
}

// A Norm selects a matrix norm.
type Norm uint8

// The norms.
const (
	One       Norm = iota // the largest sum of moduli in a column
	Frobenius             // √Σ |a[i, j]|²
	Infinity              // the largest sum of moduli in a row
)

// Norm returns ‖A‖.
func (A *Mat[T]) Norm(norm Norm) (value float64, err error) {
	if s, ok := A.spread(); ok {
		return A.spreadNorm(s, norm)
	}
	err = A.read(func(m *store.Matrix[T]) (err error) {
		value, err = [...]func() (float64, error){m.T().LargestRowSum, m.Frobenius, m.LargestRowSum}[norm]()
		return err
	})
	return value, err
}

// IsSymmetric reports whether A is marked so, or each entry is within tolerance of its mirror image,
// relative to the larger of the two and of √|a[i, i]·a[j, j]|.
func (A *Mat[T]) IsSymmetric(tolerance float64) (bool, error) {
	return A.mirrors(Symmetric, store.NotSymmetric, tolerance)
}

// IsHermitian is [Mat.IsSymmetric] with the mirror image conjugated.
func (A *Mat[T]) IsHermitian(tolerance float64) (bool, error) {
	return A.mirrors(Hermitian, store.NotHermitian, tolerance)
}

func (A *Mat[T]) mirrors(mark Marks, flaw store.Flaw, tolerance float64) (ok bool, err error) {
	if ok = A.Marks()&mark != 0; ok || A.rows != A.cols {
		return ok, nil
	}
	if _, ok := A.spread(); ok {
		return A.spreadMirrors(flaw, tolerance)
	}
	err = A.read(func(m *store.Matrix[T]) error {
		entry, err := m.First("MatIsSymmetric", flaw, tolerance)
		ok = entry == nil && err == nil
		return err
	})
	return ok, err
}

// CheckFinite returns an [EntryError] for the first entry that is NaN or infinite. A type that
// stores no entries passes.
func (A *Mat[T]) CheckFinite() error {
	switch o := A.ops.(type) {
	case *stored[T]:
		entry, err := o.First("MatCheckFinite", store.NotFinite, 0)
		if entry != nil {
			entry.Err = fmt.Errorf("%w: it is NaN or infinite", ErrNotFinite)
			return fault.Trace(entry)
		}
		return err
	case spreadOps[T]:
		return A.spreadCheckFinite(o)
	case *shellOps[T]:
		if o.hidden != nil {
			return o.hidden.CheckFinite()
		}
	}
	return nil
}
