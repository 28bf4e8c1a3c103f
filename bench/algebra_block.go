package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

func blockWidths() []int { return []int{2, 4, 8, 16, 64} }

func blockTable(b *bench) error {
	systems, err := b.load(b.names([]string{"diffusion7:64", "elasticity:24", "triangles:500", "network:200"},
		[]string{"diffusion7:100", "elasticity:40", "triangles:700", "network:500"}))
	if err != nil {
		return err
	}
	var jobs []algebraJob
	for _, s := range systems {
		jobs = append(jobs, algebraJob{Task: "block", A: b.fileOf(s.Name), Widths: blockWidths()})
	}
	_, theirs, peerErr := b.runAlgebraPeers(systems, jobs)

	t := table{title: "Products with a block of vectors", method: "Y = AX in float64, in milliseconds, by the number of columns. In brackets is the " +
		"speed-up over the best of cuSPARSE's algorithms on the GPU, and over the faster of PETSc, which stores only by columns, and SciPy on the host."}
	for i, s := range systems {
		rows, failure := b.timeBlocks(s, func(name string) float64 { return fastestPeer(theirs, i, name) })
		if failure != nil {
			err = errors.Join(err, b.failed(s.Name+" block product", failure))
		}
		for _, cells := range rows {
			t.add(cells...)
		}
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

// timeBlocks returns a row of cells for each layout.
func (b *bench) timeBlocks(s system, peer func(name string) float64) (rows [][]string, err error) {
	A, err := s.matrix(b.queue, b.storage())
	if err != nil {
		return nil, err
	}
	defer A.Close()
	for order, layout := range [...]string{mat.ColumnMajor: "columns", mat.RowMajor: "rows"} {
		cells := []string{"system", s.Name, "stored by", layout}
		for _, width := range blockWidths() {
			seconds, err := b.timeBlock(s, A, mat.Dense[float64]{Rows: s.A.Rows, Cols: width, Order: mat.Order(order)})
			if err != nil {
				return rows, err
			}
			cell := figure(1e3 * seconds)
			if speedUp := figure(peer(fmt.Sprint(layout, width)) / seconds); speedUp != "" {
				cell += " (" + speedUp + ")"
			}
			cells = append(cells, count(width), cell)
		}
		rows = append(rows, cells)
	}
	return rows, nil
}

// timeBlock returns the seconds of one product with a block of that shape, and checks its last column.
func (b *bench) timeBlock(s system, A *mat.Mat[float64], shape mat.Dense[float64]) (float64, error) {
	shape.Values = sparse.MakeLarge[float64](shape.Rows * shape.Cols)
	for k := range shape.Cols {
		copy(shape.Values[k*shape.Rows:], s.B)
	}
	X, err := mat.FromDenseWith(b.queue, shape, mat.Config{Type: b.pick(mat.TypeDense, mat.TypeDenseCUDA)})
	if err != nil {
		return 0, err
	}
	defer X.Close()
	Y, err := X.Like()
	if err != nil {
		return 0, err
	}
	defer Y.Close()
	seconds, err := b.timeRepeated(func() { b.queue.Fail(A.ApplyBlock(Y, X)) })
	var last [2][]float64
	for k, M := range [...]*mat.Mat[float64]{Y, X} {
		err = cmp.Or(err, M.ReadColumn(shape.Cols-1, func(column *vec.Vec[float64]) (err error) {
			last[k], err = column.Values()
			return err
		}))
	}
	if err != nil {
		return 0, err
	}
	if misfit := s.misfit(last[0], last[1]); !(misfit < 1e-12) {
		return 0, fmt.Errorf("a product with %d columns is wrong by %.3g", shape.Cols, misfit)
	}
	return seconds, nil
}
