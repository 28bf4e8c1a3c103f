package ksp

import (
	"math"
	"slices"
	"sync"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

// A machine is a rough model of one side, in seconds, bytes and flops. It is fixed, so that auto's
// choice depends on neither the load nor the number of threads.
type machine struct {
	bandwidth, latency     float64 // of an iteration
	multigridLatency       float64
	flopRate               float64
	analysis, startFactors float64 // for each entry, and once
}

func machineOf(side device.Side) machine {
	if side == device.GPU {
		return machine{bandwidth: 3.5e12, latency: 8e-6, multigridLatency: 7e-3, flopRate: 3e12, analysis: 40e-9, startFactors: 5e-3}
	}
	return machine{bandwidth: 40e9, latency: 2e-6, multigridLatency: 1e-3, flopRate: 50e9, analysis: 80e-9, startFactors: 1e-4}
}

// Costs in iterations of CG with Jacobi.
const (
	multigridSolve = 170 // with its set-up
	cycleIteration = 5   // one iteration with multigrid or incomplete factors
)

// cheapFactors is how many multigrid solves a factorization may cost, to be taken in place of an
// iteration that may well fail.
const cheapFactors = 5

// costs are the predicted seconds of the ways to solve one system.
type costs struct {
	iteration, multigrid float64
	// factorsWithin reports whether factoring takes at most that long.
	factorsWithin func(seconds float64) bool
}

func newCosts(side device.Side, kind num.Kind, f *facts, takeAtMost func(flops float64) bool) *costs {
	const vectors = 13
	m := machineOf(side)
	traffic := float64((kind.Size()+4)*f.entries+vectors*kind.Size()*f.rows) / m.bandwidth / float64(f.ranks)
	enough, tooFew := math.Inf(1), 0.0 // flops, from the answers so far
	return &costs{traffic + m.latency, multigridSolve*traffic + m.multigridLatency, func(seconds float64) bool {
		flops := (seconds - m.startFactors - m.analysis*float64(f.entries)) * m.flopRate / float64(kind.FlopScale())
		if !f.hermitian {
			flops /= 2
		}
		if tooFew < flops && flops < enough {
			if takeAtMost(flops) {
				enough = flops
			} else {
				tooFew = flops
			}
		}
		return flops >= enough
	}}
}

// patience says when an iteration is too slow to go on with.
type patience struct {
	// No judgement is made before the earliest iteration, nor while at most free are predicted in all.
	earliest, free int
	// allowed returns the most iterations that are worth taking. It may take long.
	allowed func() int
	// cheapFactors, which may be nil, reports whether a factorization is worth its time to gain the last digits.
	cheapFactors func() bool
}

// isOver reports whether the rate over the later half of a history is too slow to reach the target.
func (p *patience) isOver(history []float64, target float64) bool {
	taken := len(history) - 1
	if taken < p.earliest || taken%4 != 0 {
		return false
	}
	before, least := slices.Min(history[:taken/2+1]), slices.Min(history)
	if least <= target {
		return false // the driver is confirming it, or finding that rounding is in the way
	}
	predicted := math.Inf(1)
	if least < before {
		predicted = float64(taken) + float64(taken-taken/2)*math.Log(least/target)/math.Log(before/least)
	}
	// A plateau is no proof, so an iteration gets a part of its allowance in any case.
	return predicted > float64(p.free) && predicted > float64(p.allowed()) && 8*taken >= p.allowed()
}

func (p *patience) hasCheapFactors() bool {
	return p != nil && p.cheapFactors != nil && p.cheapFactors()
}

func (c *costs) cheapFactors() bool { return c.factorsWithin(cheapFactors * c.multigrid) }

// spanTooLong reports whether Jacobi would take longer than multigrid, if the matrix were a Laplacian's on a mesh.
func (c *costs) spanTooLong(f *facts) bool {
	const iterationsPerSpan = 4.5
	return iterationsPerSpan*f.span() > c.multigrid/c.iteration
}

// forJacobi allows what multigrid would cost. Where a mesh of this span would need more, Jacobi only
// gets a few iterations to show that the matrix is well conditioned.
func (c *costs) forJacobi(f *facts) *patience {
	allowed, earliest := c.multigrid/c.iteration, 12
	if !f.hermitian {
		allowed /= 2 // BiCGStab takes two products
	}
	if c.spanTooLong(f) {
		allowed = min(allowed, multigridSolve) / 2
	} else {
		earliest = max(earliest, int(allowed/2))
		allowed *= 1.5
	}
	return &patience{earliest: earliest, allowed: func() int { return int(allowed) }, cheapFactors: c.cheapFactors}
}

// forCycles is for a strong preconditioner. It allows about what the factors would cost.
func (c *costs) forCycles() *patience {
	const few, most = 120, 2000
	return &patience{earliest: 40, free: few, cheapFactors: c.cheapFactors, allowed: sync.OnceValue(func() int {
		for iterations := few; iterations < most; iterations *= 5 {
			if c.factorsWithin(float64(iterations) * cycleIteration * c.iteration) {
				return iterations
			}
		}
		return most
	})}
}
