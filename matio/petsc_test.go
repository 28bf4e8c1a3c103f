package matio

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/num"
)

// encode joins slices of fixed-size numbers as PETSc stores them.
func encode(t testing.TB, arrays ...any) (content []byte) {
	for _, numbers := range arrays {
		var err error
		content, err = binary.Append(content, binary.BigEndian, numbers)
		must(t, err)
	}
	return content
}

// sampleSystem has the matrix [v₁ 0 v₀; 0 v₂ 0], its first row unsorted, then b and x0.
func sampleSystem[I int32 | int64, T num.Number](t testing.TB, v []T) []byte {
	return encode(t, []I{matrixClass, 2, 3, 3, 2, 1, 2, 0, 1}, v, []I{vectorClass, 2}, v[:2], []I{vectorClass, 3}, v)
}

func TestPETScLayouts(t *testing.T) {
	checkLayouts(t, []float32{4, -1, 0.5})
	checkLayouts(t, []float64{4, -1, 0.5})
	checkLayouts(t, []complex64{4 + 1i, -1, 0.5i})
	checkLayouts(t, []complex128{4, -1, 0.5})
}

func checkLayouts[T num.Number](t *testing.T, v []T) {
	kind := num.KindOf[T]()
	for _, content := range [][]byte{sampleSystem[int32](t, v), sampleSystem[int64](t, v), gzipped(t, sampleSystem[int32](t, v))} {
		path := save(t, content)
		want := Info{Format: PETSc, Rows: 2, Cols: 3, Complex: kind.IsComplex(), Single: kind.IsSingle(), HasB: true, HasX0: true}
		if info, err := Stat(path); info != want {
			t.Errorf("%s: Stat gives %+v, %v", kind, info, err)
		}
		checkSampleAs[float32](t, path, v)
		checkSampleAs[float64](t, path, v)
		checkSampleAs[complex64](t, path, v)
		checkSampleAs[complex128](t, path, v)
	}
}

func checkSampleAs[T, Stored num.Number](t *testing.T, path string, stored []Stored) {
	system, err := ReadSystem[T](path)
	if num.KindOf[Stored]().IsComplex() && !num.KindOf[T]().IsComplex() {
		wantFault(t, err, ErrScalarType, 0, "imaginary")
		return
	}
	must(t, err)
	var v []T
	for _, value := range stored {
		v = append(v, num.Narrow[T](num.Widen(value)))
	}
	if !slices.Equal(byRows(t, system.A), []T{v[1], 0, v[0], 0, v[2], 0}) || !slices.Equal(system.B, v[:2]) || !slices.Equal(system.X0, v) {
		t.Errorf("%T as %T: got %v", stored, v, system)
	}
}

func TestPETScDenseMatrix(t *testing.T) {
	system, err := parse[float64](encode(t, []int32{matrixClass, 2, 3, denseMarker}, []float64{1, 2, 0, 4, 5, 6}))
	must(t, err)
	if got := byRows(t, system.A); !slices.Equal(got, []float64{1, 2, 0, 4, 5, 6}) || system.B != nil {
		t.Errorf("got %v", system)
	}
}

func TestPETScFurtherObjects(t *testing.T) {
	const indexSetClass = 1211218
	for _, more := range [][]byte{encode(t, []int32{indexSetClass, 1, 0}), encode(t, []int32{vectorClass, 1}, 2.0)} {
		info, err := Stat(save(t, append(sampleSystem[int32](t, []float64{1, 2, 3}), more...)))
		if err != nil || !info.HasX0 || !info.HasMore {
			t.Errorf("got %+v, %v", info, err)
		}
	}
}

