package device_test

import (
	"fmt"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/vec"
)

const closedByCount = 7

// counted records work behind a gate that closes after it has been done that many times.
func counted(q *device.Queue, side device.Side, times int, work ...func()) (*device.Program, *vec.Scalars[float64]) {
	state := vec.NewOn[float64](q, vec.SelfLayout(1), side).NewScalars(2)
	gate, count := vec.NewGate(state.At(0)), state.At(1)
	return q.Record(func() {
		gate.Do(func() {
			for _, operation := range work {
				operation()
			}
			count.Set(count.Plus(vec.Const(1.0)))
			gate.RequireLess(count, vec.Const(float64(times)), closedByCount)
		})
	}), state
}

// withProcessors gives the emulator three, so that a chain has several blocks.
func withProcessors(t *testing.T, target conform.Target) (*device.Queue, *shadow.Device) {
	if target != conform.Emulated || target.IsHardware() {
		return target.Open(t), nil
	}
	d := conform.NewEmulated(t, conform.Config())
	d.Processors = 3
	return conform.OpenOn(t, conform.Config(), d), d
}

func TestRepeatingChangesNoResult(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		const count, times = 7, 3
		q, _ := withProcessors(t, target)
		reference, sizes := conform.Host.Open(t), []int{5, 256, 257, 700, 769, 1600, 5000, 700}
		if target == conform.GPU {
			sizes = append(sizes, 33_000, 34_000, 70_000, 250_001, 900_000, 1_000_003)
		}
		for seed, n := range sizes {
			work, result := randomWork(t, q, target, seed, n, count)
			program, state := counted(q, target.Side(), times, work...)
			for _, more := range []int{0, 1, 50, 1} {
				program.Repeat(more)
			}
			if runsKernels := target == conform.Emulated || target == conform.GPU; program.IsOneKernel() != runsKernels {
				t.Errorf("seed %d: IsOneKernel is %v", seed, !runsKernels)
			}
			conform.Must(t, state.Read(func(state []complex128) {
				if state[0] != closedByCount || state[1] != times {
					t.Errorf("seed %d: the gate and the count are %v", seed, state)
				}
			}))
			conform.Near(t, fmt.Sprint("seed ", seed), result(), unfused(t, reference, seed, n, count, times), 1e6)
		}
	})
}

func TestChainLaunches(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target != conform.Emulated || target.IsHardware() {
			t.Skip("only the emulator both counts launches and runs kernels")
		}
		const n, times = 700, 5
		for name, c := range map[string]struct {
			n, launches     int
			crowded, failed bool
		}{
			"short": {n: n, launches: 1}, "long": {n: 50 * n, launches: 2 * times},
			"crowded": {n: n, launches: 2 * times, crowded: true}, "failed": {n: n, launches: 1, failed: true},
		} {
			q, d := withProcessors(t, target)
			x := vec.NewOn[float64](q, vec.SelfLayout(c.n), device.GPU)
			y, sum := x.Like(), x.NewScalars(1).At(0)
			x.Set(vec.Const(1.0))
			program, _ := counted(q, device.GPU, times, func() { sum.Sum(x) }, func() { y.AXPY(sum, x) })
			before := d.Calls[shadow.Launch]
			if d.Crowded = c.crowded; c.failed {
				d.FailAt[shadow.Launch] = before + 1
			}
			program.Repeat(times)
			if launches := d.Calls[shadow.Launch] - before + 2*max(0, d.Calls[shadow.GraphLaunch]-1); launches != c.launches {
				t.Errorf("%s: %d launches, want %d", name, launches, c.launches)
			}
			if c.failed {
				conform.Fails(t, q.Wait(), device.ErrDevice)
				conform.Must(t, q.Recover())
				conform.Fails(t, y.Read(func([]float64) {}), device.ErrInvalid)
			} else if got := conform.Get(y.Sum())(t); got != float64(times*c.n*c.n) {
				t.Errorf("%s: the sum is %v, want %v", name, got, times*c.n*c.n)
			}
		}
	})
}
