package sparse

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/simd"
)

const (
	maxDiagonals = 128
	sampleRows   = 64
	// passDiagonals is the most that a product reads from memory side by side: the processor's
	// prefetcher follows only so many streams.
	passDiagonals = 10
	// stepBytes is the size below which a stencil stays in cache, where steps only add work.
	stepBytes = 8 << 20
	// beyondCache is a size of values that no product finds in cache.
	beyondCache = 40 << 20
)

// A stencil stores whole diagonals, so that a product reads no index and loads x contiguously.
//
// Assembled matrices are often symmetric, exactly or up to rounding. Then the stencil is mirrored:
// a product takes an entry below the diagonal from its twin above, which an earlier row has brought
// into cache. Unless all twins are equal, it restores the entry's bits from one byte, the steps from
// one float to the other. The lower diagonals keep their storage, for values that a refresh may bring.
type stencil[T num.Number] struct {
	rows, cols int
	offsets    []int // column − row, ascending
	lower      int   // the number of negative offsets
	stride     int
	values     []T    // row i of diagonal d is at d·stride + i
	twinned    bool   // every lower diagonal has a twin
	room       []int8 // for the steps: one for each real part below the diagonal
	steps      []int8 // room, if they are in use
	mirrored   int    // lower or 0
	diagonals  []simd.Diagonal
}

// stencilOffsets returns the diagonals that hold most rows of a, or nil if a sample of its rows
// shows that a stencil would not pay.
func stencilOffsets[T num.Number](a *CSR[T]) []int {
	if a.Rows < 4*simd.Strip[T]() {
		return nil
	}
	var (
		sample  [sampleRows]int
		seen    []int
		sharing int
	)
	for k := range sample {
		// Multiples of the golden ratio fall in step with no grid.
		i := 1 + int(uint64(uint32(k+1)*0x9e3779b9)*uint64(a.Rows-1)>>32)
		sample[k] = i
		row := columnsOf(a, i)
		for _, j := range row[:min(len(row), maxDiagonals)] {
			seen = append(seen, int(j)-i)
		}
		if len(row) > 1 && slices.Equal(row, columnsOf(a, i-1)) {
			sharing++
		}
	}
	const minCount = sampleRows / 8
	var offsets []int
	slices.Sort(seen)
	for k := 0; k+minCount <= len(seen); k++ {
		if seen[k] == seen[k+minCount-1] && (k == 0 || seen[k] != seen[k-1]) {
			offsets = append(offsets, seen[k])
		}
	}
	misfits := 0
	for _, i := range sample {
		if !onDiagonals(columnsOf(a, i), i, offsets) {
			misfits++
		}
	}
	// Padding may cost about what the indices of slices would. Rows that share them need few, so
	// there it takes a mirror to repay it, and that saves time only beyond the cache.
	maxFill := 1.5
	if sharing > sampleRows/3 && (sliceBytes(a.Values) < beyondCache || !nearlySymmetric(a, sample[:])) {
		maxFill = 1.1
	}
	fill := float64(len(offsets)) * float64(a.Rows) / float64(a.RowStart[a.Rows])
	if misfits > sampleRows/8 || len(offsets) > maxDiagonals || fill > maxFill {
		return nil
	}
	return offsets
}

// nearlySymmetric reports whether each entry in the rows is within a byte's steps of its twin.
func nearlySymmetric[T num.Number](a *CSR[T], rows []int) bool {
	var steps [2]int8
	for _, i := range rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1] && int(a.ColIndex[k]) < i; k++ {
			j := int(a.ColIndex[k])
			at, found := slices.BinarySearch(columnsOf(a, j), int32(i))
			if !found || !stepsBetween(steps[:], a.Values[int(a.RowStart[j])+at:], a.Values[k:k+1]) {
				return false
			}
		}
	}
	return true
}

func columnsOf[T num.Number](a *CSR[T], i int) []int32 {
	return a.ColIndex[a.RowStart[i]:a.RowStart[i+1]]
}

