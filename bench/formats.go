package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/vec"
)

// A formatCase is a product that is not plain CSR's. petsc has the options for PETSc's nearest.
type formatCase struct {
	name, host, gpu, petsc string
	transposed             bool
}

func formatCases(s system) []formatCase {
	cases := []formatCase{
		{"csr, transposed", mat.TypeCSR, mat.TypeCSRCuSPARSE, "-product -transposed", true},
		{"csc", mat.TypeCSC, mat.TypeCSCCuSPARSE, "-product -transposed", false},
	}
	if s.BlockSize > 1 {
		cases = append(cases, formatCase{"bsr", mat.TypeBSR, mat.TypeBSRCuSPARSE, "-product", false})
	}
	return cases
}

func (b *bench) pick(host, gpu string) string {
	if b.side == device.GPU {
		return gpu
	}
	return host
}

func formatsTable(b *bench) error {
	systems, err := b.load(b.names([]string{"convection7:90", "elasticity:28", "network:200"}, []string{"convection7:150", "elasticity:56", "network:1000"}))
	if err != nil {
		return err
	}
	type row struct {
		system, format string
		ours, vendor   float64
	}
	var rows []row
	var jobs []peerJob
	for _, s := range systems {
		for _, c := range formatCases(s) {
			ours, vendor, failure := b.timeFormat(s, c)
			if failure != nil {
				err = errors.Join(err, b.failed(s.Name+" "+c.name, failure))
				continue
			}
			if rows = append(rows, row{s.Name, c.name, ours, vendor}); b.side == device.CPU {
				jobs = append(jobs, peerJob{s, c.petsc})
			}
		}
	}
	_, theirs, peerErr := b.runPeer(jobs)
	t := table{title: "Other formats", method: "One product in float64, best of three batches, in microseconds. cuSPARSE reads the same arrays, " +
		"by its fastest algorithm. PETSc has no CSC, so its transposed product stands for that."}
	for i, r := range rows {
		if b.side == device.CPU {
			r.vendor = theirs[i].Solve
		}
		t.add("system", r.system, "format", r.format, "Tandem", figure(1e6*r.ours), b.pick("PETSc", "cuSPARSE"), figure(1e6*r.vendor), "speed-up", figure(r.vendor/r.ours))
	}
	b.show(&t)
	return errors.Join(err, peerErr)
}

func (b *bench) timeFormat(s system, c formatCase) (ours, vendor float64, err error) {
	A, err := s.matrix(b.queue, mat.Config{Type: b.pick(c.host, c.gpu), BlockSize: s.BlockSize})
	if err != nil {
		return 0, 0, err
	}
	defer A.Close()
	x, y := A.NewVecs()
	theirs := y.Like()
	defer device.Close(x.Array(), y.Array(), theirs.Array())
	operator := A
	if c.transposed {
		operator = A.T()
	}
	err = x.SetValues(s.B)
	if err == nil {
		ours, err = b.timeRepeated(func() { operator.Apply(y, x) })
	}
	if err != nil || b.side == device.CPU {
		return ours, 0, err
	}
	if vendor, err = b.timeCuSPARSE(A, c.transposed, theirs, x); err != nil {
		return 0, 0, err
	}
	theirs.AXPY(vec.Const(-1.0), y)
	difference, _ := theirs.Norm(vec.Two)
	size, err := y.Norm(vec.Two)
	if agree := difference <= 1e-12*size; !agree {
		err = cmp.Or(err, fmt.Errorf("cuSPARSE's product differs by %.3g", difference/size))
	}
	return ours, vendor, err
}
