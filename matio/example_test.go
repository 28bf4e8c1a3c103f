package matio_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tandem-linalg/tandem/matio"
)

func Example() {
	folder, err := os.MkdirTemp("", "matio")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "b.mtx.gz")
	written := matio.WriteVector(path, []float64{0.1, 1e-300})
	b, err := matio.ReadVector[float64](path)
	fmt.Println(b, cmp.Or(written, err))
	// Output:
	// [0.1 1e-300] <nil>
}
