//go:build !linux

package machine

import "math"

// Memory is unknown here, so nothing is refused for its size.
func Memory() int { return math.MaxInt }
