package mat

import (
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// stored is the ops table of every built-in type that holds entries. The format and the side are
// data in its matrix.
type stored[T vec.Number] struct {
	*store.Matrix[T]
	product   *store.Multiplier[T]
	triangles [UnitUpper + 1]*substitution[T]
	// borrowed is set in a view, which does not close the arrays.
	borrowed bool
}

func newStored[T vec.Number](m *store.Matrix[T], config Config, borrowed bool) *stored[T] {
	return &stored[T]{Matrix: m, product: store.NewMultiplier(m, config.VendorProduct && m.Home == device.GPU), borrowed: borrowed}
}

func frontOf[T vec.Number](m *store.Matrix[T], config Config, borrowed bool) *Mat[T] {
	return FromOps[T](m.Queue(), vec.SelfLayout(m.Rows), vec.SelfLayout(m.Cols), typeOf(m), newStored(m, config, borrowed))
}

// fromStore returns the matrix that owns m.
func fromStore[T vec.Number](m *store.Matrix[T], c choice[T]) *Mat[T] {
	A := frontOf(m, c.config, false)
	A.config, A.vecSide = c.config, c.vecSide
	return A
}

func (o *stored[T]) Nonzeros() int { return o.Entries() }

func (o *stored[T]) SetUp() error { return o.product.SetUp() }

func (o *stored[T]) Apply(y, x *vec.Vec[T]) error {
	o.product.Multiply(csr.Product[T]{Event: "MatMult", Y: y.Array(), X: x.Array()})
	return nil
}

func (o *stored[T]) Diagonal(d *vec.Vec[T]) error { return o.Matrix.Diagonal(d.Array()) }

func (o *stored[T]) String() string {
	var details []string
	for _, detail := range [...]struct {
		applies bool
		text    string
	}{
		{o.Kind != store.Dense, fmt.Sprintf("%d nonzeros", o.Entries())},
		{o.Size > 0, fmt.Sprintf("blocks of order %d", o.Size)},
		{o.Kind == store.Dense && !o.ByColumns, "row-major"},
		{o.Kind != store.Compressed && o.ByColumns, "column-major"},
		{o.Part&store.Lower != 0, "lower triangle"},
		{o.Part&store.Upper != 0, "upper triangle"},
		{o.Conjugate, "conjugated"},
		{o.Side() != o.Home, "bound to the CPU"},
		{o.product.String() != "", o.product.String()},
	} {
		if detail.applies {
			details = append(details, detail.text)
		}
	}
	return strings.Join(details, ", ")
}

// dropCopies releases what products and triangular solves have prepared.
func (o *stored[T]) dropCopies() {
	o.product.Close()
	for _, s := range o.triangles {
		s.release()
	}
}

func (o *stored[T]) Close() error {
	if o.dropCopies(); o.borrowed {
		return nil
	}
	return o.Matrix.Close()
}

// storage returns A's entries to change, or an error that says what A's type cannot do.
func (A *Mat[T]) storage(what string) (*stored[T], error) {
	if o, ok := A.ops.(*stored[T]); ok {
		return o, nil
	}
	return nil, A.unsupported(what)
}

// read lends f A's entries: its storage, or else a passing copy of them.
func (A *Mat[T]) read(f func(m *store.Matrix[T]) error) error {
	if o, ok := A.ops.(*stored[T]); ok {
		return f(o.Matrix)
	}
	a, err := A.ToCSR()
	if err != nil {
		return err
	}
	m := store.FromCSR(csr.Adopt(A.queue, sparse.CSR[T](a), A.Side()))
	defer m.Close()
	return f(m)
}

// Compressed returns A as canonical rows on its side, for Tandem's own packages. If owned is set
// the caller must close them; otherwise they are A's own arrays, to read.
func (A *Mat[T]) Compressed() (a *csr.Matrix[T], owned bool, err error) {
	if A.IsSpread() { // this process's rows, with columns for the ghosts
		p, err := A.Rows(1)
		return csr.Adopt(A.queue, p.CSR, A.Side()), true, err
	}
	err = A.read(func(m *store.Matrix[T]) (err error) {
		_, isStored := A.ops.(*stored[T])
		a, owned, err = m.CSR(!isStored)
		return err
	})
	return a, owned, err
}
