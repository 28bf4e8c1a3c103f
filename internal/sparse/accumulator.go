package sparse

import (
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
)

const (
	insertedColumns = 16      // up to here a row is sorted by insertion, and a longer one through a bitmap
	entriesPerSlab  = 1 << 20 // enough for huge pages
)

// An accumulator is one worker's memory for forming rows whose terms come in any order.
type accumulator[T num.Number] struct {
	// By column. All are zero between rows.
	sums   []T
	seen   []uint8
	bitmap []uint64

	found  []int32 // the row's columns in the order met; it has room for all
	words  []int32
	sorter rowSorter[T]
	out    piece[T] // the rows of the current task; its capacity is the rest of a slab
	slab   int      // the size of the last slab
	_      [64]byte
}

// A piece is the entries of some consecutive rows.
type piece[T num.Number] struct {
	columns []int32
	values  []T

	columnSlab, valueSlab *slab
}

// A slab is the memory of some pieces, which is discarded when the last of them has been joined.
type slab struct {
	memory []byte
	pieces atomic.Int32
}

// at returns the address of s[i] with no check of i, which would double the time of the inner loops.
func at[E any, I int | int32](s *E, i I) *E {
	return (*E)(unsafe.Add(unsafe.Pointer(s), int(i)*int(unsafe.Sizeof(*s))))
}

// isWide reports whether arrays over the columns would be out of proportion to an input of that size.
func isWide(cols, size int) bool { return cols > 1<<16+size }

func (w *accumulator[T]) cover(cols int) {
	if len(w.sums) <= cols {
		w.sums, w.seen, w.found, w.bitmap = make([]T, cols+1), make([]uint8, cols+1), make([]int32, cols+1), make([]uint64, cols/64+1)
	}
}

// extend adds n entries to the task's rows, for the caller to set.
func (w *accumulator[T]) extend(n int) (columns []int32, values []T) {
	used := len(w.out.columns)
	if used+n > cap(w.out.columns) {
		w.slab = max(2*(used+n), min(4*w.slab, entriesPerSlab))
		columns, values := MakeLarge[int32](w.slab), MakeLarge[T](w.slab)
		w.out = piece[T]{append(columns[:0], w.out.columns...), append(values[:0], w.out.values...),
			&slab{memory: num.Cast[byte](columns)}, &slab{memory: num.Cast[byte](values)}}
	}
	w.out.columns, w.out.values = w.out.columns[:used+n], w.out.values[:used+n]
	return w.out.columns[used:], w.out.values[used:]
}

// emit ends a row in which n columns have been found.
func (w *accumulator[T]) emit(n int32) {
	columns, values := w.extend(int(n))
	if n <= insertedColumns {
		insertInto(columns, w.found[:n])
	} else {
		w.sortThroughBitmap(columns)
	}
	w.collect(columns, values)
}

// collect moves the sums in some columns to values.
func (w *accumulator[T]) collect(columns []int32, values []T) {
	sums, seen, values := &w.sums[0], &w.seen[0], values[:len(columns)]
	for k, j := range columns {
		values[k], *at(sums, j), *at(seen, j) = *at(sums, j), 0, 0
	}
}

// sortThroughBitmap puts the columns that were found in order. They come in clusters, so they touch
// few words of a bitmap, and only those need comparing.
func (w *accumulator[T]) sortThroughBitmap(sorted []int32) {
	bitmap, words := w.bitmap, w.words[:0]
	for _, j := range w.found[:len(sorted)] {
		old := bitmap[j>>6]
		if bitmap[j>>6] = old | 1<<(j&63); old == 0 {
			words = append(words, j>>6)
		}
	}
	if w.words = words; len(words) <= insertionLimit {
		insertInto(words, words)
	} else {
		slices.Sort(words)
	}
	n := 0
	for _, word := range words {
		for rest := bitmap[word]; rest != 0; rest &= rest - 1 {
			sorted[n] = word<<6 + int32(bits.TrailingZeros64(rest))
			n++
		}
		bitmap[word] = 0
	}
}

// insertInto sorts keys into sorted, which may be the same slice.
func insertInto(sorted, keys []int32) {
	sorted = sorted[:len(keys)]
	for k, key := range keys {
		for ; k > 0 && sorted[k-1] > key; k-- {
			sorted[k] = sorted[k-1]
		}
		sorted[k] = key
	}
}

// Accumulators is the workers' memory for products, kept from one to the next. The zero value is ready for use.
type Accumulators[T num.Number] struct {
	workers []accumulator[T]
	lines   []T // a few columns of a block, stored by rows
}

// eachRange shares out rows in that many tasks, balanced by the weights whose running sum is in weightStart.
func (s *Accumulators[T]) eachRange(pool *par.Pool, weightStart []int32, tasks int, body func(w *accumulator[T], task, lo, hi int)) {
	if len(s.workers) < pool.Workers() {
		s.workers = make([]accumulator[T], pool.Workers())
	}
	pool.For(tasks, func(worker, task int) {
		body(&s.workers[worker], task, splitRows(weightStart, task, tasks), splitRows(weightStart, task+1, tasks))
	})
}

// Entries are those of a matrix, in pieces. Forming them once and joining the pieces is quicker
// than a first pass to count them.
type Entries[T num.Number] []piece[T]

// form has row add each row to its accumulator's output, and sets lengths[i] to how long that was.
func (s *Accumulators[T]) form(pool *par.Pool, lengths, weightStart []int32, tasks int, row func(w *accumulator[T], i int)) Entries[T] {
	entries := make(Entries[T], tasks)
	s.eachRange(pool, weightStart, tasks, func(w *accumulator[T], task, lo, hi int) {
		for i := lo; i < hi; i++ {
			before := len(w.out.columns)
			row(w, i)
			lengths[i] = int32(len(w.out.columns) - before)
		}
		used := len(w.out.columns)
		entries[task] = w.out
		if w.out.columns, w.out.values = w.out.columns[used:], w.out.values[used:]; w.out.columnSlab != nil {
			w.out.columnSlab.pieces.Add(1)
			w.out.valueSlab.pieces.Add(1)
		}
	})
	for i := range s.workers {
		s.workers[i].out, s.workers[i].slab = piece[T]{}, 0
	}
	return entries
}

// JoinColumns moves the entries' columns to a matrix's array.
func (e Entries[T]) JoinColumns(pool *par.Pool, colIndex []int32) {
	e.join(pool, func(p piece[T], first int32) *slab {
		copy(colIndex[first:], p.columns)
		return p.columnSlab
	})
}

// JoinValues is [Entries.JoinColumns] for the values.
func (e Entries[T]) JoinValues(pool *par.Pool, values []T) {
	e.join(pool, func(p piece[T], first int32) *slab {
		copy(values[first:], p.values)
		return p.valueSlab
	})
}

func (e Entries[T]) join(pool *par.Pool, move func(p piece[T], first int32) *slab) {
	first := make([]int32, len(e)+1)
	for k, p := range e {
		first[k] = int32(len(p.columns))
	}
	large := Scan(first)*(4+num.KindOf[T]().Size()) > WorthDiscarding/3 // a product is about that part of a set-up
	pool.For(len(e), func(_, k int) {
		if s := move(e[k], first[k]); large && s != nil && s.pieces.Add(-1) == 0 {
			Discard(s.memory)
		}
	})
}
