package direct

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/par"
)

// These mirror front.cuh, sweep.cuh and eliminate.cu.
const (
	stepWidth = 32
	tileWidth = 64
)

type (
	front struct {
		factor, update, backup    int64
		first, own, border, room  int32
		borderStart, slot, parent int32
		awaited                   int32
		childStart, children      int32
	}
	progress struct{ delayed, begin, end, at, stopped, rejected int32 } //nolint:unused // some are only for the kernels
	source   struct{ child, index int32 }
	share    struct{ front, first int32 }
	task     struct{ front, chunk int32 }
)

// summed and order are the most that the front can have.
func (f *front) summed() int { return int(f.own + f.room) }
func (f *front) order() int  { return f.summed() + int(f.border) }

// A launch is a kernel's batch of fronts.
type launch struct {
	source, name       string
	perBlock           int // items
	first, count       int // among the shares
	items, step        int
	onlyWhenIndefinite bool
}

// A layout places the fronts of a tree in memory, and lists the launches that factor them. Fronts of one
// depth share their launches, and those of two depths are in memory at once.
type layout struct {
	tree   *frontal.Tree
	sides  int
	fronts []front
	levels [][]int32 // the deepest first

	// The sizes of one side.
	slots, factorSize, updateSize int
	backupSize                    int

	shares   []share
	launches []launch
	tasks    []task
}

// trapezoid returns the entries of the first columns of a lower triangle.
func trapezoid(order, columns int) int { return columns*order - columns*(columns-1)/2 }

// newLayout gives each front so much room for delayed pivots, or none if room is nil.
func newLayout(t *frontal.Tree, sides int, room []int32) *layout {
	l := &layout{tree: t, sides: sides, fronts: make([]front, t.Fronts()), levels: make([][]int32, height(t))}
	for i := range l.fronts {
		f := &l.fronts[i]
		f.first, f.own, f.parent = t.First[i], t.First[i+1]-t.First[i], t.Parent[i]
		f.borderStart, f.border = int32(t.BorderStart[i]), int32(t.BorderStart[i+1]-t.BorderStart[i])
		f.childStart, f.children = t.ChildStart[i], t.ChildStart[i+1]-t.ChildStart[i]
		if room != nil {
			f.room = room[i]
		}
		f.slot, f.factor = int32(l.slots), int64(l.factorSize)
		l.slots, l.factorSize = l.slots+f.summed(), l.factorSize+trapezoid(f.order(), f.summed())
		level := &l.levels[len(l.levels)-1-int(t.Depth[i])]
		*level = append(*level, int32(i))
	}
	for _, level := range l.levels {
		for _, i := range level {
			chunks := int32(ceilDiv(l.fronts[i].order(), warp))
			for chunk := range chunks {
				l.tasks = append(l.tasks, task{i, chunk})
			}
			if parent := t.Parent[i]; parent >= 0 {
				l.fronts[parent].awaited += chunks
			}
		}
	}
	return l
}

// height returns the number of levels.
func height(t *frontal.Tree) int {
	if t.Fronts() == 0 {
		return 0
	}
	return int(slices.Max(t.Depth)) + 1
}

// add lists a launch for those of the fronts that have any items.
func (l *layout) add(next launch, fronts []int32, items func(index int32, f *front) int) {
	next.first = len(l.shares)
	for _, i := range fronts {
		if count := items(i, &l.fronts[i]); count > 0 {
			l.shares, next.items = append(l.shares, share{i, int32(next.items)}), next.items+count
		}
	}
	if next.count = len(l.shares) - next.first; next.count > 0 {
		l.launches = append(l.launches, next)
	}
}

// eachStep calls visit for as long as any front of a level has steps left, with those that have.
func eachStep(level []int32, steps func(index int32) int, visit func(step int, busy []int32)) {
	busy := slices.Clone(level)
	for step := 0; ; step++ {
		if busy = slices.DeleteFunc(busy, func(i int32) bool { return steps(i) <= step }); len(busy) == 0 {
			return
		}
		visit(step, busy)
	}
}

func one(int32, *front) int { return 1 }

// tiles returns those on and below the diagonal, in the first columns of a triangle.
func tiles(order, columns int) int {
	return trapezoid(ceilDiv(order, tileWidth), ceilDiv(columns, tileWidth))
}

