/* Preloaded, so that Cohort takes each rank for a host of its own, as NCCL does when NCCL_HOSTID differs. Neither then
 * minds that the ranks share a GPU. A namespace for host names would do too, but needs root. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int PMPI_Get_processor_name(char *name, int *resultlen) {
  const char *made_up = getenv("NCCL_HOSTID");
  if (made_up == NULL) return MPI_ERR_OTHER;
  *resultlen = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%.60s", made_up);
  return MPI_SUCCESS;
}
