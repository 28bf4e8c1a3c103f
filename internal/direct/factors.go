package direct

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/num"
)

// factors is the numeric phase in one precision, for one layout.
type factors struct {
	*layout
	analysis  *frontal.Analysis
	kind      num.Kind
	zeroPivot float64
	wide      bool    // the factors are those of the transpose
	stairs    *stairs // of QR

	// Solves read the constants and the results, and leave the scratch alone.
	constants, results, scratch bundle

	treeArgs                                       device.Struct // the first fields of a Forest
	rowOrder, colOrder                             buffer        // the matrix's row and column at each position
	shareList, taskList, matchedScales             buffer
	states, labels, pivots, triangles              buffer
	rowScales, colScales                           buffer
	outcome, values, updates, backups, delayedFrom buffer

	programs map[variant]*device.Program
	vector   *workspace // for one right-hand side

	variant         // of the last factorization
	entries, delays int
}

// newFactors plans factors of that kind for a matrix with pattern p, and allocates nothing on the device.
func newFactors(q *device.Queue, a *frontal.Analysis, config frontal.Config, p shape, kind num.Kind, room []int32) *factors {
	t, sides := a.Tree(), 1
	if config.Method == frontal.LU {
		sides = 2
	}
	f := &factors{
		layout: newLayout(t, sides, room), analysis: a, kind: kind, zeroPivot: config.PivotFloor(kind, t.Order()),
		constants: bundle{queue: q, what: "assembly tree"}, results: bundle{queue: q, what: "sparse factors"},
		scratch: bundle{queue: q, what: "the sparse factors' workspace"}, programs: map[variant]*device.Program{},
	}
	constants, size := &f.constants, kind.Size()
	f.rowOrder, f.colOrder, f.matchedScales = adopt(constants, t.Row), adopt(constants, t.Col), adopt(constants, a.ColumnScales())
	if config.Method != frontal.QR {
		f.planElimination(config.Method != frontal.Cholesky)
	} else if f.stairs, f.wide = f.planReflection(a.Stairs()), a.Stairs().Transposed; f.wide {
		f.rowOrder, f.colOrder = f.colOrder, f.rowOrder
	}
	sourceStart, sources := f.findSources(q.Pool())
	f.treeArgs = device.Struct{
		adopt(constants, f.fronts), adopt(constants, t.Child), adopt(constants, t.Border), adopt(constants, t.Place),
		adopt(constants, sourceStart), adopt(constants, sources), adopt(constants, t.EntryStart), adopt(constants, t.Entries),
	}
	f.shareList, f.taskList = adopt(constants, f.shares), adopt(constants, f.tasks)

	f.states, f.labels = f.results.add(len(f.fronts)*int(unsafe.Sizeof(progress{}))), f.results.add(4*(f.slots+f.labelSide()))
	f.pivots, f.triangles = f.results.add(3*f.slots*size), f.results.add(sides*f.factorSize*size)
	f.rowScales, f.colScales = f.results.add(8*p.rows), f.results.add(8*p.cols)
	f.outcome, f.values, f.delayedFrom = f.scratch.add(16), f.scratch.add(p.nonzeros*size), f.scratch.add(4*f.slots)
	f.updates, f.backups = f.scratch.add(sides*f.updateSize*size), f.scratch.add(f.backupSize*size)
	f.vector = f.newWorkspace(p, 1)
	return f
}

// A shape is what a plan needs to know of a matrix.
type shape struct {
	rows, cols, nonzeros int
	kind                 num.Kind
}

func (f *factors) memory() bundles {
	return bundles{&f.constants, &f.results, &f.scratch, &f.vector.scratch}
}

// reserve allocates the device's memory. What the host reads has gaps for delayed pivots, and so starts as zeros.
func (f *factors) reserve() error {
	err, gapped := f.memory().reserve(), []buffer{f.states, f.labels, f.pivots}
	if f.stairs != nil {
		gapped = append(gapped, f.stairs.products)
	}
	for k := 0; k < len(gapped) && err == nil && len(f.programs) == 0; k++ {
		err = gapped[k].Prefetch(device.GPU)
	}
	return err
}

func (f *factors) close() error {
	if f == nil {
		return nil
	}
	for _, program := range f.programs {
		program.Close()
	}
	return f.memory().close()
}

