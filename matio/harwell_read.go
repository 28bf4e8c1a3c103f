package matio

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// maxPatternElement limits the variables of an element that has no values, whose entries take no bytes in the file.
const maxPatternElement = 1024

// A harwellFile is read from start to end.
type harwellFile[T num.Number] struct {
	*cards
	*harwellHeader
	index []int32
}

func statHarwell(src *source) (Info, error) {
	h, err := readHarwellHeader(&cards{Reader: src.Reader})
	if err != nil {
		return Info{}, err
	}
	return h.info(), nil
}

// readHarwell reads the whole matrix.
func readHarwell[T num.Number](pool *par.Pool, src *source, asVector bool) (f *harwellFile[T], o object[T], err error) {
	f = &harwellFile[T]{cards: &cards{Reader: src.Reader}}
	if f.harwellHeader, err = readHarwellHeader(f.cards); err != nil {
		return nil, o, err
	}
	if err := checkRequest[T](f.info(), asVector, f.sizeLine); err != nil {
		return nil, o, err
	}
	var start []int32
	if start, f.index, err = f.readLists(f.lists, f.harwellHeader.indices); err != nil {
		return nil, o, err
	}
	list, err := f.readEntries(start)
	if err != nil {
		return nil, o, err
	}
	if f.symmetry != general {
		if list.countTriangles(); list.below > 0 && list.above > 0 && !f.elemental {
			if i, j, found := findOpposites(sparse.Assemble(pool, f.rows, f.cols, list.row, list.col, list.values)); found {
				return nil, o, refuse(ErrAmbiguous, f.sizeLine, "a %s file holds one triangle, but this one has both (%d, %d) and (%d, %d): "+
					"if it lists the whole matrix, make U the second letter of its type", f.symmetry, i+1, j+1, j+1, i+1)
			}
		}
		if err := checkSize(int64(f.rows), int64(f.cols), int64(len(list.row)+list.below+list.above), f.sizeLine); err != nil {
			return nil, o, err
		}
		list.mirror(f.symmetry)
	}
	o.CSR, o.length = sparse.Assemble(pool, f.rows, f.cols, list.row, list.col, list.values), f.info().length(asVector)
	for k := 0; k < len(o.Values) && f.elemental && f.field == patternField; k++ {
		o.Values[k] = 1
	}
	return f, o, nil
}

// readLists reads the starts of some lists of rows, and then the lists.
func (f *harwellFile[T]) readLists(lists, indices int) (start, index []int32, err error) {
	if start, err = f.cards.indices(f.pointers, lists+1, indices+1, "pointers"); err != nil {
		return nil, nil, err
	}
	if start[0] != 0 || int(start[lists]) != indices || !slices.IsSorted(start) {
		return nil, nil, refuse(ErrMalformed, f.line, "the pointers that end here do not ascend from 1 to %d", indices+1)
	}
	index, err = f.cards.indices(f.harwellHeader.index, indices, f.rows, "row indices")
	return start, index, err
}

func (f *harwellFile[T]) readEntries(start []int32) (list *entryList[T], err error) {
	count := len(f.index)
	if f.elemental {
		if count, err = f.countElementEntries(start); err != nil {
			return nil, err
		}
	}
	list = new(entryList[T])
	if f.field == patternField {
		list.values = slices.Repeat([]T{1}, count)
	} else if list.values, err = f.readValues(f.values, count, count, "values"); err != nil {
		return nil, err
	}
	add := func(rows []int32, j int32) {
		for _, i := range rows {
			list.row, list.col = append(list.row, i), append(list.col, j)
		}
	}
	for k := range int32(f.lists) {
		rows := f.index[start[k]:start[k+1]]
		if !f.elemental {
			add(rows, k)
			continue
		}
		for c, j := range rows {
			add(rows[f.firstInColumn(c):], j)
		}
	}
	return list, nil
}

// firstInColumn returns the first row that is stored in column c of an element.
func (f *harwellFile[T]) firstInColumn(c int) int {
	switch f.symmetry {
	case general:
		return 0
	case skew:
		return c + 1
	}
	return c
}

func (f *harwellFile[T]) countElementEntries(start []int32) (count int, err error) {
	for k := range f.lists {
		n := int(start[k+1] - start[k])
		if f.field == patternField && n > maxPatternElement {
			return 0, refuse(ErrTooLarge, f.sizeLine, "element %d has %d variables; the limit in a pattern is %d", k+1, n, maxPatternElement)
		}
		for c := range n {
			count += n - f.firstInColumn(c)
		}
	}
	return count, checkSize(int64(f.rows), int64(f.cols), int64(count), f.sizeLine)
}

// readValues reads count values, and returns the first of them.
func (f *harwellFile[T]) readValues(format fortranFormat, count, first int, what string) (values []T, err error) {
	var value [2]float64
	parts, at := 1, 0
	if f.field == complexField {
		parts = 2
	}
	err = f.each(format, parts*count, what, func(field string) (err error) {
		if value[at], err = format.number(field, f.line); err == nil && num.KindOf[T]().IsSingle() && overflowsSingle(value[at]) {
			return refuse(ErrScalarType, f.line, "%s overflows %s", quote(field), num.KindOf[T]())
		}
		if at = (at + 1) % parts; at == 0 && len(values) < first {
			values = append(values, num.Narrow[T](complex(value[0], value[1])))
		}
		return err
	})
	return values, err
}

// readVectors reads the shares of the first right-hand side and of its guess.
func (f *harwellFile[T]) readVectors(keep share) (b, x0 []T, err error) {
	const what = "right-hand sides"
	if f.rightHandSides == 0 {
		return nil, nil, nil
	}
	rows, first, count := f.index, len(f.index), f.rightHandSides*len(f.index) // as for elements
	switch {
	case !f.sparse:
		first, count = f.rows, f.rightHandSides*f.rows
	case !f.elemental:
		var start []int32
		if start, rows, err = f.readLists(f.rightHandSides, f.sparseEntries); err != nil {
			return nil, nil, err
		}
		first, count = int(start[1]), f.sparseEntries
	}
	if b, err = f.readValues(f.vectors, count, first, what); err == nil && f.sparse {
		terms := b
		b = make([]T, f.rows)
		for k, term := range terms {
			b[rows[k]] += term
		}
	}
	if err == nil && f.guess {
		x0, err = f.readValues(f.vectors, f.cols, f.cols, "guesses")
	}
	if err != nil {
		return nil, nil, err
	}
	own := func(v []T) []T {
		lo, hi := keep(len(v))
		return append([]T{}, v[lo:hi]...)
	}
	if f.guess {
		x0 = own(x0)
	}
	return own(b), x0, nil
}
