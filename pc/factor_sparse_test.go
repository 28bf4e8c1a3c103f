package pc_test

import (
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func TestSparseFactorsOfEveryType(t *testing.T) {
	problem := conform.Get(gallery.Generate[float64]("elasticity:3"))(t)
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Host { // the others have the host's types too
			return
		}
		a, q := sparse.CSR[float64](problem.A), target.Open(t)
		for _, typeName := range mat.Types[float64](q) {
			if target == conform.Emulated && typeName != mat.TypeCSRCuSPARSE {
				continue
			}
			for _, flags := range []string{"lu", "cholesky -pc_factor_mat_ordering_type rcm", "qr", "lu -pc_factor_precision single", "lu -ksp_type gmres"} {
				d := newDirect(t, q, target, a, "-ksp_type preonly -mat_type "+typeName+" -pc_type "+flags)
				for range 3 { // later solves replay what the first has recorded
					x, result, err := d.solve(t, problem.B...)
					if residual := conform.RelativeResidual(a, x, problem.B); err != nil || !(residual <= 1e-11) {
						t.Errorf("%s, %s: %v, %+v; the residual is %g", typeName, flags, result, err, residual)
					}
				}
			}
		}
	})
}

// A recorded solve must follow the factors from Cholesky to LDL, and refuse those that have failed.
func TestRecordedSparseSolves(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		d := newDirect(t, q, target, conform.FromDense([]float64{3, 1}, []float64{1, 3}), "-ksp_type preonly -pc_type cholesky -mat_type "+sparseType(target))
		diagonal := 3.0
		for _, shift := range []float64{0, 1, 1, -5, 0.5, 3} {
			diagonal += shift
			conform.Must(t, d.A.Shift(shift))
			x, _, err := d.solve(t, diagonal+2, 1+2*diagonal)
			conform.Must(t, err)
			conform.Near(t, "x", x, []complex128{1, 2}, 20)
		}

		F := conform.Get(d.A.Factor(mat.LU))(t)
		x, b := d.A.NewVecs()
		program := q.Record(func() { conform.Must(t, F.Solve(x, b)) })
		defer program.Close()
		conform.Must(t, d.A.Shift(1-diagonal))
		conform.Fails(t, F.Refactor(d.A), mat.ErrSingular)
		program.Run()
		conform.Fails(t, q.Err(), mat.ErrNotFactored)
		conform.Must(t, q.Recover())
	})
}

func sparseType(target conform.Target) string { return target.Pick(mat.TypeCSR, mat.TypeCSRCuSPARSE) }

func TestOtherPackagesNames(t *testing.T) {
	q := conform.Host.Open(t)
	for flags, cusolver := range map[string]bool{
		"-pc_factor_mat_solver_package mumps -pc_factor_shift_type nonzero -pc_factor_shift_amount 1e-9": false,
		"-pc_factor_mat_solver_package cusolver":                                                         true,
		"-pc_factor_mat_solver_package cusolver -pc_factor_mat_solver_type tandem":                       false,
	} {
		var warnings strings.Builder
		db := conform.Get(options.ParseString("-pc_type lu " + flags))(t)
		db.SetLogger(slog.New(slog.NewTextHandler(&warnings, nil)))
		config := conform.Get(pc.Configure[float64](q, db, ""))(t)
		if err := db.CheckAll(); err != nil || config.Factor.CuSOLVER != cusolver || !strings.Contains(warnings.String(), "solver_package") {
			t.Errorf("%s: %v, %+v, with the warnings %q", flags, err, config.Factor, warnings.String())
		}
	}
}

func TestSparseFactorsFollowTheMatrix(t *testing.T) {
	d := newDirect(t, conform.Host.Open(t), conform.Host, conform.FromDense([]float64{3, 1}, []float64{1, 3}), "-mat_type csr -ksp_type preonly -pc_type cholesky -pc_factor_mat_solver_type cholmod")
	diagonal := 3.0
	for _, c := range []struct {
		shift          float64
		typeName, view string
	}{{0, "csr", "sparse Cholesky"}, {-3, "csr", "sparse LDL"}, {4, "seqdense", "dense Cholesky"}, {1, "csc", "sparse Cholesky"}} {
		diagonal += c.shift
		conform.Must(t, errors.Join(d.A.Shift(c.shift), d.A.Convert(mat.Config{Type: c.typeName})))
		x, result, err := d.solve(t, diagonal+2, 1+2*diagonal)
		if view := d.PC().String(); err != nil || !strings.Contains(view, c.view) {
			t.Errorf("%s: %v, %+v; want %s", view, result, err, c.view)
		}
		conform.Near(t, "x", x, []complex128{1, 2}, 20)
	}
}

func TestSparseFactorsInPhases(t *testing.T) { conform.Each(t, testSparseFactorsInPhases) }

