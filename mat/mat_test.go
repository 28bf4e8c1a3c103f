package mat_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func hostLab(t *testing.T) lab[float64] {
	return lab[float64]{t, conform.Host.Open(t), conform.Rand(1), device.CPU, forms()[0], 3, 3}
}

func flags(t *testing.T, text string) *options.DB { return conform.Get(options.ParseString(text))(t) }

func TestBuilder(t *testing.T) {
	l := hostLab(t)
	b := mat.NewBuilder[float64](l.q, 3, 3)
	b.Add(2, 2, 1)
	b.AddBlock([]int{2, -1, 0}, []int{0, 2}, row{1, 2, 3, 4, 5, 6})
	b.Add(0, 0, 0.5)
	l.equals("A", conform.Get(b.Assemble(nil))(t), tableOf(conform.FromDense(row{5.5, 0, 6}, row{0, 0, 0}, row{1, 0, 3})))

	triplets := mat.Triplets[float64]{Rows: 2, Cols: 2, Row: []int32{1, 0, 1}, Col: []int32{0, 1, 0}, Values: row{1, 2, 3}}
	l.equals("triplets", conform.Get(mat.FromTriplets(l.q, triplets, mat.Config{}))(t), tableOf(conform.FromDense(row{0, 2}, row{4, 0})))
	triplets.Col[1] = -1
	_, err := mat.FromTriplets(l.q, triplets, mat.Config{})
	conform.Fails(t, err, mat.ErrInvalid, "(0, -1)")

	b.Add(1, 3, 1)
	b.Add(-1, 0, 1)
	_, err = b.Assemble(nil)
	conform.Fails(t, err, mat.ErrInvalid, "(1, 3)", "3 × 3")
	_, err = mat.NewBuilder[float64](l.q, 1<<31, 1).Assemble(nil)
	conform.Fails(t, err, mat.ErrTooLarge)
	_, err = mat.NewBuilder[float64](l.q, 65537, 65537).Assemble(flags(t, "-mat_type dense"))
	conform.Fails(t, err, mat.ErrTooLarge, "65537")
}

func TestTypeStrings(t *testing.T) {
	q := conform.Shadow.Open(t)
	for alias, want := range map[string]string{
		"auto": "csr", "AIJ": "csr", "mpiaij": "csr", "seqsell": "csr", "aijcusparse": "csrcusparse", "seqsellcuda": "csrcusparse",
		"baij": "bsr", "dense": "seqdense", "densecuda": "seqdensecuda", "csccusparse": "csccusparse", "batchcsrcuda": "batchcsrcuda",
	} {
		if got := conform.Get(mat.FromCSR(q, mat.CSR[float64](small()), flags(t, "-mat_type "+alias)))(t).Type(); got != want {
			t.Errorf("%s gives %s, want %s", alias, got, want)
		}
	}
	large := mat.LowerBidiagonal(make(row, 199_999), make(row, 200_000))
	if got := conform.Get(mat.FromCSR(q, large, nil))(t).Type(); got != mat.TypeCSRCuSPARSE {
		t.Errorf("auto gives a large matrix the type %s", got)
	}
	_, err := mat.FromCSR(q, mat.CSR[float64](small()), flags(t, "-mat_type bsr -mat_block_size 2"))
	conform.Fails(t, err, mat.ErrUnsupported, "3 × 3", "order 2")
}

func TestGPUTypeWithoutAGPU(t *testing.T) {
	config := conform.Config()
	config.GPU = 99
	q := conform.Host.OpenWith(t, config)
	b := mat.NewBuilder[float64](q, 1, 1)
	b.Add(0, 0, 2)
	_, err := b.Assemble(flags(t, "-mat_type csrcusparse"))
	conform.Fails(t, err, device.ErrNoGPU, "csrcusparse")
	if A := conform.Get(b.Assemble(nil))(t); A.Nonzeros() != 1 {
		t.Errorf("the builder lost its entry: %v", A)
	}
}

// diagonalType is a type from outside the package.
type diagonalType struct{ d *vec.Vec[float64] }

func (o diagonalType) Side() device.Side { return o.d.Side() }

func (o diagonalType) Queued() {}

func (o diagonalType) Apply(y, x *vec.Vec[float64]) error {
	y.PointwiseMul(o.d, x)
	return nil
}

func TestRegisteredType(t *testing.T) {
	l := hostLab(t)
	mat.Register(l.q, "diagonal", func(q *device.Queue, a mat.CSR[float64], _ mat.Config) (mat.Ops[float64], error) {
		return diagonalType{vec.FromArray(device.Adopt(q, a.Values, "diagonal"), device.CPU)}, nil
	})
	a := conform.FromDense(row{2, 0}, row{0, 3})
	A := conform.Get(mat.FromCSR(l.q, mat.CSR[float64](a.Clone()), flags(t, "-mat_type diagonal")))(t)
	l.equals("A", A, tableOf(a))
	l.equals("as csc", conform.Get(A.As(mat.Config{Type: mat.TypeCSC}))(t), tableOf(a))
	conform.Fails(t, A.Scale(2), mat.ErrUnsupported, "diagonal")
	x, y := A.NewVecs()
	A.T().Apply(y, x)
	conform.Fails(t, l.q.Err(), mat.ErrUnsupported, "transpose")
	conform.Must(t, l.q.Recover())
}

