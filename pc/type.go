package pc

import (
	"cmp"
	"errors"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/table"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

// The types of preconditioner.
const (
	TypeNone     = "none"
	TypeJacobi   = "jacobi"
	TypeShell    = "shell"
	TypeSOR      = "sor"
	TypeKSP      = "ksp"
	TypeGAMG     = "gamg"
	TypeLU       = "lu"
	TypeCholesky = "cholesky"
	TypeQR       = "qr"
	TypePBJacobi = "pbjacobi"
	TypeILU      = "ilu"
	TypeICC      = "icc"
	TypeFSAI     = "fsai"
	TypeSVD      = "svd"

	TypeBJacobi    = "bjacobi"
	TypeASM        = "asm"
	TypeComposite  = "composite"
	TypeFieldSplit = "fieldsplit"
	TypeRedundant  = "redundant"

	// TypeAuto leaves the choice to package ksp. Only the outermost solver takes it.
	TypeAuto = "auto"
)

// Errors to test for with [errors.Is].
var (
	// ErrUnknownType means that a type string names no type.
	ErrUnknownType = table.ErrUnknown
	// ErrZeroDiagonal is in a [mat.EntryError] from a preconditioner that divides by the diagonal.
	ErrZeroDiagonal = amg.ErrZeroDiagonal
	// ErrConfig means that a setting is out of range, or does not suit the matrix.
	ErrConfig = errors.New("bad settings")
	// ErrFields means that [TypeFieldSplit] cannot divide the matrix as it was asked to.
	ErrFields = errors.New("unusable fields")
	// ErrNoShell means that [TypeShell] was chosen and [PC.SetShell] was not called.
	ErrNoShell = errors.New("the shell preconditioner has no function")
)

// Ops is all that a type of preconditioner must provide. It may also implement [mat.Queued], [Exact],
// [Varying], [Nesting], [fmt.Stringer] and [io.Closer].
type Ops[T vec.Number] interface {
	// SetUp builds the preconditioner. It is called again whenever A has changed.
	SetUp(A *mat.Mat[T]) error
	// Apply sets z = M⁻¹r. The vectors do not overlap.
	Apply(z, r *vec.Vec[T]) error
}

// Exact marks ops that solve with the matrix up to rounding. -ksp_type preonly holds them to the
// tolerance.
type Exact interface{ Exact() }

// Varying is for ops that, once set up, may not be linear to the precision of their vectors.
// -ksp_type gmres then takes its flexible form.
type Varying interface{ Varies() bool }

// Adjoint is for ops that can also apply M⁻ᴴ, which bicg and transposed solves need.
type Adjoint[T vec.Number] interface {
	// ApplyAdjoint sets z = M⁻ᴴr, in the manner of Apply.
	ApplyAdjoint(z, r *vec.Vec[T]) error
}

// A Constructor makes the ops of a type. It does none of the work of SetUp.
type Constructor[T vec.Number] func(config Config) Ops[T]

func builtIn[T vec.Number]() table.Table[Constructor[T]] {
	return table.Table[Constructor[T]]{
		{Name: TypeNone, Value: newNone[T]},
		{Name: TypeJacobi, Value: newJacobi[T]},
		{Name: TypeLU, Value: factorBy[T](mat.LU)},
		{Name: TypeCholesky, Value: factorBy[T](mat.CholeskyOrLDL)},
		{Name: TypeQR, Value: factorBy[T](mat.QR)},
		{Name: TypeSOR, Value: newSOR[T]},
		{Name: TypePBJacobi, Value: newPBJacobi[T]},
		{Name: TypeILU, Value: newILU[T]},
		{Name: TypeICC, Value: newICC[T]},
		{Name: TypeFSAI, Value: newFSAI[T]},
		{Name: TypeGAMG, Aliases: []string{aliasHypre, aliasAMGX}, Value: newGAMG[T]},
		{Name: TypeSVD, Value: newSVD[T]},
		{Name: TypeBJacobi, Value: newBJacobi[T]},
		{Name: TypeASM, Value: newASM[T]},
		{Name: TypeComposite, Value: newComposite[T]},
		{Name: TypeFieldSplit, Value: newFieldSplit[T]},
		{Name: TypeKSP, Value: solveBy[T](kspSlot())},
		{Name: TypeRedundant, Value: solveBy[T](redundantSlot())},
		{Name: TypeShell, Value: newShell[T]},
	}
}

func types[T vec.Number](q *device.Queue) *table.Table[Constructor[T]] {
	t, _ := device.Local(q, func() (*table.Table[Constructor[T]], error) { return new(builtIn[T]()), nil })
	return t
}

// Register adds a type that -pc_type can select on this queue. It panics if the name is taken.
// Declare the type's own options before the solver is made.
func Register[T vec.Number](q *device.Queue, name string, construct Constructor[T]) {
	types[T](q).Add(name, construct)
}

// Config selects a preconditioner. The zero Config holds the defaults.
type Config struct {
	// Type is the type string. With "" it is [TypeJacobi], or [TypeShell] after [PC.SetShell].
	Type string
	// Provisional says that package ksp chose the type, so [PC.SetShell] may replace it.
	Provisional bool

	Jacobi     JacobiConfig
	SOR        SORConfig
	GAMG       amg.Config
	Factor     mat.FactorConfig
	Incomplete IncompleteConfig
	FSAI       FSAIConfig
	SVD        SVDConfig
	Blocks     BlocksConfig
	Composite  CompositeConfig
	FieldSplit FieldSplitConfig
	// Nested lists the slots whose options are to be read. [Configure] sets it for package ksp.
	Nested []Slot
}

// Configure declares the options of a preconditioner and returns the settings that they give.
// defaultType is the type when no option sets one, or "". [TypeAuto] is a choice only if it is the default.
func Configure[T vec.Number](q *device.Queue, db *options.DB, defaultType string) (Config, error) {
	c := Config{Type: defaultType}
	choices := *types[T](q)
	if defaultType == TypeAuto {
		choices = append(table.Table[Constructor[T]]{{Name: TypeAuto}}, choices...)
	}
	typeName := choices.Choose(db, "pc_type", cmp.Or(defaultType, TypeJacobi), "preconditioner", lacking()...)
	if db.Has("pc_type") {
		c.Type = typeName
	}
	c.Jacobi.fromOptions(db.When(typeName == TypeJacobi, "-pc_type jacobi"))
	c.SOR.fromOptions(db.When(typeName == TypeSOR, "-pc_type sor"))
	c.configureGAMG(db, typeName == TypeGAMG)
	c.configureFactor(db, typeName)
	c.configureIncomplete(db, typeName)
	c.FSAI.fromOptions(db.When(typeName == TypeFSAI, "-pc_type fsai"))
	c.SVD.fromOptions(db.When(typeName == TypeSVD, "-pc_type svd"))
	c.configureBlocks(db, typeName)
	c.configureComposite(db, typeName == TypeComposite, func(name string) error {
		_, err := types[T](q).Find(name)
		return err
	})
	c.configureFieldSplit(db, typeName == TypeFieldSplit)
	c.configureInnerSolve(db, typeName)
	return c, db.Err()
}
