package work

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
)

//go:embed team.cuh
var teamHeader string

// EntriesPerTask is the grain of the host's loops.
const EntriesPerTask = 1 << 14

// A Param is an argument of a kernel and, if that is an array, how the step uses it.
type Param struct {
	arg     device.Arg
	operand func() device.Operand
}

// A nil array is a null pointer.
func use[E device.Element](a *device.Array[E], how func() device.Operand) Param {
	if a == nil {
		return Param{arg: a}
	}
	return Param{a, how}
}

// In is an array that the step reads.
func In[E device.Element](a *device.Array[E]) Param { return use(a, a.In) }

// Out is an array of which the step writes every element.
func Out[E device.Element](a *device.Array[E]) Param { return use(a, a.Out) }

// InOut is an array that the step updates.
func InOut[E device.Element](a *device.Array[E]) Param { return use(a, a.InOut) }

// Int is an integer.
func Int(n int) Param { return Param{arg: device.Int(n)} }

// Float is a double.
func Float(x float64) Param { return Param{arg: device.Value(x)} }

// Flag is an int that is 1 or 0.
func Flag(set bool) Param { return Param{arg: device.Bool(set)} }

// A Loop is a step's two forms.
type Loop struct {
	event  string
	kernel device.Kernel
	host   func(h device.Host, lo, hi int)
}

// Step returns the loop whose host form does the items from lo to hi.
func Step(event string, kernel device.Kernel, host func(h device.Host, lo, hi int)) Loop {
	return Loop{event, kernel, host}
}

// Kernel returns a kernel whose source may use team.cuh.
func Kernel[T num.Number](source, name string) device.Kernel {
	return device.NewKernel[T](teamHeader+source, name)
}

// GraphKernel returns a kernel that touches no values, and so is compiled once for all types.
func GraphKernel(source, name string) device.Kernel { return Kernel[float32](source, name) }

// Each runs a step on n items, with a thread for each. The kernel's first parameter is n.
func (w *Work) Each(n int, s Loop, params ...Param) {
	w.Run(n, EntriesPerTask, s, OnThreads(n), append([]Param{Int(n)}, params...))
}

// EachRow runs a step on the rows of p, with a team of lanes for each. The kernel's first parameters are ROWS.
func (w *Work) EachRow(p csr.Pattern, s Loop, params ...Param) {
	w.EachRowIn(p.LanesPerRow(), p, s, params...)
}

// EachRowIn is [Work.EachRow] with teams of that many lanes, a power of two.
func (w *Work) EachRowIn(lanes int, p csr.Pattern, s Loop, params ...Param) {
	grain := 1 + EntriesPerTask*p.Rows/(p.Rows+p.Nonzeros()+1)
	w.Run(p.Rows, grain, s, OnThreads(p.Rows*lanes), append([]Param{Int(p.Rows), Int(lanes), In(p.Start), In(p.Index)}, params...))
}

// A Launch starts a step's kernel.
type Launch func(g *device.Launcher, k device.Kernel, args []device.Arg) error

// OnThreads starts a KERNEL that has work for n threads.
func OnThreads(n int) Launch {
	return func(g *device.Launcher, k device.Kernel, args []device.Arg) error { return g.Launch(k, n, args...) }
}

// OnBlocks starts a BLOCK_KERNEL in n blocks.
func OnBlocks(n int) Launch {
	return func(g *device.Launcher, k device.Kernel, args []device.Arg) error {
		return g.LaunchBlocks(k, n, args...)
	}
}

// Run runs a step on n items, which the host's workers take grain at a time.
func (w *Work) Run(n, grain int, s Loop, start Launch, params []Param) {
	if w.Fail(w.queue.Pool().Cancelled()); w.err != nil {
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
