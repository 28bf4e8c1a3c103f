// Package mpi is a [wire.Transport] over Open MPI 4 and 5 and the MPICH family, loaded without cgo.
package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/internal/dylib"
	"github.com/tandem-linalg/tandem/internal/fault"
)

// ErrUnusable means that the MPI library is missing, or cannot be used as it is.
var ErrUnusable = errors.New("no usable MPI")

// LibraryVariable names the library's file, in place of a search.
const LibraryVariable = "TANDEM_MPI_LIBRARY"

func openMPINames() []string { return []string{"libmpi.so.40", "libmpi.40.dylib"} }

func mpichNames() []string {
	return []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.12.dylib"}
}

// A Launcher is what has started this process.
type Launcher struct {
	// Size is the number of processes, or 0 if the launcher does not say.
	Size      int
	libraries []string
}

// FindLauncher reads the environment, and returns nil if the process was started alone.
func FindLauncher() *Launcher {
	either := append(openMPINames(), mpichNames()...)
	for _, sign := range [...]struct {
		variable  string
		libraries []string
	}{
		{"OMPI_COMM_WORLD_SIZE", openMPINames()}, {"PMI_SIZE", append(mpichNames(), openMPINames()...)}, {"SLURM_STEP_NUM_TASKS", either},
	} {
		if size, err := strconv.Atoi(os.Getenv(sign.variable)); err == nil {
			return &Launcher{size, sign.libraries}
		}
	}
	if os.Getenv("PMIX_RANK") != "" || os.Getenv("PMI_RANK") != "" {
		return &Launcher{0, either}
	}
	return nil
}

// open returns the first of the libraries that suits. It looks beside the launcher before it asks the
// system's loader, since a launcher works only with the library of its own installation.
func open(names []string, suits func(*library) bool) (*library, error) {
	var paths []string
	for _, program := range ancestors() {
		for _, name := range names {
			if path := filepath.Join(filepath.Dir(program), "..", "lib", name); exists(path) {
				paths = append(paths, path)
			}
		}
	}
	if paths = append(paths, names...); os.Getenv(LibraryVariable) != "" {
		paths = []string{os.Getenv(LibraryVariable)}
	}
	var failure error
	for _, path := range paths {
		file, err := dylib.OpenGlobal(path)
		if failure = cmp.Or(failure, err); err == nil && file.Symbol("MPI_Init_thread") != 0 {
			if l := newLibrary(file); suits(l) {
				return l, nil
			}
		}
	}
	return nil, fault.Errorf("%w: tried %s (%w); set %s to the library's file", ErrUnusable, strings.Join(paths, ", "),
		cmp.Or(failure, errors.New("none is in use")), LibraryVariable)
}

// ancestors returns the nearest programs that have started this one, since a script may stand between it and the launcher.
func ancestors() (programs []string) {
	const most = 3
	for pid := os.Getppid(); pid > 1 && len(programs) < most; {
		program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, parent, _ := strings.Cut(string(status), "PPid:")
		if _, scanErr := fmt.Sscan(parent, &pid); cmp.Or(err, statusErr, scanErr) != nil {
			break
		}
		programs = append(programs, program)
	}
	return programs
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A library is an MPI, with the handles and constants that differ between the families.
type library struct {
	*dylib.Library
	world, bytes uintptr
	anySource    int
	sourceField  int // the place of MPI_SOURCE among the integers of a status; MPI_TAG follows it
}

const (
	mpichWorld, mpichByte            = 0x44000000, 0x4c00010d
	mpichAnySource, mpichSourceField = -2, 2
	openAnySource, openSourceField   = -1, 0
)

func newLibrary(file *dylib.Library) *library {
	if world := file.Symbol("ompi_mpi_comm_world"); world != 0 {
		return &library{file, world, file.Symbol("ompi_mpi_byte"), openAnySource, openSourceField}
	}
	return &library{file, mpichWorld, mpichByte, mpichAnySource, mpichSourceField}
}
