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

	// A launch for each level pays when the mean level has this many rows and entries together.
	wideLevel = 1 << 20
	// When it has fewer entries than this, a tile spans levels, and fuller slots mean fewer tiles to wait for.
	thinLevel = 1 << 11
	// mostSlots bounds the threads of a launch that solves several vectors.
	mostSlots = 1 << 25
)

// tiles is the GPU's copy of a triangle; tiles.cuh describes it.
type tiles[T num.Number] struct {
	triangle
	a                    *csr.Matrix[T]
	entries, count, each int
	source               string // of the kernels that touch values

	tiles, slots, order, rank, needs, cue *device.Array[int32]
	values, reciprocals                   *device.Array[T]

	// Wide levels each have a launch, and levels lists their first tiles. Other triangles have a relay.
	levels []int
	relay  relay[T]
}

func indices(q *device.Queue, n int) *device.Array[int32] { return device.NewArray[int32](q, n, what) }

// launch gives the queue a BLOCK_KERNEL of the analysis.
func launch(q *device.Queue, kernel device.Kernel, threads int, operands []device.Operand, args ...device.Arg) {
	q.Run(device.Task{Event: eventAnalyse, Side: device.GPU, Operands: operands, GPU: func(g *device.Launcher) error {
		return g.LaunchBlocks(kernel, ceilDiv(threads, accel.BlockSize), args...)
	}})
}

// newTiles gives each level a launch if the mean one is at least that wide.
func newTiles[T num.Number](a *csr.Matrix[T], t triangle, wide int) (*tiles[T], error) {
	level, shape, err := t.levels()
	if err != nil {
		return nil, err
	}
	defer level.Close()
	if shape.depth > (math.MaxInt32-1)/teamSizes {
		return nil, fault.Errorf("%w: a triangle with %d levels", csr.ErrTooLarge, shape.depth)
	}
	p := &tiles[T]{triangle: t, a: a, entries: shape.entries, each: 4}
	byLevel := t.Rows+shape.entries >= wide*shape.depth
	if shape.entries > p.each*t.Rows && (byLevel || shape.entries < thinLevel*shape.depth) {
		p.each *= 2
	}
	overflows := shape.longest > warp*p.each
	byLevel = byLevel && !overflows
	header := fmt.Sprintf("constexpr int EACH = %d;\n%s%s", p.each, triangleHeader, tilesHeader)
	p.source = fmt.Sprintf("constexpr bool OVERFLOWS = %t;\n%s%s", overflows, header, substituteKernels)
	if err := p.build(header+tilesKernels, level, shape.depth, byLevel); err != nil {
		return nil, cmp.Or(err, p.close())
	}
	return p, nil
}

