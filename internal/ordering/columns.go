package ordering

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/par"
)

// The entries of an explicit AᵀA, as a multiple of those of A: the most that there may be, and the number
// up to which ordering it is quicker than ordering A's columns.
const productGrowth, modestGrowth = 128, 16

// OrderColumns orders the columns of A, given by rows, for the Cholesky factor of AᵀA, which bounds
// the factors of QR and of LU with row pivoting. Dense rows are ignored, since each would fill AᵀA in
// any order. It returns the method that made the order: never Auto, and ColumnAMD for AMD.
func OrderColumns(pool *par.Pool, rows, cols int, start, index []int32, m Method) (perm []int32, used Method) {
	if m == Natural {
		return identity(cols), m
	}
	a := sparseRows(pool, rows, cols, Graph{start, index})
	if m == RCM || m == NestedDissection {
		return Order(pool, columnGraph(pool, a, cols), m)
	}
	if m == Auto && cols >= slabSize && productEntries(a) <= modestGrowth*len(a.Adjacent) {
		if perm, used = Order(pool, columnGraph(pool, a, cols), Auto); used == AMD {
			used = ColumnAMD
		}
		return perm, used
	}
	perm = columnMinimumDegree(a, cols)
	if m != Auto {
		return perm, ColumnAMD
	}
	flops := columnFlops(pool, a, perm)
	if flops <= worthDissecting*float64(cols+len(a.Adjacent)) {
		return perm, ColumnAMD
	}
	if g := columnGraph(pool, a, cols); flops > worthDissecting*float64(cols+len(g.Adjacent)) {
		if dissected := newDissection(pool, g).finish(); columnFlops(pool, a, dissected) < flops {
			return dissected, NestedDissection
		}
	}
	return perm, ColumnAMD
}

// productEntries bounds the entries of AᵀA.
func productEntries(a Graph) (entries int) {
	for i := range int32(a.size()) {
		entries += int(a.degree(i)) * int(a.degree(i))
	}
	return entries
}

// columnFlops predicts the work of factoring AᵀA in the order perm. A star from the earliest column of
// each row to the others fills in exactly as the row's clique does.
func columnFlops(pool *par.Pool, a Graph, perm []int32) float64 {
	position, cols := inverse(perm), len(perm)
	earliest := collect(pool, a.size(), func(_ int, i int32, list []int32) []int32 {
		if a.degree(i) == 0 {
			return list
		}
		return append(list, slices.MinFunc(a.neighbours(i), func(j, k int32) int { return int(position[j] - position[k]) }))
	})
	led := transpose(earliest, cols)
	stars := collect(pool, cols, func(_ int, j int32, list []int32) []int32 {
		for _, i := range led.neighbours(j) {
			list = append(list, a.neighbours(i)...)
		}
		return list
	})
	_, flops := Predict(pool, SymmetricGraph(pool, cols, stars.Start, stars.Adjacent), perm)
	return flops
}

// sparseRows returns a with its dense rows emptied and the others sorted and free of repeats.
func sparseRows(pool *par.Pool, rows, cols int, a Graph) Graph {
	dense := int(denseDegree(cols))
	return collect(pool, rows, func(_ int, i int32, list []int32) []int32 {
		first := len(list)
		list = append(list, a.neighbours(i)...)
		slices.Sort(list[first:])
		if length := len(slices.Compact(list[first:])); length <= dense {
			return list[:first+length]
		}
		return list[:first]
	})
}

// columnMinimumDegree starts the quotient graph with each row as an element, so that AᵀA is never
// formed (Davis, Gilbert, Larimore and Ng, ACM TOMS 30, 2004).
func columnMinimumDegree(a Graph, cols int) []int32 {
	columns := transpose(a, cols)
	dense := denseDegree(max(a.size(), cols))
	var q quotient
	q.reset(cols, cols, a.size(), 2*len(a.Adjacent))
	var last []int32
	for j := range int32(cols) {
		if columns.degree(j) > dense {
			last = append(last, j)
			continue
		}
		first := len(q.lists)
		for _, i := range columns.neighbours(j) {
			q.lists = append(q.lists, int32(cols)+i)
		}
		q.define(j, first, 1)
		q.nodes[j].elements = columns.degree(j)
	}
	for i := range int32(a.size()) {
		first := len(q.lists)
		for _, j := range a.neighbours(i) {
			if columns.degree(j) <= dense {
				q.lists = append(q.lists, j)
			}
		}
		q.define(int32(cols)+i, first, 0)
	}
	return append(q.eliminate(make([]int32, 0, cols)), last...)
}

// columnGraph returns the pattern of AᵀA, without the longest rows of A if they would make it huge.
func columnGraph(pool *par.Pool, a Graph, cols int) Graph {
	longest := longestAffordableRow(a, cols)
	columns := transpose(a, cols)
	seen := make([][]int32, pool.Workers())
	return collect(pool, cols, func(worker int, j int32, list []int32) []int32 {
		if seen[worker] == nil {
			seen[worker] = filled(cols, none)
		}
		seenBy := seen[worker]
		seenBy[j] = j
		for _, i := range columns.neighbours(j) {
			if a.degree(i) > longest {
				continue
			}
			for _, k := range a.neighbours(i) {
				if seenBy[k] != j {
					seenBy[k] = j
					list = append(list, k)
				}
			}
		}
		return list
	})
}

func longestAffordableRow(a Graph, cols int) int32 {
	rowsOfLength := make([]int, cols+1)
	for i := range int32(a.size()) {
		rowsOfLength[a.degree(i)]++
	}
	budget := min(productGrowth*len(a.Adjacent), 1<<31-1)
	for length, rows := range rowsOfLength {
		if budget -= rows * length * (length - 1); budget < 0 {
			return int32(length - 1)
		}
	}
	return int32(cols)
}
