package pc

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// Which factors of A = L·diag(A₀₀, S)·U a Schur preconditioner keeps, beside the diagonal. S is the
// complement A₁₁ − A₁₀A₀₀⁻¹A₀₁.
const (
	FactorsFull     = "full"
	FactorsLower    = "lower"
	FactorsUpper    = "upper"
	FactorsDiagonal = "diag"
)

// The matrices from which the preconditioner of the Schur complement can be built.
const (
	// SchurUser is the field's [mat.Field.Schur] or, if it has none, A₁₁.
	SchurUser = "user"
	SchurA11  = "a11"
	// SchurSelfP is A₁₁ − A₁₀·diag(A₀₀)⁻¹·A₀₁.
	SchurSelfP = "selfp"
	// SchurSelf is S itself, which stores no entries.
	SchurSelf = "self"
	// SchurFull is S entry by entry, for one solve with A₀₀ in each column.
	SchurFull = "full"
)

// SchurConfig holds the settings of [Schur].
type SchurConfig struct {
	// Factors is [FactorsFull] (the default), [FactorsLower], [FactorsUpper] or [FactorsDiagonal].
	Factors string
	// From is [SchurUser] (the default), [SchurA11], [SchurSelfP], [SchurSelf] or [SchurFull].
	From string
	// Scale multiplies S⁻¹ under FactorsDiagonal. 0 means −1, which makes a saddle point's
	// preconditioner definite, as minres needs.
	Scale float64
}

func schurFactors() []string {
	return []string{FactorsFull, FactorsLower, FactorsUpper, FactorsDiagonal}
}

func schurSources() []string { return []string{SchurUser, SchurA11, SchurSelfP, SchurSelf, SchurFull} }

func (c *SchurConfig) fromOptions(db *options.DB) {
	c.Factors = db.Choice("pc_fieldsplit_schur_factorization_type", c.Factors, "an older name of -pc_fieldsplit_schur_fact_type", schurFactors()...)
	c.Factors = db.Choice("pc_fieldsplit_schur_fact_type", c.Factors, "which block factors to keep", schurFactors()...)
	c.From = db.Choice("pc_fieldsplit_schur_precondition", c.From, "matrix from which the Schur complement's preconditioner is built; user is a11 if the field has none", schurSources()...)
	const scale = "pc_fieldsplit_schur_scale"
	if c.Scale = db.FloatIn(scale, c.Scale, -math.MaxFloat64, math.MaxFloat64, "factor on the second field's result under diag"); c.Scale == 0 {
		_ = db.Invalid(scale, "0 would make the preconditioner singular") // db.Err reports it
	}
}

func (c SchurConfig) check() error {
	return cmp.Or(oneOf("Schur.Factors", c.Factors, schurFactors()...), oneOf("Schur.From", c.From, schurSources()...))
}

func (c SchurConfig) String() string { return c.Factors + " factors, preconditioned from " + c.From }

// complement is S, with an inner solver for A₀₀⁻¹. Storage: two vectors of the first field.
type complement[T vec.Number] struct {
	whole, a01, a10, a11 *mat.Mat[T]
	solver               Inner[T]
	b, x                 *vec.Vec[T]
}

func (*complement[T]) Queued() {}

func (s *complement[T]) Side() device.Side { return s.a11.Side() }

func (s *complement[T]) Version() uint64 { return s.whole.Version() }

func (s *complement[T]) Apply(y, x *vec.Vec[T]) error {
	s.a01.Apply(s.b, x)
	s.solver.Improve(s.x, s.b, true)
	s.finish(y, x, s.a11, s.a10)
	return nil
}

func (s *complement[T]) ApplyTranspose(y, x *vec.Vec[T]) error {
	s.a10.T().Apply(s.b, x)
	s.b.Conj(s.b)
	s.solver.ImproveAdjoint(s.x, s.b, true)
	s.x.Conj(s.x)
	s.finish(y, x, s.a11.T(), s.a01.T())
	return nil
}

