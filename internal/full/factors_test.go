package full

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

// general returns a well-conditioned matrix whose large entries are off the diagonal.
func (b bench[T]) general(m, n int) plain {
	A := b.randomMatrix(m, n)
	for k := range min(m, n) {
		A.set((k+1)%min(m, n), k, complex(4*math.Ceil(math.Sqrt(float64(max(m, n)))), 0))
	}
	return A
}

// symmetric returns a well-conditioned matrix that mirror leaves alone. An indefinite one needs
// pivots of order 2, but only after Cholesky has done half of its work.
func (b bench[T]) symmetric(n int, mirror dense.Op, definite bool) (A plain, negative int) {
	A = b.randomMatrix(n, n)
	large := complex(4*math.Ceil(math.Sqrt(float64(n))), 0)
	for i := range n {
		if mirror == dense.Adjoint {
			A.set(i, i, complex(real(A.at(i, i)), 0))
		}
		switch partner := n/2 + n - 1 - i; {
		case definite || i < n/2:
			A.set(i, i, large)
		case partner == i:
			A.set(i, i, -large)
			negative++
		case partner < i:
			A.set(i, partner, large)
			negative++
		}
	}
	upper := A.under(mirror)
	for k := range A.values {
		if k/n < k%n {
			A.values[k] = upper.values[k]
		}
	}
	return A, negative
}

// determinant eliminates a copy of A.
func determinant(A plain) (logAbs float64, phase complex128) {
	A, phase = A.under(dense.Plain), 1
	for k := range A.rows {
		best := k
		for i := k; i < A.rows; i++ {
			if cmplx.Abs(A.at(i, k)) > cmplx.Abs(A.at(best, k)) {
				best = i
			}
		}
		for j := range A.cols {
			top := A.at(k, j)
			A.set(k, j, A.at(best, j))
			A.set(best, j, top)
		}
		if best != k {
			phase = -phase
		}
		logAbs, phase = logAbs+math.Log(cmplx.Abs(A.at(k, k))), phase*cmplx.Rect(1, cmplx.Phase(A.at(k, k)))
		for i := k + 1; i < A.rows; i++ {
			for j := A.cols - 1; j >= k; j-- {
				A.set(i, j, A.at(i, j)-A.at(i, k)/A.at(k, k)*A.at(k, j))
			}
		}
	}
	return logAbs, phase
}

// eachPlacement factors A in every layout, in place and out of place, with one Factors throughout.
func (b bench[T]) eachPlacement(name string, f *Factors[T], A plain, test func(b bench[T], err error)) {
	for _, l := range layouts() {
		for _, inPlace := range []bool{false, true} {
			b.run(fmt.Sprintf("%s/%dx%d/%v/inPlace=%v", name, A.rows, A.cols, l, inPlace), func(b bench[T]) {
				a := b.store(A, l)
				test(b, f.Factor(a.Matrix, inPlace))
				if after := b.guarded(a); !inPlace && !slices.ContainsFunc(A.values, func(v complex128) bool { return !num.IsFinite(v) }) {
					b.near("A afterwards", after, A, 0)
				}
			})
		}
	}
}

// checkSolves holds each solution against one that lies in the range of op(A)ᴴ, which makes it that
// of least norm.
func (b bench[T]) checkSolves(f *Factors[T], A plain) {
	b.Helper()
	for k, op := range []dense.Op{dense.Plain, dense.Transpose, dense.Conjugate, dense.Adjoint} {
		M := A.under(op)
		for _, count := range []int{1, 3} {
			X := b.randomMatrix(M.cols, count)
			if M.rows < M.cols {
				X = M.under(dense.Adjoint).times(b.randomMatrix(M.rows, count))
			}
			B, l := M.times(X), layouts()[b.random.IntN(4)]
			x, rhs := b.store(undefined(X.rows, count), l), b.store(B, layouts()[k])
			if M.rows == M.cols && b.random.IntN(2) == 0 {
				x = rhs
			}
			conform.Must(b, f.Solve(x.Matrix, rhs.Matrix, op))
			b.near(fmt.Sprintf("the solution for op %d in %v", op, l), b.guarded(x), X, 200*max(1, X.norm1()/float64(max(1, X.rows))))
		}
	}
}

