package ksp_test

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/num"
)

var cycles = flag.Int("cycles", 600, "how many systems TestNothingGrows makes, solves and drops in each way")

func configurations() []string {
	return []string{"-ksp_type cg", "-ksp_type cg -pc_type gamg -pc_gamg_coarse_eq_limit 10", "-ksp_type bcgs -pc_type ilu", "-ksp_type preonly -pc_type cholesky",
		"-ksp_type auto -pc_type auto", "-ksp_gmres_restart 8 -pc_type asm -pc_asm_blocks 3"}
}

// A census is what a process holds.
type census struct{ heap, device, goroutines, threads int }

func takeCensus(q *device.Queue) census {
	var stats runtime.MemStats
	for range 3 { // a forgotten queue's workers end after a collection, and their memory goes in the next
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
	}
	held, _ := q.Memory()
	runtime.ReadMemStats(&stats)
	return census{int(stats.HeapAlloc), held, runtime.NumGoroutine(), pprof.Lookup("threadcreate").Count()}
}

// It runs alone, since it counts for the whole process.
func TestNothingGrows(t *testing.T) {
	a, b := problem[float64](t, "diffusion7:4")
	count := *cycles
	if testing.Short() {
		count /= 10
	}
	for _, target := range []conform.Target{conform.Host, conform.Shadow, conform.GPU} {
		for _, way := range []string{"closed", "forgotten", "on queues of their own"} {
			t.Run(string(target)+"/"+way, func(t *testing.T) {
				if target == conform.Shadow && way == "on queues of their own" {
					t.Skip("its graphs, unlike a GPU's, refer to their queue")
				}
				q := openLeniently(t, target)
				cycle := func(k int) {
					q := q
					if way == "on queues of their own" {
						if target == conform.GPU && k%50 >= len(configurations()) {
							return // each loads all its kernels
						}
						config := conform.Config()
						config.Strict = false
						q = target.New(config)
						q.Pool().For(2, func(_, _ int) {}) // starts its workers
						if k%2 == 0 {
							defer func() { conform.Must(t, q.Close()) }()
						}
					}
					s := newSystem(t, q, target, a, b, configurations()[k%len(configurations())])
					if s.mustSolve(1e-8); way == "closed" {
						conform.Must(t, errors.Join(s.solver.Close(), s.A.Close(), s.x.Close(), s.b.Close()))
					}
				}
				after := func(cycles int) census {
					for k := range cycles {
						cycle(k)
					}
					runtime.GC()
					cycle(0) // a capture closes the graphs that have been forgotten
					return takeCensus(q)
				}
				before, now := after(60), after(count)
				t.Logf("%+v, and after %d cycles %+v", before, count, now)
				// The shadow keeps its cached blocks in the heap.
				if now.heap > before.heap+before.heap/10+2<<20 && target != conform.Shadow || now.device > before.device || now.goroutines > before.goroutines || now.threads > before.threads+4 {
					t.Error("something has grown")
				}
			})
		}
	}
}

func TestEightQueuesAtOnce(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		if target == conform.Emulated {
			t.Skip("it has no kernels of its own")
		}
		a, b := problem[float64](t, "diffusion7:12")
		var group sync.WaitGroup
		for k := range 8 {
			q := openLeniently(t, target)
			group.Go(func() {
				t.Run(fmt.Sprint(k), func(t *testing.T) {
					for turn := range configurations() {
						newSystem(t, q, target, a, b, configurations()[(k+turn)%len(configurations())]).mustSolve(1e-8)
					}
				})
			})
		}
		group.Wait()
	})
}

func TestSameBitsOnTwentyRuns(t *testing.T) {
	conform.Each(t, func(t *testing.T, target conform.Target) {
		specs := []string{"diffusion7:17", "network:1"}
		switch {
		case target == conform.GPU:
			specs = []string{"diffusion7:32", "network:5"}
		case target != conform.Host || testing.Short():
			t.Skip("the host stands for it")
		}
		for _, spec := range specs {
			a, b := problem[float64](t, spec)
			for _, flags := range configurations() {
				var first []uint64
				for run := range 20 {
					config := conform.Config()
					config.Threads, config.Strict = 1+run%4, false
					q := target.OpenWith(t, config)
					s := newSystem(t, q, target, a, b, flags+" -ksp_rtol 1e-6")
					s.mustSolve(1e-6)
					if bits := num.Cast[uint64](s.solution()); first == nil {
						first = bits
					} else if !slices.Equal(bits, first) {
						t.Fatalf("%s, %s: run %d differs", spec, flags, run)
					}
					conform.Must(t, q.Close())
				}
			}
		}
	})
}
