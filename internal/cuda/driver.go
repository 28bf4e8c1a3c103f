package cuda

import (
	"bytes"
	"cmp"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/fault"
)

const (
	attributeProcessors      = 16
	attributeCapabilityMajor = 75
	attributeCapabilityMinor = 76
	attributeCooperates      = 95
	attributeSharedMemory    = 97

	driverCrowded = 720

	oldestDriver       = 12000
	oldestCapability   = 70
	longArgumentDriver = 12010
)

// A Driver is the initialized CUDA driver.
type Driver struct {
	*Library
	// Version is the newest CUDA that the driver supports: 13000 for 13.0.
	Version int
	// Count is the number of GPUs.
	Count int
}

// OpenDriver loads and initializes the driver.
func OpenDriver() (*Driver, error) {
	lib, err := DriverLibrary().Open(0)
	if err != nil {
		return nil, err
	}
	var version, count int32
	if err := cmp.Or(
		lib.Do("cuInit", 0),
		lib.Do("cuDriverGetVersion", uintptr(unsafe.Pointer(&version))),
		lib.Do("cuDeviceGetCount", uintptr(unsafe.Pointer(&count))),
	); err != nil {
		return nil, fault.Errorf("%w: the CUDA driver does not start: %w", accel.ErrNoGPU, err)
	}
	if version < oldestDriver {
		return nil, fault.Errorf("%w: the driver supports CUDA %d.%d, and 12.0 is needed", accel.ErrNoGPU, version/1000, version%1000/10)
	}
	return &Driver{lib, int(version), int(count)}, nil
}

// Major returns the major part of Version.
func (d *Driver) Major() int { return d.Version / 1000 }

// Describe returns the properties of one GPU.
func (d *Driver) Describe(index int) (accel.Properties, error) {
	if index >= d.Count {
		return accel.Properties{}, fault.Errorf("%w: GPU %d was asked for, and the driver sees %d", accel.ErrNoGPU, index, d.Count)
	}
	var (
		name                     [256]byte
		memory                   int
		processors, major, minor int32
	)
	gpu, err := d.handle(index)
	err = cmp.Or(err,
		d.Do("cuDeviceGetName", uintptr(unsafe.Pointer(&name)), uintptr(len(name)), gpu),
		d.Do("cuDeviceTotalMem_v2", uintptr(unsafe.Pointer(&memory)), gpu),
		d.Do("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&processors)), attributeProcessors, gpu),
		d.Do("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&major)), attributeCapabilityMajor, gpu),
		d.Do("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&minor)), attributeCapabilityMinor, gpu),
	)
	text, _, _ := bytes.Cut(name[:], []byte{0})
	return accel.Properties{Name: string(text), Capability: int(10*major + minor), Processors: int(processors), Memory: memory}, err
}

func (d *Driver) handle(index int) (uintptr, error) {
	var gpu int32
	err := d.Do("cuDeviceGet", uintptr(unsafe.Pointer(&gpu)), uintptr(index))
	return uintptr(gpu), err
}
