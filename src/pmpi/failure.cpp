#include "pmpi/failure.hpp"

#include <cstdio>
#include <new>

namespace cohort::pmpi {

void raise_result(cohort_result_t result) {
  // An error handler gets only an error class, so the text is printed here. The library itself prints the failures that
  // break a group.
  if (result < COHORT_ERR_MISMATCH) std::fprintf(stderr, "cohort: %s\n", cohort_last_error());
  const int code = result == COHORT_ERR_ARGUMENT   ? MPI_ERR_ARG
                   : result == COHORT_ERR_MEMORY   ? MPI_ERR_NO_MEM
                   : result == COHORT_ERR_MISMATCH ? MPI_ERR_NOT_SAME
                                                   : MPI_ERR_OTHER;
  throw Failure{code, false};
}

void raise_unequal_blocks(const char *function, size_t sent, size_t expected) {
  std::fprintf(stderr,
               "cohort: %s sends blocks of %zu bytes, but expects blocks of %zu. MPI demands that they be equal.\n",
               function, sent, expected);
  throw Failure{MPI_ERR_COUNT, false};
}

Failure current_failure() noexcept {
  try {
    throw;
  } catch (const Failure &failure) {
    return failure;
  } catch (const std::bad_alloc &) {
    return {MPI_ERR_NO_MEM, false};
  } catch (...) {
    return {MPI_ERR_OTHER, false};
  }
}

int hand_to_handler(MPI_Comm comm, Failure failure) {
  if (!failure.is_handled) PMPI_Comm_call_errhandler(comm, failure.code);
  return failure.code;
}

}  // namespace cohort::pmpi
