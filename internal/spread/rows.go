package spread

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/wire"
)

// Entries are values with their global rows and columns.
type Entries[T num.Number] struct {
	Rows, Columns []int
	Values        []T
}

// A Post is entries for other processes, by rank.
type Post[T num.Number] map[int]*Entries[T]

// Add adds an entry for a process.
func (post Post[T]) Add(rank, row, column int, value T) {
	e := post[rank]
	if e == nil {
		e = new(Entries[T])
		post[rank] = e
	}
	e.Rows, e.Columns, e.Values = append(e.Rows, row), append(e.Columns, column), append(e.Values, value)
}

// AddRow adds row i of p, under a global index.
func (post Post[T]) AddRow(rank, name int, p *Part[T], i int) {
	for k := p.RowStart[i]; k < p.RowStart[i+1]; k++ {
		post.Add(rank, name, p.Name(p.ColIndex[k]), p.Values[k])
	}
}

// Deliver returns what all processes have for this one, in the order of their ranks.
func (post Post[T]) Deliver(g *wire.Group) (got Entries[T], err error) {
	indices, values := map[int][]int{}, map[int][]T{}
	for rank, e := range post {
		indices[rank], values[rank] = slices.Concat(e.Rows, e.Columns), e.Values
	}
	places, err := wire.Deliver(g, indices)
	if err != nil {
		return got, err
	}
	for _, p := range places {
		half := len(p.Elements) / 2
		got.Rows, got.Columns = append(got.Rows, p.Elements[:half]...), append(got.Columns, p.Elements[half:]...)
	}
	numbers, err := wire.Deliver(g, values)
	for _, p := range numbers {
		got.Values = append(got.Values, p.Elements...)
	}
	return got, err
}

// Plus returns p, lengthened to that many rows, with the entries added. row gives the local index of
// theirs. The result has the given ghosts, among them p's, and entries in other columns are dropped.
// With nil it has those that it needs.
func Plus[T num.Number](pool *par.Pool, p Part[T], rows int, e Entries[T], row func(name int) int, ghosts []int) (Part[T], error) {
	if ghosts == nil {
		ghosts = Union(p.Ghosts, slices.DeleteFunc(slices.Clone(e.Columns), p.Division.Owns))
	}
	own := int32(p.Division.Local())
	sum := Part[T]{sparse.CSR[T]{Rows: rows, Cols: int(own) + len(ghosts)}, p.Division, ghosts}
	if most := max(rows, sum.Cols, len(p.Values)+len(e.Values)); most > math.MaxInt32 {
		return sum, fault.Errorf("%w: %d rows, columns or entries on one process", csr.ErrTooLarge, most)
	}
	r, c, v := make([]int32, 0, len(e.Values)), make([]int32, 0, len(e.Values)), make([]T, 0, len(e.Values))
	for k, name := range e.Columns {
		if j := sum.Column(name); j >= 0 {
			r, c, v = append(r, int32(row(e.Rows[k]))), append(c, j), append(v, e.Values[k])
		}
	}
	more, places := sparse.Assemble(pool, rows, sum.Cols, r, c, v), Renumbering(p.Ghosts, ghosts)
	start, index, values := sparse.MakeLarge[int32](rows+1), sparse.MakeLarge[int32](len(p.Values)+len(v)), sparse.MakeLarge[T](len(p.Values)+len(v))
	n := int32(0)
	for i := range rows {
		m, end := more.RowStart[i], more.RowStart[i+1]
		for k := p.RowStart[min(i, p.Rows)]; k < p.RowStart[min(i+1, p.Rows)]; k++ {
			j, value := p.ColIndex[k], p.Values[k]
			if j >= own {
				j = own + places[j-own]
			}
			for ; m < end && more.ColIndex[m] < j; m, n = m+1, n+1 {
				index[n], values[n] = more.ColIndex[m], more.Values[m]
			}
			if m < end && more.ColIndex[m] == j {
				value, m = value+more.Values[m], m+1
			}
			index[n], values[n], n = j, value, n+1
		}
		for ; m < end; m, n = m+1, n+1 {
			index[n], values[n] = more.ColIndex[m], more.Values[m]
		}
		start[i+1] = n
	}
	sum.RowStart, sum.ColIndex, sum.Values = start, index[:n], values[:n]
	return sum, nil
}

