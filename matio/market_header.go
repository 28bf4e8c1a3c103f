package matio

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

type (
	storage  string
	field    string
	symmetry string
)

// The words of a banner. An empty one was left out.
const (
	coordinate storage = "coordinate"
	array      storage = "array"

	realField    field = "real"
	complexField field = "complex"
	patternField field = "pattern"

	general   symmetry = "general"
	symmetric symmetry = "symmetric"
	skew      symmetry = "skew-symmetric"
	hermitian symmetry = "hermitian"
)

const bannerStart = "%%MatrixMarket"

// A marketHeader is all that comes before the entries of a Matrix Market file.
type marketHeader struct {
	vector   bool // the object is "vector": sizes and entries have no column
	storage  storage
	field    field
	symmetry symmetry
	guessed  bool // the banner is missing or incomplete
	counted  bool // there is a size line; a plain column has none

	rows, cols, entries int

	bannerLine, sizeLine int
	lines                int    // the lines before pending
	pending              []byte // the first entry, which had to be seen
}

func (h *marketHeader) info() Info {
	return Info{
		Format: MatrixMarket, Rows: h.rows, Cols: h.cols,
		Vector: h.vector || h.storage == array && h.cols == 1, Complex: h.field == complexField,
	}
}

// indices and parts return how many of each an entry has.
func (h *marketHeader) indices() int {
	switch {
	case h.storage == array:
		return 0
	case h.vector:
		return 1
	}
	return 2
}

func (h *marketHeader) parts() int {
	return slices.Index([]field{patternField, realField, complexField}, h.field)
}

func (h *marketHeader) mirrored() bool { return h.symmetry != general && h.symmetry != "" }

// banner returns the first line of a file like this one with the given symmetry.
func (h *marketHeader) banner(s symmetry) string {
	kind := "matrix"
	if h.vector {
		kind = "vector"
	}
	return strings.Join([]string{bannerStart, kind, string(cmp.Or(h.storage, coordinate)), string(cmp.Or(h.field, realField)), string(s)}, " ")
}

// explain adds to a fault what was assumed in place of a whole banner.
func (h *marketHeader) explain(err error) error {
	return amend(err, func(e *FileError) {
		switch {
		case e.Cause != ErrMalformed || !h.guessed:
		case h.vector && !h.counted:
			e.Reason += "; with no " + bannerStart + " banner, the file was read as a plain column of numbers"
		default:
			e.Reason += `; the banner is missing or incomplete: begin the file with a line like "` + h.banner(cmp.Or(h.symmetry, general)) + `"`
		}
	})
}

func readMarketHeader(r *bufio.Reader) (*marketHeader, error) {
	h := &marketHeader{guessed: true, bannerLine: 1}
	if mark, _ := r.Peek(3); string(mark) == "\ufeff" {
		_, _ = r.Discard(len(mark)) // cannot fail after Peek
	}
	return h, h.explain(h.read(r))
}

