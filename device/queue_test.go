package device_test

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

func onGPU(q *device.Queue, values ...float64) *vec.Vec[float64] {
	return vec.FromArray(device.Adopt(q, values, "vector"), device.GPU)
}

func mustHold(t *testing.T, v *vec.Vec[float64], want ...float64) {
	t.Helper()
	if got := conform.Get(v.Values())(t); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestFailureSticksUntilRecover(t *testing.T) {
	d := shadow.New()
	q := conform.OpenOn(t, conform.Config(), d)
	x, y, z := onGPU(q, 1, 2), onGPU(q, 3, 4), onGPU(q, 5)
	d.FailAt[shadow.Launch] = 1
	y.AXPY(vec.Const(2.0), x)
	z.Scale(vec.Const(2.0)) // a later pass, which is dropped
	_, err := x.Values()
	conform.Fails(t, err, device.ErrDevice)
	_, err = x.Norm(vec.Two)
	conform.Fails(t, err, device.ErrDevice)

	conform.Must(t, q.Recover())
	mustHold(t, x, 1, 2)
	for _, output := range []*vec.Vec[float64]{y, z} {
		_, err = output.Values()
		conform.Fails(t, err, device.ErrInvalid)
	}
	y.Copy(x)
	mustHold(t, y, 1, 2)
}

func TestExhaustedMemoryIsAnOrdinaryError(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		var q *device.Queue
		switch target {
		case conform.GPU:
			q = target.Open(t)
		case conform.Shadow:
			d := shadow.New()
			d.Capacity = 1 << 20
			q = conform.OpenOn(t, conform.Config(), d)
		default:
			t.Skip("no device memory")
		}
		conform.Fails(t, device.NewArray[float64](q, 1<<38, "a huge array").Reserve(device.GPU), device.ErrOutOfMemory, "a huge array")
		x := onGPU(q, 1, 2)
		x.Scale(vec.Const(2.0))
		mustHold(t, x, 2, 4)
	})
}

func TestAllocatorReusesClosedAndForgottenArrays(t *testing.T) {
	d := shadow.New()
	d.Capacity = 1 << 20
	q := conform.OpenOn(t, conform.Config(), d)
	for range 10 {
		a := device.NewArray[uint8](q, 600<<10, "array")
		conform.Must(t, errors.Join(a.Reserve(device.GPU), a.Close()))
	}
	if d.Calls[shadow.Alloc] != 1 {
		t.Errorf("%d allocations for one block at a time", d.Calls[shadow.Alloc])
	}
	for k := range 10 {
		conform.Must(t, device.NewArray[uint8](q, (600+40*k)<<10, "array").Reserve(device.GPU))
	}
	runtime.GC()
	if held, _ := q.Memory(); held != 0 {
		t.Errorf("garbage holds %d bytes", held)
	}
}

func TestLargeCopiesRoundTrip(t *testing.T) {
	q := conform.GPU.Open(t)
	for _, n := range []int{1, 8191, 8193, 32769, 5<<20 + 3} {
		want := conform.Random[float64](conform.Rand(n), n)
		x := onGPU(q, slices.Clone(want)...)
		mustHold(t, x.Clone(), want...)
	}
}

func TestFallbackIsLoggedOrRefused(t *testing.T) {
	hostOnly := func(q *device.Queue) *vec.Vec[float64] {
		x := onGPU(q, 1)
		x.Scale(vec.Const(2.0))
		q.Run(device.Task{Event: "Negate", Side: device.GPU, Operands: []device.Operand{x.Array().InOut()}, Host: func(h device.Host) error {
			x.Array().On(h)[0] *= -1
			return nil
		}})
		return x
	}
	config := conform.Config()
	strict := conform.Shadow.OpenWith(t, config)
	hostOnly(strict)
	conform.Fails(t, strict.Err(), device.ErrFallback, "Negate")
	conform.Must(t, strict.Recover())

	config.Strict = false
	lenient := conform.Shadow.OpenWith(t, config)
	mustHold(t, hostOnly(lenient), -2)
	if got := lenient.Log().Totals().Fallbacks; got != 1 {
		t.Errorf("%d fallbacks logged, want 1", got)
	}
}

