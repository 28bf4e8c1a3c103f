package main

import (
	"os"
	"syscall"
)

// largestResident returns the most bytes that a process, or any that it has waited for, has held.
func largestResident(state *os.ProcessState) int {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		return 1024 * int(usage.Maxrss)
	}
	return 0
}
