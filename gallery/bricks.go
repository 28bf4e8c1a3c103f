package gallery

import (
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
)

func diffusion27[T num.Number](s site, n int) Problem[T] {
	conductivity := [3]float64{1, 1.3, 1.7}
	e := integrate(1, func(g, h [3]float64, _, _ int) float64 {
		return conductivity[0]*g[0]*h[0] + conductivity[1]*g[1]*h[1] + conductivity[2]*g[2]*h[2]
	})
	return bricks[T](s, n, e, diffusion27Seed)
}

func elasticity[T num.Number](s site, n int) Problem[T] {
	const (
		poisson = 0.3
		lambda  = poisson / ((1 + poisson) * (1 - 2*poisson))
		mu      = 1 / (2 * (1 + poisson))
	)
	e := integrate(3, func(g, h [3]float64, i, j int) float64 {
		energy := lambda*g[i]*h[j] + mu*g[j]*h[i]
		if i == j {
			energy += mu * (g[0]*h[0] + g[1]*h[1] + g[2]*h[2])
		}
		return energy
	})
	p := bricks[T](s, n, e, elasticitySeed)
	lo, _ := p.Layout.Range()
	p.Coordinates = tabulate(s.pool, p.A.Rows, func(i int) float64 {
		at := gridPoint((lo+i)/3, n+1)
		at[0]++ // the clamped face is x = 0
		return float64(at[i%3])
	})
	return p
}

// brickCouplings counts the pairs of free nodes that share a cell.
func brickCouplings(n float64) float64 { return (3*n - 2) * (3*n + 1) * (3*n + 1) }

// An element is the stiffness matrix of a unit cube. Corner 4x + 2y + z lies at (x, y, z).
type element struct {
	unknowns int              // at each corner
	blocks   [8][8][9]float64 // by rows of three
}

func corner(c int) [3]int { return [3]int{c >> 2, c >> 1 & 1, c & 1} }

// integrate applies the 2 × 2 × 2 Gauss rule to a symmetric form of the gradients of two trilinear
// shape functions, for unknowns i and j. One triangle is mirrored, so that symmetry is exact.
func integrate(unknowns int, form func(g, h [3]float64, i, j int) float64) *element {
	e := &element{unknowns: unknowns}
	for row := range 8 * unknowns {
		for col := range row + 1 {
			a, i, b, j := row/unknowns, row%unknowns, col/unknowns, col%unknowns
			sum := 0.0
			for point := range 8 {
				sum += form(shapeGradient(a, point), shapeGradient(b, point), i, j) / 8
			}
			e.blocks[a][b][3*i+j], e.blocks[b][a][3*j+i] = sum, sum
		}
	}
	return e
}

// shapeGradient differentiates the shape function of corner c at the Gauss point nearest to corner point.
func shapeGradient(c, point int) (gradient [3]float64) {
	var factors [3]float64
	for axis, differs := range corner(c ^ point) {
		factors[axis] = 0.5 + float64(1-2*differs)/math.Sqrt(12)
	}
	for axis, side := range corner(c) {
		gradient[axis] = float64(2*side-1) * factors[(axis+1)%3] * factors[(axis+2)%3]
	}
	return gradient
}

// bricks assembles n³ copies of e, scaled log-uniformly over a decade, and clamps the face x = 0.
// That leaves a grid of n × (n+1) × (n+1) nodes. Each gathers its own rows from the cells around it.
func bricks[T num.Number](s site, n int, e *element, seed uint64) Problem[T] {
	m, unknowns := n+1, e.unknowns
	a := newSlab[T](s, n*m*m*unknowns, unknowns, (m*m+m+1)*unknowns, func(i int) int {
		at := gridPoint(i/unknowns, m)
		return unknowns * span(at[0], n) * span(at[1], m) * span(at[2], m)
	})
	plane := m * m * unknowns
	stiffness := newTable(s.pool, a.lo/plane*n*n, min(a.hi/plane+2, n)*n*n, logUniform(10, seed))
	a.eachNodes(s.pool, func(lo, hi int) {
		var stencil [27][9]float64
		for node := lo; node < hi; node++ {
			at := gridPoint(node, m)
			e.gather(&stencil, at, n, stiffness)
			k := a.start(node * unknowns)
			length := a.start(node*unknowns+1) - k
			for x := max(at[0]-1, 0); x <= min(at[0]+1, n-1); x++ {
				for y := max(at[1]-1, 0); y <= min(at[1]+1, n); y++ {
					for z := max(at[2]-1, 0); z <= min(at[2]+1, n); z++ {
						block := &stencil[13+9*(x-at[0])+3*(y-at[1])+z-at[2]]
						for j := range unknowns {
							for i := range int32(unknowns) {
								a.set(k+i*length, ((x*m+y)*m+z)*unknowns+j, block[3*int(i)+j])
							}
							k++
						}
					}
				}
			}
		}
	})
	return a.problem(true)
}

// gather sums the blocks that couple a free node to the 3 × 3 × 3 nodes around it. Both nodes of a
// pair meet their common cells in the same order, and so get the same bits.
func (e *element) gather(stencil *[27][9]float64, node [3]int, n int, stiffness table) {
	*stencil = [27][9]float64{}
	offsets := [8]int{0, 1, 3, 4, 9, 10, 12, 13} // of the corners, in the stencil
	for a := range 8 {
		own := corner(a)
		x, y, z := node[0]+1-own[0], node[1]-own[1], node[2]-own[2]
		if min(x, y, z) < 0 || max(x, y, z) >= n {
			continue
		}
		scale := stiffness.at((x*n+y)*n + z)
		for b := range 8 {
			sum := &stencil[13+offsets[b]-offsets[a]]
			for k, v := range e.blocks[a][b][:e.unknowns*e.unknowns] {
				sum[k] += scale * v
			}
		}
	}
}
