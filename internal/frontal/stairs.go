package frontal

import (
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
)

// stairs lays out the rows of QR's fronts. A front stacks the matrix's rows that start in its pivots
// and the triangles that its children leave, sorted by their first column, so that the reflectors
// skip the zeros under the staircase. A row is known throughout by its position in Tree.Row.
type stairs struct {
	firstStart []int32 // the rows that start at position p are [firstStart[p], firstStart[p+1])
	transposed bool    // the matrix is wide, and the factors are those of its transpose
	firstRow   []int32 // front f brings in the rows [firstRow[f], firstRow[f+1])
	start      []int
	row, lead  []int32 // of each row of each front: its position, and the place of its first column
	target     []int32 // where each front puts its own rows and then its children's, indexed as row is
}

func (s *stairs) rows(f int) []int32 { return s.row[s.start[f]:s.start[f+1]] }

// analyseQR builds the tree of AᵀA without forming it: joining the first column of each row to the
// row's others gives the same factor.
func analyseQR(pool *par.Pool, cols int, start, index []int32, order ordering.Method) *analysis {
	s, rows := &analysis{stairs: new(stairs)}, len(start)-1
	source := func(k int32) int32 { return k }
	if s.stairs.transposed = rows < cols; s.stairs.transposed {
		t := transposed(pool, cols, start, index)
		rows, cols, start, index, source = cols, rows, t.RowStart, t.ColIndex, func(k int32) int32 { return t.Source[k] }
	}
	var perm []int32
	perm, s.ordering = ordering.OrderColumns(pool, rows, cols, start, index, order)
	position := inverse(perm)
	firstColumn := func(i int) int32 { // as a position; cols for an empty row
		first := int32(cols)
		for _, j := range index[start[i]:start[i+1]] {
			first = min(first, position[j])
		}
		return first
	}
	groupStart, grouped := group(cols+1, rows, firstColumn)
	starStart, star := make([]int32, cols+1), make([]int32, 0, len(index))
	for j, p := range position {
		for _, i := range grouped[groupStart[p]:groupStart[p+1]] {
			star = append(star, index[start[i]:start[i+1]]...)
		}
		starStart[j+1] = int32(len(star))
	}
	t := newTree(pool, ordering.SymmetricGraph(pool, cols, starStart, star), perm, nil)

	position = inverse(t.Col)
	groupStart, t.Row = group(cols+1, rows, firstColumn)
	t.EntryStart, t.Entries = make([]int32, rows+1), make([]Entry, 0, len(index))
	for p, i := range t.Row {
		for k := start[i]; k < start[i+1]; k++ {
			t.Entries = append(t.Entries, Entry{source(k), position[index[k]]})
		}
		t.EntryStart[p+1] = int32(len(t.Entries))
	}
	for _, p := range t.First {
		s.stairs.firstRow = append(s.stairs.firstRow, groupStart[p])
	}
	t.findPlaces(pool)
	t.placeEntries(pool, s.stairs.firstRow)
	s.tree, s.stairs.firstStart = t, groupStart
	s.stairs.plan(t)
	return s
}

// passed returns, of the rows of a front with so many pivots, those of the triangle that it leaves to its parent.
func passed(rows []int32, pivots, border int) []int32 {
	return rows[min(pivots, len(rows)):min(pivots+border, len(rows))]
}

// plan lays out each front for a matrix of full rank.
func (s *stairs) plan(t *Tree) {
	s.start = make([]int, t.Fronts()+1)
	for f := range t.Fronts() {
		rows, leads, target := s.stack(t, f, func(child int) []int32 { return passed(s.rows(child), t.pivots(child), len(t.border(child))) })
		s.row, s.lead, s.target = append(s.row, rows...), append(s.lead, leads...), append(s.target, target...)
		s.start[f+1] = len(s.row)
	}
}

// stack sorts the rows of a front by their leads, given those that each child passes on.
func (s *stairs) stack(t *Tree, f int, passedBy func(child int) []int32) (rows, leads, target []int32) {
	var unsorted, firsts []int32
	for p := t.First[f]; p < t.First[f+1]; p++ {
		for row := s.firstStart[p]; row < s.firstStart[p+1]; row++ {
			unsorted, firsts = append(unsorted, row), append(firsts, p-t.First[f])
		}
	}
	for _, child := range t.children(f) {
		rows := passedBy(int(child))
		unsorted, firsts = append(unsorted, rows...), append(firsts, t.places(int(child))[:len(rows)]...)
	}
	_, rows = group(t.pivots(f)+len(t.border(f)), len(unsorted), func(i int) int32 { return firsts[i] })
	leads, target = make([]int32, len(rows)), inverse(rows)
	for k, i := range rows {
		rows[k], leads[k] = unsorted[i], firsts[i]
	}
	return rows, leads, target
}
