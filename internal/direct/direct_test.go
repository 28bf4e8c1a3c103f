package direct

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// open returns a queue that runs kernels, or skips the test.
func open(t *testing.T, target conform.Target) *device.Queue {
	if target == conform.Host || target == conform.Shadow {
		t.Skip("package frontal is the host form")
	}
	return target.Open(t)
}

func newDense[T num.Number](rows, cols int) dense.Matrix[T] {
	return dense.ColMajor(make([]T, rows*cols), rows, cols)
}

func clone[T num.Number](a dense.Matrix[T]) dense.Matrix[T] {
	c := newDense[T](a.Rows, a.Cols)
	dense.Copy(nil, c, a, false)
	return c
}

func compress[T num.Number](d dense.Matrix[T]) sparse.CSR[T] {
	a := sparse.CSR[T]{Rows: d.Rows, Cols: d.Cols, RowStart: make([]int32, d.Rows+1)}
	for i := range d.Rows {
		for j := range d.Cols {
			if v := d.At(i, j); v != 0 {
				a.ColIndex, a.Values = append(a.ColIndex, int32(j)), append(a.Values, v)
			}
		}
		a.RowStart[i+1] = int32(len(a.Values))
	}
	return a
}

func upload[T num.Number](q *device.Queue, a sparse.CSR[T]) *csr.Matrix[T] {
	return csr.Adopt(q, a.Clone(), device.GPU)
}

// solve takes B by rows, and returns X by columns.
func solve[T num.Number](t *testing.T, q *device.Queue, with func(x, b full.Matrix[T], op dense.Op) error, unknowns int, B dense.Matrix[T], op dense.Op) dense.Matrix[T] {
	t.Helper()
	b := full.Matrix[T]{Rows: B.Rows, Cols: B.Cols, Stride: B.Cols, Values: device.Adopt(q, clone(B.T()).Data, "b"), Side: device.GPU}
	x := full.Matrix[T]{Rows: unknowns, Cols: B.Cols, Stride: unknowns, ByColumns: true, Values: device.NewArray[T](q, unknowns*B.Cols, "x"), Side: device.GPU}
	conform.Must(t, with(x, b, op))
	return dense.ColMajor(conform.Get(view(x.Values))(t), unknowns, B.Cols)
}

// A family is a kind of random matrix, and the method for it.
type family struct {
	name   string
	method frontal.Method
	mirror dense.Op // Plain if there is no symmetry
	extra  [2]int   // rows and columns beyond the square
}

func families() []family {
	return []family{
		{name: "general", method: frontal.LU},
		{name: "definite", method: frontal.Cholesky, mirror: dense.Adjoint},
		{name: "Hermitian", method: frontal.CholeskyOrLDL, mirror: dense.Adjoint},
		{name: "symmetric", method: frontal.LDL, mirror: dense.Transpose},
		{name: "square", method: frontal.QR},
		{name: "tall", method: frontal.QR, extra: [2]int{17, 0}},
		{name: "wide", method: frontal.QR, extra: [2]int{0, 9}},
	}
}

func (f family) pivots() bool { return f.method != frontal.Cholesky && f.method != frontal.QR }

// generate returns a matrix whose large entries lie off the diagonal, unless it is definite.
func generate[T num.Number](r *rand.Rand, f family, n, perRow int) dense.Matrix[T] {
	d := newDense[T](n+f.extra[0], n+f.extra[1])
	set := func(i, j int, v T) {
		if i == j && f.mirror == dense.Adjoint {
			v = num.FromReal[T](num.Real(v))
		}
		if d.Set(i, j, v); f.mirror == dense.Adjoint {
			d.Set(j, i, num.Conj(v))
		} else if f.mirror == dense.Transpose {
			d.Set(j, i, v)
		}
	}
	for _, v := range conform.Random[T](r, perRow*n) {
		set(r.IntN(d.Rows), r.IntN(d.Cols), v)
	}
	perm, large := r.Perm(n), 3*math.Sqrt(float64(perRow))+3
	for k, i := range perm {
		j := perm[min(k^1, n-1)]
		switch {
		case f.method == frontal.Cholesky:
			j, large = i, 1
			for row := range n {
				large += num.Abs(d.At(row, i))
			}
		case f.mirror == dense.Plain:
			j = k
		}
		set(i, j, num.FromReal[T](large))
	}
	return d
}

func TestAgainstDense(t *testing.T) {
	conform.EachType(t, testAgainstDense[float32], testAgainstDense[float64], testAgainstDense[complex64], testAgainstDense[complex128])
}

