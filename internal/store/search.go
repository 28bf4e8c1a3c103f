package store

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/work"
)

// A Flaw is something to look for in the entries.
type Flaw int

// The flaws.
const (
	NotFinite Flaw = iota
	// missing is a nonzero entry that another matrix does not store.
	missing
	// NotSymmetric is an entry that differs from its mirror image by more than a tolerance, relative
	// to the two and to the geometric mean of their diagonal entries.
	NotSymmetric
	NotHermitian
)

// First returns the entry with the flaw that comes first by rows, or nil.
func (m *Matrix[T]) First(event string, flaw Flaw, tolerance float64) (*EntryError, error) {
	source, release, err := m.canonical(false)
	if err != nil {
		return nil, err
	}
	defer release()
	return source.first(event, flaw, source, tolerance, source.Side())
}

func (m *Matrix[T]) first(event string, flaw Flaw, other *Matrix[T], tolerance float64, side device.Side) (entry *EntryError, err error) {
	found, err := temporary[int64](m.Queue(), 1, side, whatCounts)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	err = m.overEntries(job{
		event: event, side: side, operands: other.in(m.Values.In(), other.Values.In(), found.InOut()),
		source: searchSource, kernel: "search", args: []device.Arg{device.Int(flaw), other.arg(nil), device.Value(tolerance), found},
		host: func(h device.Host) {
			var best atomic.Uint64
			l, lookUp := m.on(h), other.on(h)
			suspects := l.each
			if flaw >= NotSymmetric && l.Kind == Compressed && l.Part == Whole {
				suspects = func(visit func(k, i, j int)) { l.eachUnlikeItsMirror(flaw == NotHermitian, visit) }
			}
			suspects(func(k, i, j int) {
				if l.has(flaw, lookUp, tolerance, l.get(k), i, j) {
					raise(&best, ^uint64(i<<32|j))
				}
			})
			found.On(h)[0] = int64(best.Load())
		},
	})
	err = cmp.Or(err, found.Read(func(keys []int64) {
		if key := ^keys[0]; keys[0] != 0 {
			entry = &EntryError{Row: int(key >> 32), Col: int(uint32(key))}
		}
	}))
	return entry, err
}

func raise(largest *atomic.Uint64, value uint64) {
	for seen := uint64(0); value > seen && !largest.CompareAndSwap(seen, value); {
		seen = largest.Load()
	}
}

// eachUnlikeItsMirror is each for the entries of a square compressed matrix that may not be exactly their mirror images.
func (l *layout[T]) eachUnlikeItsMirror(conjugate bool, visit func(k, i, j int)) {
	conjugate = conjugate && num.KindOf[T]().IsComplex()
	show := func(k int32, line, place int) {
		i, j := l.orient(line, place)
		visit(int(k), i, j)
	}
	// The entries from the diagonal on look for their mirrors. If they find all the others, those need not look.
	var unfound atomic.Int64
	l.eachRange(func(lo, hi int) {
		start, index, values, left := l.start, l.index, l.values, int64(0)
		for line := lo; line < hi; line++ {
			k := start[line+1] - 1
			for ; k >= start[line] && int(index[k]) >= line; k-- {
				place := int(index[k])
				at := int32(work.Position(index[start[place]:start[place+1]], int32(line)))
				if at < 0 {
					show(k, line, place)
					continue
				}
				mirror := values[start[place]+at]
				if left -= int64(work.Count(place > line)); conjugate {
					mirror = num.Conj(mirror)
				}
				if mirror != values[k] {
					show(k, line, place)
					show(start[place]+at, place, line)
				}
			}
			left += int64(k + 1 - start[line])
		}
		unfound.Add(left)
	})
	if unfound.Load() != 0 {
		l.each(visit)
	}
}

func (l *layout[T]) has(flaw Flaw, other *layout[T], tolerance float64, v T, i, j int) bool {
	switch flaw {
	case NotFinite:
		return !num.IsFinite(v)
	case missing:
		return v != 0 && other.find(i, j) < 0
	}
	mirror := l.at(j, i)
	if flaw == NotHermitian {
		mirror = num.Conj(mirror)
	}
	if v == mirror {
		return false
	}
	diagonal := math.Sqrt(num.Abs(l.at(i, i))) * math.Sqrt(num.Abs(l.at(j, j)))
	near := num.Abs(v-mirror) <= tolerance*max(diagonal, num.Abs(v), num.Abs(mirror))
	return !near || !num.IsFinite(v-mirror)
}

// Diagonal sets d to the diagonal.
func (m *Matrix[T]) Diagonal(d *device.Array[T]) error {
	source, release, err := m.canonical(d.Overlaps(m.Values))
	if err != nil {
		return err
	}
	defer release()
	return run[T](m.Queue(), job{
		event: "MatGetDiagonal", side: m.Side(), operands: source.in(source.Values.In(), d.Out()),
		source: searchSource, kernel: "diagonal", items: d.Len(), args: []device.Arg{source.arg(nil), device.Int(d.Len()), d},
		host: func(h device.Host) {
			l, out := source.on(h), d.On(h)
			positions := l.diagonalPositions()
			h.Ranges(len(out), entriesPerTask/4, func(lo, hi int) {
				values, out := l.values, out[lo:hi]
				for i, k := range positions[lo:hi] {
					if out[i] = 0; k >= 0 {
						out[i] = values[k]
					}
				}
				if l.Conjugate {
					simd.Conj(out, out)
				}
			})
		},
	})
}

// diagonalPositions returns where each diagonal entry is, or -1, and keeps that for the next time.
func (l *layout[T]) diagonalPositions() []int32 {
	if l.facts.diagonal != nil {
		return l.facts.diagonal
	}
	positions := make([]int32, min(l.Rows, l.Cols))
	l.host.Ranges(len(positions), entriesPerTask/8, func(lo, hi int) {
		at := int32(0) // where the line before had its own, which is the first place to look
		for i := lo; i < hi; i++ {
			if l.Kind != Compressed {
				positions[i] = int32(l.find(i, i))
			} else if k := l.start[i] + at; at >= 0 && k < l.start[i+1] && l.index[k] == int32(i) {
				positions[i] = k
			} else {
				positions[i] = int32(l.find(i, i))
				at = positions[i] - l.start[i]
			}
		}
	})
	l.facts.diagonal = positions
	return positions
}
