package matio

import (
	"cmp"
	"io"

	"github.com/pkg/errors"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/wire"
	"github.com/tandem-linalg/tandem/vec"
)

// A Part is one process's rows of a system, for [mat.FromRows]. A's columns are those of the whole matrix.
type Part[T num.Number] struct {
	System[T]
	Rows, Cols vec.Layout
}

// ReadSystemOn is [ReadSystem] for this process's even share of the rows, in whole nodes of that size. It is
// collective. Of a PETSc file it reads the row lengths and those rows. Text has no index, so it goes through all of that.
func ReadSystemOn[T num.Number](c comm.Comm, path string, nodeSize int) (p Part[T], err error) {
	err = c.Group().Scope(func() error {
		p.System, err = withSource(path, func(src *source) (System[T], error) {
			return readSystem[T](src, func(n int) (lo, hi int) { return vec.EvenLayout(c, n, nodeSize).Range() }, true)
		})
		if err == nil {
			p.Cols = vec.EvenLayout(c, p.A.Cols, nodeSize)
			p.Rows, err = vec.NewLayout(c, p.A.Rows)
		}
		return err
	})
	return p, err
}

// ReadVectorOn is [ReadVector] for this process's elements of a vector with that layout. It is collective.
func ReadVectorOn[T num.Number](layout vec.Layout, path string) (v []T, err error) {
	lo, hi := layout.Range()
	err = layout.Comm().Group().Scope(func() error {
		v, err = withSource(path, func(src *source) ([]T, error) {
			v, n, err := readVector[T](src, func(n int) (int, int) { return min(lo, n), min(hi, n) })
			if err == nil && n != layout.Global() {
				return nil, refuse(ErrShape, 0, "the vector has %d elements", n)
			}
			return v, err
		})
		return err
	})
	return v, err
}

// WriteVectorOn writes one file with the elements of all processes, in the order of their ranks. It is collective.
// The first process writes, and holds the elements of one other at a time.
func WriteVectorOn[T num.Number](c comm.Comm, path string, own []T) error {
	return c.Group().Scope(func() error {
		n := len(own)
		format, err := FormatFor(path)
		if err := cmp.Or(err, c.Group().Sum(&n)); err != nil {
			return err
		}
		if err := checkSize(int64(n), 1, int64(n), 0); err != nil {
			return withPath(err, path)
		}
		if c.Rank() != 0 {
			return passToFirst(c, own, nil)
		}
		pool, encode := par.New(0), petscVector[T]
		defer pool.Close()
		if format == MatrixMarket {
			encode = marketVector[T]
		}
		return errors.Wrapf(replaceFile(path, func(w io.Writer) error {
			write := func(sections []section) error { return writeSections(pool, w, sections, hasExtension(path, ".gz")) }
			if err := write(encode(n, own)); err != nil {
				return err
			}
			return passToFirst(c, nil, func(v []T) error { return write(encode(n, v)[1:]) })
		}), "writing %s", path)
	})
}

// passToFirst has the first process take the elements of each other in turn.
func passToFirst[T num.Number](c comm.Comm, own []T, take func([]T) error) error {
	for rank := 1; rank < c.Size(); rank++ {
		to := map[int][]T{}
		if rank == c.Rank() {
			to[0] = own
		}
		parcels, err := wire.Deliver(c.Group(), to)
		if err == nil && len(parcels) > 0 {
			err = take(parcels[0].Elements)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
