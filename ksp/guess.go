package ksp

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// GuessConfig says how the start, whether zero or x, is improved before the first iteration.
type GuessConfig struct {
	// Solutions is how many earlier solutions are kept, to add the combination that leaves the least
	// residual (Fischer, 1998). Each costs two vectors, and a product whenever the matrix has changed.
	Solutions int
	// Energy takes the combination with the least error in the norm of A, which must be Hermitian and positive definite.
	Energy bool
	// Knoll applies the preconditioner once, if there are no earlier solutions.
	Knoll bool
}

func (c *GuessConfig) fromOptions(db *options.DB) {
	const option = "ksp_guess_fischer_model"
	c.Knoll = db.Bool("ksp_knoll", c.Knoll, "start by applying the preconditioner once")
	chosen := db.Choice("ksp_guess_type", "", "start from a combination of earlier solutions", "fischer") != ""
	model := []float64{1, 10}
	db.When(chosen, "-ksp_guess_type fischer").Floats(option, model, "model,size: 1 or 3 for the least residual and 2 for the least error in the norm of A, and how many solutions to keep")
	db.Ignore("ksp_guess_fischer_tol", "a solution is kept unless rounding hides what is new in it")
	if model[0] != 1 && model[0] != 2 && model[0] != 3 || model[1] != math.Trunc(model[1]) || model[1] < 1 || model[1] > maxRestart {
		_ = db.Invalid(option, "needs a model from 1 to 3 and a size from 1 to 10000") // the database keeps the error
	} else if chosen {
		c.Energy, c.Solutions = model[0] == 2, int(model[1])
	}
}

func (c GuessConfig) describe() string {
	switch {
	case c.Solutions > 0:
		return fmt.Sprintf(", improved by up to %d earlier solutions", c.Solutions)
	case c.Knoll:
		return ", improved by the preconditioner"
	}
	return ""
}

// guess moves the start of a solve from zero to where its settings say.
func (d *driver[T]) guess() error {
	r := d.runner
	predict := d.earlier.kept > 0 || d.config.Guess.Knoll && d.normal == nil
	switch {
	case d.startsFromX():
		if err := d.checkGuess(); err != nil {
			return err
		}
	case predict:
		r.R.Copy(d.b)
	default:
		return nil
	}
	if predict {
		if d.earlier.kept > 0 {
			d.earlier.project(r.X, r.R)
		} else {
			d.pc.Apply(r.X, r.R)
		}
		if d.started {
			r.X.AXPY(vec.Const[T](1), d.x)
		}
		if finite, err := d.accept(); !finite || err != nil {
			d.level = math.NaN()
			return err
		}
	}
	return d.prime()
}

// checkGuess makes the caller's x the iterate.
func (d *driver[T]) checkGuess() error {
	d.runner.X.Copy(d.x)
	if finite, err := d.accept(); finite || err != nil {
		return err
	}
	if largest, err := d.x.Norm(vec.Infinity); err != nil || !isFinite(largest) {
		return cmp.Or(err, notFinite("the initial guess", d.x))
	}
	return fault.Errorf("the product of A and the initial guess is %w", ErrNotFinite)
}

// fischer is a basis x of the span of earlier solutions, with its images Ax. The test vectors, which
// are one or the other, are dual to the images.
type fischer[T vec.Number] struct {
	x, images, tests []*vec.Vec[T]
	parts            *vec.Scalars[T]
	kept             int
}

// reset fits the basis to a matrix that has changed. The first time, it takes room for it from f.
func (e *fischer[T]) reset(f *Frame[T], A *mat.Mat[T]) error {
	if c, before := f.Config.Guess, len(f.arrays); e.parts == nil && c.Solutions > 0 {
		e.x, e.parts = f.newVecs(c.Solutions), f.NewScalars(c.Solutions)
		for range c.Solutions {
			e.images = append(e.images, f.newVec(f.R.Layout()))
		}
		if e.tests = e.images; c.Energy && !f.plan.normal {
			e.tests = e.x
		}
		return device.Reserve(f.X.Side(), f.arrays[before:]...)
	}
	old := e.x[:e.kept]
	e.kept = 0
	for _, x := range old {
		e.x[e.kept].Copy(x)
		A.Apply(e.images[e.kept], x)
		if err := e.admit(0); err != nil {
			return err
		}
	}
	return nil
}

// project sets x to the best solution of Ax = r in the span.
func (e *fischer[T]) project(x, r *vec.Vec[T]) {
	parts := e.parts.Slice(0, e.kept)
	parts.MultiDot(e.tests[:e.kept], r)
	x.Zero()
	x.MultiAXPY(vec.Const[T](1), parts, e.x[:e.kept])
}

// add puts a solution in the span. A basis that is full starts again from it alone.
func (e *fischer[T]) add(A *mat.Mat[T], solution *vec.Vec[T]) error {
	if e.parts == nil {
		return nil
	}
	e.kept %= len(e.x)
	k := e.kept
	x, image, parts := e.x[k], e.images[k], e.parts.Slice(0, k)
	x.Copy(solution)
	A.Apply(image, x)
	size, _ := image.Norm(vec.Two) // a failure sticks, and shows next
	if k > 0 {
		parts.MultiDot(e.tests[:k], image)
		x.MultiAXPY(vec.Const[T](-1), parts, e.x[:k])
		A.Apply(image, x) // a recurrence would lose the digits that cancel
	}
	return e.admit(size)
}

// admit makes the pair that follows the basis orthogonal to it, and keeps it unless all that is
// left is rounding, of its own image or of one of that size.
func (e *fischer[T]) admit(size float64) error {
	k, minus, epsilon := e.kept, vec.Const[T](-1), num.KindOf[T]().Epsilon()
	x, image, parts := e.x[k], e.images[k], e.parts.Slice(0, k)
	before, _ := image.Norm(vec.Two) // a failure sticks, and shows next
	parts.MultiDot(e.tests[:k], image)
	x.MultiAXPY(minus, parts, e.x[:k])
	image.MultiAXPY(minus, parts, e.images[:k])
	length, err := image.Norm(vec.Two)
	if ok := length > max(16*epsilon*size, math.Sqrt(epsilon)*before); err != nil || !ok {
		return err
	}
	x.Scale(vec.Real[T](1 / length))
	image.Scale(vec.Real[T](1 / length))
	if e.tests[k] == x {
		energy, err := x.Dot(image)
		if length = math.Sqrt(real(num.Widen(energy))); err != nil || !(length > 0) {
			return err
		}
		x.Scale(vec.Real[T](1 / length))
		image.Scale(vec.Real[T](1 / length))
	}
	e.kept++
	return nil
}
