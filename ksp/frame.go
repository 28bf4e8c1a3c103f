package ksp

import (
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A Method improves X towards A⁻¹R, from zero.
//
// Start and Step are recorded once and replayed, so they must give the same operations on the same
// operands each time: they cannot swap two vectors, or branch on anything that changes.
type Method interface {
	// Start begins a run.
	Start()
	// Step is one iteration, and calls [Frame.Test] or [Frame.TestNorm] once.
	Step()
}

// A Periodic method has a different step for each place in a cycle; see [Frame.Column].
type Periodic interface {
	Method
	// Period returns the number of steps in a cycle.
	Period() int
}

// A Cyclic method may leave X to be formed at the end of a cycle. The driver starts a new run after
// each. It may also form X earlier, for a monitor, which must not disturb the steps that follow.
type Cyclic interface {
	Periodic
	// Finish does the host's work after that many steps, and returns how many of them are of use.
	Finish(steps int) (useful int, err error)
	// Form sets X from the useful steps. It is recorded like Step.
	Form(useful int)
}

// A Preparer is a method with work to do before it starts, whenever A or M has changed.
type Preparer interface{ Prepare() error }

// A Constructor makes a method, and its vectors and scalars through f.
type Constructor[T vec.Number] func(f *Frame[T]) Method

// A Frame is what the driver gives a method to work with.
type Frame[T vec.Number] struct {
	// A and M are the operator and its preconditioner. Preconditioned on the left, they are M⁻¹A and I.
	A *mat.Mat[T]
	M *pc.PC[T]
	// X is zero when a run starts. R is then the right-hand side, and the method may overwrite it.
	X, R *vec.Vec[T]
	// Norm is the norm that [Frame.Test] would take when a run starts, and then what was last tested.
	Norm *vec.Scalar[T]
	// Column is the place of the step in a [Periodic] method's cycle, from 0.
	Column int
	Config Config

	plan plan
	left *pc.PC[T]      // the preconditioner, when it is part of A
	z    *vec.Vec[T]    // see Preconditioned
	runs *vec.Scalar[T] // how many came before this one in the solve

	state                              *vec.Scalars[T]
	gate                               *vec.Gate[T]
	iterations, target, ceiling, limit *vec.Scalar[T]
	scale, largest                     *vec.Scalar[T] // of the correction
	whole                              *vec.Scalar[T] // the residual's norm, with the part that no x can change
	signs                              map[*vec.Scalar[T]]*vec.Scalar[T]
	arrays                             []device.AnyArray
}

// The places in a frame's state, which the driver reads in one copy. The last is a ring that holds
// the norms of the latest iterations.
const (
	slotReason = iota
	slotIterations
	slotNorm
	slotTarget
	slotCeiling
	slotLimit
	slotScale
	slotLargest
	slotWhole
	slotRuns
	slotSigns
	slotHistory = slotSigns + maxSigns

	maxSigns      = 4
	historyLength = 256
)

func newFrame[T vec.Number](A *mat.Mat[T], M *pc.PC[T], config Config, plan plan) (*Frame[T], error) {
	f := &Frame[T]{A: A, M: M, Config: config, plan: plan, signs: map[*vec.Scalar[T]]*vec.Scalar[T]{}}
	rows, cols := A.Layouts()
	f.X, f.R = f.newVec(cols), f.newVec(rows)
	f.state = f.NewScalars(slotHistory + historyLength)
	f.iterations, f.Norm = f.state.At(slotIterations), f.state.At(slotNorm)
	f.target, f.ceiling, f.limit = f.state.At(slotTarget), f.state.At(slotCeiling), f.state.At(slotLimit)
	f.scale, f.largest, f.whole = f.state.At(slotScale), f.state.At(slotLargest), f.state.At(slotWhole)
	f.runs, f.gate = f.state.At(slotRuns), vec.NewGate(f.state.At(slotReason), f.X)
	if plan.testsPreconditioned() {
		f.Preconditioned()
	}
	if plan.left {
		return f, f.preconditionOnTheLeft()
	}
	return f, nil
}

func (f *Frame[T]) newVec(layout vec.Layout) *vec.Vec[T] {
	v := vec.NewOn[T](f.A.Queue(), layout, f.A.Side())
	f.arrays = append(f.arrays, v.Array())
	return v
}

// anywhere reports whether something that steers the solve holds on any process. A failure sticks to the queue.
func (f *Frame[T]) anywhere(holds bool) bool {
	holds, err := f.X.Layout().Comm().Group().Any(holds)
	f.X.Queue().Fail(err)
	return holds
}

// NewVec returns a work vector like X, which the driver allocates and releases.
func (f *Frame[T]) NewVec() *vec.Vec[T] { return f.newVec(f.X.Layout()) }

func (f *Frame[T]) newVecs(n int) []*vec.Vec[T] {
	vectors := make([]*vec.Vec[T], n)
	for i := range vectors {
		vectors[i] = f.NewVec()
	}
	return vectors
}

// Preconditioned returns the work vector that [Frame.Precondition] sets. Call it in the constructor.
func (f *Frame[T]) Preconditioned() *vec.Vec[T] {
	if f.z == nil {
		f.z = f.NewVec()
	}
	return f.z
}

// Precondition sets that vector to M⁻¹R, for R as it was last tested. It costs nothing if the test needed it too.
func (f *Frame[T]) Precondition() {
	if !f.plan.testsPreconditioned() {
		f.M.Apply(f.z, f.R)
	}
}

// NewScalars returns work scalars, which the driver allocates and releases.
func (f *Frame[T]) NewScalars(n int) *vec.Scalars[T] {
	s := f.X.NewScalars(n)
	f.arrays = append(f.arrays, s.Array())
	return s
}

// NewScalar returns one work scalar.
func (f *Frame[T]) NewScalar() *vec.Scalar[T] { return f.NewScalars(1).At(0) }

// Test counts an iteration whose residual is r, and ends the run if that is enough.
func (f *Frame[T]) Test(r *vec.Vec[T]) {
	if f.plan.testsPreconditioned() {
		f.M.Apply(f.z, r)
	}
	f.TestPair(r, f.z)
}

// TestPair is Test for a method that has z = M⁻¹r at hand.
func (f *Frame[T]) TestPair(r, z *vec.Vec[T]) {
	f.takeNorm(r, z)
	f.test()
}

// TestNorm is Test for a method that knows only the norm of its residual.
func (f *Frame[T]) TestNorm(norm vec.Coefficient[T]) {
	f.Norm.Set(norm)
	f.test()
}

func (f *Frame[T]) test() {
	f.RequireFinite(f.Norm)
	f.state.Slice(slotHistory, f.state.Len()).SetAt(f.iterations, f.Norm)
	f.iterations.Set(f.iterations.Plus(vec.Const[T](1)))
	f.require(f.target, f.Norm, reachedTarget)
	f.require(f.Norm, f.ceiling, Diverged)
	f.require(f.iterations, f.limit, IterationLimit)
}

// RequireFinite ends the run if s is NaN or infinite.
func (f *Frame[T]) RequireFinite(s *vec.Scalar[T]) {
	f.require(s.Abs(), vec.Real[T](math.Inf(1)), NotFinite)
}

// RequireNonzero ends the run with a [Breakdown] if s is 0.
func (f *Frame[T]) RequireNonzero(s *vec.Scalar[T]) {
	f.RequireFinite(s)
	f.require(vec.Const[T](0), s.Abs(), Breakdown)
}

// RequireDefinite ends the run with reason unless s, a quadratic form, keeps one strict sign.
func (f *Frame[T]) RequireDefinite(s *vec.Scalar[T], reason Reason) {
	previous, ok := f.signs[s]
	if !ok {
		previous = f.state.Slice(slotSigns, slotHistory).At(len(f.signs))
		f.signs[s] = previous
	}
	f.RequireFinite(s)
	f.require(vec.Const[T](0), s.Abs(), reason)
	f.require(vec.Real[T](-math.SmallestNonzeroFloat64), s.Times(previous), reason)
	previous.Set(s)
}

// require ends the run with reason unless a < b.
func (f *Frame[T]) require(a, b vec.Coefficient[T], reason Reason) {
	f.gate.RequireLess(a, b, int(reason))
}

// stop ends the run.
func (f *Frame[T]) stop(reason Reason) { f.require(vec.Const[T](0), vec.Const[T](0), reason) }
