package pc

import "github.com/tandem-linalg/tandem/internal/table"

// lacking lists PETSc's types that Tandem does not have.
func lacking() (lacks []table.Lack) {
	const multigrid, decomposition = "; -pc_type gamg is algebraic multigrid", "; -pc_type asm is one-level domain decomposition"
	for _, lack := range [...][2]string{
		{"mg", "geometric multigrid (PETSc's mg)" + multigrid},
		{"hmg", "hybrid multigrid on one component" + multigrid},
		{"exotic", "wirebasket and face coarse spaces" + multigrid},
		{"galerkin", "a Galerkin correction from the application's own restriction" + multigrid},
		{"ml", "Trilinos ML" + multigrid},
		{"pfmg", "hypre's structured multigrid" + multigrid},
		{"smg", "hypre's structured multigrid" + multigrid},
		{"syspfmg", "hypre's structured multigrid" + multigrid},
		{"gasm", "Schwarz subdomains that span processes" + decomposition},
		{"bddc", "balancing domain decomposition by constraints" + decomposition},
		{"nn", "balancing Neumann-Neumann" + decomposition},
		{"hpddm", "HPDDM's multilevel Schwarz" + decomposition},
		{"patch", "patches from a mesh; asm takes subdomains in Go"},
		{"parms", "pARMS's recursive multilevel solver; -pc_type ilu is an incomplete factorization"},
		{"spai", "the sparse approximate inverse SPAI; -pc_type fsai is a factored one"},
		{"lsc", "the least-squares commutator; see -pc_fieldsplit_schur_precondition selfp"},
		{"eisenstat", "Eisenstat's form of SSOR; -pc_type sor is the same preconditioner"},
		{"vpbjacobi", "point blocks of varying size; -pc_type pbjacobi has blocks of one size"},
		{"kaczmarz", "Kaczmarz's row projections"},
		{"cp", "column projections"},
		{"deflation", "deflation"},
		{"telescope", "solving on fewer processes"},
		{"redistribute", "the removal of trivial rows"},
		{"mpi", "PETSc's solver server"},
		{"tfs", "the XXT and XYT coarse solvers; -pc_type lu is a direct solver"},
		{"mat", "a matrix as the inverse itself; -pc_type shell takes a function"},
		{"python", "preconditioners in Python; -pc_type shell takes a function"},
		{"lmvm", "quasi-Newton preconditioners"},
		{"h2opus", "hierarchical matrices"},
		{"bjkokkos", "Kokkos's batched solvers; -pc_type bjacobi solves blocks together"},
	} {
		lacks = append(lacks, table.Lack{Name: lack[0], Feature: lack[1]})
	}
	return lacks
}
