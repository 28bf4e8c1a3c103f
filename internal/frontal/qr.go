package frontal

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// qrBlock is how many reflectors are made and applied together.
const qrBlock = 32

// rankTolerance is the length, in a matrix with columns of length 1, up to which what is left of a column
// may be rounding (Davis, ACM TOMS 38, 2011). Missing a dependent column would spoil the whole solution.
func rankTolerance(kind num.Kind, rows, cols int) float64 {
	return min(20*float64(rows+cols)*kind.Epsilon(), math.Sqrt(kind.Epsilon()))
}

// layOutQR makes storage the scales of the reflectors, and then the panel.
func (n *front[T]) layOutQR(storage []T, width int) {
	n.panel, n.coupling, n.right = dense.ColMajor(storage[width:], len(n.rows), width), storage[:min(len(n.rows), width)], dense.Matrix[T]{}
}

// live returns the positions of the columns that have a row of R. The dropped ones come before them.
func (n *front[T]) live() []int32 { return n.cols[n.right.Cols:] }

// reflectors returns the block of them that starts at column j, and its scales. Its rows start at j too.
func (n *front[T]) reflectors(j int) (dense.Matrix[T], []T) {
	width := min(qrBlock, len(n.coupling)-j)
	end, _ := slices.BinarySearch(n.lead, int32(j+width))
	return n.panel.Block(j, j, max(end-j, width), width), n.coupling[j : j+width]
}

// factorQR scales the columns to a length near 1, so that the test of rank does not depend on their units.
func (f *Factors[T]) factorQR(pool *par.Pool, a *sparse.CSR[T]) error {
	wide, scales := f.stairs.transposed, make([]float64, f.tree.Order())
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			j := int(a.ColIndex[k])
			if wide {
				j = i
			}
			scales[j] = math.Hypot(scales[j], num.Abs(a.Values[k]))
		}
	}
	for j, length := range scales {
		scales[j] = reciprocalPower[T](length)
	}
	f.colScale = byPosition(f.colScale, scales, f.tree.Col)
	err := f.run(pool, a)
	if errors.Is(err, dense.ErrRankDeficient) {
		return cmp.Or(BlamePattern(pool, QR, a.Cols, a.RowStart, a.ColIndex), err)
	}
	return err
}

// stackRows assembles a front in space.front. It is as planned unless columns were dropped below it, each
// of which leaves one more row.
func (f *Factors[T]) stackRows(space *workspace[T], index int, values []T) (planned bool) {
	t, s, n, child := f.tree, f.stairs, &space.front, &space.source
	passedBy := func(c int) []int32 {
		f.view(child, c)
		return passed(child.rows, len(child.live()), len(t.border(c)))
	}
	f.view(n, index)
	for i := range n.cols {
		n.cols[i] = t.First[index] + int32(i)
	}
	target := s.target[s.start[index]:]
	planned = !slices.ContainsFunc(t.children(index), func(c int32) bool { return f.altered[c] != nil })
	if planned {
		clear(n.panel.Data)
	} else {
		n.rows, n.lead, target = s.stack(t, index, passedBy)
		storage := f.storage[f.storageStart[index]:f.storageStart[index+1]]
		storage = resize(storage[:0:len(storage)], (len(n.rows)+1)*n.panel.Cols)
		clear(storage)
		n.layOutQR(storage, n.panel.Cols)
	}
	for row := s.firstRow[index]; row < s.firstRow[index+1]; row, target = row+1, target[1:] {
		for _, entry := range t.Entries[t.EntryStart[row]:t.EntryStart[row+1]] {
			place := int(entry.Place)
			column(&n.panel, place)[target[0]] = values[entry.Source] * f.colScale[t.position(index, place)]
		}
	}
	for _, c := range t.children(index) {
		if count := len(passedBy(int(c))); count > 0 {
			corner := len(child.live())
			for j, place := range t.places(int(c)) {
				scatterAdd(column(&n.panel, int(place)), target[:min(j+1, count)], column(&child.panel, corner+j)[corner:])
			}
			target = target[count:]
		}
	}
	return planned
}

// reflect overwrites a front with R and the reflectors, whose scales go to coupling.
func (f *Factors[T]) reflect(pool *par.Pool, space *workspace[T], index int, values []T) error {
	n, planned := &space.front, f.stackRows(space, index, values)
	for j := 0; j < max(len(n.coupling), len(n.live())); {
		block, tau := n.reflectors(min(j, len(n.coupling)))
		pivots := max(0, min(qrBlock, len(n.live())-j))
		var before dense.Matrix[T]
		if f.basic && pivots > 0 {
			before = *space.reserve(block.Rows, block.Cols)
			dense.Copy(nil, before, block, false)
		}
		_ = dense.QR(pool, block, tau) // a block may lack rank; R's diagonal is judged here
		good := 0
		for good < min(pivots, block.Cols) && num.Abs(block.At(good, good)) > f.zeroPivot {
			good++
		}
		switch {
		case good == pivots:
			dense.ApplyQ(pool, n.panel.Block(j, j+block.Cols, block.Rows, n.panel.Cols-j-block.Cols), block, tau, dense.Adjoint)
			j += qrBlock
		case !f.basic:
			return fault.Trace(&PivotError{Index: int(f.tree.Col[n.cols[j+good]]), IsRow: f.stairs.transposed, Fault: dense.ErrRankDeficient})
		default:
			n.drop(j, good, before)
			planned = false
		}
	}
	if !planned {
		f.altered[index] = new(*n)
	}
	return nil
}

// drop takes the column j+good out of the panel as a dependent one (Heath, SIAM J. Sci. Stat. Comput. 3,
// 1982). Its part in R goes to right, which lies just before the panel. The block that starts at (j, j) is
// left as it was before, less that column, to be factored again.
func (n *front[T]) drop(j, good int, before dense.Matrix[T]) {
	a, dead, dropped := &n.panel, j+good, n.right.Cols
	if dropped == 0 {
		n.right, n.lead = dense.ColMajor(a.Data, a.Rows, 0), slices.Clone(n.lead)
	}
	kept := slices.Clone(column(a, dead)[:dead])
	dense.Copy(nil, a.Block(j, j, before.Rows, before.Cols), before, false)
	copy(a.Data[a.Rows:], a.Data[:dead*a.Rows])
	clear(column(a, 0))
	copy(column(a, 0), kept)
	a.Data, a.Cols, n.right.Cols = a.Data[a.Rows:], a.Cols-1, dropped+1
	n.coupling = n.coupling[:min(a.Rows, a.Cols)]

	live := n.cols[dropped:]
	position := live[dead]
	copy(live[1:], live[:dead])
	live[0] = position
	for i, lead := range n.lead {
		if int(lead) > dead {
			n.lead[i]--
		}
	}
}

// determinantQR multiplies det by the determinants of Q and R, and notes the column of each row's pivot.
// The matrix has full rank.
func (f *Factors[T]) determinantQR(det *dense.LogDet, colOf []int32) {
	t := f.tree
	for n := range f.fronts {
		diagonal := slices.Repeat([]T{1}, len(n.coupling))
		for j, p := range n.cols {
			diagonal[j], colOf[t.Row[n.rows[j]]] = n.panel.At(j, j), t.Col[p]
		}
		part := dense.LogDetQR(diagonal, n.coupling)
		det.Multiply(part.Phase)
		det.LogAbs += part.LogAbs
	}
}

// rank is the number of columns that were not dropped.
func (f *Factors[T]) rank() int {
	rank := f.tree.Order()
	for _, n := range f.altered {
		if f.basic && n != nil {
			rank -= n.right.Cols
		}
	}
	return rank
}