// labelSide returns the distance from the label of a row to that of its column.
func (f *factors) labelSide() int {
	if f.sides == 1 && f.stairs == nil {
		return 0
	}
	return f.slots
}

// forest returns the argument that describes the fronts. scratch is what only the factorization has.
func (f *factors) forest(v variant, scratch [5]buffer) device.Struct {
	diagonalThreshold := frontal.Threshold
	if v.method == frontal.LU {
		diagonalThreshold = frontal.DiagonalThreshold
	}
	return append(slices.Clip(f.treeArgs), f.states, f.labels, f.pivots, f.triangles, scratch[0], scratch[1], scratch[2], scratch[3], scratch[4],
		device.Int(f.sides), device.Int((f.sides-1)*f.factorSize), device.Int(f.updateSize), device.Int(f.labelSide()),
		device.Bool(v.hermitian), device.Bool(v.method == frontal.Cholesky),
		device.Value(f.zeroPivot), device.Value(frontal.Threshold), device.Value(diagonalThreshold))
}

// start starts all of a factorization.
func (f *factors) start(l *csr.Launcher, m *matrix, v variant) {
	f.scale(l, m, v.method)
	forest := f.forest(v, [...]buffer{f.outcome, f.values, f.updates, f.backups, f.delayedFrom})
	startKernel(l, f.kind, assembleSource, "reset", blocksFor(len(f.fronts)+1), forest, device.Int(len(f.fronts)))
	args := []device.Arg{forest, nil}
	if f.stairs != nil {
		args = append(args, f.stairs.arg)
		startKernel(l, f.kind, reflectSource, "clear_fronts", blocksFor(f.stairs.entries), f.stairs.arg, device.Int(f.stairs.entries))
	}
	const shareSize = int(unsafe.Sizeof(share{}))
	for _, next := range f.launches {
		if next.onlyWhenIndefinite && v.method == frontal.Cholesky {
			continue
		}
		shares := f.shareList.Slice(shareSize*next.first, shareSize*(next.first+next.count))
		args[1] = device.Struct{shares, device.Int(next.count), device.Int(next.items), device.Int(next.step)}
		startKernel(l, f.kind, next.source, next.name, ceilDiv(next.items, next.perBlock), args...)
	}
}

// An outcome is what a factorization has met.
type outcome struct {
	failure     error // a fault of the matrix
	failedFront int   // or the number of fronts
	states      []progress
}

// factor runs a factorization to its end. The outcome has the fronts' states if any pivot was delayed.
func (f *factors) factor(m *matrix, v variant) (o outcome, err error) {
	q := m.Queue()
	if f.programs[v] == nil {
		if err := f.reserve(); err != nil {
			return o, err
		}
		f.programs[v] = q.Record(func() {
			q.Run(device.Task{
				Event: eventFactor, Side: device.GPU, Capturable: true, GPU: csr.Launches(func(l *csr.Launcher) { f.start(l, m, v) }),
				Operands: slices.Concat(m.in(), f.constants.in(), f.results.out(), f.scratch.out()),
			})
		})
	}
	if v != f.variant && f.entries > 0 {
		q.Outdate() // recorded solves have the variant among their arguments
	}
	f.variant = v
	f.programs[v].Run()
	words, err := read[uint64](f.outcome)
	if err != nil {
		return o, err
	}
	if o.failedFront = len(f.fronts); words[0] != 0 {
		key := ^words[0]
		index := f.tree.Col[key>>2&(1<<31-1)]
		o.failedFront, o.failure = int(key>>33), fault.Trace(&frontal.PivotError{Index: int(index), IsRow: f.wide, Fault: dense.Fault(key&3 + 1)})
	}
	delays := int(words[1])
	if delays > 0 {
		o.states, err = read[progress](f.states)
	}
	if delays > 0 || f.delays > 0 || f.entries == 0 {
		f.entries, f.delays = f.countEntries(o.states), delays
	}
	return o, cmp.Or(err, q.Err())
}

// countEntries returns those of the triangular factors. Without states, no pivot was delayed.
func (f *factors) countEntries(states []progress) (entries int) {
	for i, n := range f.fronts {
		order, pivots := int(n.own+n.border), int(n.own)
		if states != nil {
			order, pivots = order+int(states[i].delayed), int(states[i].end)
		}
		entries += f.sides*(trapezoid(order, pivots)-pivots) + pivots
	}
	return entries
}
