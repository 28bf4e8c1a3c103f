package fuse

import (
	"math"
	"math/cmplx"
)

// An Operator is the kind of a node in an expression.
type Operator uint8

// The nodes of an expression.
const (
	Constant Operator = iota // Value
	Load                     // the scalar in U
	Inner                    // Σ U[j]·V[j]
	Neg
	Conj
	Abs
	Sqrt
	Add
	Sub
	Mul
	Div
)

// An Expr is arithmetic on scalars, in double precision. It is evaluated where and when the
// operation that holds it runs. Nodes are never changed, so they can be shared.
type Expr struct {
	Operator    Operator
	Left, Right *Expr
	Value       complex128
	U, V        Span
}

// Is reports whether e is that constant.
func (e *Expr) Is(value complex128) bool {
	return e != nil && e.Operator == Constant && e.Value == value
}

// OrNil returns nil for the constant 1, which costs no multiplication.
func (e *Expr) OrNil() *Expr {
	if e.Is(1) {
		return nil
	}
	return e
}

func (e *Expr) appendUses(uses []Use, r role) []Use {
	switch {
	case e == nil:
		return uses
	case e.Operator == Load:
		return append(uses, Use{e.U, r})
	case e.Operator == Inner:
		return append(uses, Use{e.U, r}, Use{e.V, r})
	}
	return e.Right.appendUses(e.Left.appendUses(uses, r), r)
}

func (e *Expr) moved(move func(*Span)) *Expr {
	if e == nil {
		return nil
	}
	moved := *e
	moved.Left, moved.Right = e.Left.moved(move), e.Right.moved(move)
	move(&moved.U)
	move(&moved.V)
	return &moved
}

// An evaluator computes expressions on the host.
type evaluator struct {
	onDevice bool
	// isComplex selects complex arithmetic, in which ∞·1 is not ∞ and √-1 is not NaN.
	isComplex bool
}

func (v evaluator) eval(e *Expr) complex128 {
	if e == nil {
		return 1
	}
	switch e.Operator {
	case Constant:
		return e.Value
	case Load:
		return view[complex128](e.U, v.onDevice)[0]
	case Inner:
		var sum complex128
		right := view[complex128](e.V, v.onDevice)
		for j, left := range view[complex128](e.U, v.onDevice) {
			sum += v.apply(Mul, left, right[j])
		}
		return sum
	}
	return v.apply(e.Operator, v.eval(e.Left), v.eval(e.Right))
}

func (v evaluator) apply(operator Operator, a, b complex128) complex128 {
	switch operator {
	case Neg:
		return -a
	case Conj:
		return cmplx.Conj(a)
	case Abs:
		return complex(cmplx.Abs(a), 0)
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		if v.isComplex {
			return a * b
		}
		return complex(real(a)*real(b), 0)
	case Div:
		if v.isComplex {
			return a / b
		}
		return complex(real(a)/real(b), 0)
	default:
		if v.isComplex {
			return cmplx.Sqrt(a)
		}
		return complex(math.Sqrt(real(a)), 0)
	}
}
