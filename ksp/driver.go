package ksp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/vec"
)

// maxSetbacks is the number of runs in a row that may fail to lower the true residual.
const maxSetbacks = 3

// anyGain is the part of a residual that a run must get below to have lowered it at all.
const anyGain = 1 - 1e-12

// A headway tells when runs have stopped lowering the true residual.
type headway struct {
	best     float64 // the lowest so far
	setbacks int
}

// lasts notes a run, which is a setback unless its residual is below that part of the best.
func (h *headway) lasts(residual, part float64) bool {
	if h.setbacks++; residual < part*h.best {
		h.setbacks = 0
	}
	h.best = min(h.best, residual)
	return h.setbacks < maxSetbacks
}

// A drifter takes its quadratic forms from recurrences. When a run has gained much, their signs may
// be rounding's, so only a fresh run can show that something is indefinite.
type drifter interface{ drifts() }

// A driver is one solve. It decides from the recomputed residual alone.
type driver[T vec.Number] struct {
	*Solver[T]
	x, b *vec.Vec[T]

	started bool // x holds an iterate, not the caller's leftovers
	rhs     float64
	result  Result
	// reducible is the norm of the residual, less what lies outside the range of a singular A.
	reducible    float64
	inconsistent bool

	// level is that residual in the method's norm. Unless the plan is plain, it is a multiple of unit,
	// so that it is in range whatever the scale of b.
	level, unit, ceiling float64
	// reference is b in the norm of the stopping test, and tolerance what that test allows.
	reference, tolerance float64

	next      start
	aim       float64 // the goal, when the run began
	runs      int
	running   bool
	estimate  float64 // of the level, by the method
	reduction float64 // the most that the next run is asked to gain
	headway   headway
	margin    float64 // by which it aims below the tolerance
}

// drive takes a solve on each of a crew's runners to its end. It fills in their results, or returns an
// error that is not about convergence.
func drive[T vec.Number](ctx context.Context, c *crew[T], drivers []driver[T]) (err error) {
	unsolved := func(f func(*driver[T]) error) (some bool) {
		for k := 0; k < len(drivers) && err == nil; k++ {
			if d := &drivers[k]; d.result.Reason == 0 {
				some, err = true, f(d)
			}
		}
		return some && err == nil
	}
	unsolved((*driver[T]).start)
	for unsolved((*driver[T]).beginRun) {
		for k := range drivers {
			if drivers[k].result.Reason != 0 {
				drivers[k].runner.rest()
			}
		}
		err = c.advance(ctx)
		unsolved((*driver[T]).endRun)
	}
	for k := 0; k < len(drivers) && err == nil; k++ {
		err = drivers[k].end()
	}
	return err
}

// start passes the first verdict.
func (d *driver[T]) start() error {
	if err := d.begin(); err != nil {
		return err
	}
	d.ceiling, d.headway.best, d.reduction, d.margin = d.config.DivTol*d.level, d.level, num.KindOf[T]().Epsilon(), 1
	first := d.level
	if d.plan.plain() {
		first = d.result.Residual
	}
	d.result.Reason = d.verdict(d.observe(first))
	return nil
}

// begin checks the input, and readies the first run.
func (d *driver[T]) begin() (err error) {
	x, b, side := d.x.Array(), d.b.Array(), d.matrix.Side()
	if err := cmp.Or(b.Prefetch(side), x.Reserve(side), x.Reserve(d.x.Side())); err != nil {
		return err
	}
	d.runner.R.Copy(d.b)
	if d.rhs, err = d.runner.R.Norm(vec.Two); err != nil || !isFinite(d.rhs) {
		return cmp.Or(err, notFinite("b", d.b))
	}
	d.result.Residual, d.reducible, d.reference = d.rhs, d.rhs, d.rhs
	if d.plan.norm != NormNormal { // whose scale is not b's
		d.tolerance = max(d.config.RTol*d.rhs, d.config.ATol)
	}
	if d.unit = 1; !d.plan.plain() {
		d.unit = powerOfTwoNear[T](d.rhs)
	}
	if d.unreachable != nil {
		err = d.checkConsistency()
	}
	if err = cmp.Or(err, d.prime()); err != nil {
		return err
	}
	if d.plan.ownTest() {
		d.reference, d.tolerance = d.level, max(d.config.RTol*d.level, d.config.ATol/d.unit)
	}
	if d.reference == 0 {
		return d.checkMatrix() // the answer is 0 whatever the guess, and no product will show a NaN in A
	}
	return d.guess()
}

