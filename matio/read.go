package matio

import (
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/par"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
)

// A Format is a kind of file.
type Format string

// The formats. A plain column of numbers counts as Matrix Market without its header.
const (
	MatrixMarket  Format = "Matrix Market"
	HarwellBoeing Format = "Harwell-Boeing" // and Rutherford-Boeing
	PETSc         Format = "PETSc binary"
)

// Info describes a file.
type Info struct {
	Format     Format
	Rows, Cols int
	Vector     bool // it holds a vector, and Cols is 1
	Complex    bool
	Single     bool // its values have single precision, which only PETSc files tell
	HasB       bool // a right-hand side follows the matrix
	HasX0      bool // an initial guess follows that
	HasMore    bool // further objects follow, which no function here reads
}

// A System is a matrix with the vectors stored beside it.
type System[T num.Number] struct {
	A     mat.CSR[T]
	B, X0 []T // the right-hand side and the initial guess; nil if the file has none
}

// Stat describes a file from its headers. It reads values only where there is no other way: it
// counts a plain column, and samples a PETSc file whose length fits two scalar types.
func Stat(path string) (Info, error) { return withSource(path, stat) }

// ReadSystem reads a matrix and the vectors that follow it.
func ReadSystem[T num.Number](path string) (System[T], error) {
	return withSource(path, func(src *source) (System[T], error) { return readSystem[T](src, everything, true) })
}

// ReadMatrix reads a matrix. A vector reads as a matrix of one column.
func ReadMatrix[T num.Number](path string) (mat.CSR[T], error) {
	system, err := withSource(path, func(src *source) (System[T], error) { return readSystem[T](src, everything, false) })
	return system.A, err
}

// ReadVector reads a vector, or a matrix of one column or one row.
func ReadVector[T num.Number](path string) ([]T, error) {
	return withSource(path, func(src *source) ([]T, error) {
		v, _, err := readVector[T](src, everything)
		return v, err
	})
}

// A share says which of n rows, or of a vector's n elements, to keep.
type share func(n int) (lo, hi int)

func everything(n int) (lo, hi int) { return 0, n }

func stat(src *source) (Info, error) {
	switch src.format {
	case MatrixMarket:
		return statMarket(src)
	case HarwellBoeing:
		return statHarwell(src)
	}
	file, err := scanPETSc(src)
	if err != nil {
		return Info{}, err
	}
	return file.info(), nil
}

func readSystem[T num.Number](src *source, keep share, withVectors bool) (system System[T], err error) {
	pool := par.New(0)
	defer pool.Close()
	var first object[T]
	switch src.format {
	case MatrixMarket:
		first, err = readMarket[T](pool, src, keep, false)
	case HarwellBoeing:
		var file *harwellFile[T]
		if file, first, err = readHarwell[T](pool, src, false); err == nil && withVectors {
			system.B, system.X0, err = file.readVectors(keep)
		}
	default:
		var file *petscFile
		if file, first, err = readPETSc[T](pool, src, keep, false); err == nil && withVectors {
			system.B, system.X0, err = readPETScVectors[T](pool, file, keep)
		}
	}
	if err != nil {
		return System[T]{}, err
	}
	a := first.matrix()
	if lo, hi := keep(first.length); hi-lo < a.Rows {
		a = a.Between(lo, hi)
	}
	system.A = mat.CSR[T](a)
	return system, nil
}

func readVector[T num.Number](src *source, keep share) (v []T, length int, err error) {
	pool := par.New(0)
	defer pool.Close()
	var first object[T]
	switch src.format {
	case MatrixMarket:
		first, err = readMarket[T](pool, src, keep, true)
	case HarwellBoeing:
		_, first, err = readHarwell[T](pool, src, true)
	default:
		_, first, err = readPETSc[T](pool, src, keep, true)
	}
	if err != nil {
		return nil, 0, err
	}
	v = first.vector()
	if lo, hi := keep(first.length); hi-lo < len(v) {
		v = slices.Clone(v[lo:hi])
	}
	return v, first.length, nil
}

// An object is a canonical matrix, or a dense one if RowStart is nil. Then Values holds entry
// (i, j) at i·rowStride + j·colStride. It holds the share that was asked for, or else everything.
type object[T num.Number] struct {
	sparse.CSR[T]
	rowStride, colStride int
	length               int // the rows of the file's matrix, or the elements of its vector
}

// matrix leaves out the zeros of a dense object.
func (o object[T]) matrix() sparse.CSR[T] {
	if o.RowStart != nil {
		return o.CSR
	}
	nonzeros := 0
	for _, v := range o.Values {
		if v != 0 {
			nonzeros++
		}
	}
	a := sparse.CSR[T]{
		Rows: o.Rows, Cols: o.Cols,
		RowStart: make([]int32, o.Rows+1), ColIndex: make([]int32, 0, nonzeros), Values: make([]T, 0, nonzeros),
	}
	for i := range o.Rows {
		for j := range o.Cols {
			if v := o.Values[i*o.rowStride+j*o.colStride]; v != 0 {
				a.ColIndex, a.Values = append(a.ColIndex, int32(j)), append(a.Values, v)
			}
		}
		a.RowStart[i+1] = int32(len(a.Values))
	}
	return a
}

// vector needs an object of one row or one column.
func (o object[T]) vector() []T {
	if o.RowStart == nil {
		return o.Values
	}
	v := make([]T, o.Rows*o.Cols)
	for i := range o.Rows {
		for k := o.RowStart[i]; k < o.RowStart[i+1]; k++ {
			v[i+int(o.ColIndex[k])] = o.Values[k]
		}
	}
	return v
}

// length returns what a share is taken from.
func (info Info) length(asVector bool) int {
	if asVector {
		return info.Rows * info.Cols
	}
	return info.Rows
}

// checkRequest refuses to read a file as something that it is not.
func checkRequest[T num.Number](info Info, asVector bool, line int) error {
	if kind := num.KindOf[T](); info.Complex && !kind.IsComplex() {
		return refuse(ErrScalarType, line, "the values are complex, and %s would drop their imaginary parts", kind)
	}
	if asVector && info.Rows != 1 && info.Cols != 1 {
		return refuse(ErrShape, line, "a vector is needed, but this is a %d × %d matrix", info.Rows, info.Cols)
	}
	return nil
}

// Empty rows and columns cost memory but no bytes in a file, so their number is limited.
const (
	freeDimension     = 1 << 24
	dimensionPerEntry = 16
)

// checkSize refuses sizes that 32-bit indices cannot address, or that the entries do not justify.
func checkSize(rows, cols, entries int64, line int) error {
	switch longest := max(rows, cols); {
	case longest > math.MaxInt32:
		return refuse(ErrTooLarge, line, "the size is %d × %d; the limit for each is %d", rows, cols, math.MaxInt32)
	case entries > math.MaxInt32:
		return refuse(ErrTooLarge, line, "%d entries; the limit is %d", entries, math.MaxInt32)
	case longest > freeDimension+dimensionPerEntry*entries:
		return refuse(ErrTooLarge, line, "the size is %d × %d with only %d entries; the limit for each is %d plus %d for every entry",
			rows, cols, entries, freeDimension, dimensionPerEntry)
	}
	return nil
}

// overflowsSingle reports whether x is finite but rounds to infinity in single precision.
func overflowsSingle(x float64) bool {
	const halfwayToInfinity = 0x1p128 - 0x1p103
	return math.Abs(x) >= halfwayToInfinity && !math.IsInf(x, 0)
}
