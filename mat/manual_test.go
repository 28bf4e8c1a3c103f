package mat_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

//go:generate go test -run TestManualListsWhatEachTypeDoes -update

var update = flag.Bool("update", false, "rewrite the table in docs/matrices.md")

type matrix = *mat.Mat[float64]

func failure[V any](_ V, err error) error { return err }

// A probe tries a row of the manual's table on a 3 × 3 matrix with a full diagonal.
type probe struct {
	calls string
	try   func(A matrix, x, y *vec.Vec[float64]) error
}

func probes() []probe {
	type V = *vec.Vec[float64]
	return []probe{
		{"`Apply`, `ApplyAdd`, `ApplyScaled`, `Residual`", func(A matrix, x, y V) error { A.Apply(y, x); return nil }},
		{"the same on `T()` and `H()`", func(A matrix, x, y V) error { A.T().Apply(y, x); return nil }},
		{"`ApplyBlock`", func(A matrix, _, _ V) error {
			X, err := A.As(formNamed("dense").on(A.Side()))
			Y, _ := X.Like()
			return errors.Join(err, A.ApplyBlock(Y, X))
		}},
		{"`Zero`, `Scale`, `Shift`, `ScaleShift`", func(A matrix, _, _ V) error { return A.ScaleShift(2, 1) }},
		{"`DiagonalScale`", func(A matrix, x, y V) error { return A.DiagonalScale(x, y) }},
		{"`Copy`, `AXPY`, `AYPX`", func(A matrix, _, _ V) error { return A.AXPY(2, A.T()) }},
		{"`ZeroRows`, `ZeroRowsColumns`", func(A matrix, x, y V) error { return A.ZeroRowsColumns([]int{1}, 1, x, y) }},
		{"`Diagonal`", func(A matrix, x, _ V) error { return A.Diagonal(x) }},
		{"`Norm`, `IsSymmetric`, `IsHermitian`", func(A matrix, _, _ V) error { return errors.Join(failure(A.Norm(mat.One)), failure(A.IsSymmetric(0))) }},
		{"`Duplicate`, `Like`, `Transposed`", func(A matrix, _, _ V) error { return errors.Join(failure(A.Like()), failure(A.Transposed())) }},
		{"`Submatrix`", func(A matrix, _, _ V) error { return failure(A.Submatrix([]int{0}, []int{1})) }},
		{"`As`, `Convert`", func(A matrix, _, _ V) error { return A.Convert(formNamed("csc").on(A.Side())) }},
		{"`Lower`, `Upper`", func(A matrix, _, _ V) error { return failure(A.Lower()) }},
		{"`NewRefill`", func(A matrix, _, _ V) error { return failure(A.NewRefill([]int{0}, []int{2})) }},
		{"`NewProduct`, `NewPtAP`", func(A matrix, _, _ V) error { return failure(mat.NewPtAP(A, A)) }},
		{"`BindToCPU`, `FixPattern`", func(A matrix, _, _ V) error { return errors.Join(A.BindToCPU(true), A.BindToCPU(false)) }},
		{"`Arrays`", func(A matrix, _, _ V) error { return failure(A.Arrays()) }},
		{"`Mul` into it, `Block`, `Column`", func(A matrix, _, _ V) error { return failure(A.Block(0, 0, 1, 1)) }},
		{"[`SolveTriangular`](triangular.md)", func(A matrix, x, y V) error { return A.SolveTriangular(x, y, mat.Lower) }},
		{"`Factor`", func(A matrix, _, _ V) error { return failure(A.Factor(mat.LU)) }},
	}
}

// The queue is strict, so an operation that would fall back to the host says so.
func TestManualListsWhatEachTypeDoes(t *testing.T) {
	q := conform.Shadow.Open(t)
	types := mat.Types[float64](q)[1:] // all but auto
	table := fmt.Sprintf("| | `%s` |\n|%s\n", strings.Join(types, "` | `"), strings.Repeat(" --- |", len(types)+1))
	for _, p := range probes() {
		table += "| " + p.calls
		for _, name := range types {
			A := newMat(t, q, small(), mat.Config{Type: name})
			x, y := A.NewVecs()
			cell := map[device.Side]string{device.CPU: "host", device.GPU: "GPU"}[A.Side()]
			if err := errors.Join(p.try(A, x, y), q.Wait()); errors.Is(err, mat.ErrUnsupported) {
				cell = "–"
			} else if errors.Is(err, device.ErrFallback) {
				cell = "fallback"
			} else {
				conform.Must(t, err)
			}
			table += " | " + cell
		}
		table += " |\n"
	}

	const path = "../docs/matrices.md"
	page, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("the test binary is away from the manual")
	}
	fresh := regexp.MustCompile(`(?s)<!-- generated -->.*<!-- end -->`).ReplaceAllLiteralString(string(page), "<!-- generated -->\n"+table+"<!-- end -->")
	if conform.Must(t, err); *update {
		conform.Must(t, os.WriteFile(path, []byte(fresh), 0o644))
	} else if fresh != string(page) || !strings.Contains(fresh, table) {
		t.Errorf("%s is out of date: run go generate ./mat", path)
	}
}
