package incomplete

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/work"
)

// fillBySize returns p, the reordered pattern of a, with the fill that a trial factorization finds
// large enough (Saad's ILUT, 1994). The trial only chooses the pattern, so that shifts and new values
// are treated as on any other. It runs on the host.
func (F *Factors[T]) fillBySize(w *work.Work, p csr.Pattern, a *csr.Matrix[T]) csr.Pattern {
	if w.Side() == device.GPU {
		w.Fail(w.Queue().Fallback(eventPattern, "a drop tolerance chooses the pattern on the host"))
	}
	if w.Err() != nil {
		return p
	}
	b := &csr.Matrix[T]{Pattern: p, Values: work.NewArray[T](w, p.Nonzeros()), Side: w.Side()}
	F.load(w, b, a, diagonalShift{}, true)
	filled := fillOnHost(w, p, func(h device.Host) ([]int32, []int32, error) {
		t := trial[T]{Config: F.config, given: b.On(h)}
		return t.run()
	}, b.Values.In())
	if F.config.Kind == Cholesky && w.Err() == nil {
		return unite(w, nil, true, filled)
	}
	return filled
}

// A trial is an elimination that drops small fill, and never an entry of the matrix itself.
type trial[T num.Number] struct {
	Config
	given *sparse.CSR[T]

	// The rows of U so far, each divided by its pivot, which is left out.
	upperStart []int32
	upper      []cell[T]

	// The row in hand is a list that ascends through next, and ends in the number of rows.
	next []int32
	row  []cell[T]
}

// A cell is an entry of the factors. Those of the matrix have level 0.
type cell[T num.Number] struct {
	column, level int32
	value         T
}

func (t *trial[T]) run() (start, index []int32, err error) {
	n := int32(t.given.Rows)
	t.equilibrate()
	t.upperStart, t.next, t.row, start = make([]int32, n+1), make([]int32, n), make([]cell[T], n), make([]int32, n+1)
	var lower, upper []cell[T]
	for i := range n {
		lower, upper = lower[:0], upper[:0]
		for j := t.eliminate(i); j < n; j = t.next[j] {
			switch c := t.row[j]; {
			case j < i && t.keeps(c):
				lower = append(lower, c)
			case j > i && t.keeps(c):
				upper = append(upper, c)
			}
		}
		for _, c := range t.largest(lower) {
			index = append(index, c.column)
		}
		index = append(index, i)
		pivot := t.row[i].value
		if !(num.Abs(pivot) > t.DropTolerance) {
			pivot = num.FromReal[T](t.DropTolerance)
		}
		for _, c := range t.largest(upper) {
			index, t.upper = append(index, c.column), append(t.upper, cell[T]{c.column, c.level, c.value / pivot})
		}
		if len(index) >= math.MaxInt32 {
			return nil, nil, tooLarge(len(index))
		}
		start[i+1], t.upperStart[i+1] = int32(len(index)), int32(len(t.upper))
	}
	return start, index, nil
}

// equilibrate scales the rows and columns alike, until the largest entry of each is near 1 (Ruiz, 2001).
func (t *trial[T]) equilibrate() {
	const rounds = 4
	a := t.given
	ofRow, ofColumn := make([]float64, a.Rows), make([]float64, a.Rows)
	for range rounds {
		clear(ofRow)
		clear(ofColumn)
		for i := range a.Rows {
			columns, values := work.Row(a, i)
			for k, j := range columns {
				size := math.Sqrt(num.Abs(values[k]))
				ofRow[i], ofColumn[j] = max(ofRow[i], size), max(ofColumn[j], size)
			}
		}
		for i := range a.Rows {
			columns, values := work.Row(a, i)
			for k, j := range columns {
				if values[k] != 0 {
					values[k] /= num.FromReal[T](ofRow[i] * ofColumn[j])
				}
			}
		}
	}
}

// eliminate makes i the row in hand, and returns its first column.
func (t *trial[T]) eliminate(i int32) (first int32) {
	n := int32(t.given.Rows)
	most, next, row := int32(min(cmp.Or(t.Levels, int(n)), int(n))), t.next, t.row
	columns, values := work.Row(t.given, int(i))
	first = n
	for k, j := range slices.Backward(columns) {
		next[j], row[j], first = first, cell[T]{j, 0, values[k]}, j
	}
	for pivot := first; pivot < i; pivot = next[pivot] {
		l, before := row[pivot], pivot
		if !t.keeps(l) {
			continue
		}
		for _, u := range t.upper[t.upperStart[pivot]:t.upperStart[pivot+1]] {
			j, level := u.column, l.level+u.level+1
			for next[before] < j {
				before = next[before]
			}
			if next[before] != j {
				if level > most {
					continue
				}
				next[before], next[j], row[j] = j, next[before], cell[T]{j, level, 0}
			}
			row[j].value -= l.value * u.value
			row[j].level, before = min(row[j].level, level), j
		}
	}
	return first
}

func (t *trial[T]) keeps(c cell[T]) bool { return c.level == 0 || num.Abs(c.value) >= t.DropTolerance }

// largest drops all the fill but the MostFill largest entries.
func (t *trial[T]) largest(cells []cell[T]) []cell[T] {
	keep := t.MostFill
	for _, c := range cells {
		keep += int(work.Count(c.level == 0))
	}
	if t.MostFill == 0 || keep >= len(cells) {
		return cells
	}
	slices.SortStableFunc(cells, func(a, b cell[T]) int {
		return cmp.Or(cmp.Compare(min(a.level, 1), min(b.level, 1)), cmp.Compare(num.Abs(b.value), num.Abs(a.value)))
	})
	cells = cells[:keep]
	slices.SortFunc(cells, func(a, b cell[T]) int { return cmp.Compare(a.column, b.column) })
	return cells
}