// build turns each row's level into its bucket.
func (p *tiles[T]) build(source string, level *device.Array[int32], depth int, byLevel bool) error {
	q, n := p.Queue(), p.Rows
	bucket, buckets, levelStart, firstSlot := indices(q, n), indices(q, depth*teamSizes+1), indices(q, depth+1), indices(q, n)
	defer device.Close(bucket, buckets, levelStart, firstSlot)
	p.order, p.rank = indices(q, n), indices(q, n)
	if err := device.Reserve(device.GPU, bucket, buckets, levelStart, firstSlot, p.order, p.rank); err != nil {
		return err
	}
	launch(q, indexKernel(source, "choose_buckets"), n, p.reading(level.InOut()), p.triangle.arg(), level)
	if err := csr.SortKeys(bucket, p.order, buckets, level); err != nil {
		return err
	}
	operands := []device.Operand{buckets.In(), levelStart.InOut()}
	launch(q, indexKernel(source, "count_slots"), depth, operands, device.Int(depth), device.Bool(byLevel), buckets, levelStart)
	slots, err := csr.Scan(levelStart, device.GPU)
	if err != nil {
		return err
	}

	p.count = ceilDiv(slots, accel.BlockSize)
	slots = p.count * accel.BlockSize
	p.tiles, p.slots, p.needs, p.cue = indices(q, wordsPerTile*p.count), indices(q, slots), indices(q, p.each*slots), indices(q, p.count)
	p.values, p.reciprocals = device.NewArray[T](q, p.each*slots, what), device.NewArray[T](q, n, what)
	if err := device.Reserve(device.GPU, p.arrays()...); err != nil {
		return err
	}
	operands = p.reading(bucket.In(), buckets.In(), levelStart.In(), p.order.In(),
		firstSlot.Out(), p.tiles.Out(), p.slots.Out(), p.rank.Out(), p.needs.Out(), p.cue.Out())
	launch(q, indexKernel(source, "place_rows"), n, operands, device.Int(n), p.arg(), bucket, buckets, levelStart, firstSlot)
	launch(q, indexKernel(source, "fill_slots"), slots, operands, p.triangle.arg(), p.arg(), device.Bool(byLevel), bucket, firstSlot)
	if byLevel {
		return levelStart.Read(func(starts []int32) {
			for _, slot := range starts {
				p.levels = append(p.levels, int(slot)/accel.BlockSize)
			}
		})
	}
	launch(q, indexKernel(source, "look_ahead"), p.count, operands, device.Int(p.count), p.arg(), firstSlot, p.cue)
	p.relay, err = p.newRelay(1)
	return err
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

// A relay passes unknowns between the tiles of one launch; see substitute.cu. It is good for any
// number of launches that all have that many vectors.
type relay[T num.Number] struct {
	vectors  int
	unknowns *device.Array[T]
	tickets  *device.Array[int32]
}

func (p *tiles[T]) newRelay(vectors int) (relay[T], error) {
	q := p.Queue()
	r := relay[T]{vectors, device.NewArray[T](q, 2*vectors*p.Rows, what), indices(q, 1)}
	if err := device.Reserve(device.GPU, r.unknowns, r.tickets); err != nil {
		return relay[T]{}, cmp.Or(err, r.close())
	}
	launch(q, device.NewKernel[T](p.source, "forget"), r.unknowns.Len(), []device.Operand{r.unknowns.Out(), r.tickets.InOut()}, device.Int(r.unknowns.Len()), r.unknowns)
	return r, q.Err()
}

// relayFor returns a relay for as few launches of equal size as are reasonable. With wide levels it is empty.
func (p *tiles[T]) relayFor(vectors int) (relay[T], error) {
	if p.levels != nil {
		return relay[T]{}, nil
	}
	return p.newRelay(ceilDiv(vectors, ceilDiv(vectors, max(1, mostSlots/max(1, p.count*accel.BlockSize)))))
}

func (r relay[T]) close() error { return device.Close(r.unknowns, r.tickets) }

// complete gives a solve its GPU form.
func (p *tiles[T]) complete(task *device.Task, x, b csr.Vectors[T], r relay[T]) {
	task.Operands = p.pattern(append(task.Operands, p.values.In(), p.reciprocals.In())...)
	if p.levels != nil {
		task.GPU = func(g *device.Launcher) (err error) {
			for c := range x.Count {
				for l := 0; l+1 < len(p.levels) && err == nil; l++ {
					err = g.LaunchBlocks(device.NewKernel[T](p.source, "substitute_level"), p.levels[l+1]-p.levels[l],
						g.Gate(), p.arg(), p.values, p.reciprocals, device.Int(p.levels[l]), device.Int(c), x.Arg(), b.Arg())
				}
			}
			return err
		}
		return
	}
	task.Operands = append(task.Operands, p.cue.In(), r.unknowns.InOut(), r.tickets.InOut())
	task.GPU = func(g *device.Launcher) (err error) {
		for first := 0; first < x.Count && err == nil; first += r.vectors {
			err = g.LaunchBlocks(device.NewKernel[T](p.source, "substitute"), r.vectors*p.count, g.Gate(), p.triangle.arg(), p.a.Values, p.arg(), p.cue,
				p.values, p.reciprocals, r.unknowns, r.tickets, device.Struct{device.Int(first), device.Int(r.vectors), device.Int(x.Count)}, x.Arg(), b.Arg())
		}
		return err
	}
}

func (p *tiles[T]) arrays() []device.AnyArray {
	return []device.AnyArray{p.tiles, p.slots, p.order, p.rank, p.needs, p.cue, p.values, p.reciprocals}
}

func (p *tiles[T]) close() error {
	if p == nil {
		return nil
	}
	return cmp.Or(p.relay.close(), device.Close(p.arrays()...))
}
