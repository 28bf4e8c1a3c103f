package matio

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
)

// FormatFor returns the format that writing to path would use, so that a program can refuse a bad
// name before its work. The extension must be .mtx, .mtx.gz or .petsc, in any letter case.
func FormatFor(path string) (Format, error) {
	switch {
	case hasExtension(path, ".mtx"), hasExtension(path, ".mtx.gz"):
		return MatrixMarket, nil
	case hasExtension(path, ".petsc"):
		return PETSc, nil
	}
	return "", withPath(refuse(ErrUnsupported, 0, "the name of an output must end in .mtx, .mtx.gz or .petsc"), path)
}

func hasExtension(path, extension string) bool {
	return strings.HasSuffix(strings.ToLower(path), extension)
}

// WriteSystem writes a matrix and its vectors. It returns ErrLossy, and writes nothing, if the format
// cannot hold them: Matrix Market holds none, and PETSc binary no X0 without a B. It panics if a
// vector does not fit the matrix.
func WriteSystem[T num.Number](path string, system System[T]) error {
	a, b, x0 := sparse.CSR[T](system.A), system.B, system.X0
	if b != nil && len(b) != a.Rows || x0 != nil && len(x0) != a.Cols {
		panic(fmt.Sprintf("matio: WriteSystem with a %d × %d matrix, len(B) = %d and len(X0) = %d", a.Rows, a.Cols, len(b), len(x0)))
	}
	format, err := FormatFor(path)
	switch {
	case err != nil:
		return err
	case format == MatrixMarket && (b != nil || x0 != nil):
		return withPath(refuse(ErrLossy, 0, "a Matrix Market file holds no vectors beside its matrix: use .petsc, or a file for each"), path)
	case b == nil && x0 != nil:
		return withPath(refuse(ErrLossy, 0, "an initial guess without a right-hand side would be read as one"), path)
	}
	pool := par.New(0)
	defer pool.Close()
	canonical, err := sparse.Validate(pool, a)
	if err != nil {
		return withPath(refuse(ErrMalformed, 0, "not written: %v", err), path)
	}
	if !canonical { // PETSc trusts the order of the columns
		a = a.Clone()
		a = sparse.Canonicalize(pool, a)
	}
	if format == MatrixMarket {
		return writeFile(pool, path, marketMatrix(a))
	}
	sections := petscMatrix(a)
	for _, v := range [][]T{b, x0} {
		if v != nil {
			sections = append(sections, petscVector(len(v), v)...)
		}
	}
	return writeFile(pool, path, sections)
}

// WriteMatrix writes every stored entry of a, zeros too, with rows sorted and duplicates summed.
func WriteMatrix[T num.Number](path string, a mat.CSR[T]) error {
	return WriteSystem(path, System[T]{A: a})
}

// WriteVector writes v.
func WriteVector[T num.Number](path string, v []T) error {
	return WriteVectorOn(comm.Self(), path, v)
}

// A section is a part of a file whose items can be encoded in any order.
type section struct {
	items  int
	encode func(dst []byte, lo, hi int) []byte
}

func writeFile(pool *par.Pool, path string, sections []section) error {
	err := replaceFile(path, func(w io.Writer) error { return writeSections(pool, w, sections, hasExtension(path, ".gz")) })
	return errors.Wrapf(err, "writing %s", path)
}

// writeSections encodes a piece for each worker at a time. Compressed, each piece is a gzip member
// of its own.
func writeSections(pool *par.Pool, w io.Writer, sections []section, compress bool) error {
	const itemsPerPiece = 1 << 15
	pieces := make([]piece, pool.Workers())
	for _, s := range sections {
		for first := 0; first < s.items; first += len(pieces) * itemsPerPiece {
			batch := pieces[:min(len(pieces), (s.items-first+itemsPerPiece-1)/itemsPerPiece)]
			pool.For(len(batch), func(_, k int) {
				lo := first + k*itemsPerPiece
				if batch[k].data = s.encode(batch[k].data[:0], lo, min(s.items, lo+itemsPerPiece)); compress {
					batch[k].compress()
				}
			})
			for k := range batch {
				if _, err := w.Write(batch[k].data); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

type piece struct {
	data       []byte
	compressed bytes.Buffer
	compressor *gzip.Writer
}

// compress cannot fail: the level is valid, and the destination is memory.
func (p *piece) compress() {
	if p.compressor == nil {
		p.compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	p.compressed.Reset()
	p.compressor.Reset(&p.compressed)
	_, _ = p.compressor.Write(p.data)
	_ = p.compressor.Close()
	p.data = append(p.data[:0], p.compressed.Bytes()...)
}
