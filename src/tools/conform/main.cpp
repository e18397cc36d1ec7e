// cohort-conform: checks a transport. See cohort-conform(1).
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "cohort_mpi.h"
#include "tools/conform/checks.hpp"

namespace {

constexpr const char *usage = "Usage: mpiexec -n RANKS cohort-conform TRANSPORT\nwith two or more ranks.\n";
enum Status { passed = 0, failed = 1, refused = 2 };

// Each check has a group of its own, since a failure may break it. The ranks' results travel over plain MPI.
Status run(const cohort::conform::Check &check, const cohort_options_t &options, int rank) {
  cohort_group_t group = nullptr;
  if (cohort_group_from_mpi(MPI_COMM_WORLD, &options, &group) != COHORT_SUCCESS) {
    if (rank == 0) std::fprintf(stderr, "cohort-conform: %s\n", cohort_last_error());
    return refused;
  }
  int is_right = 1;
  try {
    check.run(group);
    // No rank leaves while another may need it to make progress.
    if (cohort_barrier(group, nullptr) != COHORT_SUCCESS) throw std::runtime_error(cohort_last_error());
  } catch (const std::exception &error) {
    std::fprintf(stderr, "cohort-conform: rank %d: %s\n", rank, error.what());
    cohort_group_abort(group);
    is_right = 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, &is_right, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  cohort_group_destroy(&group);
  if (rank == 0) std::printf("%-6s %s\n", is_right != 0 ? "ok" : "FAILED", check.rule);
  std::fflush(stdout);
  return is_right != 0 ? passed : failed;
}

Status run_all(const char *transport, int rank) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.tag = "conformance";
  options.transports = transport;
  options.memory = COHORT_MEMORY_HOST;
  if (std::getenv("COHORT_TIMEOUT") == nullptr) options.timeout_seconds = 60;
  Status worst = passed;
  for (const cohort::conform::Check &check : cohort::conform::checks()) {
    const Status status = run(check, options, rank);
    if (status == refused) return refused;
    if (status == failed) worst = failed;
  }
  return worst;
}

}  // namespace

int main(int argc, char **argv) {
  setenv("COHORT_ERRORS", "return", 1);  // It checks every result, and expects some calls to fail.
  if (argc == 2 && (std::string_view(argv[1]) == "--help" || std::string_view(argv[1]) == "-h")) {
    std::fputs(usage, stdout);
    return passed;
  }
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    int major = 0, minor = 0, patch = 0;
    cohort_version(&major, &minor, &patch);
    std::printf("Cohort %d.%d.%d\n", major, minor, patch);
    return passed;
  }
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  // A list with no name in it would stand for the default transports, and those would pass.
  const bool is_proper =
      argc == 2 && size >= 2 && std::string_view(argv[1]).find_first_not_of(", \t\r\n\v\f") != std::string_view::npos;
  if (!is_proper && rank == 0) std::fputs(usage, stderr);
  const Status status = is_proper ? run_all(argv[1], rank) : refused;
  MPI_Finalize();
  return status;
}
