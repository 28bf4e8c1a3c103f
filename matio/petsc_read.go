package matio

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// readPETSc reads the first object.
func readPETSc[T num.Number](pool *par.Pool, src *source, keep share, asVector bool) (f *petscFile, o object[T], err error) {
	if f, err = scanPETSc(src); err != nil {
		return nil, o, err
	}
	if err := checkRequest[T](f.info(), asVector, 0); err != nil {
		return nil, o, err
	}
	first := f.objects[0]
	o.Rows, o.Cols, o.rowStride, o.colStride, o.length = int(first.rows), int(first.cols), int(first.cols), 1, f.info().length(asVector)
	lo, hi := keep(o.length)
	switch {
	case first.dense && asVector:
		o.Values, err = readValues[T](pool, f, first, lo, hi)
		return f, o, err
	case first.dense:
		o.Rows = hi - lo
		o.Values, err = readValues[T](pool, f, first, lo*o.Cols, hi*o.Cols)
		return f, o, err
	case asVector:
		lo, hi = 0, o.Rows
	}
	var skipped int
	if o.RowStart, skipped, err = f.readRowStart(first, lo, hi); err != nil {
		return nil, o, err
	}
	o.Rows, o.ColIndex = hi-lo, sparse.MakeLarge[int32](int(o.RowStart[hi-lo]))
	if o.Values, err = readValues[T](pool, f, first, skipped, skipped+len(o.ColIndex)); err != nil {
		return nil, o, err
	}
	if err := f.readIndices(pool, o.ColIndex, first.indicesAt+(first.rows+int64(skipped))*f.indexSize, first.cols, "column"); err != nil {
		return nil, o, err
	}
	canonical, err := sparse.Validate(pool, o.CSR)
	if err == nil && !canonical {
		o.CSR = sparse.Canonicalize(pool, o.CSR)
	}
	return f, o, err
}

// readPETScVectors reads the vectors that follow a matrix.
func readPETScVectors[T num.Number](pool *par.Pool, f *petscFile, keep share) (b, x0 []T, err error) {
	info := f.info()
	if !info.HasB && f.hasVector(1) {
		return nil, nil, refuse(ErrShape, 0, "the matrix has %d rows, but the vector after it has %d", info.Rows, f.objects[1].rows)
	}
	if !info.HasB && !info.Vector && len(f.objects) > 1 && f.objects[1].vector {
		return nil, nil, refuse(ErrMalformed, 0, "entries missing: the vector at byte %d has half the bytes that complex values need", f.objects[1].valuesAt)
	}
	if info.HasB {
		lo, hi := keep(info.Rows)
		b, err = readValues[T](pool, f, f.objects[1], lo, hi)
	}
	if info.HasX0 && err == nil {
		lo, hi := keep(info.Cols)
		x0, err = readValues[T](pool, f, f.objects[2], lo, hi)
	}
	return b, x0, err
}

// readItems passes count items of the given size to decode, a chunk at a time and in parallel. It
// returns the error of the earliest chunk.
func (f *petscFile) readItems(pool *par.Pool, at, count, size int64, decode func(first int64, data []byte) error) error {
	perChunk := chunkSize / size
	failures := make([]error, (count+perChunk-1)/perChunk)
	buffers := make([][]byte, pool.Workers())
	pool.For(len(failures), func(worker, chunk int) {
		if buffers[worker] == nil {
			buffers[worker] = make([]byte, min(count, perChunk)*size)
		}
		first := int64(chunk) * perChunk
		data := buffers[worker][:min(count-first, perChunk)*size]
		if _, err := f.content.ReadAt(data, at+first*size); err != nil {
			failures[chunk] = readFailure(err, 0)
		} else {
			failures[chunk] = decode(first, data)
		}
	})
	return cmp.Or(failures...)
}

// readRowStart returns the starts of the rows from lo up to hi, and the number of entries before them.
func (f *petscFile) readRowStart(o petscObject, lo, hi int) (rowStart []int32, skipped int, err error) {
	rowStart = sparse.MakeLarge[int32](hi - lo + 1)
	lengths, sum := make([]int32, min(o.rows, chunkSize)), int64(0)
	for first := 0; first < int(o.rows); first += len(lengths) {
		lengths = lengths[:min(len(lengths), int(o.rows)-first)]
		if err := f.readIndices(nil, lengths, o.indicesAt+int64(first)*f.indexSize, o.entries+1, "row length"); err != nil {
			return nil, 0, err
		}
		for k, length := range lengths {
			if sum += int64(length); first+k < lo {
				skipped = int(sum)
			} else if first+k < hi {
				rowStart[first+k-lo+1] = int32(sum - int64(skipped))
			}
		}
	}
	if sum != o.entries {
		return nil, 0, refuse(ErrMalformed, 0, "the row lengths from byte %d sum to %d, but the header announces %d entries", o.indicesAt, sum, o.entries)
	}
	return rowStart, skipped, nil
}

// readIndices fills dst with integers in [0, bound).
func (f *petscFile) readIndices(pool *par.Pool, dst []int32, at, bound int64, name string) error {
	size := f.indexSize
	return f.readItems(pool, at, int64(len(dst)), size, func(first int64, data []byte) error {
		size, bound, part := size, bound, dst[first:][:int64(len(data))/size] // copies stay in registers
		for k := range part {
			index := decodeIndex(data[int64(k)*size:], size)
			if uint64(index) >= uint64(bound) {
				return refuse(ErrMalformed, 0, "the %s at byte %d is %d, outside 0 to %d", name, at+(first+int64(k))*size, index, bound-1)
			}
			part[k] = int32(index)
		}
		return nil
	})
}

func readValues[T num.Number](pool *par.Pool, f *petscFile, o petscObject, lo, hi int) ([]T, error) {
	o.valuesAt, o.entries = o.valuesAt+int64(lo)*f.valueSize(), int64(hi-lo)
	values, kind := sparse.MakeLarge[T](int(o.entries)), num.KindOf[T]()
	stride := 1
	if kind.IsComplex() && !f.complex {
		stride = 2
	}
	err := f.readItems(pool, o.valuesAt, o.entries, f.valueSize(), func(first int64, data []byte) error {
		if !kind.IsSingle() {
			decodeParts(num.Cast[float64](values[first:]), stride, data, f.partSize)
			return nil
		}
		decodeParts(num.Cast[float32](values[first:]), stride, data, f.partSize)
		for at := 0; f.partSize == 8 && at < len(data); at += 8 {
			if x := math.Float64frombits(binary.BigEndian.Uint64(data[at:])); overflowsSingle(x) {
				return refuse(ErrScalarType, 0, "%g at byte %d overflows %s", x, o.valuesAt+first*f.valueSize()+int64(at), kind)
			}
		}
		return nil
	})
	return values, err
}

// decodeParts stores the reals of data in every stride-th place of dst.
func decodeParts[R float32 | float64](dst []R, stride int, data []byte, partSize int64) {
	if partSize == 4 {
		for k := range len(data) / 4 {
			dst[k*stride] = R(math.Float32frombits(binary.BigEndian.Uint32(data[4*k : 4*k+4])))
		}
		return
	}
	for k := range len(data) / 8 {
		dst[k*stride] = R(math.Float64frombits(binary.BigEndian.Uint64(data[8*k : 8*k+8])))
	}
}
