package main

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// An operation has its twin of the same name in peers/algebra_bench.py, if a peer has one.
type operation struct {
	name string
	// The least that it must read and write, in vectors and in the matrix's values and indices.
	vectors, values, indices int
	run                      func() error
}

type timedOperation struct {
	name        string
	seconds     float64
	bytes, peak int
}

func operationsTable(b *bench) error {
	systems, err := b.load(b.names([]string{"diffusion7:5", "diffusion7:57", "diffusion7:123"}, []string{"diffusion7:5", "diffusion7:111", "diffusion7:239"}))
	bandwidth, bandwidthErr := b.copyBandwidth()
	if err = cmp.Or(err, bandwidthErr); err != nil {
		return err
	}
	var jobs []algebraJob
	var names []string
	var ours [][]timedOperation
	for k, s := range systems {
		for kind, time := range [...]func(*bench, system) ([]timedOperation, error){
			num.Float32: timeOperations[float32], num.Float64: timeOperations[float64], num.Complex64: timeOperations[complex64], num.Complex128: timeOperations[complex128],
		} {
			if k > 1 && num.Kind(kind) != num.Float64 {
				continue // the largest shows how the time grows
			}
			timed, failure := time(b, s)
			if failure != nil {
				err = errors.Join(err, b.failed(s.Name, failure))
				continue
			}
			jobs, names, ours = append(jobs, algebraJob{Task: "operations", A: b.fileOf(s.Name), Scalar: num.Kind(kind).String()}), append(names, s.Name), append(ours, timed)
		}
	}
	_, theirs, peerErr := b.runAlgebraPeers(systems, jobs)
	t := table{title: "Operations", method: "Microseconds, waiting for each operation, beside the fastest of NumPy, SciPy and PETSc, or CuPy. The floor is the time of a " +
		"copy, at " + figure(bandwidth/1e9) + " GB/s, of what the operation must read and write in CSR; data in cache can beat it. The peak is of new memory, in MB."}
	for i, job := range jobs {
		for _, o := range ours[i] {
			peer := fastestPeer(theirs, i, o.name)
			t.add("operation", o.name, "system", names[i], "type", job.Scalar, "Tandem", figure(1e6*o.seconds), "peer", figure(1e6*peer), "speed-up", figure(peer/o.seconds),
				"floor", figure(1e6*float64(o.bytes)/bandwidth), "% of floor", figure(100*float64(o.bytes)/bandwidth/o.seconds), "peak", count(max(0, o.peak)/1e6))
		}
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

// matrixAs returns the system's matrix in another scalar type.
func matrixAs[T vec.Number](b *bench, s system) (*mat.Mat[T], error) {
	a := mat.CSR[T]{Rows: s.A.Rows, Cols: s.A.Cols, RowStart: slices.Clone(s.A.RowStart), ColIndex: slices.Clone(s.A.ColIndex), Values: make([]T, len(s.A.Values))}
	for k, v := range s.A.Values {
		a.Values[k] = num.FromReal[T](v)
	}
	return mat.FromCSRWith(b.queue, a, b.storage())
}

func timeOperations[T vec.Number](b *bench, s system) (timed []timedOperation, err error) {
	A, err := matrixAs[T](b, s)
	if err != nil {
		return nil, err
	}
	defer A.Close()
	B, err := A.Duplicate()
	if err != nil {
		return nil, err
	}
	defer B.Close()
	x, y := A.NewVecs()
	z, ones := x.Like(), x.Like()
	defer device.Close(x.Array(), y.Array(), z.Array(), ones.Array())
	x.SetNoise(1)
	y.SetNoise(2)
	ones.Set(vec.Const[T](1))
	size := num.KindOf[T]().Size()
	for _, o := range slices.Concat(vectorOperations(x, y, z), matrixOperations(b, A, B, ones, z)) {
		result := timedOperation{name: o.name, bytes: o.vectors*size*s.A.Rows + (o.values*size+4*o.indices)*len(s.A.Values)}
		if result.seconds, err = b.timeEach(o.run); err == nil && o.values > 0 && s.A.Rows > 1000 {
			result.peak, err = b.peakOf(o.run)
		}
		if err != nil {
			return nil, err
		}
		timed = append(timed, result)
	}
	return timed, nil
}

func vectorOperations[T vec.Number](x, y, z *vec.Vec[T]) []operation {
	queued := func(name string, vectors int, run func()) operation {
		return operation{name: name, vectors: vectors, run: func() error { run(); return nil }}
	}
	norm := func(name string, norm vec.Norm) operation {
		return operation{name: name, vectors: 1, run: func() error { return errorOf(x.Norm(norm)) }}
	}
	half := vec.Const[T](0.5)
	return []operation{
		queued("set", 1, func() { z.Set(half) }),
		queued("copy", 2, func() { z.Copy(x) }),
		queued("scale", 2, func() { z.Scale(vec.Const[T](-1)) }),
		queued("axpy", 3, func() { z.AXPY(half, x) }),
		queued("waxpy", 3, func() { z.WAXPY(half, x, y) }),
		queued("multiply", 3, func() { z.PointwiseMul(x, y) }),
		queued("divide", 3, func() { z.PointwiseDiv(x, y) }),
		queued("reciprocal", 2, func() { z.Reciprocal(x) }),
		queued("conj", 2, func() { z.Conj(x) }),
		queued("abs", 2, func() { z.Abs(x) }),
		queued("sqrt", 2, func() { z.Sqrt(z) }),
		{name: "dot", vectors: 2, run: func() error { return errorOf(x.Dot(y)) }},
		{name: "sum", vectors: 1, run: func() error { return errorOf(x.Sum()) }},
		norm("norm 1", vec.One), norm("norm 2", vec.Two), norm("norm inf", vec.Infinity),
		{name: "two axpy and a dot", vectors: 5, run: func() error {
			z.AXPY(half, x)
			y.AXPY(vec.Const[T](1e-6), x)
			return errorOf(z.Dot(y))
		}},
	}
}

func matrixOperations[T vec.Number](b *bench, A, B *mat.Mat[T], x, y *vec.Vec[T]) []operation {
	half := make([]int, x.Len()/2)
	for k := range half {
		half[k] = k
	}
	as := func(host, gpu string) func() error {
		return func() error { return closed(A.As(mat.Config{Type: b.pick(host, gpu)})) }
	}
	return []operation{
		{"product", 2, 1, 1, func() error { A.Apply(y, x); return nil }},
		{"transposed product", 2, 1, 1, func() error { A.T().Apply(y, x); return nil }},
		{"diagonal", 2, 0, 1, func() error { return A.Diagonal(y) }},
		{"matrix norm 1", 0, 1, 1, func() error { return errorOf(A.Norm(mat.One)) }},
		{"matrix norm inf", 0, 1, 0, func() error { return errorOf(A.Norm(mat.Infinity)) }},
		{"frobenius", 0, 1, 0, func() error { return errorOf(A.Norm(mat.Frobenius)) }},
		{"is symmetric", 0, 1, 1, func() error { return errorOf(A.IsSymmetric(0)) }},
		{"matrix scale", 0, 2, 0, func() error { return B.Scale(-1) }},
		{"shift", 2, 0, 0, func() error { return B.Shift(1) }},
		{"diagonal scale", 2, 2, 1, func() error { return B.DiagonalScale(x, x) }},
		{"matrix axpy", 0, 3, 0, func() error { return B.AXPY(0.5, A) }},
		{"duplicate", 0, 2, 0, func() error { return closed(A.Duplicate()) }},
		{"transpose", 0, 2, 2, func() error { return closed(A.Transposed()) }},
		{"to csc", 0, 2, 2, as(mat.TypeCSC, mat.TypeCSCCuSPARSE)},
		{"submatrix", 0, 1, 1, func() error { return closed(A.Submatrix(half, half)) }},
		{"square", 0, 4, 4, func() error { return closed(mat.NewProduct(A, A)) }},
	}
}

func errorOf[V any](_ V, err error) error { return err }

func closed[C io.Closer](made C, err error) error {
	if err != nil {
		return err
	}
	return made.Close()
}
