package ksp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// NestedDefaults returns settings for [Config.Nested] to start from. Their types are "", which
// stands for the defaults of the prefix.
func NestedDefaults[T vec.Number]() Config {
	c := Defaults[T]()
	c.Type, c.PC.Type, c.RTol = "", "", 1e-5
	return c
}

// slotDefaults returns the settings of a slot's solver when none is given.
func slotDefaults[T vec.Number](slot pc.Slot) Config {
	c := NestedDefaults[T]()
	if c.Type = slot.Method; slot.Steps > 0 {
		c.RTol, c.MaxIterations = 0, slot.Steps
	}
	return c
}

// configurePC reads the options of c's preconditioner and of the solvers inside it. Errors stay in db.
func configurePC[T vec.Number](q *device.Queue, db *options.DB, c *Config) {
	c.PC, _ = pc.Configure[T](q, db, c.PC.Type)
	c.Nested = map[string]Config{}
	for _, slot := range c.PC.Nested {
		own, nested := db.SubOr(slot.Prefix, slot.Shared), slotDefaults[T](slot)
		nested.PC.Type = slot.Type
		if nested, _ = configure[T](q, own, nested, true); !own.Has("pc_type") {
			nested.PC.Type = "" // the matrix has a say in the default
		}
		c.Nested[slot.Prefix] = nested
	}
}

// nester is a solver's [pc.Nester].
type nester[T vec.Number] struct{ outer *Solver[T] }

func (n nester[T]) Prefixes() []string { return slices.Sorted(maps.Keys(n.outer.config.Nested)) }

// settings returns those of a slot. It has the preconditioner fallback if none is named.
func (n nester[T]) settings(slot pc.Slot, fallback string) Config {
	outer := n.outer.config
	c, ok := outer.Nested[slot.Prefix]
	if !ok {
		c, ok = outer.Nested[slot.Shared]
	}
	if !ok {
		c = slotDefaults[T](slot)
	}
	for _, name := range [...]*string{&c.Type, &c.PC.Type} {
		if *name = strings.ToLower(*name); *name == pc.TypeAuto {
			*name = ""
		}
	}
	c.Type, c.PC.Type = cmp.Or(c.Type, slot.Method), cmp.Or(c.PC.Type, fallback)
	c.Prefix, c.Output = outer.Prefix+slot.Prefix, cmp.Or(c.Output, outer.Output)
	return c
}

func (n nester[T]) Stationary(slot pc.Slot) string {
	if c := n.settings(slot, slot.Type); c.stationary() {
		return c.PC.Type
	}
	return ""
}

func (n nester[T]) Solver(slot pc.Slot, A, P *mat.Mat[T]) (pc.Inner[T], error) {
	fallback := slot.Type
	if fallback == pc.TypeILU && !P.StoresEntries() {
		fallback = pc.TypeNone
	}
	s, err := NewWith(A, n.settings(slot, fallback))
	if err != nil {
		return nil, err
	}
	if s.outer = n.outer; P != A {
		s.pc.SetMatrix(P)
	}
	return &inner[T]{solver: s, corrects: slot.Corrects}, nil
}

// context returns that of the outermost solve.
func (s *Solver[T]) context() context.Context {
	if s.outer != nil {
		return s.outer.context()
	}
	return cmp.Or(s.ctx, context.Background())
}

// inner is a [pc.Inner]. A stationary one applies the preconditioner itself, and needs none of the
// solver's work vectors. Storage: then two vectors, unless it takes one step from zero.
type inner[T vec.Number] struct {
	solver   *Solver[T]
	corrects bool
	r, z     *vec.Vec[T]
}

func (n *inner[T]) SetUp() error { return n.setUp(n.solver) }

func (n *inner[T]) SetUpAdjoint() error {
	if err := n.solver.setUpAdjoint(); err != nil {
		return err
	}
	n.solver.adjoint.outer = n.solver.outer
	return n.setUp(n.solver.adjoint)
}

func (n *inner[T]) setUp(s *Solver[T]) error {
	if !s.config.stationary() {
		return s.prepare()
	}
	if steps, _ := s.config.relaxation(); n.corrects || steps > 1 {
		if rows, cols := s.matrix.Layouts(); n.r == nil {
			n.r, n.z = vec.NewOn[T](s.queue, rows, s.matrix.Side()), vec.NewOn[T](s.queue, cols, s.matrix.Side())
		}
		if err := cmp.Or(device.Reserve(s.matrix.Side(), n.r.Array(), n.z.Array()), s.matrix.SetUp()); err != nil {
			return err
		}
	}
	return s.pc.SetUp()
}

func (n *inner[T]) Improve(x, b *vec.Vec[T], fromZero bool) { n.improve(n.solver, x, b, fromZero) }

func (n *inner[T]) ImproveAdjoint(x, b *vec.Vec[T], fromZero bool) {
	n.improve(n.solver.adjoint, x, b, fromZero)
}

func (n *inner[T]) improve(s *Solver[T], x, b *vec.Vec[T], fromZero bool) {
	switch {
	case s.config.stationary():
		n.relax(s, x, b, fromZero)
	case s.unrolls():
		s.unroll(x, b, fromZero)
	default:
		s.queue.Call("KSPInnerSolve", func() error { return s.iterate(x, b, fromZero) }, x.Array().InOut())
	}
}

// relax repeats x ← x + ωM⁻¹(b − Ax).
func (n *inner[T]) relax(s *Solver[T], x, b *vec.Vec[T], fromZero bool) {
	steps, omega := s.config.relaxation()
	if fromZero && steps == 0 {
		x.Zero()
	}
	for step := range steps {
		if step > 0 || !fromZero {
			s.matrix.Residual(n.r, x, b)
			s.pc.Apply(n.z, n.r)
			x.AXPY(vec.Real[T](omega), n.z)
		} else if s.pc.Apply(x, b); omega != 1 {
			x.Scale(vec.Real[T](omega))
		}
	}
}

func (n *inner[T]) Varies() bool {
	c := n.solver.config
	if M, ok := n.solver.pc.Ops().(pc.Varying); ok && M.Varies() {
		return true
	}
	return !c.stationary() && (c.hasTolerance() || c.Type != TypeChebyshev && c.Type != TypeRichardson)
}

func (n *inner[T]) String() string {
	s, c := n.solver, n.solver.config
	method := c.Type
	if s.runner != nil {
		if details, ok := s.runner.method.(fmt.Stringer); ok {
			method += ", " + details.String()
		}
	}
	switch {
	case c.Type == TypePreOnly:
	case c.stationary() || !c.hasTolerance():
		method += fmt.Sprintf(", %d steps", c.MaxIterations)
	default:
		method += fmt.Sprintf(", to rtol %g or atol %g, in at most %d steps", c.RTol, c.ATol, c.MaxIterations)
	}
	text := fmt.Sprintf("KSP %sObject\n  method          %s\n  preconditioner  %s\n  matrix          %v",
		s.label(), method, strings.ReplaceAll(s.pc.String(), "\n", "\n    "), s.matrix)
	if P := s.pc.Matrix(); P != s.pc.Operator() {
		text += "\n    the preconditioner's is " + P.String()
	}
	return text
}

func (n *inner[T]) Close() (err error) {
	if n.r != nil {
		err = cmp.Or(n.r.Close(), n.z.Close())
	}
	return cmp.Or(n.solver.Close(), err)
}
