package device

import (
	"fmt"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/fuse"
)

// blocksPerProcessor bounds the grid of a pass, and so the size of its workspace.
const blocksPerProcessor = 8

// gpu is an open device and what the queue keeps on it.
type gpu struct {
	accel.Device
	shadow    accel.Shadow // nil on real hardware
	allocator allocator
	graphs    graphSet

	kernels   map[Kernel]accel.Function
	passes    map[string]map[string]accel.Function // by head and body
	workspace Pointer

	// The launch in progress, kept here so that it costs no allocation.
	written fuse.Kernel
	launch  accel.Launch
	args    []uint64
	peeked  [1]complex128
}

func newGPU(device accel.Device) *gpu {
	g := &gpu{Device: device, allocator: newAllocator(device), graphs: graphSet{},
		kernels: map[Kernel]accel.Function{}, passes: map[string]map[string]accel.Function{}}
	g.shadow, _ = device.(accel.Shadow)
	return g
}

// OpenGPU opens the GPU now, if it is not open yet. The error says what is missing, and does not
// stick to the queue.
func (q *Queue) OpenGPU() error {
	if q.gpu == nil && q.gpuErr == nil {
		device, err := cuda.Open(cuda.Config{Index: q.config.GPU, Turn: q.config.nodeRank(), KernelCache: q.config.KernelCache, Stream: q.config.Stream, Pool: q.pool})
		if q.gpuErr = err; err == nil {
			q.gpu = newGPU(device)
			q.log.Infof("opened GPU %d, %s", device.Index, device.Properties().Name)
		}
	}
	return q.gpuErr
}

// Stream starts the work that is waiting and returns the CUDA stream that it went to. A kernel
// that is launched on this stream runs after that work and before any later work.
func (q *Queue) Stream() (uintptr, error) {
	if err := q.OpenGPU(); err != nil {
		return 0, err
	}
	return q.gpu.Stream(), q.Err()
}

// Memory returns the bytes of device memory that arrays hold, and those kept for reuse.
func (q *Queue) Memory() (held, cached int) {
	if q.gpu == nil {
		return 0, 0
	}
	q.gpu.allocator.collect()
	return q.gpu.allocator.heldBytes, q.gpu.allocator.cachedBytes
}

// PeakMemory returns the most bytes of device memory that arrays have held since it was last called.
func (q *Queue) PeakMemory() (peak int) {
	held, _ := q.Memory()
	if q.gpu != nil {
		peak, q.gpu.allocator.recentPeak = q.gpu.allocator.recentPeak, held
	}
	return peak
}

// hostForms reports whether the device is a shadow that runs the host's form of each operation.
func (g *gpu) hostForms() bool { return g.shadow != nil && !g.shadow.RunsKernels() }

func (g *gpu) maxBlocks() int { return blocksPerProcessor * g.Properties().Processors }

// launchPasses starts passes that are like each other, in as few kernels as hold them.
func (g *gpu) launchPasses(passes []*fuse.Pass, backwards bool, soon *forecast) error {
	err := g.reserveWorkspace()
	for len(passes) > 0 && err == nil {
		passes = passes[g.written.Write(passes):]
		err = g.launchWritten(backwards, soon)
	}
	return err
}

func (g *gpu) launchWritten(backwards bool, soon *forecast) error {
	k := &g.written
	function, err := g.generated(k.Head, k.Body, func() (accel.Function, error) { return g.Load(k.Source(), fuse.KernelName, soon.sources) })
	if err != nil {
		return err
	}
	k.Words[fuse.WordWorkspace] = uint64(g.workspace)
	// As a rule all blocks run at once. Each gets the same number of tiles or one fewer.
	most := min(function.Resident, g.maxBlocks())
	if k.Waves > 0 {
		most = k.Waves * g.maxBlocks() // and forwards, since the heavy rows of a graph tend to be its first
	} else if backwards {
		k.Words[fuse.WordBackwards] = 1
	}
	rounds := ceilDiv(k.Tiles, max(1, most/k.Groups))
	g.launch = accel.Launch{Function: function, Blocks: k.Groups * ceilDiv(k.Tiles, rounds), Threads: accel.BlockSize, Early: true,
		Params: append(g.launch.Params[:0], unsafe.Pointer(&k.Words[0]))}
	return g.Launch(&g.launch)
}

// generated returns the kernel of that head and body, and loads it only the first time.
func (g *gpu) generated(head string, body []byte, load func() (accel.Function, error)) (function accel.Function, err error) {
	if function, ok := g.passes[head][string(body)]; ok {
		return function, nil
	}
	if function, err = load(); err != nil {
		return function, err
	}
	if g.passes[head] == nil {
		g.passes[head] = map[string]accel.Function{}
	}
	g.passes[head][string(body)] = function
	return function, nil
}

func (g *gpu) reserveWorkspace() error {
	if g.workspace != 0 {
		return nil
	}
	size := fuse.WorkspaceSize(g.maxBlocks())
	p, err := g.allocator.fromDevice(size)
	if err != nil {
		return fmt.Errorf("workspace for sums: %w", err)
	}
	if err := g.Zero(p, size); err != nil {
		g.Free(p)
		return err
	}
	g.workspace = p
	return nil
}

func (g *gpu) close() error {
	g.graphs.closeAll()
	g.allocator.freeAll()
	if g.workspace != 0 {
		g.Free(g.workspace)
	}
	return g.Close()
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
