package mat

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/vec"
)

// A Selection is a submatrix that can follow changes of the values without repeating the work on
// the pattern. Its matrix is csr on the side of the source. Storage: that, and an index for each entry.
type Selection[T vec.Number] struct {
	from, result *Mat[T]
	rows, cols   csr.Window

	plan *csr.Plan
	// patterns are the versions of the source's pattern and the result's that the plan was made for.
	patterns [2]uint64
	spread   *spreadSelection[T] // in place of the plan
}

// Select returns the entries of a stored matrix in the given rows and columns, in that order. The sets
// must stay open. Across processes, each lists some of its own by their local indices, and has those in the result.
func (A *Mat[T]) Select(rows, cols *vec.IndexSet) (*Selection[T], error) {
	s := &Selection[T]{from: A, rows: rows.Window(), cols: cols.Window()}
	if A.IsSpread() {
		s.spread = &spreadSelection[T]{rows: rows, cols: cols}
	}
	return s.begin()
}

// SelectBlocks returns the block-diagonal matrix whose k-th block has the rows and columns of the
// set's k-th part; see [Mat.Select].
func (A *Mat[T]) SelectBlocks(set *vec.IndexSet) (*Selection[T], error) {
	return (&Selection[T]{from: A, rows: set.Window(), cols: set.Whole("MatSelectBlocks").Own()}).begin()
}

func (s *Selection[T]) begin() (*Selection[T], error) {
	s.from.mustBeIndexedBy("MatSelect", s.rows.Cols, s.cols.Cols)
	if err := s.Refresh(); err != nil {
		return nil, cmp.Or(err, s.Close())
	}
	return s, nil
}

func (A *Mat[T]) mustBeIndexedBy(event string, rows, cols int) {
	if rows != A.rows.Local() || cols != A.cols.Local() {
		panic(fmt.Sprintf("%s: sets of indices below %d and %d, for a %d × %d matrix", event, rows, cols, A.rows.Local(), A.cols.Local()))
	}
}

// currentRows returns a stored matrix as canonical rows, which it keeps.
func (A *Mat[T]) currentRows(what string) (*csr.Matrix[T], error) {
	o, err := A.storage(what)
	if err != nil {
		return nil, err
	}
	return o.product.Current()
}

// Mat returns the submatrix, which the selection owns.
func (s *Selection[T]) Mat() *Mat[T] { return s.result }

// Refresh sets the submatrix from the source as it is now. Unless a pattern has changed, that is one
// pass over its entries.
func (s *Selection[T]) Refresh() error {
	if s.spread != nil {
		return s.refreshSpread()
	}
	a, err := s.from.currentRows("give a submatrix")
	if err != nil {
		return err
	}
	if s.plan == nil || s.patterns != s.versions() {
		if err := s.analyse(a); err != nil {
			return err
		}
	}
	s.result.keepMarks(0)
	csr.Sum(s.plan, s.result.ops.(*stored[T]).Values, a.Values, csr.SumSet, a.Side)
	return a.Queue().Err()
}

func (s *Selection[T]) versions() [2]uint64 {
	return [2]uint64{s.from.PatternVersion(), s.result.ops.(*stored[T]).Serial()}
}

func (s *Selection[T]) analyse(a *csr.Matrix[T]) error {
	s.dropPlan()
	plan, part, err := selectRows(a, s.rows.Index.Slice(s.rows.Lo, s.rows.Hi), s.cols)
	if err != nil {
		return err
	}
	result := fromStore(part, choice[T]{})
	if s.result == nil {
		s.result = result
	} else {
		result.config = s.result.config
		err = s.result.become(result)
	}
	s.plan = plan
	s.patterns = s.versions()
	return err
}

// selectRows returns a submatrix whose values are yet to be set, and the plan that sets them.
func selectRows[T vec.Number](a *csr.Matrix[T], rows *device.Array[int32], cols csr.Window) (*csr.Plan, *store.Matrix[T], error) {
	plan, err := csr.Select(a.Pattern, rows, cols)
	if err != nil {
		return nil, nil, err
	}
	values := device.NewLargeArray[T](a.Queue(), plan.Nonzeros(), csr.WhatValues)
	if err := values.Reserve(a.Side); err != nil {
		return nil, nil, cmp.Or(err, plan.Close())
	}
	return plan, store.FromCSR(&csr.Matrix[T]{Pattern: plan.Pattern, Values: values, Side: a.Side}), nil
}

func (s *Selection[T]) dropPlan() {
	if s.plan != nil {
		_, s.plan = s.plan.CloseSources(), nil
	}
}

// Close releases the submatrix.
func (s *Selection[T]) Close() error {
	s.spread.dropPlans()
	if s.dropPlan(); s.result == nil {
		return nil
	}
	return s.result.Close()
}

// Overlap returns a set whose parts have grown by that many layers of neighbours in A's graph, at
// least one, and are in ascending order. A neighbour brings its whole node; see [Mat.BlockSize].
// places says where the indices of set are in grown.
func (A *Mat[T]) Overlap(set *vec.IndexSet, layers int) (grown, places *vec.IndexSet, err error) {
	if A.mustBeIndexedBy("MatIncreaseOverlap", set.Domain(), set.Domain()); layers < 1 {
		panic(fmt.Sprintf("MatIncreaseOverlap: %d layers", layers))
	}
	a, err := A.currentRows("give its graph")
	if err != nil {
		return nil, nil, err
	}
	return set.Grow(a.Pattern, layers, A.NodeSize())
}

// CSRType returns the type of a csr matrix on that side.
func CSRType(side device.Side) string {
	if side == device.GPU {
		return TypeCSRCuSPARSE
	}
	return TypeCSR
}
