package mat

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// Zero sets every entry to 0. The pattern stays.
func (A *Mat[T]) Zero() error { return A.scaleShift("MatZeroEntries", 0, 0) }

// Scale sets A = cA.
func (A *Mat[T]) Scale(c T) error { return A.scaleShift("MatScale", c, 0) }

// Shift sets A = A + σI.
func (A *Mat[T]) Shift(sigma T) error { return A.scaleShift("MatShift", 1, sigma) }

// ScaleShift sets A = cA + σI, in one pass. A pattern that lacks part of the diagonal grows.
func (A *Mat[T]) ScaleShift(c, sigma T) error { return A.scaleShift("MatScaleShift", c, sigma) }

func (A *Mat[T]) scaleShift(event string, c, sigma T) error {
	return A.update(event, store.Update[T]{Scale: c, Shift: sigma}, marksOfSum(c, allMarks, sigma, allMarks))
}

// DiagonalScale sets A = diag(left)·A·diag(right). Either vector may be nil.
func (A *Mat[T]) DiagonalScale(left, right *vec.Vec[T]) error {
	const event = "MatDiagonalScale"
	mustHave(event, left, A.rows)
	mustHave(event, right, A.cols)
	u := store.Update[T]{Scale: 1}
	arrays := [...]**device.Array[T]{&u.Left, &u.Right}
	for k, v := range [...]*vec.Vec[T]{left, right} {
		if v != nil && A.holds(v) {
			v = v.Clone()
			defer v.Close()
		}
		if v != nil {
			*arrays[k] = v.Array()
		}
	}
	return A.update(event, u, 0)
}

func (A *Mat[T]) update(event string, u store.Update[T], kept Marks) (err error) {
	switch o := A.ops.(type) {
	case *stored[T]:
		err = o.Update(event, u)
	case spreadOps[T]:
		err = A.spreadUpdate(o, event, u)
	case *shellOps[T]:
		if u.Shift != 0 {
			A.mustBeSquareLayout(event)
		}
		err = o.update(A, u)
	default:
		err = A.unsupported("be changed")
	}
	if err == nil {
		A.keepMarks(kept)
	}
	return err
}

// Copy sets A = B, whatever their types. A keeps its pattern, and adds to it what B's nonzero
// entries need.
func (A *Mat[T]) Copy(B *Mat[T]) error { return A.combine("MatCopy", 0, 1, B) }

// AXPY sets A = A + αB. The patterns may differ; it is quickest if they are the same.
func (A *Mat[T]) AXPY(alpha T, B *Mat[T]) error { return A.combine("MatAXPY", 1, alpha, B) }

// AYPX sets A = cA + B; see [Mat.AXPY].
func (A *Mat[T]) AYPX(c T, B *Mat[T]) error { return A.combine("MatAYPX", c, 1, B) }

func (A *Mat[T]) combine(event string, c, alpha T, B *Mat[T]) error {
	A.mustMatch(event, B)
	marks := marksOfSum(c, A.Marks(), alpha, B.Marks())
	o, err := A.storage("hold the entries of another matrix")
	if s, ok := A.spread(); ok {
		err = A.spreadCombine(s, event, c, alpha, B)
	} else if err == nil {
		err = B.read(func(x *store.Matrix[T]) error { return o.Add(event, c, alpha, x) })
	}
	if err == nil {
		A.keepMarks(marks)
	}
	return err
}
