package tandem_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
)

func read(t *testing.T, path string) string { return string(conform.Get(os.ReadFile(path))(t)) }

func snippets(t *testing.T, page string) (code []string) {
	for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		code = append(code, match[1])
	}
	return code
}

func TestFirstProgramOfTheREADME(t *testing.T) {
	path := filepath.Join(t.TempDir(), "main.go")
	conform.Must(t, os.WriteFile(path, []byte(snippets(t, "README.md")[0]), 0o600))
	if output, err := exec.Command("go", "run", path, "-ksp_type", "cg").CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "CONVERGED_RTOL") {
		t.Errorf("%v: %s", err, output)
	}
}

// surroundings declares the names that the manual uses without introducing them.
const surroundings = `package page
import ("cmp"; "context"; "errors"; "fmt"; "math"; "time"; gonum "gonum.org/v1/gonum/mat")
import ("@"; "@/comm"; "@/device"; "@/gallery"; "@/ksp"; "@/log"; "@/mat"; "@/matio"; "@/options"; "@/pc"; "@/vec")
var (
	ctx context.Context; q *device.Queue; db *options.DB; l *log.Log; err error; elapsed time.Duration; step func()
	A, B, X, Y, minusMass *mat.Mat[float64]; x, y, z, b, values *vec.Vec[float64]; table *gonum.Dense
	solver *ksp.Solver[float64]; builder *mat.Builder[float64]; config mat.Config
	rows, cols, velocityRows, pressureRows []int; alpha, beta, h, v float64; i, j, steps int
)
const n = 100
func _() error {
`

func TestCodeInTheManualCompiles(t *testing.T) {
	exports := map[string]string{}
	for _, line := range list(t, "{{.ImportPath}} {{.Export}}", "-export", "-deps", ".", "./ksp", "./gallery", "./matio") {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	files := token.NewFileSet()
	libraries := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, page := range conform.Get(filepath.Glob("docs/*.md"))(t) {
		for _, code := range snippets(t, page) {
			source := strings.ReplaceAll(surroundings, "@", module) + code + "return nil }"
			file := conform.Get(parser.ParseFile(files, page, source, 0))(t)
			checker := types.Config{Importer: libraries, Error: func(err error) {
				if !strings.Contains(err.Error(), "and not used") {
					t.Errorf("%v, in\n%s", err, code)
				}
			}}
			_, _ = checker.Check("page", files, []*ast.File{file}, nil) // each error has been reported
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(conform.Get(filepath.Glob("*/*.md"))(t), "README.md", "CHANGELOG.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := regexp.MustCompile(`(?im)^#+ \W*` + strings.ReplaceAll(link[2], "-", `\W+`) + `\W*$`); link[2] != "" && !heading.MatchString(read(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

func TestEachPromiseHasItsTest(t *testing.T) {
	var sources strings.Builder
	for _, path := range slices.Concat(conform.Get(filepath.Glob("*/*_test.go"))(t), conform.Get(filepath.Glob("*/*/*_test.go"))(t)) {
		sources.WriteString(read(t, path))
	}
	for _, name := range regexp.MustCompile(`\b(Test|Fuzz)[A-Z]\w+`).FindAllString(read(t, "docs/reliability.md"), -1) {
		if !strings.Contains(sources.String(), "func "+name+"(") {
			t.Errorf("there is no %s", name)
		}
	}
}
