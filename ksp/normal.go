package ksp

import (
	"cmp"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/num"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/pc"
	"github.com/tandem-linalg/tandem/vec"
)

// A normalMatrix is AᴴA, which the preconditioner of a least-squares method is for. It is formed
// only if the preconditioner needs more than its diagonal.
type normalMatrix[T vec.Number] struct {
	A, implicit *mat.Mat[T]
	image       *vec.Vec[T]

	formed  *mat.Product[T]
	version uint64 // of A, when that was formed
}

func newNormalMatrix[T vec.Number](A *mat.Mat[T]) *normalMatrix[T] {
	_, cols := A.Layouts()
	n := &normalMatrix[T]{A: A}
	n.implicit = mat.FromOps[T](A.Queue(), cols, cols, "AᴴA", n)
	n.implicit.Mark(mat.Hermitian)
	return n
}

// serve gives M the entries of AᴴA, if it needs them and has no matrix of the caller's.
func (n *normalMatrix[T]) serve(M *pc.PC[T]) (err error) {
	ours := M.Matrix() == n.implicit || n.formed != nil && M.Matrix() == n.formed.Mat()
	if name := M.Type(); !ours || name == pc.TypeNone || name == pc.TypeJacobi || name == pc.TypeShell {
		return nil
	}
	version := n.A.Version()
	if n.formed == nil {
		n.formed, err = mat.NewProduct(n.A.H(), n.A)
	} else if version != n.version {
		err = n.formed.Refresh()
	}
	if err == nil {
		n.version = version
		n.formed.Mat().Mark(mat.Hermitian)
		M.SetMatrix(n.formed.Mat())
	}
	return err
}

func (n *normalMatrix[T]) Side() device.Side { return n.A.Side() }

func (n *normalMatrix[T]) Version() uint64 { return n.A.Version() }

func (n *normalMatrix[T]) Apply(y, x *vec.Vec[T]) error {
	if n.image == nil {
		rows, _ := n.A.Layouts()
		n.image = vec.NewOn[T](x.Queue(), rows, n.Side())
	}
	n.A.Apply(n.image, x)
	n.A.H().Apply(y, n.image)
	return nil
}

// Diagonal sets d to the squared lengths of A's columns.
func (n *normalMatrix[T]) Diagonal(d *vec.Vec[T]) error {
	rows, _ := n.A.Layouts()
	probe := vec.NewOn[T](d.Queue(), rows, n.Side())
	defer probe.Close()
	if !n.A.StoresEntries() || n.A.IsSpread() {
		return n.estimateDiagonal(d, probe)
	}
	config := mat.Config{Type: mat.TypeCSR}
	if n.Side() == device.GPU {
		config.Type = mat.TypeCSRCuSPARSE
	}
	squares, err := n.A.As(config)
	if err != nil {
		return err
	}
	defer squares.Close()
	arrays, err := squares.Arrays()
	if err != nil {
		return err
	}
	values := vec.FromArray(arrays.Values, n.Side())
	values.Abs(values)
	values.PointwiseMul(values, values)
	probe.Set(vec.Const[T](1))
	squares.T().Apply(d, probe)
	return d.Queue().Wait()
}

// estimateDiagonal is for a matrix that stores no entries. The mean of |Aᴴs|² over random s is the
// diagonal times their variance, and these few bring it within about a quarter.
func (n *normalMatrix[T]) estimateDiagonal(d, probe *vec.Vec[T]) error {
	const probes = 32
	variance := 1.0 / 12
	if num.KindOf[T]().IsComplex() {
		variance *= 2
	}
	sample := d.Like()
	defer sample.Close()
	d.Zero()
	for seed := range probes {
		probe.SetNoise(seed)
		n.A.H().Apply(sample, probe)
		sample.Abs(sample)
		sample.PointwiseMul(sample, sample)
		d.AXPY(vec.Real[T](1/(probes*variance)), sample)
	}
	return d.Queue().Wait()
}

func (n *normalMatrix[T]) Close() (err error) {
	if n.image != nil {
		err, n.image = n.image.Close(), nil
	}
	if n.formed != nil {
		err, n.formed = cmp.Or(err, n.formed.Close(), n.formed.Mat().Close()), nil
	}
	return err
}
