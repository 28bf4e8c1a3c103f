// Package triangular solves with one triangle of a sparse matrix, on either side.
//
// A row's level is the length of the longest chain of rows that ends in it, so rows of one level do
// not depend on each other. Work does not wait for whole levels: it is handed out in an order in
// which nothing needs what comes later, and each piece waits only for what it reads. The oldest
// unfinished piece can always go on, however few threads are running. Only levels that each fill the
// GPU several times over get a launch of their own.
package triangular

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
)

const (
	eventAnalyse = "MatTriangleAnalyse"
	eventRefresh = "MatTrianglePack"
	eventSolve   = "MatTriangleSolve"
	what         = "triangular solver"
)

// A Form says which entries of a matrix make the triangle. The others are ignored.
type Form struct {
	Upper bool
	// Unit takes ones for the diagonal, whatever is stored there.
	Unit bool
	// Adjoint solves with the conjugate transpose of the triangle, through a copy of the matrix.
	Adjoint bool
}

// A Solver solves with a triangle. The matrix's pattern must stay as it is, and after a change of
// its values the solver must be refreshed. Storage: a copy of the triangle, and a few vectors.
type Solver[T num.Number] struct {
	a *csr.Matrix[T]
	triangle
	// For an adjoint, a is made from original by transpose.
	original  *device.Array[T]
	transpose *csr.Plan

	unit bool
	// own holds the reciprocals of a's diagonal. reciprocals are those in use, and nil for ones.
	own, reciprocals *device.Array[T]

	host  sweep[T]
	tiles *tiles[T] // nil on the host
}

// New analyses the pattern of a, which must be square. It reads no values. Running out of device
// memory, here or in a refresh, does not stick to the queue. After [device.Queue.Recover] a solver
// must be made anew.
func New[T num.Number](a *csr.Matrix[T], form Form) (*Solver[T], error) {
	s := &Solver[T]{a: a, unit: form.Unit}
	if err := s.analyse(form, a.Values.Place(a.Side)); err != nil {
		return nil, cmp.Or(err, s.Close())
	}
	return s, nil
}

func (s *Solver[T]) analyse(form Form, side device.Side) (err error) {
	if a := s.a; form.Adjoint {
		if s.transpose, err = csr.Transpose(a.Pattern, side); err != nil {
			return err
		}
		s.original = a.Values
		s.a = &csr.Matrix[T]{Pattern: s.transpose.Pattern, Values: device.NewArray[T](a.Queue(), a.Nonzeros(), what), Side: side}
		if err := s.a.Values.Reserve(side); err != nil {
			return err
		}
	}
	if s.triangle, err = newTriangle(s.a.Pattern, form.Upper != form.Adjoint, side); err == nil && s.side == device.GPU {
		s.tiles, err = newTiles(s.a, s.triangle, wideLevel)
	}
	return err
}

// Refresh takes the matrix's values. Unless the diagonal is unit it waits for the GPU, and returns a
// [DiagonalError] for the first row that cannot be divided by.
func (s *Solver[T]) Refresh() error {
	if s.unit {
		return s.RefreshWith(nil)
	}
	if s.followOriginal(); s.own == nil {
		s.own = device.NewArray[T](s.Queue(), s.Rows, what)
	}
	if err := s.invertDiagonal(); err != nil {
		return err
	}
	return s.pack(s.own)
}

// RefreshWith is [Solver.Refresh] with the reciprocals of another diagonal, or nil for ones. An
// adjoint does not conjugate them. They must stay as they are until the next refresh. It does not wait
// for the GPU.
func (s *Solver[T]) RefreshWith(reciprocals *device.Array[T]) error {
	s.followOriginal()
	return s.pack(reciprocals)
}

func (s *Solver[T]) followOriginal() {
	if s.transpose != nil {
		csr.Sum(s.transpose, s.a.Values, s.original, csr.SumConjugate, s.side)
	}
}

func (s *Solver[T]) pack(reciprocals *device.Array[T]) error {
	s.reciprocals, s.host.current = reciprocals, false
	if s.tiles != nil {
		s.tiles.packValues(reciprocals)
	} else {
		s.Queue().Run(device.Task{Event: eventRefresh, Side: device.CPU, Operands: s.in(), Host: func(h device.Host) error {
			s.onHost(h)
			return nil
		}})
	}
	return s.Queue().Err()
}

func (s *Solver[T]) in(others ...device.Operand) []device.Operand {
	return s.a.In(append(others, s.split.In(), s.reciprocals.In())...)
}

// onHost returns the host's copy of the triangle. A solver on the GPU makes one only if it is given
// a vector that is bound to the host.
func (s *Solver[T]) onHost(h device.Host) *sweep[T] {
	s.host.update(h.Pool(), s.on(h), s.a.Values.On(h), s.reciprocals.On(h))
	return &s.host
}

// Solve sets x to the solution for the right-hand side b. x may be b. It only gives work to the queue.
func (s *Solver[T]) Solve(x, b *device.Array[T]) {
	if x.Len() != s.Rows || b.Len() != s.Rows {
		panic(fmt.Sprintf("%s: vectors of lengths %d and %d for order %d", eventSolve, x.Len(), b.Len(), s.Rows))
	}
	s.solve(csr.OneVector(x), csr.OneVector(b), relay[T]{})
}

// SolveMany is [Solver.Solve] for any number of vectors. For more than one it allocates, and cannot be recorded.
func (s *Solver[T]) SolveMany(x, b csr.Vectors[T]) error {
	var passing relay[T]
	if s.tiles != nil && x.Count > 1 {
		var err error
		if passing, err = s.tiles.relayFor(x.Count); err != nil {
			return err
		}
		defer passing.close()
	}
	s.solve(x, b, passing)
	return s.Queue().Err()
}

func (s *Solver[T]) solve(x, b csr.Vectors[T], passing relay[T]) {
	kind, count := num.KindOf[T](), x.Count
	task := device.Task{
		Event: eventSolve, Side: x.Values.Place(b.Values.Place(s.side)), Operands: s.in(b.Values.In(), x.Out()), Capturable: true,
		Host: func(h device.Host) error {
			s.onHost(h).solveMany(h, x, b)
			return nil
		},
	}
	entries := len(s.host.index)
	if t := s.tiles; t != nil && task.Side == device.GPU {
		entries = t.entries
		t.complete(&task, x, b, cmp.Or(passing, t.relay))
	}
	task.Flops = count * (2*entries + s.Rows) * kind.FlopScale()
	task.Bytes = (entries+s.Rows)*(4+kind.Size()) + 2*count*s.Rows*kind.Size()
	s.Queue().Run(task)
}

// Close releases the solver's memory, but not the matrix. A nil solver has none.
func (s *Solver[T]) Close() error {
	if s == nil {
		return nil
	}
	s.host = sweep[T]{}
	err := cmp.Or(s.tiles.close(), device.Close(s.split, s.own))
	if s.transpose != nil {
		return cmp.Or(err, s.transpose.Close(), s.a.Values.Close())
	}
	return err
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
