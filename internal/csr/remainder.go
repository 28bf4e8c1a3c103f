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

// An exact is a sum with what rounding took from it (Ogita, Rump and Oishi, 2005), and a bound on
// what rounding took from that in turn.
type exact struct{ sum, lost, doubt float64 }

// add adds x to *sum, and returns the rounding error.
func add(sum *float64, x float64) float64 {
	old := *sum
	*sum += x
	part := *sum - old
	return (old - (*sum - part)) + (x - part)
}

func (e *exact) addProduct(a, b float64) {
	product := float64(a * b) // the conversion forbids fusing
	e.doubt += math.Abs(add(&e.lost, math.FMA(a, b, -product))) + math.Abs(add(&e.lost, add(&e.sum, product)))
}

// value errs away from zero, so that no cancellation can hide a residual.
func (e *exact) value() float64 {
	value := e.sum + e.lost
	return value + math.Copysign(e.doubt, value)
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
	return num.Narrow[T](complex(r.re.value(), r.im.value()))
}
