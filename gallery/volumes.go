package gallery

import (
	"github.com/tandem-linalg/tandem/internal/num"
)

func poisson7[T num.Number](s site, n int) Problem[T] {
	return finiteVolumes[T](s, n, uniform, isotropic(), [3]float64{})
}

func diffusion7[T num.Number](s site, n int) Problem[T] {
	return finiteVolumes[T](s, n, logUniform(100, diffusion7Seed), isotropic(), [3]float64{})
}

func convection7[T num.Number](s site, n int) Problem[T] {
	conductivity := func(i int) float64 { return 1 + NoiseAt(i, convection7Seed) }
	return finiteVolumes[T](s, n, conductivity, isotropic(), [3]float64{1.5, 1, 0.5})
}

func anisotropic7[T num.Number](s site, n int) Problem[T] {
	return finiteVolumes[T](s, n, uniform, [3]float64{1, anisotropy, 1}, [3]float64{})
}

func jumps7[T num.Number](s site, n int) Problem[T] {
	const side, jump = 4, 1e6
	conductivity := func(i int) float64 {
		if at := gridPoint(i, n); NoiseAt((at[0]/side*n+at[1]/side)*n+at[2]/side, jumpsSeed) < 0.5 {
			return jump
		}
		return 1
	}
	return finiteVolumes[T](s, n, conductivity, isotropic(), [3]float64{})
}

// shuffled7 is diffusion7 with its cells numbered at random. Every process makes the whole of that first.
func shuffled7[T num.Number](s site, n int) Problem[T] {
	p := diffusion7[T](site{pool: s.pool}, n)
	old := tabulate(s.pool, p.A.Rows, func(i int) int32 { return int32(i) })
	for i := range old {
		j := int(NoiseAt(i, shuffleSeed) * float64(i+1))
		old[i], old[j] = old[j], old[i]
	}
	renamed := make([]int32, len(old))
	for i, was := range old {
		renamed[was] = int32(i)
	}
	a := newSlab[T](s, len(old), 1, len(old), func(i int) int { return int(p.A.RowStart[old[i]+1] - p.A.RowStart[old[i]]) })
	a.eachNodes(s.pool, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			for k, from := a.start(i), p.A.RowStart[old[i]]; k < a.start(i+1); k, from = k+1, from+1 {
				a.ColIndex[k], a.Values[k] = renamed[p.A.ColIndex[from]], p.A.Values[from]
			}
		}
	})
	a.sort(s.pool)
	return a.problem(true)
}

func uniform(int) float64 { return 1 }

func isotropic() [3]float64 { return [3]float64{1, 1, 1} }

func volumeEntries(n float64) float64 { return n * n * (7*n - 6) }

// finiteVolumes discretizes −∇·(k∇u) + wind·∇u on n³ cells, upwind, with u = 0 on the walls. A face
// conducts as the harmonic mean of its two cells, times a factor for its axis.
func finiteVolumes[T num.Number](s site, n int, conductivity func(i int) float64, along, wind [3]float64) Problem[T] {
	a := newSlab[T](s, n*n*n, 1, n*n, func(i int) int {
		at := gridPoint(i, n)
		return span(at[0], n) + span(at[1], n) + span(at[2], n) - 2
	})
	k, strides := newTable(s.pool, a.first, a.first+a.Cols, conductivity), [3]int{n * n, n, 1}
	a.eachNodes(s.pool, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			// Slower axes reach further, so the row fills from both ends toward the diagonal.
			left, right, diagonal := a.start(i), a.start(i+1)-1, 0.0
			for axis, position := range gridPoint(i, n) {
				before, after := along[axis]*k.at(i), along[axis]*k.at(i)
				if j := i - strides[axis]; position > 0 {
					before = along[axis] * harmonicMean(k.at(j), k.at(i))
					a.set(left, j, -before-wind[axis])
					left++
				}
				if j := i + strides[axis]; position < n-1 {
					after = along[axis] * harmonicMean(k.at(i), k.at(j))
					a.set(right, j, -after)
					right--
				}
				diagonal += before + after + wind[axis]
			}
			a.set(left, i, diagonal)
		}
	})
	return a.problem(wind == [3]float64{})
}

func harmonicMean(a, b float64) float64 { return 2 * a * b / (a + b) }

// gridPoint locates point i of a grid whose last two axes have the given length. The last is fastest.
func gridPoint(i, length int) [3]int {
	index, n := uint(i), uint(length)
	line := index / n
	return [3]int{int(line / n), int(line % n), int(index % n)}
}

// span counts the points within one step of position, on an axis of the given length.
func span(position, length int) int { return min(position+1, length-1) - max(position-1, 0) + 1 }
