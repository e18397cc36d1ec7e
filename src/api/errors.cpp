// Does with an entry point's failure what COHORT_ERRORS says.
#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "support/error.hpp"
#include "support/error_policy.hpp"
#include "support/log.hpp"

namespace cohort {
namespace {

constexpr int most_printed = 5;

constinit std::atomic<int> printed{0};

// It is read at each failure, since a call can fail before any group has read the settings.
ErrorPolicy policy() noexcept {
  try {
    const char *text = std::getenv("COHORT_ERRORS");
    return parse_error_policy(text != nullptr ? text : "");
  } catch (...) {  // Making a group refuses the value.
    return ErrorPolicy::print;
  }
}

// Negative outside the life of MPI_COMM_WORLD.
int world_rank() {
  int has_begun = 0;
  int has_ended = 0;
  int rank = -1;
  PMPI_Initialized(&has_begun);
  PMPI_Finalized(&has_ended);
  if (has_begun != 0 && has_ended == 0) PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

// Allocates nothing, since the failure may be a lack of memory.
void print_last_error(std::string_view remark) {
  std::array<char, 32> place{};
  if (const int rank = world_rank(); rank >= 0) std::snprintf(place.data(), place.size(), " on world rank %d", rank);
  print_line({"error", place.data(), ": ", last_error(), remark});
}

[[noreturn]] void end_job(cohort_result_t result) {
  print_last_error(". COHORT_ERRORS=abort ends the job.");
  std::fflush(nullptr);
  if (world_rank() >= 0) PMPI_Abort(MPI_COMM_WORLD, result);
  std::_Exit(result);
}

}  // namespace

cohort_result_t report_current_error(const char *function) noexcept {
  const cohort_result_t result = record_current_error(function);
  if (result == COHORT_ERR_NOT_FOUND || result == COHORT_ERR_CANCELLED) return result;  // These are answers.
  const ErrorPolicy chosen = policy();
  if (chosen == ErrorPolicy::abort) end_job(result);
  if (chosen == ErrorPolicy::silence || (breaks_group(result) && has_broken_group()) || printed >= most_printed)
    return result;
  print_last_error(++printed == most_printed ? ". This process prints no further errors." : "");
  return result;
}

}  // namespace cohort