func onDiagonals(columns []int32, i int, offsets []int) bool {
	d := 0
	for _, j := range columns {
		for d < len(offsets) && offsets[d] < int(j)-i {
			d++
		}
		if d == len(offsets) || offsets[d] != int(j)-i {
			return false
		}
	}
	return true
}

// newStencil packs the given diagonals of a. A row with an entry elsewhere is loose.
func newStencil[T num.Number](pool *par.Pool, a *CSR[T], offsets []int) (*stencil[T], [][]rowSpan) {
	s := &stencil[T]{rows: a.Rows, cols: a.Cols, offsets: offsets, diagonals: make([]simd.Diagonal, len(offsets))}
	s.lower, _ = slices.BinarySearch(offsets, 0)
	// An odd number of strips spreads the diagonals over the sets of the cache.
	s.stride = ((a.Rows+simd.Strip[T]()-1)/simd.Strip[T]() | 1) * simd.Strip[T]()
	s.values = makeStream[T](len(offsets) * s.stride)
	s.twinned = !slices.ContainsFunc(offsets[:s.lower], func(offset int) bool { return s.twin(offset) < 0 })
	if s.twinned && sliceBytes(s.values) >= stepBytes {
		s.allowSteps()
	}
	loose := make([][]rowSpan, tileCount(a.Rows))
	pool.For(len(loose), func(_, tile int) {
		s.fillTile(a, tile, func(i int) { loose[tile] = addSpan(loose[tile], i, i+1) })
	})
	s.mirror(pool)
	return s, loose
}

func (s *stencil[T]) allowSteps() { s.room = makeStream[int8](s.lower * s.stride * realParts[T]()) }

func (s *stencil[T]) twin(offset int) int { return slices.Index(s.offsets, -offset) }

func (s *stencil[T]) Refresh(pool *par.Pool, a *CSR[T]) {
	pool.For(tileCount(s.rows), func(_, tile int) { s.fillTile(a, tile, func(int) {}) })
	s.mirror(pool)
}

// fillTile copies the entries that lie on the diagonals, and calls misfit with the place in the
// tile of each row that has others.
func (s *stencil[T]) fillTile(a *CSR[T], tile int, misfit func(i int)) {
	starts, offsets, stride := tileStarts(a, tile), s.offsets, s.stride
	for r := range len(starts) - 1 {
		i, d, fits := tile*tileRows+r, 0, true
		values, row := a.Values[starts[r]:starts[r+1]], s.values[i:]
		for k, j := range a.ColIndex[starts[r]:starts[r+1]] {
			for d < len(offsets) && offsets[d] < int(j)-i {
				d++
			}
			if d < len(offsets) && offsets[d] == int(j)-i {
				row[d*stride] = values[k]
				d++
			} else {
				fits = false
			}
		}
		if !fits {
			misfit(r)
		}
	}
}

// mirror points the lower diagonals at their twins if the values allow it, else at their own storage.
func (s *stencil[T]) mirror(pool *par.Pool) {
	equal := func(_ int, from, to []T) bool { return bytes.Equal(num.Cast[byte](from[:len(to)]), num.Cast[byte](to)) }
	stepped := func(at int, from, to []T) bool { return stepsBetween(s.room[at*realParts[T]():], from, to) }
	switch {
	case s.twinned && s.allTwins(pool, equal):
		s.mirrored, s.steps = s.lower, nil
	case s.room != nil && s.allTwins(pool, stepped):
		s.mirrored, s.steps = s.lower, s.room
	default:
		s.mirrored, s.steps = 0, nil
	}
	for d, offset := range s.offsets {
		s.diagonals[d] = simd.Diagonal{Column: offset, Values: d * s.stride, Steps: d * s.stride * realParts[T]()}
		if d < s.mirrored {
			s.diagonals[d].Values = s.twin(offset)*s.stride + offset
		}
	}
}

