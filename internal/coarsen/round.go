package coarsen

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed round.cu
var roundKernels string

// Round returns the parts of double-precision values in single precision.
func Round[T num.Number](w *work.Work, values *device.Array[T]) *device.Array[float32] {
	rounded := work.NewArray[float32](w, values.Len()*num.KindOf[T]().Size()/8)
	w.Each(rounded.Len(), work.Step("AMGRound", graphKernel(roundKernels, "round_parts"), func(h device.Host, lo, hi int) {
		convert(rounded.On(h)[lo:hi], num.Cast[float64](values.On(h))[lo:hi])
	}), work.In(values), work.Out(rounded))
	return rounded
}

// Widen returns the values that [Round] made, in double precision.
func Widen[T num.Number](w *work.Work, rounded *device.Array[float32]) *device.Array[T] {
	values := work.NewArray[T](w, rounded.Len()*8/num.KindOf[T]().Size())
	w.Each(rounded.Len(), work.Step("AMGRound", graphKernel(roundKernels, "widen_parts"), func(h device.Host, lo, hi int) {
		convert(num.Cast[float64](values.On(h))[lo:hi], rounded.On(h)[lo:hi])
	}), work.In(rounded), work.Out(values))
	return values
}

func convert[To, From float32 | float64](to []To, from []From) {
	for k, v := range from {
		to[k] = To(v)
	}
}
