package store

import (
	_ "embed"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed layout.cuh
	layoutSource string
	//go:embed update.cu
	updateSource string
	//go:embed search.cu
	searchSource string
	//go:embed pattern.cu
	patternSource string
)

// entriesPerTask is about how many entries a worker takes at a time.
const entriesPerTask = 1 << 14

// A layout is a matrix inside the host form of a task. layout.cuh is its twin.
type layout[T num.Number] struct {
	*Matrix[T]
	host          device.Host
	start, index  []int32
	values        []T
	lines, places int
}

func (m *Matrix[T]) on(h device.Host) *layout[T] {
	l := &layout[T]{Matrix: m, host: h, start: m.Pattern.Start.On(h), index: m.Pattern.Index.On(h), values: m.Values.On(h)}
	l.lines, l.places = m.lines()
	return l
}

func (l *layout[T]) shows(i, j int) bool {
	return (l.Part&Lower == 0 || i >= j) && (l.Part&Upper == 0 || i <= j)
}

func (l *layout[T]) get(k int) T {
	if l.Conjugate {
		return num.Conj(l.values[k])
	}
	return l.values[k]
}

func (l *layout[T]) set(k int, v T) {
	if l.Conjugate {
		v = num.Conj(v)
	}
	l.values[k] = v
}

// A line says where the entries of one line are. Index e stands for the positions from
// position + e·block², and the places from place + index[e]·block.
type line struct{ lo, hi, position, place int }

func (l *layout[T]) line(n int) line {
	switch l.Kind {
	case Blocked:
		return line{int(l.start[n/l.Size]), int(l.start[n/l.Size+1]), n % l.Size * l.Size, 0}
	case Batch:
		copies, inner := n/l.Pattern.Rows, n%l.Pattern.Rows
		return line{int(l.start[inner]), int(l.start[inner+1]), copies * len(l.index), copies * l.Pattern.Cols}
	}
	return line{lo: int(l.start[n]), hi: int(l.start[n+1])}
}

// eachRange shares out the lines among the workers.
func (l *layout[T]) eachRange(f func(lo, hi int)) {
	l.host.Ranges(l.lines, max(1, entriesPerTask*l.lines/max(1, len(l.values))), f)
}

// each calls visit with the position, row and column of every entry, on all workers.
func (l *layout[T]) each(visit func(k, i, j int)) {
	if l.Part != Whole {
		shown := visit
		visit = func(k, i, j int) {
			if l.shows(i, j) {
				shown(k, i, j)
			}
		}
	}
	l.eachRange(func(lo, hi int) {
		format, block := l.Format, l.block()
		for n := lo; n < hi; n++ {
			if format.Kind == Dense {
				for place := range l.places {
					i, j := format.orient(n, place)
					visit(n*l.Stride+place, i, j)
				}
				continue
			}
			at := l.line(n)
			for e := at.lo; e < at.hi; e++ {
				for t := range block {
					i, j := format.orient(n, at.place+int(l.index[e])*block+t)
					visit(at.position+e*block*block+t, i, j)
				}
			}
		}
	})
}

// find returns the position of an entry, or -1. The pattern must be canonical.
func (l *layout[T]) find(i, j int) int {
	n, place := l.orient(i, j)
	switch {
	case !l.shows(i, j):
		return -1
	case l.Kind == Dense:
		return n*l.Stride + place
	}
	at, block, within := l.line(n), l.block(), 0
	if place -= at.place; block > 1 {
		place, within = place/block, place%block
	}
	e, ok := slices.BinarySearch(l.index[at.lo:at.hi], int32(place))
	if !ok {
		return -1
	}
	return at.position + (at.lo+e)*block*block + within
}

// at returns an entry, which is 0 if it is not stored.
func (l *layout[T]) at(i, j int) T {
	if k := l.find(i, j); k >= 0 {
		return l.get(k)
	}
	return 0
}

// arg returns the matrix as a kernel's Layout. Without lineOf it can find entries but not locate them.
func (m *Matrix[T]) arg(lineOf *device.Array[int32]) device.Arg {
	_, places := m.lines()
	indices := 0
	if m.Kind != Dense {
		indices = m.Pattern.Nonzeros()
	}
	s := device.Struct{m.Pattern.Start, m.Pattern.Index, lineOf, m.Values}
	for _, field := range [...]int{int(m.Kind), m.Values.Len(), places, m.Stride, m.block(), m.Pattern.Rows, m.Pattern.Cols, indices, int(m.Part)} {
		s = append(s, device.Int(field))
	}
	return append(s, device.Bool(m.ByColumns), device.Bool(m.Conjugate))
}

// in declares that a task reads the pattern, beside its other operands.
func (m *Matrix[T]) in(others ...device.Operand) []device.Operand {
	return append(others, m.Pattern.Start.In(), m.Pattern.Index.In())
}

// A job is a task with a kernel of this package.
type job struct {
	event    string
	side     device.Side
	operands []device.Operand
	flops    int
	host     func(h device.Host)
	// The kernel has that many items of work.
	source, kernel string
	items          int
	args           []device.Arg
}

func run[T num.Number](q *device.Queue, j job) error {
	q.Run(device.Task{
		Event: j.event, Side: j.side, Operands: j.operands, Flops: j.flops * num.KindOf[T]().FlopScale(),
		Host: func(h device.Host) error {
			j.host(h)
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(device.NewKernel[T](layoutSource+j.source, j.kernel), j.items, j.args...)
		},
	})
	return q.Err()
}

// overEntries runs a job that visits the entries of m, which is its kernel's first argument.
func (m *Matrix[T]) overEntries(j job) error {
	lineOf, err := m.linesOn(j.side)
	if err != nil {
		return err
	}
	j.items, j.operands = m.Values.Len(), m.in(append(j.operands, lineOf.In())...)
	j.args = append([]device.Arg{m.arg(lineOf)}, j.args...)
	return run[T](m.Queue(), j)
}

// temporary returns an array with its memory on side.
func temporary[E device.Element](q *device.Queue, n int, side device.Side, what string) (*device.Array[E], error) {
	a := device.NewLargeArray[E](q, n, what)
	return a, a.Reserve(side)
}
