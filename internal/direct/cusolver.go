package direct

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/full"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// CuSOLVER solves square systems by cuSOLVER's sparse QR, in one of that library's orderings. The
// columns are scaled as for a [Solver], so that the tolerance means the same.
type CuSOLVER[T num.Number] struct {
	queue  *device.Queue
	config frontal.Config
	ready  bool

	matrix             *matrix
	order              []int32 // the row and column at each position
	library            *cuda.SparseQR
	constants, scratch bundle
	vector             station[T]

	positions, orders, start, index, sources buffer // of the reordered matrix
	scales, scaled, values, x, b, workspace  buffer
}

// NewCuSOLVER returns a solver that has no matrix yet. Of config it takes the ordering, the zero pivot
// and the limit on memory.
func NewCuSOLVER[T num.Number](q *device.Queue, config frontal.Config) *CuSOLVER[T] {
	const what = "cuSOLVER's sparse QR"
	return &CuSOLVER[T]{queue: q, config: config, constants: bundle{queue: q, what: what}, scratch: bundle{queue: q, what: what}}
}

func (c *CuSOLVER[T]) reordering() cuda.Reordering {
	switch c.config.Ordering {
	case ordering.Natural:
		return ""
	case ordering.RCM:
		return cuda.SymRCM
	case ordering.AMD, ordering.ColumnAMD:
		return cuda.SymAMD
	}
	return cuda.MetisND
}

// call runs work with the library's handle. Its error does not stick to the queue.
func (c *CuSOLVER[T]) call(event string, operands []device.Operand, work func(*device.Launcher, *cuda.SparseSolver) error) error {
	err := fault.Errorf("%w: cuSOLVER needs real hardware", device.ErrNoGPU)
	c.queue.Run(device.Task{Event: event, Side: device.GPU, Operands: operands, UsesLibrary: true, GPU: func(g *device.Launcher) error {
		var handle *cuda.SparseSolver
		if handle, err = openSparseSolver(c.queue, g); err == nil {
			err = work(g, handle)
		}
		return nil
	}})
	return cmp.Or(c.queue.Err(), err)
}

func openSparseSolver(q *device.Queue, g *device.Launcher) (*cuda.SparseSolver, error) {
	return device.Local(q, func() (*cuda.SparseSolver, error) {
		cusolver, err := g.OpenLibrary(cuda.CuSOLVER())
		cusparse, sparseErr := g.OpenLibrary(cuda.CuSPARSE())
		if err := cmp.Or(err, sparseErr); err != nil {
			return nil, err
		}
		return cuda.NewSparseSolver(cusolver, cusparse)
	})
}

// Analyse reorders a, and has the library plan its factors.
func (c *CuSOLVER[T]) Analyse(a *csr.Matrix[T]) (err error) {
	if a.Rows != a.Cols || a.Rows == 0 {
		return fault.Errorf("%w: cuSOLVER's sparse QR takes a square matrix with rows, and not a %d × %d one", errors.ErrUnsupported, a.Rows, a.Cols)
	}
	memory, err := c.queue.GPUMemory()
	if err := cmp.Or(err, c.Close()); err != nil {
		return err
	}
	var start, index []int32
	if err := onHost(eventAnalyse, a, func(a *sparse.CSR[T]) error {
		start, index = slices.Clone(a.RowStart), slices.Clone(a.ColIndex)
		return frontal.BlamePattern(c.queue.Pool(), frontal.QR, a.Cols, start, index)
	}); err != nil {
		return err
	}
	c.order = make([]int32, a.Rows)
	for p := range c.order {
		c.order[p] = int32(p)
	}
	if err := c.call(eventAnalyse, nil, func(_ *device.Launcher, handle *cuda.SparseSolver) (err error) {
		if how := c.reordering(); how != "" {
			c.order, err = handle.Reorder(how, start, index)
		}
		return err
	}); err != nil {
		return err
	}
	c.permute(start, index)
	size := num.KindOf[T]().Size()
	c.scales, c.scaled, c.values = c.scratch.add(8*a.Rows), c.scratch.add(size*len(index)), c.scratch.add(size*len(index))
	c.x, c.b = c.scratch.add(size*a.Rows), c.scratch.add(size*a.Rows)
	if err := (bundles{&c.constants, &c.scratch}).reserve(); err != nil {
		return err
	}
	if err := c.call(eventAnalyse, append(c.constants.in(), c.values.InOut()), func(g *device.Launcher, handle *cuda.SparseSolver) (err error) {
		c.library, err = handle.AnalyseQR(g.Stream(), cuda.SparseArrays{
			Kind: num.KindOf[T](), Lines: a.Rows, Indices: len(index), Start: c.start.At(g), Index: c.index.At(g), Values: c.values.At(g),
		})
		return err
	}); err != nil {
		return err
	}
	if needed, limit := c.library.Bytes+c.library.Workspace, cmp.Or(c.config.MaxBytes, memory); needed > limit {
		return fault.Trace(&frontal.SizeError{Needed: needed, Limit: limit})
	}
	c.workspace = c.scratch.add(c.library.Workspace)
	c.vector, err = newStation[T](c.queue, a.Rows)
	if err = cmp.Or(err, c.workspace.Reserve(device.GPU)); err == nil {
		c.matrix, err = newMatrix(a.Pattern, num.KindOf[T]())
	}
	return err
}

