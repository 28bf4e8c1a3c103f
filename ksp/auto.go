package ksp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// auto chooses the method, the preconditioner or both. It climbs a ladder of solvers from the
// cheapest to the sturdiest, and stays on the rung that works.
type auto[T vec.Number] struct {
	*Solver[T]
	asked Config

	ladder  []rung // nil until the matrix has been looked at
	at      int
	seen    sight[T]
	version uint64 // of the matrix, when the ladder was made
	dated   bool   // the values have changed since
	// What a method and a factorization have since found.
	indefinite bool
	singular   error

	gaveUp bool     // the rung's watch ended the last attempt
	story  []string // what was seen, and then why each rung was left
}

// A sight is what a ladder depends on, beside the values.
type sight[T vec.Number] struct {
	source  *mat.Mat[T]
	pattern uint64
	marks   mat.Marks
	side    device.Side
	null    *mat.NullSpace[T]
	shell   bool
}

func (c Config) choosesMethod() bool { return strings.EqualFold(c.Type, TypeAuto) }
func (c Config) choosesPC() bool     { return strings.EqualFold(c.PC.Type, pc.TypeAuto) }

// standIn returns the settings that hold until the matrix has been looked at.
func (c Config) standIn(rows, cols int) Config {
	if c.choosesPC() {
		c.PC.Type, c.PC.Provisional = pc.TypeJacobi, true
		if entry := strings.ToLower(c.Type); rows != cols && (entry == TypePreOnly || entry == "none") {
			c.PC.Type = pc.TypeQR
		}
	}
	switch {
	case !c.choosesMethod():
	case rows != cols && strings.EqualFold(c.PC.Type, pc.TypeQR):
		c.Type = TypePreOnly
	case rows != cols || c.Norm == NormNormal:
		c.Type = TypeLSMR
	case c.Norm == NormNatural:
		c.Type = TypeCG
	default:
		c.Type = TypeGMRES
	}
	return c
}

func (a *auto[T]) look() sight[T] {
	P := a.matrix
	if a.normal == nil {
		P = a.pc.Matrix()
	}
	now := sight[T]{source: P, marks: a.matrix.Marks(), side: P.Side(), null: a.matrix.NullSpace()}
	if _, now.shell = a.pc.Shell(); P.StoresEntries() {
		now.pattern = P.PatternVersion()
	}
	return now
}

// ready puts the solver on a rung.
func (a *auto[T]) ready() error {
	if a.closed {
		return errClosed()
	}
	if err := a.queue.Err(); err != nil {
		return err
	}
	now := a.look()
	if a.dated = a.ladder != nil && now == a.seen; a.dated {
		a.dated = now.source.StoresEntries() && now.source.Version() != a.version
		return nil
	}
	a.ladder = nil
	var facts *facts
	if err := a.together(func() (err error) { facts, err = surveyForAuto(a.matrix, now.source, now.shell); return err }); err != nil {
		return err
	}
	a.ladder, a.seen, a.version = facts.ladder(a.asked), now, now.source.Version()
	a.indefinite, a.singular = false, nil
	a.story = []string{facts.String()}
	if ok, err := a.climbFrom(0); ok || err != nil {
		return err
	}
	// Only a norm or a side that none of the rungs' methods has leads here.
	a.ladder, a.at = []rung{{method: a.config.Type, pc: a.config.PC.Type}}, 0
	return nil
}

// climbFrom adopts the first rung from that one on that is worth trying, and reports whether there is one.
func (a *auto[T]) climbFrom(first int) (ok bool, err error) {
	for at := first; at < len(a.ladder); at++ {
		r := a.ladder[at]
		if a.indefinite && r.method == TypeCG && a.asked.choosesMethod() || r.skip != nil && r.skip() {
			continue
		}
		config := r.configure(a.asked)
		if a.seen.shell {
			config.PC.Type, config.PC.Provisional = pc.TypeShell, false
		}
		if err := a.adopt(config); errors.Is(err, ErrConfig) {
			continue
		} else if err != nil {
			a.ladder = nil
			return false, err
		}
		a.at = at
		a.watch(watchers[T]{a.monitor, a.stop, a.impatience(r.patience)})
		return true, nil
	}
	return false, nil
}

