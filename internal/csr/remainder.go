package csr

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed remainder.cuh
var remainderHeader string

// RemainderHeader returns the twin of [Remainder], for kernels.
func RemainderHeader() string { return remainderHeader }

// An exact is a sum with what rounding took from it (Ogita, Rump and Oishi, 2005).
type exact struct{ sum, lost float64 }

func (e *exact) addProduct(a, b float64) {
	product := float64(a * b) // the conversion forbids fusing
	total := e.sum + product
	part := total - e.sum
	e.lost += math.FMA(a, b, -product) + ((e.sum - (total - part)) + (product - part))
	e.sum = total
}

// A Remainder is one element of a residual, as if in twice double precision.
type Remainder[T num.Number] struct {
	re, im    exact
	isComplex bool
}

// RemainderOf starts from an element of the right-hand side.
func RemainderOf[T num.Number](b T) Remainder[T] {
	re, im := num.Parts(b)
	return Remainder[T]{exact{sum: re}, exact{sum: im}, num.KindOf[T]().IsComplex()}
}

// Subtract takes away a·x.
func (r *Remainder[T]) Subtract(a, x T) {
	aRe, aIm := num.Parts(a)
	xRe, xIm := num.Parts(x)
	if r.re.addProduct(-aRe, xRe); r.isComplex {
		r.re.addProduct(aIm, xIm)
		r.im.addProduct(-aRe, xIm)
		r.im.addProduct(-aIm, xRe)
	}
}

// Value rounds the remainder.
func (r *Remainder[T]) Value() T {
	return num.Narrow[T](complex(r.re.sum+r.re.lost, r.im.sum+r.im.lost))
}
