package diagonal

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed blocks.cu
var blocksKernels string

const eventBlocks = "MatInvertBlockDiagonal"

// NewBlocks returns a matrix of order n with dense blocks of that size on its diagonal, for [InvertBlocks] to set.
func NewBlocks[T num.Number](q *device.Queue, side device.Side, n, size int) (*csr.Matrix[T], error) {
	if n*size > math.MaxInt32 {
		return nil, fault.Errorf("%w: diagonal blocks of %d entries in all", csr.ErrTooLarge, n*size)
	}
	w := work.New(q, side, what)
	p := csr.Pattern{Rows: n, Cols: n, Start: work.NewArray[int32](w, n+1), Index: work.NewArray[int32](w, n*size)}
	blocks := &csr.Matrix[T]{Pattern: p, Values: work.NewArray[T](w, n*size), Side: side}
	w.Each(n+1, work.Step(eventBlocks, work.GraphKernel(blocksKernels, "block_pattern"), func(h device.Host, lo, hi int) {
		start, index := p.Start.On(h), p.Index.On(h)
		for i := lo; i < hi; i++ {
			start[i] = int32(i * size)
			for c := 0; c < size && i < n; c++ {
				index[i*size+c] = int32(i - i%size + c)
			}
		}
	}), work.Int(size), work.Out(p.Start), work.Out(p.Index))
	if err := w.Err(); err != nil {
		w.Close()
		return nil, err
	}
	return blocks, nil
}

// InvertBlocks sets the values of [NewBlocks] to the inverses of a's diagonal blocks. It returns the
// first row of the first block that is singular, or -1.
func InvertBlocks[T num.Number](inverses *device.Array[T], a *csr.Matrix[T], size int) (singularRow int, err error) {
	w := work.New(a.Queue(), a.Side, what)
	defer w.Close()
	n, noise := a.Rows, num.KindOf[T]().Epsilon()*float64(size)
	swaps, subtracted, failure := work.NewArray[int32](w, n), work.NewArray[float64](w, n), work.NewArray[int32](w, 1)
	w.Run(n/size, 1+work.EntriesPerTask/(size*size), work.Step(eventBlocks, work.Kernel[T](blocksKernels, "invert_blocks"), func(h device.Host, lo, hi int) {
		m, inverses, swaps, subtracted := a.On(h), inverses.On(h), swaps.On(h), subtracted.On(h)
		for first := lo * size; first < hi*size; first += size {
			block := inverses[first*size:][:size*size]
			for k := range block {
				block[k] = work.Entry(m, int32(first+k/size), int32(first+k%size))
			}
			if !invert(block, swaps[first:][:size], subtracted[first:][:size], noise) {
				work.Raise(&failure.On(h)[0], int32(n-first))
			}
		}
	}), work.OnThreads(n/size), []work.Param{
		work.Int(n), work.Int(size), work.In(a.Start), work.In(a.Index), work.In(a.Values), work.Float(noise),
		work.Out(inverses), work.Out(swaps), work.Out(subtracted), work.InOut(failure),
	})
	return w.FirstFailure(failure, n), w.Err()
}

// invert is Gauss-Jordan elimination in place, with partial pivoting. A pivot is zero if it is noise
// beside what elimination has subtracted in its column, a test that no scaling of columns changes.
func invert[T num.Number](block []T, swaps []int32, subtracted []float64, noise float64) (regular bool) {
	n := len(swaps)
	clear(subtracted)
	for c := range n {
		p := c
		for r := c + 1; r < n; r++ {
			if num.Abs(block[r*n+c]) > num.Abs(block[p*n+c]) {
				p = r
			}
		}
		pivot := block[p*n+c]
		if !(num.Abs(pivot) > noise*subtracted[c]) || !num.IsFinite(pivot) || !num.IsFinite(1/pivot) {
			return false
		}
		swaps[c] = int32(p)
		row, other, reciprocal := block[c*n:][:n], block[p*n:][:n], 1/pivot
		other[c] = 1
		for j := range n {
			row[j], other[j] = other[j], row[j]
			row[j] *= reciprocal
		}
		for r := range n {
			other, factor := block[r*n:][:n], block[r*n+c]
			if r == c {
				continue
			}
			other[c] = 0
			for j, v := range row {
				if other[j] -= factor * v; r > c && j > c {
					subtracted[j] = max(subtracted[j], num.Abs(factor*v))
				}
			}
		}
	}
	for c := n - 1; c >= 0; c-- {
		for r := range n {
			row := block[r*n:][:n]
			row[c], row[swaps[c]] = row[swaps[c]], row[c]
		}
	}
	return true
}
