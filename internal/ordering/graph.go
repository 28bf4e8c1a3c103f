package ordering

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/tandem-linalg/tandem/internal/par"
)

// none stands for no vertex.
const none = -1

// grain is the number of vertices that a worker takes at a time.
const grain = 4096

// A Graph lists the neighbours of v in Adjacent[Start[v]:Start[v+1]]. It is symmetric and has
// neither self loops nor repeated edges.
type Graph struct {
	Start, Adjacent []int32
}

func (g Graph) size() int { return max(len(g.Start)-1, 0) }

func (g Graph) neighbours(v int32) []int32 { return g.Adjacent[g.Start[v]:g.Start[v+1]] }

func (g Graph) degree(v int32) int32 { return g.Start[v+1] - g.Start[v] }

// SymmetricGraph returns the pattern of A + Aᵀ without the diagonal, with sorted lists. The rows of
// the n × n matrix A may be unsorted and may repeat a column.
func SymmetricGraph(pool *par.Pool, n int, start, index []int32) Graph {
	if n == 0 {
		return Graph{Start: []int32{0}}
	}
	rows := Graph{start[:n+1], index}
	if start, ok := symmetricLengths(rows); ok {
		return withoutLoops(pool, rows, start)
	}
	columns := transpose(rows, n)
	return collect(pool, n, func(_ int, v int32, list []int32) []int32 {
		row, column := rows.neighbours(v), columns.neighbours(v)
		first := len(list)
		list = append(list, column...)
		if !slices.Equal(row, column) {
			list = append(list, row...)
			slices.Sort(list[first:])
		}
		own := slices.Compact(list[first:])
		if at, found := slices.BinarySearch(own, v); found {
			own = slices.Delete(own, at, at+1)
		}
		return list[:first+len(own)]
	})
}

// symmetricLengths reports whether the rows are sorted, free of repeats and symmetric. If so, it returns
// where they would start without the diagonal.
func symmetricLengths(rows Graph) (start []int32, ok bool) {
	// The rows above i have matched its entries before next[i], which must be all those left of the diagonal.
	n, index := int32(rows.size()), rows.Adjacent
	start, next := make([]int32, n+1), slices.Clone(rows.Start)
	for i := range n {
		right, last := index[next[i]:rows.Start[i+1]], i
		if start[i+1] = start[i] + rows.degree(i); len(right) > 0 && right[0] == i {
			right = right[1:]
			start[i+1]--
		}
		for _, j := range right {
			if j <= last || next[j] == rows.Start[j+1] || index[next[j]] != i {
				return nil, false
			}
			next[j]++
			last = j
		}
	}
	return start, true
}

func withoutLoops(pool *par.Pool, rows Graph, start []int32) Graph {
	g := Graph{start, make([]int32, start[rows.size()])}
	pool.Ranges(rows.size(), grain, func(lo, hi int) {
		for v := int32(lo); v < int32(hi); v++ {
			row := rows.neighbours(v)
			for k, list := 0, g.neighbours(v); k < len(list); k++ {
				list[k] = row[k+int(oneIf(row[k] >= v))*(len(row)-len(list))]
			}
		}
	})
	return g
}

// collect builds n lists in parallel. appendList appends the list of v to its last argument.
func collect(pool *par.Pool, n int, appendList func(worker int, v int32, list []int32) []int32) Graph {
	start := make([]int32, n+1)
	pieces := make([][]int32, (n+grain-1)/grain)
	buffers := make([][]int32, pool.Workers())
	pool.For(len(pieces), func(worker, piece int) {
		list := buffers[worker][:0]
		for v := piece * grain; v < min(n, (piece+1)*grain); v++ {
			before := len(list)
			list = appendList(worker, int32(v), list)
			start[v+1] = int32(len(list) - before)
		}
		buffers[worker], pieces[piece] = list, slices.Clone(list)
	})
	accumulate(start)
	adjacent := make([]int32, start[n])
	pool.For(len(pieces), func(_, piece int) { copy(adjacent[start[piece*grain]:], pieces[piece]) })
	return Graph{start, adjacent}
}

// transpose returns, for each of the columns, the sorted list of the rows that hold it.
func transpose(rows Graph, columns int) Graph {
	start := make([]int32, columns+2)
	entries := rows.Adjacent[rows.Start[0]:rows.Start[rows.size()]]
	for _, j := range entries {
		start[j+2]++
	}
	accumulate(start)
	adjacent := make([]int32, len(entries))
	for i := range int32(rows.size()) {
		for _, j := range rows.neighbours(i) {
			adjacent[start[j+1]] = i
			start[j+1]++
		}
	}
	return Graph{start[:columns+1], adjacent}
}

// accumulate turns lengths into running sums.
func accumulate(lengths []int32) {
	sum := 0
	for i, length := range lengths {
		sum += int(length)
		lengths[i] = int32(sum)
	}
	requireIndexable(sum)
}

func requireIndexable(entries int) {
	if entries > math.MaxInt32 {
		panic(fmt.Sprintf("ordering: %d entries do not fit 32-bit indices", entries))
	}
}

// denseDegree is the degree above which a vertex among n is set aside and eliminated last.
func denseDegree(n int) int32 { return int32(max(16, 10*math.Sqrt(float64(n)))) }

func identity(n int) []int32 {
	perm := make([]int32, n)
	for k := range perm {
		perm[k] = int32(k)
	}
	return perm
}

func inverse(perm []int32) []int32 {
	position := make([]int32, len(perm))
	for k, v := range perm {
		position[v] = int32(k)
	}
	return position
}

func filled(n int, value int32) []int32 { return slices.Repeat([]int32{value}, n) }

// resized returns a slice of length n with arbitrary content, in the memory of s if that suffices.
func resized[E any](s []E, n int) []E {
	if cap(s) < n {
		return make([]E, n)
	}
	return s[:n]
}

func fill[E any](s []E, value E) {
	for i := range s {
		s[i] = value
	}
}

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }
