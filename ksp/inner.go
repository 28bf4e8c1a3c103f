package ksp

import (
	"cmp"
	"context"
	"strings"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// nestedDefaults returns the settings of the solver under a prefix when no option is given.
func nestedDefaults[T vec.Number](prefix string) Config {
	c := Defaults[T]()
	switch c.RTol = 1e-5; prefix {
	case pc.PrefixLevels:
		c.Type, c.RTol, c.MaxIterations = TypeChebyshev, 0, 2
	case pc.PrefixCoarse:
		c.Type, c.PC.Type = TypePreOnly, pc.TypeLU
	}
	return c
}

// configurePC reads the options of c's preconditioner and of the solvers inside it. Errors stay in db.
func configurePC[T vec.Number](q *device.Queue, db *options.DB, c *Config) {
	c.PC, _ = pc.Configure[T](q, db, c.PC.Type)
	c.Nested = map[string]Config{}
	for _, prefix := range c.PC.Nested {
		c.Nested[prefix], _ = configure[T](q, db.Sub(prefix), nestedDefaults[T](prefix), true)
	}
}

// nest is the solver's [pc.Nester].
func (s *Solver[T]) nest(prefix string, A *mat.Mat[T]) (pc.Inner[T], error) {
	config, ok := s.config.Nested[prefix]
	if !ok {
		config = nestedDefaults[T](prefix)
	}
	config.Output = cmp.Or(config.Output, s.config.Output)
	solver, err := NewWith(A, config)
	if err != nil {
		return nil, err
	}
	solver.outer = s
	return inner[T]{solver}, nil
}

// context returns that of the outermost solve.
func (s *Solver[T]) context() context.Context {
	if s.outer != nil {
		return s.outer.context()
	}
	return cmp.Or(s.ctx, context.Background())
}

type inner[T vec.Number] struct{ *Solver[T] }

func (s inner[T]) String() string { return strings.TrimSuffix(s.Solver.String(), "\n") }

func (s inner[T]) Improve(x, b *vec.Vec[T], fromZero bool) {
	if s.config.Type == TypePreOnly && fromZero {
		s.pc.Apply(x, b)
		return
	}
	s.queue.Call("KSPInnerSolve", func() error { return s.iterate(x, b, fromZero) }, x.Array().InOut())
}
