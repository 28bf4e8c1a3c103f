package gallery

import (
	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// rowsPerTask is the grain of the parallel loops.
const rowsPerTask = 2048

// A site is who generates a problem.
type site struct {
	pool *par.Pool
	comm comm.Comm
}

// A slab is the rows from lo up to hi of a square matrix. Its arrays count rows from lo, and columns from first.
type slab[T num.Number] struct {
	mat.CSR[T]
	layout                  vec.Layout
	lo, hi, first, nodeSize int
}

// newSlab returns the process's share of the rows, with RowStart set. No column is further than reach from its row.
func newSlab[T num.Number](s site, rows, nodeSize, reach int, rowLength func(i int) int) *slab[T] {
	a := &slab[T]{layout: vec.EvenLayout(s.comm, rows, nodeSize), nodeSize: nodeSize}
	a.lo, a.hi = a.layout.Range()
	a.first = max(a.lo-reach, 0)
	a.Rows, a.Cols = a.hi-a.lo, min(a.hi+reach, rows)-a.first
	a.RowStart = tabulate(s.pool, a.Rows+1, func(i int) int32 {
		if i == 0 {
			return 0
		}
		return int32(rowLength(a.lo + i - 1))
	})
	for i := range a.Rows {
		a.RowStart[i+1] += a.RowStart[i]
	}
	entries := int(a.RowStart[a.Rows])
	a.ColIndex, a.Values = sparse.MakeLarge[int32](entries), sparse.MakeLarge[T](entries)
	return a
}

// start returns the place of a row's first entry.
func (a *slab[T]) start(i int) int32 { return a.RowStart[i-a.lo] }

// set puts the entry of column j in place k.
func (a *slab[T]) set(k int32, j int, v float64) {
	a.ColIndex[k], a.Values[k] = int32(j-a.first), num.FromReal[T](v)
}

// eachNodes calls f, in parallel, with ranges that cover the slab's nodes.
func (a *slab[T]) eachNodes(pool *par.Pool, f func(lo, hi int)) {
	first := a.lo / a.nodeSize
	pool.Ranges(a.Rows/a.nodeSize, rowsPerTask/(a.nodeSize*a.nodeSize), func(lo, hi int) { f(first+lo, first+hi) })
}

func (a *slab[T]) sort(pool *par.Pool) {
	a.CSR = mat.CSR[T](sparse.Canonicalize(pool, sparse.CSR[T](a.CSR)))
}

func (a *slab[T]) problem(symmetric bool) Problem[T] {
	return Problem[T]{Layout: a.layout, A: a.CSR, First: a.first, BlockSize: a.nodeSize, Symmetric: symmetric}
}

func tabulate[V num.Number | int32](pool *par.Pool, n int, value func(i int) V) []V {
	table := sparse.MakeLarge[V](n)
	pool.Ranges(n, rowsPerTask, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			table[i] = value(i)
		}
	})
	return table
}

// A table holds a field's values from one index on.
type table struct {
	first  int
	values []float64
}

func newTable(pool *par.Pool, lo, hi int, field func(i int) float64) table {
	return table{lo, tabulate(pool, hi-lo, func(i int) float64 { return field(lo + i) })}
}

func (t table) at(i int) float64 { return t.values[i-t.first] }
