package triangular

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/num"
)

var (
	//go:embed tiles.cuh
	tilesHeader string
	//go:embed tiles.cu
	tilesKernels string
	//go:embed substitute.cu
	substituteKernels string
)

const (
	teamSizes    = 6 // SIZES in tiles.cu
	wordsPerTile = 3
	warp         = 32
	cueLinks     = 2 // see look_ahead in tiles.cu
	// mostSlots bounds the threads of a launch that solves several vectors.
	mostSlots = 1 << 25
)

// tiles is the GPU's copy of a triangle; tiles.cuh describes it.
type tiles[T num.Number] struct {
	triangle
	a                    *csr.Matrix[T]
	entries, count, each int
	source               string // of the kernels that touch values

	tiles, slots, order, rank, needs, cue, tickets *device.Array[int32]
	values, reciprocals, unknowns                  *device.Array[T]
}

func newTiles[T num.Number](a *csr.Matrix[T], t triangle) (*tiles[T], error) {
	level, shape, err := t.levels()
	if err != nil {
		return nil, err
	}
	defer level.Close()
	p := &tiles[T]{triangle: t, a: a, entries: shape.entries, each: 4}
	if shape.depth > (math.MaxInt32-1)/teamSizes {
		return nil, fault.Errorf("%w: a triangle with %d levels", csr.ErrTooLarge, shape.depth)
	}
	if shape.entries > 16*t.Rows {
		p.each = 8
	}
	header := fmt.Sprintf("constexpr int EACH = %d;\n%s%s", p.each, triangleHeader, tilesHeader)
	p.source = fmt.Sprintf("constexpr bool OVERFLOWS = %t;\n%s%s", shape.longest > warp*p.each, header, substituteKernels)
	if err := p.build(header+tilesKernels, level, shape.depth); err != nil {
		return nil, cmp.Or(err, p.close())
	}
	return p, nil
}

func (p *tiles[T]) build(source string, level *device.Array[int32], depth int) error {
	q, n := p.Queue(), p.Rows
	indices := func(n int) *device.Array[int32] { return device.NewArray[int32](q, n, what) }
	run := func(kernel string, threads int, operands []device.Operand, args ...device.Arg) {
		q.Run(device.Task{Event: eventAnalyse, Side: device.GPU, Operands: operands, GPU: func(g *device.Launcher) error {
			return g.LaunchBlocks(indexKernel(source, kernel), ceilDiv(threads, accel.BlockSize), args...)
		}})
	}

	buckets := csr.Pattern{Rows: n, Cols: depth * teamSizes, Start: indices(n + 1), Index: indices(n)}
	levelStart, firstSlot := indices(depth+1), indices(n)
	defer device.Close(buckets.Start, buckets.Index, levelStart, firstSlot)
	if err := device.Reserve(device.GPU, buckets.Start, buckets.Index, levelStart, firstSlot); err != nil {
		return err
	}
	// A shadow device skips kernels, and then finds every row in the first bucket.
	q.Run(device.Task{
		Event: eventAnalyse, Side: device.GPU, Operands: p.reading(level.In(), buckets.Start.Out(), buckets.Index.InOut(), levelStart.InOut()),
		Host: func(h device.Host) error {
			for i := range n + 1 {
				buckets.Start.On(h)[i] = int32(i)
			}
			return nil
		},
		GPU: func(g *device.Launcher) error {
			return g.Launch(indexKernel(source, "choose_buckets"), n+1, p.triangle.arg(), level, buckets.Start, buckets.Index)
		},
	})
	sorted, err := csr.Transpose(buckets, device.GPU)
	if err != nil {
		return err
	}
	defer device.Close(sorted.Start, sorted.Source)
	p.order = sorted.Index
	run("count_slots", depth, []device.Operand{sorted.Start.In(), levelStart.InOut()}, device.Int(depth), sorted.Start, levelStart)
	slots, err := csr.Scan(levelStart, device.GPU)
	if err != nil {
		return err
	}

	p.count = ceilDiv(slots, accel.BlockSize)
	slots = p.count * accel.BlockSize
	p.tiles, p.slots, p.rank, p.needs = indices(wordsPerTile*p.count), indices(slots), indices(n), indices(p.each*slots)
	p.cue, p.tickets = indices(p.count), indices(1)
	p.values, p.reciprocals, p.unknowns = device.NewArray[T](q, p.each*slots, what), device.NewArray[T](q, n, what), p.roomFor(1)
	if err := device.Reserve(device.GPU, p.arrays()...); err != nil {
		return err
	}
	operands := p.reading(buckets.Index.In(), sorted.Start.In(), levelStart.In(), p.order.In(),
		firstSlot.Out(), p.tiles.Out(), p.slots.Out(), p.rank.Out(), p.needs.Out(), p.cue.Out())
	run("place_rows", n, operands, device.Int(n), p.arg(), buckets.Index, sorted.Start, levelStart, firstSlot)
	run("fill_slots", slots, operands, p.triangle.arg(), p.arg(), buckets.Index, firstSlot)
	run("look_ahead", p.count, operands, device.Int(p.count), device.Int(cueLinks), p.arg(), firstSlot, p.cue)
	return q.Err()
}

