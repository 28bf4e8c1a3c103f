package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A gap is a speed-up from some table.
type gap struct {
	table, row, column string
	speedUp            float64
}

// show prints a table, and keeps its speed-ups. A row is known by its cells that are not numbers, before the first that is.
func (b *bench) show(t *table) {
	t.write(b.out, b.hardware)
	for _, row := range t.rows {
		var names []string
		for _, column := range t.columns[:min(len(t.columns), 3)] {
			if cell := row[column]; strings.IndexAny(cell, "0123456789") != 0 {
				names = append(names, cell)
			}
		}
		for _, column := range t.columns {
			if speedUp, err := strconv.ParseFloat(row[column], 64); err == nil && strings.HasPrefix(column, "speed-up") {
				b.gaps = append(b.gaps, gap{t.title, strings.Join(names, " "), column, speedUp})
			}
		}
	}
}

// showGaps lists the figures that are short of twice their peer, worst first.
func (b *bench) showGaps() {
	const goal, most = 2, 40
	short := slices.DeleteFunc(slices.Clone(b.gaps), func(g gap) bool { return g.speedUp >= goal })
	if len(short) == 0 {
		return
	}
	slices.SortStableFunc(short, func(a, b gap) int { return cmp.Compare(a.speedUp, b.speedUp) })
	t := table{title: "Gaps, worst first", method: count(len(short)) + " of " + count(len(b.gaps)) + " speed-ups are below 2."}
	for _, g := range short[:min(len(short), most)] {
		t.add("table", g.table, "row", g.row, "column", g.column, "speed-up", figure(g.speedUp))
	}
	t.write(b.out, b.hardware)
}
