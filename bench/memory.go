package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/sparse"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

const (
	// cgVectors counts x and b, the correction and the residual, CG's three, and Jacobi's diagonal.
	cgVectors = 8
	// allowance is how far a solve may pass what it needs.
	allowance = 1.2
)

// A footprint compares what a solve needs with what it took, in bytes.
type footprint struct {
	matrix, packed, vectors int
	heap, resident          int // resident is 0 where the system does not tell
}

func memoryTable(b *bench) error {
	if b.side == device.GPU {
		b.say("memory is skipped: it is a table of -side host")
		return nil
	}
	t := table{title: "Memory of CG with Jacobi", method: fmt.Sprintf("In float64, in MB. A solve needs the matrix, one packed copy and %d vectors. "+
		"The heap is the input plus all that set-up and solve allocate, garbage too. RSS is its peak, less that of the idle process.", cgVectors)}
	for _, name := range b.names([]string{"diffusion7:100", "diffusion27:64", "elasticity:32", "triangles:500", "network:200"}, nil) {
		f, err := b.weigh(name)
		if err != nil {
			return b.failed(name+" memory", err)
		}
		if f.matrix == 0 {
			continue
		}
		needed, verdict := float64(f.matrix+f.packed+f.vectors), "yes"
		if float64(max(f.heap, f.resident)) > allowance*needed {
			verdict = "NO"
		}
		megabytes := func(bytes int) string { return figure(float64(bytes) / 1e6) }
		t.add("system", name, "matrix", megabytes(f.matrix), "packed", megabytes(f.packed), "vectors", megabytes(f.vectors),
			"needed", figure(needed/1e6), "heap", megabytes(f.heap), "RSS", megabytes(f.resident),
			"heap/needed", figure(float64(f.heap)/needed), "RSS/needed", figure(float64(f.resident)/needed), "within 20%", verdict)
	}
	b.show(&t)
	return b.multigridMemory()
}

func (b *bench) multigridMemory() error {
	t := table{title: "Memory of multigrid's set-up", method: "Over the matrix in float64 CSR. The peak is the growth of resident memory, beside the matrix and its packed copy."}
	for _, name := range b.names([]string{"diffusion7:100", "jumps7:100", "diffusion27:64", "elasticity:32", "rotated9:1000", "convection7:100"}, nil) {
		systems, err := b.load([]string{name})
		for _, s := range systems {
			var peak int
			var levels amg.Summary
			peak, levels, err = b.weighMultigrid(s)
			over := func(bytes int) string { return figure(float64(bytes) / float64(s.csrBytes())) }
			t.add("system", name, "levels", levels.Precision, "operators", over(levels.Bytes), "peak", over(peak))
		}
		if err != nil {
			return b.failed(name+" memory", err)
		}
	}
	b.show(&t)
	return nil
}

// weighMultigrid returns how far resident memory grows in a set-up, or 0 where the system does not tell.
func (b *bench) weighMultigrid(s system) (peak int, levels amg.Summary, err error) {
	storage := b.storage()
	storage.BlockSize = s.BlockSize
	A, err := s.matrix(b.queue, storage)
	if err != nil {
		return 0, levels, err
	}
	defer A.Close()
	if s.Coordinates != nil {
		modes, err := mat.RigidBodyModes(A, s.BlockSize, s.Coordinates)
		if err != nil {
			return 0, levels, err
		}
		defer modes.Close()
		A.SetNearNullSpace(modes)
	}
	if err := A.SetUp(); err != nil {
		return 0, levels, err
	}
	settle()
	before, peakIsReset := residentBytes("VmRSS"), resetPeak()
	m := amg.New[float64](amg.Config{})
	defer m.Close()
	if err = m.SetUp(A); peakIsReset {
		peak = residentBytes("VmHWM") - before
	}
	return peak, m.Summary(), err
}

func resetPeak() bool { return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) == nil }

// weigh solves one system with no other in memory. The footprint is zero if CG does not suit it.
func (b *bench) weigh(name string) (f footprint, err error) {
	idleHeap, idleResident := settle().HeapAlloc, residentBytes("VmRSS")
	systems, err := b.load([]string{name})
	if err != nil || len(systems) == 0 || !systems[0].Symmetric {
		return f, err
	}
	q, s := b.queue, systems[0]
	f.matrix, f.vectors = s.csrBytes(), cgVectors*s.vectorBytes()
	if packed := sparse.Pack(q.Pool(), (*sparse.CSR[float64])(&s.A)); packed != nil {
		f.packed = packed.Bytes()
	}

	before := settle()
	peakIsReset := resetPeak()
	A, err := mat.FromCSRWith(q, s.A, b.storage())
	if err != nil {
		return f, err
	}
	defer A.Close()
	solver, err := ksp.NewWith(A, jacobiConfig(ksp.TypeCG))
	if err != nil {
		return f, err
	}
	defer solver.Close()
	rhs := vec.FromArray(device.Adopt(q, s.B, "vector"), device.CPU)
	x := rhs.Like()
	defer device.Close(x.Array(), rhs.Array())
	_, err = solver.Solve(context.Background(), x, rhs)

	var after runtime.MemStats
	runtime.ReadMemStats(&after)
	f.heap = int(before.HeapAlloc - idleHeap + after.TotalAlloc - before.TotalAlloc)
	if peakIsReset {
		f.resident = residentBytes("VmHWM") - idleResident
	}
	return f, err
}

// settle gives all garbage back to the operating system, and returns the state of the heap then.
func settle() (stats runtime.MemStats) {
	debug.FreeOSMemory()
	runtime.ReadMemStats(&stats)
	return stats
}

// residentBytes returns one of Linux's measures of this process, or 0.
func residentBytes(name string) int {
	var kilobytes int
	value, _ := procField("/proc/self/status", name)
	_, _ = fmt.Sscan(value, &kilobytes)
	return kilobytes << 10
}
