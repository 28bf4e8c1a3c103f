// Package incomplete holds the preconditioners that are a product of two sparse triangles: incomplete
// LU and Cholesky factors, the splittings of successive over-relaxation, and factored approximate
// inverses. Each step has a form for the host and one for the GPU, and no result depends on the
// number of threads.
package incomplete

import (
	"cmp"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/work"
)

const (
	what        = "incomplete factors"
	waryEntries = 1 << 21
)

// A Kind says what M is.
type Kind uint8

// The kinds. In the last three, A = L + D + U.
const (
	LU             Kind = iota // M = LU, which agrees with A on the pattern
	Cholesky                   // M = LDLᴴ, the same for the Hermitian matrix that has A's upper triangle
	SymmetricSweep             // M = (D/ω + L)·((2 − ω)D/ω)⁻¹·(D/ω + U)
	ForwardSweep               // M = D/ω + L
	BackwardSweep              // M = D/ω + U
)

// Config holds the settings of [Factors].
type Config struct {
	Kind Kind
	// Multicolour selects the ordering of that name, with about Colours colours, or with 0 as many as
	// suit the size. Otherwise Ordering applies.
	Multicolour bool
	Colours     int
	Ordering    ordering.Method
	// Wary gives up the multicolour ordering for a small matrix that is not diagonally dominant. The
	// quality of its LU may rest on the order of the rows, and solving in that order costs little.
	Wary bool
	// Levels bounds the level of fill. With DropTolerance, 0 is no bound.
	Levels int
	// DropTolerance, unless 0, is the least size of fill in the equilibrated matrix. MostFill, unless 0,
	// then bounds the fill in each row of a factor.
	DropTolerance float64
	MostFill      int
	// A pivot is zero if it is at most ZeroPivot times the diagonal entry from which it came.
	ZeroPivot   float64
	Shift       Shift
	ShiftAmount float64
	// Omega is the relaxation factor of a sweep.
	Omega float64
}

// Factors are M for matrices of one pattern.
type Factors[T num.Number] struct {
	config Config
	work   *work.Work
	// f has both triangles of the reordered M. Unless M is one sweep, the lower has a unit diagonal.
	f        csr.Matrix[T]
	diagonal *device.Array[int32] // the position of each row's
	permutation
	// sameEntries is set if f has the pattern of A itself.
	sameEntries bool
	shifted     float64
	solves[T]
}

// Analyse finds the ordering and the pattern of the factors of a, which it does not keep.
func Analyse[T num.Number](a *csr.Matrix[T], config Config) (*Factors[T], error) {
	w, scratch := work.New(a.Queue(), a.Side, what), work.New(a.Queue(), a.Side, what)
	defer scratch.Close()
	F := &Factors[T]{config: config, work: w}
	if config.Wary && config.Multicolour && a.Nonzeros() <= waryEntries && !isDominant(scratch, a) {
		config.Multicolour, F.config.Multicolour = false, false
	}
	hermitian := config.Kind == Cholesky
	flaws := survey(scratch, a.Pattern, hermitian || config.Multicolour)

	switch cycle := cmp.Or(config.Colours, cycleFor(a.Pattern)); {
	case config.Multicolour && flaws.unsymmetric:
		F.permutation = multicolour(w, unite(scratch, nil, true, a.Pattern), a, cycle)
	case config.Multicolour:
		F.permutation = multicolour(w, a.Pattern, a, cycle)
	case config.Ordering != ordering.Natural:
		F.permutation = orderOnHost(w, a.Pattern, config.Ordering)
	}

	p, mirror := a.Pattern, hermitian && flaws.unsymmetric
	if F.order != nil || mirror || flaws.lacksDiagonal {
		p = unite(scratch, F.place, mirror, p)
	}
	switch {
	case config.DropTolerance > 0:
		p = F.fillBySize(scratch, p, a)
	case config.Levels > 0:
		p = fillByLevel(scratch, p, config.Levels)
	}
	if w.Fail(scratch.Err()); w.Err() == nil {
		F.sameEntries = p == a.Pattern
		F.f = csr.Matrix[T]{Pattern: p, Side: a.Side}
		F.diagonal = keepPattern(w, &F.f.Pattern)
		scratch.Close()
		F.f.Values = work.NewArray[T](w, F.f.Nonzeros())
	}
	if err := w.Err(); err != nil {
		F.Close()
		return nil, err
	}
	return F, nil
}

// Factor sets the values from a, which has the pattern that was analysed. It returns the row of a
// whose pivot is zero whatever the shift, or -1 if the factors can be used.
func (F *Factors[T]) Factor(a *csr.Matrix[T]) (zeroRow int, err error) {
	w := work.New(a.Queue(), a.Side, what)
	defer w.Close()
	if F.config.Kind == LU || F.config.Kind == Cholesky {
		zeroRow = F.eliminateWithShifts(w, a)
	} else {
		zeroRow = F.split(w, a)
	}
	if zeroRow >= 0 && F.order != nil {
		w.Fail(F.order.Read(func(order []int32) { zeroRow = int(order[zeroRow]) }))
	}
	if zeroRow < 0 && w.Err() == nil {
		w.Fail(F.prepareSolves())
	}
	return zeroRow, w.Err()
}

// IsMulticolour reports whether the factors have that ordering.
func (F *Factors[T]) IsMulticolour() bool { return F.config.Multicolour }

// String gives the ordering, the size, and the shift if there was one.
func (F *Factors[T]) String() string {
	text := F.config.Ordering.String()
	if F.config.Multicolour {
		text = "multicolor"
	}
	text += fmt.Sprintf(" ordering, %d entries", F.f.Nonzeros())
	if F.shifted != 0 {
		text += fmt.Sprintf(", diagonal shifted by %.3g", F.shifted)
	}
	if F.shifted != 0 && F.config.Shift == ShiftDefinite {
		text += " times itself"
	}
	return text
}

// Close releases the memory. Nil factors have none.
func (F *Factors[T]) Close() {
	if F != nil {
		F.closeSolves()
		F.work.Close()
	}
}
