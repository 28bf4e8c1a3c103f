package matio

import (
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// chunkSize is how many bytes of a file a worker handles at a time, in its cache.
const chunkSize = 256 << 10

func statMarket(src *source) (Info, error) {
	h, err := readMarketHeader(src.Reader)
	if err == nil && !h.counted {
		_, err = readEntries[float64](nil, src, h, 0, 0)
	}
	if err != nil {
		return Info{}, err
	}
	return h.info(), nil
}

func readMarket[T num.Number](pool *par.Pool, src *source, keep share, asVector bool) (o object[T], err error) {
	h, err := readMarketHeader(src.Reader)
	if err != nil {
		return o, err
	}
	if err := checkRequest[T](h.info(), asVector, h.bannerLine); err != nil {
		return o, err
	}
	lo, hi := 0, math.MaxInt32 // a dense matrix and a sparse vector are kept whole
	switch {
	case asVector && !h.counted:
		lo, hi = keep(hi)
	case asVector == (h.storage == array) && h.rows > 1 || asVector && h.storage == array && h.cols > 1:
		lo, hi = keep(h.info().length(asVector))
	}
	list, err := readEntries[T](pool, src, h, lo, hi)
	if err == nil && h.storage == coordinate {
		err = applySymmetry(pool, h, list)
	}
	switch {
	case err != nil:
		return o, err
	case h.storage == array:
		o = unpackArray(h, list.values)
	default:
		if hi = min(hi, h.rows); hi-lo < h.rows {
			list.keepRows(lo, hi, false)
			for k := range list.row {
				list.row[k] -= int32(lo)
			}
		}
		o.CSR = sparse.Assemble(pool, hi-lo, h.cols, list.row, list.col, list.values)
	}
	o.length = h.info().length(asVector)
	return o, nil
}

// unpackArray takes values by columns: all of them, or the lower triangle.
func unpackArray[T num.Number](h *marketHeader, values []T) object[T] {
	o := object[T]{CSR: sparse.CSR[T]{Rows: h.rows, Cols: h.cols, Values: values}, rowStride: 1, colStride: h.rows}
	if !h.mirrored() {
		return o
	}
	n := h.rows
	o.Values = make([]T, n*n)
	for j := range n {
		for i := j; i < n; i++ {
			if i > j || h.symmetry != skew {
				o.Values[j+i*n] = mirrorValue(h.symmetry, values[0])
				o.Values[i+j*n], values = values[0], values[1:]
			}
		}
	}
	return o
}

func applySymmetry[T num.Number](pool *par.Pool, h *marketHeader, list *entryList[T]) error {
	if h.symmetry == general || h.rows != h.cols {
		return nil
	}
	below, above := list.below, list.above
	if !h.mirrored() {
		if (below == 0) == (above == 0) {
			return nil
		}
		return refuse(ErrAmbiguous, h.bannerLine, `no banner gives the symmetry, and all entries lie in one triangle: begin the file with "%s" or "%s"`,
			h.banner(symmetric), h.banner(general))
	}
	total := h.entries + below + above
	if err := checkSize(int64(h.rows), int64(h.cols), int64(total), h.sizeLine); err != nil {
		return err
	}
	if below > 0 && above > 0 {
		if i, j, found := findOpposites(sparse.Assemble(pool, h.rows, h.cols, list.row, list.col, list.values)); found {
			return refuse(ErrAmbiguous, h.bannerLine, `a %s file holds one triangle, but this one has both (%d, %d) and (%d, %d): if it lists the whole matrix, begin it with "%s"`,
				h.symmetry, i+1, j+1, j+1, i+1, h.banner(general))
		}
	}
	list.reserve(min(total, 2*len(list.values)), true)
	list.mirror(h.symmetry)
	return nil
}

// findOpposites looks for an entry off the diagonal whose transpose is stored too.
func findOpposites[T num.Number](a sparse.CSR[T]) (i, j int32, found bool) {
	for i := range int32(a.Rows) {
		for _, j := range a.ColIndex[a.RowStart[i]:a.RowStart[i+1]] {
			if _, stored := slices.BinarySearch(a.ColIndex[a.RowStart[j]:a.RowStart[j+1]], i); stored && i != j {
				return i, j, true
			}
		}
	}
	return 0, 0, false
}

// An entryReader lets workers take turns to read a chunk, parse side by side, and take turns again,
// in the same order, to add what they parsed. So the first fault in the file is the one reported.
type entryReader[T num.Number] struct {
	header *marketHeader
	limit  int
	lo, hi int // the rows to keep, or an array's values
	done   atomic.Bool

	reading  sync.Mutex // guards src, header.pending and lastTurn
	src      *source
	lastTurn chan struct{} // closed once the latest chunk is added

	all   entryList[T] // with found and err, belongs to the worker whose turn it is
	found int
	err   error
}

// readEntries reads the rest of the file. For a plain column it completes the header.
func readEntries[T num.Number](pool *par.Pool, src *source, h *marketHeader, lo, hi int) (*entryList[T], error) {
	r := &entryReader[T]{header: h, limit: h.entries, lo: lo, hi: hi, src: src, lastTurn: make(chan struct{})}
	close(r.lastTurn)
	if !h.counted {
		r.limit = math.MaxInt32
	}
	expected := 0
	if src.whole != nil && hi-lo >= h.rows {
		shortestLine := int64(2 * (h.indices() + h.parts()))
		expected = int(min(int64(h.entries), src.whole.Size()/shortestLine))
		if h.storage == coordinate && h.mirrored() {
			expected *= 2
		}
	}
	r.all.reserve(expected, h.storage == coordinate)
	r.all.lines = h.lines
	pool.For(pool.Workers(), func(_, _ int) { r.work() })
	if found := r.found; !h.counted {
		h.rows, h.entries = found, found
	} else if r.err == nil && found < h.entries {
		r.err = refuse(ErrMalformed, r.all.lines, "entries missing: the file ends after %d of the %d that line %d announces", found, h.entries, h.sizeLine)
	}
	return &r.all, h.explain(r.err)
}

func (r *entryReader[T]) work() {
	var (
		text []byte
		part entryList[T]
	)
	for {
		r.reading.Lock()
		if r.done.Load() {
			r.reading.Unlock()
			return
		}
		var readErr error
		text, readErr = r.nextChunk(text[:0])
		previous, turn := r.lastTurn, make(chan struct{})
		r.lastTurn = turn
		r.reading.Unlock()

		err := readErr
		if err == nil {
			err = part.parse(r.header, text, r.limit)
		}
		if r.header.symmetry != general {
			part.countTriangles()
		}
		<-previous
		if room := r.limit - r.found; readErr == nil && len(part.values) > room {
			err = part.parse(r.header, text, room) // to find the line of the first entry too many
		}
		r.add(&part, err)
		close(turn)
	}
}

// nextChunk appends whole lines to text.
func (r *entryReader[T]) nextChunk(text []byte) (_ []byte, err error) {
	text = slices.Grow(append(text, r.header.pending...), chunkSize+chunkSize/64)
	r.header.pending = nil
	for n := 0; err == nil && len(text) < chunkSize; text = text[:len(text)+n] {
		n, err = r.src.Read(text[len(text):chunkSize])
	}
	if err == nil {
		text, err = finishLine(r.src.Reader, text)
	} else if !errors.Is(err, io.EOF) {
		err = readFailure(err, countLines(text)+1)
	}
	if err != nil {
		r.done.Store(true)
	}
	if !errors.Is(err, io.EOF) {
		return text, err
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return text, nil
}

func (r *entryReader[T]) add(part *entryList[T], err error) {
	all := &r.all
	if r.err != nil {
		return
	}
	if err != nil {
		r.err = amend(err, func(e *FileError) { e.Line += all.lines })
		r.done.Store(true)
		return
	}
	first := r.found
	r.found += len(part.values)
	if h := r.header; h.storage == array {
		part = &entryList[T]{values: part.values[min(max(r.lo, first), r.found)-first : max(min(r.hi, r.found), first)-first], lines: part.lines}
	} else if r.hi-r.lo < h.rows {
		part.keepRows(r.lo, r.hi, h.mirrored())
	}
	if needed := len(all.values) + len(part.values); needed > cap(all.values) {
		all.reserve(min(2*needed, r.limit), r.header.storage == coordinate)
	}
	all.row, all.col = append(all.row, part.row...), append(all.col, part.col...)
	all.values = append(all.values, part.values...)
	all.lines, all.below, all.above = all.lines+part.lines, all.below+part.below, all.above+part.above
}
