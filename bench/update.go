package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

func updateTable(b *bench) error {
	systems, err := b.load(b.names([]string{"diffusion7:110", "elasticity:36"}, []string{"diffusion7:180", "elasticity:56"}))
	if err != nil {
		return err
	}
	t := table{title: "New values on a fixed pattern", method: "Best of three batches in float64, in microseconds. A share is of the speed of a vector copy " +
		"of the same size, counting each value once read and once written, and no index. The refill has one value for each entry, in the order of the rows."}
	add := func(name string, A *mat.Mat[float64], failure error) {
		if failure == nil {
			failure = cmp.Or(b.timeUpdates(&t, name, A), A.Close())
		}
		if failure != nil {
			err = errors.Join(err, b.failed(name, failure))
		}
	}
	for _, s := range systems {
		A, failure := s.matrix(b.queue, b.storage())
		add(s.Name, A, failure)
		if s.BlockSize > 1 {
			A, failure = s.matrix(b.queue, mat.Config{Type: b.pick(mat.TypeBSR, mat.TypeBSRCuSPARSE), BlockSize: s.BlockSize})
			add(s.Name, A, failure)
		}
	}
	if len(b.only) == 0 {
		cells := map[device.Side]int{device.CPU: 20_000, device.GPU: 100_000}[b.side]
		A, failure := b.chemistry(cells)
		add(fmt.Sprint(cells, " blocks of order 22"), A, failure)
	}
	b.show(&t)
	return err
}

// chemistry returns a batch whose blocks are nearly full, like the Jacobians of a reaction mechanism.
func (b *bench) chemistry(cells int) (*mat.Mat[float64], error) {
	const order = 22
	builder := mat.NewBuilder[float64](b.queue, order*cells, order*cells)
	for i := range order {
		for j := range order {
			if i == j || (i+2*j)%9 != 0 {
				builder.Add(i, j, 1) // one block gives the pattern of all
			}
		}
	}
	A, err := builder.AssembleWith(mat.Config{Type: b.pick(mat.TypeBatchCSR, mat.TypeBatchCSRCUDA), BlockSize: order})
	if err != nil {
		return nil, err
	}
	arrays, _ := A.Arrays()
	return A, arrays.Values.Overwrite(func(values []float64) { copy(values, gallery.Noise(len(values), 1)) })
}

func (b *bench) timeUpdates(t *table, name string, A *mat.Mat[float64]) error {
	a, err := A.ToCSR()
	if err != nil {
		return err
	}
	rows, cols := make([]int, len(a.Values)), make([]int, len(a.Values))
	for i := range a.Rows {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			rows[k], cols[k] = i, int(a.ColIndex[k])
		}
	}
	refill, err := A.NewRefill(rows, cols)
	if err != nil {
		return err
	}
	values := vec.FromArray(device.Adopt(b.queue, a.Values, "vector"), b.side)
	target := values.Like()
	x, y := A.NewVecs()
	defer device.Close(values.Array(), target.Array(), x.Array(), y.Array())
	defer refill.Close()
	x.Set(vec.Const(1.0))

	var seconds [4]float64
	for k, work := range [...]func() error{
		func() error { target.Copy(values); return b.queue.Err() },
		func() error { return refill.Set(values) },
		func() error { return A.ScaleShift(-1, 1) },
		func() error { A.Apply(y, x); return nil },
	} {
		if seconds[k], err = b.timeRepeated(func() { b.queue.Fail(work()) }); err != nil {
			return err
		}
	}
	t.add("matrix", name, "type", A.Type(), "nonzeros", count(len(a.Values)), "copy GB/s", figure(16e-9*float64(len(a.Values))/seconds[0]),
		"refill", figure(1e6*seconds[1]), "refill, % of copy", figure(100*seconds[0]/seconds[1]),
		"cA + I", figure(1e6*seconds[2]), "cA + I, % of copy", figure(100*seconds[0]/seconds[2]), "product", figure(1e6*seconds[3]))
	return nil
}
