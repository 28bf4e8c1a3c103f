package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A batchSystem is the blocks of a file of the corpus, repeated until there are count of them.
type batchSystem struct {
	system
	path         string
	order, count int
}

// batchTable takes names such as batch_drm19:100000.
func batchTable(b *bench) (err error) {
	t := table{title: "Batches", method: "The blocks of each file, repeated, in float64. Best of three runs, in milliseconds, as factorization + solve; " +
		"the peer is given dense blocks. ksp.Batch solves to 1e-8 after each cA + I, recomputes every residual and returns every result; bcgs and gmres have Jacobi (most iterations)."}
	own := func(count string) []string {
		return []string{"batch_lidryer:" + count, "batch_drm19:" + count, "batch_gri30:" + count}
	}
	for _, name := range b.names(own("20000"), own("100000")) {
		s, failure := loadBatch(name)
		if errors.Is(failure, errNoCorpus) {
			b.say("%s is skipped: %v", name, failure)
			continue
		}
		if failure == nil {
			failure = b.timeBatch(&t, s)
		}
		if failure != nil {
			err = errors.Join(err, b.failed(name, failure))
		}
	}
	b.show(&t)
	return err
}

func loadBatch(name string) (s batchSystem, err error) {
	file, number, _ := strings.Cut(name, ":")
	if s.count, err = strconv.Atoi(number); err != nil || s.count < 1 {
		return s, errors.New("a batch is named as FILE:BLOCKS")
	}
	if s.system, err = fromCorpus(file); err != nil {
		return s, err
	}
	// The first block ends where no row before reaches.
	for s.order = 1; int(slices.Max(s.A.ColIndex[:s.A.RowStart[s.order]])) >= s.order; {
		s.order++
	}
	s.path = filepath.Join(os.Getenv("TANDEM_CORPUS"), "matrices", file)
	s.B, err = matio.ReadVector[float64](s.path + "_b.mtx.gz")
	return s, err
}

// cycle returns values over and over, n elements in all.
func cycle(values []float64, n int) []float64 { return slices.Repeat(values, n/len(values)+1)[:n] }

// worstMisfit returns the largest relative residual of a block, and an error if that passes the tolerance.
func (s batchSystem) worstMisfit(x []float64, tolerance float64) (worst float64, err error) {
	n, one := s.order, s.system
	one.A.RowStart = one.A.RowStart[:n+1]
	for k := range s.count {
		original := k % (s.A.Rows / n)
		one.A.Values = s.A.Values[original*int(s.A.RowStart[n]):]
		worst = max(worst, one.misfit(s.B[original*n:][:n], x[k*n:][:n]))
	}
	if !(worst <= tolerance) {
		err = fmt.Errorf("a block has a relative residual of %.3g", worst)
	}
	return worst, err
}

func (b *bench) timeBatch(t *table, s batchSystem) error {
	q, n, entries := b.queue, s.order, int(s.A.RowStart[s.order])
	config, peer, timePeer := mat.Config{Type: mat.TypeBatchCSR, BlockSize: n}, "LAPACK", b.timeLAPACKLoop
	if b.side == device.GPU {
		config.Type, peer, timePeer = mat.TypeBatchCSRCUDA, "cuBLAS", b.timeBatchedBLAS
	}
	A, err := mat.FromArrays(n*s.count, n*s.count, mat.Arrays[float64]{
		Start: device.Adopt(q, slices.Clone(s.A.RowStart[:n+1]), "start"), Index: device.Adopt(q, slices.Clone(s.A.ColIndex[:entries]), "index"),
		Values: device.Adopt(q, cycle(s.A.Values, entries*s.count), "values"),
	}, config)
	if err != nil {
		return err
	}
	defer A.Close()
	x, rhs := A.NewVecs()
	defer device.Close(x.Array(), rhs.Array())
	F, err := A.Factor(mat.LU)
	if err = cmp.Or(err, rhs.SetValues(cycle(s.B, n*s.count))); err != nil {
		return err
	}
	var ours measurement
	ours.Setup, _ = b.timeRepeated(func() { q.Fail(F.Refactor(A)) })
	ours.Solve, _ = b.timeRepeated(func() { q.Fail(F.Solve(x, rhs)) })
	solution, err := x.Values()
	if err = cmp.Or(err, F.Close()); err == nil {
		ours.Residual, err = s.worstMisfit(solution, 1e-8)
	}
	if err != nil {
		return err
	}
	theirs, peerErr := timePeer(s)
	phases := func(m measurement) string {
		return strings.TrimPrefix(figure(1e3*m.Setup)+" + "+figure(1e3*m.Solve), " + ")
	}
	cells := []string{"system", s.Name, "order", count(n), "blocks", count(s.count), "LU", phases(ours), "residual", small(ours.Residual),
		peer, phases(theirs), "speed-up", figure(theirs.total() / ours.total())}
	for _, method := range [...][2]string{{ksp.TypePreOnly, pc.TypeLU}, {ksp.TypeBiCGStab, pc.TypeJacobi}, {ksp.TypeGMRES, pc.TypeJacobi}} {
		m, failure := b.timeBatchSolver(s, A, x, rhs, method[0], method[1])
		cells, err = append(cells, method[0], fmt.Sprintf("%s (%d)", figure(1e3*m.Solve), m.Iterations)), errors.Join(err, failure)
	}
	t.add(cells...)
	return errors.Join(err, peerErr)
}

