package mat_test

import (
	"errors"
	"math"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

func (r table) triangle(t mat.Triangle) table {
	return r.with(func(i, j int, v complex128) complex128 {
		if i == j && t >= mat.UnitLower {
			return 1
		}
		return when(i == j || i > j == (t == mat.Lower || t == mat.UnitLower), v)
	})
}

// column returns a vector that holds a table of one column.
func (l lab[T]) column(values table) *vec.Vec[T] {
	return vec.FromArray(device.Adopt(l.q, narrowed[T](values.at), "vector"), l.side)
}

// dominant returns a matrix whose triangles are well conditioned, as the whole is.
func (l lab[T]) dominant() (*mat.Mat[T], table) {
	a := tableOf(l.entries()).with(func(i, j int, v complex128) complex128 { return v/8 + when(i == j, 2) })
	return l.hold(rowsFrom[T](a), l.form, l.side), a
}

func TestTriangularSolves(t *testing.T) {
	conform.EachType(t, testTriangular[float32], testTriangular[float64], testTriangular[complex64], testTriangular[complex128])
}

func testTriangular[T vec.Number](t *testing.T, target conform.Target) {
	eachLab(t, target, false, func(l lab[T]) {
		if l.rows != l.cols {
			return
		}
		upright, entries := l.dominant()
		x, b := upright.NewVecs()
		if l.refused(upright.SolveTriangular(x, b, mat.Lower), mat.ErrUnsupported, "shell") {
			return
		}
		lower := conform.Get(upright.Lower())(l)
		for A, a := range map[*mat.Mat[T]]table{upright: entries, upright.T(): entries.transpose(), upright.H(): entries.adjoint(), lower: entries.triangle(mat.Lower)} {
			l.r = conform.Rand(3) // seeded here, since a map has no order
			for triangle := range mat.UnitUpper + 1 {
				_, want := l.vector(l.rows, l.side)
				b := l.column(a.triangle(triangle).times(want))
				conform.Must(l, errors.Join(A.SolveTriangular(x, b, triangle), A.SolveTriangular(b, b, triangle)))
				l.holds("x", x, want)
				l.holds("x in place", b, want)
			}
			X, _ := l.dense(3, l.rows, "padded")
			_, want := l.dense(l.rows, 3, "dense")
			B := l.hold(rowsFrom[T](a.triangle(mat.Upper).times(want)), formNamed("padded"), l.side)
			conform.Must(l, errors.Join(A.SolveTriangularBlock(X.H(), B, mat.Upper), A.SolveTriangularBlock(B, B, mat.Upper)))
			l.equals("Xᴴ", X.H(), want)
			l.equals("X in place", B, want)
		}
	})
}

func TestRecordedTriangularSolveFollowsTheMatrix(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		for _, name := range []string{"csr", "csc", "dense"} {
			l := lab[float64]{t, target.Open(t), conform.Rand(1), target.Side(), formNamed(name), 40, 40}
			A, a := l.dominant()
			x, want := l.vector(l.rows, l.side)
			b := l.column(a.triangle(mat.Lower).times(want))
			program := l.q.Record(func() { conform.Must(t, A.SolveTriangular(x, b, mat.Lower)) })
			for range 3 {
				conform.Must(t, A.Scale(2))
				program.Run()
				want = want.combined(0.5, 0, want)
				l.holds(name, x, want)
			}
			conform.Must(t, A.BindToCPU(true))
			conform.Must(t, A.SolveTriangular(x, b, mat.Lower))
			l.holds(name+", bound", x, want)

			program = l.q.Record(func() { conform.Must(t, A.SolveTriangular(x, b, mat.Lower)) })
			conform.Must(t, A.Zero())
			program.Run()
			conform.Fails(t, l.q.Err(), mat.ErrSingular, "row 0")
			conform.Must(t, errors.Join(l.q.Recover(), A.Shift(1), A.SolveTriangular(x, b, mat.Lower)))
			l.holds(name+", recovered", x, column(conform.Get(b.Values())(t)))
		}
	})
}

func TestTriangularSolveOnWrappedDeviceArrays(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Host {
			t.Skip("no device")
		}
		q := target.Open(t)
		owner, at := device.Adopt(q, []float64{2, 1, 4}, "the caller's"), device.Pointer(0)
		conform.Must(t, owner.ReadDevice(func(p device.Pointer) error { at = p; return nil }))
		A := conform.Get(mat.FromArrays(2, 2, mat.Arrays[float64]{
			Start: device.Adopt(q, []int32{0, 1, 3}, "start"), Index: device.Adopt(q, []int32{0, 0, 1}, "index"),
			Values: conform.Get(device.WrapDevice[float64](q, at, 3, device.Direct, "values"))(t),
		}, mat.Config{}))(t)
		x, b := A.NewVecs()
		conform.Must(t, errors.Join(b.SetValues([]float64{2, 9}), A.SolveTriangular(x, b, mat.Lower)))
		holdsNear(t, "x", conform.Get(x.Values())(t), 1, 2)
		conform.Must(t, errors.Join(owner.Update(func(v []float64) { v[1] = 5 }), owner.Prefetch(device.GPU), A.SolveTriangular(x, b, mat.Lower)))
		holdsNear(t, "x after a change", conform.Get(x.Values())(t), 1, 1)
	})
}

func TestBadDiagonalNamesItsRow(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		for _, c := range []struct {
			form  string
			entry float64
			cause error
		}{
			{"csr", 0, mat.ErrSingularPattern}, {"bsr", 0, mat.ErrSingular}, {"dense", 0, mat.ErrSingular},
			{"csc", math.NaN(), mat.ErrNotFinite}, {"rowmajor", math.Inf(1), mat.ErrNotFinite},
		} {
			A := newMat(t, q, conform.FromDense([]float64{1, 0, 0}, []float64{1, c.entry, 0}, []float64{0, 1, 1}), formNamed(c.form).on(target.Side()))
			x, _ := A.NewVecs()
			conform.Must(t, x.SetValues([]float64{1, 3, 5}))
			err := A.SolveTriangular(x, x, mat.Lower)
			conform.Fails(t, err, c.cause, "row 1")
			conform.Fails(t, A.SetUpTriangular(mat.Lower), c.cause)
			if at, ok := errors.AsType[*mat.PivotError](err); !ok || at.Index != 1 || at.Axis != mat.AtRow {
				t.Errorf("%s: %v does not name row 1", c.form, err)
			}
			conform.Must(t, A.SolveTriangular(x, x, mat.UnitLower))
			holdsNear(t, "x", conform.Get(x.Values())(t), 1, 2, 3)
			conform.Panics(t, func() { _ = A.SolveTriangular(x, vec.FromArray(x.Array().Slice(0, 2), x.Side()), mat.Upper) }, "3 × 3", "2 × 1")
		}
	})
}

func narrowed[T vec.Number](wide []complex128) []T {
	values := make([]T, len(wide))
	for k, v := range wide {
		values[k] = num.Narrow[T](v)
	}
	return values
}

// rowsFrom returns the nonzero entries of a table.
func rowsFrom[T vec.Number](r table) sparse.CSR[T] {
	rows := make([][]T, r.rows)
	for i := range rows {
		rows[i] = narrowed[T](r.at[i*r.cols:][:r.cols])
	}
	a := conform.FromDense(rows...)
	a.Cols = r.cols
	return a
}
