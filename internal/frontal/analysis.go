package frontal

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// An analysis is all that is done once for a pattern. The values that it saw have only guided it: it
// suits any others, in any precision.
type analysis struct {
	tree     *Tree
	ordering ordering.Method
	position []int32   // of the symmetric methods: that of each row
	colScale []float64 // of LU, from the matching
	stairs   *stairs   // of QR
}

// analyse leaves out of the tree what only a device needs, unless it is to be complete.
func analyse[T num.Number](pool *par.Pool, a *sparse.CSR[T], method Method, order ordering.Method, complete bool) (*analysis, error) {
	if err := checkFinite(a); err != nil {
		return nil, err
	}
	switch method {
	case LU:
		s, err := analyseLU(pool, a, order)
		if err == nil && complete {
			s.tree.findPlaces(pool)
		}
		return s, err
	case QR:
		s := analyseQR(pool, a.Cols, a.RowStart, a.ColIndex, order)
		return s, pool.Cancelled()
	}
	s, g := new(analysis), ordering.SymmetricGraph(pool, a.Rows, a.RowStart, a.ColIndex)
	var perm []int32
	var tied []bool
	full, positive := inspectDiagonal(pool, a)
	if method == Cholesky || full {
		perm, s.ordering = ordering.Order(pool, g, order)
	} else {
		m, err := matchLargest(pool, a)
		if err != nil {
			return nil, err
		}
		perm, tied, s.ordering = orderPairs(pool, g, m.pairs(), order)
	}
	if err := pool.Cancelled(); err != nil {
		return nil, err
	}
	s.tree = newTree(pool, g, perm, tied)
	s.tree.Row, s.position = s.tree.Col, inverse(s.tree.Col)
	if complete {
		s.tree.findPlaces(pool)
		s.tree.mapEntries(pool, a.RowStart, a.ColIndex, true)
	} else if positive && method != LDL { // pivoting would rather have the whole front to choose from
		s.tree = s.tree.narrowed()
	}
	return s, nil
}

func diagonalOf[T num.Number](a *sparse.CSR[T], i int) T {
	if k, found := slices.BinarySearch(a.ColIndex[a.RowStart[i]:a.RowStart[i+1]], int32(i)); found {
		return a.Values[int(a.RowStart[i])+k]
	}
	return 0
}

// inspectDiagonal reports whether no entry of the diagonal is zero, and whether all are positive.
func inspectDiagonal[T num.Number](pool *par.Pool, a *sparse.CSR[T]) (full, positive bool) {
	var zero, other atomic.Bool
	pool.Ranges(a.Rows, rowGrain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			if d := diagonalOf(a, i); d == 0 {
				zero.Store(true)
			} else if num.Real(d) <= 0 {
				other.Store(true)
			}
		}
	})
	return !zero.Load(), !zero.Load() && !other.Load()
}

// analyseLU moves large entries to the diagonal by exchanging rows, and orders the pattern of that
// matrix plus its transpose.
func analyseLU[T num.Number](pool *par.Pool, a *sparse.CSR[T], order ordering.Method) (*analysis, error) {
	m, err := matchLargest(pool, a)
	if err != nil {
		return nil, err
	}
	n, rowOf, start, index := a.Rows, m.rowOf, a.RowStart, a.ColIndex
	if m.suitsDiagonal() {
		slices.Sort(rowOf)
	} else {
		start, index = make([]int32, n+1), make([]int32, 0, len(index))
		for j, i := range rowOf {
			index = append(index, a.ColIndex[a.RowStart[i]:a.RowStart[i+1]]...)
			start[j+1] = int32(len(index))
		}
	}
	s, g := &analysis{colScale: m.colDual}, ordering.SymmetricGraph(pool, n, start, index)
	var perm []int32
	if order == ordering.ColumnAMD {
		perm, s.ordering = ordering.OrderColumns(pool, n, n, start, index, order)
	} else {
		perm, s.ordering = ordering.Order(pool, g, order)
	}
	if err := pool.Cancelled(); err != nil {
		return nil, err
	}
	s.tree = newTree(pool, g, perm, nil)
	s.tree.Row = make([]int32, n)
	top := math.Inf(-1)
	for p, j := range s.tree.Col {
		s.tree.Row[p], top = rowOf[j], max(top, m.colDual[j])
	}
	for j, dual := range m.colDual {
		s.colScale[j] = math.Ldexp(1, int(max(math.Round(dual-top), -60))) // so that single precision has room left
	}
	s.tree.mapEntries(pool, a.RowStart, a.ColIndex, false)
	return s, nil
}

// pairs cuts the cycles of a symmetric matrix's matching into pairs that would make good pivots of
// order 2 (Duff and Pralet, 2005). It returns each row's partner, or −1. Two rows whose diagonal
// entries would both do as pivots are left apart.
func (m *matching) pairs() (partner []int32) {
	partner, seen := slices.Repeat([]int32{-1}, len(m.colOf)), make([]bool, len(m.colOf))
	var cycle []int32
	for first := range int32(len(partner)) {
		cycle = cycle[:0]
		for i := first; !seen[i]; i = m.colOf[i] {
			seen[i], cycle = true, append(cycle, i)
		}
		skipped := 0 // in a cycle of odd length, a row that can stand alone
		if len(cycle)%2 == 1 {
			skipped = 1 + max(0, slices.IndexFunc(cycle, m.suitsDiagonalAt))
		}
		for k := range len(cycle) / 2 {
			i, j := cycle[(skipped+2*k)%len(cycle)], cycle[(skipped+2*k+1)%len(cycle)]
			if !m.suitsDiagonalAt(i) || !m.suitsDiagonalAt(j) {
				partner[i], partner[j] = j, i
			}
		}
	}
	return partner
}

// orderPairs orders g with each pair as one vertex, and marks the first of each pair as tied.
func orderPairs(pool *par.Pool, g ordering.Graph, partner []int32, order ordering.Method) (perm []int32, tied []bool, used ordering.Method) {
	n := len(partner)
	merged, leaders := make([]int32, n), make([]int32, 0, n)
	for v, other := range partner {
		if other >= 0 && int(other) < v {
			merged[v] = merged[other]
			continue
		}
		merged[v], leaders = int32(len(leaders)), append(leaders, int32(v))
	}
	start, index := make([]int32, len(leaders)+1), make([]int32, 0, len(g.Adjacent))
	for c, leader := range leaders {
		for _, v := range [...]int32{leader, partner[leader]} {
			if v >= 0 {
				for _, neighbour := range g.Adjacent[g.Start[v]:g.Start[v+1]] {
					index = append(index, merged[neighbour])
				}
			}
		}
		start[c+1] = int32(len(index))
	}
	coarse, used := ordering.Order(pool, ordering.SymmetricGraph(pool, len(leaders), start, index), order)
	perm, tied = make([]int32, 0, n), make([]bool, n)
	for _, c := range coarse {
		v := leaders[c]
		if perm = append(perm, v); partner[v] >= 0 {
			perm, tied[v] = append(perm, partner[v]), true
		}
	}
	return perm, tied, used
}
