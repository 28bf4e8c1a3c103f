//go:build !amd64

package simd

// These stand in for the assembly, which nothing calls unless Accelerated.

const noAssembly = "simd: no AVX2 on this architecture"

func fillAVX2(_, _ int, _, _ *byte)                                   { panic(noAssembly) }
func scaleAVX(_, _ int, _, _, _ *byte)                                { panic(noAssembly) }
func combineAVX(_, _ int, _, _, _, _, _ *byte)                        { panic(noAssembly) }
func mulAVX(_, _ int, _, _, _ *byte)                                  { panic(noAssembly) }
func divAVX2(_, _ int, _, _, _ *byte)                                 { panic(noAssembly) }
func maskAVX2(_ int, _, _ *byte, _, _ *[2]uint64)                     { panic(noAssembly) }
func sqrtAVX2(_, _ int, _, _ *byte)                                   { panic(noAssembly) }
func multiAXPYAVX(_, _, _ int, _, _ *byte, _ *[4]*byte)               { panic(noAssembly) }
func multiDotAVX(_, _, _ int, _ *[4][4]float64, _ *[4]*byte, _ *byte) { panic(noAssembly) }
func reduceAVX2(_, _, _ int, _ *[2]float64, _ *byte)                  { panic(noAssembly) }
func rowsAVX2(_, _ int, _ *byte, _, _ *int32, _, _ *byte)             { panic(noAssembly) }
func largestRowSumAVX2(_ int, _ *int32, _ *float64) uint64            { panic(noAssembly) }
func substituteAVX2(_, _, _ int, _, _, _ *int32, _, _, _, _ *byte)    { panic(noAssembly) }
func slicesAVX2(_, _, _, _ int, _ *byte, _ *uint16, _, _ *byte) bool  { panic(noAssembly) }
func diagonalsAVX(_, _, _ int, _, _ bool, _, _ []byte, _, _, _ *byte, _ *int8) bool {
	panic(noAssembly)
}
func quotientsAVX2(_, _ int, _, _, _ *byte) int { panic(noAssembly) }
func moduliAVX2(_, _ int, _, _ *byte)           { panic(noAssembly) }
