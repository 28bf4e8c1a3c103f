package comm_test

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/internal/conform"
	"github.com/tandem-linalg/tandem/internal/dylib"
	"github.com/tandem-linalg/tandem/internal/mpi"
)

func TestOnRanks(t *testing.T) {
	conform.OnRanks(t, func(t *testing.T, r conform.Rank) {
		if r.Target != conform.Host {
			return
		}
		checkReductions(t, r.Comm)
		t.Run("an application's communicator", func(t *testing.T) { testFromMPI(t, r.Comm) })
	})
}

func checkReductions(t *testing.T, c comm.Comm) {
	n, rank := float64(c.Size()), float64(c.Rank())
	sums, maxima := []float64{1, rank}, []float64{rank, -rank, 0}
	if c.Rank() == c.Size()/2 {
		maxima[2] = math.NaN()
	}
	conform.Must(t, cmp.Or(c.Sum(sums), c.Max(maxima)))
	if !slices.Equal(sums, []float64{n, n * (n - 1) / 2}) || !slices.Equal(maxima[:2], []float64{n - 1, 0}) || !math.IsNaN(maxima[2]) {
		t.Errorf("the sums are %v, and the maxima %v", sums, maxima)
	}
}

// testFromMPI splits the world by parity, as an application would.
func testFromMPI(t *testing.T, world comm.Comm) {
	if mpi.FindLauncher() == nil || world.Size() == 1 {
		t.Skip("it needs a launcher, and several processes")
	}
	var library *dylib.Library
	for _, name := range []string{"libmpi.so.40", "libmpi.so.12"} {
		if found, err := dylib.OpenGlobal(name); err == nil && ask(found, "MPI_Initialized") != 0 {
			library = found
			defer found.Close()
		}
	}
	if library == nil {
		t.Fatal("no library has been started")
	}
	const mpichWorld = 0x44000000
	handle := ask(library, "MPI_Comm_split", cmp.Or(library.Symbol("ompi_mpi_comm_world"), mpichWorld), uintptr(world.Rank()%2), 0)
	half := conform.Get(comm.FromMPI(handle))(t)
	if half.Rank() != world.Rank()/2 || half.Size() != (world.Size()+1-world.Rank()%2)/2 {
		t.Errorf("rank %d of %d has become %d of %d", world.Rank(), world.Size(), half.Rank(), half.Size())
	}
	checkReductions(t, half)
	conform.Must(t, half.Close())
}

// answer is a global, so that it does not move during a call.
var answer uintptr

// ask calls a function whose last argument takes its answer.
func ask(library *dylib.Library, function string, args ...uintptr) uintptr {
	answer = 0
	_, _ = library.Invoke(function, append(args, uintptr(unsafe.Pointer(&answer)))) // a failure leaves 0
	return answer
}