// Refinement is off, since it would hide a wrong factor. Every other matrix is factored under an
// analysis of other values, which forces delays.
func testAgainstDense[T num.Number](t *testing.T, target conform.Target) {
	q, cases := open(t, target), [][2]int{{0, 1}, {1, 1}, {3, 1}, {21, 1}, {33, 20}, {40, 2}, {75, 3}, {90, 8}}
	if target == conform.GPU && !testing.Short() {
		cases = append(cases, [][2]int{{64, 64}, {129, 2}, {200, 1}, {257, 2}, {400, 3}, {450, 6}}...)
	}
	for _, f := range families() {
		t.Run(f.name, func(t *testing.T) {
			delays := 0
			for seed, c := range cases {
				r, n := conform.Rand(seed), c[0]
				d := generate[T](r, f, n, c[1])
				s := New[T](q, frontal.Config{Method: f.method, Ordering: ordering.Method(seed % len(ordering.Methods())), Steps: -1})
				if seed%2 == 1 && f.pivots() {
					other := clone(d)
					for i := range n {
						d.Set(i, i, d.At(i, i)+1e-5)
						other.Set(i, i, 1000)
					}
					conform.Must(t, s.Analyse(upload(q, compress(other))))
				}
				conform.Must(t, s.Factor(upload(q, compress(d))))
				if delays += s.Statistics().Delays; s.Statistics().Analyses != 1 {
					t.Errorf("order %d: %+v", n, s.Statistics())
				}
				t.Run(fmt.Sprint(n), func(t *testing.T) { compare(t, r, s, d) })
				conform.Must(t, s.Close())
			}
			if delays == 0 && f.pivots() {
				t.Error("no pivot was delayed")
			}
		})
	}
}

func compare[T num.Number](t *testing.T, r *rand.Rand, s *Solver[T], d dense.Matrix[T]) {
	tolerance, factors, flip := 1e5*num.KindOf[T]().Epsilon(), clone(d), dense.Plain
	if d.Rows < d.Cols {
		factors, flip = clone(d.T()), dense.Transpose
	}
	tau := make([]T, factors.Cols)
	conform.Must(t, dense.QR(nil, factors, tau))
	for op := range dense.Adjoint + 1 {
		rows, cols, width := d.Rows, d.Cols, 1+r.IntN(2)
		if op&dense.Transpose != 0 {
			rows, cols = cols, rows
		}
		if factors.Cols == 3 {
			width = solveWidth + 1
		}
		B, want := dense.ColMajor(conform.Random[T](r, rows*width), rows, width), newDense[T](factors.Rows, width)
		dense.Copy(nil, want.Block(0, 0, rows, width), B, false)
		dense.SolveQR(nil, want, factors, tau, op^flip)
		X := solve(t, s.queue, s.Solve, cols, B, op)
		for j := range width {
			size := 0.0
			for i := range cols {
				size = max(size, num.Abs(want.At(i, j)))
			}
			for i := range cols {
				if !(num.Abs(X.At(i, j)-want.At(i, j)) <= tolerance*size) {
					t.Fatalf("op %d: x(%d, %d) = %v, want %v", op, i, j, X.At(i, j), want.At(i, j))
				}
			}
		}
	}
	if d.Rows != d.Cols {
		return
	}
	got, err := s.LogDet()
	if want := dense.LogDetQR(factors.Diagonal(0), tau); err != nil || !(math.Abs(got.LogAbs-want.LogAbs)+cmplx.Abs(got.Phase-want.Phase) <= 10*tolerance) {
		t.Errorf("determinant %v, %v; want %v", got, err, want)
	}
	if inertia, err := s.Inertia(); s.Statistics().Hermitian {
		ldl, pivots := clone(d), make([]int32, d.Rows)
		conform.Must(t, dense.LDL(nil, ldl, pivots, dense.Hermitian))
		if want := dense.InertiaLDL(ldl.Diagonal(0), pivots); err != nil || inertia != want {
			t.Errorf("inertia %v, %v; want %v", inertia, err, want)
		}
	} else if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("inertia %v, %v", inertia, err)
	}
}