func (a *auto[T]) impatience(p *patience) func(history []float64) bool {
	if p == nil || a.asked.Norm == NormNone {
		return nil
	}
	return func(history []float64) bool {
		a.gaveUp = p.isOver(history[a.resumed.iterations:], max(a.asked.RTol*history[0], a.asked.ATol))
		return a.gaveUp
	}
}

// leave notes why the rung has failed, and moves to the next, if there is one.
func (a *auto[T]) leave(why string) (ok bool, err error) {
	line := fmt.Sprintf("left %s: %s", a.choice(), why)
	if a.dated {
		a.ladder = nil
		err = a.ready()
		ok = err == nil
	} else {
		ok, err = a.climbFrom(a.at + 1)
	}
	if ok {
		if a.story = append(a.story, line); a.config.Monitor {
			fmt.Fprintf(a.output(), "    %sKSP auto %s; next %s\n", a.label(), line, a.choice())
		}
	}
	return ok, err
}

// choice returns the options that select the rung, or "" if nothing is left to auto.
func (a *auto[T]) choice() string {
	if a == nil || a.ladder == nil {
		return ""
	}
	options := fmt.Sprintf("-ksp_type %s -pc_type %s %s", a.config.Type, a.pc.Type(), a.ladder[a.at].options(a.asked))
	return strings.ReplaceAll(" "+strings.TrimSpace(options), " -", " -"+a.asked.Prefix)[1:]
}

// String is the choice and how it came about, or "".
func (a *auto[T]) String() string {
	if a.choice() == "" {
		return ""
	}
	return strings.Join(append([]string{a.choice()}, a.story...), "\n")
}

// isRefusal reports whether a set-up has failed in a way that another solver need not.
func (a *auto[T]) isRefusal(err error) bool {
	for _, cause := range [...]error{mat.ErrTooLarge, mat.ErrNotSymmetric, mat.ErrUnsupported, device.ErrOutOfMemory} {
		if errors.Is(err, cause) {
			return a.queue.Err() == nil
		}
	}
	return isZeroPivot(err)
}

// SetUp sets up the first rung that allows it.
func (a *auto[T]) SetUp() error {
	defer a.queue.Hold()()
	if err := a.ready(); err != nil {
		return err
	}
	for {
		failure := a.setUp()
		if failure == nil || !a.isRefusal(failure) {
			return failure
		}
		a.noteSingular(failure)
		if ok, err := a.leave(failure.Error()); !ok {
			return cmp.Or(err, failure)
		}
	}
}

func (a *auto[T]) noteSingular(failure error) {
	if errors.Is(failure, mat.ErrSingular) && a.pc.IsExact() {
		a.singular = failure
	}
}

// A resumption is how a solve goes on from an earlier attempt.
type resumption struct {
	iterations int
	// If active, the solve starts from x or from zero, whatever the settings say.
	active, fromX bool
}

// An outcome is how one rung's attempt at a solve ended.
type outcome struct {
	Result
	err error
}

// solve calls attempt on one rung after another. If all fail, x and the outcome are those of the least residual.
func (a *auto[T]) solve(x *vec.Vec[T], attempt func() (Result, error)) (Result, error) {
	defer a.queue.Hold()()
	if err := a.ready(); err != nil {
		return Result{}, err
	}
	defer func() { a.resumed = resumption{} }()
	var best outcome
	var bestX *vec.Vec[T]
	defer func() {
		if bestX != nil {
			_ = bestX.Close()
		}
	}()
	for {
		a.gaveUp = false
		result, failure := attempt()
		result.Choice = a.choice()
		now := outcome{result, failure}
		if a.noteSingular(failure); a.isLeastSquaresOfSingular(result, x) {
			result.Reason = Inconsistent
			return result, fault.Trace(&Error{result, a.singular})
		}
		switch ran := errors.Is(failure, ErrNotConverged); {
		case failure == nil, !ran && !a.isRefusal(failure), result.Reason == Cancelled:
			return result, failure
		case ran && improvesOn(now, best):
			if best = now; bestX == nil {
				bestX = x.Like()
			}
			if err := a.together(func() error { return bestX.Array().Reserve(x.Side()) }); err != nil {
				return result, failure
			}
			bestX.Copy(x)
		}
		a.resumed.iterations = max(a.resumed.iterations, result.Iterations)
		ok, err := a.moveOn(now, x)
		if !ok && a.at > 0 {
			a.seen = sight[T]{} // start afresh next time, with what may be other values or an easier b
		}
		switch {
		case err != nil:
			return Result{Iterations: a.resumed.iterations}, err
		case !ok && bestX == nil:
			return result, failure
		case !ok:
			x.Copy(bestX)
			return a.conclude(best, now)
		}
		// A direct solve gains nothing from a guess, and a wild one would cost it digits.
		if a.resumed.active, a.resumed.fromX = true, best.err != nil && best.RelativeResidual < 1 && !a.pc.IsExact(); a.resumed.fromX {
			x.Copy(bestX)
		} else if best.err == nil {
			a.resumed.active = false // x is as the caller gave it
		}
	}
}

