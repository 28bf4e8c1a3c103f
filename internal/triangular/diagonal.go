package triangular

import (
	_ "embed"
	"fmt"
	"sync"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed diagonal.cu
	diagonalKernels string
	diagonalSource  = triangleHeader + diagonalKernels
)

// A DiagonalError names the first row whose diagonal entry cannot be divided by. If it is neither
// missing nor infinite or NaN, it is zero or so small that it has no reciprocal.
type DiagonalError struct {
	Row                int
	Missing, NotFinite bool
}

func (e *DiagonalError) Error() string {
	return fmt.Sprintf("the diagonal entry of row %d cannot be divided by", e.Row)
}

// A fault is one number, (rows − row)·flaws + flaw, so that the largest is that of the first row.
// diagonal.cu has the same constants.
const (
	flawZero = iota
	flawMissing
	flawNotFinite
	flaws
)

// invertDiagonal fills s.own.
func (s *Solver[T]) invertDiagonal() error {
	worst := device.NewArray[int64](s.Queue(), 1, "counts")
	defer worst.Close()
	if err := device.Reserve(s.side, s.own, worst); err != nil {
		return err
	}
	s.Queue().Run(device.Task{
		Event: eventRefresh, Side: s.side, Operands: s.a.In(s.split.In(), s.own.Out(), worst.InOut()),
		Host: func(h device.Host) error {
			var lock sync.Mutex
			t, values, own, out := s.on(h), s.a.Values.On(h), s.own.On(h), worst.On(h)
			h.Ranges(s.Rows, rowsPerTask, func(lo, hi int) {
				if row, flaw := invert(own, t, values, lo, hi); row < hi {
					lock.Lock()
					defer lock.Unlock()
					out[0] = max(out[0], int64(s.Rows-row)*flaws+flaw)
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](diagonalSource, "invert_diagonal"), s.Rows, s.arg(), s.a.Values, s.own, worst)
		},
	})
	var code int64
	if err := worst.Read(func(w []int64) { code = w[0] }); err != nil || code == 0 {
		return err
	}
	return fault.Trace(&DiagonalError{s.Rows - int(code/flaws), code%flaws == flawMissing, code%flaws == flawNotFinite})
}

// invert does the rows from lo, and returns the one at which it stopped.
func invert[T num.Number](reciprocals []T, t *rows, values []T, lo, hi int) (row int, flaw int64) {
	for i := lo; i < hi; i++ {
		k := t.diagonal(int32(i))
		if k < 0 {
			return i, flawMissing
		}
		if !num.IsFinite(values[k]) {
			return i, flawNotFinite
		}
		if reciprocals[i] = 1 / values[k]; !num.IsFinite(reciprocals[i]) {
			return i, flawZero
		}
	}
	return hi, 0
}
