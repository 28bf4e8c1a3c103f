package store

import (
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fuse"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/internal/simd"
)

// An Update changes each entry by itself: to Scale·Left[i]·a·Right[j], then to 0 in a marked row
// (or column), then by Shift on the diagonal (of marked rows alone, if there are marks).
type Update[T num.Number] struct {
	Scale, Shift T
	// Left, Right and Marks may be nil.
	Left, Right  *device.Array[T]
	Marks        *device.Array[int32]
	ClearColumns bool
}

// Update applies u. If Scale is 0 the values are not read.
func (m *Matrix[T]) Update(event string, u Update[T]) error {
	if m.contiguous() && u == (Update[T]{Scale: u.Scale}) {
		return m.combineValues(event, u.Scale, 0, nil)
	}
	if err := m.Inspect(); err != nil {
		return err
	}
	if u.Shift == 0 {
		return m.update(event, u)
	}
	return m.modifyCanonical(func(target *Matrix[T], _ *csr.Plan) error {
		if err := target.admitDiagonal(u.Marks); err != nil {
			return err
		}
		return target.update(event, u)
	})
}

// written declares that a task sets every entry, from their old values unless scale is 0.
func (m *Matrix[T]) written(scale T) device.Operand {
	if scale == 0 && m.contiguous() {
		return m.Values.Out()
	}
	return m.Values.InOut()
}

func (m *Matrix[T]) update(event string, u Update[T]) error {
	products := 0
	for _, costs := range [...]bool{u.Scale != 0 && u.Scale != 1, u.Left != nil, u.Right != nil} {
		products += int(device.Bool(costs))
	}
	return m.overEntries(job{
		event: event, side: m.Side(), flops: products*m.Entries() + int(device.Bool(u.Shift != 0))*min(m.Rows, m.Cols),
		operands: []device.Operand{m.written(u.Scale), u.Left.In(), u.Right.In(), u.Marks.In()},
		source:   updateSource, kernel: "update",
		args: []device.Arg{device.Value(u.Scale), device.Value(u.Shift), u.Left, u.Right, u.Marks, device.Bool(u.ClearColumns)},
		host: func(h device.Host) {
			l, left, right, marks := m.on(h), u.Left.On(h), u.Right.On(h), u.Marks.On(h)
			if m.contiguous() && u == (Update[T]{Scale: u.Scale, Shift: u.Shift}) {
				l.scaleShift(u.Scale, u.Shift)
				return
			}
			if m.plain() && m.Kind == Compressed && u == (Update[T]{Scale: 1, Left: u.Left, Right: u.Right}) {
				l.eachRange(func(lo, hi int) { scaleRows(l.start[lo:hi+1], l.index, l.values, lo, left, right) })
				return
			}
			l.each(func(k, i, j int) {
				var v T
				if u.Scale != 0 {
					v = times(u.Scale, l.get(k))
				}
				if left != nil {
					v *= left[i]
				}
				if right != nil {
					v *= right[j]
				}
				if marks != nil && (marks[i] != 0 || u.ClearColumns && marks[j] != 0) {
					v = 0
				}
				if i == j && (marks == nil || marks[i] != 0) {
					v += u.Shift
				}
				l.set(k, v)
			})
		},
	})
}

// scaleRows multiplies compressed rows, from first on, by diagonals that may be nil.
func scaleRows[T num.Number](start, index []int32, values []T, first int, left, right []T) {
	for r := range len(start) - 1 {
		row := values[start[r]:start[r+1]]
		for k, j := range index[start[r]:start[r+1]] {
			v := row[k]
			if left != nil {
				v *= left[first+r]
			}
			if right != nil {
				v *= right[j]
			}
			row[k] = v
		}
	}
}

// scaleShift is an update at the speed of memory, for a matrix whose values are all entries and
// that stores its whole diagonal. The diagonal's positions ascend in every format.
func (l *layout[T]) scaleShift(scale, shift T) {
	diagonal := l.diagonalPositions()
	if l.Conjugate {
		scale, shift = num.Conj(scale), num.Conj(shift)
	}
	l.host.Ranges(len(l.values), entriesPerTask, func(lo, hi int) {
		if values := l.values[lo:hi]; scale == 0 {
			clear(values)
		} else if scale != 1 {
			simd.Scale(values, scale, values)
		}
		first, _ := slices.BinarySearch(diagonal, int32(lo))
		for _, k := range diagonal[first:] {
			if int(k) >= hi {
				break
			}
			l.values[k] += shift
		}
	})
}

// times leaves v as it is for a factor of 1, which in complex arithmetic would spoil an infinity.
func times[T num.Number](factor, v T) T {
	if factor == 1 {
		return v
	}
	return factor * v
}

