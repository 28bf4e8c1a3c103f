package store

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/vec"
)

// Frobenius returns the square root of the sum of the entries' squared moduli.
func (m *Matrix[T]) Frobenius() (float64, error) {
	if err := m.Inspect(); err != nil {
		return 0, err
	}
	if m.contiguous() && m.facts.canonical {
		return m.vector().Norm(vec.Two)
	}
	compact, err := m.Convert(m.Format, m.Side())
	if err != nil {
		return 0, err
	}
	defer compact.Close()
	return compact.vector().Norm(vec.Two)
}

// LargestRowSum returns the largest sum of the moduli in a row.
func (m *Matrix[T]) LargestRowSum() (float64, error) {
	q, side := m.Queue(), m.Side()
	if err := m.Inspect(); err != nil {
		return 0, err
	} else if side == device.CPU && m.Kind == Compressed && m.Part == Whole && m.facts.canonical {
		return m.largestCompressedSum()
	}
	moduli, err := m.Convert(m.simplest(), side)
	if err != nil {
		return 0, err
	}
	// One product does not repay the host's packing.
	product := NewMultiplier(moduli, side == device.CPU)
	ones, sums := vec.FromArray(device.NewArray[T](q, m.Cols, "vector"), side), vec.FromArray(device.NewArray[T](q, m.Rows, "vector"), side)
	defer func() {
		product.Close()
		_ = cmp.Or(moduli.Close(), ones.Close(), sums.Close())
	}()
	moduli.vector().Abs(moduli.vector())
	if err := cmp.Or(product.SetUp(), device.Reserve(side, ones.Array(), sums.Array())); err != nil {
		return 0, err
	}
	ones.Set(vec.Const[T](1))
	product.Multiply(csr.Product[T]{Event: "MatNorm", Y: sums.Array(), X: ones.Array()})
	return sums.Norm(vec.Infinity)
}

// largestCompressedSum is LargestRowSum on the host, without a copy of the matrix.
func (m *Matrix[T]) largestCompressedSum() (largest float64, err error) {
	err = run[T](m.Queue(), job{event: "MatNorm", side: device.CPU, operands: m.in(m.Values.In()), host: func(h device.Host) {
		l, sums := m.on(h), make([]float64, m.Rows)
		if m.ByColumns {
			addByPlaces(sums, l.index, l.values)
		} else {
			l.eachRange(func(lo, hi int) { sumLines(sums[lo:hi], l.start[lo:hi+1], l.values) })
		}
		largest = simd.MaxAbs(sums)
	}})
	return largest, err
}

func addByPlaces[T num.Number](sums []float64, index []int32, values []T) {
	var moduli [512]T
	for part := range slices.Chunk(values, len(moduli)) {
		simd.Abs(moduli[:len(part)], part)
		for k, i := range index[:len(part)] {
			sums[i] += num.Real(moduli[k])
		}
		index = index[len(part):]
	}
}

func sumLines[T num.Number](sums []float64, start []int32, values []T) {
	isComplex := num.KindOf[T]().IsComplex()
	for r := range sums {
		line, sum := values[start[r]:start[r+1]], 0.0
		if isComplex || len(line) > 32 {
			sums[r] = simd.SumAbs(line)
			continue
		}
		for _, v := range line {
			sum += math.Abs(num.Real(v))
		}
		sums[r] = sum
	}
}