func (s *complement[T]) finish(y, x *vec.Vec[T], own, coupling *mat.Mat[T]) {
	if coupling.ApplyScaled(y, vec.Const[T](-1), s.x, vec.Const[T](0)); own.Nonzeros() > 0 {
		own.ApplyAdd(y, x, y)
	}
}

// addSchur adds the second field's solver. Within S, A₀₀ has the first field's unless innerSlot gives another.
func (s *fieldSplit[T]) addSchur(innerSlot *Slot) error {
	first, second, rows := s.fields[0], s.fields[1], s.set.Slice(1, 2)
	if innerSlot != nil {
		if err := s.addSolver("field "+first.Name+" inside the Schur complement", *innerSlot, first.own, first.own); err != nil {
			return err
		}
	}
	ops := &complement[T]{whole: s.matrix, a01: first.after, a10: second.before, a11: second.own, solver: s.solvers[len(s.solvers)-1]}
	S := mat.FromOps[T](s.matrix.Queue(), s.layout(1, 2), s.layout(1, 2), "schurcomplement", ops)
	s.held = append(s.held, S)
	// If A takes (u, p) to zero, S takes p there.
	null, err := s.restrict(s.matrix.NullSpace(), rows, S)
	if err = cmp.Or(err, s.newVecs(s.layout(0, 1), &ops.b, &ops.x)); err != nil {
		return err
	}
	if null != nil {
		S.SetNullSpace(null)
	}
	P, err := s.schurSource(S)
	if err != nil {
		return err
	}
	what := "the Schur complement on field " + second.Name
	if P == second.own && P.Nonzeros() == 0 {
		what += ", preconditioned from a block that is empty; see -pc_fieldsplit_schur_precondition"
	}
	return s.addSolver(what, second.slot, S, P)
}

// schurSource returns the matrix from which S's preconditioner is built.
func (s *fieldSplit[T]) schurSource(S *mat.Mat[T]) (P *mat.Mat[T], err error) {
	f := s.fields[1]
	switch from := s.config.Schur.From; {
	case from == SchurSelf:
		return S, nil
	case from == SchurUser && f.Schur != nil:
		if rows, cols := f.Schur.Layouts(); rows != s.layout(1, 2) || cols != rows {
			return nil, fault.Errorf("%w: the Schur matrix of %s is %d × %d, or is spread in another way", ErrFields, f, rows.Global(), cols.Global())
		}
		return f.Schur, nil
	case from == SchurUser || from == SchurA11:
		return f.own, nil
	}
	if P, err = f.own.Duplicate(); err != nil {
		return nil, err
	}
	s.held = append(s.held, P)
	P.SetNullSpace(nil)
	if s.config.Schur.From == SchurFull {
		err = s.always(func() error { return P.Copy(S) })
	} else {
		err = s.eliminateDiagonal(P)
	}
	if err == nil {
		err = s.passSpaces(P, s.set.Slice(1, 2))
	}
	if f.NearNullSpace != nil {
		P.SetNearNullSpace(f.NearNullSpace)
	}
	return P, err
}

// eliminateDiagonal keeps P = A₁₁ − A₁₀·diag(A₀₀)⁻¹·A₀₁, where a zero on the diagonal counts as 1.
func (s *fieldSplit[T]) eliminateDiagonal(P *mat.Mat[T]) error {
	first, second := s.fields[0], s.fields[1]
	var inverse *vec.Vec[T]
	scaled, err := s.keep(s.matrix.Select(s.set.Slice(0, 1), s.set.Slice(1, 2)))
	if err = cmp.Or(err, s.newVecs(s.layout(0, 1), &inverse)); err != nil {
		return err
	}
	if err := s.always(func() error {
		if err := first.own.Diagonal(inverse); err != nil {
			return err
		}
		inverse.ReciprocalOr(inverse, vec.Const[T](1))
		return scaled.DiagonalScale(inverse, nil)
	}); err != nil {
		return err
	}
	product, err := mat.NewProduct(second.before, scaled)
	if err != nil {
		return err
	}
	s.held, s.refresh = append(s.held, product, product.Mat()), append(s.refresh, product.Refresh)
	return s.always(func() error { return cmp.Or(P.Copy(second.own), P.AXPY(-1, product.Mat())) })
}
