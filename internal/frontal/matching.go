package frontal

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A matching gives each row of a square matrix a column, so that the sum of the costs is least. It
// grows by shortest augmenting paths (Duff and Koster, 2001). The reduced cost of an entry,
// cost − rowDual − colDual, is never negative, and is zero in the matching.
type matching struct {
	start, index     []int32
	cost             []float64 // +Inf for an entry that may not be used
	rowOf, colOf     []int32   // −1 if there is none
	rowDual, colDual []float64

	distance []float64 // of each column from the row whose turn it is
	from     []int32
	done     []bool
	reached  []int32
	heap     []candidate
}

type candidate struct {
	distance float64
	col      int32
}

// matchLargest returns the matching of a whose product is largest. Multiplying column j by
// 2^colDual[j] makes each matched entry the largest of its row.
func matchLargest[T num.Number](pool *par.Pool, a *sparse.CSR[T]) (*matching, error) {
	cost := make([]float64, len(a.Values))
	pool.Ranges(len(cost), rowGrain, func(lo, hi int) {
		for k := lo; k < hi; k++ {
			cost[k] = -math.Log(num.Abs(a.Values[k])) * math.Log2E
		}
	})
	m, unmatched := match(a.Cols, a.RowStart, a.ColIndex, cost)
	if unmatched < 0 {
		return m, nil
	}
	if err := checkPattern(a.Cols, a.RowStart, a.ColIndex, true); err != nil {
		return nil, err
	}
	return nil, fault.Trace(&PivotError{Index: unmatched, IsRow: true, Fault: dense.ErrSingular})
}

// checkPattern fails if the rows of every matrix with this pattern are dependent. areRows says whether
// the caller knows them as rows.
func checkPattern(cols int, start, index []int32, areRows bool) error {
	if _, unmatched := match(cols, start, index, make([]float64, len(index))); unmatched >= 0 {
		return fault.Trace(&PivotError{Index: unmatched, IsRow: areRows, Pattern: true, Fault: dense.ErrSingular})
	}
	return nil
}

// match returns a matching and −1, or a row that cannot have a column.
func match(cols int, start, index []int32, cost []float64) (m *matching, unmatched int) {
	n := len(start) - 1
	none, far := []int32{-1}, []float64{math.Inf(1)}
	m = &matching{
		start: start, index: index, cost: cost, rowOf: slices.Repeat(none, cols), colOf: slices.Repeat(none, n),
		rowDual: slices.Repeat(far, n), colDual: slices.Repeat(far, cols),
		distance: slices.Repeat(far, cols), from: make([]int32, cols), done: make([]bool, cols),
	}
	for i := range n {
		for _, c := range cost[start[i]:start[i+1]] {
			m.rowDual[i] = min(m.rowDual[i], c)
		}
		if math.IsInf(m.rowDual[i], 1) {
			return nil, i
		}
		for k := start[i]; k < start[i+1]; k++ {
			m.colDual[index[k]] = min(m.colDual[index[k]], cost[k]-m.rowDual[i])
		}
	}
	for _, diagonalOnly := range [...]bool{true, false} {
		for i := range int32(n) {
			for k := start[i]; k < start[i+1] && m.colOf[i] < 0; k++ {
				if j := index[k]; (j == i || !diagonalOnly) && m.rowOf[j] < 0 && m.reduced(i, k) <= 0 {
					m.rowOf[j], m.colOf[i] = i, j
				}
			}
		}
	}
	for i := range int32(n) {
		if m.colOf[i] < 0 && !m.augment(i) {
			return nil, int(i)
		}
	}
	return m, -1
}

// reduced is NaN, which compares as neither near nor tight, in a column with no usable entry.
func (m *matching) reduced(i, k int32) float64 {
	return max(0, m.cost[k]-m.rowDual[i]-m.colDual[m.index[k]])
}

// augment matches a row along the shortest path to a free column, by Dijkstra's method.
func (m *matching) augment(root int32) bool {
	shortest, free := math.Inf(1), int32(-1)
	m.heap, m.reached = m.heap[:0], m.reached[:0]
	for i, base := root, 0.0; i >= 0; i, base = m.nearestRow(shortest) {
		for k := m.start[i]; k < m.start[i+1]; k++ {
			j := m.index[k]
			if d := base + m.reduced(i, k); d < shortest && d < m.distance[j] {
				if math.IsInf(m.distance[j], 1) {
					m.reached = append(m.reached, j)
				}
				if m.distance[j], m.from[j] = d, i; m.rowOf[j] < 0 {
					shortest, free = d, j
				} else {
					m.push(candidate{d, j})
				}
			}
		}
	}
	if free < 0 {
		return false
	}
	m.rowDual[root] += shortest
	for _, j := range m.reached {
		if m.done[j] {
			m.rowDual[m.rowOf[j]] += shortest - m.distance[j]
			m.colDual[j] -= shortest - m.distance[j]
		}
		m.distance[j], m.done[j] = math.Inf(1), false
	}
	for j := free; j >= 0; {
		i := m.from[j]
		m.rowOf[j], m.colOf[i], j = i, j, m.colOf[i]
	}
	return true
}

// nearestRow settles the nearest column, and returns its row, or −1 if none is nearer than limit.
func (m *matching) nearestRow(limit float64) (row int32, distance float64) {
	for len(m.heap) > 0 && m.heap[0].distance < limit {
		if c := m.pop(); !m.done[c.col] {
			m.done[c.col] = true
			return m.rowOf[c.col], c.distance
		}
	}
	return -1, 0
}

func (m *matching) push(c candidate) {
	m.heap = append(m.heap, c)
	for i := len(m.heap) - 1; i > 0 && m.heap[(i-1)/2].distance > c.distance; i = (i - 1) / 2 {
		exchange(m.heap, i, (i-1)/2)
	}
}

func (m *matching) pop() candidate {
	top, last := m.heap[0], len(m.heap)-1
	m.heap[0], m.heap = m.heap[last], m.heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && m.heap[child+1].distance < m.heap[child].distance {
			child++
		}
		if m.heap[i].distance <= m.heap[child].distance {
			break
		}
		exchange(m.heap, i, child)
	}
	return top
}

// suitsDiagonal reports whether the matrix's own diagonal would do for pivots, once scaled. Keeping
// it keeps whatever symmetry the pattern has.
func (m *matching) suitsDiagonal() bool {
	for i := range int32(len(m.colOf)) {
		if !m.suitsDiagonalAt(i) {
			return false
		}
	}
	return true
}

func (m *matching) suitsDiagonalAt(i int32) bool {
	k, found := slices.BinarySearch(m.index[m.start[i]:m.start[i+1]], i)
	return found && m.reduced(i, m.start[i]+int32(k)) <= -math.Log2(threshold)
}
