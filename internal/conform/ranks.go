package conform

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/mpi"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/wire"
	"github.com/tandem-linalg/tandem/vec"
)

// A Rank is one of a group of processes, or of goroutines that stand in for them, on a target.
type Rank struct {
	Target
	comm.Comm
}

// OnThreads runs test on each of a group of that many goroutines. With direct, messages take the shadow device's memory.
func OnThreads(t *testing.T, size int, direct bool, test func(t *testing.T, c comm.Comm)) {
	var all sync.WaitGroup
	for rank, transport := range wire.Threads(size, direct) {
		all.Go(func() {
			c, err := comm.Over(transport, nil)
			if err != nil {
				t.Error(err)
				return
			}
			defer c.Close() // which frees any that wait for a rank whose test has ended
			t.Run(fmt.Sprintf("rank %d of %d", rank, size), func(t *testing.T) { test(t, c) })
		})
	}
	all.Wait()
}

// OnRanks runs suite on every target: on the launcher's processes if there is one, and otherwise on groups of
// 1, 2, 3 and 5 goroutines. MPI starts only once, so a package has one such test, whose subtests run in turn.
func OnRanks(t *testing.T, suite func(t *testing.T, r Rank)) {
	if mpi.FindLauncher() != nil {
		world := Get(comm.World())(t)
		defer func() { Must(t, world.Close()) }()
		for _, target := range [...]Target{Host, Shadow, GPU} {
			t.Run(string(target), func(t *testing.T) { suite(t, Rank{target, world}) })
		}
		return
	}
	t.Parallel()
	Each(t, func(t *testing.T, target Target) {
		target.Open(t) // to skip a missing GPU
		sizes := []int{1, 2, 3, 5}
		if target == Emulated || target == GPU || testing.Short() {
			sizes = []int{3}
		}
		for _, size := range sizes {
			OnThreads(t, size, target == Shadow && size == 2, func(t *testing.T, c comm.Comm) { suite(t, Rank{target, c}) })
		}
	})
}

// Config returns the settings of the rank's queue.
func (r Rank) Config() device.Config {
	config := Config()
	config.Comm, config.Threads = r.Comm, 1
	return config
}

// Open is [Target.Open] for the group.
func (r Rank) Open(t testing.TB) *device.Queue { return r.OpenWith(t, r.Config()) }

// IsLast reports whether this is the last rank, which always has rows.
func (r Rank) IsLast() bool { return r.Rank() == r.Size()-1 }

// Uneven returns a layout of whole nodes in which later ranks have more. Among three or more, rank 1 has none.
func (r Rank) Uneven(n, nodeSize int) vec.Layout {
	counts, left := make([]int, r.Size()), n
	for rank := range r.Size() - 1 {
		if rank != 1 {
			counts[rank] = n / nodeSize * 2 * (rank + 1) / (r.Size() * (r.Size() + 1)) * nodeSize
			left -= counts[rank]
		}
	}
	counts[r.Size()-1] = left
	return vec.LayoutOf(r.Comm, counts...)
}

// Own returns this rank's elements of a whole vector.
func Own[E any](layout vec.Layout, whole []E) []E {
	lo, hi := layout.Range()
	return whole[lo:hi]
}

// OwnRows returns a copy of this rank's rows of a whole matrix.
func OwnRows[T num.Number](layout vec.Layout, whole sparse.CSR[T]) sparse.CSR[T] {
	return whole.Between(layout.Range())
}

// Spread returns a vector with this rank's elements of a whole one.
func Spread[T num.Number](t testing.TB, q *device.Queue, layout vec.Layout, side device.Side, whole []T) *vec.Vec[T] {
	v := vec.NewOn[T](q, layout, side)
	Must(t, v.SetValues(Own(layout, whole)))
	return v
}

// Whole returns the elements of all ranks.
func Whole[T num.Number](t testing.TB, v *vec.Vec[T]) []T {
	t.Helper()
	wide := make([]complex128, v.Layout().Global())
	copy(Own(v.Layout(), wide), Widen(Get(v.Values())(t)))
	Must(t, v.Layout().Comm().Sum(num.Cast[float64](wide)))
	whole := make([]T, len(wide))
	for i, z := range wide {
		whole[i] = num.Narrow[T](z)
	}
	return whole
}
