package matio

import (
	_ "embed"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
)

//go:embed testdata/dump.py
var dumpScript string

// TANDEM_PYTHON names a Python that has SciPy and petsc4py.
func TestSciPyAndPETScReadWhatWeWrite(t *testing.T) {
	python := os.Getenv("TANDEM_PYTHON")
	if python == "" {
		t.Skip("TANDEM_PYTHON is not set")
	}
	testPeersRead[float32](t, python)
	testPeersRead[float64](t, python)
	testPeersRead[complex64](t, python)
	testPeersRead[complex128](t, python)
}

func testPeersRead[T num.Number](t *testing.T, python string) {
	r, v := rand.New(rand.NewPCG(1, 2)), make([]T, 6)
	for i := range v {
		v[i] = num.Narrow[T](complex(math.Ldexp(r.NormFloat64(), r.IntN(200)-100), r.NormFloat64()))
	}
	a := mat.CSR[T]{Rows: 3, Cols: 4, RowStart: []int32{0, 4, 4, 6}, ColIndex: []int32{0, 1, 2, 3, 0, 3}, Values: v}
	var paths []string
	var want []complex128
	for _, extension := range []string{".mtx", ".mtx.gz", ".petsc"} {
		stem := filepath.Join(t.TempDir(), num.KindOf[T]().String())
		must(t, WriteMatrix(stem+"-matrix"+extension, a))
		must(t, WriteVector(stem+"-vector"+extension, v))
		paths = append(paths, stem+"-matrix"+extension, stem+"-vector"+extension)
		for _, value := range append(byRows(t, a), v...) {
			want = append(want, num.Widen(value))
		}
	}
	command := exec.Command(python, append([]string{"-c", dumpScript}, paths...)...)
	command.Stderr = t.Output()
	got, err := command.Output()
	if must(t, err); !sameBits(got, num.Cast[byte](want)) {
		t.Errorf("%v: the peers read other bits than were written", num.KindOf[T]())
	}
}
