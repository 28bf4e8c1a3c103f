// Package num holds what generic code needs to know about the four scalar types.
package num

import (
	"math"
	"math/cmplx"
	"unsafe"
)

// Number is the set of scalar types.
type Number interface {
	float32 | float64 | complex64 | complex128
}

// Kind names a scalar type at run time.
type Kind uint8

// The scalar types.
const (
	Float32 Kind = iota
	Float64
	Complex64
	Complex128
)

// KindOf returns the Kind of T.
func KindOf[T Number]() Kind {
	switch one := T(1); { // a type switch would cost a call in inner loops
	case unsafe.Sizeof(one) == 4:
		return Float32
	case unsafe.Sizeof(one) == 16:
		return Complex128
	case *(*uint64)(unsafe.Pointer(&one)) == 0x3ff0000000000000: // the bits of float64(1)
		return Float64
	}
	return Complex64
}

// String returns the type's name in Go.
func (k Kind) String() string {
	return [...]string{"float32", "float64", "complex64", "complex128"}[k]
}

// Size returns the bytes that one value takes.
func (k Kind) Size() int { return [...]int{4, 8, 8, 16}[k] }

// IsComplex reports whether values have an imaginary part.
func (k Kind) IsComplex() bool { return k >= Complex64 }

// IsSingle reports whether the type has single precision.
func (k Kind) IsSingle() bool { return k&1 == 0 }

// OtherPrecision returns the double type for a single one, and the reverse.
func (k Kind) OtherPrecision() Kind { return k ^ 1 }

// Parts returns how many real numbers make one value.
func (k Kind) Parts() int { return 1 + int(k/Complex64) }

// Epsilon returns the distance from 1 to the next larger value.
func (k Kind) Epsilon() float64 {
	if k.IsSingle() {
		return 0x1p-23
	}
	return 0x1p-52
}

// Least returns the smallest positive value.
func (k Kind) Least() float64 {
	if k.IsSingle() {
		return math.SmallestNonzeroFloat32
	}
	return math.SmallestNonzeroFloat64
}

// FlopScale returns the real operations that stand behind one operation on this type, on average.
func (k Kind) FlopScale() int {
	if k.IsComplex() {
		return 4
	}
	return 1
}

// Widen converts v exactly.
func Widen[T Number](v T) complex128 {
	switch p := any(&v).(type) {
	case *float32:
		return complex(float64(*p), 0)
	case *float64:
		return complex(*p, 0)
	case *complex64:
		return complex128(*p)
	default:
		return *p.(*complex128)
	}
}

// Narrow rounds z to T. A real T drops the imaginary part.
func Narrow[T Number](z complex128) (v T) {
	switch p := any(&v).(type) {
	case *float32:
		*p = float32(real(z))
	case *float64:
		*p = real(z)
	case *complex64:
		*p = complex64(z)
	case *complex128:
		*p = z
	}
	return v
}

// FromReal rounds x to T.
func FromReal[T Number](x float64) (v T) {
	if KindOf[T]().IsSingle() {
		*(*float32)(unsafe.Pointer(&v)) = float32(x)
	} else {
		*(*float64)(unsafe.Pointer(&v)) = x
	}
	return v
}

// Real returns the real part of v.
func Real[T Number](v T) float64 {
	if KindOf[T]().IsSingle() {
		return float64(*(*float32)(unsafe.Pointer(&v)))
	}
	return *(*float64)(unsafe.Pointer(&v))
}

// Parts returns the real and imaginary parts of v.
func Parts[T Number](v T) (re, im float64) {
	pair := [2]T{v} // a real v is followed by a zero
	if KindOf[T]().IsSingle() {
		parts := (*[2]float32)(unsafe.Pointer(&pair))
		return float64(parts[0]), float64(parts[1])
	}
	parts := (*[2]float64)(unsafe.Pointer(&pair))
	return parts[0], parts[1]
}

// Conj returns the complex conjugate of v.
func Conj[T Number](v T) T { return Narrow[T](cmplx.Conj(Widen(v))) }

// Abs returns the modulus of v.
func Abs[T Number](v T) float64 {
	z := Widen(v)
	if imag(z) == 0 {
		return math.Abs(real(z))
	}
	return cmplx.Abs(z)
}

// IsFinite reports whether no part of v is NaN or infinite.
func IsFinite[T Number](v T) bool { return v*0 == 0 }

// Cast views the memory of s as a slice of another type. Neither type may hold pointers.
func Cast[To, From any](s []From) []To {
	var (
		to   To
		from From
	)
	bytes := len(s) * int(unsafe.Sizeof(from))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), bytes/int(unsafe.Sizeof(to)))
}

// Mix scatters words over 64 bits, one to one. It is the finalizer of SplitMix64.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