func (p *tiles[T]) arg() device.Arg { return device.Struct{p.tiles, p.slots, p.order, p.rank, p.needs} }

func (p *tiles[T]) pattern(others ...device.Operand) []device.Operand {
	return append(others, p.tiles.In(), p.slots.In(), p.order.In(), p.rank.In(), p.needs.In())
}

func (p *tiles[T]) packValues(reciprocals *device.Array[T]) {
	p.Queue().Run(device.Task{
		Event: eventRefresh, Side: device.GPU,
		Operands: p.pattern(p.split.In(), p.a.Values.In(), reciprocals.In(), p.values.Out(), p.reciprocals.Out()),
		GPU: func(g *device.Launcher) error {
			return g.LaunchBlocks(device.NewKernel[T](p.source, "pack_values"), p.count,
				p.triangle.arg(), p.arg(), p.a.Values, reciprocals, p.values, p.reciprocals)
		},
	})
}

// operands adds those of a substitution to others.
func (p *tiles[T]) operands(unknowns *device.Array[T], others []device.Operand) []device.Operand {
	return p.pattern(append(others, p.cue.In(), p.values.In(), p.reciprocals.In(), unknowns.Out(), p.tickets.Out())...)
}

// roomFor returns unknowns with which one launch solves that many vectors, or as many as is reasonable.
func (p *tiles[T]) roomFor(vectors int) *device.Array[T] {
	return device.NewArray[T](p.Queue(), p.Rows*max(1, min(vectors, mostSlots/max(1, p.count*accel.BlockSize))), what)
}

// substitution returns the GPU form of a solve.
func (p *tiles[T]) substitution(x, b csr.Vectors[T], unknowns *device.Array[T]) func(*device.Launcher) error {
	return func(g *device.Launcher) (err error) {
		for first := 0; first < x.Count && p.Rows > 0 && err == nil; first += unknowns.Len() / p.Rows {
			vectors := min(x.Count-first, unknowns.Len()/p.Rows)
			err = g.Launch(device.NewKernel[T](p.source, "forget"), ceilDiv(vectors*p.Rows, 4), g.Gate(), device.Int(vectors*p.Rows), unknowns, p.tickets)
			if err == nil {
				err = g.LaunchBlocks(device.NewKernel[T](p.source, "substitute"), vectors*p.count, g.Gate(), p.triangle.arg(), p.a.Values, p.arg(), p.cue,
					p.values, p.reciprocals, unknowns, p.tickets, device.Int(first), device.Int(vectors), x.Arg(), b.Arg())
			}
		}
		return err
	}
}

func (p *tiles[T]) arrays() []device.AnyArray {
	return []device.AnyArray{p.tiles, p.slots, p.order, p.rank, p.needs, p.cue, p.tickets, p.values, p.reciprocals, p.unknowns}
}

func (p *tiles[T]) close() error {
	if p == nil {
		return nil
	}
	return device.Close(p.arrays()...)
}