// mayMoveOn reports whether another rung might succeed where an attempt has ended so.
func (a *auto[T]) mayMoveOn(result Result) bool {
	return a != nil && !result.Reason.asAsked() && result.Reason != Cancelled && result.Iterations < a.asked.MaxIterations
}

// isLeastSquaresOfSingular reports whether QR has left a residual that no x can lower.
// The rank of a matrix whose singular values have no gap is a guess, and a wrong one gives a huge x.
func (a *auto[T]) isLeastSquaresOfSingular(result Result, x *vec.Vec[T]) bool {
	if a.singular == nil || a.pc.Type() != pc.TypeQR || result.Reason != Stalled || result.Norm == NormNormal {
		return false
	}
	length, err := x.Norm(vec.Two)
	epsilon := num.KindOf[T]().Epsilon()
	return err == nil && result.RelativeResidual > math.Sqrt(epsilon) && result.Residual > 100*epsilon*a.size*length
}

func improvesOn(now, best outcome) bool {
	switch {
	case best.err == nil:
		return true
	case now.Reason == PreconditionerFailed:
		return false
	case now.Norm == NormNormal && best.Norm == NormNormal:
		return now.RelativeNorm < best.RelativeNorm
	}
	return now.Residual < best.Residual || best.Reason == PreconditionerFailed
}

// moveOn leaves a rung whose attempt has failed, unless no other could do better.
func (a *auto[T]) moveOn(last outcome, x *vec.Vec[T]) (ok bool, err error) {
	why := last.Reason.String()
	var failure *Error
	switch {
	case last.Iterations >= a.asked.MaxIterations && last.Reason != PreconditionerFailed && last.Reason != 0:
		return false, nil
	case a.gaveUp:
		why = fmt.Sprintf("too slow, at a relative residual of %.2g after %d iterations", last.RelativeResidual, last.Iterations)
	case last.Reason == Inconsistent:
		return false, nil
	case last.Reason == Stalled:
		if floor, err := a.isAtRounding(last.Result, x); err != nil || floor && !a.ladder[a.at].patience.hasCheapFactors() {
			return false, err
		}
	case !errors.As(last.err, &failure):
		why = last.err.Error()
	case failure.Cause != nil:
		why = failure.Cause.Error()
	}
	a.indefinite = a.indefinite || last.Reason == IndefiniteMatrix
	return a.leave(why)
}

// isAtRounding reports whether a residual is small, and about what rounding x alone would leave.
func (a *auto[T]) isAtRounding(result Result, x *vec.Vec[T]) (bool, error) {
	length, err := x.Norm(vec.Two)
	epsilon, typical := num.KindOf[T]().Epsilon(), a.size/math.Sqrt(float64(x.Layout().Global()))
	return result.Residual <= 10*epsilon*typical*length && result.RelativeResidual <= 100*math.Sqrt(epsilon), err
}

// conclude returns the best of the failed attempts, as the end of the whole solve.
func (a *auto[T]) conclude(best, last outcome) (Result, error) {
	var failure *Error
	errors.As(best.err, &failure)
	if best.Iterations = a.resumed.iterations; last.Reason == IterationLimit || a.gaveUp && best.Iterations >= a.asked.MaxIterations {
		best.Reason = IterationLimit
	}
	if err := a.queue.Wait(); err != nil {
		return Result{Iterations: best.Iterations}, err
	}
	return best.Result, fault.Trace(&Error{best.Result, cmp.Or(failure.Cause, a.singular)})
}
