package amg

import (
	"errors"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fault"
)

// ErrConfig means that a [Config] has a field out of its range.
var ErrConfig = errors.New("bad multigrid setting")

// The ways to coarsen.
const (
	// Aggregation is smoothed aggregation (Vaněk, Mandel and Brezina, 1996).
	Aggregation = "agg"
	// Classical is PMIS with truncated extended+i interpolation (De Sterck and others, 2008).
	Classical = "classical"
)

// The cycles.
const (
	CycleV = "v"
	CycleW = "w"
	// CycleK takes two Krylov steps on each coarse level. It is not linear, and so needs a flexible method.
	CycleK = "k"
)

// The smoothers.
const (
	// Chebyshev is a polynomial in ℓ1-Jacobi.
	Chebyshev = "chebyshev"
	// Jacobi is ℓ1-Jacobi (Baker, Falgout, Kolev and Yang, 2011).
	Jacobi = "jacobi"
	// GaussSeidel goes forward on the way down and backward on the way up. It runs on the host.
	GaussSeidel = "gauss-seidel"
)

// None is the value that turns off a setting whose zero selects the default.
const None = -1

// Config holds the settings of multigrid. The zero Config holds the defaults.
type Config struct {
	// Method is [Aggregation] or [Classical]. With "" the matrix decides.
	Method string
	// Thresholds are the least strong couplings on each level, the last of them also on all below.
	// For aggregation they are relative to √(aᵢᵢ·aⱼⱼ), and for classical coarsening to the largest of the row.
	Thresholds []float64
	// Smooths is how often aggregation's interpolation is smoothed, or [None].
	Smooths int
	// Aggressive is the number of levels whose roots are more than two edges apart, or [None]. By
	// default that is all of them for aggregation, and the first for classical coarsening.
	Aggressive int
	// MaxWeights is the most entries in a row of classical interpolation.
	MaxWeights int
	// MaxLevels counts the finest level too. CoarseRows is the size at which a level is solved directly.
	MaxLevels, CoarseRows int
	// ProcessRows is the least that a process should hold of a coarse level, which moves to fewer if need be.
	ProcessRows int

	// Cycle is [CycleV], [CycleW] or [CycleK].
	Cycle string
	// Smoother is [Chebyshev], [Jacobi] or [GaussSeidel], and Sweeps its steps on each side of a coarse
	// correction. By default there are two, and four of Chebyshev on levels that cost little.
	Smoother string
	Sweeps   int

	// NestedSmoother and NestedCoarse leave the smoothing and the last level to the solvers that
	// [Multigrid.SetSolvers] provides, in the matrix's own precision.
	NestedSmoother, NestedCoarse bool

	// FullPrecision keeps the hierarchy in the matrix's own type.
	FullPrecision bool
	// Rebuild makes new values on the same pattern start from nothing, and not keep the interpolation.
	Rebuild bool
}

// MaxCount bounds the settings that count steps or entries.
const MaxCount = 64

func (c Config) check(rows, cols int) error {
	if rows != cols {
		return fault.Errorf("%w: multigrid for a %d × %d matrix, which is not square", errors.ErrUnsupported, rows, cols)
	}
	for _, field := range [...]struct {
		name string
		good bool
	}{
		{"Method", slices.Contains([]string{"", Aggregation, Classical}, c.Method)},
		{"Cycle", slices.Contains([]string{"", CycleV, CycleW, CycleK}, c.Cycle)},
		{"Smoother", slices.Contains([]string{"", Chebyshev, Jacobi, GaussSeidel}, c.Smoother)},
		{"Thresholds", !slices.ContainsFunc(c.Thresholds, math.IsNaN)},
		{"Smooths", c.Smooths <= MaxCount},
		{"Sweeps", 0 <= c.Sweeps && c.Sweeps <= MaxCount},
		{"MaxWeights", 0 <= c.MaxWeights && c.MaxWeights <= MaxCount},
		{"MaxLevels", c.MaxLevels >= 0},
		{"CoarseRows", c.CoarseRows >= 0},
		{"ProcessRows", c.ProcessRows >= 0},
	} {
		if !field.good {
			return fault.Errorf("%w: %s, in %+v", ErrConfig, field.name, c)
		}
	}
	return nil
}

// orDefault returns value, or def for 0, or 0 for [None].
func orDefault(value, def int) int {
	if value == 0 {
		return def
	}
	return max(0, value)
}
