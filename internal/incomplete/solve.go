package incomplete

import (
	_ "embed"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/triangular"
	"github.com/tandem-linalg/tandem/internal/work"
)

var (
	//go:embed scatter.cu
	scatterKernel string
	//go:embed gather_head.cuh
	gatherHead string
)

const eventPermute = "PCFactorPermute"

// solves is what applies M⁻¹, and M⁻ᴴ from the first time that it is asked for.
type solves[T num.Number] struct {
	plain, adjoint chain[T]
	// reordered is the vector in the order of the factors, and gather the product that brings it back.
	reordered *device.Array[T]
	gather    *fuse.Product
}

// A chain is the triangles that are solved with, in turn.
type chain[T num.Number] struct {
	solvers []*triangular.Solver[T]
	current bool
}

func (c *chain[T]) close() {
	for _, s := range c.solvers {
		_ = s.Close() // it wraps no array
	}
	*c = chain[T]{}
}

func (k Kind) triangles(adjoint bool) []triangular.Form {
	lower, upper := triangular.Form{Unit: k != ForwardSweep, Adjoint: adjoint}, triangular.Form{Upper: true, Adjoint: adjoint}
	switch {
	case k == ForwardSweep:
		return []triangular.Form{lower}
	case k == BackwardSweep:
		return []triangular.Form{upper}
	case adjoint:
		return []triangular.Form{upper, lower}
	}
	return []triangular.Form{lower, upper}
}

func (F *Factors[T]) refresh(c *chain[T], adjoint bool) error {
	if c.current {
		return nil
	}
	for k, form := range F.config.Kind.triangles(adjoint) {
		if k == len(c.solvers) {
			s, err := triangular.New(&F.f, form)
			if err != nil {
				return err
			}
			c.solvers = append(c.solvers, s)
		}
		if err := c.solvers[k].Refresh(); err != nil {
			return err
		}
	}
	c.current = true
	return nil
}

func (F *Factors[T]) prepareSolves() error {
	F.plain.current, F.adjoint.current = false, false
	if err := F.refresh(&F.plain, false); err != nil || F.place == nil || F.reordered != nil {
		return err
	}
	var place []int32
	F.reordered = work.NewArray[T](F.work, F.f.Rows)
	F.gather = &fuse.Product{
		Arrays: []fuse.Span{F.place.Span()}, Words: []uint64{uint64(F.f.Rows)}, Head: gatherHead, Bytes: 4 * F.f.Rows,
		Bind: func(onDevice bool) { place = F.place.Elements(onDevice) },
		Rows: func(dst, x []byte, lo int) {
			to, from := num.Cast[T](dst), num.Cast[T](x)
			for k, p := range place[lo:][:len(to)] {
				to[k] = from[p]
			}
		},
	}
	return F.work.Err()
}

// PrepareAdjoint does now what the first adjoint solve after each [Factors.Factor] otherwise would.
func (F *Factors[T]) PrepareAdjoint() error {
	if F.config.Kind == Cholesky {
		return nil
	}
	return F.refresh(&F.adjoint, true)
}

// Solve gives the queue z = M⁻¹r, or M⁻ᴴr. The vectors do not overlap.
func (F *Factors[T]) Solve(z, r *device.Array[T], adjoint bool) {
	q, c := z.Queue(), &F.plain
	if adjoint && F.config.Kind != Cholesky {
		c = &F.adjoint
		if q.Prepare(func() { q.Fail(F.PrepareAdjoint()) }); !c.current {
			return
		}
	}
	x, b := z, r
	if F.place != nil {
		x, b = F.reordered, F.reordered
		F.scatter(r)
	}
	for _, s := range c.solvers {
		s.Solve(x, b)
		b = x
	}
	if F.place != nil {
		back := csr.Product[T]{Event: eventPermute, Y: z, X: x}
		back.Enqueue(back.Side(F.f.Side), F.gather)
	}
}

// scatter reorders r. Both ways the caller's vector is taken in its own order, so that each colour is one stream.
func (F *Factors[T]) scatter(r *device.Array[T]) {
	n, to, place := r.Len(), F.reordered, F.place
	r.Queue().Run(device.Task{
		Event: eventPermute, Side: F.f.Side, Operands: []device.Operand{place.In(), r.In(), to.Out()}, Capturable: true,
		Host: func(h device.Host) error {
			place, from, to := place.On(h), r.On(h), to.On(h)
			h.Ranges(n, work.EntriesPerTask, func(lo, hi int) {
				for k, p := range place[lo:hi] {
					to[p] = from[lo+k]
				}
			})
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](scatterKernel, "scatter"), n, g.Gate(), device.Int(n), place, r, to)
		},
	})
}

func (F *Factors[T]) closeSolves() {
	F.plain.close()
	F.adjoint.close()
}
