package frontal

import (
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// notePlaces sets place[p] for each position p of a front.
func (t *Tree) notePlaces(f int, place []int32) {
	own := int32(t.pivots(f))
	for i := range own {
		place[t.First[f]+i] = i
	}
	for i, p := range t.border(f) {
		place[p] = own + int32(i)
	}
}

// withPlaces calls visit for each front, in no order, with the place of each of its positions.
func (t *Tree) withPlaces(pool *par.Pool, visit func(f int, place []int32)) {
	const grain = 256
	places := make([][]int32, pool.Workers())
	pool.For((t.Fronts()+grain-1)/grain, func(worker, i int) {
		places[worker] = resize(places[worker], t.Order())
		for f := i * grain; f < min(t.Fronts(), (i+1)*grain); f++ {
			t.notePlaces(f, places[worker])
			visit(f, places[worker])
		}
	})
}

// findPlaces sets Place.
func (t *Tree) findPlaces(pool *par.Pool) {
	t.Place = make([]int32, len(t.Border))
	t.withPlaces(pool, func(f int, place []int32) {
		for _, child := range t.children(f) {
			places := t.places(int(child))
			for i, p := range t.border(int(child)) {
				places[i] = place[p]
			}
		}
	})
}

// mapEntries gives each entry of a square matrix to the earlier of its row and its column. With lower
// set, it leaves out those that lie above the diagonal in the order of elimination.
func (t *Tree) mapEntries(pool *par.Pool, start, index []int32, lower bool) {
	n, rowPosition, colPosition := t.Order(), inverse(t.Row), inverse(t.Col)
	t.EntryStart = make([]int32, n+2)
	for i, r := range rowPosition {
		for _, j := range index[start[i]:start[i+1]] {
			if c := colPosition[j]; r >= c || !lower {
				t.EntryStart[min(r, c)+1]++
			}
		}
	}
	t.Entries = sparse.MakeLarge[Entry](accumulate(t.EntryStart[1:]))
	next := t.EntryStart[1:]
	for i, r := range rowPosition {
		for k := start[i]; k < start[i+1]; k++ {
			if c := colPosition[index[k]]; r >= c {
				t.Entries[next[c]] = Entry{k, r}
				next[c]++
			} else if !lower {
				t.Entries[next[r]] = Entry{k, ^c}
				next[r]++
			}
		}
	}
	t.EntryStart = t.EntryStart[:n+1]
	t.placeEntries(pool, t.First)
}

// placeEntries turns the positions in Entries into places. Front f has the groups [first[f], first[f+1]).
func (t *Tree) placeEntries(pool *par.Pool, first []int32) {
	t.withPlaces(pool, func(f int, place []int32) {
		entries := t.Entries[t.EntryStart[first[f]]:t.EntryStart[first[f+1]]]
		for i, entry := range entries {
			flip := entry.Place >> 31
			entries[i].Place = place[entry.Place^flip] ^ flip
		}
	})
}
