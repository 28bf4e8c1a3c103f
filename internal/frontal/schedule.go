package frontal

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/internal/par"
)

// A schedule shares a tree among workers. Whole subtrees go to one worker each. A light front above them
// goes to whoever finishes its last child, and the heavy ones to all workers together, one after another.
// It changes no front's arithmetic.
type schedule struct {
	tree     *Tree
	subtrees []span  // the heaviest first
	above    []int32 // the other fronts, ascending
	heavy    []bool
}

// A span is the fronts [first, end): a subtree, or several light ones of the same parent.
type span struct {
	first, end, roots int
	work              float64
}

// A visitor works on a front. The pool is nil unless it has all workers to itself.
type visitor func(pool *par.Pool, worker, front int)

// leastSharedWork is the number of multiply-adds below which one worker takes the whole tree.
const leastSharedWork = 1 << 20

// newSchedule takes the cost of each front in multiply-adds. No subtree has more than one of so many
// shares of a worker's part.
func newSchedule(t *Tree, workers, shares int, cost func(front int) float64) *schedule {
	s := &schedule{tree: t, heavy: make([]bool, t.Fronts())}
	type subtree struct {
		work, path float64 // of all its fronts, and of the costliest chain of them
		fronts     int
	}
	below, total := make([]subtree, t.Fronts()), 0.0
	for f, parent := range t.Parent {
		own, b := cost(f), &below[f]
		b.work, b.path, b.fronts, total = b.work+own, b.path+own, b.fronts+1, total+own
		if parent >= 0 {
			p := &below[parent]
			p.work, p.path, p.fronts = p.work+b.work, max(p.path, b.path), p.fronts+b.fronts
		}
	}
	share := total / float64(shares*workers)
	if workers == 1 || total < leastSharedWork {
		share = -1
	}
	for f, parent := range t.Parent {
		switch b := below[f]; {
		case b.work > share:
			s.above, s.heavy[f] = append(s.above, int32(f)), b.path > share
		case parent < 0 || below[parent].work > share:
			s.add(span{f + 1 - b.fronts, f + 1, 1, b.work}, share/4)
		}
	}
	slices.SortStableFunc(s.subtrees, func(a, b span) int { return cmp.Compare(b.work, a.work) })
	return s
}

// add joins a subtree to its sibling just before it, if together they take at most so much work.
func (s *schedule) add(next span, most float64) {
	if len(s.subtrees) > 0 {
		last := &s.subtrees[len(s.subtrees)-1]
		if last.end == next.first && s.tree.Parent[last.end-1] == s.tree.Parent[next.end-1] && last.work+next.work <= most {
			*last = span{last.first, next.end, last.roots + 1, last.work + next.work}
			return
		}
	}
	s.subtrees = append(s.subtrees, next)
}

// eachSubtree hands out the indices of the subtrees in their order.
func (s *schedule) eachSubtree(pool *par.Pool, visit func(worker, i int)) {
	var taken atomic.Int64
	pool.For(len(s.subtrees), func(worker, _ int) { visit(worker, int(taken.Add(1))-1) })
}

// descend visits each front before its children.
func (s *schedule) descend(pool *par.Pool, visit visitor) {
	for _, f := range slices.Backward(s.above) {
		visit(pool, 0, int(f))
	}
	s.eachSubtree(pool, func(worker, i int) {
		for f := s.subtrees[i].end - 1; f >= s.subtrees[i].first; f-- {
			visit(nil, worker, f)
		}
	})
}

// climb visits each front after its children. It returns the error of the first front that fails, in the
// tree's own order.
func (s *schedule) climb(pool *par.Pool, visit func(pool *par.Pool, worker, front int) error) (failure error) {
	var mutex sync.Mutex
	t, failedFront, finished := s.tree, s.tree.Fronts(), make(map[int]int)
	// finish counts f and some of its siblings as done, and returns the front that may follow them on the
	// same worker, or −1.
	finish := func(f, count int, err error) int {
		mutex.Lock()
		defer mutex.Unlock()
		if err != nil && f < failedFront {
			failedFront, failure = f, err
		}
		if parent := int(t.Parent[f]); err == nil && parent >= 0 && !s.heavy[parent] {
			if finished[parent] += count; finished[parent] == len(t.children(parent)) {
				return parent
			}
		}
		return -1
	}
	s.eachSubtree(pool, func(worker, i int) {
		for f, count := s.subtrees[i].first, s.subtrees[i].roots; f >= 0; {
			if err := visit(nil, worker, f); err != nil || f+1 >= s.subtrees[i].end {
				f, count = finish(f, count, err), 1
			} else {
				f++
			}
		}
	})
	for _, f := range s.above {
		if s.heavy[f] && int(f) < failedFront {
			if err := visit(pool, 0, int(f)); err != nil {
				return err
			}
		}
	}
	return failure
}
