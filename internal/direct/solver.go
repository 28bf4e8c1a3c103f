// Package direct is the GPU's side of the sparse direct solvers: Cholesky, LDL, LU and QR by the
// multifrontal method, on the analysis and under the policy of package frontal.
//
// The fronts of one depth are factored together, in steps, by a recorded program. A front has room for
// a fixed number of the pivots that its children delay. If that proves too little, the fronts are laid
// out again with more, and the matrix is factored again; the room changes no bit of the result.
package direct

import (
	"cmp"
	"errors"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A Solver is [frontal.Solver] on a GPU, with the same faults. None of them sticks to the queue.
type Solver[T num.Number] struct {
	queue   *device.Queue
	policy  frontal.Policy
	matrix  *matrix
	factors *factors
	vector  station[T]

	recoveries int
}

// New returns a solver that has no matrix yet.
func New[T num.Number](q *device.Queue, config frontal.Config) *Solver[T] {
	return &Solver[T]{queue: q, policy: frontal.Policy{Config: config}, recoveries: q.Recoveries()}
}

// Analyse orders a on the host and plans its factors, without allocating them.
func (s *Solver[T]) Analyse(a *csr.Matrix[T]) error { return s.policy.Analyse(backend[T]{s, a}) }

// Factor factors a, after analysing it if need be.
func (s *Solver[T]) Factor(a *csr.Matrix[T]) error {
	s.policy.Invalidate()
	if s.recoveries != s.queue.Recoveries() { // what it holds may be among the outputs of the failed work
		s.recoveries = s.queue.Recoveries()
		_ = s.release()
	}
	known, err := s.matrix.has(a.Pattern)
	if err != nil {
		return err
	}
	return s.policy.Factor(backend[T]{s, a}, known && s.policy.Analysed())
}

// Ready returns [frontal.ErrNotFactored] unless there are factors.
func (s *Solver[T]) Ready() error { return s.policy.Ready() }

// Waits reports whether [Solver.Solve] looks at its result, and so cannot be recorded.
func (s *Solver[T]) Waits() bool { return s.policy.Rounded() }

// Close releases the memory. A later Factor starts from nothing.
func (s *Solver[T]) Close() error {
	s.policy = frontal.Policy{Config: s.policy.Config}
	return s.release()
}

func (s *Solver[T]) release() error {
	err := cmp.Or(s.factors.close(), s.matrix.close(), s.vector.close())
	s.factors, s.matrix, s.vector = nil, nil, station[T]{}
	return err
}

// backend is a solver at work for its policy, with the caller's matrix if the call has one.
type backend[T num.Number] struct {
	s     *Solver[T]
	given *csr.Matrix[T]
}

// deepTree is the number of levels from which their launches cost about as much as a dissection.
const deepTree = 200

func (b backend[T]) Analyse() (analysis *frontal.Analysis, err error) {
	if err := b.s.release(); err != nil {
		return nil, err
	}
	config, pool := b.s.policy.Config, b.s.queue.Pool()
	err = onHost(eventAnalyse, b.given, func(a *sparse.CSR[T]) (err error) {
		if analysis, err = frontal.Analyse(pool, a, config.Method, config.Ordering); err != nil {
			return err
		}
		if t := analysis.Tree(); config.Ordering == ordering.Auto && analysis.Ordering() != ordering.NestedDissection && height(t) > deepTree {
			dissected, err := frontal.Analyse(pool, a, config.Method, ordering.NestedDissection)
			if err != nil {
				return err
			}
			if d := dissected.Tree(); 2*height(d) < height(t) && predictedEntries(d) < 4*predictedEntries(t) {
				analysis = dissected
			}
		}
		return nil
	})
	return analysis, err
}

func predictedEntries(t *frontal.Tree) (entries int) {
	for f := range t.Fronts() {
		own := int(t.First[f+1] - t.First[f])
		entries += trapezoid(own+t.BorderStart[f+1]-t.BorderStart[f], own)
	}
	return entries
}

// onHost runs work on the rows of a. Its error does not stick to the queue.
func onHost[T num.Number](event string, a *csr.Matrix[T], work func(*sparse.CSR[T]) error) (err error) {
	a.Queue().Run(device.Task{Event: event, Side: device.CPU, Operands: a.In(), Host: func(h device.Host) error {
		err = work(a.On(h))
		return nil
	}})
	return cmp.Or(a.Queue().Err(), err)
}

func (b backend[T]) pattern() csr.Pattern {
	if b.given != nil {
		return b.given.Pattern
	}
	return b.s.matrix.Pattern
}

func shapeOf[T num.Number](p csr.Pattern) shape {
	return shape{p.Rows, p.Cols, p.Nonzeros(), num.KindOf[T]()}
}

func (b backend[T]) MayRound() bool {
	return b.pattern().Rows == b.pattern().Cols && !num.KindOf[T]().IsSingle()
}

func (b backend[T]) Plan(a *frontal.Analysis, rounded bool) (err error) {
	s, p, kind := b.s, b.pattern(), num.KindOf[T]()
	if rounded {
		kind = kind.OtherPrecision()
	}
	if err := b.layOut(a, kind, nil); err != nil || s.matrix != nil {
		return err
	}
	if s.matrix, err = newMatrix(p, num.KindOf[T]()); err == nil {
		s.vector, err = newStation[T](s.queue, max(p.Rows, p.Cols))
	}
	return err
}

// layOut replaces the factors with a plan for others, unless they would not fit.
func (b backend[T]) layOut(a *frontal.Analysis, kind num.Kind, room []int32) error {
	s, p := b.s, b.pattern()
	f := newFactors(s.queue, a, s.policy.Config, shapeOf[T](p), kind, room)
	memory, err := s.queue.GPUMemory()
	if err != nil {
		return err
	}
	needed, limit := f.memory().bytes()+matrixBytes(p, num.KindOf[T]()), cmp.Or(s.policy.MaxBytes, memory, math.MaxInt)
	if f.slots+len(f.tree.Border) > math.MaxInt32 || f.stairs != nil && len(a.Stairs().Row) > math.MaxInt32 {
		limit = min(limit, needed-1) // the kernels could not count the rows of its fronts
	}
	if needed > limit {
		return fault.Trace(&frontal.SizeError{Needed: needed, Limit: limit})
	}
	err, s.factors = s.factors.close(), f
	return err
}

func (b backend[T]) Factor() error {
	s := b.s
	if b.given != nil {
		setValues(s.matrix, b.given.Values)
	}
	variants, err := s.matrix.inspect(s.policy.Method)
	for _, v := range variants {
		if err = b.factorAs(v); !errors.Is(err, dense.ErrNotPositiveDefinite) {
			break
		}
	}
	if s.policy.Method == frontal.LU || !errors.Is(err, dense.ErrSingular) && !errors.Is(err, dense.ErrRankDeficient) {
		return err // LU's matching has shown that the pattern will do
	}
	start, startErr := view(s.matrix.Start)
	index, indexErr := view(s.matrix.Index)
	if err := cmp.Or(startErr, indexErr); err != nil {
		return err
	}
	return cmp.Or(frontal.BlamePattern(s.queue.Pool(), s.policy.Method, s.matrix.Cols, start, index), err)
}

// factorAs factors until every front has had room. A failure counts only if it comes before the first
// that had not, since from there on the matrix lacks some rows.
func (b backend[T]) factorAs(v variant) error {
	for reach := 1; ; reach *= 2 {
		f := b.s.factors
		o, err := f.factor(b.s.matrix, v)
		if err != nil || o.states == nil {
			return cmp.Or(err, o.failure)
		}
		cramped, room := f.widen(o.states, reach)
		if cramped == len(f.fronts) || cramped > o.failedFront {
			return o.failure
		}
		b.s.queue.Log().Infof("delayed pivots need more room: the sparse factors are laid out again")
		if err := b.layOut(f.analysis, f.kind, room); err != nil {
			return err
		}
		reach = min(reach, len(f.levels))
	}
}

func (b backend[T]) SolvesNoise() (bool, error) {
	s := b.s
	if err := s.vector.b.Overwrite(func(values []T) { copy(values, frontal.Noise[T](len(values))) }); err != nil {
		return false, err
	}
	s.solveAt(s.vector, s.factors.vector, 1, dense.Plain)
	return s.factors.vector.allSolved(1)
}

func (s *Solver[T]) solveAt(at station[T], w *workspace, width int, op dense.Op) {
	s.factors.solve(s.matrix, s.policy.Config, w, request{
		x: at.x, b: at.b, operands: []device.Operand{at.x.Out(), at.b.In()}, width: width, op: op,
		refined: s.policy.Refines(s.matrix.Rows == s.matrix.Cols),
	})
}

// Solve is [frontal.Solver.Solve]. For one column it only gives work to the queue, unless it [Solver.Waits].
func (s *Solver[T]) Solve(x, b full.Matrix[T], op dense.Op) (err error) {
	if err := s.Ready(); err != nil {
		return err
	}
	at, w, width := s.vector, s.factors.vector, min(b.Cols, solveWidth)
	if width > 1 {
		w = s.factors.newWorkspace(shapeOf[T](s.matrix.Pattern), width)
		defer bundles{&w.scratch}.close()
		at, err = newStation[T](s.queue, width*w.length)
		defer at.close()
		if err := cmp.Or(err, bundles{&w.scratch}.reserve()); err != nil {
			return err
		}
	}
	for first := 0; first < b.Cols; first += width {
		count := min(width, b.Cols-first)
		columns := func(values *device.Array[T], rows int) full.Matrix[T] {
			return full.Matrix[T]{Rows: rows, Cols: count, Stride: w.length, ByColumns: true, Values: values, Side: device.GPU}
		}
		target := x.Block(0, first, x.Rows, count)
		full.Copy(columns(at.b, b.Rows), b.Block(0, first, b.Rows, count))
		if s.solveAt(at, w, count, op); s.Waits() {
			if solved, err := w.allSolved(count); !solved {
				if err := cmp.Or(err, s.policy.Exact(backend[T]{s: s})); err != nil {
					return err
				}
				return s.Solve(x.Block(0, first, x.Rows, x.Cols-first), b.Block(0, first, b.Rows, b.Cols-first), op)
			}
		}
		full.Copy(target, columns(at.x, x.Rows))
	}
	return s.queue.Err()
}