func (b bench[T]) checkSquare(f *Factors[T], A plain, logAbs float64, phase complex128) {
	b.Helper()
	n := A.rows
	b.checkSolves(f, A)
	x := b.store(undefined(n, n), layouts()[b.random.IntN(4)])
	conform.Must(b, f.Inverse(x.Matrix))
	inverse := b.guarded(x)
	probe := b.randomMatrix(n, 1)
	b.near("A·A⁻¹·v", A.times(inverse.times(probe)), probe, 200)

	det, tolerance := conform.Get(f.LogDet())(b), 100*float64(n+1)*num.KindOf[T]().Epsilon()
	if !(math.Abs(det.LogAbs-logAbs) <= tolerance && cmplx.Abs(det.Phase-phase) <= tolerance) {
		b.Errorf("the determinant is %v, want {%v %v}", det, logAbs, phase)
	}
	want := max(1, A.norm1()*inverse.norm1())
	if got := conform.Get(f.Condition())(b); !(want/3 <= got && got <= 1.001*want) {
		b.Errorf("the condition number is put at %v, and is %v", got, want)
	}
}

func TestSquare(t *testing.T) {
	conform.EachType(t, testSquare[float32], testSquare[float64], testSquare[complex64], testSquare[complex128])
}

func testSquare[T num.Number](t *testing.T, target conform.Target) {
	b, isComplex := newBench[T](t, target), num.KindOf[T]().IsComplex()
	for _, c := range []struct {
		name        string
		asked, runs frontal.Method
		mirror      dense.Op
	}{
		{"lu", frontal.LU, frontal.LU, dense.Plain},
		{"qr", frontal.QR, frontal.QR, dense.Plain},
		{"cholesky", frontal.Cholesky, frontal.Cholesky, dense.Adjoint},
		{"stays-cholesky", frontal.CholeskyOrLDL, frontal.Cholesky, dense.Adjoint},
		{"ldl", frontal.LDL, frontal.LDL, dense.Adjoint},
		{"turns-to-ldl", frontal.CholeskyOrLDL, frontal.LDL, dense.Adjoint},
		{"ldl-symmetric", frontal.LDL, frontal.LDL, dense.Transpose},
		{"turns-to-ldl-symmetric", frontal.CholeskyOrLDL, frontal.LDL, dense.Transpose},
	} {
		if c.mirror == dense.Transpose && !isComplex {
			continue
		}
		f := NewFactors[T](b.q, c.asked)
		for _, n := range pick(target, []int{34}, []int{0, 1, 2, 31, 32, 65, 131}) {
			A, negative := b.general(n, n), 0
			if c.mirror != dense.Plain {
				A, negative = b.symmetric(n, c.mirror, c.runs == frontal.Cholesky)
			}
			logAbs, phase := determinant(A)
			runs := c.runs
			if runs == frontal.LDL && c.mirror == dense.Adjoint && isComplex && target != conform.Host && n > 2 {
				runs = frontal.LU
			}
			b.eachPlacement(c.name, f, A, func(b bench[T], err error) {
				conform.Must(b, err)
				b.checkSquare(f, A, logAbs, phase)
				if n <= 2 {
					return // such a matrix may happen to be real
				}
				if f.Method() != runs {
					b.Errorf("method %d ran, want %d", f.Method(), runs)
				}
				inertia, err := f.Inertia()
				if c.mirror != dense.Adjoint || runs == frontal.LU {
					conform.Fails(b, err, errors.ErrUnsupported, "inertia")
				} else if want := (dense.Inertia{Negative: negative, Positive: n - negative}); err != nil || inertia != want {
					b.Errorf("the inertia is %+v, %v; want %+v", inertia, err, want)
				}
			})
		}
		conform.Must(t, f.Close())
	}
	if held, _ := b.q.Memory(); held != 0 {
		t.Errorf("%d bytes of device memory are still held", held)
	}
}

func TestRectangular(t *testing.T) {
	conform.EachType(t, testRectangular[float32], testRectangular[float64], testRectangular[complex64], testRectangular[complex128])
}

func testRectangular[T num.Number](t *testing.T, target conform.Target) {
	b := newBench[T](t, target)
	lu, qr := NewFactors[T](b.q, frontal.LU), NewFactors[T](b.q, frontal.QR)
	for _, shape := range pick(target, [][2]int{{7, 3}, {3, 7}}, [][2]int{{0, 3}, {3, 0}, {1, 4}, {4, 1}, {33, 33}, {130, 33}, {31, 97}}) {
		A := b.general(shape[0], shape[1])
		b.eachPlacement("lu", lu, A, func(b bench[T], err error) {
			conform.Must(b, err)
			b.near("P·L·U", multiplyOut(b.read(lu.Packed()), conform.Get(lu.Pivots())(b)), A, 400)
		})
		b.eachPlacement("qr", qr, A, func(b bench[T], err error) {
			conform.Must(b, err)
			b.checkSolves(qr, A)
			op := dense.Plain
			if A.rows < A.cols {
				op = dense.Adjoint
			}
			tall := A.under(op)
			B, x := b.randomMatrix(tall.rows, 2), b.store(undefined(tall.cols, 2), layouts()[0])
			conform.Must(b, qr.Solve(x.Matrix, b.store(B, layouts()[1]).Matrix, op))
			adjoint := tall.under(dense.Adjoint)
			b.near("the normal equations", adjoint.times(tall.times(b.guarded(x))), adjoint.times(B), 2000)
		})
	}
}

