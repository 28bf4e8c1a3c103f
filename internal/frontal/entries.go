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
	// Each band of rows counts, and then fills, its own part of each group.
	bands := max(1, min(pool.Workers(), len(index)/(n+rowGrain)))
	next := make([]int32, bands*n)
	eachBand := func(fill bool) {
		pool.For(bands, func(_, band int) {
			next := next[band*n:][:n]
			for i := n * band / bands; i < n*(band+1)/bands; i++ {
				for k, r := start[i], rowPosition[i]; k < start[i+1]; k++ {
					p, place := colPosition[index[k]], r
					if r < p && lower {
						continue
					} else if r < p {
						p, place = r, ^p
					}
					if fill {
						t.Entries[next[p]] = Entry{k, place}
					}
					next[p]++
				}
			}
		})
	}
	eachBand(false)
	t.EntryStart = make([]int32, n+1)
	for p := range n {
		at := t.EntryStart[p]
		for i := p; i < len(next); i += n {
			next[i], at = at, at+next[i]
		}
		t.EntryStart[p+1] = at
	}
	t.Entries = sparse.MakeLarge[Entry](int(t.EntryStart[n]))
	eachBand(true)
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
