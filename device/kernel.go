package device

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

// A Kernel names a function in CUDA C++ source. A queue compiles it on first use, and keeps the
// result on disk.
type Kernel struct {
	source, name string
	kind         num.Kind
}

// NewKernel returns the kernel of that name in source, where the type T stands for Go's T.
// Declare it as `KERNEL name(…)` and loop with `FOR_EACH(i, n)`. No header can be included.
func NewKernel[T Number](source, name string) Kernel { return Kernel{source, name, num.KindOf[T]()} }

func (k Kernel) text() string {
	return fmt.Sprintf("%susing T = %s;\n#line 1\n%s", accel.Prelude(accel.BlockSize), accel.TypeName(k.kind), k.source)
}

// An Arg is an argument of a kernel: an *[Array] that the task declared, an [Int], a [Value] or a [Struct].
type Arg interface{ appendTo(words []uint64) []uint64 }

// Int is an integer argument, of any width up to 64 bits in the kernel.
type Int int

func (i Int) appendTo(words []uint64) []uint64 { return append(words, uint64(i)) }

// Bool returns an integer argument that is 1 or 0.
func Bool(b bool) Int {
	if b {
		return 1
	}
	return 0
}

type value struct {
	words [2]uint64
	count int
}

func (v value) appendTo(words []uint64) []uint64 { return append(words, v.words[:v.count]...) }

// Value returns a scalar argument.
func Value[T Number](v T) Arg {
	packed := value{count: ceilDiv(sizeOf[T](), 8)}
	num.Cast[T](packed.words[:])[0] = v
	return packed
}

// Struct is an argument of a struct type whose fields each take 8 bytes, such as pointers and i64.
type Struct []Arg

func (s Struct) appendTo(words []uint64) []uint64 {
	for _, field := range s {
		words = field.appendTo(words)
	}
	return words
}

func (a *Array[T]) appendTo(words []uint64) []uint64 { return append(words, uint64(a.At(nil))) }

// A Launcher is what the GPU form of a task works with. The CUDA context is current while it runs.
type Launcher struct {
	queue *Queue
	gate  Pointer
}

func (q *Queue) launchTask(t *Task, gate *fuse.Gate) error {
	g := &Launcher{queue: q}
	if gate != nil {
		g.gate = gate.Flag.Buffer.Address + Pointer(gate.Flag.Offset)
	}
	return q.gpu.Bound(func() error { return t.GPU(g) })
}

// At returns the device address of an operand of the running task. A nil array is a null pointer.
func (a *Array[T]) At(*Launcher) Pointer {
	if a == nil {
		return 0
	}
	if a.storage.mask&GPU == 0 {
		panic(fmt.Sprintf("device: %s is not an operand of the task that uses it", a.storage.what))
	}
	return a.pointer()
}

// Stream returns the CUDA stream on which to start work.
func (g *Launcher) Stream() uintptr { return g.queue.gpu.Stream() }

// Wait returns when the GPU has done all the work before the task.
func (g *Launcher) Wait() error { return g.queue.gpu.Wait() }

// Gate returns an argument for a parameter `const Scalar* gate`. The kernel may return at once if
// `closed(gate)`.
func (g *Launcher) Gate() Arg { return Int(g.gate) }

type hardware interface {
	OpenLibrary(c cuda.Component) (*cuda.Library, error)
}

// OpenLibrary loads one of NVIDIA's libraries, for Tandem's own packages.
func (g *Launcher) OpenLibrary(c cuda.Component) (*cuda.Library, error) {
	return g.queue.gpu.Device.(hardware).OpenLibrary(c)
}

const maxArgumentWords = 512

// waves is how many times a grid-stride launch fills the GPU. More than one evens out uneven items.
const waves = 4

// Launch starts a KERNEL that has work for that many threads, shaped by the queue's [LaunchPolicy].
func (g *Launcher) Launch(k Kernel, threads int, args ...Arg) error {
	policy := g.queue.config.Launch
	blocks := ceilDiv(threads, policy.BlockSize)
	if policy.GridStride {
		blocks = min(blocks, ceilDiv(waves*g.queue.gpu.maxBlocks()*accel.BlockSize, policy.BlockSize))
	}
	return g.launch(k, blocks, policy.BlockSize, args)
}

// LaunchBlocks starts a BLOCK_KERNEL in that many blocks of 256 threads.
func (g *Launcher) LaunchBlocks(k Kernel, blocks int, args ...Arg) error {
	return g.launch(k, blocks, accel.BlockSize, args)
}

func (g *Launcher) launch(k Kernel, blocks, threads int, args []Arg) error {
	gpu := g.queue.gpu
	if blocks == 0 {
		return nil
	}
	function, ok := gpu.kernels[k]
	if !ok {
		var err error
		if function, err = gpu.Load(k.text(), k.name, g.queue.forecast.sources); err != nil {
			return err
		}
		gpu.kernels[k] = function
	}
	// With room for all that CUDA allows, appending never moves the words that Params point to.
	gpu.args = slices.Grow(gpu.args[:0], maxArgumentWords)
	gpu.launch = accel.Launch{Function: function, Blocks: blocks, Threads: threads, Params: gpu.launch.Params[:0]}
	for _, arg := range args {
		first := len(gpu.args)
		gpu.args = arg.appendTo(gpu.args)
		gpu.launch.Params = append(gpu.launch.Params, unsafe.Pointer(&gpu.args[first]))
	}
	return gpu.Launch(&gpu.launch)
}
