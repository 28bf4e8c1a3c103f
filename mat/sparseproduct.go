package mat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A Product is a product of sparse matrices that can follow changes of their values without
// repeating the work on their patterns.
type Product[T vec.Number] struct {
	factors []*Mat[T]
	result  *Mat[T]
	// partial[k] is the product of the factors from k on. The first is the result's storage.
	partial []*csr.Matrix[T]
	// patterns are the versions of the factors' patterns that partial was made for, then the result's.
	patterns []uint64
}

// NewProduct multiplies two or more stored matrices, from the right. The result is csr on the side
// of the first.
func NewProduct[T vec.Number](factors ...*Mat[T]) (*Product[T], error) {
	if len(factors) < 2 {
		panic("mat.NewProduct: fewer than two factors")
	}
	for k, B := range factors[1:] {
		if A := factors[k]; A.cols != B.rows {
			panic(fmt.Sprintf("mat.NewProduct: %d × %d times %d × %d", A.rows.Global(), A.cols.Global(), B.rows.Global(), B.cols.Global()))
		}
	}
	p := &Product[T]{factors: slices.Clone(factors)}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	return p, nil
}

// NewPtAP returns the product PᵀAP. For PᴴAP, give P.H(), A and P to [NewProduct].
func NewPtAP[T vec.Number](A, P *Mat[T]) (*Product[T], error) { return NewProduct(P.T(), A, P) }

// Mat returns the result, which is the caller's to close.
func (p *Product[T]) Mat() *Mat[T] { return p.result }

// Refresh sets the result from the factors as they are now. It finds the pattern again only if one
// of theirs has changed or, on the GPU, has hub rows.
func (p *Product[T]) Refresh() (err error) {
	if p.factors[0].IsSpread() {
		return p.refreshSpread()
	}
	rows := make([]*csr.Matrix[T], len(p.factors))
	for k, A := range p.factors {
		if rows[k], err = A.currentRows("be a factor of a sparse product"); err != nil {
			return err
		}
	}
	if p.partial == nil || !slices.Equal(p.patterns, p.versions()) {
		return p.analyse(rows)
	}
	p.result.keepMarks(0)
	right := rows[len(rows)-1]
	for k, partial := range slices.Backward(p.partial) {
		if err := csr.Retimes(partial, rows[k], right); err != nil {
			return err
		}
		right = partial
	}
	return nil
}

func (p *Product[T]) versions() (versions []uint64) {
	for _, A := range p.factors {
		versions = append(versions, A.PatternVersion())
	}
	return append(versions, p.result.PatternVersion())
}

func (p *Product[T]) analyse(rows []*csr.Matrix[T]) (err error) {
	_ = p.Close()
	partial, right := make([]*csr.Matrix[T], len(rows)-1), rows[len(rows)-1]
	for k := range slices.Backward(partial) {
		if right, err = csr.Times(rows[k], right); err != nil {
			return cmp.Or(err, closeAll(partial[k+1:]))
		}
		partial[k] = right
	}
	result := fromStore(store.FromCSR(right), choice[T]{})
	if p.result == nil {
		p.result = result
	} else {
		p.result.keepMarks(0)
		err = p.result.become(result)
	}
	p.partial, p.patterns = partial, p.versions()
	return err
}

// Close releases the partial products, but neither the result nor the factors.
func (p *Product[T]) Close() (err error) {
	if p.partial != nil {
		err, p.partial = closeAll(p.partial[1:]), nil
	}
	return err
}

func closeAll[T vec.Number](matrices []*csr.Matrix[T]) (err error) {
	for _, a := range matrices {
		err = cmp.Or(err, a.Close())
	}
	return err
}
