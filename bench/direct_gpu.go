package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
)

// directPhases are the times of a direct solver, in milliseconds.
type directPhases struct{ analysis, factor, solve, refactor, resolve float64 }

func (p directPhases) total() float64 { return p.analysis + p.factor + p.solve }

func (p directPhases) String() string {
	if p.total() == 0 {
		return ""
	}
	return fmt.Sprintf("%s + %s + %s", figure(p.analysis), figure(p.factor), figure(p.solve))
}

// recordedCuDSS returns the times of cuDSS 0.7.1 on an H200, or zeros.
func recordedCuDSS(system string) directPhases {
	t := map[string][3]float64{
		"diffusion7:32": {343, 8.3, 1.4}, "diffusion7:64": {3544, 68, 6.5}, "triangles:300": {778, 3.1, 1.0},
		"triangles:500": {2264, 7.0, 1.4}, "elasticity:32": {794, 54, 4.6}, "convection7:32": {373, 13, 1.5},
	}[system]
	return directPhases{analysis: t[0], factor: t[1], solve: t[2]}
}

// recordedCsrlsvqr returns the milliseconds of cuSOLVER's csrlsvqr on an H200, or 0.
func recordedCsrlsvqr(system string) float64 {
	return map[string]float64{"diffusion7:32": 3983, "triangles:300": 6045}[system]
}

func directOnGPU(b *bench) (err error) {
	systems, err := b.load(b.names(nil, []string{"diffusion7:32", "diffusion7:64", "triangles:300", "triangles:500", "elasticity:32", "convection7:32"}))
	if err != nil {
		return err
	}
	const method = "In float64, best of up to three runs, in milliseconds, as analysis + factorization + solve. \"Again\" is a refactorization and a solve. " +
		"Solves are refined. The peer's times were recorded on an H200."
	square, qr := table{title: "Direct solvers", method: "Cholesky, or LU if not symmetric. " + method}, table{title: "Sparse QR", method: method}
	logSum, compared := 0.0, 0
	for _, s := range systems {
		kind := mat.LU
		if s.Symmetric {
			kind = mat.CholeskyOrLDL
		}
		p, residual, failure := b.timeDirect(s, kind)
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name, failure))
			continue
		}
		their := recordedCuDSS(s.Name)
		square.add("system", s.Name, "rows", count(s.A.Rows), "Tandem", p.String(), "again", figure(p.refactor)+" + "+figure(p.resolve), "residual", small(residual),
			"cuDSS", their.String(), "speed-up", figure(their.total()/p.total()), "again, over cuDSS", figure((p.refactor+p.resolve)/(their.factor+their.solve)))
		if their.total() > 0 {
			logSum, compared = logSum+math.Log(their.total()/p.total()), compared+1
		}
		if their := recordedCsrlsvqr(s.Name); their > 0 {
			if p, residual, failure = b.timeDirect(s, mat.QR); failure != nil {
				err = errors.Join(err, b.failed(s.Name+", QR", failure))
				continue
			}
			qr.add("system", s.Name, "rows", count(s.A.Rows), "Tandem", p.String(), "again", figure(p.refactor)+" + "+figure(p.resolve), "residual", small(residual),
				"csrlsvqr", figure(their), "speed-up", figure(their/p.total()))
		}
	}
	if compared > 1 {
		square.add("system", "geometric mean", "speed-up", figure(math.Exp(logSum/float64(compared))))
	}
	if b.show(&square); len(qr.rows) > 0 {
		b.show(&qr)
	}
	return err
}

// timeDirect returns the fastest run from nothing, after one that warms the process up.
func (b *bench) timeDirect(s system, kind mat.FactorKind) (best directPhases, residual float64, err error) {
	for run := 0; run <= runs && best.total() < 1e3*longRun; run++ {
		p, x, err := b.factorOnce(s, kind)
		if err != nil {
			return best, 0, err
		}
		if residual = s.misfit(s.B, x); !(residual <= 1e-8) {
			return best, 0, fmt.Errorf("the factors leave a relative residual of %.3g", residual)
		}
		if run == 1 || p.total() < best.total() {
			best = p
		}
	}
	return best, residual, nil
}

func (b *bench) factorOnce(s system, kind mat.FactorKind) (p directPhases, solution []float64, err error) {
	A, err := s.matrix(b.queue, b.storage())
	if err != nil {
		return p, nil, err
	}
	defer A.Close()
	x, rhs := A.NewVecs()
	defer device.Close(x.Array(), rhs.Array())
	// Scaling leaves the values on the device alone.
	if err := cmp.Or(A.Scale(2), A.Scale(0.5), rhs.SetValues(s.B), rhs.Array().Prefetch(A.Side())); err != nil {
		return p, nil, err
	}
	runtime.GC() // the copies of earlier runs are not this one's cost

	milliseconds := func(work func() error) (seconds float64) {
		if err == nil {
			seconds, err = b.timed(work)
		}
		return 1e3 * seconds
	}
	var F *mat.Factors[float64]
	p.analysis = milliseconds(func() (err error) {
		F, err = A.Analyse(kind, mat.FactorConfig{})
		return err
	})
	if err != nil {
		return p, nil, err
	}
	defer F.Close()
	factor, solve := func() error { return F.Refactor(A) }, func() error { return F.Solve(x, rhs) }
	p.factor, p.solve = milliseconds(factor), milliseconds(solve)
	p.refactor, p.resolve = math.Inf(1), math.Inf(1)
	for range runs {
		p.refactor, p.resolve = min(p.refactor, milliseconds(factor)), min(p.resolve, milliseconds(solve))
	}
	if err != nil {
		return p, nil, err
	}
	solution, err = x.Values()
	return p, solution, err
}
