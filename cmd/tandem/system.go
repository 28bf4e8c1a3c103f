package main

import (
	"math"

	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/matio"
)

// A system is the input of a solve, as plain arrays.
type system[T num.Number] struct {
	matio.System[T]
	name  string
	exact []T // the solution, if B was made from it
	// A generated problem knows its unknowns at a node, and perhaps where the nodes are, and its fields.
	blockSize   int
	coordinates []float64
	fields      []gallery.Field[T]
}

// load reads or generates the system. It reads the vectors first, since they are the quicker to fail.
func load[T num.Number](r request) (s system[T], err error) {
	var b, x0 []T
	if r.rhs != "" {
		b, err = matio.ReadVector[T](r.rhs)
	}
	if r.x0 != "" && err == nil {
		x0, err = matio.ReadVector[T](r.x0)
	}
	if err != nil {
		return s, err
	}

	if r.file != "" {
		s.name = r.file
		s.System, err = matio.ReadSystem[T](r.file)
	} else {
		var problem gallery.Problem[T]
		problem, err = gallery.Generate[T](r.problem)
		s.name, s.A, s.B = problem.Name, problem.A, problem.B
		s.blockSize, s.coordinates, s.fields = problem.BlockSize, problem.Coordinates, problem.Fields
	}

	switch {
	case err != nil:
		return s, err
	case r.rhs != "" && len(b) != s.A.Rows:
		return s, fault.Errorf("%s has %d elements, but %s has %d rows", r.rhs, len(b), s.name, s.A.Rows)
	case r.x0 != "" && len(x0) != s.A.Cols:
		return s, fault.Errorf("%s has %d elements, but %s has %d columns", r.x0, len(x0), s.name, s.A.Cols)
	case r.rhs != "":
		s.B = b
	case s.B == nil:
		s.manufacture()
	}
	if r.x0 != "" {
		s.X0 = x0
	}
	return s, nil
}

// manufacture sets B = Ax for a fixed x. A constant x would not do: many matrices nearly annihilate it.
func (s *system[T]) manufacture() {
	const seed = 1
	s.exact, s.B = make([]T, s.A.Cols), make([]T, s.A.Rows)
	for i, u := range gallery.Noise(s.A.Cols, seed) {
		s.exact[i] = num.FromReal[T](2*u - 1)
	}
	sparse.MulRows(s.B, (*sparse.CSR[T])(&s.A), s.exact, 0)
}

// relativeError returns ‖x − exact‖/‖exact‖, or 0 if there are no unknowns.
func (s *system[T]) relativeError(x []T) float64 {
	var difference, size float64
	for i, want := range s.exact {
		difference, size = math.Hypot(difference, num.Abs(x[i]-want)), math.Hypot(size, num.Abs(want))
	}
	if size == 0 {
		return 0
	}
	return difference / size
}
