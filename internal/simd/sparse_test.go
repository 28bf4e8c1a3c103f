package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestLargestRowSumIsThePlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 300 {
		rowStart, values, sums := []int32{0}, []float64{}, []float64{}
		for range 1 + random.IntN(6) {
			sum := 0.0
			for range random.IntN(14) {
				value := float64(random.IntN(201) - 100) // so that no order of the sum rounds
				if trial%3 == 0 && random.IntN(20) == 0 {
					value = [...]float64{-math.NaN(), math.Inf(-1)}[random.IntN(2)]
				}
				values, sum = append(values, value), sum+math.Abs(value)
			}
			rowStart, sums = append(rowStart, int32(len(values))), append(sums, sum)
		}
		values = append(values, math.NaN(), math.NaN(), math.NaN(), math.NaN())[:len(values)+trial%5]
		bits, n := LargestRowSum(rowStart, values)
		if Accelerated() && trial%5 == 4 && n != len(sums) || n > 0 && int(rowStart[n])+Lanes[float64]() > len(values) {
			t.Fatalf("it took %d of the rows %v, with %d values", n, rowStart, len(values))
		}
		want := 0.0
		for _, sum := range sums[:n] {
			want = max(want, sum)
		}
		if got := math.Float64frombits(bits); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%d rows %v of %v give %v, want %v", n, rowStart, values, got, want)
		}
	}
}