func TestBanded(t *testing.T) {
	l := hostLab(t)
	for _, c := range []struct {
		got  mat.CSR[float64]
		want sparse.CSR[float64]
	}{
		{mat.Tridiagonal(row{2, 3}, row{4, 5, 6}, row{1, 1}), small()},
		{mat.LowerBidiagonal(row{3}, row{1, 2}), conform.FromDense(row{1, 0}, row{3, 2})},
		{mat.UpperBidiagonal(row{1, 2}, row{3}), conform.FromDense(row{1, 3}, row{0, 2})},
		{mat.Banded(2, 4, map[int][]float64{-1: {1}, 2: {2, 3}, 3: {4}, 9: nil}), conform.FromDense(row{0, 0, 2, 4}, row{1, 0, 0, 3})},
		{mat.Tridiagonal[float64](nil, nil, nil), conform.FromDense[float64]()},
	} {
		l.equals("band", conform.Get(mat.FromCSR(l.q, c.got, nil))(t), tableOf(c.want))
	}
	conform.Panics(t, func() { mat.Tridiagonal(row{1}, row{1, 2, 3}, row{1, 2}) }, "diagonal -1", "length 2")
}

func TestMarksFollowOperations(t *testing.T) {
	q := conform.Host.Open(t)
	const hpd = mat.Hermitian | mat.PositiveDefinite
	for name, c := range map[string]struct {
		change func(A *mat.Mat[complex128]) error
		want   mat.Marks
	}{
		"positive scale":   {func(A *mat.Mat[complex128]) error { return A.ScaleShift(2, 1) }, hpd},
		"negative shift":   {func(A *mat.Mat[complex128]) error { return A.T().Shift(-1) }, mat.Hermitian},
		"imaginary scale":  {func(A *mat.Mat[complex128]) error { return A.Scale(1i) }, 0},
		"zero":             {(*mat.Mat[complex128]).Zero, mat.Hermitian},
		"sum":              {func(A *mat.Mat[complex128]) error { return A.AXPY(3, A.T()) }, hpd},
		"rows":             {func(A *mat.Mat[complex128]) error { return A.ZeroRows([]int{0}, 1, nil, nil) }, 0},
		"rows and columns": {func(A *mat.Mat[complex128]) error { return A.ZeroRowsColumns([]int{0}, 1, nil, nil) }, hpd},
		"zero diagonal":    {func(A *mat.Mat[complex128]) error { return A.ZeroRowsColumns([]int{0}, 0, nil, nil) }, mat.Hermitian},
		"one triangle":     {func(A *mat.Mat[complex128]) error { return conform.Get(A.Lower())(t).Scale(2) }, 0},
	} {
		A := newMat(t, q, conform.FromDense([]complex128{2, 1i}, []complex128{-1i, 2}), mat.Config{})
		A.Mark(mat.PositiveDefinite)
		conform.Must(t, c.change(A))
		if got := conform.Get(A.Duplicate())(t).H().Marks(); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestNaNIsFound(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		l := lab[float64]{t, target.Open(t), conform.Rand(1), target.Side(), forms()[0], 3, 3}
		for _, f := range forms() {
			A := l.hold(conform.FromDense(row{1, 0, 0}, row{0, 1, math.NaN()}, row{math.Inf(1), 0, 1}), f, l.side)
			conform.Fails(t, A.CheckFinite(), mat.ErrNotFinite, "(1, 2)")
			if norm := conform.Get(A.Norm(mat.Infinity))(t); !math.IsNaN(norm) || conform.Get(A.IsSymmetric(1))(t) {
				t.Errorf("%s has norm %v, or is called symmetric", f.name, norm)
			}
		}
	})
}

func TestSymmetryOfEveryPattern(t *testing.T) {
	l := hostLab(t)
	// Each entry off the diagonal is absent, a stored zero or a one.
	for code := range 3 * 3 * 3 * 3 * 3 * 3 {
		b, ones := mat.NewBuilder[float64](l.q, 3, 3), [3][3]bool{}
		for k, digits := 0, code; k < 9; k++ {
			if i, j := k/3, k%3; i != j {
				if ones[i][j] = digits%3 == 2; digits%3 > 0 {
					b.Add(i, j, float64(digits%3-1))
				}
				digits /= 3
			}
		}
		want := ones[0][1] == ones[1][0] && ones[0][2] == ones[2][0] && ones[1][2] == ones[2][1]
		if got := conform.Get(conform.Get(b.Assemble(nil))(t).IsSymmetric(0))(t); got != want {
			t.Fatalf("pattern %d, with ones at %v, is symmetric: %v", code, ones, got)
		}
	}
}

