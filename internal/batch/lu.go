package batch

import (
	"cmp"
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed factors.cuh
	factorsHeader string
	//go:embed factor_small.cu
	smallKernel string
	//go:embed factor_large.cu
	largeKernel string
	//go:embed substitution.cuh
	substitutionHeader string
	//go:embed solve.cu
	solveKernels string
)

// MaxOrder is the order of the largest blocks that [LU] takes.
const MaxOrder = 1024

// LU holds dense factors of every block, by partial pivoting on the block's own values.
//
// No row is moved. Row i is the pivot of column steps[i]; it holds its multipliers to the left of that
// column, the pivot's reciprocal in it, and its part of U to the right. Blocks are stored by columns.
type LU[T num.Number] struct {
	Order, Count int
	side         device.Side
	source       string

	entries                            *device.Array[T]
	steps, faults, failures, positions *device.Array[int32]
	workers                            []luWorker[T]
}

// Refactor gives the queue the factorization of a, whose order is from 1 to [MaxOrder]. It uses the
// memory of f if that suits, and otherwise closes f, which may be nil.
//
// A pivot counts as zero if it is at most zeroPivot times one of the terms that were subtracted to make
// it, which no scaling of rows or columns changes. 0 means 32ε, and a negative number 0.
func Refactor[T num.Number](f *LU[T], a Matrix[T], zeroPivot float64) (_ *LU[T], err error) {
	if f == nil || f.Order != a.Rows || f.Count != a.Count || f.side != a.Side {
		_ = f.Close()
		if f, err = newLU(a); err != nil {
			return nil, err
		}
	}
	f.factor(a, max(0, cmp.Or(zeroPivot, 32*num.KindOf[T]().Epsilon())))
	return f, a.Queue().Err()
}

func newLU[T num.Number](a Matrix[T]) (*LU[T], error) {
	q, n, kernel := a.Queue(), a.Rows, largeKernel
	if fitsRegisters[T](n) {
		kernel = smallKernel
	}
	f := &LU[T]{
		Order: n, Count: a.Count, side: a.Side, workers: make([]luWorker[T], q.Threads()),
		source: sourceFor(n) + factorsHeader + kernel + substitutionHeader + solveKernels,

		entries: device.NewArray[T](q, a.Count*n*n, "factors"), steps: device.NewArray[int32](q, a.Count*n, "pivots"),
		faults: device.NewArray[int32](q, a.Count, what), failures: device.NewArray[int32](q, 1, "counts"),
	}
	err := device.Reserve(f.side, f.entries, f.steps, f.faults, f.failures)
	if err == nil && f.side == device.GPU && fitsRegisters[T](n) {
		f.positions = device.NewArray[int32](q, n*n, what)
		err = f.positions.Reserve(f.side)
	}
	if err != nil {
		return nil, cmp.Or(err, f.Close())
	}
	return f, nil
}

func (f *LU[T]) factor(a Matrix[T], zeroPivot float64) {
	n := f.Order
	a.Queue().Run(device.Task{
		Event: "MatFactorNumeric", Side: f.side, Flops: f.Count * n * n * n * 2 / 3 * num.KindOf[T]().FlopScale(),
		Operands: a.In(f.entries.Out(), f.steps.Out(), f.faults.Out(), f.failures.Out(), outOrNone(f.positions)),
		Host: func(h device.Host) error {
			f.factorOnHost(h, a.On(h), zeroPivot)
			return nil
		},
		GPU: func(g *device.Launcher) error {
			if err := a.prepare(g, f.source, f.positions, f.failures); err != nil {
				return err
			}
			blocks, threads := f.Count, accel.BlockSize
			if f.positions != nil {
				blocks, threads = ceilDiv(f.Count, warp/lanesFor(n)), warp*ceilDiv(n, warp)
			}
			return g.LaunchShaped(device.NewKernel[T](f.source, "factor"), blocks, threads,
				a.arg(f.positions), device.Struct{f.entries, f.steps, f.faults, f.failures, device.Value(zeroPivot)})
		},
	})
}

// A Fault is the first pivot of a block that is zero, or else not finite.
type Fault struct {
	Block, Column int
	NotFinite     bool
}

// A fault is stored as 2·(order − column), and 1 more if the pivot is not finite. 0 is none.
func faultCode(order, column int, notFinite bool) int32 {
	return int32(2*(order-column) + int(device.Bool(notFinite)))
}

// Faults waits for the factors, and lists the blocks that have none.
func (f *LU[T]) Faults() (faults []Fault, err error) {
	failed := false
	if err := f.failures.Read(func(count []int32) { failed = count[0] > 0 }); err != nil || !failed {
		return nil, err
	}
	err = f.faults.Read(func(codes []int32) {
		for k, code := range codes {
			if code != 0 {
				faults = append(faults, Fault{k, f.Order - int(code/2), code%2 == 1})
			}
		}
	})
	return faults, err
}

func (f *LU[T]) in(others ...device.Operand) []device.Operand {
	return append(others, f.entries.In(), f.steps.In(), f.faults.In())
}

// Solve gives the queue the solution of op(A)·x = b. x may be b. Where a block has no factors, x is NaN.
func (f *LU[T]) Solve(x, b csr.Vectors[T], op dense.Op) {
	if op&dense.Conjugate != 0 {
		x.Conjugate, b.Conjugate = !x.Conjugate, !b.Conjugate
	}
	transposed, kernel := op&dense.Transpose != 0, "solve"
	if transposed {
		kernel = "solve_transposed"
	}
	f.entries.Queue().Run(device.Task{
		Event: "MatSolve", Side: f.side, Operands: f.in(b.Values.In(), x.Out()), Capturable: true,
		Flops: 2 * f.entries.Len() * x.Count * num.KindOf[T]().FlopScale(),
		Host: func(h device.Host) error {
			f.solveOnHost(h, x, b, transposed)
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.LaunchBlocks(device.NewKernel[T](f.source, kernel), ceilDiv(f.Count*x.Count*lanesFor(f.Order), accel.BlockSize),
				g.Gate(), device.Int(f.Count), device.Int(x.Count), f.entries, f.steps, f.faults, x.Arg(), b.Arg())
		},
	})
}

// Close releases the factors. A nil f has none.
func (f *LU[T]) Close() error {
	if f == nil {
		return nil
	}
	return device.Close(f.entries, f.steps, f.faults, f.failures, f.positions)
}
