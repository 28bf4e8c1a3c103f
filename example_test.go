package tandem_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/tandem-linalg/tandem"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/options"
)

func ExampleRun() {
	err := tandem.Run(context.Background(), strings.Fields("-cells 32"), func(_ context.Context, q *device.Queue, db *options.DB) error {
		fmt.Println(db.IntIn("cells", 64, 1, 1000, "cells along each edge"), "cells on", q.Comm().Size(), "process")
		return db.CheckAll()
	})
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 32 cells on 1 process
}
