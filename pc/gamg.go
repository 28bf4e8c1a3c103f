package pc

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tandem-linalg/tandem/mat"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/pc/amg"
	"github.com/tandem-linalg/tandem/vec"
)

// PETSc's names for other libraries' multigrid, which select [TypeGAMG] with classical coarsening.
const aliasHypre, aliasAMGX = "hypre", "amgx"

func isAlias(typeName string) bool {
	return strings.EqualFold(typeName, aliasHypre) || strings.EqualFold(typeName, aliasAMGX)
}

// gamg is algebraic multigrid, whose nested solvers are those of the prefixes mg_levels_ and mg_coarse_.
type gamg[T vec.Number] struct {
	*amg.Multigrid[T]
	// nested has the latest solver of each slot, which stands for the others.
	nested map[Slot]Inner[T]
}

func levelsSlot() Slot {
	return Slot{Prefix: PrefixLevels, Method: chebyshev, Type: TypeJacobi, Steps: 2, Corrects: true}
}

func coarseSlot() Slot { return Slot{Prefix: PrefixCoarse, Method: preOnly, Type: TypeLU} }

func newGAMG[T vec.Number](config Config) Ops[T] {
	if isAlias(config.Type) {
		config.GAMG.Method = cmp.Or(config.GAMG.Method, amg.Classical)
	}
	return gamg[T]{amg.New[T](config.GAMG), map[Slot]Inner[T]{}}
}

func (g gamg[T]) Nest(nester Nester[T]) {
	g.SetSolvers(func(A *mat.Mat[T], coarse bool) (amg.Solver[T], error) {
		slot := levelsSlot()
		if coarse {
			slot = coarseSlot()
		}
		solver, err := nester.Solver(slot, A, A)
		if err == nil {
			g.nested[slot] = solver
		}
		return solver, err
	})
}

func (g gamg[T]) Varies() bool {
	return g.Multigrid.Varies() || slices.ContainsFunc(slices.Collect(maps.Values(g.nested)), Inner[T].Varies)
}

// Multigrid describes the hierarchy of [TypeGAMG]. With another type, or before SetUp, it has no levels.
func (M *PC[T]) Multigrid() amg.Summary {
	switch ops := M.ops.(type) {
	case gamg[T]:
		return ops.Summary()
	case *local[T]:
		if ops.inner != nil {
			return ops.inner.Multigrid()
		}
	}
	return amg.Summary{}
}

