package main

import (
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/gallery"
)

// cellsOf returns the rows of the one table in text, by column.
func cellsOf(text string) (rows []map[string]string) {
	var columns []string
	for line := range strings.Lines(text) {
		if len(rows) > 0 && strings.HasPrefix(line, "#") {
			break
		}
		if !strings.HasPrefix(line, "|") || strings.HasPrefix(line, "| -") {
			continue
		}
		cells := strings.Split(line, "|")
		if columns == nil {
			columns = cells
			continue
		}
		row := map[string]string{}
		for i, cell := range cells {
			row[strings.TrimSpace(columns[i])] = strings.TrimSpace(cell)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestTablesHaveARowForEachCase(t *testing.T) {
	for _, c := range []struct {
		table, column string
		rows          int
	}{{"jacobi", "total", 3}, {"product", "packed", 2}, {"memory", "needed", 1}, {"multigrid", "total", 2}, {"untuned", "complexity", 2}, {"direct", "residual", 2}} {
		var out strings.Builder
		if err := run([]string{c.table, "-side", "host", "-systems", "diffusion7:8,convection7:6"}, &out, io.Discard); err != nil {
			t.Fatalf("%s: %+v", c.table, err)
		}
		rows := cellsOf(out.String())
		if len(rows) != c.rows {
			t.Fatalf("%s has %d rows, want %d:\n%s", c.table, len(rows), c.rows, &out)
		}
		for _, row := range rows {
			if x, err := strconv.ParseFloat(row[c.column], 64); err != nil || x <= 0 {
				t.Errorf("%s: %q is %q", c.table, c.column, row[c.column])
			}
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for want, args := range map[string]string{"jacoby": "jacoby", "-systems": "-system a", "cube": "jacobi -side host -systems cube:3"} {
		if err := run(strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("bench %s gives %v", args, err)
		}
	}
}

func TestMisfitOfZeroIsOne(t *testing.T) {
	problem, err := gallery.Generate[float64]("poisson7:3")
	if err != nil {
		t.Fatal(err)
	}
	if misfit := (system{problem}).misfit(problem.B, make([]float64, 27)); misfit != 1 {
		t.Errorf("the misfit is %g", misfit)
	}
}