// The first factorization is launched step by step, with too little room, and later ones as a graph.
func TestSameBitsOnEveryRun(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, n := open(t, target), 50
		if target == conform.GPU && !testing.Short() {
			n = 2500
		}
		for _, f := range families()[:6] {
			r := conform.Rand(2)
			a := compress(generate[float64](r, f, n, 3))
			s, b := New[float64](q, frontal.Config{Method: f.method}), conform.Random[float64](r, a.Rows)
			var first []float64
			for run := range 3 {
				conform.Must(t, s.Factor(upload(q, a)))
				x := solve(t, q, s.Solve, a.Cols, dense.Column(b), dense.Plain).Data
				if run == 0 {
					first = x
				} else if !slices.Equal(x, first) {
					t.Errorf("%s: run %d gives other bits", f.name, run)
				}
			}
			if residual := conform.RelativeResidual(a, first, b); a.Rows == a.Cols && !(residual < 1e-13) {
				t.Errorf("%s: the residual is %g", f.name, residual)
			}
		}
	})
}

type row = []float64

func TestFaults(t *testing.T) {
	crowded, dependent := conform.FromDense(row{1, 1, 1}, row{1, 0, 0}, row{1, 0, 0}), conform.FromDense(row{5, 0, 0}, row{0, 1, 3}, row{0, 3, 9})
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := open(t, target)
		for name, c := range map[string]struct {
			a      sparse.CSR[float64]
			method frontal.Method
		}{
			"LU, pattern": {crowded, frontal.LU}, "LDL, pattern": {crowded, frontal.LDL}, "QR, pattern": {crowded, frontal.QR},
			"LU, values": {dependent, frontal.LU}, "LDL, values": {dependent, frontal.CholeskyOrLDL}, "QR, values": {dependent, frontal.QR},
			"wide, values":      {conform.FromDense(row{1, 2, 3}, row{2, 4, 6}), frontal.QR},
			"empty column":      {conform.FromDense(row{1, 0}, row{1, 0}, row{1, 0}), frontal.QR},
			"indefinite":        {conform.FromDense(row{1, 2}, row{2, 1}), frontal.Cholesky},
			"negative diagonal": {conform.FromDense(row{1, 0}, row{0, -1}), frontal.Cholesky},
			"not a number":      {conform.FromDense(row{1, math.NaN()}, row{2, 1}), frontal.LU},
			"asymmetric":        {conform.FromDense(row{1, 2}, row{0, 1}), frontal.CholeskyOrLDL},
		} {
			for _, single := range []bool{false, true} {
				config := frontal.Config{Method: c.method, Ordering: ordering.Natural, Single: single}
				s, want := New[float64](q, config), frontal.New[float64](config).Factor(nil, &c.a)
				got := s.Factor(upload(q, c.a))
				if want == nil || got == nil || describe(got) != describe(want) || !errors.Is(s.Ready(), frontal.ErrNotFactored) {
					t.Errorf("%s: %s; the host gives %s", name, describe(got), describe(want))
				}
			}
		}

		near := conform.FromDense(row{1, 1}, row{1, 1 + 1e-9})
		conform.Fails(t, New[float64](q, frontal.Config{ZeroPivot: 1e-6}).Factor(upload(q, near)), dense.ErrSingular)
		s := New[float64](q, frontal.Config{})
		conform.Must(t, s.Factor(upload(q, near)))
		near.Values[1] = math.Inf(1)
		conform.Fails(t, s.Factor(upload(q, near)), dense.ErrNotFinite, "index 1")
	})
}

func describe(err error) string {
	if at, ok := errors.AsType[*frontal.PivotError](err); ok {
		return fmt.Sprintf("%#v", *at)
	}
	return fmt.Sprint(err)
}

func TestRefusesBeforeAllocating(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := open(t, target)
		err := New[float64](q, frontal.Config{MaxBytes: 30}).Analyse(upload(q, conform.FromDense(row{2, 1}, row{1, 2})))
		size, ok := errors.AsType[*frontal.SizeError](err)
		if held, cached := q.Memory(); !ok || size.Limit != 30 || held+cached > 0 {
			t.Errorf("%v, with %d bytes allocated", err, held+cached)
		}
	})
}

