package cuda

import (
	"os"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/dylib"
)

// NVTX is the library that shows ranges to Nsight.
func NVTX() Component {
	return Component{"NVTX", [2]string{"libnvtx3interop.so.1", "libnvToolsExt.so.1"}, fromToolkit, "", -1}
}

// A Profiler takes named ranges of time. A nil one does nothing.
type Profiler struct{ lib *Library }

// AttachedProfiler returns nil unless the process runs under a tool that collects ranges.
func AttachedProfiler() (*Profiler, error) {
	if os.Getenv("NVTX_INJECTION64_PATH") == "" {
		return nil, nil
	}
	lib, err := NVTX().Open(13)
	if err != nil {
		return nil, err
	}
	return &Profiler{lib}, nil
}

// A Range belongs to no thread, so a goroutine may move while it is open.
type Range struct {
	profiler *Profiler
	id       uintptr
}

// Begin opens a range.
func (p *Profiler) Begin(name string) Range {
	if p == nil {
		return Range{}
	}
	id, _ := p.lib.Call("nvtxRangeStartA", uintptr(unsafe.Pointer(dylib.CString(name)))) // a library that lacks it shows nothing
	return Range{p, id}
}

// End closes the range.
func (r Range) End() {
	if r.profiler != nil {
		_, _ = r.profiler.lib.Call("nvtxRangeEnd", r.id)
	}
}