// checkConsistency takes from R, which is b, the part that no x can match, and leaves the rest of
// the tolerance for what remains.
func (d *driver[T]) checkConsistency() (err error) {
	r := d.runner
	d.unreachable.Remove(r.R)
	r.X.WAXPY(vec.Const[T](-1), r.R, d.b)
	d.reducible, err = r.R.Norm(vec.Two)
	outside, outsideErr := r.X.Norm(vec.Two)
	if d.inconsistent = outside > d.tolerance; !d.inconsistent && outside > 0 {
		d.tolerance *= math.Sqrt(1 - outside/d.tolerance*outside/d.tolerance)
	}
	return cmp.Or(err, outsideErr)
}

// prime readies a run from the residual in R, and finds the level.
func (d *driver[T]) prime() (err error) {
	if d.next, err = d.runner.prime(d.reducible); err != nil {
		return err
	}
	if d.level = d.next.norm * (d.next.scale / d.unit); !isFinite(d.level) {
		return d.checkMatrix()
	}
	if rounding := num.KindOf[T]().Epsilon() * d.size * (d.reducible / d.unit); d.plan.norm == NormNormal && rounding > discernible*max(d.level, d.tolerance) {
		d.level, err = d.normalLevel()
	}
	return err
}

// goal returns the level at which the stopping test should be met.
func (d *driver[T]) goal() float64 {
	switch {
	case d.plan.norm == NormNone:
		return 0
	case d.plan.plain() || d.plan.ownTest() || d.reducible == 0:
		return d.tolerance
	}
	return d.tolerance / d.reducible * d.level
}

// tested returns the recomputed residual in the norm of the stopping test, and that norm's unit.
func (d *driver[T]) tested() (norm, unit float64) {
	if d.plan.ownTest() {
		return d.level, d.unit
	}
	return d.result.Residual, 1
}

// verdict returns why no run is to follow, or 0. failure is the last run's, if any.
func (d *driver[T]) verdict(failure Reason) Reason {
	tested, unit := d.tested()
	// A singular or indefinite preconditioner can give a residual no length at all.
	blind := d.level == 0 && d.reducible > 0 && !d.plan.normal
	switch obstacle := d.obstacle(failure); {
	case blind || !isFinite(d.level) && d.plan.ownTest():
		return cmp.Or(failure, obstacle)
	case d.plan.norm == NormNone && obstacle == 0:
		return 0
	case d.inconsistent && (d.level <= d.goal() || failure == Stalled):
		return Inconsistent
	case tested <= d.config.RTol*d.reference:
		return ConvergedRelative
	case tested <= d.config.ATol/unit:
		return ConvergedAbsolute
	case d.plan.norm == NormNone && (obstacle == IterationLimit || obstacle == Stalled):
		return Iterated
	default:
		return obstacle
	}
}

// obstacle returns why no run can follow, whatever the stopping test says, or 0.
func (d *driver[T]) obstacle(failure Reason) Reason {
	switch {
	case failure != 0:
		return failure
	case !isFinite(d.level):
		return NotFinite
	case d.reducible == 0, d.next.norm == 0 && d.level > 0:
		return Stalled
	case d.level == 0:
		return Breakdown
	case d.result.Iterations >= d.config.MaxIterations:
		return IterationLimit
	case d.runner.anywhere(d.ctx.Err() != nil):
		return Cancelled
	}
	return 0
}

func (d *driver[T]) beginRun() error {
	d.aim = d.goal()
	target := max(d.aim*d.margin, d.reduction*d.level)
	d.running, d.runner.watched = true, d.giveUp != nil
	return d.runner.begin(bounds{d.next, d.level, target, d.ceiling, d.config.MaxIterations - d.result.Iterations, d.runs}, d)
}

// endRun passes the verdict after a run.
func (d *driver[T]) endRun() error {
	failure, err := d.improve()
	if err != nil {
		return err
	}
	if failure != 0 && d.runner.anywhere(d.ctx.Err() != nil) {
		failure = Cancelled // a nested solve that was cut short can look like a breakdown
	}
	d.result.Reason = d.verdict(failure)
	return nil
}

// improve adds the run's correction to x. It returns why the solve must end, or 0.
func (d *driver[T]) improve() (Reason, error) {
	r := d.runner
	ended, steps, err := r.now.ended, r.now.taken, r.finish()
	d.running = false
	d.runs++
	if d.result.Iterations += steps; err == nil {
		err = d.noteSpectrum(steps)
	}
	if err == nil && ended == NotFinite {
		err = d.checkMatrix()
	}
	if err != nil {
		return 0, err
	}
	if d.started {
		r.X.AYPX(r.scale, d.x)
	} else {
		r.X.Scale(r.scale)
	}
	if finite, err := d.accept(); !finite || err != nil {
		return NotFinite, err
	}
	if _, drifts := r.method.(drifter); drifts && (ended == IndefiniteMatrix || ended == IndefinitePreconditioner) && d.estimate < d.level/10 {
		ended = restart
	}
	if err := d.prime(); err != nil {
		return 0, err
	}
	return d.judge(ended, steps, r.now.target, d.aim), nil
}

