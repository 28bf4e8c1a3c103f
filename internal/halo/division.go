// Package halo moves the elements that one process needs from the others.
package halo

import (
	"encoding/binary"
	"sort"

	"github.com/tandem-linalg/tandem/comm"
)

// A Division gives each process of a group one range of indices, in the order of their ranks. Divisions
// compare with ==, with the same result on every process.
type Division struct {
	Comm           comm.Comm
	Global, Lo, Hi int
	starts         string // eight bytes for each rank, if there are several
}

// Divide returns the division in which the processes have those numbers of indices.
func Divide(c comm.Comm, counts ...int) Division {
	d := Division{Comm: c}
	var starts []byte
	for rank, count := range counts {
		if rank == c.Rank() {
			d.Lo, d.Hi = d.Global, d.Global+count
		}
		if len(counts) > 1 {
			starts = binary.LittleEndian.AppendUint64(starts, uint64(d.Global))
		}
		d.Global += count
	}
	d.starts = string(starts)
	return d
}

// Start returns the first index of a rank. Past the last rank it is the number of indices.
func (d Division) Start(rank int) int {
	switch {
	case rank >= d.Comm.Size():
		return d.Global
	case rank == 0:
		return 0
	}
	return int(binary.LittleEndian.Uint64([]byte(d.starts[8*rank:][:8])))
}

// Counts returns how many indices each rank has.
func (d Division) Counts() []int {
	counts := make([]int, d.Comm.Size())
	for rank := range counts {
		counts[rank] = d.Start(rank+1) - d.Start(rank)
	}
	return counts
}

// Owner returns the rank that has index i.
func (d Division) Owner(i int) int {
	return sort.Search(d.Comm.Size(), func(rank int) bool { return d.Start(rank+1) > i })
}

// Local returns how many indices this process has.
func (d Division) Local() int { return d.Hi - d.Lo }

// Owns reports whether this process has index i.
func (d Division) Owns(i int) bool { return d.Lo <= i && i < d.Hi }

// HasNodesOf reports whether every process has whole runs of that many indices.
func (d Division) HasNodesOf(size int) bool {
	for rank := range d.Comm.Size() {
		if d.Start(rank+1)%size != 0 {
			return false
		}
	}
	return true
}
