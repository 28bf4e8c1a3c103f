package pc

import (
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/incomplete"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// withRows calls f with the compressed rows of a square matrix, which f must not keep.
func withRows[T vec.Number](A *mat.Mat[T], f func(a *csr.Matrix[T]) error) error {
	if rows, cols := A.Dims(); rows != cols {
		return fault.Errorf("%w: a %d × %d matrix is not square", mat.ErrUnsupported, rows, cols)
	}
	a, owned, err := A.Compressed()
	if err != nil {
		return err
	}
	if owned {
		defer a.Close()
	}
	return f(a)
}

// A patternOf tells whether what was found from a matrix's pattern still holds.
type patternOf[T vec.Number] struct {
	matrix  *mat.Mat[T]
	version uint64
}

// follow reports whether A's pattern is not the one that it last saw.
func (p *patternOf[T]) follow(A *mat.Mat[T]) (changed bool) {
	before := *p
	*p = patternOf[T]{A, A.PatternVersion()}
	return before != *p
}

// triangles is what ilu, icc and sor share: factors whose ordering and pattern are kept while the matrix's stays.
type triangles[T vec.Number] struct {
	pattern patternOf[T]
	factors *incomplete.Factors[T]
}

func (*triangles[T]) Queued() {}

// factor returns the row whose pivot is zero, or -1.
func (t *triangles[T]) factor(A *mat.Mat[T], config incomplete.Config) (zeroRow int, err error) {
	err = withRows(A, func(a *csr.Matrix[T]) (err error) {
		if t.pattern.follow(A) || t.factors == nil {
			t.factors.Close()
			if t.factors, err = incomplete.Analyse(a, config); err != nil {
				return err
			}
		}
		zeroRow, err = t.factors.Factor(a)
		return err
	})
	if err != nil {
		_ = t.Close()
	}
	return zeroRow, err
}

func (t *triangles[T]) SetUpAdjoint() error { return t.factors.PrepareAdjoint() }

func (t *triangles[T]) Close() error {
	t.factors.Close()
	t.factors = nil
	return nil
}
