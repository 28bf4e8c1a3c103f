package matio

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/pkg/errors"
)

// A source is the content of a file, decompressed.
type source struct {
	*bufio.Reader
	format Format
	whole  *io.SectionReader // nil if the content can only be streamed
}

// withSource opens path for the duration of use.
func withSource[R any](path string, use func(*source) (R, error)) (result R, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, errors.WithStack(err)
	}
	defer file.Close()
	var whole *io.SectionReader
	if status, err := file.Stat(); err == nil && status.Mode().IsRegular() {
		whole = io.NewSectionReader(file, 0, status.Size())
	}
	src, err := newSource(file, whole)
	if err == nil {
		result, err = use(src)
	}
	return result, withPath(err, path)
}

func newSource(stream io.Reader, whole *io.SectionReader) (*source, error) {
	src := &source{Reader: bufio.NewReader(stream), whole: whole}
	magic, err := src.Peek(harwellHeaderBytes)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, failure := gzip.NewReader(src.Reader)
		if failure != nil {
			return nil, readFailure(failure, 0)
		}
		src = &source{Reader: bufio.NewReader(plain)}
		magic, err = src.Peek(harwellHeaderBytes)
	case bytes.HasPrefix(magic, []byte("BZh")):
		src = &source{Reader: bufio.NewReader(bzip2.NewReader(src.Reader))}
		magic, err = src.Peek(harwellHeaderBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, readFailure(err, 0)
	}
	src.format = MatrixMarket
	if petscIndexSize(magic) != 0 {
		src.format = PETSc
	} else if harwellPattern.Match(magic) {
		src.format = HarwellBoeing
	}
	return src, nil
}

// randomAccess returns the whole content, from memory if it is compressed or comes through a pipe.
func (s *source) randomAccess() (*io.SectionReader, error) {
	if s.whole != nil {
		return s.whole, nil
	}
	content, err := io.ReadAll(s)
	if err != nil {
		return nil, readFailure(err, 0)
	}
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), nil
}

// readFailure tells the operating system's errors from those of a damaged compressed stream.
func readFailure(err error, line int) error {
	if system := (*fs.PathError)(nil); errors.As(err, &system) {
		return errors.WithStack(err)
	}
	return refuse(ErrMalformed, line, "the data is damaged or cut short: %v", err)
}