// planElimination lists the launches of Cholesky, LDL and LU. A step takes at least stepWidth pivots or
// is the front's last, which bounds what the later ones can find left.
func (l *layout) planElimination(pivoting bool) {
	var peaks [2]int
	for depth, level := range l.levels {
		updates, backups := 0, 0
		for _, i := range level {
			f := &l.fronts[i]
			f.update, f.backup = int64(updates), int64(backups)
			if updates += trapezoid(int(f.border), int(f.border)); pivoting {
				backups += f.order() * max(2, l.sides*min(stepWidth, f.summed()))
			}
		}
		peaks[depth%2], l.backupSize = max(peaks[depth%2], updates), max(l.backupSize, backups)
	}
	l.updateSize = peaks[0] + peaks[1]

	byBlocks := func(name string) launch { return launch{source: eliminateSource, name: name, perBlock: 1} }
	for depth, level := range l.levels {
		for _, i := range level {
			l.fronts[i].update += int64(depth % 2 * peaks[0])
		}
		l.add(launch{source: assembleSource, name: "take_over", perBlock: block, onlyWhenIndefinite: true}, level,
			func(_ int32, f *front) int { return min(1, int(f.room)) })
		l.add(launch{source: assembleSource, name: "assemble", perBlock: block / warp}, level,
			func(_ int32, f *front) int { return l.sides * f.order() })
		eachStep(level, func(i int32) int { return ceilDiv(l.fronts[i].summed(), stepWidth) }, func(step int, busy []int32) {
			left := func(f *front, steps int) int { return max(0, f.summed()-steps*stepWidth) }
			l.add(byBlocks("factor_diagonal"), busy, one)
			l.add(byBlocks("solve_rows"), busy, func(_ int32, f *front) int { return l.sides * ceilDiv(left(f, step+1)+int(f.border), block) })
			taken := step + 1
			if pivoting { // a front that stops must still bring its delayed columns up to date
				taken = step
				l.add(launch{source: pivotSource, name: "search_pivots", perBlock: 1, onlyWhenIndefinite: true}, busy, one)
			}
			l.add(byBlocks("update_summed"), busy, func(_ int32, f *front) int { return l.sides * tiles(left(f, taken)+int(f.border), left(f, taken)) })
		})
		l.add(byBlocks("update_border"), level, func(_ int32, f *front) int { return l.sides * tiles(int(f.border), int(f.border)) })
	}
}

// findSources lists, for each place of each front, the rows of its children's borders that go there, in
// the order of the children.
func (l *layout) findSources(pool *par.Pool) (start []int32, sources []source) {
	t, before := l.tree, make([]int32, len(l.fronts)+1)
	for _, f := range l.fronts {
		if f.parent >= 0 {
			before[f.parent+1] += f.border
		}
	}
	for i := range l.fronts {
		before[i+1] += before[i]
	}
	start, sources = make([]int32, t.Order()+len(t.Border)+1), make([]source, len(t.Border))
	pool.Ranges(len(l.fronts), 64, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			f := &l.fronts[i]
			next, children := start[int(f.first)+int(f.borderStart)+1:][:f.own+f.border], t.Child[f.childStart:][:f.children]
			for _, c := range children {
				for _, place := range t.Place[t.BorderStart[c]:t.BorderStart[c+1]] {
					next[place]++
				}
			}
			at := before[i]
			for place, count := range next {
				next[place], at = at, at+count
			}
			for _, c := range children {
				for k := t.BorderStart[c]; k < t.BorderStart[c+1]; k++ {
					sources[next[t.Place[k]]] = source{c, int32(k)}
					next[t.Place[k]]++
				}
			}
		}
	})
	return start, sources
}

// widen returns the first front that had no room for all that its children delayed, and room that is
// likely to do. The pivots that were left out may be delayed further, so reach more ancestors get room too.
func (l *layout) widen(states []progress, reach int) (first int, room []int32) {
	n := len(l.fronts)
	wanted, passing, reaches := make([]int32, n), make([]int32, n), make([]int, n)
	first, room = n, make([]int32, n)
	for i, f := range l.fronts {
		if f.children > 0 {
			room[i] = max(f.room, 2+f.own/16)
		}
		if wanted[i] > f.room || passing[i] > 0 {
			room[i] = max(room[i], (wanted[i]+passing[i])*5/4)
		}
		if wanted[i] > f.room {
			first, reaches[i] = min(first, i), reach
			passing[i] += wanted[i] - states[i].delayed
		}
		if f.parent < 0 {
			continue
		}
		if wanted[f.parent] += states[i].delayed + f.own - states[i].end; reaches[i] > 0 {
			passing[f.parent], reaches[f.parent] = passing[f.parent]+passing[i], max(reaches[f.parent], reaches[i]-1)
		}
	}
	return first, room
}