func TestSinglePrecisionGivesWayToDouble(t *testing.T) {
	hilbert := func(n int, unit float64) sparse.CSR[float64] {
		d := newDense[float64](n, n)
		for k := range d.Data {
			d.Data[k] = unit / float64(k/n+k%n+1)
		}
		return compress(d)
	}
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := open(t, target)
		for _, method := range []frontal.Method{frontal.LU, frontal.CholeskyOrLDL, frontal.QR} {
			for _, c := range []struct {
				a           sparse.CSR[float64]
				steps       int
				staysSingle bool
			}{{hilbert(3, 1), 0, true}, {hilbert(3, 1e200), 0, true}, {hilbert(3, 1), -1, false}, {hilbert(9, 1), 0, false}} {
				s, b := New[float64](q, frontal.Config{Method: method, Single: true, Steps: c.steps}), make([]float64, c.a.Rows)
				sparse.MulRows(b, &c.a, conform.Random[float64](conform.Rand(3), c.a.Rows), 0)
				conform.Must(t, s.Factor(upload(q, c.a)))
				x := solve(t, q, s.Solve, c.a.Rows, dense.Column(b), dense.Plain).Data
				if residual := conform.RelativeResidual(c.a, x, b); !(residual < 1e-13) || s.Statistics().Single != c.staysSingle {
					t.Errorf("order %d: residual %g, %+v", c.a.Rows, residual, s.Statistics())
				}
			}
		}
	})
}

func TestRefactorFollowsThePattern(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := open(t, target)
		s := New[float64](q, frontal.Config{})
		for _, c := range []struct {
			a         sparse.CSR[float64]
			analyses  int
			condition float64
		}{
			{conform.FromDense(row{2, 1}, row{1, 2}), 1, 3}, {conform.FromDense(row{1, 3}, row{3, 1}), 1, 2},
			{conform.FromDense(row{0, 4}, row{1, 0}), 2, 4}, {conform.FromDense(row{5, 0}, row{0, 1}), 3, 5},
		} {
			conform.Must(t, s.Factor(upload(q, c.a)))
			if condition, err := s.Condition(); err != nil || math.Abs(condition-c.condition) > 1e-12 || s.Statistics().Analyses != c.analyses {
				t.Errorf("condition %g, %v, %+v; want %+v", condition, err, s.Statistics(), c)
			}
		}
	})
}

func TestChainsAreDissected(t *testing.T) {
	const n = 20000
	a := sparse.CSR[float64]{Rows: n, Cols: n, RowStart: make([]int32, n+1)}
	for i := range int32(n) {
		for j := max(0, i-1); j <= min(n-1, i+1); j++ {
			a.ColIndex, a.Values = append(a.ColIndex, j), append(a.Values, 1)
		}
		a.RowStart[i+1] = int32(len(a.Values))
	}
	q := conform.Host.Open(t)
	analysis := conform.Get(backend[float64]{New[float64](q, frontal.Config{Method: frontal.Cholesky}), upload(q, a)}.Analyse())(t)
	if levels := height(analysis.Tree()); levels > deepTree {
		t.Errorf("a tridiagonal matrix has %d levels", levels)
	}
}

func TestCuSOLVER(t *testing.T) {
	conform.EachType(t, testCuSOLVER[float32], testCuSOLVER[float64], testCuSOLVER[complex64], testCuSOLVER[complex128])
}

func testCuSOLVER[T num.Number](t *testing.T, target conform.Target) {
	q, r := open(t, target), conform.Rand(4)
	d := generate[T](r, families()[0], 60, 2)
	if !target.IsHardware() {
		conform.Fails(t, NewCuSOLVER[T](q, frontal.Config{}).Factor(upload(q, compress(d))), device.ErrNoGPU, "cuSOLVER")
		return
	}
	for order := range ordering.Method(len(ordering.Methods())) {
		c, a := NewCuSOLVER[T](q, frontal.Config{Ordering: order}), compress(d)
		for range 2 {
			a.Values[0] *= 2
			conform.Must(t, c.Factor(upload(q, a)))
			b := conform.Random[T](r, a.Rows)
			x := solve(t, q, c.Solve, a.Cols, dense.Column(b), dense.Plain).Data
			if residual := conform.RelativeResidual(a, x, b); !(residual < 100*num.KindOf[T]().Epsilon()) {
				t.Errorf("%v: the residual is %g", order, residual)
			}
		}
		conform.Must(t, c.Close())

		near := upload(q, conform.FromDense([]T{1, 0, 0, 1}, []T{0, 2, 1, 0}, []T{0, 1, 2, 0}, []T{1, 0, 0, 1.001}))
		conform.Must(t, c.Factor(near))
		err := NewCuSOLVER[T](q, frontal.Config{Ordering: order, ZeroPivot: 0.01}).Factor(near)
		if at, ok := errors.AsType[*frontal.PivotError](err); !ok || at.Index != 0 && at.Index != 3 {
			t.Errorf("%v: columns 0 and 3 are nearly dependent, but the error is %v", order, err)
		}
	}
}
