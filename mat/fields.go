package mat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/vec"
)

// A Field is some of a system's unknowns and their equations, such as the velocity or the pressure.
type Field[T vec.Number] struct {
	// Name is in the prefix of the field's solver, as p is in -fieldsplit_p_ksp_type. By default it is
	// the field's number.
	Name string
	// Rows lists the process's own unknowns by their local indices, in the order that they have in the field's own matrix.
	Rows []int
	// BlockSize is the number of the field's unknowns at a node. By default it follows from the matrix's.
	BlockSize int
	// NearNullSpace is that of the field's own matrix. By default it is the field's part of the matrix's.
	NearNullSpace *NullSpace[T]
	// Fields divide the field's own matrix further.
	Fields []Field[T]
	// Schur, if not nil, is close to the Schur complement that is left on this field, sign included.
	// For Stokes flow that is the pressure's mass matrix over minus the viscosity.
	Schur *Mat[T]
}

// SetFields says how the unknowns divide, for -pc_type fieldsplit. It keeps what the fields refer
// to, which the caller must not close before the last solve.
func (A *Mat[T]) SetFields(fields ...Field[T]) {
	A.fields = fields
	A.changes++ // what was set up for the old fields is out of date
}

// Fields returns what [Mat.SetFields] was given.
func (A *Mat[T]) Fields() []Field[T] { return A.fields }

// NodeSize is [Mat.BlockSize] if that divides the rows into nodes, and otherwise 1, as for a batch.
func (A *Mat[T]) NodeSize() int {
	if A.BatchLen() > 0 || !A.rows.Division().HasNodesOf(A.BlockSize()) {
		return 1
	}
	return A.BlockSize()
}

// SetBlockSize says how many unknowns a node has. The types that store blocks take theirs when they are made.
func (A *Mat[T]) SetBlockSize(size int) error {
	if slices.Contains([]string{TypeBSR, TypeBSRCuSPARSE, TypeBatchCSR, TypeBatchCSRCUDA}, A.typeName) {
		return A.unsupported("change its block size")
	}
	if size < 1 || !A.rows.Division().HasNodesOf(size) {
		return fault.Errorf("%w: %v rows do not divide into nodes of %d", ErrInvalid, strings.Trim(fmt.Sprint(A.rows.Counts()), "[]"), size)
	}
	A.config.BlockSize = size
	A.changes++
	return nil
}
