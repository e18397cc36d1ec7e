// Failures travel as exceptions inside the drop-in, and end at the communicator's error handler.
#pragma once

#include <mpi.h>

#include <string>

#include "cohort.h"

namespace cohort::pmpi {

struct Failure {
  enum Source {
    mpi,           // which has called a handler
    refusal,       // of this one call
    broken_group,  // of which the library has printed the cause
  };
  int code;
  Source source;
  std::string text;
};

[[noreturn]] void raise_result(cohort_result_t result);

inline void check(cohort_result_t result) {
  if (result != COHORT_SUCCESS) [[unlikely]] {
    raise_result(result);
  }
}

inline void check_mpi(int code) {
  if (code != MPI_SUCCESS) throw Failure{code, Failure::mpi, {}};
}

// cohort_last_error, without the name of the library's function.
const char *last_cause();

// The exception being handled, whatever its type. Call it only inside a catch block.
Failure current_failure() noexcept;

// A handler gets only an error class, so this prints the text first. Returns the code, if the handler does return.
int hand_to_handler(const char *function, MPI_Comm comm, const Failure &failure) noexcept;

[[noreturn]] void end_job();

}  // namespace cohort::pmpi
