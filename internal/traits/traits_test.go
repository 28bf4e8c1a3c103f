package traits_test

import (
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/traits"
)

func TestOf(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		q := target.Open(t)
		for want, rows := range map[traits.Traits][][]complex128{
			{Positive: true, Scale: 0.125, Contrast: 16, Bandwidth: 1, Dominant: 1, Diffusive: 0.5}:                                            {{2, 1i}, {-1i, 32}},
			{Positive: true, Scale: 0.5, Contrast: 1, Bandwidth: 1, Skew: 1, Dominant: 1}:                                                      {{2, 1i}, {1i, 2}},
			{Negative: true, Zero: true, Scale: -0x1p-900, Contrast: 1, Dominant: 0.5, Diffusive: 0.5}:                                         {{-0x1p900, 0}, {0, 0}},
			{Zero: true, Scale: 1, Contrast: 1, Bandwidth: 1}:                                                                                  {{0, 1}, {1, 0}},
			{Positive: true, Negative: true, Scale: 1, Contrast: 1, Bandwidth: 2, Skew: 1, Dominant: 2.0 / 3, Diffusive: 1, Balanced: 1.0 / 3}: {{1, 0, -1}, {0, -1, 0}, {0, 0, 1}},
		} {
			if got := conform.Get(traits.Across(comm.Self(), csr.Adopt(q, conform.FromDense(rows...), target.Side()), 0))(t); got != want {
				t.Errorf("%v: got %+v, want %+v", rows, got, want)
			}
		}
	})
}