// multiplyOut returns P·L·U.
func multiplyOut(packed plain, pivots []int32) plain {
	L, U := tabulate(packed.rows, len(pivots), packed.at), tabulate(len(pivots), packed.cols, packed.at)
	for k := range pivots {
		for i := range k {
			L.set(i, k, 0)
			U.set(k, i, 0)
		}
		L.set(k, k, 1)
	}
	A := L.times(U)
	for i, pivot := range slices.Backward(pivots) {
		for j := range A.cols {
			v := A.at(i, j)
			A.set(i, j, A.at(int(pivot)-1, j))
			A.set(int(pivot)-1, j, v)
		}
	}
	return A
}

func TestFaults(t *testing.T) {
	conform.EachType(t, testFaults[float32], testFaults[float64], testFaults[complex64], testFaults[complex128])
}

func testFaults[T num.Number](t *testing.T, target conform.Target) {
	b := newBench[T](t, target)
	const n, at = 70, 37
	spoilt := func(spoil func(A plain)) plain {
		A, _ := b.symmetric(n, dense.Adjoint, true)
		spoil(A)
		return A
	}
	var (
		good  = spoilt(func(plain) {})
		empty = spoilt(func(A plain) {
			for k := range n {
				A.set(k, at, 0)
				A.set(at, k, 0)
			}
		})
		repeated = spoilt(func(A plain) {
			for k := range n {
				A.set(k, at, A.at(k, 2))
			}
		})
		negative   = spoilt(func(A plain) { A.set(at, at, -1) })
		notANumber = spoilt(func(A plain) { A.set(5, at, cmplx.NaN()) })
		infinite   = spoilt(func(A plain) { A.set(at, at, complex(math.Inf(1), 0)) })
		lopsided   = spoilt(func(A plain) { A.set(0, 65, 8) })
		wide       = b.general(3, n)
		pivot      = func(fault dense.Fault) error { return &dense.PivotError{Index: at, Fault: fault} }
	)
	wide.set(1, at, cmplx.NaN())
	for method, cases := range map[frontal.Method]map[string]struct {
		A    plain
		want error
	}{
		frontal.LU: {"empty": {empty, pivot(dense.ErrSingular)}, "nan": {notANumber, pivot(dense.ErrNotFinite)}, "wide": {wide, pivot(dense.ErrNotFinite)},
			"2x2": {plain{2, 2, []complex128{1, 3, 2, 6}}, &dense.PivotError{Index: 1, Fault: dense.ErrSingular}}},
		frontal.QR: {"empty": {empty, pivot(dense.ErrRankDeficient)}, "repeated": {repeated, pivot(dense.ErrRankDeficient)},
			"nan": {notANumber, pivot(dense.ErrNotFinite)}},
		frontal.Cholesky: {"empty": {empty, pivot(dense.ErrNotPositiveDefinite)}, "negative": {negative, pivot(dense.ErrNotPositiveDefinite)},
			"nan": {notANumber, pivot(dense.ErrNotFinite)}, "inf": {infinite, pivot(dense.ErrNotFinite)}, "lopsided": {lopsided, &AsymmetryError{65, 0}}},
		frontal.LDL:           {"empty": {empty, pivot(dense.ErrSingular)}, "nan": {notANumber, pivot(dense.ErrNotFinite)}},
		frontal.CholeskyOrLDL: {"empty": {empty, pivot(dense.ErrSingular)}, "inf": {infinite, pivot(dense.ErrNotFinite)}, "repeated": {repeated, new(AsymmetryError)}},
	} {
		f := NewFactors[T](b.q, method)
		for name, c := range cases {
			b.eachPlacement(fmt.Sprint("method", method, "/", name), f, c.A, func(b bench[T], err error) {
				got := errors.Unwrap(err)
				if asymmetry, ok := got.(*AsymmetryError); ok && name == "repeated" && (asymmetry.Row == at || asymmetry.Col == at) { //nolint:errorlint // unwrapped
					got = c.want
				}
				if fmt.Sprint(got) != c.want.Error() {
					b.Errorf("got the error %v, want %v", err, c.want)
				}
				conform.Must(b, f.Factor(b.store(good, layouts()[0]).Matrix, false))
			})
		}
	}
}

