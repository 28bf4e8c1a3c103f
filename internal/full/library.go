package full

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/cuda"
	"github.com/tandem-linalg/tandem/internal/dense"
)

// openBLAS returns the queue's cuBLAS handle, on the launcher's stream.
func openBLAS(q *device.Queue, g *device.Launcher) (*cuda.BLAS, error) {
	blas, err := device.Local(q, func() (*cuda.BLAS, error) {
		driver, err := g.OpenLibrary(cuda.DriverLibrary())
		if err != nil {
			return nil, err
		}
		lib, err := g.OpenLibrary(cuda.CuBLAS())
		if err != nil {
			return nil, err
		}
		return cuda.NewBLAS(lib, driver)
	})
	if err != nil {
		return nil, err
	}
	return blas, blas.SetStream(g.Stream())
}

// openSolver returns the queue's cuSOLVER handle, on the launcher's stream.
func openSolver(q *device.Queue, g *device.Launcher) (*cuda.Solver, error) {
	solver, err := device.Local(q, func() (*cuda.Solver, error) {
		lib, err := g.OpenLibrary(cuda.CuSOLVER())
		if err != nil {
			return nil, err
		}
		return cuda.NewSolver(lib)
	})
	if err != nil {
		return nil, err
	}
	return solver, solver.SetStream(g.Stream())
}

// operation returns the libraries' name for op, which is not Conjugate alone.
func operation(op dense.Op) cuda.Operation {
	switch op {
	case dense.Plain:
		return cuda.Plain
	case dense.Transpose:
		return cuda.Transpose
	}
	return cuda.Adjoint
}

// A workspace is cuSOLVER's scratch memory, which only grows. It holds nothing between calls and
// no call that uses it is captured, so it is no task's operand.
type workspace struct {
	cuda.Workspace
	array *device.Array[uint8]
	at    device.Pointer
}

func newWorkspace(q *device.Queue) *workspace {
	w := &workspace{}
	w.Provide = func(bytes int) (device.Pointer, error) {
		if w.at != 0 && bytes <= w.array.Len() {
			return w.at, nil
		}
		_ = w.close()
		w.array = device.NewArray[uint8](q, bytes, "cuSOLVER's workspace")
		// It starts as zeros, since sytrf reads a few bytes that it has not written.
		err := w.array.UpdateDevice(func(p device.Pointer) error {
			w.at = p
			return nil
		})
		return w.at, err
	}
	return w
}

func (w *workspace) close() error {
	w.at = 0
	return w.array.Close()
}