// allTwins reports whether every stretch of the lower diagonals, at a place in values, fits its twin.
func (s *stencil[T]) allTwins(pool *par.Pool, fits func(at int, twin, stretch []T) bool) bool {
	var misfit atomic.Bool
	pool.Ranges(s.rows, 8*tileRows, func(lo, hi int) {
		for d, offset := range s.offsets[:s.lower] {
			first, end := max(lo, -offset), min(hi, s.cols-offset)
			at := d*s.stride + first
			if first < end && !misfit.Load() && !fits(at, s.values[s.twin(offset)*s.stride+offset+first:], s.values[at:][:end-first]) {
				misfit.Store(true)
			}
		}
	})
	return !misfit.Load()
}

// stepsBetween fills steps, and reports whether every one fits.
func stepsBetween[T num.Number](steps []int8, from, to []T) bool {
	if num.KindOf[T]().IsSingle() {
		return subtractBits(steps, num.Cast[int32](from), num.Cast[int32](to))
	}
	return subtractBits(steps, num.Cast[int64](from), num.Cast[int64](to))
}

func subtractBits[Bits int32 | int64](steps []int8, from, to []Bits) (fit bool) {
	var lost Bits
	steps, from = steps[:len(to)], from[:len(to)]
	for i, bits := range to {
		step := bits - from[i]
		steps[i] = int8(step)
		lost |= step - Bits(int8(step))
	}
	return lost == 0
}

// MulTile cuts the tile where a diagonal enters or leaves the matrix, so that no load leaves x.
func (s *stencil[T]) MulTile(dst []T, a *CSR[T], x []T, tile int) (nan bool) {
	strip := simd.Strip[T]()
	for lo := tile * tileRows; len(dst) > 0; {
		first, end, n := 0, len(s.offsets), len(dst)
		for ; first < end && lo+s.offsets[first] < 0; first++ {
			n = min(n, -s.offsets[first]-lo)
		}
		for end > first && lo+s.offsets[end-1] >= s.cols {
			end--
		}
		if end > first {
			n = min(n, s.cols-s.offsets[end-1]-lo)
		}
		if n < strip {
			MulRows(dst[:n], a, x, lo)
		} else {
			nan = s.mulStrips(dst[:n&^(strip-1)], x, lo, first, end) || nan
			if n&(strip-1) != 0 { // the last strip overlaps the one before
				nan = s.mulStrips(dst[n-strip:n], x, lo+n-strip, first, end) || nan
			}
		}
		dst, lo = dst[n:], lo+n
	}
	return nan
}

// mulStrips multiplies whole strips of the diagonals first ≤ d < end. Each pass takes its share of
// the mirrored ones, which come from cache, and of the others, which keep the memory busy.
func (s *stencil[T]) mulStrips(dst, x []T, lo, first, end int) (nan bool) {
	split := min(max(first, s.mirrored), end)
	mirrored, stored := s.diagonals[first:split], s.diagonals[split:end]
	passes := max(1, (len(stored)+passDiagonals-1)/passDiagonals)
	for left := passes; left > 0; left-- {
		m, k := len(mirrored)/left, (len(stored)+left-1)/left
		nan = simd.StencilProducts(dst, left < passes, lo, mirrored[:m], stored[:k], s.values, s.steps, x)
		mirrored, stored = mirrored[m:], stored[k:]
	}
	return nan
}

func (s *stencil[T]) Bytes() int {
	return sliceBytes(s.values) + sliceBytes(s.room) + sliceBytes(s.offsets) + sliceBytes(s.diagonals)
}

func (s *stencil[T]) Traffic() int {
	return s.rows * ((len(s.offsets)-s.mirrored)*num.KindOf[T]().Size() + len(s.steps)/s.stride)
}

func realParts[T num.Number]() int {
	if num.KindOf[T]().IsComplex() {
		return 2
	}
	return 1
}
