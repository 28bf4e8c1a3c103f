package matio

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// A fortranFormat is a format such as (1P,5D16.9): that many fields of that width on each line.
type fortranFormat struct{ scale, count, width, decimals int }

var fortranPattern = regexp.MustCompile(`^\((?:([-+]?\d{1,2})p,?)?(\d{0,4})\(?(?:[idfg]|e[sn]?)(\d{1,3})(?:\.(\d{1,3}))?(?:e\d)?\)?\)$`)

func parseFortranFormat(text string, line int) (fortranFormat, error) {
	plain := strings.ToLower(strings.Join(strings.Fields(text), ""))
	parts := fortranPattern.FindStringSubmatch(plain)
	var numbers [4]int
	for k := 1; k < len(parts); k++ {
		numbers[k-1], _ = strconv.Atoi(parts[k]) // one that is left out is 0
	}
	if strings.Contains(plain, "i") {
		numbers[3] = 0
	}
	if numbers[2] == 0 {
		return fortranFormat{}, refuse(ErrMalformed, line, "%s is not a Fortran format of one repeated field, such as (16I5) or (1P,4E20.12)", quote(text))
	}
	return fortranFormat{numbers[0], cmp.Or(numbers[1], 1), numbers[2], numbers[3]}, nil
}

// fields cuts a line into at most that many numbers. Blanks part them where they can; columns count
// only where numbers touch, or have a blank for the sign of an exponent.
func (f fortranFormat) fields(line string, most int) []string {
	fields, most := strings.Fields(line), min(most, f.count)
	apart := len(fields) <= most
	for _, field := range fields {
		apart = apart && (len(fields) == most || len(field) <= f.width) && !strings.ContainsAny(field[len(field)-1:], "dDeE")
	}
	if apart {
		return fields
	}
	fields, line = fields[:0], strings.TrimRight(line, " \t\r\n")
	for ; len(line) > 0 && len(fields) < most; line = line[min(len(line), f.width):] {
		field := strings.TrimSpace(line[:min(len(line), f.width)])
		if letter := strings.IndexAny(field, "dDeE"); letter > 0 {
			field = field[:letter] + strings.Replace(field[letter:], " ", "+", 1)
		}
		fields = append(fields, field)
	}
	return fields
}

// number reads one field of reals.
func (f fortranFormat) number(field string, line int) (float64, error) {
	text, sign := field, strings.LastIndexAny(field, "+-")
	if sign > 0 && strings.Contains(field, ".") && strings.ContainsAny(field[sign-1:sign], ".0123456789") {
		text = field[:sign] + "e" + field[sign:]
	}
	x, ok := parseNumber([]byte(text))
	switch {
	case !ok:
		cause, reason := describeBadNumber(field)
		return 0, refuse(cause, line, "%s", reason)
	case f.decimals > 0 && !strings.Contains(field, ".") && x != 0 && x*0 == 0:
		return 0, refuse(ErrAmbiguous, line, "%s has no decimal point, so Fortran would take its last %d digits for decimals: write the point", quote(field), f.decimals)
	case !strings.ContainsAny(text, "dDeEqQ"):
		x /= math.Pow10(f.scale)
	}
	return x, nil
}

// cards reads a file of Fortran records, and skips blank lines.
type cards struct {
	*bufio.Reader
	line int
	text []byte
}

// next returns the next line. missing says what it should hold.
func (c *cards) next(missing string) (string, error) {
	for {
		var err error
		if c.text, err = finishLine(c.Reader, c.text[:0]); err != nil && !errors.Is(err, io.EOF) {
			return "", amend(err, func(e *FileError) { e.Line += c.line })
		}
		if len(c.text) == 0 {
			return "", refuse(ErrMalformed, max(1, c.line), "entries missing: the file ends before all its %s", missing)
		}
		c.line++
		if text := string(c.text); strings.TrimSpace(text) != "" {
			return text, nil
		}
	}
}

// each calls take with that many fields, from the next line on.
func (c *cards) each(f fortranFormat, count int, what string, take func(field string) error) error {
	for count > 0 {
		line, err := c.next(what)
		if err != nil {
			return err
		}
		for _, field := range f.fields(line, count) {
			if err := take(field); err != nil {
				return err
			}
			count--
		}
	}
	return nil
}

// indices returns that many integers from 1 to bound, less one.
func (c *cards) indices(f fortranFormat, count, bound int, what string) (indices []int32, err error) {
	err = c.each(f, count, what, func(field string) error {
		i, err := strconv.Atoi(field)
		if indices = append(indices, int32(i-1)); err != nil || i < 1 || i > bound {
			return refuse(ErrMalformed, c.line, "%s, among the %s, is not a whole number from 1 to %d", quote(field), what, bound)
		}
		return nil
	})
	return indices, err
}
