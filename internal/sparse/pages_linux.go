package sparse

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tandem-linalg/tandem/internal/num"
)

// makeStream allocates an array that every product reads from end to end. A large one asks for
// huge pages, which are quicker both to fault in and to read.
func makeStream[E num.Number | uint16 | int8](n int) []E {
	s := make([]E, n)
	if memory := num.Cast[byte](s); len(memory) >= 2*hugePage {
		advise(memory, hugePage, unix.MADV_HUGEPAGE)
	}
	return s
}

const hugePage = 2 << 20

// Discard gives the pages of a large array back to the system now, without waiting for the garbage
// collector. Nothing may read it afterwards.
func Discard(memory []byte) {
	if len(memory) >= hugePage {
		advise(memory, unix.Getpagesize(), unix.MADV_DONTNEED)
	}
}

// advise applies to the whole pages in memory.
func advise(memory []byte, page, advice int) {
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % uintptr(page))
	_ = unix.Madvise(memory[skip:][:(len(memory)-skip)&^(page-1)], advice) // only advice
}
