/* Linked into a copy of cohort-bench, to show that it notices. FAULT names what goes wrong. */
#include <cohort_mpi.h>
#include <stdlib.h>
#include <string.h>

cohort_result_t __real_cohort_allreduce(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                        cohort_op_t op, cohort_group_t group, cohort_request_t *request);

static int fault_is(const char *name) {
  const char *fault = getenv("FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

/* The last rank's allreduce of float64 goes wrong in one call out of a hundred. */
cohort_result_t __wrap_cohort_allreduce(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                        cohort_op_t op, cohort_group_t group, cohort_request_t *request) {
  static int calls = 0;
  const int strike = ++calls % 100 == 0 && cohort_rank(group) == cohort_size(group) - 1;
  if (strike && fault_is("failure")) op = COHORT_BAND;

  double *last = (double *)recv + count - 1;
  const double before = *last;
  const cohort_result_t result = __real_cohort_allreduce(send, recv, count, dtype, op, group, request);
  if (strike && fault_is("stale")) *last = before;
  if (strike && fault_is("bit")) *(unsigned char *)last ^= 1;
  return result;
}

cohort_result_t __real_cohort_exchange(const void *has, void *wants, size_t count, cohort_dtype_t dtype,
                                       cohort_pattern_t pattern, cohort_request_t *request);
cohort_result_t __real_cohort_exchange_back(const void *wants, void *has, size_t count, cohort_dtype_t dtype,
                                            cohort_op_t op, cohort_pattern_t pattern, cohort_request_t *request);
int __real_PMPI_Alltoallw(const void *send, const int *send_counts, const int *send_offsets,
                          const MPI_Datatype *send_types, void *recv, const int *recv_counts, const int *recv_offsets,
                          const MPI_Datatype *recv_types, MPI_Comm comm);

static cohort_result_t spoil(void *output, cohort_result_t result) {
  if (fault_is("bit") && cohort_rank(cohort_world()) == 1) *(unsigned char *)output ^= 1;
  return result;
}

/* Every exchange does nothing, or spoils rank 1's first element. */
cohort_result_t __wrap_cohort_exchange(const void *has, void *wants, size_t count, cohort_dtype_t dtype,
                                       cohort_pattern_t pattern, cohort_request_t *request) {
  if (fault_is("idle")) return COHORT_SUCCESS;
  return spoil(wants, __real_cohort_exchange(has, wants, count, dtype, pattern, request));
}

cohort_result_t __wrap_cohort_exchange_back(const void *wants, void *has, size_t count, cohort_dtype_t dtype,
                                            cohort_op_t op, cohort_pattern_t pattern, cohort_request_t *request) {
  if (fault_is("idle")) return COHORT_SUCCESS;
  return spoil(has, __real_cohort_exchange_back(wants, has, count, dtype, op, pattern, request));
}

/* This peer does nothing, and so finds the result that Cohort left. */
int __wrap_PMPI_Alltoallw(const void *send, const int *send_counts, const int *send_offsets,
                          const MPI_Datatype *send_types, void *recv, const int *recv_counts, const int *recv_offsets,
                          const MPI_Datatype *recv_types, MPI_Comm comm) {
  if (fault_is("peer")) return MPI_SUCCESS;
  return __real_PMPI_Alltoallw(send, send_counts, send_offsets, send_types, recv, recv_counts, recv_offsets, recv_types,
                               comm);
}

/* Stands for a library that takes over the MPI's public names, which the benchmark must go past. */
int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  (void)sendbuf, (void)recvbuf, (void)count, (void)datatype, (void)op, (void)comm;
  abort();
}
