package ordering

import (
	"math"
	"slices"
)

// A quotient graph runs approximate minimum degree (Amestoy, Davis and Duff, SIAM J. Matrix Anal.
// Appl. 17, 1996). A node is a variable or an element, the clique left by an elimination. An element
// lists its variables; a variable lists its elements, then the variables that none of them covers.
// Variables from free on are a halo: they count in degrees but are never eliminated.
type quotient struct {
	nodes     []node
	lists     []int32
	variables int32
	free      int32
	remaining int32   // weight of the variables not yet eliminated
	ring      []int32 // cycles of the variables that are eliminated together
	links     []link  // of each variable and then of each score: cycles of a score and its variables
	byHash    []int32 // first variable of each hash, within one step
	lowest    int32   // no variable has a lower score
	clock     int32   // above every mark between steps
	widest    int32   // largest degree of an element

	flops      float64 // of the factorization so far, as Predict counts them
	mostDegree int32   // elimination stops early after an element of a higher degree
}

type node struct {
	start, length int32
	elements      int32 // how many of the list are elements
	weight        int32 // of a variable: negative while in the pivot's element, 0 once gone
	degree        int32 // of a variable, a bound on the weight of its neighbours; of an element, its weight
	mark          int32 // a reading of the clock
	next, bucket  int32 // in the chain of its hash
}

type link struct{ next, previous int32 }

// reset prepares for the given numbers of nodes, whose lists hold about entries in all.
func (q *quotient) reset(variables, free, elements, entries int) {
	q.nodes = resized(q.nodes, variables+elements)
	clear(q.nodes)
	room := entries + entries/4 + 2*variables
	requireIndexable(room)
	q.lists = resized(q.lists, room)[:0]
	q.variables, q.free, q.remaining = int32(variables), int32(free), 0
	q.clock, q.lowest, q.widest, q.flops, q.mostDegree = 1, 0, 0, 0, math.MaxInt32
}

// define makes q.lists[first:] the list of node v. Variables left undefined take no part.
func (q *quotient) define(v int32, first int, weight int32) {
	q.nodes[v] = node{start: int32(first), length: int32(len(q.lists) - first), weight: weight}
	q.remaining += weight
}

func (q *quotient) list(v *node) []int32 { return q.lists[v.start : v.start+v.length] }

// eliminate appends the free variables to order.
func (q *quotient) eliminate(order []int32) []int32 {
	for left := q.prepare(); left > 0 && q.widest <= q.mostDegree; {
		head := q.variables + q.lowest
		for q.links[head].next == head {
			head++
		}
		p, before := q.links[head].next, q.remaining
		q.lowest = head - q.variables
		dequeue(q.links, p)
		members := q.formElement(p)
		q.nodes[p].degree = q.measureOutside(members)
		q.updateLists(p, members)
		q.mergeTwins(members)
		q.finishElement(p, members)
		left -= before - q.remaining
		pivots, border := float64(before-q.remaining), float64(q.nodes[p].degree)
		q.flops += pivots * (border*(border+pivots+1) + (pivots+1)*(pivots+0.5)/3)

		order = append(order, p)
		for v := q.ring[p]; v != p; v = q.ring[v] {
			order = append(order, v)
		}
	}
	return order
}

// prepare sets the first degrees and returns the weight of the free variables.
func (q *quotient) prepare() (weight int32) {
	q.ring = resized(q.ring, int(q.variables))
	q.links = resized(q.links, int(q.variables)+int(q.remaining)+1)
	q.byHash = resized(q.byHash, ceilPowerOfTwo(min(int(q.variables), 1<<14)))
	for i := range int32(len(q.links)) {
		q.links[i] = link{i, i}
	}
	fill(q.byHash, none)
	for e := int(q.variables); e < len(q.nodes); e++ {
		q.nodes[e].degree = q.nodes[e].length
		q.widest = max(q.widest, q.nodes[e].degree)
	}
	for i := range q.free {
		v := &q.nodes[i]
		q.ring[i] = i
		if v.weight == 0 {
			continue
		}
		degree := 0
		for _, e := range q.list(v)[:v.elements] {
			degree += int(q.nodes[e].degree - v.weight)
		}
		for _, u := range q.list(v)[v.elements:] {
			degree += int(q.nodes[u].weight)
		}
		v.degree = int32(min(degree, int(q.remaining-v.weight)))
		q.enqueue(i, q.score(v, 0))
		weight += v.weight
	}
	return weight
}

