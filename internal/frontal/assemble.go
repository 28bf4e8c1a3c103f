package frontal

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// sources lists for each front the earlier ones whose borders meet its pivots, ascending. A front takes
// their updates straight from their factors, so no Schur complement is ever stored.
type sources struct {
	start []int32
	list  []source
	work  []float32 // multiply-adds of each front, its updates included
}

// A source's border meets the pivots in [from, to).
type source struct{ front, from, to int32 }

// The overheads of a front and of an update, as the multiply-adds that take as long, and that of each
// entry of an update.
const frontCost, updateCost, entryCost = 20_000, 3000, 20

func findSources(t *Tree) *sources {
	frontOf := make([]int32, t.Order())
	for f := range t.Fronts() {
		for p := t.First[f]; p < t.First[f+1]; p++ {
			frontOf[p] = int32(f)
		}
	}
	each := func(visit func(target int32, s source)) {
		for f := range t.Fronts() {
			for border, from := t.border(f), 0; from < len(border); {
				target, to := frontOf[border[from]], from+1
				for end := t.First[target+1]; to < len(border) && border[to] < end; {
					to++
				}
				visit(target, source{int32(f), int32(from), int32(to)})
				from = to
			}
		}
	}
	s := &sources{start: make([]int32, t.Fronts()+1), work: make([]float32, t.Fronts())}
	next := s.start[1:]
	each(func(target int32, _ source) { next[target]++ })
	s.list = make([]source, accumulate(next))
	each(func(target int32, from source) {
		s.list[next[target]] = from
		next[target]++
		cols, rows := float32(from.to-from.from), float32(len(t.border(int(from.front)))-int(from.from))
		s.work[target] += updateCost + cols*(rows-cols/2)*float32(t.pivots(int(from.front))+entryCost)
	})
	for f := range s.work {
		k, b := float32(t.pivots(f)), float32(len(t.border(f)))
		s.work[f] += frontCost + k*k*(k/6+b/2) + entryCost*k*(k+b)
	}
	return s
}

// An assembly fills the fully summed part of a front.
type assembly[T num.Number] struct {
	f                   *Factors[T]
	front               *front[T]
	index, own, delayed int
	place               []int32 // of each position of the front, as if nothing had been delayed
}

// assemble makes space.front the sum of the matrix's entries, of what the children have delayed, and of
// the updates of all earlier fronts.
func (f *Factors[T]) assemble(pool *par.Pool, space *workspace[T], index int, a *sparse.CSR[T]) {
	t, n := f.tree, &space.front
	space.place = resize(space.place, t.Order())
	t.notePlaces(index, space.place)
	s := assembly[T]{f, n, index, t.pivots(index), f.open(space, index), space.place}
	height := n.panel.Rows - s.delayed
	if pool.Workers() == 1 || f.sources.work[index] < leastSharedWork {
		s.addEntries(a, 0, s.own)
		s.addUpdates(space, 0, height, 0, s.own)
	} else {
		s.share(pool, a, height)
	}
	if s.delayed > 0 {
		s.addDelayed(space)
	}
}

// share cuts the front into a few tiles for each worker, as near to square as it allows.
func (s assembly[T]) share(pool *par.Pool, a *sparse.CSR[T], height int) {
	const entryGrain, leastSide = 16, 96
	pool.Ranges(s.own, entryGrain, func(lo, hi int) { s.addEntries(a, lo, hi) })
	down, across := 1, 1
	for down*across < 3*pool.Workers() && max(height/down, s.own/across) >= 2*leastSide {
		if height/down >= s.own/across {
			down++
		} else {
			across++
		}
	}
	pool.For(down*across, func(worker, tile int) {
		i, j := tile%down, tile/down
		s.addUpdates(&s.f.spaces[worker], height*i/down, height*(i+1)/down, s.own*j/across, s.own*(j+1)/across)
	})
}

// addEntries puts the scaled matrix in the rows and columns of the own pivots [lo, hi).
func (s *assembly[T]) addEntries(a *sparse.CSR[T], lo, hi int) {
	if s.f.method == LU {
		s.addCrosses(a.Values, lo, hi)
	} else {
		s.addColumns(a, lo, hi)
	}
}

// addColumns takes each column from the row that mirrors it. The half that belongs to earlier pivots
// lands on the diagonal, which is written last: that is quicker than a branch that cannot be guessed.
func (s *assembly[T]) addColumns(a *sparse.CSR[T], lo, hi int) {
	f, place, conjugate := s.f, s.place, s.f.mirror == dense.Adjoint
	for j := lo; j < hi; j++ {
		p, target := f.tree.First[s.index]+int32(j), column(&s.front.panel, s.delayed+j)[s.delayed:]
		if !f.fresh && s.front.packed == nil {
			clear(target)
		}
		i, scale, diagonal := f.tree.Col[p], f.colScale[p], -1
		values := a.Values[a.RowStart[i]:a.RowStart[i+1]]
		for k, col := range a.ColIndex[a.RowStart[i]:a.RowStart[i+1]] {
			if col == i {
				diagonal = k
			}
			q := max(f.position[col], p)
			target[place[q]] = conjugated(values[k], conjugate) * scale * f.colScale[q]
		}
		if target[j] = 0; diagonal >= 0 {
			target[j] = values[diagonal] * scale * scale
		}
	}
}

