package coarsen

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed round.cu
var roundKernels string

// Round returns the parts of double-precision values in single precision.
func Round[T num.Number](w *Work, values *device.Array[T]) *device.Array[float32] {
	rounded := NewArray[float32](w, values.Len()*num.KindOf[T]().Size()/8)
	w.each(rounded.Len(), step{"AMGRound", graphKernel(roundKernels, "round_parts"), func(h device.Host, lo, hi int) {
		convert(rounded.On(h)[lo:hi], num.Cast[float64](values.On(h))[lo:hi])
	}}, in(values), out(rounded))
	return rounded
}

// Widen returns the values that [Round] made, in double precision.
func Widen[T num.Number](w *Work, rounded *device.Array[float32]) *device.Array[T] {
	values := NewArray[T](w, rounded.Len()*8/num.KindOf[T]().Size())
	w.each(rounded.Len(), step{"AMGRound", graphKernel(roundKernels, "widen_parts"), func(h device.Host, lo, hi int) {
		convert(num.Cast[float64](values.On(h))[lo:hi], rounded.On(h)[lo:hi])
	}}, in(rounded), out(values))
	return values
}

func convert[To, From float32 | float64](to []To, from []From) {
	for k, v := range from {
		to[k] = To(v)
	}
}
