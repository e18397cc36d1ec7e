#include "pmpi/failure.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace cohort::pmpi {

const char *last_cause() {
  const char *text = cohort_last_error();
  const char *colon = std::strstr(text, ": ");
  return colon != nullptr ? colon + 2 : text;
}

void raise_result(cohort_result_t result) {
  const int code = result == COHORT_ERR_ARGUMENT   ? MPI_ERR_ARG
                   : result == COHORT_ERR_MEMORY   ? MPI_ERR_NO_MEM
                   : result == COHORT_ERR_MISMATCH ? MPI_ERR_NOT_SAME
                                                   : MPI_ERR_OTHER;
  if (result >= COHORT_ERR_MISMATCH) throw Failure{code, Failure::broken_group, cohort_result_string(result)};
  throw Failure{code, Failure::refusal, last_cause()};
}

// These texts are short enough to need no allocation.
Failure current_failure() noexcept {
  try {
    throw;
  } catch (Failure &failure) {
    return std::move(failure);
  } catch (const std::bad_alloc &) {
    return {MPI_ERR_NO_MEM, Failure::refusal, "out of memory"};
  } catch (...) {
    return {MPI_ERR_OTHER, Failure::refusal, "internal error"};
  }
}

int hand_to_handler(const char *function, MPI_Comm comm, const Failure &failure) noexcept {
  if (failure.source == Failure::mpi) return failure.code;
  constexpr int speakers = 8;  // of a failure that reaches every rank
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  int rank = 0;
  PMPI_Comm_get_name(comm, name.data(), &length);
  PMPI_Comm_rank(comm, &rank);
  if (failure.source == Failure::refusal || rank < speakers) {
    std::fprintf(stderr, "cohort: %s failed on rank %d of %s: %s\n", function, rank,
                 length != 0 ? name.data() : "a communicator with no name", failure.text.c_str());
  }
  PMPI_Comm_call_errhandler(comm, failure.code);
  return failure.code;
}

void end_job() {
  PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace cohort::pmpi
