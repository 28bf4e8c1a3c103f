package gallery

import (
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
)

// A Field is a [mat.Field] as plain arrays, whose rows run from First up to End.
type Field[T num.Number] struct {
	Name       string
	First, End int
	Fields     []Field[T]
	Schur      *mat.CSR[T]
}

// SetFields gives a problem's fields to its matrix. release closes what they hold.
func SetFields[T num.Number](A *mat.Mat[T], fields []Field[T]) (release func(), err error) {
	var made []*mat.Mat[T]
	release = func() {
		for _, S := range made {
			_ = S.Close() // only wrapped arrays can fail to close
		}
	}
	config := mat.Config{Type: mat.CSRType(A.Side())}
	var convert func(fields []Field[T]) []mat.Field[T]
	convert = func(fields []Field[T]) (converted []mat.Field[T]) {
		for _, f := range fields {
			field := mat.Field[T]{Name: f.Name, Rows: make([]int, f.End-f.First), Fields: convert(f.Fields)}
			for k := range field.Rows {
				field.Rows[k] = f.First + k
			}
			if f.Schur != nil && err == nil {
				s := *f.Schur
				s.RowStart, s.ColIndex, s.Values = slices.Clone(s.RowStart), slices.Clone(s.ColIndex), slices.Clone(s.Values)
				if field.Schur, err = mat.FromCSRWith(A.Queue(), s, config); err == nil {
					made = append(made, field.Schur)
				}
			}
			converted = append(converted, field)
		}
		return converted
	}
	converted := convert(fields)
	if err != nil {
		release()
		return nil, err
	}
	A.SetFields(converted...)
	return release, nil
}
