package vec

import (
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

// Scalars is a short array of numbers that live beside vectors of T. They are held in double
// precision, and start as zeros.
type Scalars[T Number] struct {
	array *device.Array[complex128]
	side  device.Side
}

// A Scalar is one such number. As an [Expr] it stands for the value that it holds at the time.
type Scalar[T Number] struct {
	Expr[T]
	home Scalars[T]
}

// NewScalars returns n scalars on v's side.
func (v *Vec[T]) NewScalars(n int) *Scalars[T] {
	return &Scalars[T]{device.NewArray[complex128](v.Queue(), n, "scalars"), v.Side()}
}

// NewScalar returns a scalar on v's side.
func (v *Vec[T]) NewScalar() *Scalar[T] { return v.NewScalars(1).At(0) }

// Len returns the number of scalars.
func (s *Scalars[T]) Len() int { return s.array.Len() }

// Array returns the scalars, to declare as an operand of a [device.Task].
func (s *Scalars[T]) Array() *device.Array[complex128] { return s.array }

// Slice returns a view of scalars lo to hi.
func (s *Scalars[T]) Slice(lo, hi int) *Scalars[T] { return &Scalars[T]{s.array.Slice(lo, hi), s.side} }

// At returns a view of scalar i.
func (s *Scalars[T]) At(i int) *Scalar[T] {
	home := s.Slice(i, i+1)
	return &Scalar[T]{Expr[T]{&fuse.Expr{Operator: fuse.Load, U: home.array.Span()}}, *home}
}

// Inner returns Σ s[j]·t[j], with no conjugation.
func (s *Scalars[T]) Inner(t *Scalars[T]) Expr[T] {
	if s.Len() != t.Len() {
		panic(fmt.Sprintf("vec.Scalars.Inner: lengths %d and %d", s.Len(), t.Len()))
	}
	if s.Len() == 0 {
		return Const[T](0)
	}
	return Expr[T]{&fuse.Expr{Operator: fuse.Inner, U: s.array.Span(), V: t.array.Span()}}
}

// Add adds t[j] to each s[j]. The two may not overlap.
func (s *Scalars[T]) Add(t *Scalars[T]) {
	if s.Len() != t.Len() || s.array.Overlaps(t.array) {
		panic(fmt.Sprintf("vec.Scalars.Add: lengths %d and %d, or an overlap", s.Len(), t.Len()))
	}
	if s.Len() > 0 {
		s.store(fuse.Op{Code: fuse.AddAll, A: &fuse.Expr{Operator: fuse.Load, U: t.array.Span()}})
	}
}

// SetAt sets the scalar whose index is i modulo the length. i must be a whole number, at least 0.
func (s *Scalars[T]) SetAt(i, value Coefficient[T]) {
	s.store(fuse.Op{Code: fuse.AssignAt, A: value.Tree(), B: i.Tree()})
}

// Read waits for the scalars and lends them to f. Those of a real T have no imaginary part.
func (s *Scalars[T]) Read(f func(values []complex128)) error { return s.array.Read(f) }

// Overwrite lets f set all the scalars.
func (s *Scalars[T]) Overwrite(f func(values []complex128)) error { return s.array.Overwrite(f) }

// Close releases the memory of the scalars and their views.
func (s *Scalars[T]) Close() error { return s.array.Close() }

// store completes op with s as its destination, and gives it to the queue.
func (s *Scalars[T]) store(op fuse.Op) {
	op.Kind, op.Scalars = num.KindOf[T](), s.array.Span()
	s.array.Queue().Enqueue(s.side, &op)
}

// Set sets s = value.
func (s *Scalar[T]) Set(value Coefficient[T]) {
	s.home.store(fuse.Op{Code: fuse.Assign, A: value.Tree()})
}

// Value waits for s and returns it.
func (s *Scalar[T]) Value() (T, error) {
	value, err := s.wide()
	return num.Narrow[T](value), err
}

// Float64 waits for s and returns its real part, in double precision.
func (s *Scalar[T]) Float64() (float64, error) {
	value, err := s.wide()
	return real(value), err
}

func (s *Scalar[T]) wide() (value complex128, err error) {
	err = s.home.Read(func(values []complex128) { value = values[0] })
	return value, err
}

// Close releases the scalar's memory, and that of the [Scalars] that it is a view of.
func (s *Scalar[T]) Close() error { return s.home.Close() }
