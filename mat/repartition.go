package mat

import (
	"cmp"

	"github.com/tandem-linalg/tandem/internal/halo"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/internal/spread"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/internal/wire"
	"github.com/tandem-linalg/tandem/vec"
)

// A Repartition is a square matrix with its unknowns renumbered, so that the processes hold about as many
// each and share few entries.
type Repartition[T vec.Number] struct {
	// Mat has the marks and null spaces of the original, but no fields.
	Mat *Mat[T]
	// Scatter.Forward takes a vector of the original to one of Mat, and Reverse takes it back.
	Scatter *vec.Scatter[T]

	spaces []*NullSpace[T]
}

// Repartition keeps nodes whole. It is collective, and the first process holds the graph of the nodes for a while.
func (A *Mat[T]) Repartition() (*Repartition[T], error) {
	if rows, cols := A.Layouts(); rows != cols || !A.StoresEntries() {
		return nil, A.unsupported("be repartitioned, unless it is square and its rows and columns are spread alike")
	}
	r := new(Repartition[T])
	if err := A.together(func() error { return r.make(A) }); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

func (r *Repartition[T]) make(A *Mat[T]) error {
	q, size := A.queue, A.NodeSize()
	p, err := A.Rows(1)
	if err != nil {
		return err
	}
	owners, err := A.partition(p, size)
	if err != nil {
		return err
	}
	// A process numbers the rows that it gets in their old order, and tells their old owners.
	leaving := map[int][]int{}
	for i := range p.Rows {
		leaving[int(owners[i/size])] = append(leaving[int(owners[i/size])], p.Division.Lo+i)
	}
	old, err := deliverAll(A.rows, leaving)
	layout, layoutErr := vec.NewLayout(A.rows.Comm(), len(old))
	if err = cmp.Or(err, layoutErr); err != nil {
		return err
	}
	answers := map[int][]int{}
	for k, i := range old {
		answers[A.rows.Owner(i)] = append(answers[A.rows.Owner(i)], i, layout.Division().Lo+k)
	}
	pairs, err := deliverAll(A.rows, answers)
	names := make([]int, p.Rows)
	for k := 0; k < len(pairs); k += 2 {
		names[pairs[k]-p.Division.Lo] = pairs[k+1]
	}
	h, haloErr := halo.New(p.Division, p.Ghosts)
	ghosts, fetchErr := halo.Fetch(h, names)
	if err = cmp.Or(err, haloErr, fetchErr); err != nil {
		return err
	}
	names = append(names, ghosts...)
	if p, err = spread.Move(q.Pool(), p, layout.Division(), layout.Division(), func(i int) int { return names[i] }, func(j int32) int { return names[j] }); err != nil {
		return err
	}
	if r.Mat, err = constructSpread(q, layout, layout, p, A.Config()); err != nil {
		return err
	}
	if r.Scatter, err = vec.NewGlobalScatter[T](q, A.rows, A.Side(), old); err != nil {
		return err
	}
	r.Mat.Mark(A.Marks())
	return r.moveSpaces(A)
}

func deliverAll(layout vec.Layout, to map[int][]int) (all []int, err error) {
	parcels, err := wire.Deliver(layout.Comm().Group(), to)
	for _, p := range parcels {
		all = append(all, p.Elements...)
	}
	return all, err
}

// partition returns the new owner of each of this process's nodes.
func (A *Mat[T]) partition(p spread.Part[T], size int) ([]int32, error) {
	c, nodes := A.rows.Comm(), A.rows.Global()/size
	if err := store.CheckSize(nodes, nodes, 0); err != nil {
		return nil, err
	}
	var edges []int32
	for i := 0; i < p.Rows; i += size {
		for k, last := p.RowStart[i], -1; k < p.RowStart[i+size]; k++ {
			if node := p.Name(p.ColIndex[k]) / size; node != last {
				edges, last = append(edges, int32((p.Division.Lo+i)/size), int32(node)), node
			}
		}
	}
	parcels, err := wire.Deliver(c.Group(), map[int][]int32{0: edges})
	var from, to []int32
	for _, parcel := range parcels {
		for k := 0; k < len(parcel.Elements); k += 2 {
			from, to = append(from, parcel.Elements[k]), append(to, parcel.Elements[k+1])
		}
	}
	if err = cmp.Or(err, store.CheckSize(nodes, nodes, len(from))); err != nil {
		return nil, err
	}
	var owners []int32
	onFirst, counts := make([]int, c.Size()), A.rows.Counts()
	if onFirst[0] = nodes; c.Rank() == 0 {
		graph := sparse.Assemble(A.queue.Pool(), nodes, nodes, from, to, make([]float32, len(from)))
		owners = ordering.Partition(A.queue.Pool(), ordering.SymmetricGraph(A.queue.Pool(), nodes, graph.RowStart, graph.ColIndex), c.Size())
	}
	for rank := range counts {
		counts[rank] /= size
	}
	return halo.Redivide(owners, 1, halo.Divide(c, onFirst...), halo.Divide(c, counts...))
}

func (r *Repartition[T]) moveSpaces(A *Mat[T]) (err error) {
	for place, space := range A.spaces {
		if space == nil || len(space.vectors) == 0 {
			continue
		}
		moved := make([]*vec.Vec[T], len(space.vectors))
		for k, v := range space.vectors {
			moved[k] = vec.NewOn[T](A.queue, r.Mat.rows, A.Side())
			defer moved[k].Close()
			r.Scatter.Forward(moved[k], v)
		}
		if r.Mat.spaces[place], err = NewNullSpace(moved...); err != nil {
			return err
		}
		r.spaces = append(r.spaces, r.Mat.spaces[place])
	}
	return nil
}

// Close releases the matrix, its null spaces and the scatter.
func (r *Repartition[T]) Close() (err error) {
	for _, space := range r.spaces {
		err = cmp.Or(err, space.Close())
	}
	if r.Mat != nil {
		err = cmp.Or(err, r.Mat.Close())
	}
	if r.Scatter != nil {
		err = cmp.Or(err, r.Scatter.Close())
	}
	return err
}
