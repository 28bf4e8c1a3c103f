package ksp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A Norm is what the stopping test takes of the recomputed residual r, and of b.
type Norm uint8

// The norms.
const (
	NormUnpreconditioned Norm = iota // ‖r‖
	NormPreconditioned               // ‖M⁻¹r‖
	NormNatural                      // √|rᴴM⁻¹r|
	NormNone                         // no test: take all the iterations, or as many as rounding leaves useful
	NormNormal                       // ‖Aᴴr‖, which a least-squares solve takes in place of ‖r‖
)

func normNames() []string {
	return []string{"unpreconditioned", "preconditioned", "natural", "none", "normal"}
}

func (n Norm) String() string { return normNames()[n] }

// test describes the stopping test.
func (n Norm) test(rtol, atol float64) string {
	if n == NormNone {
		return "not tested"
	}
	terms := [...][2]string{
		NormUnpreconditioned: {"‖b − Ax‖", "‖b‖"},
		NormPreconditioned:   {"‖M⁻¹(b − Ax)‖", "‖M⁻¹b‖"},
		NormNatural:          {"√(rᴴM⁻¹r)", "√(bᴴM⁻¹b)"},
		NormNormal:           {"‖Aᴴ(b − Ax)‖", "‖Aᴴb‖"},
	}[n]
	return fmt.Sprintf("recomputed %s ≤ max(%g·%s, %g)", terms[0], rtol, terms[1], atol)
}

// A Side is where the preconditioner stands.
type Side uint8

// The sides.
const (
	SideDefault Side = iota // the left for [NormPreconditioned], and otherwise the right
	SideRight               // iterate with AM⁻¹
	SideLeft                // iterate with M⁻¹A
)

func (c *Config) configureNorm(db *options.DB, family family) {
	norms, sides := normNames()[:NormNormal], []string{"default", "right", "left"}
	if name := db.Choice("ksp_norm_type", c.Norm.String(), "norm of the stopping test", append(norms, "default")...); slices.Contains(norms, name) {
		c.Norm = Norm(slices.Index(norms, name))
	}
	c.Side = Side(slices.Index(sides, db.Choice("ksp_pc_side", sides[c.Side],
		"side on which a nonsymmetric method is preconditioned; by default the right, or the left for the preconditioned norm", sides...)))
	if option, why := c.conflict(family); option != "" {
		_ = db.Invalid(option, why) // the database keeps the error
	}
}

// conflict returns the option that asks of the method what it cannot do, if any, and why.
func (c Config) conflict(family family) (option, why string) {
	const norm, side = "ksp_norm_type", "ksp_pc_side"
	usesM := c.Norm == NormPreconditioned || c.Norm == NormNatural
	switch {
	case family == flexible && c.Side == SideLeft:
		return side, c.Type + " is preconditioned on the right alone"
	case usesM && (family == flexible || family == leastSquares), c.Norm == NormNatural && family == sided,
		c.Norm == NormNormal && family != leastSquares && family != direct:
		return norm, fmt.Sprintf("%s cannot test the %v norm", c.Type, c.Norm)
	case usesM && family == sided && c.Side == SideRight:
		return norm, c.Type + " tests the preconditioned norm only with -ksp_pc_side left"
	}
	return "", ""
}

// A plan is the side and the norm that a solver's settings come to.
type plan struct {
	norm        Norm
	sided, left bool
	normal      bool // the method's norm is ‖Aᴴr‖, even if nothing is tested
}

