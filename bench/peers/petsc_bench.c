/* Time PETSc on systems in its binary format (a Mat, then a Vec), and print a line of JSON for each, in seconds.
 *
 *   petsc_bench FILE 'OPTIONS' [FILE 'OPTIONS' ...]
 *
 * A solve runs up to three times with a new KSP, from zero to |b - Ax| <= 1e-8 |b|, and the fastest is printed.
 * With -product it times MatMult instead, or with -transposed too MatMultTranspose.
 * A matrix with a -mat_block_size above 1 is stored as baij, unless there is a -mat_type.
 * -coordinates FILE gives it the rigid-body modes of the places in that Vec. */
#include <petscksp.h>

enum { RUNS = 3, LONG_RUN = 3, PRODUCTS = 20 };

static double now(void)
{
  PetscLogDouble t;
  PetscCallAbort(PETSC_COMM_WORLD, PetscBarrier(NULL));
  PetscCallAbort(PETSC_COMM_WORLD, PetscTime(&t));
  return t;
}

static PetscErrorCode time_product(Mat A, Vec b, Vec x)
{
  double    best = PETSC_MAX_REAL;
  PetscBool transposed;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-transposed", &transposed));
  for (int run = 0; run < RUNS; run++) {
    double start = now();
    for (int i = 0; i < PRODUCTS; i++) PetscCall(transposed ? MatMultTranspose(A, b, x) : MatMult(A, b, x));
    double each = (now() - start) / PRODUCTS;
    best        = PetscMin(best, each);
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "{\"solve\": %e}\n", best));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of a direct solver's factors, or 0 if it does not tell. */
static PetscErrorCode count_entries(KSP ksp, double *entries)
{
  PC        pc;
  Mat       F;
  MatInfo   info = {0};
  PetscBool direct;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &direct, PCLU, PCCHOLESKY, ""));
  if (direct) {
    PetscCall(PCFactorGetMatrix(pc, &F));
    PetscCall(MatGetInfo(F, MAT_GLOBAL_SUM, &info));
  }
  *entries = info.nz_used;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode time_solver(Mat A, Vec b, Vec x)
{
  double    setup = 0, solve = 0, entries;
  PetscInt  iterations;
  PetscReal residual, norm;
  Vec       r;

  PetscFunctionBeginUser;
  for (int run = 0; run < RUNS; run++) {
    KSP         ksp;
    PetscMPIInt enough;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetFromOptions(ksp));
    double start = now();
    PetscCall(KSPSetUp(ksp));
    PetscCall(KSPSetUpOnBlocks(ksp));
    double ready = now();
    PetscCall(KSPSolve(ksp, b, x));
    double done = now();
    if (run == 0 || done - start < setup + solve) setup = ready - start, solve = done - ready;
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(count_entries(ksp, &entries));
    PetscCall(KSPDestroy(&ksp));
    enough = setup + solve >= LONG_RUN; /* by one clock, so that all ranks agree */
    PetscCallMPI(MPI_Bcast(&enough, 1, MPI_INT, 0, PETSC_COMM_WORLD));
    if (enough) break;
  }
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &norm));
  PetscCall(VecDestroy(&r));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "{\"setup\": %e, \"solve\": %e, \"iterations\": %d, \"residual\": %e, \"entries\": %.0f}\n", setup, solve,
                        (int)iterations, (double)(residual / norm), entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_rigid_body_modes(Mat A)
{
  char         path[PETSC_MAX_PATH_LEN];
  PetscBool    given;
  PetscViewer  file;
  Vec          places;
  MatNullSpace modes;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-coordinates", path, sizeof path, &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(A, &places, NULL));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &file));
  PetscCall(VecLoad(places, file));
  PetscCall(MatNullSpaceCreateRigidBody(places, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(PetscViewerDestroy(&file));
  PetscCall(VecDestroy(&places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode run_job(const char *path, const char *options)
{
  Mat         A;
  Vec         b, x;
  PetscViewer file;
  PetscInt    block = 1;
  PetscBool   product, typed;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsClear(NULL));
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_rtol 1e-8 -ksp_max_it 10000 -ksp_norm_type unpreconditioned -options_left 0"));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-mat_block_size", &block, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-product", &product));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_type", &typed));

  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &file));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetType(A, block > 1 ? MATBAIJ : MATAIJ));
  PetscCall(MatSetBlockSize(A, block));
  if (typed) PetscCall(MatSetFromOptions(A));
  PetscCall(MatLoad(A, file));
  PetscCall(set_rigid_body_modes(A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecLoad(b, file));
  PetscCall(PetscViewerDestroy(&file));

  PetscCall(product ? time_product(A, b, x) : time_solver(A, b, x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitializeNoArguments());
  PetscCheck(argc >= 3 && argc % 2 == 1, PETSC_COMM_WORLD, PETSC_ERR_USER, "usage: petsc_bench FILE 'OPTIONS' [FILE 'OPTIONS' ...]");
  for (int i = 1; i < argc; i += 2) PetscCall(run_job(argv[i], argv[i + 1]));
  return PetscFinalize();
}
