package device_test

import (
	"context"
	"fmt"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/options"
)

// A scope lends the data, and the mask records which copies are current.
func ExampleArray() {
	err := tandem.Run(context.Background(), nil, func(_ context.Context, q *device.Queue, _ *options.DB) error {
		a := device.Adopt(q, []float64{1, 2, 3}, "heights")
		if err := a.Update(func(heights []float64) { heights[1] = 5 }); err != nil {
			return err
		}
		fmt.Println(a.Mask())
		return a.Read(func(heights []float64) { fmt.Println(heights) })
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// CPU
	// [1 5 3]
}
