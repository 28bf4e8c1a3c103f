package cuda

import (
	"cmp"
	"runtime"
	"structs"
	"sync"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/dylib"
)

const (
	attributeExternShared              = 8
	attributeCooperative               = 2
	attributeProgrammaticSerialization = 6
	captureModeRelaxed                 = 2

	// Early launches need Hopper, and a driver that can capture them.
	earlyCapability = 90
	earlyDriver     = 12030
)

// launchConfig is CUlaunchConfig.
type launchConfig struct {
	_              structs.HostLayout
	grid, block    [3]uint32
	sharedBytes    uint32
	stream         uintptr
	attributes     *launchAttribute
	attributeCount uint32
}

// launchAttribute is CUlaunchAttribute.
type launchAttribute struct {
	_     structs.HostLayout
	id    uint32
	value [8]uint64
}

// Load compiles source, unless a cache has it, and returns the kernel of that name.
func (d *Device) Load(source, name string, soon func() []string) (accel.Function, error) {
	module, ok := d.modules[source]
	if !ok {
		image, err := d.compiler.Compile(source, soon)
		if err != nil {
			return accel.Function{}, err
		}
		var loaded uintptr
		if err := d.call("cuModuleLoadData", uintptr(unsafe.Pointer(&loaded)), uintptr(unsafe.Pointer(&image[0]))); err != nil {
			return accel.Function{}, err
		}
		module, d.modules[source] = loaded, loaded
	}
	var (
		function uintptr
		blocks   int32
	)
	if err := d.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(dylib.CString(name)))); err != nil {
		return accel.Function{}, err
	}
	err := d.call("cuOccupancyMaxActiveBlocksPerMultiprocessor", uintptr(unsafe.Pointer(&blocks)), function, accel.BlockSize, 0)
	return accel.Function{Handle: function, Resident: max(1, int(blocks)) * d.properties.Processors}, err
}

// Launch starts a kernel. l and its parameters must be on the heap.
func (d *Device) Launch(l *accel.Launch) error {
	d.launch = launchConfig{grid: [3]uint32{uint32(l.Blocks), 1, 1}, block: [3]uint32{uint32(l.Threads), 1, 1},
		sharedBytes: uint32(l.Shared), stream: d.stream}
	if l.Shared > 0 {
		if err := d.invoke("cuFuncSetAttribute", l.Function.Handle, attributeExternShared, uintptr(l.Shared)); err != nil {
			return err
		}
	}
	if l.Early && d.properties.Capability >= earlyCapability && d.driver.Version >= earlyDriver {
		d.turnOn(attributeProgrammaticSerialization)
	} else if l.Together {
		d.turnOn(attributeCooperative)
	}
	err := d.invoke("cuLaunchKernelEx", uintptr(unsafe.Pointer(&d.launch)), l.Function.Handle, uintptr(unsafe.Pointer(unsafe.SliceData(l.Params))), 0)
	runtime.KeepAlive(l)
	return err
}

func (d *Device) turnOn(attribute uint32) {
	d.attribute = launchAttribute{id: attribute, value: [8]uint64{1}}
	d.launch.attributes, d.launch.attributeCount = &d.attribute, 1
}

// captures keeps apart the captures of all queues and the calls that wait for the whole device. Such
// a wait fails during a capture and spoils it, and a library reports that failure at its thread's next launch.
var captures sync.RWMutex

// destroyHandle releases a library's handle, which waits for the whole device.
func (l *Library) destroyHandle(function string, handle uintptr) error {
	captures.Lock()
	defer captures.Unlock()
	return l.Do(function, handle)
}

// Capture turns what work launches into a graph, and runs none of it.
func (d *Device) Capture(work func() error) (accel.Graph, error) {
	g := &graph{device: d}
	err := d.Bound(func() (err error) {
		// The caller's stream may be one that cannot capture.
		stream := d.stream
		d.stream = d.private
		defer func() { d.stream = stream }()

		var captured uintptr
		if err := d.captureInto(&captured, work); err != nil {
			_ = d.destroy("cuGraphDestroy", captured)
			return err
		}
		return cmp.Or(
			d.call("cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&g.executable)), captured, 0),
			d.invoke("cuGraphDestroy", captured),
		)
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// captureInto ends the capture even if work panics.
func (d *Device) captureInto(captured *uintptr, work func() error) (err error) {
	captures.RLock()
	defer captures.RUnlock()
	if err := d.invoke("cuStreamBeginCapture_v2", d.stream, captureModeRelaxed); err != nil {
		return err
	}
	defer func() {
		err = cmp.Or(err, d.call("cuStreamEndCapture", d.stream, uintptr(unsafe.Pointer(captured))))
	}()
	return work()
}

type graph struct {
	device     *Device
	executable uintptr
}

func (g *graph) Launch() error {
	return g.device.invoke("cuGraphLaunch", g.executable, g.device.stream)
}

func (g *graph) Close() { _ = g.device.invoke("cuGraphExecDestroy", g.executable) }