func (q *quotient) enqueue(i, score int32) {
	links, head := q.links, q.variables+score
	next := links[head].next
	links[i], links[next].previous, links[head].next = link{next, head}, i, i
	q.lowest = min(q.lowest, score)
}

// dequeue does nothing to a variable of the halo, which is a cycle of its own.
func dequeue(links []link, i int32) {
	l := links[i]
	links[l.next].previous, links[l.previous].next = l.previous, l.next
}

// formElement turns variable p into the element of all its neighbours, which it returns. This and the
// next steps count instead of branching, since a processor cannot guess which entries are live.
func (q *quotient) formElement(p int32) []int32 {
	if cap(q.lists)-len(q.lists) <= int(q.variables) {
		q.compact()
	}
	nodes, pivot := q.nodes, &q.nodes[p]
	own, members, count := q.list(pivot), q.lists[len(q.lists):cap(q.lists)], 0
	weight := pivot.weight
	q.remaining -= weight
	pivot.weight = 0
	for _, e := range own[:pivot.elements] {
		nodes[e].degree -= weight // so that it is found to lie inside p
		count = take(nodes, members, count, q.list(&nodes[e]))
		nodes[e].length = 0
	}
	return members[:take(nodes, members, count, own[pivot.elements:])]
}

// take appends to members[:count] those variables that are live and not yet taken.
func take(nodes []node, members []int32, count int, variables []int32) int {
	for _, i := range variables {
		weight := nodes[i].weight
		members[count], nodes[i].weight = i, min(weight, -weight)
		count += int(oneIf(weight > 0))
	}
	return count
}

// compact moves the live lists to the front. Each list's first entry is swapped for its owner, so
// that one sweep finds them.
func (q *quotient) compact() {
	for i := range q.nodes {
		if v := &q.nodes[i]; v.length > 0 {
			v.start, q.lists[v.start] = q.lists[v.start], ^int32(i)
		}
	}
	end := int32(0)
	for at := int32(0); int(at) < len(q.lists); at++ {
		if q.lists[at] < 0 {
			v := &q.nodes[^q.lists[at]]
			q.lists[at], v.start = v.start, end
			end += int32(copy(q.lists[end:], q.lists[at:at+v.length]))
			at += v.length - 1
		}
	}
	q.lists = q.lists[:end]
}

// measureOutside takes members off the queue, leaves in mark - clock the weight that each element has
// outside them, and returns their own.
func (q *quotient) measureOutside(members []int32) (total int32) {
	if int(q.clock)+int(q.widest)+len(members) >= math.MaxInt32 {
		for i := range q.nodes {
			q.nodes[i].mark = 0
		}
		q.clock = 1
	}
	nodes, lists, clock := q.nodes, q.lists, q.clock
	for _, i := range members {
		dequeue(q.links, i)
		v := &nodes[i]
		weight := v.weight
		total -= weight
		for _, e := range lists[v.start : v.start+v.elements] {
			element := &nodes[e]
			mark, first := element.mark, clock+element.degree
			if mark < clock {
				mark = first
			}
			element.mark = mark + weight
		}
	}
	return total
}

