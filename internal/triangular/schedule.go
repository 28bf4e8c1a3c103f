package triangular

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// Costs, in the time that one entry takes.
const (
	rowCost   = 3
	chunkCost = 400 // of taking a chunk, and of starting its streams of memory
	hopCost   = 500 // of learning that another core has finished one
	// scatterCost multiplies the cost of rows that are taken by level, and so not where they lie.
	scatterCost = 1.5
	// Threads must save this part of the time, and there must be this much to save it from.
	leastGain, leastWork = 0.25, 300_000
)

// A schedule is the order in which the host takes the rows. If threads gain, it is cut into chunks.
type schedule struct {
	order   []int32
	chunks  []chunk
	byLevel bool // and not in runs of neighbouring rows
	// queue lists the chunks by the time at which they can start.
	queue []int32
	// finished holds, for each chunk, the number of the last run that did it.
	finished []atomic.Uint64
	runs     uint64
}

// A chunk is the rows order[lo:hi], which depend on each other and on the chunks that it needs.
type chunk struct {
	lo, hi   int
	needs    []int32
	earliest float64
}

// newSchedule compares runs of neighbouring rows, which suit grids, with parts of levels, which suit
// any pattern with wide levels, and both with one thread.
func newSchedule(t *rows, workers int) schedule {
	n, work := len(t.split), 0.0
	inTurn := sparse.MakeLarge[int32](n)
	for r := range inTurn {
		inTurn[r] = t.inTurn(r)
		work += float64(rowCost + len(t.needs(inTurn[r])))
	}
	best, bestTime := schedule{order: inTurn}, (1-leastGain)*work
	if workers == 1 || work < leastWork {
		return best
	}
	level, chunkOf := sparse.MakeLarge[int32](n), sparse.MakeLarge[int32](n)
	depth := t.findLevels(level).depth
	try := func(order []int32, chunks []chunk, scale float64) {
		if time := scale * link(t, order, chunks, chunkOf, workers); time < bestTime {
			best, bestTime = schedule{order: order, chunks: chunks, byLevel: scale != 1}, time
		}
	}
	rowsFor := func(cost float64) int { return 1 + int(cost*float64(n)/work) }
	even := work / float64(workers)
	for cost := 32.0 * chunkCost; cost > chunkCost && bestTime > even*(1+4*chunkCost/cost); cost /= 3 {
		try(inTurn, cutRuns(inTurn, level, rowsFor(cost)), 1)
	}
	if scatterCost*max(even, float64(depth)*hopCost) < bestTime {
		order, chunks := cutLevels(inTurn, level, depth, rowsFor(4*chunkCost), workers)
		try(order, chunks, scatterCost)
	}
	for c := range best.chunks {
		best.queue = append(best.queue, int32(c))
	}
	slices.SortStableFunc(best.queue, func(c, d int32) int { return cmp.Compare(best.chunks[c].earliest, best.chunks[d].earliest) })
	best.finished = make([]atomic.Uint64, len(best.chunks))
	return best
}

// cutRuns ends a chunk at that many rows, or before a row that could start sooner than the chunk's
// first, such as the first of a grid's next plane.
func cutRuns(order, level []int32, most int) (chunks []chunk) {
	lo := 0
	for r, i := range order {
		if r-lo == most || level[i] < level[order[lo]] {
			chunks, lo = append(chunks, chunk{lo: lo, hi: r}), r
		}
	}
	return append(chunks, chunk{lo: lo, hi: len(order)})
}

// cutLevels sorts the rows by level, and shares out each level in chunks of at least that many.
func cutLevels(inTurn, level []int32, depth, least, workers int) (order []int32, chunks []chunk) {
	next := make([]int32, depth+1)
	for _, l := range level {
		next[l-1]++
	}
	sparse.Scan(next)
	for l := range depth {
		first, width := int(next[l]), int(next[l+1]-next[l])
		parts := max(1, min(width/least, workers), width/(8*least))
		for p := range parts {
			chunks = append(chunks, chunk{lo: first + width*p/parts, hi: first + width*(p+1)/parts})
		}
	}
	order = sparse.MakeLarge[int32](len(inTurn))
	for _, i := range inTurn {
		order[next[level[i]-1]] = i
		next[level[i]-1]++
	}
	return order, chunks
}

