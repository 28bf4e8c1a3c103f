package mat

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// A NullSpace is an orthonormal basis of vectors that a matrix takes to zero, or nearly.
type NullSpace[T vec.Number] struct {
	vectors []*vec.Vec[T]
	parts   *vec.Scalars[T]
	minus   vec.Expr[T]
}

// NewNullSpace returns the span of one or more vectors, which it copies. One that depends on the
// earlier ones is left out.
func NewNullSpace[T vec.Number](vectors ...*vec.Vec[T]) (*NullSpace[T], error) {
	if len(vectors) == 0 {
		panic("mat.NewNullSpace: no vectors")
	}
	s := &NullSpace[T]{minus: vec.Const[T](-1)}
	all := vectors[0].NewScalars(len(vectors))
	for k, given := range vectors {
		s.parts = all.Slice(0, len(s.vectors))
		v := vectors[0].Like()
		v.Copy(given)
		before, _ := v.Norm(vec.Two)
		s.Remove(v)
		s.Remove(v) // once more, for what rounding left
		after, err := v.Norm(vec.Two)
		if err == nil && !num.IsFinite(before) {
			err = fault.Errorf("null vector %d is %w", k, ErrNotFinite)
		}
		if err != nil {
			return nil, cmp.Or(err, v.Close(), s.Close())
		}
		if after > 64*num.KindOf[T]().Epsilon()*before {
			v.Scale(vec.Real[T](1 / after))
			s.vectors = append(s.vectors, v)
		} else {
			_ = v.Close()
		}
	}
	s.parts = vectors[0].NewScalars(len(s.vectors))
	return s, all.Close()
}

// ConstantNullSpace returns the span of the constant vector that fits A's columns, as for a pure
// Neumann problem or a connected graph's Laplacian.
func ConstantNullSpace[T vec.Number](A *Mat[T]) (*NullSpace[T], error) {
	ones := vec.NewOn[T](A.queue, A.cols, A.Side())
	defer ones.Close()
	ones.Set(vec.Const[T](1))
	return NewNullSpace(ones)
}

// RigidBodyModes returns the translations and rotations of a body in 1, 2 or 3 dimensions. Its nodes
// have that many unknowns of A each, in turn, and coordinates lists their places in the same order.
func RigidBodyModes[T vec.Number](A *Mat[T], dimensions int, coordinates []float64) (*NullSpace[T], error) {
	if dimensions < 1 || dimensions > 3 || len(coordinates) != A.cols.Local() || len(coordinates)%dimensions != 0 {
		panic(fmt.Sprintf("mat.RigidBodyModes: %d coordinates in %d dimensions, for %d unknowns", len(coordinates), dimensions, A.cols.Local()))
	}
	// Turning about the centre keeps the rotations of a distant body apart from the translations.
	var centre [3]float64
	for k, place := range coordinates {
		centre[k%dimensions] += place / math.Max(1, float64(A.cols.Global()/dimensions))
	}
	if err := A.cols.Comm().Sum(centre[:]); err != nil {
		return nil, err
	}
	var modes []*vec.Vec[T]
	for from := range dimensions {
		for to := from; to < dimensions; to++ {
			mode := vec.NewOn[T](A.queue, A.cols, A.Side())
			defer mode.Close()
			if err := mode.Update(func(u []T) {
				for node := 0; node < len(u); node += dimensions {
					if u[node+from] = 1; to != from {
						u[node+from], u[node+to] = num.FromReal[T](centre[to]-coordinates[node+to]), num.FromReal[T](coordinates[node+from]-centre[from])
					}
				}
			}); err != nil {
				return nil, err
			}
			if to == from {
				modes = slices.Insert(modes, from, mode)
			} else {
				modes = append(modes, mode)
			}
		}
	}
	return NewNullSpace(modes...)
}

// Vectors returns the basis, which the caller must not change.
func (s *NullSpace[T]) Vectors() []*vec.Vec[T] { return s.vectors }

// Remove takes from x its part in the space. Like a vector operation, it waits in the queue.
func (s *NullSpace[T]) Remove(x *vec.Vec[T]) {
	s.parts.MultiDot(s.vectors, x)
	x.MultiAXPY(s.minus, s.parts, s.vectors)
}

// Close releases the basis.
func (s *NullSpace[T]) Close() error {
	err := s.parts.Close()
	for _, v := range s.vectors {
		err = cmp.Or(err, v.Close())
	}
	return err
}

// The places in a matrix's spaces.
const (
	rightNull = iota
	leftNull
	nearNull
)

// SetNullSpace says that Av = 0 for the vectors of s, which may be nil. A solver then returns the
// solution with no part in s.
func (A *Mat[T]) SetNullSpace(s *NullSpace[T]) { A.setSpace(rightNull, s, A.cols) }

// SetLeftNullSpace says that Aᴴv = 0 for the vectors of s, by which a solver tells whether b is
// consistent. For a Hermitian matrix the null space serves.
func (A *Mat[T]) SetLeftNullSpace(s *NullSpace[T]) { A.setSpace(leftNull, s, A.rows) }

// SetNearNullSpace gives multigrid the vectors that A shrinks most, such as [RigidBodyModes].
func (A *Mat[T]) SetNearNullSpace(s *NullSpace[T]) { A.setSpace(nearNull, s, A.cols) }

// NullSpace returns what [Mat.SetNullSpace] was given, or nil.
func (A *Mat[T]) NullSpace() *NullSpace[T] { return A.spaces[rightNull] }

// LeftNullSpace returns what [Mat.SetLeftNullSpace] was given, or nil.
func (A *Mat[T]) LeftNullSpace() *NullSpace[T] { return A.spaces[leftNull] }

// NearNullSpace returns what [Mat.SetNearNullSpace] was given, or nil.
func (A *Mat[T]) NearNullSpace() *NullSpace[T] { return A.spaces[nearNull] }

func (A *Mat[T]) setSpace(place int, s *NullSpace[T], layout vec.Layout) {
	if s != nil && len(s.vectors) > 0 {
		mustHave("MatSetNullSpace", s.vectors[0], layout)
	}
	A.spaces[place] = s
	A.changes++ // what was set up for the old space is out of date
	A.queue.Outdate()
}
