package incomplete

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

var (
	//go:embed eliminate.cu
	eliminateKernel string
	//go:embed pivot.cuh
	pivotHeader     string
	eliminateSource = turnHeader + pivotHeader + eliminateKernel
)

// A Shift is a remedy for a bad pivot.
type Shift uint8

// The shifts.
const (
	// ShiftNone lets a zero pivot stand.
	ShiftNone Shift = iota
	// ShiftNonzero starts again with ShiftAmount added to the diagonal, and doubles that until no pivot is zero.
	ShiftNonzero
	// ShiftDefinite starts again with a multiple of the diagonal added, and doubles that until all the
	// pivots have one sign (Manteuffel, 1980). Unlike a multiple of I, it does not depend on the scaling.
	ShiftDefinite
	// ShiftInBlocks adds ShiftAmount to a pivot that is zero, and goes on.
	ShiftInBlocks
)

const (
	firstRelativeShift = 1.0 / 512
	mostShifts         = 64
)

// A pivotRule says which pivots are good.
type pivotRule struct {
	// zero is the ratio to the diagonal entry up to which a pivot is zero, and bump is added to such a pivot.
	zero, bump float64
	// sign, unless 0, is what the real part must have.
	sign      int
	hermitian bool
}

// eliminateWithShifts returns the row of the factors whose pivot is bad at the last try, or -1.
func (F *Factors[T]) eliminateWithShifts(w *work.Work, a *csr.Matrix[T]) int {
	c := F.config
	rule, shift := pivotRule{zero: c.ZeroPivot, hermitian: c.Kind == Cholesky}, diagonalShift{}
	switch c.Shift {
	case ShiftDefinite:
		rule.sign = signOf(w, a)
	case ShiftInBlocks:
		rule.bump = c.ShiftAmount
	}
	for tries := 0; ; tries++ {
		F.load(w, &F.f, a, shift, false)
		F.shifted = shift.absolute + shift.relative*float64(rule.sign)
		switch failed := F.eliminate(w, rule); {
		case failed < 0 || tries == mostShifts:
			return failed
		case c.Shift == ShiftNonzero && c.ShiftAmount > 0:
			shift.absolute = max(c.ShiftAmount, 2*F.shifted)
		case c.Shift == ShiftDefinite:
			shift.relative = max(firstRelativeShift, 2*F.shifted) * float64(rule.sign)
		default:
			return failed
		}
	}
}

// eliminate factors f in place, row by row. It returns the first row whose pivot is bad, or -1.
// For Cholesky factors only U is eliminated, and L is its mirror image over the pivots.
func (F *Factors[T]) eliminate(w *work.Work, rule pivotRule) int {
	n, lanes := F.f.Rows, F.f.LanesPerRow()
	// The host keeps in done the position of each column in the row in hand.
	done, turns, failure := work.NewArray[int32](w, n), work.NewArray[int32](w, 1), work.NewArray[int32](w, 1)
	defer work.Free(done, turns)
	w.Run(n, max(n, 1), work.Step("PCFactorEliminate", work.Kernel[T](eliminateSource, "eliminate"), func(h device.Host, _, _ int) {
		e := elimination[T]{F.f.On(h), F.diagonal.On(h), done.On(h), rule, num.KindOf[T]().IsComplex()}
		for i := range int32(n) {
			if !e.row(i) {
				failure.On(h)[0] = int32(n) - i
				return
			}
		}
	}), work.OnBlocks(ceilDiv(n*lanes, block)), []work.Param{
		work.Int(n), work.Int(lanes), work.In(F.f.Start), work.In(F.f.Index), work.In(F.diagonal),
		work.Flag(rule.hermitian), work.Int(rule.sign), work.Float(rule.zero), work.Float(rule.bump),
		work.InOut(F.f.Values), work.InOut(turns), work.InOut(done), work.InOut(failure),
	})
	return w.FirstFailure(failure, n)
}

// An elimination is the host's form.
type elimination[T num.Number] struct {
	*sparse.CSR[T]
	diagonal []int32
	// at is one more than the position of a column's latest entry. For a column before the row in hand,
	// a Hermitian elimination keeps there how many entries of that row of U have been mirrored.
	at []int32
	pivotRule
	conjugates bool
}

// searchBeyond is how many times longer than the row in hand a pivot's row must be, for a search to beat a scan.
const searchBeyond = 16

// row eliminates row i, and reports whether its pivot is good.
func (e *elimination[T]) row(i int32) bool {
	index, values, at := e.ColIndex, e.Values, e.at
	begin, own, end := e.RowStart[i], e.diagonal[i], e.RowStart[i+1]
	first, given := begin, values[own]
	if e.hermitian {
		first = own
	}
	for k := first; k < end; k++ {
		at[index[k]] = k + 1
	}
	for k := begin; k < own; k++ {
		j := index[k]
		from, to := e.diagonal[j]+1, e.RowStart[j+1]
		pivot := values[from-1]
		if e.hermitian {
			from += at[j]
			at[j]++
			if values[k] = values[from]; e.conjugates {
				values[k] = num.Conj(values[k])
			}
		}
		l := values[k] / pivot
		values[k] = l
		if rest := max(first, k+1); int(to-from) > searchBeyond*int(end-rest) {
			subtractBySearch(values[rest:end], index[rest:end], l, values[from:to], index[from:to])
		} else {
			subtractByScan(values[begin:end], at, begin+1, l, values[from:to], index[from:to])
		}
	}
	if e.hermitian {
		if at[i] = 0; e.conjugates {
			values[own] = num.FromReal[T](num.Real(values[own]))
		}
	}
	if !isGood(e.pivotRule, values[own], given) {
		values[own] += num.FromReal[T](e.bump)
		return e.bump != 0 && isGood(e.pivotRule, values[own], 0)
	}
	return true
}

// subtractByScan takes l times a pivot's row from the entries of row, which are at[column] − offset.
//
//go:noinline
func subtractByScan[T num.Number](row []T, at []int32, offset int32, l T, upper []T, columns []int32) {
	for m, column := range columns[:len(upper)] {
		if k := uint(at[column] - offset); k < uint(len(row)) {
			row[k] -= l * upper[m]
		}
	}
}

func subtractBySearch[T num.Number](row []T, wanted []int32, l T, upper []T, columns []int32) {
	for k, column := range wanted {
		if m := work.Position(columns, column); m >= 0 {
			row[k] -= l * upper[m]
		}
	}
}

// isGood judges a pivot that came from the diagonal entry given.
func isGood[T num.Number](rule pivotRule, pivot, given T) bool {
	size := num.Real(pivot) * float64(rule.sign)
	if rule.sign == 0 {
		size = num.Abs(pivot)
	}
	return size > rule.zero*num.Abs(given) && num.IsFinite(pivot) && num.IsFinite(1/pivot)
}
