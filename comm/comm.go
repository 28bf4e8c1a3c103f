package comm

import (
	"errors"

	"github.com/tandem-linalg/tandem/internal/mpi"
	"github.com/tandem-linalg/tandem/internal/wire"
)

// Errors to test for with [errors.Is].
var (
	// ErrNoMPI means that the process was started by a launcher whose library is missing or does not suit.
	ErrNoMPI = mpi.ErrUnusable
	// ErrLeft means that another process has closed its queue or the group in place of a collective call.
	ErrLeft = wire.ErrLeft
)

// A Comm is a group of processes, for one goroutine at a time. Comms compare with ==, and the zero one is [Self].
type Comm struct{ group *wire.Group }

// Self returns the group that holds this process alone.
func Self() Comm { return Comm{} }

// World returns all the processes that mpiexec or srun has started, and starts MPI unless the application
// has. Without a launcher, or with one process, it loads nothing and returns [Self]. Each call gives a new
// group, which must be closed.
//
// It finds Open MPI 4 or 5, or one of the MPICH family, beside the launcher or as the system's loader does.
// TANDEM_MPI_LIBRARY names the file in place of that.
func World() (Comm, error) {
	launcher := mpi.FindLauncher()
	if launcher == nil || launcher.Size == 1 {
		return Self(), nil
	}
	return Over(mpi.World(launcher))
}

// FromMPI returns the processes of an application's own MPI_Comm, which it duplicates. Unless MPI was
// started with MPI_THREAD_SERIALIZED or more, use the group only from a goroutine that is locked to the main thread.
func FromMPI(handle uintptr) (Comm, error) { return Over(mpi.Adopt(handle)) }

// Over returns the group of a transport that has been opened, for Tandem's own packages.
func Over(t wire.Transport, err error) (Comm, error) {
	if err != nil {
		return Self(), err
	}
	if t.Size() == 1 {
		return Self(), t.Close()
	}
	group, err := wire.NewGroup(t)
	if err != nil {
		return Self(), errors.Join(err, t.Close())
	}
	return Comm{group}, nil
}

// Rank returns this process's number in the group, from 0.
func (c Comm) Rank() int { return c.group.Rank() }

// Size returns the number of processes in the group.
func (c Comm) Size() int { return c.group.Size() }

// Sum replaces each value by its sum over all processes, with the same bits on each.
func (c Comm) Sum(values []float64) error { return c.group.Reduce(values, 0) }

// Max replaces each value by its largest on any process, or by NaN if one has that.
func (c Comm) Max(values []float64) error { return c.group.Reduce(values, len(values)) }

// Group returns the messages' layer, for Tandem's own packages. That of [Self] is nil.
func (c Comm) Group() *wire.Group { return c.group }

// Close waits for the other processes, and ends MPI if [World] started it and no other group is open.
func (c Comm) Close() error { return c.group.Close() }
