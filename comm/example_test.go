package comm_test

import (
	"fmt"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/vec"
)

// Without a launcher, the world is this process alone.
func ExampleWorld() {
	world, err := comm.World()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer world.Close()
	first, end := vec.EvenLayout(world, 100, 1).Range()
	fmt.Printf("rank %d of %d owns rows %d to %d\n", world.Rank(), world.Size(), first, end-1)
	// Output:
	// rank 0 of 1 owns rows 0 to 99
}