func (c Config) planFor(family family, rows, cols int) (plan, error) {
	if _, why := c.conflict(family); why != "" {
		return plan{}, fault.Errorf("%w: %s", ErrConfig, why)
	}
	p := plan{norm: c.Norm, sided: family == sided || family == flexible}
	switch byQR := family == direct && strings.EqualFold(c.PC.Type, pc.TypeQR); {
	case rows != cols && family != leastSquares && !byQR:
		return p, fault.Errorf("%w: %s cannot solve with %d × %d; for least squares use -ksp_type lsqr or lsmr, or preonly with -pc_type qr", ErrNotSquare, c.Type, rows, cols)
	case family == leastSquares && c.Norm != NormNone, family == direct && rows != cols:
		p.norm = NormNormal
	case family == direct && c.Norm != NormNormal:
		p.norm = NormUnpreconditioned
	case family == sided:
		p.left = c.Side == SideLeft || c.Norm == NormPreconditioned
	}
	p.normal = family == leastSquares || p.norm == NormNormal
	return p, nil
}

// ownTest reports whether the stopping test takes the method's norm in place of ‖r‖.
func (p plan) ownTest() bool { return p.norm != NormUnpreconditioned && p.norm != NormNone }

// plain reports whether the method's norm is ‖r‖.
func (p plan) plain() bool { return !p.left && !p.normal && !p.ownTest() }

// testsPreconditioned reports whether [Frame.Test] needs M⁻¹r.
func (p plan) testsPreconditioned() bool { return p.ownTest() && !p.left && !p.normal }

// takeNorm sets Norm from a residual r and, if the plan needs it, z = M⁻¹r.
func (f *Frame[T]) takeNorm(r, z *vec.Vec[T]) {
	switch {
	case !f.plan.testsPreconditioned():
		f.Norm.Norm(r, vec.Two)
	case f.plan.norm == NormPreconditioned:
		f.Norm.Norm(z, vec.Two)
	default:
		f.Norm.Dot(r, z)
		f.Norm.Set(f.Norm.Abs().Sqrt())
	}
}

// A start is where a run begins: the method solves for the correction divided by scale, and norm is
// its own norm of the residual divided by that. A power of two scales exactly, and keeps the
// method's products in range.
type start struct{ scale, norm float64 }

// prime readies a run from the residual in R, which has that length. It may overwrite X.
func (f *Frame[T]) prime(length float64) (s start, err error) {
	if s.scale = powerOfTwoNear[T](length); f.plan.plain() || length == 0 {
		s.norm = length / s.scale // and the run scales R, along with other work
		return s, nil
	}
	f.R.Scale(vec.Real[T](1 / s.scale))
	switch {
	case f.plan.left:
		f.left.Apply(f.X, f.R)
		s.norm, err = f.X.Norm(vec.Two)
		again := powerOfTwoNear[T](s.norm)
		f.R.SetScaled(vec.Real[T](1/again), f.X)
		return start{s.scale * again, s.norm / again}, err
	case f.plan.normal:
		f.A.H().Apply(f.X, f.R)
		f.Norm.Norm(f.X, vec.Two)
	default:
		f.M.Apply(f.z, f.R)
		f.takeNorm(f.R, f.z)
	}
	s.norm, err = f.Norm.Float64()
	return s, err
}

// preconditionOnTheLeft gives the method M⁻¹A and no preconditioner, which costs one vector.
func (f *Frame[T]) preconditionOnTheLeft() (err error) {
	rows, cols := f.A.Layouts()
	f.A, f.left = mat.FromOps[T](f.A.Queue(), rows, cols, "M⁻¹A", leftProduct[T]{f.A, f.M, f.NewVec()}), f.M
	if f.M, err = pc.New(f.A, pc.Config{Type: pc.TypeNone}); err != nil {
		return err
	}
	return f.M.SetUp()
}

// leftProduct is the ops table of M⁻¹A.
type leftProduct[T vec.Number] struct {
	A       *mat.Mat[T]
	M       *pc.PC[T]
	product *vec.Vec[T]
}

func (leftProduct[T]) Queued() {}

func (o leftProduct[T]) Side() device.Side { return o.A.Side() }

func (o leftProduct[T]) Apply(y, x *vec.Vec[T]) error {
	o.A.Apply(o.product, x)
	o.M.Apply(y, o.product)
	return nil
}
