package ksp

import (
	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/table"
	"github.com/tandem-linalg/tandem/vec"
)

// The methods.
const (
	// TypeAuto, the default, looks at the matrix and picks a method. If that stalls, it moves to a sturdier one.
	TypeAuto = "auto"

	TypeCG         = "cg"
	TypeFCG        = "fcg"
	TypePipeCG     = "pipecg"
	TypeCR         = "cr"
	TypeMINRES     = "minres"
	TypeGMRES      = "gmres"
	TypeFGMRES     = "fgmres"
	TypeLGMRES     = "lgmres"
	TypeGCR        = "gcr"
	TypeBiCG       = "bicg"
	TypeBiCGStab   = "bcgs"
	TypeBiCGStabL  = "bcgsl"
	TypeCGS        = "cgs"
	TypeTFQMR      = "tfqmr"
	TypeIDRS       = "idrs"
	TypeLSQR       = "lsqr"
	TypeLSMR       = "lsmr"
	TypeChebyshev  = "chebyshev"
	TypeRichardson = "richardson"
	TypePreOnly    = "preonly"
)

// A family says which sides and norms a method can have; see [Config.planFor].
type family uint8

const (
	unsided      family = iota // its iterates are the same on either side, and it can test any norm
	sided                      // it iterates with AM⁻¹ or with M⁻¹A, and tests that system's residual
	flexible                   // M may vary, so it is on the right
	leastSquares               // M is for AᴴA
	direct                     // it tests nothing
)

// A kind is a method in the table.
type kind[T vec.Number] struct {
	construct Constructor[T]
	family    family
}

func builtIn[T vec.Number]() table.Table[kind[T]] {
	return table.Table[kind[T]]{
		{Name: TypeCG, Value: kind[T]{newCG[T], unsided}},
		{Name: TypeFCG, Value: kind[T]{newFCG[T], unsided}},
		{Name: TypePipeCG, Value: kind[T]{newPipeCG[T], unsided}},
		{Name: TypeCR, Value: kind[T]{newCR[T], unsided}},
		{Name: TypeMINRES, Value: kind[T]{newMINRES[T], unsided}},
		{Name: TypeGMRES, Value: kind[T]{chooseGMRES[T], sided}},
		{Name: TypeFGMRES, Value: kind[T]{newFGMRES[T], flexible}},
		{Name: TypeLGMRES, Value: kind[T]{newLGMRES[T], sided}},
		{Name: TypeGCR, Value: kind[T]{newGCR[T], flexible}},
		{Name: TypeBiCG, Value: kind[T]{newBiCG[T], unsided}},
		{Name: TypeBiCGStab, Aliases: []string{"bicgstab"}, Value: kind[T]{newBiCGStab[T], sided}},
		{Name: TypeBiCGStabL, Value: kind[T]{newBiCGStabL[T], sided}},
		{Name: TypeCGS, Value: kind[T]{newCGS[T], sided}},
		{Name: TypeTFQMR, Value: kind[T]{newTFQMR[T], sided}},
		{Name: TypeIDRS, Aliases: []string{"idr"}, Value: kind[T]{newIDRS[T], sided}},
		{Name: TypeLSQR, Value: kind[T]{newLSQR[T], leastSquares}},
		{Name: TypeLSMR, Value: kind[T]{newLSMR[T], leastSquares}},
		{Name: TypeChebyshev, Value: kind[T]{newChebyshev[T], unsided}},
		{Name: TypeRichardson, Value: kind[T]{newRichardson[T], unsided}},
		{Name: TypePreOnly, Aliases: []string{"none"}, Value: kind[T]{newPreOnly[T], direct}},
	}
}

func types[T vec.Number](q *device.Queue) *table.Table[kind[T]] {
	t, _ := device.Local(q, func() (*table.Table[kind[T]], error) { return new(builtIn[T]()), nil })
	return t
}

// Register adds a method that -ksp_type can select on this queue. It panics if the name is taken.
func Register[T vec.Number](q *device.Queue, name string, construct Constructor[T]) {
	types[T](q).Add(name, kind[T]{construct, unsided})
}
