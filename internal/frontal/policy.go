package frontal

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
)

// ErrNotFactored means that the last analysis or factorization failed, or that there has been none.
var ErrNotFactored = errors.New("there are no factors")

// A Backend does the work of a [Policy] on the matrix that it holds, on the host or on a device.
type Backend interface {
	// Analyse orders the matrix.
	Analyse() (*Analysis, error)
	// MayRound reports whether there is a lower precision in which to factor the matrix.
	MayRound() bool
	// Plan replaces the factors with a plan for new ones, or refuses it with a [SizeError].
	Plan(a *Analysis, rounded bool) error
	// Factor computes the planned factors.
	Factor() error
	// SolvesNoise reports whether refinement succeeds on the right-hand side from [Noise].
	SolvesNoise() (bool, error)
}

// A Policy decides when to analyse again, and in what precision to factor.
type Policy struct {
	Config
	analysis          *Analysis
	analyses          int
	rounded, factored bool
}

// Analysed reports whether the last analysis succeeded.
func (p *Policy) Analysed() bool { return p.analysis != nil }

// Rounded reports whether the factors have a lower precision than the matrix.
func (p *Policy) Rounded() bool { return p.rounded }

// Refines reports whether a solve looks at its residual.
func (p *Policy) Refines(square bool) bool {
	return square && !p.BasicSolution && (p.MostSteps() > 0 || p.rounded)
}

// Ready returns [ErrNotFactored] unless there are factors.
func (p *Policy) Ready() error {
	if !p.factored {
		return fault.Trace(ErrNotFactored)
	}
	return nil
}

// Invalidate says that the factors are no longer those of the matrix.
func (p *Policy) Invalidate() { p.factored = false }

// Analyse orders the matrix and plans its factors.
func (p *Policy) Analyse(b Backend) error {
	p.analysis, p.factored = nil, false
	analysis, err := b.Analyse()
	if err != nil {
		return err
	}
	p.rounded = p.Single && !p.BasicSolution && b.MayRound()
	if err := b.Plan(analysis, p.rounded); err != nil {
		return err
	}
	p.analysis = analysis
	p.analyses++
	return nil
}

// Factor factors the matrix. It analyses it first unless its pattern is known to be the last one, and
// again if LU finds it singular under a matching and scaling that were made for other values.
func (p *Policy) Factor(b Backend, known bool) error {
	if known {
		if err := p.factor(b); p.Method != LU || !errors.Is(err, dense.ErrSingular) {
			return err
		}
	}
	if err := p.Analyse(b); err != nil {
		return err
	}
	return p.factor(b)
}

// factor leaves it to full precision to say that a matrix is at fault. The trial solve makes a matrix
// that only rounding has kept from being singular fail now, and not in some later solve.
func (p *Policy) factor(b Backend) error {
	err := b.Factor()
	if p.factored = err == nil; !p.rounded {
		return err
	}
	if p.factored {
		if solved, err := b.SolvesNoise(); solved || err != nil {
			return err
		}
	}
	return p.giveWay(b)
}

// Exact makes sure of factors in the matrix's own precision, and keeps to it until the next analysis.
func (p *Policy) Exact(b Backend) error {
	if err := p.Ready(); err != nil || !p.rounded {
		return err
	}
	return p.giveWay(b)
}

func (p *Policy) giveWay(b Backend) error {
	p.rounded, p.factored = false, false
	if err := b.Plan(p.analysis, false); err != nil {
		p.analysis = nil
		return err
	}
	err := b.Factor()
	p.factored = err == nil
	return err
}

// Complete adds what the policy knows to the statistics of factors.
func (p *Policy) Complete(s Statistics) Statistics {
	s.Analyses, s.Single = p.analyses, p.rounded
	return s
}
