// Package coarsen holds the steps of multigrid's set-up. Each takes matrices to matrices, has a form
// for the host and one for the GPU, and gives the same result however many threads run it.
package coarsen

import (
	"cmp"
	_ "embed"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed team.cuh
var teamHeader string

const (
	what = "multigrid"
	// entriesPerTask is the grain of the host's loops.
	entriesPerTask = 1 << 14
)

// A Work runs steps on one side, and owns every array that they make. After a failure the steps do
// nothing, and return arrays of the right shape or none at all.
type Work struct {
	queue  *device.Queue
	side   device.Side
	arrays []device.AnyArray
	err    error
}

// NewWork returns a Work that owns nothing yet.
func NewWork(q *device.Queue, side device.Side) *Work { return &Work{queue: q, side: side} }

// Err returns the first failure. Running out of device memory does not stick to the queue.
func (w *Work) Err() error { return cmp.Or(w.err, w.queue.Err()) }

// Fail notes err, unless it is nil or there has been a failure already.
func (w *Work) Fail(err error) { w.err = cmp.Or(w.err, err) }

// Close releases all the arrays.
func (w *Work) Close() {
	free(w.arrays...)
	w.arrays = nil
}

// Side returns where the steps run.
func (w *Work) Side() device.Side { return w.side }

// Own makes arrays w's, and allocates them if need be.
func (w *Work) Own(arrays ...device.AnyArray) {
	if w.arrays = append(w.arrays, arrays...); w.err == nil {
		w.err = device.Reserve(w.side, arrays...)
	}
}

// free releases arrays early. Only wrapped ones can fail to close.
func free(arrays ...device.AnyArray) { _ = device.Close(arrays...) }

// NewArray returns n elements that w owns. They read as zeros until they are written.
func NewArray[E device.Element](w *Work, n int) *device.Array[E] {
	a := device.NewLargeArray[E](w.queue, n, what, w.side)
	w.Own(a)
	return a
}

// scan turns counts into starts, and returns their total.
func (w *Work) scan(counts *device.Array[int32]) (total int) {
	if w.err == nil {
		total, w.err = csr.Scan(counts, w.side)
	}
	return total
}

// A param is an argument of a kernel and, if that is an array, how the step uses it.
type param struct {
	arg     device.Arg
	operand func() device.Operand
}

// A nil array is a null pointer.
func use[E device.Element](a *device.Array[E], how func() device.Operand) param {
	if a == nil {
		return param{arg: a}
	}
	return param{a, how}
}

func in[E device.Element](a *device.Array[E]) param    { return use(a, a.In) }
func out[E device.Element](a *device.Array[E]) param   { return use(a, a.Out) }
func inOut[E device.Element](a *device.Array[E]) param { return use(a, a.InOut) }
func integer(n int) param                              { return param{arg: device.Int(n)} }
func number(x float64) param                           { return param{arg: device.Value(x)} }
func flag(set bool) param                              { return param{arg: device.Bool(set)} }

// A step is a loop over items that do not depend on each other.
type step struct {
	event  string
	kernel device.Kernel
	// host does the items from lo to hi.
	host func(h device.Host, lo, hi int)
}

func kernel[T num.Number](source, name string) device.Kernel {
	return device.NewKernel[T](teamHeader+source, name)
}

// graphKernel returns a kernel that touches no values, and so is compiled once for all types.
func graphKernel(source, name string) device.Kernel { return kernel[float32](source, name) }

// each runs a step on n items, with a thread for each. The kernel's first parameter is n.
func (w *Work) each(n int, s step, params ...param) {
	w.run(n, entriesPerTask, s, onThreads(n), append([]param{integer(n)}, params...))
}

// eachRow runs a step on the rows of p, with a team of lanes for each. The kernel's first parameters are ROWS.
func (w *Work) eachRow(p csr.Pattern, s step, params ...param) {
	w.eachRowIn(p.LanesPerRow(), p, s, params...)
}

func (w *Work) eachRowIn(lanes int, p csr.Pattern, s step, params ...param) {
	grain := 1 + entriesPerTask*p.Rows/(p.Rows+p.Nonzeros()+1)
	w.run(p.Rows, grain, s, onThreads(p.Rows*lanes), append([]param{integer(p.Rows), integer(lanes), in(p.Start), in(p.Index)}, params...))
}

type launch func(g *device.Launcher, k device.Kernel, args []device.Arg) error

func onThreads(n int) launch {
	return func(g *device.Launcher, k device.Kernel, args []device.Arg) error { return g.Launch(k, n, args...) }
}

func (w *Work) run(n, grain int, s step, start launch, params []param) {
	if w.err != nil {
		return
	}
	args, operands := make([]device.Arg, len(params)), make([]device.Operand, 0, len(params))
	for k, p := range params {
		if args[k] = p.arg; p.operand != nil {
			operands = append(operands, p.operand())
		}
	}
	w.queue.Run(device.Task{
		Event: s.event, Side: w.side, Operands: operands,
		Host: func(h device.Host) error {
			h.Ranges(n, grain, func(lo, hi int) { s.host(h, lo, hi) })
			return nil
		},
		GPU: func(g *device.Launcher) error { return start(g, s.kernel, args) },
	})
	w.err = w.queue.Err()
}

// read waits for a few integers, and releases them. After a failure they are zeros.
func (w *Work) read(a *device.Array[int32]) []int32 {
	defer free(a)
	values := make([]int32, a.Len())
	if w.err == nil {
		w.err = a.Read(func(from []int32) { copy(values, from) })
	}
	return values
}

// raise sets *at to value if that is larger. A maximum does not depend on the order of its terms.
func raise(at *int32, value int32) {
	for old := atomic.LoadInt32(at); old < value && !atomic.CompareAndSwapInt32(at, old, value); {
		old = atomic.LoadInt32(at)
	}
}

// rank returns an integer that is ordered as |x| is, to single precision, with NaN the largest.
func rank(x float64) int32 { return int32(math.Float32bits(float32(x)) & math.MaxInt32) }

func ranked(r int32) float64 { return float64(math.Float32frombits(uint32(r))) }

// count is 1 if set, and otherwise 0. It compiles to no branch.
func count(set bool) int32 {
	if set {
		return 1
	}
	return 0
}

// hash scatters indices over 32 bits (Wellons's lowbias32).
func hash(i int) uint32 {
	x := uint32(i) + 1
	x = (x ^ x>>16) * 0x7feb352d
	x = (x ^ x>>15) * 0x846ca68b
	return x ^ x>>16
}

// modulus is num.Abs for inner loops, and for values that are scaled so that their squares are finite.
func modulus[T num.Number](v T) float64 {
	re, im := num.Parts(v)
	if im == 0 {
		return math.Abs(re)
	}
	return math.Sqrt(re*re + im*im)
}

// sumOfModuli is for rows, which are mostly too short to gain from vector instructions.
func sumOfModuli[T num.Number](values []T) (sum float64) {
	if unsafe.Sizeof(values[0]) == 4 {
		for _, v := range num.Cast[float32](values) {
			sum += math.Abs(float64(v))
		}
		return sum
	}
	for _, v := range values {
		sum += modulus(v)
	}
	return sum
}
