package device

import (
	"slices"
	"unsafe"
	"weak"

	"github.com/tandem-linalg/tandem/internal/sparse"
)

const (
	// leastSpare is the size below which the runtime reuses memory as cheaply.
	leastSpare = 64 << 10
	mostSpares = 32
	cacheLine  = 64
)

// spares are the host's memory of large arrays that have been closed. Using it again saves clearing it and
// faulting it in. They are weak, so they last only until the garbage collector would have had them.
type spares []spare

type spare struct {
	first weak.Pointer[byte]
	size  int
	paged bool // it still has its pages
}

func (list *spares) add(memory []byte) {
	if len(memory) >= leastSpare && uintptr(unsafe.Pointer(&memory[0]))%cacheLine == 0 {
		*list = append((*list)[max(0, len(*list)-mostSpares+1):], spare{weak.Make(&memory[0]), len(memory), true})
		list.discardBeyond(sparse.WorthDiscarding)
	}
}

// pagedBytes returns the memory that they hold.
func (list *spares) pagedBytes() (bytes int) {
	for _, s := range *list {
		if s.paged && s.first.Value() != nil {
			bytes += s.size
		}
	}
	return bytes
}

// discardBeyond gives back the pages of all but the latest, which may keep that many bytes.
func (list *spares) discardBeyond(bytes int) {
	for k, s := range slices.Backward(*list) {
		if first := s.first.Value(); first != nil && s.paged && s.size > bytes {
			sparse.Discard(unsafe.Slice(first, s.size))
			(*list)[k].paged = false
		} else if first != nil && s.paged {
			bytes -= s.size
		}
	}
}

// take returns the latest that has that size or a little more, or nil. It may hold anything.
func (list *spares) take(size int) []byte {
	for k, s := range slices.Backward(*list) {
		if s.size < size || s.size > size+size/8 {
			continue
		}
		if first := s.first.Value(); first != nil {
			*list = slices.Delete(*list, k, k+1)
			return unsafe.Slice(first, size)
		}
	}
	return nil
}
