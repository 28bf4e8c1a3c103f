package ordering

import (
	"math/rand/v2"
	"testing"

	"github.com/tandem-linalg/tandem/internal/par"
)

// grid returns a mesh of nx × ny × nz nodes joined along the axes, with several unknowns at each.
func grid(nx, ny, nz, unknowns int) Graph {
	var edges [][2]int
	couple := func(u, v int) {
		for k := range unknowns * unknowns {
			edges = append(edges, [2]int{u*unknowns + k/unknowns, v*unknowns + k%unknowns})
		}
	}
	for v := range nx * ny * nz {
		couple(v, v)
		for _, axis := range [][2]int{{1, nx}, {nx, ny}, {nx * ny, nz}} {
			if stride, length := axis[0], axis[1]; v/stride%length > 0 {
				couple(v, v-stride)
			}
		}
	}
	return graphOf(nx*ny*nz*unknowns, edges)
}

// grown joins each vertex but the first to those that earlier returns.
func grown(n int, earlier func(v int) []int) Graph {
	var edges [][2]int
	for v := 1; v < n; v++ {
		for _, u := range earlier(v) {
			edges = append(edges, [2]int{v, u})
		}
	}
	return graphOf(n, edges)
}

// triangulated returns a square grid with a random diagonal in each cell.
func triangulated(side int) Graph {
	r := rand.New(rand.NewPCG(7, 7))
	var edges [][2]int
	for v := range side * (side - 1) {
		if edges = append(edges, [2]int{v, v + side}); v%side > 0 {
			slant := r.IntN(2)
			edges = append(edges, [2]int{v, v - 1}, [2]int{v + side, v + side - 1}, [2]int{v - slant, v + side - 1 + slant})
		}
	}
	return graphOf(side*side, edges)
}

// network has hubs: the degree of vertex v falls as a power of v.
func network(n int) Graph {
	r := rand.New(rand.NewPCG(3, 3))
	return grown(n, func(v int) []int { return []int{r.IntN(v), r.IntN(1 + r.IntN(1+r.IntN(v)))} })
}

// cliques returns n vertices in separate complete graphs of the given size.
func cliques(n, size int) Graph {
	return grown(n, func(v int) (earlier []int) {
		for u := v - v%size; u < v; u++ {
			earlier = append(earlier, u)
		}
		return earlier
	})
}

type shape struct {
	name string
	Graph
}

// chordalShapes have about n vertices or edges, and an order without fill.
func chordalShapes(n int) []shape {
	return []shape{
		{"nothing", Graph{}},
		{"edgeless", graphOf(n, nil)},
		{"path", grid(n, 1, 1, 1)},
		{"star", grown(n, func(int) []int { return []int{0} })},
		{"tree", grown(n, func(v int) []int { return []int{(v - 1) / 100} })},
		{"complete", cliques(400, 400)},
		{"disconnected", cliques(n, 3)},
	}
}

func BenchmarkOrder(b *testing.B) {
	pool := par.New(0)
	defer pool.Close()
	shapes := append(chordalShapes(250_000),
		shape{"cube", grid(64, 64, 64, 1)}, shape{"square", grid(500, 500, 1, 1)},
		shape{"blocks", grid(32, 32, 32, 3)}, shape{"network", network(50_000)})
	for _, s := range shapes {
		for _, m := range []Method{Auto, RCM, AMD, NestedDissection} {
			b.Run(s.name+"/"+m.String(), func(b *testing.B) {
				var perm []int32
				for b.Loop() {
					perm, _ = Order(pool, s.Graph, m)
				}
				nonzeros, _ := Predict(nil, s.Graph, perm)
				b.ReportMetric(nonzeros, "nonzeros")
			})
		}
	}
}

func BenchmarkOrderColumns(b *testing.B) {
	pool := par.New(0)
	defer pool.Close()
	a := grid(32, 32, 32, 1)
	for _, m := range []Method{Auto, ColumnAMD, NestedDissection} {
		b.Run(m.String(), func(b *testing.B) {
			for b.Loop() {
				OrderColumns(pool, a.size(), a.size(), a.Start, a.Adjacent, m)
			}
		})
	}
}

func BenchmarkPredict(b *testing.B) {
	g := grid(64, 64, 64, 1)
	perm, _ := Order(nil, g, AMD)
	for b.Loop() {
		Predict(nil, g, perm)
	}
}