// updateLists drops from each member's list what p now covers, adds p, and bounds the member's
// degree outside p. Elements inside p are absorbed, and members with no other neighbour go with p.
func (q *quotient) updateLists(p int32, members []int32) {
	nodes, clock := q.nodes, q.clock
	for _, i := range members {
		v := &nodes[i]
		list := q.list(v)
		var kept, hash int32
		outside := 0
		for _, e := range list[:v.elements] {
			element := &nodes[e]
			beyond := element.mark - clock
			live := -beyond >> 31
			list[kept] = e
			outside, kept, hash = outside+int(beyond), kept-live, hash+e&live
			element.length &= live
		}
		elements := kept
		for _, u := range list[v.elements:] {
			weight := nodes[u].weight
			live := -weight >> 31
			list[kept] = u
			outside, kept, hash = outside+int(weight&live), kept-live, hash+u&live
		}
		if kept == 0 && i < q.free {
			nodes[p].degree += v.weight
			q.remaining += v.weight
			q.join(p, i)
			continue
		}
		// There is room, since the list has lost p or an element that p absorbed.
		list[kept] = list[elements]
		list[elements] = list[0]
		list[0] = p
		v.elements, v.length = elements+1, kept+1
		if i < q.free {
			v.degree = int32(min(int(v.degree), outside))
			bucket := hash & int32(len(q.byHash)-1)
			v.next, v.bucket, q.byHash[bucket] = q.byHash[bucket], bucket, i
		}
	}
	q.clock += q.widest + 1
}

// join retires variable i, to be eliminated with leader.
func (q *quotient) join(leader, i int32) {
	q.nodes[i].weight, q.nodes[i].length = 0, 0
	q.ring[leader], q.ring[i] = q.ring[i], q.ring[leader]
}

// mergeTwins makes one supervariable of members with equal lists.
func (q *quotient) mergeTwins(members []int32) {
	nodes := q.nodes
	for _, member := range members {
		if member >= q.free || nodes[member].weight == 0 {
			continue
		}
		bucket := &q.byHash[nodes[member].bucket]
		for i := *bucket; i != none && nodes[i].next != none; i = nodes[i].next {
			q.absorbTwinsOf(i)
		}
		*bucket = none
	}
}

// absorbTwinsOf compares i with the rest of its hash chain.
func (q *quotient) absorbTwinsOf(i int32) {
	nodes, v, clock := q.nodes, &q.nodes[i], q.clock
	q.clock++
	for _, u := range q.list(v)[1:] {
		nodes[u].mark = clock
	}
	unmarked := func(u int32) bool { return nodes[u].mark != clock }
	for link := &v.next; *link != none; {
		j, twin := *link, &nodes[*link]
		if twin.length != v.length || twin.elements != v.elements || slices.ContainsFunc(q.list(twin)[1:], unmarked) {
			link = &twin.next
			continue
		}
		v.weight += twin.weight
		q.join(i, j)
		*link = twin.next
	}
}

// finishElement stores the surviving members as the list of p and queues them by their new degrees.
func (q *quotient) finishElement(p int32, members []int32) {
	pivot := &q.nodes[p]
	kept := members[:0]
	for _, i := range members {
		v := &q.nodes[i]
		if v.weight == 0 {
			continue
		}
		v.weight = -v.weight
		kept = append(kept, i)
		if i < q.free {
			v.degree = min(v.degree+pivot.degree, q.remaining) - v.weight
			q.enqueue(i, q.score(v, pivot.degree-v.weight))
		}
	}
	q.widest = max(q.widest, pivot.degree)
	pivot.start, pivot.length, pivot.elements = int32(len(q.lists)), int32(len(kept)), 0
	q.lists = q.lists[:len(q.lists)+len(kept)]
}

// score estimates the fill that eliminating v would cause, given that neighbours of weight joined
// form a clique already (Rothberg and Eisenstat, SIAM J. Matrix Anal. Appl. 19, 1998). It favours heavy
// supervariables and is on the scale of a degree. Rows that start as elements overlap too much for
// the estimate, so there the degree itself is the score.
func (q *quotient) score(v *node, joined int32) int32 {
	if len(q.nodes) > int(q.variables) {
		return v.degree
	}
	degree, clique := int64(v.degree), int64(joined)
	root := float32(math.Sqrt(float64(float32(v.weight)))) // these two take single precision's quicker root
	return min(v.degree, int32(float32(math.Sqrt(float64(float32(degree*degree-clique*clique*3/4)/root)))))
}
