package device

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/accel"
)

// Errors to test for with [errors.Is].
var (
	// ErrNoGPU means that work needs a GPU, or one of NVIDIA's libraries, and there is none.
	ErrNoGPU = accel.ErrNoGPU
	// ErrOutOfMemory means that the GPU's memory is exhausted, or that a large array does not fit the host's.
	ErrOutOfMemory = accel.ErrOutOfMemory
	// ErrDevice means that the driver, the compiler or a vendor's library reported a failure.
	ErrDevice = accel.ErrDevice
	// ErrFallback means that an operation on a GPU type would run on the host, under -device_strict.
	ErrFallback = errors.New("fallback to the host under -device_strict")
	// ErrInvalid means that an output of failed work was read before it was overwritten.
	ErrInvalid = errors.New("invalid values")
	// ErrBound means that the device copy of an array was asked for after BindToCPU.
	ErrBound = errors.New("bound to the CPU")
	// ErrClosed means that an object or its queue was used after Close.
	ErrClosed = errors.New("use after Close")
)
