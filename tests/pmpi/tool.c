/* A profiling tool of the usual kind, to be stacked with the drop-in. It reports what it has seen in MPI_Finalize. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

static int starts, splits, allreduces;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  ++starts;
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Comm_split(MPI_Comm parent, int color, int key, MPI_Comm *made) {
  ++splits;
  return PMPI_Comm_split(parent, color, key, made);
}

int MPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  ++allreduces;
  return PMPI_Allreduce(send, recv, count, type, op, comm);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static int report_and_finalize(void) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) fprintf(stderr, "tool: starts %d, splits %d, allreduces %d\n", starts, splits, allreduces);
  return PMPI_Finalize();
}

int MPI_Finalize(void) { return report_and_finalize(); }

/* As in a Fortran binding whose integers have 64 bits. */
void mpi_finalize_(int64_t *error);
void mpi_finalize_(int64_t *error) { *error = report_and_finalize(); }
