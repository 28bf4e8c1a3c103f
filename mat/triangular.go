package mat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/internal/triangular"
	"github.com/tandem-linalg/tandem/vec"
)

// A Triangle names the entries of a square matrix that a triangular solve uses. It ignores the others.
type Triangle uint8

// The triangles. A unit one has ones on its diagonal, whatever is stored there.
const (
	Lower Triangle = iota
	Upper
	UnitLower
	UnitUpper
)

func (t Triangle) form() triangular.Form {
	return triangular.Form{Upper: t == Upper || t == UnitUpper, Unit: t >= UnitLower}
}

const eventTriangleSolve = "MatTriangleSolve"

// SolveTriangular sets x to the solution of Tx = b, where T is that triangle of A. x may be b. For the
// transpose of A's lower triangle, call it on A.T() with [Upper].
//
// The first call analyses the pattern, and the first after each change takes the new values. Any other
// does not wait for the GPU. It can be recorded.
//
// A diagonal entry that is zero, missing or not finite is a [PivotError], and leaves x as it was. That
// sticks to the queue only if a recorded solve meets it.
func (A *Mat[T]) SolveTriangular(x, b *vec.Vec[T], t Triangle) error {
	return A.solveTriangular(full.Column(x.Array(), x.Side()), full.Column(b.Array(), b.Side()), t)
}

// SolveTriangularBlock is [Mat.SolveTriangular] for dense X and B, which are the same matrix or share no
// entry. It cannot be recorded.
func (A *Mat[T]) SolveTriangularBlock(X, B *Mat[T], t Triangle) error {
	x, b, err := denseSystems(X, B)
	if err != nil {
		return err
	}
	return A.solveTriangular(x, b, t)
}

// SetUpTriangular does now what the next solve with that triangle would do first.
func (A *Mat[T]) SetUpTriangular(t Triangle) error {
	s, err := A.substitution(t)
	if err != nil {
		return err
	}
	defer A.queue.Hold()()
	return s.setUp()
}

func (A *Mat[T]) solveTriangular(x, b full.Matrix[T], t Triangle) error {
	s, err := A.substitution(t)
	if err != nil {
		return err
	}
	mustSuit(eventTriangleSolve, s.Rows, s.Cols, x, b)
	if a, isDense := s.asFull(); isDense && x.Overlaps(a) || !isDense && x.Values.Overlaps(s.Values) {
		panic(eventTriangleSolve + ": the destination overlaps the matrix")
	}
	q, given := A.queue, false
	defer q.Hold()()
	q.Prepare(func() {
		if err = s.setUp(); given {
			q.Fail(err) // a program is running, which has no other way to tell
		}
	})
	if given = true; err != nil {
		return err
	}
	return s.solve(x, b)
}

// A substitution is what a matrix keeps to solve with one triangle.
type substitution[T vec.Number] struct {
	*stored[T]
	triangle Triangle
	solver   *triangular.Solver[T] // of a sparse triangle
	spare    *device.Array[T]      // for a dense one

	// What it was made for. The version counts from 1.
	rows       *csr.Matrix[T]
	version    uint64
	recoveries int
}

func (A *Mat[T]) substitution(t Triangle) (*substitution[T], error) {
	if rows, cols := A.Dims(); rows != cols || t > UnitUpper {
		panic(fmt.Sprintf("%s: a %d × %d matrix has no triangle %d to solve with", eventTriangleSolve, rows, cols, t))
	}
	o, err := A.storage("solve with a triangle")
	if err != nil {
		return nil, err
	}
	if o.triangles[t] == nil {
		o.triangles[t] = &substitution[T]{stored: o, triangle: t}
	}
	return o.triangles[t], nil
}

// asFull returns the matrix if it is dense and shows all of the triangle.
func (s *substitution[T]) asFull() (full.Matrix[T], bool) {
	part := store.Lower
	if s.triangle.form().Upper {
		part = store.Upper
	}
	a, _ := s.Full()
	return a, s.Kind == store.Dense && s.Part&^part == store.Whole
}

func (s *substitution[T]) setUp() (err error) {
	if recoveries := s.Queue().Recoveries(); s.recoveries != recoveries {
		s.release()
		s.recoveries = recoveries
	}
	refresh := s.checkDiagonal
	if _, isDense := s.asFull(); !isDense {
		if err := s.analyse(); err != nil {
			return err
		}
		refresh = s.solver.Refresh
	}
	if version := s.Version() + 1; version != s.version {
		if s.version, err = 0, refresh(); err == nil {
			s.version = version
		}
	}
	if at, ok := errors.AsType[*triangular.DiagonalError](err); ok {
		return fault.Trace(&PivotError{Index: at.Row, Axis: AtRow, Err: diagonalCause(at)})
	}
	return err
}

func diagonalCause(at *triangular.DiagonalError) error {
	switch {
	case at.Missing:
		return fmt.Errorf("no diagonal entry is stored: %w", ErrSingularPattern)
	case at.NotFinite:
		return fmt.Errorf("the diagonal entry is %w", ErrNotFinite)
	}
	return fmt.Errorf("the diagonal entry is zero: %w", ErrSingular)
}

func (s *substitution[T]) analyse() error {
	rows, err := s.product.Current()
	if err != nil || rows == s.rows {
		return err
	}
	s.release()
	if s.solver, err = triangular.New(rows, s.triangle.form()); err == nil {
		s.rows = rows
	}
	return err
}

// checkDiagonal is the whole set-up of a dense triangle.
func (s *substitution[T]) checkDiagonal() error {
	if s.spare == nil {
		s.spare = device.NewArray[T](s.Queue(), s.Rows, "vector")
	}
	if err := s.spare.Reserve(s.Side()); err != nil || s.triangle.form().Unit {
		return err
	}
	var found error
	return cmp.Or(s.Matrix.Diagonal(s.spare), s.spare.Read(func(d []T) {
		if i := slices.IndexFunc(d, func(v T) bool { return !num.IsFinite(v) || !num.IsFinite(1/v) }); i >= 0 {
			found = &triangular.DiagonalError{Row: i, NotFinite: !num.IsFinite(d[i])}
		}
	}), found)
}

func (s *substitution[T]) solve(x, b full.Matrix[T]) error {
	if a, isDense := s.asFull(); isDense {
		parts := [...]dense.Triangle{Lower: dense.Lower, Upper: dense.Upper, UnitLower: dense.UnitLower, UnitUpper: dense.UnitUpper}
		return full.SolveTriangle(x, b, a, parts[s.triangle], s.spare)
	}
	return s.solver.SolveMany(x.Vectors(), b.Vectors())
}

// release leaves s as it was before its first set-up. A nil s holds nothing.
func (s *substitution[T]) release() {
	if s == nil || s.solver == nil && s.spare == nil {
		return
	}
	_, _ = s.solver.Close(), s.spare.Close()
	s.solver, s.spare, s.rows, s.version = nil, nil, nil, 0
	s.Queue().Outdate()
}
