package csr

import (
	_ "embed"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed packed.cuh
	packedFormat string
	//go:embed packed_head.cuh
	packedHead string
	//go:embed packed.cu
	packedKernels string
)

const (
	eventPack  = "MatPack"
	whatPacked = "packed matrix"

	warp          = 32
	wordsPerSlice = 4
	// batchBytes is the most that a lane loads of the values at once.
	batchBytes = 72
	// A product is uneven if more than one entry in that many is in a slice of over twice the usual work.
	heavyShare = 50
)

// packed is the copy of a matrix that the GPU multiplies by; packed.cuh describes it.
type packed[T num.Number] struct {
	a          *Matrix[T]
	source     string
	sliceCount int
	longest    int // about the length of the longest row

	slices, words, chunkBounds *device.Array[int32]
	lengths                    *device.Array[uint8]
	values, chunkSums          *device.Array[T]

	product fuse.Product
}

// packPattern packs the indices of a. byRows is the product that the copy stands in for.
func packPattern[T num.Number](a *Matrix[T], byRows fuse.Product) (_ *packed[T], err error) {
	q, sliceCount := a.Queue(), ceilDiv(a.Rows, warp)
	p := &packed[T]{
		a: a, source: packedFormat + packedKernels, sliceCount: sliceCount, product: byRows,
		slices:  device.NewArray[int32](q, wordsPerSlice*sliceCount, whatPacked),
		lengths: device.NewArray[uint8](q, warp*sliceCount, whatPacked),
		words:   device.NewArray[int32](q, a.Nonzeros(), whatPacked),
		values:  device.NewArray[T](q, a.Nonzeros(), whatPacked),
	}
	summary := device.NewArray[int32](q, 6, "counts")
	defer func() {
		if _ = summary.Close(); err != nil {
			p.Close()
		}
	}()
	if err := device.Reserve(device.GPU, p.slices, p.lengths, p.words, p.values, summary); err != nil {
		return nil, err
	}
	p.run("pack_pattern", []device.Operand{a.Start.In(), a.Index.In(), p.slices.Out(), p.lengths.Out(), p.words.Out(), summary.InOut()},
		a.Start, a.Index, p.slices, p.lengths, p.words, summary)

	var kinds, chunks, indexWords, steps int
	if err := summary.Read(func(s []int32) {
		kinds, chunks, indexWords, steps, p.longest = int(s[0]), int(s[1]), int(uint32(s[2])), int(s[3]), int(max(s[3], s[4]))
		p.product.Uneven = int(s[5]) > a.Nonzeros()/heavyShare
	}); err != nil {
		return nil, err
	}
	p.chunkBounds, p.chunkSums = device.NewArray[int32](q, 2*chunks, whatPacked), device.NewArray[T](q, chunks, whatPacked)
	if err := device.Reserve(device.GPU, p.chunkBounds, p.chunkSums); err != nil {
		return nil, err
	}
	if chunks > 0 {
		p.run("list_chunks", []device.Operand{a.Start.In(), p.slices.In(), p.lengths.In(), p.chunkBounds.Out()},
			a.Start, p.slices, p.lengths, p.chunkBounds)
	}

	p.product.Arrays = append([]fuse.Span{p.slices.Span(), p.lengths.Span(), p.words.Span(), p.values.Span(), p.chunkSums.Span()}, byRows.Arrays...)
	p.product.Words, p.product.Shares = []uint64{uint64(sliceCount)}, chunks == 0
	// A product that needs no loop over batches has registers to spare.
	if steps*max(8, num.KindOf[T]().Size()) > batchBytes {
		steps = 0
	}
	p.product.Head = fmt.Sprintf("%sconstexpr int KINDS = %d, FEW_STEPS = %d;\n%s", packedFormat, kinds, steps, packedHead)
	p.product.Bytes = 4*(p.slices.Len()+indexWords) + num.KindOf[T]().Size()*a.Nonzeros()
	return p, nil
}

func (p *packed[T]) PackValues() error {
	a := p.a
	p.run("pack_values", []device.Operand{a.Start.In(), a.Values.In(), p.slices.In(), p.lengths.In(), p.words.In(), p.values.Out()},
		a.Start, a.Values, p.slices, p.lengths, p.words, p.values)
	return a.Queue().Err()
}

// run starts a kernel that has a warp for each slice.
func (p *packed[T]) run(kernel string, operands []device.Operand, arrays ...device.Arg) {
	args := append([]device.Arg{device.Int(p.a.Rows), device.Int(p.sliceCount)}, arrays...)
	p.a.Queue().Run(device.Task{Event: eventPack, Side: device.GPU, Operands: operands, GPU: func(g *device.Launcher) error {
		return g.Launch(device.NewKernel[T](p.source, kernel), warp*p.sliceCount, args...)
	}})
}

func (p *packed[T]) Multiply(request Product[T]) {
	if a, chunks := p.a, p.chunkSums.Len(); chunks > 0 {
		a.Queue().Run(device.Task{
			Event: request.Event + "LongRows", Side: device.GPU, Capturable: true,
			Bytes:    4 * p.chunkBounds.Len(), // the product itself counts the entries
			Operands: []device.Operand{p.chunkBounds.In(), a.Index.In(), a.Values.In(), request.X.In(), p.chunkSums.Out()},
			GPU: func(g *device.Launcher) error {
				return g.Launch(device.NewKernel[T](p.source, "sum_chunks"), warp*chunks,
					g.Gate(), device.Int(chunks), p.chunkBounds, a.Index, a.Values, request.X, p.chunkSums)
			},
		})
	}
	request.Enqueue(device.GPU, &p.product)
}

func (p *packed[T]) Bytes() int {
	return 4*(p.slices.Len()+p.words.Len()) + p.lengths.Len() + num.KindOf[T]().Size()*p.values.Len()
}

func (p *packed[T]) Close() {
	_ = device.Close(p.slices, p.words, p.chunkBounds, p.lengths, p.values, p.chunkSums)
}
