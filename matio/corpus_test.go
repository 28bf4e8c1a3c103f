package matio

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A corpusFile is a row of an index.tsv. Sizes that the index does not give are 0.
type corpusFile struct {
	path       string
	rows, cols int
	field      string
}

func corpus(t *testing.T, folder, prefix string) (files []corpusFile) {
	root := os.Getenv("TANDEM_CORPUS")
	if root == "" {
		t.Skip("TANDEM_CORPUS is not set")
	}
	index, err := os.ReadFile(filepath.Join(root, folder, "index.tsv"))
	must(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		if cells := strings.Split(line, "\t"); strings.HasPrefix(line, prefix) {
			rows, _ := strconv.Atoi(cells[1])
			cols, _ := strconv.Atoi(cells[2])
			files = append(files, corpusFile{filepath.Join(root, folder, cells[0]), rows, cols, cells[4]})
		}
	}
	if len(files) == 0 {
		t.Fatalf("the index of %s lists no %s", folder, prefix)
	}
	return files
}

func TestCorpusReads(t *testing.T) {
	for _, file := range slices.Concat(corpus(t, "formats", "matrixmarket/"), corpus(t, "formats", "petsc-binary/"), corpus(t, "formats", "harwell-boeing/"), corpus(t, "matrices", "")) {
		info, err := Stat(file.path)
		if strings.HasSuffix(file.path, "float128") {
			wantFault(t, err, ErrUnsupported, 0, "quadruple")
			continue
		}
		must(t, err)
		system, err := ReadSystem[complex128](file.path)
		must(t, err)
		if strings.HasSuffix(file.path, "se") { // the index counts its elements
			file.cols = file.rows
		}
		if file.rows > 0 && (system.A.Rows != file.rows || system.A.Cols != file.cols || info.Complex != (file.field == "complex")) ||
			info.Single != strings.HasSuffix(file.path, "float32") {
			t.Errorf("%+v: got %+v", file, info)
		}
		// Twins hold the same matrix in another storage or precision.
		for suffix, other := range map[string]string{"_general.mtx": ".mtx", "float32": "float64", "int64-float64": "int32-float64", ".bz2": "", ".rb": ".rua"} {
			stem, found := strings.CutSuffix(file.path, suffix)
			if !found {
				continue
			}
			twin, err := ReadSystem[complex128](stem + other)
			if !errors.Is(err, os.ErrNotExist) && (err != nil || !slices.Equal(byRows(t, twin.A), byRows(t, system.A)) || !slices.Equal(twin.B, system.B)) {
				t.Errorf("%s differs from its twin, %v", file.path, err)
			}
		}
	}
}

func TestCorpusRefusals(t *testing.T) {
	for _, file := range corpus(t, "formats", "matrixmarket-invalid/") {
		var fault *FileError
		if _, err := ReadMatrix[float64](file.path); !errors.As(err, &fault) || fault.Path != file.path || fault.Line < 1 || fault.Cause != ErrMalformed {
			t.Errorf("%s: got %v", file.path, err)
		}
	}
}
