package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

const denseRuns = 5

// A denseCase is one operation, on matrices of any order.
type denseCase struct {
	name  string
	flops func(n float64) float64
	kind  mat.FactorKind // of the factors that it makes or uses
}

func denseCases() []denseCase {
	return []denseCase{
		{"product", func(n float64) float64 { return 2 * n * n * n }, mat.LU},
		{"LU", func(n float64) float64 { return 2 * n * n * n / 3 }, mat.LU},
		{"Cholesky", func(n float64) float64 { return n * n * n / 3 }, mat.Cholesky},
		{"QR", func(n float64) float64 { return 4 * n * n * n / 3 }, mat.QR},
		{"solve", func(n float64) float64 { return 2 * n * n }, mat.LU},
	}
}

// denseSystem is the matrices and vectors of one order, by columns.
type denseSystem struct {
	n                      int
	general, definite, out *mat.Mat[float64]
	x, b, r                *vec.Vec[float64]
}

func denseTable(b *bench) (err error) {
	orders, cases := []int{32, 500, 1000, 2000}, denseCases()[:3]
	if b.queue.Threads() >= 8 { // fewer would take minutes
		orders = append(orders, 4000)
	}
	if b.side == device.GPU {
		orders, cases = []int{32, 2000, 8192}, denseCases()
	}
	peer, theirs, err := b.runOpenBLAS(orders)
	t := table{title: "Dense products and factorizations", method: fmt.Sprintf("In float64, through the public API, best of %d runs, in microseconds a call. "+
		"A factorization is out of place: on both sides of the comparison it copies the matrix, and learns whether it has succeeded. "+
		"The solve is with LU factors and one vector. Columns marked “rows” are for row-major matrices.", denseRuns)}
	for _, n := range orders {
		s, failure := b.newDenseSystem(n)
		if failure != nil {
			return errors.Join(err, failure)
		}
		for _, c := range cases {
			name := fmt.Sprint(c.name, " ", n)
			byColumns, failure := b.timeDense(s, c, false)
			byRows, rowsFailure := b.timeDense(s, c, true)
			their, added := theirs[name], ""
			if failure = cmp.Or(failure, rowsFailure); failure == nil && b.side == device.GPU {
				their, failure = b.timeBare(s, c)
				added = fmt.Sprintf("%+.1f", 1e6*(byColumns-their))
			}
			if failure != nil {
				err = errors.Join(err, b.failed(name, failure))
				continue
			}
			t.add("operation", c.name, "order", count(n), "time", figure(1e6*byColumns), "Gflop/s", figure(c.flops(float64(n))/byColumns/1e9),
				"time, rows", figure(1e6*byRows), peer, figure(1e6*their), "added", added,
				"% of its speed", figure(100*their/byColumns), "%, rows", figure(100*their/byRows))
		}
		err = errors.Join(err, s.general.Close(), s.definite.Close(), s.out.Close(), device.Close(s.x.Array(), s.b.Array(), s.r.Array()))
	}
	b.show(&t)
	return err
}

func (b *bench) newDenseSystem(n int) (*denseSystem, error) {
	config := mat.Config{Type: mat.TypeDense}
	if b.side == device.GPU {
		config.Type = mat.TypeDenseCUDA
	}
	general, definite := make([]float64, n*n), make([]float64, n*n)
	random := rand.New(rand.NewPCG(1, 2))
	for k := range general {
		general[k] = 2*random.Float64() - 1
	}
	for j := range n {
		for i := range n {
			definite[i+j*n] = general[i+j] * general[max(i-j, j-i)]
		}
		definite[j+j*n] += float64(n)
	}
	s, rhs := &denseSystem{n: n}, gallery.Noise(n, 1)
	var errs [3]error
	s.general, errs[0] = mat.FromDenseWith(b.queue, mat.Dense[float64]{Rows: n, Cols: n, Values: general}, config)
	s.definite, errs[1] = mat.FromDenseWith(b.queue, mat.Dense[float64]{Rows: n, Cols: n, Values: definite}, config)
	s.out, errs[2] = mat.FromDenseWith(b.queue, mat.Dense[float64]{Rows: n, Cols: n}, config)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	s.x, s.b = s.general.NewVecs()
	s.r = s.b.Like()
	return s, s.b.SetValues(rhs)
}

