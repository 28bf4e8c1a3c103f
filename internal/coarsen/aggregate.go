package coarsen

import (
	_ "embed"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
	"github.com/tandem-linalg/tandem/internal/work"
)

//go:embed aggregate.cu
var aggregateKernels string

const (
	eventAggregate = "AMGAggregate"
	joins          = 4
)

// A joining says which couplings a vertex may follow into an aggregate.
type joining int

const (
	byEdge joining = iota
	byStrong
	byStrongOrAlone // failing that, it starts an aggregate of its own
)

// Aggregate gathers the vertices round [Roots], and returns the pattern whose row i holds the
// aggregate of vertex i. A vertex that depends on no other is in none, unless it is a hub. Each ghost
// that is in one has a column of its own, after the process's aggregates; see [NameAggregates].
func Aggregate(w *work.Work, g *Graph, distance int) csr.Pattern {
	labels, next := Roots(w, g, distance), work.NewArray[int32](w, g.Rows)
	defer work.Free(labels, next)
	for _, how := range [joins]joining{byEdge, byEdge, byStrong, byStrongOrAlone} {
		g.shareLabels(w, labels)
		join(w, g, next, labels, how)
		labels, next = next, labels
	}
	numbers, aggregates := numberRoots(w, labels)
	defer work.Free(numbers)
	lengths := work.NewArray[int32](w, g.Rows+1)
	w.Each(g.Rows, work.Step(eventAggregate, graphKernel(aggregateKernels, "count_members"), func(h device.Host, lo, hi int) {
		labels, lengths := labels.On(h), lengths.On(h)
		for i := lo; i < hi; i++ {
			lengths[i] = work.Count(labels[i] >= 0)
		}
	}), work.In(labels), work.Out(lengths))
	p := w.NewPattern(aggregates, lengths)
	w.Each(g.Rows, work.Step(eventAggregate, graphKernel(aggregateKernels, "list_members"), func(h device.Host, lo, hi int) {
		labels, numbers, start, index := labels.On(h), numbers.On(h), p.Start.On(h), p.Index.On(h)
		for i := lo; i < hi; i++ {
			if labels[i] >= 0 {
				index[start[i]] = numbers[labels[i]]
			}
		}
	}), work.In(labels), work.In(numbers), work.In(p.Start), work.Out(p.Index))
	return p
}

// join gives each vertex that has no label that of the labelled vertex that it depends on most.
func join(w *work.Work, g *Graph, next, labels *device.Array[int32], how joining) {
	w.EachRow(g.Pattern, work.Step(eventAggregate, graphKernel(aggregateKernels, "join"), func(h device.Host, lo, hi int) {
		a, labels, next, needed := g.on(h), labels.On(h), next.On(h), uint8(linkStrong)
		if how == byEdge {
			needed = linkEdge
		}
		copy(next[lo:hi], labels[lo:hi])
		for i := int32(lo); i < int32(hi); i++ {
			if labels[i] >= 0 {
				continue
			}
			columns, links := a.of(i)
			best, all := int64(-1), uint8(0)
			for k, j := range columns {
				best, all = max(best, int64(links[k])<<32|int64(labels[j]|-work.Count(links[k]&needed == 0))), all|links[k]
			}
			if next[i] = int32(best); best < 0 && how == byStrongOrAlone && all&linkStrong != 0 {
				next[i] = i
			}
		}
	}), work.In(g.links), work.In(labels), work.Int(int(how)), work.Out(next))
}

// Modes are the vectors that interpolation must reproduce: the near-null space. Row i of Values
// holds element i of each. Without Values there is one mode, the constant.
type Modes[T num.Number] struct {
	Count  int
	Values *device.Array[T]
}

// Translations returns the modes that are constant in one unknown of each node and zero in the others.
func Translations[T num.Number](w *work.Work, rows, size int) Modes[T] {
	if size == 1 {
		return Modes[T]{Count: 1}
	}
	modes := Modes[T]{size, work.NewArray[T](w, rows*size)}
	w.Each(rows*size, work.Step(eventAggregate, kernel[T](aggregateKernels, "translations"), func(h device.Host, lo, hi int) {
		values := modes.Values.On(h)
		for k := lo; k < hi; k++ {
			values[k] = num.FromReal[T](float64(work.Count(k/size%size == k%size)))
		}
	}), work.Int(size), work.Out(modes.Values))
	return modes
}

// SetMode copies a vector to mode m, all of whose rows it must cover.
func SetMode[T num.Number](w *work.Work, modes Modes[T], m int, vector *device.Array[T]) {
	w.Each(vector.Len(), work.Step(eventAggregate, kernel[T](aggregateKernels, "set_mode"), func(h device.Host, lo, hi int) {
		values, vector := modes.Values.On(h), vector.On(h)
		for i := lo; i < hi; i++ {
			values[i*modes.Count+m] = vector[i]
		}
	}), work.Int(modes.Count), work.Int(m), work.In(vector), work.InOut(modes.Values))
}

