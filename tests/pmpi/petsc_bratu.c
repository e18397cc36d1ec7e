/* petsc_bratu SIDE SOLVES: the Bratu problem on a square grid, solved again and again with PETSc's Newton method and
 * conjugate gradients. Prints the iterations, the norm of the solution, and the median time of a solve. */
#include <petscdmda.h>
#include <petscsnes.h>
#include <stdlib.h>

static PetscErrorCode residual(DMDALocalInfo *grid, void *solution, void *result, void *context) {
  (void)context;
  PetscScalar **u = solution, **f = result;
  const PetscReal source = 5.0 / (PetscReal)(grid->mx + 1) / (PetscReal)(grid->my + 1);
  for (PetscInt y = grid->ys; y < grid->ys + grid->ym; ++y) {
    for (PetscInt x = grid->xs; x < grid->xs + grid->xm; ++x) {
      const PetscScalar across = (x > 0 ? u[y][x - 1] : 0) + (x < grid->mx - 1 ? u[y][x + 1] : 0);
      const PetscScalar along = (y > 0 ? u[y - 1][x] : 0) + (y < grid->my - 1 ? u[y + 1][x] : 0);
      f[y][x] = 4 * u[y][x] - across - along - source * PetscExpScalar(u[y][x]);
    }
  }
  return 0;
}

static PetscErrorCode make_solver(DM grid, SNES *solver) {
  KSP linear;
  PC preconditioner;
  PetscCall(SNESCreate(PETSC_COMM_WORLD, solver));
  PetscCall(SNESSetDM(*solver, grid));
  PetscCall(DMDASNESSetFunctionLocal(grid, INSERT_VALUES, residual, NULL));
  PetscCall(SNESSetTolerances(*solver, PETSC_DEFAULT, 1e-11, 0, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(SNESGetKSP(*solver, &linear));
  PetscCall(KSPSetType(linear, KSPCG));
  PetscCall(KSPGetPC(linear, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  return SNESSetFromOptions(*solver);
}

int main(int argc, char **argv) {
  const int side = argc >= 3 ? atoi(argv[1]) : 0, solves = argc >= 3 ? atoi(argv[2]) : 0;
  if (side < 4 || side > 4096 || solves < 1) {
    fputs("Usage: petsc_bratu SIDE SOLVES [PETSC OPTIONS]\n", stderr);
    return 2;
  }
  DM grid;
  SNES solver;
  Vec solution;
  PetscReal *seconds = NULL, norm = 0;
  PetscInt iterations = 0;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, side, side,
                         PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateGlobalVector(grid, &solution));
  PetscCall(make_solver(grid, &solver));

  PetscCall(PetscMalloc1(solves, &seconds));
  for (int i = 0; i < solves; ++i) {
    PetscCall(VecZeroEntries(solution));
    const double start = MPI_Wtime();
    PetscCall(SNESSolve(solver, NULL, solution));
    seconds[i] = MPI_Wtime() - start;
  }
  PetscCall(PetscSortReal(solves, seconds));
  PetscCall(SNESGetIterationNumber(solver, &iterations));
  PetscCall(VecNorm(solution, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations %d\nnorm %.17g\nseconds %.9f\n", (int)iterations, (double)norm,
                        (double)seconds[solves / 2]));
  PetscCall(PetscFree(seconds));
  PetscCall(SNESDestroy(&solver));
  PetscCall(VecDestroy(&solution));
  PetscCall(DMDestroy(&grid));
  return PetscFinalize();
}
