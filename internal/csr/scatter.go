package csr

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed scatter.cu
var scatterSource string

const eventScatter = "VecScatter"

// Pick sets dst to the elements of src that the window lists.
func Pick[T num.Number](w Window, dst, src *device.Array[T]) {
	listed := w.Index.Slice(w.Lo, w.Hi)
	dst.Queue().Run(device.Task{
		Event: eventScatter, Side: w.Side, Operands: []device.Operand{dst.Out(), src.In(), listed.In()}, Capturable: true,
		Host: func(h device.Host) error {
			to, from, listed := dst.On(h), src.On(h), listed.On(h)
			h.Ranges(len(to), 4*listedPerTask, func(lo, hi int) {
				to := to[lo:hi]
				for k, i := range listed[lo:hi] {
					to[k] = from[i]
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](scatterSource, "pick"), dst.Len(), device.Int(dst.Len()), listed, src, dst, g.Gate())
		},
	})
}

// SumCopies is the transpose of [Pick]: it sets dst[i] to the sum, in order, of the elements of src at
// which the window lists i. The lists must have been inverted.
func SumCopies[T num.Number](w Window, dst, src *device.Array[T]) {
	copies := w.copies
	dst.Queue().Run(device.Task{
		Event: eventScatter, Side: w.Side, Operands: []device.Operand{dst.Out(), src.In(), copies.Start.In(), copies.Source.In()}, Capturable: true,
		Host: func(h device.Host) error {
			to, from, start, places := dst.On(h), src.On(h), copies.Start.On(h), copies.Source.On(h)
			h.Ranges(len(to), 4*listedPerTask, func(lo, hi int) {
				for i := lo; i < hi; i++ {
					var sum T
					for _, place := range places[start[i]:start[i+1]] {
						if k := int(place) - w.Lo; 0 <= k && k < len(from) {
							sum += from[k]
						}
					}
					to[i] = sum
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](scatterSource, "sum_copies"), dst.Len(),
				device.Int(dst.Len()), device.Int(w.Lo), device.Int(w.Hi), copies.Start, copies.Source, src, dst, g.Gate())
		},
	})
}