func (b *bench) timeBatchSolver(s batchSystem, A *mat.Mat[float64], x, rhs *vec.Vec[float64], method, preconditioner string) (m measurement, err error) {
	config := ksp.Defaults[float64]()
	config.Type, config.PC.Type = method, preconditioner
	solver, err := ksp.NewBatchWith(A, config)
	if err != nil {
		return m, err
	}
	defer solver.Close()
	var results []ksp.Result
	m.Solve = math.Inf(1)
	for range runs {
		b.queue.Fail(cmp.Or(A.Scale(2), A.Scale(0.5))) // new values, as far as the solver can tell
		seconds, err := b.timed(func() (err error) {
			results, err = solver.Solve(context.Background(), x, rhs)
			return err
		})
		if m.Solve = min(m.Solve, seconds); err != nil {
			return measurement{}, err
		}
	}
	for _, result := range results {
		m.Iterations = max(m.Iterations, result.Iterations)
	}
	solution, err := x.Values()
	if err == nil {
		_, err = s.worstMisfit(solution, 1.01*config.RTol)
	}
	return m, err
}

// timeLAPACKLoop shares the blocks among as many processes as Tandem has threads.
func (b *bench) timeLAPACKLoop(s batchSystem) (m measurement, err error) {
	if !b.peers || !pythonHas("scipy") {
		return m, nil
	}
	text, err := output("env", "OPENBLAS_NUM_THREADS=1", python(), b.peerFile("batch_bench.py"), s.path,
		strconv.Itoa(s.order), strconv.Itoa(s.count), strconv.Itoa(b.queue.Threads()), strconv.Itoa(runs))
	if err == nil {
		m.Solve, err = strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	}
	return m, err
}

// bareBatch holds what cuBLAS takes by address.
type bareBatch struct {
	handle uintptr
	info   int32
}

// timeBatchedBLAS times getrfBatched and getrsBatched alone, on blocks that are restored before each run.
func (b *bench) timeBatchedBLAS(s batchSystem) (m measurement, err error) {
	q, n := b.queue, s.order
	blocks := make([]float64, s.A.Rows*n)
	for i := range s.A.Rows {
		for k := s.A.RowStart[i]; k < s.A.RowStart[i+1]; k++ {
			blocks[int(s.A.ColIndex[k])*n+i%n] = s.A.Values[k]
		}
	}
	original, rhs := vec.FromArray(device.Adopt(q, cycle(blocks, s.count*n*n), "blocks"), device.GPU), vec.FromArray(device.Adopt(q, cycle(s.B, s.count*n), "b"), device.GPU)
	factors, x := original.Clone(), rhs.Clone()
	pointers, pivots := device.NewArray[int64](q, 2*s.count, "pointers"), device.NewArray[int32](q, s.count*(n+1), "pivots")
	defer device.Close(original.Array(), rhs.Array(), factors.Array(), x.Array(), pointers, pivots)
	var at [2]int64
	for k, v := range [...]*vec.Vec[float64]{factors, x} {
		err = cmp.Or(err, v.ReadDevice(func(p device.Pointer) error { at[k] = int64(p); return nil }))
	}
	lib, libErr := cuda.CuBLAS().Open(13)
	if err = cmp.Or(err, libErr, pointers.Overwrite(func(p []int64) {
		for k := range s.count {
			p[k], p[s.count+k] = at[0]+int64(8*k*n*n), at[1]+int64(8*k*n)
		}
	})); err != nil {
		return m, err
	}

	p, order, total := new(bareBatch), uintptr(n), uintptr(s.count)
	call := func(f func(g *device.Launcher, matrices, vectors, rows uintptr) error) func() error {
		return func() error {
			q.Run(device.Task{Side: device.GPU, Operands: []device.Operand{factors.Array().InOut(), x.Array().InOut(), pointers.In(), pivots.InOut()},
				GPU: func(g *device.Launcher) error {
					return f(g, uintptr(pointers.At(g)), uintptr(pointers.At(g))+8*total, uintptr(pivots.At(g)))
				}})
			return q.Err()
		}
	}
	if err := call(func(g *device.Launcher, _, _, _ uintptr) error {
		return cmp.Or(lib.Do("cublasCreate_v2", uintptr(unsafe.Pointer(&p.handle))), lib.Do("cublasSetStream_v2", p.handle, g.Stream()))
	})(); err != nil {
		return m, err
	}
	m = measurement{Setup: math.Inf(1), Solve: math.Inf(1)}
	for range 1 + runs {
		factors.Copy(original)
		x.Copy(rhs)
		factor, _ := b.timed(call(func(_ *device.Launcher, matrices, _, rows uintptr) error {
			return lib.Do("cublasDgetrfBatched", p.handle, order, matrices, order, rows, rows+4*order*total, total)
		}))
		solve, _ := b.timed(call(func(_ *device.Launcher, matrices, vectors, rows uintptr) error {
			return lib.Do("cublasDgetrsBatched", p.handle, uintptr(cuda.Plain), order, 1, matrices, order, rows, vectors, order, uintptr(unsafe.Pointer(&p.info)), total)
		}))
		m.Setup, m.Solve = min(m.Setup, factor), min(m.Solve, solve)
	}
	_ = call(func(*device.Launcher, uintptr, uintptr, uintptr) error { return lib.Do("cublasDestroy_v2", p.handle) })()
	solution, err := x.Values() // a failure has stuck
	if err == nil {
		_, err = s.worstMisfit(solution, 1e-8)
	}
	return m, err
}
