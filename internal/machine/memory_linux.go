package machine

import (
	"bytes"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Memory returns the bytes that the machine has, or that its container allows.
func Memory() int {
	limit := math.MaxInt
	if info := new(unix.Sysinfo_t); unix.Sysinfo(info) == nil {
		limit = int(info.Totalram+info.Totalswap) * int(info.Unit)
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // absent outside a container
	if allowed, err := strconv.Atoi(string(bytes.TrimSpace(text))); err == nil {
		limit = min(limit, allowed)
	}
	return limit
}
