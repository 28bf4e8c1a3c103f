package csr

import (
	_ "embed"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

//go:embed block.cu
var blockKernels string

// The shape of the GPU's teams; see block.cu.
const (
	leastWidth, greatestWidth = 2, 8   // columns for each lane, where there are that many
	entriesPerLane            = 8      // of a row of mean length
	entriesPerChunk           = 512    // CHUNK
	widestLoad, packedRow     = 16, 64 // bytes: of one load, and of the shortest row of x that takes such loads
	cacheLine                 = 128
)

// A Block is a dense matrix whose entry (i, j) is Values[i·RowStride + j·ColStride]. One stride is
// 1. Any other elements of Values are padding, which is left alone.
type Block[T num.Number] struct {
	Rows, Cols, RowStride, ColStride int
	Values                           *device.Array[T]
}

func (b Block[T]) with(values []T) sparse.Block[T] {
	return sparse.Block[T]{Rows: b.Rows, Cols: b.Cols, RowStride: b.RowStride, ColStride: b.ColStride, Values: values}
}

func (b Block[T]) fits() bool { return b.with(nil).Fits(b.Values.Len()) }

// TimesBlock sets y = α·a·x + β·y, where y shares no entry with x. With β = 0 what y held does not
// matter, nor with α = 0 do a and x. The rows of a may be unsorted.
func (a *Matrix[T]) TimesBlock(y Block[T], alpha T, x Block[T], beta T) {
	if y.Rows != a.Rows || x.Rows != a.Cols || y.Cols != x.Cols || !x.fits() || !y.fits() {
		panic(fmt.Sprintf("csr.TimesBlock: %d × %d in %d elements = %d × %d times %d × %d in %d elements",
			y.Rows, y.Cols, y.Values.Len(), a.Rows, a.Cols, x.Rows, x.Cols, x.Values.Len()))
	}
	out := y.Values.InOut()
	if beta == 0 && y.Values.Len() == y.Rows*y.Cols {
		out = y.Values.Out()
	}
	side, operands := a.placeAll(x.Values.Place(y.Values.Place(a.Side))), a.In(x.Values.In(), out)
	var pieces *device.Array[T]
	if side == device.GPU && alpha != 0 && a.Nonzeros() >= entriesPerChunk {
		pieces = pieceSums[T](a.Queue(), a.pieceCount()*x.Cols)
		operands = append(operands, pieces.Out())
	}
	a.Queue().Run(device.Task{
		Event: "MatMultBlock", Side: side, Operands: operands, Capturable: true,
		Flops: 2 * a.Nonzeros() * x.Cols * num.KindOf[T]().FlopScale(),
		Host: func(h device.Host) error {
			accumulators[T](a.Queue()).TimesBlock(h.Pool(), y.with(y.Values.On(h)), alpha, a.On(h), x.with(x.Values.On(h)), beta)
			return nil
		},
		GPU: Launches(func(l *Launcher) { a.startTimesBlock(l, y, alpha, x, beta, pieces) }),
	})
}

func (a *Matrix[T]) pieceCount() int { return 2 * ceilDiv(a.Nonzeros(), entriesPerChunk) }

// pieceSums returns at least n elements of scratch that the queue keeps, so that a recorded product
// can use them again. An outgrown array lasts as long as such a recording does.
func pieceSums[T num.Number](q *device.Queue, n int) *device.Array[T] {
	type kept struct{ sums *device.Array[T] }
	k, _ := device.Local(q, func() (*kept, error) { return new(kept), nil })
	if k.sums == nil || k.sums.Len() < n {
		k.sums = device.NewArray[T](q, n, whatScratch)
	}
	return k.sums
}

func (a *Matrix[T]) startTimesBlock(l *Launcher, y Block[T], alpha T, x Block[T], beta T, pieces *device.Array[T]) {
	if y.Rows == 0 || y.Cols == 0 {
		return
	}
	// Neighbouring lanes should read neighbouring elements of x, as many at once as alignment allows.
	size, pack, across := num.KindOf[T]().Size(), 1, 1
	if n := widestLoad / size; x.ColStride == 1 && x.Cols*size >= packedRow && x.Cols%n == 0 && x.RowStride%n == 0 && x.Values.At(nil)%widestLoad == 0 {
		pack = n
	}
	packs := x.Cols / pack
	if x.ColStride == 1 {
		across = min(lanesFor(float64(packs)/leastWidth), cacheLine/size)
	}
	width := min(max(lanesFor(float64(packs)/float64(across)), leastWidth), greatestWidth/min(pack, 2))
	along := min(lanesFor(a.meanRow()/entriesPerLane), warp/across)
	source := fmt.Sprintf("constexpr int WIDTH = %d, PACK = %d;\n%s%s", width, pack, rowsHeader, blockKernels)
	rows, cols, rowStride, colStride := device.Int(a.Rows), device.Int(packs), device.Int(x.RowStride/pack), device.Int(x.ColStride)
	if pieces != nil {
		l.Threads(device.NewKernel[T](source, "sum_pieces"), min(warp*a.pieceCount(), residentBlocks*accel.BlockSize),
			rows, cols, device.Int(across), rowStride, colStride, a.Start, a.Index, a.Values, x.Values, pieces)
	}
	l.Blocks(device.NewKernel[T](source, "times_block"), ceilDiv(a.Rows*across*along, accel.BlockSize),
		rows, cols, device.Int(across), device.Int(along), rowStride, colStride, device.Int(y.RowStride), device.Int(y.ColStride),
		device.Value(alpha), device.Value(beta), a.Start, a.Index, a.Values, x.Values, pieces, y.Values)
}
