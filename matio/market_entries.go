package matio

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// entryList holds consecutive entries of a Matrix Market file. An array has no indices.
type entryList[T num.Number] struct {
	row, col []int32
	values   []T
	lines    int // with comments and blank lines
	// The entries under and over the diagonal, with those that have been dropped.
	below, above int
}

// parse replaces the list with the entries of text, which is whole lines. It refuses more than
// limit entries. Errors count lines from 1 at the start of text.
func (l *entryList[T]) parse(h *marketHeader, text []byte, limit int) error {
	*l = entryList[T]{row: l.row[:0], col: l.col[:0], values: l.values[:0]}
	indices, parts, single := h.indices(), h.parts(), num.KindOf[T]().IsSingle()
	bounds, decimals := [2]int{h.rows, h.cols}, newDecimalScanner()
	for at := 0; at < len(text); at++ {
		l.lines++
		start := at
		if at = skipBlanks(text, at); text[at] == '\n' || isComment(text[at]) {
			at += bytes.IndexByte(text[at:], '\n')
			continue
		}
		index, value, ok := [2]int{1, 1}, [2]float64{1, 0}, true
		for k := 0; k < indices && ok; k++ {
			index[k], at = decimals.index(text, at)
			ok = 1 <= index[k] && index[k] <= bounds[k]
			at = skipBlanks(text, at)
		}
		for k := 0; k < parts && ok; k++ {
			value[k], at, ok = decimals.scan(text, at)
			ok = ok && (!single || !overflowsSingle(value[k]))
			at = skipBlanks(text, at)
		}
		if !ok || text[at] != '\n' && !isComment(text[at]) {
			line, _, _ := bytes.Cut(text[start:], []byte{'\n'})
			return diagnoseEntry(h, string(line), l.lines, num.KindOf[T]())
		}
		if len(l.values) == limit {
			return refuse(ErrMalformed, l.lines, "more entries than the %d that line %d announces", h.entries, h.sizeLine)
		}
		if text[at] != '\n' {
			at += bytes.IndexByte(text[at:], '\n')
		}
		if indices > 0 {
			l.row, l.col = append(l.row, int32(index[0]-1)), append(l.col, int32(index[1]-1))
		}
		l.values = append(l.values, num.Narrow[T](complex(value[0], value[1])))
	}
	return nil
}

// diagnoseEntry says what is wrong with a line that parse could not read.
func diagnoseEntry(h *marketHeader, text string, line int, kind num.Kind) error {
	names := []string{"row", "column"}[:h.indices():h.indices()]
	names = append(names, [][]string{nil, {"value"}, {"real", "imaginary"}}[h.parts()]...)
	found, decimals := words(text), newDecimalScanner()
	for k := 0; k < len(names) && len(found) == len(names); k++ {
		word := []byte(found[k] + "\n")
		x, ok := parseNumber(word[:len(word)-1])
		switch {
		case k < h.indices():
			bound := [2]int{h.rows, h.cols}[k]
			if _, err := strconv.Atoi(found[k]); err == nil && (x < 1 || x > float64(bound)) {
				return refuse(ErrMalformed, line, "%s %s is outside 1 to %d", names[k], found[k], bound)
			}
			if index, _ := decimals.index(word, 0); index < 1 || index > bound {
				return refuse(ErrMalformed, line, "%s is not a %s from 1 to %d%s", quote(found[k]), names[k], bound, separatorHint(found[k]))
			}
		case !ok:
			cause, reason := describeBadNumber(found[k])
			return refuse(cause, line, "%s", reason)
		case kind.IsSingle() && overflowsSingle(x):
			return refuse(ErrScalarType, line, "%s overflows %s", quote(found[k]), kind)
		}
	}
	return refuse(ErrMalformed, line, `the entry is %s, not "%s"%s`, quote(text), strings.Join(names, " "), separatorHint(text))
}

// mirrorValue returns the entry that a symmetry puts opposite v.
func mirrorValue[T num.Number](s symmetry, v T) T {
	switch s {
	case skew:
		return -v
	case hermitian:
		return num.Conj(v)
	}
	return v
}

func (l *entryList[T]) countTriangles() {
	for k, i := range l.row {
		if j := l.col[k]; i > j {
			l.below++
		} else if i < j {
			l.above++
		}
	}
}

// keepRows drops the entries that are not in those rows, nor their mirror images if these count.
func (l *entryList[T]) keepRows(lo, hi int, mirrored bool) {
	kept, within := 0, func(i int32) bool { return lo <= int(i) && int(i) < hi }
	for k, i := range l.row {
		if j := l.col[k]; within(i) || mirrored && within(j) {
			l.row[kept], l.col[kept], l.values[kept] = i, j, l.values[k]
			kept++
		}
	}
	l.row, l.col, l.values = l.row[:kept], l.col[:kept], l.values[:kept]
}

// reserve makes room for n entries in all.
func (l *entryList[T]) reserve(n int, indexed bool) {
	if n <= cap(l.values) && l.values != nil {
		return
	}
	l.values = append(sparse.MakeLarge[T](n)[:0], l.values...)
	if indexed {
		l.row, l.col = append(sparse.MakeLarge[int32](n)[:0], l.row...), append(sparse.MakeLarge[int32](n)[:0], l.col...)
	}
}

// mirror appends the entries that a symmetry implies.
func (l *entryList[T]) mirror(s symmetry) {
	for k, i := range l.row {
		if j := l.col[k]; i != j {
			l.row, l.col, l.values = append(l.row, j), append(l.col, i), append(l.values, mirrorValue(s, l.values[k]))
		}
	}
}
