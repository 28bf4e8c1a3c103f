package csr

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/sparse"
)

// cusparseMatrix multiplies through cuSPARSE, which reads the CSR arrays themselves.
type cusparseMatrix[T num.Number] struct {
	a         *Matrix[T]
	matrix    *cuda.SparseMatrix[T]
	workspace *device.Array[uint8]
	scratch   *device.Array[T]
}

func newCusparseMatrix[T num.Number](a *Matrix[T]) *cusparseMatrix[T] {
	return &cusparseMatrix[T]{a: a}
}

// setUp describes the arrays to cuSPARSE, and analyses a pattern that cannot change unseen.
func (c *cusparseMatrix[T]) setUp(newPattern bool) error {
	a, q := c.a, c.a.Queue()
	analyse := !a.Index.IsDirect() && !a.Start.IsDirect()
	if c.workspace != nil && (!newPattern || !analyse) {
		return nil
	}
	c.close()
	var (
		bytes int
		err   error
	)
	c.run(device.Task{Event: eventPack, Operands: a.In()}, func(g *device.Launcher) error {
		bytes, err = c.describe(g)
		return nil
	})
	workspace := device.NewArray[uint8](q, bytes, "cuSPARSE's workspace")
	if err = cmp.Or(err, q.Err(), workspace.Reserve(device.GPU)); err != nil {
		_ = workspace.Close()
		return err
	}
	c.workspace, c.scratch = workspace, device.NewArray[T](q, a.Rows, "vector")
	if analyse {
		c.run(device.Task{Event: eventPack, Operands: a.In(workspace.InOut())}, func(g *device.Launcher) error {
			return c.matrix.Analyse(g.Stream(), workspace.At(g))
		})
	}
	return q.Err()
}

// SparseHandle returns the queue's handle of cuSPARSE, which is loaded on first use.
func SparseHandle(q *device.Queue, g *device.Launcher) (*cuda.Sparse, error) {
	return device.Local(q, func() (*cuda.Sparse, error) {
		lib, err := g.OpenLibrary(cuda.CuSPARSE())
		if err != nil {
			return nil, err
		}
		return cuda.NewSparse(lib)
	})
}

func (c *cusparseMatrix[T]) describe(g *device.Launcher) (workspace int, err error) {
	a := c.a
	handle, err := SparseHandle(a.Queue(), g)
	if err != nil {
		return 0, err
	}
	if c.matrix, err = cuda.NewSparseMatrix[T](handle, cuda.SparseArrays{
		Kind: num.KindOf[T](), Lines: a.Rows, Places: a.Cols, Indices: a.Nonzeros(), Start: a.Start.At(g), Index: a.Index.At(g), Values: a.Values.At(g),
	}); err != nil {
		return 0, err
	}
	return c.matrix.WorkspaceSize()
}

func (c *cusparseMatrix[T]) run(t device.Task, onGPU func(*device.Launcher) error) {
	t.Side, t.UsesLibrary, t.GPU = device.GPU, true, onGPU
	c.a.Queue().Run(t)
}

func (c *cusparseMatrix[T]) multiply(p Product[T]) {
	a, workspace := c.a, c.workspace
	p.Through(device.GPU, func() *device.Array[T] { return c.scratch }, func(y *device.Array[T]) {
		c.run(device.Task{
			Event: p.Event, Capturable: true, Flops: 2 * a.Nonzeros() * num.KindOf[T]().FlopScale(),
			Operands: a.In(p.X.In(), y.Out(), workspace.InOut()),
			Host: func(h device.Host) error {
				sparse.MulRows(y.On(h), a.On(h), p.X.On(h), 0)
				return nil
			},
		}, func(g *device.Launcher) error {
			return c.matrix.Multiply(g.Stream(), y.At(g), p.X.At(g), workspace.At(g))
		})
	})
}

func (c *cusparseMatrix[T]) close() {
	if c == nil {
		return
	}
	if c.matrix != nil {
		c.matrix.Close()
	}
	_ = device.Close(c.workspace, c.scratch)
	*c = cusparseMatrix[T]{a: c.a}
}