// addCrosses takes each pivot's column from the diagonal down, and its row.
func (s *assembly[T]) addCrosses(values []T, lo, hi int) {
	f, t, n := s.f, s.f.tree, s.front
	for j := lo; j < hi; j++ {
		p, target := t.First[s.index]+int32(j), column(&n.panel, s.delayed+j)[s.delayed:]
		across := column(&n.right, s.delayed+j)
		if !f.fresh {
			clear(target[j:])
			clear(across)
			for k := j + 1; k < s.own; k++ {
				n.panel.Set(s.delayed+j, s.delayed+k, 0)
			}
		}
		for _, entry := range t.Entries[t.EntryStart[p]:t.EntryStart[p+1]] {
			v, place := values[entry.Source], int(entry.Place)
			if place >= 0 {
				target[place] = v * f.colScale[p] * f.rowScale[t.position(s.index, place)]
				continue
			}
			place = ^place
			if v = v * f.colScale[t.position(s.index, place)] * f.rowScale[p]; place < s.own {
				n.panel.Set(s.delayed+j, s.delayed+place, v)
			} else {
				across[place-s.own] = v
			}
		}
	}
}

// addUpdates applies every source to the places [top, bottom) of the own pivots [left, right): to their
// columns and, for LU, to their rows.
func (s *assembly[T]) addUpdates(space *workspace[T], top, bottom, left, right int) {
	f, t, n := s.f, s.f.tree, s.front
	whole := bottom-top == n.panel.Rows-s.delayed && right-left == s.own
	// within returns which of some ascending positions have the places [lo, hi).
	within := func(positions []int32, lo, hi int) (from, to int) {
		byPlace := func(p int32, place int) int { return int(s.place[p]) - place }
		from, _ = slices.BinarySearchFunc(positions, lo, byPlace)
		to, _ = slices.BinarySearchFunc(positions, hi, byPlace)
		return from, to
	}
	for _, from := range f.sources.list[f.sources.start[s.index]:f.sources.start[s.index+1]] {
		positions, met := t.border(int(from.front))[from.from:], int(from.to-from.from)
		i0, i1, j0, j1 := 0, len(positions), 0, met
		if !whole {
			if j0, j1 = within(positions[:met], left, right); j0 == j1 {
				continue
			}
			i0, i1 = within(positions, top, bottom)
		}
		if f.method != LU {
			i0 = max(i0, j0)
		}
		d := &space.source
		if f.view(d, int(from.front)); i0 >= i1 || d.panel.Cols == 0 {
			continue
		}
		space.rows, space.cols = s.places(space.rows, positions[i0:i1], s.delayed), s.places(space.cols, positions[j0:j1], s.delayed)
		C := dense.Scatter[T]{Matrix: &n.panel, Rows: space.rows, Cols: space.cols, Lower: f.method != LU}
		L := lastRows(&d.panel, len(positions), i0, i1)
		if f.method != LU {
			W := lastRows(&d.panel, len(positions), j0, j1)
			if f.method == LDL {
				W = d.timesD(&space.scratch, W, f.mirror)
			}
			dense.SubtractScattered(&C, &L, &W, f.mirror)
			continue
		}
		U := lastRows(&d.right, len(positions), j0, j1)
		dense.SubtractScattered(&C, &L, &U, dense.Transpose)
		if i0 = max(i0, met); i0 < i1 {
			C.Matrix, C.Rows = &n.right, s.places(space.rows, positions[i0:i1], -s.own)
			U, L = lastRows(&d.right, len(positions), i0, i1), lastRows(&d.panel, len(positions), j0, j1)
			dense.SubtractScattered(&C, &U, &L, dense.Transpose)
		}
	}
}

// places returns the places of some positions plus a shift, in the memory of dst.
func (s *assembly[T]) places(dst, positions []int32, shift int) []int32 {
	dst = resize(dst, len(positions))
	for i, p := range positions {
		dst[i] = s.place[p] + int32(shift)
	}
	return dst
}

// lastRows returns the rows [lo, hi) among the last count of a.
func lastRows[T num.Number](a *dense.Matrix[T], count, lo, hi int) dense.Matrix[T] {
	return dense.Matrix[T]{Data: a.Data[a.Rows-count+lo:], Rows: hi - lo, Cols: a.Cols, RowStride: 1, ColStride: a.ColStride}
}

// addDelayed puts the rows and columns that the children have delayed before the front's own.
func (s *assembly[T]) addDelayed(space *workspace[T]) {
	n, at := s.front, 0
	for _, c := range s.f.tree.children(s.index) {
		child := s.f.altered[c]
		if child == nil {
			continue
		}
		space.rows = s.places(space.rows, s.f.tree.border(int(c)), s.delayed)
		count, summed := child.delayedPanel.Cols, n.panel.Cols
		for j := range count {
			source, target := column(&child.delayedPanel, j), column(&n.panel, at+j)
			copy(target[at:], source[:count])
			scatterAdd(target, space.rows, source[count:])
			for i, v := range column(&child.delayedRight, j) {
				if place := int(space.rows[i]); place < summed {
					column(&n.panel, place)[at+j] = v
				} else {
					column(&n.right, at+j)[place-summed] = v
				}
			}
		}
		at += count
		child.delayedPanel, child.delayedRight = dense.Matrix[T]{}, dense.Matrix[T]{}
	}
}

func scatterAdd[T num.Number](dst []T, places []int32, src []T) {
	src = src[:len(places)]
	for i, place := range places {
		dst[place] += src[i]
	}
}
