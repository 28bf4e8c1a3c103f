// Package fuse describes vector and scalar operations, gathers them into passes, and runs a pass
// on the host or writes it as one CUDA kernel. It knows nothing of the offload mask.
//
// A pass has three stages. Coefficients are evaluated first. Then every vector operation is applied
// to each element in turn. Last, reductions are stored and scalar statements run, in the order given.
package fuse

import (
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/num"
)

// ScalarSize is the size of a scalar in memory. Scalars are complex128 whatever the vectors are.
const ScalarSize = 16

// MaxList is the most vectors that one MultiAXPY or MultiDot takes.
const MaxList = 32

// A Buffer is an allocation that has a place on either side.
type Buffer struct {
	Host    []byte
	Address accel.Pointer
	Owner   interface {
		// Shadow returns a shadow device's copy.
		Shadow() []byte
	}
}

// Memory returns the host's copy, or a shadow device's.
func (b *Buffer) Memory(onDevice bool) []byte {
	if onDevice {
		return b.Owner.Shadow()
	}
	return b.Host
}

// A Span is a range of bytes in a buffer. The zero Span is absent.
type Span struct {
	Buffer       *Buffer
	Offset, Size int
}

// Overlaps reports whether the spans share a byte.
func (s Span) Overlaps(t Span) bool {
	return s.Buffer == t.Buffer && s.Offset < t.Offset+t.Size && t.Offset < s.Offset+s.Size
}

// Within reports whether all of s lies in t.
func (s Span) Within(t Span) bool {
	return s.Buffer == t.Buffer && t.Offset <= s.Offset && s.Offset+s.Size <= t.Offset+t.Size
}

func (s Span) address() uint64 { return uint64(s.Buffer.Address) + uint64(s.Offset) }

func (s Span) bytes(onDevice bool) []byte {
	return s.Buffer.Memory(onDevice)[s.Offset : s.Offset+s.Size]
}

func view[T num.Number](s Span, onDevice bool) []T {
	if s.Buffer == nil {
		return nil
	}
	return num.Cast[T](s.bytes(onDevice))
}

// A Code says what an Op does.
type Code uint8

// The operations. A nil coefficient is 1.
const (
	Fill       Code = iota // Dst = A
	Combine                // Dst = A·X + B·Y, or A·X without Y
	Multiply               // Dst = X∘Y
	Divide                 // Dst = X/Y
	Reciprocal             // Dst = 1/X, or A (if not nil) where X is finite and that is not
	Conjugate              // Dst = conj(X)
	Modulus                // Dst = |X|
	SquareRoot             // Dst = √X
	Maximum                // Dst = X or Y, whichever has the larger real part
	Minimum                // Dst = X or Y, whichever has the smaller real part
	Convert                // Dst = Re A·X, where X has the other precision
	MultiAXPY              // Dst += A·Σ Scalars[j]·List[j]
	Apply                  // Dst = A·(Product·X) + B·Y, or without Y

	Dot      // Scalars[0] = XᴴY
	DotU     // Scalars[0] = XᵀY
	Sum      // Scalars[0] = Σ X
	Norm1    // Scalars[0] = ‖X‖₁
	Norm2    // Scalars[0] = ‖X‖₂
	NormInf  // Scalars[0] = ‖X‖∞
	MultiDot // Scalars[j] = List[j]ᴴY

	Assign    // Scalars[0] = A
	AssignAt  // Scalars[B mod len(Scalars)] = A
	AssignAll // Scalars[j] = U[j], where A is the Load of a whole range U
	AddAll    // Scalars[j] += U[j], likewise
	Require   // unless Re A < Re B, close the gate with Reason
)

func (c Code) writesVector() bool { return c < Dot }

// Reduces reports whether the operation takes vectors to scalars.
func (c Code) Reduces() bool { return Dot <= c && c < Assign }

// IsStatement reports whether the operation is on scalars alone.
func (c Code) IsStatement() bool { return c >= Assign }

// An Op is one operation on vectors of N elements, or a scalar statement.
type Op struct {
	Code  Code
	Kind  num.Kind
	Event string
	N     int

	Dst, X, Y Span
	A, B      *Expr
	List      []Span
	Scalars   Span
	Product   *Product
	Border    *Border
	Reason    int
	// Spread says that a reduction is over the elements of all processes.
	Spread bool
}

