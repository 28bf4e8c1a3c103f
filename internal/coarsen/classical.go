package coarsen

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed classical.cu
var classicalKernels string

// Extended returns extended+i interpolation from the roots that labels marks, or nil if that has more
// than limit entries. It reaches roots two steps away, and so also serves aggressive coarsening.
//
// It is the product of two sparse matrices (after Li, Sjögreen and Yang, 2021). The right one holds
// the strong couplings to roots, which sum to β. The left one shares out each strong coupling of i
// to another vertex k among k's roots and i itself.
func Extended[T num.Number](w *work.Work, a *Matrix[T], g *Graph, labels *device.Array[int32], hermitian bool, limit int) *Matrix[T] {
	const event = "AMGExtend"
	numbers, roots := numberRoots(w, labels)
	factor, beta := a.withValues(work.NewArray[T](w, a.Nonzeros())), work.NewArray[T](w, a.Rows)
	defer work.Free(numbers, factor.Values, beta)

	w.EachRow(a.Pattern, work.Step(event, kernel[T](classicalKernels, "couple_to_roots"), func(h device.Host, lo, hi int) {
		m, links, labels, result, beta := a.On(h), g.links.On(h), labels.On(h), factor.Values.On(h), beta.On(h)
		for i := lo; i < hi; i++ {
			var sum T
			for k := m.RowStart[i]; k < m.RowStart[i+1]; k++ {
				choices, j := [2]T{0, m.Values[k]}, m.ColIndex[k]
				if labels[i] >= 0 {
					choices[1] = 1
					result[k] = choices[work.Count(int(j) == i)&1]
				} else {
					result[k] = choices[work.Count(links[k]&linkStrong != 0)&work.Count(labels[j] >= 0)&1]
					sum += result[k]
				}
			}
			beta[i] = sum
		}
	}), work.In(a.Values), work.In(g.links), work.In(labels), work.Out(factor.Values), work.Out(beta))
	right := compress(w, factor, roots, numbers)
	defer right.Free()

	conjugate := num.KindOf[T]().IsComplex()
	w.EachRow(a.Pattern, work.Step(event, kernel[T](classicalKernels, "share_couplings"), func(h device.Host, lo, hi int) {
		m, allLinks, labels, result, beta := a.On(h), g.links.On(h), labels.On(h), factor.Values.On(h), beta.On(h)
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			links, shares := allLinks[m.RowStart[i]:][:len(columns)], result[m.RowStart[i]:][:len(columns)]
			var diagonal, total T
			for k, j := range columns {
				switch shares[k] = 0; {
				case int(j) == i:
					shares[k], diagonal = 1, values[k]
					total += diagonal
				case labels[i] >= 0 || links[k]&linkStrong != 0 && labels[j] >= 0:
				case links[k]&linkStrong == 0 || beta[j] == 0:
					total += values[k]
				default:
					back := values[k]
					if !hermitian {
						back = work.Entry(m, j, int32(i))
					} else if conjugate {
						back = num.Conj(back)
					}
					if num.Real(back)*num.Real(beta[j]) < 0 {
						back = 0
					}
					shares[k] = values[k] / (beta[j] + back)
					total += shares[k] * back
				}
			}
			if labels[i] >= 0 {
				continue
			}

			if !(num.Real(total)*num.Real(diagonal) > leastLumped*num.Real(diagonal)*num.Real(diagonal)) {
				total = diagonal
			}
			if total != 0 {
				total = -1 / total
			}
			for k := range shares {
				shares[k] *= total
			}
		}
	}), work.In(a.Values), work.In(g.links), work.In(labels), work.In(beta), work.Flag(hermitian), work.Float(leastLumped), work.Out(factor.Values))
	left := compress(w, factor, a.Cols, nil)
	defer left.Free()
	work.Free(factor.Values)
	return Times(w, left, right, limit)
}

const leastLumped = 1e-3

// Truncate returns p with only the largest entries of each row, at most that many and none below
// least times the largest, scaled so that the row keeps its sum. It releases p.
func Truncate[T num.Number](w *work.Work, p *Matrix[T], most int, least float64) *Matrix[T] {
	defer p.Free()
	w.EachRow(p.Pattern, work.Step("AMGTruncate", kernel[T](classicalKernels, "truncate_rows"), func(h device.Host, lo, hi int) {
		m, largest := p.On(h), make([]int64, most)
		var orders []int64
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			orders = orders[:0]
			clear(largest)
			for k, v := range values {
				next := int64(work.Rank(modulus(v)))<<32 | int64(work.Hash(i+int(columns[k])))
				orders = append(orders, next)
				for place, held := range largest {
					largest[place], next = max(held, next), min(held, next)
				}
			}
			cut := max(largest[most-1], int64(work.Rank(least*work.Ranked(int32(largest[0]>>32))))<<32)
			var all, kept T
			for k, v := range values {
				choices := [2]T{0, v}
				values[k] = choices[work.Count(orders[k] >= cut)&1]
				all, kept = all+v, kept+values[k]
			}
			if all != kept && modulus(all-kept) < maxRescaling*modulus(kept) {
				scale := all / kept
				for k := range values {
					values[k] *= scale
				}
			}
		}
	}), work.Int(most), work.Float(least), work.Float(maxRescaling), work.InOut(p.Values))
	return compress(w, p, p.Cols, nil)
}

// maxRescaling keeps a row whose largest entries cancel from being blown up.
const maxRescaling = 16
