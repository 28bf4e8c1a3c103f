package fuse

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
)

func (k *Kernel) statement(op *Op) {
	t := &k.after
	switch op.Code {
	case Assign:
		k.assignTo(op.Scalars)
		k.expression(t, op.A, op.Kind)
	case AssignAt:
		t.put("  scalars(w[#])[u64(real(", k.scalarWord(op.Scalars))
		k.expression(t, op.B, op.Kind)
		t.put(")) % #] = ", op.Scalars.Size/ScalarSize)
		k.expression(t, op.A, op.Kind)
	case AssignAll, AddAll:
		t.put("  for (u64 j = 0; j < w[#]; j++) scalars(w[#])[j] ", k.word(uint64(op.Scalars.Size/ScalarSize)), k.scalarWord(op.Scalars))
		if op.Code == AddAll {
			t.put("+")
		}
		t.put("= scalars(w[#])[j]", k.scalarWord(op.A.U))
	case Require:
		t.put("  if (!(real(")
		k.expression(t, op.A, op.Kind)
		t.put(") < real(")
		k.expression(t, op.B, op.Kind)
		t.put("))) return void(*scalars(w[#]) = double(w[#]))", wordGate, k.word(uint64(op.Reason)))
	}
	t.line(";")
}

// scalarWord adds an argument that says where s is, and returns its index.
func (k *Kernel) scalarWord(s Span) int { return k.word(k.placeOf(s)) }

func (k *Kernel) placeOf(s Span) uint64 {
	if k.chain != nil {
		return k.chain.placeOf(s)
	}
	return s.address()
}

// register returns the number of the register that stands for a scalar after the loop, where each
// trip to memory would add its whole latency to the pass. It returns -1 for a scalar that the pass
// also writes as part of a range.
func (k *Kernel) register(s Span) int {
	for i := range k.pass.Ops {
		if op := &k.pass.Ops[i]; (op.Code == MultiDot || op.Code == AssignAt || op.Code == AssignAll || op.Code == AddAll) && op.Scalars.Overlaps(s) {
			return -1
		}
	}
	r := slices.Index(k.scalars, s)
	if r < 0 {
		r, k.scalars = len(k.scalars), append(k.scalars, s)
		k.cached.line("  Scalar* const home# = scalars(w[#]);", r, k.scalarWord(s))
		if k.access(s).Reads {
			k.cached.line("  Scalar s# = *home#;", r, r)
		} else {
			k.cached.line("  Scalar s#;", r)
		}
	}
	return r
}

func (k *Kernel) assignTo(s Span) {
	if r := k.register(s); r >= 0 {
		k.after.put("  *home# = s# = ", r, r)
	} else {
		k.after.put("  *scalars(w[#]) = ", k.scalarWord(s))
	}
}

// expression writes e, as a double or a Scalar according to kind.
func (k *Kernel) expression(t *text, e *Expr, kind num.Kind) {
	switch {
	case e == nil:
		t.typed(kind, "$S(1)")
	case e.Operator == Constant && kind.IsComplex():
		t.put("Scalar(number(w[#]), number(w[#]))", k.word(math.Float64bits(real(e.Value))), k.word(math.Float64bits(imag(e.Value))))
	case e.Operator == Constant:
		t.put("number(w[#])", k.word(math.Float64bits(real(e.Value))))
	case e.Operator == Load && t == &k.after && k.register(e.U) >= 0:
		t.typed(kind, "as<$S>(s#)", k.register(e.U))
	case e.Operator == Load:
		t.typed(kind, "as<$S>(*scalars(w[#]))", k.scalarWord(e.U))
	case e.Operator == Inner:
		t.typed(kind, "inner<$S>(scalars(w[#]), scalars(w[#]), w[#])", k.scalarWord(e.U), k.scalarWord(e.V), k.word(uint64(e.U.Size/ScalarSize)))
	case e.Right == nil:
		t.typed(kind, [...]string{Neg: "$S(-(", Conj: "$S(conj(", Abs: "$S(modulus(", Sqrt: "$S(root("}[e.Operator])
		k.expression(t, e.Left, kind)
		t.put("))")
	default:
		t.put("(")
		k.expression(t, e.Left, kind)
		t.put([...]string{Add: " + ", Sub: " - ", Mul: " * ", Div: " / "}[e.Operator])
		k.expression(t, e.Right, kind)
		t.put(")")
	}
}