// Tentative returns the interpolation that cuts the modes into aggregates, and the coarse modes that
// it takes to them. Each aggregate's pieces are made orthonormal, and those that depend on earlier
// ones zero. Nodes have size rows.
func Tentative[T num.Number](w *work.Work, aggregates csr.Pattern, size int, modes Modes[T]) (*Matrix[T], Modes[T]) {
	t, width := inBlocks[T](w, aggregates, size, modes.Count), modes.Count
	if modes.Values == nil {
		w.Each(t.Values.Len(), work.Step(eventAggregate, kernel[T](aggregateKernels, "ones"), func(h device.Host, lo, hi int) {
			simd.Fill(t.Values.On(h)[lo:hi], 1)
		}), work.Out(t.Values))
		return t, modes
	}
	coarse := Modes[T]{width, work.NewArray[T](w, aggregates.Cols*width*width)}
	if w.Err() != nil {
		return t, coarse
	}
	members, err := csr.Transpose(aggregates, w.Side())
	if w.Fail(err); err != nil {
		return t, coarse
	}
	defer members.Close()
	dependent := 64 * Noise[T]()
	w.EachRowIn(warp, members.Pattern, work.Step("AMGOrthonormalize", kernel[T](aggregateKernels, "orthonormalize"), func(h device.Host, lo, hi int) {
		start, index, source := members.Start.On(h), members.Index.On(h), members.Source.On(h)
		from, to, factors := modes.Values.On(h), t.Values.On(h), coarse.Values.On(h)
		var columns []T
		for j := lo; j < hi; j++ {
			nodes, places := index[start[j]:start[j+1]], source[start[j]:start[j+1]]
			length := len(nodes) * size
			columns = append(columns[:0], make([]T, length*width)...)
			for k := range length {
				for c, v := range from[(int(nodes[k/size])*size+k%size)*width:][:width] {
					columns[c*length+k] = v
				}
			}
			orthonormalize(columns, factors[j*width*width:][:width*width], width, dependent)
			for k := range length {
				block := to[(int(places[k/size])*size+k%size)*width:][:width]
				for c := range block {
					block[c] = columns[c*length+k]
				}
			}
		}
	}), work.In(members.Source), work.Int(size), work.Int(width), work.Float(dependent), work.In(modes.Values), work.Out(t.Values), work.Out(coarse.Values))
	return t, coarse
}

// orthonormalize factors some columns into QR by Gram-Schmidt, done twice. Q replaces them.
func orthonormalize[T num.Number](columns, r []T, width int, dependent float64) {
	length := len(columns) / width
	clear(r)
	for c := range width {
		v := columns[c*length:][:length]
		before := simd.SumSquares(v)
		for pass := range 2 * c {
			q := columns[pass%c*length:][:length]
			part := num.Narrow[T](simd.Dot(q, v))
			simd.Combine(v, -part, q, 1, v)
			r[pass%c*width+c] += part
		}
		if after := simd.SumSquares(v); after > dependent*dependent*before {
			r[c*width+c] = num.FromReal[T](math.Sqrt(after))
			simd.Scale(v, 1/r[c*width+c], v)
		} else {
			clear(v)
		}
	}
}

// Smooth returns (I − weight·inverse∘a)·t, or nil if that has more than limit entries. Unless g is
// nil, a's weak entries are first moved to its diagonal.
func Smooth[T num.Number](w *work.Work, a *Matrix[T], g *Graph, weight float64, inverse *device.Array[T], t *Matrix[T], limit int) *Matrix[T] {
	s := a.withValues(work.NewArray[T](w, a.Nonzeros()))
	defer work.Free(s.Values)
	var links *device.Array[uint8]
	if g != nil {
		links = g.links
	}
	w.EachRow(a.Pattern, work.Step("AMGSmooth", kernel[T](aggregateKernels, "relaxation"), func(h device.Host, lo, hi int) {
		m, inverse, all, scale := a.On(h), inverse.On(h), s.Values.On(h), num.FromReal[T](-weight)
		var allLinks []uint8
		if g != nil {
			allLinks = g.links.On(h)
		}
		for i := lo; i < hi; i++ {
			columns, values := work.Row(m, i)
			result, factor := all[m.RowStart[i]:][:len(columns)], scale*inverse[i]
			var lumped T
			if g == nil {
				simd.Scale(result, factor, values)
			} else {
				for k, link := range allLinks[m.RowStart[i]:][:len(columns)] {
					v := factor * values[k]
					choices := [2]T{0, v}
					result[k], lumped = choices[link&linkStrong], lumped+choices[^link&linkStrong]
				}
			}
			if k := work.Position(columns, int32(i)); k >= 0 {
				result[k] += 1 + lumped
			}
		}
	}), work.In(a.Values), work.In(links), work.Float(weight), work.In(inverse), work.Out(s.Values))
	if g == nil {
		return Times(w, s, t, limit)
	}
	filtered := compress(w, s, a.Cols, nil)
	defer filtered.Free()
	work.Free(s.Values)
	return Times(w, filtered, t, limit)
}
