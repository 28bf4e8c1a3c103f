package coarsen

import (
	_ "embed"
	"math"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed roots.cu
var rootsKernels string

// The keys of vertices that are decided. All others lie between.
const keyOut, keyRoot = 0, math.MaxInt32

// key orders vertices by merit, and then at random.
func key(merit int32, i int) int32 { return 1 + min(merit, 62)<<25 + int32(work.Hash(i)>>7) }

// roundsPerLook is how many rounds the GPU is given before the host asks whether any vertex is undecided.
const roundsPerLook = 4

// Roots chooses vertices so that every other one that has an edge reaches a root in distance steps,
// 1 or 2, and roots keep further apart than that where edges go both ways. It returns a label for
// each vertex: its own index if it is a root, and otherwise -1.
//
// In each round a vertex becomes a root if it has the largest key within reach, and drops out if it
// reaches one. With distance 1 that is PMIS (De Sterck, Yang and Heys, 2006), and with 2 it is MIS(2)
// (Bell, Dalton and Olson, 2012). The GPU passes maxima along all edges. The host stops looking at the
// first larger key, and has new roots knock out their neighbours. Where edges go both ways the two agree.
func Roots(w *work.Work, g *Graph, distance int) *device.Array[int32] {
	near, keys := work.NewArray[int32](w, g.Rows), g.keys
	defer work.Free(near)
	for round, left := 0, true; left; {
		undecided := work.NewArray[int32](w, 1)
		for look := range roundsPerLook {
			g.lookAcross(w, near, distance)
			compare(w, g, near, distance, round == 0)
			decide(w, g, near, distance, look == roundsPerLook-1, undecided)
			round++
		}
		left = g.anywhere(w, w.Read(undecided)[0] != 0)
	}
	labels := work.NewArray[int32](w, g.Rows)
	w.Each(g.Rows, work.Step(eventRoots, graphKernel(rootsKernels, "label_roots"), func(h device.Host, lo, hi int) {
		keys, labels := keys.On(h), labels.On(h)
		for i := lo; i < hi; i++ {
			labels[i] = int32(i) | -work.Count(keys[i] != keyRoot)
		}
	}), work.In(keys), work.Out(labels))
	return labels
}

const eventRoots = "AMGRoots"

// adjacency is a graph's edges on the host.
type adjacency struct {
	start, index []int32
	links        []uint8
}

func (g *Graph) on(h device.Host) *adjacency {
	return &adjacency{g.Start.On(h), g.Index.On(h), g.links.On(h)}
}

func (a *adjacency) of(i int32) ([]int32, []uint8) {
	columns := a.index[a.start[i]:a.start[i+1]]
	return columns, a.links[a.start[i]:][:len(columns)]
}

// largestNear returns the largest key that an edge from i leads to.
func (a *adjacency) largestNear(i int32, keys []int32) (largest int32) {
	columns, links := a.of(i)
	for k, j := range columns {
		largest = max(largest, keys[j]&(int32(links[k])<<30>>31)) // all ones for linkEdge
	}
	return largest
}

// knockOut drops the undecided vertices that reach i in that many steps, except those that are about to be roots.
func (a *adjacency) knockOut(i int32, steps int, keys, verdicts []int32) {
	columns, links := a.of(i)
	for k, j := range columns {
		if work.Count(links[k]&linkBack != 0)&work.Count(verdicts[j] != keyRoot)&work.Count(atomic.LoadInt32(&keys[j]) != keyOut) != 0 {
			atomic.StoreInt32(&keys[j], keyOut)
		}
	}
	for k := 0; k < len(columns) && steps > 1; k++ {
		if links[k]&linkBack != 0 {
			a.knockOut(columns[k], steps-1, keys, verdicts)
		}
	}
}

func isDecided(key int32) bool { return uint32(key-1) >= keyRoot-1 }

// compare is the first half of a round. On the GPU it sets near to the largest key within one step,
// and on the host to the key that the vertex will have. For a ghost it is the former on both.
func compare(w *work.Work, g *Graph, near *device.Array[int32], distance int, first bool) {
	rows := g.own()
	w.EachRow(rows, work.Step(eventRoots, graphKernel(rootsKernels, "spread"), func(h device.Host, lo, hi int) {
		a, keys, verdicts := g.on(h), g.keys.On(h), near.On(h)
		copy(verdicts[lo:hi], keys[lo:hi])
		for i := int32(lo); i < int32(hi); i++ {
			own := keys[i]
			if isDecided(own) {
				continue
			}
			columns, links := a.of(i)
			largest := a.largestNear(i, keys)
			for k := 0; k < len(columns) && largest <= own && distance == 2; k++ {
				if j := columns[k]; links[k]&linkEdge != 0 && int(j) < rows.Rows {
					largest = a.largestNear(j, keys)
				} else if links[k]&linkEdge != 0 {
					largest = verdicts[j]
				}
			}
			if largest <= own {
				verdicts[i] = keyRoot
			} else if largest == keyRoot {
				verdicts[i] = keyOut
			}
		}
	}), work.In(g.links), work.In(g.keys), work.Flag(first), work.InOut(near))
}

// decide is the second half. If report is set, it raises undecided unless it is sure that no vertex is.
func decide(w *work.Work, g *Graph, near *device.Array[int32], distance int, report bool, undecided *device.Array[int32]) {
	w.EachRow(g.own(), work.Step(eventRoots, graphKernel(rootsKernels, "decide"), func(h device.Host, lo, hi int) {
		a, keys, verdicts, left := g.on(h), g.keys.On(h), near.On(h), int32(0)
		for i := lo; i < hi; i++ {
			verdict := verdicts[i]
			if left |= work.Count(!isDecided(verdict)); work.Count(isDecided(verdict))&work.Count(atomic.LoadInt32(&keys[i]) != verdict) == 0 {
				continue
			}
			if atomic.StoreInt32(&keys[i], verdict); verdict == keyRoot {
				a.knockOut(int32(i), distance, keys, verdicts)
			}
		}
		work.Raise(&undecided.On(h)[0], left&work.Count(report))
	}), work.In(g.links), work.In(near), work.Int(distance), work.Flag(report), work.InOut(g.keys), work.InOut(undecided))
}

// numberRoots returns how many roots come before each vertex, and how many there are.
func numberRoots(w *work.Work, labels *device.Array[int32]) (*device.Array[int32], int) {
	numbers := work.NewArray[int32](w, labels.Len()+1)
	w.Each(labels.Len(), work.Step(eventRoots, graphKernel(rootsKernels, "count_roots"), func(h device.Host, lo, hi int) {
		labels, numbers := labels.On(h), numbers.On(h)
		for i := lo; i < hi; i++ {
			numbers[i] = work.Count(int(labels[i]) == i)
		}
	}), work.In(labels), work.Out(numbers))
	return numbers, w.Scan(numbers)
}