func testSparseFactorsInPhases(t *testing.T, target conform.Target) {
	type row = []complex128
	q, csr, dense := target.Open(t), sparseType(target), target.Pick(mat.TypeDense, mat.TypeDenseCUDA)
	build := func(typeName string, rows ...row) *mat.Mat[complex128] {
		return newDirect(t, q, conform.Host, conform.FromDense(rows...), "-mat_type "+typeName).A
	}
	A, X := build(csr, row{0, 2i}, row{4, 1}), build(dense, row{1, 1}, row{1, 1})
	F := conform.Get(A.Analyse(mat.LU, mat.FactorConfig{}))(t)
	conform.Fails(t, F.Inverse(X), mat.ErrNotFactored)
	conform.Must(t, F.Refactor(A))
	expect := func(what string, want ...complex128) {
		t.Helper()
		conform.Must(t, X.ReadDense(func(x mat.Dense[complex128]) { conform.Near(t, what, x.Values, want, 4) }))
	}
	conform.Must(t, F.Inverse(X))
	expect("A⁻¹", 0.125i, -0.5i, 0.25, 0)
	conform.Must(t, F.Inverse(X.H()))
	expect("A⁻ᴴ", -0.125i, 0.25, 0.5i, 0)
	conform.Must(t, F.SolveBlockAdjoint(X, build(dense, row{0, 2i}, row{4, 1}).H()))
	expect("A⁻ᴴAᴴ", 1, 0, 0, 1)
	if _, sign, err := F.LogDet(); err != nil || sign != -1i {
		t.Errorf("the determinant's phase is %v, %v", sign, err)
	}
	_, err := A.FactorWith(mat.LU, mat.FactorConfig{Ordering: "best"})
	conform.Fails(t, err, mat.ErrUnknownType, "amd")
	_, err = A.Analyse(mat.LU, mat.FactorConfig{MaxBytes: 10})
	conform.Fails(t, err, mat.ErrTooLarge, "need")
	conform.Fails(t, F.Refactor(build(csr, row{1, 0}, row{1, 0})), mat.ErrSingularPattern, "row 1")
	conform.Fails(t, F.Refactor(build(csr, row{1, 0, 0}, row{0, 1, 1}, row{0, 1, 1})), mat.ErrSingular, "column", "its values")
	conform.Must(t, q.Err())
}

func TestSparseFactorsOnTheCorpus(t *testing.T) { conform.Each(t, testSparseFactorsOnTheCorpus) }

func testSparseFactorsOnTheCorpus(t *testing.T, target conform.Target) {
	if target == conform.Shadow {
		t.Skip("it runs the host's factors")
	}
	index := conform.Get(os.ReadFile(conform.Corpus(t, "matrices/index.tsv")))(t)
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		name, field, symmetry, class := fields[0], fields[4], fields[5], fields[6]
		if rows, _ := strconv.Atoi(fields[1]); class == "rhs" || target == conform.Emulated && rows > 1200 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			path, symmetric := conform.Corpus(t, "matrices/"+name), symmetry != "general" || class == "spd"
			switch {
			case class == "rect":
				checkLeastSquares(t, target, path)
			case field == "complex":
				checkSquare[complex128](t, target, path, symmetric, false)
			default:
				checkSquare[float64](t, target, path, symmetric, class == "singular")
			}
		})
	}
}

func checkSquare[T vec.Number](t *testing.T, target conform.Target, path string, symmetric, singular bool) {
	q, a := target.Open(t), sparse.CSR[T](conform.Get(matio.ReadMatrix[T](path))(t))
	b := make([]T, a.Rows)
	for i, v := range conform.Multiply(a, conform.Random[T](conform.Rand(1), a.Cols)) {
		b[i] = num.Narrow[T](v)
	}
	if singular {
		b = conform.Random[T](conform.Rand(2), a.Rows)
	}
	settings := []string{"lu", "lu -pc_factor_precision single"}
	if symmetric {
		settings = append(settings, "cholesky", "cholesky -pc_factor_precision single")
	}
	for _, flags := range settings {
		d := newDirect(t, q, target, a, "-mat_type "+sparseType(target)+" -ksp_type preonly -pc_type "+flags)
		x, result, err := d.solve(t, b...)
		residual := conform.RelativeResidual(a, x, b)
		t.Logf("%s: %.1e, %v", flags, residual, d.PC())
		failed := errors.Is(err, mat.ErrSingular) || errors.Is(err, ksp.ErrNotConverged) // rounding may hide a zero pivot
		if singular && !failed || !singular && (err != nil || !(residual <= 1e-12)) {
			t.Errorf("%s: %v, %+v; the residual is %g", flags, result, err, residual)
		}
	}
}

func checkLeastSquares(t *testing.T, target conform.Target, path string) {
	q, a := target.Open(t), conform.Get(matio.ReadMatrix[float64](path))(t)
	var solutions [][]float64
	for _, typeName := range []string{sparseType(target), mat.TypeDense} {
		A := conform.Get(mat.FromCSRWith(q, mat.CSR[float64](sparse.CSR[float64](a).Clone()), mat.Config{Type: typeName}))(t)
		x, b := A.NewVecs()
		conform.Must(t, b.SetValues(conform.Random[float64](conform.Rand(1), a.Rows)))
		conform.Must(t, conform.Get(A.Factor(mat.QR))(t).Solve(x, b))
		solutions = append(solutions, conform.Get(x.Values())(t))
	}
	conform.Near(t, "x", solutions[0], conform.Widen(solutions[1]), 1e6)
}
