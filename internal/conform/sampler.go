package conform

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/cuda"
)

// watchedLaunches is how many of a kernel's launches of one shape racecheck sees.
const watchedLaunches = 2

// A sampler hides repeated launches from racecheck, which takes milliseconds for each. The tool is told to
// watch only lower-case names, so a kernel that it has seen enough of runs as a copy with another name.
type sampler struct {
	*cuda.Device
	kernels   map[accel.Function]*sampled
	capturing bool
}

type sampled struct {
	source, name string
	hidden       accel.Function
}

type launchShape struct {
	source, name    string
	blocks, threads int
}

// launches counts those of all queues.
var launches = struct {
	sync.Mutex
	byShape map[launchShape]int
}{byShape: map[launchShape]int{}}

func newSampler(t testing.TB, config device.Config) *sampler {
	gpu, err := cuda.Open(cuda.Config{Index: config.GPU, KernelCache: config.KernelCache, Stream: config.Stream})
	Must(t, err)
	return &sampler{Device: gpu, kernels: map[accel.Function]*sampled{}}
}

func (s *sampler) Load(source, name string, soon func() []string) (accel.Function, error) {
	function, err := s.Device.Load(source, name, soon)
	s.kernels[function] = &sampled{source: source, name: name}
	return function, err
}

func (s *sampler) Launch(l *accel.Launch) (err error) {
	k := s.kernels[l.Function]
	if !s.capturing && isNew(launchShape{k.source, k.name, l.Blocks, l.Threads}) {
		return s.Device.Launch(l)
	}
	if name := "Hidden_" + k.name; k.hidden.Handle == 0 {
		if k.hidden, err = s.Device.Load(fmt.Sprintf("#define %s %s\n%s", k.name, name, k.source), name, func() []string { return nil }); err != nil {
			return err
		}
	}
	l.Function = k.hidden
	return s.Device.Launch(l)
}

func isNew(shape launchShape) bool {
	launches.Lock()
	defer launches.Unlock()
	launches.byShape[shape]++
	return launches.byShape[shape] <= watchedLaunches
}

// Capture hides all of a graph, whose launches have each run once before.
func (s *sampler) Capture(work func() error) (accel.Graph, error) {
	s.capturing = true
	defer func() { s.capturing = false }()
	return s.Device.Capture(work)
}
