package vec

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed noise.cu
var noiseSource string

// SetNoise sets elements whose parts are spread evenly between -½ and ½. Each depends on the seed
// and its global index alone, so it is the same on either side and in either precision.
func (v *Vec[T]) SetNoise(seed int) {
	const grain = 1 << 14
	first := uint64(seed+1)<<44 + uint64(v.layout.division.Lo)
	v.Queue().Run(device.Task{
		Event: "VecSetRandom", Side: v.side, Operands: []device.Operand{v.array.Out()}, Capturable: true,
		Host: func(h device.Host) error {
			values := v.array.On(h)
			h.Ranges(len(values), grain, func(lo, hi int) {
				for i := lo; i < hi; i++ {
					values[i] = num.Narrow[T](noise(first + uint64(i)))
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](noiseSource, "noise"), v.Len(), device.Int(v.Len()), device.Int(first), v.array)
		},
	})
}

// noise takes two parts of 24 bits from a word of SplitMix64 (Steele, Lea and Flood, 2014).
func noise(index uint64) complex128 {
	x := num.Mix(index * 0x9e3779b97f4a7c15)
	centred := func(bits uint64) float64 { return float64(bits&0xffffff)/0x1000000 - 0.5 }
	return complex(centred(x>>40), centred(x>>16))
}