func TestRoundingIsNotAsymmetry(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		b := newBench[float64](t, target)
		f := NewFactors[float64](b.q, frontal.Cholesky)
		noisy := plain{3, 3, []complex128{4, 1 + 1e-15, 1e-16, 1, 4, 0, -1e-16, 0, 4}}
		conform.Must(t, f.Factor(b.store(noisy, layout{}).Matrix, false))
		// A penalty on the diagonal must not excuse the rest of its row.
		penalty := plain{2, 2, []complex128{1e30, 0, 1, 4}}
		if _, ok := errors.AsType[*AsymmetryError](f.Factor(b.store(penalty, layout{}).Matrix, false)); !ok {
			t.Error("a lower triangle passes for a symmetric matrix")
		}
	})
}

// The emulator never runs cuSOLVER, and so the kernels that follow it get factors that are made up.
func TestCheckKernels(t *testing.T) {
	conform.EachType(t, testCheckKernels[float32], testCheckKernels[float64], testCheckKernels[complex64], testCheckKernels[complex128])
}

func testCheckKernels[T num.Number](t *testing.T, target conform.Target) {
	if target == conform.Host || target == conform.Shadow {
		t.Skip("no kernel runs here")
	}
	b := newBench[T](t, target)
	const n = 40
	for _, method := range []frontal.Method{frontal.LU, frontal.Cholesky, frontal.LDL, frontal.QR} {
		b.run(fmt.Sprint("method", method), func(b bench[T]) {
			f, A := NewFactors[T](b.q, method), identity(n)
			conform.Must(b, f.Factor(b.store(A, layout{}).Matrix, false))
			A.set(35, 35, 0)
			A.set(39, 37, cmplx.NaN())
			A.set(33, 37, cmplx.NaN())
			Copy(f.packed, b.store(A, layout{}).Matrix)
			f.check()
			want := findings{notFinite: markAt(37), deficient: markAt(35)}
			if method == frontal.Cholesky {
				want.notFinite = 0
			}
			if got := conform.Get(f.readFindings())(b); got != want {
				b.Errorf("found %+v, want %+v", got, want)
			}
		})
	}
}

func TestRefactoring(t *testing.T) {
	conform.EachType(t, testRefactoring[float32], testRefactoring[float64], testRefactoring[complex64], testRefactoring[complex128])
}

// A recorded solve follows new factors, or else says that it is stale. Both have the same bits each time.
func testRefactoring[T num.Number](t *testing.T, target conform.Target) {
	b := newBench[T](t, target)
	n := pick(target, []int{9}, []int{300})
	for _, method := range []frontal.Method{frontal.LU, frontal.CholeskyOrLDL, frontal.LDL, frontal.QR} {
		b.run(fmt.Sprint("method", method), func(b bench[T]) {
			n := n[len(n)-1]
			f, X := NewFactors[T](b.q, method), b.randomMatrix(n, 1)
			first, _ := b.symmetric(n, dense.Adjoint, true)
			second, _ := b.symmetric(n, dense.Adjoint, true)
			a, rhs := b.store(first, layout{}), b.store(second.times(X), layouts()[0])
			x := Column(device.NewArray[T](b.q, n, "x"), target.Side())
			conform.Must(b, f.Factor(a.Matrix, false))
			program := b.q.Record(func() { conform.Must(b, f.Solve(x, rhs.Matrix, dense.Plain)) })
			defer program.Close()
			Copy(a.Matrix, b.store(second, layout{}).Matrix)
			var (
				before plain
				held   int
			)
			for run := range 3 {
				conform.Must(b, f.Factor(a.Matrix, false))
				if program.Stale() {
					b.Fatal("the same form of factors has made the program stale")
				}
				program.Run()
				now := b.read(x)
				b.near("x", now, X, 200)
				holds, _ := b.q.Memory()
				if run > 0 {
					b.near("x again", now, before, 0)
				}
				if run > 0 && holds > held {
					b.Errorf("refactoring took %d more bytes", holds-held)
				}
				before, held = now, holds
			}
			indefinite, _ := b.symmetric(n, dense.Adjoint, false)
			conform.Must(b, f.Factor(b.store(indefinite, layout{}).Matrix, false))
			if method == frontal.CholeskyOrLDL && !program.Stale() {
				b.Error("a solve with Cholesky factors is not stale after LDL")
			}
		})
	}
}
