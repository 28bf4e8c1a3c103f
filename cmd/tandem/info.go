package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
)

const infoHelp = `usage: tandem info [-f FILE | -problem KIND:N] [options]

Describes a matrix: its size, symmetry, diagonal, dominance and bandwidth, and the solver that auto
would try first. Then it draws the pattern.

examples:
  tandem info -f A.mtx
  tandem info -problem stokes:12
  tandem info -f A.rua -ksp_type gmres    # the preconditioner that auto would give that method

`

func infoUsage() usage {
	return usage{help: infoHelp, declare: func(*request) {}, run: [...]work{infoAs[float32], infoAs[float64], infoAs[complex64], infoAs[complex128]}}
}

func infoAs[T num.Number](ctx context.Context, q *device.Queue, r request) (func() error, error) {
	if q.Comm().Size() > 1 {
		return nil, fault.Errorf("info takes the whole matrix: run it without a launcher")
	}
	j, err := newJob[T](ctx, q, r)
	if err != nil {
		return nil, err
	}
	r.progress.begin("looking at " + j.name)
	var text strings.Builder
	table, picture := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), drawPattern(j.A)
	fmt.Fprintf(table, "matrix\t%s: %d × %d, %d nonzeros, %s\n", j.name, j.A.Rows, j.A.Cols, j.nonzeros, num.KindOf[T]())
	fmt.Fprint(table, surveyRows(j.A))
	if err := j.withMatrix(j.A, func(A *mat.Mat[T]) error {
		if err := A.CheckFinite(); err != nil {
			fmt.Fprintf(table, "solver\tnone: %v\n", err)
			return q.Err()
		}
		symmetry, symmetryErr := symmetryOf(A)
		solver, err := ksp.NewWith(A, j.method)
		if err = cmp.Or(symmetryErr, err); err != nil {
			return err
		}
		defer solver.Close()
		choice, err := solver.Choice()
		first := report{Choice: choice, KSPType: solver.Type(), PCType: solver.PC().Type()}
		fmt.Fprintf(table, "symmetry\t%s\nsolver\t%s -mat_type %s\n", symmetry, first.solver(), A.Type())
		return err
	}); err != nil {
		return nil, err
	}
	err = table.Flush()
	return func() error {
		_, err := fmt.Fprint(r.stdout, text.String(), "\n", picture)
		return err
	}, err
}

func symmetryOf[T num.Number](A *mat.Mat[T]) (string, error) {
	kind := num.KindOf[T]()
	for _, test := range []struct {
		name  string
		holds func(tolerance float64) (bool, error)
	}{{map[bool]string{true: "Hermitian", false: "symmetric"}[kind.IsComplex()], A.IsHermitian}, {"complex symmetric", A.IsSymmetric}} {
		for k, tolerance := range []float64{0, 1e4 * kind.Epsilon()} {
			if holds, err := test.holds(tolerance); holds || err != nil {
				return test.name + []string{"", " up to rounding"}[k], err
			}
		}
	}
	return "none", nil
}

// surveyRows returns the lines of the table that one pass over the entries gives.
func surveyRows[T num.Number](a mat.CSR[T]) string {
	var positive, negative, strictly, weakly, below, above, longest int
	shortest, order := math.MaxInt, min(a.Rows, a.Cols)
	for i := range a.Rows {
		var diagonal T
		var others float64
		lo, hi := int(a.RowStart[i]), int(a.RowStart[i+1])
		for k := lo; k < hi; k++ {
			j := int(a.ColIndex[k])
			if below, above = max(below, i-j), max(above, j-i); j == i {
				diagonal = a.Values[k]
			} else {
				others += num.Abs(a.Values[k])
			}
		}
		shortest, longest = min(shortest, hi-lo), max(longest, hi-lo)
		switch {
		case diagonal == 0:
			continue
		case num.Real(diagonal) < 0:
			negative++
		default:
			positive++
		}
		if excess, rounding := num.Abs(diagonal)-others, float64(hi-lo)*num.KindOf[T]().Epsilon()*others; excess > rounding {
			strictly++
		} else if excess >= -rounding {
			weakly++
		}
	}
	return fmt.Sprintf("entries in a row\t%d to %d, %.1f on average\nbandwidth\t%d below the diagonal, %d above\n", min(shortest, longest), longest, float64(len(a.Values))/float64(max(1, a.Rows)), below, above) +
		fmt.Sprintf("diagonal\t%d positive, %d negative, %d zero\n", positive, negative, order-positive-negative) +
		fmt.Sprintf("dominance\t%d rows strictly, %d weakly, %d not\n", strictly, weakly, a.Rows-strictly-weakly)
}

// drawPattern returns a framed picture in Braille characters, whose dots are about as wide as they are high.
func drawPattern[T num.Number](a mat.CSR[T]) string {
	const dots, blank = 96, '⠀'
	scale := max(1, float64(max(a.Rows, a.Cols))/dots)
	cells := func(n, dotsEach int) int { return int(float64(max(0, n-1))/scale)/dotsEach + 1 }
	lines, width := make([][]rune, cells(a.Rows, 4)), cells(a.Cols, 2)
	for y := range lines {
		lines[y] = []rune(strings.Repeat(string(blank), width))
	}
	bits := [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}
	for i := range a.Rows {
		y := int(float64(i) / scale)
		for _, j := range a.ColIndex[a.RowStart[i]:a.RowStart[i+1]] {
			x := int(float64(j) / scale)
			lines[y/4][x/2] |= bits[y%4][x%2]
		}
	}
	picture, rule := "", strings.Repeat("─", width)
	for _, line := range lines {
		picture += "│" + strings.ReplaceAll(string(line), string(blank), " ") + "│\n"
	}
	return "┌" + rule + "┐\n" + picture + "└" + rule + "┘\n"
}
