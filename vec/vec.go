package vec

import (
	"fmt"

	"github.com/tandem-linalg/tandem/device"
)

// Number is the set of scalar types: float32, float64, complex64 and complex128.
type Number = device.Number

// A Vec is a vector with a copy on the host and one on the GPU.
type Vec[T Number] struct {
	array  *device.Array[T]
	layout Layout
	side   device.Side
}

// New returns n zeros on this process, of type [Seq] or [SeqCUDA].
func New[T Number](q *device.Queue, n int, typeName string) (*Vec[T], error) {
	side, err := SideOf(q, typeName)
	if err != nil {
		return nil, err
	}
	return NewOn[T](q, SelfLayout(n), side), nil
}

// NewOn returns zeros with the given layout, whose operations run on side.
func NewOn[T Number](q *device.Queue, layout Layout, side device.Side) *Vec[T] {
	return FromArrayOn(device.NewArray[T](q, layout.Local(), "vector"), layout, side)
}

// FromArray returns a vector on this process that is a's elements, and whose operations run on
// side. With [device.Wrap] or [device.WrapDevice] it works on memory that the caller owns.
func FromArray[T Number](a *device.Array[T], side device.Side) *Vec[T] {
	return FromArrayOn(a, SelfLayout(a.Len()), side)
}

// FromArrayOn is [FromArray] for this process's part of a vector with that layout.
func FromArrayOn[T Number](a *device.Array[T], layout Layout, side device.Side) *Vec[T] {
	switch {
	case a.Len() != layout.Local():
		panic(fmt.Sprintf("vec.FromArrayOn: %d elements for a part of %d", a.Len(), layout.Local()))
	case layout.IsSpread() && layout.Comm() != a.Queue().Comm():
		panic("vec: the layout's processes are not those of the queue; open it with device.OpenOn")
	}
	return &Vec[T]{a, layout, side}
}

// Like returns zeros with v's layout and side.
func (v *Vec[T]) Like() *Vec[T] { return NewOn[T](v.Queue(), v.layout, v.Side()) }

// Clone returns a copy of v.
func (v *Vec[T]) Clone() *Vec[T] {
	clone := v.Like()
	clone.Copy(v)
	return clone
}

// Local returns a view of the elements on this process, as a vector of this process alone.
func (v *Vec[T]) Local() *Vec[T] { return FromArray(v.array, v.side) }

// Slice is [Vec.Local] for the local elements lo to hi.
func (v *Vec[T]) Slice(lo, hi int) *Vec[T] { return FromArray(v.array.Slice(lo, hi), v.side) }

// Len returns the number of elements on this process.
func (v *Vec[T]) Len() int { return v.array.Len() }

// Layout returns how the elements are spread over processes.
func (v *Vec[T]) Layout() Layout { return v.layout }

// Queue returns the queue that v was made on.
func (v *Vec[T]) Queue() *device.Queue { return v.array.Queue() }

// Array returns the elements, to declare as an operand of a [device.Task].
func (v *Vec[T]) Array() *device.Array[T] { return v.array }

// Side returns where v's operations run.
func (v *Vec[T]) Side() device.Side { return v.array.Place(v.side) }

// Type returns [Seq] or [SeqCUDA].
func (v *Vec[T]) Type() string {
	if v.side == device.GPU {
		return SeqCUDA
	}
	return Seq
}

// Mask returns which copies are current.
func (v *Vec[T]) Mask() device.Mask { return v.array.Mask() }

// BindToCPU pins v to the host, or lets it go again; see [device.Array.BindToCPU].
func (v *Vec[T]) BindToCPU(bind bool) error { return v.array.BindToCPU(bind) }

// Read lends f the current elements on the host. f must not change or keep them.
func (v *Vec[T]) Read(f func(values []T)) error { return v.array.Read(f) }

// Update lends f the current elements on the host, to change.
func (v *Vec[T]) Update(f func(values []T)) error { return v.array.Update(f) }

// Overwrite lends f the host's copy, without bringing it up to date. f must set every element.
func (v *Vec[T]) Overwrite(f func(values []T)) error { return v.array.Overwrite(f) }

// ReadDevice is Read on the GPU; see [device.Array.ReadDevice].
func (v *Vec[T]) ReadDevice(f func(p device.Pointer) error) error { return v.array.ReadDevice(f) }

// UpdateDevice is Update on the GPU.
func (v *Vec[T]) UpdateDevice(f func(p device.Pointer) error) error { return v.array.UpdateDevice(f) }

// OverwriteDevice is Overwrite on the GPU.
func (v *Vec[T]) OverwriteDevice(f func(p device.Pointer) error) error {
	return v.array.OverwriteDevice(f)
}

// SetValues copies values into v.
func (v *Vec[T]) SetValues(values []T) error {
	if len(values) != v.Len() {
		panic(fmt.Sprintf("vec.SetValues: %d values for a vector of length %d", len(values), v.Len()))
	}
	return v.Overwrite(func(dst []T) { copy(dst, values) })
}

// Values returns a copy of the elements.
func (v *Vec[T]) Values() (values []T, err error) {
	err = v.Read(func(src []T) { values = append(make([]T, 0, len(src)), src...) })
	return values, err
}

// Close releases v's memory now, and that of its views. Wrapped memory is brought up to date.
func (v *Vec[T]) Close() error { return v.array.Close() }
