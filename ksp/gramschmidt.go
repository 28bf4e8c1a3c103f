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
	c.Modified = db.Bool("ksp_gmres_modifiedgramschmidt", c.Modified, "orthogonalize against one vector at a time")
	c.Modified = !db.Bool("ksp_gmres_classicalgramschmidt", false, "orthogonalize against all at once, which is the default") && c.Modified
	const never = "refine_never"
	if db.Choice("ksp_gmres_cgs_refinement_type", never, "whether to orthogonalize a second time; refine_ifneeded always does", never, "refine_ifneeded", "refine_always") != never {
		c.Twice = true
	}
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
