package ordering

import (
	"slices"
	"testing"

	"github.com/tandem-linalg/tandem/internal/par"
)

func TestPartsAreBalancedOnAnyPool(t *testing.T) {
	pool := par.New(3)
	defer pool.Close()
	for _, s := range append(chordalShapes(3000), shape{"few", grid(3, 2, 1, 1)}, shape{"cube", grid(27, 27, 27, 1)}, shape{"network", network(3000)}) {
		for _, parts := range []int{1, 2, 7, 64} {
			partOf, sizes := Partition(nil, s.Graph, parts), make([]int, max(1, min(parts, s.size())))
			for _, part := range partOf {
				sizes[part]++
			}
			if least, most := slices.Min(sizes), slices.Max(sizes); least == 0 && s.size() > 0 || float64(most) > 1.07*float64(s.size())/float64(len(sizes))+1 {
				t.Errorf("%s: %d parts have %d to %d of %d vertices", s.name, parts, least, most, s.size())
			}
			if !slices.Equal(Partition(pool, s.Graph, parts), partOf) {
				t.Errorf("%s: a pool gives %d other parts", s.name, parts)
			}
		}
	}
}

func TestPartitionCutsFewEdges(t *testing.T) {
	for _, c := range []struct {
		Graph
		parts, planes int // the edges that straight cuts would cross
	}{{grid(120, 120, 1, 1), 16, 6 * 120}, {grid(24, 24, 24, 1), 8, 3 * 24 * 24}, {grid(5000, 1, 1, 1), 10, 9}} {
		partOf, crossing := Partition(nil, c.Graph, c.parts), 0
		for v, part := range partOf {
			for _, u := range c.neighbours(int32(v)) {
				crossing += int(oneIf(partOf[u] < part))
			}
		}
		if t.Log(crossing, c.planes); 10*crossing > 14*c.planes {
			t.Errorf("%d parts of %d vertices cut %d edges, and planes %d", c.parts, c.size(), crossing, c.planes)
		}
	}
}
