package pc

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/ordering"
	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// factor is M = A, through its factors. Storage: those and a copy of the matrix, kept from one set-up to the next.
type factor[T vec.Number] struct {
	kind    mat.FactorKind
	config  mat.FactorConfig
	factors *mat.Factors[T]
}

func factorBy[T vec.Number](kind mat.FactorKind) Constructor[T] {
	return func(config Config) Ops[T] { return &factor[T]{kind: kind, config: config.Factor} }
}

func (c *Config) configureFactor(db *options.DB, typeName string) {
	if typeName == TypeILU || typeName == TypeICC { // they give the shared names meanings of their own
		return
	}
	db.Ignore("pc_factor_in_place", "the matrix is kept, to recompute the residual")
	db.Ignore("pc_factor_fill", "the analysis finds the fill")
	db.Ignore("pc_factor_reuse_ordering", "the analysis is always kept while the pattern stays")
	db.Ignore("pc_factor_reuse_fill", "the analysis is always kept while the pattern stays")
	db.Ignore("pc_factor_nonzeros_along_diagonal", "a matching always moves large entries to the diagonal")
	db.Ignore("pc_factor_column_pivot", "sparse pivots always pass a threshold of 1%")
	db.Ignore("pc_factor_pivot_in_blocks", "pivots are chosen across blocks")
	complete := typeName == TypeLU || typeName == TypeCholesky || typeName == TypeQR
	if complete {
		for _, name := range []string{"pc_factor_shift_type", "pc_factor_shift_amount"} {
			db.Ignore(name, "complete factors pivot and never shift, so a singular matrix is an error")
		}
	}
	shared := db.When(complete, "-pc_type lu, cholesky, qr, ilu or icc")
	db = db.When(complete, "-pc_type lu, cholesky or qr")

	const own, cusolver = "tandem", "cusolver"
	solvers, solver := strings.Fields(own+" "+cusolver+" petsc cuda cusparse mumps superlu superlu_dist umfpack cholmod klu spqr"), own
	for _, option := range [...]struct{ name, help string }{
		{"pc_factor_mat_solver_package", "retired name of -pc_factor_mat_solver_type"},
		{"pc_factor_mat_solver_type", "who factors; cusolver is that library's sparse QR, and other packages' names select Tandem's own factors"},
	} {
		if chosen := shared.Choice(option.name, own, option.help, solvers...); complete && db.Has(option.name) {
			switch solver = chosen; {
			case solver == cusolver && typeName != TypeQR:
				db.Warn(option.name, "cuSOLVER factors a sparse matrix by QR, whatever -pc_type says")
			case solver != own && solver != cusolver:
				db.Warn(option.name, "Tandem's own factorization runs in its place")
			}
		}
	}

	const order = "pc_factor_mat_ordering_type"
	f, standIns := &c.Factor, map[string]ordering.Method{"qmd": ordering.AMD, "metisnd": ordering.NestedDissection, "external": ordering.Auto}
	f.Ordering = shared.Choice(order, ordering.Auto.String(), "ordering of a sparse matrix", append(mat.Orderings(), slices.Sorted(maps.Keys(standIns))...)...)
	if method, ok := standIns[f.Ordering]; ok {
		f.Ordering = method.String()
		db.Warn(order, "the ordering "+f.Ordering+" runs in its place")
	}

	f.ZeroPivot = shared.FloatIn("pc_factor_zeropivot", 0, 0, 1, "size up to which a pivot of the scaled sparse matrix is zero; unset, the level of rounding")
	if f.ZeroPivot == 0 && shared.Has("pc_factor_zeropivot") {
		f.ZeroPivot = -1
	}
	f.CuSOLVER = solver == cusolver
	f.Single = db.Choice("pc_factor_precision", "double", "single factors a sparse matrix in single precision, and refines", "single", "double") == "single"
	f.RefineSteps = cmp.Or(db.IntIn("pc_factor_refine_max_it", 10, 0, 1000, "most steps of refinement in a sparse solve"), -1)
	f.RefineTolerance = db.FloatIn("pc_factor_refine_rtol", 0, 0, 1, "relative residual at which refinement ends; 0 means 64ε")
	f.MaxBytes = 1e6 * db.IntIn("pc_factor_max_megabytes", 0, 0, 1e9, "refuse sparse factors that need more; 0 means the memory of the machine or the GPU")
	f.BasicSolution = db.When(typeName == TypeQR, "-pc_type qr").Bool("pc_factor_qr_basic_solution", false,
		"set the unknowns of dependent columns to zero, and do not fail")
}

func (*factor[T]) Queued() {}
func (*factor[T]) Exact()  {}

func (f *factor[T]) SetUp(A *mat.Mat[T]) (err error) {
	if rows, cols := A.Dims(); rows != cols && f.kind != mat.QR {
		return fault.Errorf("%w: a %d × %d matrix is not square; -pc_type qr takes any shape", mat.ErrUnsupported, rows, cols)
	}
	if f.factors != nil {
		return f.factors.Refactor(A)
	}
	f.factors, err = A.FactorWith(f.kind, f.config)
	return err
}

func (f *factor[T]) Apply(z, r *vec.Vec[T]) error { return f.factors.Solve(z, r) }

func (f *factor[T]) ApplyAdjoint(z, r *vec.Vec[T]) error { return f.factors.SolveAdjoint(z, r) }

func (f *factor[T]) String() string {
	if f.factors == nil {
		return "not factored"
	}
	return f.factors.String()
}

func (f *factor[T]) Close() error {
	if f.factors == nil {
		return nil
	}
	return f.factors.Close()
}
