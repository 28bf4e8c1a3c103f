package vec_test

import (
	"context"
	"fmt"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// Operations wait in the queue and fuse. An error comes out with the first value.
func Example() {
	err := tandem.Run(context.Background(), nil, func(_ context.Context, q *device.Queue, _ *options.DB) error {
		x := vec.FromArray(device.Adopt(q, []float64{1, 2, 2}, "vector"), device.CPU)
		y := x.Like()
		y.Set(vec.Const(1.0))
		y.AXPY(vec.Const(2.0), x)
		dot, err := x.Dot(y)
		fmt.Println(dot)
		return err
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 23
}