// accept makes X the new iterate and leaves its residual in R, unless one of them is not finite.
func (d *driver[T]) accept() (finite bool, err error) {
	X := d.runner.X
	if d.null != nil {
		d.null.Remove(X)
	}
	now, err := d.measure(X)
	if err != nil {
		return false, err
	}
	if !isFinite(now.whole) || !isFinite(now.largest) {
		return false, d.checkMatrix()
	}
	d.x.Copy(X)
	d.started, d.result.Residual, d.reducible = true, now.whole, now.reducible
	return true, nil
}

// end completes x and the result.
func (d *driver[T]) end() error {
	switch {
	case !d.started:
		d.x.Zero()
	case !d.result.Reason.Converged():
	case d.plan.ownTest() && d.tolerance > 0 && d.underflow() > discernible*d.judged(0):
		d.result.Reason = Stalled
	case !d.matrix.StoresEntries() && (!d.plan.ownTest() || d.plan.norm == NormNormal):
		if err := d.certify(); err != nil {
			return err
		}
	}
	if d.rhs != 0 {
		d.result.RelativeResidual = d.result.Residual / d.rhs
	}
	if d.result.Norm = d.plan.norm; d.plan.ownTest() && d.reference != 0 {
		d.result.RelativeNorm = d.level / d.reference
	}
	if d.result.Reason.asAsked() && d.result.Iterations > 0 {
		if err := d.earlier.add(d.matrix, d.x); err != nil {
			return err
		}
	}
	return d.queue.Wait()
}

// judge returns why the solve must end after a run that ended so, or 0.
func (d *driver[T]) judge(ended Reason, steps int, target, goal float64) Reason {
	if method, ok := d.runner.method.(interface{ once() bool }); ok && method.once() {
		return Applied
	}
	residual, enough := d.level, anyGain
	if ended == restart && d.estimate < residual/2 {
		ended = reachedTarget
	}
	switch ended {
	case reachedTarget:
		// The estimate has drifted from the truth, so far that rounding may be all that is left. A short
		// run finds out. Only when that gains what it claims is a long one worth its time again.
		enough = 0.7
		if target <= goal {
			// Grazing the tolerance would miss it again, but a run that has lost its history is slow to gain much.
			d.margin = max(0.25, 0.9*d.margin*d.margin*d.margin)
		}
		if probe := d.reduction > num.KindOf[T]().Epsilon(); probe && residual <= 2*target && target > goal {
			d.reduction = num.KindOf[T]().Epsilon()
		} else {
			d.reduction = 0.01
		}
	case Breakdown:
		if steps == 0 {
			return Breakdown // starting again would change nothing
		}
	case restart:
	default:
		return ended
	}
	switch {
	case d.headway.lasts(residual, enough):
		return 0
	case ended == Breakdown:
		return Breakdown
	}
	return Stalled
}

func (d *driver[T]) checkMatrix() error {
	if err := d.matrix.CheckFinite(); err != nil {
		return fault.Errorf("the matrix: %w", err)
	}
	return nil
}

// notFinite names the first element of v that is NaN or infinite.
func notFinite[T vec.Number](name string, v *vec.Vec[T]) error {
	var flaw error
	err := v.Queue().Together(v.Layout().Comm(), func() error {
		err := v.Read(func(values []T) {
			if i := slices.IndexFunc(values, func(value T) bool { return !num.IsFinite(value) }); i >= 0 {
				flaw = fault.Errorf("%s is %w: element %d is %v", name, ErrNotFinite, v.Layout().Division().Lo+i, values[i])
			}
		})
		return cmp.Or(err, flaw)
	})
	return cmp.Or(err, fault.Errorf("%s is %w: its norm overflows", name, ErrNotFinite))
}

func isFinite(x float64) bool { return num.IsFinite(x) }

// powerOfTwoNear returns a power of two near x such that T can hold it and its inverse.
func powerOfTwoNear[T vec.Number](x float64) float64 {
	limit := 1000
	if num.KindOf[T]().IsSingle() {
		limit = 120
	}
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, max(-limit, min(limit, exponent)))
}
