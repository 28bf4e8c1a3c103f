package main

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/tandem-linalg/tandem/internal/num"
)

// plot draws the method's estimates, and the residual that was recomputed at the end, in the format that the path's extension names.
func (r report) plot(path string) error {
	var estimates plotter.XYs
	for iteration, norm := range r.history {
		if norm > 0 && num.IsFinite(norm) {
			estimates = append(estimates, plotter.XY{X: float64(iteration), Y: math.Log10(norm)})
		}
	}
	var last plotter.XYs
	if norm := float64(r.Residual); norm > 0 && num.IsFinite(norm) {
		last = plotter.XYs{{X: float64(r.Iterations), Y: math.Log10(norm)}}
	}
	line, _ := plotter.NewLine(estimates) // they refuse only points that are not finite
	dot, _ := plotter.NewScatter(last)
	line.Color, line.Width = color.RGBA{R: 30, G: 90, B: 170, A: 255}, vg.Points(1.5)
	dot.Color, dot.Shape, dot.Radius = color.RGBA{R: 200, G: 60, B: 40, A: 255}, draw.CircleGlyph{}, vg.Points(3.5)

	p := plot.New()
	p.Title.Text = fmt.Sprintf("%s: %s with %s, %s", filepath.Base(r.System), r.KSPType, r.PCType, r.Reason)
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = "iteration", "residual norm", true
	p.Title.Padding, p.Legend.Padding = vg.Points(8), vg.Points(3)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid, line, dot)
	p.Legend.Add("the method's estimate", line)
	p.Legend.Add("recomputed", dot)
	if len(estimates)+len(last) == 0 {
		p.Y.Min, p.Y.Max = 0, 0
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, max(1, float64(r.Iterations)), math.Floor(p.Y.Min-0.01), math.Ceil(p.Y.Max+0.01)
	p.X.Tick.Marker, p.Y.Tick.Marker = wholeTicks("%.0f"), wholeTicks("1e%.0f")
	canvas, err := draw.NewFormattedCanvas(18*vg.Centimeter, 11*vg.Centimeter, strings.ToLower(filepath.Ext(path))[1:])
	if err != nil {
		return err
	}
	const margin = 4 * vg.Millimeter
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	p.Draw(draw.Crop(page, margin, -margin, margin, -margin))
	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil {
		return err
	}
	return os.WriteFile(path, picture.Bytes(), 0o666)
}

// wholeTicks labels about eight round whole numbers.
func wholeTicks(format string) plot.TickerFunc {
	return func(lo, hi float64) (ticks []plot.Tick) {
		step := 1.0
		for k := 0; (hi-lo)/step > 10; k++ {
			step *= [...]float64{2, 2.5, 2}[k%3]
		}
		for at := step * math.Ceil(lo/step); at <= hi; at += step {
			ticks = append(ticks, plot.Tick{Value: at, Label: fmt.Sprintf(format, at+0)})
		}
		return ticks
	}
}