func TestRigidBodyModesAreOrthonormal(t *testing.T) {
	l := hostLab(t)
	A := conform.Get(mat.NewBuilder[float64](l.q, 9, 9).Assemble(nil))(t)
	for _, c := range []struct {
		coordinates row
		want        int
	}{{row{1e6, 0, 0, 1e6, 1, 0, 1e6, 0, 1}, 6}, {row{0, 0, 0, 1, 1, 1, 2, 2, 2}, 5}} {
		modes := conform.Get(mat.RigidBodyModes(A, 3, c.coordinates))(t).Vectors()
		if len(modes) != c.want {
			t.Fatalf("%d modes, want %d", len(modes), c.want)
		}
		for i, u := range modes {
			for j, v := range modes {
				conform.Near(t, "dot", row{conform.Get(u.Dot(v))(t)}, []complex128{when(i == j, 1)}, 8)
			}
			// A rigid motion does not stretch the edge from the first node to the second.
			moved, stretch := conform.Get(u.Values())(t), 0.0
			for d := range 3 {
				stretch += (moved[3+d] - moved[d]) * (c.coordinates[3+d] - c.coordinates[d])
			}
			conform.Near(t, "stretch", row{stretch}, []complex128{0}, 8)
		}
	}
}

func TestOperandInsideTheMatrix(t *testing.T) {
	l := hostLab(t)
	A := l.hold(small(), formNamed("dense"), device.CPU)
	first := conform.Get(A.Column(0))(t)
	conform.Must(t, A.DiagonalScale(first, nil))
	l.equals("scaled", A, tableOf(conform.FromDense(row{16, 4, 0}, row{4, 10, 2}, row{0, 0, 0})))
	conform.Panics(t, func() { A.Apply(first, first.Clone()) }, "part of the matrix")
}

func TestTriangleFollowsBinding(t *testing.T) {
	l := lab[float64]{t, conform.Shadow.Open(t), conform.Rand(1), device.GPU, forms()[0], 3, 3}
	A := l.hold(small(), l.form, l.side)
	lower := conform.Get(A.Lower())(t)
	X, _ := l.dense(3, 2, "dense")
	for range 3 {
		l.equals("lower", lower, tableOf(conform.FromDense(row{4, 0, 0}, row{2, 5, 0}, row{0, 3, 6})))
		conform.Must(t, cmp.Or(A.BindToCPU(true), lower.ApplyBlock(conform.Get(X.Like())(t), X), A.BindToCPU(false)))
	}
}

func TestMisuse(t *testing.T) {
	l := hostLab(t)
	A, _ := l.dense(3, 6, "csr")
	x, y := A.NewVecs()
	conform.Panics(t, func() { A.Apply(x, y) }, "MatMult", "3 × 6")
	conform.Panics(t, func() { A.Apply(x.Slice(0, 3), x) }, "overlaps")
	conform.Panics(t, func() { _ = A.AXPY(1, A.T()) }, "MatAXPY", "3 × 6", "6 × 3")
	D, _ := l.dense(3, 3, "dense")
	conform.Panics(t, func() { _ = D.Mul(1, D.T(), D, 0) }, "MatMatMult", "overlaps")
	_, err := A.Submatrix([]int{0, 0}, nil)
	conform.Fails(t, err, mat.ErrInvalid, "twice")
	conform.Fails(t, A.ZeroRows([]int{1, 3}, 1, nil, nil), mat.ErrInvalid, "row 3")
	conform.Must(t, cmp.Or(A.SetUp(), A.Close()))
	conform.Fails(t, A.T().Scale(2), device.ErrClosed)
	conform.Must(t, l.q.Recover())
}

func TestToCSRKeepsItsEntriesAfterLaterWork(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q, r := target.Open(t), conform.Rand(3)
		config := mat.Config{Type: target.Pick(mat.TypeCSC, mat.TypeCSCCuSPARSE)}
		a := conform.Scattered[float64](r, 3000, 3000, 16)
		A := newMat(t, q, a, config)
		got := conform.Get(A.ToCSR())(t)
		conform.Get(A.T().ToCSR())(t)
		if !slices.Equal(got.RowStart, a.RowStart) || !slices.Equal(got.ColIndex, a.ColIndex) || !slices.Equal(got.Values, a.Values) {
			t.Error("the arrays have changed")
		}
	})
}

func TestAutoTakesTheGPUWhereItRepays(t *testing.T) {
	q := conform.Shadow.Open(t)
	for _, c := range []struct {
		rows, firstRow int
		want           device.Side
	}{{1700, 1, device.CPU}, {1800, 1, device.GPU}, {1800, 1280, device.GPU}, {1800, 1281, device.CPU}, {7400, 1281, device.GPU}} {
		r := conform.Rand(1)
		a := conform.FromRows[float64](r, c.rows, c.rows, func(i int) []int {
			if i == 0 {
				return r.Perm(c.firstRow)
			}
			return []int{i}
		})
		if got := newMat(t, q, a, mat.Config{}).Side(); got != c.want {
			t.Errorf("%+v: auto takes %v", c, got)
		}
	}
}
