// Elasticity bends a clamped beam by a load on its tip, with trilinear finite elements, and checks the
// deflection against Timoshenko's beam theory.
//
//	go run . -options_file elasticity.toml
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
)

func main() { tandem.Main(simulate) }

const (
	length         = 10 // the cross-section is the unit square
	young, poisson = 1000, 0.3
	shear          = young / (2 * (1 + poisson))
	lame           = 2 * shear * poisson / (1 - 2*poisson)
	load           = 0.01
)

func simulate(ctx context.Context, q *device.Queue, db *options.DB) error {
	n := db.IntIn("elements", 6, 1, 100, "elements across the beam")
	db.SetDefault("mat_block_size", "3")
	face, h := (n+1)*(n+1), 1/float64(n) // nodes are numbered face by face, from the wall
	nodes := face * (length*n + 1)

	builder, stiffness := mat.NewBuilder[float64](q, 3*nodes, 3*nodes), elementStiffness(h)
	for element := range length * n * n * n {
		first, unknowns := element/(n*n)*face+element/n%n*(n+1)+element%n, make([]int, 24)
		for k := range unknowns {
			corner := k / 3
			unknowns[k] = 3*(first+corner&1*face+corner>>1&1*(n+1)+corner>>2) + k%3
		}
		builder.AddBlock(unknowns, unknowns, stiffness)
	}
	K, err := builder.Assemble(db)
	if err != nil {
		return err
	}

	coordinates, force, clamped := make([]float64, 0, 3*nodes), make([]float64, 3*nodes), make([]int, 3*face)
	for node := range nodes {
		coordinates = append(coordinates, h*float64(node/face), h*float64(node%face/(n+1)), h*float64(node%(n+1)))
	}
	for k := range clamped {
		clamped[k] = k
	}
	for node := nodes - face; node < nodes; node++ {
		force[3*node+2] = load / float64(face)
	}
	u, f := K.NewVecs()
	modes, err := mat.RigidBodyModes(K, 3, coordinates) // which multigrid must keep on every level
	if err := cmp.Or(err, f.SetValues(force), K.ZeroRowsColumns(clamped, young*h, u, f)); err != nil {
		return err
	}
	K.SetNearNullSpace(modes)

	solver, err := ksp.New(K, db)
	if err := cmp.Or(err, db.CheckAll()); err != nil {
		return err
	}
	result, err := solver.Solve(ctx, u, f)
	if err != nil {
		return err
	}
	work, err := f.Dot(u)
	deflection, theory := work/load, load*length*length*length/(3*young/12.0)+load*length/(shear*5/6.0)
	fmt.Printf("%d unknowns on %s: %v\nthe tip moves by %.5f, and by beam theory %.5f\n", 3*nodes, K.Type(), result, deflection, theory)
	if err == nil && !(math.Abs(deflection/theory-1) < 0.03) {
		return errors.New("they differ by more than 3%")
	}
	return err
}

// elementStiffness returns the 24 × 24 matrix of a cube of side h, by Gauss's rule. Bit d of a corner is its place along axis d.
func elementStiffness(h float64) []float64 {
	stiffness := make([]float64, 24*24)
	sign := func(corner, axis int) float64 { return float64(2*(corner>>axis&1) - 1) }
	for point := range 8 {
		gradient := func(corner, axis int) float64 {
			g := sign(corner, axis) / h
			for _, other := range []int{(axis + 1) % 3, (axis + 2) % 3} {
				g *= (1 + sign(corner, other)*sign(point, other)/math.Sqrt(3)) / 2
			}
			return g
		}
		for k := range stiffness {
			a, i, b, j := k/24/3, k/24%3, k%24/3, k%3
			energy := lame*gradient(a, i)*gradient(b, j) + shear*gradient(a, j)*gradient(b, i)
			for axis := 0; axis < 3 && i == j; axis++ {
				energy += shear * gradient(a, axis) * gradient(b, axis)
			}
			stiffness[k] += energy * h * h * h / 8
		}
	}
	return stiffness
}
