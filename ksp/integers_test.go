package ksp_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	gonum "gonum.org/v1/gonum/mat"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/ksp"
)

// Small integers make exact zeros, so these meet every division that can fail, whether or not the
// method suits the matrix.
func TestEveryMethodTellsTheTruthOnAnyMatrix(t *testing.T) {
	t.Parallel()
	q, r, trials := conform.Host.Open(t), conform.Rand(3), 300
	if testing.Short() {
		trials = 30
	}
	for trial := range trials {
		n := 2 + r.IntN(4)
		rows, b := make([]row, n), make(row, n)
		for i := range rows {
			rows[i], b[i] = make(row, n), float64(r.IntN(3)-1)
			for j := range rows[i] {
				if rows[i][j] = float64(r.IntN(4) - 1); trial%3 != 0 && j < i {
					rows[i][j] = rows[j][i] * float64(3-2*(trial%3)) // symmetric, or skew off the diagonal
				}
			}
		}
		a := conform.FromDense(rows...)
		b[0] = 1
		singular := math.Abs(gonum.Det(gonum.NewDense(n, n, slices.Concat(rows...)))) < 0.5 // then a method may overflow along the null space
		for _, m := range methods() {
			flags := fmt.Sprintf("-ksp_max_it 100 -ksp_type %s -pc_type %s", m.name, []string{"none", "jacobi"}[trial%2])
			s := newSystem(t, q, conform.Host, a, b, flags)
			result, err := s.solve()
			x := s.solution()
			residual := exactResidual(a, x, b)
			if m.needs == anyShape {
				residual = length(adjointTimes(a, s.residual())) / max(1, length(adjointTimes(a, conform.Widen(b))))
			}
			switch {
			case slices.ContainsFunc(x, func(v float64) bool { return !num.IsFinite(v) }), result.Reason == ksp.NotFinite && !singular,
				err == nil && residual > 1.01e-8, err != nil && (m.needs == anyShape || !errors.Is(err, ksp.ErrNotConverged)):
				t.Errorf("%s on %v, b = %v: %v (%v), with x = %v and a residual of %g", flags, rows, b, result, err, x, residual)
			}
			conform.Must(t, errors.Join(s.solver.Close(), s.A.Close()))
		}
	}
}