// A Border is the part of a product on the host that comes from other processes' elements, which may
// still be on their way. The pass takes the rows that need none of them first.
type Border struct {
	// Arrays are what Add reads.
	Arrays []Span
	// Await returns when the elements have come.
	Await func() error
	// Touches reports whether any of the rows from lo to hi needs them.
	Touches func(lo, hi int) bool
	// Add adds their part to the rows from lo on, in the manner of [Product.Rows].
	Add func(dst []byte, lo int)
}

// A Product is a matrix that can give any of its rows times a vector, and so can run inside a pass.
type Product struct {
	// Arrays are what Rows or the Head reads.
	Arrays []Span
	// Flops and Bytes are the cost of one product, not counting the vectors.
	Flops, Bytes int
	// Bind finds Arrays in the host's memory or a shadow device's, before a pass calls Rows.
	Bind func(onDevice bool)
	// Rows sets dst to the rows from lo on, times x. Workers call it side by side, with lo a
	// multiple of 512. dst and x are the bytes of slices.
	Rows func(dst, x []byte, lo int)
	// Head is CUDA source for a class template of that name; see pass.cuh. Its arguments are the
	// addresses of Arrays, then Words.
	Head  string
	Words []uint64
	// Lanes, if not 0, is how many neighbouring threads of the Head share a row: a power of two, up to 32.
	Lanes int
	// Shares says that the Head can multiply several vectors at once.
	Shares bool
	// Uneven says that some tiles take far longer than others.
	Uneven bool
}

// A Gate is a flag in a scalar. Passes behind it are skipped once it is not zero.
type Gate struct {
	Flag Span
	// Kept lists the vectors that nothing may write once the flag is set. Others may be written
	// by an operation that shares a pass with the statement that sets it.
	Kept []Span
}

// A role is the way in which an operation uses a span.
type role uint8

const (
	elementIn   role = iota // element i is read for element i
	elementOut              // element i is written
	gathered                // read from memory, anywhere, during the loop
	coefficient             // scalars read before or during the loop
	scalarIn                // scalars read after the loop
	scalarOut               // scalars written after the loop
)

// A Use is one operand of an operation.
type Use struct {
	Span
	role role
}

// Writes reports whether the operand is an output.
func (u Use) Writes() bool { return u.role == elementOut || u.role == scalarOut }

// AppendUses lists the operands of op, reads before writes.
func (op *Op) AppendUses(uses []Use) []Use {
	add := func(s Span, r role) {
		if s.Buffer != nil {
			uses = append(uses, Use{s, r})
		}
	}
	if op.Code.IsStatement() {
		uses = op.B.appendUses(op.A.appendUses(uses, scalarIn), scalarIn)
	} else {
		uses = op.B.appendUses(op.A.appendUses(uses, coefficient), coefficient)
	}
	for _, s := range op.List {
		add(s, gathered)
	}
	add(op.Y, elementIn)
	switch op.Code {
	case Apply:
		add(op.X, gathered)
		for _, s := range op.Product.Arrays {
			add(s, gathered)
		}
		for k := 0; op.Border != nil && k < len(op.Border.Arrays); k++ {
			add(op.Border.Arrays[k], gathered)
		}
	case MultiAXPY:
		add(op.Scalars, coefficient)
		add(op.Dst, elementIn)
	case AssignAt, AddAll:
		add(op.Scalars, scalarIn)
	default:
		add(op.X, elementIn)
	}
	if op.Code.writesVector() {
		add(op.Dst, elementOut)
	} else {
		add(op.Scalars, scalarOut)
	}
	return uses
}

// Flops returns the floating-point operations of op.
func (op *Op) Flops() int {
	perElement := 0
	switch op.Code {
	case Combine, Apply:
		for _, costs := range [...]bool{op.A != nil, op.B != nil, op.Y.Buffer != nil} {
			if costs {
				perElement++
			}
		}
	case Multiply, Divide, Reciprocal, SquareRoot, Convert, Sum, Norm1:
		perElement = 1
	case Dot, DotU, Norm2:
		perElement = 2
	case MultiAXPY, MultiDot:
		perElement = 2 * len(op.List)
	}
	flops := perElement * op.N * op.Kind.FlopScale()
	if op.Product != nil {
		flops += op.Product.Flops
	}
	return flops
}