// combineValues sets the values to scale times themselves plus alpha times x, which may be nil.
func (m *Matrix[T]) combineValues(event string, scale, alpha T, x *device.Array[T]) error {
	constant := func(v T) *fuse.Expr {
		if m.Conjugate {
			v = num.Conj(v)
		}
		return &fuse.Expr{Value: num.Widen(v)}
	}
	op := fuse.Op{Code: fuse.Combine, Kind: num.KindOf[T](), Event: event, N: m.Values.Len(), Dst: m.Values.Span()}
	switch {
	case x == nil && scale == 0:
		op.Code, op.A = fuse.Fill, constant(0)
	case x == nil:
		op.A, op.X = constant(scale).OrNil(), op.Dst
	case scale == 0:
		op.A, op.X = constant(alpha).OrNil(), x.Span()
	default:
		op.A, op.X, op.B, op.Y = constant(alpha).OrNil(), x.Span(), constant(scale).OrNil(), op.Dst
	}
	m.Queue().Enqueue(m.Side(), &op)
	return m.Queue().Err()
}

// Add sets m = scale·m + alpha·x. The pattern grows to take x's nonzero entries. If scale is 0 the
// old values are not read, and if alpha is, nor is x.
func (m *Matrix[T]) Add(event string, scale, alpha T, x *Matrix[T]) error {
	if alpha == 0 {
		return m.Update(event, Update[T]{Scale: scale})
	}
	if same, err := m.laidOutLike(x); err != nil {
		return err
	} else if same {
		return m.combineValues(event, scale, alpha, x.Values)
	}
	source, release, err := x.canonical(x.Values.Overlaps(m.Values))
	if err != nil {
		return err
	}
	defer release()
	return m.modifyCanonical(func(target *Matrix[T], _ *csr.Plan) error {
		if err := target.admit(source); err != nil {
			return err
		}
		return target.add(event, scale, alpha, source, nil, nil)
	})
}

// add sets each stored m[i, j] = scale·m[i, j] + alpha·x[rows[i], cols[j]]. x is canonical, and a
// nil list is the identity.
func (m *Matrix[T]) add(event string, scale, alpha T, x *Matrix[T], rows, cols *device.Array[int32]) error {
	return m.overEntries(job{
		event: event, side: m.Side(), flops: 2 * int(device.Bool(scale != 0)) * m.Entries(),
		operands: x.in(m.written(scale), x.Values.In(), rows.In(), cols.In()),
		source:   updateSource, kernel: "add", args: []device.Arg{device.Value(scale), device.Value(alpha), x.arg(nil), rows, cols},
		host: func(h device.Host) {
			l, other, rows, cols := m.on(h), x.on(h), rows.On(h), cols.On(h)
			l.each(func(k, i, j int) {
				v := times(alpha, other.at(pick(rows, i), pick(cols, j)))
				if scale != 0 {
					v += scale * l.get(k)
				}
				l.set(k, v)
			})
		},
	})
}

func pick(list []int32, i int) int {
	if list == nil {
		return i
	}
	return int(list[i])
}

// modifyCanonical lets modify change m through a matrix that has each entry once and in order: m
// itself, or a copy with its sources. Of duplicates, the first then takes the whole value.
func (m *Matrix[T]) modifyCanonical(modify func(target *Matrix[T], sources *csr.Plan) error) error {
	if m.facts.canonical {
		return modify(m, &csr.Plan{})
	}
	g, err := m.gather(m.Side())
	if err != nil {
		return err
	}
	defer g.close()
	target := FromCSR(g.rows)
	target.Fixed = true
	defer target.facts.forgetLines()
	if err := modify(target, g.plan); err != nil {
		return err
	}
	return m.spread(g.plan, target.Values)
}

func (m *Matrix[T]) spread(plan *csr.Plan, sums *device.Array[T]) error {
	return run[T](m.Queue(), job{
		event: "MatSpread", side: m.Side(), operands: m.in(m.Values.InOut(), plan.SourceStart.In(), plan.Source.In(), sums.In()),
		source: updateSource, kernel: "spread", items: sums.Len(),
		args: []device.Arg{m.arg(nil), device.Int(sums.Len()), plan.SourceStart, plan.Source, sums},
		host: func(h device.Host) {
			l, starts, source := m.on(h), plan.SourceStart.On(h), plan.Source.On(h)
			for e, sum := range sums.On(h) {
				for _, k := range source[pick(starts, e):pick(starts, e+1)] {
					l.set(int(k), sum)
					sum = 0
				}
			}
		},
	})
}

// KeepMarked sets dst to src where there is a mark, and to 0 elsewhere.
func KeepMarked[T num.Number](dst, src *device.Array[T], marks *device.Array[int32], side device.Side) error {
	return run[T](dst.Queue(), job{
		event: "VecSelect", side: side, operands: []device.Operand{marks.In(), src.In(), dst.Out()},
		source: updateSource, kernel: "keep_marked", items: dst.Len(), args: []device.Arg{device.Int(dst.Len()), marks, src, dst},
		host: func(h device.Host) {
			to, marks := dst.On(h), marks.On(h)
			for i, v := range src.On(h) {
				if to[i] = 0; marks[i] != 0 {
					to[i] = v
				}
			}
		},
	})
}
