package batch

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed krylov.cu
var krylovKernels string

// A Method finds a correction. The constants of this file are repeated in krylov.cu.
type Method uint8

// The methods. Refine applies the preconditioner once in each run.
const (
	Refine Method = iota
	BiCGStab
	GMRES
)

// A Preconditioner is applied on the right.
type Preconditioner uint8

// The preconditioners.
const (
	None Preconditioner = iota
	Jacobi
	Factors
)

// An Outcome says why the solve of one system ended.
type Outcome int32

// The outcomes.
const (
	Converged Outcome = iota
	Limit
	Diverged
	NotFinite
	Breakdown
	Stalled
	NoPreconditioner
)

// A Status describes the solve of one system.
type Status struct {
	Outcome    Outcome
	Iterations int32
	// Residual is ‖b − Ax‖, recomputed from the x that was returned, and RHS is ‖b‖.
	Residual, RHS float64
}

// Settings are those of every system.
type Settings struct {
	Method                 Method
	Preconditioner         Preconditioner
	RTol, ATol, DivTol     float64
	MaxIterations, Restart int
	// Guess starts from x as it is.
	Guess bool
}

const (
	// A run must leave less than this part of the residual, or the solve has stalled.
	leastGain = 0.999
	// driverVectors come before those of the method.
	driverVectors = 6
	// spillingBlocks is the grid when vectors are not in shared memory. It about fills the largest GPU.
	spillingBlocks = 1024
	statusWords    = int(unsafe.Sizeof(Status{}) / 8)
)

// A Solver iterates on each system until it is done. It works in runs: the method solves for a
// correction, with the residual scaled to norm 1, and the correction is kept only if the recomputed
// residual has fallen. So a restart, a breakdown and iterative refinement are one mechanism.
type Solver[T num.Number] struct {
	Settings
	order, entries, count int
	side                  device.Side

	source          string
	blocks, threads int
	positions       *device.Array[int32]
	spilled         *device.Array[T]
	statuses        *device.Array[int64]
	workers         []system[T]
}

// NewSolver allocates what solves with matrices like a need.
func NewSolver[T num.Number](a Matrix[T], settings Settings) (*Solver[T], error) {
	q := a.Queue()
	settings.Restart, settings.MaxIterations = min(settings.Restart, a.Rows), min(settings.MaxIterations, math.MaxInt32)
	s := &Solver[T]{
		Settings: settings, order: a.Rows, entries: a.Nonzeros(), count: a.Count, side: a.Side,
		statuses: device.NewArray[int64](q, statusWords*a.Count, "statuses"), workers: make([]system[T], q.Threads()),
	}
	arrays := []device.AnyArray{s.statuses}
	if s.side == device.GPU {
		arrays = append(arrays, s.plan(q)...)
	}
	if err := device.Reserve(s.side, arrays...); err != nil {
		return nil, cmp.Or(err, s.Close())
	}
	return s, nil
}

// ownVectors returns how many the method needs.
func (s Settings) ownVectors() int {
	return [...]int{Refine: 0, BiCGStab: 4, GMRES: s.Restart + 1}[s.Method]
}

// plan decides where the kernel keeps a system, and returns the arrays that it then needs. Shared memory
// goes to the vectors first. A block that is nearly dense only passes through it, into registers.
func (s *Solver[T]) plan(q *device.Queue) (arrays []device.AnyArray) {
	n, room := s.order, sharedBytes/num.KindOf[T]().Size()
	work, restart := (driverVectors+s.ownVectors())*4*ceilDiv(n, 4), 1
	if s.Method == GMRES {
		restart = s.Restart
		work += 3*restart + restart*(restart+1)/2
	}
	s.blocks, s.threads = s.count, min(accel.BlockSize, warp*ceilDiv(n, warp))
	shared, staged := work, 0
	if work > room {
		s.blocks, shared = min(s.count, spillingBlocks), 0
		s.spilled = device.NewArray[T](q, s.blocks*work, what)
		arrays = append(arrays, s.spilled)
	}
	if fitsRegisters[T](n) && 4*s.entries >= n*n {
		s.positions, shared = device.NewArray[int32](q, n*n, what), max(shared, s.entries)
		arrays = append(arrays, s.positions)
	} else if shared+s.entries <= room {
		shared, staged = shared+s.entries, s.entries
	}
	s.source = fmt.Sprintf(`constexpr int THREADS = %d, METHOD = %d, PRECONDITIONER = %d, RESTART = %d, SHARED = %d, STAGED = %d;
constexpr bool ROWS_IN_REGISTERS = %t, WORK_IS_SHARED = %t;
constexpr i64 WORK = %d;
constexpr double LEAST_GAIN = %v;
`, s.threads, s.Method, s.Preconditioner, restart, max(1, shared), staged, s.positions != nil, s.spilled == nil, work, leastGain) +
		sourceFor(n) + csr.RemainderHeader() + substitutionHeader + krylovKernels
	return arrays
}

// Suits reports whether s, which may be nil, was made for a matrix like a.
func (s *Solver[T]) Suits(a Matrix[T]) bool {
	return s != nil && s.order == a.Rows && s.entries == a.Nonzeros() && s.count == a.Count && s.side == a.Side
}

// Solve solves every system, and lends take their statuses. x stays finite if it starts so. lu has a's
// factors if they are the preconditioner, and is otherwise nil.
func (s *Solver[T]) Solve(a Matrix[T], lu *LU[T], x, b *device.Array[T], take func([]Status)) error {
	operands := a.In(b.In(), x.Out(), s.statuses.Out())
	if s.Guess {
		operands = append(operands, x.In())
	}
	var factors LU[T]
	if lu != nil {
		factors, operands = *lu, lu.in(operands...)
	}
	side := x.Place(b.Place(s.side))
	if side == device.GPU {
		operands = append(operands, outOrNone(s.positions), outOrNone(s.spilled))
	}
	a.Queue().Run(device.Task{
		Event: "KSPBatchSolve", Side: side, Operands: operands,
		Host: func(h device.Host) error {
			s.solveOnHost(h, a.On(h), lu, x.On(h), b.On(h))
			return nil
		},
		GPU: func(g *device.Launcher) error {
			if err := a.prepare(g, s.source, s.positions, nil); err != nil {
				return err
			}
			settings := device.Struct{device.Value(s.RTol), device.Value(s.ATol), device.Value(s.DivTol),
				device.Value(num.KindOf[T]().Epsilon()), device.Int(s.MaxIterations), device.Bool(s.Guess)}
			return g.LaunchShaped(device.NewKernel[T](s.source, "iterate"), s.blocks, s.threads,
				a.arg(s.positions), settings, factors.entries, factors.steps, factors.faults, s.spilled, x, b, s.statuses)
		},
	})
	return s.statuses.Read(func(words []int64) { take(num.Cast[Status](words)) })
}

// Close releases the solver's memory. A nil s has none.
func (s *Solver[T]) Close() error {
	if s == nil {
		return nil
	}
	return device.Close(s.positions, s.spilled, s.statuses)
}
