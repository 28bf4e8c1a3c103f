package gallery_test

import (
	"fmt"

	"github.com/tandem-linalg/tandem/gallery"
)

func ExampleGenerate() {
	problem, err := gallery.Generate[float64]("poisson7:10")
	fmt.Println(problem.A.Rows, len(problem.A.Values), err)
	// Output:
	// 1000 6400 <nil>
}
