package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/dense"
	"github.com/tandem-linalg/tandem/internal/frontal"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/pc"
)

func directTable(b *bench) (err error) {
	if b.side == device.GPU {
		return directOnGPU(b)
	}
	t := table{title: "Direct solvers", method: "In float64; Cholesky, or LU if not symmetric. Best of up to three runs, in milliseconds, as analysis and factorization + solve. " +
		"Fill is Tandem's entries, stored zeros included, over the fewest that a peer reports. " +
		"Memory is the peak beyond A, x and b during all three phases, over the size of the factors' values and indices: the live heap, and the resident memory, which has garbage too."}
	logSum, compared := 0.0, 0
	for _, name := range b.names([]string{
		"diffusion7:48", "triangles:500", "elasticity:20", "convection7:32", "diffusion7:32", "diffusion7:64", "triangles:300", "elasticity:32",
	}, nil) {
		speedUp, failure := b.addDirect(&t, name)
		if failure != nil {
			err = errors.Join(err, b.failed(name, failure))
		}
		if speedUp > 0 {
			logSum, compared = logSum+math.Log(speedUp), compared+1
		}
	}
	if compared > 1 {
		t.add("system", "geometric mean", "speed-up", figure(math.Exp(logSum/float64(compared))))
	}
	b.show(&t)
	return err
}

// addDirect adds the row of one system, with no other in memory. The speed-up is 0 without a peer.
func (b *bench) addDirect(t *table, name string) (speedUp float64, err error) {
	systems, err := b.load([]string{name})
	if err != nil || len(systems) == 0 {
		return 0, err
	}
	s, config, method, rivals := systems[0], ksp.Defaults[float64](), frontal.LU, []string{"mumps", "umfpack"}
	if config.Type, config.PC.Type = ksp.TypePreOnly, pc.TypeLU; s.Symmetric {
		config.PC.Type, method, rivals = pc.TypeCholesky, frontal.CholeskyOrLDL, []string{"cholmod"}
	}
	m, err := b.timeSolver(s, config)
	if err != nil {
		return 0, err
	}
	var statistics frontal.Statistics
	x := make([]float64, s.A.Cols)
	work := func() (*frontal.Solver[float64], error) {
		pool, solver := b.queue.Pool(), frontal.New[float64](frontal.Config{Method: method})
		if err := solver.Factor(pool, (*sparse.CSR[float64])(&s.A)); err != nil {
			return nil, err
		}
		statistics = solver.Statistics()
		return solver, solver.Solve(pool, dense.Column(x), dense.Column(s.B), dense.Plain)
	}
	live, err := peakLive(work)
	if err != nil {
		return 0, err
	}
	resident, err := peakResident(work)
	their, peerErr := b.fastestDirect(s, config.PC.Type, rivals)
	size := float64(8*statistics.Entries + 4*statistics.Indices)
	speedUp = their.total() / m.total()
	t.add("system", s.Name, "rows", count(s.A.Rows), "ordering", statistics.Ordering, "entries", count(statistics.Entries),
		"fill", figure(float64(statistics.Entries)/float64(their.Entries)), "live", figure(float64(live)/size), "resident", figure(float64(resident)/size),
		"Tandem", m.phases(), "residual", small(m.Residual), "fastest peer", their.name, "its time", their.phases(), "speed-up", figure(speedUp))
	return speedUp, cmp.Or(err, peerErr)
}

// peakLive returns how far the live heap rises during work, and while its result is held. The collector
// runs without a pause meanwhile.
func peakLive[R any](work func() (*R, error)) (bytes int, err error) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	collect := func() int {
		runtime.GC()
		metrics.Read(sample)
		return int(sample[0].Value.Uint64())
	}
	collect() // the second collection empties the pools of scratch memory
	before, done := collect(), make(chan *R, 1)
	go func() {
		var result *R
		result, err = work()
		done <- result
	}()
	for {
		select {
		case result := <-done:
			bytes = max(bytes, collect()-before)
			runtime.KeepAlive(result)
			return bytes, err
		case <-time.After(100 * time.Microsecond):
			bytes = max(bytes, collect()-before)
		}
	}
}

// peakResident returns how far the resident memory rises during work under the collector's default
// pace, or 0 where the system does not tell.
func peakResident[R any](work func() (*R, error)) (bytes int, err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	if settle(); os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) != nil {
		return 0, nil
	}
	before := residentBytes("VmRSS")
	_, err = work()
	return residentBytes("VmHWM") - before, err
}

// A directPeer is a package's time, and the entries of its factors if it tells them.
type directPeer struct {
	measurement
	Entries int
	name    string
}

// fastestDirect runs each package through PETSc, in one process with as many BLAS threads as Tandem has
// threads, and MUMPS on that many ranks too. It returns the best time, with the fewest entries.
func (b *bench) fastestDirect(s system, factorization string, packages []string) (best directPeer, err error) {
	if !b.peers {
		return best, nil
	}
	onRanks, err := b.findPETSc()
	if onRanks == nil || err != nil {
		return best, err
	}
	fewest := 0
	for _, name := range packages {
		commands := [][]string{{"env", fmt.Sprint("OMP_NUM_THREADS=", b.queue.Threads()), onRanks[len(onRanks)-1]}}
		if name == "mumps" && b.queue.Threads() > 1 {
			commands = append(commands, onRanks)
		}
		job := peerJob{s, fmt.Sprintf("-mat_type aij -ksp_type preonly -ksp_norm_type none -pc_type %s -pc_factor_mat_solver_type %s", factorization, name)}
		for _, command := range commands {
			results, failure := runJobs[directPeer](b, name, command, []peerJob{job})
			m := results[0]
			if err = errors.Join(err, failure); m.total() > 0 && (best.name == "" || m.total() < best.total()) {
				best = directPeer{measurement: m.measurement, name: name}
			}
			if m.Entries > 0 && (fewest == 0 || m.Entries < fewest) {
				fewest = m.Entries
			}
		}
	}
	best.Entries = fewest
	return best, err
}
