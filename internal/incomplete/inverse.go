package incomplete

import (
	_ "embed"
	"fmt"
	"math/bits"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed inverse.cu
var inverseKernel string

// An Inverse is M⁻¹ = KᴴG, where G and K are lower triangular and share a pattern (Kolotilina and
// Yeremin, 1993). With B the submatrix of A on the columns of row i, and B = LU, row i of G is the last
// row of B⁻¹, and that of K the last of U⁻ᴴ, scaled to end in 1. For a Hermitian definite A, M is so too.
type Inverse[T num.Number] struct {
	G, K  csr.Matrix[T]
	lanes int
	work  *work.Work
}

// NewInverse chooses the pattern: that of a's couplings of weight filter or more, to that power.
func NewInverse[T num.Number](a *csr.Matrix[T], power int, filter float64) (*Inverse[T], error) {
	w, scratch := work.New(a.Queue(), a.Side, what), work.New(a.Queue(), a.Side, what)
	defer scratch.Close()
	p, longest := inversePattern(scratch, a, power, filter)
	w.Fail(scratch.Err())
	work.Free(keepPattern(w, &p))
	factor := func() csr.Matrix[T] {
		return csr.Matrix[T]{Pattern: p, Values: work.NewArray[T](w, p.Nonzeros()), Side: a.Side}
	}
	v := &Inverse[T]{G: factor(), K: factor(), lanes: max(4, 1<<bits.Len(uint(max(longest, 1)-1))), work: w}
	if err := w.Err(); err != nil {
		w.Close()
		return nil, err
	}
	return v, nil
}

// Compute sets the values. A column whose pivot in B is zero is left out of the row, and a last pivot
// that is zero gives way to the diagonal entry. It returns the first row where that is zero too, or -1.
func (v *Inverse[T]) Compute(a *csr.Matrix[T]) (zeroRow int, err error) {
	w := work.New(a.Queue(), a.Side, what)
	defer w.Close()
	n, rule, failure := a.Rows, pivotRule{zero: 100 * num.KindOf[T]().Epsilon()}, work.NewArray[int32](w, 1)
	kernel := work.Kernel[T](fmt.Sprintf("constexpr int SIZE = %d;\n%s%s", v.lanes, pivotHeader, inverseKernel), "invert_rows")
	w.Run(n, 1+work.EntriesPerTask/(v.lanes*v.lanes), work.Step("PCFSAIRows", kernel, func(h device.Host, lo, hi int) {
		m, g, k, room := a.On(h), v.G.On(h), v.K.On(h), make([]T, v.lanes*v.lanes)
		for i := lo; i < hi; i++ {
			columns, left := work.Row(g, i)
			_, right := work.Row(k, i)
			if !invertRow(left, right, submatrix(room, m, columns), rule) {
				work.Raise(&failure.On(h)[0], int32(n-i))
			}
		}
	}), work.OnBlocks(ceilDiv(n*v.lanes, block)), []work.Param{
		work.Int(n), work.In(v.G.Start), work.In(v.G.Index), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.Float(rule.zero),
		work.Out(v.G.Values), work.Out(v.K.Values), work.InOut(failure),
	})
	return w.FirstFailure(failure, n), w.Err()
}

// submatrix returns a's entries on some ascending rows and the same columns, by rows.
func submatrix[T num.Number](room []T, a *sparse.CSR[T], on []int32) []T {
	b := room[:0]
	for _, i := range on {
		columns, values := work.Row(a, int(i))
		k := 0
		for _, j := range on {
			if len(columns) > searchBeyond*len(on) {
				b = append(b, work.Entry(a, i, j))
				continue
			}
			for k < len(columns) && columns[k] < j {
				k++
			}
			if b = append(b, 0); k < len(columns) && columns[k] == j {
				b[len(b)-1] = values[k]
			}
		}
	}
	return b
}

// invertRow sets one row of G and of K from b, which it overwrites.
func invertRow[T num.Number](g, k, b []T, rule pivotRule) (regular bool) {
	n := len(g)
	for c := range n {
		g[c] = b[c*n+c]
	}
	// The diagonal of b takes the reciprocals of the pivots, or zero.
	for c := range n {
		row := b[c*n:][:n]
		switch {
		case isGood(rule, row[c], g[c]):
			row[c] = 1 / row[c]
		case c < n-1:
			row[c] = 0
		case isGood(rule, g[c], 0):
			row[c] = 1 / g[c]
		default:
			return false
		}
		for r := c + 1; r < n; r++ {
			other := b[r*n:][:n]
			l := other[c] * row[c]
			other[c] = l
			for j := c + 1; j < n && l != 0; j++ {
				other[j] -= l * row[j]
			}
		}
	}
	g[n-1], k[n-1] = b[n*n-1], 1
	for c := n - 2; c >= 0; c-- {
		var left, right T
		for r := c + 1; r < n; r++ {
			left, right = left+g[r]*b[r*n+c], right+b[c*n+r]*k[r]
		}
		g[c], k[c] = -left, -right*b[c*n+c]
	}
	for c, v := range k {
		k[c] = num.Conj(v)
	}
	return true
}

// Close releases the memory. A nil inverse has none.
func (v *Inverse[T]) Close() {
	if v != nil {
		v.work.Close()
	}
}
