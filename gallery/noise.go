package gallery

import "math"

// Each random field has a seed of its own.
const (
	diffusion7Seed    = 1
	convection7Seed   = 2
	diffusion27Seed   = 3
	elasticitySeed    = 4
	hubSeed           = 6
	spokeSeed         = 7
	weightSeed        = 8
	rightHandSideSeed = 9
	jumpsSeed         = 12
	shuffleSeed       = 13
)

// Noise returns the first n numbers of [NoiseAt].
func Noise(n int, seed uint64) []float64 {
	return tabulate(nil, n, func(i int) float64 { return NoiseAt(i, seed) })
}

// NoiseAt returns number i of a sequence that is uniform in [0, 1). It is splitmix64 of i and the low 24 bits of
// seed, so other languages can make the same ones.
func NoiseAt(i int, seed uint64) float64 {
	z := (uint64(i) + 1 + seed<<40) * 0x9E3779B97F4A7C15
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return float64(int64((z^z>>31)>>11)) * 0x1p-53
}

// logUniform returns a field of numbers between 1 and largest.
func logUniform(largest float64, seed uint64) func(i int) float64 {
	scale := math.Log(largest)
	return func(i int) float64 { return math.Exp(scale * NoiseAt(i, seed)) }
}
