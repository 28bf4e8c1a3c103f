package gallery

import (
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

func TestSharesAreRowsOfTheWhole(t *testing.T) {
	conform.OnThreads(t, 5, false, func(t *testing.T, c comm.Comm) {
		for _, kind := range Kinds() {
			for _, spec := range []string{kind + ":1", kind + ":7"} {
				p, whole := conform.Get(GenerateOn[float64](c, spec))(t), conform.Get(Generate[float64](spec))(t)
				_, err := sparse.Validate(nil, sparse.CSR[float64](p.A))
				conform.Must(t, err)
				for k := range p.A.ColIndex {
					p.A.ColIndex[k] += int32(p.First)
				}
				want := conform.OwnRows(p.Layout, sparse.CSR[float64](whole.A))
				if !slices.Equal(p.A.RowStart, want.RowStart) || !slices.Equal(p.A.ColIndex, want.ColIndex) || !slices.Equal(p.A.Values, want.Values) ||
					!slices.Equal(p.B, conform.Own(p.Layout, whole.B)) || kind == "elasticity" && !slices.Equal(p.Coordinates, conform.Own(p.Layout, whole.Coordinates)) {
					t.Errorf("%s differs", spec)
				}
			}
		}
	})
}
