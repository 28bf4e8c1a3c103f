package gallery

import (
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A Field is a [mat.Field] as plain arrays, whose local rows run from First up to End. Schur has
// entries only among those.
type Field[T num.Number] struct {
	Name       string
	First, End int
	Fields     []Field[T]
	Schur      *mat.CSR[T]
}

// SetFields gives a problem's fields to its matrix. It is collective. release closes what they hold.
func SetFields[T num.Number](A *mat.Mat[T], fields []Field[T]) (release func(), err error) {
	var made []*mat.Mat[T]
	release = func() {
		for _, S := range made {
			_ = S.Close() // only wrapped arrays can fail to close
		}
	}
	var convert func(fields []Field[T]) []mat.Field[T]
	convert = func(fields []Field[T]) (converted []mat.Field[T]) {
		for _, f := range fields {
			field := mat.Field[T]{Name: f.Name, Rows: make([]int, f.End-f.First), Fields: convert(f.Fields)}
			for k := range field.Rows {
				field.Rows[k] = f.First + k
			}
			if f.Schur != nil && err == nil {
				if field.Schur, err = blockDiagonal(A, *f.Schur); err == nil {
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

// blockDiagonal returns the matrix, beside A, of which each process has a copy of its own block.
func blockDiagonal[T num.Number](A *mat.Mat[T], own mat.CSR[T]) (*mat.Mat[T], error) {
	rows, _ := A.Layouts()
	layout, err := vec.NewLayout(rows.Comm(), own.Rows)
	if err != nil {
		return nil, err
	}
	first, _ := layout.Range()
	return mat.FromRows(A.Queue(), layout, layout, own.Clone(), first, mat.Config{Type: mat.CSRType(A.Side())})
}
