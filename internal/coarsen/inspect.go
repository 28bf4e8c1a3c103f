package coarsen

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed inspect.cu
var inspectKernel string

// Traits are the properties of a matrix that multigrid's choices rest on.
type Traits struct {
	// Hermitian is set if a sample of the rows is, nearly. A wrong guess costs only time.
	Hermitian bool
	// Scale is a power of two that brings the diagonal near 1. It is negative if all of that is.
	Scale float64
	// Contrast is the ratio of the largest diagonal entry to the least that is not zero, within a factor of two.
	Contrast float64
}

const (
	sampledRows, sampledColumns = 2048, 32
	// skewness is how far an entry may be from its mirror image, relative to the diagonal.
	skewness = 1e-4
	// The exponents of float64, as they are stored.
	exponentBias, exponentLimit = 1023, 2047
)

// Inspect returns a's traits.
func Inspect[T num.Number](a *csr.Matrix[T]) (Traits, error) {
	const highest, lowest, positive, skew, findings = 0, 1, 2, 3, 4
	w := NewWork(a.Queue(), a.Side)
	defer w.Close()
	found, every := work.NewArray[int32](w, findings), math.MaxUint32/uint32(1+a.Rows/sampledRows)
	w.EachRowIn(1, a.Pattern, work.Step("AMGInspect", kernel[T](inspectKernel, "inspect"), func(h device.Host, lo, hi int) {
		m := a.On(h)
		var most [findings]int32
		for i := lo; i < hi; i++ {
			re, im := num.Parts(work.Entry(m, int32(i), int32(i)))
			size := math.Abs(re) + math.Abs(im)
			if exponent := int32(math.Float64bits(size) >> 52); size != 0 {
				most[highest], most[lowest] = max(most[highest], exponent), max(most[lowest], exponentLimit-exponent)
				most[positive] |= work.Count(re >= 0)
			}
			if hash(i) > every {
				continue
			}
			columns, values := work.Row(m, i)
			for k, j := range columns[:min(len(columns), sampledColumns)] {
				most[skew] |= work.Count(num.Abs(values[k]-num.Conj(work.Entry(m, j, int32(i)))) > skewness*max(size, num.Abs(values[k])))
			}
		}
		for k, value := range most {
			work.Raise(&found.On(h)[k], value)
		}
	}),

		work.In(a.Values), work.Int(int(every)), work.Int(sampledColumns), work.Float(skewness), work.InOut(found))
	most := w.Read(found)
	if most[lowest] == 0 { // no entry on the diagonal is finite and not zero
		return Traits{most[skew] == 0, 1, 1}, w.Err()
	}
	high, low, limit := int(most[highest]), exponentLimit-int(most[lowest]), 1000
	if num.KindOf[T]().IsSingle() {
		limit = 120
	}
	scale := math.Ldexp(float64(2*most[positive]-1), max(-limit, min(limit, exponentBias-(high+low)/2)))
	return Traits{most[skew] == 0, scale, math.Ldexp(1, high-low)}, w.Err()
}
