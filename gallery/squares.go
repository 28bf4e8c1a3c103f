package gallery

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
)

// anisotropy is how much better the anisotropic problems conduct along one direction than across it.
const anisotropy = 1000

func anisotropic9[T num.Number](s site, n int) Problem[T] { return squares[T](s, n, 0) }

func rotated9[T num.Number](s site, n int) Problem[T] { return squares[T](s, n, math.Pi/6) }

func squareEntries(n float64) float64 { return (3*n - 2) * (3*n - 2) }

// squares discretizes −∇·(K∇u) by bilinear elements, on n² inner nodes with u = 0 on the walls. K's
// strong direction lies at that angle to the slower axis.
func squares[T num.Number](s site, n int, angle float64) Problem[T] {
	sin, cos := math.Sincos(angle)
	xx, yy, xy := anisotropy*cos*cos+sin*sin, anisotropy*sin*sin+cos*cos, (anisotropy-1)*sin*cos
	// The stencil is a sum of products of those of one dimension.
	stiffness, mass, slope := [3]float64{-1, 2, -1}, [3]float64{1.0 / 6, 4.0 / 6, 1.0 / 6}, [3]float64{-0.5, 0, 0.5}
	a := newSlab[T](s, n*n, 1, n+1, func(i int) int { return span(i/n, n) * span(i%n, n) })
	a.eachNodes(s.pool, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			k := a.start(i)
			for x := max(i/n-1, 0); x <= min(i/n+1, n-1); x++ {
				for y := max(i%n-1, 0); y <= min(i%n+1, n-1); y++ {
					u, v := x-i/n+1, y-i%n+1
					a.set(k, x*n+y, xx*stiffness[u]*mass[v]+yy*mass[u]*stiffness[v]-2*xy*slope[u]*slope[v])
					k++
				}
			}
		}
	})
	return a.problem(true)
}
