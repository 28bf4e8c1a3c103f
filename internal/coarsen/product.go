package coarsen

import (
	_ "embed"
	"sync"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed product.cu
var productKernels string

func tooLarge(entries int) error {
	return fault.Errorf("%w: a multigrid operator of %d entries", csr.ErrTooLarge, entries)
}

// Times returns a·b. If that has more than limit entries it returns nil, and has not allocated them.
// The pattern is found from the nodes alone.
func Times[T num.Number](w *work.Work, a, b *Matrix[T], limit int) *Matrix[T] {
	if w.Err() != nil {
		return nil
	}
	// Where there are blocks, the product of these stand-ins matters only for its pattern.
	ofNodes := func(m *Matrix[T]) *csr.Matrix[T] {
		return &csr.Matrix[T]{Pattern: m.Nodes, Values: m.Values.Slice(0, m.Nodes.Nonzeros()), Side: w.Side()}
	}
	product, err := csr.TimesWithin(ofNodes(a), ofNodes(b), limit/(a.Height*b.Width))
	if w.Fail(err); product == nil {
		return nil
	}
	w.Own(product.Start, product.Index, product.Values)
	if a.IsScalar() && b.IsScalar() {
		return Scalar(*product)
	}
	work.Free(product.Values)
	c := inBlocks[T](w, product.Pattern, a.Height, b.Width)
	Retimes(w, c, a, b)
	return c
}

// Retimes sets the values of c, which [Times] made from matrices with the patterns of a and b.
func Retimes[T num.Number](w *work.Work, c, a, b *Matrix[T]) {
	if w.Err() != nil {
		return
	}
	if a.IsScalar() && b.IsScalar() {
		w.Fail(csr.Retimes(&c.Matrix, &a.Matrix, &b.Matrix))
		return
	}
	height, inner, width := a.Height, a.Width, b.Width
	maps := sync.Pool{New: func() any { return new(make([]int32, c.Nodes.Cols)) }} // from a node to its place in a row of c
	s := work.Step("AMGBlockProduct", kernel[T](productKernels, "block_product"), func(h device.Host, lo, hi int) {
		aStart, aIndex, aValues := a.Nodes.Start.On(h), a.Nodes.Index.On(h), a.Values.On(h)
		bStart, bIndex, bValues := b.Nodes.Start.On(h), b.Nodes.Index.On(h), b.Values.On(h)
		cStart, cIndex, cValues := c.Nodes.Start.On(h), c.Nodes.Index.On(h), c.Values.On(h)
		placeOf := maps.Get().(*[]int32)
		defer maps.Put(placeOf)
		var places []int32
		for i := lo; i < hi; i++ {
			middles, columns := aIndex[aStart[i]:aStart[i+1]], cIndex[cStart[i]:cStart[i+1]]
			left := strip[T]{aValues[int(aStart[i])*height*inner:], len(middles) * inner}
			sums := strip[T]{cValues[int(cStart[i])*height*width:], len(columns) * width}
			clear(sums.values[:height*sums.stride])
			for k, j := range columns {
				(*placeOf)[j] = int32(k * width)
			}
			for ka, k := range middles {
				places = places[:0]
				for _, j := range bIndex[bStart[k]:bStart[k+1]] {
					places = append(places, (*placeOf)[j])
				}
				addProduct(sums, places, left.from(ka*inner), strip[T]{bValues[int(bStart[k])*inner*width:], len(places) * width}, height, inner, width)
			}
		}
	})

	grain := 1 + work.EntriesPerTask*a.Nodes.Rows/(1+a.Values.Len())
	w.Run(c.Nodes.Rows, grain, s, work.OnThreads(warp*c.Nodes.Rows), []work.Param{
		work.Int(c.Nodes.Rows), work.Int(height), work.Int(inner), work.Int(width),
		work.In(a.Nodes.Start), work.In(a.Nodes.Index), work.In(a.Values), work.In(b.Nodes.Start), work.In(b.Nodes.Index), work.In(b.Values),
		work.In(c.Nodes.Start), work.In(c.Nodes.Index), work.Out(c.Values),
	})
}

// A strip is the rows of one node, from some column on.
type strip[T num.Number] struct {
	values []T
	stride int
}

func (s strip[T]) from(column int) strip[T] { return strip[T]{s.values[column:], s.stride} }

// addProduct adds the first block of a times all of b to c. b's k-th block goes to column places[k].
func addProduct[T num.Number](c strip[T], places []int32, a, b strip[T], height, inner, width int) {
	if height%3 == 0 && inner%3 == 0 { // as in three dimensions, with three or six modes
		for r := 0; r < height; r += 3 {
			for m := 0; m < inner; m += 3 {
				addThreeByThree(c.from(r*c.stride), places, a.from(r*a.stride+m), b.from(m*b.stride), width)
			}
		}
		return
	}
	for r := range height {
		for m, factor := range a.values[r*a.stride:][:inner] {
			for k, place := range places {
				sums := c.values[r*c.stride+int(place):][:width]
				for j, term := range b.values[m*b.stride+k*width:][:width] {
					sums[j] += factor * term
				}
			}
		}
	}
}

// addThreeByThree keeps a's nine entries in registers.
func addThreeByThree[T num.Number](c strip[T], places []int32, a, b strip[T], width int) {
	a0, a1, a2 := [3]T(a.values), [3]T(a.values[a.stride:]), [3]T(a.values[2*a.stride:])
	a00, a01, a02, a10, a11, a12, a20, a21, a22 := a0[0], a0[1], a0[2], a1[0], a1[1], a1[2], a2[0], a2[1], a2[2]
	b0, b1, b2 := b.values[:b.stride], b.values[b.stride:][:b.stride], b.values[2*b.stride:][:b.stride]
	c0, c1, c2 := c.values[:c.stride], c.values[c.stride:][:c.stride], c.values[2*c.stride:][:c.stride]
	from := 0
	for _, place := range places {
		for to, end := int(place), from+width; from < end; from, to = from+1, to+1 {
			x, y, z := b0[from], b1[from], b2[from]
			c0[to] += a00*x + a01*y + a02*z
			c1[to] += a10*x + a11*y + a12*z
			c2[to] += a20*x + a21*y + a22*z
		}
	}
}

// Adjoint returns pᴴ, expanded.
func Adjoint[T num.Number](w *work.Work, p *Matrix[T]) *Matrix[T] {
	if w.Err() != nil {
		return nil
	}
	plan, err := csr.Transpose(p.Nodes, w.Side())
	if w.Fail(err); err != nil {
		return nil
	}
	defer work.Free(plan.Source)
	w.Own(plan.Start, plan.Index)
	r := inBlocks[T](w, plan.Pattern, p.Width, p.Height)
	if Expand(w, r); w.Err() == nil && p.IsScalar() {
		csr.Sum(plan, r.Values, p.Values, csr.SumConjugate, w.Side())
		return r
	}
	height, width := p.Height, p.Width
	w.EachRowIn(warp, r.Nodes, work.Step("AMGBlockAdjoint", kernel[T](productKernels, "block_adjoint"), func(h device.Host, lo, hi int) {
		start, index, source, values := r.Nodes.Start.On(h), r.Nodes.Index.On(h), plan.Source.On(h), r.Values.On(h)
		pStart, pValues, conjugate := p.Nodes.Start.On(h), p.Values.On(h), num.KindOf[T]().IsComplex()
		for j := lo; j < hi; j++ {
			first := int(start[j])
			to := strip[T]{values[first*height*width:], (int(start[j+1]) - first) * height}
			for k, i := range index[first:start[j+1]] {
				from := strip[T]{pValues[int(pStart[i])*height*width:], int(pStart[i+1]-pStart[i]) * width}.from(int(source[first+k]-pStart[i]) * width)
				for r := range height {
					for c, v := range from.values[r*from.stride:][:width] {
						if conjugate {
							v = num.Conj(v)
						}
						to.values[c*to.stride+k*height+r] = v
					}
				}
			}
		}
	}), work.Int(height), work.Int(width), work.In(plan.Source), work.In(p.Nodes.Start), work.In(p.Values), work.Out(r.Values))
	return r
}
