package shadow

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/dylib"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed emulator/cuda.h
	shim string
	//go:embed emulator/threads.cc
	threads string
)

// An Emulator runs CUDA source on the CPU, compiled by g++, on linux/amd64. A block's threads
// are fibers that take turns at each barrier and shuffle. It finds faults of logic, but no races.
type Emulator struct {
	folder  string
	nvrtc   *cuda.Compiler
	runtime *dylib.Library
	kernels map[uintptr]*emulated
}

type emulated struct {
	name  string
	sizes []int // of the parameters
}

// NewEmulator returns an emulator that keeps compiled code in folder. If nvrtc is not nil, every
// kernel must also compile with that.
func NewEmulator(folder string, nvrtc *cuda.Compiler) (e *Emulator, err error) {
	e = &Emulator{folder: folder, nvrtc: nvrtc, kernels: map[uintptr]*emulated{}}
	if e.runtime, err = e.build(threads, "-O2"); err == nil {
		e.runtime.Symbol("launch") // so that blocks side by side need not look it up
	}
	return e, err
}

func (e *Emulator) build(source, optimization string) (*dylib.Library, error) {
	source = shim + source
	sum := sha256.Sum256([]byte(source))
	path := filepath.Join(e.folder, hex.EncodeToString(sum[:16])+".so")
	if _, err := os.Stat(path); err == nil {
		return dylib.Open(path)
	}
	if err := os.MkdirAll(e.folder, 0o700); err != nil {
		return nil, err
	}
	partial, err := os.MkdirTemp(e.folder, "partial-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(partial)
	output := filepath.Join(partial, "kernel.so")
	compile := exec.Command("g++", "-std=c++17", optimization, "-w", "-pipe", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-gnu-unique",
		"-fno-strict-aliasing", "-fno-exceptions", "-fwrapv", "-mpopcnt", "-nodefaultlibs", "-x", "c++", "-", "-lm", "-lc", "-o", output)
	compile.Stdin = strings.NewReader(source)
	if messages, err := compile.CombinedOutput(); err != nil {
		return nil, fault.Errorf("%w: g++: %w\n%s", accel.ErrDevice, err, messages)
	}
	if err := os.Rename(output, path); err != nil {
		return nil, err
	}
	return dylib.Open(path)
}

func (e *Emulator) load(source, name string, soon func() []string) (uintptr, error) {
	if e.nvrtc != nil {
		if _, err := e.nvrtc.Compile(source, soon); err != nil {
			return 0, err
		}
	}
	exported := regexp.MustCompile(`extern (__shared__ (\w+) \w+)\[\]`).ReplaceAllString(source, fmt.Sprintf("${1}[%d / sizeof($2)]", sharedMemory))
	for _, match := range regexp.MustCompile(`(?m)^\w*KERNEL(?:\(\w+\))?\s+(\w+)\(`).FindAllStringSubmatch(source, -1) {
		exported += fmt.Sprintf("\nEXPORT(%s)", match[1])
	}
	lib, err := e.build(exported, "-O0")
	if err != nil {
		return 0, err
	}
	sizes := make([]int, 64)
	count, err := lib.Call("sizes_"+name, uintptr(unsafe.Pointer(&sizes[0])))
	handle := lib.Symbol("run_" + name)
	e.kernels[handle] = &emulated{name, sizes[:int32(count)]}
	return handle, err
}

// prepare copies the launch's parameters, as the driver does, and returns the work.
func (e *Emulator) prepare(l *accel.Launch) func() error {
	kernel, launch := e.kernels[l.Function.Handle], *l
	if len(l.Params) != len(kernel.sizes) {
		return func() error {
			return fault.Errorf("%w: %d arguments for %s, which has %d", accel.ErrDevice, len(launch.Params), kernel.name, len(kernel.sizes))
		}
	}
	launch.Params = slices.Clone(l.Params)
	for k, size := range kernel.sizes {
		value := make([]complex128, (size+15)/16)
		copy(num.Cast[byte](value), unsafe.Slice((*byte)(l.Params[k]), size))
		launch.Params[k] = unsafe.Pointer(&value[0])
	}
	return func() error {
		defer runtime.KeepAlive(launch.Params)
		if !launch.Together {
			return e.run(&launch, 0, launch.Blocks)
		}
		var blocks sync.WaitGroup
		errs := make([]error, launch.Blocks)
		for b := range errs {
			blocks.Go(func() { errs[b] = e.run(&launch, b, b+1) })
		}
		blocks.Wait()
		return cmp.Or(errs...)
	}
}

// run runs some of a launch's blocks, one after another.
func (e *Emulator) run(l *accel.Launch, first, end int) error {
	status, err := e.runtime.Call("launch", l.Function.Handle, uintptr(first), uintptr(end), uintptr(l.Blocks), uintptr(l.Threads),
		uintptr(unsafe.Pointer(unsafe.SliceData(l.Params))))
	if int32(status) != 0 {
		return cmp.Or(err, fault.Errorf("%w: the threads of %s wait for each other for ever", accel.ErrDevice, e.kernels[l.Function.Handle].name))
	}
	return err
}
