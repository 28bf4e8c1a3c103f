package pc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/table"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// The ways in which the parts of [TypeComposite] and the fields of [TypeFieldSplit] combine.
const (
	// Additive gives each the same residual, and adds their results.
	Additive = "additive"
	// Multiplicative gives each the residual that those before it leave.
	Multiplicative = "multiplicative"
	// SymmetricMultiplicative then goes back from the last but one to the first.
	SymmetricMultiplicative = "symmetric_multiplicative"
	// Schur is a block factorization of two fields.
	Schur = "schur"
)

// CompositeConfig holds the settings of [TypeComposite].
type CompositeConfig struct {
	// Combination is [Additive] (the default), [Multiplicative] or [SymmetricMultiplicative].
	Combination string
	// Types lists the parts. Part k has the prefix sub_k_.
	Types []string
}

func (c *Config) configureComposite(db *options.DB, chosen bool, checkType func(name string) error) {
	const list = "pc_composite_pcs"
	db, own := db.When(chosen, "-pc_type composite"), &c.Composite
	own.Combination = db.Choice("pc_composite_type", Additive, "how the parts combine", Additive, Multiplicative, SymmetricMultiplicative)
	db.Lacks("pc_composite_type", "special", "the special composite, for alternating directions")
	for name := range strings.FieldsFuncSeq(db.String(list, "", "types of the parts, as in jacobi,ilu; they have the prefixes sub_0_, sub_1_, …"), func(r rune) bool { return r == ',' }) {
		name = strings.TrimSpace(name)
		if err := checkType(name); err != nil {
			lacks := lacking()
			if k := slices.IndexFunc(lacks, func(lack table.Lack) bool { return strings.EqualFold(lack.Name, name) }); k >= 0 {
				db.Lacks(list, db.String(list, "", ""), lacks[k].Feature)
			} else {
				_ = db.Invalid(list, err.Error()) // db.Err reports it
			}
			return
		}
		own.Types = append(own.Types, name)
		c.Nested = append(c.Nested, own.slot(len(own.Types)-1))
	}
}

func (c CompositeConfig) slot(k int) Slot {
	return Slot{Prefix: fmt.Sprint(PrefixSub, k, "_"), Shared: PrefixSub, Method: preOnly, Type: c.Types[k],
		Corrects: c.Combination == SymmetricMultiplicative || c.Combination == Multiplicative}
}

// oneOf returns an error unless a setting is one of its choices.
func oneOf(setting, value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return fault.Errorf("%w: %s is %q, not one of %s", ErrConfig, setting, value, strings.Join(choices, ", "))
	}
	return nil
}

// composite combines preconditioners of the same matrix. Storage: theirs, and one vector if it adds
// them, or else two for each.
type composite[T vec.Number] struct {
	composed[T]
	config CompositeConfig
	term   *vec.Vec[T]
}

func newComposite[T vec.Number](config Config) Ops[T] {
	config.Composite.Combination = cmp.Or(config.Composite.Combination, Additive)
	return &composite[T]{config: config.Composite}
}

func (*composite[T]) Spreads() {}

func (c *composite[T]) SetUp(A *mat.Mat[T]) error {
	return c.setUp(A, func() error {
		if len(c.config.Types) == 0 {
			return fault.Errorf("%w: it has no parts; list them with -pc_composite_pcs", ErrConfig)
		}
		err := oneOf("Combination", c.config.Combination, Additive, Multiplicative, SymmetricMultiplicative)
		for k := 0; k < len(c.config.Types) && err == nil; k++ {
			err = c.addSolver(fmt.Sprint("part ", k), c.config.slot(k), A, A)
		}
		if rows, _ := A.Layouts(); err == nil && c.config.Combination == Additive {
			err = c.newVecs(rows, &c.term)
		}
		return err
	})
}

func (c *composite[T]) Apply(z, r *vec.Vec[T]) error { return c.apply(z, r, false) }

func (c *composite[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return c.apply(z, r, true) }

func (c *composite[T]) apply(z, r *vec.Vec[T], adjoint bool) error {
	order := slices.Clone(c.solvers)
	switch {
	case c.config.Combination == SymmetricMultiplicative:
		for _, solver := range slices.Backward(c.solvers[:len(order)-1]) {
			order = append(order, solver)
		}
	case adjoint:
		slices.Reverse(order)
	}
	for k, solver := range order {
		if k > 0 && c.config.Combination == Additive {
			improve(solver, c.term, r, true, adjoint)
			z.AXPY(vec.Const[T](1), c.term)
		} else {
			improve(solver, z, r, k == 0, adjoint)
		}
	}
	return nil
}

func (c *composite[T]) String() string { return describe(c.config.Combination+", of", c.solvers) }
