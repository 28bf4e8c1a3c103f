//go:build !linux

package sparse

import "github.com/tandem-linalg/tandem/internal/num"

func makeStream[E num.Number | uint16 | int8](n int) []E { return make([]E, n) }

// Discard leaves memory to the garbage collector.
func Discard([]byte) {}
