package cuda

import (
	"cmp"
	"runtime"
	"time"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/par"
)

const streamNonBlocking = 1

// Config says which GPU to open, and how.
type Config struct {
	// A negative Index takes Turn, modulo the number of GPUs.
	Index, Turn int
	KernelCache string
	// Stream, if not 0, is the caller's stream to work on.
	Stream uintptr
	// Pool compiles, and copies to and from page-locked memory.
	Pool *par.Pool
}

// A Device is one stream on a GPU's primary context. It implements [accel.Device].
type Device struct {
	Index      int
	driver     *Driver
	properties accel.Properties
	context    uintptr
	stream     uintptr // where work goes now
	private    uintptr // the stream that is ours, and that captures
	stopwatch  [2]uintptr
	compiler   *Compiler
	modules    map[string]uintptr
	staging    staging

	cooperates, sharedMemory int32

	// Arguments live here so that frequent calls allocate nothing.
	args      [8]uintptr
	launch    launchConfig
	attribute launchAttribute
}

// Open prepares a GPU for work.
func Open(config Config) (*Device, error) {
	driver, err := OpenDriver()
	if err != nil {
		return nil, err
	}
	if config.Index < 0 {
		config.Index = config.Turn % max(1, driver.Count)
	}
	d := &Device{Index: config.Index, driver: driver, modules: map[string]uintptr{}, staging: staging{pool: config.Pool}}
	if d.properties, err = driver.Describe(config.Index); err != nil {
		return nil, err
	}
	if d.properties.Capability < oldestCapability {
		return nil, fault.Errorf("%w: %s is older than compute capability 7.0", accel.ErrNoGPU, d.properties.Name)
	}
	if d.compiler, err = NewCompiler(driver.Major(), d.properties.Capability, config.KernelCache, config.Pool); err != nil {
		return nil, err
	}
	gpu, err := driver.handle(config.Index)
	if err != nil {
		return nil, err
	}
	// The context is never released: it belongs to the process, and takes half a second to make again.
	if err := driver.Do("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&d.context)), gpu); err != nil {
		return nil, err
	}
	if err := cmp.Or(
		driver.Do("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&d.cooperates)), attributeCooperates, gpu),
		driver.Do("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&d.sharedMemory)), attributeSharedMemory, gpu),
		d.call("cuStreamCreate", uintptr(unsafe.Pointer(&d.private)), streamNonBlocking),
		d.call("cuEventCreate", uintptr(unsafe.Pointer(&d.stopwatch[0])), 0),
		d.call("cuEventCreate", uintptr(unsafe.Pointer(&d.stopwatch[1])), 0),
	); err != nil {
		_ = d.Close()
		return nil, err
	}
	if d.stream = config.Stream; d.stream == 0 {
		d.stream = d.private
	}
	return d, nil
}

// Properties describes the GPU.
func (d *Device) Properties() accel.Properties { return d.properties }

// ChainMemory needs CUDA 12.1, of the compiler too.
func (d *Device) ChainMemory() int {
	if d.cooperates == 0 || d.driver.Version < longArgumentDriver || d.compiler.Version == "12.0" {
		return 0
	}
	return int(d.sharedMemory)
}

// Stream returns the stream that work is going to.
func (d *Device) Stream() uintptr { return d.stream }

// OpenLibrary loads the version of c that suits the driver.
func (d *Device) OpenLibrary(c Component) (*Library, error) { return c.Open(d.driver.Major()) }

// Bound calls f with the context current. A context belongs to a thread and goroutines move, so
// every entry into CUDA comes through here.
func (d *Device) Bound(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d.args[0] = d.context
	if err := d.driver.do("cuCtxSetCurrent", d.args[:1]); err != nil {
		return err
	}
	return f()
}

// call calls the driver with arguments that may point to Go's memory.
//
//go:uintptrescapes
func (d *Device) call(function string, args ...uintptr) error { return d.invoke(function, args...) }

// invoke calls the driver without allocating. Arguments may point only into d.
func (d *Device) invoke(function string, args ...uintptr) error {
	return d.Bound(func() error { return d.driver.do(function, append(d.args[:0], args...)) })
}

// Alloc takes memory from the driver.
func (d *Device) Alloc(bytes int) (accel.Pointer, error) {
	var p accel.Pointer
	err := d.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&p)), uintptr(bytes))
	return p, err
}

// Free gives memory back once the work that may use it is done. A failure shows in later calls.
func (d *Device) Free(p accel.Pointer) {
	_ = d.Wait()
	_ = d.invoke("cuMemFree_v2", uintptr(p))
}

// Zero clears memory.
func (d *Device) Zero(p accel.Pointer, bytes int) error {
	return d.invoke("cuMemsetD8Async", uintptr(p), 0, uintptr(bytes), d.stream)
}

// Wait returns when all work is done.
func (d *Device) Wait() error { return d.invoke("cuStreamSynchronize", d.stream) }

// Time runs work to its end and returns how long the GPU took.
func (d *Device) Time(work func() error) (time.Duration, error) {
	var milliseconds float32
	err := cmp.Or(
		d.invoke("cuEventRecord", d.stopwatch[0], d.stream),
		work(),
		d.invoke("cuEventRecord", d.stopwatch[1], d.stream),
		d.Wait(),
		d.call("cuEventElapsedTime", uintptr(unsafe.Pointer(&milliseconds)), d.stopwatch[0], d.stopwatch[1]),
	)
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

// Close waits, and releases all but the memory from Alloc.
func (d *Device) Close() error {
	err := cmp.Or(d.Wait(), d.releaseStaging())
	for _, module := range d.modules {
		err = cmp.Or(err, d.invoke("cuModuleUnload", module))
	}
	for _, event := range d.stopwatch {
		err = cmp.Or(err, d.destroy("cuEventDestroy_v2", event))
	}
	return cmp.Or(err, d.destroy("cuStreamDestroy_v2", d.private))
}

// destroy releases a handle if it was ever made.
func (d *Device) destroy(function string, handle uintptr) error {
	if handle == 0 {
		return nil
	}
	return d.invoke(function, handle)
}
