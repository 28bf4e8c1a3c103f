package device_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/shadow"
	"github.com/tandem-linalg/tandem/vec"
)

// A loadWatcher notes what is loaded, and what is foreseen each time. It runs nothing.
type loadWatcher struct {
	*shadow.Device
	loaded   []string
	foreseen [][]string
}

func (*loadWatcher) RunsKernels() bool          { return true }
func (*loadWatcher) Launch(*accel.Launch) error { return nil }

func (w *loadWatcher) Load(source, _ string, soon func() []string) (accel.Function, error) {
	w.loaded, w.foreseen = append(w.loaded, source), append(w.foreseen, soon())
	return accel.Function{Resident: 1}, nil
}

func TestFirstKernelBringsThoseThatFollow(t *testing.T) {
	w := &loadWatcher{Device: shadow.New()}
	q := device.NewOn(conform.Config(), w)
	defer q.Close()
	newVec := func(n int) *vec.Vec[float64] { return vec.FromArray(device.NewArray[float64](q, n, "x"), device.GPU) }
	x, y, z := newVec(5), newVec(6), newVec(7)

	done := q.Expect(device.NewKernel[float64]("KERNEL expected() {}", "expected"))
	q.Record(func() {
		x.Abs(x)
		y.Set(vec.Const(1.0))
	}).Run()
	done()
	z.Reciprocal(z)
	conform.Must(t, q.Err())

	if len(w.loaded) != 3 {
		t.Fatalf("%d kernels are loaded, want 3", len(w.loaded))
	}
	if first := w.foreseen[0]; len(first) != 3 || !strings.HasSuffix(first[0], "expected() {}") || !slices.Equal(first[1:], w.loaded[:2]) {
		t.Errorf("the %d sources that are foreseen are not the expected one and the program's two", len(first))
	}
	if left := len(w.foreseen[2]); left > 0 {
		t.Errorf("%d sources are still foreseen afterwards", left)
	}
}
