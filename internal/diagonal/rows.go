// Package diagonal makes the diagonal and block-diagonal matrices of Jacobi's preconditioners, on either side.
package diagonal

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed rows.cu
var rowsKernel string

const what = "block diagonal"

// A Measure is one number for a row. rows.cu has the same constants.
type Measure uint8

// The measures.
const (
	Largest     Measure = iota // maxⱼ |aᵢⱼ|
	Sum                        // Σⱼ aᵢⱼ
	SumOfModuli                // Σⱼ |aᵢⱼ|
	L1                         // |aᵢᵢ| + weight·Σⱼ≠ᵢ |aᵢⱼ|, with the sign of Re aᵢᵢ
)

// OfRows sets d to a measure of each row of a.
func OfRows[T num.Number](d *device.Array[T], a *csr.Matrix[T], measure Measure, weight float64) error {
	w := work.New(a.Queue(), a.Side, what)
	w.EachRow(a.Pattern, work.Step("MatMeasureRows", work.Kernel[T](rowsKernel, "measure_rows"), func(h device.Host, lo, hi int) {
		m, d := a.On(h), d.On(h)
		for i := lo; i < hi; i++ {
			var sum, diagonal T
			var largest, others float64
			columns, values := work.Row(m, i)
			for k, v := range values {
				size := num.Abs(v)
				if sum, largest = sum+v, max(largest, size); int(columns[k]) == i {
					diagonal = v
				} else {
					others += size
				}
			}
			switch measure {
			case Largest:
				d[i] = num.FromReal[T](largest)
			case Sum:
				d[i] = sum
			case SumOfModuli:
				d[i] = num.FromReal[T](num.Abs(diagonal) + others)
			case L1:
				if d[i] = num.FromReal[T](num.Abs(diagonal) + weight*others); num.Real(diagonal) < 0 {
					d[i] = -d[i]
				}
			}
		}
	}), work.In(a.Values), work.Int(int(measure)), work.Float(weight), work.Out(d))
	return w.Err()
}
