package matio

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
)

// text expands the shorthand of the tests: "/" ends a line, and MM begins a banner.
func text(short string) []byte {
	return []byte(strings.NewReplacer("/", "\n", "MM", "%%MatrixMarket matrix").Replace(short))
}

func save(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%+v", err)
	}
}

func gzipped(t testing.TB, content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(content)
	must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// parse reads a system from memory.
func parse[T num.Number](content []byte) (System[T], error) {
	src, err := newSource(bytes.NewReader(content), io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
	if err != nil {
		return System[T]{}, err
	}
	return readSystem[T](src, everything, true)
}

// byRows checks that a is canonical and returns all its entries.
func byRows[T num.Number](t testing.TB, a mat.CSR[T]) []T {
	t.Helper()
	if canonical, err := sparse.Validate(nil, sparse.CSR[T](a)); !canonical {
		t.Fatalf("the matrix is not canonical: %v", err)
	}
	dense := make([]T, a.Rows*a.Cols)
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			dense[i*a.Cols+int(a.ColIndex[k])] = a.Values[k]
		}
	}
	return dense
}

func sameBits[V any](a, b []V) bool { return bytes.Equal(num.Cast[byte](a), num.Cast[byte](b)) }

func sameMatrix[T num.Number](a, b mat.CSR[T]) bool {
	return a.Rows == b.Rows && a.Cols == b.Cols &&
		sameBits(a.RowStart, b.RowStart) && sameBits(a.ColIndex, b.ColIndex) && sameBits(a.Values, b.Values)
}

func wantFault(t testing.TB, err error, cause Cause, line int, phrase string) {
	t.Helper()
	var fault *FileError
	if !errors.As(err, &fault) || !errors.Is(err, cause) || fault.Line != line || fault.Path == "" || !strings.Contains(fault.Reason, phrase) {
		t.Errorf("got %v\nwant %q at line %d, with %q", err, cause, line, phrase)
	}
}

// checkAnyInput is the property under fuzzing: a typed error, or a canonical matrix that Stat agrees with.
func checkAnyInput(t *testing.T, content []byte) {
	system, err := parse[complex64](content)
	if fault := (*FileError)(nil); errors.As(err, &fault) {
		return
	}
	must(t, err)
	if canonical, err := sparse.Validate(nil, sparse.CSR[complex64](system.A)); !canonical {
		t.Fatalf("the matrix is not canonical: %v", err)
	}
	src, err := newSource(bytes.NewReader(content), nil)
	must(t, err)
	info, err := stat(src)
	if err != nil || info.Rows != system.A.Rows || info.Cols != system.A.Cols || info.HasB != (system.B != nil) || info.HasX0 != (system.X0 != nil) {
		t.Fatalf("Stat gives %+v, %v for a %d × %d matrix", info, err, system.A.Rows, system.A.Cols)
	}
}
