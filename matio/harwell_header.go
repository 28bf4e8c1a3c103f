package matio

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	// A file is known by its line with the type and the sizes, and the start of that with the formats.
	harwellType    = regexp.MustCompile(`(?i)^[ \t]*([rcpiq][suhzr][ae])[ \t]+(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t\d]*\r?\n`)
	harwellPattern = regexp.MustCompile(`(?m)` + harwellType.String() + `\s*\(`)
	formatPattern  = regexp.MustCompile(`\((?:[^()]|\([^()]*\))*\)`)
	vectorsPattern = regexp.MustCompile(`(?i)^\s*([fm])([gn ]?)([xn ]?)\s*(\d{1,9})(?:\s+(\d{1,9}))?\s*$`)
)

// harwellHeaderBytes is more than the header's lines take.
const harwellHeaderBytes = 1024

// A harwellHeader is the first lines of a Harwell-Boeing or Rutherford-Boeing file.
type harwellHeader struct {
	field     field
	symmetry  symmetry
	elemental bool
	// lists is the number of columns or elements, and indices the number in all of them.
	rows, cols, lists, indices int
	sizeLine                   int

	pointers, index, values, vectors fortranFormat

	rightHandSides, sparseEntries int
	sparse, guess, solution       bool
}

func (h *harwellHeader) info() Info {
	has := h.rightHandSides > 0
	return Info{Format: HarwellBoeing, Rows: h.rows, Cols: h.cols, Complex: h.field == complexField,
		HasB: has, HasX0: has && h.guess, HasMore: has && h.solution || h.rightHandSides > 1}
}

func readHarwellHeader(c *cards) (*harwellHeader, error) {
	var counts, sizes []string
	for sizes == nil {
		line, err := c.next("header")
		if err != nil {
			return nil, err
		}
		if sizes = harwellType.FindStringSubmatch(line); sizes == nil {
			counts = strings.Fields(line)
		}
	}
	h := &harwellHeader{sizeLine: c.line}
	if err := h.parseSizes(strings.ToLower(sizes[1]), sizes[2:]); err != nil {
		return nil, err
	}
	line, err := c.next("header")
	if err != nil {
		return nil, err
	}
	formats, wanted := formatPattern.FindAllString(line, 4), []*fortranFormat{&h.pointers, &h.index}
	if h.field != patternField {
		wanted = append(wanted, &h.values)
	}
	// The fifth count is that of the lines of right-hand sides.
	hasVectors := len(counts) > 4 && strings.Trim(counts[4], "0") != ""
	if hasVectors {
		wanted = append(wanted, &h.vectors)
	}
	if len(formats) < len(wanted) {
		return nil, refuse(ErrMalformed, c.line, "%s has %d formats, and the file needs %d", quote(line), len(formats), len(wanted))
	}
	for k, format := range wanted {
		if format == &h.vectors {
			k = len(formats) - 1
		}
		if *format, err = parseFortranFormat(formats[k], c.line); err != nil {
			return nil, err
		}
	}
	if hasVectors {
		return h, h.readVectorsLine(c)
	}
	return h, nil
}

func (h *harwellHeader) parseSizes(kind string, sizes []string) error {
	h.field = map[byte]field{'r': realField, 'i': realField, 'c': complexField, 'p': patternField}[kind[0]]
	h.symmetry = cmp.Or(map[byte]symmetry{'s': symmetric, 'h': hermitian, 'z': skew}[kind[1]], general)
	var n [3]int64
	for k := range n {
		n[k], _ = strconv.ParseInt(sizes[k], 10, 64) // an overflow gives the largest
	}
	if err := checkSize(n[0], n[1], n[2], h.sizeLine); err != nil {
		return err
	}
	h.rows, h.cols, h.lists, h.indices = int(n[0]), int(n[1]), int(n[1]), int(n[2])
	if h.elemental = kind[2] == 'e'; h.elemental {
		h.cols = h.rows
	}
	switch {
	case h.field == "":
		return refuse(ErrUnsupported, h.sizeLine, "the type %s keeps its values in another file", quote(kind))
	case h.elemental && kind[1] == 'r':
		return refuse(ErrUnsupported, h.sizeLine, "the type %s has rectangular elements: assemble them first", quote(kind))
	case h.symmetry != general && h.rows != h.cols:
		return refuse(ErrMalformed, h.sizeLine, "a %d × %d matrix cannot be %s", h.rows, h.cols, h.symmetry)
	}
	return nil
}

func (h *harwellHeader) readVectorsLine(c *cards) error {
	line, err := c.next("header")
	if err != nil {
		return err
	}
	parts := vectorsPattern.FindStringSubmatch(strings.ToLower(line))
	if parts == nil {
		return refuse(ErrMalformed, c.line, `the counts of lines announce right-hand sides, but %s does not describe them, as in "FGX 1 0"`, quote(line))
	}
	h.sparse, h.guess, h.solution = parts[1] == "m", parts[2] == "g", parts[3] == "x"
	h.rightHandSides, _ = strconv.Atoi(parts[4])
	h.sparseEntries, _ = strconv.Atoi(parts[5]) // it may be left out
	return nil
}
