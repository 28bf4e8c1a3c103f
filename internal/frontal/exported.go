package frontal

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// An Analysis is what a numeric phase, here or on a device, is planned from.
type Analysis = analysis

// The rules of pivoting: the least share of its column's largest entry that a pivot may have, and the
// share at which LU takes the diagonal without looking further.
const (
	Threshold         = threshold
	DiagonalThreshold = diagonalThreshold
)

// Analyse orders a matrix for a method.
func Analyse[T num.Number](pool *par.Pool, a *sparse.CSR[T], method Method, order ordering.Method) (*Analysis, error) {
	return analyse(pool, a, method, order, true)
}

// Tree returns the assembly tree.
func (s *analysis) Tree() *Tree { return s.tree }

// Ordering returns the method that made the order.
func (s *analysis) Ordering() ordering.Method { return s.ordering }

// ColumnScales returns the scales from which LU's start, by column of the matrix.
func (s *analysis) ColumnScales() []float64 { return s.colScale }

// Stairs lay out the rows of QR's fronts. Front f has the rows [Start[f], Start[f+1]) of these lists.
type Stairs struct {
	// Transposed says that the matrix is wide, and that the factors are those of its transpose.
	Transposed bool
	// Front f brings in the rows at the positions [FirstRow[f], FirstRow[f+1]).
	FirstRow []int32
	Start    []int
	// Row is each row's position, and Lead the place of its first column, which ascends in a front.
	// Target is where a front puts its own rows, and then those that each child passes on.
	Row, Lead, Target []int32
}

// Stairs returns the layout of an analysis for QR.
func (s *analysis) Stairs() Stairs {
	return Stairs{s.stairs.transposed, s.stairs.firstRow, s.stairs.start, s.stairs.row, s.stairs.lead, s.stairs.target}
}

// PivotFloor returns the size up to which a pivot counts as zero, in factors of that kind and order.
func (c Config) PivotFloor(kind num.Kind, order int) float64 {
	// The last pivot of a singular matrix gathers the rounding errors of all others. Single precision
	// has no digits to spare for that.
	noise := 32.0
	if !kind.IsSingle() {
		noise = max(noise, 8*math.Sqrt(float64(order)))
	}
	return max(0, cmp.Or(c.ZeroPivot, noise*kind.Epsilon()))
}

// BlamePattern returns the fault of a pattern whose every matrix lacks full rank, or nil.
func BlamePattern(pool *par.Pool, method Method, cols int, start, index []int32) error {
	if rows := len(start) - 1; method == QR && rows >= cols {
		t := transposed(pool, cols, start, index)
		return checkPattern(rows, t.RowStart, t.ColIndex, false)
	}
	return checkPattern(cols, start, index, true)
}
