package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/options"
)

var update = flag.Bool("update", false, "rewrite docs/options-reference.md")

const referenceHead = `# Options reference

<!-- Generated from the declarations by "go generate ./cmd/tandem". Do not edit. -->

Every option that Tandem declares. [Options](options.md) says how to set them, and how a prefix gives each solver its own.
`

func TestOptionsReferenceIsCurrent(t *testing.T) {
	if _, err := os.Stat("reference_test.go"); err != nil {
		t.Skip("not run from the source tree")
	}
	const path = "../../docs/options-reference.md"
	db := options.New()
	_, err := solveUsage().request(db)
	conform.Must(t, err)
	db.HelpWanted() // declares the database's own options
	want := referencePage(db.Declarations())
	if *update {
		conform.Must(t, os.WriteFile(path, []byte(want), 0o666))
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Error("docs/options-reference.md is out of date: run `go generate ./cmd/tandem`")
	}
}

// sectionOf returns the title under which an option is listed. A new group gets a section of its own.
func sectionOf(d options.Declaration) string {
	switch d.Group {
	case "f", "problem", "rhs", "x0", "o", "scalar", "repeat", "json":
		return "`tandem solve` alone"
	case "help", "options", "log", "info":
		return "Help and logging"
	}
	return "`-" + d.Prefix + d.Group + "_`"
}

func referencePage(declarations []options.Declaration) string {
	var titles []string
	rows := map[string]string{}
	for _, d := range declarations {
		title := sectionOf(d)
		if rows[title] == "" {
			titles = append(titles, title)
		}
		rows[title] += referenceRow(d)
	}
	page := referenceHead
	for _, title := range titles {
		page += fmt.Sprintf("\n## %s\n\n| option | value | default | meaning |\n| --- | --- | --- | --- |\n%s", title, rows[title])
	}
	return page
}

func referenceRow(d options.Declaration) string {
	value, def, meaning := d.Type, "", d.Help
	switch {
	case d.Choices != nil:
		value = "`" + strings.Join(d.Choices, "`, `") + "`"
	case d.Range != "":
		value += ", " + d.Range
	}
	if d.Default != "" {
		def = "`" + d.Default + "`"
	}
	if d.AppliesTo != "" {
		meaning += " (for " + d.AppliesTo + ")"
	}
	return fmt.Sprintf("| `-%s` | %s | %s | %s |\n", d.Name, value, def, strings.ReplaceAll(meaning, "|", `\|`))
}
