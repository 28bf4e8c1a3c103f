package vec

import (
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/halo"
)

// MaxLocal is the most elements that one process can hold in a vector.
const MaxLocal = math.MaxInt32

// A Layout says how a range of indices is spread over a group of processes: each holds one run, in the
// order of their ranks. Layouts are values, and compare with ==.
type Layout struct{ division halo.Division }

// SelfLayout returns that of n indices on this process alone. Like the others that make a layout, it panics
// unless each process gets from 0 to [MaxLocal].
func SelfLayout(n int) Layout { return LayoutOf(comm.Self(), n) }

// NewLayout returns the layout in which this process holds the given number of indices. It is collective.
func NewLayout(c comm.Comm, local int) (Layout, error) {
	counts, err := c.Group().Gather(local)
	if err != nil {
		return Layout{}, err
	}
	return LayoutOf(c, counts...), nil
}

// EvenLayout shares out n indices as evenly as whole nodes of nodeSize allow. The last process also gets any that are left.
func EvenLayout(c comm.Comm, n, nodeSize int) Layout {
	counts, nodes := make([]int, c.Size()), n/nodeSize
	for rank := range counts {
		if counts[rank] = nodes / len(counts) * nodeSize; rank < nodes%len(counts) {
			counts[rank] += nodeSize
		}
	}
	counts[len(counts)-1] += n % nodeSize
	return LayoutOf(c, counts...)
}

// LayoutOf returns the layout in which the processes, by rank, hold those numbers of indices.
func LayoutOf(c comm.Comm, counts ...int) Layout {
	if len(counts) != c.Size() {
		panic(fmt.Sprintf("vec.LayoutOf: %d counts for %d processes", len(counts), c.Size()))
	}
	for _, count := range counts {
		if count < 0 || count > MaxLocal {
			panic(fmt.Sprintf("vec.Layout: length %d is not between 0 and %d", count, MaxLocal))
		}
	}
	return Layout{halo.Divide(c, counts...)}
}

// Comm returns the group of processes.
func (l Layout) Comm() comm.Comm { return l.division.Comm }

// IsSpread reports whether the group has more than one process.
func (l Layout) IsSpread() bool { return l.Comm() != comm.Self() }

// Global returns the number of indices on all processes.
func (l Layout) Global() int { return l.division.Global }

// Local returns the number of indices on this process.
func (l Layout) Local() int { return l.division.Local() }

// Range returns the global indices that this process holds: from lo up to hi.
func (l Layout) Range() (lo, hi int) { return l.division.Lo, l.division.Hi }

// Counts returns the number of indices on each process.
func (l Layout) Counts() []int { return l.division.Counts() }

// Owner returns the rank of the process that holds a global index.
func (l Layout) Owner(i int) int { return l.division.Owner(i) }

// difference says what the local lengths do not.
func (l Layout) difference(other Layout) string {
	if !l.IsSpread() && !other.IsSpread() {
		return ""
	}
	return fmt.Sprintf(", spread as %v and %v", l.Counts(), other.Counts())
}

// Division returns the layout for Tandem's own packages.
func (l Layout) Division() halo.Division { return l.division }
