package main

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/gallery"
	"github.com/tandem-linalg/tandem/ksp"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/matio"
	"github.com/tandem-linalg/tandem/pc"
)

// A system is a benchmark problem.
type system struct{ gallery.Problem[float64] }

// errNoMesher means that a system needs SciPy, and there is none.
var errNoMesher = errors.New("it needs a Python with SciPy, which TANDEM_PYTHON can name")

var errNoCorpus = errors.New("TANDEM_CORPUS is not set")

// names returns the systems that -systems asks for, or else a table's own for the side.
func (b *bench) names(host, gpu []string) []string {
	switch {
	case len(b.only) > 0:
		return b.only
	case b.side == device.GPU:
		return gpu
	}
	return host
}

// load returns the systems, less any that cannot be made here. It makes them side by side, and is
// done before anything is timed.
func (b *bench) load(names []string) (systems []system, err error) {
	all, errs := make([]system, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { all[i], errs[i] = b.generate(name) })
	}
	group.Wait()
	for i, name := range names {
		switch {
		case errors.Is(errs[i], errNoMesher), errors.Is(errs[i], errNoCorpus):
			b.say("%s is skipped: %v", name, errs[i])
		case errs[i] != nil:
			return nil, errs[i]
		default:
			systems = append(systems, all[i])
		}
	}
	return systems, nil
}

// isMeshed reports whether a system comes from peers/problems.py, and not from the gallery.
func isMeshed(name string) bool { return strings.HasPrefix(name, "triangles:") }

// fromCorpus returns a public matrix, with b = Ax for a random x.
func fromCorpus(name string) (system, error) {
	folder := os.Getenv("TANDEM_CORPUS")
	if folder == "" {
		return system{}, errNoCorpus
	}
	a, err := matio.ReadMatrix[float64](filepath.Join(folder, "matrices", name+".mtx.gz"))
	if err != nil {
		return system{}, err
	}
	rhs, symmetric := make([]float64, a.Rows), a.Rows == a.Cols
	for i := range rhs {
		for k := a.RowStart[i]; k < a.RowStart[i+1]; k++ {
			j := a.ColIndex[k]
			if rhs[i] += a.Values[k] * gallery.NoiseAt(int(j), 3); symmetric {
				at, found := slices.BinarySearch(a.ColIndex[a.RowStart[j]:a.RowStart[j+1]], int32(i))
				symmetric = found && math.Abs(a.Values[int(a.RowStart[j])+at]-a.Values[k]) <= 1e-12*math.Abs(a.Values[k])
			}
		}
	}
	return system{gallery.Problem[float64]{Name: name, A: a, B: rhs, BlockSize: 1, Symmetric: symmetric}}, nil
}

func (b *bench) generate(name string) (system, error) {
	if !strings.Contains(name, ":") {
		return fromCorpus(name)
	}
	if !isMeshed(name) {
		problem, err := gallery.Generate[float64](name)
		return system{problem}, err
	}
	path := b.fileOf(name)
	if _, err := os.Stat(path); err != nil {
		if !pythonHas("scipy") {
			return system{}, errNoMesher
		}
		if _, err := output(python(), b.peerFile("problems.py"), name, path); err != nil {
			return system{}, err
		}
	}
	read, err := matio.ReadSystem[float64](path)
	return system{gallery.Problem[float64]{Name: name, A: read.A, B: read.B, BlockSize: 1, Symmetric: true}}, err
}

func (b *bench) fileOf(name string) string {
	return filepath.Join(b.data, strings.ReplaceAll(name, ":", "_")+".petsc")
}

// export writes the files that the peers read, once in a run.
func (b *bench) export(systems []system) error {
	errs := make([]error, len(systems))
	var group sync.WaitGroup
	for i, s := range systems {
		if !isMeshed(s.Name) && !b.exported[s.Name] {
			b.exported[s.Name] = true
			group.Go(func() { errs[i] = matio.WriteSystem(b.fileOf(s.Name), matio.System[float64]{A: s.A, B: s.B}) })
		}
	}
	group.Wait()
	return cmp.Or(errs...)
}

// matrix returns a new matrix, on its side, made from a copy of the system's arrays.
func (s system) matrix(q *device.Queue, config mat.Config) (*mat.Mat[float64], error) {
	return mat.FromCSRWith(q, s.A.Clone(), config)
}

// described is matrix with the nodes and rigid-body modes, if the solver may use them.
func (s system) described(q *device.Queue, storage mat.Config, solver ksp.Config) (A *mat.Mat[float64], release func(), err error) {
	multigrid := solver.PC.Type == pc.TypeGAMG || solver.PC.Type == pc.TypeAuto
	if multigrid {
		storage.BlockSize = s.BlockSize
	}
	if A, err = s.matrix(q, storage); err != nil || !multigrid || s.Coordinates == nil {
		return A, func() { _ = A.Close() }, err
	}
	modes, err := mat.RigidBodyModes(A, s.BlockSize, s.Coordinates)
	if err != nil {
		return nil, nil, errors.Join(err, A.Close())
	}
	A.SetNearNullSpace(modes)
	return A, func() { _, _ = modes.Close(), A.Close() }, nil
}

// misfit returns ‖y − Ax‖/‖y‖ by a plain loop, which shares nothing with the code that is timed.
func (s system) misfit(y, x []float64) float64 {
	var difference, size float64
	for i, r := range y {
		size += r * r
		for k := s.A.RowStart[i]; k < s.A.RowStart[i+1]; k++ {
			r -= s.A.Values[k] * x[s.A.ColIndex[k]]
		}
		difference += r * r
	}
	return math.Sqrt(difference / size)
}

func (s system) csrBytes() int    { return 4*len(s.A.RowStart) + (4+8)*len(s.A.Values) }
func (s system) vectorBytes() int { return 8 * s.A.Rows }
