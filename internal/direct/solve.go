package direct

import (
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

const (
	// solveWidth is how many right-hand sides pass through the tree together.
	solveWidth = 16
	// courseSize is that of a Course in refine.cu.
	courseSize = 88
)

// A workspace is the memory of a solve, in columns of one length.
type workspace struct {
	length, counterCount int
	scratch              bundle

	residual, trial, y, x, tails, counters buffer
	courses, active, solved                buffer
}

func (f *factors) newWorkspace(p shape, width int) *workspace {
	w := &workspace{length: max(p.rows, p.cols), counterCount: 3*len(f.fronts) + 2, scratch: bundle{queue: f.scratch.queue, what: f.scratch.what}}
	columns := func(bytes int) buffer { return w.scratch.add(width * bytes) }
	w.residual, w.trial = columns(w.length*p.kind.Size()), columns(w.length*p.kind.Size())
	w.y, w.x, w.tails = columns(w.length*f.kind.Size()), columns(w.length*f.kind.Size()), columns(len(f.tree.Border)*f.kind.Size())
	w.counters, w.courses, w.active, w.solved = columns(4*w.counterCount), columns(courseSize), columns(4), columns(4)
	return w
}

// A request is a solve of op(A)·x = b for some columns, which lie a workspace's length apart.
type request struct {
	x, b     device.Arg
	operands []device.Operand
	width    int
	op       dense.Op
	refined  bool
}

// solve gives the queue a solve with all the steps of refinement that it may need.
func (f *factors) solve(m *matrix, config frontal.Config, w *workspace, r request) {
	v := f.variant
	m.Queue().Run(device.Task{
		Event: eventSolve, Side: device.GPU, Capturable: true, GPU: csr.Launches(func(l *csr.Launcher) { f.startSolve(l, m, config, v, w, r) }),
		Operands: slices.Concat(r.operands, m.in(), f.constants.in(), f.results.in(), w.scratch.out()),
		Flops:    4 / f.sides * f.entries * r.width * f.kind.FlopScale(), Bytes: 2 / f.sides * f.entries * f.kind.Size(),
	})
}

func (f *factors) startSolve(l *csr.Launcher, m *matrix, config frontal.Config, v variant, w *workspace, r request) {
	transposed, conjugate := r.op&dense.Transpose != 0, r.op&dense.Conjugate != 0
	rowScales, colScales := f.scales(v.method)
	in, out := device.Struct{f.rowOrder, rowScales, device.Int(m.Rows)}, device.Struct{f.colOrder, colScales, device.Int(m.Cols)}
	if transposed {
		in, out = out, in
	}
	// Where the factors give the adjoint for the transpose, the whole equation is conjugated.
	backwards := transposed != f.wide
	conjugateVectors := conjugate != (backwards && (v.hermitian || v.method == frontal.QR))
	trial, steps, rounded, epsilon := r.x, 0, device.Bool(f.kind != m.kind), m.kind.Epsilon()
	if r.refined {
		trial, steps = w.trial, config.MostSteps()
	}
	refinement := device.Struct{
		l.Gate(), w.courses, w.active, w.solved, r.b, r.x, w.residual, trial, w.y, rounded, w.x, rounded, w.counters, in, out,
		device.Int(r.width), device.Int(w.length), device.Int(w.counterCount), device.Bool(conjugate), device.Bool(conjugateVectors), device.Int(steps),
		device.Value(config.Target(m.kind)), device.Value(frontal.RoundingLevel * epsilon), device.Value(frontal.StalledLevel * epsilon),
	}
	shared := func(threads int) int {
		return r.width * min(ceilDiv(threads+1, block), ceilDiv(residentBlocks, r.width))
	}
	forest := f.forest(v, [5]buffer{})
	sweep := func(name string, side, conjugate bool) {
		startKernel(l, f.kind, sweepSource, name, shared(warp*len(f.tasks)), forest, f.sweep(l, w, r.width, side, conjugate))
	}
	rotate := func(name string) {
		startKernel(l, f.kind, reflectSource, name, shared(block*len(f.fronts)), forest, f.sweep(l, w, r.width, false, false), f.stairs.arg)
	}
	lines, count := m.lines(transposed)

	startKernel(l, m.kind, refineSource, "begin", 1, refinement)
	for step := 0; step == 0 || r.refined && step <= steps+1; step++ {
		startKernel(l, m.kind, refineSource, "find_residual", shared(8*count), refinement, device.Int(step), lines)
		startKernel(l, m.kind, refineSource, "judge", shared(w.length), refinement, device.Int(step))
		switch {
		case step > steps:
			return
		case v.method != frontal.QR:
			sweep("climb", backwards, false)
			sweep("descend", !backwards, v.hermitian)
		case backwards:
			sweep("climb", true, true)
			rotate("rotate_down")
		default:
			rotate("rotate_up")
			sweep("descend", true, false)
		}
		startKernel(l, m.kind, refineSource, "correct", shared(w.length), refinement, device.Int(step))
	}
}

func (f *factors) sweep(l *csr.Launcher, w *workspace, width int, side, conjugate bool) device.Struct {
	return device.Struct{
		l.Gate(), w.active, f.taskList, w.y, w.x, w.tails, w.counters, device.Int(len(f.tasks)), device.Int(len(f.fronts)),
		device.Int(width), device.Int(w.length), device.Int(len(f.tree.Border)), device.Bool(side), device.Bool(conjugate),
	}
}

// allSolved waits for the last solve, and reports whether refinement succeeded on its columns.
func (w *workspace) allSolved(width int) (bool, error) {
	solved, err := read[int32](w.solved)
	return err == nil && !slices.Contains(solved[:width], 0), err
}

// A station holds right-hand sides and solutions as the kernels need them, whatever their caller's layout.
type station[T num.Number] struct {
	x, b *device.Array[T]
}

func newStation[T num.Number](q *device.Queue, entries int) (station[T], error) {
	s := station[T]{device.NewArray[T](q, entries, "solutions"), device.NewArray[T](q, entries, "right-hand sides")}
	return s, device.Reserve(device.GPU, s.x, s.b)
}

func (s station[T]) close() error { return device.Close(s.x, s.b) }
