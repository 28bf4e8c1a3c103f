// Package cuda calls NVIDIA's libraries, which it loads at run time.
package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/dylib"
	"github.com/tandem-linalg/tandem/internal/fault"
)

// A Component is one of NVIDIA's shared libraries.
type Component struct {
	Name string
	// files gives the library's file name under CUDA 13 and under CUDA 12.
	files [2]string
	// origin says where to get the library.
	origin string
	// describe is the function that turns a status into text.
	describe string
	// outOfMemory is the status that means just that.
	outOfMemory int32
}

const fromToolkit = "it is part of the CUDA toolkit, 12 or 13; set CUDA_HOME or LD_LIBRARY_PATH if that is installed elsewhere"

const driverOutOfMemory, sparseOutOfMemory, blasOutOfMemory, solverOutOfMemory = 2, 2, 3, 2

// DriverLibrary is the CUDA driver.
func DriverLibrary() Component {
	return Component{"CUDA driver", [2]string{"libcuda.so.1", "libcuda.so.1"}, "it comes with NVIDIA's display driver", "", driverOutOfMemory}
}

// NVRTC is the run-time compiler.
func NVRTC() Component {
	return Component{"NVRTC", [2]string{"libnvrtc.so.13", "libnvrtc.so.12"}, fromToolkit, "nvrtcGetErrorString", -1}
}

// CuSPARSE is the sparse matrix library.
func CuSPARSE() Component {
	return Component{"cuSPARSE", [2]string{"libcusparse.so.12", "libcusparse.so.12"}, fromToolkit, "cusparseGetErrorString", sparseOutOfMemory}
}

// CuBLAS is the library of dense products.
func CuBLAS() Component {
	return Component{"cuBLAS", [2]string{"libcublas.so.13", "libcublas.so.12"}, fromToolkit, "cublasGetStatusString", blasOutOfMemory}
}

// CuSOLVER is the library of factorizations.
func CuSOLVER() Component {
	return Component{"cuSOLVER", [2]string{"libcusolver.so.12", "libcusolver.so.11"}, fromToolkit, "", solverOutOfMemory}
}

// Toolkit lists the components that come with the CUDA toolkit.
func Toolkit() []Component { return []Component{NVRTC(), CuSPARSE(), CuBLAS(), CuSOLVER(), NVTX()} }

// A Library is a loaded Component. It serves one goroutine at a time.
type Library struct {
	*dylib.Library
	component Component
}

// Open loads the component. major is the newest CUDA version that the driver supports.
func (c Component) Open(major int) (*Library, error) {
	files := c.files[:]
	if major < 13 || files[0] == files[1] {
		files = files[1:]
	}
	folders := searchFolders()
	for _, file := range files {
		for _, folder := range append([]string{""}, folders...) {
			if lib, err := dylib.Open(filepath.Join(folder, file)); err == nil {
				return &Library{lib, c}, nil
			}
		}
	}
	return nil, fault.Errorf("%w: cannot load the %s library (%s) from the system's library path or %s: %s",
		accel.ErrNoGPU, c.Name, strings.Join(files, " or "), strings.Join(folders, ", "), c.origin)
}

func searchFolders() (folders []string) {
	for _, root := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX")} {
		if root != "" {
			folders = append(folders, filepath.Join(root, "lib64"), filepath.Join(root, "lib"))
		}
	}
	return append(folders, "/usr/local/cuda/lib64")
}

// Do calls a function that returns a status, and turns that into an error.
//
//go:uintptrescapes
func (l *Library) Do(function string, args ...uintptr) error {
	return l.do(function, args)
}

func (l *Library) do(function string, args []uintptr) error {
	result, err := l.Invoke(function, args)
	return l.check(function, result, err)
}

// check turns the status that a function has returned into an error.
func (l *Library) check(function string, result uintptr, err error) error {
	if err != nil {
		return fault.Errorf("%w: %w", accel.ErrNoGPU, err)
	}
	status := int32(result)
	if status == 0 {
		return nil
	}
	kind := accel.ErrDevice
	switch status {
	case l.component.outOfMemory:
		kind = accel.ErrOutOfMemory
	case driverCrowded: // no other library's statuses are so high
		kind = accel.ErrCrowded
	}
	return fault.Errorf("%w: %s: %s", kind, function, l.describe(status))
}

func (l *Library) describe(status int32) string {
	var text uintptr
	if l.component == DriverLibrary() {
		_, _ = l.Call("cuGetErrorString", uintptr(status), uintptr(unsafe.Pointer(&text)))
	} else if l.component.describe != "" {
		text, _ = l.Call(l.component.describe, uintptr(status))
	}
	return strings.TrimSpace(fmt.Sprintf("%s (status %d)", dylib.GoString(text), status))
}
