package direct

import (
	"cmp"
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed front.cuh
	frontHeader string
	//go:embed sweep.cuh
	sweepHeader string
	//go:embed lines.cuh
	linesHeader string
	//go:embed assemble.cu
	assembleKernels string
	//go:embed eliminate.cu
	eliminateKernels string
	//go:embed pivot.cu
	pivotKernels string
	//go:embed sweep.cu
	sweepKernels string
	//go:embed reflect.cu
	reflectKernels string
	//go:embed matrix.cu
	matrixKernels string
	//go:embed refine.cu
	refineKernels string

	assembleSource  = frontHeader + assembleKernels
	eliminateSource = frontHeader + eliminateKernels
	pivotSource     = frontHeader + pivotKernels
	sweepSource     = frontHeader + sweepHeader + sweepKernels
	reflectSource   = frontHeader + sweepHeader + reflectKernels
	matrixSource    = linesHeader + matrixKernels
	refineSource    = linesHeader + refineKernels
)

const (
	block = accel.BlockSize
	warp  = 32

	// residentBlocks about fills the largest GPU. It bounds the launches whose kernels loop.
	residentBlocks = 1024
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// blocksFor returns the blocks of a kernel that loops over so many threads' work.
func blocksFor(threads int) int { return min(ceilDiv(threads, block), 4*residentBlocks) }

// startKernel takes the scalar type as a value, since that of the factors need not be the matrix's.
func startKernel(l *csr.Launcher, kind num.Kind, source, name string, blocks int, args ...device.Arg) {
	newKernel := [...]func(source, name string) device.Kernel{
		num.Float32: device.NewKernel[float32], num.Float64: device.NewKernel[float64],
		num.Complex64: device.NewKernel[complex64], num.Complex128: device.NewKernel[complex128],
	}[kind]
	l.Blocks(newKernel(source, name), blocks, args...)
}

// A buffer is an array whose type only the kernels know.
type buffer = *device.Array[uint8]

// A bundle is buffers that tasks use in the same way. They have no device memory until it is reserved.
type bundle struct {
	queue   *device.Queue
	what    string
	buffers []buffer
}

func (b *bundle) add(bytes int) buffer {
	b.buffers = append(b.buffers, device.NewArray[uint8](b.queue, bytes, b.what))
	return b.buffers[len(b.buffers)-1]
}

// adopt adds a buffer that holds values, which must not change.
func adopt[E any](b *bundle, values []E) buffer {
	b.buffers = append(b.buffers, device.Adopt(b.queue, num.Cast[uint8](values), b.what))
	return b.buffers[len(b.buffers)-1]
}

// view returns the host's copy of an array that only this package writes. It holds until the next write.
func view[E device.Element](a *device.Array[E]) (values []E, err error) {
	err = a.Read(func(current []E) { values = current })
	return values, err
}

// read is view for a buffer.
func read[E any](b buffer) ([]E, error) {
	bytes, err := view(b)
	return num.Cast[E](bytes), err
}

func (b *bundle) operands(mode func(buffer) device.Operand) (operands []device.Operand) {
	for _, member := range b.buffers {
		operands = append(operands, mode(member))
	}
	return operands
}

func (b *bundle) in() []device.Operand  { return b.operands(buffer.In) }
func (b *bundle) out() []device.Operand { return b.operands(buffer.Out) }

type bundles []*bundle

func (all bundles) each(visit func(buffer) error) (err error) {
	for _, b := range all {
		for _, member := range b.buffers {
			err = cmp.Or(err, visit(member))
		}
	}
	return err
}

func (all bundles) bytes() (bytes int) {
	_ = all.each(func(b buffer) error {
		bytes += b.Len()
		return nil
	})
	return bytes
}

func (all bundles) reserve() error {
	return all.each(func(b buffer) error { return b.Reserve(device.GPU) })
}

func (all bundles) close() error { return all.each(buffer.Close) }