func (c *Config) configureGAMG(all *options.DB, chosen bool) {
	db, g := all.When(chosen, "-pc_type gamg"), &c.GAMG
	g.Method = db.Choice("pc_gamg_type", "", "coarsening; by default classical for a nonsymmetric matrix with no blocks or near-null space, and otherwise agg", amg.Aggregation, amg.Classical)
	g.Thresholds = thresholds(db, "pc_gamg_threshold", "least strong coupling on each level, as in 0.05,0.02: relative to √(aᵢᵢaⱼⱼ) for agg, and to the row's largest for classical")
	g.Smooths = zeroIsNone(db.IntIn("pc_gamg_agg_nsmooths", 1, 0, amg.MaxCount, "smoothing steps of aggregation's interpolation"))
	g.Aggressive = zeroIsNone(db.IntIn("pc_gamg_aggressive_coarsening", -1, -1, math.MaxInt, "levels that are coarsened aggressively; -1 is all for agg and the first for classical"))
	g.MaxWeights = db.IntIn("pc_gamg_classical_max_weights", 4, 1, amg.MaxCount, "most entries in a row of classical interpolation")
	g.CoarseRows = db.IntIn("pc_gamg_coarse_eq_limit", 128, 1, math.MaxInt, "rows at which coarsening stops; the dense inverse takes at most 1024")
	g.ProcessRows = db.IntIn("pc_gamg_process_eq_limit", 500, 1, math.MaxInt, "least rows of a coarse level on a process; with fewer, it moves to fewer processes")
	g.Rebuild = !db.Bool("pc_gamg_reuse_interpolation", true, "keep the interpolation when only the matrix's values change")
	g.FullPrecision = db.Choice("pc_gamg_precision", "auto", "of the levels: single where that is safe, or the matrix's own", "auto", "full") == "full"
	g.MaxLevels = db.IntIn("pc_mg_levels", 25, 1, math.MaxInt, "most levels")
	g.Cycle = db.Choice("pc_mg_cycle_type", amg.CycleV, "cycle; k needs fcg or fgmres", amg.CycleV, amg.CycleW, amg.CycleK)
	db.Choice("pc_mg_type", "multiplicative", "how the levels combine", "multiplicative")
	for _, cycle := range [...]string{"additive", "full", "kaskade"} {
		db.Lacks("pc_mg_type", cycle, cycle+" multigrid; its levels combine multiplicatively")
	}
	for _, ignored := range [...][2]string{
		{"pc_gamg_esteig_*", "the smoother's eigenvalue bound serves the interpolation too"},
		{"pc_gamg_eigenvalues", "the smoother's eigenvalue bound serves the interpolation too"},
		{"pc_gamg_use_sa_esteig", "the smoother's eigenvalue bound serves the interpolation too"},
		{"pc_gamg_recompute_esteig", "a refresh always checks the eigenvalue bound"},
		{"pc_gamg_square_graph", "the graph is never squared; see -pc_gamg_aggressive_coarsening"},
		{"pc_gamg_aggressive_square_graph", "the graph is never squared"},
		{"pc_gamg_aggressive_mis_k", "aggressive coarsening is always MIS(2)"},
		{"pc_gamg_mis_k_minimum_degree_ordering", "roots are taken by their number of dependents"},
		{"pc_gamg_mat_coarsen_*", "roots are always a maximal independent set"},
		{"pc_gamg_sym_graph", "aggregation always follows couplings that are strong both ways"},
		{"pc_gamg_graph_symmetrize", "aggregation always follows couplings that are strong both ways"},
		{"pc_gamg_threshold_scale", "give -pc_gamg_threshold a value for each level"},
		{"pc_gamg_low_memory_threshold_filter", "the graph is never copied"},
		{"pc_gamg_classical_type", "classical interpolation is always extended+i"},
		{"pc_gamg_repartition", "a coarse level moves to fewer processes in the order of its rows"},
		{"pc_gamg_parallel_coarse_grid_solver", "a level of up to 1024 rows is always on one process"},
		{"pc_gamg_cpu_pin_coarse_grids", "every level stays on the matrix's side"},
		{"pc_mg_galerkin*", "coarse operators are always Galerkin products"},
		{"pc_mg_smoothup", "this retired name is now -mg_levels_ksp_max_it"},
		{"pc_mg_smoothdown", "this retired name is now -mg_levels_ksp_max_it"},
		{"pc_mg_distinct_smoothup", "one smoother serves both sides of a coarse correction"},
		{"pc_mg_log", "-log_view shows multigrid's events"},
	} {
		all.Ignore(ignored[0], ignored[1])
	}
	c.configureSmoother(db)
	c.configureCoarse(db)
	if name := all.String("pc_type", "", ""); chosen && isAlias(name) {
		c.translate(db, name)
	}
	for _, foreign := range [...]string{"pc_hypre_*", "pc_amgx_*"} {
		all.Ignore(foreign, "Tandem's own multigrid runs; see -pc_gamg_*")
	}
}

// zeroIsNone turns a count whose default is -1, or above 0, into the form of [amg.Config].
func zeroIsNone(count int) int {
	if count == 0 {
		return amg.None
	}
	return max(0, count)
}

func thresholds(db *options.DB, name, help string) (list []float64) {
	for field := range strings.FieldsFuncSeq(db.String(name, "", help), func(r rune) bool { return r == ',' }) {
		value, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil || !(value < 1) {
			_ = db.Invalid(name, "needs numbers below 1, with commas between them") // db.Err reports it
			return nil
		}
		list = append(list, value)
	}
	return list
}

// hasAny reports whether one of the options is set.
func hasAny(db *options.DB, names ...string) bool { return slices.ContainsFunc(names, db.Has) }

