// Gaussian fits a Gaussian process to noisy samples of a known function, with dense Cholesky factors.
// It picks the length scale by its likelihood, and checks the prediction against the function.
//
//	go run . -options_file gaussian.toml
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func main() { tandem.Main(simulate) }

const noise = 0.05

func truth(x float64) float64 { return math.Sin(x) + 0.5*math.Cos(3*x) }

func simulate(_ context.Context, q *device.Queue, db *options.DB) error {
	n := db.IntIn("samples", 500, 1, 40_000, "samples")
	random, places, samples := rand.New(rand.NewPCG(1, 2)), make([]float64, n), make([]float64, n)
	for i := range places {
		places[i] = 10 * random.Float64()
		samples[i] = truth(places[i]) + noise*random.NormFloat64()
	}
	queries := floats.Span(make([]float64, 200), 0.5, 9.5)
	K, err := mat.NewDense[float64](q, n, n, db)
	if err := cmp.Or(err, db.CheckAll()); err != nil {
		return err
	}
	weights, y := K.NewVecs()
	if err := y.SetValues(samples); err != nil {
		return err
	}

	best, bestScale, bestWeights := math.Inf(-1), 0.0, weights.Like()
	for _, scale := range []float64{0.1, 0.3, 1, 3} {
		likelihood, err := fit(K, weights, y, places, scale)
		if err != nil {
			return err
		}
		if fmt.Printf("length scale %-3g: log-likelihood %.1f\n", scale, likelihood); likelihood > best {
			best, bestScale = likelihood, scale
			bestWeights.Copy(weights)
		}
	}

	cross, err := mat.FromDenseWith(q, mat.Dense[float64]{Rows: len(queries), Cols: n}, K.Config())
	if err != nil {
		return err
	}
	_, mean := cross.NewVecs()
	if err := covariances(cross, queries, places, bestScale); err != nil {
		return err
	}
	cross.Apply(mean, bestWeights)
	var worst float64
	if err := mean.Read(func(predicted []float64) {
		for i, x := range queries {
			worst = max(worst, math.Abs(predicted[i]-truth(x)))
		}
	}); err != nil {
		return err
	}
	if fmt.Printf("%d samples on %s: the largest error of the prediction is %.3f\n", n, K.Type(), worst); !(worst < noise) {
		return errors.New("that is more than the noise of one sample")
	}
	return nil
}

func covariances(K *mat.Mat[float64], left, right []float64, scale float64) error {
	return K.OverwriteDense(func(k mat.Dense[float64]) {
		for j, y := range right {
			for i, x := range left {
				k.Set(i, j, math.Exp(-min(200, (x-y)*(x-y)/(2*scale*scale)))) // subnormal numbers are slow
			}
		}
	})
}

// fit sets the weights to (K + σ²I)⁻¹y, and returns the logarithm of the samples' likelihood.
func fit(K *mat.Mat[float64], weights, y *vec.Vec[float64], places []float64, scale float64) (float64, error) {
	if err := cmp.Or(covariances(K, places, places, scale), K.Shift(noise*noise)); err != nil {
		return 0, err
	}
	factors, err := K.Factor(mat.Cholesky)
	if err != nil {
		return 0, err
	}
	defer factors.Close()
	if err := factors.Solve(weights, y); err != nil {
		return 0, err
	}
	misfit, dotErr := y.Dot(weights)
	logDet, _, err := factors.LogDet()
	return -(misfit + logDet + float64(len(places))*math.Log(2*math.Pi)) / 2, cmp.Or(dotErr, err)
}
