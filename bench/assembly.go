package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// triplets are the entries of a square matrix, in the order in which a program makes them.
type triplets struct {
	name     string
	size     int
	row, col []int32
	values   []float64
}

func (t *triplets) add(i, j int, v float64) {
	t.row, t.col, t.values = append(t.row, int32(i)), append(t.col, int32(j)), append(t.values, v)
}

// brickTriplets lists the element matrices of a cube of n³ trilinear bricks. All their entries are 1.
func brickTriplets(n int) triplets {
	side := n + 1
	t := triplets{name: fmt.Sprintf("%d³ bricks, by element", n), size: side * side * side}
	t.row, t.col, t.values = make([]int32, 0, 64*n*n*n), make([]int32, 0, 64*n*n*n), make([]float64, 0, 64*n*n*n)
	corner := func(c int) int { return c&1 + side*(c>>1&1+side*(c>>2)) }
	for e := range n * n * n {
		first := e%n + side*(e/n%n+side*(e/n/n))
		for k := range 64 {
			t.add(first+corner(k/8), first+corner(k%8), 1)
		}
	}
	return t
}

func (t triplets) shuffled() triplets {
	t.name, t.row, t.col = "the same, shuffled", slices.Clone(t.row), slices.Clone(t.col)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(t.row), func(k, l int) {
		t.row[k], t.row[l], t.col[k], t.col[l] = t.row[l], t.row[k], t.col[l], t.col[k]
	})
	return t
}

// rowTriplets lists a system's entries row by row, each with the value 1.
func rowTriplets(s system) triplets {
	t := triplets{name: s.Name + ", by row", size: s.A.Rows}
	for i := range s.A.Rows {
		for _, j := range s.A.ColIndex[s.A.RowStart[i]:s.A.RowStart[i+1]] {
			t.add(i, int(j), 1)
		}
	}
	return t
}

func assemblyTable(b *bench) error {
	systems, err := b.load(b.names([]string{"diffusion7:100"}, []string{"diffusion7:128", "network:500"}))
	if err != nil {
		return err
	}
	var lists []triplets
	if len(b.only) == 0 {
		bricks := brickTriplets(map[device.Side]int{device.CPU: 50, device.GPU: 70}[b.side])
		lists = append(lists, bricks, bricks.shuffled())
	}
	for _, s := range systems {
		lists = append(lists, rowTriplets(s))
	}

	t := table{title: "Assembly from triplets", method: "float64, best of three, in milliseconds. A Builder works on the host: Add is the loop " +
		"that fills it, which the peer, given arrays, is spared. A plan is made once, and a refill sums new values through it; its share of a " +
		"copy's bandwidth counts the bytes read and written."}
	copyRate, err := b.copyRate()
	peer, theirs, peerErr := b.timePeerAssembly(lists)
	for i, list := range lists {
		var add, assemble float64
		plan, refill, bytes, failure := b.timeRefill(list)
		if b.side == device.CPU && failure == nil {
			add, assemble, failure = b.timeBuilder(list)
		}
		if failure != nil {
			err = errors.Join(err, b.failed(list.name, failure))
			continue
		}
		t.add("triplets", list.name, "count", count(len(list.row)), "Add", figure(1e3*add), "Assemble", figure(1e3*assemble),
			"plan", figure(1e3*plan), "refill", figure(1e3*refill), "refill, % of copy", figure(100*float64(bytes)/refill/copyRate),
			peer, figure(1e3*theirs[i]["assemble"]), "speed-up", figure(theirs[i]["assemble"]/cmp.Or(assemble, plan+refill)),
			"speed-up with Add", figure(theirs[i]["assemble"]/(add+assemble)))
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

func (b *bench) timeBuilder(t triplets) (add, assemble float64, err error) {
	add, assemble = math.Inf(1), math.Inf(1)
	for range runs {
		runtime.GC()
		builder := mat.NewBuilder[float64](b.queue, t.size, t.size)
		adding, _ := b.timed(func() error {
			for k, v := range t.values {
				builder.Add(int(t.row[k]), int(t.col[k]), v)
			}
			return nil
		})
		assembling, err := b.timed(func() error {
			A, err := builder.AssembleWith(b.storage())
			if err == nil {
				err = A.Close()
			}
			return err
		})
		if err != nil {
			return 0, 0, err
		}
		add, assemble = min(add, adding), min(assemble, assembling)
	}
	return add, assemble, nil
}

func (b *bench) timeRefill(t triplets) (planning, refill float64, bytes int, err error) {
	q := b.queue
	row, col, src := device.Adopt(q, t.row, "rows"), device.Adopt(q, t.col, "columns"), device.Adopt(q, t.values, "values")
	defer device.Close(row, col, src)
	plan, planning, err := timeMaking(b, func() (*csr.Plan, error) { return csr.Assemble(t.size, t.size, row, col, b.side) })
	if err != nil {
		return 0, 0, 0, err
	}
	defer plan.Close()
	dst := device.NewArray[float64](q, plan.Nonzeros(), "sums")
	defer dst.Close()
	if refill, err = b.timeRepeated(func() { csr.Sum(plan, dst, src, csr.SumSet, b.side) }); err != nil {
		return 0, 0, 0, err
	}
	if bytes = (4+8)*src.Len() + 8*dst.Len(); plan.SourceStart != nil {
		bytes += 4 * plan.SourceStart.Len()
	}
	total := 0.0
	err = dst.Read(func(sums []float64) {
		for _, v := range sums {
			total += v
		}
	})
	if err == nil && total != float64(len(t.values)) {
		err = fmt.Errorf("%d ones add up to %g", len(t.values), total)
	}
	return planning, refill, bytes, err
}

// copyRate returns the bytes read and written in a second by a copy of a vector too large for the cache.
func (b *bench) copyRate() (float64, error) {
	const n = 1 << 25
	x := vec.FromArray(device.NewArray[float64](b.queue, n, "x"), b.side)
	y := x.Like()
	defer device.Close(x.Array(), y.Array())
	x.Set(vec.Const(1.0))
	seconds, err := b.timeRepeated(func() {
		_ = b.queue.Err() // keeps the copies from fusing
		y.Copy(x)
	})
	return 2 * 8 * n / seconds, err
}

func (b *bench) timePeerAssembly(lists []triplets) (string, []peerTimes, error) {
	peer := b.algebraPeers()[0]
	var jobs []algebraJob
	for i, t := range lists {
		path := filepath.Join(b.data, fmt.Sprintf("triplets%d", i))
		if b.peers {
			if err := os.WriteFile(path, num.Cast[byte](slices.Concat(t.row, t.col)), 0o666); err != nil {
				return peer, make([]peerTimes, len(lists)), err
			}
		}
		jobs = append(jobs, algebraJob{Task: "assemble", A: path})
	}
	times, err := b.runAlgebraPeer(peer, jobs)
	return peer, times, err
}
