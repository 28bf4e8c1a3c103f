package triangular

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/csr"
)

var (
	//go:embed triangle.cuh
	triangleTypes string
	//go:embed triangle.cu
	triangleKernels string
	triangleHeader  = csr.KernelHeader() + triangleTypes
	triangleSource  = triangleHeader + triangleKernels
)

const rowsPerTask = 1 << 12

// A triangle is the entries of a pattern on one side of its diagonal. triangle.cuh is its twin.
type triangle struct {
	csr.Pattern
	upper bool
	side  device.Side
	// split is the position in each row at which a lower triangle ends, or an upper one begins.
	split *device.Array[int32]
}

func newTriangle(p csr.Pattern, upper bool, side device.Side) (triangle, error) {
	if p.Rows != p.Cols {
		panic(fmt.Sprintf("%s: a %d × %d matrix is not square", eventAnalyse, p.Rows, p.Cols))
	}
	t := triangle{p, upper, p.Start.Place(p.Index.Place(side)), device.NewArray[int32](p.Queue(), p.Rows, what)}
	err := t.split.Reserve(t.side)
	if err == nil {
		p.Queue().Run(device.Task{
			Event: eventAnalyse, Side: t.side, Operands: []device.Operand{p.Start.In(), p.Index.In(), t.split.Out()},
			Host: func(h device.Host) error {
				h.Ranges(p.Rows, rowsPerTask, t.on(h).splitRows)
				return nil
			},
			GPU: func(g *device.Launcher) error {
				return g.Launch(indexKernel(triangleSource, "split_rows"), p.Rows, t.arg())
			},
		})
		err = p.Queue().Err()
	}
	if err != nil {
		_ = t.split.Close()
	}
	return t, err
}

// indexKernel returns a kernel that touches no values, and so is compiled once for all types.
func indexKernel(source, name string) device.Kernel { return device.NewKernel[float32](source, name) }

func (t triangle) arg() device.Arg {
	return device.Struct{t.Start, t.Index, t.split, device.Int(t.Rows), device.Bool(t.upper)}
}

// reading declares that a task reads the triangle's pattern, beside its other operands.
func (t triangle) reading(others ...device.Operand) []device.Operand {
	return append(others, t.Start.In(), t.Index.In(), t.split.In())
}

// Levels returns the level of each row of a triangle of p, counted from 1, and the highest of them.
// It waits for the GPU.
func Levels(p csr.Pattern, upper bool, side device.Side) (level *device.Array[int32], depth int, err error) {
	t, err := newTriangle(p, upper, side)
	if err != nil {
		return nil, 0, err
	}
	defer t.split.Close()
	level, found, err := t.levels()
	return level, found.depth, err
}

// A shape is the number of levels of a triangle, and of entries in it and in its longest row.
type shape struct{ depth, entries, longest int }

func (t triangle) levels() (level *device.Array[int32], found shape, err error) {
	q := t.Queue()
	level, summary := device.NewArray[int32](q, t.Rows, what), device.NewArray[int32](q, 4, "counts")
	defer summary.Close()
	if err = device.Reserve(t.side, level, summary); err == nil {
		q.Run(device.Task{
			Event: eventAnalyse, Side: t.side, Operands: t.reading(level.InOut(), summary.InOut()),
			Host: func(h device.Host) error {
				s := t.on(h).findLevels(level.On(h))
				copy(summary.On(h), []int32{int32(s.depth), int32(s.entries), int32(s.longest)})
				return nil
			},
			GPU: func(g *device.Launcher) error {
				return g.LaunchBlocks(indexKernel(triangleSource, "find_levels"), ceilDiv(t.Rows, accel.BlockSize), t.arg(), level, summary)
			},
		})
		err = summary.Read(func(s []int32) { found = shape{int(s[0]), int(s[1]), int(s[2])} })
	}
	if err != nil {
		return nil, found, cmp.Or(err, level.Close())
	}
	return level, found, nil
}

// rows is a triangle inside the host form of a task.
type rows struct {
	start, index, split []int32
	upper               bool
}

func (t triangle) on(h device.Host) *rows {
	return &rows{t.Start.On(h), t.Index.On(h), t.split.On(h), t.upper}
}

func (t *rows) splitRows(lo, hi int) {
	for i := lo; i < hi; i++ {
		k, stored := slices.BinarySearch(t.index[t.start[i]:t.start[i+1]], int32(i))
		if stored && t.upper {
			k++
		}
		t.split[i] = t.start[i] + int32(k)
	}
}

// inTurn returns the row that plain substitution takes at step r.
func (t *rows) inTurn(r int) int32 {
	if t.upper {
		return int32(len(t.split) - 1 - r)
	}
	return int32(r)
}

// span returns the positions of the entries of row i.
func (t *rows) span(i int32) (lo, hi int32) {
	if t.upper {
		return t.split[i], t.start[i+1]
	}
	return t.start[i], t.split[i]
}

// needs returns the rows that row i depends on.
func (t *rows) needs(i int32) []int32 {
	lo, hi := t.span(i)
	return t.index[lo:hi]
}

// diagonal returns the position of entry (i, i), or -1.
func (t *rows) diagonal(i int32) int32 {
	k := t.split[i]
	if t.upper {
		k--
	}
	if k < t.start[i] || k >= t.start[i+1] || t.index[k] != i {
		return -1
	}
	return k
}

func (t *rows) findLevels(level []int32) (s shape) {
	for r := range level {
		i, highest := t.inTurn(r), int32(0)
		needs := t.needs(i)
		for _, j := range needs {
			highest = max(highest, level[j])
		}
		level[i] = highest + 1
		s = shape{max(s.depth, int(highest+1)), s.entries + len(needs), max(s.longest, len(needs))}
	}
	return s
}