func (h *marketHeader) read(r *bufio.Reader) error {
	hasBanner := false
	sizes, err := h.nextData(r, func(comment string) error {
		all := strings.Fields(strings.ToLower(strings.TrimLeft(comment, "% \t")))
		switch {
		case hasBanner || len(all) == 0:
		case all[0] == "matrixmarket" && strings.Contains(strings.ToLower(comment), "%matrixmarket"):
			hasBanner, h.bannerLine = true, h.lines+1
			return h.parseBanner(words(strings.Join(all[1:], " ")))
		case strings.Contains(comment, "%%") && (slices.Contains(all, string(coordinate)) || slices.Contains(all, string(array))):
			return refuse(ErrMalformed, h.lines+1, "%s does not begin with %s", quote(comment), bannerStart)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case sizes == nil:
		return refuse(ErrMalformed, max(h.lines, 1), "the file ends before its size line")
	case !hasBanner && len(sizes) == 1:
		h.vector, h.storage, h.field, h.symmetry, h.cols = true, array, realField, general, 1
		return nil
	}
	h.lines++
	h.counted, h.sizeLine = true, h.lines
	if err := h.parseSizes(sizes); err != nil {
		return err
	}
	first, err := h.nextData(r, func(string) error { return nil })
	if err != nil || h.field != "" {
		return err
	}
	switch parts := len(first) - h.indices(); {
	case parts == 2 && !hasBanner && h.storage == array:
		return refuse(ErrAmbiguous, h.sizeLine, `two columns of numbers may be a table or a complex array: for the latter, begin the file with "%s matrix array complex general"`, bannerStart)
	case parts == 2:
		h.field = complexField
	case parts == 0 && first != nil:
		h.field = patternField
	default:
		h.field = realField
	}
	return nil
}

// nextData returns the words of the next line that has any, and leaves that line pending. At the
// end of the file it returns nil.
func (h *marketHeader) nextData(r *bufio.Reader, onComment func(string) error) ([]string, error) {
	for {
		var err error
		if h.pending, err = finishLine(r, h.pending[:0]); err != nil && !errors.Is(err, io.EOF) {
			return nil, amend(err, func(e *FileError) { e.Line += h.lines })
		}
		line := string(h.pending)
		if line == "" {
			return nil, nil
		}
		if strings.ContainsRune(line, 0) {
			h.guessed = false
			return nil, refuse(ErrMalformed, h.lines+1, "the file is neither PETSc binary nor text in ASCII or UTF-8")
		}
		if strings.ContainsRune(strings.TrimSpace(line), '\r') {
			h.guessed = false
			return nil, refuse(ErrMalformed, h.lines+1, "lines end with a carriage return alone: save the file with Unix or Windows line ends")
		}
		if data := words(line); len(data) > 0 {
			return data, nil
		}
		if err := onComment(line); err != nil {
			return nil, err
		}
		h.lines++
	}
}

func (h *marketHeader) parseBanner(banner []string) error {
	take := func(choices ...string) (word string) {
		if len(banner) > 0 && slices.Contains(choices, banner[0]) {
			word, banner = banner[0], banner[1:]
		}
		return word
	}
	h.vector = take("matrix", "vector") == "vector"
	h.storage = storage(take(string(coordinate), string(array)))
	if take("double", "integer", "unsigned-integer") != "" {
		h.field = realField
	} else {
		h.field = field(take(string(realField), string(complexField), string(patternField)))
	}
	h.symmetry = symmetry(take(string(general), string(symmetric), string(skew), string(hermitian)))
	h.guessed = len(banner) == 0 && (h.storage == "" || h.field == "" || h.symmetry == "")
	switch {
	case len(banner) > 0:
		return refuse(ErrMalformed, h.bannerLine, "unexpected %s in the banner, whose form is %s matrix|vector coordinate|array "+
			"real|complex|integer|pattern general|symmetric|skew-symmetric|hermitian", quote(banner[0]), bannerStart)
	case h.vector && h.mirrored():
		return refuse(ErrMalformed, h.bannerLine, "a vector cannot be %s", h.symmetry)
	}
	return nil
}

func (h *marketHeader) parseSizes(line []string) error {
	names := []string{"rows", "columns"}
	if h.vector {
		names = names[:1]
	}
	if h.storage == "" && len(line) == len(names) {
		h.storage = array
	}
	if h.storage != array {
		h.storage, names = coordinate, append(names, "entries")
	} else if h.field == patternField {
		return refuse(ErrMalformed, h.bannerLine, "an array cannot be a pattern")
	}
	if text := strings.Join(line, " "); len(line) != len(names) {
		return refuse(ErrMalformed, h.sizeLine, `the size line is %s, not "%s"%s`, quote(text), strings.Join(names, " "), separatorHint(text))
	}
	size := map[string]int64{"columns": 1}
	for k, name := range names {
		n, err := strconv.ParseInt(line[k], 10, 64)
		if n == math.MaxInt64 {
			return refuse(ErrTooLarge, h.sizeLine, "%s %s; the limit is %d", quote(line[k]), name, math.MaxInt32)
		} else if err != nil || n < 0 {
			return refuse(ErrMalformed, h.sizeLine, "%s is not a number of %s%s", quote(line[k]), name, separatorHint(line[k]))
		}
		size[name] = n
	}
	rows, cols, entries := size["rows"], size["columns"], size["entries"]
	if h.mirrored() && rows != cols {
		return refuse(ErrMalformed, h.sizeLine, "a %d × %d matrix cannot be %s", rows, cols, h.symmetry)
	}
	if h.storage == array {
		entries = rows * cols // checkSize refuses the factors of an overflow
	}
	if err := checkSize(rows, cols, entries, h.sizeLine); err != nil {
		return err
	}
	if h.storage == array && h.symmetry == skew {
		entries = (entries - rows) / 2
	} else if h.storage == array && h.mirrored() {
		entries = (entries + rows) / 2
	}
	h.rows, h.cols, h.entries = int(rows), int(cols), int(entries)
	return nil
}
