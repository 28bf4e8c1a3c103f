package main

import (
	"errors"
	"math"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/vec"
)

// A system is this process's rows of the input of a solve, as plain arrays.
type system[T num.Number] struct {
	matio.Part[T]
	name     string
	first    int // the global index of A's column 0
	nonzeros int // on all processes
	// manufactured says that B is A times the known solution.
	manufactured bool
	// A generated problem knows its unknowns at a node, and perhaps where the nodes are, and its fields.
	blockSize   int
	coordinates []float64
	fields      []gallery.Field[T]
}

// load reads or generates the system. The rows of a file are shared out in whole nodes of that size.
func load[T num.Number](world comm.Comm, r request, nodeSize int) (s system[T], err error) {
	if r.file != "" {
		s.name = r.file
		s.Part, err = matio.ReadSystemOn[T](world, r.file, nodeSize)
	} else {
		var problem gallery.Problem[T]
		problem, err = gallery.GenerateOn[T](world, r.problem)
		s.name, s.A, s.B, s.first, s.Rows, s.Cols = problem.Name, problem.A, problem.B, problem.First, problem.Layout, problem.Layout
		s.blockSize, s.coordinates, s.fields = problem.BlockSize, problem.Coordinates, problem.Fields
	}
	if err == nil && r.rhs != "" {
		s.B, err = s.readVector(r.rhs, s.Rows, "rows")
	}
	if err == nil && r.x0 != "" {
		s.X0, err = s.readVector(r.x0, s.Cols, "columns")
	}
	if err != nil {
		return s, err
	}
	given := len(s.B)
	s.nonzeros = len(s.A.Values)
	if err = world.Group().Sum(&s.nonzeros, &given); given == 0 {
		s.manufacture()
	}
	return s, err
}

func (s *system[T]) readVector(path string, layout vec.Layout, axis string) ([]T, error) {
	v, err := matio.ReadVectorOn[T](layout, path)
	if errors.Is(err, matio.ErrShape) {
		return nil, fault.Errorf("%w; %s has %d %s", err, s.name, layout.Global(), axis)
	}
	return v, err
}

// known returns an element of a fixed solution. A constant one would not do: many matrices nearly annihilate it.
func known[T num.Number](i int) T {
	const seed = 1
	return num.FromReal[T](2*gallery.NoiseAt(i, seed) - 1)
}

func (s *system[T]) manufacture() {
	s.B, s.manufactured = make([]T, s.A.Rows), true
	for i := range s.B {
		for k := s.A.RowStart[i]; k < s.A.RowStart[i+1]; k++ {
			s.B[i] += s.A.Values[k] * known[T](s.first+int(s.A.ColIndex[k]))
		}
	}
}

// relativeError returns ‖x − known‖/‖known‖, or 0 if there are no unknowns.
func (s *system[T]) relativeError(x []T) (float64, error) {
	var squares [2]float64
	lo, _ := s.Cols.Range()
	for i, got := range x {
		difference, size := num.Abs(got-known[T](lo+i)), num.Abs(known[T](lo+i))
		squares[0], squares[1] = squares[0]+difference*difference, squares[1]+size*size
	}
	if err := s.Cols.Comm().Sum(squares[:]); err != nil || squares[1] == 0 {
		return 0, err
	}
	return math.Sqrt(squares[0] / squares[1]), nil
}
