// Package frontal factors sparse matrices on the host, front by front: Cholesky, LDL, LU and QR, on
// one kind of [Tree] and one traversal of it. Matrices are canonical compressed rows.
// Results have the same bits for every size of pool.
package frontal

import (
	"cmp"
	"errors"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/machine"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// A Method is a kind of factorization, dense or sparse. All but QR take a square matrix.
type Method uint8

// The methods. The symmetric ones take both triangles.
const (
	LU Method = iota
	Cholesky
	LDL
	CholeskyOrLDL
	QR
)

// IsSymmetric reports whether the method has one triangular factor, and its adjoint or transpose.
func (m Method) IsSymmetric() bool { return m != LU && m != QR }

// Factors is the numeric phase in one precision, with the memory that it keeps for the next values.
type Factors[T num.Number] struct {
	*analysis
	asked, method Method
	mirror        dense.Op // Adjoint for a complex Hermitian matrix, and otherwise Transpose
	hermitian     bool
	zeroPivot     float64

	basic bool // QR drops dependent columns

	rowScale, colScale []T // by position
	storage            []T
	storageStart       []int
	fresh              bool        // storage has never been written
	rows, cols         []int32     // by position, those of the fronts
	coupling           []T         // by position, that of LDL's fronts
	altered            []*front[T] // a front that is not as the analysis has planned it, or nil
	vectors, aside     []T         // scratch for solves

	sources  *sources
	schedule *schedule
	sweeps   *sweeps
	spaces   []workspace[T]
}

// A workspace is the memory of one worker.
type workspace[T num.Number] struct {
	front, source     front[T]
	place, rows, cols []int32
	scratch           []T
	local             dense.Matrix[T] // a front that is to be packed or, in a solve, the rows that one touches
	_                 [64]byte        // keeps workers off each other's cache lines
}

// newFactors plans the numeric phase, and refuses it if it needs too much memory.
func newFactors[T num.Number](pool *par.Pool, s *analysis, config Config) (*Factors[T], error) {
	t, kind := s.tree, num.KindOf[T]()
	f := &Factors[T]{
		analysis: s, asked: config.Method, zeroPivot: config.PivotFloor(kind, t.Order()),
		basic: config.BasicSolution && config.Method == QR,
	}
	if f.basic && config.ZeroPivot == 0 {
		f.zeroPivot = max(f.zeroPivot, rankTolerance(kind, len(t.Row), len(t.Col)))
	}
	f.allot(config.Method) // CholeskyOrLDL is given what LDL would need
	limit := config.MaxBytes
	if limit == 0 {
		limit = machine.Memory()
	}
	if needed := f.storageStart[t.Fronts()] * kind.Size(); needed > limit {
		return nil, fault.Trace(&SizeError{needed, limit})
	}
	if f.asked != QR {
		f.sources = findSources(t)
	}
	f.plan(pool)
	return f, nil
}

// allot finds where each front lies in storage.
func (f *Factors[T]) allot(method Method) {
	t := f.tree
	f.storageStart = resize(f.storageStart, t.Fronts()+1)
	for i := range t.Fronts() {
		own, border := t.pivots(i), len(t.border(i))
		size := frontSize(method, own, border)
		if method == QR {
			size = (len(f.stairs.rows(i)) + 1) * (own + border)
		}
		f.storageStart[i+1] = f.storageStart[i] + size
	}
}

// plan shares the tree among the workers of pool, unless that is done.
func (f *Factors[T]) plan(pool *par.Pool) {
	t, workers := f.tree, pool.Workers()
	if len(f.spaces) == workers {
		return
	}
	f.spaces, f.sweeps = make([]workspace[T], workers), newSweeps(t, workers)
	f.schedule = newSchedule(t, workers, 8, func(i int) float64 {
		if f.asked == QR {
			return frontCost + float64(f.storageStart[i+1]-f.storageStart[i])*float64(t.pivots(i)+len(t.border(i))/4+entryCost)
		}
		return float64(f.sources.work[i])
	})
}

// Factor factors a matrix of finite values, with the pattern that was analysed.
func (f *Factors[T]) Factor(pool *par.Pool, a *sparse.CSR[T]) (err error) {
	f.method, f.mirror = f.asked, dense.Transpose
	switch f.asked {
	case LU:
		f.scaleLU(a)
		return f.run(pool, a)
	case QR:
		return f.factorQR(pool, a)
	}
	if f.hermitian, err = isHermitian(pool, a, f.asked != Cholesky); err != nil {
		return err
	}
	if f.hermitian {
		f.mirror = adjoint[T]()
	}
	if f.asked != LDL && f.hermitian {
		if f.method, err = Cholesky, f.scaleDefinite(pool, a); err == nil {
			err = f.run(pool, a)
		}
		if err == nil || f.asked == Cholesky {
			return err
		}
	}
	f.method, f.coupling = LDL, resize(f.coupling, a.Rows)
	f.scaleIndefinite(a)
	if err = f.run(pool, a); errors.Is(err, dense.ErrSingular) {
		return cmp.Or(checkPattern(a.Cols, a.RowStart, a.ColIndex, true), err)
	}
	return err
}

// run is the traversal that all methods share.
func (f *Factors[T]) run(pool *par.Pool, a *sparse.CSR[T]) error {
	t := f.tree
	f.plan(pool)
	if f.altered == nil {
		f.altered, f.rows = make([]*front[T], t.Fronts()), make([]int32, t.Order())
		if f.cols = f.rows; f.asked == LU {
			f.cols = make([]int32, t.Order())
		}
	}
	clear(f.altered)
	clear(f.spaces)
	f.allot(f.method)
	size := f.storageStart[t.Fronts()]
	if f.fresh = len(f.storage) < size; f.fresh {
		f.storage = nil // so that the collector need not keep both
		f.storage = sparse.MakeLarge[T](size)
	}
	defer clear(f.spaces) // solves need far less
	cancelled := pool.Cancelled
	return f.schedule.climb(pool, func(pool *par.Pool, worker, index int) error {
		if err := cancelled(); err != nil {
			return err
		}
		if f.method == QR {
			return f.reflect(pool, &f.spaces[worker], index, a.Values)
		}
		f.assemble(pool, &f.spaces[worker], index, a)
		return f.eliminate(pool, &f.spaces[worker], index)
	})
}

// eliminate takes the pivots of the front that has been assembled.
func (f *Factors[T]) eliminate(pool *par.Pool, space *workspace[T], index int) error {
	t, n := f.tree, &space.front
	e, summed, pivots := elimination[T]{front: n, pool: pool, zeroPivot: f.zeroPivot, scratch: &space.scratch}, n.panel.Cols, 0
	switch f.method {
	case LU:
		pivots = e.lu()
	case Cholesky:
		pivots = e.cholesky()
	default:
		pivots = e.ldl(f.mirror)
	}
	switch {
	case e.fault != 0:
		return failedAt(t.Col[e.failed], e.fault)
	case pivots < summed && t.Parent[index] < 0:
		return failedAt(t.Col[n.cols[pivots]], dense.ErrSingular)
	case n.packed != nil:
		f.view(n, index)
		n.pack(&space.local)
	case pivots < summed || summed > t.pivots(index):
		f.altered[index] = new(*n)
		f.altered[index].keep(pivots, f.method == LU)
	}
	return nil
}
