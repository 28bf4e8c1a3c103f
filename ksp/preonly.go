package ksp

import "github.com/tandem-linalg/tandem/vec"

// preOnly applies the preconditioner once. If that is exact, a run has reached any target, and
// the driver's further runs are iterative refinement. Storage: X and R.
type preOnly[T vec.Number] struct{ *Frame[T] }

func newPreOnly[T vec.Number](f *Frame[T]) Method { return preOnly[T]{f} }

func (preOnly[T]) Period() int { return 1 }

func (preOnly[T]) Start() {}

func (m preOnly[T]) Step() {
	m.M.Apply(m.X, m.R)
	m.TestNorm(vec.Const[T](0))
}

func (preOnly[T]) Finish(steps int) (int, error) { return steps, nil }

func (preOnly[T]) Form(int) {}

// once reports whether the solve is to end after one run, whatever its residual.
func (m preOnly[T]) once() bool { return !m.M.IsExact() }
