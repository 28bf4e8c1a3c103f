package ksp

import (
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// GramSchmidtConfig says how a vector is made orthogonal to a basis. The zero value is classical
// Gram-Schmidt, which takes two passes whatever the size of the basis.
type GramSchmidtConfig struct {
	// Modified takes the basis one vector at a time, with a pass for each.
	Modified bool
	// Twice does it all again, which leaves the basis orthogonal up to rounding.
	Twice bool
}

func (c *GramSchmidtConfig) fromOptions(db *options.DB) {
	const never = "refine_never"
	// PETSc's older names come first, and give the defaults of the newer.
	kind, refinements := "cgs", []string{never, "refine_ifneeded", "refine_always"}
	modified := db.Bool("ksp_gmres_modifiedgramschmidt", c.Modified, "the same as -ksp_orthogonalization mgs")
	if classical := db.Bool("ksp_gmres_classicalgramschmidt", false, "the same as -ksp_orthogonalization cgs"); modified && !classical {
		kind = "mgs"
	}
	refinement := db.Choice("ksp_gmres_cgs_refinement_type", never, "the same as -ksp_orthogonalization_cgs_refinement_type", refinements...)
	c.Modified = db.Choice("ksp_orthogonalization", kind, "classical or modified Gram-Schmidt", "cgs", "mgs") == "mgs"
	refinement = db.Choice("ksp_orthogonalization_cgs_refinement_type", refinement, "whether to orthogonalize a second time; refine_ifneeded always does", refinements...)
	c.Twice = c.Twice || refinement != never
}

func (c GramSchmidtConfig) String() string {
	text := "classical Gram-Schmidt"
	if c.Modified {
		text = "modified Gram-Schmidt"
	}
	if c.Twice {
		text += " twice"
	}
	return text
}

// gramSchmidt is the part of a method that orthogonalizes.
type gramSchmidt[T vec.Number] struct {
	modified bool
	again    *vec.Scalars[T] // the parts that a second sweep finds, if there is one
}

func newGramSchmidt[T vec.Number](f *Frame[T], most int) gramSchmidt[T] {
	g := gramSchmidt[T]{modified: f.Config.GramSchmidt.Modified}
	if f.Config.GramSchmidt.Twice {
		g.again = f.NewScalars(most)
	}
	return g
}

// orthogonalize takes from w its parts along an orthonormal basis, and leaves their sizes in parts.
func (g gramSchmidt[T]) orthogonalize(w *vec.Vec[T], basis []*vec.Vec[T], parts *vec.Scalars[T]) {
	if g.sweep(w, basis, parts); g.again != nil {
		g.sweep(w, basis, g.again.Slice(0, len(basis)))
		parts.Add(g.again.Slice(0, len(basis)))
	}
}

func (g gramSchmidt[T]) sweep(w *vec.Vec[T], basis []*vec.Vec[T], parts *vec.Scalars[T]) {
	if !g.modified {
		parts.MultiDot(basis, w)
		w.MultiAXPY(vec.Const[T](-1), parts, basis)
		return
	}
	for j, v := range basis {
		part := parts.At(j)
		part.Dot(v, w)
		w.AXPY(part.Neg(), v)
	}
}
