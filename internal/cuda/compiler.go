package cuda

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/dylib"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/par"
)

// A Compiler turns CUDA C++ into machine code through NVRTC. It needs no GPU, and serves one goroutine at a time.
type Compiler struct {
	driverMajor int
	// Version is NVRTC's, as in "13.0".
	Version string
	flags   []string
	cache   diskCache
	pool    *par.Pool
	// ahead has an entry for each source that has been met. It holds the image until that is asked for.
	ahead map[string][]byte
}

// NewCompiler returns a compiler for GPUs of one compute capability, under a driver for the given
// major version of CUDA. It keeps its results in the folder cache, unless that is empty.
func NewCompiler(driverMajor, capability int, cache string, pool *par.Pool) (*Compiler, error) {
	lib, err := NVRTC().Open(driverMajor)
	if err != nil {
		return nil, err
	}
	var major, minor int32
	if err := lib.Do("nvrtcVersion", uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))); err != nil {
		return nil, err
	}
	flags := []string{fmt.Sprintf("--gpu-architecture=sm_%d", capability), "--std=c++17", "--device-as-default-execution-space"}
	return &Compiler{driverMajor, fmt.Sprintf("%d.%d", major, minor), flags, diskCache(cache), pool, map[string][]byte{}}, nil
}

// Compile returns the machine code for source. If that has to be made, so is the code for the sources
// that soon gives, side by side.
func (c *Compiler) Compile(source string, soon func() []string) ([]byte, error) {
	image := c.ahead[source]
	if c.ahead[source] = nil; image != nil {
		return image, nil
	}
	if image, ok := c.cache.get(c.key(source)); ok {
		return image, nil
	}
	var others []string
	for _, other := range soon() {
		if _, met := c.ahead[other]; !met {
			c.ahead[other], others = nil, append(others, other)
		}
	}
	var err error
	images := make([][]byte, len(others))
	c.pool.For(len(others)+1, func(_, k int) {
		if k == 0 {
			image, err = c.obtain(source)
		} else {
			images[k-1], _ = c.obtain(others[k-1]) // a failure shows when that source is asked for
		}
	})
	for k, other := range others {
		c.ahead[other] = images[k]
	}
	return image, err
}

func (c *Compiler) key(source string) string {
	return strings.Join(append([]string{c.Version, source}, c.flags...), "\x00")
}

// obtain may be called by several workers at once.
func (c *Compiler) obtain(source string) ([]byte, error) {
	if image, ok := c.cache.get(c.key(source)); ok {
		return image, nil
	}
	nvrtc, err := NVRTC().Open(c.driverMajor)
	if err != nil {
		return nil, err
	}
	image, err := c.run(nvrtc, source)
	if err != nil {
		return nil, err
	}
	c.cache.put(c.key(source), image)
	return image, nil
}

func (c *Compiler) run(nvrtc *Library, source string) ([]byte, error) {
	var program uintptr
	if err := nvrtc.Do("nvrtcCreateProgram", uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dylib.CString(source))),
		uintptr(unsafe.Pointer(dylib.CString("kernel.cu"))), 0, 0, 0); err != nil {
		return nil, err
	}
	defer func() { _ = nvrtc.Do("nvrtcDestroyProgram", uintptr(unsafe.Pointer(&program))) }()

	flags := make([]*byte, len(c.flags))
	for k, flag := range c.flags {
		flags[k] = dylib.CString(flag)
	}
	if nvrtc.Do("nvrtcCompileProgram", program, uintptr(len(flags)), uintptr(unsafe.Pointer(&flags[0]))) != nil {
		messages, _ := fetch(nvrtc, program, "nvrtcGetProgramLog")
		return nil, fault.Errorf("%w: NVRTC %s cannot compile a kernel:\n%s", accel.ErrDevice, c.Version, strings.TrimRight(string(messages), "\x00\n"))
	}
	return fetch(nvrtc, program, "nvrtcGetCUBIN")
}

// fetch calls one of NVRTC's pairs of functions that give a size and then the data.
func fetch(nvrtc *Library, program uintptr, function string) ([]byte, error) {
	var size int
	if err := nvrtc.Do(function+"Size", program, uintptr(unsafe.Pointer(&size))); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	return data, nvrtc.Do(function, program, uintptr(unsafe.Pointer(unsafe.SliceData(data))))
}
