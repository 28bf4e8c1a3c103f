// Package machine tells whether the host has room for an allocation, since Go ends a process that asks for too much.
package machine

import "runtime"

// CanHold reports whether that many bytes fit beside the live heap. Small sizes are not worth the asking.
func CanHold(bytes int) bool {
	const small = 256 << 20
	fits := func() bool {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return bytes <= Memory()-int(stats.HeapAlloc)
	}
	if bytes < small || fits() {
		return true
	}
	runtime.GC()
	return fits()
}
