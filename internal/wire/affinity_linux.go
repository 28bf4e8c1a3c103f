package wire

import "golang.org/x/sys/unix"

// affinity returns the cores that the process may run on.
func affinity() (cores unix.CPUSet) {
	_ = unix.SchedGetaffinity(0, &cores) // if it is unknown, all share
	return cores
}
