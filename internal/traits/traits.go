// Package traits finds the properties of a square matrix that the choice of a solver rests on, in
// much less time than a product takes. Some come from a sample of the rows, so only speed may depend on them.
package traits

import (
	_ "embed"
	"math"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed traits.cu
var kernels string

// Traits are the properties of a matrix.
type Traits struct {
	// Positive, Negative and Zero say what the diagonal holds, by the sign of the real part.
	Positive, Negative, Zero bool
	// Scale is a power of two that brings the diagonal near 1. It is negative if all of that is.
	Scale float64
	// Contrast is the ratio of the largest diagonal entry to the least that is not zero, within a factor of two.
	Contrast float64
	// Bandwidth is the largest distance of an entry from the diagonal.
	Bandwidth int

	// The rest is from the sample.

	// Skew is the largest distance of an entry from its conjugated mirror image, relative to the
	// larger of it and the diagonal.
	Skew float64
	// Dominant is the share of rows whose other entries come to at most 0.9 of the diagonal.
	Dominant float64
	// Diffusive is the share of rows that are like a Laplacian's: their other entries come to at most
	// 1.5 times the diagonal, and those of its sign to at most a quarter of it.
	Diffusive float64
	// Balanced is the share of rows that sum to nothing, within a ten-thousandth of the diagonal.
	Balanced float64
}

// The places of the findings. Those from sampled on are counts, and the others maxima.
const (
	highest = iota
	lowest
	positive
	negative
	zero
	bandwidth
	skew
	sampled
	dominant
	diffusive
	balanced
	findings
)

const (
	sampledRows, sampledColumns = 2048, 128
	// The exponents of float64, as they are stored.
	exponentBias, exponentLimit = 1023, 2047
)

// Across returns the traits of a matrix from the diagonal block a of each process, beyond which its rows reach that far.
func Across[T num.Number](c comm.Comm, a *csr.Matrix[T], reach int) (Traits, error) {
	found, err := instanceOf(num.KindOf[T]()).(func(*csr.Matrix[T]) ([]int32, error))(a)
	if err != nil {
		return Traits{}, err
	}
	found[bandwidth] = max(found[bandwidth], int32(min(reach, math.MaxInt32)))
	all := make([]float64, findings)
	for k, value := range found {
		all[k] = float64(value)
	}
	err = c.Group().Reduce(all, sampled)
	for k, value := range all {
		found[k] = int32(value)
	}
	return summarize(found, num.KindOf[T]()), err
}

// instanceOf makes Go compile the loop here. In a package that does not import work, it would not inline its helpers.
//
//go:noinline
func instanceOf(kind num.Kind) any {
	return [...]any{num.Float32: find[float32], num.Float64: find[float64], num.Complex64: find[complex64], num.Complex128: find[complex128]}[kind]
}

func find[T num.Number](a *csr.Matrix[T]) ([]int32, error) {
	w := work.New(a.Queue(), a.Side, "traits")
	defer w.Close()
	found, every := work.NewArray[int32](w, findings), math.MaxUint32/uint32(1+a.Rows/sampledRows)
	w.EachRowIn(1, a.Pattern, work.Step("MatTraits", work.Kernel[T](kernels, "traits"), func(h device.Host, lo, hi int) {
		m := a.On(h)
		var mine [findings]int32
		for i := lo; i < hi; i++ {
			diagonal := work.Entry(m, int32(i), int32(i))
			re, im := num.Parts(diagonal)
			size := math.Abs(re) + math.Abs(im)
			if exponent := int32(math.Float64bits(size) >> 52); size != 0 {
				mine[highest], mine[lowest] = max(mine[highest], exponent), max(mine[lowest], exponentLimit-exponent)
				mine[positive+work.Count(re < 0)] = 1
			} else {
				mine[zero] = 1
			}
			if first, end := m.RowStart[i], m.RowStart[i+1]; first < end {
				mine[bandwidth] = max(mine[bandwidth], int32(i)-m.ColIndex[first], m.ColIndex[end-1]-int32(i))
			}
			if work.Hash(i) <= every {
				sample(&mine, m, i, diagonal)
			}
		}
		for k, value := range mine {
			if k < sampled {
				work.Raise(&found.On(h)[k], value)
			} else {
				atomic.AddInt32(&found.On(h)[k], value)
			}
		}
	}), work.In(a.Values), work.Int(int(every)), work.Int(sampledColumns), work.InOut(found))
	return w.Read(found), w.Err()
}

func sample[T num.Number](found *[findings]int32, m *sparse.CSR[T], i int, diagonal T) {
	columns, values := work.Row(m, i)
	size, others, alike := num.Abs(diagonal), 0.0, 0.0
	var sum T
	for k, j := range columns[:min(len(columns), sampledColumns)] {
		v := num.Abs(values[k])
		sum += values[k]
		if distance := num.Abs(values[k] - num.Conj(work.Entry(m, j, int32(i)))); distance != 0 {
			found[skew] = max(found[skew], work.Rank(distance/max(size, v)))
		}
		if int(j) != i {
			if others += v; num.Real(values[k]) < 0 == (num.Real(diagonal) < 0) {
				alike += v
			}
		}
	}
	found[sampled]++
	found[dominant] += work.Count(size > 0 && others <= 0.9*size)
	found[diffusive] += work.Count(size > 0 && others <= 1.5*size && alike <= 0.25*size)
	found[balanced] += work.Count(size > 0 && num.Abs(sum) <= 1e-4*size)
}

func summarize(found []int32, kind num.Kind) Traits {
	share := func(place int) float64 { return float64(found[place]) / float64(max(1, found[sampled])) }
	t := Traits{Positive: found[positive] != 0, Negative: found[negative] != 0, Zero: found[zero] != 0, Scale: 1, Contrast: 1,
		Bandwidth: int(found[bandwidth]), Skew: work.Ranked(found[skew]), Dominant: share(dominant), Diffusive: share(diffusive), Balanced: share(balanced)}
	if found[lowest] == 0 { // no entry on the diagonal is finite and not zero
		return t
	}
	high, low, limit := int(found[highest]), exponentLimit-int(found[lowest]), 1000
	if kind.IsSingle() {
		limit = 120
	}
	t.Scale = math.Ldexp(float64(2*found[positive]-1), max(-limit, min(limit, exponentBias-(high+low)/2)))
	t.Contrast = math.Ldexp(1, high-low)
	return t
}
