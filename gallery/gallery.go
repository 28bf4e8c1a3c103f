package gallery

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/machine"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A Problem is a system Ax = B, or one process's rows of it.
type Problem[T num.Number] struct {
	Name        string     // KIND:N
	Layout      vec.Layout // of the rows and of the columns
	A           mat.CSR[T] // rows sorted, no duplicates
	First       int        // the global index of A's column 0, for [mat.FromRows]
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
	build   func(s site, n int) Problem[T]
	banded  bool // a process's columns lie near its rows, so that only its own entries need 32-bit indices
}

func kinds[T num.Number]() []kind[T] {
	return []kind[T]{
		{"poisson7", volumeEntries, poisson7[T], true},
		{"diffusion7", volumeEntries, diffusion7[T], true},
		{"convection7", volumeEntries, convection7[T], true},
		{"diffusion27", brickCouplings, diffusion27[T], true},
		{"elasticity", func(n float64) float64 { return 9 * brickCouplings(n) }, elasticity[T], true},
		{"anisotropic7", volumeEntries, anisotropic7[T], true},
		{"anisotropic9", squareEntries, anisotropic9[T], true},
		{"rotated9", squareEntries, rotated9[T], true},
		{"jumps7", volumeEntries, jumps7[T], true},
		{"shuffled7", volumeEntries, shuffled7[T], false},
		{"network", networkEntries, network[T], false},
		{"stokes", stokesEntries, stokes[T], false},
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
func Generate[T num.Number](spec string) (Problem[T], error) { return GenerateOn[T](comm.Self(), spec) }

// GenerateOn builds this process's rows of the problem, with the same values as [Generate]. It sends no messages.
func GenerateOn[T num.Number](c comm.Comm, spec string) (Problem[T], error) {
	k, n, err := parseSpec[T](spec, c.Size())
	if err != nil {
		return Problem[T]{}, err
	}
	pool := par.New(0)
	defer pool.Close()
	p := k.build(site{pool, c}, n)
	p.Name = fmt.Sprintf("%s:%d", k.name, n)
	lo, _ := p.Layout.Range()
	p.B = tabulate(pool, p.A.Rows, func(i int) T { return num.FromReal[T](NoiseAt(lo+i, rightHandSideSeed)) })
	return p, nil
}

func parseSpec[T num.Number](spec string, processes int) (k kind[T], n int, err error) {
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
	entries := k.entries(float64(n))
	if k.banded {
		entries /= float64(processes)
	}
	if err != nil || entries > math.MaxInt32 {
		return k, 0, refuse("too large: about %.3g entries, and 32-bit indices reach %d", entries, math.MaxInt32)
	}
	if bytes := int(entries) * (4 + num.KindOf[T]().Size()); !machine.CanHold(bytes) {
		return k, 0, errors.Wrapf(device.ErrOutOfMemory, "problem %q needs %d MB on the host", spec, bytes/1e6)
	}
	return k, n, nil
}