func TestPETScRefusals(t *testing.T) {
	one := []float64{1}
	for _, c := range []struct {
		content []byte
		cause   Cause
		phrase  string
	}{
		{encode(t, []int32{matrixClass, 1}), ErrMalformed, "inside the header"},
		{encode(t, []int32{1211218, 0}), ErrUnsupported, "class 1211218"},
		{encode(t, []int32{matrixClass, -1, 1, 0}), ErrMalformed, "negative"},
		{encode(t, []int32{matrixClass, 1, 1, 1, 1, 1}, one), ErrMalformed, "column at byte 20 is 1"},
		{encode(t, []int64{matrixClass, 1, 1, 1, 1, 1 << 32}, one), ErrMalformed, "column at byte 40"},
		{encode(t, []int32{matrixClass, 2, 1, 1, 1, 1, 0}, one), ErrMalformed, "sum to 2"},
		{encode(t, []int32{matrixClass, 2, 1, 1, -1, 2, 0}, one), ErrMalformed, "row length"},
		{encode(t, []int32{matrixClass, 2e9, 2e9, 2e9}, one), ErrMalformed, "entries missing"},
		{encode(t, []int32{matrixClass, 2e9, 1, 0}), ErrMalformed, "entries missing"},
		{encode(t, []int32{matrixClass, 65537, 65537, denseMarker}, one), ErrTooLarge, "limit"},
		{encode(t, []int64{vectorClass, 1 << 62}, one), ErrTooLarge, "limit"},
		{encode(t, []int32{vectorClass, 1}, 1e39), ErrScalarType, "overflows float32"},
		{encode(t, []int32{vectorClass, 2}, []uint64{0x3fff << 48, 0, 0x4001 << 48, 0}), ErrUnsupported, "quadruple"},
		{encode(t, []int32{vectorClass, 1}, make([]uint64, 4)), ErrUnsupported, "quadruple"},
		{encode(t, []int32{matrixClass, 1, 1, 1, 1, 0}, one, []int32{vectorClass, 2}, one, one), ErrShape, "has 2"},
	} {
		path := save(t, c.content)
		used := allocatedBy(func() {
			_, err := ReadSystem[float32](path)
			wantFault(t, err, c.cause, 0, c.phrase)
		})
		if used > 1<<20 {
			t.Errorf("%x: %d bytes allocated", c.content, used)
		}
	}
}

// A file cut at the end of an object, or in the middle of the first one's values, is a valid file.
func TestPETScCutShort(t *testing.T) {
	whole := sampleSystem[int32](t, []float64{0.1, 0.2, 0.3})
	for length := range whole {
		if _, err := parse[complex128](whole[:length]); errors.Is(err, ErrMalformed) == slices.Contains([]int{48, 60, 84}, length) {
			t.Errorf("%d bytes: got %v", length, err)
		}
	}
}

func TestPETScScalarTypeFromValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	statVector := func(n int, values any) (Info, error) {
		return Stat(save(t, encode(t, []int32{vectorClass, int32(n)}, values)))
	}
	for k, draw := range []func() float64{
		rng.NormFloat64,
		func() float64 { return 1 + rng.Float64() },
		func() float64 { return 2 + float64(rng.IntN(1000))/100 },
		func() float64 { return float64(float32(rng.Float64())) },
		func() float64 { return float64(rng.IntN(9) - 4) },
		func() float64 { return float64(rng.Int64N(1 << 32)) },
		func() float64 { return math.Pow10(rng.IntN(60) - 30) },
	} {
		for _, n := range []int{2, 4, 10, 100, 10000} {
			values := make([]float64, n)
			for i := range values {
				values[i] = draw()
			}
			if info, err := statVector(n, values); err != nil || info.Complex || info.Single {
				t.Errorf("float64, distribution %d, %d values: got %+v, %v", k, n, info, err)
			}
			if info, err := statVector(n/2, values); err != nil || !info.Complex || info.Single {
				t.Errorf("complex128, distribution %d, %d values: got %+v, %v", k, n/2, info, err)
			}
		}
	}
	singles, quadruples := make([]float32, 100), make([]uint64, 100)
	for i := range singles {
		singles[i], quadruples[i] = float32(rng.NormFloat64()), rng.Uint64()
		if i%2 == 0 {
			quadruples[i] = 0x3ffe<<48 | quadruples[i]>>16
		}
	}
	if info, err := statVector(50, singles); err != nil || !info.Complex || !info.Single {
		t.Errorf("complex64: got %+v, %v", info, err)
	}
	for i := range 50 {
		singles[2*i], singles[2*i+1] = singles[2*i]/4, 0
	}
	if info, err := statVector(50, singles); err != nil || !info.Complex || !info.Single {
		t.Errorf("complex64 with no imaginary parts: got %+v, %v", info, err)
	}
	_, err := statVector(50, quadruples)
	wantFault(t, err, ErrUnsupported, 0, "quadruple")
}

func FuzzPETSc(f *testing.F) {
	f.Add(sampleSystem[int32](f, []float64{4, -1, 0.5}))
	f.Add(sampleSystem[int64](f, []float32{4, -1, 0.5}))
	f.Add(sampleSystem[int32](f, []complex128{4, -1, 0.5i}))
	f.Add(encode(f, []int32{matrixClass, 1, 2, denseMarker}, []float64{1, 2}))
	f.Add(encode(f, []int32{vectorClass, 1}, []complex64{1 + 1i}))
	f.Fuzz(checkAnyInput)
}
