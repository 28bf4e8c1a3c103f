// Package spread rearranges the rows of a matrix that is spread over processes. It works on the host.
package spread

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

const rowsPerTask = 4096

// A Part is canonical rows. Their columns are the process's own under Division, and then the Ghosts, which ascend.
type Part[T num.Number] struct {
	sparse.CSR[T]
	Division halo.Division
	Ghosts   []int
}

// Name returns the global index of a column.
func (p *Part[T]) Name(j int32) int {
	if own := p.Division.Local(); int(j) >= own {
		return p.Ghosts[int(j)-own]
	}
	return p.Division.Lo + int(j)
}

// Column returns the column with a global index, or -1.
func (p *Part[T]) Column(name int) int32 {
	if p.Division.Owns(name) {
		return int32(name - p.Division.Lo)
	}
	if k, found := slices.BinarySearch(p.Ghosts, name); found {
		return int32(p.Division.Local() + k)
	}
	return -1
}

// Localize takes over rows whose column j has the global index name(j). It keeps the ghosts that they use.
func Localize[T num.Number](pool *par.Pool, a sparse.CSR[T], name func(j int32) int, d halo.Division) Part[T] {
	found := make([][]int, (a.Rows+rowsPerTask-1)/rowsPerTask)
	pool.Ranges(a.Rows, rowsPerTask, func(lo, hi int) {
		var ghosts []int
		for _, j := range a.ColIndex[a.RowStart[lo]:a.RowStart[hi]] {
			if global := name(j); !d.Owns(global) {
				ghosts = append(ghosts, global)
			}
		}
		found[lo/rowsPerTask] = Union(ghosts)
	})
	p := Part[T]{a, d, Union(found...)}
	p.Cols = d.Local() + len(p.Ghosts)
	pool.Ranges(a.Rows, rowsPerTask, func(lo, hi int) {
		var spare []entry[T]
		for i := lo; i < hi; i++ {
			columns := a.ColIndex[a.RowStart[i]:a.RowStart[i+1]]
			for k, j := range columns {
				columns[k] = p.Column(name(j))
			}
			if !slices.IsSorted(columns) {
				spare = sortRow(columns, a.Values[a.RowStart[i]:], spare[:0])
			}
		}
	})
	return p
}

type entry[T num.Number] struct {
	column int32
	value  T
}

func sortRow[T num.Number](columns []int32, values []T, entries []entry[T]) []entry[T] {
	for k, j := range columns {
		entries = append(entries, entry[T]{j, values[k]})
	}
	slices.SortStableFunc(entries, func(a, b entry[T]) int { return cmp.Compare(a.column, b.column) })
	for k, e := range entries {
		columns[k], values[k] = e.column, e.value
	}
	return entries
}

// Union returns the indices that any list has, in ascending order.
func Union(lists ...[]int) []int {
	all := slices.Concat(lists...)
	sort.Ints(all)
	return slices.Clone(slices.Compact(all))
}

// WholeNodes returns the ghosts with the other indices of their nodes.
func WholeNodes(ghosts []int, size int) (whole []int) {
	for _, i := range ghosts {
		for j := i - i%size; j < i-i%size+size && (len(whole) == 0 || whole[len(whole)-1] < j); j++ {
			whole = append(whole, j)
		}
	}
	return whole
}

// Renumbering returns the place of each ghost among more of them.
func Renumbering(ghosts, more []int) []int32 {
	places := make([]int32, len(ghosts))
	for k, i := range ghosts {
		places[k] = int32(sort.SearchInts(more, i))
	}
	return places
}

// Split takes over p, and returns its own columns and those of the ghosts.
func Split[T num.Number](p Part[T]) (own, off sparse.CSR[T]) {
	n := int32(p.Division.Local())
	own, off = p.CSR, sparse.CSR[T]{Rows: p.Rows, Cols: len(p.Ghosts), RowStart: make([]int32, p.Rows+1)}
	kept, begin := int32(0), int32(0)
	for i := range p.Rows {
		end := p.RowStart[i+1]
		split := end
		for split > begin && p.ColIndex[split-1] >= n {
			split--
		}
		for k := split; k < end; k++ {
			off.ColIndex, off.Values = append(off.ColIndex, p.ColIndex[k]-n), append(off.Values, p.Values[k])
		}
		if kept != begin {
			copy(own.ColIndex[kept:], p.ColIndex[begin:split])
			copy(own.Values[kept:], p.Values[begin:split])
		}
		kept, begin = kept+split-begin, end
		own.RowStart[i+1], off.RowStart[i+1] = kept, int32(len(off.Values))
	}
	own.Cols, own.ColIndex, own.Values = int(n), own.ColIndex[:kept], own.Values[:kept]
	if 8*len(off.Values) > len(own.Values) { // the room that they have left is worth giving back
		own.ColIndex, own.Values = slices.Clone(own.ColIndex), slices.Clone(own.Values)
	}
	return own, off
}

// Join is the reverse of [Split], into new arrays. Column j of off becomes ghost places[j] of that many.
func Join[T num.Number](pool *par.Pool, own, off *sparse.CSR[T], places []int32, ghosts int) sparse.CSR[T] {
	entries := len(own.Values) + len(off.Values)
	a := sparse.CSR[T]{Rows: own.Rows, Cols: own.Cols + ghosts, RowStart: sparse.MakeLarge[int32](own.Rows + 1),
		ColIndex: sparse.MakeLarge[int32](entries), Values: sparse.MakeLarge[T](entries)}
	pool.Ranges(a.Rows, rowsPerTask, func(lo, hi int) {
		for i, from := lo, own.RowStart[lo]; i < hi; i++ {
			end, first, last := own.RowStart[i+1], off.RowStart[i], off.RowStart[i+1]
			if a.RowStart[i+1] = end + last; first == last && i+1 < hi {
				continue // rows without ghosts are copied together
			}
			copy(a.ColIndex[from+first:], own.ColIndex[from:end])
			copy(a.Values[from+first:], own.Values[from:end])
			for k := first; k < last; k++ {
				a.ColIndex[end+k], a.Values[end+k] = int32(own.Cols)+places[off.ColIndex[k]], off.Values[k]
			}
			from = end
		}
	})
	return a
}

// Top returns the first rows of a, in its arrays.
func Top[T num.Number](a sparse.CSR[T], rows int) sparse.CSR[T] {
	end := a.RowStart[rows]
	return sparse.CSR[T]{Rows: rows, Cols: a.Cols, RowStart: a.RowStart[:rows+1], ColIndex: a.ColIndex[:end], Values: a.Values[:end]}
}