// permute makes the reordered pattern, and notes where each of its entries comes from.
func (c *CuSOLVER[T]) permute(start, index []int32) {
	position := make([]int32, len(c.order))
	for p, i := range c.order {
		position[i] = int32(p)
	}
	newStart, newIndex, sources := make([]int32, len(start)), make([]int32, len(index)), make([]int32, 0, len(index))
	for p, i := range c.order {
		for k := start[i]; k < start[i+1]; k++ {
			sources = append(sources, k)
		}
		slices.SortFunc(sources[newStart[p]:], func(k, l int32) int { return cmp.Compare(position[index[k]], position[index[l]]) })
		newStart[p+1] = int32(len(sources))
	}
	for k, from := range sources {
		newIndex[k] = position[index[from]]
	}
	c.positions, c.orders = adopt(&c.constants, position), adopt(&c.constants, c.order)
	c.start, c.index, c.sources = adopt(&c.constants, newStart), adopt(&c.constants, newIndex), adopt(&c.constants, sources)
}

func (c *CuSOLVER[T]) gather(l *csr.Launcher, target, source device.Arg, indices, scales buffer) {
	c.matrix.eachWord(l, "gather", indices.Len()/4, indices, scales, source, target)
}

// Factor factors a, after analysing it if need be.
func (c *CuSOLVER[T]) Factor(a *csr.Matrix[T]) error {
	c.ready = false
	known, err := c.matrix.has(a.Pattern)
	if err == nil && !known {
		err = c.Analyse(a)
	}
	if err != nil {
		return err
	}
	m := c.matrix
	setValues(m, a.Values)
	if _, err := m.inspect(frontal.QR); err != nil {
		return err
	}
	err = c.call(eventFactor, slices.Concat(m.in(), c.constants.in(), c.scratch.out()), func(g *device.Launcher, _ *cuda.SparseSolver) error {
		l := &csr.Launcher{Launcher: g}
		m.eachLine(l, "find_scales", true, ruleLength, device.Int(0), c.scales)
		m.eachLine(l, "scale_values", false, device.Int(0), c.scales, device.Struct{c.scaled, device.Bool(false)})
		if c.gather(l, c.values, c.scaled, c.sources, nil); l.Err != nil {
			return l.Err
		}
		deficient, err := c.library.Factor(g.Stream(), c.workspace.At(g), c.config.PivotFloor(m.kind, m.Rows))
		if err == nil && deficient >= 0 {
			return fault.Trace(&frontal.PivotError{Index: int(c.order[deficient]), Fault: dense.ErrRankDeficient})
		}
		return err
	})
	c.ready = err == nil
	return err
}

// Ready returns [frontal.ErrNotFactored] unless there are factors.
func (c *CuSOLVER[T]) Ready() error {
	if !c.ready {
		return fault.Trace(frontal.ErrNotFactored)
	}
	return nil
}

// Waits is true, since the library's solves cannot be part of a graph.
func (*CuSOLVER[T]) Waits() bool { return true }

// Solve solves A·x = b, a column at a time and without refinement.
func (c *CuSOLVER[T]) Solve(x, b full.Matrix[T], op dense.Op) error {
	if err := c.Ready(); err != nil {
		return err
	}
	if op != dense.Plain {
		return lacks("transposed solves")
	}
	operands := slices.Concat(c.constants.in(), c.scratch.operands(buffer.InOut), []device.Operand{c.vector.b.In(), c.vector.x.Out()})
	for j := range b.Cols {
		full.Copy(full.Column(c.vector.b, device.GPU), b.Block(0, j, b.Rows, 1))
		if err := c.call(eventSolve, operands, func(g *device.Launcher, _ *cuda.SparseSolver) error {
			l := &csr.Launcher{Launcher: g}
			c.gather(l, c.b, c.vector.b, c.orders, nil)
			err := c.library.Solve(g.Stream(), c.x.At(g), c.b.At(g), c.workspace.At(g))
			c.gather(l, c.vector.x, c.x, c.positions, c.scales)
			return cmp.Or(l.Err, err)
		}); err != nil {
			return err
		}
		full.Copy(x.Block(0, j, x.Rows, 1), full.Column(c.vector.x, device.GPU))
	}
	return c.queue.Err()
}

func lacks(what string) error {
	return fault.Errorf("%w: cuSOLVER's sparse QR gives no %s; Tandem's own does", errors.ErrUnsupported, what)
}

// LogDet is unsupported.
func (*CuSOLVER[T]) LogDet() (dense.LogDet, error) { return dense.LogDet{}, lacks("determinant") }

// Inertia is unsupported.
func (*CuSOLVER[T]) Inertia() (dense.Inertia, error) { return frontal.CountSigns(false, nil) }

// Condition is unsupported.
func (*CuSOLVER[T]) Condition() (float64, error) { return 0, lacks("condition estimate") }

// Statistics gives the method, the ordering and the rank.
func (c *CuSOLVER[T]) Statistics() frontal.Statistics {
	return frontal.Statistics{Method: frontal.QR, Ordering: cmp.Or(string(c.reordering()), ordering.Natural.String()), Rank: len(c.order)}
}

// Close releases the memory. A later Factor starts from nothing.
func (c *CuSOLVER[T]) Close() (err error) {
	if c.library != nil && c.queue.Err() == nil { // after a failure, the queue's Close releases them
		err = c.call(eventFactor, nil, func(*device.Launcher, *cuda.SparseSolver) error { return c.library.Close() })
	}
	err = cmp.Or(err, bundles{&c.constants, &c.scratch}.close(), c.matrix.close(), c.vector.close())
	*c = *NewCuSOLVER[T](c.queue, c.config)
	return err
}
