package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
)

// The README's table says which types to run each example with.
func TestExamples(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| \\[(\\w+)\\].*`(\\w+)` \\| `(\\w+)` \\|$").FindAllStringSubmatch(string(conform.Get(os.ReadFile("README.md"))(t)), -1)
	if programs := conform.Get(filepath.Glob("*/main.go"))(t); len(programs) != len(rows) {
		t.Fatalf("the README lists %d of the %d examples", len(rows), len(programs))
	}
	for _, row := range rows {
		t.Run(row[1], func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			program, optionsFile := filepath.Join(folder, row[1]), conform.Get(filepath.Abs(filepath.Join(row[1], row[1]+".toml")))(t)
			if output, err := exec.Command("go", "build", "-C", row[1], "-ldflags=-s -w", "-o", program).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			run := func(args ...string) (string, error) {
				command := exec.Command(program, append([]string{"-options_file", optionsFile, "-device_strict"}, args...)...)
				command.Dir = folder
				output, err := command.CombinedOutput()
				return string(output), err
			}
			for _, target := range []conform.Target{conform.Host, conform.GPU} {
				t.Run(string(target), func(t *testing.T) {
					target.Open(t) // skips without a GPU
					matType := target.Pick(row[2], row[3])
					if output, err := run("-mat_type", matType); err != nil || !strings.Contains(output, " on "+matType) || strings.Contains(output, "WARN") {
						t.Errorf("%v: %s", err, output)
					}
				})
			}
			if output, err := run(strings.Fields(tooRough()[row[1]])...); err == nil || !strings.Contains(output, " on ") {
				t.Errorf("its check passes a rough answer: %v: %s", err, output)
			}
		})
	}
}

// tooRough gives options under which each example runs to its end and must miss.
func tooRough() map[string]string {
	return map[string]string{"heat": "-steps 1", "elasticity": "-elements 1", "cavity": "-cells 6", "chemistry": "-steps 3", "newton": "-points 2",
		"gaussian": "-samples 10", "kernel": "-steps 2", "extension": "-ksp_rtol 0.1", "poisson": "-ksp_rtol 0.1"}
}
