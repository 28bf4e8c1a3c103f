package incomplete

import (
	"cmp"
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed load.cu
var loadKernels string

const eventLoad = "PCFactorLoad"

// A diagonalShift adds absolute to each diagonal entry, and relative times its size. An entry that has
// not the sign of relative counts as large as the sum of its row's moduli.
type diagonalShift struct{ absolute, relative float64 }

// load sets b to the reordered and shifted a, with zeros where a has no entry. For Cholesky factors
// it need not set the lower triangle, unless whole is set.
func (F *Factors[T]) load(w *work.Work, b, a *csr.Matrix[T], shift diagonalShift, whole bool) {
	hermitian := F.config.Kind == Cholesky
	upperOnly := hermitian && !whole
	asItIs := F.sameEntries && (upperOnly || !hermitian)
	w.EachRow(b.Pattern, work.Step(eventLoad, work.Kernel[T](loadKernels, "load"), func(h device.Host, lo, hi int) {
		from, to, order := a.On(h), b.On(h), F.order.On(h)
		if asItIs {
			copy(to.Values[to.RowStart[lo]:to.RowStart[hi]], from.Values[to.RowStart[lo]:])
		}
		for p := lo; p < hi && (!asItIs || shift != diagonalShift{}); p++ {
			i := mapped(order, int32(p))
			columns, values := work.Row(to, p)
			for k, q := range columns {
				switch j := mapped(order, q); {
				case j == i:
					values[k] = shifted(from, i, shift)
				case asItIs:
				case upperOnly && int(q) < p:
					values[k] = 0
				case hermitian && j < i:
					values[k] = num.Conj(work.Entry(from, j, i))
				default:
					values[k] = work.Entry(from, i, j)
				}
			}
		}
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.In(F.order), work.Flag(hermitian), work.Flag(upperOnly),
		work.Float(shift.absolute), work.Float(shift.relative), work.Out(b.Values))
}

func shifted[T num.Number](a *sparse.CSR[T], i int32, shift diagonalShift) T {
	diagonal := work.Entry(a, i, i)
	amount := shift.absolute
	if re := num.Real(diagonal); re*shift.relative > 0 {
		amount += shift.relative * math.Abs(re)
	} else if shift.relative != 0 {
		amount += shift.relative * cmp.Or(sizeOfRow(a, int(i)), 1)
	}
	return diagonal + num.FromReal[T](amount)
}

func sizeOfRow[T num.Number](a *sparse.CSR[T], i int) (size float64) {
	_, values := work.Row(a, i)
	for _, v := range values {
		size += num.Abs(v)
	}
	return size
}

// signOf returns -1 if all of a's diagonal is negative, as that of a negative definite matrix is, and otherwise 1.
func signOf[T num.Number](w *work.Work, a *csr.Matrix[T]) int {
	other := work.NewArray[int32](w, 1)
	w.Each(a.Rows, work.Step(eventLoad, work.Kernel[T](loadKernels, "find_not_negative"), func(h device.Host, lo, hi int) {
		m := a.On(h)
		for lo < hi && num.Real(work.Entry(m, int32(lo), int32(lo))) < 0 {
			lo++
		}
		work.Raise(&other.On(h)[0], work.Count(lo < hi))
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.InOut(other))
	return 2*int(w.Read(other)[0]) - 1
}

// isDominant reports whether each diagonal entry is at least half of its row, give or take the rounding of a file.
func isDominant[T num.Number](w *work.Work, a *csr.Matrix[T]) bool {
	const share = 0.4999
	other := work.NewArray[int32](w, 1)
	w.EachRow(a.Pattern, work.Step(eventLoad, work.Kernel[T](loadKernels, "find_not_dominant"), func(h device.Host, lo, hi int) {
		m := a.On(h)
		for lo < hi && num.Abs(work.Entry(m, int32(lo), int32(lo))) >= share*sizeOfRow(m, lo) {
			lo++
		}
		work.Raise(&other.On(h)[0], work.Count(lo < hi))
	}), work.In(a.Values), work.Float(share), work.InOut(other))
	return w.Read(other)[0] == 0
}

// split sets the factors of a sweep. It returns the first row whose diagonal entry has no reciprocal, or -1.
func (F *Factors[T]) split(w *work.Work, a *csr.Matrix[T]) int {
	F.load(w, &F.f, a, diagonalShift{}, true)
	n, omega, symmetric := a.Rows, F.config.Omega, F.config.Kind == SymmetricSweep
	failure := work.NewArray[int32](w, 1)
	w.EachRow(F.f.Pattern, work.Step(eventLoad, work.Kernel[T](loadKernels, "split"), func(h device.Host, lo, hi int) {
		from, f, order, diagonal := a.On(h), F.f.On(h), F.order.On(h), F.diagonal.On(h)
		relax, damp := num.FromReal[T](omega), num.FromReal[T](2-omega)
		for p := lo; p < hi; p++ {
			own := diagonal[p]
			if d := f.Values[own]; !num.IsFinite(d) || !num.IsFinite(1/d) {
				work.Raise(&failure.On(h)[0], int32(n-p))
			}
			if f.Values[own] /= relax; !symmetric {
				continue
			}
			for k := f.RowStart[p]; k < own; k++ {
				j := mapped(order, f.ColIndex[k])
				f.Values[k] *= relax / work.Entry(from, j, j)
			}
			for k := own; k < f.RowStart[p+1]; k++ {
				f.Values[k] /= damp
			}
		}
	}), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.In(F.order), work.In(F.diagonal), work.Float(omega), work.Flag(symmetric),
		work.InOut(F.f.Values), work.InOut(failure))
	return w.FirstFailure(failure, n)
}