func TestUsersKernel(t *testing.T) {
	const source = "KERNEL ramp(int n, T step, T* x) { FOR_EACH(i, n) x[i] += step * T(i); }"
	conform.Each(t, func(t *testing.T, target conform.Target) {
		for _, policy := range []device.LaunchPolicy{{BlockSize: 32, GridStride: true}, {BlockSize: 1024}} {
			config := conform.Config()
			config.Launch = policy
			q := target.OpenWith(t, config)
			x, want := device.NewArray[complex64](q, 9000, "ramp"), make([]complex128, 9000)
			q.Run(device.Task{
				Event: "Ramp", Side: target.Side(), Operands: []device.Operand{x.InOut()},
				Host: func(h device.Host) error {
					for i := range x.On(h) {
						x.On(h)[i] += 2i * complex(float32(i), 0)
					}
					return nil
				},
				GPU: func(g *device.Launcher) error {
					return g.Launch(device.NewKernel[complex64](source, "ramp"), x.Len(), device.Int(x.Len()), device.Value[complex64](2i), x)
				},
			})
			for i := range want {
				want[i] = complex(0, float64(2*i))
			}
			conform.Must(t, x.Read(func(got []complex64) { conform.Near(t, "ramp", got, want, 0) }))
		}
	})
}

func TestWrappedHostMemory(t *testing.T) {
	q, mine := conform.Shadow.Open(t), []float64{1, 2}
	x, y := vec.FromArray(device.Wrap(q, mine, device.Direct, "vector"), device.GPU), onGPU(q, 0, 0)
	y.AXPY(vec.Const(1.0), x)
	mine[0] = 10
	y.AXPY(vec.Const(1.0), x)
	mustHold(t, y, 11, 4)
	x.Copy(y)
	conform.Must(t, x.Close())
	if !slices.Equal(mine, []float64{11, 4}) {
		t.Errorf("after Close the caller has %v", mine)
	}
}

func TestUseAfterClose(t *testing.T) {
	q := conform.Shadow.Open(t)
	x, y := onGPU(q, 1), onGPU(q, 2)
	conform.Must(t, x.Close())
	_, err := x.Values()
	conform.Fails(t, err, device.ErrClosed, "vector")
	conform.Must(t, q.Close())
	y.Scale(vec.Const(2.0))
	_, err = y.Norm(vec.Two)
	conform.Fails(t, err, device.ErrClosed, "queue")
}

func TestLogKeepsTheSidesApart(t *testing.T) {
	var output bytes.Buffer
	config := conform.Config()
	config.Log.Info, config.Log.Output = true, &output
	q := conform.Shadow.OpenWith(t, config)
	q.Log().Enable()
	x := onGPU(q, make([]float64, 100)...)
	y := conform.Get(vec.New[float64](q, 100, vec.Seq))(t)
	x.Scale(vec.Const(2.0))
	y.AXPY(vec.Const(2.0), x)
	report := q.Log().Report()
	if e := report.Event("VecScale"); e.Calls != 1 || e.DeviceFlops != 100 || e.HostFlops != 0 || e.Bytes != 1600 || e.BytesToDevice != 800 {
		t.Errorf("VecScale: %+v", e)
	}
	if e := report.Event("VecAXPY"); e.HostFlops != 200 || e.DeviceFlops != 0 || e.Bytes != 2400 || e.BytesToHost != 800 {
		t.Errorf("VecAXPY: %+v", e)
	}
	if trace := output.String(); !strings.Contains(trace, "VecAXPY") || !strings.Contains(trace, "last written on the GPU") {
		t.Errorf("the trace does not explain the download:\n%s", trace)
	}
}

func TestOptions(t *testing.T) {
	open := func(flags string) (*device.Queue, error) {
		return device.Open(conform.Get(options.ParseString(flags))(t))
	}
	q := conform.Get(open("-device_threads 5 -device_select 99"))(t)
	if q.Threads() != 5 {
		t.Errorf("%d threads, want 5", q.Threads())
	}
	conform.Fails(t, q.OpenGPU(), device.ErrNoGPU)
	conform.Must(t, q.Close())

	_, err := open("-device_thread 5")
	conform.Fails(t, err, options.ErrUnknown, "-device_threads")
	_, err = open("-device_block_size 100")
	conform.Fails(t, err, options.ErrValue, "multiple of 32")
}

func TestLargeArraysShareMemoryAndStillStartAsZeros(t *testing.T) {
	const n = 1 << 15
	q := conform.Host.Open(t)
	var memory *float64 // keeps the collector from it
	for round := range 3 {
		a := device.NewLargeArray[float64](q, n-round, "test")
		conform.Must(t, a.Slice(0, 1+round%2*(a.Len()-1)).Overwrite(func(some []float64) { some[0] = 0 }))
		conform.Must(t, a.Update(func(values []float64) {
			if round > 0 && &values[0] != memory {
				t.Errorf("round %d has fresh memory", round)
			}
			if slices.Max(values) != 0 {
				t.Errorf("round %d starts with the values of the last", round)
			}
			memory, values[0], values[n/2] = &values[0], 1, 1
		}))
		conform.Must(t, a.Close())
	}
}
