package pc_test

import (
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

func TestSweeps(t *testing.T) {
	conform.EachType(t, testSweeps[float32], testSweeps[float64], testSweeps[complex64], testSweeps[complex128])
}

func testSweeps[T vec.Number](t *testing.T, target conform.Target) {
	// Each row needs the one before, so its colour is its index modulo the cycle.
	const n, colours, omega = 21, 16, 1.25
	q, r := target.Open(t), conform.Rand(4)
	a := gridOf(conform.FromRows[T](r, n, n, func(i int) []int { return []int{i - 3, i - 1, i + 1, i + 5} }))
	var order []int
	for k := range n {
		a[k][k], order = 4+complex(float64(k), 0)/8, append(order, k)
	}
	if target != conform.Host {
		slices.SortStableFunc(order, func(i, j int) int { return i%colours - j%colours })
	}
	for flags, directions := range map[string]string{"": "fb", "-pc_sor_forward": "f", "-pc_sor_local_backward -pc_sor_its 2": "bb", "-pc_sor_its 2": "fbfb"} {
		want := newGrid(n, func(int, int) complex128 { return 0 })
		for _, direction := range directions {
			for k, i := range order {
				if direction == 'b' {
					i = order[n-1-k]
				}
				product := a.times(want)
				for j, b := range identityGrid(n)[i] {
					want[i][j] += omega * (b - product[i][j]) / a[i][i]
				}
			}
		}
		agree[T](t, flags, build[T](t, q, target, a, "-pc_type sor -pc_sor_omega 1.25 "+flags).checked(t), want, nil)
	}
	conform.Fails(t, declare(t, q, target, sparseOf[T](grid{{1, 1, 0}, {1, 0, 1}, {0, 1, 1}}), "-pc_type sor").SetUp(), pc.ErrZeroDiagonal, "(1, 1)")
	conform.Fails(t, declare(t, q, target, sparseOf[T](a), "-pc_type sor -pc_sor_omega 2").SetUp(), options.ErrValue, "ω = 2")
}
