package wire

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/bits"
	"os"
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
)

// Reduce replaces the first few values by their maxima over all processes, or NaN if one is, and the
// others by their sums. It doubles recursively, so every process gets the same bits on every run.
func (g *Group) Reduce(values []float64, maxima int) error {
	if g == nil {
		return nil
	}
	g.Traffic.Reductions++
	g.incoming = slices.Grow(g.incoming[:0], len(values))[:len(values)]
	mine, theirs := num.Cast[byte](values), num.Cast[byte](g.incoming)
	join := func(partner int) {
		if g.Receive(partner, theirs); g.await(g.allDone) != nil {
			return
		}
		for k, other := range g.incoming {
			if k < maxima {
				values[k] = max(values[k], other)
			} else {
				values[k] += other
			}
		}
	}
	// Those past the largest power of two leave their part to another.
	rank, whole := g.Rank(), 1<<(bits.Len(uint(g.Size()))-1)
	if rank >= whole {
		g.Send(rank-whole, mine)
		_ = g.await(g.allDone) // Finish returns it
		g.Receive(rank-whole, mine)
		return g.Finish()
	}
	helps := rank+whole < g.Size()
	if helps {
		join(rank + whole)
	}
	for bit := 1; bit < whole; bit *= 2 {
		g.Send(rank^bit, mine)
		join(rank ^ bit)
	}
	if helps {
		g.Send(rank+whole, mine)
	}
	return g.Finish()
}

// Any reports whether a flag is set on any process.
func (g *Group) Any(flag bool) (bool, error) {
	if g == nil {
		return flag, nil
	}
	values := []float64{0}
	if flag {
		values[0] = 1
	}
	err := g.Reduce(values, 1)
	return values[0] != 0, err
}

// Sum replaces each count by its sum over all processes, which must stay below 2⁵³.
func (g *Group) Sum(counts ...*int) error {
	values := make([]float64, len(counts))
	for k, count := range counts {
		values[k] = float64(*count)
	}
	err := g.Reduce(values, 0)
	for k, count := range counts {
		*count = int(values[k])
	}
	return err
}

// Gather returns the number that each process gives, which is at most 2⁵³.
func (g *Group) Gather(mine int) ([]int, error) {
	values, all := make([]float64, g.Size()), make([]int, g.Size())
	values[g.Rank()] = float64(mine)
	err := g.Reduce(values, 0)
	for rank, value := range values {
		all[rank] = int(value)
	}
	return all, err
}

// A Parcel is what one process has for another, or has got from it.
type Parcel[E any] struct {
	Rank     int
	Elements []E
}

// Deliver sends elements, which hold no pointers, to processes that do not expect them. It returns
// what has come for this one, by rank, without empty parcels.
func Deliver[E any](g *Group, to map[int][]E) ([]Parcel[E], error) {
	counts := make([]float64, g.Size())
	for rank, elements := range to {
		if rank != g.Rank() {
			counts[rank] = float64((len(num.Cast[byte](elements)) + largestMessage - 1) / largestMessage)
		}
	}
	if err := g.Reduce(counts, 0); err != nil {
		return nil, err
	}
	for rank, elements := range to {
		for piece := range slices.Chunk(num.Cast[byte](elements), largestMessage) {
			if rank != g.Rank() {
				g.send(rank, tagParcel, piece)
			}
		}
	}
	from := map[int][]E{}
	if mine := to[g.Rank()]; len(mine) > 0 {
		from[g.Rank()] = mine
	}
	for range int(counts[g.Rank()]) {
		var e Envelope
		if err := g.await(func() (found bool) { e, found = g.transport.Probe(Anyone, tagParcel); return found }); err != nil {
			return nil, err
		}
		if piece := num.Cast[E](g.take(e)); from[e.From] == nil {
			from[e.From] = piece
		} else {
			from[e.From] = append(from[e.From], piece...)
		}
	}
	var parcels []Parcel[E]
	for _, rank := range slices.Sorted(maps.Keys(from)) {
		parcels = append(parcels, Parcel[E]{rank, from[rank]})
	}
	return parcels, g.Finish()
}

func newBytes(size int) []byte { return num.Cast[byte](make([]uint64, (size+7)/8))[:size] }

// A Node is a process's place among those on its machine.
type Node struct {
	Rank int
	// Sharers counts those that may run on the same cores, itself included.
	Sharers int
}

func (g *Group) findNode() error {
	host, _ := os.Hostname() // without one, all count as neighbours
	alike := func(key string) (before, all int, err error) {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(key))
		keys, err := g.Gather(int(hash.Sum64() >> 11))
		for rank, key := range keys {
			if key == keys[g.Rank()] {
				if all++; rank < g.Rank() {
					before++
				}
			}
		}
		return before, all, err
	}
	var err error
	if g.Node.Rank, _, err = alike(host); err == nil {
		_, g.Node.Sharers, err = alike(fmt.Sprint(host, affinity()))
	}
	return err
}
