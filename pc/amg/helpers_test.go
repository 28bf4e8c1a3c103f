package amg_test

import (
	"context"
	"log/slog"
	"math/cmplx"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

// A system is a matrix on a target, with the arrays that it was made from.
type system[T num.Number] struct {
	*mat.Mat[T]
	host sparse.CSR[T]
}

func newSystem[T num.Number](t testing.TB, q *device.Queue, target conform.Target, a sparse.CSR[T], blockSize int) system[T] {
	config := mat.Config{Type: target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE), BlockSize: blockSize}
	return system[T]{conform.Get(mat.FromCSRWith(q, mat.CSR[T](a.Clone()), config))(t), a}
}

func generate[T num.Number](t testing.TB, q *device.Queue, target conform.Target, spec string) system[T] {
	p := conform.Get(gallery.Generate[T](spec))(t)
	s := newSystem(t, q, target, sparse.CSR[T](p.A), p.BlockSize)
	if p.Coordinates != nil {
		s.SetNearNullSpace(conform.Get(mat.RigidBodyModes(s.Mat, p.BlockSize, p.Coordinates))(t))
	}
	return s
}

func arrays[T num.Number](t testing.TB, spec string) sparse.CSR[T] {
	return sparse.CSR[T](conform.Get(gallery.Generate[T](spec))(t).A)
}

// changed returns a with each entry replaced.
func changed[T num.Number](a sparse.CSR[T], entry func(i, j int, v T) T) sparse.CSR[T] {
	a = a.Clone()
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			a.Values[k] = entry(i, int(a.ColIndex[k]), a.Values[k])
		}
	}
	return a
}

// twisted gives a symmetric matrix smooth phases, which leave it Hermitian. A real T is unchanged.
func twisted[T num.Number](a sparse.CSR[T]) sparse.CSR[T] {
	return changed(a, func(i, j int, v T) T {
		if !num.KindOf[T]().IsComplex() {
			return v
		}
		return v * num.Narrow[T](cmplx.Rect(1, float64(i-j)/float64(a.Rows)))
	})
}

// laplacian returns that of the graph with those edges, plus shift on the diagonal.
func laplacian(n int, shift float64, edges func(add func(i, j int))) sparse.CSR[float64] {
	var rows, cols []int32
	var values []float64
	put := func(i, j int, v float64) {
		rows, cols, values = append(rows, int32(i)), append(cols, int32(j)), append(values, v)
	}
	for i := 0; i < n && shift != 0; i++ {
		put(i, i, shift)
	}
	edges(func(i, j int) { put(i, i, 1); put(j, j, 1); put(i, j, -1); put(j, i, -1) })
	return sparse.Assemble(nil, n, n, rows, cols, values)
}

// square lists the edges of an n × n grid whose vertices start at first.
func square(first, n int) func(add func(i, j int)) {
	return func(add func(i, j int)) {
		for k := range n * (n - 1) {
			add(first+k, first+k+n)
			add(first+k/(n-1)+k, first+k/(n-1)+k+1)
		}
	}
}

func (s system[T]) solver(t testing.TB, flags string) *ksp.Solver[T] {
	t.Helper()
	db := conform.Get(options.ParseString("-ksp_type cg -pc_type gamg " + flags))(t)
	db.SetLogger(slog.New(slog.DiscardHandler))
	return conform.Get(ksp.New(s.Mat, db))(t)
}

// solve solves with a right-hand side in the range of the matrix, and checks the residual and the iterations.
func (s system[T]) solve(t testing.TB, solver *ksp.Solver[T], most int) (solution []T, iterations int) {
	t.Helper()
	var rhs []T
	for _, v := range conform.Multiply(s.host, conform.Random[T](conform.Rand(7), s.host.Cols)) {
		rhs = append(rhs, num.Narrow[T](v))
	}
	return s.solveFor(t, solver, rhs, most)
}

func (s system[T]) solveFor(t testing.TB, solver *ksp.Solver[T], rhs []T, most int) (solution []T, iterations int) {
	t.Helper()
	x, b := s.NewVecs()
	defer device.Close(x.Array(), b.Array())
	conform.Must(t, b.SetValues(rhs))
	result, err := solver.Solve(context.Background(), x, b)
	if err != nil || result.Iterations > most {
		t.Fatalf("%d iterations, of at most %d: %+v\n%v", result.Iterations, most, err, solver)
	}
	solution = conform.Get(x.Values())(t)
	if residual := conform.RelativeResidual(s.host, solution, rhs); residual > 1.1*ksp.Defaults[T]().RTol {
		t.Fatalf("the residual is %g", residual)
	}
	return solution, result.Iterations
}

func (s system[T]) multigrid(t testing.TB, config amg.Config) *amg.Multigrid[T] {
	t.Helper()
	m := amg.New[T](config)
	conform.Must(t, m.SetUp(s.Mat))
	return m
}

func (s system[T]) random(t testing.TB, seed int) *vec.Vec[T] {
	x, _ := s.NewVecs()
	conform.Must(t, x.SetValues(conform.Random[T](conform.Rand(seed), x.Len())))
	return x
}

func apply[T num.Number](t testing.TB, m *amg.Multigrid[T], r *vec.Vec[T]) *vec.Vec[T] {
	z := r.Like()
	conform.Must(t, m.Apply(z, r))
	return z
}

// csrBytes returns the memory of the matrix in float64.
func (s system[T]) csrBytes() int { return 12*len(s.host.Values) + 4*len(s.host.RowStart) }

// quick runs test on every target but the emulator, which is too slow for it.
func quick(t *testing.T, test conform.Suite) {
	t.Parallel()
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Emulated {
			t.Skip("too large to emulate")
		}
		test(t, target)
	})
}
