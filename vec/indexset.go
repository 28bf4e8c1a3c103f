package vec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
)

// ErrIndex means that an index is out of range, or is listed twice.
var ErrIndex = errors.New("bad index")

// An IndexSet lists elements of a vector, in one or more parts that follow each other. Parts may
// overlap. It lives on one side, and never changes.
type IndexSet struct {
	lists      *csr.Lists
	first, end int // of the parts that this view shows
	// natural means that the whole set is 0, 1, 2, …, so that a scatter is a copy.
	natural bool
}

// NewIndexSet returns the set with those parts, of indices below n in any order. None may repeat in a part.
func NewIndexSet(q *device.Queue, n int, side device.Side, parts ...[]int) (*IndexSet, error) {
	bounds := make([]int32, len(parts)+1)
	for k, part := range parts {
		if len(part) >= MaxLocal-int(bounds[k]) {
			return nil, fault.Errorf("%w: the parts hold more than %d indices", csr.ErrTooLarge, MaxLocal)
		}
		bounds[k+1] = bounds[k] + int32(len(part))
	}
	indices, lastPart, natural := make([]int32, 0, bounds[len(parts)]), make([]int32, n), int(bounds[len(parts)]) == n
	for k, part := range parts {
		for _, i := range part {
			switch {
			case i < 0 || i >= n:
				return nil, fault.Errorf("%w: part %d lists %d, and there are %d elements", ErrIndex, k, i, n)
			case lastPart[i] == int32(k+1):
				return nil, fault.Errorf("%w: part %d lists %d twice", ErrIndex, k, i)
			}
			lastPart[i], natural = int32(k+1), natural && i == len(indices)
			indices = append(indices, int32(i))
		}
	}
	lists, err := csr.NewLists(q, n, bounds, indices, side)
	if err != nil {
		return nil, err
	}
	return &IndexSet{lists, 0, len(parts), natural}, nil
}

// Len returns the number of indices in all parts.
func (s *IndexSet) Len() int { return s.Offset(s.Parts()) }

// Domain returns the number that every index is below.
func (s *IndexSet) Domain() int { return s.lists.Cols }

// Parts returns the number of parts.
func (s *IndexSet) Parts() int { return s.end - s.first }

// Offset returns the number of indices before part k.
func (s *IndexSet) Offset(k int) int {
	return int(s.lists.Bounds[s.first:][k] - s.lists.Bounds[s.first])
}

// Slice returns a view of parts lo to hi.
func (s *IndexSet) Slice(lo, hi int) *IndexSet {
	if lo < 0 || hi < lo || hi > s.Parts() {
		panic(fmt.Sprintf("vec.IndexSet.Slice: [%d:%d] of %d parts", lo, hi, s.Parts()))
	}
	return &IndexSet{s.lists, s.first + lo, s.first + hi, s.natural}
}

// Indices returns a copy of the indices, part after part.
func (s *IndexSet) Indices() (indices []int, err error) {
	w := s.Window()
	err = w.Index.Read(func(all []int32) {
		indices = slices.Grow(indices, s.Len())
		for _, i := range all[w.Lo:w.Hi] {
			indices = append(indices, int(i))
		}
	})
	return indices, err
}

// Window returns the set's arrays, for Tandem's own packages.
func (s *IndexSet) Window() csr.Window {
	return csr.Window{Lists: s.lists, Lo: int(s.lists.Bounds[s.first]), Hi: int(s.lists.Bounds[s.end])}
}

// Whole returns the arrays of a set that is not a view of some parts, for Tandem's own packages.
func (s *IndexSet) Whole(event string) *csr.Lists {
	if s.Parts() != s.lists.Rows {
		panic(fmt.Sprintf("%s: the index set is a view of %d parts out of %d", event, s.Parts(), s.lists.Rows))
	}
	return s.lists
}

// Grow returns a larger set, and the places of s's indices in it. Each part, in ascending order,
// gains what lies within that many steps in the graph of a square pattern, in whole nodes of nodeSize
// indices. It is for Tandem's own packages; see mat.Mat.Overlap.
func (s *IndexSet) Grow(graph csr.Pattern, steps, nodeSize int) (grown, places *IndexSet, err error) {
	own := s.Whole("MatIncreaseOverlap")
	lists := own
	for range steps {
		last := lists
		if lists, err = last.Grow(graph, nodeSize); last != own {
			_ = last.Close()
		}
		if err != nil {
			return nil, nil, err
		}
		if lists.Nonzeros() == last.Nonzeros() {
			break
		}
	}
	within, err := own.Within(lists)
	if err != nil {
		_ = lists.Close()
		return nil, nil, err
	}
	return &IndexSet{lists: lists, end: s.end}, &IndexSet{lists: within, end: s.end}, nil
}

// Close releases the memory of the set and its views. A nil set has none.
func (s *IndexSet) Close() error {
	if s == nil {
		return nil
	}
	return s.lists.Close()
}
