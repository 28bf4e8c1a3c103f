package gallery

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
)

// A Problem is a system Ax = B.
type Problem[T num.Number] struct {
	Name        string     // KIND:N
	A           mat.CSR[T] // rows sorted, no duplicates
	B           []T        // uniform in [0, 1)
	BlockSize   int        // unknowns at each node
	Coordinates []float64  // x, y, z of each node; elasticity only
	Fields      []Field[T] // stokes only; see SetFields
	Symmetric   bool       // A equals its transpose exactly
}

// A SpecError says why a problem cannot be generated.
type SpecError struct {
	Spec, Reason string
}

// Error names the spec and the cause.
func (e *SpecError) Error() string { return fmt.Sprintf("problem %q: %s", e.Spec, e.Reason) }

// A kind is a family of matrices, one for each size n ≥ 1.
type kind[T num.Number] struct {
	name    string
	entries func(n float64) float64 // at least as many as are stored; a float cannot overflow
	build   func(pool *par.Pool, n int) Problem[T]
}

func kinds[T num.Number]() []kind[T] {
	return []kind[T]{
		{"poisson7", volumeEntries, poisson7[T]},
		{"diffusion7", volumeEntries, diffusion7[T]},
		{"convection7", volumeEntries, convection7[T]},
		{"diffusion27", brickCouplings, diffusion27[T]},
		{"elasticity", func(n float64) float64 { return 9 * brickCouplings(n) }, elasticity[T]},
		{"anisotropic7", volumeEntries, anisotropic7[T]},
		{"anisotropic9", squareEntries, anisotropic9[T]},
		{"rotated9", squareEntries, rotated9[T]},
		{"jumps7", volumeEntries, jumps7[T]},
		{"shuffled7", volumeEntries, shuffled7[T]},
		{"network", networkEntries, network[T]},
		{"stokes", stokesEntries, stokes[T]},
	}
}

// Kinds returns the names that Generate knows.
func Kinds() []string {
	var names []string
	for _, k := range kinds[float64]() {
		names = append(names, k.name)
	}
	return names
}

// Generate builds the problem that spec names, such as "diffusion7:100", on all cores. A bad spec
// gives a *SpecError before any work.
func Generate[T num.Number](spec string) (Problem[T], error) {
	k, n, err := parseSpec[T](spec)
	if err != nil {
		return Problem[T]{}, err
	}
	pool := par.New(0)
	defer pool.Close()
	p := k.build(pool, n)
	p.Name = fmt.Sprintf("%s:%d", k.name, n)
	p.B = tabulate(pool, p.A.Rows, func(i int) T { return num.FromReal[T](noise(i, rightHandSideSeed)) })
	return p, nil
}

func parseSpec[T num.Number](spec string) (k kind[T], n int, err error) {
	refuse := func(format string, args ...any) error {
		return errors.WithStack(&SpecError{Spec: spec, Reason: fmt.Sprintf(format, args...)})
	}
	name, size, _ := strings.Cut(spec, ":")
	position := slices.Index(Kinds(), name)
	switch {
	case name == "triangles":
		return k, 0, refuse("triangles needs a mesher, so it is not generated: read it from a file")
	case position < 0:
		return k, 0, refuse("the form is KIND:N, where KIND is one of %s", strings.Join(Kinds(), ", "))
	}
	k = kinds[T]()[position]
	if n, err = strconv.Atoi(size); n < 1 {
		return k, 0, refuse("the form is %s:N, with a whole number N of at least 1", name)
	}
	if entries := k.entries(float64(n)); err != nil || entries > math.MaxInt32 {
		return k, 0, refuse("too large: about %.3g entries, and 32-bit indices reach %d", entries, math.MaxInt32)
	}
	return k, n, nil
}

// rowsPerTask is the grain of the parallel loops.
const rowsPerTask = 2048

func tabulate[V num.Number | int32](pool *par.Pool, n int, value func(i int) V) []V {
	table := sparse.MakeLarge[V](n)
	pool.Ranges(n, rowsPerTask, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			table[i] = value(i)
		}
	})
	return table
}

// allocate returns a square matrix with RowStart set.
func allocate[T num.Number](pool *par.Pool, rows int, rowLength func(i int) int) mat.CSR[T] {
	start := tabulate(pool, rows+1, func(i int) int32 {
		if i == 0 {
			return 0
		}
		return int32(rowLength(i - 1))
	})
	for i := range rows {
		start[i+1] += start[i]
	}
	entries := int(start[rows])
	return mat.CSR[T]{Rows: rows, Cols: rows, RowStart: start, ColIndex: sparse.MakeLarge[int32](entries), Values: sparse.MakeLarge[T](entries)}
}
