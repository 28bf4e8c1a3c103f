package log

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pkg/errors"
)

// none stands for zero, so that the eye finds the figures that are not.
const none = "-"

// column is a column of figures, with a heading of two lines.
type column struct {
	above, heading string
	cell           func(Event) string
}

// WriteTable writes the report for people: a table of events for each stage, then the copies by kind of data.
// A column with nothing in it is left out, so a run on the host shows no device.
func (r Report) WriteTable(w io.Writer) error {
	var b strings.Builder
	if len(r.Stages) > 0 {
		fmt.Fprintf(&b, "Tandem log of %s. A span (*) includes the events inside it; %% is of the whole run.\n", formatTime(r.Time))
		writeSections(&b, r.eventColumns(), r.eventSections())
	}
	if len(r.Copies) > 0 {
		writeSections(&b, trafficColumns(), []section{r.trafficSection()})
	}
	writeShares(&b, r.Processes)
	_, err := io.WriteString(w, b.String())
	return errors.WithStack(err)
}

func (r Report) eventColumns() []column {
	return slices.Concat([]column{
		{"", "calls", func(e Event) string { return formatCount(e.Calls) }},
		{"", "time", func(e Event) string { return formatTime(e.Time) }},
		{"", "%", func(e Event) string { return formatShare(e.Time, r.Time) }},
		{"", "GB/s", func(e Event) string { return formatFigure(e.GBps) }},
		{"host", "flops", func(e Event) string { return formatFlops(e.HostFlops) }},
		{"device", "flops", func(e Event) string { return formatFlops(e.DeviceFlops) }},
		{"device", "time", func(e Event) string { return formatTime(e.DeviceTime) }},
	}, copyColumns(), []column{
		{"fall-", "backs", func(e Event) string { return formatCount(e.Fallbacks) }},
	})
}

func trafficColumns() []column {
	return append(copyColumns(),
		column{"", "time", func(e Event) string { return formatTime(e.Time) }},
		column{"", "GB/s", func(e Event) string {
			return formatFigure(billionsPerSecond(e.BytesToDevice+e.BytesToHost, e.Time))
		}})
}

func copyColumns() []column {
	cell := func(copies, bytes int64) string {
		if copies == 0 {
			return none
		}
		return fmt.Sprintf("%d %9s", copies, "("+formatBytes(bytes)+")")
	}
	return []column{
		{"copies", "to device", func(e Event) string { return cell(e.CopiesToDevice, e.BytesToDevice) }},
		{"copies", "to host", func(e Event) string { return cell(e.CopiesToHost, e.BytesToHost) }},
	}
}

// section is a titled table whose last row is its total.
type section struct {
	title string
	rows  []Event
}

func (r Report) eventSections() (sections []section) {
	for _, s := range r.Stages {
		total := Event{Name: "whole stage", Time: s.Time, GBps: billionsPerSecond(s.Bytes, s.Time), Cost: s.Cost}
		sections = append(sections, section{"Stage " + s.Name, append(slices.Clone(s.Events), total)})
	}
	return sections
}

func (r Report) trafficSection() section {
	var rows []Event
	total := Event{Name: "all data", Cost: Cost{Totals: r.Totals}}
	for _, kind := range r.Copies {
		rows = append(rows, Event{Name: kind.What, Time: kind.Time, Cost: Cost{Totals: kind.Totals}})
		total.Time += kind.Time
	}
	return section{"Data copied", append(rows, total)}
}

// writeSections writes tables that share their columns and widths.
func writeSections(b *strings.Builder, columns []column, sections []section) {
	var rows []Event
	for _, s := range sections {
		rows = append(rows, s.rows...)
	}
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(rows, func(e Event) bool { return c.cell(e) != none })
	})
	cells := func(first string, cell func(column) string) []string {
		line := []string{first}
		for _, c := range columns {
			line = append(line, cell(c))
		}
		return line
	}
	var lines [][]string // nil is a rule
	for _, s := range sections {
		lines = append(lines, []string{""},
			cells("", func(c column) string { return c.above }),
			cells(s.title, func(c column) string { return c.heading }), nil)
		for i, e := range s.rows {
			if i > 0 && i == len(s.rows)-1 {
				lines = append(lines, nil)
			}
			if e.Span {
				e.Name += " *"
			}
			lines = append(lines, cells(e.Name, func(c column) string { return c.cell(e) }))
		}
	}
	writeAligned(b, lines, 1+len(columns))
}

// writeAligned writes lines of up to n cells, the first flush left and the others flush right.
func writeAligned(b *strings.Builder, lines [][]string, n int) {
	const gap = 2
	widths := make([]int, n)
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	full := gap * (n - 1)
	for _, width := range widths {
		full += width
	}
	for _, line := range lines {
		text := strings.Repeat("-", full)
		for i, cell := range line {
			if i == 0 {
				text = fmt.Sprintf("%-*s", widths[0], cell)
			} else {
				text += fmt.Sprintf("%*s", gap+widths[i], cell)
			}
		}
		b.WriteString(strings.TrimRight(text, " ") + "\n")
	}
}

func formatCount(n int64) string {
	if n == 0 {
		return none
	}
	return strconv.FormatInt(n, 10)
}

func formatShare(part, whole time.Duration) string {
	if part == 0 || whole == 0 {
		return none
	}
	return fmt.Sprintf("%.1f", 100*part.Seconds()/whole.Seconds())
}

func formatTime(t time.Duration) string {
	if t == 0 {
		return none
	}
	return formatScaled(t.Nanoseconds(), "ns", "µs", "ms", "s")
}

func formatFlops(n int64) string {
	if n == 0 {
		return none
	}
	return formatScaled(n, "", "k", "M", "G", "T", "P", "E")
}

func formatBytes(n int64) string { return formatScaled(n, "B", "kB", "MB", "GB", "TB", "PB", "EB") }

// formatScaled writes n to three figures, in the most fitting of units that grow by factors of 1000.
func formatScaled(n int64, units ...string) string {
	if n < 1000 {
		return strings.TrimSpace(fmt.Sprint(n, " ", units[0]))
	}
	x := float64(n)
	for ; x >= 999.5 && len(units) > 1; units = units[1:] {
		x /= 1000
	}
	return formatFigure(x) + " " + units[0]
}

// formatFigure writes x with up to two decimals, as many as give three figures.
func formatFigure(x float64) string {
	switch {
	case x == 0:
		return none
	case x < 9.995:
		return fmt.Sprintf("%.2f", x)
	case x < 99.95:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.0f", x)
	}
}