// link finds what each chunk needs and when it can start, and predicts the time of a solve.
func link(t *rows, order []int32, chunks []chunk, chunkOf []int32, workers int) float64 {
	var total, path float64
	ends, lastNeededBy := make([]float64, len(chunks)), make([]int32, len(chunks))
	for c := range int32(len(chunks)) {
		this, cost := &chunks[c], chunkCost
		lastNeededBy[c] = c
		for _, i := range order[this.lo:this.hi] {
			needs := t.needs(i)
			chunkOf[i], cost = c, cost+rowCost+len(needs)
			for _, j := range needs {
				if other := chunkOf[j]; lastNeededBy[other] != c {
					lastNeededBy[other], this.needs = c, append(this.needs, other)
					this.earliest = max(this.earliest, ends[other]+hopCost)
				}
			}
		}
		cost += 2 * len(this.needs)
		ends[c] = this.earliest + float64(cost)
		total, path = total+float64(cost), max(path, ends[c])
	}
	even := total / float64(workers)
	return max(even, path) + min(even, path)/4
}

// untangle reorders each run of neighbouring rows by the levels within it, and then by length. A core
// then works on several rows at once, where each would wait for the last, and foresees its branches.
func (s *schedule) untangle(pool *par.Pool, t *rows) {
	if s.byLevel {
		return
	}
	runs := s.chunks
	if runs == nil {
		runs = []chunk{{hi: len(s.order)}}
	}
	pool.For(len(runs), func(_, c int) {
		for lo := runs[c].lo; lo < runs[c].hi; lo += windowRows {
			t.sortWindow(s.order[lo:min(lo+windowRows, runs[c].hi)], lo)
		}
	})
}

const windowRows = 1024

// sortWindow takes the rows of the steps from first on.
func (t *rows) sortWindow(order []int32, first int) {
	const longest = 31
	var levels, lengths, byLength [windowRows]uint16
	var levelPlaces [windowRows + 1]uint16
	var lengthPlaces [longest + 2]uint16
	for r, i := range order {
		needs := t.needs(i)
		for _, j := range needs {
			if at := uint(int(t.inTurn(int(j))) - first); at < windowRows {
				levels[r] = max(levels[r], levels[at]+1)
			}
		}
		lengths[r] = uint16(min(len(needs), longest))
		levelPlaces[levels[r]+1]++
		lengthPlaces[lengths[r]+1]++
	}
	for _, places := range [...][]uint16{levelPlaces[:], lengthPlaces[:]} {
		for k := 1; k < len(places); k++ {
			places[k] += places[k-1]
		}
	}
	for r, length := range lengths[:len(order)] {
		byLength[lengthPlaces[length]] = uint16(r)
		lengthPlaces[length]++
	}
	for _, r := range byLength[:len(order)] {
		order[levelPlaces[levels[r]]] = t.inTurn(first + int(r))
		levelPlaces[levels[r]]++
	}
}

// run covers the order with calls of solve, each after those that it depends on. With a nil pool any
// number of runs may go on at once.
func (s *schedule) run(pool *par.Pool, solve func(lo, hi int)) {
	if pool == nil || s.chunks == nil {
		solve(0, len(s.order))
		return
	}
	s.runs++
	var tickets atomic.Int64
	pool.For(pool.Workers(), func(_, _ int) {
		for k := tickets.Add(1); k <= int64(len(s.queue)); k = tickets.Add(1) {
			c := s.queue[k-1]
			for _, other := range s.chunks[c].needs {
				for polls := 1; s.finished[other].Load() != s.runs; polls++ {
					if polls%(1<<14) == 0 {
						runtime.Gosched()
					}
				}
			}
			solve(s.chunks[c].lo, s.chunks[c].hi)
			s.finished[c].Store(s.runs)
		}
	})
}
