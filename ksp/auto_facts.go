package ksp

import (
	"fmt"
	"math"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/traits"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// facts are what auto knows of a system before it solves.
type facts struct {
	rows, cols, entries, ranks int
	// Traits are those of a square sparse matrix. Of any other, the diagonal is taken to be positive.
	traits.Traits

	stored, dense, batch, hasDiagonal bool
	hermitian                         bool
	singular                          bool // a null space is declared
	nodes                             bool // a block size or a near-null space is
	exact                             bool // the preconditioner is built from the operator
	shell                             bool // the caller has given its function
	costs                             *costs
}

// surveyForAuto looks at the operator A and at P, which its preconditioner is built from.
func surveyForAuto[T vec.Number](A, P *mat.Mat[T], shell bool) (f *facts, err error) {
	defer A.Queue().Begin("KSPAutoSurvey").End()
	f = &facts{Traits: traits.Traits{Positive: true}, stored: P.StoresEntries(), exact: A == P, shell: shell,
		singular: A.NullSpace() != nil, nodes: P.NodeSize() > 1 || P.NearNullSpace() != nil, hermitian: A.Marks()&mat.Hermitian != 0}
	rows, cols := A.Layouts()
	f.rows, f.cols, f.ranks = rows.Global(), cols.Global(), rows.Comm().Size()
	rounding := 1e4 * num.KindOf[T]().Epsilon()
	if !f.stored {
		f.hasDiagonal = P.HasDiagonal()
		return f, nil
	}
	f.hasDiagonal, f.entries = true, P.Nonzeros()
	f.dense = P.Type() == mat.TypeDense || P.Type() == mat.TypeDenseCUDA
	f.batch = P.Type() == mat.TypeBatchCSR || P.Type() == mat.TypeBatchCSRCUDA
	switch {
	case f.rows != f.cols || f.batch:
		return f, nil
	case rows != cols: // it has no own blocks, and can only be gathered
		f.dense = true
		return f, nil
	case f.dense:
		f.hermitian, err = P.IsHermitian(rounding)
		return f, err
	}
	f.Traits, err = P.Traits()
	f.hermitian = f.hermitian || f.exact && f.Skew <= rounding
	f.costs = newCosts(P.Side(), num.KindOf[T](), f, func(mostFlops float64) bool { return factorsTakeAtMost(P, mostFlops) })
	return f, err
}

// factorsTakeAtMost reports whether Cholesky's factors of A's pattern would take at most that many
// flops. It copies the pattern to the host. A failure is left for the solver to meet.
//
// Across processes it goes by their own blocks, as if they were parts of a mesh in three dimensions.
func factorsTakeAtMost[T vec.Number](A *mat.Mat[T], flops float64) bool {
	rows, _ := A.Layouts()
	own, err := A.OwnBlock()
	share := float64(rows.Local()) / float64(max(1, rows.Global()))
	tooMany, anyErr := rows.Comm().Group().Any(err != nil || share > 0 && !ownFactorsTakeAtMost(own, flops*share*share))
	return !tooMany && anyErr == nil
}

func ownFactorsTakeAtMost[T vec.Number](A *mat.Mat[T], flops float64) (within bool) {
	a, owned, err := A.Compressed()
	if err != nil {
		return false
	}
	if owned {
		defer a.Close()
	}
	A.Queue().Run(device.Task{Event: "KSPAutoForecast", Side: device.CPU, Operands: []device.Operand{a.Start.In(), a.Index.In()}, Host: func(h device.Host) error {
		_, _, within = ordering.Forecast(h.Pool(), ordering.SymmetricGraph(h.Pool(), a.Rows, a.Start.On(h), a.Index.On(h)), flops)
		return nil
	}})
	return within
}

// oneSign reports whether the diagonal could be that of a definite matrix.
func (f *facts) oneSign() bool { return !f.Zero && f.Positive != f.Negative }

// elliptic reports whether the matrix looks like one that multigrid is made for.
func (f *facts) elliptic() bool { return f.nodes || f.Diffusive >= 0.8 }

// small reports whether factors are sure to cost no more than a few hundred iterations.
func (f *facts) small() bool {
	rows, cols, band := float64(f.rows), float64(f.cols), float64(f.Bandwidth)
	if f.rows != f.cols {
		return f.dense || rows*cols*min(rows, cols) <= 1e9
	}
	return f.dense || f.batch || f.rows <= 200 || f.Dominant < 1 && rows*band*band <= 100*float64(f.entries)
}

// span is a lower bound on the number of steps across the matrix's graph, if that is a mesh.
func (f *facts) span() float64 {
	return max(math.Cbrt(float64(f.rows)), float64(f.rows)/float64(1+f.Bandwidth))
}

// isStiffMesh reports whether the constant is nearly a null vector, and the band proves the span. Jacobi then has no short way.
func (f *facts) isStiffMesh() bool {
	return f.Balanced >= 0.7 && 2*float64(f.rows) >= f.span()*float64(f.Bandwidth)
}

func (f *facts) String() string {
	var seen []string
	for _, fact := range [...]struct {
		holds bool
		text  string
	}{
		{f.rows != f.cols, "not square"},
		{f.rows == f.cols && f.hermitian, "Hermitian"},
		{f.rows == f.cols && !f.hermitian && f.stored && f.exact && !f.batch, "not Hermitian"},
		{!f.stored, "no stored entries"},
		{f.dense, "dense"},
		{f.batch, "a batch"},
		{f.singular, "a null space"},
		{f.Zero, "zeros on the diagonal"},
		{f.Positive && f.Negative, "a diagonal of both signs"},
		{f.Dominant == 1, "diagonally dominant"},
		{f.costs != nil && f.oneSign() && f.elliptic(), "elliptic"},
		{f.costs != nil, fmt.Sprint("bandwidth ", f.Bandwidth)},
	} {
		if fact.holds {
			seen = append(seen, fact.text)
		}
	}
	return "the matrix: " + strings.Join(seen, ", ")
}
