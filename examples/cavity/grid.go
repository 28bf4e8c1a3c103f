package main

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
)

// A grid has n × n cells. Pressures lie in them, and on each inner face the velocity across it.
type grid struct {
	n int
	h float64
}

func newGrid(n int) grid { return grid{n, 1 / float64(n)} }

func (g grid) faces() int { return 2 * g.n * (g.n - 1) }

// face returns the index of the face across an axis that is the along-th on that axis, from 1, in the
// row of cells beside. It is -1 on or beyond a wall.
func (g grid) face(axis, along, beside int) int {
	if along < 1 || along >= g.n || beside < 0 || beside >= g.n {
		return -1
	}
	return (axis*g.n+beside)*(g.n-1) + along - 1
}

func (g grid) eachFace(f func(index, axis, along, beside int)) {
	for index := range g.faces() {
		f(index, index/(g.n-1)/g.n, index%(g.n-1)+1, index/(g.n-1)%g.n)
	}
}

// momentum returns I/dt − ν∇².
func (g grid) momentum(q *device.Queue) *mat.Builder[float64] {
	b, w := mat.NewBuilder[float64](q, g.faces(), g.faces()), viscosity/(g.h*g.h)
	g.eachFace(func(index, axis, along, beside int) {
		own := 1/dt + 4*w
		if beside == 0 || beside == g.n-1 {
			own += w // the wall is half a cell away
		}
		columns := []int{index, g.face(axis, along-1, beside), g.face(axis, along+1, beside), g.face(axis, along, beside-1), g.face(axis, along, beside+1)}
		b.AddBlock([]int{index}, columns, []float64{own, -w, -w, -w, -w}) // it skips negative indices
	})
	return b
}

// divergence returns the flow out of each cell.
func (g grid) divergence(q *device.Queue) *mat.Builder[float64] {
	b := mat.NewBuilder[float64](q, g.n*g.n, g.faces())
	g.eachFace(func(index, axis, along, beside int) {
		step := [2]int{1, g.n}
		after := along*step[axis] + beside*step[1-axis]
		b.AddBlock([]int{after - step[axis], after}, []int{index}, []float64{1 / g.h, -1 / g.h})
	})
	return b
}

// explicitTerms sets f to velocity/dt, less the convection, plus the lid's drag.
func (g grid) explicitTerms(f, velocity []float64) {
	at := func(axis, along, beside int) float64 {
		if index := g.face(axis, along, beside); index >= 0 {
			return velocity[index]
		}
		return 0
	}
	g.eachFace(func(index, axis, along, beside int) {
		own, flux := velocity[index], 0.0
		for _, side := range []int{-1, 1} {
			ahead, row := (own+at(axis, along+side, beside))/2, beside+(side+1)/2
			across := (at(1-axis, row, along-1) + at(1-axis, row, along)) / 2
			flux += float64(side) * (ahead*ahead + across*(own+at(axis, along, beside+side))/2)
		}
		if f[index] = own/dt - flux/g.h; axis == 0 && beside == g.n-1 {
			f[index] += 2 * viscosity / (g.h * g.h)
		}
	})
}

// onCentreLine interpolates the horizontal velocity at x = ½.
func (g grid) onCentreLine(velocity []float64, y float64) float64 {
	place := y/g.h - 0.5
	row := min(int(place), g.n-2)
	below, above := velocity[g.face(0, g.n/2, row)], velocity[g.face(0, g.n/2, row+1)]
	return below + (place-float64(row))*(above-below)
}
