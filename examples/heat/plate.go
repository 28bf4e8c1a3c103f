package main

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"

	"gonum.org/v1/gonum/floats"
)

const duration = 0.01

func conductivity(t float64) float64 { return 1 + t/duration }

// A plate is the unit square, with n × n points inside it.
type plate struct{ n int }

// exact returns the temperature at a time: two waves, each fading at its own rate.
func (p plate) exact(t float64) []float64 {
	elapsed, field := t*conductivity(t/2), make([]float64, p.n*p.n)
	for point := range field {
		x, y := math.Pi*float64(point%p.n+1)/float64(p.n+1), math.Pi*float64(point/p.n+1)/float64(p.n+1)
		for _, wave := range [][3]float64{{1, 1, 1}, {3, 2, 4}} {
			k, l, height := wave[0], wave[1], wave[2]
			field[point] += height * math.Sin(k*x) * math.Sin(l*y) * math.Exp(-math.Pi*math.Pi*(k*k+l*l)*elapsed)
		}
	}
	return field
}

// stencil lists the heat that each point loses to its four neighbours. Entries at the same place add up.
func (p plate) stencil() (rows, cols []int, values []float64) {
	weight := float64((p.n + 1) * (p.n + 1))
	for point := range p.n * p.n {
		for _, step := range [][2]int{{-1, 0}, {1, 0}, {0, -1}, {0, 1}} {
			i, j := point%p.n+step[0], point/p.n+step[1]
			neighbour := j*p.n + i
			if min(i, j) < 0 || max(i, j) == p.n {
				neighbour = -1 // on the edge: a negative index drops the entry
			}
			rows, cols, values = append(rows, point, point), append(cols, point, neighbour), append(values, weight, -weight)
		}
	}
	return rows, cols, values
}

// draw shows warmth in red and cold in blue, with a contour at each tenth.
func (p plate) draw(path string, field []float64) error {
	picture, largest := image.NewRGBA(image.Rect(0, 0, p.n, p.n)), floats.Norm(field, math.Inf(1))
	for point, temperature := range field {
		pale := uint8(255 - 23*math.Round(10*math.Abs(temperature)/largest))
		shade := color.RGBA{255, pale, pale, 255}
		if temperature < 0 {
			shade.R, shade.B = pale, 255
		}
		picture.Set(point%p.n, p.n-1-point/p.n, shade)
	}
	var file bytes.Buffer
	return cmp.Or(png.Encode(&file, picture), os.WriteFile(path, file.Bytes(), 0o666))
}
