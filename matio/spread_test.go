package matio

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// checkShares compares what each of three ranks reads with the whole.
func checkShares(t *testing.T, paths ...string) {
	conform.OnThreads(t, 3, false, func(t *testing.T, c comm.Comm) {
		for _, path := range paths {
			whole, wholeErr := ReadSystem[complex128](path)
			p, err := ReadSystemOn[complex128](c, path, 2)
			if (err == nil) != (wholeErr == nil) {
				t.Fatalf("%s: %v, and as a whole %v", path, err, wholeErr)
			} else if err != nil {
				continue
			}
			if !sameMatrix(p.A, mat.CSR[complex128](conform.OwnRows(p.Rows, sparse.CSR[complex128](whole.A)))) ||
				whole.B != nil && !sameBits(p.B, conform.Own(p.Rows, whole.B)) || whole.X0 != nil && !sameBits(p.X0, conform.Own(p.Cols, whole.X0)) {
				t.Errorf("%s differs", path)
			}
			if v, err := ReadVector[complex128](path); err == nil {
				if layout := vec.EvenLayout(c, len(v), 1); !sameBits(conform.Get(ReadVectorOn[complex128](layout, path))(t), conform.Own(layout, v)) {
					t.Errorf("%s differs as a vector", path)
				}
			}
		}
	})
}

func TestSharesOfTheCorpus(t *testing.T) {
	var paths []string
	for _, file := range corpus(t, "formats", "") {
		paths = append(paths, file.path)
	}
	checkShares(t, paths...)
}

func TestSharesOfWrittenFiles(t *testing.T) {
	const n = 40_000 // several chunks
	folder, random := t.TempDir(), conform.Rand(1)
	a, v := mat.CSR[float64](conform.Scattered[float64](random, n, n, 3)), conform.Random[float64](random, n)
	paths := []string{filepath.Join(folder, "A.petsc"), filepath.Join(folder, "A.mtx"), save(t, []byte("1\n2\n3\n4\n"))}
	must(t, errors.Join(WriteSystem(paths[0], System[float64]{a, v, v}), WriteMatrix(paths[1], a)))
	for _, name := range []string{"x.mtx", "x.mtx.gz", "x.petsc"} {
		path := filepath.Join(folder, name)
		conform.OnThreads(t, 4, false, func(t *testing.T, c comm.Comm) {
			own := conform.Own(conform.Rank{Comm: c}.Uneven(n, 1), v)
			must(t, WriteVectorOn(c, path, own))
			if err := WriteVectorOn(c, filepath.Join(folder, "none", name), own); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("writing into no folder: %v", err)
			}
			if _, err := ReadVectorOn[float64](vec.EvenLayout(c, n+1, 1), path); !errors.Is(err, ErrShape) {
				t.Errorf("reading too few elements: %v", err)
			}
		})
		if paths = append(paths, path); !slices.Equal(conform.Get(ReadVector[float64](path))(t), v) {
			t.Errorf("%s differs", name)
		}
	}
	checkShares(t, paths...)
}