// operand returns the matrix that a case works on.
func (s *denseSystem) operand(c denseCase) *mat.Mat[float64] {
	if c.kind == mat.Cholesky {
		return s.definite
	}
	return s.general
}

// timeDense returns the seconds of one call, and checks its result. A transpose is a row-major matrix.
func (b *bench) timeDense(s *denseSystem, c denseCase, byRows bool) (float64, error) {
	A, B, C := s.operand(c), s.definite, s.out
	if byRows {
		A, B, C = A.T(), B.T(), C.T()
	}
	if c.name == "product" {
		seconds, err := s.fastest(c, func() error { return C.Mul(1, A, B, 0) }, b.queue.Wait)
		B.Apply(s.x, s.b)
		C.Apply(s.r, s.b)
		return seconds, cmp.Or(err, s.check(A, s.r))
	}
	factors, err := A.Factor(c.kind)
	if err != nil {
		return 0, err
	}
	defer factors.Close()
	work := func() error { return factors.Refactor(A) }
	if c.name == "solve" {
		work = func() error { return factors.Solve(s.x, s.b) }
	}
	seconds, err := s.fastest(c, work, b.queue.Wait)
	s.r.Copy(s.b)
	return seconds, cmp.Or(err, factors.Solve(s.x, s.b), s.check(A, s.r))
}

// check returns an error unless A·s.x is close to want, which it overwrites.
func (s *denseSystem) check(A *mat.Mat[float64], want *vec.Vec[float64]) error {
	size, _ := want.Norm(vec.Two) // a failure sticks, and shows below
	A.Residual(want, s.x, want)
	misfit, err := want.Norm(vec.Two)
	if err == nil && !(misfit <= 1e-6*size) {
		return fmt.Errorf("the result is off by %.3g of its size", misfit/size)
	}
	return err
}

// fastest returns the seconds of one call of work, repeated enough to be timed, after a run to warm up.
func (s *denseSystem) fastest(c denseCase, work, wait func() error) (float64, error) {
	repeats, best := max(1, min(200, 1e9/(s.n*s.n*s.n))), math.Inf(1)
	if c.name == "solve" {
		repeats = max(repeats, 10)
	}
	for run := range 1 + denseRuns {
		start := time.Now()
		for range repeats {
			if err := work(); err != nil {
				return 0, err
			}
		}
		if err := wait(); err != nil {
			return 0, err
		}
		if run > 0 {
			best = min(best, time.Since(start).Seconds()/float64(repeats))
		}
	}
	return best, nil
}

// runOpenBLAS returns the name of the side's peer and, on the host, its seconds by operation and order.
func (b *bench) runOpenBLAS(orders []int) (name string, seconds map[string]float64, err error) {
	switch {
	case b.side == device.GPU:
		return "bare call", nil, nil
	case !b.peers:
		return "OpenBLAS", nil, nil
	case !pythonHas("scipy"):
		b.say("OpenBLAS is skipped: %s does not have SciPy, and TANDEM_PYTHON can name another", python())
		return "OpenBLAS", nil, nil
	}
	// Settings that hold OpenBLAS to older kernels would flatter Tandem.
	// A build on OpenMP heeds only OpenMP's count of threads.
	threads := strconv.Itoa(b.queue.Threads())
	command := []string{"env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE", "OPENBLAS_NUM_THREADS=" + threads, "OMP_NUM_THREADS=" + threads,
		python(), b.peerFile("dense_bench.py"), strconv.Itoa(denseRuns)}
	for _, n := range orders {
		command = append(command, strconv.Itoa(n))
	}
	var result struct {
		Kernel  string
		Seconds map[string]float64
	}
	text, err := output(command...)
	err = cmp.Or(err, json.Unmarshal(text, &result))
	if result.Kernel == "" {
		return "SciPy", result.Seconds, err
	}
	return "OpenBLAS, " + result.Kernel, result.Seconds, err
}
