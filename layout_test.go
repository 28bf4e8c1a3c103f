package tandem_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
)

const module = "github.com/tandem-linalg/tandem"

// list returns a line for each package, in that format of `go list`.
func list(t *testing.T, format string, args ...string) []string {
	output := conform.Get(exec.Command("go", append([]string{"list", "-f", format}, args...)...).Output())(t)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// The rows of the table in docs/architecture.md are the layers.
func TestImportsPointDown(t *testing.T) {
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "| package | job |")
	table, _, _ = strings.Cut(table, "\n\n")
	layer := func(path string) int {
		name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/"), "github.com/tandem-linalg/")
		if strings.HasPrefix(name, "examples") {
			name = "examples"
		}
		return slices.IndexFunc(strings.Split(table, "\n"), func(row string) bool {
			names, _, _ := strings.Cut(row, " | ")
			return strings.Contains(strings.ReplaceAll(names, "internal/", ""), "`"+name+"`")
		})
	}
	for _, line := range list(t, `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		if layer(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layer(imported) < layer(paths[0]) {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
			if strings.HasPrefix(paths[0], module+"/examples") && strings.Contains(imported, "/internal/") {
				t.Errorf("%s imports %s, which a user cannot", paths[0], imported)
			}
		}
	}
}

// `go get` of the module records only what its root package imports.
func TestRootImportsAllThatTheLibraryNeeds(t *testing.T) {
	const format = "{{with .Module}}{{.Path}}{{end}}"
	root := list(t, format, "-deps", ".")
	for _, needed := range list(t, format, "-deps", "./gallery", "./ksp", "./matio") {
		if !slices.Contains(root, needed) {
			t.Errorf("the root lacks %s", needed)
		}
	}
}
