package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/triangular"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// coloured ends the name of a system whose unknowns are to be sorted by colour, which makes a few wide levels.
const coloured = "/colours"

func triangularTable(b *bench) error {
	const public = " rail_79841 epb3 memplus Dubcova1 bcsstk18 bcsstk16 nasa4704 nos3"
	names := b.names(strings.Fields("diffusion7:100 diffusion27:64 elasticity:32 triangles:500 diffusion7:100/colours"+public), strings.Fields(
		"diffusion7:100 diffusion7:200 diffusion27:128 elasticity:64 triangles:1000 network:2000 diffusion7:200/colours diffusion27:128/colours"+public))
	systems, errs := make([]system, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { systems[i], errs[i] = b.lowerTriangle(name) })
	}
	group.Wait()

	t := table{title: "Triangular solves", method: "The lower triangle, in float64, in the order given or sorted by a greedy colouring. " +
		"Best of three runs, in microseconds. Set-up is analysis and taking the values; the error is the largest componentwise backward error."}
	var err error
	for i, s := range systems {
		if errors.Is(errs[i], errNoMesher) || errors.Is(errs[i], errNoCorpus) {
			b.say("%s is skipped: %v", names[i], errs[i])
		} else if errs[i] != nil {
			return errs[i]
		} else if failure := b.timeTriangle(&t, s); failure != nil {
			err = errors.Join(err, b.failed(s.Name, failure))
		}
	}
	b.show(&t)
	return err
}

func (b *bench) lowerTriangle(name string) (s system, err error) {
	base, byColour := strings.CutSuffix(name, coloured)
	if s, err = b.generate(base); err != nil {
		return s, err
	}
	a, colour := s.A, make([]int, s.A.Rows)
	order, place := make([]int32, a.Rows), make([]int32, a.Rows)
	var taken []int
	for i := range order {
		order[i], taken = int32(i), taken[:0]
		for _, j := range a.ColIndex[a.RowStart[i]:a.RowStart[i+1]] {
			if byColour && int(j) < i {
				taken = append(taken, colour[j])
			}
		}
		for slices.Contains(taken, colour[i]) {
			colour[i]++
		}
	}
	slices.SortFunc(order, func(i, j int32) int { return cmp.Or(colour[i]-colour[j], int(i-j)) })
	for r, i := range order {
		place[i] = int32(r)
	}
	lower := mat.CSR[float64]{Rows: a.Rows, Cols: a.Cols, RowStart: []int32{0}}
	for r, i := range order {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			if j := place[a.ColIndex[k]]; int(j) <= r {
				lower.ColIndex, lower.Values = append(lower.ColIndex, j), append(lower.Values, a.Values[k])
			}
		}
		lower.RowStart = append(lower.RowStart, int32(len(lower.Values)))
	}
	return system{gallery.Problem[float64]{Name: name, A: lower, B: gallery.Noise(a.Rows, 1)}}, nil
}

func (b *bench) timeTriangle(t *table, s system) error {
	L, err := s.matrix(b.queue, b.storage())
	if err != nil {
		return err
	}
	defer L.Close()
	x, rhs := L.NewVecs()
	defer device.Close(x.Array(), rhs.Array())
	rows, _, err := L.Compressed()
	if err = cmp.Or(err, rhs.SetValues(s.B)); err != nil {
		return err
	}
	level, depth, err := triangular.Levels(rows.Pattern, false, b.side)
	_ = level.Close()

	ours := measurement{Setup: math.Inf(1)}
	for run := 0; run < runs && err == nil; run++ {
		fresh, failure := L.Duplicate()
		if failure != nil {
			return failure
		}
		var seconds float64
		seconds, err = b.timed(func() error { return fresh.SetUpTriangular(mat.Lower) })
		ours.Setup, _ = min(ours.Setup, seconds), fresh.Close()
	}
	if err != nil {
		return err
	}
	ours.Solve, _ = b.timeRepeated(func() { b.queue.Fail(L.SolveTriangular(x, rhs, mat.Lower)) })
	if ours.Residual, err = s.backwardError(x); err != nil {
		return err
	}
	peer, timePeer := "plain loop", b.timePlainLoop
	if b.side == device.GPU {
		peer, timePeer = "cuSPARSE", b.timeSpSV
	}
	x.Zero()
	theirs, err := timePeer(L, x, rhs)
	if _, wrong := s.backwardError(x); err != nil || wrong != nil {
		return fmt.Errorf("%s: %w", peer, cmp.Or(err, wrong))
	}
	t.add("system", s.Name, "rows", count(s.A.Rows), "levels", count(depth), "set-up", figure(1e6*ours.Setup), "solve", figure(1e6*ours.Solve),
		"error", small(ours.Residual), "its analysis", figure(1e6*theirs.Setup), peer, figure(1e6*theirs.Solve), "speed-up", figure(theirs.Solve/ours.Solve))
	return nil
}