// configureSmoother takes the common forms of -mg_levels_* as settings of the built-in smoothers,
// and leaves any others to a nested solver.
func (c *Config) configureSmoother(all *options.DB) {
	db := all.Sub(PrefixLevels)
	method := strings.ToLower(db.String("ksp_type", "chebyshev", "smoother: chebyshev or richardson, or any other method as a nested solver"))
	relaxation := strings.ToLower(db.String("pc_type", TypeJacobi, "smoother's preconditioner: jacobi (which is ℓ1-Jacobi) or sor, or any other in a nested solver"))
	c.GAMG.Sweeps = db.IntIn("ksp_max_it", 2, 1, amg.MaxCount, "smoothing steps on each side of a coarse correction; unless it is set, small levels take 4")
	if !db.Has("ksp_max_it") {
		c.GAMG.Sweeps = 0
	}
	switch {
	case hasAny(db, "ksp_richardson_scale", "ksp_chebyshev_eigenvalues", "ksp_rtol", "ksp_monitor", "pc_sor_omega", "pc_sor_its", "pc_sor_forward", "pc_sor_backward"):
	case relaxation == TypeJacobi && method == "chebyshev":
		c.GAMG.Smoother = amg.Chebyshev
	case relaxation == TypeJacobi && method == "richardson":
		c.GAMG.Smoother = amg.Jacobi
	case relaxation == TypeSOR && (method == "richardson" || !db.Has("ksp_type")):
		c.GAMG.Smoother = amg.GaussSeidel
	}
	if c.GAMG.NestedSmoother = c.GAMG.Smoother == "" && c.Type == TypeGAMG; c.GAMG.NestedSmoother {
		c.Nested = append(c.Nested, levelsSlot())
		return
	}
	for _, tuning := range [...]string{"esteig_*", "ksp_chebyshev_*", "ksp_norm_type", "pc_jacobi_*", "pc_sor_*"} {
		db.Ignore(tuning, "the built-in smoother finds its own weights")
	}
}

// configureCoarse keeps the dense inverse for any direct solve, and leaves others to a nested solver.
func (c *Config) configureCoarse(all *options.DB) {
	db := all.Sub(PrefixCoarse)
	method := strings.ToLower(db.String("ksp_type", "preonly", "method on the last level; any but preonly is a nested solver"))
	solve := strings.ToLower(db.String("pc_type", TypeLU, "its preconditioner; lu, cholesky, svd, redundant and bjacobi all select the dense inverse"))
	direct := method == "preonly" && slices.Contains([]string{TypeLU, TypeCholesky, TypeSVD, TypeRedundant, TypeBJacobi}, solve)
	if c.GAMG.NestedCoarse = !direct && c.Type == TypeGAMG; c.GAMG.NestedCoarse {
		c.Nested = append(c.Nested, coarseSlot())
		return
	}
	for _, tuning := range [...]string{"sub_*", "redundant_*", "pc_factor_*"} {
		db.Ignore(tuning, "the last level has a dense inverse, which copes with a singular matrix")
	}
}

// translate reads the options of another library's multigrid that have an equivalent here.
func (c *Config) translate(db *options.DB, library string) {
	g, method := &c.GAMG, amg.Classical
	if strings.EqualFold(library, aliasHypre) {
		db.Choice("pc_hypre_type", "boomeramg", "", "boomeramg")
		for _, other := range [...]string{"pilut", "euclid", "ilu", "parasails", "ams", "ads"} {
			db.Lacks("pc_hypre_type", other, "hypre's "+other)
		}
		hypre := db.Sub("pc_hypre_boomeramg_")
		if given := thresholds(hypre, "strong_threshold", ""); given != nil {
			g.Thresholds = given
		}
		g.Aggressive = cmp.Or(zeroIsNone(hypre.IntIn("agg_nl", -1, 0, math.MaxInt, "")), g.Aggressive)
		g.MaxWeights = cmp.Or(hypre.IntIn("P_max", g.MaxWeights, 0, amg.MaxCount, ""), amg.MaxCount)
		g.MaxLevels = hypre.IntIn("max_levels", g.MaxLevels, 1, math.MaxInt, "")
		g.Cycle = hypre.Choice("cycle_type", g.Cycle, "", amg.CycleV, amg.CycleW)
	} else if db.Choice("pc_amgx_amg_method", "classical", "", "classical", "aggregation") == "aggregation" {
		method = amg.Aggregation
	}
	g.Method = cmp.Or(g.Method, method)
	db.Warn("pc_type", "Tandem does not use that library, and runs its nearest equivalent, -pc_type gamg -pc_gamg_type "+g.Method)
}