// WithRows returns p followed by the rows that are the halo's ghosts. For ghosts, see [Plus].
func WithRows[T num.Number](pool *par.Pool, p Part[T], h *halo.Halo, ghosts []int) (Part[T], error) {
	post := Post[T]{}
	h.EachLent(func(rank int, lent []int32) {
		n := 0
		for _, i := range lent {
			n += int(p.RowStart[i+1] - p.RowStart[i])
		}
		post[rank] = &Entries[T]{make([]int, 0, n), make([]int, 0, n), make([]T, 0, n)}
		for _, i := range lent {
			post.AddRow(rank, h.Lo+int(i), &p, int(i))
		}
	})
	got, err := post.Deliver(h.Comm.Group())
	if err != nil {
		return p, err
	}
	rows := Part[T]{Division: h.Division, Ghosts: h.Ghosts}
	return Plus(pool, p, p.Rows+len(h.Ghosts), got, func(name int) int { return int(rows.Column(name)) }, ghosts)
}

// Square returns the submatrix with a square matrix's own rows and columns and those of the halo, which has its ghosts.
func Square[T num.Number](pool *par.Pool, p Part[T], h *halo.Halo) (Part[T], error) {
	return WithRows(pool, p, h, append([]int{}, h.Ghosts...))
}

// Fold takes rows that are the process's own under a division and then those of ghosts. It adds each of the
// latter to its owner's.
func Fold[T num.Number](pool *par.Pool, p Part[T], rows halo.Division, ghosts []int) (Part[T], error) {
	post := Post[T]{}
	for k, name := range ghosts {
		post.AddRow(rows.Owner(name), name, &p, rows.Local()+k)
	}
	got, err := post.Deliver(rows.Comm.Group())
	if err != nil {
		return p, err
	}
	p.CSR = Top(p.CSR, rows.Local())
	return Plus(pool, p, p.Rows, got, func(name int) int { return name - rows.Lo }, nil)
}

// Move returns the matrix with other divisions of its rows and columns, in which local row i has the
// global index row(i) and column j has column(j).
func Move[T num.Number](pool *par.Pool, p Part[T], rows, cols halo.Division, row func(i int) int, column func(j int32) int) (Part[T], error) {
	post := Post[T]{}
	for i := range p.Rows {
		name := row(i)
		for k, rank := p.RowStart[i], rows.Owner(name); k < p.RowStart[i+1]; k++ {
			post.Add(rank, name, column(p.ColIndex[k]), p.Values[k])
		}
	}
	got, err := post.Deliver(rows.Comm.Group())
	if err != nil {
		return p, err
	}
	empty := Part[T]{CSR: sparse.CSR[T]{RowStart: []int32{0}}, Division: cols}
	return Plus(pool, empty, rows.Local(), got, func(name int) int { return name - rows.Lo }, nil)
}

// Transpose returns the transpose of a matrix whose rows have that division.
func Transpose[T num.Number](pool *par.Pool, p Part[T], rows halo.Division) (Part[T], error) {
	rowOf := make([]int32, len(p.Values))
	for i := range p.Rows {
		for k := p.RowStart[i]; k < p.RowStart[i+1]; k++ {
			rowOf[k] = int32(i)
		}
	}
	return Fold(pool, Part[T]{CSR: sparse.Assemble(pool, p.Cols, p.Rows, p.ColIndex, rowOf, p.Values), Division: rows}, p.Division, p.Ghosts)
}

// Read returns the host's copy of a's arrays, which is good until they change or close.
func Read[T num.Number](a *csr.Matrix[T]) (rows sparse.CSR[T], err error) {
	if a.Rows == 0 { // no step has run to write the one start
		return sparse.CSR[T]{Cols: a.Cols, RowStart: []int32{0}}, nil
	}
	rows.Rows, rows.Cols = a.Rows, a.Cols
	err = cmp.Or(
		a.Start.Read(func(start []int32) { rows.RowStart = start }),
		a.Index.Read(func(index []int32) { rows.ColIndex = index }),
		a.Values.Read(func(values []T) { rows.Values = values }),
	)
	return rows, err
}