// backwardError returns the largest |b − Ax|ᵢ/(|A||x|)ᵢ, and an error if that is more than rounding.
func (s system) backwardError(solution *vec.Vec[float64]) (worst float64, err error) {
	x, err := solution.Values()
	if err != nil {
		return 0, err
	}
	for i, r := range s.B {
		size := math.SmallestNonzeroFloat64
		for k := s.A.RowStart[i]; k < s.A.RowStart[i+1]; k++ {
			term := s.A.Values[k] * x[s.A.ColIndex[k]]
			r, size = r-term, size+math.Abs(term)
		}
		worst = max(worst, math.Abs(r)/size)
	}
	if !(worst < 1e-12) {
		err = fmt.Errorf("the backward error is %.3g", worst)
	}
	return worst, err
}

// timePlainLoop is substitution on one thread, with the diagonal inverted beforehand.
func (b *bench) timePlainLoop(L *mat.Mat[float64], solution, rhs *vec.Vec[float64]) (m measurement, err error) {
	a, err := L.ToCSR()
	known, readErr := rhs.Values()
	if err = cmp.Or(err, readErr); err != nil {
		return m, err
	}
	x, reciprocals := make([]float64, a.Rows), make([]float64, a.Rows)
	for i := range x {
		reciprocals[i] = 1 / a.Values[a.RowStart[i+1]-1]
	}
	m.Solve, err = b.timeRepeated(func() {
		for i, sum := range known {
			columns := a.ColIndex[a.RowStart[i] : a.RowStart[i+1]-1]
			for k, v := range a.Values[a.RowStart[i]:][:len(columns)] {
				sum -= v * x[columns[k]]
			}
			x[i] = sum * reciprocals[i]
		}
	})
	return m, cmp.Or(err, solution.SetValues(x))
}

// bareSolve holds what cuSPARSE takes by address.
type bareSolve struct {
	one              float64
	bytes            int
	lower            int32
	b, x, descriptor uintptr
}

// timeSpSV times cuSPARSE's analysis, without its allocations, and its solve.
func (b *bench) timeSpSV(L *mat.Mat[float64], x, rhs *vec.Vec[float64]) (m measurement, err error) {
	lib, err := cuda.CuSPARSE().Open(13)
	workspace := device.NewArray[uint8](b.queue, 64<<20+64*x.Len()+32*L.Nonzeros(), "workspace")
	defer workspace.Close()
	var at [3]uintptr
	for k, scope := range [...]func(func(device.Pointer) error) error{rhs.ReadDevice, x.UpdateDevice, workspace.UpdateDevice} {
		err = cmp.Or(err, scope(func(p device.Pointer) error { at[k] = uintptr(p); return nil }))
	}
	if err != nil {
		return m, err
	}
	const fillMode, plain, defaultAlgorithm = 0, 0, 0
	p, dataType, n := &bareSolve{one: 1}, cuda.DataType(num.Float64), uintptr(x.Len())
	defer runtime.KeepAlive(p)
	m = measurement{Setup: math.Inf(1), Solve: math.Inf(1)}
	once := func(handle, matrix uintptr) error {
		err := cmp.Or(
			lib.Do("cusparseSpMatSetAttribute", matrix, fillMode, uintptr(unsafe.Pointer(&p.lower)), 4),
			lib.Do("cusparseCreateDnVec", uintptr(unsafe.Pointer(&p.b)), n, at[0], dataType),
			lib.Do("cusparseCreateDnVec", uintptr(unsafe.Pointer(&p.x)), n, at[1], dataType),
			lib.Do("cusparseSpSV_createDescr", uintptr(unsafe.Pointer(&p.descriptor))),
		)
		defer func() {
			_, _, _ = lib.Do("cusparseDestroyDnVec", p.b), lib.Do("cusparseDestroyDnVec", p.x), lib.Do("cusparseSpSV_destroyDescr", p.descriptor)
		}()
		call := func(function string, last uintptr) error {
			return lib.Do(function, handle, plain, uintptr(unsafe.Pointer(&p.one)), matrix, p.b, p.x, dataType, defaultAlgorithm, p.descriptor, last)
		}
		if err = cmp.Or(err, call("cusparseSpSV_bufferSize", uintptr(unsafe.Pointer(&p.bytes)))); err != nil || p.bytes > workspace.Len() {
			return cmp.Or(err, fmt.Errorf("it asks for a workspace of %d bytes", p.bytes))
		}
		analysis, err := b.timed(func() error { return call("cusparseSpSV_analysis", at[2]) })
		if err != nil {
			return err
		}
		solve, err := b.timeRepeated(func() { b.queue.Fail(call("cusparseSpSV_solve", 0)) })
		m.Setup, m.Solve = min(m.Setup, analysis), min(m.Solve, solve)
		return err
	}
	err = cmp.Or(L.CuSPARSE(once), L.CuSPARSE(once)) // the first loads its kernels
	return m, err
}
