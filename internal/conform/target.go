// Package conform holds what the conformance suites share: the places where they run, and plain
// references to compare with.
//
// The suites always run on the host and the shadow device. They run on a GPU if there is one, and
// TANDEM_REQUIRE_GPU=1 makes its absence a failure. TANDEM_EMULATE=1 also runs the real kernels on
// the CPU, after compiling each with NVRTC if that is installed; TANDEM_REQUIRE_NVRTC=1 insists on it.
// TANDEM_SANITIZE=1 runs only the emulator's share, which is small and reaches every kernel, but on a GPU.
package conform

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/shadow"
)

// A Target is a place where a suite runs.
type Target string

// The targets.
const (
	Host     Target = "host"
	Shadow   Target = "shadow"
	Emulated Target = "emulated"
	GPU      Target = "gpu"
)

// Side returns the side that the target is for.
func (target Target) Side() device.Side {
	if target == Host {
		return device.CPU
	}
	return device.GPU
}

// Pick returns whichever of two names, such as those of twin types, is for the target's side.
func (target Target) Pick(host, gpu string) string {
	if target == Host {
		return host
	}
	return gpu
}

func sanitizing() bool { return os.Getenv("TANDEM_SANITIZE") != "" }

// IsHardware reports whether the target is a real GPU.
func (target Target) IsHardware() bool { return target == GPU || target == Emulated && sanitizing() }

// Each runs test on every target, in parallel.
func Each(t *testing.T, test func(t *testing.T, target Target)) {
	for _, target := range [...]Target{Host, Shadow, Emulated, GPU} {
		if sanitizing() && target != Emulated || !sanitizing() && target == Emulated && os.Getenv("TANDEM_EMULATE") == "" {
			continue
		}
		t.Run(string(target), func(t *testing.T) {
			t.Parallel()
			test(t, target)
		})
	}
}

// A Suite is a test for one scalar type.
type Suite func(t *testing.T, target Target)

// EachType runs the four instances of a generic suite on every target, in parallel.
func EachType(t *testing.T, f32, f64, c64, c128 Suite) {
	t.Parallel()
	for name, suite := range map[string]Suite{"float32": f32, "float64": f64, "complex64": c64, "complex128": c128} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Each(t, suite)
		})
	}
}

// EachTypeThinly is [EachType] for a suite whose only kernels of its own are passes. Those are many and slow to compile,
// so the emulator runs only one real and one complex type, of different precisions.
func EachTypeThinly(t *testing.T, f32, f64, c64, c128 Suite) {
	unlessEmulated := func(suite Suite) Suite {
		return func(t *testing.T, target Target) {
			if target == Emulated {
				t.Skip("other types stand for this one")
			}
			suite(t, target)
		}
	}
	EachType(t, unlessEmulated(f32), f64, c64, unlessEmulated(c128))
}

// Config returns the settings of the suites' queues, under which a fallback is an error.
func Config() device.Config {
	config := device.Defaults()
	config.Strict, config.Threads, config.Log.Output = true, 3, io.Discard
	return config
}

// Open returns a strict queue on the target, which must close without an error when the test ends.
func (target Target) Open(t testing.TB) *device.Queue { return target.OpenWith(t, Config()) }

// OpenWith is Open with other settings.
func (target Target) OpenWith(t testing.TB, config device.Config) *device.Queue {
	t.Helper()
	if target == Emulated && !sanitizing() {
		return OpenOn(t, config, NewEmulated(t, config))
	}
	if target.IsHardware() && os.Getenv("TANDEM_SANITIZE") == "racecheck" {
		return closeAfter(t, device.NewOn(config, newSampler(t, config)))
	}
	q := closeAfter(t, target.New(config))
	if target.IsHardware() {
		if err := q.OpenGPU(); err != nil && os.Getenv("TANDEM_REQUIRE_GPU") == "" {
			t.Skip("no GPU")
		} else {
			Must(t, err)
		}
	}
	return q
}

// New returns a queue that no test keeps hold of, on any target but the emulator.
func (target Target) New(config device.Config) *device.Queue {
	if target == Shadow {
		return device.NewOn(config, shadow.New())
	}
	return device.New(config)
}

// OpenOn is Open on a shadow device that the test keeps hold of.
func OpenOn(t testing.TB, config device.Config, d *shadow.Device) *device.Queue {
	return closeAfter(t, device.NewOn(config, d))
}

func closeAfter(t testing.TB, q *device.Queue) *device.Queue {
	t.Cleanup(func() {
		if err := q.Close(); err != nil {
			t.Errorf("closing the queue: %+v", err)
		}
	})
	return q
}

// NewEmulated returns a shadow device that runs the real kernels.
func NewEmulated(t testing.TB, config device.Config) *shadow.Device {
	nvrtc, err := cuda.NewCompiler(13, 90, config.KernelCache, nil)
	if os.Getenv("TANDEM_REQUIRE_NVRTC") != "" {
		Must(t, err)
	}
	d := shadow.New()
	d.Emulator, err = shadow.NewEmulator(filepath.Join(filepath.Dir(config.KernelCache), "emulated"), nvrtc)
	Must(t, err)
	return d
}

// Corpus returns the path of a file in the folder of public test data that TANDEM_CORPUS names,
// and skips the test if there is none.
func Corpus(t testing.TB, name string) string {
	folder := os.Getenv("TANDEM_CORPUS")
	if folder == "" {
		t.Skip("TANDEM_CORPUS is not set")
	}
	return filepath.Join(folder, name)
}
