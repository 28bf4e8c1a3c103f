package frontal

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/par"
)

// sweeps is the schedule of the solves. On the way up, what a subtree adds to rows above it is set aside,
// and added when its turn comes in the order of the fronts. So every sum has the order that it has on one
// thread.
type sweeps struct {
	*schedule
	inOrder    []int   // the subtrees by their fronts
	asideStart []int   // of each subtree
	asideRows  []int32 // the position to which each number that is set aside belongs
}

func newSweeps(t *Tree, workers int) *sweeps {
	s := &sweeps{schedule: newSchedule(t, workers, 3, func(f int) float64 {
		return frontCost/4 + entryCost*float64(t.pivots(f))*float64(t.pivots(f)/2+len(t.border(f)))
	})}
	s.asideStart = make([]int, len(s.subtrees)+1)
	for i, subtree := range s.subtrees {
		for f := subtree.first; f < subtree.end; f++ {
			s.asideRows = append(s.asideRows, t.border(f)[t.inside(f, subtree):]...)
		}
		s.inOrder, s.asideStart[i+1] = append(s.inOrder, i), len(s.asideRows)
	}
	s.asideRows = slices.Clone(s.asideRows)
	slices.SortFunc(s.inOrder, func(i, j int) int { return s.subtrees[i].first - s.subtrees[j].first })
	return s
}

// inside returns how much of the border of f lies in a subtree that holds f.
func (t *Tree) inside(f int, subtree span) int {
	border, end := t.border(f), t.First[subtree.end]
	if len(border) == 0 || border[len(border)-1] < end {
		return len(border)
	}
	count, _ := slices.BinarySearch(border, end)
	return count
}

// sweepUp calls step for each front after its children, and adds to the front's border in Y the last rows
// of the matrix that step leaves in the workspace.
func (f *Factors[T]) sweepUp(pool *par.Pool, Y dense.Matrix[T], step func(pool *par.Pool, space *workspace[T], index int)) {
	t, s := f.tree, f.sweeps
	f.aside = resize(f.aside, len(s.asideRows)*Y.Cols)
	aside := dense.ColMajor(f.aside, len(s.asideRows), Y.Cols)
	add := func(space *workspace[T], index, inside, at int) {
		border := t.border(index)
		for j := range Y.Cols {
			change := column(&space.local, j)[space.local.Rows-len(border):]
			scatterAdd(column(&Y, j), border[:inside], change)
			copy(column(&aside, j)[at:], change[inside:])
		}
	}
	s.eachSubtree(pool, func(worker, i int) {
		space, at := &f.spaces[worker], s.asideStart[i]
		for index := s.subtrees[i].first; index < s.subtrees[i].end; index++ {
			inside := t.inside(index, s.subtrees[i])
			step(nil, space, index)
			add(space, index, inside, at)
			at += len(t.border(index)) - inside
		}
	})
	waiting := s.inOrder
	for _, index := range s.above {
		for ; len(waiting) > 0 && s.subtrees[waiting[0]].first < int(index); waiting = waiting[1:] {
			lo, hi := s.asideStart[waiting[0]], s.asideStart[waiting[0]+1]
			for j := range Y.Cols {
				scatterAdd(column(&Y, j), s.asideRows[lo:hi], column(&aside, j)[lo:hi])
			}
		}
		step(pool, &f.spaces[0], int(index))
		add(&f.spaces[0], int(index), len(t.border(int(index))), 0)
	}
}
